//! Lifted AArch64 code against qemu-aarch64.

mod blocks;

use std::fs;
use std::path::Path;

use fastrand::Rng;
use surely_ir::float::Format;
use surely_ir::{Exit, Mode};
use surely_lift::{Architecture, processor};

use crate::generate;
use crate::target::{End, Piece, SIGBUS, START, Target};
use crate::trial::{Run, Trial, check};

// The words of a state, after the general registers and the stack pointer.
const PC: usize = 32;
const PSTATE: usize = 33;
const STATUS: usize = 34;
const FIRST_VECTOR: usize = 35;
const THREAD_POINTER: usize = 99;

static TARGET: Target = Target {
    architecture: Architecture::AArch64,
    triple: "aarch64-linux-gnu",
    // It has the atomic instructions, but neither branch targets nor pointer authentication.
    qemu: &["qemu-aarch64", "-cpu", "neoverse-n1"],
    harness: "aarch64/harness.c",
    pc: PC,
    filler: [0; 4],
    pieces,
    state,
    excuses,
};

fn pieces(name: &str, slot: usize) -> Vec<Piece> {
    let piece = |word, low, width, at| Piece { word, low, width, at };
    let vector = name.strip_prefix('v').and_then(|rest| rest.split_once('.'));
    match (name, vector.map(|(number, half)| [number, half].map(|digits| digits.parse::<usize>().unwrap()))) {
        _ if slot < PC => vec![Piece::whole(slot)],
        (_, Some([number, half])) => vec![Piece::whole(FIRST_VECTOR + 2 * number + half)],
        ("nf", _) => vec![piece(PSTATE, 31, 1, 0)],
        ("zf", _) => vec![piece(PSTATE, 30, 1, 0)],
        ("cf", _) => vec![piece(PSTATE, 29, 1, 0)],
        ("vf", _) => vec![piece(PSTATE, 28, 1, 0)],
        ("tpidr_el0", _) => vec![Piece::whole(THREAD_POINTER)],
        ("fpsr", _) => vec![piece(STATUS, 7, 1, 7), piece(STATUS, 27, 5, 27)],
        ("float_events", _) => vec![piece(STATUS, 0, 5, 0)],
        ("fpcr", _) => vec![piece(STATUS, 32 + 22, 5, 22)],
        _ => Vec::new(),
    }
}

/// `fpcr` starts as zero: the lifter translates it when code writes it.
fn state(rng: &mut Rng, _: Mode) -> Vec<u64> {
    let mut state = generate::general_registers(rng, 64, PC);
    let status = rng.u64(..) & rng.u64(..) & rng.u64(..) & 0x0800_009f;
    state.extend([START + 4 * rng.u64(..2), rng.u64(..16) << 28, status]);
    let halves: [fn(&mut Rng) -> u64; 3] = [
        generate::vector,
        |rng| generate::float(rng, Format::Double),
        |rng| generate::float(rng, Format::Single) << 32 | generate::float(rng, Format::Single),
    ];
    let half = halves[rng.usize(..4) % 3];
    state.extend((FIRST_VECTOR..THREAD_POINTER).map(|_| half(rng)));
    state.push(rng.u64(..));
    state
}

fn excuses(run: &Run, theirs: &End) -> bool {
    let (ours, mut words) =
        (&run.ours.end, run.case.code.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)));
    // Processors differ in what `ctr_el0` and `dczid_el0` hold.
    let describes_processor = words.clone().any(|word| matches!(word & !31, 0xd53b_0020 | 0xd53b_00e0));
    // qemu checks the alignment neither of an exclusive store that fails nor of `ldapr`.
    let last = words.nth(ours.state[PC].wrapping_sub(START) as usize / 4).unwrap_or(0);
    let is_unchecked = last & 0x3fc0_0000 == 0x0800_0000 || last & 0x3fff_fc00 == 0x38bf_c000;
    describes_processor
        || (is_unchecked
            && ours.signal == SIGBUS
            && (theirs.signal, theirs.state[PC]) != (SIGBUS, ours.state[PC]))
}

/// A row of the lifter's tables.
struct Form {
    pattern: String,
    name: String,
    is_float: bool,
}

impl Form {
    fn label(&self) -> String {
        format!("{} ({})", self.name, self.pattern)
    }
}

/// The forms that qemu can be held to.
fn forms() -> Vec<Form> {
    const OTHERS: [&str; 4] = ["svc", "mrs ctr_el0", "mrs dczid_el0", "mrs cntvct_el0"];
    let mut forms = Vec::new();
    for folder in ["", "vector", "float"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/aarch64").join(folder);
        for entry in fs::read_dir(path).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
            for row in fs::read_to_string(entry.path()).unwrap().split(" form(\"").skip(1) {
                let [pattern, _, name] = row.split('"').take(3).collect::<Vec<_>>()[..] else {
                    panic!("{row}")
                };
                forms.push(Form { pattern: pattern.into(), name: name.into(), is_float: folder == "float" });
            }
        }
    }
    forms.retain(|form| !OTHERS.contains(&form.name.as_str()));
    forms.sort_by_key(Form::label);
    assert!(forms.len() > 240);
    forms
}

/// How many times more cases than usual to try.
fn effort() -> usize {
    if std::env::var_os("SURELY_SWEEP").is_some() { 8 } else { 1 }
}

fn add(trial: &mut Trial, label: &str, words: &[u32]) -> bool {
    let code: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    trial.add(label, &code, Mode(0))
}

#[test]
fn every_form() {
    check(&TARGET, 1, 15_000, |trial| {
        let mut untested = Vec::new();
        for form in forms() {
            // The more bits a form has beside its registers, the more cases it gets.
            let open = form.pattern.chars().filter(|symbol| !"01 .dnmt".contains(*symbol)).count();
            let (label, wanted) = (form.label(), (16 + 12 * open) * effort());
            let mut add = |_: &usize| {
                let word = generate::word(&mut trial.rng, &form.pattern);
                add(trial, &label, &[word])
            };
            if (0..20 * wanted).filter(&mut add).take(wanted).count() < 16 {
                untested.push(label);
            }
        }
        assert!(untested.is_empty(), "{untested:#?}");
    });
}

#[test]
fn floating_point_in_every_mode() {
    check(&TARGET, 2, 2_000, |trial| {
        for form in forms().iter().filter(|form| form.is_float) {
            for _ in 0..50 * effort() {
                // movz x0, #mode, lsl #16; msr fpcr, x0; the instruction; mrs x1, fpsr; mrs x2, fpcr
                let mode = 0xd2a0_0000 | (trial.rng.u32(..32) & (trial.rng.u32(..32) | 3)) << 11;
                let word = generate::word(&mut trial.rng, &form.pattern);
                add(trial, &form.label(), &[mode, 0xd51b_4400, word, 0xd53b_4421, 0xd53b_4402]);
            }
        }
    });
}

#[test]
fn random_encodings_and_the_neighbours_of_forms() {
    check(&TARGET, 3, 3_000, |trial| {
        for _ in 0..5_000 * effort() {
            let word = trial.rng.u32(..);
            add(trial, "random", &[word]);
        }
        for form in forms() {
            for position in (10..32).cycle().take(22 * effort()) {
                let word = generate::word(&mut trial.rng, &form.pattern) ^ 1 << position;
                add(trial, &form.label(), &[word]);
            }
        }
    });
}

#[test]
fn sequences_cut_into_blocks() {
    let (processor, all) = (processor(Architecture::AArch64), forms());
    // qemu's exclusive stores also compare addresses and values, and its `fpcr` has more bits. And where it
    // misses a fault, it would go on to accesses that were never vetted.
    let apart = ["ldxr", "ldxp", "stxr", "stxp", "ldapr", "msr fpcr"];
    let all: Vec<_> = all.iter().filter(|form| !apart.contains(&&*form.name)).collect();
    let general: Vec<_> = all.iter().copied().filter(|form| form.pattern.starts_with('x')).collect();
    let goes_on = |word: u32| {
        let exit = processor.lift(&word.to_le_bytes(), Mode(0), &|_| true).exit;
        matches!(exit, Exit::Direct { distance: 4, .. } | Exit::Branch { taken: 4.., .. })
    };
    check(&TARGET, 4, 2_000, |trial| {
        for forms in [&all, &general].repeat(1_500 * effort()) {
            let (rng, mut words) = (&mut trial.rng, Vec::new());
            while words.len() < 2 || (words.len() < 12 && rng.u8(..5) != 0) {
                // With few registers, instructions use each other's results.
                let mut pattern = forms[rng.usize(..forms.len())].pattern.clone();
                for letter in ["d", "n", "m", "a", "t"] {
                    pattern = pattern.replace(&letter.repeat(5), "000..");
                }
                words.extend(Some(generate::word(rng, &pattern)).filter(|word| goes_on(*word)));
            }
            add(trial, "sequence", &words);
        }
    });
}

#[test]
fn conditions_after_comparisons() {
    const SETTERS: &str = "cmp x0, x1; cmp w0, w1; cmn x0, x1; cmn w0, w1; tst w0, w1; sbcs x0, x0, x1; \
        adcs w0, w0, w1; cmp w0, #0; cmp x0, #32; cmn w0, #1; cmn x0, #0; ccmp w0, w1, #9, ne; \
        ccmn x0, #1, #6, lt; fcmp d0, d1; fcmp s0, #0.0";
    let setters = TARGET.assemble(SETTERS);
    check(&TARGET, 5, 2_000, |trial| {
        for setter in
            setters.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).cycle().take(15 * 150)
        {
            // cset of x2 to x17, each on its own condition.
            let tests = (0..16).map(|condition| 0x9a9f_07e0 | condition << 12 | (condition + 2));
            add(trial, "conditions", &[setter].into_iter().chain(tests).collect::<Vec<_>>());
        }
    });
}

#[test]
fn idioms() {
    let mut texts = Vec::new();
    for (suffix, data) in
        [("rb", "w2"), ("rh", "w2"), ("r", "w2"), ("r", "x2"), ("p", "w2, w3"), ("p", "x2, x3")]
    {
        let store = format!("stlx{suffix} w1, {data}, [x0]");
        let pair = |between| format!("ldax{suffix} {data}, [x0]; {between}; {store}; mov x4, x1; {store}");
        texts.extend(["add x2, x2, #1", "clrex"].map(pair));
    }
    texts.extend(
        [
            "ldr x2, [x0]; cas x2, x1, [x0]",
            "ldrb w2, [x0]; casb w2, w1, [x0]",
            "ldp x2, x3, [x0]; casp x2, x3, x4, x5, [x0]",
            "ldr x2, [x0]; casp x2, x3, x4, x5, [x0]",
            "udiv x2, x0, x1; msub x3, x2, x1, x0; msub x4, x2, x0, x1; madd x5, x2, x1, x0",
            "sdiv w2, w0, w1; msub w3, w2, w1, w0; msub x4, x2, x1, x0",
            "movi v2.16b, #63; and v1.16b, v1.16b, v2.16b; tbx v0.16b, {v31.16b, v0.16b, v1.16b}, v1.16b",
        ]
        .map(String::from),
    );
    check(&TARGET, 6, 800, |trial| {
        for text in texts {
            let code = TARGET.assemble(&format!(".arch armv8.1-a; {text}"));
            (0..50).for_each(|_| _ = trial.add(&text, &code, Mode(0)));
        }
    });
}

#[test]
fn the_c_library() {
    check(&TARGET, 7, 2_000, |trial| {
        // The library runs these only on processors that offer them.
        const OPTIONAL: [&str; 12] =
            ["cntb", "cntd", "ptrue", "whilelo", "gmi", "irg", "ldg", "stg", "st2g", "stzg", "stz2g", "dc"];
        let is_optional = |form: &str| {
            let mnemonic = form.split(' ').next().unwrap_or(form);
            OPTIONAL.contains(&mnemonic) || ["z.", "p.", "midr_el"].iter().any(|part| form.contains(part))
        };
        let mut refused = trial.add_library(4);
        refused.retain(|form, _| !is_optional(form));
        assert!(refused.is_empty(), "{refused:#?}");
    });
}
