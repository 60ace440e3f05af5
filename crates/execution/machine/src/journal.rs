//! Where luck entered and where it parted runs, kept for the report.
//!
//! Whoever draws a variable seldom has the machine at hand. So a draw is only queued, and the machine says
//! where it is as soon as an operation has given a term, or the system has let it run again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::{Slot, Transfer};
use surely_solver::Model;
use surely_term::{Term, Terms, Var};

use crate::machine::Progress;
use crate::{Address, Base, Content, LUCK, Machine, Value, World};

/// Past these numbers, less is known about where luck entered. No verdict rests on it.
const MOST_SUBJECTS: usize = 1 << 17;
const MOST_BRANCHES: usize = 1 << 14;
const MOST_PLACES_OF_SUBJECT: usize = 8;
const MOST_PATHS_OF_PLACE: usize = 256;
const MOST_FRAMES: usize = 16;

/// The registers that compilers keep a frame's address in.
const FRAME_POINTERS: [&str; 5] = ["rbp", "ebp", "x29", "s0", "r11"];

/// The offsets that the stack pointer and the frame pointer have from their base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Anchors {
    pub stack: u64,
    pub frame: u64,
}

/// The registers that hold the [`Anchors`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct AnchorSlots([Slot; 2]);

impl AnchorSlots {
    pub fn new(world: &World) -> Self {
        let stack = world.processor.stack_pointer();
        Self([stack, FRAME_POINTERS.iter().find_map(|name| world.processor.register(name)).unwrap_or(stack)])
    }

    #[inline(always)]
    pub fn read(self, registers: &[Value; Slot::COUNT]) -> Anchors {
        let offset = |slot: Slot| match registers[usize::from(slot.0)] {
            Value::Number(offset) | Value::Pointer(_, offset) => offset,
            Value::Term(_) | Value::Unset { .. } => 0,
        };
        Anchors { stack: offset(self.0[0]), frame: offset(self.0[1]) }
    }
}

/// A function that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// An address within the instruction that it is at.
    pub code: Address,
    /// The id of the file that the code is from, and the offset in it.
    pub file: Option<(usize, u64)>,
    /// Whether it is at a call, which may have pushed a return address.
    pub is_calling: bool,
    /// Its anchors now.
    pub anchors: Anchors,
    /// Those at its first instruction.
    pub entry: Option<Anchors>,
}

/// The innermost functions at some moment, innermost first.
pub type Frames = Arc<[Frame]>;

/// Something that is left to luck.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// A variable that was drawn.
    Variable(Var),
    /// A region that was placed.
    Region(Base),
}

/// A place, and the conditions of the paths that met one subject there.
struct Meeting {
    frames: Frames,
    paths: Vec<Term>,
}

struct Branch {
    path: Term,
    condition: Term,
    frames: Frames,
}

#[derive(Default)]
struct Pages {
    queued: Vec<(ThreadId, Var)>,
    meetings: FxHashMap<Subject, Vec<Meeting>>,
    branches: Vec<Branch>,
}

/// What all paths have noted.
#[derive(Default)]
pub struct Journal {
    has_queue: AtomicBool,
    pages: Mutex<Pages>,
}

impl Journal {
    /// Queues a draw, if it is luck.
    pub(crate) fn drew(&self, terms: &Terms, drawn: Term) {
        if let Some(variable) = terms.as_var(drawn).filter(|_| terms.tags(drawn).intersects(LUCK)) {
            self.pages.lock().queued.push((thread::current().id(), variable));
            self.has_queue.store(true, Ordering::Relaxed);
        }
    }

    /// The places at which a run met a subject, earliest first. If none is known, those of other runs.
    pub fn entries(&self, terms: &Terms, subject: Subject, run: &Model) -> Vec<Frames> {
        let (pages, mut run) = (self.pages.lock(), run.evaluator(terms));
        let (own, others): (Vec<_>, Vec<_>) = (pages.meetings.get(&subject).into_iter().flatten())
            .partition(|meeting| meeting.paths.iter().any(|&path| run.value(path) == 1));
        let meetings = if own.is_empty() { others } else { own };
        meetings.into_iter().map(|meeting| Arc::clone(&meeting.frames)).collect()
    }

    /// The last branch that two runs both came to, and left by different ways.
    pub fn parting(&self, terms: &Terms, runs: [&Model; 2]) -> Option<Frames> {
        let (pages, [mut one, mut other]) = (self.pages.lock(), runs.map(|run| run.evaluator(terms)));
        let parts = |&&Branch { path, condition, .. }: &&Branch| {
            one.value(path) & other.value(path) == 1 && one.value(condition) != other.value(condition)
        };
        pages.branches.iter().rev().find(parts).map(|branch| Arc::clone(&branch.frames))
    }
}

impl Pages {
    fn meet(&mut self, subject: Subject, path: Term, frames: &Frames) {
        if self.meetings.len() >= MOST_SUBJECTS {
            return;
        }
        let meetings = self.meetings.entry(subject).or_default();
        let is_here = |meeting: &Meeting| {
            meeting.frames.iter().map(|frame| frame.code).eq(frames.iter().map(|frame| frame.code))
        };
        if let Some(Meeting { paths, .. }) = meetings.iter_mut().find(|meeting| is_here(meeting)) {
            if paths.len() < MOST_PATHS_OF_PLACE && paths.last() != Some(&path) {
                paths.push(path);
            }
        } else if meetings.len() < MOST_PLACES_OF_SUBJECT {
            meetings.push(Meeting { frames: Arc::clone(frames), paths: vec![path] });
        }
    }
}

impl Machine {
    /// Notes that whatever this thread has drawn since its last note entered here.
    #[inline(always)]
    pub(crate) fn note_draws(&self, world: &World) {
        if world.journal.has_queue.load(Ordering::Relaxed) {
            self.note_queue(world);
        }
    }

    #[cold]
    fn note_queue(&self, world: &World) {
        let (frames, own) = (self.frames(world), thread::current().id());
        let mut pages = world.journal.pages.lock();
        let drawn: Vec<_> = pages.queued.extract_if(.., |(thread, _)| *thread == own).collect();
        for (_, variable) in drawn {
            pages.meet(Subject::Variable(variable), self.facts.conjunction(), &frames);
        }
        world.journal.has_queue.store(!pages.queued.is_empty(), Ordering::Relaxed);
    }

    /// Notes that a region was placed here.
    pub fn note_placement(&self, world: &World, base: Base) {
        let frames = self.frames(world);
        world.journal.pages.lock().meet(Subject::Region(base), self.facts.conjunction(), &frames);
    }

    /// Notes that a condition parts the machine's runs here.
    pub(crate) fn note_branch(&self, world: &World, condition: Term) {
        self.note_draws(world);
        if world.terms.tags(condition).intersects(LUCK)
            && let mut pages = world.journal.pages.lock()
            && pages.branches.len() < MOST_BRANCHES
        {
            let (path, frames) = (self.facts.conjunction(), self.frames(world));
            pages.branches.push(Branch { path, condition, frames });
        }
    }

    fn frames(&self, world: &World) -> Frames {
        let (core, calls) = (&self.core, self.calls());
        // A model returns before its draws are noted, and a return address may be on the next line.
        let has_returned = core.progress == Progress::Arrived && core.came_by == Transfer::Return;
        let before = |address: Address| Address { offset: address.offset.wrapping_sub(1), ..address };
        let here = if has_returned { before(core.pc) } else { self.instruction(world) };
        let innermost = (here, false, core.anchor_slots.read(&core.frame));
        let callers = calls.iter().rev().map(|call| (before(call.return_to), true, call.anchors));
        let entries = calls.iter().rev().map(|call| Some(call.anchors)).chain([None]);
        let frame = |((code, is_calling, anchors), entry): ((Address, _, _), _)| {
            let file = self.memory.segment(code).and_then(|segment| match &segment.content {
                Content::File { file, shift, .. } => Some((file.id, code.offset.wrapping_add(*shift))),
                _ => None,
            });
            Frame { code, file, is_calling, anchors, entry }
        };
        std::iter::once(innermost).chain(callers).zip(entries).take(MOST_FRAMES).map(frame).collect()
    }
}
