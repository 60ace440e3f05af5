//! Calls about positions in a file.

use nix::libc::{SEEK_CUR, SEEK_DATA, SEEK_END, SEEK_HOLE, SEEK_SET};
use surely_ir::mask;
use surely_machine::Value;

use super::{
    contents_of, if_input_seeks, seek_folder, settle_input, settled_descriptor, size_of, usable_descriptor,
};
use crate::guest::{Guest, Operations, ZERO, unsupported};
use crate::kernel::vfs::{Data, Kind, Opening};
use crate::kernel::{Call, Errno, Kernel, Reply, SUCCESS, Sysno, after_effect, require};

/// How far every common file system can seek.
pub const MOST_POSITION: u64 = 1 << 40;

/// `_llseek` stores the new position at `result`, and `lseek` returns it.
pub fn lseek(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let (number, offset, whence, result) = match (call.name, call.arguments) {
        (Sysno::Llseek, [number, high, low, result, whence, _]) => {
            (number, guest.world.concat(high, low, 32, 64), whence, Some(result))
        }
        (_, [number, offset, whence, ..]) => (number, guest.long(offset), whence, None),
    };
    let id = usable_descriptor(guest, kernel, number)?.1.node;
    if let Kind::Input(read) = kernel.node(id).kind {
        // The last that `exit` does is to hand back unread input, and nothing looks at how that went.
        require(!guest.is_serving(&["exit"]), Errno::NotSeekable)?;
        if result.is_none() && offset == ZERO && guest.int(whence)? == SEEK_CUR {
            return Ok(if_input_seeks(kernel, guest.world.extract(read, 0, guest.world.width)));
        }
    }
    let (number, opening) = settled_descriptor(guest, kernel, number)?;
    if kernel.node(opening.node).is_folder() && matches!(guest.int(whence)?, SEEK_SET | SEEK_CUR) {
        let to = (guest.int(whence)? == SEEK_SET).then_some(offset);
        if to.is_none() && offset != ZERO {
            return unsupported("seeking by some distance in a folder");
        }
        let told = seek_folder(guest, kernel, number, &opening, to)?;
        let Some(result) = result else { return Ok(told) };
        return after_effect(guest.write_fields(result, &[(told, 8)])).and(SUCCESS);
    }
    let position = target_of(guest, kernel, &opening, offset, whence)?;
    let reply = match result {
        Some(result) => after_effect(guest.write_fields(result, &[(position, 8)])).map(|()| ZERO)?,
        None => {
            let highest = Value::Number(mask(guest.world.width - 1));
            if !guest.is_at_most_wide(position, highest)? {
                return unsupported("seeking further than `lseek` can tell");
            }
            guest.world.extract(position, 0, guest.world.width)
        }
    };
    kernel.descriptors.change(number, |opening| opening.position = position);
    Ok(reply)
}

fn target_of(guest: &mut Guest, kernel: &Kernel, opening: &Opening, offset: Value, whence: Value) -> Reply {
    let whence @ SEEK_SET..=SEEK_HOLE = guest.int(whence)? else { return Err(Errno::Invalid.into()) };
    let node = kernel.node(opening.node);
    let origin = match (&node.kind, whence) {
        _ if node.is_pipe() => return Err(Errno::NotSeekable.into()),
        (Kind::File(_), SEEK_SET) => ZERO,
        (Kind::File(_), SEEK_CUR) => opening.position,
        (Kind::Folder(_) | Kind::File(Data::Fixed(_)), _) => {
            return unsupported("seeking to the end of a folder, or of a file of the kernel's");
        }
        (Kind::File(data), SEEK_END) => size_of(kernel, data)?,
        (Kind::File(data), _) => {
            let size = size_of(kernel, data)?;
            require(guest.is_less_wide(offset, size)?, Errno::NoAddress)?;
            if contents_of(kernel, opening.node, data)?.may_have_holes() {
                return unsupported("seeking data or a hole in a file with a block of zeros");
            }
            return Ok(if whence == SEEK_DATA { offset } else { size });
        }
        _ => return Ok(ZERO),
    };
    let position = guest.world.add(64, origin, offset);
    require(!guest.is_negative(position)?, Errno::Invalid)?;
    if !guest.is_at_most_wide(position, MOST_POSITION)? {
        let lost = kernel.chance().of_kernel("positions", &[], 64, i64::MAX as u64 - MOST_POSITION);
        let last = guest.world.subtract(64, i64::MAX as u64, lost);
        require(guest.is_at_most_wide(position, last)?, Errno::Invalid)?;
    }
    Ok(position)
}

pub fn fadvise(guest: &mut Guest, kernel: &mut Kernel, number: Value, length: Value, advice: Value) -> Reply {
    let (_, opening) = usable_descriptor(guest, kernel, number)?;
    let is_valid = !guest.is_negative(length)? && (0..=5).contains(&guest.int(advice)?);
    if is_valid && matches!(kernel.node(opening.node).kind, Kind::Input(_)) {
        return Ok(if_input_seeks(kernel, ZERO));
    }
    settle_input(guest, kernel, opening.node)?;
    require(!kernel.node(opening.node).is_pipe(), Errno::NotSeekable)?;
    require(is_valid, Errno::Invalid)?;
    SUCCESS
}
