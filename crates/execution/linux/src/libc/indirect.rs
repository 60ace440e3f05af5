//! Functions that the C library picks as it loads.
//!
//! Their code has no name, so a resolver is made to return an address just past its own. That decoy
//! is hooked instead, and leads on to a model or to what the resolver really chose.

use surely_image::Machine;
use surely_machine::{Address, Stop, Value};

use super::Libc;
use super::string::{model_for, string_function};
use crate::guest::{Continuation, Guest, unsupported};
use crate::trap::Trap;

/// How far a decoy lies from its resolver: the least distance at which an instruction can always start.
pub(crate) fn decoy_distance(machine: Machine) -> u64 {
    match machine {
        Machine::X86 | Machine::X86_64 => 1,
        Machine::RiscV64 => 2,
        Machine::Arm | Machine::AArch64 => 4,
    }
}

/// At the resolver of a modelled function, whose choice matters only to a call that C leaves undefined.
pub fn skip_resolver(guest: &mut Guest) -> Result<(), Stop> {
    guest.return_value(decoy_here(guest).into())
}

fn decoy_here(guest: &Guest) -> Address {
    guest.pointer_ahead(decoy_distance(guest.linux.machine()))
}

/// The resolver of the modelled function that is about to start, if that is an indirect one.
pub(super) fn modelled_resolver(guest: &Guest) -> Option<Address> {
    let back = decoy_distance(guest.linux.machine()).wrapping_neg();
    let (known, offset) = guest.object_at(guest.machine.pc())?;
    let hook = known.file.hooks.get(&offset.wrapping_add(back))?;
    matches!(Trap::of(*hook).0, Trap::ModelledResolver | Trap::Resolver)
        .then(|| guest.pointer_ahead(0).plus(back))
}

/// At any other resolver: has it run, to learn its choice.
pub fn start_resolver(guest: &mut Guest) -> Result<(), Stop> {
    guest.call(guest.pointer_ahead(0), &[], Continuation::Resolver(decoy_here(guest)))?;
    guest.machine.pass_hook();
    Ok(())
}

/// Whether the machine is at a decoy only because its resolver's first instruction is that short.
pub fn is_within_resolver(guest: &Guest) -> bool {
    let then = guest.suspended.last().map(|call| call.then);
    matches!(then, Some(Continuation::Resolver(decoy)) if guest.code_at(decoy) == guest.machine.pc())
}

/// Swaps a resolver's choice for its decoy.
pub fn swap_choice(guest: &mut Guest, libc: &mut Libc, decoy: Address, choice: Value) -> Result<(), Stop> {
    guest.resume();
    let (back, hooked) = (guest.return_address()?, guest.code_at(decoy));
    libc.choices.extend(choice.as_address().map(|choice| (hooked, choice)));
    guest.machine.set(guest.linux.registers.result, decoy.into());
    guest.skip_call(back);
    Ok(())
}

/// At a decoy: goes on to the function.
pub fn follow_decoy(guest: &mut Guest, libc: &mut Libc) -> Result<(), Stop> {
    let Some(&choice) = libc.choices.get(&guest.machine.pc()) else {
        return unsupported("a function whose resolver chooses differently from run to run");
    };
    match model_for(guest, libc, choice)? {
        Some(call) => return string_function(guest, libc, call),
        None => guest.jump_to_function(choice),
    }
    Ok(())
}
