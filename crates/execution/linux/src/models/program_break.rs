//! The break, which the real allocator moves and the model of it does not.

use surely_machine::{PAGE, Stop, Value};
use surely_model::ReasonKind;

use crate::task::Task;

/// How far glibc's first allocation moves the break.
const FIRST_ARENA: u64 = 132 << 10;

/// What the program knows of the break.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Break {
    #[default]
    Unseen,
    Seen,
    /// The real allocator may have moved it by a distance that the program could notice.
    Lost,
}

impl Task<'_, '_> {
    /// At `brk` or `sbrk`: lets it run if the break is where it would be in a real run.
    pub(super) fn use_break(&mut self) -> Result<(), Stop> {
        if !self.is_called_by_c_library()? {
            let heap = &self.process.heap;
            let is_known = match heap.program_break {
                Break::Unseen if heap.is_in_use() && !self.linux.is_musl => self.skip_first_arena(),
                Break::Unseen | Break::Seen => true,
                Break::Lost => false,
            };
            if !is_known {
                return Err(ReasonKind::MovedBreak.into());
            }
            self.process.heap.program_break = Break::Seen;
        }
        self.machine.pass_hook();
        Ok(())
    }

    /// Moves the break as glibc's first allocation did, if the library's own record of it can be found.
    fn skip_first_arena(&mut self) -> bool {
        let Some(record) = self.neighbour("__curbrk") else { return false };
        let (world, (base, grown)) = (self.world, &mut self.process.shape.program_break);
        let start = grown.next_multiple_of(PAGE);
        *grown = start + FIRST_ARENA;
        self.machine.memory.obscure(world, *base, start..*grown);
        self.machine.memory.write(world, record, world.word(), Value::Pointer(*base, *grown));
        true
    }

    /// Notes a call in which the real allocator may take memory from the system, or give some back.
    pub(super) fn note_arena_use(&mut self) {
        let heap = &mut self.process.heap;
        let is_first_use = !heap.is_in_use() || self.linux.is_musl;
        if !heap.is_small() || heap.program_break == Break::Seen && is_first_use {
            heap.program_break = Break::Lost;
        }
    }
}
