//! What each thread keeps to itself.

use std::sync::Arc;

use surely_ir::Slot;
use surely_solver::{Budget, GaveUp, Interrupt, Solver};
use surely_term::Tags;

use super::block_cache::BlockCache;
use super::memo::TableMemo;
use crate::jit::{HOT, Jit, SPEED_UP};
use crate::{Abstracting, Concolic, Feedback, Precision, Trace, Walks, World};

/// One thread's means of running paths.
pub struct Engine<'w> {
    /// The shared tables.
    pub world: &'w World,
    /// Answers the paths' questions.
    pub solver: Solver,
    /// The effort allowed for each of them.
    pub budget: Budget,
    /// Raised when the work should end.
    pub interrupt: Interrupt,
    /// How many instructions this engine has run, on all paths.
    pub instructions: u64,
    /// Those of the last condition that a path has put to the solver.
    pub asked: Tags,
    /// How many of those were compiled.
    pub compiled_instructions: u64,
    /// How often a block is interpreted before it is compiled.
    pub hot: u32,
    /// What it logs, if it is [traced](Self::traced).
    pub trace: Option<Trace>,
    /// While it has one, it follows one input and never forks.
    pub concolic: Option<Concolic<'w>>,
    /// If it looks for loops that leave their arrays.
    pub walks: Option<Walks>,
    /// Whether it replaces costly values by stand-ins.
    pub abstracting: Abstracting,
    /// Those of the current [`Step`](crate::Step).
    pub(crate) precision: Precision,
    pub(crate) feedback: Feedback,
    pub(crate) jit: Jit<'w>,
    pub(crate) stack_pointer: Slot,
    pub(crate) tables: TableMemo,
    pub(crate) block_cache: BlockCache<'w>,
}

impl<'w> Engine<'w> {
    /// An engine whose queries end when `interrupt` is raised.
    pub fn new(world: &'w World, interrupt: Interrupt) -> Self {
        let solver = Solver::new(Arc::clone(&world.terms), Arc::clone(&world.bases) as _, interrupt.clone());
        Self {
            world,
            solver: solver.cross_checked_by(world.cross_checker.get().cloned()),
            budget: Budget::UNLIMITED,
            interrupt,
            instructions: 0,
            compiled_instructions: 0,
            asked: Tags::NONE,
            precision: Precision::Symbolic,
            feedback: Feedback::default(),
            hot: HOT,
            trace: None,
            concolic: None,
            walks: None,
            abstracting: Abstracting::Never,
            jit: Jit::default(),
            tables: TableMemo::default(),
            stack_pointer: world.processor.stack_pointer(),
            block_cache: BlockCache::new(),
        }
    }

    /// The same, for running a machine with no system, and so in no [`Step`](crate::Step).
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The same, with a [`Trace`].
    pub fn traced(self) -> Self {
        Self { trace: Some(Trace::default()), ..self }
    }

    /// Whether the current step has [`Precision::Exact`].
    #[inline]
    pub fn is_exact(&self) -> bool {
        self.precision == Precision::Exact
    }

    /// Sets [`Feedback::matched_bytes`] for the current step.
    pub fn note_match(&mut self, bytes: u64) {
        self.feedback.matched_bytes = Some(bytes);
    }

    /// Fails once the work should end.
    #[inline]
    pub fn check_interrupt(&self) -> Result<(), GaveUp> {
        if self.interrupt.is_raised() { Err(GaveUp::Interrupted) } else { Ok(()) }
    }

    /// The instructions that it has run, as so many interpreted ones.
    pub fn cost(&self) -> u64 {
        self.instructions - self.compiled_instructions + self.compiled_instructions / SPEED_UP
    }

    /// The fuel for a step of about this [cost](Self::cost), going by how much has run compiled so far.
    pub fn fuel_for(&self, cost: u64) -> u64 {
        cost.saturating_mul((self.instructions / self.cost().max(1)).max(1))
    }

    /// How much has been done, in units of about one conflict of the SAT solver. Unlike time, it is the
    /// same in every run.
    pub fn work(&self) -> u64 {
        self.solving_work() + self.world.terms.len() as u64 / 32 + self.instructions / 512
    }

    /// The part of that which its solver has done.
    pub fn solving_work(&self) -> u64 {
        let stats = self.solver.stats();
        let solving = stats.conflicts + stats.gates / 64 + 4 * stats.sat_calls + stats.queries
            - stats.look_ups
            + stats.look_ups / 32;
        solving + stats.visits / 128
    }
}
