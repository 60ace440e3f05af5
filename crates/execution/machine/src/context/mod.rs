//! What all paths share, and what each thread keeps to itself.

pub(crate) mod base;
pub(crate) mod block_cache;
mod calculate;
pub(crate) mod code;
pub(crate) mod earlier;
pub(crate) mod engine;
mod memo;
pub(crate) mod origin;
pub(crate) mod provenance;
pub(crate) mod spacing;
pub(crate) mod stances;
pub(crate) mod summaries;
pub(crate) mod tags;
pub(crate) mod task_ids;
mod unspecified;

use std::sync::{Arc, OnceLock};

use surely_ir::{Processor, Register, Slot, Width, mask};
use surely_model::Source;
use surely_solver::CrossChecker;
use surely_term::{Domain, Key, Node, Tags, Term, Terms, Var, Variable};

use crate::choices::pieces;
use crate::context::code::{Blocks, File};
use crate::context::earlier::EarlierBlocks;
use crate::context::memo::Memo;
use crate::jit::CodeCache;
use crate::{
    Abstractions, Address, BASE, Base, Bases, Origin, Provenance, Quantity, Spacing, Stances, Summaries,
    Unknown, Value,
};

/// The tables that all paths and threads share.
pub struct World {
    /// Every term.
    pub terms: Arc<Terms>,
    /// Every base.
    pub bases: Arc<Bases>,
    /// Where luck has entered.
    pub provenance: Provenance,
    /// The rejection loops that were replaced by one round.
    pub summaries: Summaries,
    /// The kinds of costly value that are replaced by stand-ins.
    pub abstractions: Abstractions,
    /// Where the distances between mappings have been read.
    pub spacing: Spacing,
    /// The instruction set.
    pub processor: Box<dyn Processor>,
    /// The width of an address.
    pub width: Width,
    /// Which side each source of luck is on.
    pub stances: Stances,
    /// Reviews the answers of the engines that are made once it is set.
    pub cross_checker: OnceLock<Arc<dyn CrossChecker>>,
    /// Where UndefinedBehaviorSanitizer keeps the hashes of the classes that it has checked. A look there always misses.
    pub type_cache: OnceLock<Address>,
    /// Whether programs may start threads, so that compiled code must leave atomic instructions to the interpreter.
    pub has_threads: bool,
    pub(crate) mode_register: Option<Slot>,
    pub(crate) blocks: Blocks,
    pub(crate) compiled: CodeCache,
    pub(crate) memo: Memo,
}

impl World {
    /// A world with no terms and no bases yet.
    pub fn new(processor: Box<dyn Processor>, stances: Stances) -> Self {
        let terms = Arc::new(Terms::new());
        let width = processor.address_width();
        let bases = Arc::new(Bases::new(Arc::clone(&terms), width));
        let mode_register = processor.mode_register();
        Self {
            terms,
            bases,
            provenance: Provenance::default(),
            summaries: Summaries::default(),
            abstractions: Abstractions::default(),
            spacing: Spacing::default(),
            processor,
            width,
            cross_checker: OnceLock::new(),
            type_cache: OnceLock::new(),
            has_threads: false,
            mode_register,
            blocks: Blocks::default(),
            compiled: CodeCache::default(),
            memo: Memo::new(),
            stances,
        }
    }

    /// What it has lifted from its files, which are given in the order of their ids.
    pub fn into_blocks(self, files: Vec<Arc<File>>) -> EarlierBlocks {
        self.blocks.into_earlier(files)
    }

    /// Lifts no block again that a world with an equal processor has.
    pub fn reuse_blocks(&mut self, earlier: EarlierBlocks) {
        self.blocks.earlier = earlier;
    }

    /// The time that lifting has taken, on all threads.
    pub fn lifting_time(&self) -> std::time::Duration {
        self.blocks.lifting.total()
    }

    /// The register in a slot.
    pub fn register(&self, slot: Slot) -> &Register {
        &self.processor.registers()[usize::from(slot.0)]
    }

    /// The slots of the flags.
    pub fn flags(&self) -> impl Iterator<Item = Slot> {
        (0..=u8::MAX).zip(self.processor.registers()).filter(|(_, it)| it.is_flag).map(|(at, _)| Slot(at))
    }

    /// The size of an address in bytes.
    #[inline(always)]
    pub fn word(&self) -> u8 {
        self.width / 8
    }

    /// The value that has this origin. If its source is pinned, that is the pin, cut to the width.
    pub fn draw(&self, origin: Origin, width: Width, domain: Domain) -> Value {
        self.draw_or(origin, width, domain, |pin| pin)
    }

    /// The same, for a value that `pinned` makes out of the pin.
    pub fn draw_or(
        &self,
        origin: Origin,
        width: Width,
        domain: Domain,
        pinned: impl FnOnce(u64) -> u64,
    ) -> Value {
        match self.stances.wide_pin(origin.source) {
            Some(pin) => Value::Number(pinned(pin) & mask(width)),
            None => self.draw_tagged(self.stances.tags(origin.source), origin, width, domain),
        }
    }

    /// The same, for a variable that has a side of its own.
    pub fn draw_tagged(&self, tags: Tags, origin: Origin, width: Width, domain: Domain) -> Value {
        // The typical numbers of threads must differ.
        let place = if origin.source == Source::Pid { origin.occurrence.0.iter().sum() } else { 0 };
        let typical = domain.low + place;
        let drawn = self.terms.declare(Variable { key: Key::new(origin), width, domain, typical, tags });
        self.provenance.drew(&self.terms, drawn);
        self.value(drawn)
    }

    /// The origin of a variable that was drawn.
    pub fn origin(&self, variable: Var) -> Option<&Origin> {
        self.terms.variable(variable).key.get()
    }

    /// What the byte at `address` holds while it is unwritten, in this generation.
    pub(crate) fn unwritten_byte(&self, address: Address, generation: u64) -> Value {
        let byte = Quantity::Unwritten(self.bases.outline(address.base).kind, address);
        self.draw(Origin::new(Source::Uninit, byte).at(&[generation]), 8, Domain::full(8))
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
            Value::Indeterminate { unknown, known } => crate::indeterminate::term(self, unknown, known),
            Value::Instance { template, serial } => self.instantiate(template, serial),
            Value::Unset { unknown, width, serial } => {
                let origin = match unknown {
                    Unknown::Unwritten => Origin::number(Source::Uninit, "register"),
                    Unknown::Undefined => Origin::number(Source::Undefined, "undefined"),
                };
                self.term(self.draw(origin.at(&[serial, width.into()]), width, Domain::full(width)), width)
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
            Node::Concat { .. }
                if self.terms.tags(term).intersects(BASE) && self.terms.width(term) <= self.width =>
            {
                self.realigned(term)
            }
            _ => None,
        }
        .unwrap_or(Value::Term(term))
    }

    /// The pointer that a term is, if it is another with some of its constant low bits replaced. Code
    /// that aligns a pointer by shifting or dividing leaves such terms.
    fn realigned(&self, term: Term) -> Option<Value> {
        let terms = &self.terms;
        let is_address = |of| matches!(terms.node(of), Node::Var(_) | Node::Sum { .. });
        let (whole, low) = pieces(terms, term).find_map(|piece| match *terms.node(piece) {
            Node::Extract { of, low: low @ 1.. } if is_address(of) => Some((of, low)),
            _ => None,
        })?;
        let Value::Pointer(base, offset) = self.value(whole) else { return None };
        // A pointer that was put together from its bytes has constants in place of the high bits that are known.
        let varying = (!terms.known_bits(whole).known() & mask(self.width)).checked_ilog2()? as u8 + 1;
        let term = (terms.width(term) >= varying).then(|| terms.zero_extend(term, self.width))?;
        let low_bits = terms.as_constant(terms.extract(term, 0, low))?;
        let agree = |low: u8, end: u8| {
            low >= end || terms.extract(term, low, end - low) == terms.extract(whole, low, end - low)
        };
        let is_same = agree(low, self.width) || agree(low, varying) && agree(varying, self.width);
        (is_same && low <= self.bases.placement(base).window.alignment)
            .then_some(Value::Pointer(base, offset & !mask(low) | low_bits))
    }

    /// Parts an address into a base and an offset, which is a number or a term.
    pub fn split(&self, address: Value) -> (Base, Value) {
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
