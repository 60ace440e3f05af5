//! Between the characters of a path in memory, some of which may be luck, and the names in the tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use surely_machine::{ABSTRACT, BASE, LUCK, Quantity, Stop, Value, tag};
use surely_model::Source;
use surely_term::Tags;

use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::kernel::vfs::{Id, Listing, Name, Temporaries, is_of_kernel};
use crate::kernel::{Errno, Kernel, Reply};

const PATH_MAX: u64 = 4096;
const VARYING: &str = "a file name that varies from run to run";

/// The path at a pointer. It may vary by temporary names, the order of a folder, process ids, clocks and random bytes.
pub fn load_path(guest: &mut Guest, kernel: &mut Kernel, pointer: Value) -> Reply<Vec<u8>> {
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
fn exact_character(guest: &mut Guest, kernel: &mut Kernel, byte: Value) -> Result<Value, Stop> {
    let (world, temporaries) = (guest.world, &kernel.tree.temporaries);
    let byte = guest.machine.fixed(world, byte);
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
    if let Some(byte) = guest.only_byte(byte)? {
        return Ok(Value::Number(byte.into()));
    }
    let tags = |&var: &_| world.terms.variable(var).tags;
    let unique = ABSTRACT | tag(Source::Pid) | tag(Source::Time) | tag(Source::Random);
    // A name that may be any text would fork on every character.
    let is_text =
        |tags: Tags| !tags.intersects(LUCK) || tags.intersects(tag(Source::Env)) && !tags.intersects(BASE);
    if others.iter().map(tags).any(is_text) || !others.iter().map(tags).any(|it| it.intersects(unique)) {
        return unsupported(VARYING);
    }
    for special in [0, b'/', b'.'] {
        if guest.decide(world.is(byte, special))? {
            return Ok(Value::Number(special.into()));
        }
    }
    // Doing this again after a fork changes nothing.
    kernel.tree.temporaries.add_computed(byte);
    Ok(byte)
}

fn is_always(guest: &mut Guest, condition: Value) -> Result<bool, Stop> {
    Ok(guest.machine.witness(guest.engine, condition) != 0 && guest.only_byte(condition)? == Some(1))
}

fn are_same(kernel: &Kernel, names: [&Name; 2]) -> Value {
    let (world, [one, other]) = (kernel.world, names.map(|name| kernel.spell(name)));
    let pairs = one.iter().zip(&other).map(|(&a, &b)| world.equal(8, a, b));
    pairs.fold((one.len() == other.len()).into(), |all, this| world.both(all, this))
}

/// The name in a folder that is the same as one, where either was computed from luck. It forks on each that may be.
fn namesake(guest: &mut Guest, kernel: &Kernel, folder: Id, name: &Name) -> Result<Option<Name>, Stop> {
    let (given, is_computed) = (&kernel.linux.settings.given, Temporaries::is_computed(name));
    let may_be_same =
        |other: &&Name| is_computed || Temporaries::is_computed(other) && !Temporaries::is_in(name);
    let mut others: Vec<Name> =
        kernel.tree.changes_in(folder).map(|it| it.0).filter(may_be_same).cloned().collect();
    if others.contains(name) {
        return Ok(Some(Arc::clone(name)));
    }
    let listing = is_computed.then(|| kernel.node(folder).folder().map(|it| it.listing)).flatten();
    if let Some(listing) = listing {
        let path = given.path(folder);
        let names =
            (listing == Listing::Plain && !is_of_kernel(&path)).then(|| given.names(folder)).flatten();
        let Some(mut names) = names else { return unsupported(VARYING) };
        names.sort_unstable();
        others.extend(names);
    }
    for other in others {
        if guest.decide(are_same(kernel, [name, &other]))? {
            return Ok(Some(other));
        }
    }
    if listing.is_some() && matches!(folder, Id::Given(_)) {
        let pattern: Vec<u8> =
            kernel.spell(name).iter().map(|it| it.as_number().map_or(b'?', |it| it as u8)).collect();
        given.consulted.note_absent(given.path(folder).join(OsStr::from_bytes(&pattern)));
    }
    Ok(None)
}

/// The name by which a folder knows one: another that luck makes the same, or the temporary name that the program has
/// spelled out by branching on its characters, or else the name itself.
pub fn respell(guest: &mut Guest, kernel: &Kernel, folder: Id, name: Name) -> Result<Name, Stop> {
    let tree = &kernel.tree;
    if let Some(same) = namesake(guest, kernel, folder, &name)? {
        return Ok(same);
    }
    if tree.temporaries.characters().is_empty() || Temporaries::is_in(&name) {
        return Ok(name);
    }
    let random = tree.changes_in(folder).map(|(other, _)| other).filter(|other| Temporaries::is_in(other));
    for other in random.map(Arc::clone).collect::<Vec<Name>>() {
        if is_always(guest, are_same(kernel, [&other, &name]))? {
            return Ok(other);
        }
    }
    Ok(name)
}

pub fn write_characters(guest: &mut Guest, pointer: Value, characters: &[Value]) -> Result<(), Stop> {
    guest.write_fields(pointer, &characters.iter().map(|&character| (character, 1)).collect::<Vec<_>>())
}
