//! What qemu cannot show: the kinds of exit, the shapes of blocks, and what is refused.

use surely_ir::{BinaryOp, Block, Draw, Exit, Fault, Mode, Op, Operand, Transfer};
use surely_lift::{Architecture, processor};

use super::TARGET;

fn lift(text: &str) -> Block {
    let code = TARGET.assemble(&format!(".arch armv8.5-a+sve+memtag+crypto+fp16; {text}"));
    processor(Architecture::AArch64).lift(&code, Mode(0), &|_| false)
}

#[test]
fn exits_say_why_control_leaves() {
    let link = Operand::Slot(processor(Architecture::AArch64).register("x30").unwrap());
    let exits = [
        ("b .-8", Exit::Direct { transfer: Transfer::Jump, distance: -8 }),
        ("nop; bl .+0x7fffffc", Exit::Direct { transfer: Transfer::Call, distance: 0x800_0000 }),
        ("adr x1, .+64; blr x1", Exit::Direct { transfer: Transfer::Call, distance: 64 }),
        ("br x30", Exit::Indirect { transfer: Transfer::Jump, target: link }),
        ("ret", Exit::Indirect { transfer: Transfer::Return, target: link }),
        ("svc #0", Exit::SystemCall),
        ("brk #1000", Exit::Fault(Fault::Breakpoint)),
    ];
    for (text, exit) in exits {
        assert_eq!(lift(&format!("{text}; nop")).exit, exit, "{text}");
    }
}

#[test]
fn a_test_of_flags_is_one_comparison() {
    use BinaryOp::*;
    let conditions =
        [("ne", NotEqual), ("hi", Less), ("ls", LessOrEqual), ("gt", SignedLess), ("ge", SignedLessOrEqual)];
    for (condition, expected) in conditions {
        for setter in ["cmp x0, x1", "cmn x0, #1"] {
            let block = lift(&format!("{setter}; b.{condition} .+16"));
            let work: Vec<_> = block.ops.iter().filter(|op| !matches!(op, Op::Copy { .. })).collect();
            assert!(matches!(work[..], [Op::Binary { op, .. }] if *op == expected), "{block:?}");
            assert!(!block.needs_flags && block.deferred.is_some());
        }
    }
}

#[test]
fn a_page_address_is_a_mask_and_a_sum() {
    // adrp x0, .+0x3000
    let block = lift(".inst 0xf0000000; add x0, x0, #0x18");
    let [
        Op::Here { distance: 0, .. },
        Op::Binary { op: BinaryOp::And, right: page, .. },
        Op::Binary { op: BinaryOp::Add, right: offset, .. },
    ] = block.ops[..]
    else {
        panic!("{block:?}")
    };
    assert_eq!([page, offset], [!0xfff, 0x3018].map(Operand::Constant));
}

#[test]
fn a_remainder_is_seen_as_one() {
    let block = lift("udiv x2, x0, x1; msub x2, x2, x1, x0");
    assert!(matches!(block.ops[..], [Op::Binary { op: BinaryOp::Remainder, .. }]), "{block:?}");
}

#[test]
fn the_stack_pointer_is_checked_only_where_it_may_become_misaligned() {
    let is_checked = |text| lift(text).ops.iter().any(|op| matches!(op, Op::UnsupportedIf { .. }));
    assert!(["mov sp, x29", "sub sp, sp, x0", "str x0, [sp, #-8]!"].into_iter().all(is_checked));
    assert!(!is_checked("stp x29, x30, [sp, #-32]!; sub sp, sp, #48; add sp, sp, #80; and sp, x0, #-16"));
}

#[test]
fn hardening_does_nothing() {
    let block = lift("bti c; paciasp; autibsp; xpaclri; autia1716; prfm pldl1keep, [x0]");
    assert!(block.ops.is_empty() && block.instructions.len() == 6, "{block:?}");
    assert!(matches!(lift("dmb ish").ops[..], [Op::Order(_)]));
}

#[test]
fn the_counter_is_drawn_and_zeroing_is_prohibited() {
    assert!(matches!(lift("mrs x0, cntvct_el0").ops[..], [Op::Draw { kind: Draw::Cycles, width: 64, .. }]));
    assert!(matches!(lift("mrs x0, dczid_el0").ops[..], [Op::Copy { from: Operand::Constant(0x14), .. }]));
}

#[test]
fn what_is_refused_is_named() {
    let names = [
        ("dc zva, x0", "dc zva (0xd50b7420)"),
        ("mrs x0, midr_el1", "mrs midr_el1"),
        ("cntb x0", "an SVE instruction"),
        ("irg x0, x1", "memory tagging"),
        ("retaa", "pointer authentication"),
        ("aese v0.16b, v1.16b", "aes"),
        ("sha256h q0, q1, v2.4s", "sha1 or sha256"),
        ("fadd h0, h1, h2", "half-precision arithmetic"),
        ("frsqrte v0.4s, v1.4s", "frecpe or frsqrte"),
        // ldr x0, [x0], #8
        (".inst 0xf8408400", "ldr or str"),
    ];
    for (text, expected) in names {
        let block = lift(text);
        assert!(matches!(&block.exit, Exit::Unsupported(name) if name.starts_with(expected)), "{block:?}");
    }
}

#[test]
fn any_bytes_give_a_block() {
    let (processor, mut rng) = (processor(Architecture::AArch64), fastrand::Rng::with_seed(8));
    for _ in 0..100_000 {
        let code: Vec<u8> = (0..rng.usize(..12)).map(|_| rng.u8(..)).collect();
        let block = processor.lift(&code, Mode(0), &|_| false);
        assert!(usize::from(block.length) <= code.len());
        assert_eq!(block.exit == Exit::Truncated, code.len() < 4);
    }
}
