//! Reading and writing at any address, exact or not.

use surely_ir::{BinaryOp, mask};
use surely_model::ReasonKind;
use surely_solver::is_unary;
use surely_term::Term;

use crate::abstraction::MOST_PLACES;
use crate::memory::{Flat, Window};
use crate::resolve::{Choice, Resolver, Target, pick_pointer, read_past_end};
use crate::simplify::{choose_by_unary, simplify_candidates};
use crate::{ABSTRACT, Address, Base, Engine, Machine, Result, Stop, Usage, Value, indeterminate};

/// The most addresses that an access forks over, where the engine wants them exact.
const FEW: u64 = 256;

/// The entries of [`World::type_cache`](crate::World::type_cache), and what each is taken to hold.
const TYPE_CACHE_ENTRIES: u64 = 128;
const NO_HASH: u64 = 0x89ab_cdef;

/// Whether a hash of an address picks an entry there. No solver could compare that hash with the entry.
fn is_in_type_cache(machine: &Machine, engine: &Engine<'_>, address: Value) -> bool {
    let (Some(cache), Value::Term(_)) = (engine.world.type_cache.get(), address) else { return false };
    let (base, offset) = engine.world.split(address);
    let into = machine.witness(engine, offset).wrapping_sub(cache.offset);
    base == cache.base && base != Base::ABSOLUTE && into < TYPE_CACHE_ENTRIES * u64::from(engine.world.word())
}

/// Whether an access gets a path for each of its offsets.
fn forks_over(engine: &Engine<'_>, offset: Term, candidates: &[u64]) -> bool {
    let most = if engine.world.terms.tags(offset).intersects(ABSTRACT) { MOST_PLACES } else { FEW };
    engine.is_exact() && candidates.len() as u64 <= most
}

impl Machine {
    /// Reads 1 to 8 bytes, as an instruction would.
    #[inline(always)]
    pub fn load(&mut self, engine: &mut Engine<'_>, address: Value, length: u8) -> Result<Value> {
        self.note_exact(address, length, Usage::Read);
        self.load_unlogged(engine, address, length)
    }

    /// An access at any other address is logged once that is resolved.
    #[inline(always)]
    fn note_exact(&mut self, address: Value, length: u8, usage: Usage) {
        if let Some(start) = address.as_address() {
            self.memory.pages.note(start, length.into(), usage);
        }
    }

    #[inline(always)]
    pub(crate) fn load_unlogged(
        &mut self,
        engine: &mut Engine<'_>,
        address: Value,
        length: u8,
    ) -> Result<Value> {
        match address.as_address().and_then(|address| self.memory.pages.read_cached(address, length)) {
            Some(value) => Ok(value),
            None => self.load_uncached(engine, address, length),
        }
    }

    #[inline(never)]
    fn load_uncached(&mut self, engine: &mut Engine<'_>, address: Value, length: u8) -> Result<Value> {
        let world = engine.world;
        if let Some(exact) = address.as_address().filter(|_| self.memory.flat.is_none())
            && self.memory.pages.can_read(world, exact, length.into())
        {
            let value = self.memory.read_quickly(world, exact, length);
            self.memory.keep_plain(world, exact, length, value);
            return self.simplify(engine, value);
        }
        if is_in_type_cache(self, engine, address) {
            self.cpu.missed_type_cache = Some(self.cpu.steps);
            return Ok(Value::Number(NO_HASH));
        }
        let address = pick_pointer(self, engine, address)?;
        if let Some(flat) = &self.memory.flat {
            // One read may choose among thousands of bytes, and a block may have hundreds of reads.
            engine.check_interrupt()?;
            engine.feedback.has_symbolic_address |= Flat::is_choice(world, address);
            return flat.read(world, address, length, &mut |distance| self.window(engine, distance));
        }
        let Choice { base, offset, candidates, index } =
            match (Resolver { machine: self, engine, length, usage: Usage::Read }).resolve_data(address)? {
                None => return Ok(Value::Number(0)),
                Some(Target::One(address)) => {
                    let value = self.memory.read(world, address, length);
                    return self.simplify(engine, value);
                }
                Some(Target::PastEnd(address)) => return Ok(read_past_end(self, world, address, length)),
                Some(Target::Many(choice)) => choice,
            };
        engine.feedback.has_symbolic_address = true;
        let read = |&offset: &u64| {
            indeterminate::named(world, self.memory.read_quickly(world, Address { base, offset }, length))
        };
        let mut values: Vec<Value> = candidates.iter().map(read).collect();
        simplify_candidates(self, engine, offset, &candidates, &mut values);
        // A table of numbers is easy enough.
        if forks_over(engine, offset, &candidates) && values.iter().any(|it| it.as_number().is_none()) {
            let offset = self.number(engine, Value::Term(offset), world.width)?;
            return Ok(self.memory.read(world, Address { base, offset }, length));
        }
        let terms = &world.terms;
        if is_unary(terms, offset) && candidates.is_sorted() {
            return choose_by_unary(self, engine, offset, &candidates, (&values, 8 * length));
        }
        let Some(index) = index else {
            return Ok(world.choose(8 * length, &values, |entries| {
                candidates.iter().zip(entries).skip(1).fold(entries[0], |otherwise, (&candidate, &entry)| {
                    terms.ite(terms.eq(offset, terms.constant(world.width, candidate)), entry, otherwise)
                })
            }));
        };
        Ok(engine.tables.recall((index, length), values, |values| {
            world.choose(8 * length, values, |entries| terms.table(index, entries))
        }))
    }

    /// The values that a word takes in the machine's runs, as a window around the witness's.
    fn window(&self, engine: &mut Engine<'_>, word: Term) -> Result<Window> {
        let (terms, highest) = (&engine.world.terms, mask(engine.world.width));
        let shift = (highest / 2).wrapping_sub(self.constraints.model().evaluate(terms, word)) & highest;
        let range =
            engine.solver.bounds(&self.constraints, terms.add_constant(word, shift), engine.budget)?;
        Ok(Window { first: range.low.wrapping_sub(shift) & highest, span: range.high - range.low })
    }

    /// Writes 1 to 8 bytes, as an instruction would.
    #[inline(always)]
    pub fn store(&mut self, engine: &mut Engine<'_>, address: Value, length: u8, value: Value) -> Result<()> {
        self.note_exact(address, length, Usage::Write);
        self.store_unlogged(engine, address, length, value)
    }

    #[inline(always)]
    pub(crate) fn store_unlogged(
        &mut self,
        engine: &mut Engine<'_>,
        address: Value,
        length: u8,
        value: Value,
    ) -> Result<()> {
        if address.as_address().is_some_and(|address| self.memory.pages.write_cached(address, length, value))
        {
            return Ok(());
        }
        self.store_uncached(engine, address, length, value)
    }

    #[inline(never)]
    fn store_uncached(
        &mut self,
        engine: &mut Engine<'_>,
        address: Value,
        length: u8,
        value: Value,
    ) -> Result<()> {
        let world = engine.world;
        if let Some(exact) = address.as_address().filter(|_| self.memory.flat.is_none())
            && self.memory.pages.can_write(world, exact, length.into())
        {
            self.memory.write(world, exact, length, value);
            return Ok(());
        }
        let address = pick_pointer(self, engine, address)?;
        if let Some(flat) = &mut self.memory.flat {
            engine.feedback.has_symbolic_address |= Flat::is_choice(world, address);
            flat.write(world, address, length, value);
            return Ok(());
        }
        let target =
            (Resolver { machine: self, engine, length, usage: Usage::Write }).resolve_data(address)?;
        match target.ok_or(ReasonKind::UnchartedAccess)? {
            Target::One(address) | Target::PastEnd(address) => {
                self.memory.write(world, address, length, value)
            }
            Target::Many(Choice { base, offset, candidates, .. })
                if forks_over(engine, offset, &candidates) =>
            {
                let offset = self.number(engine, Value::Term(offset), world.width)?;
                self.memory.write(world, Address { base, offset }, length, value);
            }
            Target::Many(Choice { base, offset, candidates, .. }) => {
                engine.feedback.has_symbolic_address = true;
                for candidate in candidates {
                    let address = Address { base, offset: candidate };
                    let chosen =
                        world.on_words(Value::Term(offset), BinaryOp::Equal, Value::Number(candidate));
                    let old = self.memory.read(world, address, length);
                    self.memory.write(world, address, length, world.select(8 * length, chosen, value, old));
                }
            }
        }
        Ok(())
    }

    /// The one address that a value is in all runs, after forking as often as that takes.
    pub fn address(&mut self, engine: &mut Engine<'_>, address: Value, usage: Usage) -> Result<Address> {
        match (Resolver { machine: self, engine, length: 1, usage }).resolve(address)? {
            Target::One(address) | Target::PastEnd(address) => Ok(address),
            Target::Many(Choice { base, offset, .. }) => {
                Ok(Address { base, offset: self.number(engine, Value::Term(offset), engine.world.width)? })
            }
        }
    }

    /// Like [`address`](Self::address), but a plain pointer need not point to anything.
    pub fn pointer(&mut self, engine: &mut Engine<'_>, pointer: Value) -> Result<Address> {
        let pointer = pick_pointer(self, engine, pointer)?;
        pointer.as_address().map_or_else(|| self.address(engine, pointer, Usage::Read), Ok)
    }

    /// The one of several pointers that a value is in all runs. Its offset may still vary.
    pub fn pick(&mut self, engine: &mut Engine<'_>, pointer: Value) -> Result<Value> {
        pick_pointer(self, engine, pointer)
    }

    /// A pointer made exact, or left as it is in the runs in which it points to nothing readable.
    pub fn exact_if_possible(&mut self, engine: &mut Engine<'_>, pointer: Value) -> Result<Value> {
        match self.pointer(engine, pointer) {
            Err(Stop::Fault(_)) => Ok(pointer),
            other => other.map(Value::from),
        }
    }

    /// Whether a byte can be read in all runs, as far as that shows without a query.
    pub fn is_plainly_readable(&self, address: Value) -> bool {
        address.as_address().is_some_and(|address| {
            self.memory.pages.read_cached(address, 1).is_some()
                || self.memory.regions().has_exact_size(address.base)
                    && self.memory.regions().reach(address, Usage::Read) > 0
        })
    }

    /// How many bytes from `address` on can be used without a fault.
    pub fn room(&self, engine: &Engine<'_>, address: Address, usage: Usage) -> Value {
        let reach = self.memory.regions().reach(address, usage);
        match self.memory.regions().block_size(address.base) {
            Some(size) if reach > 0 => engine.world.offset(size, (address.offset as i64).wrapping_neg()),
            _ => Value::Number(reach),
        }
    }
}
