//! The `mkstemp` family. The model draws the name, so that the tree knows which of its characters are luck.

use surely_machine::{Stop, Usage, Value};
use surely_model::Source;

use super::lookup::HERE;
use super::{Failure, Reply};
use crate::task::{Task, unsupported};
use crate::vfs::{Alphabet, TEMPORARY_LENGTH, flag};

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

impl Task<'_, '_> {
    /// Stands in for the function that is about to start. Its real code runs where it may fail by luck.
    pub fn make_temporary(&mut self, function: Temporary) -> Result<(), Stop> {
        if self.is_prone_to(Source::Faults) {
            self.machine.pass_hook();
            return Ok(());
        }
        let back = self.return_address()?;
        match self.temporary(function) {
            Ok(result) => self.finish_call(back, result),
            Err(Failure::Stop(stop)) => return Err(stop),
            Err(_) => return unsupported("failing to make a temporary file"),
        }
        Ok(())
    }

    fn optional_argument(&mut self, is_present: bool, index: usize) -> Result<u32, Stop> {
        let argument = if is_present { self.argument(index)? } else { Value::Number(0) };
        Ok(self.int(argument)? as u32)
    }

    fn temporary(&mut self, function: Temporary) -> Reply {
        let (suffix, flags) = match function {
            Temporary::File { has_suffix, has_flags } => (
                self.optional_argument(has_suffix, 1)?,
                self.optional_argument(has_flags, 1 + usize::from(has_suffix))?,
            ),
            Temporary::Folder => (0, 0),
        };
        let template = self.argument(0)?;
        let path = self.path(template)?;
        let (start, suffix) = path.split_at(path.len().saturating_sub(suffix as usize));
        let Some(prefix) = start.strip_suffix(PLACEHOLDER) else {
            return unsupported("a template with no place for a temporary name");
        };
        let place = self.world.offset(template, self.spell(prefix).len() as i64);
        let place = self.buffer(place, Value::Number(TEMPORARY_LENGTH as u64), Usage::Write)?;
        let alphabet = if self.linux.is_musl { Alphabet::MUSL } else { Alphabet::GLIBC };
        let characters =
            self.chance().temporary_name(alphabet, self.process.shape.tree.temporaries.characters());
        let temporaries = &mut self.process.shape.tree.temporaries;
        temporaries.extend(&characters);
        let name: Vec<u8> = characters.iter().filter_map(|&it| temporaries.write(it)).flatten().collect();
        let path = [prefix, &name, suffix].concat();
        self.write_characters(place.into(), &characters)?;
        if function == Temporary::Folder {
            return self.make_folder(HERE, &path, 0o700).map(|_| template);
        }
        let flags = flags & !flag::ACCESS | flag::READ_WRITE | flag::CREATE | flag::EXCLUSIVE;
        self.open_path(HERE, &path, flags, Value::Number(0o600))
    }
}
