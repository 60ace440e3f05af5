//! The problem's part in a run: what its script asks for, and what is a hit.

use surely_machine::{Outcome, Stop, Usage, Value};
use surely_model::ReasonKind;
use surely_model::crash::Kind;
use surely_script::{Flow, RunEvent, Site};

use crate::crash::Report;
use crate::guest::{Ending, Guest, Handled, Stage, Stub};
use crate::kernel::fs::is_loader;
use crate::libc::{Demand, Heap};
use crate::runtime::Runtime;

const BUFFER_ALIGNMENT: u64 = 16;

/// What came of a script's turn.
pub(crate) enum Turn {
    /// The script is through.
    Done,
    /// Unless the path ends, its machine is to run again.
    Interrupted(Option<Ending>),
}

/// Goes on with what the script does before the run.
pub fn set_up(guest: &mut Guest, heap: &mut Heap) -> Handled {
    if let Turn::Interrupted(ending) = run_script(guest, heap, None)? {
        return Ok(ending);
    }
    guest.lifecycle.stage = Stage::Running;
    Ok(None)
}

/// Goes on with what the script does where the machine is.
pub fn visit_site(guest: &mut Guest, heap: &mut Heap) -> Result<Turn, Stop> {
    guest.draws.note_effect();
    match guest.object_at(guest.machine.pc()).filter(|_| guest.is_in_run() && guest.space.helper.is_none()) {
        Some((object, offset)) => run_script(guest, heap, Some(&object.sites[&offset])),
        None => Ok(Turn::Done),
    }
}

/// Goes on with the script at a site, or else with the set-up.
fn run_script(guest: &mut Guest, heap: &mut Heap, site: Option<&Site>) -> Result<Turn, Stop> {
    let flow = match site {
        Some(site) => guest.script().visit(site)?,
        None => guest.script().set_up()?,
    };
    match flow {
        Flow::Done => return Ok(Turn::Done),
        Flow::Looped => {}
        Flow::Outcome(outcome) => return Ok(Turn::Interrupted(Some(Ending::Judged(outcome)))),
        Flow::Allocate(size) => {
            let block = heap.allocate(guest, Demand::plain(size.into(), BUFFER_ALIGNMENT))?;
            guest.script().supply(site, Value::Pointer(block, 0));
        }
        Flow::Leave(transfer, target) => match judge_transfer(guest, target)? {
            None => {
                let target = guest.address(target, Usage::Execute)?;
                guest.script().leave(transfer, target);
            }
            ending => return Ok(Turn::Interrupted(ending)),
        },
    }
    Ok(Turn::Interrupted(None))
}

/// How going to a target ends the runs, if it does.
pub fn judge_transfer(guest: &mut Guest, target: Value) -> Handled {
    if guest.lifecycle.rehearsal.is_none() && guest.script().is_hit(RunEvent::Transfer(target))? {
        return Ok(Some(Ending::Judged(Outcome::Hit)));
    }
    let caller = guest.stub(Stub::Caller);
    let has_returned = guest.linux.settings.from.is_some() && guest.is_equal(target, caller)?;
    Ok(has_returned.then_some(Ending::Returned))
}

/// What an ending means for the search.
pub fn judge(guest: &mut Guest, heap: &Heap, runtime: &Runtime, ending: Ending) -> Result<Outcome, Stop> {
    if is_loader(guest) && guest.space.helper.is_none() && matches!(ending, Ending::Exited(_)) {
        let output = String::from_utf8_lossy(&guest.linux.loader_output.lock()).trim().to_owned();
        if !output.is_empty() {
            let words = format!("the program's loader gave up: {output}");
            guest.linux.loader_failure.get_or_init(|| guest.linux.objects.loader_error(words));
        }
    }
    let event = match ending {
        Ending::Judged(outcome) => return Ok(outcome),
        Ending::NotGiven(_) | Ending::Started(_) | Ending::Replaced(_) => {
            unreachable!("the dispatcher deals with these")
        }
        _ if !guest.is_in_run() => return Err(ReasonKind::EndsBeforeStart.into()),
        Ending::Exited(status) => {
            runtime.sanitizer.check_leaks(guest, heap)?;
            RunEvent::Exit(status)
        }
        Ending::Reported(kind) if kind.is_heap_error() && guest.script().is_hit(RunEvent::HeapError)? => {
            return Ok(Outcome::Hit);
        }
        Ending::Reported(_) if guest.script().is_hit(RunEvent::Crash)? => return Ok(Outcome::Hit),
        Ending::Reported(_) => RunEvent::Exit(runtime.status_of_report(guest)),
        Ending::Misused(error) if !guest.script().is_hit(RunEvent::HeapError)? => {
            let reason = if guest.linux.has_asan() {
                ReasonKind::UncheckedHeapError
            } else {
                ReasonKind::AfterHeapError
            };
            return Err(reason(error.to_string()).into());
        }
        Ending::Misused(_) => return Ok(Outcome::Hit),
        Ending::Killed(signal) => {
            guest.lifecycle.death.signal = Some(signal);
            if let Some(status) = runtime.status_if_caught(guest, signal) {
                let is_hit = guest.script().is_hit(RunEvent::Crash)?
                    || guest.script().is_hit(RunEvent::Exit(status))?;
                return Ok(if is_hit { Outcome::Hit } else { Outcome::Miss });
            }
            RunEvent::Crash
        }
        Ending::Returned => RunEvent::Return,
        Ending::Deadlock => {
            guest.lifecycle.death.report =
                Some(Report { kind: Kind::Deadlock, message: None, access: None }.into());
            RunEvent::Deadlock
        }
    };
    Ok(if guest.script().is_hit(event)? { Outcome::Hit } else { Outcome::Miss })
}
