//! The `stat` family.

use rustix::fs::{major, minor};
use surely_ir::{BinaryOp, mask};
use surely_machine::{PAGE, Value};
use surely_model::ReasonKind;

use super::{
    PathAt, date_of, file_or_pipe, input_data, is_seeking_library, lookup_flags, open_descriptor, resolve,
};
use crate::Reliance;
use crate::guest::{Field, Guest, Operations, ZERO, unsupported};
use crate::kernel::clock::Reading;
use crate::kernel::vfs::{Data, Detail, Id, Kind, Listing, Node, Stamp};
use crate::kernel::{Call, Errno, Kernel, Reply, SUCCESS, require};

/// The flags that concern only network file systems and automatic mounts.
const HINTS: i32 = 0x800 | SYNC_OR_NOT;
const SYNC_OR_NOT: i32 = 0x6000;
/// The major number of `/dev/null` and its kin.
const MEMORY_DEVICES: u64 = 1;
/// The low bits of a mode, which luck picks for a file on standard input. Its owner can always read it.
const LUCKY_RIGHTS: u8 = 8;

struct Status {
    id: Id,
    node: Node,
    inode: Value,
    mode: Value,
    links: Value,
    /// The device that it is on, and that device's major and minor numbers.
    device: [Value; 3],
    /// The major and minor numbers of the device that the node is.
    device_number: [u64; 2],
    size: Value,
    blocks: Value,
    stamps: [Reading; 3],
}

fn number(value: impl Into<u64>) -> Value {
    Value::Number(value.into())
}

impl Status {
    /// With zeros for all that may be luck.
    fn outline(id: Id, node: Node) -> Self {
        let device_number = match node.kind {
            Kind::Null => [MEMORY_DEVICES, 3],
            Kind::Zero => [MEMORY_DEVICES, 5],
            Kind::Full => [MEMORY_DEVICES, 7],
            Kind::Random(minor) => [MEMORY_DEVICES, minor.into()],
            _ => [0, 0],
        };
        Self {
            id,
            inode: ZERO,
            mode: number(node.type_code() << 12 | node.permissions),
            links: number(node.links),
            device: [node.device, major(node.device).into(), minor(node.device).into()].map(number),
            device_number,
            size: ZERO,
            blocks: ZERO,
            stamps: [Reading::ZERO; 3],
            node,
        }
    }
}

/// A node's inode number, which differs from that of every other that is still there.
pub fn inode_of(guest: &mut Guest, kernel: &mut Kernel, id: Id) -> Value {
    const STREAMS: [Id; 3] = [Id::OUTPUT, Id::ERRORS, Id::INPUT];
    let (chance, node) = (kernel.chance(), kernel.node(id));
    if let Some(&known) = kernel.tree.inodes.get(&id) {
        return known;
    }
    if is_seeking_library(guest) || matches!(id, Id::Library(_)) {
        return number(id.serial());
    }
    // Those of the streams are not kept, since that would part paths that can merge.
    let (hosts, mut taken) = (node.on_host.map(|status| status.inode), Vec::new());
    for stream in STREAMS.into_iter().filter(|_| hosts.is_none()) {
        let given = guest.linux.settings.given.inodes.iter().filter(|_| stream == Id::INPUT);
        let inode = chance.inode(stream, None, taken.iter().copied().chain(given.map(|&it| number(it))));
        if stream == id {
            return inode;
        }
        taken.push(inode);
    }
    if hosts.is_some() {
        guest.linux.settings.given.note_told(id, Detail::Inode);
    }
    let is_rival = |other: Id| {
        let rival = kernel.node(other);
        let is_there = rival.links > 0 || kernel.descriptors.openings_of(other).next().is_some();
        is_there && rival.device == node.device
    };
    let told = kernel.tree.inodes.iter().filter(|(_, inode)| hosts.is_none() || inode.as_number().is_none());
    taken.extend(told.filter(|&(&other, _)| is_rival(other)).map(|(_, &inode)| inode));
    let inode = chance.inode(id, hosts, taken);
    kernel.tree.inodes.insert(id, inode);
    inode
}

/// A node's size, and the blocks of 512 bytes that it takes up.
fn size_and_blocks(kernel: &Kernel, id: Id, node: &Node) -> (Value, Value) {
    let (world, given) = (kernel.world, &kernel.linux.settings.given);
    if let Some(status) = node.on_host.filter(|status| status.written == node.stamps[1]) {
        return (number(status.size), number(status.blocks));
    }
    let version = if let Stamp::Event(event) = node.stamps[1] { event + 1 } else { 0 };
    // Each file system has its own way, which luck flips some bits of the usual value for.
    let vary = |name, usual| {
        let flips = kernel.chance().of_kernel(name, &[id.serial(), version.into()], 32, 0xf_ffff);
        world.binary(BinaryOp::Xor, 64, usual, flips)
    };
    let size = match &node.kind {
        Kind::File(Data::Fixed(_)) if given.path(id).starts_with("/sys") => return (number(PAGE), ZERO),
        Kind::File(Data::Library(file)) => return (number(file.contents().len() as u64), ZERO),
        Kind::File(Data::Host(file)) => number(file.size),
        Kind::File(Data::Input) => kernel.linux.script().input.size(world),
        Kind::File(Data::Written(size)) => number(*size),
        Kind::Folder(_) => vary("size", number(PAGE)),
        Kind::Link(target) if !given.path(id).starts_with("/proc") => {
            number(kernel.spell(target).len() as u64)
        }
        _ => return (ZERO, ZERO),
    };
    let rounded = world.add(64, size, number(PAGE - 1));
    let pages = world.binary(BinaryOp::Divide, 64, rounded, number(PAGE));
    (size, vary("blocks", world.multiply(64, pages, number(PAGE / 512))))
}

fn status_of(guest: &mut Guest, kernel: &mut Kernel, id: Id) -> Status {
    let node = kernel.node(id);
    // To choose a buffer, stdio looks only for a terminal, and at the size of a block.
    if guest.is_serving(&["_IO_file_doallocate"]) {
        return Status::outline(id, node);
    }
    let pipe = status_as(guest, kernel, id, node.clone());
    let Kind::Input(_) = node.kind else { return pipe };
    let device = guest.linux.settings.given.temporary_device;
    let file = status_as(guest, kernel, id, Node { kind: Kind::File(input_data(kernel)), device, ..node });
    // Chosen apart, so that a test of the type does not rest on the rights.
    let [rights, kind] = [(0, LUCKY_RIGHTS), (LUCKY_RIGHTS, 16 - LUCKY_RIGHTS)].map(|(low, width)| {
        let [file, pipe] = [file.mode, pipe.mode].map(|mode| guest.world.extract(mode, low, width));
        file_or_pipe(kernel, width, file, pipe)
    });
    Status {
        mode: guest.world.concat(kind, rights, LUCKY_RIGHTS, 16),
        device: std::array::from_fn(|part| file_or_pipe(kernel, 64, file.device[part], pipe.device[part])),
        size: file_or_pipe(kernel, 64, file.size, pipe.size),
        blocks: file_or_pipe(kernel, 64, file.blocks, pipe.blocks),
        ..pipe
    }
}

fn status_as(guest: &mut Guest, kernel: &mut Kernel, id: Id, node: Node) -> Status {
    if id != Id::INPUT && !node.is_pipe() && !is_seeking_library(guest) {
        guest.linux.rely_on(Reliance::FileSystem);
        if node.stamps.iter().any(|stamp| matches!(stamp, Stamp::Known(_))) {
            guest.linux.settings.given.note_told(id, Detail::Times);
        }
    }
    let (size, blocks) = size_and_blocks(kernel, id, &node);
    let stamps = node.stamps.map(|stamp| date_of(guest, kernel, id, stamp));
    let mut status =
        Status { inode: inode_of(guest, kernel, id), size, blocks, stamps, ..Status::outline(id, node) };
    let world = guest.world;
    match &status.node.kind {
        Kind::File(_) if id == Id::INPUT => {
            let flips = kernel.chance().of_kernel("rights", &[], LUCKY_RIGHTS, mask(LUCKY_RIGHTS));
            let rights = world.binary(BinaryOp::Xor, LUCKY_RIGHTS, flips, number(0o644 & mask(LUCKY_RIGHTS)));
            let kind = world.extract(status.mode, LUCKY_RIGHTS, 16 - LUCKY_RIGHTS);
            status.mode = world.concat(kind, rights, LUCKY_RIGHTS, 16);
        }
        Kind::Folder(folder) if folder.listing != Listing::Plain && status.node.on_host.is_none() => {
            let unknown = |field| world.unknown(field, &[id.serial()], 31, ReasonKind::KernelFolder);
            (status.links, status.size, status.blocks) = (unknown("links"), unknown("size"), ZERO);
        }
        _ => {}
    }
    status
}

fn status_at(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, flags: Value) -> Reply<Status> {
    // The loader asks about a path only to skip folders in later searches, so each may as well exist.
    if is_seeking_library(guest) && !path.load(guest, kernel)?.bytes.is_empty() {
        return Ok(status_of(guest, kernel, Id::ROOT));
    }
    let flags = lookup_flags(guest, flags, HINTS)?;
    resolve(guest, kernel, path, flags).map(|id| status_of(guest, kernel, id))
}

pub fn fstat(guest: &mut Guest, kernel: &mut Kernel, number: Value, buffer: Value) -> Reply {
    let id = open_descriptor(guest, kernel, number)?.1.node;
    let status = status_of(guest, kernel, id);
    write_stat(guest, kernel, buffer, &status)
}

pub fn stat(guest: &mut Guest, kernel: &mut Kernel, path: PathAt, buffer: Value, flags: Value) -> Reply {
    let status = status_at(guest, kernel, path, flags)?;
    write_stat(guest, kernel, buffer, &status)
}

fn write_stat(guest: &mut Guest, kernel: &mut Kernel, buffer: Value, status: &Status) -> Reply {
    let (at, word, [major, minor]) = (kernel.dialect().stat(), guest.world.word(), status.device_number);
    let mut fields: Vec<Field> = vec![
        (0, 8, status.device[0]),
        (at.inode, 8, status.inode),
        (at.links, 4, status.links),
        (at.mode, 4, status.mode),
        (at.owner, 4, number(status.node.owner.id)),
        (at.owner + 4, 4, number(status.node.owner.group)),
        (at.device_number, 8, number(major << 8 | minor)),
        (at.size, 8, status.size),
        (at.block_size, 4, number(PAGE)),
        (at.blocks, 8, status.blocks),
    ];
    fields.extend(at.short_inode.map(|offset| (offset, 4, status.inode)));
    let words = status.stamps.iter().flat_map(|stamp| [stamp.whole, stamp.nanoseconds]);
    fields.extend((at.stamps..).step_by(word.into()).zip(words).map(|(offset, value)| (offset, word, value)));
    guest.write_structure(buffer, at.length, &fields)?;
    SUCCESS
}

pub fn statx(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    const BASIC_FIELDS: u32 = 0x7ff;
    const BIRTH: u32 = 0x800;
    const MOUNT: u32 = 0x1000;
    const UNIQUE_MOUNT: u32 = 0x4000;
    /// Of the times of the last read, write and change.
    const STAMPS: [u64; 3] = [64, 112, 96];
    let [at, pointer, flags, wanted, buffer, ..] = call.arguments;
    let wanted = guest.int(wanted)?;
    require(wanted >= 0 && guest.int(flags)? & SYNC_OR_NOT != SYNC_OR_NOT, Errno::Invalid)?;
    let status = status_at(guest, kernel, PathAt { at, pointer }, flags)?;
    if wanted as u32 & !(BASIC_FIELDS | BIRTH | MOUNT | UNIQUE_MOUNT) != 0 {
        return unsupported(format_args!("`statx` with the mask {wanted:#x}"));
    }
    let (world, chance) = (guest.world, kernel.chance());
    let mount = chance.of_kernel("mount", &[status.node.device], 32, i32::MAX as u64);
    let mount_field = if wanted as u32 & UNIQUE_MOUNT == 0 { MOUNT } else { UNIQUE_MOUNT };
    let [with, without] = [BIRTH, 0].map(|birth| number(BASIC_FIELDS | mount_field | birth));
    let lacks_birth = chance.of_kernel("birth", &[status.node.device], 1, 1);
    let birth = date_of(guest, kernel, status.id, status.node.born);
    let mut fields: Vec<Field> = vec![
        (0, 4, world.select(32, lacks_birth, without, with)),
        (80, 8, world.select(64, lacks_birth, ZERO, birth.whole)),
        (88, 4, world.select(32, lacks_birth, ZERO, birth.nanoseconds)),
        (4, 4, number(PAGE)),
        (16, 4, status.links),
        (20, 4, number(status.node.owner.id)),
        (24, 4, number(status.node.owner.group)),
        (28, 2, status.mode),
        (32, 8, status.inode),
        (40, 8, status.size),
        (48, 8, status.blocks),
        (128, 4, number(status.device_number[0])),
        (132, 4, number(status.device_number[1])),
        (136, 4, status.device[1]),
        (140, 4, status.device[2]),
        (144, 8, mount),
    ];
    for (offset, stamp) in STAMPS.into_iter().zip(status.stamps) {
        fields.extend([(offset, 8, stamp.whole), (offset + 8, 4, stamp.nanoseconds)]);
    }
    guest.write_structure(buffer, 256, &fields)?;
    SUCCESS
}
