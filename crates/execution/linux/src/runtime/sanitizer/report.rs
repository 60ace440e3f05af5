//! What AddressSanitizer says of an access that it refuses.

use surely_machine::{Address, GRANULE, Usage, Value};
use surely_model::crash::Kind;

use super::{Sanitizer, frames};
use crate::crash::{Attempt, Object, Report};
use crate::guest::Guest;
use crate::guest::shadow::{self, Poison};
use crate::libc::Heap;

/// The poison that an access has met, which may be in the granule after its first.
fn poison_at(guest: &mut Guest, address: Address) -> Option<Poison> {
    [address, address.plus(GRANULE)].into_iter().find_map(|at| {
        let byte = shadow::byte_for(guest, at);
        Poison::from_repr(guest.machine.witness(guest.engine, byte) as u8)
    })
}

/// The kind, and the sanitizer's own word for it.
fn classify(poison: Option<Poison>, usage: Usage) -> (Kind, &'static str) {
    use Kind::*;
    let (read, write, word) = match poison {
        Some(Poison::Heap) => (HeapOverflowRead, HeapOverflowWrite, "heap-buffer-overflow"),
        Some(Poison::Container) => (HeapOverflowRead, HeapOverflowWrite, "container-overflow"),
        Some(Poison::Freed) => (UseAfterFreeRead, UseAfterFreeWrite, "heap-use-after-free"),
        Some(Poison::StackLeft) => (StackOverflowRead, StackOverflowWrite, "stack-buffer-underflow"),
        Some(Poison::StackMiddle | Poison::StackRight) => {
            (StackOverflowRead, StackOverflowWrite, "stack-buffer-overflow")
        }
        Some(Poison::AllocaLeft | Poison::AllocaRight) => {
            (StackOverflowRead, StackOverflowWrite, "dynamic-stack-buffer-overflow")
        }
        Some(Poison::Global) => (GlobalOverflowRead, GlobalOverflowWrite, "global-buffer-overflow"),
        Some(Poison::AfterReturn) => (UseAfterScope, UseAfterScope, "stack-use-after-return"),
        Some(Poison::AfterScope) => (UseAfterScope, UseAfterScope, "stack-use-after-scope"),
        Some(Poison::ByUser) => (WildRead, WildWrite, "use-after-poison"),
        None => (WildRead, WildWrite, "unknown-crash"),
    };
    (if usage == Usage::Write { write } else { read }, word)
}

/// The report of one run stands for those of all that the machine has.
pub(super) fn refuse(sanitizer: &Sanitizer, guest: &mut Guest, heap: &Heap, attempt: Attempt) -> Report {
    guest.machine.memory.remove_fences();
    let address = attempt.example(guest);
    let poison = poison_at(guest, address);
    let (kind, word) = classify(poison, attempt.usage);
    let named =
        |start, size: u64, name| Object { name: Some(name), ..Object::new(start, Value::Number(size)) };
    let object = match poison {
        Some(Poison::Global) => sanitizer.globals.near(address).map(|global| {
            let name = guest.known_string(global.name).unwrap_or_default();
            named(
                global.start,
                global.size,
                surely_image::readable(&String::from_utf8_lossy(&name)).into_owned(),
            )
        }),
        Some(
            Poison::StackLeft
            | Poison::StackMiddle
            | Poison::StackRight
            | Poison::AfterReturn
            | Poison::AfterScope,
        ) => {
            let fake = sanitizer.fake_stack.as_ref().and_then(|stack| stack.frame_of(address));
            let frame = fake.or_else(|| frames::frame_of(guest, address));
            frame
                .and_then(|frame| frames::local_near(guest, frame, address))
                .map(|it| named(it.start, it.size, it.name))
        }
        _ => heap.history.object(address.base),
    };
    Report { access: Some((attempt, object)), ..Report::new(kind, word) }
}
