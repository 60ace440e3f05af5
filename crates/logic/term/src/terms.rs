//! The table that holds each term once.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::facts::Facts;
use crate::{
    Domain, Key, KnownBits, Node, Range, SignedRange, Tags, Term, Unary, Var, Variable, Width, mask,
};

struct Entry {
    node: Node,
    facts: Facts,
    tags: Tags,
    depth: u32,
    /// Whether [`Terms::unary`] has to look.
    is_unary: AtomicBool,
}

/// A slot of the index. It keeps its hash, so that growing the index reads no node.
#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    term: Term,
}

/// Repeats a short hash, because the index uses both ends of a long one.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn identity(variable: &Variable) -> (&Key, Width, Domain, Tags) {
    (&variable.key, variable.width, variable.domain, variable.tags)
}

fn identity_hash(variable: &Variable) -> u32 {
    FxBuildHasher.hash_one(identity(variable)) as u32
}

/// All terms and variables. Threads can share it: it only grows, and reading takes no lock.
pub struct Terms {
    entries: boxcar::Vec<Entry>,
    index: Mutex<HashTable<Slot>>,
    variables: boxcar::Vec<Variable>,
    /// Each with its hash, as in a [`Slot`].
    variable_index: Mutex<HashTable<(u32, Var)>>,
    unary: Mutex<FxHashMap<Term, Arc<Unary>>>,
}

impl Default for Terms {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Terms").field("len", &self.len()).finish_non_exhaustive()
    }
}

impl Terms {
    /// A table that holds only [`Term::FALSE`] and [`Term::TRUE`].
    pub fn new() -> Self {
        let terms = Self {
            entries: boxcar::Vec::new(),
            index: Mutex::default(),
            variables: boxcar::Vec::new(),
            variable_index: Mutex::default(),
            unary: Mutex::default(),
        };
        terms.intern(1, Node::Constant(0));
        terms.intern(1, Node::Constant(1));
        terms
    }

    /// How many terms there are.
    #[expect(clippy::len_without_is_empty, reason = "the two truth values are always there")]
    pub fn len(&self) -> usize {
        self.entries.count()
    }

    /// The variable with this key, width, domain and tags, or a constant if it has only one value.
    ///
    /// The domain's bounds move inwards to its nearest members. The first declaration sets the
    /// typical value, which becomes the lowest member if it is not in the domain.
    ///
    /// # Panics
    /// If the domain is empty.
    pub fn declare(&self, mut variable: Variable) -> Term {
        variable.domain = variable.domain.tightened(variable.width).expect("a domain has a member");
        if variable.domain.low == variable.domain.high {
            return self.constant(variable.width, variable.domain.low);
        }
        if !variable.domain.contains(variable.typical) {
            variable.typical = variable.domain.low;
        }
        let hash = identity_hash(&variable);
        let is_same =
            |&(own, var): &(u32, Var)| own == hash && identity(self.variable(var)) == identity(&variable);
        let (_, var) = *(self.variable_index.lock().entry(spread(hash), is_same, |&(own, _)| spread(own)))
            .or_insert_with(|| (hash, Var(self.variables.push(variable) as u32)))
            .get();
        self.var(var)
    }

    /// The variable that has been declared with this key, width, domain and tags, if one has.
    pub fn declared(&self, mut variable: Variable) -> Option<Var> {
        variable.domain = variable.domain.tightened(variable.width)?;
        let is_same = |&(_, var): &(u32, Var)| identity(self.variable(var)) == identity(&variable);
        self.variable_index.lock().find(spread(identity_hash(&variable)), is_same).map(|&(_, var)| var)
    }

    /// The declaration of `var`.
    pub fn variable(&self, var: Var) -> &Variable {
        &self.variables[var.index()]
    }

    /// The term that is just `var`.
    pub fn var(&self, var: Var) -> Term {
        self.intern(self.variable(var).width, Node::Var(var))
    }

    /// The variable that `term` is, if it is one.
    pub fn as_var(&self, term: Term) -> Option<Var> {
        match *self.node(term) {
            Node::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The low `width` bits of `value`.
    pub fn constant(&self, width: Width, value: u64) -> Term {
        match width {
            1 => self.boolean(value & 1 == 1),
            _ => self.intern(width, Node::Constant(value & mask(width))),
        }
    }

    /// [`Term::TRUE`] or [`Term::FALSE`].
    pub fn boolean(&self, value: bool) -> Term {
        if value { Term::TRUE } else { Term::FALSE }
    }

    /// The number that `term` is, if it is one.
    #[inline]
    pub fn as_constant(&self, term: Term) -> Option<u64> {
        match *self.node(term) {
            Node::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// How many bits `term` has.
    #[inline]
    pub fn width(&self, term: Term) -> Width {
        self.facts(term).width
    }

    /// The outermost operation of `term`.
    #[inline]
    pub fn node(&self, term: Term) -> &Node {
        &self.entries[term.index()].node
    }

    /// The union of the tags of the variables in `term`.
    #[inline]
    pub fn tags(&self, term: Term) -> Tags {
        self.entries[term.index()].tags
    }

    /// The most operations between `term` and a variable or a constant.
    #[inline]
    pub fn depth(&self, term: Term) -> u32 {
        self.entries[term.index()].depth
    }

    /// The two terms, the shallower first.
    #[inline]
    pub fn by_depth(&self, a: Term, b: Term) -> (Term, Term) {
        if self.depth(a) < self.depth(b) { (a, b) } else { (b, a) }
    }

    /// The order encoding of a choice that [`first_of`](Self::first_of) has made.
    #[inline]
    pub fn unary(&self, term: Term) -> Option<Arc<Unary>> {
        let is_unary = self.entries[term.index()].is_unary.load(Ordering::Relaxed);
        is_unary.then(|| self.unary.lock().get(&term).cloned()).flatten()
    }

    /// Only a choice is noted: any other term is simple as it is, and may occur in its own conditions.
    pub(crate) fn note_unary(&self, term: Term, unary: Arc<Unary>) {
        let is_below = |&bound: &u64| self.depth(unary.at_least(bound)) < self.depth(term);
        if matches!(self.node(term), Node::Ite { .. }) && unary.values().iter().all(is_below) {
            self.unary.lock().entry(term).or_insert(unary);
            self.entries[term.index()].is_unary.store(true, Ordering::Relaxed);
        }
    }

    /// Bounds on `term`, read as unsigned.
    #[inline]
    pub fn range(&self, term: Term) -> Range {
        self.facts(term).range
    }

    /// Bounds on `term`, read as two's complement.
    #[inline]
    pub fn signed_range(&self, term: Term) -> SignedRange {
        self.facts(term).signed
    }

    /// The bits that are the same in every value of `term`.
    #[inline]
    pub fn known_bits(&self, term: Term) -> KnownBits {
        self.facts(term).bits
    }

    #[inline]
    pub(crate) fn facts(&self, term: Term) -> &Facts {
        &self.entries[term.index()].facts
    }

    /// The width of two terms that must have the same.
    #[track_caller]
    pub(crate) fn common_width(&self, a: Term, b: Term) -> Width {
        let width = self.width(a);
        assert_eq!(width, self.width(b), "operands must have one width");
        width
    }

    /// The term for `node` as it stands, or a constant if its facts leave one value.
    pub(crate) fn intern(&self, width: Width, node: Node) -> Term {
        let hash = FxBuildHasher.hash_one((width, &node)) as u32;
        let mut index = self.index.lock();
        let is_it = |slot: &Slot| {
            slot.hash == hash && *self.node(slot.term) == node && self.width(slot.term) == width
        };
        if let Some(slot) = index.find(spread(hash), is_it) {
            return slot.term;
        }

        assert!((1..=64).contains(&width), "a term has 1 to 64 bits, not {width}");
        let facts = Facts::of_node(self, width, &node);
        let tags = match (&node, facts.value()) {
            (Node::Constant(_), _) => Tags::NONE,
            (_, Some(value)) => {
                drop(index);
                return self.constant(width, value);
            }
            (&Node::Var(var), None) => self.variable(var).tags,
            (_, None) => node.operands().fold(Tags::NONE, |tags, operand| tags | self.tags(operand)),
        };
        let depth = node.operands().map(|operand| self.depth(operand) + 1).max().unwrap_or(0);
        let is_unary = AtomicBool::new(false);
        let term = Term::at(self.entries.push(Entry { node, facts, tags, depth, is_unary }));
        index.insert_unique(spread(hash), Slot { hash, term }, |slot| spread(slot.hash));
        term
    }
}
