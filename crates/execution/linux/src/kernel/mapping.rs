//! Calls that map, unmap and protect memory.

use std::ops::Range;
use std::sync::Arc;

use nix::libc::{
    MADV_DONTNEED, MADV_FREE, MAP_ANONYMOUS, MAP_DENYWRITE, MAP_FIXED, MAP_FIXED_NOREPLACE, MAP_NORESERVE,
    MAP_POPULATE, MAP_PRIVATE, MAP_SHARED, MAP_STACK, MREMAP_MAYMOVE,
};
use surely_machine::{Access, Address, Base, Content, Fault, File, PAGE, Stop, Value};
use surely_term::Domain;

use super::fs::{MOST_POSITION, contents_of, exact_size, mark_read_through, settled_descriptor};
use super::vfs::{Data, Id, Kind, Opening, Sharing};
use super::{Call, Errno, Kernel, Reply, SUCCESS, Sysno, draw_for_moment, require};
use crate::guest::layout::{LOWEST_MAPPING, MOST_BREAK, Order};
use crate::guest::stack::is_stack;
use crate::guest::{Guest, Operations, Phase, fill_holes, is_surely_refused, unsupported};
use crate::startup::exec;

/// None of these changes a mapping that is made.
const HINTS: i32 = MAP_NORESERVE | MAP_DENYWRITE | MAP_POPULATE | MAP_STACK;
/// The most bytes that are copied to make or to move a mapping.
const MOST_COPIED: u64 = 64 << 20;

/// What a new mapping shows.
enum Backing {
    Zeros,
    Library(Arc<File>),
    /// A copy of another file, which has this size.
    Copy {
        id: Id,
        data: Data,
        size: u64,
        sharing: Sharing,
    },
}

fn access_of(guest: &mut Guest, bits: Value) -> Reply<Access> {
    match guest.int(bits)? {
        // Whether such code can be read depends on the processor.
        4 => unsupported("memory that can only be executed"),
        bits @ 0..8 => Ok(Access { read: bits != 0, write: bits & 2 != 0, execute: bits & 4 != 0 }),
        bits => unsupported(format_args!("the protection {bits:#x}")),
    }
}

fn length_in_pages(guest: &mut Guest, length: Value) -> Reply<u64> {
    match guest.number(length)? {
        length if length <= guest.linux.layout.most_allocated() => Ok(length.next_multiple_of(PAGE)),
        _ => too_much_mapping(guest),
    }
}

fn too_much_mapping<T>(guest: &Guest) -> Reply<T> {
    unsupported(format_args!("mapping more than {} MiB", guest.linux.layout.most_allocated() >> 20))
}

/// The pages at a pointer, if no region but its own can lie there.
fn own_pages(guest: &mut Guest, pointer: Value, length: u64) -> Reply<(Base, Range<u64>)> {
    let elsewhere = || unsupported("changing the mappings at an address where others may lie");
    let Address { base, offset } = match guest.machine.pointer(guest.engine, pointer) {
        Err(Stop::Fault(Fault::Memory | Fault::Block)) => return elsewhere(),
        other => other?,
    };
    let placement = guest.world.bases.placement(base);
    let own = if base == Base::ABSOLUTE { fixed_addresses(guest) } else { 0..placement.extent };
    let is_page_aligned = placement.window.low.is_multiple_of(PAGE)
        && (placement.window.alignment >= 12 || placement.window.low == placement.window.high);
    let is_gone = base != Base::ABSOLUTE && !guest.machine.memory.regions().has_segments(base);
    if !is_page_aligned || is_gone || guest.machine.memory.regions().block_size(base).is_some() {
        return elsewhere();
    }
    require(offset % PAGE == 0, Errno::Invalid)?;
    let is_own = own.contains(&offset) && length <= own.end - offset;
    let pages = || offset..offset + length;
    if is_own && !has_filled_hole(guest, base, pages()) { Ok((base, pages())) } else { elsewhere() }
}

/// Whether a later mapping may lie in some pages of an anonymous one, since they were unmapped.
fn has_filled_hole(guest: &Guest, base: Base, Range { mut start, end }: Range<u64>) -> bool {
    while start < end && base != Base::ABSOLUTE && !guest.space.backed.contains(&base) {
        match guest.machine.memory.regions().segment(Address { base, offset: start }) {
            Some(segment) if segment.content == Content::Unmodelled => return true,
            Some(segment) => start = segment.end,
            None => start += PAGE,
        }
    }
    false
}

/// Whether the loader is mapping the libraries that the program starts with. Their constructors run later.
fn is_loading(guest: &Guest) -> bool {
    let (objects, machine) = (&guest.linux.objects, &*guest.machine);
    guest.lifecycle.phase == Phase::Loading && objects.is_in_loader(machine)
}

/// The lowest rank that a region may have.
fn rank_of(guest: &Guest, base: Base) -> u32 {
    *guest.world.bases.placement(base).ranks.start()
}

/// Where only the program's own choice can put a mapping.
fn fixed_addresses(guest: &Guest) -> Range<u64> {
    LOWEST_MAPPING
        ..guest.linux.layout.lowest_random_address(guest.linux.settings.image.is_position_independent())
}

/// Whether some pages are unmapped in every run, so that Linux takes them if they are its hint.
fn is_surely_free(guest: &Guest, start: Value, length: u64) -> bool {
    let (Some(start), fixed) = (start.as_number(), fixed_addresses(guest)) else { return false };
    let fits = start.is_multiple_of(PAGE) && fixed.contains(&start) && length <= fixed.end - start;
    // AddressSanitizer reserves most of those addresses.
    fits && !guest.linux.has_asan()
        && length <= guest.linux.layout.most_allocated()
        && guest.machine.memory.regions().is_free(Base::ABSOLUTE, start..start + length)
}

pub fn mmap(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    let [hint, length, protection, flags, number, offset] = call.arguments;
    let (access, flags) = (access_of(guest, protection)?, guest.int(flags)?);
    if flags & !HINTS == MAP_PRIVATE | MAP_ANONYMOUS && guest.is_null(offset)? {
        let is_charged = access.write && flags & MAP_NORESERVE == 0;
        require(!is_surely_refused(guest, length, is_charged)?, Errno::NoMemory)?;
    }
    let length = length_in_pages(guest, length)?;
    let position = guest.number(offset)?.saturating_mul(if call.name == Sysno::Mmap2 { PAGE } else { 1 });
    require(position % PAGE == 0, Errno::Invalid)?;
    let opening =
        if flags & MAP_ANONYMOUS == 0 { Some(settled_descriptor(guest, kernel, number)?.1) } else { None };
    require(length > 0 && flags & (MAP_SHARED | MAP_PRIVATE) != 0, Errno::Invalid)?;
    if position > MOST_POSITION {
        return unsupported("mapping a file from so far an offset");
    }
    let is_at_hint = is_surely_free(guest, hint, length);
    let known_hint = if is_at_hint { MAP_FIXED_NOREPLACE } else { 0 };
    let is_shared = match flags & !(MAP_ANONYMOUS | MAP_FIXED | HINTS | known_hint) {
        MAP_SHARED => true,
        MAP_PRIVATE => false,
        _ => return unsupported(format_args!("`mmap` with the flags {flags:#x}")),
    };
    if is_shared && position > 0 && opening.as_ref().is_some_and(|it| kernel.node(it.node).kind == Kind::Zero)
    {
        return unsupported("sharing /dev/zero from an offset");
    }
    let backing = match &opening {
        Some(it) if !it.can_read() || is_shared && access.write && !it.can_write() => {
            return Err(Errno::Denied.into());
        }
        Some(opening) => backing_of(guest, kernel, opening, is_shared)?,
        None => Backing::Zeros,
    };
    if matches!(backing, Backing::Copy { size, .. } if size.saturating_sub(position).min(length) > MOST_COPIED)
    {
        return unsupported(format_args!("mapping more than {} MiB of a file", MOST_COPIED >> 20));
    }
    let (base, pages) = if flags & MAP_FIXED != 0 || is_at_hint {
        own_pages(guest, hint, length)?
    } else if guest.is_null(hint)? {
        let order = match guest.lifecycle.phase {
            _ if is_loading(guest) => Order::Typical,
            _ if opening.is_none() && !is_shared => Order::Anonymous,
            _ => Order::Any,
        };
        let Some(base) = guest.linux.layout.mapping(guest.world, &mut guest.space.placed, length, order)
        else {
            return too_much_mapping(guest);
        };
        fill_holes(guest);
        guest.machine.note_placement(guest.world, base);
        (base, 0..length)
    } else {
        return unsupported("`mmap` with a hint where something may lie");
    };
    let address = Address { base, offset: pages.start };
    if is_shared && opening.is_some_and(|opening| !opening.can_write()) {
        guest.space.sealed.insert(base);
    }
    guest.space.has_shared_mapping |= is_shared && !guest.space.sealed.contains(&base);
    let is_backed = is_shared || !matches!(backing, Backing::Zeros);
    let is_first_backed = is_backed && guest.space.backed.insert(base).is_none();
    let is_by_loader = guest.linux.objects.is_in_loader(guest.machine);
    let content = match backing {
        Backing::Zeros => Content::Zero,
        Backing::Library(file) => {
            if is_first_backed
                && position == 0
                && guest.linux.objects.get(file.id).is_subject
                && guest.space.helper.is_none()
            {
                let origin = exec::span(&guest.linux.settings.subject).start;
                guest.space.subject_base = guest.world.offset(address.into(), origin.wrapping_neg() as i64);
            }
            if let Some(image) = guest
                .linux
                .objects
                .get(file.id)
                .image
                .as_ref()
                .filter(|_| is_first_backed && position == 0 && is_by_loader)
            {
                guest.space.files.insert(file.id, address.plus(exec::span(image).start.wrapping_neg()));
            }
            let end = file.contents().len() as u64;
            Content::File { file, shift: position.wrapping_sub(pages.start), end }
        }
        Backing::Copy { id, data, size, sharing } => {
            let (contents, copied) =
                (contents_of(kernel, id, &data)?, size.saturating_sub(position).min(length));
            let end = pages.start + copied.next_multiple_of(PAGE);
            // Past the file's last page an access raises `SIGBUS`, unless the file has grown by then.
            guest.machine.memory.map_unmodelled(guest.world, base, pages.clone());
            guest.map(base, pages.start..end, Access::DATA, Content::Zero);
            contents.copy_out(guest, position.min(size), address, copied)?;
            guest.machine.memory.protect(guest.world, base, pages.start..end, access);
            kernel.change_node(id, |node| node.sharing = node.sharing.max(sharing));
            return Ok(address.into());
        }
    };
    guest.map(base, pages, access, content);
    Ok(address.into())
}

fn backing_of(guest: &mut Guest, kernel: &mut Kernel, opening: &Opening, is_shared: bool) -> Reply<Backing> {
    Ok(match kernel.node(opening.node).kind {
        Kind::Zero => Backing::Zeros,
        Kind::File(Data::Library(file)) => Backing::Library(file),
        Kind::File(data @ (Data::Input | Data::Host(_) | Data::Written(_))) => {
            contents_of(kernel, opening.node, &data)?;
            let size = exact_size(guest, kernel, &data)?;
            // Even a private mapping may show later changes to its file.
            let sharing =
                if is_shared && opening.can_write() { Sharing::Writable } else { Sharing::Readable };
            if sharing == Sharing::Writable && kernel.node(opening.node).sharing != Sharing::None {
                return unsupported("a shared, writable mapping of a file that is mapped already");
            }
            mark_read_through(guest, kernel, opening);
            Backing::Copy { id: opening.node, data, size, sharing }
        }
        _ => return Err(Errno::NoDevice.into()),
    })
}

/// What some pages allow, if they are private, anonymous and all alike.
fn anonymous_access(guest: &Guest, base: Base, pages: &Range<u64>) -> Option<Access> {
    let segment = |offset| guest.machine.memory.regions().segment(Address { base, offset });
    let (first, mut offset) = (segment(pages.start)?, pages.start);
    while offset < pages.end {
        offset = segment(offset).filter(|it| it.content == Content::Zero && it.access == first.access)?.end;
    }
    (!guest.space.backed.contains(&base)).then_some(first.access)
}

pub fn madvise(guest: &mut Guest, call: Call) -> Reply {
    const GUARD_INSTALL: i32 = 102;
    let [pointer, length, advice, ..] = call.arguments;
    let (length, advice) = (length_in_pages(guest, length)?, guest.int(advice)?);
    let (base, pages) = own_pages(guest, pointer, length)?;
    match advice {
        _ if !guest.machine.memory.regions().is_mapped(base, pages.clone()) => {
            return unsupported("`madvise` of memory that is not all mapped");
        }
        // Hints about reading ahead, forks, huge pages and core dumps.
        0..=3 | 10 | 11 | 14..=17 => {}
        // What a thread's stack holds is luck already.
        MADV_DONTNEED if is_stack(guest, Address { base, offset: pages.end.saturating_sub(1) }) => {}
        // An older kernel has no guard regions, and glibc then protects the pages instead.
        GUARD_INSTALL if super::futex::is_c_librarys_own(guest) => return Err(Errno::Invalid.into()),
        MADV_DONTNEED | MADV_FREE => {
            let Some(access) = anonymous_access(guest, base, &pages) else {
                return unsupported("discarding memory that is not private and anonymous");
            };
            if advice == MADV_FREE {
                guest.linux.rely_on("Memory is never so short that `MADV_FREE` clears a page.");
            } else {
                guest.map(base, pages, access, Content::Zero);
            }
        }
        _ => return unsupported(format_args!("`madvise` {advice}")),
    }
    SUCCESS
}

/// Which pages are in memory depends on what else the machine is doing.
pub fn mincore(guest: &mut Guest, call: Call) -> Reply {
    const MOST_PAGES: u64 = 1024;
    let [pointer, length, vector, ..] = call.arguments;
    let length = length_in_pages(guest, length)?;
    let (base, pages) = own_pages(guest, pointer, length)?;
    let count @ 1..=MOST_PAGES = length / PAGE else {
        return unsupported(format_args!("`mincore` of no pages, or of more than {MOST_PAGES},"));
    };
    if !guest.machine.memory.regions().is_mapped(base, pages) {
        return unsupported("`mincore` of memory that is not all mapped");
    }
    let is_resident = |page| draw_for_moment(guest, format!("resident{page}"), Domain::full(1));
    let fields: Vec<_> = (0..count).map(|page| (guest.world.extract(is_resident(page), 0, 8), 1)).collect();
    guest.write_fields(vector, &fields)?;
    SUCCESS
}

pub fn mremap(guest: &mut Guest, call: Call) -> Reply {
    let [pointer, old_length, length, flags, ..] = call.arguments;
    let (old_length, length) = (length_in_pages(guest, old_length)?, length_in_pages(guest, length)?);
    let flags @ (0 | MREMAP_MAYMOVE) = guest.int(flags)? else {
        return unsupported("`mremap` to a given address");
    };
    let (old, pages) = own_pages(guest, pointer, old_length)?;
    require(length > 0, Errno::Invalid)?;
    if length <= old_length && guest.machine.memory.regions().is_mapped(old, pages.clone()) {
        if length < old_length {
            unmap(guest, old, pages.start + length..pages.end);
        }
        return Ok(pointer);
    }
    let is_whole = old != Base::ABSOLUTE && pages == (0..guest.world.bases.placement(old).extent);
    let access = anonymous_access(guest, old, &pages).filter(|_| is_whole && old_length <= MOST_COPIED);
    let (MREMAP_MAYMOVE, Some(access)) = (flags, access) else {
        return unsupported("growing a mapping in place, or one that is not whole and anonymous");
    };
    // The old mapping is released first, since the new one may have its address.
    let mut space = guest.space.placed;
    guest.world.bases.release(&mut space.history, old);
    space.gaps.note_vacated(rank_of(guest, old));
    let Some(new) = guest.linux.layout.mapping(guest.world, &mut space, length, Order::Any) else {
        return too_much_mapping(guest);
    };
    // It may also have grown in place.
    space.gaps.note_vacated(rank_of(guest, new));
    guest.space.placed = space;
    guest.machine.note_placement(guest.world, new);
    fill_holes(guest);
    let [from, to] = [old, new].map(|base| Address { base, offset: 0 });
    guest.map(new, 0..length, Access::DATA, Content::Zero);
    guest.copy_in_pieces(to, from, old_length)?;
    guest.machine.memory.protect(guest.world, new, 0..length, access);
    guest.machine.memory.unmap(guest.world, old, pages);
    Ok(to.into())
}

pub fn munmap(guest: &mut Guest, pointer: Value, length: Value) -> Reply {
    let length @ 1.. = length_in_pages(guest, length)? else { return Err(Errno::Invalid.into()) };
    let (base, pages) = own_pages(guest, pointer, length)?;
    unmap(guest, base, pages);
    SUCCESS
}

fn unmap(guest: &mut Guest, base: Base, pages: Range<u64>) {
    guest.machine.memory.unmap(guest.world, base, pages.clone());
    if base != Base::ABSOLUTE {
        let rank = rank_of(guest, base);
        match is_loading(guest) {
            true => guest.space.placed.gaps.note_loader_gap(rank, pages.end - pages.start),
            false => guest.space.placed.gaps.note_vacated(rank),
        }
        match guest.machine.memory.regions().has_segments(base) {
            true => guest.space.holes.push((base, pages)),
            false => guest.world.bases.release(&mut guest.space.placed.history, base),
        }
    }
}

pub fn mprotect(guest: &mut Guest, call: Call) -> Reply {
    let [pointer, length, protection, ..] = call.arguments;
    let (length, access) = (length_in_pages(guest, length)?, access_of(guest, protection)?);
    let (base, pages) = own_pages(guest, pointer, length)?;
    if !guest.machine.memory.regions().is_mapped(base, pages.clone()) {
        return unsupported("`mprotect` of memory that is not all mapped");
    }
    if access.write && guest.space.sealed.contains(&base) {
        return unsupported("making a shared mapping writable if its file is not");
    }
    guest.machine.memory.protect(guest.world, base, pages, access);
    SUCCESS
}

pub fn brk(guest: &mut Guest, wanted: Value) -> Reply {
    let (base, old) = guest.space.program_break;
    if guest.is_null(wanted)? {
        // An empty region, so that an access to it is not taken for one to a freed block.
        guest.machine.memory.unmap(guest.world, base, 0..0);
        return Ok(Value::Pointer(base, old));
    }
    let distance = guest.world.subtract(guest.world.width, wanted, Value::Pointer(base, 0));
    let new @ ..=MOST_BREAK = guest.number(distance)? else {
        return unsupported(format_args!("moving the break by more than {} MiB", MOST_BREAK >> 20));
    };
    let [old_end, new_end] = [old, new].map(|end| end.next_multiple_of(PAGE));
    match old_end < new_end {
        true => guest.map(base, old_end..new_end, Access::DATA, Content::Zero),
        false => guest.machine.memory.unmap(guest.world, base, new_end..old_end),
    }
    guest.space.program_break.1 = new;
    Ok(Value::Pointer(base, new))
}
