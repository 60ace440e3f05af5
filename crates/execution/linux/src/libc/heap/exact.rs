//! `malloc`, `calloc`, `realloc` and `free` of small blocks, where nothing is left to decide.

use surely_machine::{Address, Base, Content, Value};
use surely_model::Source;

use super::kept::Kept;
use super::{Allocator, Heap, LARGE, is_tuned};
use crate::guest::layout::Request;
use crate::guest::{Guest, ZERO};
use crate::shortcut::Returned;

impl Heap {
    /// Does what [`stand_in`](Self::stand_in) would, or gives `None` before it has changed anything.
    #[inline]
    pub fn on_exact_size(
        &mut self,
        guest: &mut Guest,
        function: Allocator,
        stack: Address,
    ) -> Option<Returned> {
        let first = guest.plain_argument(stack, 0)?;
        let (size, content) = match function {
            Allocator::Free => {
                if first != ZERO {
                    let (block, size) = live_block(guest, first)?;
                    self.release_known(guest, block, size);
                }
                return Some(Returned::Nothing);
            }
            Allocator::Malloc => (first.as_number()?, Content::Unwritten),
            Allocator::Calloc => {
                (first.as_number()?.checked_mul(guest.plain_argument(stack, 1)?.as_number()?)?, Content::Zero)
            }
            Allocator::Realloc => (guest.plain_argument(stack, 1)?.as_number()?, Content::Unwritten),
            _ => return None,
        };
        let request = self.small_request(guest, size)?;
        let block = if function == Allocator::Realloc && first != ZERO {
            let (old, old_size) = live_block(guest, first).filter(|_| size > 0)?;
            if !guest.machine.memory.regions().has_exact_size(old) || guest.is_called_by_c_library().ok()? {
                return None;
            }
            self.move_block(guest, old, request, size.into(), Kept::exactly(size.min(old_size)))
        } else {
            self.place_block(guest, &request, size.into(), content)
        };
        // Only an interrupt ends those early, and no path advances under one.
        let block = block.ok()?;
        self.attempts += 1;
        Some(Returned::Value(Value::Pointer(block, 0)))
    }

    /// The request for a block that all runs get.
    #[inline]
    fn small_request(&self, guest: &Guest, size: u64) -> Option<Request> {
        let (linux, live) = (guest.linux, self.live_bytes);
        let (extent, alignment) = (size.saturating_add(1), linux.layout.block_alignment);
        let request = Request { extent, exact_extent: None, alignment, is_large: false, live };
        let is_granted = size < LARGE
            && linux.layout.has_room_to_spare(&guest.space.placed, &request)
            && !linux.settings.stances.is_on(Source::Faults)
            && !(linux.script().seeks_heap_error() && is_tuned(&linux.settings.env));
        is_granted.then_some(request)
    }
}

/// The block that a pointer is the start of, and its greatest size.
#[inline]
fn live_block(guest: &Guest, pointer: Value) -> Option<(Base, u64)> {
    let Value::Pointer(block, 0) = pointer else { return None };
    Some((block, guest.machine.memory.regions().live_block(block)?))
}
