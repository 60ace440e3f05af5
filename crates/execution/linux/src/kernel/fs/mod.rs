//! The system calls on descriptors and paths.

mod attributes;
mod contents;
mod copy;
mod counter;
mod descriptor;
mod folder;
mod listing;
mod lookup;
mod maps;
mod metadata;
mod open;
mod pathname;
mod poll;
mod private;
mod read;
mod seek;
mod spelling;
mod stamps;
mod status;
mod stdin;
mod transfer;
mod volume;
mod write;

use nix::libc::{AT_REMOVEDIR, AT_SYMLINK_NOFOLLOW};
use surely_machine::Value;

pub(crate) use self::contents::*;
use self::copy::*;
pub(crate) use self::counter::open_counter;
pub(crate) use self::descriptor::*;
pub(crate) use self::folder::*;
pub(crate) use self::listing::*;
pub(crate) use self::lookup::*;
use self::maps::*;
pub(crate) use self::metadata::*;
pub(crate) use self::open::*;
pub(crate) use self::pathname::*;
pub(crate) use self::private::*;
pub(crate) use self::seek::*;
pub(crate) use self::spelling::*;
pub(crate) use self::stamps::*;
use self::status::*;
use self::stdin::*;
use self::transfer::*;
use self::volume::*;
use self::write::*;
use super::Sysno::*;
use super::vfs::flag;
use super::{Call, Kernel, Reply, SUCCESS};
use crate::guest::{Guest, ZERO};

pub(super) fn descriptor_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, d, e, f], is_wide } = call;
    Some(match name {
        Read | Pread64 | Readv => read::read(guest, kernel, call),
        Write | Pwrite64 | Writev => write::write(guest, kernel, call),
        Getrandom => read::getrandom(guest, a, b, c),
        Close => descriptor::close(guest, kernel, a),
        Dup => descriptor::dup(guest, kernel, a),
        Dup2 | Dup3 => descriptor::dup_onto(guest, kernel, call),
        Fcntl | Fcntl64 => descriptor::fcntl(guest, kernel, call),
        Pipe => descriptor::pipe(guest, kernel, a, ZERO),
        Pipe2 => descriptor::pipe(guest, kernel, a, b),
        Eventfd => counter::eventfd(guest, kernel, a, ZERO),
        Eventfd2 => counter::eventfd(guest, kernel, a, b),
        Ioctl => descriptor::ioctl(guest, kernel, call),
        Lseek | Llseek => seek::lseek(guest, kernel, call),
        Fadvise64 if is_wide => seek::fadvise(guest, kernel, a, c, d),
        Fadvise64 => seek::fadvise(guest, kernel, a, d, e),
        Fadvise6464 => seek::fadvise(guest, kernel, a, call.wide_argument(kernel, 3), f),
        ArmFadvise6464 => seek::fadvise(guest, kernel, a, call.wide_argument(kernel, 4), b),
        Fsync | Fdatasync => descriptor::fsync(guest, kernel, a),
        Sync => SUCCESS,
        Flock => descriptor::flock(guest, kernel, a, b),
        Ftruncate => write::ftruncate(guest, kernel, a, guest.long(b)),
        Ftruncate64 => write::ftruncate(guest, kernel, a, call.wide_argument(kernel, 1)),
        Getdents64 => listing::getdents(guest, kernel, a, b, c),
        Fstat if is_wide => status::fstat(guest, kernel, a, b),
        Fstat64 => status::fstat(guest, kernel, a, b),
        Poll => poll::poll(guest, kernel, call),
        Ppoll | PpollTime64 => poll::ppoll(guest, kernel, call),
        Pselect6 | Pselect6Time64 => poll::pselect(guest, kernel, call),
        CopyFileRange => copy::copy_file_range(guest, kernel, call),
        _ => return None,
    })
}

pub(super) fn path_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    const CREATES: Value = Value::Number((flag::CREATE | flag::WRITE_ONLY | flag::TRUNCATE) as u64);
    let Call { name, arguments: [a, b, c, d, e, _], is_wide } = call;
    let (at, here) = (|at, pointer| PathAt { at, pointer }, |pointer| PathAt { at: HERE, pointer });
    Some(match name {
        Open => open::open(guest, kernel, here(a), b, c),
        Openat => open::open(guest, kernel, at(a, b), c, d),
        Creat => open::open(guest, kernel, here(a), CREATES, b),
        Access => open::access(guest, kernel, here(a), b, ZERO),
        Faccessat => open::access(guest, kernel, at(a, b), c, ZERO),
        Faccessat2 => open::access(guest, kernel, at(a, b), c, d),
        Readlink => open::readlink(guest, kernel, here(a), b, c),
        Readlinkat => open::readlink(guest, kernel, at(a, b), c, d),
        Stat | Lstat if !is_wide => return None,
        Stat | Stat64 => status::stat(guest, kernel, here(a), b, ZERO),
        Lstat | Lstat64 => status::stat(guest, kernel, here(a), b, Value::Number(AT_SYMLINK_NOFOLLOW as u64)),
        Newfstatat | Fstatat64 => status::stat(guest, kernel, at(a, b), c, d),
        Statx => status::statx(guest, kernel, call),
        Getcwd => open::getcwd(guest, kernel, a, b),
        Mkdir => folder::mkdir(guest, kernel, here(a), b),
        Mkdirat => folder::mkdir(guest, kernel, at(a, b), c),
        Unlink => folder::unlink(guest, kernel, here(a), ZERO),
        Rmdir => folder::unlink(guest, kernel, here(a), Value::Number(AT_REMOVEDIR as u64)),
        Unlinkat => folder::unlink(guest, kernel, at(a, b), c),
        Rename => folder::rename(guest, kernel, here(a), here(b), ZERO),
        Renameat => folder::rename(guest, kernel, at(a, b), at(c, d), ZERO),
        Renameat2 => folder::rename(guest, kernel, at(a, b), at(c, d), e),
        Link => folder::link(guest, kernel, here(a), here(b), ZERO),
        Linkat => folder::link(guest, kernel, at(a, b), at(c, d), e),
        Symlink => folder::symlink(guest, kernel, a, here(b)),
        Symlinkat => folder::symlink(guest, kernel, a, at(b, c)),
        Truncate => write::truncate(guest, kernel, here(a), guest.long(b)),
        Truncate64 => write::truncate(guest, kernel, here(a), call.wide_argument(kernel, 1)),
        Umask => metadata::umask(guest, kernel, a),
        Utimensat | UtimensatTime64 => metadata::utimensat(guest, kernel, call),
        _ => return None,
    })
}

/// The calls that do one thing to a node, which one form finds by a path and another by a descriptor.
pub(super) fn node_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, d, e, _], is_wide } = call;
    let (here, at) = (PathAt { at: HERE, pointer: a }, PathAt { at: a, pointer: b });
    let node = match name {
        Chown | Lchown | Fchown if !is_wide => return None,
        Statfs | Statfs64 | Chdir | Chmod | Chown | Chown32 => resolve(guest, kernel, here, 0),
        Getxattr | Listxattr | Setxattr | Removexattr => resolve(guest, kernel, here, 0),
        Lgetxattr | Llistxattr | Lsetxattr | Lremovexattr | Lchown | Lchown32 => {
            resolve(guest, kernel, here, AT_SYMLINK_NOFOLLOW)
        }
        Fchmodat => resolve(guest, kernel, at, 0),
        Fchownat => lookup_flags(guest, e, 0).and_then(|flags| resolve(guest, kernel, at, flags)),
        Fstatfs | Fstatfs64 | Fchdir => open_descriptor(guest, kernel, a).map(|(_, opening)| opening.node),
        Fgetxattr | Flistxattr | Fsetxattr | Fremovexattr | Fchmod | Fchown | Fchown32 => {
            usable_descriptor(guest, kernel, a).map(|(_, opening)| opening.node)
        }
        _ => return None,
    };
    Some(node.and_then(|id| match name {
        Statfs | Fstatfs => volume::statfs(guest, kernel, id, None, b),
        Statfs64 | Fstatfs64 => volume::statfs(guest, kernel, id, Some(b), c),
        Chdir | Fchdir => open::change_folder(kernel, id),
        Chmod | Fchmod => metadata::chmod(guest, kernel, id, b),
        Fchmodat => metadata::chmod(guest, kernel, id, c),
        Chown | Chown32 | Lchown | Lchown32 | Fchown | Fchown32 => metadata::chown(guest, kernel, id, b, c),
        Fchownat => metadata::chown(guest, kernel, id, c, d),
        _ => attributes::attribute_call(guest, kernel, call, id),
    }))
}
