//! The source `neighbours`: what other programs, or earlier runs, have left in the folders that everyone shares.
//!
//! A name is drawn when a path first looks it up. What has taken it then joins the path's tree, as a node that is older
//! than the process.

use std::path::Path;
use std::sync::Arc;

use surely_machine::{Origin, Stop};
use surely_model::Source;
use surely_term::Domain;

use super::{Data, Exposure, Folder, Found, Id, Kind, Listing, Name, Node, Stamp, Temporaries};
use crate::guest::{Guest, Operations, unsupported};
use crate::kernel::fs::is_seeking_library;
use crate::kernel::{Kernel, is_prone_to};

const SHARED_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

// The values of `taken(PATH)`.
const FREE: u64 = 0;
const FILE: u64 = 1;
const FOLDER: u64 = 2;
/// Only where this machine has the name. The program may need that very file, so these runs stay unexplored.
const AS_ON_HOST: u64 = 3;

/// Draws whether a name in a folder is taken, if that is luck and this path has yet to learn it.
pub fn meet(guest: &mut Guest, kernel: &mut Kernel, folder: Id, name: &Name) -> Result<(), Stop> {
    let (given, key) = (&kernel.linux.settings.given, (folder, Arc::clone(name)));
    let is_fixed = !Temporaries::is_in(name) && !matches!(&**name, b"." | b"..");
    if !is_prone_to(guest, Source::Neighbours)
        || !is_fixed
        || kernel.tree.names.contains_key(&key)
        || is_seeking_library(guest)
    {
        return Ok(());
    }
    let Some(shared) = shared_path(kernel, folder) else { return Ok(()) };
    let last = match given.child(folder, name) {
        Found::Absent => FOLDER,
        Found::Node(id) if kernel.node(id).exposure == Exposure::Private => AS_ON_HOST,
        Found::Node(_) | Found::Unusable => return Ok(()),
    };
    guest.linux.rely_on(
        "A name in a shared folder is free, or was taken before the run by a file or a folder of the same user, whose \
         status is that of an empty one.",
    );
    let (kind, permissions) = match draw(guest, format!("taken({shared}/{})", name.escape_ascii()), last)? {
        FREE => {
            kernel.tree.names.insert(key, None);
            return Ok(());
        }
        FILE => (Kind::File(Data::Written(0)), 0o644),
        FOLDER => {
            (Kind::Folder(Folder { parent: folder, name: Arc::clone(name), listing: Listing::Plain }), 0o755)
        }
        _ => return Ok(()),
    };
    let node = Node { device: kernel.node(folder).device, ..Node::old(kind, permissions, given.user) };
    let id = kernel.tree.add(node);
    kernel.tree.names.insert(key, Some(id));
    kernel.tree.leftovers.insert(id, format!("{shared}/{}", name.escape_ascii()).into());
    Ok(())
}

/// Whether a neighbour has left anything in a node: bytes in a file, or names that the path has not looked up.
pub fn has_contents(guest: &mut Guest, kernel: &Kernel, id: Id) -> Result<bool, Stop> {
    let Some(path) = kernel.tree.leftovers.get(&id) else { return Ok(false) };
    let node = kernel.node(id);
    // The first write to a file comes after this question, or after a call that has emptied it.
    let is_as_left = node.is_folder() || matches!(node.stamps[1], Stamp::Earlier(_));
    Ok(is_as_left && draw(guest, format!("has_contents({path})"), 1)? == 1)
}

/// The path of a folder in which a neighbour may have taken names.
fn shared_path(kernel: &Kernel, folder: Id) -> Option<Arc<str>> {
    let path = kernel.linux.settings.given.path(folder);
    let shared = SHARED_FOLDERS.into_iter().find(|shared| path == Path::new(shared));
    shared
        .map(Arc::from)
        .or_else(|| kernel.tree.leftovers.get(&folder).filter(|_| kernel.node(folder).is_folder()).cloned())
}

/// Forks on a number from 0 to `high`.
fn draw(guest: &mut Guest, word: String, high: u64) -> Result<u64, Stop> {
    let domain = Domain { low: 0, high, alignment: 0 };
    let drawn = guest.world.draw(Origin::number(Source::Neighbours, word), 8, domain);
    for value in 0..high {
        if guest.decide(guest.world.equal(8, drawn, value))? {
            return Ok(value);
        }
        // With its luck fixed, a run cannot tell a fixed name from one that `mkstemp` or the process id has made.
        if guest.machine.valuation().is_some() {
            return unsupported("a neighbour in a run with fixed luck");
        }
    }
    Ok(high)
}
