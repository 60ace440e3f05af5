//! Calls of the string and allocation models whose arguments are exact, done in one go.
//!
//! A long run makes tens of millions of them. A shortcut leaves the path just as the model and then the return from
//! the library would, or it declines and changes nothing.

use surely_machine::{Address, Hook, Value};

use crate::guest::stack::{Array, forget_below};
use crate::guest::{Guest, Phase};
use crate::libc::{Libc, MODELS, Model, indirect, string};
use crate::objects::RecentCode;
use crate::trap::Trap;

/// Where a call is made.
#[derive(Clone, Copy)]
pub(crate) struct CallSite {
    pub stack: Address,
    pub is_in_c_library: bool,
}

/// What a function returns.
pub(crate) enum Returned {
    Nothing,
    Value(Value),
}

/// Does the call that is about to start, if it is of the common kind.
#[inline]
pub(crate) fn take<'a>(
    guest: &mut Guest<'a, '_>,
    libc: &mut Libc,
    code: &mut RecentCode<'a>,
    hook: Hook,
) -> Option<()> {
    let (Trap::Model(row), false) = Trap::of(hook) else { return None };
    let model = MODELS[row].1;
    let is_plain = matches!(model, Model::String(_) | Model::Allocator(_))
        && guest.lifecycle.phase == Phase::Running
        && guest.space.array != Array::Unwatched
        && guest.engine.walks.is_none()
        && !guest.machine.memory.pages.is_shared()
        && guest.machine.is_in_library()
        && !indirect::is_within_resolver(guest);
    let stack = guest.stack_pointer().as_address().filter(|_| is_plain)?;
    let back = guest.plain_return_address(stack)?;
    let (caller, offset) = code.at(guest, guest.code_at(back))?;
    let leaves_library = !caller.file.is_library_at(offset);
    let leaves_c_library = leaves_library || caller.file.is_library && !caller.is_c_library;
    let site = CallSite { stack, is_in_c_library: caller.is_c_library && !leaves_library };

    let returned = match model {
        Model::String(call) => Returned::Value(string::on_plain_bytes(guest, libc, call, site)?),
        Model::Allocator(function) => libc.heap.on_exact_size(guest, function, stack)?,
        _ => return None,
    };
    let registers = &guest.linux.registers;
    (if leaves_c_library { &registers.volatile } else { &registers.results }).forget(guest.machine);
    if let Returned::Value(result) = returned {
        guest.machine.set(registers.result, result);
    }
    let top = guest.skip_plain_call(stack, back);
    if leaves_library {
        forget_below(guest, top);
        guest.machine.leave_library();
    }
    Some(())
}
