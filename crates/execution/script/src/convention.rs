//! How functions are called on each processor, and what its registers are called.

use surely_image::{Format, Image, Machine};
use surely_ir::{Processor, Slot, Width};
use surely_machine::World;

/// The usual names of `x1` to `x31`.
const RISC_V_REGISTERS: &str =
    "ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";

/// Where a function finds its arguments and its way back, at its first instruction.
#[derive(Clone, Debug)]
pub struct Convention {
    machine: Machine,
    arguments: Vec<Slot>,
    /// The words from the stack pointer to the first argument that is on the stack.
    first_on_stack: u64,
    pub(crate) result: Slot,
    /// The register that holds the return address, unless the stack does.
    pub link: Option<Slot>,
    /// The register that is 1 in Thumb code and 0 in ARM code.
    pub mode: Option<Slot>,
    /// The registers that a caller may leave anything in: all the general and vector ones but `sp`.
    pub unknown: Vec<Slot>,
}

pub(crate) enum Argument {
    Register(Slot),
    /// This many words above the stack pointer.
    Stack(u64),
}

/// Another name for a register, or for a part of one.
pub(crate) struct Alias {
    pub slot: Slot,
    pub low: u8,
    pub width: Width,
}

impl Convention {
    /// The convention of an image, whose processor this is.
    pub fn new(image: &Image, processor: &dyn Processor) -> Self {
        let (arguments, first_on_stack, result): (&[&str], _, _) = match (image.machine(), image.format()) {
            (Machine::X86_64, Format::Elf) => (&["rdi", "rsi", "rdx", "rcx", "r8", "r9"], 1, "rax"),
            (Machine::X86_64, Format::Pe) => (&["rcx", "rdx", "r8", "r9"], 5, "rax"),
            (Machine::X86, _) => (&[], 1, "eax"),
            (Machine::Arm, _) => (&["r0", "r1", "r2", "r3"], 0, "r0"),
            (Machine::AArch64, _) => (&["x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7"], 0, "x0"),
            (Machine::RiscV64, _) => (&["a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7"], 0, "a0"),
        };
        let slot = |name: &str| processor.register(name).expect("a processor has its convention's registers");
        // Control registers have longer names, apart from the halves of vector registers.
        let is_vector = |name: &str| name.contains('.') && name.starts_with(['x', 'v']);
        let is_data = |name: &str, width| width >= 32 && name.len() <= 3 || is_vector(name);
        let data = (0..=u8::MAX).zip(processor.registers()).filter(|(_, it)| is_data(&it.name, it.width));
        Self {
            machine: image.machine(),
            arguments: arguments.iter().copied().map(slot).collect(),
            first_on_stack,
            result: slot(result),
            link: ["lr", "x30", "ra"].into_iter().find_map(|name| processor.register(name)),
            mode: processor.mode_register(),
            unknown: data
                .map(|(index, _)| Slot(index))
                .filter(|&it| it != processor.stack_pointer())
                .collect(),
        }
    }

    /// Where a jump through a pointer leads. ARM and RISC-V drop its lowest bit.
    pub fn landing(&self, pointer: u64) -> u64 {
        pointer & !u64::from(matches!(self.machine, Machine::Arm | Machine::RiscV64))
    }

    pub(crate) fn argument(&self, index: u8) -> Argument {
        match self.arguments.get(usize::from(index)) {
            Some(&slot) => Argument::Register(slot),
            None => Argument::Stack(self.first_on_stack + u64::from(index) - self.arguments.len() as u64),
        }
    }

    /// The register with this name, which is in lower case.
    pub(crate) fn register(&self, world: &World, name: &str) -> Option<Alias> {
        let processor = &world.processor;
        let whole = |slot| Alias { slot, low: 0, width: world.register(slot).width };
        let name = match (name, self.machine) {
            ("sp", _) | ("r13", Machine::Arm) => return Some(whole(processor.stack_pointer())),
            ("result", _) => return Some(whole(self.result)),
            ("fs_base", _) => "fs_offset",
            ("gs_base", _) => "gs_offset",
            ("fp", Machine::Arm) => "r11",
            ("ip", Machine::Arm) => "r12",
            ("r14", Machine::Arm) => "lr",
            ("fp", Machine::AArch64) => "x29",
            ("lr", Machine::AArch64) => "x30",
            ("fp", Machine::RiscV64) => "s0",
            _ if !is_public(name) => return None,
            _ => name,
        };
        let numbered = |letter: char| name.strip_prefix(letter);
        processor.register(name).map(whole).or_else(|| match self.machine {
            Machine::X86 | Machine::X86_64 => {
                let (core, low, width) = part_of_x86_register(name)?;
                let slot =
                    ["r", "e"].iter().find_map(|prefix| processor.register(&format!("{prefix}{core}")))?;
                Some(Alias { slot, low, width })
            }
            Machine::Arm => None,
            Machine::AArch64 => {
                Some(Alias { slot: processor.register(&format!("x{}", numbered('w')?))?, low: 0, width: 32 })
            }
            Machine::RiscV64 => {
                let index = numbered('x')?.parse::<usize>().ok()?.checked_sub(1)?;
                processor.register(RISC_V_REGISTERS.split(' ').nth(index)?).map(whole)
            }
        })
    }
}

/// Whether a user may name a register. The others are the lifter's own.
pub(crate) fn is_public(name: &str) -> bool {
    !(name.starts_with("deferred")
        || ["mode", "exclusive", "reserved", "reservation", "other_flags"].contains(&name))
}

/// The name of the whole without its first letter, and the part's lowest bit and width.
fn part_of_x86_register(name: &str) -> Option<(String, u8, Width)> {
    let part = |core: &str, low, width| Some((core.to_owned(), low, width));
    match name.as_bytes() {
        [letter @ b'a'..=b'd', half @ (b'l' | b'h')] => {
            part(&format!("{}x", char::from(*letter)), if *half == b'h' { 8 } else { 0 }, 8)
        }
        [b'a'..=b'd', b'x'] | b"si" | b"di" | b"bp" => part(name, 0, 16),
        b"sil" | b"dil" | b"bpl" | b"spl" => part(&name[..2], 0, 8),
        [b'e', _, _] => part(&name[1..], 0, 32),
        [b'r', b'1'..=b'9', .., size @ (b'b' | b'w' | b'd')] => {
            let width = match size {
                b'b' => 8,
                b'w' => 16,
                _ => 32,
            };
            part(&name[1..name.len() - 1], 0, width)
        }
        _ => None,
    }
}
