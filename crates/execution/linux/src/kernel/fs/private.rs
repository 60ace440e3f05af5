//! Private files, which the program was not given.

use std::path::PathBuf;

use rustix::fs::Access;
use surely_machine::{Stop, Value};
use surely_model::ReasonKind;

use super::is_seeking_library;
use crate::guest::{Ending, Guest, Rehearsal};
use crate::kernel::vfs::{Data, Exposure, Id, Kind, Node, is_of_kernel};
use crate::kernel::{Failure, Kernel, Reply};

/// The reason for a run that does something to paths that it was not given.
pub fn not_given(verb: &'static str, paths: &[PathBuf]) -> Stop {
    ReasonKind::FilesNotGiven { verb, paths: paths.into() }.into()
}

/// Fails if a node is private, except in a rehearsal.
pub fn check_exposed(guest: &mut Guest, kernel: &mut Kernel, id: Id) -> Reply<()> {
    let node = kernel.node(id);
    if node.exposure != Exposure::Private {
        return Ok(());
    }
    let path = kernel.linux.settings.given.path(id);
    let Some(Rehearsal { contents, met }) = &mut guest.lifecycle.rehearsal else {
        return Err(match is_seeking_library(guest) {
            true => not_given("looks for", &[path]).into(),
            false => Failure::Ends(Ending::NotGiven(path)),
        });
    };
    met.insert(path);
    let kind = if node.is_folder() { node.kind } else { Kind::File(Data::Written(contents.len() as u64)) };
    kernel.written.set(id, contents.iter().map(|&byte| Value::Number(byte.into())).collect());
    let blank = Node::old(kind, 0o755, kernel.linux.settings.given.user);
    kernel.tree.nodes.insert(id, Node { exposure: Exposure::OnTheWay, ..blank });
    Ok(())
}

/// Lets a private file be opened by a call that empties it, if it is a plain one of the user's own and that
/// call cannot fail. The program then learns no more than its permissions and its group.
pub fn expose_emptied(kernel: &mut Kernel, id: Id) {
    const READ_AND_WRITE: u16 = 0o600;
    /// To run it, or to change rights.
    const SPECIAL: u16 = 0o7111;
    let node = kernel.node(id);
    let Kind::File(Data::Host(file)) = &node.kind else { return };
    if node.exposure == Exposure::Private
        && (node.owner.id, node.links) == (kernel.user().id, 1)
        && node.permissions & (READ_AND_WRITE | SPECIAL) == READ_AND_WRITE
        && file.size <= i32::MAX as u64
        && !is_of_kernel(&file.path)
        && rustix::fs::access(&file.path, Access::WRITE_OK).is_ok()
    {
        kernel.linux.settings.given.consulted.note_overwritten(file.path.clone());
        let empty = Node::old(Kind::File(Data::Written(0)), node.permissions, node.owner);
        kernel.tree.nodes.insert(id, Node { device: node.device, ..empty });
    }
}
