//! Calls that map, unmap and protect memory.

use std::ops::Range;
use std::sync::Arc;

use surely_ir::BinaryOp;
use surely_machine::{Access, Address, Base, Content, Fault, File, PAGE, Segment, Stop, Value};
use surely_term::Domain;

use super::seek::MOST_POSITION;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::exec;
use crate::layout::{LOWEST_MAPPING, MOST_BREAK, Order};
use crate::process::Phase;
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Id, Kind, Opening, Sharing};

const SHARED: i32 = 0x1;
const PRIVATE: i32 = 0x2;
const FIXED: i32 = 0x10;
const ANONYMOUS: i32 = 0x20;
const NO_RESERVE: i32 = 0x4000;
/// That, `DENYWRITE`, `POPULATE` and `STACK`, none of which changes a mapping that is made.
const HINTS: i32 = NO_RESERVE | 0x800 | 0x8000 | 0x2_0000;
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

impl Task<'_, '_> {
    fn protection(&mut self, bits: Value) -> Result<Access, Failure> {
        match self.int(bits)? {
            // Whether such code can be read depends on the processor.
            4 => unsupported("memory that can only be executed"),
            bits @ 0..8 => Ok(Access { read: bits != 0, write: bits & 2 != 0, execute: bits & 4 != 0 }),
            bits => unsupported(format_args!("the protection {bits:#x}")),
        }
    }

    fn length_in_pages(&mut self, length: Value) -> Result<u64, Failure> {
        match self.number(length)? {
            length if length <= self.linux.layout.most_allocated() => Ok(length.next_multiple_of(PAGE)),
            _ => self.too_much_mapping(),
        }
    }

    /// Whether this machine never gives a process so many bytes at once, of memory or else of addresses.
    pub fn is_surely_refused(&mut self, length: Value, is_memory: bool) -> Result<bool, Stop> {
        let (host, addresses) = (&self.linux.settings.host, self.linux.abi.windows.top);
        let (most, fact) = host.most_at_once(is_memory);
        let is_refused = self.compare(Value::Number(most.min(addresses)), BinaryOp::Less, length)?;
        if is_refused && most < addresses {
            self.rely_on(Reliance::Host(fact));
        }
        Ok(is_refused)
    }

    fn too_much_mapping<T>(&self) -> Result<T, Failure> {
        unsupported(format_args!("mapping more than {} MiB", self.linux.layout.most_allocated() >> 20))
    }

    /// The pages at a pointer, if no region but its own can lie there.
    fn pages(&mut self, pointer: Value, length: u64) -> Result<(Base, Range<u64>), Failure> {
        let elsewhere = || unsupported("changing the mappings at an address where others may lie");
        let Address { base, offset } = match self.machine.pointer(self.engine, pointer) {
            Err(Stop::Fault(Fault::Memory | Fault::Block)) => return elsewhere(),
            other => other?,
        };
        let placement = self.world.bases.placement(base);
        let own = match base {
            Base::ABSOLUTE => {
                LOWEST_MAPPING
                    ..self
                        .linux
                        .layout
                        .lowest_random_address(self.linux.settings.image.is_position_independent())
            }
            _ => 0..placement.extent,
        };
        let is_page_aligned = placement.window.low.is_multiple_of(PAGE)
            && (placement.window.alignment >= 12 || placement.window.low == placement.window.high);
        let is_gone = base != Base::ABSOLUTE && !self.machine.memory.has_segments(base);
        if !is_page_aligned || is_gone || self.machine.memory.block_size(base).is_some() {
            return elsewhere();
        }
        if offset % PAGE != 0 {
            return Err(Errno::Invalid.into());
        }
        let is_own = own.contains(&offset) && length <= own.end - offset;
        if is_own && !self.has_filled_hole(base, offset..offset + length) {
            Ok((base, offset..offset + length))
        } else {
            elsewhere()
        }
    }

    /// Whether a later mapping may lie in some pages of an anonymous one, since they were unmapped.
    fn has_filled_hole(&self, base: Base, Range { mut start, end }: Range<u64>) -> bool {
        while start < end && base != Base::ABSOLUTE && !self.process.shape.backed.contains(&base) {
            match self.machine.memory.segment(Address { base, offset: start }) {
                Some(segment) if segment.content == Content::Uncharted => return true,
                Some(segment) => start = segment.end,
                None => start += PAGE,
            }
        }
        false
    }

    pub(super) fn mmap(
        &mut self,
        [hint, length, protection, flags, number, offset]: [Value; 6],
        offset_unit: u64,
    ) -> Reply {
        let (access, flags) = (self.protection(protection)?, self.int(flags)?);
        if flags & !HINTS == PRIVATE | ANONYMOUS && self.is_null(offset)? {
            let is_charged = access.write && flags & NO_RESERVE == 0;
            require(!self.is_surely_refused(length, is_charged)?, Errno::NoMemory)?;
        }
        let length = self.length_in_pages(length)?;
        let position = self.number(offset)?.saturating_mul(offset_unit);
        require(position % PAGE == 0, Errno::Invalid)?;
        let opening = if flags & ANONYMOUS == 0 { Some(self.settled(number)?.1) } else { None };
        require(length > 0 && flags & (SHARED | PRIVATE) != 0, Errno::Invalid)?;
        if position > MOST_POSITION {
            return unsupported("mapping a file from so far an offset");
        }
        let is_shared = match flags & !(ANONYMOUS | FIXED | HINTS) {
            SHARED => true,
            PRIVATE => false,
            _ => return unsupported(format_args!("`mmap` with the flags {flags:#x}")),
        };
        if is_shared
            && position > 0
            && opening.as_ref().is_some_and(|it| self.node(it.node).kind == Kind::Zero)
        {
            return unsupported("sharing /dev/zero from an offset");
        }
        let backing = match &opening {
            Some(opening) => self.backing(opening, is_shared, access)?,
            None => Backing::Zeros,
        };
        if matches!(backing, Backing::Copy { size, .. } if size.saturating_sub(position).min(length) > MOST_COPIED)
        {
            return unsupported(format_args!("mapping more than {} MiB of a file", MOST_COPIED >> 20));
        }
        let (base, pages) = if flags & FIXED != 0 {
            self.pages(hint, length)?
        } else if self.is_null(hint)? {
            let order = match self.process.shape.phase {
                Phase::Loading => Order::Typical,
                _ if opening.is_none() && !is_shared => Order::Anonymous,
                _ => Order::Any,
            };
            let Some(base) =
                self.linux.layout.mapping(self.world, &mut self.process.shape.space, length, order)
            else {
                return self.too_much_mapping();
            };
            self.fill_holes();
            self.machine.note_placement(self.world, base);
            (base, 0..length)
        } else {
            return unsupported("`mmap` with an address as a hint");
        };
        let address = Address { base, offset: pages.start };
        if is_shared && opening.is_some_and(|opening| !opening.can_write()) {
            self.process.shape.tree.sealed.insert(base);
        }
        let is_backed = is_shared || !matches!(backing, Backing::Zeros);
        let is_first_backed = is_backed && self.process.shape.backed.insert(base).is_none();
        let content = match backing {
            Backing::Zeros => Content::Zero,
            Backing::Library(file) => {
                if is_first_backed && position == 0 && self.linux.files.get(file.id).is_subject {
                    let origin = exec::span(&self.linux.settings.subject).start;
                    self.process.shape.subject_base =
                        self.world.offset(address.into(), origin.wrapping_neg() as i64);
                }
                let end = file.contents().len() as u64;
                Content::File { file, shift: position.wrapping_sub(pages.start), end }
            }
            Backing::Copy { id, data, size, sharing } => {
                let (contents, copied) =
                    (self.contents(id, &data)?, size.saturating_sub(position).min(length));
                let end = pages.start + copied.next_multiple_of(PAGE);
                // Past the file's last page an access raises `SIGBUS`, unless the file has grown by then.
                self.machine.memory.obscure(self.world, base, pages.clone());
                self.machine.memory.map(
                    self.world,
                    base,
                    Segment::new(pages.start..end, Access::DATA, Content::Zero),
                );
                self.copy_out(&contents, position.min(size), address, copied)?;
                self.machine.memory.protect(self.world, base, pages.start..end, access);
                self.change_node(id, |node| node.sharing = node.sharing.max(sharing));
                return Ok(address.into());
            }
        };
        self.machine.memory.map(self.world, base, Segment::new(pages, access, content));
        Ok(address.into())
    }

    fn backing(&mut self, opening: &Opening, is_shared: bool, access: Access) -> Result<Backing, Failure> {
        require(opening.can_read() && (opening.can_write() || !is_shared || !access.write), Errno::Denied)?;
        Ok(match self.node(opening.node).kind {
            Kind::Zero => Backing::Zeros,
            Kind::File(Data::Library(file)) => Backing::Library(file),
            Kind::File(data @ (Data::Input | Data::Host(_) | Data::Written(_))) => {
                self.contents(opening.node, &data)?;
                let size = self.exact_size(self.size_of(&data)?)?;
                // Even a private mapping may show later changes to its file.
                let sharing =
                    if is_shared && opening.can_write() { Sharing::Writable } else { Sharing::Readable };
                if sharing == Sharing::Writable && self.node(opening.node).sharing != Sharing::None {
                    return unsupported("a shared, writable mapping of a file that is mapped already");
                }
                self.mark_read_through(opening);
                Backing::Copy { id: opening.node, data, size, sharing }
            }
            _ => return Err(Errno::NoDevice.into()),
        })
    }

    /// What some pages allow, if they are private, anonymous and all alike.
    fn anonymous_access(&self, base: Base, pages: &Range<u64>) -> Option<Access> {
        let segment = |offset| self.machine.memory.segment(Address { base, offset });
        let (first, mut offset) = (segment(pages.start)?, pages.start);
        while offset < pages.end {
            offset =
                segment(offset).filter(|it| it.content == Content::Zero && it.access == first.access)?.end;
        }
        (!self.process.shape.backed.contains(&base)).then_some(first.access)
    }

    pub(super) fn madvise(&mut self, pointer: Value, length: Value, advice: Value) -> Reply {
        const DONT_NEED: i32 = 4;
        const FREE: i32 = 8;
        let (length, advice) = (self.length_in_pages(length)?, self.int(advice)?);
        let (base, pages) = self.pages(pointer, length)?;
        match advice {
            _ if !self.machine.memory.is_mapped(base, pages.clone()) => {
                return unsupported("`madvise` of memory that is not all mapped");
            }
            // Hints about reading ahead, forks, huge pages and core dumps.
            0..=3 | 10 | 11 | 14..=17 => {}
            DONT_NEED | FREE => {
                let Some(access) = self.anonymous_access(base, &pages) else {
                    return unsupported("discarding memory that is not private and anonymous");
                };
                if advice == FREE {
                    self.rely_on(Reliance::That("Memory is never so short that `MADV_FREE` clears a page."));
                } else {
                    self.machine.memory.map(self.world, base, Segment::new(pages, access, Content::Zero));
                }
            }
            _ => return unsupported(format_args!("`madvise` {advice}")),
        }
        SUCCESS
    }

    /// Which pages are in memory depends on what else the machine is doing.
    pub(super) fn mincore(&mut self, pointer: Value, length: Value, vector: Value) -> Reply {
        const MOST_PAGES: u64 = 1024;
        let length = self.length_in_pages(length)?;
        let (base, pages) = self.pages(pointer, length)?;
        let count @ 1..=MOST_PAGES = length / PAGE else {
            return unsupported(format_args!("`mincore` of no pages, or of more than {MOST_PAGES},"));
        };
        if !self.machine.memory.is_mapped(base, pages) {
            return unsupported("`mincore` of memory that is not all mapped");
        }
        let is_resident = |page| self.draw_for_moment(format!("resident{page}"), Domain::full(1));
        let fields: Vec<_> =
            (0..count).map(|page| (self.world.extract(is_resident(page), 0, 8), 1)).collect();
        self.write_fields(vector, &fields)?;
        SUCCESS
    }

    pub(super) fn mremap(&mut self, pointer: Value, old_length: Value, length: Value, flags: Value) -> Reply {
        const MAY_MOVE: i32 = 1;
        let (old_length, length) = (self.length_in_pages(old_length)?, self.length_in_pages(length)?);
        let flags @ (0 | MAY_MOVE) = self.int(flags)? else {
            return unsupported("`mremap` to a given address");
        };
        let (old, pages) = self.pages(pointer, old_length)?;
        require(length > 0, Errno::Invalid)?;
        if length <= old_length && self.machine.memory.is_mapped(old, pages.clone()) {
            if length < old_length {
                self.unmap(old, pages.start + length..pages.end);
            }
            return Ok(pointer);
        }
        let is_whole = old != Base::ABSOLUTE && pages == (0..self.world.bases.placement(old).extent);
        let access = self.anonymous_access(old, &pages).filter(|_| is_whole && old_length <= MOST_COPIED);
        let (MAY_MOVE, Some(access)) = (flags, access) else {
            return unsupported("growing a mapping in place, or one that is not whole and anonymous");
        };
        // The old mapping is released first, since the new one may have its address.
        let mut space = self.process.shape.space;
        self.world.bases.release(&mut space.history, old);
        space.note_unmapping();
        let Some(new) = self.linux.layout.mapping(self.world, &mut space, length, Order::Any) else {
            return self.too_much_mapping();
        };
        // It may also have grown in place.
        space.note_unmapping();
        self.process.shape.space = space;
        self.machine.note_placement(self.world, new);
        self.fill_holes();
        let [from, to] = [old, new].map(|base| Address { base, offset: 0 });
        self.machine.memory.map(self.world, new, Segment::new(0..length, Access::DATA, Content::Zero));
        self.copy_in_pieces(to, from, old_length)?;
        self.machine.memory.protect(self.world, new, 0..length, access);
        self.machine.memory.unmap(self.world, old, pages);
        Ok(to.into())
    }

    /// After a new mapping, nobody knows what is where parts of older ones were unmapped.
    pub fn fill_holes(&mut self) {
        for (base, hole) in std::mem::take(&mut self.process.shape.holes) {
            if self.machine.memory.has_segments(base) {
                self.machine.memory.obscure(self.world, base, hole);
            }
        }
    }

    pub(super) fn munmap(&mut self, pointer: Value, length: Value) -> Reply {
        let length @ 1.. = self.length_in_pages(length)? else { return Err(Errno::Invalid.into()) };
        let (base, pages) = self.pages(pointer, length)?;
        self.unmap(base, pages);
        SUCCESS
    }

    fn unmap(&mut self, base: Base, pages: Range<u64>) {
        self.machine.memory.unmap(self.world, base, pages.clone());
        self.process.shape.space.note_unmapping();
        if base != Base::ABSOLUTE {
            match self.machine.memory.has_segments(base) {
                true => self.process.shape.holes.push((base, pages)),
                false => self.world.bases.release(&mut self.process.shape.space.history, base),
            }
        }
    }

    pub(super) fn mprotect(&mut self, pointer: Value, length: Value, protection: Value) -> Reply {
        let (length, access) = (self.length_in_pages(length)?, self.protection(protection)?);
        let (base, pages) = self.pages(pointer, length)?;
        if !self.machine.memory.is_mapped(base, pages.clone()) {
            return unsupported("`mprotect` of memory that is not all mapped");
        }
        if access.write && self.process.shape.tree.sealed.contains(&base) {
            return unsupported("making a shared mapping writable if its file is not");
        }
        self.machine.memory.protect(self.world, base, pages, access);
        SUCCESS
    }

    pub(super) fn brk(&mut self, wanted: Value) -> Reply {
        let (base, old) = self.process.shape.program_break;
        if self.is_null(wanted)? {
            // An empty region, so that an access to it is not taken for one to a freed block.
            self.machine.memory.unmap(self.world, base, 0..0);
            return Ok(Value::Pointer(base, old));
        }
        let distance =
            self.world.binary(BinaryOp::Subtract, self.world.width, wanted, Value::Pointer(base, 0));
        let new @ ..=MOST_BREAK = self.number(distance)? else {
            return unsupported(format_args!("moving the break by more than {} MiB", MOST_BREAK >> 20));
        };
        let [old_end, new_end] = [old, new].map(|end| end.next_multiple_of(PAGE));
        match old_end < new_end {
            true => self.machine.memory.map(
                self.world,
                base,
                Segment::new(old_end..new_end, Access::DATA, Content::Zero),
            ),
            false => self.machine.memory.unmap(self.world, base, new_end..old_end),
        }
        self.process.shape.program_break.1 = new;
        Ok(Value::Pointer(base, new))
    }
}
