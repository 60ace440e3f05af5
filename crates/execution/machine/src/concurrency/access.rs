//! What the interpreter does about loads, stores and fences while other threads share its memory.

use surely_ir::{Order, Strength};
use surely_model::ReasonKind;

use super::log::{Head, Phase};
use super::{Resource, Span};
use crate::{Base, Engine, Machine, Result, Stop, Value};

/// Makes an instruction's access. If that races it is a head, which a step has only at its start.
#[cold]
pub(crate) fn access<T>(
    machine: &mut Machine,
    engine: &mut Engine<'_>,
    mut address: Value,
    length: u8,
    make: impl FnOnce(&mut Machine, &mut Engine<'_>, Value) -> Result<T>,
) -> Result<T> {
    let code = machine.cpu.pc.base;
    let log = machine.memory.pages.log_mut().expect("only a shared memory is logged");
    log.begin_instruction(code);
    if log.is_muted {
        return make(machine, engine, address);
    }
    let (space, is_in_head) = (log.space, log.phase == Phase::Head);
    if address.as_address().is_none() {
        let (base, races) = (engine.world.split(address).0, &log.races);
        let may_race = |resource| base == Base::ABSOLUTE || resource == Resource::Memory(space, base);
        if is_in_head || races.resources().any(may_race) {
            address = machine.exact_if_possible(engine, address)?;
        }
    }
    let is_racy = machine.memory.pages.log().zip(address.as_address()).is_some_and(|(log, start)| {
        !is_in_head && log.races.is_racy(Span::bytes(space, start, length.into()))
    });
    if is_racy {
        begin_head(machine, engine, Strength::RELAXED)?;
    }
    let result = make(machine, engine, address);
    machine.cpu.is_fenced &= result.is_err();
    if is_racy {
        end_head(machine, result.is_ok());
    }
    result
}

/// At a mark of an atomic instruction, or at a fence.
#[cold]
pub(crate) fn order(machine: &mut Machine, engine: &Engine<'_>, order: Order) -> Result<()> {
    let code = machine.cpu.pc.base;
    let Some(log) = machine.memory.pages.log_mut().filter(|it| it.is_shared() && it.loader != Some(code))
    else {
        return Ok(());
    };
    match order {
        Order::Begin(strength) => begin_head(machine, engine, strength)?,
        Order::Resume(_) if !log.head.is_instruction => {
            let what = "an exclusive store that does not directly follow its load";
            return Err(ReasonKind::Unsupported(what.into()).into());
        }
        Order::Resume(strength) => {
            let both = log.head.strength.with(strength);
            log.head.strength = Strength { is_sequential: both.acquires && both.releases, ..both };
            log.phase = Phase::Head;
        }
        Order::NonTemporal => return Err(ReasonKind::WeakMemory.into()),
        Order::End => end_head(machine, true),
        Order::Fence(strength) => {
            log.head.strength.acquires |= strength.acquires && log.is_after_head;
            log.fences = log.fences.with(strength);
            machine.cpu.is_fenced |= strength.releases;
        }
    }
    Ok(())
}

fn begin_head(machine: &mut Machine, engine: &Engine<'_>, own: Strength) -> Result<()> {
    let is_trusted = machine.is_in_c_library();
    let is_ordered = is_trusted || engine.world.processor.has_total_store_order();
    let given = Strength { acquires: is_ordered, releases: is_ordered || machine.cpu.is_fenced, ..own };
    let log = machine.memory.pages.log_mut().expect("only a shared memory is logged");
    if log.phase == Phase::Tail {
        return Err(Stop::Yield);
    }
    (log.phase, log.head) =
        (Phase::Head, Head { strength: own.with(given), is_instruction: true, is_trusted });
    Ok(())
}

/// An access that has not been made starts again, and is then the head once more.
fn end_head(machine: &mut Machine, is_made: bool) {
    if let Some(log) = machine.memory.pages.log_mut() {
        (log.phase, log.is_after_head) = (if is_made { Phase::Tail } else { Phase::Start }, is_made);
    }
}
