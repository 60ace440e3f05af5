//! The system calls on descriptors and paths.

mod attributes;
mod contents;
mod copy;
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
pub(crate) use self::descriptor::*;
pub(crate) use self::folder::*;
pub(crate) use self::listing::*;
use self::lookup::*;
use self::maps::*;
pub(crate) use self::metadata::*;
pub(crate) use self::open::*;
pub(crate) use self::pathname::*;
use self::private::*;
pub(crate) use self::seek::*;
pub(crate) use self::spelling::*;
pub(crate) use self::stamps::*;
use self::status::*;
use self::stdin::*;
use self::transfer::*;
use self::volume::*;
use self::write::*;
use super::vfs::flag;
use super::{Call, Kernel, Reply, SUCCESS, Sysno};
use crate::guest::{Guest, ZERO};

pub(super) fn descriptor_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, d, e, f], is_wide } = call;
    Some(match name {
        Sysno::Read | Sysno::Pread64 | Sysno::Readv => read::read(guest, kernel, call),
        Sysno::Write | Sysno::Pwrite64 | Sysno::Writev => write::write(guest, kernel, call),
        Sysno::Getrandom => read::getrandom(guest, a, b, c),
        Sysno::Close => descriptor::close(guest, kernel, a),
        Sysno::Dup => descriptor::dup(guest, kernel, a),
        Sysno::Dup2 | Sysno::Dup3 => descriptor::dup_onto(guest, kernel, call),
        Sysno::Fcntl | Sysno::Fcntl64 => descriptor::fcntl(guest, kernel, call),
        Sysno::Pipe => descriptor::pipe(guest, kernel, a, ZERO),
        Sysno::Pipe2 => descriptor::pipe(guest, kernel, a, b),
        Sysno::Ioctl => descriptor::ioctl(guest, kernel, call),
        Sysno::Lseek | Sysno::Llseek => seek::lseek(guest, kernel, call),
        Sysno::Fadvise64 if is_wide => seek::fadvise(guest, kernel, a, c, d),
        Sysno::Fadvise64 => seek::fadvise(guest, kernel, a, d, e),
        Sysno::Fadvise6464 => seek::fadvise(guest, kernel, a, call.wide_argument(kernel, 3), f),
        Sysno::ArmFadvise6464 => seek::fadvise(guest, kernel, a, call.wide_argument(kernel, 4), b),
        Sysno::Fsync | Sysno::Fdatasync => descriptor::fsync(guest, kernel, a),
        Sysno::Sync => SUCCESS,
        Sysno::Flock => descriptor::flock(guest, kernel, a, b),
        Sysno::Ftruncate => write::ftruncate(guest, kernel, a, guest.long(b)),
        Sysno::Ftruncate64 => write::ftruncate(guest, kernel, a, call.wide_argument(kernel, 1)),
        Sysno::Getdents64 => listing::getdents(guest, kernel, a, b, c),
        Sysno::Fstat if is_wide => status::fstat(guest, kernel, a, b),
        Sysno::Fstat64 => status::fstat(guest, kernel, a, b),
        Sysno::Poll => poll::poll(guest, kernel, call),
        Sysno::Ppoll | Sysno::PpollTime64 => poll::ppoll(guest, kernel, call),
        Sysno::Pselect6 | Sysno::Pselect6Time64 => poll::pselect(guest, kernel, call),
        Sysno::CopyFileRange => copy::copy_file_range(guest, kernel, call),
        _ => return None,
    })
}

pub(super) fn path_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    const CREATES: Value = Value::Number((flag::CREATE | flag::WRITE_ONLY | flag::TRUNCATE) as u64);
    let Call { name, arguments: [a, b, c, d, e, _], is_wide } = call;
    let (at, here) = (|at, pointer| PathAt { at, pointer }, |pointer| PathAt { at: HERE, pointer });
    Some(match name {
        Sysno::Open => open::open(guest, kernel, here(a), b, c),
        Sysno::Openat => open::open(guest, kernel, at(a, b), c, d),
        Sysno::Creat => open::open(guest, kernel, here(a), CREATES, b),
        Sysno::Access => open::access(guest, kernel, here(a), b, ZERO),
        Sysno::Faccessat => open::access(guest, kernel, at(a, b), c, ZERO),
        Sysno::Faccessat2 => open::access(guest, kernel, at(a, b), c, d),
        Sysno::Readlink => open::readlink(guest, kernel, here(a), b, c),
        Sysno::Readlinkat => open::readlink(guest, kernel, at(a, b), c, d),
        Sysno::Stat | Sysno::Lstat if !is_wide => return None,
        Sysno::Stat | Sysno::Stat64 => status::stat(guest, kernel, here(a), b, ZERO),
        Sysno::Lstat | Sysno::Lstat64 => {
            status::stat(guest, kernel, here(a), b, Value::Number(AT_SYMLINK_NOFOLLOW as u64))
        }
        Sysno::Newfstatat | Sysno::Fstatat64 => status::stat(guest, kernel, at(a, b), c, d),
        Sysno::Statx => status::statx(guest, kernel, call),
        Sysno::Getcwd => open::getcwd(guest, kernel, a, b),
        Sysno::Mkdir => folder::mkdir(guest, kernel, here(a), b),
        Sysno::Mkdirat => folder::mkdir(guest, kernel, at(a, b), c),
        Sysno::Unlink => folder::unlink(guest, kernel, here(a), ZERO),
        Sysno::Rmdir => folder::unlink(guest, kernel, here(a), Value::Number(AT_REMOVEDIR as u64)),
        Sysno::Unlinkat => folder::unlink(guest, kernel, at(a, b), c),
        Sysno::Rename => folder::rename(guest, kernel, here(a), here(b), ZERO),
        Sysno::Renameat => folder::rename(guest, kernel, at(a, b), at(c, d), ZERO),
        Sysno::Renameat2 => folder::rename(guest, kernel, at(a, b), at(c, d), e),
        Sysno::Link => folder::link(guest, kernel, here(a), here(b), ZERO),
        Sysno::Linkat => folder::link(guest, kernel, at(a, b), at(c, d), e),
        Sysno::Symlink => folder::symlink(guest, kernel, a, here(b)),
        Sysno::Symlinkat => folder::symlink(guest, kernel, a, at(b, c)),
        Sysno::Truncate => write::truncate(guest, kernel, here(a), guest.long(b)),
        Sysno::Truncate64 => write::truncate(guest, kernel, here(a), call.wide_argument(kernel, 1)),
        Sysno::Umask => metadata::umask(guest, kernel, a),
        Sysno::Utimensat | Sysno::UtimensatTime64 => metadata::utimensat(guest, kernel, call),
        _ => return None,
    })
}

/// The calls that do one thing to a node, which one form finds by a path and another by a descriptor.
pub(super) fn node_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    use Sysno::*;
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
