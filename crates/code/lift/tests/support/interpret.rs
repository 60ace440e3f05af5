//! A plain interpreter for blocks, which holds them to the contract and tracks which bits were drawn.

use std::sync::Arc;

use surely_ir::{BinaryOp, Block, Draw, Exit, Fault, Op, Operand, Processor, Register, Slot, Width};
use surely_ir::{divide_wide, mask, sign_extend};

#[derive(Clone, Copy, Default)]
pub struct Bits {
    pub value: u64,
    /// Those that depend on a draw.
    pub drawn: u64,
}

pub fn known(value: u64) -> Bits {
    Bits { value, drawn: 0 }
}

/// A result of `width` bits, each of which depends on all bits of the operands.
fn mixed(value: u64, width: Width, operands: &[Bits]) -> Bits {
    Bits { value, drawn: if operands.iter().any(|operand| operand.drawn != 0) { mask(width) } else { 0 } }
}

/// Moves the bits of two operands about.
pub fn moved(first: Bits, second: Bits, function: impl Fn(u64, u64) -> u64) -> Bits {
    Bits { value: function(first.value, second.value), drawn: function(first.drawn, second.drawn) }
}

/// Why a run does not go on to another block.
pub enum Stop {
    /// The whole block is a fault.
    Trap(Fault),
    /// A fault within a block, which leaves the registers in no particular state.
    Fault(Fault),
    /// An access that the memory refused.
    Access,
    Unsupported,
    /// The run called the kernel, went by a draw, or met something that the lifter leaves unexplored.
    Unknown,
}

pub trait Memory {
    /// The bytes that an access reaches, each in the low bits of an element.
    fn bytes(&mut self, address: u64, count: u8, is_written: bool) -> Option<&mut [Bits]>;
}

pub struct Interpreter<'a> {
    processor: &'a dyn Processor,
    frame: [Option<Bits>; Slot::COUNT],
    deferred: Option<Arc<[Op]>>,
    /// The address of the next block or, after a stop, of the instruction that stopped.
    pub pc: u64,
}

impl<'a> Interpreter<'a> {
    /// `initial` gives each register's value from its index and itself.
    pub fn new(processor: &'a dyn Processor, pc: u64, initial: impl Fn(usize, &Register) -> u64) -> Self {
        let mut frame = [None; Slot::COUNT];
        for (index, register) in processor.registers().iter().enumerate() {
            frame[index] = Some(known(initial(index, register)));
        }
        Self { processor, frame, deferred: None, pc }
    }

    /// A register, with the flags up to date.
    pub fn register(&mut self, index: usize) -> Bits {
        let register = &self.processor.registers()[index];
        if register.is_flag {
            self.update_flags();
        }
        self.read(Operand::Slot(Slot(index as u8)), register.width)
    }

    pub fn run_block(&mut self, block: &Block, memory: &mut impl Memory) -> Result<(), Stop> {
        if block.needs_flags {
            self.update_flags();
        }
        self.frame[self.processor.registers().len()..].fill(None);
        let mut has_written = false;
        for (index, op) in block.ops.iter().enumerate() {
            if let Op::LeaveIf { condition, distance } = *op {
                assert!(block.instructions.len() == 1 && !has_written, "{block:?}");
                if self.certain(condition, 1)? == 1 {
                    self.pc = self.here(distance);
                    return Ok(());
                }
                continue;
            }
            let written =
                self.step(*op, memory).inspect_err(|_| self.pc += u64::from(block.distance_of(index)))?;
            has_written |=
                written.is_some_and(|slot| self.check_write(slot, block)) || matches!(op, Op::Store { .. });
        }
        if block.deferred.is_some() {
            self.deferred.clone_from(&block.deferred);
        }
        self.pc = match block.exit {
            Exit::Direct { distance, .. } => self.here(distance),
            Exit::Branch { condition, taken, not_taken } => {
                self.here(if self.certain(condition, 1)? == 1 { taken } else { not_taken })
            }
            Exit::Indirect { target, .. } => self.certain(target, self.processor.address_width())?,
            Exit::Fault(fault) => return Err(Stop::Trap(fault)),
            Exit::Unsupported(_) | Exit::Optional(_) => return Err(Stop::Unsupported),
            Exit::SystemCall | Exit::Identify | Exit::Truncated => return Err(Stop::Unknown),
        };
        Ok(())
    }

    /// Whether the slot is a register other than the mode.
    fn check_write(&self, slot: Slot, block: &Block) -> bool {
        let Some(register) = self.processor.registers().get(usize::from(slot.0)) else { return false };
        assert!(!register.is_flag, "only deferred operations write flags");
        assert!(block.deferred.is_some() || !is_set_aside(register));
        Some(slot) != self.processor.mode_register()
    }

    /// Runs the deferred operations, which may see nothing but the registers that are set aside for them.
    fn update_flags(&mut self) {
        let Some(ops) = self.deferred.take() else { return };
        let (registers, mut whole) = (self.processor.registers(), self.frame);
        for (index, slot) in self.frame.iter_mut().enumerate() {
            *slot = slot.filter(|_| registers.get(index).is_some_and(is_set_aside));
        }
        for &op in ops.iter() {
            assert!(!matches!(op, Op::Here { .. }));
            let Ok((Slot(to), bits)) = self.calculate(op) else { panic!("{op:?} cannot be deferred") };
            let to = usize::from(to);
            assert!(registers.get(to).is_none_or(|register| register.is_flag));
            (self.frame[to], whole[to]) = (Some(bits), Some(bits));
        }
        self.frame = whole;
    }

    fn here(&self, distance: i64) -> u64 {
        self.pc.wrapping_add_signed(distance) & mask(self.processor.address_width())
    }

    fn read(&self, operand: Operand, width: Width) -> Bits {
        let bits = match operand {
            Operand::Constant(number) => known(number),
            Operand::Slot(Slot(slot)) => {
                self.frame[usize::from(slot)].expect("a slot is written before it is read")
            }
        };
        assert!(bits.value <= mask(width), "{operand:?} does not fit in {width} bits");
        Bits { drawn: bits.drawn & mask(width), ..bits }
    }

    fn certain(&self, operand: Operand, width: Width) -> Result<u64, Stop> {
        let bits = self.read(operand, width);
        if bits.drawn == 0 { Ok(bits.value) } else { Err(Stop::Unknown) }
    }

    fn address(&self, base: Operand, displacement: i32, bytes: u8) -> Result<u64, Stop> {
        assert!(matches!(bytes, 1 | 2 | 4 | 8));
        let width = self.processor.address_width();
        Ok(self.certain(base, width)?.wrapping_add_signed(displacement.into()) & mask(width))
    }

    /// Gives the slot that the operation wrote.
    fn step(&mut self, op: Op, memory: &mut impl Memory) -> Result<Option<Slot>, Stop> {
        let (to, bits) = match op {
            Op::Load { to, bytes, address, displacement } => {
                let address = self.address(address, displacement, bytes)?;
                let bytes = memory.bytes(address, bytes, false).ok_or(Stop::Access)?;
                (to, bytes.iter().rfold(known(0), |high, low| moved(high, *low, |high, low| high << 8 | low)))
            }
            Op::Store { from, bytes, address, displacement } => {
                let (from, address) =
                    (self.read(from, 8 * bytes), self.address(address, displacement, bytes)?);
                for (index, byte) in
                    memory.bytes(address, bytes, true).ok_or(Stop::Access)?.iter_mut().enumerate()
                {
                    *byte = moved(from, from, |bits, _| bits >> (8 * index) & 0xff);
                }
                return Ok(None);
            }
            Op::FaultIf { condition, .. } | Op::UnsupportedIf { condition, .. }
                if self.certain(condition, 1)? == 0 =>
            {
                return Ok(None);
            }
            Op::Order(_) => return Ok(None),
            Op::FaultIf { fault, .. } => return Err(Stop::Fault(fault)),
            Op::UnsupportedIf { .. } => return Err(Stop::Unknown),
            _ => self.calculate(op)?,
        };
        self.frame[usize::from(to.0)] = Some(bits);
        Ok(Some(to))
    }

    fn calculate(&self, op: Op) -> Result<(Slot, Bits), Stop> {
        let whole = |slot| self.read(Operand::Slot(slot), 64);
        Ok(match op {
            Op::Copy { to, from } => (to, self.read(from, 64)),
            Op::Here { to, distance } => (to, known(self.here(distance))),
            Op::Unary { op, width, to, from } => {
                let from = self.read(from, width);
                (to, mixed(op.apply(width, from.value), width, &[from]))
            }
            Op::Binary { op, width, to, left, right } => (to, self.binary(op, width, left, right)),
            Op::Extract { to, from, low, width } => {
                assert!(low + width <= 64);
                (to, moved(self.read(from, 64), known(0), |bits, _| bits >> low & mask(width)))
            }
            Op::SignExtend { to, from, from_width, width } => {
                let extend = |bits, _| sign_extend(bits, from_width) as u64 & mask(width);
                (to, moved(self.read(from, from_width), known(0), extend))
            }
            Op::Concat { to, high, low, low_width, width } => {
                let (high, low) = (self.read(high, width - low_width), self.read(low, low_width));
                (to, moved(high, low, |high, low| high << low_width | low))
            }
            Op::Select { width, to, condition, then, otherwise } => {
                let condition = self.read(condition, 1);
                let chosen = [otherwise, then].map(|each| self.read(each, width))[condition.value as usize];
                (to, if condition.drawn == 0 { chosen } else { mixed(chosen.value, width, &[condition]) })
            }
            Op::DivideWide { to, high, low, divisor } => {
                let parts = [high, low, divisor].map(whole);
                (to, mixed(divide_wide(parts[0].value, parts[1].value, parts[2].value), 64, &parts))
            }
            Op::Float { operation, part, to, from } => {
                let inputs: Vec<_> = from[..operation.inputs(part)].iter().copied().map(whole).collect();
                let values: Vec<_> = inputs.iter().map(|input| input.value).collect();
                let value = surely_float::evaluate(operation, part, &values).ok_or(Stop::Unknown)?;
                (to, mixed(value, operation.width(part), &inputs))
            }
            Op::Draw { to, kind: Draw::InLoader, .. } => (to, known(1)),
            Op::Draw { to, width, .. } => (to, Bits { value: 0, drawn: mask(width) }),
            _ => panic!("{op:?} has an effect"),
        })
    }

    fn binary(&self, op: BinaryOp, width: Width, left: Operand, right: Operand) -> Bits {
        let (left, right) = (self.read(left, width), self.read(right, width));
        let value = op.apply(width, left.value, right.value);
        match op {
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => Bits { value, drawn: left.drawn | right.drawn },
            _ => mixed(value, if op.is_comparison() { 1 } else { width }, &[left, right]),
        }
    }
}

fn is_set_aside(register: &Register) -> bool {
    register.name.starts_with("deferred")
}
