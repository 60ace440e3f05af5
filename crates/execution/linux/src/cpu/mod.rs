//! What an x86 process is told of its processor.

mod binding;
mod cores;
pub(crate) mod glibc;
mod seed;

use nix::libc::{AT_HWCAP, AT_HWCAP2, AT_MINSIGSTKSZ};
use surely_image::Image;
use surely_ir::{Draw, Width};
use surely_lift::{Architecture, CPUID_SLOTS, Cpu, Feature, Level, has_subleaves};
use surely_machine::Stop;
use surely_model::{CpuLevel, Problem, ReasonKind};

use self::glibc::GlibcView;
use crate::abi::Abi;
use crate::guest::{Guest, Operations, ZERO};
use crate::kernel::{Kernel, read_cycles};
use crate::libc::string::Identified;
use crate::startup::auxiliary;
use crate::{Error, Linux};

pub(crate) use self::binding::{realignments, skip_realignment};

/// The processor that a problem asks for, if its program is for x86.
pub(crate) fn chosen(problem: &Problem) -> Cpu {
    match problem.cpu {
        None => Cpu::default(),
        Some(CpuLevel::Baseline) => Cpu::Typical(Level::Baseline),
        Some(CpuLevel::V2) => Cpu::Typical(Level::V2),
        Some(_) => Cpu::Typical(Level::V3),
    }
}

pub(crate) struct X86 {
    pub cpu: Cpu,
    is_64_bit: bool,
    pub glibc: GlibcView,
    pub identified: Identified,
}

impl X86 {
    /// `None` for another architecture.
    pub fn of(problem: &Problem, abi: &Abi, image: &Image) -> Result<Option<Self>, Error> {
        let (cpu, is_64_bit) = (chosen(problem), abi.architecture == Architecture::X86_64);
        if is_64_bit || abi.architecture == Architecture::X86 {
            let (glibc, identified) = (GlibcView::new(cpu, image), Identified::default());
            Ok(Some(Self { cpu, is_64_bit, glibc, identified }))
        } else if problem.cpu.is_some() {
            Err(Error::InvalidSetting(
                "`--cpu` names an x86 processor, but the program is for another; leave it out".into(),
            ))
        } else {
            Ok(None)
        }
    }

    /// The entries of the auxiliary vector that describe the processor.
    pub fn auxiliary(&self) -> [(u64, u64); 3] {
        let told = |key| auxiliary::own(key).filter(|_| !matches!(self.cpu, Cpu::Typical(_)));
        let signal_frame = if self.cpu.has(Feature::Avx) { 1776 } else { 1440 };
        [(AT_HWCAP, self.cpu.cpuid(1, 0)[3].into()), (AT_HWCAP2, 0), (AT_MINSIGSTKSZ, signal_frame)]
            .map(|(key, typical)| (key, told(key).unwrap_or(typical)))
    }

    /// For the assumptions of an answer.
    pub fn words(&self) -> String {
        let level = match self.cpu {
            Cpu::Typical(Level::Baseline) => "x86-64",
            Cpu::Typical(Level::V2) => "x86-64-v2",
            Cpu::Typical(Level::V3) => "x86-64-v3",
            #[cfg(target_arch = "x86_64")]
            Cpu::Host => {
                let name = self.cpu.name();
                return format!("The processor is like this machine's: {name} (`--cpu` gives another).");
            }
        };
        format!("The processor has the features of {level}, and no others.")
    }
}

/// Whether the C library picks the same code for each function as it does in a real run.
pub(crate) fn has_real_variants(linux: &Linux) -> bool {
    linux.is_musl || linux.x86.as_ref().is_some_and(|x86| !x86.glibc.hides_features())
}

/// Whether glibc's string functions are those for AVX-512 in a real run.
pub(crate) fn selects_evex(linux: &Linux) -> bool {
    let has_them = |x86: &X86| x86.is_64_bit && x86.cpu.has(Feature::Avx512Vl);
    !linux.is_musl
        && !linux.settings.env.contains_key(std::ffi::OsStr::new("GLIBC_TUNABLES"))
        && linux.x86.as_ref().is_some_and(has_them)
}

/// Answers `cpuid`.
pub fn identify(guest: &mut Guest) -> Result<(), Stop> {
    /// Intel's processors show this bit of `edx` only to 64-bit code.
    const SYSCALL: u32 = 1 << 11;
    let (world, linux) = (guest.world, guest.linux);
    let x86 = linux.x86.as_ref().expect("only x86 has the instruction");
    let leaf = guest.int(guest.machine.get(CPUID_SLOTS[0]))? as u32;
    let subleaf = if has_subleaves(leaf) { guest.int(guest.machine.get(CPUID_SLOTS[2]))? as u32 } else { 0 };
    let (mut answer, mut core) = (x86.cpu.cpuid(leaf, subleaf), [ZERO; 4]);
    if leaf == 0x8000_0001 && !x86.is_64_bit && x86.cpu.is_intel() {
        answer[3] &= !SYSCALL;
    }
    if x86.glibc.is_asking(linux, guest.machine, (leaf, subleaf)) {
        x86.glibc.censor((leaf, subleaf), &mut answer);
    } else {
        core = cores::identity(guest, x86.cpu, leaf)?;
    }
    for ((slot, fixed), varying) in CPUID_SLOTS.into_iter().zip(answer).zip(core) {
        guest.machine.set(slot, world.or(32, varying, u64::from(fixed)));
    }
    guest.machine.finish_system_call(world);
    Ok(())
}

/// At the start of `getauxval`.
pub fn check_auxiliary(guest: &mut Guest) -> Result<(), Stop> {
    if guest.linux.is_musl || !guest.linux.x86.as_ref().is_some_and(|x86| x86.glibc.alters_hwcap()) {
        return Ok(());
    }
    let key = guest.argument(0)?;
    if guest.is_equal(key, AT_HWCAP)? {
        return Err(ReasonKind::AsksForFeatures { who: "the program".into() }.into());
    }
    Ok(())
}

/// Gives an instruction the number that it draws.
pub(crate) fn supply(guest: &mut Guest, kernel: &mut Kernel, draw: Draw, width: Width) {
    let world = guest.world;
    let value = match draw {
        Draw::Cycles => world.extract(read_cycles(guest, kernel), 0, width),
        Draw::Core => cores::number_and_node(guest),
        Draw::InLoader => guest.linux.objects.is_in_loader(guest.machine).into(),
        Draw::Readiness if seed::waits_for_seed(guest) => true.into(),
        Draw::Random | Draw::Readiness | Draw::Undefined => {
            let first = guest.random_byte();
            let append = |low, at| world.concat(guest.random_byte(), low, at, at + 8);
            world.extract((8..width).step_by(8).fold(first, append), 0, width)
        }
    };
    guest.machine.supply(world, value);
}
