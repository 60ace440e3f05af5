//! How the kernel's flags and structures differ between architectures.

use surely_image::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect(pub Machine);

/// The flags of `open` whose values differ.
pub(super) struct OpenFlags {
    pub direct: u32,
    pub large_file: u32,
    pub folder: u32,
    pub no_follow: u32,
}

/// The offset and size of each field of `struct stat`, or of `struct stat64` on 32 bits.
pub(super) struct StatLayout {
    pub length: u64,
    pub inode: u64,
    /// Where a 32-bit structure has the inode's low half too.
    pub short_inode: Option<u64>,
    pub links: u64,
    pub mode: u64,
    /// The group's follows.
    pub owner: u64,
    pub device_number: u64,
    pub size: u64,
    pub block_size: u64,
    pub blocks: u64,
    /// Three pairs of words.
    pub stamps: u64,
}

const GENERIC_STAT: StatLayout = StatLayout {
    length: 128,
    inode: 8,
    short_inode: None,
    links: 20,
    mode: 16,
    owner: 24,
    device_number: 32,
    size: 48,
    block_size: 56,
    blocks: 64,
    stamps: 72,
};

impl Dialect {
    pub(super) fn open_flags(self) -> OpenFlags {
        match self.0 {
            Machine::Arm | Machine::AArch64 => {
                OpenFlags { folder: 0o40_000, no_follow: 0o100_000, direct: 0o200_000, large_file: 0o400_000 }
            }
            _ => {
                OpenFlags { direct: 0o40_000, large_file: 0o100_000, folder: 0o200_000, no_follow: 0o400_000 }
            }
        }
    }

    pub(super) fn stat(self) -> StatLayout {
        match self.0 {
            Machine::X86_64 => {
                StatLayout { length: 144, links: 16, mode: 24, owner: 28, device_number: 40, ..GENERIC_STAT }
            }
            Machine::X86 => StatLayout {
                length: 96,
                inode: 88,
                short_inode: Some(12),
                size: 44,
                block_size: 52,
                blocks: 56,
                stamps: 64,
                ..GENERIC_STAT
            },
            Machine::Arm => StatLayout { length: 104, inode: 96, short_inode: Some(12), ..GENERIC_STAT },
            Machine::AArch64 | Machine::RiscV64 => GENERIC_STAT,
        }
    }

    /// The words of `struct sigaction` before its mask: the handler, the flags and, on most, the restorer.
    pub(super) fn words_before_mask(self) -> u64 {
        if self.0 == Machine::RiscV64 { 2 } else { 3 }
    }

    /// The flags of `sigaction` that the kernel keeps.
    pub(super) fn action_flags(self) -> u64 {
        const COMMON: u64 = 0xd800_0807;
        const RESTORER: u64 = 0x400_0000;
        const THIRTY_TWO: u64 = 0x200_0000;
        match self.0 {
            Machine::RiscV64 => COMMON,
            Machine::Arm => COMMON | RESTORER | THIRTY_TWO,
            Machine::X86_64 | Machine::X86 | Machine::AArch64 => COMMON | RESTORER,
        }
    }

    pub(super) fn least_signal_stack(self) -> u64 {
        if self.0 == Machine::AArch64 { 5120 } else { 2048 }
    }

    /// Whether this machine's kernel runs such programs itself.
    pub(crate) fn is_native(self) -> bool {
        match self.0 {
            Machine::X86_64 | Machine::X86 => cfg!(target_arch = "x86_64"),
            Machine::AArch64 => cfg!(target_arch = "aarch64"),
            Machine::RiscV64 => cfg!(target_arch = "riscv64"),
            Machine::Arm => false,
        }
    }

    /// As `uname` gives it on a typical machine.
    pub(super) fn machine_name(self) -> &'static str {
        match self.0 {
            Machine::X86_64 | Machine::X86 => "x86_64",
            Machine::Arm => "armv7l",
            Machine::AArch64 => "aarch64",
            Machine::RiscV64 => "riscv64",
        }
    }
}
