//! From an address, which may be any value, to the bytes that it can mean.
//!
//! The machine forks until its runs agree on the fate of an access. If that is to succeed, what is left
//! is one region and a short list of offsets in it, so the solver never sees an array.

use surely_ir::{BinaryOp, mask};
use surely_model::ReasonKind;
use surely_solver::{Budget, GaveUp, is_unary};
use surely_term::{Domain, Node, Term, Terms};

use crate::choices::{leaves, recurring_arms, rounded_down};
use crate::decide::MOST_VALUES;
use crate::memory::{Area, Permission};
use crate::shadow::{self, Shadowed};
use crate::{
    Address, BASE, Base, Engine, Fault, Machine, PAGE, Result, Stop, Usage, Value, World, refutation,
};

/// The most offsets that one read or write chooses among. A wider access forks into windows.
const MOST_READ: u64 = 4096;
const MOST_WRITTEN: u64 = 1024;
const MOST_WINDOWS: u32 = 16;
/// An offset with no more values than this, such as a length of 16 bits, gets all the windows that it needs.
const SURELY_FOLLOWED: u64 = 1 << 17;
/// The most places that a jump is followed to, once its target is forged.
const MOST_WILD_TARGETS: u32 = 24;
/// The most regions among which a forged pointer is looked for.
const MOST_REGIONS: usize = 256;
/// Up to this many offsets cost less to include than to rule out; more, if they hold constants.
const FEW: u64 = 16;
const FEW_CONSTANTS: u64 = 256;
const NARROWING: Budget = Budget::conflicts(1_000);
/// How far the library's word and vector loads stray outside a block while they scan a string.
const OVERREAD: u64 = 128;

pub(crate) enum Target {
    One(Address),
    /// A read by a library that goes beyond a block whose size varies.
    PastEnd(Address),
    Many(Choice),
}

pub(crate) struct Choice {
    pub base: Base,
    pub offset: Term,
    /// Includes every value that the offset takes. All of them allow the access.
    pub candidates: Vec<u64>,
    /// The offset's position among the candidates, if they are evenly spaced.
    pub index: Option<Term>,
}

/// Whether `first <= value <= first + span`, with wrapping.
fn is_within(world: &World, value: Value, first: u64, span: u64) -> Value {
    let position = world.offset(value, (first as i64).wrapping_neg());
    world.binary(BinaryOp::LessOrEqual, world.width, position, Value::Number(span.min(mask(world.width))))
}

/// One access of a machine, on its way to a [`Target`].
pub(crate) struct Resolver<'a, 'w> {
    pub machine: &'a mut Machine,
    pub engine: &'a mut Engine<'w>,
    pub length: u8,
    pub usage: Usage,
}

impl Resolver<'_, '_> {
    pub fn resolve(&mut self, address: Value) -> Result<Target> {
        let address = pick_pointer(self.machine, self.engine, address)?;
        (self.machine.cpu.last_access, self.machine.cpu.last_length) =
            (Some((address, self.usage)), self.length);
        let (base, offset) = self.engine.world.split(address);
        self.resolve_in(base, offset)?.map_or_else(|| self.resolve_stray(address, base), Ok)
    }

    /// The same for a load or a store, which may be to a shadow. There is no target if that is surely clean.
    pub fn resolve_data(&mut self, address: Value) -> Result<Option<Target>> {
        match shadow::locate(self.machine, self.engine, address)? {
            None => self.resolve(address).map(Some),
            Some(Shadowed::Within(base, offset)) => self.resolve_in(base, offset),
            Some(Shadowed::Clean) => Ok(None),
        }
    }

    fn decide(&mut self, condition: Value) -> Result<bool> {
        self.machine.decide(self.engine, condition)
    }

    fn constrain(&mut self, condition: Value, most_forks: u32, excess: ReasonKind) -> Result<()> {
        self.machine.constrain(self.engine, condition, most_forks, || excess)
    }

    /// Resolves an address anew without the high bits that the processor ignores, if any of them is set.
    fn resolve_untagged(&mut self, address: Value) -> Result<Option<Target>> {
        let (world, tag_width) = (self.engine.world, self.engine.world.processor.tag_width());
        if tag_width == 0 {
            return Ok(None);
        }
        let tag = world.extract(address, world.width - tag_width, tag_width);
        if self.decide(world.on_words(tag, BinaryOp::Equal, Value::Number(0)))? {
            return Ok(None);
        }
        let kept = Value::Number(mask(world.width - tag_width));
        self.resolve(world.on_words(address, BinaryOp::And, kept)).map(Some)
    }

    fn block_fault(&mut self, block: Base) -> Stop {
        self.machine.cpu.block_fault = Some((block, self.usage));
        Fault::Block.into()
    }

    /// Resolves an access within one region, or gives `None` if nothing of that region is mapped there.
    fn resolve_in(&mut self, base: Base, offset: Value) -> Result<Option<Target>> {
        let (world, offset) = (self.engine.world, self.machine.fixed(self.engine.world, offset));
        let offset = self.machine.simplify(self.engine, offset)?;
        let example = self.machine.witness(self.engine, offset);
        let Some(region) = self.machine.memory.regions().region(base) else {
            // Only blocks are ever removed whole.
            return if base == Base::ABSOLUTE { Ok(None) } else { Err(self.block_fault(base)) };
        };
        let (size, private) = (region.block_size, region.private.clone());
        let may_stray = size.is_some()
            && self.machine.cpu.in_library
            && !self.machine.is_at_hook()
            && self.usage == Usage::Read
            && self.length >= 4
            && region.hull().end > 0;
        let margin = if may_stray { OVERREAD } else { 0 };
        let mut area = region.area(example, self.usage, mask(world.width));
        if may_stray {
            let (first, span) =
                (margin.wrapping_neg() & mask(world.width), region.hull().end + 2 * margin - 1);
            if self.decide(is_within(world, offset, first, span))? {
                area = Area { first, span, permission: Permission::Allowed };
            }
        }
        let is_inside = is_within(world, offset, area.first, area.span);
        self.constrain(is_inside, u32::MAX, ReasonKind::TooManyAddresses)?;
        match area.permission {
            Permission::Allowed => {}
            Permission::Unmapped => return Ok(None),
            Permission::Denied if size.is_some() && self.usage != Usage::Execute => {
                return Err(self.block_fault(base));
            }
            Permission::Denied => return Err(Fault::Memory.into()),
            Permission::Fenced => return Err(Fault::Fence.into()),
            Permission::Unmodelled => {
                let range = world.terms.range(world.term(offset, world.width));
                let is_narrow = range.high - range.low <= 2 * OVERREAD;
                let exact =
                    is_narrow.then(|| self.machine.number(self.engine, offset, world.width)).transpose()?;
                return Err(Fault::Unmodelled(exact.map(|offset| Address { base, offset })).into());
            }
        }

        let last_start = area.span.checked_sub(u64::from(self.length) - 1);
        let fits = last_start.map_or(Value::Number(0), |span| is_within(world, offset, area.first, span));
        if !self.decide(fits)? {
            let beyond = Address { base, offset: area.first.wrapping_add(area.span + 1) & mask(world.width) };
            let whole = (self.machine.cpu.last_access, self.length);
            self.length = 1;
            let outcome = self.resolve(beyond.into());
            if let Err(Stop::Fault(Fault::Block)) = outcome {
                (self.machine.cpu.last_access, self.machine.cpu.last_length) = whole;
            }
            outcome?;
            return Err(ReasonKind::StraddlingAccess.into());
        }
        for (range, abstraction) in private {
            let before = u64::from(self.length) - 1;
            let overlaps =
                is_within(world, offset, range.start - before, range.end - 1 - range.start + before);
            if !self.machine.is_in_c_library() && self.decide(overlaps)? {
                return Err(refutation(world, abstraction).into());
            }
        }
        if let Some(size @ Value::Term(_)) = size {
            let end = world.offset(offset, (margin + u64::from(self.length)) as i64);
            let room = world.offset(size, 2 * margin as i64);
            if !self.decide(world.on_words(end, BinaryOp::LessOrEqual, room))? {
                return Err(self.block_fault(base));
            }
            let end = world.offset(offset, self.length.into());
            if may_stray && !self.decide(world.on_words(end, BinaryOp::LessOrEqual, size))? {
                let offset = self.machine.number(self.engine, offset, world.width)?;
                return Ok(Some(Target::PastEnd(Address { base, offset })));
            }
        }
        match offset {
            Value::Number(offset) => Ok(Some(Target::One(Address { base, offset }))),
            _ => {
                let starts = Area { span: last_start.unwrap_or(0), ..area };
                self.narrow(base, world.term(offset, world.width), starts).map(Some)
            }
        }
    }

    /// Lists the values of an offset that lies within `area` in all runs.
    fn narrow(&mut self, base: Base, offset: Term, area: Area) -> Result<Target> {
        let (world, terms) = (self.engine.world, &self.engine.world.terms);
        let wrap = |offset: u64| offset & mask(world.width);
        let example = self.machine.witness(self.engine, Value::Term(offset));
        // A concolic run keeps only the index of a small table as a term.
        if self.engine.concolic.is_some()
            && !(self.usage == Usage::Read && is_table_index(terms, offset, area))
            && let Some(offset) = self.machine.concolic_number(self.engine, Value::Term(offset))
        {
            return Ok(Target::One(Address { base, offset }));
        }
        if self.usage == Usage::Execute {
            let most = if self.machine.cpu.is_wild { MOST_WILD_TARGETS } else { MOST_VALUES };
            let is_example = is_within(world, Value::Term(offset), example, 0);
            self.constrain(is_example, most, ReasonKind::TooManyTargets(most.into()))?;
            return Ok(Target::One(Address { base, offset: example }));
        }
        if let Some(mut candidates) = leaves(terms, offset) {
            candidates.retain(|candidate| wrap(candidate.wrapping_sub(area.first)) <= area.span);
            return Ok(Target::Many(Choice { base, offset, candidates, index: None }));
        }

        let position = terms.add_constant(offset, wrap(area.first.wrapping_neg()));
        let example = wrap(example.wrapping_sub(area.first));
        let (stride, counter) = stride(terms, position);
        let segment = self.machine.memory.regions().segment(Address { base, offset: area.first });
        let few = if segment.is_some_and(|first| !first.was_writable) { FEW_CONSTANTS } else { FEW };
        let mut range = terms.range(position);
        let has_many = self.engine.concolic.is_none() && (range.high - range.low) / stride >= few;
        if range.high > area.span || has_many {
            // Spare candidates do no harm, so it is not worth a hard query to rule them out.
            let is_optional = range.high <= area.span && (range.high - range.low) / stride < MOST_WRITTEN;
            let budget = if is_optional { self.engine.budget.min(NARROWING) } else { self.engine.budget };
            range = match self.engine.solver.loose_bounds(&self.machine.constraints, position, budget) {
                Err(GaveUp::OverBudget) if is_optional => range,
                bounds => bounds?,
            };
            range.high = range.high.min(area.span);
        }
        // Each window of a string's end would go on to scan the string again.
        let is_wide = self.usage == Usage::Read || is_unary(terms, offset);
        let window = stride.saturating_mul(if is_wide { MOST_READ } else { MOST_WRITTEN });
        if range.high - range.low >= window {
            let most =
                if (range.high - range.low) / stride < SURELY_FOLLOWED { u32::MAX } else { MOST_WINDOWS };
            range.low = example - (example - range.low) % window;
            range.high = range.high.min(range.low + window - 1);
            let inside = is_within(world, Value::Term(position), range.low, range.high - range.low);
            self.constrain(inside, most, ReasonKind::TooManyAddresses)?;
        }

        let below_example = (example - range.low) / stride;
        let first = example - below_example * stride;
        let positions = (first..=range.high).step_by(stride as usize);
        let candidates: Vec<u64> = positions.map(|at| wrap(area.first.wrapping_add(at))).collect();
        if let [offset] = candidates[..] {
            return Ok(Target::One(Address { base, offset }));
        }
        let first_count = self.machine.witness(self.engine, Value::Term(counter)).wrapping_sub(below_example);
        let index = terms.add_constant(counter, wrap(first_count.wrapping_neg()));
        Ok(Target::Many(Choice { base, offset, candidates, index: Some(index) }))
    }

    /// Resolves an access that misses the region it was derived from, so that it hits another in some
    /// layouts and nothing in the rest.
    fn resolve_stray(&mut self, address: Value, origin: Base) -> Result<Target> {
        let world = self.engine.world;
        let offset_in =
            |base| world.on_words(address, BinaryOp::Subtract, Address { base, offset: 0 }.into());
        let redzone = self.machine.memory.redzone;
        let is_near =
            |base, end| is_within(world, offset_in(base), redzone.wrapping_neg(), end + 2 * redzone);
        let block = self.machine.memory.regions().region(origin).filter(|region| region.block_size.is_some());
        if let Some(end) = block.map(|region| region.hull().end)
            && (self.machine.cpu.has_strict_blocks || self.decide(is_near(origin, end))?)
        {
            return self.resolve_untagged(address)?.ok_or_else(|| self.block_fault(origin));
        }

        // Outside every window the access faults in all layouts, and that can be said without them.
        let mut regions = Vec::new();
        let mut in_some_window = Value::Number(0);
        for (base, region) in
            self.machine.memory.regions().all().filter(|(base, _)| *base != origin && !base.is_shadow())
        {
            // A jump to data faults just as one to nothing does.
            if self.usage == Usage::Execute && region.denies(self.usage) {
                continue;
            }
            let (hull, redzone) = (region.hull(), if region.block_size.is_some() { redzone } else { 0 });
            let is_in = |window: Domain| {
                // The allocator's memory starts where the window of its blocks does, unless they are pinned.
                let below = if window.low == window.high { redzone } else { 0 };
                let first = (window.low + hull.start).saturating_sub(below);
                // No region wraps around, though its highest base plus its greatest size may.
                let last = (window.high + hull.end + redzone).min(mask(world.width));
                is_within(world, address, first, last.saturating_sub(first))
            };
            // So a null pointer has no small block's own window worked out.
            if address.as_number().is_some() && is_in(world.bases.outline(base).window) == Value::Number(0) {
                continue;
            }
            let in_window = is_in(world.bases.placement(base).window);
            if in_window != Value::Number(0) {
                in_some_window = world.binary(BinaryOp::Or, 1, in_some_window, in_window);
                regions.push((base, hull, region.block_size.is_some()));
            }
        }
        if !self.decide(in_some_window)? {
            return self.resolve_untagged(address)?.ok_or(Fault::Memory.into());
        }
        if regions.len() > MOST_REGIONS {
            return Err(ReasonKind::TooManyRegions(MOST_REGIONS as u64).into());
        }

        // A sound pointer that merely looks forged is settled by one query, if its region comes first.
        regions.sort_by_cached_key(|(base, hull, _)| {
            !hull.contains(&self.machine.witness(self.engine, offset_in(*base)))
        });
        for (base, hull, _) in regions.iter().filter(|(_, hull, _)| !hull.is_empty()) {
            if self.decide(is_within(world, offset_in(*base), hull.start, hull.end - 1 - hull.start))? {
                self.machine.cpu.is_wild |= self.machine.cpu.forks_here() > 0;
                if let Some(target) = self.resolve_in(*base, offset_in(*base))? {
                    return Ok(target);
                }
            }
        }
        let blocks = regions.iter().filter(|(.., is_block)| *is_block && self.usage != Usage::Execute);
        let near_block = blocks.fold(Value::Number(0), |any, (base, hull, _)| {
            world.binary(BinaryOp::Or, 1, any, is_near(*base, hull.end))
        });
        self.machine.cpu.block_fault = None;
        Err(if self.decide(near_block)? { Fault::Block } else { Fault::Memory }.into())
    }
}

/// Reads at a [`Target::PastEnd`]. What the block holds for its longer runs is luck in the others.
pub(crate) fn read_past_end(machine: &mut Machine, world: &World, start: Address, length: u8) -> Value {
    let size = machine.memory.regions().block_size(start.base).unwrap_or(Value::Number(0));
    (0..length).fold(Value::Number(0), |lower, index| {
        let address = Address { offset: start.plus(index.into()).offset & mask(world.width), ..start };
        let is_inside = world.on_words(Value::Number(address.offset), BinaryOp::Less, size);
        let held = machine.memory.read(world, address, 1);
        let byte = world.select(8, is_inside, held, world.unwritten_byte(address, 0));
        if index == 0 { byte } else { world.concat(byte, lower, 8 * index, 8 * (index + 1)) }
    })
}

/// Undoes the choices between pointers into different regions that merges and tables have made.
pub(crate) fn pick_pointer(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    mut address: Value,
) -> Result<Value> {
    let (world, terms) = (engine.world, &engine.world.terms);
    // A flat memory has no bases, so there any value beyond the first page is taken for a pointer.
    let is_flat = machine.memory.flat.is_some();
    let is_pointer =
        |term: Term| terms.tags(term).intersects(BASE) || is_flat && terms.range(term).low >= PAGE;
    let as_choice = |term: Term| match *terms.node(term) {
        Node::Ite { condition, then, otherwise } if is_pointer(then) || is_pointer(otherwise) => {
            Some((term, condition, then, otherwise))
        }
        _ => None,
    };
    // ARM and RISC-V clear the lowest bit of a jump's target, which would hide the choice.
    let rounded = rounded_down(terms, address).filter(|&(whole, _)| as_choice(whole).is_some());
    if let Some((whole, _)) = rounded {
        address = Value::Term(whole);
    }
    while let (Base::ABSOLUTE, Value::Term(term)) = world.split(address) {
        let choice = match terms.node(term) {
            Node::Sum { addends, .. } => {
                addends.iter().filter(|(times, _)| *times == 1).find_map(|&(_, t)| as_choice(t))
            }
            _ => as_choice(term),
        };
        let Some((choice, condition, then, otherwise)) = choice else { break };
        let chosen = match recurring_arms(terms, choice) {
            Some(arms) => pick_arm(machine, engine, &arms)?,
            None if machine.decide(engine, Value::Term(condition))? => then,
            None => otherwise,
        };
        address = world.value(terms.add(terms.sub(term, choice), chosen));
    }
    Ok(rounded.map_or(address, |(_, kept)| world.on_words(address, BinaryOp::And, Value::Number(kept))))
}

/// The arm whose condition holds. The last one's does if no other's.
fn pick_arm(machine: &mut Machine, engine: &mut Engine<'_>, arms: &[(Term, Term)]) -> Result<Term> {
    let (&(_, last), others) = arms.split_last().expect("a choice has arms");
    for &(condition, arm) in others {
        if machine.decide(engine, engine.world.value(condition))? {
            return Ok(arm);
        }
    }
    Ok(last)
}

/// Whether an offset plainly lies in an area, and has no more values than a table of Huffman codes has entries.
fn is_table_index(terms: &Terms, offset: Term, area: Area) -> bool {
    const MOST_ENTRIES: u64 = 512;
    let position = terms.add_constant(offset, area.first.wrapping_neg() & mask(terms.width(offset)));
    let range = terms.range(position);
    range.high <= area.span && (range.high - range.low) / stride(terms, position).0 < MOST_ENTRIES
}

/// The spacing of a term's values, and a term that goes up by one with each step.
fn stride(terms: &Terms, position: Term) -> (u64, Term) {
    let width = terms.width(position);
    if let Node::Sum { addends, .. } = terms.node(position)
        && let [(times, counter)] = **addends
        && !times.is_power_of_two()
        && let range = terms.range(counter)
        && times.checked_mul(range.high - range.low).is_some_and(|span| span <= mask(width - 2))
    {
        return (times, counter);
    }
    let known = terms.known_bits(position);
    let shift = (known.zeros | known.ones).trailing_ones().min(u32::from(width) - 1);
    (1 << shift, terms.lshr(position, terms.constant(width, shift.into())))
}
