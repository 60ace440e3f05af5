//! Into compiled code and out again: what it needs from one thread, and what it leaves behind.

use std::mem::offset_of;

use surely_ir::float::{Event, Part};
use surely_ir::{BinaryOp, Op, mask};

use super::arena::Arena;
use super::assembler::{A, Assembler, B, Binary, CONTEXT, CPU, KEPT, Native, Reg, Source, Test};
use super::cache::{CodeCache, Entry, Key, NOWHERE};
use super::memo::Memo;
use super::record::Operands;
use super::site::{Site, Superblock, Word};
use crate::cpu::{Call, Cpu, Cursor};
use crate::indeterminate::bits_of;
use crate::memory::{ALL_UNWRITTEN, ALL_WORD, View};
use crate::trace::Record;
use crate::{Machine, Trace, Value, World};

/// How many entries indirect jumps can find. Real programs' hot targets seldom collide in so many.
pub(super) const TARGETS: usize = 1 << 12;
/// Functions are aligned, so the bits above these are folded into the index.
pub(super) const TARGET_FOLD: u64 = 9;
/// How many bases' alignments are at hand.
pub(super) const ALIGNMENTS: usize = 1 << 8;
/// No pointer whose offset is below [`Context::safe_offset`] is this near to zero, on either side.
pub(super) const NULL_ZONE: u64 = 4096;
/// The most records that one superblock may log.
pub(super) const LOG_ROOM: usize = 1 << 13;

/// Compiled code returns the index of an entry, or a superblock's number and one of its sites'.
const IS_SITE: u64 = 1;
const SITE_BITS: u32 = 16;

pub(super) fn site_code(superblock: usize, site: usize) -> u64 {
    assert!(site < 1 << SITE_BITS);
    ((superblock << SITE_BITS | site) as u64) << 1 | IS_SITE
}

/// The addresses of the routines that lead into compiled code and out of it.
#[derive(Clone, Copy)]
pub(super) struct Gates {
    enter: usize,
    /// Takes a [`site_code`] in [`A`].
    stop: usize,
    /// Takes the address of an [`Entry`] in [`B`].
    pub unlinked: usize,
}

impl Gates {
    pub fn new(arena: &mut Arena) -> Option<Self> {
        let mut code = Native::default();
        let kept =
            || (0..KEPT).map(|at| (Reg(at as u8), CONTEXT.at(offset_of!(Context, registers) + 8 * at)));
        let [stop, unlinked] = [(); 2].map(|()| code.label());
        code.prologue();
        code.load(8, CPU, CONTEXT.at(offset_of!(Context, cpu)));
        kept().for_each(|(register, home)| code.load(8, register, home));
        code.jump_to(A);

        code.bind(stop);
        kept().for_each(|(register, home)| code.store(8, home, register));
        code.epilogue();

        code.bind(unlinked);
        code.load(4, A, B.at(offset_of!(Entry, index)));
        code.binary(Binary::ShiftLeft, 8, A, A, 1);
        code.epilogue();

        let enter = arena.append(&code.link())?;
        let [stop, unlinked] = [stop, unlinked].map(|label| enter + code.buffer().offset(label));
        Some(Self { enter, stop, unlinked })
    }
}

/// Why compiled code has returned.
pub(super) enum Departure<'w> {
    /// It goes to a block that it cannot run. The machine lacks only its place.
    Unlinked(&'w Entry),
    Site(&'w Superblock, &'w Site),
}

/// The low bits that are zero in a base, for the pointers that have this head.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Alignment {
    pub head: u64,
    pub bits: u64,
}

/// The last status of floating point that was a term, as it is once a program has computed with luck.
#[repr(C)]
pub(super) struct Status {
    pub value: Value,
    /// Some that it has in all runs.
    pub events: u64,
}

impl Status {
    /// For a term to which an operation with no event does nothing.
    fn new(world: &World, value: Value) -> Option<Self> {
        let with = |events| {
            let sticky = world.binary(BinaryOp::And, 8, value, Value::Number(Event::STICKY));
            world.binary(BinaryOp::Or, 8, sticky, Value::Number(events))
        };
        [Event::Inexact.bit(), 0]
            .into_iter()
            .find(|&events| with(events) == value)
            .map(|events| Self { value, events })
    }
}

/// What compiled code reads besides the `Cpu`. The addresses in it are good only while that code runs.
#[repr(C)]
pub(super) struct Context<'w> {
    /// How many more steps may be taken.
    pub fuel: u64,
    pub views: usize,
    /// The distance from the first view to the last.
    pub last_view: usize,
    pub all_word: u64,
    /// The bits that no kind of a plain or an unwritten byte has.
    pub other_kinds: u64,
    /// The innermost call, and the last that there is room for.
    pub call: usize,
    pub last_call: usize,
    /// A pointer with a lower offset does not wrap around, and on 64 bits is positive.
    pub safe_offset: u64,
    /// Where the next record goes, and the last place at which a superblock may start to log.
    pub log: usize,
    pub last_log: usize,
    pub stop: usize,
    pub unlinked: usize,
    cpu: usize,
    /// Of the operation that the interpreter has just run.
    pub result: Value,
    registers: [u64; KEPT],
    pub memo: Memo,
    pub status: Status,
    /// The kinds of 8 bytes, of which those with a bit in the index are unwritten.
    pub kinds_of_unknown: [u64; 256],
    pub alignments: [Alignment; ALIGNMENTS],
    /// The first variants of the entries that this thread has last come to. Each is in its line, or next to it.
    pub targets: [&'w Entry; TARGETS],
}

impl<'w> Context<'w> {
    #[cold]
    pub fn new() -> Box<Self> {
        Box::new(Self {
            fuel: 0,
            views: 0,
            last_view: 0,
            all_word: ALL_WORD,
            other_kinds: !ALL_UNWRITTEN,
            call: 0,
            last_call: 0,
            safe_offset: 0,
            log: 0,
            last_log: 0,
            stop: 0,
            unlinked: 0,
            cpu: 0,
            result: Value::Number(0),
            registers: [0; KEPT],
            memo: Memo::default(),
            status: Status { value: Value::Number(0), events: 0 },
            kinds_of_unknown: std::array::from_fn(|unknown| bits_of(unknown as u8) & ALL_UNWRITTEN),
            alignments: [Alignment::default(); ALIGNMENTS],
            targets: [&NOWHERE; TARGETS],
        })
    }

    #[inline(always)]
    pub fn entry(&mut self, cache: &'w CodeCache, key: Key) -> &'w Entry {
        let offset = key.address.offset;
        let line = (offset ^ offset >> TARGET_FOLD) as usize % TARGETS;
        if self.targets[line].key == key {
            return self.targets[line];
        }
        let (other, here) = (self.targets[line ^ 1], self.targets[line]);
        let entry = if other.key == key { other } else { cache.entry(key) };
        // Compiled code looks in the other line only if this one has another offset.
        if other.key != key || here.key.address.offset == offset {
            (self.targets[line], self.targets[line ^ 1]) = (entry, here);
        }
        entry
    }

    /// Runs an entry's code, or resumes at the site that it has last stopped at.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn enter(
        &mut self,
        world: &'w World,
        machine: &mut Machine,
        mut trace: Option<&mut Trace>,
        code: usize,
        fuel: &mut u64,
    ) -> Departure<'w> {
        let gates = world.compiled.gates().expect("code has been compiled");
        let views = machine.memory.pages.views();
        self.views = views.as_ptr().expose_provenance();
        self.last_view = size_of_val(views) - size_of::<View>();
        (self.fuel, self.stop, self.unlinked) = (*fuel, gates.stop, gates.unlinked);
        self.safe_offset = safe_offset(world);
        self.memo.prepare(machine);
        let (calls, depth, deepest) = machine.cpu.calls.lend();
        [self.call, self.last_call] = [depth, deepest].map(|index| calls + index * size_of::<Call>());
        if let Some(Trace { records, .. }) = &mut trace {
            records.reserve(2 * LOG_ROOM);
            let start = records.as_mut_ptr().expose_provenance();
            [self.log, self.last_log] = [records.len(), records.capacity() - LOG_ROOM]
                .map(|index| start + index * size_of::<Record>());
        }
        self.cpu = (&raw mut *machine.cpu).expose_provenance();
        // SAFETY: The gate and the code were written for this host, and live as long as the world. The code writes
        // only valid values to the cpu. It touches pages only within the bounds that the views give, which are a
        // power of two in number and are kept in step with the pages. It writes calls and records one after the
        // other, within the room that it was given.
        let departure = unsafe {
            let enter: unsafe extern "C" fn(*mut Self, usize) -> u64 =
                std::mem::transmute(std::ptr::with_exposed_provenance::<u8>(gates.enter));
            let departure = enter(self, code);
            machine.cpu.calls.set_depth((self.call - calls) / size_of::<Call>());
            if let Some(Trace { records, .. }) = trace {
                records.set_len((self.log - records.as_ptr().addr()) / size_of::<Record>());
            }
            departure
        };
        *fuel = self.fuel;
        let number = (departure >> 1) as usize;
        if departure & IS_SITE == 0 {
            return Departure::Unlinked(world.compiled.entry_at(number as u32));
        }
        let superblock = world.compiled.superblock(number >> SITE_BITS);
        Departure::Site(superblock, &superblock.sites[number % (1 << SITE_BITS)])
    }

    /// Gives the cpu what it lacks at the site that compiled code has just stopped at.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn restore(&self, cpu: &mut Cpu, superblock: &Superblock, site: &Site) {
        let frame = cpu.frame.as_mut_ptr().cast::<u64>();
        for &(index, word) in &superblock.unsaved[site.unsaved.start as usize..site.unsaved.end as usize] {
            let word = match word {
                Word::Constant(number) => number,
                Word::Register(register) => self.registers[usize::from(register.0)],
                Word::Truth => {
                    site.test.is_some_and(|test| self.holds(superblock.tests[usize::from(test)])).into()
                }
                Word::Frame(from) => {
                    // SAFETY: As below. The word may hold padding, so it is copied without being read.
                    unsafe { frame.add(index.into()).copy_from(frame.add(from.into()), 1) };
                    continue;
                }
            };
            // SAFETY: The index is of half a slot, and any head of a value makes a valid one with any bits.
            unsafe { frame.add(index.into()).write(word) };
        }
        let (moment, spot) = (&superblock.moments[usize::from(site.moment)], site.spot);
        cpu.steps -= u64::from(moment.unspent);
        (cpu.pc, cpu.in_library) = (moment.pc, moment.in_library);
        cpu.cursor =
            if spot.is_deferred { Cursor::Arrived } else { Cursor::Within(spot.block, spot.index.into()) };
        cpu.stale_flags = moment.stale_flags.unwrap_or(cpu.stale_flags);
        cpu.came_by = moment.came_by.unwrap_or(cpu.came_by);
        cpu.last_return = moment.last_return.unwrap_or(cpu.last_return);
    }

    fn holds(&self, test: Test) -> bool {
        let [left, right] = [test.left, test.right].map(|operand| match operand {
            Source::Register(register) => Source::Constant(self.registers[usize::from(register.0)]),
            other => other,
        });
        Test { left, right, ..test }.outcome().expect("a test that is put off reads no memory")
    }

    /// Keeps the result of an operation for the code that resumes, and what would let that run it next time.
    #[inline(always)]
    pub fn supply(&mut self, world: &World, op: &Op, operands: Operands, result: Value, is_exact: bool) {
        self.result = result;
        // There the interpreter must see each term, in case the constraints fix it.
        if !is_exact {
            self.memo.keep(world, op, operands, result);
        }
        match op {
            Op::Extract { .. } | Op::Binary { op: BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, .. } => {
                for operand in operands {
                    if let Value::Pointer(base, _) = operand {
                        let alignment = Alignment { head: base.head(), bits: world.aligned_bits(base) };
                        self.alignments[base.0 as usize % ALIGNMENTS] = alignment;
                    }
                }
            }
            Op::Float { part: Part::Status, .. } if matches!(result, Value::Term(_)) => {
                if let Some(status) = Status::new(world, result) {
                    self.status = status;
                }
            }
            _ => {}
        }
    }
}

#[inline(always)]
fn safe_offset(world: &World) -> u64 {
    let (lowest, highest) = world.bases.hull();
    let end = if world.width == 64 { 1 << 63 } else { mask(world.width) + 1 - NULL_ZONE };
    if lowest < NULL_ZONE { 0 } else { end.saturating_sub(highest) }
}
