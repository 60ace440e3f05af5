//! Hints, exceptions and system registers, and the names of the extensions that the processor lacks.

use surely_ir::BinaryOp::{And, Or, ShiftLeft};
use surely_ir::{Draw, Fault, Slot, mask};

use super::Instruction;
use super::form::{Form, form, unsupported};
use super::registers::{EXCLUSIVE, FLAGS, FPCR, FPSR, THREAD_POINTER};
use crate::arm_family::barrier;
use crate::arm_family::control_word;
use crate::graph::Value;
use crate::pcode::{Flow, Result};

/// A Cortex-A57's: lines of 64 bytes.
const CACHE_TYPE: u64 = 0x8444_c004;
/// `dc zva` is prohibited. The code that uses it branches on alignment, which for the stack is luck.
const ZEROING: u64 = 0x14;
/// The format of half precision, default NaN, flushing to zero, and rounding. Exceptions cannot trap.
const FPCR_BITS: u64 = 0x07c0_0000;
/// The flags of 32-bit code, saturation, and flushed operands.
const FPSR_BITS: u64 = 0xf800_0080;
/// How many exceptions `fpsr` starts with, in the order of the floating-point unit's events.
const EXCEPTIONS: u8 = 5;
/// Where `nzcv` has its last flag.
const FLAGS_POSITION: u8 = 28;

pub const FORMS: &[Form] = &[
    // Among the hints are `bti`, `paciasp` and the like, which do nothing without their extensions.
    form("1101010100 0 00 011 0010 .... ... 11111", "hint", |_| Ok(())),
    form("1101010100 0 00 011 0011 kkkk 10. 11111", "dsb or dmb", |it| {
        let strength = barrier(it.field('k'));
        it.code.fence(strength)
    }),
    form("1101010100 0 00 011 0011 .... 110 11111", "isb", |_| Ok(())),
    form("1101010100 0 00 011 0011 .... 010 11111", "clrex", |it| it.end_exclusive(Flow::Next)),
    form("11010100 000 ................ 000 01", "svc", |it| it.end_exclusive(Flow::SystemCall)),
    form("11010100 001 ................ 000 00", "brk", |it| it.raise(Fault::Breakpoint)),
    form("11010100 010 ................ 000 00", "hlt", |it| it.raise(Fault::Illegal)),
    form("00000000 000 00000 ................", "udf", |it| it.raise(Fault::Illegal)),
    form("1101010100 0 01 011 0111 101. 001 ttttt", "dc cvac or cvau", |it| it.maintain_cache()),
    form("1101010100 0 01 011 0111 1110 001 ttttt", "dc civac", |it| it.maintain_cache()),
    form("1101010100 0 01 011 0111 0101 001 ttttt", "ic ivau", |it| it.maintain_cache()),
    form("1101010100 1 11 011 1101 0000 010 ddddd", "mrs tpidr_el0", |it| it.read_system(THREAD_POINTER)),
    form("1101010100 0 11 011 1101 0000 010 ttttt", "msr tpidr_el0", |it| {
        it.write_system(THREAD_POINTER, mask(64))
    }),
    form("1101010100 1 11 011 0100 0100 000 ddddd", "mrs fpcr", |it| it.read_system(FPCR)),
    form("1101010100 0 11 011 0100 0100 000 ttttt", "msr fpcr", |it| it.write_float_control()),
    form("1101010100 1 11 011 0100 0100 001 ddddd", "mrs fpsr", |it| it.read_float_status()),
    form("1101010100 0 11 011 0100 0100 001 ttttt", "msr fpsr", |it| it.write_float_status()),
    form("1101010100 1 11 011 0100 0010 000 ddddd", "mrs nzcv", |it| it.read_flags()),
    form("1101010100 0 11 011 0100 0010 000 ttttt", "msr nzcv", |it| it.write_flags()),
    form("1101010100 1 11 011 1101 0000 011 ddddd", "mrs tpidrro_el0", |it| it.read_fixed(0)),
    form("1101010100 1 11 011 0000 0000 001 ddddd", "mrs ctr_el0", |it| it.read_fixed(CACHE_TYPE)),
    form("1101010100 1 11 011 0000 0000 111 ddddd", "mrs dczid_el0", |it| it.read_fixed(ZEROING)),
    form("1101010100 1 11 011 1110 0000 010 ddddd", "mrs cntvct_el0", |it| it.read_counter()),
    unsupported("1101010100 1 11 011 1110 0000 000 .....", "mrs cntfrq_el0"),
    unsupported("1101010100 1 11 000 0000 0000 000 .....", "mrs midr_el1"),
    unsupported("1101010100 1 1. ... .... .... ... .....", "mrs"),
    unsupported("1101010100 0 01 011 0111 0100 001 .....", "dc zva"),
    unsupported("1101010100 0 01 ... .... .... ... .....", "sys"),
    unsupported("1101010100 0 .. ... .... .... ... .....", "msr"),
    unsupported("...0010 . ........ ........ ........", "an SVE instruction"),
    unsupported("11011001 ..1..... ........ ........", "memory tagging"),
    unsupported("1.010001 10...... ........ ........", "memory tagging"),
    unsupported("10011010 110..... 000.0... ........", "memory tagging"),
    unsupported("11011010 11000001 ........ ........", "pointer authentication"),
    unsupported("1101011. ...11111 00001... ........", "pointer authentication"),
    unsupported("11111000 ..1..... .....1.. ........", "pointer authentication"),
    unsupported("01001110 00101000 01..10.. ........", "aes"),
    unsupported("01011110 00101000 00..10.. ........", "sha1 or sha256"),
    unsupported("01011110 000..... 0...00.. ........", "sha1 or sha256"),
    unsupported("11001110 ........ ........ ........", "sha3, sha512, sm3 or sm4"),
    unsupported("0..01110 100..... 100101.. ........", "sdot or udot"),
];

impl Instruction<'_, '_> {
    fn raise(&mut self, fault: Fault) -> Result {
        self.code.flow = Flow::Fault(fault);
        Ok(())
    }

    fn end_exclusive(&mut self, flow: Flow) -> Result {
        self.code.set(EXCLUSIVE, Value::ZERO);
        self.code.flow = flow;
        Ok(())
    }

    /// One thread notices only that the address must be readable.
    fn maintain_cache(&mut self) -> Result {
        let address = self.general(self.field('t'), 64);
        self.code.graph.load(address, 1);
        Ok(())
    }

    fn read_system(&mut self, register: Slot) -> Result {
        let value = self.code.get(register);
        self.set_result(value)
    }

    fn write_system(&mut self, register: Slot, writable: u64) -> Result {
        let value = self.general(self.field('t'), 64);
        let value = self.with_constant(And, 64, value, writable);
        self.code.set(register, value);
        Ok(())
    }

    fn write_float_control(&mut self) -> Result {
        let modes = self.general(self.field('t'), 32);
        let mode = control_word(&mut self.code.graph, modes);
        self.code.set(self.unit.control, mode);
        self.write_system(FPCR, FPCR_BITS)
    }

    fn read_float_status(&mut self) -> Result {
        let (others, events) = (self.code.get(FPSR), self.code.get(self.unit.status));
        let exceptions = self.extract(events, 0, EXCEPTIONS);
        let value = self.binary(Or, 32, others, exceptions);
        self.set_result(value)
    }

    fn write_float_status(&mut self) -> Result {
        let exceptions = self.general(self.field('t'), EXCEPTIONS);
        self.code.set(self.unit.status, exceptions);
        self.write_system(FPSR, FPSR_BITS)
    }

    fn read_fixed(&mut self, number: u64) -> Result {
        let value = self.constant(number);
        self.set_result(value)
    }

    fn read_counter(&mut self) -> Result {
        let value = self.code.graph.draw(Draw::Cycles, 64);
        self.set_result(value)
    }

    fn read_flags(&mut self) -> Result {
        let mut flags = FLAGS.map(|flag| self.code.get(flag));
        flags.reverse();
        let flags = self.code.graph.join(&flags, 1);
        let value = self.with_constant(ShiftLeft, 32, flags, FLAGS_POSITION.into());
        self.set_result(value)
    }

    fn write_flags(&mut self) -> Result {
        let value = self.general(self.field('t'), 64);
        for (slot, position) in FLAGS.into_iter().rev().zip(FLAGS_POSITION..) {
            let flag = self.extract(value, position, 1);
            self.code.set(slot, flag);
        }
        Ok(())
    }
}
