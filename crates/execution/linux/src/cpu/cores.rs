//! What tells one core from another. Which of them runs the process is luck.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use surely_lift::Cpu;
use surely_machine::{Stop, Unknown, Value};
use surely_model::ReasonKind;

use crate::guest::{Guest, Operations, ZERO};
use crate::kernel::current_processor;

/// This machine's APIC ids, by the kernel's numbers for its processors.
fn apic_ids() -> &'static BTreeMap<u32, u32> {
    static IDS: OnceLock<BTreeMap<u32, u32>> = OnceLock::new();
    IDS.get_or_init(|| {
        let text = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let field = |record: &str, name: &str| {
            record.lines().find_map(|line| line.strip_prefix(name)?.split(':').nth(1)?.trim().parse().ok())
        };
        let ids = |record| field(record, "processor").zip(field(record, "initial apicid"));
        text.split("\n\n").filter_map(ids).collect()
    })
}

/// Where this machine does not say otherwise, it is the processor's number.
fn apic_id(guest: &mut Guest, cpu: Cpu) -> Value {
    let (world, number) = (guest.world, current_processor(guest));
    if matches!(cpu, Cpu::Typical(_)) {
        return number;
    }
    apic_ids().iter().filter(|(its, id)| its != id).fold(number, |otherwise, (&its, &id)| {
        let is_it = world.equal(32, number, u64::from(its));
        world.select(32, is_it, Value::Number(id.into()), otherwise)
    })
}

/// The bits of a leaf of `cpuid` that depend on the core.
pub(super) fn identity(guest: &mut Guest, cpu: Cpu, leaf: u32) -> Result<[Value; 4], Stop> {
    let world = guest.world;
    Ok(match (cpu.core_bits(leaf), cpu.differs_by_kind(leaf)) {
        ([0, 0, 0, 0], false) => [ZERO; 4],
        ([0, 0xff00_0000, 0, 0], false) => {
            let id = world.extract(apic_id(guest, cpu), 0, 8);
            [ZERO, world.concat(id, ZERO, 24, 32), ZERO, ZERO]
        }
        ([0, 0, 0, u32::MAX], false) => [ZERO, ZERO, ZERO, apic_id(guest, cpu)],
        _ => return Err(ReasonKind::CoresDiffer { leaf }.into()),
    })
}

/// What the kernel leaves for `rdtscp` and `rdpid` to read.
pub fn number_and_node(guest: &mut Guest) -> Value {
    static HAS_NODES: OnceLock<bool> = OnceLock::new();
    let has_nodes = || std::fs::read("/sys/devices/system/node/online").is_ok_and(|list| list != b"0\n");
    let node = match HAS_NODES.get_or_init(has_nodes) {
        true => guest.machine.fresh(Unknown::Undefined, 10),
        false => ZERO,
    };
    guest.world.concat(node, guest.world.extract(current_processor(guest), 0, 12), 12, 22)
}
