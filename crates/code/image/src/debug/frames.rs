//! From an address to the functions and the source lines that it is in.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use addr2line::{LookupContinuation, LookupResult};
use gimli::{EndianArcSlice, LittleEndian};

use super::{Activation, DebugInfo, Local, locals};
use crate::Image;
use crate::demangle::readable;

pub(super) type Context = addr2line::Context<EndianArcSlice<LittleEndian>>;

/// A function that an instruction belongs to, and the place in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The function, as a goal names it.
    pub function: Option<String>,
    /// The source file, with the folder that it had when it was compiled.
    pub file: Option<PathBuf>,
    /// The line of the instruction, or of the inlined call that leads to it.
    pub line: Option<u32>,
}

impl Frame {
    /// `file.c:12`.
    pub fn source_line(&self) -> Option<String> {
        Some(format!("{}:{}", self.file.as_ref()?.file_name()?.display(), self.line?))
    }
}

fn shared(section: &Arc<[u8]>) -> EndianArcSlice<LittleEndian> {
    EndianArcSlice::new(Arc::clone(section), LittleEndian)
}

impl DebugInfo {
    fn context(&self) -> Option<MutexGuard<'_, Context>> {
        let read = || Context::from_dwarf(self.view(shared)).ok().map(Mutex::new);
        self.frames.get_or_init(read).as_ref()?.lock().ok()
    }

    fn frames_at(&self, address: u64) -> Option<Vec<Frame>> {
        let context = self.context()?;
        let mut lookup = context.find_frames(address);
        let mut found = loop {
            match lookup {
                LookupResult::Output(found) => break found.ok()?,
                LookupResult::Load { load, continuation } => {
                    let split = self.split_dwarf(load.dwo_id, &load.parent, shared);
                    lookup = continuation.resume(split.map(Arc::new));
                }
            }
        };
        let mut frames = Vec::new();
        while let Some(addr2line::Frame { function, location, .. }) = found.next().ok()? {
            frames.push(Frame {
                function: function.and_then(|it| Some(readable(&it.raw_name().ok()?).into_owned())),
                file: location.as_ref().and_then(|it| it.file).map(PathBuf::from),
                line: location.and_then(|it| it.line).filter(|&line| line > 0),
            });
        }
        Some(frames)
    }
}

/// An accessor ends at most so many lines after its declaration.
const ACCESSOR_LINES: u32 = 6;

impl DebugInfo {
    /// How many lines the innermost function at an address has after its declaration, with all that is inlined in it.
    fn lines_of_function(&self, address: u64) -> Option<u32> {
        let context = self.context()?;
        let innermost = context.find_frames(address).skip_all_loads().ok()?.next().ok()??;
        let unit = context.find_dwarf_and_unit(address).skip_all_loads()?;
        let own = unit.entry(innermost.dw_die_offset?).ok()?;
        let described = std::iter::successors(Some(own.clone()), |entry| {
            let origin =
                [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification].map(|it| entry.attr_value(it));
            origin.into_iter().find_map(|it| match it.ok()?? {
                gimli::AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
                _ => None,
            })
        });
        let declared =
            described.take(4).find_map(|it| it.attr_value(gimli::DW_AT_decl_line).ok()??.udata_value())?;
        let (mut ranges, mut most, file) = (unit.die_ranges(&own).ok()?, 0, innermost.location?.file);
        while let Some(range) = ranges.next().ok()? {
            for (_, _, row) in context.find_location_range(range.begin, range.end).ok()? {
                // What is inlined from a system header, such as a checked `memcpy`, is as good as a call.
                let line = row.line.filter(|&line| line > 0 && row.file == file);
                most = most.max(line.map_or(0, |line| u64::from(line).abs_diff(declared)));
            }
        }
        let mut tree = unit.entries_tree(Some(own.offset())).ok()?;
        let mut children = tree.root().ok()?.children();
        while let Some(child) = children.next().ok()? {
            // A loop with a counter of its own decides itself how far it goes.
            (child.entry().tag() != gimli::DW_TAG_lexical_block).then_some(())?;
        }
        most.try_into().ok()
    }
}

impl Image {
    /// Whether the innermost function at an address is one of a few lines, which does just what its caller asks.
    pub fn is_accessor(&self, address: u64) -> bool {
        self.debug_info()
            .and_then(|it| it.lines_of_function(address))
            .is_some_and(|lines| lines <= ACCESSOR_LINES)
    }

    /// What is known of the instruction at `address`: first the inlined functions that it is in, from the
    /// innermost, and last the function that holds them. There is always that last frame.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mut frames = self.debug_info().and_then(|debug| debug.frames_at(address)).unwrap_or_default();
        let mut outermost = frames.pop().unwrap_or_default();
        // GCC leaves the namespace out of a static function's description, but not out of its symbol.
        if let Some((symbol, _)) = self.function_at(address) {
            let name = readable(symbol);
            if outermost.function.is_none() || name != symbol {
                outermost.function = name.split('.').next().map(str::to_owned);
            }
        }
        frames.push(outermost);
        frames
    }

    /// What lies at `byte` in a function's frame, if that has one place throughout the function.
    pub fn local_at(&self, activation: Activation, byte: u64) -> Option<Local> {
        locals::local_at(self, activation, byte)
    }

    /// The line that an instruction is credited to, and the column if that is known.
    pub(crate) fn line_at(&self, address: u64) -> Option<(u32, Option<u32>)> {
        let context = self.debug_info()?.context()?;
        let location = context.find_location(address).ok()??;
        Some((location.line.filter(|&line| line > 0)?, location.column))
    }

    /// An address as a person would name it: `ns::parse+0x1c`, or `0x1234` if no symbol holds it.
    pub fn name_at(&self, address: u64) -> String {
        match self.function_at(address) {
            Some((symbol, 0)) => readable(symbol).into_owned(),
            Some((symbol, offset)) => format!("{}+{offset:#x}", readable(symbol)),
            None => format!("{address:#x}"),
        }
    }

    /// `util.h:3`, or `util.h:3, inlined at main.c:12`, if there is debug information for the address.
    pub fn source_at(&self, address: u64) -> Option<String> {
        let lines: Vec<_> =
            self.debug_info()?.frames_at(address)?.iter().filter_map(Frame::source_line).collect();
        match &lines[..] {
            [inner, .., outer] => Some(format!("{inner}, inlined at {outer}")),
            lines => lines.first().cloned(),
        }
    }

    /// An address for a report: `ns::parse+0x1c at main.c:12`, or as much of that as is known.
    pub fn describe(&self, address: u64) -> String {
        self.name_at(address) + &self.source_at(address).map(|it| format!(" at {it}")).unwrap_or_default()
    }
}
