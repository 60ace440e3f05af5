//! The places at which compiled code stops, and what the machine lacks there.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64};

use surely_ir::{Op, Transfer};

use super::assembler::{Reg, Test};
use super::record::Kinds;
use crate::context::code::{BlockId, Lifted};
use crate::{Address, Value};

/// An operation of a block or, past the last, its exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    pub block: BlockId,
    pub is_deferred: bool,
    pub index: u16,
}

impl Spot {
    /// Stands for the windows of its block.
    pub fn of_windows(self) -> Self {
        Self { index: u16::MAX, ..self }
    }

    pub fn operation(self, Lifted { block, .. }: &Lifted) -> Option<&Op> {
        let ops = if self.is_deferred { block.deferred.as_deref()? } else { &block.ops };
        ops.get(usize::from(self.index))
    }
}

/// The guesses about an operation that have been wrong. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// That a pointer always has the same base.
    Base,
    /// That its values are always of the same kinds.
    Kind,
    /// That they are numbers or pointers.
    Address,
    /// That the accesses of its block that go through one pointer can be made in one cached page.
    Window,
}

/// Where half of a value is. The *head* starts with the value's 32-bit tag, and a pointer's ends with its base.
/// The other half has the *bits* of a number or of an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    Constant(u64),
    Register(Reg),
    /// At this index among the frame's words.
    Frame(u16),
    /// The outcome of the comparison that has been put off.
    Truth,
}

/// The fields of the `Cpu` that compiled code sets only as it leaves a superblock. `None` is no change.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Moment {
    pub pc: Address,
    pub stale_flags: Option<Option<BlockId>>,
    pub came_by: Option<Transfer>,
    pub last_return: Option<Address>,
    pub in_library: bool,
    /// A superblock takes the fuel for all its steps as it starts.
    pub unspent: u32,
}

/// How compiled code goes on once the interpreter has run one operation for it.
#[derive(Clone, Copy)]
pub(super) struct Retry {
    /// Bytes from the start of the superblock.
    pub resumption: u32,
    /// Those that the operation had when it was recorded.
    pub kinds: Option<Kinds>,
    pub needs_address: bool,
    pub needs_number: bool,
}

impl Retry {
    pub fn accepts(self, first_operand: Value, result: Option<Value>) -> bool {
        (!self.needs_address || first_operand.as_address().is_some())
            && (!self.needs_number || result.is_none_or(|result| result.as_number().is_some()))
    }
}

pub(super) struct Site {
    pub spot: Spot,
    /// Indices in the superblock's lists.
    pub moment: u16,
    pub unsaved: Range<u32>,
    pub test: Option<u16>,
    pub retry: Option<Retry>,
    /// What stopping here may show.
    pub doubt: Option<Doubt>,
    pub misses: AtomicU32,
    /// How many instructions some engine had run at the first of those.
    pub since: AtomicU64,
}

/// What is kept of a superblock besides its code.
#[derive(Default)]
pub(super) struct Superblock {
    pub code: usize,
    pub entry: u32,
    pub steps: u32,
    /// What it expects, if its first block needs the flags.
    pub stale_flags: Option<Option<BlockId>>,
    pub sites: Box<[Site]>,
    pub moments: Box<[Moment]>,
    /// The words that the frame lacks, each with its index there.
    pub unsaved: Box<[(u16, Word)]>,
    pub tests: Box<[Test]>,
}

impl Superblock {
    pub fn resumption(&self, site: &Site) -> usize {
        self.code + site.retry.expect("code resumes only where it can").resumption as usize
    }
}
