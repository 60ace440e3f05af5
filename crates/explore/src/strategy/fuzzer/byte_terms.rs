//! Terms that depend on one byte of the input, each as the table of its 256 values.

use std::convert::Infallible;

use rustc_hash::FxHashMap;
use surely_term::{Node, Term, Terms, Var, mask, signed};

/// The tables that are kept, at two kilobytes each.
const MOST_TABLES: usize = 1 << 13;

pub(super) type Table = [u64; 256];

/// The variables of a term.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Support {
    None,
    Byte(Var),
    More,
}

#[derive(Default)]
pub(super) struct ByteTerms {
    supports: FxHashMap<Term, Support>,
    tables: FxHashMap<Term, Box<Table>>,
}

impl ByteTerms {
    /// The byte that is a term's only variable, if it has such.
    pub fn byte_of(&mut self, terms: &Terms, root: Term) -> Option<Var> {
        if !self.supports.contains_key(&root) {
            for term in unknown_parts(terms, root, |term| self.supports.contains_key(&term)) {
                let support = match terms.node(term) {
                    Node::Var(variable) if terms.width(term) == 8 => Support::Byte(*variable),
                    Node::Var(_) => Support::More,
                    node => node.operands().fold(Support::None, |all, operand| {
                        match (all, self.supports[&operand]) {
                            (Support::None, support) | (support, Support::None) => support,
                            (all, support) if all == support => all,
                            _ => Support::More,
                        }
                    }),
                };
                self.supports.insert(term, support);
            }
        }
        if let Support::Byte(variable) = self.supports[&root] { Some(variable) } else { None }
    }

    /// The values of a term that has only a byte.
    pub fn table(&mut self, terms: &Terms, root: Term) -> &Table {
        if !self.tables.contains_key(&root) {
            if self.tables.len() > MOST_TABLES {
                self.tables.clear();
            }
            for term in unknown_parts(terms, root, |term| self.tables.contains_key(&term)) {
                let table = self.tabulate(terms, term).map(|value| value & mask(terms.width(term)));
                self.tables.insert(term, Box::new(table));
            }
        }
        &self.tables[&root]
    }

    fn tabulate(&self, terms: &Terms, term: Term) -> Table {
        let of = |term: Term| &*self.tables[&term];
        match *terms.node(term) {
            Node::Constant(number) => [number; _],
            Node::Var(_) => std::array::from_fn(|byte| byte as u64),
            Node::Sum { constant, ref addends } => {
                addends.iter().fold([constant; _], |sum, &(times, addend)| {
                    let addend = of(addend);
                    std::array::from_fn(|byte| sum[byte].wrapping_add(addend[byte].wrapping_mul(times)))
                })
            }
            Node::Not(inner) => of(inner).map(|value| !value),
            Node::Binary(op, left, right) => {
                let (width, left, right) = (terms.width(left), of(left), of(right));
                std::array::from_fn(|byte| op.apply(width, left[byte], right[byte]))
            }
            Node::Extract { of: whole, low } => of(whole).map(|value| value >> low),
            Node::Concat { high, low } => {
                let (shift, high, low) = (terms.width(low), of(high), of(low));
                std::array::from_fn(|byte| high[byte] << shift | low[byte])
            }
            Node::SignExtend(inner) => {
                let width = terms.width(inner);
                of(inner).map(|value| signed(value, width) as u64)
            }
            Node::Ite { condition, then, otherwise } => {
                let [condition, then, otherwise] = [condition, then, otherwise].map(of);
                std::array::from_fn(|byte| if condition[byte] == 1 { then[byte] } else { otherwise[byte] })
            }
        }
    }
}

/// The parts of a term that are not known, each after its operands.
fn unknown_parts(terms: &Terms, root: Term, is_known: impl Fn(Term) -> bool) -> Vec<Term> {
    let Ok(mut parts) = terms.try_post_order(&[root], |term| Ok::<_, Infallible>(!is_known(term)));
    parts.retain(|&term| !is_known(term));
    parts
}
