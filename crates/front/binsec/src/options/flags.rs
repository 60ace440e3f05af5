//! Every flag of Binsec/RSE that bears on symbolic execution, and what becomes of it.

use Flag::{Refused, Switch, Valued};

/// What a flag does here.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    /// It takes no value, and has an opposite with `no-`. Without a meaning it is harmless.
    Switch(Option<Toggle>),
    /// It takes a value. Without a meaning it is harmless.
    Valued(Option<Setting>),
    /// It would change the question, for this reason.
    Refused(&'static str),
}

#[derive(Clone, Copy)]
pub(super) enum Toggle {
    Robust,
    Incremental,
    Yolo,
    LoadReadOnly,
}

#[derive(Clone, Copy)]
pub(super) enum Setting {
    File,
    Entry,
    Isa,
    ArmModes,
    Segments,
    Stubs,
    Memory,
    Sections,
    Directives,
    Explore,
    NoExplore,
    Depth,
    Visits,
    Mode,
    Merge,
}

const OTHER_ANALYSIS: &str = "it asks for something other than symbolic execution";
const DBA_PROGRAM: &str = "the program must be an ELF or PE file";

const MEANINGFUL: &[(&str, Flag)] = &[
    ("-file", Valued(Some(Setting::File))),
    ("-entrypoint", Valued(Some(Setting::Entry))),
    ("-isa", Valued(Some(Setting::Isa))),
    ("-arm-supported-modes", Valued(Some(Setting::ArmModes))),
    ("-x86-handle-seg", Valued(Some(Setting::Segments))),
    ("-disasm-decode-replacement", Valued(Some(Setting::Stubs))),
    ("-sse-memory", Valued(Some(Setting::Memory))),
    ("-sse-load-sections", Valued(Some(Setting::Sections))),
    ("-sse-directives", Valued(Some(Setting::Directives))),
    ("-sse-explore", Valued(Some(Setting::Explore))),
    ("-sse-no-explore", Valued(Some(Setting::NoExplore))),
    ("-sse-depth", Valued(Some(Setting::Depth))),
    ("-sse-visit-until", Valued(Some(Setting::Visits))),
    ("-sse-robust-mode", Valued(Some(Setting::Mode))),
    ("-sse-robust-merge", Valued(Some(Setting::Merge))),
    ("-sse-robust", Switch(Some(Toggle::Robust))),
    ("-sse-robust-incremental", Switch(Some(Toggle::Incremental))),
    ("-sse-yolo", Switch(Some(Toggle::Yolo))),
    ("-sse-load-ro-sections", Switch(Some(Toggle::LoadReadOnly))),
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
    let switches = HARMLESS_SWITCHES.split(' ').map(|name| (name, Switch(None)));
    let settings = HARMLESS_SETTINGS.split(' ').map(|name| (name, Valued(None)));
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
        Refused(_) => Some((Switch(None), false)),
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
