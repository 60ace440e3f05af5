//! From a source line to the addresses at which its statements begin.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use gimli::{ColumnType, DwAt, FileEntry, IncompleteLineProgram};

use super::dropped::{Dropped, is_kept};
use super::{CodeUnit, Entry, Reader, Unit};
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

/// The code of a source line, in every copy of it.
#[derive(Default)]
pub(crate) struct LineCode {
    /// Where its statements begin.
    pub starts: BTreeSet<u64>,
    /// The instructions that are credited to it, or to a function that it calls inline.
    pub ranges: Vec<Range<u64>>,
}

/// For each file and each of its lines.
type Statements = BTreeMap<PathBuf, BTreeMap<u64, LineCode>>;

/// An entry of the table of lines.
pub(crate) struct Row {
    pub address: u64,
    /// The address of the next row.
    pub end: u64,
    pub position: Position,
    pub is_statement: bool,
}

/// A point in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    /// Its unit's number for the file.
    pub file: u64,
    /// Zero for code that belongs to no line.
    pub line: u64,
    /// Zero if it is not known.
    pub column: u64,
}

impl Position {
    pub(super) const DECLARATION: [DwAt; 3] =
        [gimli::DW_AT_decl_file, gimli::DW_AT_decl_line, gimli::DW_AT_decl_column];
    pub(super) const CALL: [DwAt; 3] =
        [gimli::DW_AT_call_file, gimli::DW_AT_call_line, gimli::DW_AT_call_column];

    pub(super) fn of(entry: &Entry, names: [DwAt; 3]) -> gimli::Result<Option<Self>> {
        let [file, line, column] = names.map(|name| entry.attr_value_raw(name).map(|it| it?.udata_value()));
        let column = column?.unwrap_or(0);
        Ok(file?.zip(line?).map(|(file, line)| Self { file, line, column }))
    }
}

/// The code of a line at which some statement begins. `file` is the end of a path.
pub(crate) fn code_of_line(image: &Image, file: &str, line: u32) -> Result<LineCode, LineError> {
    let wanted: PathBuf =
        normal(Path::new(file)).components().skip_while(|it| *it == Component::ParentDir).collect();
    let mut files = statements(image, |path| path.ends_with(&wanted))?;
    if files.contains_key(&wanted) {
        files.retain(|path, _| *path == wanted);
    }
    let file = file.to_owned();
    match &mut files.values_mut().collect::<Vec<_>>()[..] {
        [] => Err(LineError::UnknownFile { similar: similar_files(image, &wanted)?, file }),
        [lines] => lines.remove(&line.into()).ok_or_else(|| {
            let around = [lines.range(..u64::from(line)).next_back(), lines.range(u64::from(line)..).next()];
            LineError::NoCode { file, line, nearest: around.iter().flatten().map(|it| *it.0).collect() }
        }),
        _ => {
            let candidates = files.keys().map(|path| path.display().to_string()).collect();
            Err(LineError::AmbiguousFile { file, candidates })
        }
    }
}

/// The rows of all the units whose tables can be read, in ascending order.
pub(crate) fn rows(image: &Image) -> Vec<Row> {
    let Some(debug) = image.debug_info() else { return Vec::new() };
    let dwarf = debug.slices();
    let programs = debug.code_units(&dwarf).map_while(Result::ok).filter_map(|it| it.own.line_program);
    let mut rows: Vec<_> = programs.flat_map(|it| live_rows(image, it).unwrap_or_default()).collect();
    rows.sort_by_key(|row| row.address);
    rows
}

fn similar_files(image: &Image, wanted: &Path) -> Result<Vec<String>, LineError> {
    let files = statements(image, |_| true)?;
    let names = files.keys().filter_map(|path| path.file_name()?.to_str());
    Ok(crate::symbols::similar(&wanted.file_name().unwrap_or_default().to_string_lossy(), names))
}

fn statements(image: &Image, is_wanted: impl Fn(&Path) -> bool) -> Result<Statements, LineError> {
    let debug = image.debug_info().ok_or(LineError::NoDebugInfo)?;
    let (dwarf, mut statements) = (debug.slices(), Statements::new());
    let add = |unit: gimli::Result<CodeUnit>| add_statements(image, &unit?, &is_wanted, &mut statements);
    debug.code_units(&dwarf).try_for_each(add).map_err(|_| LineError::Damaged)?;
    statements.values_mut().for_each(|lines| lines.retain(|_, code| !code.starts.is_empty()));
    statements.retain(|_, lines| !lines.is_empty());
    Ok(statements)
}

fn add_statements(
    image: &Image,
    whole: &CodeUnit,
    is_wanted: impl Fn(&Path) -> bool,
    statements: &mut Statements,
) -> gimli::Result<()> {
    let unit = whole.skeleton();
    let Some(program) = unit.line_program.clone() else { return Ok(()) };
    let header = program.header();
    let mut files = BTreeMap::new();
    // Files count from 0 in DWARF 5, and from 1 before it.
    for (index, entry) in (u64::from(header.version() < 5)..).zip(header.file_names()) {
        let path = path_of(unit, header, entry)?;
        files.extend(is_wanted(&path).then_some((index, path)));
    }
    if files.is_empty() {
        return Ok(());
    }
    let rows = live_rows(image, program)?;
    let mut add = |Position { file, line, .. }, start: Option<u64>, range: Range<u64>| {
        if let Some(file) = files.get(&file).filter(|_| line != 0) {
            let code = statements.entry(file.clone()).or_default().entry(line).or_default();
            code.starts.extend(start);
            code.ranges.extend(Some(range).filter(|range| !range.is_empty()));
        }
    };
    // Other rows mark instructions that were moved, and may run even if their line does not.
    for row in &rows {
        add(row.position, row.is_statement.then_some(row.address), row.address..row.end);
    }

    // A line that only calls an inlined function may have no row. Of the rows at an address, the last is
    // that of the instruction.
    let own_rows = rows.chunk_by(|a, b| a.address == b.address).filter_map(<[Row]>::last);
    let starts: BTreeSet<u64> =
        own_rows.filter(|it| it.is_statement && it.position.line != 0).map(|it| it.address).collect();
    let mut dropped = Dropped::new(image, unit)?;
    let Some(unit) = whole.entries() else { return Ok(()) };
    let mut entries = unit.entries();
    while let Some((descent, entry)) = entries.next_dfs()? {
        if !dropped.holds(descent, unit, entry)?
            && entry.tag() == gimli::DW_TAG_inlined_subroutine
            && let Some(call) = Position::of(entry, Position::CALL)?
        {
            let mut ranges = unit.die_ranges(entry)?;
            while let Some(range) = ranges.next()? {
                let start = starts.range(range.begin..).next().filter(|&&it| it < range.end);
                add(call, start.copied(), range.begin..range.end);
            }
        }
    }
    Ok(())
}

fn live_rows(image: &Image, program: IncompleteLineProgram<Reader>) -> gimli::Result<Vec<Row>> {
    let (mut rows, mut sequence, mut live) = (program.rows(), Vec::<Row>::new(), Vec::new());
    while let Some((_, row)) = rows.next_row()? {
        let address = image.machine().code_address(row.address());
        if let Some(last) = sequence.last_mut() {
            last.end = address;
        }
        if row.end_sequence() {
            let is_live = is_kept(image, sequence.first().map_or(address, |row| row.address));
            live.extend(sequence.drain(..).filter(|row| is_live && row.address < address));
        } else {
            let line = row.line().map_or(0, u64::from);
            let column = if let ColumnType::Column(column) = row.column() { column.get() } else { 0 };
            let position = Position { file: row.file_index(), line, column };
            sequence.push(Row { address, end: address, position, is_statement: row.is_stmt() });
        }
    }
    Ok(live)
}

fn path_of<'a>(
    unit: Unit<'a, '_>,
    header: &gimli::LineProgramHeader<Reader<'a>>,
    entry: &FileEntry<Reader<'a>>,
) -> gimli::Result<PathBuf> {
    // Folder 0 is the compiler's own, from which the others start. Before DWARF 5, only the unit names it.
    let folder = |index| header.directory(index).map(|folder| unit.attr_string(folder)).transpose();
    let own = folder(0)?.filter(|own| own.starts_with(b"/")).or(unit.comp_dir).or(folder(0)?);
    let other = if entry.directory_index() == 0 { None } else { folder(entry.directory_index())? };
    let parts = [own, other, Some(unit.attr_string(entry.path_name())?)];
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
