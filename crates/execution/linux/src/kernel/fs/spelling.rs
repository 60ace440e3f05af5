//! Between the characters of a path in memory, some of which may be luck, and the names in the tree.

use std::sync::Arc;

use surely_machine::{Quantity, Stop, Value};

use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::kernel::vfs::{Id, Name, Temporaries};
use crate::kernel::{Errno, Kernel, Reply};

const PATH_MAX: u64 = 4096;

/// The path at a pointer. It may vary only by temporary names and by the order of a folder.
pub fn load_path(guest: &mut Guest, kernel: &Kernel, pointer: Value) -> Reply<Vec<u8>> {
    let mut path = Vec::new();
    for index in 0..PATH_MAX {
        match guest.load_field(pointer, index, 1).and_then(|byte| exact_character(guest, kernel, byte))? {
            ZERO => return Ok(path),
            Value::Number(byte) => path.push(byte as u8),
            random => path.extend(kernel.tree.temporaries.write(random).into_iter().flatten()),
        }
    }
    Err(Errno::NameTooLong.into())
}

/// The number or the character of a temporary name that a byte is in all runs.
fn exact_character(guest: &mut Guest, kernel: &Kernel, byte: Value) -> Result<Value, Stop> {
    let (world, temporaries) = (guest.world, &kernel.tree.temporaries);
    if byte.as_number().is_some() || temporaries.characters().contains(&byte) {
        return Ok(byte);
    }
    let variables = world.terms.vars(&[world.term(byte, 8)]);
    let is_order = |&var: &_| world.origin(var).is_some_and(|it| it.quantity == Quantity::FolderOrder);
    let (orders, others): (Vec<_>, Vec<_>) = variables.into_iter().partition(is_order);
    if others.is_empty() {
        return guest.concretize(byte, 8).map(Value::Number);
    }
    for order in orders {
        guest.concretize(world.value(world.terms.var(order)), 32)?;
    }
    for &known in temporaries.characters().iter().filter(|known| known.as_number().is_none()) {
        if is_always(guest, world.equal(8, byte, known))? {
            return Ok(known);
        }
    }
    match guest.only_byte(byte)? {
        Some(byte) => Ok(Value::Number(byte.into())),
        None => unsupported("a file name that varies from run to run"),
    }
}

fn is_always(guest: &mut Guest, condition: Value) -> Result<bool, Stop> {
    let world = guest.world;
    let is_so_in_one =
        guest.machine.constraints.model().evaluate(&world.terms, world.term(condition, 1)) != 0;
    Ok(is_so_in_one && guest.only_byte(condition)? == Some(1))
}

/// The temporary name in a folder that the program has spelled out by branching on its characters, or else
/// the name itself.
pub fn respell(guest: &mut Guest, kernel: &Kernel, folder: Id, name: Name) -> Result<Name, Stop> {
    let (world, tree) = (guest.world, &kernel.tree);
    if tree.temporaries.characters().is_empty() || Temporaries::is_in(&name) {
        return Ok(name);
    }
    let random = tree.changes_in(folder).map(|(other, _)| other).filter(|other| Temporaries::is_in(other));
    let (random, plain): (Vec<Name>, _) = (random.map(Arc::clone).collect(), kernel.spell(&name));
    for other in random {
        let characters = kernel.spell(&other);
        let pairs = characters.iter().zip(&plain).map(|(&a, &b)| world.equal(8, a, b));
        let is_same = pairs.fold(Value::Number(1), |all, this| world.both(all, this));
        if characters.len() == plain.len() && is_always(guest, is_same)? {
            return Ok(other);
        }
    }
    Ok(name)
}

pub fn write_characters(guest: &mut Guest, pointer: Value, characters: &[Value]) -> Result<(), Stop> {
    guest.write_fields(pointer, &characters.iter().map(|&character| (character, 1)).collect::<Vec<_>>())
}
