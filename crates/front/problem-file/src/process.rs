//! The keys of a problem file that say what a process is given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStringExt;

use surely_model::{Input, Problem, Search, units};

use crate::is_setting;
use crate::item::{Item, Read, Table};

/// A string, or bytes that need not be text.
pub(crate) fn text(item: Item) -> Read<OsString> {
    if item.is_table() { bytes(item).map(OsString::from_vec) } else { item.string().map(OsString::from) }
}

/// `{ text = "..." }` or `{ hex = "..." }`.
fn bytes(item: Item) -> Read<Vec<u8>> {
    match item.table(&["text", "hex"])?.one_of(&["text", "hex"])? {
        Some(item) if item.key == "hex" => item.hex(),
        Some(item) => item.string().map(Vec::from),
        None => Err(item.error("give `text` or `hex`")),
    }
}

/// Bytes, or the name of a file that holds them.
fn contents(item: Item) -> Read<Vec<u8>> {
    if item.is_table() {
        return bytes(item);
    }
    let limit = if item.key == "seed" { Input::MAX_SEARCHED } else { Input::MAX_GIVEN };
    item.contents(|file| file.read_all(limit))
}

pub(crate) fn input(root: &Table) -> Read<Input> {
    if let Some(item) = root.one_of(&["size", "input"])?.filter(|item| item.key == "input") {
        root.refuse(&["seed", "free"], "is for a search, and `input` judges one input")?;
        return contents(item).map(Input::given);
    }
    let search = Search {
        size: root.optional("size", sizes)?,
        seed: root.optional("seed", contents)?,
        free: root.optional("free", offsets)?.unwrap_or_default(),
        ..Search::default()
    };
    Ok(if search == Search::default() { Input::None } else { Input::Search(search) })
}

/// By default, that of the file which holds the input or the seed.
pub(crate) fn input_name(root: &Table) -> Read<Option<OsString>> {
    let file = root.get("input").or(root.get("seed")).and_then(|item| item.path().ok());
    Ok(root.optional("input-name", text)?.or_else(|| Input::name_of(&file?).map(OsString::from)))
}

pub(crate) fn machine(item: Item, problem: &mut Problem) -> Read<()> {
    let table = item.table(&["cpu", "cpus", "max-stall"])?;
    problem.cpu = table.optional("cpu", Item::word)?;
    problem.cpus = table.optional("cpus", |item| item.quantity(units::cpus))?;
    problem.max_stall = table.optional("max-stall", |item| item.quantity(str::parse))?.unwrap_or_default();
    Ok(())
}

fn sizes(item: Item) -> Read<RangeInclusive<usize>> {
    let most = Input::MAX_SEARCHED as u64;
    let (low, high) = match item.list()[..] {
        _ if item.as_str().is_some() => return item.quantity(units::sizes),
        [low, high] => (low, high),
        _ => (item, item),
    };
    let low = low.number_in(0..=most)?;
    Ok(low as usize..=high.number_in(low..=most)? as usize)
}

fn offsets(item: Item) -> Read<Vec<RangeInclusive<usize>>> {
    // `[4, 8]` might mean two bytes, or as elsewhere a range.
    let unclear = || item.error("write the free bytes as a string, such as \"4..8,20\"");
    let mut offsets = Vec::new();
    for part in item.list() {
        offsets.extend(units::offsets(part.as_str().ok_or_else(unclear)?).map_err(|why| part.error(why))?);
    }
    if offsets.is_empty() { Err(unclear()) } else { Ok(offsets) }
}

pub(crate) fn environment(table: Item) -> Read<BTreeMap<OsString, OsString>> {
    let variable = |item: Item| {
        // Taken for a variable, a misplaced setting would silently have no effect.
        if is_setting(item.key) && !item.is_table() {
            return Err(item.unknown_key(&[]));
        }
        let value = text(item).or_else(|error| item.decimal().map(OsString::from).ok_or(error))?;
        Ok((item.key.into(), value))
    };
    table.entries()?.into_iter().map(variable).collect()
}
