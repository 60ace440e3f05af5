//! AddressSanitizer's shadow, which has a byte at `(address >> 3) + SHADOW_OFFSET` for every eight.
//!
//! Each aligned base has a [shadow base](Base::shadow), so that address is again a base plus a constant. A shadow holds
//! zeros until something poisons it, and reads as zeros outside its region.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::{BinaryOp, Width};
use surely_term::{Node, Term, Terms};

use crate::resolve::{Choice, Resolver, Target};
use crate::{
    Access, Address, Base, Content, Engine, Machine, Memory, RegionKind, Result, Segment, Stop, Usage, Value,
    World,
};

/// On x86-64 Linux.
pub const SHADOW_OFFSET: u64 = 0x7fff_8000;
/// How many bytes one byte of shadow stands for.
pub const GRANULE: u64 = 8;
/// The bytes that a shadow region has before that of its subject's first granule, for a block's left redzone.
pub const SHADOW_MARGIN: u64 = 2;
pub(crate) const SCALE: u64 = GRANULE.ilog2() as u64;
/// What a shadow base lies above its subject's, once that is shifted.
pub(crate) const BIAS: u64 = SHADOW_OFFSET - SHADOW_MARGIN;
/// No region is so large that its shadow is larger.
const MOST_SHADOW: u64 = 1 << 40;

/// The addresses that have been shifted as terms, since a term does not show what it was made from.
#[derive(Default)]
pub(crate) struct Shifts(Mutex<FxHashMap<Term, (Term, u64)>>);

/// A term without the constant that is added to it, and that constant.
fn part(terms: &Terms, term: Term) -> (Term, u64) {
    match *terms.node(term) {
        Node::Sum { constant, .. } => (terms.add_constant(term, constant.wrapping_neg()), constant),
        _ => (term, 0),
    }
}

impl Shifts {
    /// An address, divided by the size of a granule.
    pub fn shift(&self, terms: &Terms, address: Term) -> Term {
        let shifted = terms.lshr(address, terms.constant(terms.width(address), SCALE));
        let (variable, constant) = part(terms, shifted);
        self.0.lock().insert(variable, (address, constant));
        shifted
    }

    /// The address whose shadow a term points into, and how many bytes past that address's own.
    fn subject(&self, terms: &Terms, term: Term) -> Option<(Term, u64)> {
        let (variable, constant) = part(terms, term);
        let (address, own) = *self.0.lock().get(&variable)?;
        let distance = constant.wrapping_sub(own).wrapping_sub(SHADOW_OFFSET);
        // A table may well be indexed by an eighth of something.
        ((distance as i64).unsigned_abs() < SHADOW_OFFSET / 2).then_some((address, distance))
    }
}

impl Address {
    /// Its byte of shadow, if its base is aligned.
    pub fn shadow(self) -> Self {
        let granule = (self.offset as i64 >> SCALE) as u64;
        match self.base {
            Base::ABSOLUTE => Self { offset: (self.offset >> SCALE) + SHADOW_OFFSET, ..self },
            base => Self { base: base.shadow(), offset: granule.wrapping_add(SHADOW_MARGIN) },
        }
    }
}

impl World {
    /// Whether the bytes from a base on have a shadow of their own.
    pub fn has_shadow(&self, base: Base) -> bool {
        self.bases.shifts().is_some() && !base.is_shadow() && self.aligned_bits(base) >= GRANULE - 1
    }

    /// Whether taking these bits of an address is the first step towards its shadow.
    #[inline]
    pub(crate) fn shifts_to_shadow(&self, low: u8, width: Width) -> bool {
        (u64::from(low), low + width) == (SCALE, self.width) && self.bases.shifts().is_some()
    }

    /// A pointer divided by the size of a granule, if that is a pointer too.
    pub(crate) fn shift_pointer(&self, pointer: Address) -> Option<Value> {
        let is_positive = || {
            self.bases.outline(pointer.base).window.low.checked_add_signed(pointer.offset as i64).is_some()
        };
        (self.has_shadow(pointer.base) && is_positive())
            .then(|| pointer.shadow().plus(SHADOW_OFFSET.wrapping_neg()).into())
    }
}

impl Memory {
    /// Whether a byte of shadow is mapped. Any but a block's is, once this has been asked.
    pub fn open_shadow(&mut self, world: &World, shadow: Address) -> bool {
        if let Some(subject) = shadow.base.subject()
            && world.bases.outline(subject).kind != RegionKind::Block
            && !self.regions().has_segments(shadow.base)
        {
            self.map(world, shadow.base, Segment::new(0..MOST_SHADOW, Access::DATA, Content::Zero));
        }
        self.regions().reach(shadow, Usage::Read) > 0
    }
}

/// Where in a shadow an access goes.
pub(crate) enum Shadowed {
    /// To this offset of a region.
    Within(Base, Value),
    /// To that of memory which nothing can have poisoned.
    Clean,
}

/// The place in a shadow that an address is, if it is one. The address whose shadow that is gets resolved first.
pub(crate) fn locate(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    address: Value,
) -> Result<Option<Shadowed>> {
    let world = engine.world;
    let (base, offset) = match (address, world.bases.shifts()) {
        (Value::Pointer(base, offset), Some(_)) if base.is_shadow() => (base, Value::Number(offset)),
        (Value::Term(term), Some(shifts)) => {
            let Some((subject, distance)) = shifts.subject(&world.terms, term) else { return Ok(None) };
            if let Some(concolic) = &mut engine.concolic {
                concolic.begin_check(engine.instructions);
            }
            let Some((base, offset)) = split_subject(machine, engine, world.value(subject))? else {
                return Ok(Some(Shadowed::Clean));
            };
            let start = Address { base, offset: 0 }.shadow().plus(distance);
            let granule = world.on_words(offset, BinaryOp::SignedShiftRight, SCALE.into());
            (start.base, world.offset(granule, start.offset as i64))
        }
        _ => return Ok(None),
    };
    machine.memory.open_shadow(world, Address { base, offset: 0 });
    let end = if base == Base::ABSOLUTE {
        MOST_SHADOW
    } else {
        machine.memory.regions().reach(Address { base, offset: 0 }, Usage::Read)
    };
    let is_mapped = machine.compare(engine, offset, BinaryOp::Less, end.into())?;
    Ok(Some(if is_mapped { Shadowed::Within(base, offset) } else { Shadowed::Clean }))
}

/// The region and the offset of an address that is about to be used, if that region has a shadow.
fn split_subject(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    address: Value,
) -> Result<Option<(Base, Value)>> {
    let world = engine.world;
    let address = crate::resolve::pick_pointer(machine, engine, address)?;
    let found = match world.split(address) {
        (Base::ABSOLUTE, _) => {
            match (Resolver { machine, engine, length: 1, usage: Usage::Read }).resolve(address) {
                Ok(Target::One(it) | Target::PastEnd(it)) => (it.base, Value::Number(it.offset)),
                Ok(Target::Many(Choice { base, offset, .. })) => (base, Value::Term(offset)),
                // The access itself will meet that.
                Err(Stop::Fault(_)) => return Ok(None),
                Err(stop) => return Err(stop),
            }
        }
        found => found,
    };
    Ok(world.has_shadow(found.0).then_some(found))
}
