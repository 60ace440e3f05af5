//! This machine as named settings, so that a stored answer can tell whether it holds on another.
//!
//! The machines of a cluster differ in their names and sizes. Those count only for an answer that has read them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Fact, Host, Inheritance, Resource};
use crate::{Linux, Reliance};

/// The name of all that a run may depend on without asking for it.
const COMMON: &str = "common";
/// The limits that bind a run which never reads them.
const BINDING: [Resource; 6] = [
    Resource::PROCESSOR_TIME,
    Resource::FILE_SIZE,
    Resource::DATA,
    Resource::STACK,
    Resource::DESCRIPTORS,
    Resource::ADDRESSES,
];

/// The value of each setting, by its name.
pub fn machine_settings(linux: &Linux) -> BTreeMap<String, String> {
    let Host { cpu, processors, limits, inheritance, names, memory, swap, kernel } = &linux.settings.host;
    let Inheritance { umask, ignored_signals: _, blocked_signals, descriptors } = inheritance;
    let given = &linux.settings.given;
    let (user, gibibytes) = ((given.user.id, given.user.group), (memory + swap) >> 30);
    let binding = BINDING.map(|resource| limits.of(resource).soft);
    let common = format!("{:?}", (cpu, kernel, umask, user, binding, gibibytes));
    let resources = (0..).map_while(Resource::numbered);
    let limits = resources.map(|it| (Reliance::Host(Fact::Limit(it)), format!("{:?}", limits.of(it))));
    let signals =
        (1..=64).map(|it| (Reliance::Host(Fact::Disposition(it)), inheritance.ignores(it).to_string()));
    let others = [
        (Reliance::Host(Fact::Processors), format!("{processors:?}")),
        (Reliance::Host(Fact::Names), format!("{names:?}")),
        (Reliance::Host(Fact::Memory), format!("{memory} {swap}")),
        (Reliance::Host(Fact::BlockedSignals), format!("{blocked_signals:x}")),
        (Reliance::Host(Fact::Descriptors), format!("{descriptors:?}")),
        (Reliance::WorkingFolder, format!("{:?}", given.path(given.working_folder))),
    ];
    let asked_for = limits.chain(signals).chain(others).map(|(reliance, value)| (name(reliance), value));
    asked_for.chain([(COMMON.into(), common)]).collect()
}

/// The names of the [settings](machine_settings) that the runs so far have depended on.
pub fn consulted_settings(linux: &Linux) -> Vec<String> {
    let noted = linux.settings.reliances.noted().into_iter();
    let noted = noted.filter(|it| matches!(it, Reliance::Host(_) | Reliance::WorkingFolder));
    noted.map(name).chain([COMMON.into()]).collect()
}

/// The libraries that they have loaded, both by the path that was opened and by the file that it leads to.
pub fn consulted_libraries(linux: &Linux) -> Vec<PathBuf> {
    let files = linux.objects.all();
    let paths = files.iter().skip(1).filter(|known| known.image.is_some()).map(|known| &known.path);
    paths.flat_map(|path| path.canonicalize().into_iter().chain([path.clone()])).collect()
}

fn name(reliance: Reliance) -> String {
    format!("{reliance:?}")
}
