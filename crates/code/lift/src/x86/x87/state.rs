//! The control, status and tag words of x87, and the areas of `fnstenv` and `fnsave`.

use surely_ir::BinaryOp::{And, Equal, NotEqual, Or, ShiftLeft, ShiftRight, Subtract, Xor};
use surely_ir::float::control;
use surely_ir::{UnaryOp, Width};

use super::stack::INITIAL_CONTROL;
use crate::graph::Value;
use crate::pcode::Result;
use crate::x86::Instruction;

const MASKS: u64 = 0x3f;
const PRECISION: u8 = 8;
const ROUNDING: u8 = 10;

// In the status word.
const STACK_FAULT: u8 = 6;
/// C0, C2 and C3.
const CONDITIONS: [u8; 3] = [8, 10, 14];
const C1: u8 = 9;
const TOP: u8 = 11;

const EMPTY_TAG: u64 = 3;
const ENVIRONMENT_SIZE: i64 = 28;
const SAVED_NUMBER_SIZE: usize = 10;

impl Instruction<'_, '_> {
    pub fn status_word(&mut self) -> Value {
        let registers = &self.layout.x87;
        let flags = self.exception_flags(registers.unit);
        let [c1, conditions, top] =
            [registers.c1, registers.conditions, registers.top].map(|slot| self.code.get(slot));
        let graph = &mut self.code.graph;
        let [c0, c2, c3] = [0, 1, 2].map(|bit| graph.bit(conditions, bit));
        let (low, high) = (graph.join(&[c0, c1, c2], 1), graph.concat(c3, top, 3, 4));
        let high = graph.concat(high, low, 3, 8);
        graph.concat(high, flags, 8, 16)
    }

    /// The next instruction would trap on an exception that is flagged and no longer masked.
    fn set_control_word(&mut self, word: Value) {
        let flags = self.exception_flags(self.layout.x87.unit);
        let graph = &mut self.code.graph;
        let traps = graph.unary(UnaryOp::Not, 16, word);
        let pending = graph.binary(And, 16, flags, traps);
        let is_pending = graph.binary(NotEqual, 16, pending, Value::ZERO);
        graph.unsupported_if(is_pending, "a pending x87 exception");
        let precision = graph.extract(word, PRECISION, 2);
        let is_reserved = graph.with_constant(Equal, 2, precision, 1);
        graph.unsupported_if(is_reserved, "the reserved x87 precision");
        let precision = graph.look_up(
            precision,
            2,
            &[1 << control::SINGLE_PRECISION, 0, 1 << control::DOUBLE_PRECISION, 0],
        );
        // The reserved bits keep their values.
        let kept = graph.with_constant(And, 16, word, 0x1f3f);
        let kept = graph.with_constant(Or, 16, kept, 0x40);
        self.set_mode(self.layout.x87.unit, word, 0, ROUNDING, precision);
        self.code.set(self.layout.x87.control_word, kept);
    }

    pub fn load_control_word(&mut self, address: Value) -> Result {
        self.read_at(address, 0, 2).map(|word| self.set_control_word(word))
    }

    pub fn clear_exceptions(&mut self) {
        self.code.set(self.layout.x87.unit.status, Value::ZERO);
    }

    /// Rotates a word of eight fields by `count` of them, toward its high end.
    fn rotate_fields(&mut self, word: Value, field: Width, count: Value) -> Value {
        let graph = &mut self.code.graph;
        let doubled = graph.concat(word, word, 8 * field, 16 * field);
        let distance = graph.with_constant(ShiftLeft, 8, count, (field - 1).into());
        let moved = graph.binary(ShiftLeft, 16 * field, doubled, distance);
        graph.with_constant(ShiftRight, 16 * field, moved, (8 * field).into())
    }

    /// One bit for each physical register that holds a number.
    pub fn abridged_tags(&mut self) -> Value {
        let (occupied, top) = (self.code.get(self.layout.x87.occupied), self.code.get(self.layout.x87.top));
        self.rotate_fields(occupied, 1, top)
    }

    /// For each physical register: 0 if it is normal, 1 if zero, 2 if anything else, and 3 if empty.
    fn tag_word(&mut self) -> Value {
        let tags: [_; 8] = std::array::from_fn(|index| {
            let (class, is_occupied) = (self.classify(index), self.is_occupied(index));
            let graph = &mut self.code.graph;
            let (is_plain, empty) = (graph.or(class.is_zero, class.is_normal), graph.constant(EMPTY_TAG));
            let tag = [class.is_zero, graph.not(is_plain)];
            let tag = graph.join(&tag, 1);
            graph.select(is_occupied, tag, empty)
        });
        let (word, top) = (self.code.graph.join(&tags, 2), self.code.get(self.layout.x87.top));
        self.rotate_fields(word, 2, top)
    }

    /// Sets everything but the registers' contents. `tags` are abridged.
    pub fn set_x87_state(&mut self, control: Value, status: Value, tags: Value) {
        let (registers, events) = (&self.layout.x87, self.events(status));
        let graph = &mut self.code.graph;
        let has_faulted = graph.bit(status, STACK_FAULT);
        graph.unsupported_if(has_faulted, "a saved fault of the x87 stack");
        let (conditions, c1) = (CONDITIONS.map(|bit| graph.bit(status, bit)), graph.bit(status, C1));
        let top = graph.extract(status, TOP, 3);
        let back = graph.unary(UnaryOp::Negate, 3, top);
        let occupied = self.rotate_fields(tags, 1, back);
        for (slot, value) in
            [(registers.unit.status, events), (registers.top, top), (registers.occupied, occupied)]
        {
            self.code.set(slot, value);
        }
        self.set_conditions(conditions);
        self.set_c1(c1);
        self.set_control_word(control);
    }

    /// Like [`set_x87_state`](Self::set_x87_state), but each number stays in its physical register.
    fn replace_x87_state(&mut self, control: Value, status: Value, tags: Value) {
        let old_top = self.code.get(self.layout.x87.top);
        self.set_x87_state(control, status, tags);
        let top = self.code.get(self.layout.x87.top);
        let distance = self.code.graph.binary(Subtract, 3, top, old_top);
        for stage in 0..3 {
            let (turns, numbers): (_, [_; 8]) =
                (self.code.graph.bit(distance, stage), std::array::from_fn(|index| self.contents(index)));
            for (index, own) in numbers.iter().enumerate() {
                let other = numbers[(index + (1 << stage)) % 8];
                let number = [0, 1].map(|word| self.code.graph.select(turns, other[word], own[word]));
                self.set_contents(index, number);
            }
        }
    }

    /// `fninit`.
    pub fn reset_x87(&mut self) {
        let control = self.code.graph.constant(INITIAL_CONTROL);
        self.replace_x87_state(control, Value::ZERO, Value::ZERO);
    }

    /// `fnstenv`. What it says of the last instruction depends on the processor.
    pub fn store_environment(&mut self, area: Value) -> Result {
        let control = self.code.get(self.layout.x87.control_word);
        let reserved = self.code.graph.constant(0xffff);
        let words = [control, self.status_word(), self.tag_word()]
            .map(|word| self.code.graph.concat(reserved, word, 16, 32));
        let last_instruction = [(); 4].map(|()| self.undefined(32));
        for (word, offset) in words.into_iter().chain(last_instruction).zip((0..).step_by(4)) {
            self.write_at(area, offset, 4, word)?;
        }
        let masked = self.code.graph.with_constant(Or, 16, control, MASKS);
        self.set_control_word(masked);
        Ok(())
    }

    /// `fldenv`.
    pub fn load_environment(&mut self, area: Value) -> Result {
        let (control, status, tags) =
            (self.read_at(area, 0, 2)?, self.read_at(area, 4, 2)?, self.read_at(area, 8, 2)?);
        self.read_at(area, ENVIRONMENT_SIZE - 4, 4)?;
        let graph = &mut self.code.graph;
        let flipped = graph.with_constant(Xor, 16, tags, 0xffff);
        let moves: [_; 16] = std::array::from_fn(|bit| (bit as u8, bit as u8 / 2));
        let abridged = graph.move_bits(flipped, &moves);
        self.replace_x87_state(control, status, abridged);
        Ok(())
    }

    /// Fills the registers from the top down, with numbers that are `stride` bytes apart.
    pub fn load_stack(&mut self, area: Value, start: i64, stride: usize) -> Result {
        for (index, offset) in (0..8).zip((start..).step_by(stride)) {
            let number = [self.read_at(area, offset, 8)?, self.read_at(area, offset + 8, 2)?];
            self.set_contents(index, number);
        }
        Ok(())
    }

    /// `fnsave`.
    pub fn save_x87(&mut self, area: Value) -> Result {
        self.store_environment(area)?;
        for (index, offset) in (0..8).zip((ENVIRONMENT_SIZE..).step_by(SAVED_NUMBER_SIZE)) {
            let [significand, head] = self.contents(index);
            self.write_at(area, offset, 8, significand)?;
            self.write_at(area, offset + 8, 2, head)?;
        }
        self.reset_x87();
        Ok(())
    }

    /// `frstor`.
    pub fn restore_x87(&mut self, area: Value) -> Result {
        self.load_environment(area)?;
        self.load_stack(area, ENVIRONMENT_SIZE, SAVED_NUMBER_SIZE)
    }
}
