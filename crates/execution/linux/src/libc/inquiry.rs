//! What a model must ask the C library: where `errno` is, and which locale is in force.
//!
//! Both are thread-local, at offsets that the loader picks. So the library's own accessor runs, on a copy of
//! the machine that is then dropped.

use imbl::OrdMap;
use surely_machine::{Address, Event, Value};

use crate::guest::{Guest, Stub};

/// An accessor or a resolver takes a few dozen instructions, and a string function on a short example some hundreds.
const MOST_STEPS: u64 = 2_000;

/// What an accessor returns, unless the library was linked without it.
pub fn inquire(guest: &mut Guest, accessor: &str) -> Option<Value> {
    result_of(guest, guest.neighbour(accessor)?)
}

/// What a short function with no arguments returns.
pub fn result_of(guest: &mut Guest, function: Address) -> Option<Value> {
    result_with(guest, function, &[])
}

/// The same for one with no more arguments than the function that is about to start.
pub fn result_with(guest: &mut Guest, function: Address, arguments: &[Value]) -> Option<Value> {
    let mut machine = guest.machine.fork();
    let copy = &mut guest.on(&mut machine);
    for (index, &argument) in arguments.iter().enumerate() {
        copy.set_argument(index, argument).ok()?;
    }
    run_alone(copy, function, &OrdMap::new())
}

/// Runs a short function with no model, on a copy that is of no further use. `choices` lead from decoys to real code.
pub fn run_alone(copy: &mut Guest, function: Address, choices: &OrdMap<Address, Address>) -> Option<Value> {
    let (back, limit) = (copy.stub(Stub::Return), copy.machine.steps() + MOST_STEPS);
    copy.set_return_address(back).ok()?;
    copy.jump_to_function(function);
    loop {
        match copy.engine.aside(|engine| copy.machine.run(engine, limit)).ok()? {
            Event::LeftLibrary(_) => copy.machine.leave_library(),
            Event::Hook(_) => match choices.get(&copy.machine.pc()) {
                Some(&choice) => copy.jump_to_function(choice),
                None => copy.machine.pass_hook(),
            },
            Event::StrangeTarget(target) if target == back => {
                return Some(copy.machine.get(copy.linux.registers.result));
            }
            _ => return None,
        }
    }
}

pub fn errno_address(guest: &mut Guest) -> Option<Address> {
    if let Some(address) = inquire(guest, "__errno_location") {
        return address.as_address();
    }
    // A static program may lack the accessor. Its symbols tell how far `errno` is from another variable.
    let offset = |name| guest.linux.settings.image.symbols_named(name).pop().map(|symbol| symbol.address);
    let distance = offset("errno")?.wrapping_sub(offset("__libc_tsd_CTYPE_B")?);
    Some(inquire(guest, "__ctype_b_loc")?.as_address()?.plus(distance))
}
