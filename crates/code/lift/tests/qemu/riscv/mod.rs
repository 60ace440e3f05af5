//! Lifted RISC-V code against qemu-riscv64.

mod blocks;

use fastrand::Rng;
use surely_ir::Mode;
use surely_ir::float::Format;
use surely_lift::{Architecture, processor};

use crate::generate;
use crate::listing::Encoding;
use crate::target::{End, Piece, SIGBUS, START, Target};
use crate::trial::{Run, check, effort, is_sweep};

const FIRST_FLOAT: usize = 32;
const FCSR: usize = 64;
/// What the field `rs2` holds where it chooses the function.
const FUNCTIONS: [u32; 8] = [0, 1, 2, 3, 4, 5, 7, 24];
const CTZW: &str = "011000000001 ..... 001 ..... 0011011";

static TARGET: Target = Target {
    architecture: Architecture::RiscV64,
    triple: "riscv64-linux-gnu",
    qemu: &["qemu-riscv64", "-cpu", "rv64,zba=true,zbb=true,zbs=true"],
    harness: "riscv/harness.c",
    pc: 0,
    filler: [0; 4],
    pieces,
    state,
    excuses,
};

fn pieces(name: &str, slot: usize) -> Vec<Piece> {
    match name {
        _ if slot + 1 < FCSR => vec![Piece::whole(slot + 1)],
        "float_mode" => vec![Piece { word: FCSR, low: 5, width: 3, at: 0 }],
        "float_events" => (0..5).map(|at| Piece { word: FCSR, low: 4 - at, width: 1, at }).collect(),
        _ => Vec::new(),
    }
}

fn state(rng: &mut Rng, _: Mode) -> Vec<u64> {
    let mut state = generate::general_registers(rng, 64, FIRST_FLOAT);
    state[0] = START + 2 * rng.u64(..2);
    let doubles = rng.u8(..=8);
    state.extend((0..32).map(|_| match rng.u8(..8) {
        kind if kind < doubles && doubles > 4 => generate::float(rng, Format::Double),
        _ => u64::MAX << 32 | generate::float(rng, Format::Single),
    }));
    let modes = if rng.u8(..8) == 0 { 8 } else { 5 };
    state.push(rng.u64(..modes) << 5 | rng.u64(..32) & rng.u64(..32) & rng.u64(..32));
    state
}

/// qemu does not check the alignment of an `sc` that fails, and its `ctzw` before 8.0 counts past 32.
fn excuses(run: &Run, theirs: &End) -> bool {
    let word_at = |address: u64| {
        let bytes =
            run.case.code.get(address.wrapping_sub(START) as usize..).and_then(|rest| rest.first_chunk());
        bytes.map_or(0, |bytes| u32::from_le_bytes(*bytes))
    };
    let (ours, first) = (&run.ours.end, word_at(run.case.state[0]));
    let is_sc = word_at(ours.state[0]) & 0xf800_007f == 0x1800_002f;
    let is_ctzw_of_zero = run.label == CTZW && run.case.state[first as usize >> 15 & 31] as u32 == 0;
    (is_sc && ours.signal == SIGBUS && theirs.signal != SIGBUS)
        || (is_ctzw_of_zero && ours.state[first as usize >> 7 & 31] == 32)
}

fn assemble(text: &str) -> Vec<u8> {
    TARGET.assemble(&format!(".option norelax; {text}"))
}

/// The patterns of all forms of four bytes that lift, as found by trying every opcode and function.
fn forms() -> Vec<String> {
    let processor = processor(Architecture::RiscV64);
    let mut forms = Vec::new();
    for (opcode, funct3) in (0..32).flat_map(|opcode| (0..8).map(move |funct3| (opcode << 2 | 3, funct3))) {
        let lifts = |funct7: u32, rs2: u32| {
            let word = funct7 << 25 | rs2 << 20 | funct3 << 12 | 1 << 7 | opcode;
            Encoding(word.to_le_bytes().into(), 0).lifts(&*processor)
        };
        let mut add = |top: String| forms.push(format!("{top} ..... {funct3:03b} ..... {opcode:07b}"));
        // No function has the number 21 in place of `rs2`.
        let (open, others): (Vec<u32>, _) = (0..128).partition(|funct7| lifts(*funct7, 21));
        if open.len() >= 64 {
            add("....... .....".into());
            continue;
        }
        open.iter().for_each(|funct7| add(format!("{funct7:07b} .....")));
        for (funct7, rs2) in others.into_iter().flat_map(|funct7| FUNCTIONS.map(|rs2| (funct7, rs2))) {
            if lifts(funct7, rs2) {
                add(format!("{funct7:07b}{rs2:05b}"));
            }
        }
    }
    forms
}

#[test]
fn every_form_alone_and_in_sequences() {
    let forms = forms();
    assert!(forms.len() > 400);
    check(&TARGET, 1, 10_000, |trial| {
        for form in &forms {
            let mut add = |_: &usize| {
                let mut word = generate::word(&mut trial.rng, form);
                // Counters can only be read, which takes an `rs1` of zero.
                if form.starts_with("1100000000") && form.ends_with("1110011") {
                    word &= !(31 << 15);
                }
                trial.add(form, &word.to_le_bytes(), Mode(0))
            };
            assert!((0..400 * effort()).filter(&mut add).take(20 * effort()).count() >= 8, "{form}");
        }
        // Arithmetic on few registers, so that instructions depend on each other.
        let integer = ["0010011", "0011011", "0110011", "0111011"];
        for opcodes in [&integer[..], &integer, &["1010011"]].into_iter().cycle().take(1_500 * effort()) {
            let rng = &mut trial.rng;
            let instruction = |_| {
                let opcode = opcodes[rng.usize(..opcodes.len())];
                let pool: Vec<_> =
                    forms.iter().filter(|form| form.ends_with(opcode) && *form != CTZW).collect();
                let form = pool[rng.usize(..pool.len())].replace(" .....", " 000..");
                generate::word(rng, &form).to_le_bytes()
            };
            let code: Vec<u8> = (0..8).flat_map(instruction).collect();
            trial.add("sequence", &code, Mode(0));
        }
    });
}

#[test]
fn compressed_instructions() {
    check(&TARGET, 2, 5_000, |trial| {
        let step = if is_sweep() { 1 } else { 7 };
        for half in (0..=u16::MAX).step_by(step).chain([0x9002]).filter(|half| half & 3 != 3) {
            trial.add(&format!("{:03b} .. {:02b}", half >> 13, half & 3), &half.to_le_bytes(), Mode(0));
        }
    });
}

#[test]
fn idioms() {
    let idioms = [
        "lr.w a1, (a0); addi a1, a1, 1; sc.w a2, a1, (a0); sc.w a3, a2, (a0)",
        "lr.d.aq a1, (a0); sc.d.rl a2, a3, (a0)",
        "lr.d a1, (a0); sc.d a2, a3, (a4)",
        "slli a0, a1, 48; srli a0, a0, 48; slli a2, a1, 56; srai a2, a2, 56",
        "slli a0, a1, 32; srli a0, a0, 30; slli a2, a1, 7; srai a2, a2, 40; srli a3, a0, 63",
        "slliw a0, a1, 16; sraiw a0, a0, 16; slliw a2, a1, 3; srliw a2, a2, 20; slliw a3, a1, 5; srli a3, a3, 9",
        "auipc ra, 0; jalr ra, 0x101(ra)",
        "auipc t1, 2; ld t3, 0(t1); jalr t1, t3",
        "frflags a0; flt.d a1, fa0, fa1; fsflags a0; fsrmi a2, 2; fadd.s fa0, fa1, fa2; frcsr a3",
    ];
    check(&TARGET, 3, 400, |trial| {
        for text in idioms {
            let code = assemble(text);
            (0..60).for_each(|_| _ = trial.add(text, &code, Mode(0)));
        }
    });
}

#[test]
fn the_c_library() {
    check(&TARGET, 4, 2_000, |trial| assert_eq!(trial.add_library(8), [].into()));
}
