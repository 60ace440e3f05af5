//! The `mkstemp` family. The model draws the name, so that the tree knows which of its characters are luck.

use surely_machine::{Stop, Usage, Value};
use surely_model::Source;

use crate::guest::{Guest, Handled, ZERO, unsupported};
use crate::kernel::fs::{HERE, Pathname, load_path, make_folder, open_path, write_characters};
use crate::kernel::vfs::{Alphabet, TEMPORARY_LENGTH, flag};
use crate::kernel::{Failure, Kernel, Reply, is_prone_to};

const PLACEHOLDER: &[u8; TEMPORARY_LENGTH] = b"XXXXXX";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Temporary {
    /// The length of a suffix comes before the flags, where a function takes both.
    File {
        has_suffix: bool,
        has_flags: bool,
    },
    Folder,
}

impl Temporary {
    pub const PLAIN: Self = Self::File { has_suffix: false, has_flags: false };
    pub const FLAGGED: Self = Self::File { has_suffix: false, has_flags: true };
    pub const SUFFIXED: Self = Self::File { has_suffix: true, has_flags: false };
    pub const SUFFIXED_AND_FLAGGED: Self = Self::File { has_suffix: true, has_flags: true };
}

/// Stands in for the function that is about to start. Its real code runs where it may fail by luck.
pub fn make_temporary(guest: &mut Guest, kernel: &mut Kernel, function: Temporary) -> Handled {
    if is_prone_to(guest, Source::Faults) {
        guest.machine.pass_hook();
        return Ok(None);
    }
    let back = guest.return_address()?;
    match create_temporary(guest, kernel, function) {
        Ok(result) => guest.finish_call(back, result),
        Err(Failure::Stop(stop)) => return Err(stop),
        Err(Failure::Ends(ending)) => return Ok(Some(ending)),
        Err(_) => return unsupported("failing to make a temporary file"),
    }
    Ok(None)
}

fn optional_argument(guest: &mut Guest, is_present: bool, index: usize) -> Result<u32, Stop> {
    let argument = if is_present { guest.argument(index)? } else { ZERO };
    Ok(guest.int(argument)? as u32)
}

fn create_temporary(guest: &mut Guest, kernel: &mut Kernel, function: Temporary) -> Reply {
    let (suffix, flags) = match function {
        Temporary::File { has_suffix, has_flags } => (
            optional_argument(guest, has_suffix, 1)?,
            optional_argument(guest, has_flags, 1 + usize::from(has_suffix))?,
        ),
        Temporary::Folder => (0, 0),
    };
    let template = guest.argument(0)?;
    let path = load_path(guest, kernel, template)?;
    let (start, suffix) = path.split_at(path.len().saturating_sub(suffix as usize));
    let Some(prefix) = start.strip_suffix(PLACEHOLDER) else {
        return unsupported("a template with no place for a temporary name");
    };
    let place = guest.world.offset(template, kernel.spell(prefix).len() as i64);
    let place = guest.buffer(place, TEMPORARY_LENGTH as u64, Usage::Write)?;
    let alphabet = if guest.linux.is_musl { Alphabet::MUSL } else { Alphabet::GLIBC };
    let characters = kernel.chance().temporary_name(alphabet, kernel.tree.temporaries.characters());
    let temporaries = &mut kernel.tree.temporaries;
    temporaries.extend(&characters);
    let name: Vec<u8> = characters.iter().filter_map(|&it| temporaries.write(it)).flatten().collect();
    let path = Pathname { at: HERE, bytes: [prefix, &name, suffix].concat() };
    write_characters(guest, place.into(), &characters)?;
    if function == Temporary::Folder {
        return make_folder(guest, kernel, &path, 0o700).map(|_| template);
    }
    let flags = flags & !flag::ACCESS | flag::READ_WRITE | flag::CREATE | flag::EXCLUSIVE;
    open_path(guest, kernel, &path, flags, Value::Number(0o600))
}
