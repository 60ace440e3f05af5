//! Lifted ARM and Thumb code against qemu-arm.

mod blocks;
mod forms;

use fastrand::Rng;
use surely_ir::{Exit, Mode, Op};
use surely_lift::{Architecture, processor};

use crate::generate;
use crate::target::{End, Piece, SIGBUS, START, Target};
use crate::trial::{Run, check, effort};
use forms::{Form, forms, if_then};

const ARM: Mode = Mode(0);
const THUMB: Mode = Mode(1);

// A state is the general registers, and then these.
const PC: usize = 15;
const CPSR: usize = 16;
const VECTOR: usize = 17;
const FPSCR: usize = 49;
const THREAD_POINTER: usize = 50;
const CONTROL: usize = 51;

static TARGET: Target = Target {
    architecture: Architecture::Arm,
    triple: "arm-linux-gnueabihf",
    qemu: &["qemu-arm", "-cpu", "cortex-a15"],
    harness: "arm/harness.c",
    pc: PC,
    // Undefined in ARM code. In Thumb code, an undefined instruction and a branch back to it.
    filler: 0xe7fd_defe_u32.to_le_bytes(),
    pieces,
    state,
    excuses,
};

fn pieces(name: &str, slot: usize) -> Vec<Piece> {
    let within =
        |word, pieces: &[_]| pieces.iter().map(|&(low, width, at)| Piece { word, low, width, at }).collect();
    match (name, name.strip_prefix('d').and_then(|number| number.parse::<usize>().ok())) {
        _ if slot < PC => vec![Piece::whole(slot)],
        ("nf", _) => within(CPSR, &[(31, 1, 0)]),
        ("zf", _) => within(CPSR, &[(30, 1, 0)]),
        ("cf", _) => within(CPSR, &[(29, 1, 0)]),
        ("vf", _) => within(CPSR, &[(28, 1, 0)]),
        ("qf", _) => within(CPSR, &[(27, 1, 0)]),
        ("ge", _) => within(CPSR, &[(16, 4, 0)]),
        ("mode", _) => within(CPSR, &[(5, 1, 0), (25, 2, 1), (10, 6, 3)]),
        ("fpscr", _) => within(FPSCR, &[(22, 10, 22), (7, 1, 7)]),
        ("float_events", _) => within(FPSCR, &[(0, 5, 0)]),
        ("float_mode", _) => vec![Piece::whole(CONTROL)],
        ("tpidruro", _) => vec![Piece::whole(THREAD_POINTER)],
        (_, Some(number)) => vec![Piece::whole(VECTOR + number)],
        _ => Vec::new(),
    }
}

/// Thumb code starts at either half of a word.
fn state(rng: &mut Rng, mode: Mode) -> Vec<u64> {
    const USER_MODE: u64 = 0x10;
    let mut state = generate::general_registers(rng, 32, PC);
    state.push(START + 2 * rng.u64(..=u64::from(mode.0)));
    state.push(rng.u64(..) & 0xf80f_0000 | u64::from(mode.0) << 5 | USER_MODE);
    state.extend((0..32).map(|_| generate::vector(rng)));
    let fpscr = rng.u64(..) & (0xf0c0_0080 | rng.u64(..) & rng.u64(..) & 0x0f00_001f);
    let control =
        [0, 3, 2, 1][fpscr as usize >> 22 & 3] | (fpscr >> 25 & 1) << 3 | ((fpscr >> 24 & 1) * 0x6000);
    state.extend([fpscr, rng.u32(..).into(), control]);
    state
}

/// Unlike Linux, qemu does not complete a misaligned transfer of several words. Nor does it check that a
/// vector is aligned to 32 bytes.
fn excuses(run: &Run, theirs: &End) -> bool {
    let asks_for_32_bytes = |bytes: &[u8]| matches!(*bytes, [low, _, high, 0xf4] | [high, 0xf9, low, _] if high & 0x90 == 0 && low & 0x30 == 0x30);
    (run.ours.misaligned_sizes & 4 != 0 && theirs.signal == SIGBUS)
        || (run.ours.end.signal == SIGBUS && run.code.windows(4).any(asks_for_32_bytes))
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
    check(&TARGET, 1, 15_000, |trial| {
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
                trial.add(form.pattern, &code, form.mode())
            };
            if (0..400 + 80 * open).filter(&mut add).take((8 + 3 * open) * effort()).count() < 8 {
                untested.push(form);
            }
        }
        assert!(untested.is_empty(), "{untested:#?}");
    });
}

#[test]
fn random_encodings_and_the_neighbours_of_forms() {
    check(&TARGET, 2, 8_000, |trial| {
        for _ in 0..3_000 * effort() {
            for is_thumb in [false, true] {
                let bytes = trial.rng.u32(..).to_le_bytes();
                trial.add("random", &bytes, Mode(is_thumb.into()));
            }
        }
        for form in forms() {
            for position in 0..32 {
                let word = form.word(&mut trial.rng) ^ 1 << position;
                trial.add(form.pattern, &form.bytes(word), form.mode());
            }
        }
    });
}

#[test]
fn every_thumb_form_in_an_it_block() {
    check(&TARGET, 3, 2_500, |trial| {
        for form in forms().into_iter().filter(|form| form.is_thumb) {
            for count in [1, 2].repeat(16) {
                let mut code =
                    [&if_then(&mut trial.rng, count)[..], &form.instruction(&mut trial.rng)].concat();
                // Outside the block, it also sets the flags.
                code.extend([0x01, 0x30].repeat(trial.rng.usize(count as usize - 1..3)));
                trial.add(form.pattern, &code, THUMB);
            }
        }
    });
}

#[test]
fn sequences_cut_into_blocks() {
    let processor = processor(Architecture::Arm);
    let exclusive = processor.register("exclusive");
    // qemu's exclusive stores also compare addresses and values.
    let is_plain = |code: &[u8], is_thumb: bool| {
        let block = processor.lift(code, Mode(is_thumb.into()), &|_| true);
        let is_exclusive = |op: &Op| matches!(op, Op::Copy { to, .. } if Some(*to) == exclusive);
        !matches!(block.exit, Exit::Unsupported(_) | Exit::Fault(_) | Exit::SystemCall)
            && !block.ops.iter().any(is_exclusive)
    };
    check(&TARGET, 4, 2_000, |trial| {
        for is_thumb in [false, true] {
            let forms: Vec<Form> = forms().into_iter().filter(|form| form.is_thumb == is_thumb).collect();
            for _ in 0..2_500 * effort() {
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
                trial.add("sequence", &code, Mode(is_thumb.into()));
            }
        }
    });
}

#[test]
fn every_operation_with_the_extreme_shifts_and_constants() {
    check(&TARGET, 8, 3_000, |trial| {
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
                    trial.add("ARM", &word.to_le_bytes(), ARM);
                }
                for word in [thumb | shift, thumb | constant] {
                    trial.add("Thumb", &word.rotate_left(16).to_le_bytes(), THUMB);
                }
            }
        }
    });
}

#[test]
fn conditions_after_comparisons() {
    // cmp, cmn, tst, subs, adds and sbcs of r0 and r1, and then `add r2, r2, #1` on a condition.
    const SETTERS: [u32; 6] = [0xe150_0001, 0xe170_0001, 0xe110_0001, 0xe050_0001, 0xe090_0001, 0xe0d0_0001];
    check(&TARGET, 5, 3_000, |trial| {
        for setter in SETTERS.into_iter().chain([0xe350_0000, 0xe350_0020, 0xe370_0001]) {
            for condition in (0..14).cycle().take(14 * 30) {
                let code = [setter, condition << 28 | 0x0282_2001].map(u32::to_le_bytes);
                trial.add("condition", code.as_flattened(), ARM);
            }
        }
    });
}

#[test]
fn exclusive_pairs() {
    check(&TARGET, 6, 400, |trial| {
        for suffix in ["", "b", "h", "d"] {
            let data = if suffix == "d" { "r2, r3" } else { "r2" };
            for between in ["adds r2, #1", "clrex"] {
                let store = format!("strex{suffix} r1, {data}, [r0]");
                let text = format!("ldrex{suffix} {data}, [r0]; {between}; {store}; mov r4, r1; {store}");
                for is_thumb in [false, true] {
                    let code = blocks::assemble(&text, is_thumb);
                    (0..40).for_each(|_| _ = trial.add("exclusive", &code, Mode(is_thumb.into())));
                }
            }
        }
    });
}

#[test]
fn the_c_library() {
    check(&TARGET, 9, 2_000, |trial| {
        let mut refused = trial.add_library(3);
        // The unwinder can save the registers of coprocessors that no ARMv7 system has.
        refused.retain(|form, _| !["ldf", "stf", "ldc", "stc"].iter().any(|start| form.starts_with(start)));
        assert_eq!(refused, [].into());
    });
}
