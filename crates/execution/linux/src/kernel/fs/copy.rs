//! Calls that copy from one file to another within the kernel.

use surely_machine::Value;

use super::{
    MOST_WRITTEN, bytes_of, exact_size, first_bytes, mark_read_through, overwrite, replace_contents,
    settled_descriptor, volume_of,
};
use crate::guest::{Guest, unsupported};
use crate::kernel::vfs::{Data, Kind, Opening, flag};
use crate::kernel::{Call, Errno, Kernel, Reply, SUCCESS, require, shorten};

/// The magic numbers of ext4 and tmpfs, whose files never share blocks.
const WITHOUT_CLONES: [u64; 2] = [0xef53, 0x0102_1994];

/// An open regular file.
struct End {
    number: u32,
    opening: Opening,
    data: Data,
}

fn open_ends(guest: &mut Guest, kernel: &mut Kernel, from: Value, to: Value) -> Reply<[End; 2]> {
    let ends = [settled_descriptor(guest, kernel, from)?, settled_descriptor(guest, kernel, to)?];
    let kinds = ends.each_ref().map(|(_, opening)| kernel.node(opening.node).kind);
    require(!kinds.iter().any(|kind| matches!(kind, Kind::Folder(_))), Errno::IsFolder)?;
    let [Kind::File(source), Kind::File(target)] = kinds else { return Err(Errno::Invalid.into()) };
    let [(from, reading), (to, writing)] = ends;
    require(reading.can_read() && writing.can_write() && !writing.has(flag::APPEND), Errno::BadDescriptor)?;
    if reading.node == writing.node || matches!(source, Data::Fixed(_)) {
        return unsupported("copying within a file, or from one of the kernel's,");
    }
    let end = |number, opening, data| End { number, opening, data };
    Ok([end(from, reading, source), end(to, writing, target)])
}

fn share_a_device(kernel: &Kernel, ends: [&Opening; 2]) -> bool {
    kernel.node(ends[0].node).device == kernel.node(ends[1].node).device
}

/// Whether the kernel or the file system is one that has a feature.
fn has_by_luck(guest: &mut Guest, kernel: &mut Kernel, feature: &'static str) -> Reply<bool> {
    Ok(guest.decide(kernel.chance().of_kernel(feature, &[], 1, 1))?)
}

pub fn copy_file_range(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [from, from_offset, to, to_offset, most, flags] = call.arguments;
    if !guest.is_null(from_offset)? || !guest.is_null(to_offset)? || guest.int(flags)? != 0 {
        return unsupported("`copy_file_range` with offsets or flags");
    }
    let [from, to] = open_ends(guest, kernel, from, to)?;
    let is_possible =
        share_a_device(kernel, [&from.opening, &to.opening]) || has_by_luck(guest, kernel, "copies")?;
    require(is_possible, Errno::CrossDevice)?;
    let size = exact_size(guest, kernel, &from.data)?;
    let start = guest.at_most(from.opening.position, size)?;
    let length = guest.at_most(most, size - start)?;
    let length @ 1.. = shorten(guest, "write", length)? else { return SUCCESS };
    let bytes = bytes_of(kernel, from.opening.node, &from.data, start..start + length)?;
    let offset = guest.at_most(to.opening.position, MOST_WRITTEN)?;
    overwrite(guest, kernel, to.opening.node, offset, bytes)?;
    mark_read_through(guest, kernel, &from.opening);
    for (end, position) in [(from, start + length), (to, offset + length)] {
        kernel.descriptors.change(end.number, |it| it.position = Value::Number(position));
    }
    Ok(Value::Number(length))
}

/// `FICLONE`.
pub fn clone_file(guest: &mut Guest, kernel: &mut Kernel, from: Value, to: Value) -> Reply {
    let (source, target) =
        (settled_descriptor(guest, kernel, from)?.1, settled_descriptor(guest, kernel, to)?.1);
    require(share_a_device(kernel, [&source, &target]), Errno::CrossDevice)?;
    let [from, to] = open_ends(guest, kernel, from, to)?;
    let may_clone = !WITHOUT_CLONES.contains(&(volume_of(kernel, target.node)?.f_type as u64));
    require(may_clone && has_by_luck(guest, kernel, "clones")?, Errno::NotSupported)?;
    if to.data != Data::Written(0) {
        return unsupported("cloning onto a file that is not empty");
    }
    let bytes = first_bytes(guest, kernel, source.node, &from.data, u64::MAX)?;
    replace_contents(guest, kernel, target.node, bytes)?;
    SUCCESS
}
