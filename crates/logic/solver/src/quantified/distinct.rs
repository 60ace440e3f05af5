//! The instance in which luck equals nothing that it is compared with.
//!
//! An equality is *narrow* if, whatever `a` is, it holds for only one value of some adjacent bits of an `x`:
//! its *cell*. With `w` bits in the cell, it holds for at most 2^-w of that variable's values. If these
//! shares add up to less than 1 wherever cells overlap, some value makes all of the equalities false at once.
//! We need not know which, provided that the variable occurs nowhere else.

use rustc_hash::{FxHashMap, FxHashSet};
use surely_term::{BinaryOp, Domain, Node, Tags, Term, Terms, Var, Width};

use crate::effort::Result;
use crate::query::Query;

/// Variables that turn out to occur elsewhere are left alone in the next pass.
const PASSES: usize = 3;
/// How many subterms of an equality are searched for a cell.
const VISITS: usize = 64;

/// The bits `low..high` of a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    var: Var,
    low: Width,
    high: Width,
}

/// The goal with narrow equalities made false, which follows from the goal holding for every `x`.
/// The variables of the assumption are not free to differ.
pub(super) fn without_equalities(
    query: &Query,
    universal: Tags,
    goal: Term,
    assumed: &FxHashSet<Var>,
) -> Result<Option<Term>> {
    let (terms, meter) = (query.terms, &query.meter);
    let mut equalities = meter.post_order(terms, &[goal])?;
    equalities.retain(|&term| matches!(terms.node(term), Node::Binary(BinaryOp::Eq, ..)));
    let mut excluded = assumed.clone();
    for _ in 0..PASSES {
        let narrow = |&equality: &Term| Some((equality, widest_cell(terms, universal, equality, &excluded)?));
        let mut cells: FxHashMap<Term, Cell> = equalities.iter().filter_map(narrow).collect();
        let coverable = coverable(cells.values().copied().collect());
        cells.retain(|_, cell| !coverable.contains(&cell.var));
        if cells.is_empty() {
            break;
        }
        let falsify = |term| cells.contains_key(&term).then_some(Term::FALSE);
        let rewritten = terms.try_replace(goal, &falsify, || meter.poll())?;
        let remaining = meter.vars(terms, &[rewritten])?;
        let known = excluded.len();
        excluded
            .extend(cells.values().map(|cell| cell.var).filter(|var| remaining.binary_search(var).is_ok()));
        if excluded.len() == known {
            return Ok(Some(rewritten));
        }
    }
    Ok(None)
}

/// The variables whose equalities might cover every value of some overlapping cells.
fn coverable(mut cells: Vec<Cell>) -> FxHashSet<Var> {
    const WHOLE: u128 = 1 << 64;
    cells.sort_unstable();
    let mut coverable = FxHashSet::default();
    let (mut end, mut share) = (None, 0);
    for cell in cells {
        if end <= Some((cell.var, cell.low)) {
            share = 0;
        }
        end = end.max(Some((cell.var, cell.high)));
        share += WHOLE >> (cell.high - cell.low);
        if share >= WHOLE {
            coverable.insert(cell.var);
        }
    }
    coverable
}

/// The widest cell whose value the equality determines from `a` alone.
fn widest_cell(terms: &Terms, universal: Tags, equality: Term, excluded: &FxHashSet<Var>) -> Option<Cell> {
    let has_luck = |term: &Term| terms.tags(*term).intersects(universal);
    let only_lucky_operand = |term| {
        let mut lucky = terms.node(term).operands().filter(has_luck);
        lucky.next().filter(|_| lucky.next().is_none())
    };
    let mut cells = Vec::new();
    // Terms whose value is determined.
    let mut pending = Vec::from_iter(only_lucky_operand(equality));
    for _ in 0..VISITS {
        let Some(term) = pending.pop() else { break };
        match *terms.node(term) {
            Node::Var(var) => cells.push(Cell { var, low: 0, high: terms.width(term) }),
            Node::Extract { of, low } => {
                cells.extend(terms.as_var(of).map(|var| Cell { var, low, high: low + terms.width(term) }))
            }
            Node::Concat { high, low } => pending.extend([high, low].into_iter().filter(has_luck)),
            Node::Not(_) | Node::SignExtend(_) | Node::Binary(BinaryOp::Xor, ..) => {
                pending.extend(only_lucky_operand(term))
            }
            Node::Sum { ref addends, .. } => {
                let is_odd =
                    |lucky: &Term| addends.iter().any(|(factor, addend)| addend == lucky && factor & 1 == 1);
                pending.extend(only_lucky_operand(term).filter(is_odd));
            }
            _ => {}
        }
    }
    let free_part = |cell: Cell| {
        let domain = terms.variable(cell.var).domain;
        let (low, high) = (cell.low.max(domain.alignment), cell.high.min(free_bits(domain)));
        (low < high && !excluded.contains(&cell.var)).then_some(Cell { low, high, ..cell })
    };
    cells.into_iter().filter_map(free_part).max_by_key(|cell| cell.high - cell.low)
}

/// The greatest `n` such that the domain holds a whole aligned block of 2^n, in which the bits below `n`,
/// other than those of the alignment, take every combination.
fn free_bits(domain: Domain) -> Width {
    let (start, end) = (u128::from(domain.low), u128::from(domain.high) + (1 << domain.alignment));
    (0..=64).rev().find(|&bits| start.next_multiple_of(1 << bits) + (1 << bits) <= end).unwrap_or(0)
}
