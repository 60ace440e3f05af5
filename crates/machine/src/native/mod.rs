//! Running the operations of hot blocks as the host's own code.
//!
//! That code knows numbers, pointers and the pages in the cache. At the first operation that needs more, it
//! leaves the frame as the interpreter would have it, and the interpreter goes on from there. So it changes
//! nothing but the time that a run takes.

mod access;
mod arena;
mod arithmetic;
mod compiler;
mod frame;
mod translate;

use surely_ir::Op;

use self::arena::{Arena, Code};
use self::compiler::Compiler;
use crate::code::Lifted;
use crate::{Engine, Machine, World};

/// Compiling a block takes about as long as interpreting it this often.
pub(crate) const HOT: u32 = 2_000;

/// One of a block's two lists of operations.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Work,
    Deferred,
}

impl Part {
    #[inline(always)]
    pub fn of(self, lifted: &Lifted) -> &[Op] {
        match self {
            Self::Work => &lifted.block.ops,
            Self::Deferred => lifted.block.deferred.as_deref().unwrap_or_default(),
        }
    }
}

#[derive(Clone, Copy)]
enum Tier {
    /// It has been interpreted this often.
    Warming(u32),
    Compiled(Code),
    Interpreted,
}

/// One thread's compiled code.
#[derive(Default)]
pub(crate) struct Natives {
    /// By block and part.
    tiers: Vec<[Tier; 2]>,
    compiler: Option<Box<Compiler>>,
    arena: Arena,
}

impl Natives {
    #[inline(always)]
    fn code(&mut self, world: &World, lifted: &Lifted, part: Part, hot: u32) -> Option<Code> {
        match self.tiers.get_mut(lifted.id.index()).map(|tiers| &mut tiers[part as usize]) {
            Some(Tier::Compiled(code)) => Some(*code),
            Some(Tier::Interpreted) => None,
            Some(Tier::Warming(runs)) if *runs < hot => {
                *runs += 1;
                None
            }
            _ => self.promote(world, lifted, part, hot),
        }
    }

    #[cold]
    fn promote(&mut self, world: &World, lifted: &Lifted, part: Part, hot: u32) -> Option<Code> {
        let index = lifted.id.index();
        if index >= self.tiers.len() {
            self.tiers.resize(index + 1, [Tier::Warming(0); 2]);
            return self.code(world, lifted, part, hot);
        }
        let bytes = self.compiler.get_or_insert_default().compile(world, lifted, part);
        let code = bytes.and_then(|bytes| self.arena.install(bytes));
        if self.arena.has_failed() {
            self.tiers.fill([Tier::Interpreted; 2]);
        }
        self.tiers[index][part as usize] = code.map_or(Tier::Interpreted, Tier::Compiled);
        code
    }
}

impl Machine {
    /// Runs the first of a block's operations if it is hot, and tells how many.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn run_natively(&mut self, engine: &mut Engine<'_>, lifted: &Lifted, part: Part) -> usize {
        let Some(code) = engine.natives.code(engine.world, lifted, part, engine.hot) else { return 0 };
        let views = self.memory.views();
        // SAFETY: The arena lives as long as the tiers do, and they are cleared if it loses code. The code
        // writes only valid values to the core, and touches pages only within the bounds that the views
        // give, which are a power of two in number and are kept in step with the pages.
        unsafe { code(&raw mut *self.core, views.as_ptr(), views.len() - 1) }
    }
}
