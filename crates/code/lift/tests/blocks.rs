//! The shapes of blocks that the machine's speed rests on, and what no comparison with a processor shows.

use surely_ir::BinaryOp::{self, *};
use surely_ir::{Block, Draw, Exit, Fault, Mode, Op, Operand, Processor, Slot, Transfer};
use surely_lift::Architecture::{self, X86, X86_64};
use surely_lift::{Cpu, Level, processor, processor_like};

fn lift(architecture: Architecture, hex: &str) -> Block {
    let code: Vec<u8> = hex.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
    processor(architecture).lift(&code, Mode(0), &|_| false)
}

fn register(name: &str) -> Slot {
    processor(X86_64).register(name).unwrap()
}

fn arithmetic(block: &Block) -> Vec<(BinaryOp, u8)> {
    let binary = |op: &Op| if let Op::Binary { op, width, .. } = *op { Some((op, width)) } else { None };
    block.ops.iter().filter_map(binary).collect()
}

#[test]
fn a_condition_is_one_comparison() {
    let [a, b] = ["rdi", "rsi"].map(|name| Operand::Slot(register(name)));
    let zero = Operand::Constant(0);
    let (compare, test) = ("48 39 f7", "48 85 ff");
    for (setter, jump, expected) in [
        (compare, "72", (Less, a, b)),
        (compare, "73", (LessOrEqual, b, a)),
        (compare, "74", (Equal, a, b)),
        (compare, "75", (NotEqual, a, b)),
        (compare, "76", (LessOrEqual, a, b)),
        (compare, "77", (Less, b, a)),
        (compare, "7c", (SignedLess, a, b)),
        (compare, "7d", (SignedLessOrEqual, b, a)),
        (compare, "7e", (SignedLessOrEqual, a, b)),
        (compare, "7f", (SignedLess, b, a)),
        (test, "74", (Equal, a, zero)),
        (test, "78", (SignedLess, a, zero)),
        (test, "7e", (SignedLessOrEqual, a, zero)),
        (test, "7f", (SignedLess, zero, a)),
    ] {
        let block = lift(X86_64, &format!("{setter} {jump} 10"));
        let Op::Binary { op, left, right, .. } = block.ops[0] else { panic!("{block:?}") };
        assert_eq!((op, left, right), expected);
        assert!(block.ops[1..].iter().all(|op| matches!(op, Op::Copy { .. })), "{block:?}");
        assert!(!block.needs_flags);
    }
}

#[test]
fn an_epilogue_moves_the_stack_once_and_computes_no_flag() {
    // add rsp, 8; pop rbx; ret
    let block = lift(X86_64, "48 83 c4 08 5b c3");
    let stack = Operand::Slot(register("rsp"));
    assert_eq!(block.ops[0], Op::Load { to: register("rbx"), bytes: 8, address: stack, displacement: 8 });
    assert_eq!((arithmetic(&block), block.ops.len()), (vec![(Add, 64)], 4));
    assert!(block.deferred.is_some() && !block.needs_flags);
    assert!(matches!(block.exit, Exit::Indirect { transfer: Transfer::Return, .. }));
}

#[test]
fn an_unused_load_stays() {
    // mov rax, [rdi]; xor eax, eax
    assert!(matches!(lift(X86_64, "48 8b 07 31 c0").ops[0], Op::Load { .. }));
}

#[test]
fn a_pointer_passes_through_vector_registers_whole() {
    // movq xmm0, rdi; movhps xmm0, [rsi]; pshufd xmm1, xmm0, 0x4e; movups [rdx], xmm1
    let block = lift(X86_64, "66 48 0f 6e c7 0f 16 06 66 0f 70 c8 4e 0f 11 0a");
    let is_move =
        |op: &Op| matches!(op, Op::Copy { .. } | Op::Load { bytes: 8, .. } | Op::Store { bytes: 8, .. });
    assert!(block.ops.iter().all(is_move), "{block:?}");
}

#[test]
fn division_is_no_wider_than_it_must_be() {
    // xor edx, edx; div rcx
    assert!(arithmetic(&lift(X86_64, "31 d2 48 f7 f1")).contains(&(Divide, 64)));
    // cdq; idiv ecx
    assert!(arithmetic(&lift(X86_64, "99 f7 f9")).contains(&(SignedDivide, 32)));
    // cqo; idiv rcx
    assert!(arithmetic(&lift(X86_64, "48 99 48 f7 f9")).contains(&(SignedDivide, 64)));
    // div ecx
    assert!(arithmetic(&lift(X86_64, "f7 f1")).contains(&(Divide, 64)));
}

#[test]
fn a_call_to_the_next_instruction_is_only_a_push() {
    // call +0; pop ebx; call +16
    let block = lift(X86, "e8 00 00 00 00 5b e8 10 00 00 00");
    assert!(block.ops.iter().any(|op| matches!(op, Op::Here { distance: 5, .. })));
    assert_eq!(block.exit, Exit::Direct { transfer: Transfer::Call, distance: 27 });
}

#[test]
fn system_calls_leave_the_flags_alone() {
    let block = lift(X86_64, "0f 05 90");
    assert_eq!((&block.exit, block.length, block.needs_flags), (&Exit::SystemCall, 2, false));
    assert!(block.ops.contains(&Op::Here { to: register("rcx"), distance: 2 }));
    assert!(block.ops.contains(&Op::Draw { to: register("r11"), width: 64, kind: Draw::Undefined }));
    // mov gs, eax; int 0x80
    assert_eq!(lift(X86, "8e e8 cd 80").exit, Exit::SystemCall);
    assert_eq!(lift(X86_64, "cd 80").exit, Exit::Unsupported("int".into()));
}

#[test]
fn what_stands_alone_ends_the_block_before_it() {
    let next = Exit::Direct { transfer: Transfer::Jump, distance: 0 };
    for (hex, exit) in [
        ("f3 0f 53 c1", Exit::Unsupported("rcpss".into())),
        ("d9 fe", Exit::Unsupported("fsin".into())),
        ("0f 2a c0", Exit::Unsupported("cvtpi2ps".into())),
        ("06 00 00 00", Exit::Unsupported("an unknown encoding".into())),
        ("f4", Exit::Fault(Fault::Protection)),
        ("f3 aa", next),
        ("b8 01 02", Exit::Truncated),
        ("48", Exit::Truncated),
    ] {
        assert_eq!(lift(X86_64, hex).exit, exit);
        let before = lift(X86_64, &format!("90 {hex}"));
        assert!(before.ops.is_empty() && before.deferred.is_none());
        assert_eq!(before.exit, Exit::Direct { transfer: Transfer::Jump, distance: 1 });
    }
}

#[test]
fn an_instruction_past_the_level_is_illegal() {
    let exit = |level, hex: &str| {
        let code: Vec<_> = hex.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
        processor_like(X86_64, Some(Cpu::Typical(level))).lift(&code, Mode(0), &|_| true).exit
    };
    for (hex, first) in [
        ("66 0f fe c1", Some(Level::Baseline)), // paddd
        ("f3 0f bc c1", Some(Level::Baseline)), // tzcnt, or else bsf
        ("f3 0f b8 c1", Some(Level::V2)),       // popcnt
        ("66 0f 3a 63 c1 00", Some(Level::V2)), // pcmpistri
        ("c5 fd fe c1", Some(Level::V3)),       // vpaddd
        ("0f 38 f0 03", Some(Level::V3)),       // movbe
        ("66 0f 3a 44 c1 00", None),            // pclmulqdq
        ("62 f1 7d 48 fe c1", None),            // vpaddd zmm0
    ] {
        for level in [Level::Baseline, Level::V2, Level::V3] {
            let is_illegal = exit(level, hex) == Exit::Fault(Fault::Illegal);
            assert_eq!(is_illegal, first.is_none_or(|first| level < first), "{hex} at {level:?}");
        }
    }
    assert!(matches!(lift(X86_64, "62 f1 7d 48 fe c1").exit, Exit::Optional(_)));
}

#[test]
fn any_bytes_give_a_block() {
    let mut rng = fastrand::Rng::with_seed(1);
    let processors: [Box<dyn Processor>; 2] = [X86_64, X86].map(processor);
    let leads = [0x0f, 0x0f, 0x66, 0xf2, 0xf3, 0xf0, 0x48, 0x67, 0xc4, 0xc5, 0x62];
    for _ in 0..50_000 {
        let byte = |rng: &mut fastrand::Rng| {
            if rng.u8(..3) == 0 { leads[rng.usize(..leads.len())] } else { rng.u8(..) }
        };
        let code: Vec<u8> = (0..rng.usize(..40)).map(|_| byte(&mut rng)).collect();
        for processor in &processors {
            let block = processor.lift(&code, Mode(0), &|_| false);
            assert!(usize::from(block.length) <= code.len() && !block.instructions.is_empty(), "{code:x?}");
            assert!(block.length > 0 || block.exit == Exit::Truncated, "{code:x?}");
        }
    }
}

/// The direct decoder leaves an instruction with the idle prefix `es` to the specification. The comparison with the
/// processor has both kinds, and shows that their results are right.
#[test]
fn the_direct_decoder_gives_the_accesses_of_the_specification_in_as_few_operations() {
    let mut rng = fastrand::Rng::with_seed(1);
    let outline = |block: &Block| {
        let access = |op: &Op| match *op {
            Op::Load { bytes, .. } => Some(format!("load {bytes}")),
            Op::Store { bytes, .. } => Some(format!("store {bytes}")),
            Op::FaultIf { fault, .. } => Some(format!("{fault:?}")),
            _ => None,
        };
        let exit = match block.exit {
            Exit::Indirect { transfer, .. } => format!("{transfer:?}"),
            Exit::Branch { taken, not_taken, .. } => format!("{taken} {not_taken}"),
            ref exit => format!("{exit:?}"),
        };
        let accesses: Vec<_> = block.ops.iter().filter_map(access).collect();
        (block.length, exit, accesses, block.needs_flags, block.deferred.is_some())
    };
    let mut compared = 0;
    for architecture in [X86_64, X86] {
        let processor = processor(architecture);
        for round in 0..60_000 {
            let mut code = [&[][..], &[], &[0x66], &[0xf3]][rng.usize(..4)].to_vec();
            code.extend((architecture == X86_64 && rng.bool()).then(|| rng.u8(0x40..0x50)));
            code.extend((round & 0x100 != 0).then_some(0x0f));
            code.push(round as u8);
            if matches!(round & 0x1ff, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3)
                || architecture == X86_64 && round & 0x1f0 == 0x40
            {
                continue;
            }
            code.extend(std::iter::repeat_with(|| rng.u8(..)).take(12));
            let lift = |first, end| processor.lift(&[&[first], &code[..]].concat(), Mode(0), &|at| at >= end);
            let (direct, specified) = (lift(0x90, 2), lift(0x26, 0));
            // What stands alone has not followed the `nop`.
            if direct.length > 1 && !matches!(specified.exit, Exit::Unsupported(_)) {
                assert_eq!(outline(&direct), outline(&specified), "{architecture:?} {code:02x?}");
                // For the flags, `test ah, al` saves its result, where the specification saves just `eax`.
                assert!(direct.ops.len() <= specified.ops.len() + 2, "{direct:?}\n{specified:?}");
                compared += 1;
            }
        }
    }
    assert!(compared > 30_000, "{compared}");
}
