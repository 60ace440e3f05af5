//! The results of recent operations on terms. Paths do the same things to the same bytes of input over and
//! over, and rewriting a term takes far longer than looking it up.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use surely_ir::{BinaryOp, Width};
use surely_term::Term;

use crate::Value;

const LINES: usize = 1 << 15;
/// Lines are made this many at a time, so that a short search pays for few.
const LINES_PER_SHELF: usize = 16;
const MOST_ENTRIES: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Binary(BinaryOp, Width, Value, Value),
    Extract(Value, u8, Width),
    SignExtend(Value, Width, Width),
    Concat(Value, Value, Width, Width),
}

type Shelf = [Mutex<Option<(Operation, Value)>>; LINES_PER_SHELF];

pub(crate) struct Memo(Box<[OnceLock<Box<Shelf>>]>);

impl Memo {
    pub fn new() -> Self {
        Self((0..LINES / LINES_PER_SHELF).map(|_| OnceLock::new()).collect())
    }

    pub fn recall(&self, operation: Operation, calculate: impl FnOnce() -> Value) -> Value {
        let index = FxBuildHasher.hash_one(operation) as usize % LINES;
        let line = &self.0[index / LINES_PER_SHELF].get_or_init(Box::default)[index % LINES_PER_SHELF];
        if let Some((_, result)) = line.lock().filter(|(known, _)| *known == operation) {
            return result;
        }
        let result = calculate();
        *line.lock() = Some((operation, result));
        result
    }
}

/// The index that a table was read at, and the size of an entry.
type Lookup = (Term, u8);

/// The results of recent reads of tables.
#[derive(Default)]
pub(crate) struct TableMemo {
    reads: FxHashMap<Lookup, Vec<(Vec<Value>, Value)>>,
    entries: usize,
}

impl TableMemo {
    pub fn recall(&mut self, at: Lookup, table: Vec<Value>, read: impl FnOnce(&[Value]) -> Value) -> Value {
        const MOST_TRIED: usize = 16;
        if self.entries > MOST_ENTRIES {
            *self = Self::default();
        }
        let reads = self.reads.entry(at).or_default();
        if let Some((_, result)) = reads.iter().rev().take(MOST_TRIED).find(|(known, _)| *known == table) {
            return *result;
        }
        let result = read(&table);
        self.entries += table.len();
        reads.push((table, result));
        result
    }
}
