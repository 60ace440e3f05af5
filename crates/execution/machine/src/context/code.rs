//! Finding the block at an address, and keeping each block that has been lifted.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::{Block, Exit, Instruction, Mode};

use super::block_cache::make_room;
use super::earlier::EarlierBlocks;
use crate::{Address, Content, Engine, Memory, Usage, Value, World};

/// No instruction of any processor is longer.
const LONGEST_INSTRUCTION: u64 = 16;

/// Names a place at which the machine hands over before it runs the code there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hook(pub u32);

/// A file that can be mapped.
pub struct File {
    /// Different for each file of one world.
    pub id: usize,
    /// Its contents.
    pub bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
    /// By offset in the file.
    pub hooks: FxHashMap<u64, Hook>,
    /// Whether its code is library code, which may read a little past a block, and whose end is an event.
    pub is_library: bool,
    /// Whether its library code is the C library's or the loader's, which see regions in their
    /// [presumed order](crate::Placement::presumed_rank).
    pub is_c_library: bool,
    /// The offsets at which the opposite holds: a C library in a program, or a compiler's helpers in a library.
    pub exceptions: Vec<Range<u64>>,
}

impl File {
    /// Whether the code at an offset is library code.
    pub fn is_library_at(&self, offset: u64) -> bool {
        self.is_library != self.exceptions.iter().any(|range| range.contains(&offset))
    }

    /// Its contents.
    pub fn contents(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "File({})", self.id)
    }
}

/// Compiled code writes it as an `Option`, in which zero is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct BlockId(NonZeroUsize);

impl BlockId {
    #[inline(always)]
    pub fn new(index: usize) -> Self {
        Self(NonZeroUsize::MIN.saturating_add(index))
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.get() - 1
    }

    /// How it is laid out in memory.
    #[inline(always)]
    pub fn word(id: Option<Self>) -> u64 {
        id.map_or(0, |id| id.0.get() as u64)
    }
}

pub(crate) struct Lifted {
    pub id: BlockId,
    pub block: Block,
    pub hook: Option<Hook>,
    pub is_library: bool,
}

/// What decides a block, whatever its address.
#[derive(PartialEq, Eq, Hash)]
enum Origin {
    File {
        id: usize,
        start: u64,
        /// The offsets in the file that its segment has.
        segment: Range<u64>,
    },
    /// Memory that the program can write: one instruction, and its place in a file if it has one.
    Written { bytes: Vec<u8>, place: Option<(usize, u64)> },
    /// An address at which no instruction can start.
    Misaligned,
}

#[derive(Default)]
pub(crate) struct Blocks {
    lifted: boxcar::Vec<Lifted>,
    known: Mutex<FxHashMap<(Origin, Mode), BlockId>>,
    arrangements: AtomicU64,
    pub earlier: EarlierBlocks,
    pub lifting: surely_solver::Stopwatch,
}

impl Blocks {
    #[inline]
    pub fn get(&self, id: BlockId) -> &Lifted {
        &self.lifted[id.index()]
    }

    /// A number that no arrangement of code has had.
    pub fn new_arrangement(&self) -> u64 {
        self.arrangements.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// The blocks of files, which are given by their ids.
    pub fn into_earlier(self, files: Vec<Arc<File>>) -> EarlierBlocks {
        let mut blocks: Vec<_> = self.lifted.into_iter().map(|lifted| Some(lifted.block)).collect();
        let in_file = |((origin, mode), block): (_, BlockId)| match origin {
            Origin::File { id, start, segment } => {
                Some((id, start..segment.end, mode, blocks[block.index()].take()?))
            }
            _ => None,
        };
        EarlierBlocks::new(files, self.known.into_inner().into_iter().filter_map(in_file))
    }

    fn intern(
        &self,
        origin: Origin,
        mode: Mode,
        place: Option<(&File, u64)>,
        lift: impl FnOnce() -> Block,
    ) -> &Lifted {
        let key = (origin, mode);
        if let Some(&id) = self.known.lock().get(&key) {
            return self.get(id);
        }
        // No lock is held, so another thread may lift the same block meanwhile. The first to finish is kept.
        let block = self.lifting.time(lift);
        let hook = place.and_then(|(file, start)| file.hooks.get(&start).copied());
        let is_library = place.is_some_and(|(file, start)| file.is_library_at(start));
        let mut known = self.known.lock();
        make_room(&mut known);
        let id = *known.entry(key).or_insert_with(|| {
            let lifted = |index| Lifted { id: BlockId::new(index), block, hook, is_library };
            BlockId::new(self.lifted.push_with(lifted))
        });
        self.get(id)
    }
}

impl<'w> Engine<'w> {
    /// The block at `address`, or `None` if no executable segment is there.
    #[inline(always)]
    pub(crate) fn fetch(&mut self, memory: &mut Memory, address: Address, mode: Mode) -> Option<&'w Lifted> {
        match self.block_cache.get((memory.arrangement(), address, mode)) {
            Some(lifted) => Some(lifted),
            None => self.fetch_anew(memory, address, mode),
        }
    }

    #[cold]
    fn fetch_anew(&mut self, memory: &mut Memory, address: Address, mode: Mode) -> Option<&'w Lifted> {
        let world = self.world;
        let segment = memory.regions().segment(address).filter(|segment| segment.access.execute)?.clone();
        if !address.offset.is_multiple_of(world.processor.code_alignment(mode)) {
            return Some(world.blocks.intern(Origin::Misaligned, mode, None, misaligned));
        }
        let Content::File { file, shift, end } = &segment.content else {
            return Some(fetch_written(world, memory, address, mode, None));
        };
        let start = address.offset.wrapping_add(*shift);
        let end = segment.end.wrapping_add(*shift).min(*end);
        let code = file.contents().get(start as usize..end as usize).filter(|code| !code.is_empty());
        let Some(code) = code.filter(|_| !segment.was_writable) else {
            return Some(fetch_written(world, memory, address, mode, Some((file, start))));
        };
        let origin = Origin::File { id: file.id, start, segment: segment.start.wrapping_add(*shift)..end };
        let lifted = world.blocks.intern(origin, mode, Some((file, start)), || {
            let is_hooked = |distance| file.hooks.contains_key(&(start + distance));
            let earlier = world.blocks.earlier.get(code, mode, is_hooked);
            earlier.unwrap_or_else(|| world.processor.lift(code, mode, &is_hooked))
        });
        self.block_cache.insert((memory.arrangement(), address, mode), lifted);
        Some(lifted)
    }
}

/// What processors do there is unpredictable.
fn misaligned() -> Block {
    Block {
        needs_flags: false,
        ops: [].into(),
        deferred: None,
        exit: Exit::Unsupported("at a misaligned address".into()),
        length: 1,
        instructions: [Instruction { distance: 0, first_op: 0 }].into(),
    }
}

/// Lifts a single instruction from the bytes as they are now, since it may overwrite the next one.
fn fetch_written<'w>(
    world: &'w World,
    memory: &mut Memory,
    address: Address,
    mode: Mode,
    place: Option<(&File, u64)>,
) -> &'w Lifted {
    let bytes: Vec<u8> = (0..LONGEST_INSTRUCTION.min(memory.regions().reach(address, Usage::Execute)))
        .map_while(|index| match memory.read(world, address.plus(index), 1) {
            Value::Number(byte) => Some(byte as u8),
            _ => None,
        })
        .collect();
    let origin = Origin::Written { bytes: bytes.clone(), place: place.map(|(file, start)| (file.id, start)) };
    world.blocks.intern(origin, mode, place, || world.processor.lift(&bytes, mode, &|_| true))
}
