//! What differs between architectures: conventions and address windows.

mod aarch64;
mod areas;
mod arm;
mod riscv64;
mod x86;
mod x86_64;

use std::ops::RangeInclusive;

use surely_image::{Image, ImageError, Machine};
use surely_ir::{Processor, Slot};
use surely_lift::Architecture;
use surely_machine::Clobbered;

pub(crate) use self::areas::{Area, Areas};

/// Registers, with spaces between them. `r0-3` is four, and a vector register means all its parts.
type Names = &'static str;

/// One architecture's conventions, with registers by name.
pub(crate) struct Abi {
    pub architecture: Architecture,
    /// The processor's number in an ELF header.
    pub elf_machine: u16,
    /// The path of glibc's dynamic loader.
    pub loader: &'static str,
    /// For `AT_PLATFORM`, or empty if the kernel gives none.
    pub platform: &'static str,
    /// For `AT_HWCAP`.
    pub capabilities: u64,
    /// The registers of a function's first arguments. The rest are on the stack.
    arguments: Names,
    /// The register that holds the return address, unless the top of the stack does.
    link: Option<Names>,
    /// The registers that may hold a result: first the two for integers.
    results: Names,
    /// The registers that a callee may change, and that hold no result.
    scratch: Names,
    /// Whether an `int` fills its register with its sign.
    pub extends_ints: bool,
    syscall_number: Names,
    syscall_arguments: Names,
    /// The register that holds the address of thread-local storage.
    thread_pointer: Names,
    /// Whether glibc's `strcmp` and its kin always return the difference of two bytes.
    pub comparisons_subtract: bool,
    /// Whether its `memcmp` does too. On x86-64 that subtracts whole words if they are short.
    pub memcmp_subtracts: bool,
    /// Whether its `memcpy` is its `memmove`.
    pub memcpy_moves: bool,
    /// What glibc's `malloc` promises.
    pub block_alignment: u64,
    pub windows: Windows,
}

/// What an architecture's kernels have in common about addresses.
pub(crate) struct Windows {
    /// A typical kernel, in words for the user.
    pub kernel: &'static str,
    /// Where the stack ends at the latest. With five levels of page tables too, only a hint gets a higher address.
    pub top: u64,
    /// Where a position-independent program starts at the earliest.
    program: u64,
    /// Of the page at which the program and the mappings start: by default, and at most.
    random_bits: RangeInclusive<u8>,
    /// How far the stack's end moves.
    stack_spread: u64,
    /// How far after the program the break may start.
    break_distance: u64,
    /// What the segments of libraries are aligned to, as a number of bits.
    pub library_alignment: u8,
    /// Where the addresses end that a system call's buffer may cover, if a word can reach that far.
    pub end: Option<u64>,
    /// The most bytes of blocks that may be live at once, and likewise of mappings.
    pub most_allocated: u64,
}

impl Abi {
    pub fn of(image: &Image) -> Result<&'static Self, ImageError> {
        image.check_process()?;
        Ok(match image.machine() {
            Machine::X86_64 => &x86_64::ABI,
            Machine::X86 => &x86::ABI,
            Machine::Arm => &arm::ABI,
            Machine::AArch64 => &aarch64::ABI,
            Machine::RiscV64 => &riscv64::ABI,
        })
    }
}

/// The slots of the registers that an [`Abi`] names.
pub(crate) struct Registers {
    pub arguments: Vec<Slot>,
    pub link: Option<Slot>,
    /// The register that picks the instruction set.
    pub mode: Option<Slot>,
    pub result: Slot,
    /// For the upper half of a result that takes two words.
    pub second_result: Slot,
    /// All that may hold a result.
    pub results: Clobbered,
    pub scratch: Clobbered,
    /// Both of those.
    pub volatile: Clobbered,
    /// The scratch and result registers, apart from the arguments of `main` and its way back.
    pub unset_at_main: Clobbered,
    /// The registers that start-up code sets once and for all.
    pub fixed: Vec<Slot>,
    pub syscall_number: Slot,
    pub syscall_arguments: [Slot; 6],
    pub thread_pointer: Slot,
    pub stack_pointer: Slot,
}

fn expand(word: &str) -> Vec<String> {
    let Some((first, last)) = word.split_once('-') else { return vec![word.into()] };
    let prefix = first.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let [first, last] =
        [&first[prefix.len()..], last].map(|it| it.parse::<u8>().expect("a register's number"));
    (first..=last).map(|number| format!("{prefix}{number}")).collect()
}

fn slots(processor: &dyn Processor, names: Names) -> Vec<Slot> {
    let parts = |name: String| match processor.register(&name) {
        Some(whole) => vec![whole],
        None => {
            let lanes: Vec<_> =
                (0..4).filter_map(|lane| processor.register(&format!("{name}.{lane}"))).collect();
            assert!(!lanes.is_empty(), "a processor has its ABI's registers");
            lanes
        }
    };
    names.split_whitespace().flat_map(expand).flat_map(parts).collect()
}

impl Registers {
    pub fn new(abi: &Abi, processor: &dyn Processor) -> Self {
        let slot = |name| slots(processor, name)[0];
        let [arguments, results, scratch, syscall_arguments] =
            [abi.arguments, abi.results, abi.scratch, abi.syscall_arguments]
                .map(|names| slots(processor, names));
        let (link, thread_pointer) = (abi.link.map(slot), slot(abi.thread_pointer));
        let is_given = |slot: &Slot| arguments.iter().take(3).chain(&link).any(|given| given == slot);
        let volatile = scratch.iter().chain(&results).copied();
        Self {
            unset_at_main: Clobbered::new(processor, volatile.clone().filter(|slot| !is_given(slot))),
            volatile: Clobbered::new(processor, volatile),
            arguments,
            link,
            mode: processor.mode_register(),
            result: results[0],
            second_result: results[1],
            results: Clobbered::new(processor, results),
            scratch: Clobbered::new(processor, scratch),
            fixed: processor.register("gp").into_iter().chain([thread_pointer]).collect(),
            syscall_number: slot(abi.syscall_number),
            syscall_arguments: std::array::from_fn(|index| syscall_arguments[index]),
            thread_pointer,
            stack_pointer: processor.stack_pointer(),
        }
    }
}
