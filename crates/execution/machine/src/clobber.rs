//! The registers that a call leaves unwritten.

use surely_ir::{Processor, Slot, Width};

use crate::{Machine, Unknown, Value};

/// Some registers and all flags, sorted so that forgetting them takes a few nanoseconds.
pub struct Clobbered {
    common: Box<[(Slot, Width)]>,
    /// Paths that have the same value in one of these merge with no work for it. So it keeps an unwritten value.
    rare: Box<[(Slot, Width)]>,
    /// Each run of consecutive slots by its first, with indeterminate values for them.
    runs: Vec<(usize, Vec<Value>)>,
}

impl Clobbered {
    /// These registers and all flags.
    pub fn new(processor: &dyn Processor, slots: impl IntoIterator<Item = Slot>) -> Self {
        let slots: Vec<Slot> = slots.into_iter().collect();
        let those = |is_rare| {
            let all = (0..=u8::MAX).map(Slot).zip(processor.registers());
            let own = all.filter(|(slot, it)| it.is_rare == is_rare && (it.is_flag || slots.contains(slot)));
            own.map(|(slot, register)| (slot, register.width)).collect()
        };
        let (common, rare): (Box<[_]>, Box<[_]>) = (those(false), those(true));
        let mut all = [&common[..], &rare[..]].concat();
        all.sort_by_key(|(slot, _)| slot.0);
        let run = |run: &[(Slot, Width)]| {
            (
                run[0].0.0.into(),
                run.iter().map(|&(_, width)| Value::indeterminate(width.div_ceil(8))).collect(),
            )
        };
        Self { common, rare, runs: all.chunk_by(|low, high| low.0.0 + 1 == high.0.0).map(run).collect() }
    }

    /// Makes them unwritten again. Only between blocks.
    #[inline]
    pub fn forget(&self, machine: &mut Machine) {
        let cpu = &mut *machine.cpu;
        cpu.stale_flags = None;
        if machine.memory.is_indeterminate {
            for (first, values) in &self.runs {
                cpu.frame[*first..][..values.len()].copy_from_slice(values);
            }
            return;
        }
        let mut serial = cpu.draws;
        let mut fresh = |width| {
            serial += 1;
            Value::Unset { unknown: Unknown::Unwritten, width, serial }
        };
        for &(slot, width) in &self.common {
            cpu.frame[usize::from(slot.0)] = fresh(width);
        }
        for &(slot, width) in &self.rare {
            let register = &mut cpu.frame[usize::from(slot.0)];
            if !matches!(register, Value::Unset { unknown: Unknown::Unwritten, .. }) {
                *register = fresh(width);
            }
        }
        cpu.draws = serial;
    }
}
