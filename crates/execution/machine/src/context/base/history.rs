//! The placements and releases of all paths, as a tree in which paths that do the same share their entries.
//!
//! A long run allocates tens of millions of small blocks. So all that is kept of one is a letter of four bytes for
//! its placement and one for its release, from which its window is worked out if a query ever needs it.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_term::{Domain, Term};

use crate::{Base, Placement, ThreadId, Tie};

/// How many consecutive numbers a node has. The first is for an only entry and the others are for letters, so a number
/// alone shows whether it is a small block's. It is odd, so that the low bits of first numbers differ, as views need.
const SLOTS: u32 = 65;

/// The placements and releases of one path so far, by the number of the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct History(pub(super) u32);

/// Where small blocks lie.
#[derive(Clone, Debug)]
pub struct Arena {
    /// The placement of one in an empty heap, but for its extent and its typical address. Its window reaches two bytes
    /// higher for each that is live.
    pub empty: Placement,
    /// Whether each lies at its typical address.
    pub is_pinned: bool,
    /// The most bytes that may be live.
    pub most_live: u64,
    /// What each block's extent is rounded up to, among those.
    pub grain: u64,
}

/// How full the heap is.
#[derive(Clone, Copy, Debug)]
pub struct Fill {
    /// The bytes of the blocks that are live.
    pub live: u64,
    /// Where the last block ends, at its typical address.
    pub end: u64,
}

/// What has been asked about a base.
pub(super) struct Placed {
    pub placement: Placement,
    pub tie: Option<Tie>,
    pub term: OnceLock<Term>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Place(Placement, Option<Tie>),
    Release(Base),
    /// What follows is that thread's.
    Thread(ThreadId),
}

/// A change to the small blocks. It is never zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Letter(u32);

impl Letter {
    #[inline]
    fn placing(extent: u32) -> Self {
        Self(extent << 1 | 1)
    }

    /// It says how far back the block's own entry is, unless that is too far.
    #[inline]
    fn releasing(block: Base, before: History) -> Option<Self> {
        (before.0 - block.0 + 1).checked_mul(2).map(Self)
    }

    fn extent(self) -> Option<u64> {
        (self.0 & 1 == 1).then_some((self.0 >> 1).into())
    }

    fn released(self, before: History) -> Option<Base> {
        (self.0 & 1 == 0).then(|| Base(before.0 + 1 - self.0 / 2))
    }
}

struct Node {
    before: History,
    thread: ThreadId,
    entries: Entries,
}

enum Entries {
    Placed(Box<Placed>),
    Released(Base),
    Letters(Box<Letters>),
    Thread(ThreadId),
}

/// Consecutive changes to the small blocks. The first path to come to a free slot fills it.
struct Letters {
    /// As it was before the first.
    fill: Fill,
    /// By their slots, the first of which stays empty.
    letters: [AtomicU32; SLOTS as usize],
    placed: OnceLock<Box<[OnceLock<Box<Placed>>; SLOTS as usize]>>,
}

impl Letters {
    fn get(&self, slot: u32) -> Letter {
        Letter(self.letters[slot as usize].load(Ordering::Acquire))
    }
}

/// The first entry of each node, by what comes before it and what it is.
#[derive(Default)]
struct Branches {
    changes: FxHashMap<(History, Change), History>,
    letters: FxHashMap<(History, Letter), History>,
}

pub(super) struct Histories {
    nodes: boxcar::Vec<Node>,
    branches: Mutex<Branches>,
    /// With a placement that is true of all its blocks.
    arena: OnceLock<(Arena, Placement)>,
    has_threads: AtomicBool,
}

#[inline(always)]
fn is_letter(entry: u32) -> bool {
    !entry.is_multiple_of(SLOTS)
}

/// Whether a slot has this letter, now that it has one.
#[inline]
fn fills(slot: &AtomicU32, Letter(letter): Letter) -> bool {
    match slot.load(Ordering::Acquire) {
        0 => {
            slot.compare_exchange(0, letter, Ordering::AcqRel, Ordering::Acquire).err().unwrap_or(letter)
                == letter
        }
        found => found == letter,
    }
}

/// A short name for an entry.
pub(super) fn write_name(entry: u32, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    match entry / SLOTS {
        node if !is_letter(entry) => write!(formatter, "{node}"),
        node => write!(formatter, "{node}_{}", entry % SLOTS),
    }
}

impl Histories {
    pub fn new(first: Placement) -> Self {
        let entries =
            Entries::Placed(Box::new(Placed { placement: first, tie: None, term: OnceLock::new() }));
        let nodes = boxcar::vec![Node { before: History(0), thread: ThreadId::default(), entries }];
        Self { nodes, branches: Mutex::default(), arena: OnceLock::new(), has_threads: false.into() }
    }

    pub fn expect_threads(&self) {
        self.has_threads.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn has_threads(&self) -> bool {
        self.has_threads.load(Ordering::Relaxed)
    }

    /// The thread that has made an entry.
    pub fn thread(&self, entry: u32) -> ThreadId {
        self.node(entry).thread
    }

    /// Whether a history's own thread has placed a block.
    #[inline]
    pub fn is_own(&self, history: History, block: Base) -> bool {
        !self.has_threads() || self.thread(history.0) == self.thread(block.0)
    }

    /// Returns a placement that is true of all its blocks.
    pub fn open_arena(&self, arena: Arena) -> &Placement {
        let mut widest = arena.empty.clone();
        widest.window.high += 2 * arena.most_live.next_multiple_of(arena.grain);
        &self.arena.get_or_init(|| (arena, widest)).1
    }

    fn arena(&self) -> &(Arena, Placement) {
        self.arena.get().expect("a small block has an arena")
    }

    #[inline]
    fn node(&self, entry: u32) -> &Node {
        &self.nodes[(entry / SLOTS) as usize]
    }

    /// Returns the new node's first number.
    fn push(&self, before: History, entries: Entries) -> u32 {
        let thread = if let Entries::Thread(new) = entries { new } else { self.thread(before.0) };
        let node = self.nodes.push(Node { before, thread, entries }) as u32;
        assert!(node < Base::SHADOW_BIT / SLOTS, "so many nodes would not fit in memory");
        node * SLOTS
    }

    pub fn record(&self, history: &mut History, change: Change) {
        let before = *history;
        *history = *self.branches.lock().changes.entry((before, change.clone())).or_insert_with(|| {
            let entries = match change {
                Change::Place(placement, tie) => {
                    Entries::Placed(Box::new(Placed { placement, tie, term: OnceLock::new() }))
                }
                Change::Release(base) => Entries::Released(base),
                Change::Thread(thread) => Entries::Thread(thread),
            };
            History(self.push(before, entries))
        });
    }

    /// Places a small block.
    #[inline]
    pub fn record_block(&self, history: &mut History, extent: u32, fill: Fill) {
        self.record_letter(history, Letter::placing(extent), fill);
    }

    /// Releases a block of any size.
    #[inline]
    pub fn record_free(&self, history: &mut History, block: Base, fill: Fill) {
        match Letter::releasing(block, *history).filter(|_| is_letter(block.0)) {
            Some(letter) => self.record_letter(history, letter, fill),
            None => self.record(history, Change::Release(block)),
        }
    }

    #[inline]
    fn record_letter(&self, history: &mut History, letter: Letter, fill: Fill) {
        if let Entries::Letters(own) = &self.node(history.0).entries
            && let Some(next) = own.letters.get((history.0 % SLOTS + 1) as usize)
            && fills(next, letter)
        {
            history.0 += 1;
        } else {
            *history = self.branch(*history, letter, fill);
        }
    }

    #[inline(never)]
    fn branch(&self, before: History, letter: Letter, fill: Fill) -> History {
        *self.branches.lock().letters.entry((before, letter)).or_insert_with(|| {
            let letters = std::array::from_fn(|slot| AtomicU32::new(if slot == 1 { letter.0 } else { 0 }));
            let own = Letters { fill, letters, placed: OnceLock::new() };
            History(self.push(before, Entries::Letters(Box::new(own))) + 1)
        })
    }

    /// All that is known of a base. For a small block, it is worked out at the first call and then kept.
    #[inline]
    pub fn placed(&self, base: Base) -> &Placed {
        match &self.node(base.0).entries {
            Entries::Placed(placed) => placed,
            Entries::Letters(own) => {
                let all = own.placed.get_or_init(|| Box::new([const { OnceLock::new() }; SLOTS as usize]));
                all[(base.0 % SLOTS) as usize].get_or_init(|| {
                    Box::new(Placed { placement: self.replay(base, own), tie: None, term: OnceLock::new() })
                })
            }
            Entries::Released(_) | Entries::Thread(_) => unreachable!("only a placement makes a base"),
        }
    }

    /// The placement of a small block, from the letters before its own.
    fn replay(&self, block: Base, own: &Letters) -> Placement {
        let (Arena { empty, is_pinned, grain, .. }, _) = self.arena();
        let (Fill { mut live, mut end }, mut before) = (own.fill, self.node(block.0).before);
        let next = |end: u64| end.next_multiple_of(1 << empty.window.alignment);
        for entry in block.0 / SLOTS * SLOTS + 1..block.0 {
            if let Some(released) = own.get(entry % SLOTS).released(before) {
                // Another schedule may have had fewer blocks of other threads.
                live = live.saturating_sub(self.extent(released).next_multiple_of(*grain));
            } else {
                let extent = self.extent(Base(entry));
                (live, end) = (live + extent.next_multiple_of(*grain), next(end) + extent);
            }
            before = History(entry);
        }
        let wide = Domain { high: empty.window.high + 2 * live, ..empty.window };
        let window = if *is_pinned { Domain::exactly(next(end)) } else { wide };
        let typical = next(end).clamp(window.low, window.high);
        Placement { window, typical, extent: self.extent(block), ..empty.clone() }
    }

    /// A placement that is true of a base, but for its extent and its typical address.
    #[inline]
    pub fn outline(&self, base: Base) -> &Placement {
        match self.arena.get() {
            Some((Arena { is_pinned: false, .. }, widest)) if is_letter(base.0) => widest,
            _ => &self.placed(base).placement,
        }
    }

    #[inline]
    pub fn extent(&self, base: Base) -> u64 {
        match &self.node(base.0).entries {
            Entries::Letters(own) => own.get(base.0 % SLOTS).extent().expect("only a placement makes a base"),
            _ => self.placed(base).placement.extent,
        }
    }

    /// Whether `older` was still live when `newer` was placed, or `None` if no path has both.
    pub fn was_live(&self, older: Base, newer: Base) -> Option<bool> {
        let (mut at, mut live) = (newer.0, true);
        while at > older.0 {
            let (node, first) = (self.node(at), at / SLOTS * SLOTS + u32::from(is_letter(at)));
            match &node.entries {
                Entries::Released(base) => live &= *base != older,
                Entries::Letters(own) if is_letter(older.0) && live => {
                    let before = |entry| if entry == first { node.before } else { History(entry - 1) };
                    let releases = |entry| own.get(entry % SLOTS).released(before(entry)) == Some(older);
                    live = !(first.max(older.0)..=at).any(releases);
                }
                Entries::Letters(_) | Entries::Placed(_) | Entries::Thread(_) => {}
            }
            at = if first <= older.0 { older.0 } else { node.before.0 };
        }
        (at == older.0).then_some(live)
    }
}
