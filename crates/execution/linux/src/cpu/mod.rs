//! What an x86 process is told of its processor.

mod binding;
mod cores;
mod glibc;
mod nameless;
mod seed;

use surely_image::Image;
use surely_ir::BinaryOp;
use surely_lift::{Architecture, CPUID_SLOTS, Cpu, Feature, Level, has_subleaves};
use surely_machine::{Stop, Value};
use surely_model::{CpuLevel, Problem, ReasonKind};

use crate::abi::Abi;
use crate::auxiliary::{self, HWCAP, HWCAP2, MINSIGSTKSZ};
use crate::task::Task;
use crate::{Error, Linux};
pub(crate) use binding::{realignments, skip_realignment};
pub(crate) use cores::number_and_node;
use glibc::GlibcView;
use nameless::Identified;
pub(crate) use nameless::{model_of_nameless, nameless_resolvers};
pub(crate) use seed::waits_for_seed;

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
    identified: Identified,
}

impl X86 {
    /// `None` for another architecture.
    pub fn of(problem: &Problem, abi: &Abi, image: &Image) -> Result<Option<Self>, Error> {
        let (cpu, is_64_bit) = (chosen(problem), abi.architecture == Architecture::X86_64);
        if is_64_bit || abi.architecture == Architecture::X86 {
            Ok(Some(Self {
                cpu,
                is_64_bit,
                glibc: GlibcView::new(cpu, image),
                identified: Identified::default(),
            }))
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
        [(HWCAP, self.cpu.cpuid(1, 0)[3].into()), (HWCAP2, 0), (MINSIGSTKSZ, signal_frame)]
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
                return format!(
                    "The processor is like this machine's: {} (`--cpu` gives another).",
                    self.cpu.name()
                );
            }
        };
        format!("The processor has the features of {level}, and no others.")
    }
}

impl Linux {
    /// Whether the C library picks the same code for each function as it does in a real run.
    pub(crate) fn has_real_variants(&self) -> bool {
        self.is_musl || self.x86.as_ref().is_some_and(|x86| !x86.glibc.hides_features())
    }

    /// Whether glibc's string functions are those for AVX-512 in a real run.
    pub(crate) fn selects_evex(&self) -> bool {
        let has_them = |x86: &X86| x86.is_64_bit && x86.cpu.has(Feature::Avx512Vl);
        !self.is_musl
            && !self.settings.env.contains_key(std::ffi::OsStr::new("GLIBC_TUNABLES"))
            && self.x86.as_ref().is_some_and(has_them)
    }
}

/// Answers `cpuid`.
pub(crate) fn identify(task: &mut Task) -> Result<(), Stop> {
    /// Intel's processors show this bit of `edx` only to 64-bit code.
    const SYSCALL: u32 = 1 << 11;
    let (world, linux) = (task.world, task.linux);
    let x86 = linux.x86.as_ref().expect("only x86 has the instruction");
    let leaf = task.int(task.machine.get(CPUID_SLOTS[0]))? as u32;
    let subleaf = if has_subleaves(leaf) { task.int(task.machine.get(CPUID_SLOTS[2]))? as u32 } else { 0 };
    let (mut answer, mut core) = (x86.cpu.cpuid(leaf, subleaf), [Value::Number(0); 4]);
    if leaf == 0x8000_0001 && !x86.is_64_bit && x86.cpu.is_intel() {
        answer[3] &= !SYSCALL;
    }
    if x86.glibc.is_asking(linux, task.machine, (leaf, subleaf)) {
        x86.glibc.censor((leaf, subleaf), &mut answer);
    } else {
        core = cores::identity(task, x86.cpu, leaf)?;
    }
    for ((slot, fixed), varying) in CPUID_SLOTS.into_iter().zip(answer).zip(core) {
        task.machine.set(slot, world.binary(BinaryOp::Or, 32, varying, Value::Number(fixed.into())));
    }
    task.machine.finish_system_call(world);
    Ok(())
}

/// At the start of `getauxval`.
pub(crate) fn check_auxiliary(task: &mut Task) -> Result<(), Stop> {
    if task.linux.is_musl || !task.linux.x86.as_ref().is_some_and(|x86| x86.glibc.alters_hwcap()) {
        return Ok(());
    }
    let key = task.argument(0)?;
    if task.compare(key, BinaryOp::Equal, Value::Number(HWCAP))? {
        return Err(ReasonKind::AsksForFeatures { who: "the program".into() }.into());
    }
    Ok(())
}
