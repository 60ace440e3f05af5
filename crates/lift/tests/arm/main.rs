//! Lifted ARM and Thumb code against qemu-arm.

mod blocks;
mod generate;
mod interpret;
mod qemu;

use std::collections::BTreeMap;

use fastrand::Rng;
use surely_ir::{Exit, Mode};
use surely_lift::{Architecture, processor};

use generate::{FPSCR_BITS, Form, forms, if_then};
use interpret::{Machine, Stop};
use qemu::*;

/// How many states some code gets, to find one in which it stays within the memory that we know.
const ATTEMPTS: usize = 12;
/// The flags and the IT state, without the processor's mode.
const CPSR_BITS: u32 = 0xfe0f_fc20;

/// Cases that the lifted code ran to the end.
struct Trial<'a> {
    rng: Rng,
    machine: Machine<'a>,
    runs: Vec<Run>,
}

struct Run {
    label: &'static str,
    code: Vec<u8>,
    case: Case,
    end: End,
    was_misaligned: bool,
}

impl Trial<'_> {
    /// Whether the code is supported, and some state suits it.
    fn add(&mut self, label: &'static str, code: &[u8], is_thumb: bool) -> bool {
        for _ in 0..ATTEMPTS {
            let case = generate::case(&mut self.rng, code, is_thumb);
            let splits = self.rng.u64(..) & self.rng.u64(..) & [0, u64::MAX][self.rng.usize(..2)];
            match self.machine.run(&case, |address| splits >> (address / 2 % 64) & 1 == 1) {
                Ok(end) => {
                    let was_misaligned = self.machine.was_misaligned;
                    self.runs.push(Run { label, code: code.into(), case, end, was_misaligned });
                    return true;
                }
                Err(Stop::Unsupported) => break,
                Err(_) => {}
            }
        }
        false
    }
}

impl Run {
    /// What differs from qemu's end.
    fn differences(&self, mut theirs: End) -> Vec<String> {
        let ours = &self.end;
        theirs.state[CPSR] &= CPSR_BITS;
        theirs.state[FPSCR] &= FPSCR_BITS;
        // Unlike Linux, qemu does not complete a misaligned transfer of several words.
        let is_excused = self.was_misaligned && theirs.signal == SIGBUS;
        // Registers are not exact after a fault within a block.
        let faults_alike =
            [ours, &theirs].map(|end| (end.signal, end.state[PC])) == [(SIGBUS, ours.state[PC]); 2];
        if is_excused || faults_alike {
            return Vec::new();
        }
        let words = (0..ours.state.len()).filter(|word| ours.state[*word] != theirs.state[*word]);
        let describe = |word: usize| {
            let [before, ours, theirs] =
                [&self.case.state, &ours.state, &theirs.state].map(|state| state[word]);
            format!("word {word}: {before:x} became {ours:x}, not {theirs:x}")
        };
        let [left, right] = [ours, &theirs].map(|end| (end.signal, &end.changed_words));
        words.map(describe).chain((left != right).then(|| format!("{left:x?}, not {right:x?}"))).collect()
    }
}

/// Compares the cases that `fill` adds, of which there must be at least `least`.
fn check(seed: u64, least: usize, fill: impl FnOnce(&mut Trial)) {
    let (mut rng, processor) = (Rng::with_seed(seed), processor(Architecture::Arm));
    let memory = generate::memory(&mut rng);
    let mut trial = Trial { rng, machine: Machine::new(&*processor, &memory), runs: Vec::new() };
    fill(&mut trial);
    let mut failures = BTreeMap::<_, Vec<String>>::new();
    for (run, theirs) in trial.runs.iter().zip(qemu::run(&memory, trial.runs.iter().map(|run| &run.case))) {
        let differences = run.differences(theirs);
        if !differences.is_empty() {
            let (code, state) = (&run.code, &run.case.state[..=CPSR]);
            failures
                .entry(run.label)
                .or_default()
                .push(format!("{code:02x?} on {state:x?}: {differences:?}"));
        }
    }
    for (label, cases) in &failures {
        println!("{label}: {} failed, such as\n  {}", cases.len(), cases[..cases.len().min(3)].join("\n  "));
    }
    println!("{} cases", trial.runs.len());
    assert!(failures.is_empty() && trial.runs.len() >= least);
}

fn is_system_call(form: &Form) -> bool {
    form.pattern.starts_with(if form.is_thumb && form.pattern.len() == 19 {
        "1101 1111"
    } else {
        "1110 1111"
    })
}

#[test]
fn every_form() {
    check(1, 15_000, |trial| {
        let mut untested = Vec::new();
        for form in forms().into_iter().filter(|form| !is_system_call(form)) {
            // The more bits a form leaves open, the more cases it gets.
            let open = form.pattern.chars().filter(|symbol| !"01 ".contains(*symbol)).count();
            let mut add = |_: &usize| {
                let mut code = form.instruction(&mut trial.rng);
                // `it` needs instructions to govern.
                if form.pattern == "1011 1111 cccc kkkk" {
                    code.extend([0x01, 0x30].repeat(4));
                }
                trial.add(form.pattern, &code, form.is_thumb)
            };
            if (0..400 + 80 * open).filter(&mut add).take(8 + 8 * open).count() < 8 {
                untested.push(form);
            }
        }
        assert!(untested.is_empty(), "{untested:#?}");
    });
}

#[test]
fn random_encodings_and_the_neighbours_of_forms() {
    check(2, 8_000, |trial| {
        for _ in 0..6_000 {
            for is_thumb in [false, true] {
                let bytes = trial.rng.u32(..).to_le_bytes();
                trial.add("random", &bytes, is_thumb);
            }
        }
        for form in forms() {
            for position in 0..32 {
                let word = form.word(&mut trial.rng) ^ 1 << position;
                trial.add(form.pattern, &form.bytes(word), form.is_thumb);
            }
        }
    });
}

#[test]
fn every_thumb_form_in_an_it_block() {
    check(3, 2_500, |trial| {
        for form in forms().into_iter().filter(|form| form.is_thumb) {
            for count in [1, 2].repeat(16) {
                let mut code =
                    [&if_then(&mut trial.rng, count)[..], &form.instruction(&mut trial.rng)].concat();
                // Outside the block, it also sets the flags.
                code.extend([0x01, 0x30].repeat(trial.rng.usize(count as usize - 1..3)));
                trial.add(form.pattern, &code, true);
            }
        }
    });
}

#[test]
fn sequences_cut_into_blocks() {
    let processor = processor(Architecture::Arm);
    // qemu's exclusive stores also compare addresses and values, and `vmsr` turns on its short vectors.
    let is_plain = |code: &[u8], is_thumb: bool| {
        let block = processor.lift(code, Mode(is_thumb.into()), &|_| true);
        let names = ["exclusive", "fpscr"].map(|name| format!("to: {:?}", processor.register(name).unwrap()));
        let ops = format!("{:?}", block.ops);
        !matches!(block.exit, Exit::Unsupported(_) | Exit::Fault(_) | Exit::SystemCall)
            && !names.iter().any(|name| ops.contains(name))
    };
    check(4, 2_000, |trial| {
        for is_thumb in [false, true] {
            let forms: Vec<Form> = forms().into_iter().filter(|form| form.is_thumb == is_thumb).collect();
            for _ in 0..2_500 {
                let (rng, mut code, mut governed) = (&mut trial.rng, Vec::new(), 0);
                let mut left = rng.u32(2..9);
                while left > 0 {
                    let instruction = forms[rng.usize(..forms.len())].instruction(rng);
                    if !is_plain(&instruction, is_thumb) {
                        continue;
                    }
                    if is_thumb && governed == 0 && rng.u8(..3) == 0 {
                        governed = rng.u32(1..=left.min(4));
                        code.extend(if_then(rng, governed));
                    }
                    code.extend(instruction);
                    (left, governed) = (left - 1, governed.saturating_sub(1));
                }
                trial.add("sequence", &code, is_thumb);
            }
        }
    });
}

#[test]
fn every_operation_with_the_extreme_shifts_and_constants() {
    check(8, 3_000, |trial| {
        // The operation with its `s`, a first operand of r1 or none, and what the second one has.
        for (operation, has_first) in (0..32).flat_map(|operation| [(operation, false), (operation, true)]) {
            for (count, kind) in
                [0, 1, 7, 8, 9, 31].into_iter().flat_map(|count| (0..4).map(move |kind| (count, kind)))
            {
                let arm = 0xe000_2003 | operation << 20 | u32::from(has_first) << 16 | count << 7 | kind << 5;
                let thumb = operation << 20 | if has_first { 0x1_0203 } else { 0xf_0203 };
                let shift = 0xea00_0000 | count >> 2 << 12 | (count & 3) << 6 | kind << 4;
                let constant = 0xf000_0000 | count >> 4 << 26 | (count >> 1 & 7) << 12 | (count & 1) << 7;
                for word in [arm, arm | 1 << 25] {
                    trial.add("ARM", &word.to_le_bytes(), false);
                }
                for word in [thumb | shift, thumb | constant] {
                    trial.add("Thumb", &word.rotate_left(16).to_le_bytes(), true);
                }
            }
        }
    });
}

#[test]
fn conditions_after_comparisons() {
    // cmp, cmn, tst, subs, adds and sbcs of r0 and r1, and then `add r2, r2, #1` on a condition.
    const SETTERS: [u32; 6] = [0xe150_0001, 0xe170_0001, 0xe110_0001, 0xe050_0001, 0xe090_0001, 0xe0d0_0001];
    check(5, 3_000, |trial| {
        for setter in SETTERS.into_iter().chain([0xe350_0000, 0xe350_0020, 0xe370_0001]) {
            for condition in (0..14).cycle().take(14 * 30) {
                let code = [setter, condition << 28 | 0x0282_2001].map(u32::to_le_bytes);
                trial.add("condition", code.as_flattened(), false);
            }
        }
    });
}

#[test]
fn exclusive_pairs() {
    check(6, 400, |trial| {
        for suffix in ["", "b", "h", "d"] {
            let data = if suffix == "d" { "r2, r3" } else { "r2" };
            for between in ["adds r2, #1", "clrex"] {
                let store = format!("strex{suffix} r1, {data}, [r0]");
                let text = format!("ldrex{suffix} {data}, [r0]; {between}; {store}; mov r4, r1; {store}");
                for is_thumb in [false, true] {
                    let code = blocks::assemble(&text, is_thumb);
                    (0..40).for_each(|_| _ = trial.add("exclusive", &code, is_thumb));
                }
            }
        }
    });
}
