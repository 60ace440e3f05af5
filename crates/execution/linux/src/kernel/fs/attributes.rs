//! Extended attributes, for nodes that have none.

use rustix::io::Errno as HostErrno;
use surely_machine::Value;

use super::{check_owner, chmod, load_path, settle_input};
use crate::guest::{Guest, unsupported};
use crate::kernel::vfs::Id;
use crate::kernel::{Call, Errno, Kernel, Reply, SUCCESS, Sysno};

const ACCESS_LIST: &[u8] = b"system.posix_acl_access";
const DEFAULT_LIST: &[u8] = b"system.posix_acl_default";

/// Serves a call whose name ends in `xattr`, for a node.
pub fn attribute_call(guest: &mut Guest, kernel: &mut Kernel, call: Call, id: Id) -> Reply {
    use Sysno::*;
    let Call { name: call, arguments: [_, name, value, size, flags, _], .. } = call;
    settle_input(guest, kernel, id)?;
    // A node that the program made stands for another on its file system.
    let path = guest.linux.settings.given.host_path(id, kernel.node(id).device);
    let Some(path) = path.filter(|path| rustix::fs::llistxattr(path, &mut [0_u8; 0]) == Ok(0)) else {
        return unsupported("a file that may have extended attributes");
    };
    if matches!(call, Listxattr | Llistxattr | Flistxattr) {
        return SUCCESS;
    }
    let name = load_path(guest, kernel, name)?;
    let is_list = [ACCESS_LIST, DEFAULT_LIST].contains(&&*name);
    match rustix::fs::lgetxattr(&path, &*name, &mut [0_u8; 0]) {
        Err(HostErrno::OPNOTSUPP) => Err(Errno::NotSupported.into()),
        Err(HostErrno::NODATA) if matches!(call, Getxattr | Lgetxattr | Fgetxattr) => {
            Err(Errno::NoData.into())
        }
        Err(HostErrno::NODATA) if matches!(call, Removexattr | Lremovexattr | Fremovexattr) && is_list => {
            check_owner(kernel, &kernel.node(id)).and(SUCCESS)
        }
        Err(HostErrno::NODATA)
            if matches!(call, Setxattr | Lsetxattr | Fsetxattr)
                && name == ACCESS_LIST
                && guest.int(flags)? == 0 =>
        {
            let rights = plain_access_list(guest, value, size)?;
            chmod(guest, kernel, id, Value::Number((kernel.node(id).permissions & !0o777 | rights).into()))
        }
        _ => unsupported(format_args!("`{}` of {}", call.name(), name.escape_ascii())),
    }
}

/// The permissions that an access control list says, if it says no more. Linux keeps only those.
fn plain_access_list(guest: &mut Guest, list: Value, size: Value) -> Reply<u16> {
    const VERSION: i32 = 2;
    /// For the owner, the group and the others.
    const TAGS: [i32; 3] = [0x1, 0x4, 0x20];
    let refusal = || unsupported("an access control list that says more than permissions do");
    let word = |guest: &mut Guest, offset| guest.load_field(list, offset, 4).and_then(|word| guest.int(word));
    if guest.number(size)? != 4 + 8 * TAGS.len() as u64 || word(guest, 0)? != VERSION {
        return refusal();
    }
    let mut permissions = 0;
    for (offset, tag) in (4..).step_by(8).zip(TAGS) {
        let entry = word(guest, offset)?;
        if entry & !0x7_0000 != tag {
            return refusal();
        }
        permissions = permissions << 3 | (entry >> 16) as u16;
    }
    Ok(permissions)
}
