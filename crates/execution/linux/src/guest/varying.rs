//! Runs of bytes whose length, or whose place, is not the same in all runs.

use surely_machine::{Address, Stop, Subset, Usage, Value};

use super::{Guest, Operations, ZERO};

/// The most bytes that one write may or may not change, depending on the run. Each takes a few terms.
pub(crate) const MOST_GUARDED: u64 = 1 << 16;
/// Lengths fork into classes, so that the short ones do not pay for the longest. The first ends here...
const FIRST_CLASS: u64 = 1 << 12;
/// ...and each is this many times as long as the one before.
const CLASS_RATIO: u64 = 16;
/// Up to this many places cost less to fork on than to choose among.
const FEW_PLACES: u64 = 32;

/// No value of a word lies outside them.
pub(crate) type Bounds = surely_term::Range;

impl Guest<'_, '_> {
    pub fn bounds(&mut self, word: Value) -> Result<Bounds, Stop> {
        if let Value::Number(number) = word {
            return Ok(Bounds { low: number, high: number });
        }
        let term = self.world.term(word, 64);
        Ok(self.engine.solver.loose_bounds(&self.machine.constraints, term, self.engine.budget)?)
    }

    /// A bound on a length, after forking it into classes. `None` for the runs beyond `limit`.
    pub fn classify(&mut self, length: Value, limit: u64) -> Result<Option<u64>, Stop> {
        let classes = std::iter::successors(Some(FIRST_CLASS), |end| end.checked_mul(CLASS_RATIO));
        for end in classes.take_while(|&end| end < limit).chain([limit]) {
            if self.is_at_most_wide(length, end)? {
                return Ok(Some(self.bounds(length)?.high.min(end)));
            }
        }
        Ok(None)
    }

    /// How much of the input one transfer takes, which is at most `longest`, and a bound on that. It
    /// stays a term up to `limit`, unless the search prefers exact values.
    pub fn transfer_length(&mut self, length: Value, longest: u64, limit: u64) -> Result<(Value, u64), Stop> {
        // The strategies part at the first fork, so one must come before they would differ.
        if length.as_number().is_none()
            && !self.engine.is_exact()
            && !self.decide(self.world.equal(64, length, longest))?
            && let Some(most) = self.classify(length, limit)?
            && self.bounds(length)?.low < most
        {
            return Ok((length, most));
        }
        self.exact(length, longest).map(|exact| (Value::Number(exact), exact))
    }

    /// Whether so many bytes from an address on are the rest of a block in every run. What lies beyond them is then
    /// never seen, so a write may as well have its greatest length.
    pub fn fills_block(&self, to: Address, length: Value) -> bool {
        let (world, room) = (self.world, self.machine.room(self.engine, to, Usage::Write));
        room.as_number().is_none() && world.equal(world.width, room, length) == true.into()
    }

    /// Stores the first `length` of the bytes, which there must be enough of. There is room for them in every run.
    pub fn write_first(
        &mut self,
        to: Address,
        length: Value,
        bytes: impl IntoIterator<Item = Value>,
    ) -> Result<(), Stop> {
        let (world, mut longer, mut is_sure) = (self.world, Subset::of(self.machine), true);
        let fills_block = self.fills_block(to, length);
        for (index, byte) in (0..self.machine.memory.regions().reach(to, Usage::Write)).zip(bytes) {
            self.engine.check_interrupt()?;
            let is_within = world.less(world.width, index, length);
            is_sure = fills_block || is_sure && longer.simplify(self.engine, is_within) == true.into();
            longer.keep(self.engine, is_within);
            let byte = longer.simplify(self.engine, byte);
            let value =
                if is_sure { byte } else { world.select(8, is_within, byte, self.read(to.plus(index), 1)) };
            self.write(to.plus(index), 1, value);
        }
        Ok(())
    }

    /// The bounds of a place, if it is better chosen by a term than forked on.
    pub fn wide_bounds(&mut self, place: Value) -> Result<Option<Bounds>, Stop> {
        if place.as_number().is_some() || self.engine.is_exact() {
            return Ok(None);
        }
        let bounds = self.bounds(place)?;
        Ok((FEW_PLACES..=MOST_GUARDED).contains(&(bounds.high - bounds.low)).then_some(bounds))
    }

    /// The `count` bytes from a place on, given all those from its lowest on. Any past the last given mean nothing.
    pub fn bytes_from(
        &self,
        mut bytes: Vec<Value>,
        (place, bounds): (Value, Bounds),
        count: u64,
    ) -> Result<Vec<Value>, Stop> {
        let (world, count) = (self.world, count as usize);
        let distance = world.subtract(64, place, bounds.low);
        // A barrel shifter. With the longest step first, each stage needs fewer bytes than the one before.
        for bit in (0..u64::BITS - (bounds.high - bounds.low).leading_zeros()).rev() {
            self.engine.check_interrupt()?;
            let (is_set, step) = (world.extract(distance, bit as u8, 1), 1 << bit);
            bytes.truncate(count + 2 * step - 1);
            for at in 0..bytes.len().saturating_sub(step) {
                bytes[at] = world.select(8, is_set, bytes[at + step], bytes[at]);
            }
        }
        bytes.resize(count, ZERO);
        Ok(bytes)
    }
}
