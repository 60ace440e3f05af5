//! Running the operations of hot blocks as the host's own code.
//!
//! That code knows numbers, pointers and the pages in the cache. At the first operation that needs more, it
//! leaves the frame as the interpreter would have it, and the interpreter goes on from there. So it changes
//! no register and no byte of a run.

mod access;
mod arena;
mod arithmetic;
mod compiler;
mod flow;
mod frame;
mod operations;
mod region;

use surely_ir::Mode;

use self::arena::{Arena, Code};
use self::compiler::Compiler;
use self::region::Region;
use crate::context::code::{BlockId, Lifted};
use crate::{Engine, Machine, World};

/// Compiling a block takes about as long as interpreting it this often.
pub(crate) const HOT: u32 = 2_000;
/// A hot block takes along the neighbours that have run one time in this many.
const WARM_SHARE: u32 = 64;

/// A block, and how many of its operations have run.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
struct Position(usize);

impl Position {
    fn new(block: BlockId, done: usize) -> Self {
        Self(block.index() << u16::BITS | done)
    }

    fn block(self) -> BlockId {
        BlockId::new(self.0 >> u16::BITS)
    }

    fn done(self) -> usize {
        usize::from(self.0 as u16)
    }
}

/// One of a block's two lists of operations.
#[derive(Clone, Copy)]
enum Part {
    Work,
    Deferred,
}

#[derive(Clone, Copy)]
enum Tier {
    /// It has been interpreted this often.
    Warming(u32),
    /// With its index in the code's region.
    Compiled(Code, u32),
    Interpreted,
}

/// One thread's compiled code.
#[derive(Default)]
pub(crate) struct Jit {
    /// By block and part.
    tiers: Vec<[Tier; 2]>,
    compiler: Option<Box<Compiler>>,
    arena: Arena,
}

impl Jit {
    /// Counts a run.
    #[inline(always)]
    fn visit(&mut self, lifted: &Lifted, part: Part) -> Tier {
        let index = lifted.id.index();
        if index >= self.tiers.len() {
            self.tiers.resize(index + 1, [Tier::Warming(0); 2]);
        }
        let tier = &mut self.tiers[index][part as usize];
        if let Tier::Warming(runs) = tier {
            *runs = runs.saturating_add(1);
        }
        *tier
    }

    fn has_run(&self, lifted: &Lifted, least: u32) -> bool {
        matches!(self.tiers.get(lifted.id.index()), Some([Tier::Warming(runs), _]) if *runs >= least)
    }

    #[cold]
    fn compile(&mut self, world: &World, region: &Region<'_>, part: Part) {
        let bytes = self.compiler.get_or_insert_default().compile(world, region);
        let code = bytes.and_then(|bytes| self.arena.install(bytes));
        if self.arena.has_failed() {
            self.tiers.fill([Tier::Interpreted; 2]);
        }
        for (entry, member) in (0..).zip(&region.members) {
            self.tiers[member.lifted.id.index()][part as usize] =
                code.map_or(Tier::Interpreted, |code| Tier::Compiled(code, entry));
        }
    }
}

/// Starts on a block, and may go on to others up to `limit` steps. Gives the block that it has come to,
/// and how many of its operations have run.
#[inline(always)]
pub(crate) fn run<'w>(
    machine: &mut Machine,
    engine: &mut Engine<'w>,
    lifted: &'w Lifted,
    mode: Mode,
    limit: u64,
) -> (&'w Lifted, usize) {
    match engine.jit.visit(lifted, Part::Work) {
        Tier::Compiled(code, entry) => {
            let (steps, end) = (machine.cpu.steps, call(machine, code, entry, limit));
            engine.instructions += machine.cpu.steps - steps;
            (if end.block() == lifted.id { lifted } else { engine.world.blocks.get(end.block()) }, end.done())
        }
        Tier::Warming(runs) if runs > engine.hot => {
            let is_warm = |other: &Lifted| engine.jit.has_run(other, engine.hot / WARM_SHARE);
            let at = (machine.cpu.pc, mode);
            let region = Region::around(lifted, at, &machine.memory, &mut engine.block_cache, is_warm);
            engine.jit.compile(engine.world, &region, Part::Work);
            (lifted, 0)
        }
        Tier::Warming(_) | Tier::Interpreted => (lifted, 0),
    }
}

/// Runs the first of a block's deferred operations, and tells how many.
pub(crate) fn run_deferred(machine: &mut Machine, engine: &mut Engine<'_>, lifted: &Lifted) -> usize {
    match (engine.jit.visit(lifted, Part::Deferred), &lifted.block.deferred) {
        (Tier::Compiled(code, entry), _) => return call(machine, code, entry, 0).done(),
        (Tier::Warming(runs), Some(ops)) if runs > engine.hot => {
            engine.jit.compile(engine.world, &Region::of_one(lifted, ops), Part::Deferred);
        }
        _ => {}
    }
    0
}

#[inline(always)]
#[allow(unsafe_code)]
fn call(machine: &mut Machine, code: Code, entry: u32, limit: u64) -> Position {
    let views = machine.memory.views();
    // SAFETY: The code is from a tier. The arena lives as long as the tiers do, and they are cleared if it
    // loses code. The code writes only valid values to the cpu, and touches pages only within the bounds
    // that the views give, which are a power of two in number and are kept in step with the pages.
    unsafe { code(&raw mut *machine.cpu, views.as_ptr(), views.len() - 1, entry as usize, limit) }
}
