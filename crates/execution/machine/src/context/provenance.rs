//! Where luck entered and where it parted runs, kept for the report.
//!
//! Whoever draws a variable seldom has the machine at hand. So a draw is only queued, and the machine says
//! where it is as soon as an operation has given a term, or the system has let it run again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::Transfer;
use surely_solver::Model;
use surely_term::{Term, Terms, Var};

use crate::cpu::{Cursor, FrameOffsets};
use crate::{Address, Base, LUCK, Machine, World};

/// Past these numbers, less is known about where luck entered. No verdict rests on it.
const MOST_SUBJECTS: usize = 1 << 17;
/// Each costs a microsecond and a kilobyte, and a long run allocates millions of blocks.
const MOST_REGIONS: usize = 1 << 13;
const MOST_BRANCHES: usize = 1 << 14;
const MOST_PLACES_OF_SUBJECT: usize = 8;
const MOST_PATHS_OF_PLACE: usize = 256;
const MOST_FRAMES: usize = 16;

/// A function that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// An address within the instruction that it is at.
    pub code: Address,
    /// The id of the file that the code is from, and the offset in it.
    pub file: Option<(usize, u64)>,
    /// Whether it is at a call, which may have pushed a return address.
    pub is_calling: bool,
    /// Its offsets now.
    pub offsets: FrameOffsets,
    /// Those at its first instruction.
    pub entry: Option<FrameOffsets>,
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
struct Use {
    frames: Frames,
    paths: Vec<Term>,
}

struct Branch {
    path: Term,
    condition: Term,
    frames: Frames,
}

#[derive(Default)]
struct Records {
    queued: Vec<(ThreadId, Var)>,
    uses: FxHashMap<Subject, Vec<Use>>,
    regions: usize,
    branches: Vec<Branch>,
}

/// What all paths have noted.
#[derive(Default)]
pub struct Provenance {
    has_queue: AtomicBool,
    has_all_regions: AtomicBool,
    records: Mutex<Records>,
}

impl Provenance {
    /// Queues a draw, if it is luck.
    pub(crate) fn drew(&self, terms: &Terms, drawn: Term) {
        if let Some(variable) = terms.as_var(drawn).filter(|_| terms.tags(drawn).intersects(LUCK)) {
            self.records.lock().queued.push((thread::current().id(), variable));
            self.has_queue.store(true, Ordering::Relaxed);
        }
    }

    /// The places at which a run met a subject, earliest first. If none is known, those of other runs.
    pub fn entries(&self, terms: &Terms, subject: Subject, run: &Model) -> Vec<Frames> {
        let (records, mut run) = (self.records.lock(), run.evaluator(terms));
        let (own, others): (Vec<_>, Vec<_>) = (records.uses.get(&subject).into_iter().flatten())
            .partition(|used| used.paths.iter().any(|&path| run.value(path) == 1));
        let uses = if own.is_empty() { others } else { own };
        uses.into_iter().map(|used| Arc::clone(&used.frames)).collect()
    }

    /// The last branch that two runs both came to, and left by different ways.
    pub fn parting(&self, terms: &Terms, runs: [&Model; 2]) -> Option<Frames> {
        let (records, [mut one, mut other]) = (self.records.lock(), runs.map(|run| run.evaluator(terms)));
        let parts = |&&Branch { path, condition, .. }: &&Branch| {
            one.value(path) & other.value(path) == 1 && one.value(condition) != other.value(condition)
        };
        records.branches.iter().rev().find(parts).map(|branch| Arc::clone(&branch.frames))
    }
}

impl Records {
    fn record_use(&mut self, subject: Subject, path: Term, frames: &Frames) {
        if self.uses.len() >= MOST_SUBJECTS {
            return;
        }
        let uses = self.uses.entry(subject).or_default();
        let is_here =
            |used: &Use| used.frames.iter().map(|frame| frame.code).eq(frames.iter().map(|frame| frame.code));
        if let Some(Use { paths, .. }) = uses.iter_mut().find(|used| is_here(used)) {
            if paths.len() < MOST_PATHS_OF_PLACE && paths.last() != Some(&path) {
                paths.push(path);
            }
        } else if uses.len() < MOST_PLACES_OF_SUBJECT {
            uses.push(Use { frames: Arc::clone(frames), paths: vec![path] });
        }
    }
}

/// Notes that whatever this thread has drawn since its last note entered here.
#[inline(always)]
pub(crate) fn note_draws(machine: &Machine, world: &World) {
    if world.provenance.has_queue.load(Ordering::Relaxed) {
        note_queue(machine, world);
    }
}

#[cold]
fn note_queue(machine: &Machine, world: &World) {
    let (frames, own) = (frames(machine, world), thread::current().id());
    let mut records = world.provenance.records.lock();
    let drawn: Vec<_> = records.queued.extract_if(.., |(thread, _)| *thread == own).collect();
    for (_, variable) in drawn {
        records.record_use(Subject::Variable(variable), machine.constraints.conjunction(), &frames);
    }
    world.provenance.has_queue.store(!records.queued.is_empty(), Ordering::Relaxed);
}

/// Notes that a region was placed here.
#[inline]
pub(crate) fn note_placement(machine: &Machine, world: &World, base: Base) {
    if !world.provenance.has_all_regions.load(Ordering::Relaxed) {
        record_placement(machine, world, Subject::Region(base));
    }
}

#[cold]
fn record_placement(machine: &Machine, world: &World, region: Subject) {
    let (mut records, path) = (world.provenance.records.lock(), machine.constraints.conjunction());
    match records.uses.get(&region) {
        Some(uses) if uses.iter().any(|used| used.paths.last() == Some(&path)) => return,
        Some(_) => {}
        None => records.regions += 1,
    }
    records.record_use(region, path, &frames(machine, world));
    world.provenance.has_all_regions.store(records.regions >= MOST_REGIONS, Ordering::Relaxed);
}

/// Notes that a condition parts the machine's runs here.
pub(crate) fn note_branch(machine: &Machine, world: &World, condition: Term) {
    note_draws(machine, world);
    if world.terms.tags(condition).intersects(LUCK)
        && let mut records = world.provenance.records.lock()
        && records.branches.len() < MOST_BRANCHES
    {
        let (path, frames) = (machine.constraints.conjunction(), frames(machine, world));
        records.branches.push(Branch { path, condition, frames });
    }
}

pub(crate) fn frames(machine: &Machine, world: &World) -> Frames {
    let (cpu, calls) = (&machine.cpu, machine.calls());
    // A model returns before its draws are noted, and a return address may be on the next line.
    let has_returned = cpu.cursor == Cursor::Arrived && cpu.came_by == Transfer::Return;
    let before = |address: Address| Address { offset: address.offset.wrapping_sub(1), ..address };
    let here = if has_returned { before(cpu.pc) } else { machine.instruction(world) };
    let innermost = (here, false, cpu.frame_slots.read(&cpu.frame));
    let callers = calls.iter().rev().map(|call| (before(call.return_to), true, call.offsets));
    let entries = calls.iter().rev().map(|call| Some(call.offsets)).chain([None]);
    let frame = |((code, is_calling, offsets), entry): ((Address, _, _), _)| {
        let file = machine.memory.regions().file_at(code).map(|(file, offset)| (file.id, offset));
        Frame { code, file, is_calling, offsets, entry }
    };
    std::iter::once(innermost).chain(callers).zip(entries).take(MOST_FRAMES).map(frame).collect()
}
