//! The registers that user code has.

use surely_ir::float::Rules;
use surely_ir::{Slot, Width};

use super::environment::INITIAL_MXCSR;
use super::x87;
use crate::pcode::FloatUnit;
use crate::registers::RegisterFile;
use crate::sleigh::Specification;

// The general registers come first, in the order of their encodings.
pub const RAX: Slot = Slot(0);
pub const RCX: Slot = Slot(1);
pub const RDX: Slot = Slot(2);
pub const RBX: Slot = Slot(3);
pub const RSP: Slot = Slot(4);
pub const RBP: Slot = Slot(5);
pub const RSI: Slot = Slot(6);
pub const R11: Slot = Slot(11);

const NAMES_32: &[&str] = &["eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"];
const NAMES_64: &[&str] = &[
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15",
];

/// The slots of the other registers.
pub struct Layout {
    /// Of addresses and general registers.
    pub width: Width,
    /// In the order of [`Flag`](super::flags::Flag).
    pub flags: [Slot; 6],
    pub direction: Slot,
    /// The bits of the flags register that `popf` can set and only `pushf` reads.
    pub other_flags: Slot,
    pub fs_offset: Slot,
    pub gs_offset: Slot,
    /// Those of `fs` and `gs`, in 32-bit code only.
    pub selectors: Vec<Slot>,
    /// Without its exception flags, which are the unit's status.
    pub mxcsr: Slot,
    pub sse: FloatUnit,
    pub x87: x87::Registers,
    /// Two for each vector register.
    pub lanes: Vec<Slot>,
    /// The two that AVX adds to each.
    pub upper_lanes: Vec<Slot>,
}

impl Layout {
    pub fn is_64_bit(&self) -> bool {
        self.width == 64
    }

    /// The lanes of a `ymm` register.
    pub fn vector(&self, number: u8) -> [Slot; 4] {
        let first = 2 * usize::from(number);
        [self.lanes[first], self.lanes[first + 1], self.upper_lanes[first], self.upper_lanes[first + 1]]
    }
}

pub fn lay_out(specification: Specification, width: Width) -> (RegisterFile, Layout) {
    let find = |name: &str| specification.register(name).expect("the specification has every x86 register");
    let offset = |name: &str| find(&name.to_uppercase()).0;
    let (names, counter) = if width == 64 { (NAMES_64, "RIP") } else { (NAMES_32, "EIP") };
    let mut file = RegisterFile::default();
    for name in names {
        file.add_at(offset(name), name, width, 0);
    }
    file.zero_extending = 0..names.len() as u8;
    for (offset, size) in [counter, "xmmTmp1", "xmmTmp2"].map(find) {
        file.add_temporary(offset, size);
    }
    let layout = Layout {
        width,
        flags: ["cf", "pf", "af", "zf", "sf", "of"].map(|name| file.add_flag(offset(name), name)),
        direction: file.add_at(offset("df"), "df", 1, 0),
        other_flags: file.add("other_flags", 32, 0),
        fs_offset: file.add_at(offset("fs_offset"), "fs_offset", width, 0),
        gs_offset: file.add_at(offset("gs_offset"), "gs_offset", width, 0),
        selectors: ["fs", "gs"].iter().filter(|_| width == 32).map(|name| file.add(name, 16, 0)).collect(),
        mxcsr: file.add("mxcsr", 32, INITIAL_MXCSR),
        sse: FloatUnit::new(&mut file, "sse", Rules::Sse),
        x87: x87::Registers::new(&mut file, |index| offset(&format!("mm{index}"))),
        lanes: (0..2 * names.len())
            .map(|index| {
                let (name, half) = (format!("xmm{}", index / 2), index % 2);
                file.add_at(offset(&name) + 8 * half, &format!("{name}.{half}"), 64, 0)
            })
            .collect(),
        upper_lanes: (0..2 * names.len())
            .map(|index| file.add_rare(&format!("ymm{}.{}", index / 2, 2 + index % 2)))
            .collect(),
    };
    (file.finish(), layout)
}
