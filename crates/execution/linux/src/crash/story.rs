//! The bad access that has ended a path, in the numbers of one of its runs.

use surely_machine::{Engine, Path, Value};

use super::{Caller, Trace, caller};
use crate::guest::Operations;
use crate::{Linux, State};

/// An access that has been refused, or a pointer that could not be freed.
pub struct Misuse {
    /// How many bytes it is for.
    pub size: Option<u64>,
    /// How far from its object's start the first byte is that was refused.
    pub offset: Option<i64>,
    /// Whether that offset or the size differs among the path's runs.
    pub varies: bool,
    /// The size of that object.
    pub object_size: Option<u64>,
    /// Its name.
    pub object: Option<String>,
    /// The calls that allocated it, from the innermost.
    pub allocated: Vec<Caller>,
    /// Those that freed it.
    pub freed: Vec<Caller>,
    /// Where it goes in each of the path's runs.
    pub span: Option<Span>,
}

/// Offsets from an object's start. They are equal, unless a library function uses a whole range.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// That of the access, or of the range's first byte.
    pub first: Value,
    /// That of the range's last byte.
    pub last: Value,
    /// The access's size.
    pub size: Value,
}

/// What is known of it, if a sanitizer or the heap's model has ended the path.
pub fn misuse(linux: &Linux, path: &Path<State>, engine: &Engine) -> Option<Misuse> {
    let (attempt, object) = path.state.process.lifecycle.death.report.as_ref()?.access.as_ref()?;
    let (world, machine, object) = (linux.world(), &path.machine, object.as_ref());
    let offset = |address: Value| Some(world.subtract(world.width, address, object?.start));
    let callers = |trace: Option<&Trace>| {
        trace.into_iter().flat_map(|it| it.iter()).filter_map(|&code| caller(linux, machine, code)).collect()
    };
    let signed = |value| surely_ir::sign_extend(machine.witness(engine, value), world.width);
    let span =
        attempt.size.zip(offset(attempt.range_start.unwrap_or(attempt.address))).map(|(size, first)| {
            let last =
                attempt.range_start.map_or(first, |_| world.offset(world.add(world.width, first, size), -1));
            Span { first, last, size }
        });
    Some(Misuse {
        size: attempt.size.map(|size| machine.witness(engine, size)),
        offset: offset(attempt.address).map(signed),
        varies: offset(attempt.address).into_iter().chain(attempt.size).any(|it| it.as_number().is_none()),
        object_size: object.map(|it| machine.witness(engine, it.size)),
        object: object.and_then(|it| it.name.clone()),
        allocated: callers(object.and_then(|it| it.allocated.as_ref())),
        freed: callers(object.and_then(|it| it.freed.as_ref())),
        span,
    })
}
