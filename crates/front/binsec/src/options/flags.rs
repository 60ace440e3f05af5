//! Every flag of Binsec/RSE that bears on symbolic execution, and what becomes of it.

use Flag::{Refused, Switch, Valued};

use super::{Merge, Mode, Options, Segment};
use crate::Result;
use crate::program::Isa;
use crate::span::Span;

/// What a flag does here.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    /// It takes no value, and has an opposite with `no-`.
    Switch(fn(&mut Options, bool)),
    /// It takes a value.
    Valued(fn(&mut Options, Span) -> Result<()>),
    /// It would change the question, for this reason.
    Refused(&'static str),
}

const OTHER_ANALYSIS: &str = "it asks for something other than symbolic execution";
const DBA_PROGRAM: &str = "the program must be an ELF or PE file";

const ISAS: &[(&str, Option<Isa>)] = &[("x86", Some(Isa::X86)), ("arm32", Some(Isa::Arm)), ("unknown", None)];
const IS_THUMB: &[(&str, Option<bool>)] = &[("arm", Some(false)), ("thumb", Some(true)), ("both", None)];
const MODES: &[(&str, Mode)] = &[("validation", Mode::Validation), ("exploration", Mode::Exploration)];
const MERGES: &[(&str, Merge)] =
    &[("no", Merge::Never), ("opportunistic", Merge::Opportunistic), ("yes", Merge::Always)];

const MEANINGFUL: &[(&str, Flag)] = &[
    ("-file", Valued(|it, value| set(&mut it.file, Some(path(value)?)))),
    ("-entrypoint", Valued(|it, value| set(&mut it.entry, Some(value)))),
    ("-isa", Valued(|it, value| set(&mut it.isa, value.choice(ISAS)?))),
    ("-arm-supported-modes", Valued(|it, value| set(&mut it.thumb, value.choice(IS_THUMB)?))),
    ("-x86-handle-seg", Valued(|it, list| set(&mut it.segments, list.each(segment)?))),
    ("-disasm-decode-replacement", Valued(|it, value| set(&mut it.stubs, Some(value)))),
    ("-sse-memory", Valued(|it, value| set(&mut it.memory, Some(value)))),
    ("-sse-load-sections", Valued(|it, list| set(&mut it.sections, list.each(section)?))),
    ("-sse-directives", Valued(|it, value| set(&mut it.directives, Some(value)))),
    ("-sse-explore", Valued(|it, list| set(&mut it.explore, list.each(Span::integer)?))),
    ("-sse-no-explore", Valued(|it, list| set(&mut it.no_explore, list.each(Span::integer)?))),
    ("-sse-depth", Valued(|it, value| set(&mut it.depth, value.integer()?))),
    ("-sse-visit-until", Valued(|it, list| set(&mut it.visits, list.each(visit_limit)?))),
    ("-sse-robust-mode", Valued(|it, value| set(&mut it.mode, value.choice(MODES)?))),
    ("-sse-robust-merge", Valued(|it, value| set(&mut it.merge, value.choice(MERGES)?))),
    ("-sse-robust", Switch(|it, on| it.robust = on)),
    ("-sse-robust-incremental", Switch(|it, on| it.incremental = on)),
    ("-sse-yolo", Switch(|it, on| it.yolo = on)),
    ("-sse-load-ro-sections", Switch(|it, on| it.load_read_only = on)),
    ("-sse-all-controlled", Refused("declare each variable `controlled`, or use -sse-no-robust")),
    ("-disasm-no-loader", Refused(DBA_PROGRAM)),
    ("-dba-file", Refused(DBA_PROGRAM)),
    ("-dba-config", Refused(DBA_PROGRAM)),
    ("-disasm", Refused(OTHER_ANALYSIS)),
    ("-disasm-decode", Refused(OTHER_ANALYSIS)),
    ("-disasm-decode-llvm", Refused(OTHER_ANALYSIS)),
    ("-fml", Refused(OTHER_ANALYSIS)),
    ("-describe", Refused(OTHER_ANALYSIS)),
    ("-version", Refused("`surely --version` prints the version")),
];

/// These choose a solver, an optimisation, an order of search or a log. `-x86-protected-mode` matters only
/// for the segments that `-x86-handle-seg` is refused for.
const HARMLESS_SWITCHES: &str = "-sse -X -x86-protected-mode \
    -sse-comment -sse-ignore-controlled -sse-keep-going -sse-on-the-fly-ai -sse-randomize \
    -sse-warn-on-lost-control \
    -fml-flat-mem -fml-invert-existentials -fml-invert-existentials-incomplete -fml-optim-ai -fml-optim-all \
    -fml-optim-cst -fml-optim-itv -fml-optim-prn -fml-optim-rbs -fml-optim-row -fml-optim-row-unfold \
    -fml-optim-ssa -fml-stitching -fml-taint-row -fml-unquantify-memory -fml-unquantify-memory-approx \
    -disasm-cache-decoder -disasm-cfgraph -disasm-hunk-simplification -disasm-ignore-unhandled \
    -disasm-loader -disasm-show-instruction-count \
    -quiet -arm-quiet -disasm-quiet -fml-quiet -sse-quiet -x86-quiet";

/// Likewise. `-config` is here because the file is read before any other flag.
const HARMLESS_SETTINGS: &str = "-config -decoder -share \
    -sse-address-trace-file -sse-cfg-o -sse-heuristics -sse-jump-enum -sse-seed -sse-smt-dir \
    -sse-smt-dump-dir -sse-stats-file \
    -fml-optim-lst -fml-solver -fml-solver-options -fml-solver-timeout -fml-universal-mode \
    -disasm-at -disasm-dump -disasm-functions -disasm-mode -disasm-o-dba -disasm-sections \
    -debug-level -arm-debug-level -disasm-debug-level -fml-debug-level -sse-debug-level -x86-debug-level \
    -loglevel -arm-loglevel -disasm-loglevel -fml-loglevel -sse-loglevel -x86-loglevel";

fn all() -> impl Iterator<Item = (&'static str, Flag)> {
    let switches = HARMLESS_SWITCHES.split(' ').map(|name| (name, Switch(|_, _| {})));
    let settings = HARMLESS_SETTINGS.split(' ').map(|name| (name, Valued(|_, _| Ok(()))));
    MEANINGFUL.iter().copied().chain(switches).chain(settings)
}

/// The flag of this name, and false if the name is that of its opposite.
pub(super) fn find(name: &str) -> Option<(Flag, bool)> {
    let exactly = |name: &str| all().find(|flag| flag.0 == name).map(|flag| flag.1);
    if let Some(flag) = exactly(name) {
        return Some((flag, true));
    }
    match exactly(&name.replacen("-no-", "-", 1))? {
        Valued(_) => None,
        Refused(_) => Some((Switch(|_, _| {}), false)),
        switch => Some((switch, false)),
    }
}

/// The flag that someone who wrote `name` may have meant.
pub(super) fn nearest(name: &str) -> Option<&'static str> {
    const MOST_EDITS: usize = 3;
    let candidates = all().filter(|(flag, _)| flag.len().abs_diff(name.len()) <= MOST_EDITS);
    let distances = candidates.map(|(flag, _)| (strsim::osa_distance(name, flag), flag));
    distances.min().filter(|&(distance, _)| distance <= MOST_EDITS).map(|(_, flag)| flag)
}

/// Whether `flag` is one of Binsec's, and the next argument is its value.
pub fn takes_value(flag: &str) -> bool {
    matches!(find(flag), Some((Valued(_), _)))
}

fn set<T>(option: &mut T, value: T) -> Result<()> {
    *option = value;
    Ok(())
}

fn path(value: Span) -> Result<Span> {
    if value.joined().is_empty() { Err(value.error("expected a path")) } else { Ok(value) }
}

fn segment(item: &Span) -> Result<Segment> {
    item.choice(&[("fs", Segment::Fs), ("gs", Segment::Gs)])
}

/// A section that the program lacks is passed over, so a stray comment or quote would silently unload one.
fn section(item: &Span) -> Result<String> {
    let name = item.joined();
    if name.contains([' ', '\t', '#', ';', '"', '\'']) {
        return Err(
            item.error("write the names of sections with commas between them, and no quotes or comment")
        );
    }
    Ok(name)
}

fn visit_limit(item: &Span) -> Result<(u64, u64)> {
    let (address, count) = item.split_once(':').ok_or_else(|| item.error("expected ADDRESS:COUNT"))?;
    Ok((address.integer()?, count.integer()?))
}
