//! Sparing a path the lazy binding that another has been through.

use surely_machine::{Address, Path, Usage};

use crate::{Linux, State};

/// Gives `path` the addresses that `later` has for the imports of the file whose code is at `code`. Tells whether
/// any has changed.
pub(crate) fn adopt(linux: &Linux, path: &mut Path<State>, later: &mut Path<State>, code: Address) -> bool {
    let table = || {
        let (object, offset) = linux.objects.at(&path.machine, code)?;
        let section = object.image.as_ref()?.sections().into_iter().find(|it| it.name == ".got.plt")?;
        Some((code.plus(section.address.wrapping_sub(object.address_of(offset)?)), section.size))
    };
    let Some((start, size)) = table() else { return false };
    let (world, word, mut has_changed) = (linux.world(), linux.world().word(), false);
    for slot in (0..size / u64::from(word)).map(|index| start.plus(index * u64::from(word))) {
        if [&*path, &*later]
            .iter()
            .any(|it| it.machine.memory.regions().reach(slot, Usage::Write) < word.into())
        {
            continue;
        }
        let [old, new] = [&mut *path, &mut *later].map(|it| it.machine.memory.read(world, slot, word));
        if old != new
            && new.as_address().is_some_and(|to| path.machine.memory.regions().reach(to, Usage::Execute) > 0)
        {
            path.machine.memory.write(world, slot, word, new);
            has_changed = true;
        }
    }
    path.state.process.libc.adopt_choices(&later.state.process.libc);
    has_changed
}
