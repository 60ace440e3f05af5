//! From a source line to the addresses at which its statements begin.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use gimli::{AttributeValue, FileEntry, IncompleteLineProgram};

use super::dropped::{Dropped, is_kept};
use super::{Reader, Unit};
use crate::Image;
use crate::place::listed;

/// Why a program has no code for `file.c:12`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    /// There is no table of lines.
    #[error("the program has no debug information, so it has no source lines; build it with -g")]
    NoDebugInfo,
    /// The table of lines breaks a rule of DWARF.
    #[error("the program's debug information is damaged; build it again, or give an address")]
    Damaged,
    /// No code came from a file with that name.
    #[error("the program has no code from `{file}`; {}", suggest_files(.similar))]
    UnknownFile {
        /// The file that was asked for.
        file: String,
        /// Files that may have been meant.
        similar: Vec<String>,
    },
    /// The name fits several files.
    #[error("`{file}` may be {}; give more of its path", listed(.candidates))]
    AmbiguousFile {
        /// The file that was asked for.
        file: String,
        /// The paths that end with it.
        candidates: Vec<String>,
    },
    /// The line is blank, a declaration, the middle of a statement, or was optimised away.
    #[error("no statement begins at {file}:{line}, or it was optimised away; the nearest is at line {}", either(.nearest))]
    NoCode {
        /// The file that was asked for.
        file: String,
        /// The line that was asked for.
        line: u32,
        /// The lines before and after it that have code.
        nearest: Vec<u64>,
    },
}

fn suggest_files(similar: &[String]) -> String {
    match similar {
        [] => "check that it was built with -g".to_owned(),
        _ => format!("did you mean {}?", listed(similar)),
    }
}

fn either(lines: &[u64]) -> String {
    lines.iter().map(u64::to_string).collect::<Vec<_>>().join(" or ")
}

/// For each file and each of its lines, where statements begin.
type Statements = BTreeMap<PathBuf, BTreeMap<u64, BTreeSet<u64>>>;

struct Row {
    address: u64,
    file: u64,
    /// Zero for code that belongs to no line.
    line: u64,
    is_statement: bool,
}

impl Image {
    /// Where the statements of a line begin, in every copy of it, in ascending order. `file` is the end of a path.
    pub(crate) fn addresses_of_line(&self, file: &str, line: u32) -> Result<Vec<u64>, LineError> {
        let wanted: PathBuf =
            normal(Path::new(file)).components().skip_while(|it| *it == Component::ParentDir).collect();
        let mut files = self.statements(|path| path.ends_with(&wanted))?;
        if files.contains_key(&wanted) {
            files.retain(|path, _| *path == wanted);
        }
        let file = file.to_owned();
        match files.values().collect::<Vec<_>>()[..] {
            [] => Err(LineError::UnknownFile { similar: self.similar_files(&wanted)?, file }),
            [lines] => lines.get(&line.into()).map(|it| it.iter().copied().collect()).ok_or_else(|| {
                let around =
                    [lines.range(..u64::from(line)).next_back(), lines.range(u64::from(line)..).next()];
                LineError::NoCode { file, line, nearest: around.iter().flatten().map(|it| *it.0).collect() }
            }),
            _ => {
                let candidates = files.keys().map(|path| path.display().to_string()).collect();
                Err(LineError::AmbiguousFile { file, candidates })
            }
        }
    }

    fn similar_files(&self, wanted: &Path) -> Result<Vec<String>, LineError> {
        let files = self.statements(|_| true)?;
        let names = files.keys().filter_map(|path| path.file_name()?.to_str());
        Ok(crate::symbols::similar(&wanted.file_name().unwrap_or_default().to_string_lossy(), names))
    }

    fn statements(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Statements, LineError> {
        let dwarf = self.debug_info().ok_or(LineError::NoDebugInfo)?.slices();
        let (mut headers, mut statements) = (dwarf.units(), Statements::new());
        let mut read_all = || {
            while let Some(header) = headers.next()? {
                self.add_statements(dwarf.unit(header)?.unit_ref(&dwarf), &is_wanted, &mut statements)?;
            }
            gimli::Result::Ok(())
        };
        read_all().map_err(|_| LineError::Damaged)?;
        Ok(statements)
    }

    fn add_statements(
        &self,
        unit: Unit,
        is_wanted: impl Fn(&Path) -> bool,
        statements: &mut Statements,
    ) -> gimli::Result<()> {
        let Some(program) = unit.line_program.clone() else { return Ok(()) };
        let header = program.header();
        let mut files = BTreeMap::new();
        // Files count from 0 in DWARF 5, and from 1 before it.
        for (index, entry) in (u64::from(header.version() < 5)..).zip(header.file_names()) {
            files.extend(
                Some(path_of(unit, header, entry)?).filter(|path| is_wanted(path)).map(|it| (index, it)),
            );
        }
        if files.is_empty() {
            return Ok(());
        }
        let rows = self.live_rows(program)?;
        let mut add = |file, line, address| {
            if let Some(file) = files.get(&file).filter(|_| line != 0) {
                statements.entry(file.clone()).or_default().entry(line).or_default().insert(address);
            }
        };
        // Other rows mark instructions that were moved, and may run even if their line does not.
        rows.iter().filter(|row| row.is_statement).for_each(|row| add(row.file, row.line, row.address));

        // A line that only calls an inlined function may have no row. Of the rows at an address, the last is
        // that of the instruction.
        let own_rows = rows.chunk_by(|a, b| a.address == b.address).filter_map(<[Row]>::last);
        let starts: BTreeSet<u64> =
            own_rows.filter(|it| it.is_statement && it.line != 0).map(|it| it.address).collect();
        let (mut entries, mut dropped) = (unit.entries(), Dropped::new(self, unit)?);
        while let Some((descent, entry)) = entries.next_dfs()? {
            if !dropped.holds(descent, unit, entry)?
                && entry.tag() == gimli::DW_TAG_inlined_subroutine
                && let Some(AttributeValue::FileIndex(file)) = entry.attr_value(gimli::DW_AT_call_file)?
                && let Some(line) = entry.attr_value(gimli::DW_AT_call_line)?.and_then(|it| it.udata_value())
            {
                let mut ranges = unit.die_ranges(entry)?;
                while let Some(range) = ranges.next()? {
                    if let Some(&address) = starts.range(range.begin..).next().filter(|&&it| it < range.end) {
                        add(file, line, address);
                    }
                }
            }
        }
        Ok(())
    }

    fn live_rows(&self, program: IncompleteLineProgram<Reader>) -> gimli::Result<Vec<Row>> {
        let (mut rows, mut sequence, mut live) = (program.rows(), Vec::<Row>::new(), Vec::new());
        while let Some((_, row)) = rows.next_row()? {
            let address = self.machine().code_address(row.address());
            if row.end_sequence() {
                let is_live = is_kept(self, sequence.first().map_or(address, |row| row.address));
                live.extend(sequence.drain(..).filter(|row| is_live && row.address < address));
            } else {
                let line = row.line().map_or(0, u64::from);
                sequence.push(Row { address, file: row.file_index(), line, is_statement: row.is_stmt() });
            }
        }
        Ok(live)
    }
}

fn path_of<'a>(
    unit: Unit<'a, '_>,
    header: &gimli::LineProgramHeader<Reader<'a>>,
    entry: &FileEntry<Reader<'a>>,
) -> gimli::Result<PathBuf> {
    // Folder 0 is the compiler's own, from which the others start.
    let folder = entry.directory(header).filter(|_| entry.directory_index() != 0);
    let folder = folder.map(|folder| unit.attr_string(folder)).transpose()?;
    let parts = [unit.comp_dir, folder, Some(unit.attr_string(entry.path_name())?)];
    Ok(normal(&parts.into_iter().flatten().map(|part| OsStr::from_bytes(part.slice())).collect::<PathBuf>()))
}

/// The path without `.`, and without `..` after a name, so that a header has one path from every folder.
fn normal(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => _ = result.pop(),
            _ => result.push(component),
        }
    }
    result
}
