//! Calls of the string and allocation models whose arguments are exact, done in one go.
//!
//! A long run makes tens of millions of them. A shortcut leaves the path just as the model and then the return from
//! the library would, or it declines and changes nothing.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use surely_machine::{Address, Base, Content, Hook, Value};

use crate::guest::stack::Array;
use crate::guest::{Guest, Phase};
use crate::libc::{Libc, MODELS, Model, indirect, string};
use crate::objects::Object;
use crate::trap::Trap;

/// A segment of code that calls have come from.
struct Caller {
    base: Base,
    offsets: Range<u64>,
    /// Added to one of those, it gives the offset in the file.
    shift: u64,
    object: Arc<Object>,
}

/// What a function returns.
pub(crate) enum Returned {
    Nothing,
    Value(Value),
}

/// Takes shortcuts for one path, for as long as its mappings stay as they are.
#[derive(Default)]
pub(crate) struct Shortcuts {
    callers: SmallVec<[Caller; 3]>,
}

impl Shortcuts {
    /// Does the call that is about to start, if it is of the common kind.
    #[inline]
    pub fn take(&mut self, guest: &mut Guest, libc: &mut Libc, hook: Hook) -> Option<()> {
        let (Trap::Model(row), false) = Trap::of(hook) else { return None };
        let model = MODELS[row].1;
        let is_plain = matches!(model, Model::String(_) | Model::Allocator(_))
            && guest.lifecycle.phase == Phase::Running
            && guest.space.array != Array::Unwatched
            && guest.machine.is_in_library()
            && !indirect::is_within_resolver(guest);
        let stack = guest.stack_pointer().as_address().filter(|_| is_plain)?;
        let back = guest.plain_return_address(stack)?;
        let caller = self.caller(guest, back)?;
        let file = &caller.object.file;
        let leaves_library = !file.is_library_at(guest.code_at(back).offset.wrapping_add(caller.shift));
        let leaves_c_library = leaves_library || file.is_library && !caller.object.is_c_library;

        let returned = match model {
            Model::String(call) => Returned::Value(string::on_plain_bytes(guest, libc, call, stack)?),
            Model::Allocator(function) => libc.heap.on_exact_size(guest, function, stack)?,
            _ => return None,
        };
        let registers = &guest.linux.registers;
        (if leaves_c_library { &registers.volatile } else { &registers.results }).forget(guest.machine);
        if let Returned::Value(result) = returned {
            guest.machine.set(registers.result, result);
        }
        guest.skip_call(back);
        if leaves_library {
            if let Some(top) = guest.stack_pointer().as_address().filter(|it| guest.stack().has(it.base)) {
                guest.machine.memory.forget_below(guest.world, top);
            }
            guest.machine.leave_library();
        }
        Some(())
    }

    #[inline]
    fn caller(&mut self, guest: &Guest, back: Address) -> Option<&Caller> {
        let has_it = |caller: &Caller| caller.base == back.base && caller.offsets.contains(&back.offset);
        let index = self.callers.iter().position(has_it).or_else(|| {
            let segment = guest.machine.memory.segment(back).filter(|segment| segment.access.execute)?;
            let Content::File { file, shift, .. } = &segment.content else { return None };
            let (offsets, object) =
                (segment.start..segment.end, Arc::clone(guest.linux.objects.get(file.id)));
            self.callers.push(Caller { base: back.base, offsets, shift: *shift, object });
            Some(self.callers.len() - 1)
        })?;
        Some(&self.callers[index])
    }
}
