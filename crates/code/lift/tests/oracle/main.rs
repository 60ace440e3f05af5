//! Lifted code against the real processor.

mod floats;
mod generate;
mod interpret;
#[path = "../support/interpret.rs"]
mod interpreter;
mod manual;
mod native;
mod transcendental;

use std::collections::BTreeMap;

use iced_x86::{FlowControl, Instruction, Mnemonic};
use surely_ir::{Exit, Mode};
use surely_lift::{Architecture, processor};

use generate::{Generator, Opcode};
use interpret::{Machine, Outcome};
use interpreter::Bits;
use native::{CODE, CODE_SIZE, FLAGS, IP, MXCSR, SIGNAL, SIGTRAP, State, X87};

const CASES_PER_FORM: usize = 60;
const SEQUENCES: usize = 8000;

/// Runs cases through the lifter as they come, and through the processor at the end.
struct Comparison {
    architecture: Architecture,
    machine: Machine,
    generator: Generator,
    cases: Vec<(String, State, Outcome)>,
    /// The first of each kind.
    failures: BTreeMap<String, String>,
}

impl Comparison {
    fn new(architecture: Architecture) -> Self {
        let processor = processor(architecture);
        let generator = Generator::new(processor.address_width(), 1);
        Self {
            architecture,
            machine: Machine::new(processor),
            generator,
            cases: Vec::new(),
            failures: BTreeMap::new(),
        }
    }

    fn fail(&mut self, kind: &str, state: &State, problem: &str) {
        let mut decoder =
            iced_x86::Decoder::with_ip(self.machine.processor.address_width().into(), &state.code, CODE, 0);
        let text: Vec<String> = decoder.iter().map(|instruction| instruction.to_string()).collect();
        let bytes: String = state.code.iter().map(|byte| format!("{byte:02x}")).collect();
        self.failures
            .entry(kind.into())
            .or_insert(format!("{kind}: {bytes} ({}): {problem}", text.join("; ")));
    }

    fn supports(&self, code: &[u8]) -> bool {
        !matches!(
            self.machine.processor.lift(code, Mode(0), &|_| true).exit,
            Exit::Unsupported(_) | Exit::Optional(_) | Exit::Truncated
        )
    }

    /// Whether the instruction came to an end that the processor can confirm.
    fn add_instruction(&mut self, code: Vec<u8>) -> bool {
        let instruction = self.generator.decode(&code);
        let (kind, state) = (format!("{:?}", instruction.code()), self.generator.state_for(code));
        if manual::is_particular(&instruction) || !manual::is_on_this_machine(instruction.code()) {
            return true;
        }
        let outcome = self.machine.run(&state, |_| false);
        match &outcome {
            Outcome::Unknown | Outcome::Unsupported => return false,
            Outcome::Signal { .. } => {}
            // A jump into its own middle runs other instructions.
            Outcome::Finished(..) if instruction.flow_control() != FlowControl::Next => {}
            Outcome::Finished(words, data) => self.check_draws(&kind, &instruction, &state, &words[..], data),
        }
        self.cases.push((kind, state, outcome));
        true
    }

    fn check_draws(
        &mut self,
        kind: &str,
        instruction: &Instruction,
        state: &State,
        words: &[Bits],
        data: &[Bits],
    ) {
        let (drawn, expected) =
            (words[FLAGS].drawn & manual::STATUS_FLAGS, manual::undetermined_flags(instruction, state));
        if drawn != expected {
            self.fail(kind, state, &format!("draws the flags {drawn:#x}, not {expected:#x}"));
        }
        if words[X87].drawn >> 16 & 0xffff_ffff & !manual::undefined_conditions(instruction) != 0 {
            self.fail(kind, state, "draws what the manual defines of the x87 status");
        }
        if words[..FLAGS].iter().chain(&words[MXCSR..]).chain(data).any(|bits| bits.drawn != 0)
            && !manual::draws_result(instruction)
        {
            self.fail(kind, state, "draws its result");
        }
    }

    fn finish(mut self) {
        let cases = std::mem::take(&mut self.cases);
        let mut results = native::run(self.architecture, cases.iter().map(|case| &case.1));
        for ((kind, state, outcome), real) in cases.iter().zip(&mut results) {
            if kind.starts_with("Fxsave") || kind.starts_with("Xsave") {
                native::disown_saved_mask(state, real);
            }
            if let Some(problem) = difference(outcome, real) {
                self.fail(kind, state, &problem);
            }
        }
        println!("{} cases", cases.len());
        let failures: Vec<_> = self.failures.into_values().collect();
        assert!(failures.is_empty(), "{} kinds of failure:\n{}", failures.len(), failures.join("\n"));
    }
}

fn difference(outcome: &Outcome, real: &State) -> Option<String> {
    let compare = |what: &str, ours: &[Bits], real: &mut dyn Iterator<Item = u64>| {
        let differs = |(_, (ours, real)): &(usize, (&Bits, u64))| (ours.value ^ real) & !ours.drawn != 0;
        let (index, (ours, real)) = ours.iter().zip(real).enumerate().find(differs)?;
        Some(format!("{what} {index} is {:#x}, not {real:#x}", ours.value))
    };
    let (real_signal, real_address) = (real.words[SIGNAL], real.words[IP]);
    match *outcome {
        Outcome::Finished(ref words, ref data) if real_signal == SIGTRAP => {
            compare("word", &words[..], &mut real.words.into_iter())
                .or_else(|| compare("byte", data, &mut real.data.iter().map(|byte| (*byte).into())))
        }
        Outcome::Signal { signal, address }
            if signal == real_signal && (address == real_address || signal == SIGTRAP) =>
        {
            None
        }
        _ => Some(format!("the processor has signal {real_signal} at {real_address:#x}")),
    }
}

/// How many times more cases floating point gets. `SURELY_FLOAT_ROUNDS` asks for a longer sweep.
fn float_rounds() -> usize {
    std::env::var("SURELY_FLOAT_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap())
}

fn every_form(architecture: Architecture) {
    let mut comparison = Comparison::new(architecture);
    for ((code, in_memory), opcodes) in comparison.generator.forms() {
        let mut confirmed = 0;
        for index in 0..CASES_PER_FORM * if manual::is_floating(code) { float_rounds() } else { 1 } {
            let bytes = comparison.generator.encode(&opcodes, [0, 0, 0, 1, 1, 2][index % 6]);
            if comparison.supports(&bytes) {
                confirmed += usize::from(comparison.add_instruction(bytes));
            }
        }
        if confirmed == 0 && manual::is_owed(code) {
            let kind = format!("{code:?}{}", if in_memory { " in memory" } else { "" });
            comparison.failures.insert(kind.clone(), format!("{kind}: no case ran"));
        }
    }
    comparison.finish();
}

/// The groups that sequences draw on evenly, so that flags are often set and often read.
fn groups(comparison: &mut Comparison) -> Vec<Vec<Vec<u8>>> {
    use Mnemonic::*;
    let mut groups = vec![Vec::new(); 8];
    let forms: Vec<(_, Vec<Opcode>)> = comparison.generator.forms().into_iter().collect();
    for ((code, _), opcodes) in forms.iter().filter(|form| manual::is_owed(form.0.0)) {
        for _ in 0..60 {
            let bytes = comparison.generator.encode(opcodes, 0);
            let instruction = comparison.generator.decode(&bytes);
            let group = match code.mnemonic() {
                _ if code.flow_control() != FlowControl::Next || manual::is_particular(&instruction) => {
                    continue;
                }
                _ if !manual::is_on_this_machine(*code) => continue,
                Fxrstor | Fxrstor64 | Ldmxcsr | Fldcw | Popfd | Popfq | Leave | Popa | Popad => continue,
                _ if manual::moves_extended_state(*code) => continue,
                Vldmxcsr | F2xm1 | Fyl2x | Fyl2xp1 | Fpatan => continue,
                _ if manual::is_mmx(*code) || manual::moves_x87_state(*code) => continue,
                _ if code.op_code().instruction_string().starts_with('F') => 6,
                Cmp | Test | Sub | Add => 0,
                Mov | Movzx | Movsx | Movsxd | Lea | Xchg | Push | Pop | Cdq | Cqo => 1,
                _ if instruction.rflags_read() != 0 => 2,
                _ if code.op_code().instruction_string().contains("xmm") => 3,
                _ if code.op_code().instruction_string().contains("ymm") => 7,
                _ if instruction.rflags_undefined() == 0 => 4,
                _ => 5,
            };
            if comparison.generator.suits_sequences(&bytes) && comparison.supports(&bytes) {
                groups[group].push(bytes);
            }
        }
    }
    groups
}

fn sequences(architecture: Architecture) {
    let mut comparison = Comparison::new(architecture);
    let groups = groups(&mut comparison);
    let mut finished = 0;
    for index in 0..SEQUENCES {
        let rng = &mut comparison.generator.rng;
        let (mut code, length) = (Vec::new(), rng.usize(4..if index % 8 == 0 { CODE_SIZE - 20 } else { 50 }));
        let chosen: Vec<_> = (0..4).map(|_| &groups[rng.usize(..groups.len())]).collect();
        while code.len() < length {
            let group = chosen[rng.usize(..chosen.len())];
            let next = &group[rng.usize(..group.len())];
            if rng.u8(..12) == 0 {
                // A conditional jump over it.
                code.extend([rng.u8(0x70..0x80), next.len() as u8]);
            }
            code.extend(next);
        }
        let splits = if rng.bool() { rng.u64(..) & rng.u64(..) } else { 0 };
        let state = comparison.generator.state_for_sequence(code);
        let outcome = comparison.machine.run(&state, |at| splits >> (at % 64) & 1 == 1);
        finished += usize::from(matches!(outcome, Outcome::Finished(..)));
        if !matches!(outcome, Outcome::Unknown) {
            comparison.cases.push((format!("{:3} bytes", state.code.len()), state, outcome));
        }
    }
    comparison.finish();
    assert!(finished > SEQUENCES / 2, "only {finished} sequences ran to their end");
}

#[test]
fn every_form_on_x86_64() {
    every_form(Architecture::X86_64);
}

#[test]
fn every_form_on_x86() {
    every_form(Architecture::X86);
}

#[test]
fn sequences_on_x86_64() {
    sequences(Architecture::X86_64);
}

#[test]
fn sequences_on_x86() {
    sequences(Architecture::X86);
}
