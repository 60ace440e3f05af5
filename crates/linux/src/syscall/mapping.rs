//! Calls that map, unmap and protect memory.

use std::ops::Range;

use surely_machine::{Access, Address, Base, Content, Fault, PAGE, Segment, Stop, Value};

use super::{Descriptor, Errno, Failure, Reply, SUCCESS};
use crate::exec;
use crate::layout::{LOWEST_MAPPING, MOST_BREAK, Order};
use crate::process::Phase;
use crate::task::{Task, unsupported};

const SHARED: i32 = 0x1;
const PRIVATE: i32 = 0x2;
const FIXED: i32 = 0x10;
const ANONYMOUS: i32 = 0x20;
/// `DENYWRITE`, `NORESERVE`, `POPULATE` and `STACK`, none of which a program can observe.
const HINTS: i32 = 0x800 | 0x4000 | 0x8000 | 0x2_0000;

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
        let is_page_aligned = placement.window.low % PAGE == 0
            && (placement.window.alignment >= 12 || placement.window.low == placement.window.high);
        let is_gone = base != Base::ABSOLUTE && !self.machine.memory.has_segments(base);
        if !is_page_aligned || is_gone || self.machine.memory.block_size(base).is_some() {
            return elsewhere();
        }
        if offset % PAGE != 0 {
            return Err(Errno::Invalid.into());
        }
        if own.contains(&offset) && length <= own.end - offset {
            Ok((base, offset..offset + length))
        } else {
            elsewhere()
        }
    }

    pub(super) fn mmap(
        &mut self,
        [hint, length, protection, flags, number, offset]: [Value; 6],
        offset_unit: u64,
    ) -> Reply {
        let (length, access, flags) =
            (self.length_in_pages(length)?, self.protection(protection)?, self.int(flags)?);
        let position = self.number(offset)?.saturating_mul(offset_unit);
        if length == 0 || flags & (SHARED | PRIVATE) == 0 || position % PAGE != 0 {
            return Err(Errno::Invalid.into());
        }
        let file = match flags & !(FIXED | HINTS) {
            flags if flags == ANONYMOUS | PRIVATE || flags == ANONYMOUS | SHARED => None,
            PRIVATE => match self.descriptor(number)?.1 {
                Descriptor::File { file, .. } => Some(file),
                _ => return unsupported("mapping a pipe or a device"),
            },
            _ => return unsupported(format_args!("`mmap` with the flags {flags:#x}")),
        };
        let (base, pages) = if flags & FIXED != 0 {
            self.pages(hint, length)?
        } else if self.is_null(hint)? {
            let order = if self.process.shape.phase == Phase::Loading { Order::Typical } else { Order::Any };
            let Some(base) =
                self.linux.layout.mapping(self.world, &mut self.process.shape.space, length, order)
            else {
                return self.too_much_mapping();
            };
            self.fill_holes();
            (base, 0..length)
        } else {
            return unsupported("`mmap` with an address as a hint");
        };
        if flags & FIXED == 0 && file.as_ref().is_some_and(|file| self.linux.files.get(file.id).is_subject) {
            let origin = exec::span(&self.linux.settings.subject).start;
            self.process.shape.subject_base =
                self.world.offset(Value::Pointer(base, 0), origin.wrapping_neg() as i64);
        }
        let content = file.map_or(Content::Zero, |file| {
            let end = file.contents().len() as u64;
            Content::File { file, shift: position.wrapping_sub(pages.start), end }
        });
        let address = Address { base, offset: pages.start };
        self.machine.memory.map(self.world, base, Segment::new(pages, access, content));
        Ok(address.into())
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
        self.machine.memory.unmap(self.world, base, pages.clone());
        if base != Base::ABSOLUTE {
            match self.machine.memory.has_segments(base) {
                true => self.process.shape.holes.push((base, pages)),
                false => self.world.bases.release(&mut self.process.shape.space.history, base),
            }
        }
        SUCCESS
    }

    pub(super) fn mprotect(&mut self, pointer: Value, length: Value, protection: Value) -> Reply {
        let (length, access) = (self.length_in_pages(length)?, self.protection(protection)?);
        let (base, pages) = self.pages(pointer, length)?;
        if !self.machine.memory.is_mapped(base, pages.clone()) {
            return unsupported("`mprotect` of memory that is not all mapped");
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
        let distance = self.world.binary(
            surely_ir::BinaryOp::Subtract,
            self.world.width,
            wanted,
            Value::Pointer(base, 0),
        );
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
