//! What all paths share, and what each thread keeps to itself.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::{Processor, Slot, Width, mask};
use surely_solver::{Budget, GaveUp, Interrupt, Referee, Solver};
use surely_term::{Domain, Node, Tags, Term, Terms, Var, Variable};

use crate::code::Blocks;
use crate::memo::{Memo, TableMemo};
use crate::native::{HOT, Natives};
use crate::recent::Recent;
use crate::{Address, Base, Bases, Feedback, Journal, Precision, Reason, Summaries, Unknown, Value};

/// Marks the variables that nobody controls.
pub const LUCK: Tags = Tags(1);
/// Marks the variables that are bases. Higher bits are free for naming sources.
pub const BASE: Tags = Tags(2);

/// How the variables of one source are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// Includes [`LUCK`] unless the source is controlled.
    pub tags: Tags,
    /// The value of every draw, cut to its width.
    pub pinned: Option<u64>,
}

/// The tables that all paths and threads share.
pub struct World {
    /// Every term.
    pub terms: Arc<Terms>,
    /// Every base.
    pub bases: Arc<Bases>,
    /// Where luck has entered.
    pub journal: Journal,
    /// The rejection loops that were replaced by one round.
    pub summaries: Summaries,
    /// The instruction set.
    pub processor: Box<dyn Processor>,
    /// The width of an address.
    pub width: Width,
    /// Reviews the answers of the engines that are made once it is set.
    pub referee: OnceLock<Arc<dyn Referee>>,
    pub(crate) mode_register: Option<Slot>,
    pub(crate) blocks: Blocks,
    pub(crate) memo: Memo,
    /// Why the unspecified values that the C standard does not account for are not known.
    pub(crate) unknowns: Mutex<FxHashMap<Var, &'static Reason>>,
    unwritten: Source,
    undefined: Source,
}

impl World {
    /// A world in which unwritten memory and undefined results come from these sources.
    pub fn new(processor: Box<dyn Processor>, unwritten: Source, undefined: Source) -> Self {
        let terms = Arc::new(Terms::new());
        let width = processor.address_width();
        let bases = Arc::new(Bases::new(Arc::clone(&terms), width));
        let mode_register = processor.mode_register();
        Self {
            terms,
            bases,
            journal: Journal::default(),
            summaries: Summaries::default(),
            processor,
            width,
            referee: OnceLock::new(),
            mode_register,
            blocks: Blocks::default(),
            memo: Memo::new(),
            unknowns: Mutex::default(),
            unwritten,
            undefined,
        }
    }

    /// The time that lifting has taken, on all threads.
    pub fn lifting_time(&self) -> std::time::Duration {
        self.blocks.lifting.total()
    }

    /// The size of an address in bytes.
    #[inline(always)]
    pub fn word(&self) -> u8 {
        self.width / 8
    }

    /// The value of `source` that has this name.
    pub fn draw(&self, source: Source, name: impl FnOnce() -> String, width: Width, domain: Domain) -> Value {
        match source.pinned {
            Some(pinned) => Value::Number(pinned & mask(width)),
            None => {
                let variable =
                    Variable { name: name(), width, domain, typical: domain.low, tags: source.tags };
                let drawn = self.terms.declare(variable);
                self.journal.drew(&self.terms, drawn);
                self.value(drawn)
            }
        }
    }

    /// What the byte at `address` holds if it is unwritten since the wipe of this number.
    pub(crate) fn unwritten_byte(&self, address: Address, wipe: u64) -> Value {
        let label = self.bases.placement(address.base).label;
        let name = || format!("uninit.{label}{}+{:#x}.{wipe}", address.base.0, address.offset);
        self.journal.lies_at(&self.terms, address, self.unwritten(name))
    }

    /// The unwritten byte that has this name.
    pub(crate) fn unwritten(&self, name: impl FnOnce() -> String) -> Value {
        self.draw(self.unwritten, name, 8, Domain::full(8))
    }

    /// The value as a term of `width` bits, which it must fit in.
    pub fn term(&self, value: Value, width: Width) -> Term {
        let term = self.narrowest_term(value, width);
        match self.terms.width(term) {
            own if own < width => self.terms.zero_extend(term, width),
            own if own > width => self.terms.extract(term, 0, width),
            _ => term,
        }
    }

    /// The value as a term of its own width. A number has none, and gets `width`.
    pub(crate) fn narrowest_term(&self, value: Value, width: Width) -> Term {
        match value {
            Value::Number(number) => self.terms.constant(width, number & mask(width)),
            Value::Pointer(base, offset) => self.terms.add_constant(self.bases.term(base), offset),
            Value::Term(term) => term,
            Value::Unset { unknown, width, serial } => {
                let (source, label) = match unknown {
                    Unknown::Unwritten => (self.unwritten, "uninit.register"),
                    Unknown::Undefined => (self.undefined, "undefined"),
                };
                self.term(
                    self.draw(source, || format!("{label}.{serial}.{width}"), width, Domain::full(width)),
                    width,
                )
            }
        }
    }

    /// The cheapest value that equals the term.
    pub fn value(&self, term: Term) -> Value {
        let pointer = |base, offset| self.bases.of_term(base).map(|base| Value::Pointer(base, offset));
        match self.terms.node(term) {
            Node::Constant(number) => Some(Value::Number(*number)),
            Node::Var(_) => pointer(term, 0),
            Node::Sum { constant, addends } => match **addends {
                [(1, base)] => pointer(base, *constant),
                _ => None,
            },
            Node::Concat { .. } if self.terms.tags(term).intersects(BASE) => self.realigned(term),
            _ => None,
        }
        .unwrap_or(Value::Term(term))
    }

    /// The pointer that a term is, if it is another with some of its constant low bits replaced. Code
    /// that aligns a pointer by shifting or dividing leaves such terms.
    fn realigned(&self, term: Term) -> Option<Value> {
        let terms = &self.terms;
        let parts = |term: Term| match *terms.node(term) {
            Node::Concat { high, low } => [high, low],
            _ => [term; 2],
        };
        let mut pieces = parts(term).into_iter().flat_map(parts).filter(|_| terms.width(term) == self.width);
        let (whole, low) = pieces.find_map(|piece| match *terms.node(piece) {
            Node::Extract { of, low }
                if low > 0 && matches!(terms.node(of), Node::Var(_) | Node::Sum { .. }) =>
            {
                Some((of, low))
            }
            _ => None,
        })?;
        let Value::Pointer(base, offset) = self.value(whole) else { return None };
        let low_bits = terms.as_constant(terms.extract(term, 0, low))?;
        let [ours, theirs] = [term, whole].map(|term| terms.extract(term, low, self.width - low));
        (ours == theirs && low <= self.bases.placement(base).window.alignment)
            .then_some(Value::Pointer(base, offset & !mask(low) | low_bits))
    }

    /// Parts an address into a base and an offset, which is a number or a term.
    pub(crate) fn split(&self, address: Value) -> (Base, Value) {
        if let Some(Address { base, offset }) = address.as_address() {
            return (base, Value::Number(offset));
        }
        let term = self.term(address, self.width);
        if self.terms.tags(term).intersects(BASE)
            && let Node::Sum { addends, .. } = self.terms.node(term)
            && let Some(base) =
                addends.iter().filter(|(times, _)| *times == 1).find_map(|&(_, t)| self.bases.of_term(t))
        {
            return (base, Value::Term(self.terms.sub(term, self.bases.term(base))));
        }
        (Base::ABSOLUTE, self.terms.as_constant(term).map_or(Value::Term(term), Value::Number))
    }
}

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
    /// How often a block is interpreted before it is compiled.
    pub hot: u32,
    /// Those of the current [`Step`](crate::Step).
    pub(crate) precision: Precision,
    pub(crate) feedback: Feedback,
    pub(crate) natives: Natives,
    pub(crate) stack_pointer: Slot,
    pub(crate) tables: TableMemo,
    pub(crate) recent: Recent<'w>,
}

impl<'w> Engine<'w> {
    /// An engine whose queries end when `interrupt` is raised.
    pub fn new(world: &'w World, interrupt: Interrupt) -> Self {
        let solver = Solver::new(Arc::clone(&world.terms), Arc::clone(&world.bases) as _, interrupt.clone());
        Self {
            world,
            solver: solver.refereed_by(world.referee.get().cloned()),
            budget: Budget::UNLIMITED,
            interrupt,
            instructions: 0,
            precision: Precision::Symbolic,
            feedback: Feedback::default(),
            hot: HOT,
            natives: Natives::default(),
            tables: TableMemo::default(),
            stack_pointer: world.processor.stack_pointer(),
            recent: Recent::new(),
        }
    }

    /// The same, for running a machine with no system, and so in no [`Step`](crate::Step).
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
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

    /// How much has been done, in units of about one conflict of the SAT solver. Unlike time, it is the
    /// same in every run.
    pub fn work(&self) -> u64 {
        let stats = self.solver.stats();
        let solving = stats.conflicts + stats.gates / 64 + 4 * stats.sat_calls + stats.queries
            - stats.look_ups
            + stats.look_ups / 32;
        solving + stats.visits / 128 + self.world.terms.len() as u64 / 32 + self.instructions / 512
    }
}
