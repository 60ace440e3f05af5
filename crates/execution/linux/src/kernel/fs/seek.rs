//! Calls about positions in a file.

use surely_ir::{BinaryOp, mask};
use surely_machine::Value;

use super::contents::{contents_of, size_of};
use super::descriptor::{settled_descriptor, usable_descriptor};
use super::listing::seek_folder;
use super::stdin::{if_input_seeks, settle_input};
use crate::guest::{Guest, unsupported};
use crate::kernel::vfs::{Data, Kind, Opening};
use crate::kernel::{Errno, Kernel, Reply, SUCCESS, after_effect, require};

/// How far every common file system can seek.
pub const MOST_POSITION: u64 = 1 << 40;

const SET: i32 = 0;
const CURRENT: i32 = 1;
const END: i32 = 2;
const DATA: i32 = 3;
const HOLE: i32 = 4;

/// `_llseek` stores the new position at `result`, and `lseek` returns it.
pub fn lseek(
    guest: &mut Guest,
    kernel: &mut Kernel,
    number: Value,
    offset: Value,
    whence: Value,
    result: Option<Value>,
) -> Reply {
    if let Kind::Input(read) =
        usable_descriptor(guest, kernel, number).map(|(_, opening)| kernel.node(opening.node).kind)?
    {
        // The last that `exit` does is to hand back unread input, and nothing looks at how that went.
        require(!guest.linux.objects.is_serving(guest.machine, &["exit"]), Errno::NotSeekable)?;
        if result.is_none() && offset == Value::Number(0) && guest.int(whence)? == CURRENT {
            return Ok(if_input_seeks(kernel, Value::Number(read)));
        }
    }
    let (number, opening) = settled_descriptor(guest, kernel, number)?;
    if kernel.node(opening.node).is_folder() && matches!(guest.int(whence)?, SET | CURRENT) {
        let to = (guest.int(whence)? == SET).then_some(offset);
        if to.is_none() && offset != Value::Number(0) {
            return unsupported("seeking by some distance in a folder");
        }
        let told = seek_folder(guest, kernel, number, &opening, to)?;
        let Some(result) = result else { return Ok(told) };
        return after_effect(guest.write_fields(result, &[(told, 8)])).and(SUCCESS);
    }
    let position = new_position(guest, kernel, &opening, offset, whence)?;
    let reply = match result {
        Some(result) => {
            after_effect(guest.write_fields(result, &[(position, 8)])).map(|()| Value::Number(0))?
        }
        None => {
            let highest = Value::Number(mask(guest.world.width - 1));
            if !guest.compare_wide(position, BinaryOp::LessOrEqual, highest)? {
                return unsupported("seeking further than `lseek` can tell");
            }
            guest.world.extract(position, 0, guest.world.width)
        }
    };
    kernel.descriptors.change(number, |opening| opening.position = position);
    Ok(reply)
}

fn new_position(
    guest: &mut Guest,
    kernel: &mut Kernel,
    opening: &Opening,
    offset: Value,
    whence: Value,
) -> Reply {
    let whence @ SET..=HOLE = guest.int(whence)? else { return Err(Errno::Invalid.into()) };
    let node = kernel.node(opening.node);
    let origin = match (&node.kind, whence) {
        _ if node.is_pipe() => return Err(Errno::NotSeekable.into()),
        (Kind::File(_), SET) => Value::Number(0),
        (Kind::File(_), CURRENT) => opening.position,
        (Kind::Folder(_) | Kind::File(Data::Fixed(_)), _) => {
            return unsupported("seeking to the end of a folder, or of a file of the kernel's");
        }
        (Kind::File(data), END) => size_of(kernel, data)?,
        (Kind::File(data), _) => {
            let size = size_of(kernel, data)?;
            require(guest.compare_wide(offset, BinaryOp::Less, size)?, Errno::NoAddress)?;
            if contents_of(kernel, opening.node, data)?.may_have_holes() {
                return unsupported("seeking data or a hole in a file with a block of zeros");
            }
            return Ok(if whence == DATA { offset } else { size });
        }
        _ => return Ok(Value::Number(0)),
    };
    let position = guest.world.binary(BinaryOp::Add, 64, origin, offset);
    require(!guest.is_negative(position)?, Errno::Invalid)?;
    if !guest.compare_wide(position, BinaryOp::LessOrEqual, Value::Number(MOST_POSITION))? {
        let lost = kernel.chance().of_kernel("positions", &[], 64, i64::MAX as u64 - MOST_POSITION);
        let last = guest.world.binary(BinaryOp::Subtract, 64, Value::Number(i64::MAX as u64), lost);
        require(guest.compare_wide(position, BinaryOp::LessOrEqual, last)?, Errno::Invalid)?;
    }
    Ok(position)
}

pub fn fadvise(guest: &mut Guest, kernel: &mut Kernel, number: Value, length: Value, advice: Value) -> Reply {
    let (_, opening) = usable_descriptor(guest, kernel, number)?;
    let is_valid = !guest.is_negative(length)? && (0..=5).contains(&guest.int(advice)?);
    if is_valid && matches!(kernel.node(opening.node).kind, Kind::Input(_)) {
        return Ok(if_input_seeks(kernel, Value::Number(0)));
    }
    settle_input(guest, kernel, opening.node)?;
    require(!kernel.node(opening.node).is_pipe(), Errno::NotSeekable)?;
    require(is_valid, Errno::Invalid)?;
    SUCCESS
}
