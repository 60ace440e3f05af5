//! The runtime's wrappers of library functions, which check the memory that those use.
//!
//! Each goes on to the library's own function. Until that returns, the first poisoned byte after each pointer that it
//! was given has a fence, so the function is checked for just the bytes that it touches.

use imbl::OrdSet;
use surely_image::SymbolKind;
use surely_machine::{Address, BASE, Base, Stop, Usage, Value};
use surely_model::crash::Kind;

use crate::crash::Report;
use crate::guest::{Continuation, Guest, Handled, Operations, shadow, unsupported};
use crate::libc::indirect::decoy_distance;
use crate::objects::boundary::file_offset;
use crate::trap::Trap;

/// These leave frames for good, whose poison must go.
const JUMPS: [&str; 7] = [
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__cxa_throw",
    "__cxa_rethrow_primary_exception",
    "_Unwind_RaiseException",
];
const REGISTER_ARGUMENTS: usize = 6;
/// Of a variadic function, so many are looked at.
const MOST_ARGUMENTS: usize = 24;

/// A call that has come through an interceptor, and may still be under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Intercepted {
    depth: usize,
    return_to: Address,
}

impl Intercepted {
    pub fn here(guest: &Guest) -> Option<Self> {
        let calls = guest.machine.calls();
        Some(Self { depth: calls.len(), return_to: calls.last()?.return_to })
    }

    /// Whether the machine is at work for it, with no code in between but the C library's and the runtime's.
    pub fn is_under_way(self, guest: &Guest) -> bool {
        let (objects, machine) = (&guest.linux.objects, &*guest.machine);
        let is_librarys = |address| {
            objects.is_c_library_at(machine, address) || objects.entry_at(machine, address).is_some()
        };
        matches!(machine.calls().get(self.depth - 1..), Some([own, deeper @ ..])
            if own.return_to == self.return_to && deeper.iter().map(|it| it.return_to).chain([machine.pc()]).all(is_librarys))
    }
}

pub(super) fn leaves_frames(name: &str) -> bool {
    JUMPS.contains(&name)
}

/// Checks a call and goes on to the function. Only the regions in `poisoned` have poison that needs a fence.
pub(super) fn call(guest: &mut Guest, name: &str, poisoned: &OrdSet<Base>) -> Handled {
    if let Some(concolic) = &mut guest.engine.concolic {
        concolic.begin_check(guest.engine.instructions);
    }
    let usages: &[(usize, Usage)] = match name {
        "memcpy" | "memmove" => &[(1, Usage::Read), (0, Usage::Write)],
        "memcmp" | "bcmp" => &[(0, Usage::Read), (1, Usage::Read)],
        "memset" => &[(0, Usage::Write)],
        _ => &[],
    };
    if usages.is_empty() {
        let count = if name.contains("printf") || name.contains("scanf") {
            MOST_ARGUMENTS
        } else {
            REGISTER_ARGUMENTS
        };
        // The runtime does not check the text that is scanned.
        (usize::from(name.ends_with("sscanf"))..count)
            .try_for_each(|index| fence(guest, index, u64::MAX, poisoned))?;
    } else if let length = guest.argument(2)?
        && !guest.is_null(length)?
    {
        if name == "memcpy" && overlaps(guest, length)? {
            return Ok(Some(Report::new(Kind::UndefinedBehaviour, "memcpy-param-overlap").end(guest)));
        }
        let most = length.as_number().unwrap_or(u64::MAX);
        for &(index, usage) in usages {
            fence(guest, index, most, poisoned)?;
            guest.argument(index).and_then(|start| guest.stretch(start, length, usage))?;
        }
    }
    go_on(guest, name).map(|()| None)
}

/// Fences the first poisoned byte that an argument may lead to, of at most so many.
fn fence(guest: &mut Guest, index: usize, most: u64, poisoned: &OrdSet<Base>) -> Result<(), Stop> {
    let stack = guest.stack_pointer().as_address();
    let pointer = match stack.and_then(|stack| guest.plain_argument(stack, index)) {
        // A later register may hold anything, and must not fork.
        Some(pointer @ Value::Term(term)) if index < 2 && guest.world.terms.tags(term).intersects(BASE) => {
            guest.machine.exact_if_possible(guest.engine, pointer)?
        }
        Some(pointer) => pointer,
        None => return Ok(()),
    };
    if let Some(start) = pointer.as_address().filter(|it| poisoned.contains(&it.base)) {
        let room = guest.machine.memory.regions().reach(start, Usage::Read);
        shadow::first_poisoned(guest, start, room.min(most))?
            .into_iter()
            .for_each(|byte| guest.machine.memory.add_fence(byte));
    }
    Ok(())
}

/// Whether the two ranges of a copy share some bytes. The runtime lets pass a copy of a range onto itself.
fn overlaps(guest: &mut Guest, length: Value) -> Result<bool, Stop> {
    let (world, width, [to, from]) =
        (guest.world, guest.world.width, [guest.argument(0)?, guest.argument(1)?]);
    if world.split(to).0 != world.split(from).0 {
        return Ok(false);
    }
    let is_near = |one, other| world.less(width, world.subtract(width, one, other), length);
    guest.decide(
        world.both(world.not_equal(width, to, from), world.either(is_near(to, from), is_near(from, to))),
    )
}

/// Jumps to the first definition of a name that is not the program's or a runtime's.
fn go_on(guest: &mut Guest, name: &str) -> Result<(), Stop> {
    let definition = guest.space.files.iter().find_map(|(&id, &origin)| {
        let known = Some(guest.linux.objects.get(id)).filter(|it| id != 0 && it.entries.is_empty())?;
        let image = known.image.as_ref()?;
        let symbol = image.symbols_named(name).into_iter().find(|it| !it.is_obsolete)?;
        let hook = file_offset(image, symbol.address).and_then(|offset| known.file.hooks.get(&offset));
        let is_modelled = hook.is_some_and(|&hook| Trap::of(hook).0 == Trap::ModelledResolver);
        Some((origin.plus(symbol.address), symbol.kind, is_modelled))
    });
    match definition {
        Some((resolver, _, true)) => {
            guest.jump_to_function(resolver.plus(decoy_distance(guest.linux.machine())))
        }
        Some((resolver, SymbolKind::Indirect, _)) => guest.call(resolver, &[], Continuation::Interceptor)?,
        Some((function, ..)) => guest.jump_to_function(function),
        None => return unsupported(format_args!("a sanitizer's `{name}` that no library has")),
    }
    Ok(())
}

/// Goes on to the function that a resolver has chosen.
pub(crate) fn resume(guest: &mut Guest, choice: Value) -> Result<(), Stop> {
    let function = guest.address(choice, Usage::Execute)?;
    guest.resume();
    guest.jump_to_function(function);
    Ok(())
}
