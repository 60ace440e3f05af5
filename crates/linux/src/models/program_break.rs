//! The break, which the real allocator moves and the model of it does not.

use surely_machine::{Reason, Stop};

use super::heap::REAL_ALLOCATOR;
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
            let (heap, (base, grown)) = (&mut self.process.heap, &mut self.process.shape.program_break);
            match heap.program_break {
                Break::Lost => {
                    let what = "the program uses the break, which the allocator may have moved";
                    return Err(Reason::new(what).remedy(REAL_ALLOCATOR).into());
                }
                Break::Unseen if heap.is_in_use() && *grown == 0 && !self.linux.is_musl => {
                    self.machine.memory.obscure(self.world, *base, 0..FIRST_ARENA);
                    *grown = FIRST_ARENA;
                }
                Break::Unseen | Break::Seen => {}
            }
            heap.program_break = Break::Seen;
        }
        self.machine.pass_hook();
        Ok(())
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
