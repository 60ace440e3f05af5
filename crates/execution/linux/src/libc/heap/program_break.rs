//! The break, which the real allocator moves and the model of it does not.

use surely_machine::{PAGE, Stop, Value};
use surely_model::ReasonKind;

use crate::guest::Guest;
use crate::libc::Heap;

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

impl Heap {
    /// At `brk` or `sbrk`: lets it run if the break is where it would be in a real run.
    pub(super) fn use_break(&mut self, guest: &mut Guest) -> Result<(), Stop> {
        if !guest.is_called_by_c_library()? {
            let is_known = match self.program_break {
                Break::Unseen if self.is_in_use() && !guest.linux.is_musl => skip_first_arena(guest),
                Break::Unseen | Break::Seen => true,
                Break::Lost => false,
            };
            if !is_known {
                return Err(ReasonKind::MovedBreak.into());
            }
            self.program_break = Break::Seen;
        }
        guest.machine.pass_hook();
        Ok(())
    }

    /// Notes a call in which the real allocator may take memory from the system, or give some back.
    pub(super) fn note_arena_use(&mut self, guest: &mut Guest) {
        let is_first_use = !self.is_in_use() || guest.linux.is_musl;
        if !self.is_small() || self.program_break == Break::Seen && is_first_use {
            self.program_break = Break::Lost;
        }
    }
}

/// Moves the break as glibc's first allocation did, if the library's own record of it can be found.
fn skip_first_arena(guest: &mut Guest) -> bool {
    let Some(record) = guest.neighbour("__curbrk") else { return false };
    let (world, (base, grown)) = (guest.world, &mut guest.space.program_break);
    let start = grown.next_multiple_of(PAGE);
    *grown = start + FIRST_ARENA;
    guest.machine.memory.map_unmodelled(world, *base, start..*grown);
    guest.machine.memory.write(world, record, world.word(), Value::Pointer(*base, *grown));
    true
}
