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

use surely_machine::Value;

pub(crate) use self::contents::{contents_of, copy_out, exact_size, size_of};
pub(crate) use self::descriptor::{close, settled_descriptor};
pub(crate) use self::folder::make_folder;
pub(crate) use self::listing::{Lister, note_lister, unpad_record};
pub(crate) use self::lookup::HERE;
use self::lookup::{NO_FOLLOW, REMOVE_FOLDER};
pub(crate) use self::metadata::check_own_rights;
pub(crate) use self::open::{is_loader, open_path};
pub(crate) use self::seek::MOST_POSITION;
pub(crate) use self::spelling::{load_path, write_characters};
pub(crate) use self::stamps::mark_read_through;
use self::transfer::Buffers;
use super::numbers::Sysno;
use super::reply::{Reply, SUCCESS};
use super::vfs::flag;
use super::{Call, Kernel, NONE};
use crate::guest::Guest;

pub(super) fn descriptor_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    let Call { name, arguments: [a, b, c, d, e, f], is_wide } = call;
    Some(match name {
        Sysno::Read => read::read(guest, kernel, a, Buffers::One(b, c), None),
        Sysno::Pread64 => {
            read::read(guest, kernel, a, Buffers::One(b, c), Some(call.wide_argument(kernel, 3)))
        }
        Sysno::Readv => read::read(guest, kernel, a, Buffers::Vector(b, c), None),
        Sysno::Write => write::write(guest, kernel, a, Buffers::One(b, c), None),
        Sysno::Pwrite64 => {
            write::write(guest, kernel, a, Buffers::One(b, c), Some(call.wide_argument(kernel, 3)))
        }
        Sysno::Writev => write::write(guest, kernel, a, Buffers::Vector(b, c), None),
        Sysno::Getrandom => read::getrandom(guest, a, b, c),
        Sysno::Close => descriptor::close(guest, kernel, a),
        Sysno::Dup => descriptor::dup(guest, kernel, a),
        Sysno::Dup2 => descriptor::dup_onto(guest, kernel, a, b, None),
        Sysno::Dup3 => descriptor::dup_onto(guest, kernel, a, b, Some(c)),
        Sysno::Fcntl | Sysno::Fcntl64 => descriptor::fcntl(guest, kernel, a, b, c),
        Sysno::Pipe => descriptor::pipe(guest, kernel, a, NONE),
        Sysno::Pipe2 => descriptor::pipe(guest, kernel, a, b),
        Sysno::Ioctl => descriptor::ioctl(guest, kernel, a, b, c),
        Sysno::Lseek => seek::lseek(guest, kernel, a, guest.long(b), c, None),
        Sysno::Llseek => seek::lseek(guest, kernel, a, guest.world.concat(b, c, 32, 64), e, Some(d)),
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
        Sysno::Poll => poll::poll(guest, kernel, a, b, c),
        Sysno::Ppoll | Sysno::PpollTime64 => poll::ppoll(guest, kernel, [a, b, c, d, e], call.time_size()),
        Sysno::Pselect6 | Sysno::Pselect6Time64 => {
            poll::pselect(guest, kernel, call.arguments, call.time_size())
        }
        Sysno::CopyFileRange => copy::copy_file_range(guest, kernel, call.arguments),
        Sysno::Fstatfs => descriptor::open_descriptor(guest, kernel, a)
            .and_then(|(_, opening)| volume::statfs(guest, kernel, opening.node, None, b)),
        Sysno::Fstatfs64 => descriptor::open_descriptor(guest, kernel, a)
            .and_then(|(_, opening)| volume::statfs(guest, kernel, opening.node, Some(b), c)),
        Sysno::Fgetxattr | Sysno::Flistxattr | Sysno::Fsetxattr | Sysno::Fremovexattr => {
            descriptor::usable_descriptor(guest, kernel, a).and_then(|(_, opening)| {
                attributes::attribute_call(guest, kernel, name, opening.node, [b, c, d, e])
            })
        }
        _ => return None,
    })
}

pub(super) fn path_call(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Option<Reply> {
    const CREATES: Value = Value::Number((flag::CREATE | flag::WRITE_ONLY | flag::TRUNCATE) as u64);
    let Call { name, arguments: [a, b, c, d, e, _], is_wide } = call;
    Some(match name {
        Sysno::Open => open::open(guest, kernel, HERE, a, b, c),
        Sysno::Openat => open::open(guest, kernel, a, b, c, d),
        Sysno::Creat => open::open(guest, kernel, HERE, a, CREATES, b),
        Sysno::Access => open::access(guest, kernel, HERE, a, b, NONE),
        Sysno::Faccessat => open::access(guest, kernel, a, b, c, NONE),
        Sysno::Faccessat2 => open::access(guest, kernel, a, b, c, d),
        Sysno::Readlink => open::readlink(guest, kernel, HERE, a, b, c),
        Sysno::Readlinkat => open::readlink(guest, kernel, a, b, c, d),
        Sysno::Stat | Sysno::Lstat if !is_wide => return None,
        Sysno::Stat | Sysno::Stat64 => status::stat(guest, kernel, HERE, a, b, NONE),
        Sysno::Lstat | Sysno::Lstat64 => {
            status::stat(guest, kernel, HERE, a, b, Value::Number(NO_FOLLOW as u64))
        }
        Sysno::Newfstatat | Sysno::Fstatat64 => status::stat(guest, kernel, a, b, c, d),
        Sysno::Statx => status::statx(guest, kernel, [a, b, c, d, e]),
        Sysno::Statfs => lookup::resolve(guest, kernel, HERE, a, 0)
            .and_then(|id| volume::statfs(guest, kernel, id, None, b)),
        Sysno::Statfs64 => lookup::resolve(guest, kernel, HERE, a, 0)
            .and_then(|id| volume::statfs(guest, kernel, id, Some(b), c)),
        Sysno::Getxattr | Sysno::Listxattr | Sysno::Setxattr | Sysno::Removexattr => {
            lookup::resolve(guest, kernel, HERE, a, 0)
                .and_then(|id| attributes::attribute_call(guest, kernel, name, id, [b, c, d, e]))
        }
        Sysno::Lgetxattr | Sysno::Llistxattr | Sysno::Lsetxattr | Sysno::Lremovexattr => {
            lookup::resolve(guest, kernel, HERE, a, NO_FOLLOW)
                .and_then(|id| attributes::attribute_call(guest, kernel, name, id, [b, c, d, e]))
        }
        Sysno::Getcwd => open::getcwd(guest, kernel, a, b),
        Sysno::Chdir => {
            lookup::resolve(guest, kernel, HERE, a, 0).and_then(|id| open::change_folder(kernel, id))
        }
        Sysno::Fchdir => descriptor::open_descriptor(guest, kernel, a)
            .and_then(|(_, opening)| open::change_folder(kernel, opening.node)),
        Sysno::Mkdir => folder::mkdir(guest, kernel, HERE, a, b),
        Sysno::Mkdirat => folder::mkdir(guest, kernel, a, b, c),
        Sysno::Unlink => folder::unlink(guest, kernel, HERE, a, NONE),
        Sysno::Rmdir => folder::unlink(guest, kernel, HERE, a, Value::Number(REMOVE_FOLDER as u64)),
        Sysno::Unlinkat => folder::unlink(guest, kernel, a, b, c),
        Sysno::Rename => folder::rename(guest, kernel, [HERE, a], [HERE, b], NONE),
        Sysno::Renameat => folder::rename(guest, kernel, [a, b], [c, d], NONE),
        Sysno::Renameat2 => folder::rename(guest, kernel, [a, b], [c, d], e),
        Sysno::Link => folder::link(guest, kernel, [HERE, a], [HERE, b], NONE),
        Sysno::Linkat => folder::link(guest, kernel, [a, b], [c, d], e),
        Sysno::Symlink => folder::symlink(guest, kernel, a, HERE, b),
        Sysno::Symlinkat => folder::symlink(guest, kernel, a, b, c),
        Sysno::Truncate => write::truncate(guest, kernel, a, guest.long(b)),
        Sysno::Truncate64 => write::truncate(guest, kernel, a, call.wide_argument(kernel, 1)),
        Sysno::Umask => metadata::umask(guest, kernel, a),
        Sysno::Chmod => {
            lookup::resolve(guest, kernel, HERE, a, 0).and_then(|id| metadata::chmod(guest, kernel, id, b))
        }
        Sysno::Fchmodat => {
            lookup::resolve(guest, kernel, a, b, 0).and_then(|id| metadata::chmod(guest, kernel, id, c))
        }
        Sysno::Fchmod => descriptor::usable_descriptor(guest, kernel, a)
            .and_then(|(_, opening)| metadata::chmod(guest, kernel, opening.node, b)),
        Sysno::Chown | Sysno::Lchown | Sysno::Fchown if !is_wide => return None,
        Sysno::Chown | Sysno::Chown32 => {
            lookup::resolve(guest, kernel, HERE, a, 0).and_then(|id| metadata::chown(guest, kernel, id, b, c))
        }
        Sysno::Lchown | Sysno::Lchown32 => lookup::resolve(guest, kernel, HERE, a, NO_FOLLOW)
            .and_then(|id| metadata::chown(guest, kernel, id, b, c)),
        Sysno::Fchown | Sysno::Fchown32 => descriptor::usable_descriptor(guest, kernel, a)
            .and_then(|(_, opening)| metadata::chown(guest, kernel, opening.node, b, c)),
        Sysno::Fchownat => lookup::resolve_with(guest, kernel, a, b, e, 0)
            .and_then(|id| metadata::chown(guest, kernel, id, c, d)),
        Sysno::Utimensat | Sysno::UtimensatTime64 => {
            metadata::utimensat(guest, kernel, [a, b, c, d], call.time_size())
        }
        _ => return None,
    })
}
