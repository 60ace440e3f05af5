//! What qemu cannot show: the kinds of exit, the shapes of blocks, and what is refused.

use surely_ir::{BinaryOp, Block, Exit, Mode, Op, Transfer};
use surely_lift::{Architecture, processor};

use super::TARGET;

pub fn assemble(text: &str, is_thumb: bool) -> Vec<u8> {
    let set = if is_thumb { ".thumb" } else { ".arm" };
    TARGET.assemble(&format!(".syntax unified; .cpu cortex-a15; .fpu neon-vfpv4; {set}; {text}"))
}

fn lift(text: &str, is_thumb: bool) -> Block {
    processor(Architecture::Arm).lift(&assemble(text, is_thumb), Mode(is_thumb.into()), &|_| false)
}

#[test]
fn calls_returns_and_jumps_are_told_apart() {
    let kinds: [(Transfer, &[&str]); 3] = [
        (Transfer::Call, &["bl 1f; 1:", "blx r3", "blx lr"]),
        (Transfer::Return, &["bx lr", "mov pc, lr", "pop {pc}", "pop {r4, r8, pc}", "ldr pc, [sp], #4"]),
        (Transfer::Jump, &["b 1f; 1:", "bx r3", "mov pc, r3", "ldr pc, [r3]", "ldm r0, {r4, pc}"]),
    ];
    for (expected, texts) in kinds {
        for (text, is_thumb) in texts.iter().flat_map(|text| [(text, false), (text, true)]) {
            let exit = lift(text, is_thumb).exit;
            let (Exit::Direct { transfer, .. } | Exit::Indirect { transfer, .. }) = exit else {
                panic!("{text}")
            };
            assert_eq!(transfer, expected, "{text}");
        }
    }
}

#[test]
fn a_system_call_ends_its_block() {
    for (is_thumb, length) in [(false, 8), (true, 4)] {
        let block = lift("movs r7, #1; svc 0; nop", is_thumb);
        assert_eq!((block.exit, block.length), (Exit::SystemCall, length));
    }
}

#[test]
fn a_comparison_and_its_branch_become_one_operation() {
    for is_thumb in [false, true] {
        for (condition, expected) in [("lt", BinaryOp::SignedLess), ("hi", BinaryOp::Less)] {
            let block = lift(&format!("1: cmp r0, r1; b{condition} 1b"), is_thumb);
            let calculations: Vec<_> = block.ops.iter().filter(|op| !matches!(op, Op::Copy { .. })).collect();
            assert!(matches!(calculations[..], [Op::Binary { op, .. }] if *op == expected), "{block:?}");
            assert!(matches!(block.exit, Exit::Branch { taken: 0, .. }) && !block.needs_flags);
        }
    }
}

#[test]
fn only_conditional_accesses_end_a_block() {
    for (is_thumb, count) in [(false, 3), (true, 4)] {
        let block = lift("cmp r0, r1; itet lt; movlt r0, r1; addge r0, #1; ldrlt r0, [r2]", is_thumb);
        assert_eq!(block.instructions.len(), count);
        assert!(block.ops.iter().any(|op| matches!(op, Op::Select { .. })));
    }
}

#[test]
fn what_the_manual_leaves_open_is_refused() {
    let arm = [
        ("ldr r0, [r0], #4", 0xe490_0004_u32),
        ("ldm r0!, {r0, r1}", 0xe8b0_0003),
        ("ldrd r1, r2, [r0]", 0xe1c0_10d0),
        ("umull r0, r0, r1, r2", 0xe080_0291),
        ("add r0, pc, r1, lsl r2", 0xe08f_0211),
        ("subs pc, lr, #4", 0xe25e_f004),
        ("bkpt with a condition", 0x0120_0070),
    ];
    // An instruction's halves, and the mode.
    let thumb = [
        ("and.w r0, sp, r1", [0xea0d_u16, 0x0001], 1),
        ("pop.w {lr, pc}", [0xe8bd, 0xc000], 1),
        ("cbz in `it eq`", [0xb100, 0], 0x08 << 1 | 1),
        ("bx lr first in `itt eq`", [0x4770, 0], 0x04 << 1 | 1),
    ];
    let arm = arm.map(|(text, word)| (text, word.to_le_bytes().to_vec(), 0));
    let thumb = thumb.map(|(text, halves, mode)| (text, halves.map(u16::to_le_bytes).concat(), mode));
    for (text, code, mode) in arm.into_iter().chain(thumb) {
        let block = processor(Architecture::Arm).lift(&code, Mode(mode), &|_| false);
        assert!(matches!(block.exit, Exit::Unsupported(_)), "{text}");
    }
    for is_thumb in [false, true] {
        let exit = lift("vrecpe.f32 d0, d1", is_thumb).exit;
        assert!(matches!(&exit, Exit::Unsupported(name) if name.starts_with("vrecpe")), "{exit:?}");
    }
}

#[test]
fn any_bytes_in_any_mode_give_a_block() {
    let (processor, mut rng) = (processor(Architecture::Arm), fastrand::Rng::with_seed(7));
    for _ in 0..30_000 {
        let code: Vec<u8> = (0..rng.usize(..12)).map(|_| rng.u8(..)).collect();
        let block = processor.lift(&code, Mode(rng.u32(..) >> rng.u32(22..32)), &|_| false);
        assert!(usize::from(block.length) <= code.len());
        assert!(block.exit != Exit::Truncated || code.len() < 4);
    }
}
