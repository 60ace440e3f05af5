//! From the turns of a run's threads to places in the program's source.

use surely_explore::{Interleaving, RacingAccess};
use surely_linux::{Caller, Linux};
use surely_machine::{Position, Switch};
use surely_model::crash::Frame;
use surely_model::is_system_source;
use surely_model::schedule::{Access, Point, Sampled, Schedule, Turn, TurnEnd};

use crate::diagnosis::frames;

/// There is none if a thread is held in code that is in no file.
pub(crate) fn schedule(linux: &Linux, found: &Interleaving) -> Option<Schedule> {
    let turn = |turn: &surely_explore::Turn| {
        let point = || point(linux, &turn.end, turn.visit);
        let end = match (turn.signal, turn.end.switch) {
            (Some(signal), _) => TurnEnd::Signalled { signal: signal as u8, at: point()? },
            (None, Switch::Preempted) if turn.end.is_within_instruction => TurnEnd::PreemptedWithin(point()?),
            (None, Switch::Preempted | Switch::Spins) => TurnEnd::Preempted(point()?),
            (None, Switch::Waits) => TurnEnd::Blocked(own_frame(linux, &turn.end)),
            (None, Switch::Exited) => TurnEnd::Ended,
        };
        Some(Turn { thread: turn.thread, end })
    };
    let access = |it: &RacingAccess| {
        Some(Access { thread: it.thread, is_write: it.is_write, place: own_frame(linux, &it.place)? })
    };
    Some(Schedule {
        turns: found.turns.iter().map(turn).collect::<Option<_>>()?,
        race: found.race.as_ref().and_then(|[first, second]| Some([access(first)?, access(second)?])),
        stall: Some(found.stall).filter(|stall| !stall.is_zero()),
        sampled: found.sampled.map(|[failures, runs]| Sampled { failures, runs }),
    })
}

fn caller(linux: &Linux, (id, offset): (usize, u64)) -> Option<Caller> {
    let (path, image, is_c_library) = linux.file(id)?;
    let address = image.segments().iter().find_map(|segment| segment.address_of(offset))?;
    Some(Caller { path, image, address, is_c_library })
}

/// The innermost place that has a line of the program's own source, or else any outside the C library.
fn own_frame(linux: &Linux, position: &Position) -> Option<Frame> {
    let callers =
        position.frames.iter().filter_map(|frame| caller(linux, frame.file?)).filter(|it| !it.is_c_library);
    let all = callers.flat_map(|it| frames(&it).collect::<Vec<_>>());
    all.min_by_key(|it| (it.line.is_none(), it.file.as_ref().is_some_and(is_system_source)))
}

fn point(linux: &Linux, position: &Position, visit: u64) -> Option<Point> {
    let innermost = position.frames.first()?;
    let (id, offset) = innermost.file?;
    let distance = position.instruction?.offset.wrapping_sub(innermost.code.offset);
    let instruction = frames(&caller(linux, (id, offset.wrapping_add(distance)))?).next()?;
    let caller =
        own_frame(linux, position).filter(|it| (&it.file, it.line) != (&instruction.file, instruction.line));
    Some(Point { instruction, visit, caller })
}
