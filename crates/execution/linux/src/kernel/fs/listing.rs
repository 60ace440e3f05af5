//! Listing a folder, whose order is luck.
//!
//! As a rule each record is a choice among the entries, so only a program that tells them apart forks. Sorting
//! such choices is slow, so a program that seems to sort gets a path for each order of a small folder. Other
//! loops over a modest folder are [summarised](crate::summary::folder_loop).

use std::sync::Arc;

use surely_image::Image;
use surely_machine::{Machine, Stop, Usage, Value};
use surely_model::{ReasonKind, Source};

use super::{folder_entries, inode_of, mark_read_through, usable_descriptor};
use crate::guest::{Field, Guest, Operations, ZERO};
use crate::kernel::vfs::{Id, LENGTH_AT, Listed, Name, Opening, Record};
use crate::kernel::{Errno, Kernel, Reply, require};
use crate::summary::folder_loop::{FolderLoop, MOST_ENTRIES};
use crate::{Linux, Reliance};

/// The most entries whose order can be luck.
const MOST_SHUFFLED: usize = 128;
/// The most for which each order can have a path.
const MOST_FORKED: usize = 6;
const COMPARATORS: [&str; 4] = ["alphasort", "alphasort64", "versionsort", "versionsort64"];
/// It returns records where they lie. In a 64-bit library it is `readdir` too.
const READDIR: [&str; 1] = ["readdir64"];

/// A function of the C library that lists folders, and can sort what it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lister {
    Scandir,
    Glob,
}

/// A guess from the program's symbols, on which only speed depends.
fn seems_to_sort(program: &Image) -> bool {
    mentions(program, &["sort", "scandir", "strcoll"])
}

fn mentions(program: &Image, parts: &[&str]) -> bool {
    let mut names = program.imported().chain(program.symbols().map(|symbol| symbol.name));
    names.any(|name| parts.iter().any(|part| name.contains(part)))
}

/// Whether the C library is at work for the program's own code. A return to another library is no event.
fn returns_to_program(linux: &Linux, machine: &Machine) -> bool {
    let mut callers = machine.calls().iter().rev().map(|call| call.return_to);
    let caller = callers.find(|&back| !linux.objects.is_c_library_at(machine, back));
    let caller = caller.and_then(|back| linux.objects.at(machine, back));
    caller.is_some_and(|(known, offset)| !known.file.is_library_at(offset))
}

/// Notes whether the function that is about to start shows its caller nothing of a folder's order.
pub fn note_lister(guest: &mut Guest, kernel: &mut Kernel, lister: Lister) -> Result<(), Stop> {
    /// `GLOB_NOSORT` and `GLOB_ALTDIRFUNC`.
    const SHOWING: u64 = 1 << 2 | 1 << 9;
    let hides_order = match lister {
        Lister::Glob => guest.argument(1)?.as_number().is_some_and(|flags| flags & SHOWING == 0),
        Lister::Scandir => {
            let (filter, comparator) = (guest.argument(2)?, guest.argument(3)?.as_address());
            filter == ZERO
                && comparator.is_some_and(|at| guest.linux.objects.is_in_any(guest.machine, at, &COMPARATORS))
        }
    };
    let call = guest.machine.calls().last().filter(|_| hides_order);
    kernel.tree.sorted_listing = call.map(|call| call.return_to);
    Ok(())
}

fn places_of(guest: &mut Guest, kernel: &mut Kernel, id: Id, count: usize) -> Result<Vec<Value>, Stop> {
    let sorted = kernel.tree.sorted_listing;
    if guest.machine.calls().iter().any(|call| Some(call.return_to) == sorted) {
        return Ok(vec![ZERO; count]);
    }
    if count > MOST_SHUFFLED && guest.world.stances.pin(Source::Files).is_none() {
        return Err(ReasonKind::LargeFolder(MOST_SHUFFLED).into());
    }
    let mut places = kernel.chance().places(id, count);
    if count <= MOST_FORKED && seems_to_sort(&guest.linux.settings.subject) {
        for place in &mut places {
            *place = Value::Number(guest.concretize(*place, 32)?);
        }
        kernel.tree.orders.insert(id, places.as_slice().into());
    }
    Ok(places)
}

fn list_folder(guest: &mut Guest, kernel: &mut Kernel, id: Id, parent: Id) -> Reply<Listed> {
    let dots = [(Name::from(*b"."), id), (Name::from(*b".."), parent)];
    let entries: Vec<(Name, Id)> = dots.into_iter().chain(folder_entries(guest, kernel, id)?).collect();
    let places = places_of(guest, kernel, id, entries.len())?;
    let record = |(name, id): (Name, Id)| Record {
        name: kernel.spell(&name),
        inode: inode_of(guest, kernel, id),
        type_code: kernel.node(id).type_code(),
    };
    Ok(Listed {
        records: entries.into_iter().map(record).collect(),
        order: kernel.chance().order(&places),
        places,
    })
}

/// For `readdir`, records are padded to the longest, which keeps their addresses out of luck. Each gets its
/// true length as it is returned. `scandir` copies them before that, so its records are never padded.
fn padding_of(guest: &mut Guest, listed: &Listed) -> Option<u64> {
    let lengths = listed.records.iter().map(Record::length);
    let is_fixed = listed.order.iter().all(|entry| entry.as_number().is_some());
    if is_fixed
        || lengths.clone().min() == lengths.clone().max()
        || !guest.is_serving(&READDIR)
        || mentions(&guest.linux.settings.subject, &["scandir"])
        || !returns_to_program(guest.linux, guest.machine)
    {
        return None;
    }
    let files = guest.linux.objects.all();
    let others = files.iter().filter(|known| known.file.is_library && !known.is_c_library);
    if others.filter_map(|known| known.image.as_ref()).any(|it| mentions(it, &["readdir", "scandir"])) {
        guest.linux.rely_on(
            "No shared library looks at `d_reclen` in a listing that the program's own code has begun.",
        );
    }
    lengths.max()
}

/// As a function of the C library returns to the program: if the result is a padded record, mends its length.
pub fn unpad_record(guest: &mut Guest, kernel: &mut Kernel) {
    let padded = &mut kernel.tree.padded;
    if padded.is_empty()
        || !guest.linux.objects.is_in_any(guest.machine, guest.machine.last_return(), &READDIR)
    {
        return;
    }
    let result = guest.machine.get(guest.linux.registers.result).as_address();
    if let Some(index) = padded.iter().position(|&(record, _)| Some(record) == result) {
        let (record, length) = padded.remove(index);
        guest.write(record.plus(LENGTH_AT), 2, length);
    }
}

/// What the program is told of the position after so many entries of a folder.
fn cookie_at(kernel: &Kernel, id: Id, listed: &Listed, position: u64) -> Value {
    let counts = [id.serial(), listed.order.len() as u64, position];
    kernel.world.unknown("position", &counts, kernel.world.width - 1, ReasonKind::FolderPosition)
}

/// Moves to the start of a folder, or to a position that the program has been told. The reply is that position.
pub fn seek_folder(
    guest: &mut Guest,
    kernel: &mut Kernel,
    number: u32,
    opening: &Opening,
    to: Option<Value>,
) -> Reply {
    let cookies = opening.listed.iter().flat_map(|listed| {
        (1..=listed.order.len() as u64).map(|position| cookie_at(kernel, opening.node, listed, position))
    });
    let told: Vec<Value> = [ZERO].into_iter().chain(cookies).collect();
    let Some(to) = to else { return Ok(told[guest.exact(opening.position, u64::MAX)? as usize]) };
    let is_meant = |&cookie: &Value| guest.world.equal(64, cookie, to) == Value::from(true);
    let Some(position) = told.iter().position(is_meant) else {
        require(!guest.is_negative(to)?, Errno::Invalid)?;
        return Err(Stop::from(ReasonKind::FolderPosition).into());
    };
    kernel.descriptors.change(number, |it| it.position = Value::Number(position as u64));
    Ok(told[position])
}

pub fn getdents(guest: &mut Guest, kernel: &mut Kernel, number: Value, buffer: Value, size: Value) -> Reply {
    let (number, opening) = usable_descriptor(guest, kernel, number)?;
    let node = kernel.node(opening.node);
    let parent = node.folder().ok_or(Errno::NotFolder)?.parent;
    require(node.links > 0, Errno::NoEntry)?;
    guest.linux.rely_on(Reliance::FileSystem);
    let (size, mut position) = (guest.int(size)?.max(0) as u64, guest.exact(opening.position, u64::MAX)?);
    let listed = match opening.listed.clone().filter(|_| position > 0) {
        Some(listed) => listed,
        None => Arc::new(list_folder(guest, kernel, opening.node, parent)?),
    };
    let (mut fields, mut start): (Vec<Field>, _) = (Vec::new(), 0);
    let (padded_length, mut padded, mut records) = (padding_of(guest, &listed), Vec::new(), Vec::new());
    for &entry in listed.order.iter().skip(position as usize) {
        let true_length = listed.length(guest.world, entry);
        let length = padded_length.map_or_else(|| guest.concretize(true_length, 16), Ok)?;
        if start + length > size {
            require(start > 0, Errno::Invalid)?;
            break;
        }
        position += 1;
        padded.extend(padded_length.map(|_| (start, true_length)));
        let cookie = cookie_at(kernel, opening.node, &listed, position);
        let own = [(8, 8, cookie), (LENGTH_AT, 2, Value::Number(length))];
        let all = listed.fields(guest.world, entry, length).into_iter().chain(own);
        fields.extend(all.map(|(offset, size, value)| (start + offset, size, value)));
        records.push(start..start + length);
        start += length;
    }
    if start > 0 {
        let address = guest.buffer(buffer, start, Usage::Write)?;
        let all = &mut kernel.tree.padded;
        all.retain(|(old, _)| old.base != address.base || old.offset.wrapping_sub(address.offset) >= size);
        all.extend(padded.into_iter().map(|(offset, length)| (address.plus(offset), length)));
        for (offset, size, value) in fields {
            guest.write(address.plus(offset), size, value);
        }
        if records.len() == listed.order.len()
            && records.len() <= MOST_ENTRIES
            && listed.places.iter().any(|place| place.as_number().is_none())
            && guest.is_serving(&READDIR)
            && let Some(readdir) = guest.neighbour(READDIR[0])
        {
            kernel.tree.folder_loop = Some(Arc::new(FolderLoop {
                folder: opening.node,
                listed: Arc::clone(&listed),
                readdir: guest.code_at(readdir),
                buffer: address,
                records,
                may_sort: seems_to_sort(&guest.linux.settings.subject),
                is_sorting: false,
            }));
        }
    }
    mark_read_through(guest, kernel, &opening);
    kernel.descriptors.change(number, |opening| {
        (opening.position, opening.listed) = (Value::Number(position), Some(listed));
    });
    Ok(Value::Number(start))
}
