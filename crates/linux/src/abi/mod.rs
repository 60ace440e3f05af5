//! What differs between architectures: conventions, numbers, structures and address windows.

mod x86;
mod x86_64;

use std::ops::RangeInclusive;

use surely_image::{Image, ImageError, Machine};
use surely_ir::{Processor, Slot};
use surely_lift::Architecture;

use crate::syscall::Syscall;

/// One architecture's conventions, with registers by name.
pub(crate) struct Abi {
    pub architecture: Architecture,
    /// The processor's number in an ELF header.
    pub elf_machine: u16,
    /// The path of the C library's dynamic loader.
    pub loader: &'static str,
    /// For `AT_PLATFORM`.
    pub platform: &'static str,
    /// The registers of a function's first arguments. The rest are on the stack, above the return address.
    pub arguments: &'static [&'static str],
    pub result: &'static str,
    /// The registers that a callee may change, and that hold no result.
    pub scratch: &'static [&'static str],
    /// The first vector register that holds no result, and how many there are.
    pub scratch_vectors: (u8, u8),
    pub syscall_number: &'static str,
    pub syscall_arguments: [&'static str; 6],
    /// The register that holds the address of thread-local storage.
    pub thread_pointer: &'static str,
    pub syscall: fn(u64) -> Option<Syscall>,
    /// Whether glibc's `strcmp` and its kin return the difference of two bytes, rather than its sign.
    pub comparisons_subtract: bool,
    pub stat: StatLayout,
    pub windows: Windows,
}

/// Where the fields that matter lie in `struct stat`.
pub(crate) struct StatLayout {
    pub length: usize,
    pub inode: usize,
    pub links: usize,
    pub mode: usize,
    pub size: usize,
    pub block_size: usize,
}

/// The addresses that a 64-bit kernel with default settings draws from.
pub(crate) struct Windows {
    /// Of a position-independent program's first page.
    pub program: RangeInclusive<u64>,
    /// How far after the program the break may start.
    pub break_distance: u64,
    /// Of the end of the highest mapping.
    pub mappings_end: RangeInclusive<u64>,
    /// Of the first stack pointer.
    pub stack: RangeInclusive<u64>,
    /// The most bytes of blocks that may be live at once, and likewise of mappings.
    pub most_allocated: u64,
}

impl Abi {
    pub fn of(image: &Image) -> Result<&'static Self, ImageError> {
        image.check_process()?;
        match image.machine() {
            Machine::X86_64 => Ok(&x86_64::ABI),
            Machine::X86 => Ok(&x86::ABI),
            _ => Err(ImageError::NeedsDescribedState("not built for x86")),
        }
    }
}

/// The slots of the registers that an [`Abi`] names.
pub(crate) struct Registers {
    pub arguments: Vec<Slot>,
    pub result: Slot,
    pub scratch: Vec<Slot>,
    /// The scratch and result registers, apart from the arguments of `main`.
    pub unset_at_main: Vec<Slot>,
    pub syscall_number: Slot,
    pub syscall_arguments: [Slot; 6],
    pub thread_pointer: Slot,
    pub stack_pointer: Slot,
}

impl Registers {
    pub fn new(abi: &Abi, processor: &dyn Processor) -> Self {
        let slot =
            |name: &str| processor.register(name).unwrap_or_else(|| panic!("the processor lacks {name}"));
        let halves = |index: u8| [0, 1].map(|half| slot(&format!("xmm{index}.{half}")));
        let (first_vector, vectors) = abi.scratch_vectors;
        let arguments: Vec<Slot> = abi.arguments.iter().copied().map(slot).collect();
        let scratch: Vec<Slot> =
            abi.scratch.iter().copied().map(slot).chain((first_vector..vectors).flat_map(halves)).collect();
        let volatile =
            scratch.iter().copied().chain([slot(abi.result)]).chain((0..first_vector).flat_map(halves));
        Self {
            unset_at_main: volatile
                .filter(|slot| !arguments.iter().take(3).any(|argument| argument == slot))
                .collect(),
            arguments,
            result: slot(abi.result),
            scratch,
            syscall_number: slot(abi.syscall_number),
            syscall_arguments: abi.syscall_arguments.map(slot),
            thread_pointer: slot(abi.thread_pointer),
            stack_pointer: processor.stack_pointer(),
        }
    }
}
