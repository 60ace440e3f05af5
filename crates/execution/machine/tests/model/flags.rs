//! Flags, which are computed only when something reads them.

use std::sync::Arc;

use surely_ir::Slot;
use surely_lift::Architecture;
use surely_machine::{
    Access, Address, Base, Content, Engine, File, Machine, Memory, PAGE, Segment, Value, World,
};

use crate::runs;

/// `ucomisd xmm0, xmm1`, and a jump to itself.
const CODE: [u8; 6] = [0x66, 0x0f, 0x2e, 0xc1, 0xeb, 0xfa];

fn flags_after_comparing(world: &World, is_interrupted: bool) -> Vec<Value> {
    let (bytes, mut memory) = (Arc::new(CODE), Memory::default());
    let file = File {
        id: 0,
        bytes,
        hooks: <_>::default(),
        is_library: false,
        is_c_library: false,
        exceptions: Vec::new(),
    };
    let code = Content::File { file: Arc::new(file), shift: 0, end: CODE.len() as u64 };
    memory.map(world, Base::ABSOLUTE, Segment::new(0..PAGE, Access { execute: true, ..Access::READ }, code));
    let mut machine = Machine::new(world, memory, Address { base: Base::ABSOLUTE, offset: 0 });
    let registers = || (0..=u8::MAX).map(Slot).zip(world.processor.registers());
    for (slot, register) in registers().filter(|(_, register)| register.name.starts_with("xmm")) {
        machine.set(slot, Value::Term(runs::input(world, &register.name, register.width)));
    }
    let mut engine = Engine::new(world, <_>::default());
    machine.run(&mut engine, 2).unwrap();
    if is_interrupted {
        engine.interrupt.raise();
    }
    let flags = registers().filter(|(_, register)| register.is_flag);
    flags.map(|(slot, _)| machine.register(&mut engine, slot)).collect()
}

#[test]
fn an_interrupt_does_not_change_them() {
    let world = World::new(surely_lift::processor(Architecture::X86_64), <_>::default());
    let flags = flags_after_comparing(&world, false);
    assert!(flags.iter().any(|flag| flag.as_number().is_none()));
    assert_eq!(flags_after_comparing(&world, true), flags);
}
