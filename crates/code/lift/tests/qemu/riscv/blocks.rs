//! What qemu cannot show: the kinds of exit, the shapes of blocks, and what is refused.

use surely_ir::{Block, Exit, Fault, Mode, Op, Transfer};
use surely_lift::{Architecture, processor};

use super::assemble;

fn lift(code: &[u8]) -> Block {
    processor(Architecture::RiscV64).lift(code, Mode(0), &|_| false)
}

#[test]
fn calls_returns_and_jumps_are_told_apart() {
    let kinds: [(Transfer, &[&str]); 3] = [
        (Transfer::Call, &["jal 1f; 1:", "jal t0, 1f; 1:", "jalr a5", "jalr ra", "jalr t0, ra"]),
        (Transfer::Return, &["ret", "jr t0"]),
        (Transfer::Jump, &["j 1f; 1:", "jr a5", "jalr t1, t3", "jal a0, 1f; 1:"]),
    ];
    for (expected, texts) in kinds {
        for text in texts {
            let (Exit::Direct { transfer, .. } | Exit::Indirect { transfer, .. }) =
                lift(&assemble(text)).exit
            else {
                panic!("{text}")
            };
            assert_eq!(transfer, expected, "{text}");
        }
    }
}

#[test]
fn far_calls_are_direct() {
    for (text, transfer) in
        [("auipc ra, 0x10; jalr -4(ra)", Transfer::Call), ("auipc t0, 0x10; jr -4(t0)", Transfer::Jump)]
    {
        assert_eq!(lift(&assemble(text)).exit, Exit::Direct { transfer, distance: 0xfffc });
    }
}

#[test]
fn two_shifts_become_one_extraction() {
    let block = lift(&assemble("slli a0, a1, 32; srli a0, a0, 32"));
    assert!(matches!(block.ops[..], [Op::Extract { low: 0, width: 32, .. }]), "{block:?}");
}

#[test]
fn traps_end_a_block() {
    let exits = [
        ("ecall", Exit::SystemCall),
        ("ebreak", Exit::Fault(Fault::Breakpoint)),
        ("unimp", Exit::Fault(Fault::Illegal)),
    ];
    for (text, exit) in exits {
        assert_eq!(lift(&assemble(&format!("{text}; nop"))).exit, exit);
    }
}

#[test]
fn any_bytes_give_a_block() {
    let (processor, mut rng) = (processor(Architecture::RiscV64), fastrand::Rng::with_seed(7));
    for _ in 0..30_000 {
        let code: Vec<u8> = (0..rng.usize(..12)).map(|_| rng.u8(..)).collect();
        let block = processor.lift(&code, Mode(0), &|_| false);
        assert!(usize::from(block.length) <= code.len());
        assert!(block.exit != Exit::Truncated || code.len() < 4);
    }
}
