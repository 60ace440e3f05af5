//! The second answer that is given where luck comes from the model allocator.
//!
//! The model lets each block lie anywhere and hold anything. A real allocator is far more regular, so a goal
//! that is very unlikely in the model may be met in every run.

use std::sync::Arc;
use std::time::Duration;

use surely_image::Image;
use surely_linux::{Linux, Loaded};
use surely_model::crash::{Finding, Kind};
use surely_model::{Allocator, Luck, Problem, ReasonKind, Source, Verdict};
use surely_report::Answer;

use crate::analysis::Analysis;
use crate::watchdog::Watchdog;

/// The second search may take as long as the first did, or this long if that is more.
const LEAST_TIME: Duration = Duration::from_secs(5);

/// Whether the model allocator has brought some luck.
pub fn is_allocator_luck(luck: &Luck) -> bool {
    luck.source == Source::Heap || luck.allocation.is_some()
}

/// How long to search under the program's own allocator, if a process of `linux` has an answer that calls for it.
pub(crate) fn time_for(linux: &Linux, answer: &Answer, spent: Duration) -> Option<Duration> {
    let is_wanted = answer.verdict == Verdict::Fragile && answer.luck.iter().any(is_allocator_luck);
    time_if(is_wanted, linux, true, spent)
}

/// The same for a crash, which the process may survive.
pub(crate) fn time_for_crash(linux: &Linux, finding: &Finding, spent: Duration) -> Option<Duration> {
    let has_luck = finding.luck.iter().any(is_allocator_luck);
    let is_wanted = finding.may_survive || finding.verdict == Verdict::Fragile && has_luck;
    time_if(is_wanted, linux, has_luck || meets_neighbour(finding), spent)
}

/// libFuzzer's own code does not run here, so nothing can be said that rests on what it has left in the heap.
fn time_if(is_wanted: bool, linux: &Linux, rests_on_used_heap: bool, spent: Duration) -> Option<Duration> {
    let is_known = !(rests_on_used_heap && linux.instrumentation().has_libfuzzer());
    (is_wanted && is_known && linux.can_run_own_allocator()).then(|| spent.max(LEAST_TIME))
}

fn meets_neighbour(finding: &Finding) -> bool {
    let is_of_input = finding.access.as_ref().is_some_and(|it| it.object.as_deref() == Some("input"));
    match finding.kind {
        Some(Kind::DoubleFree) | None => false,
        Some(Kind::HeapOverflowRead) => !is_of_input,
        Some(kind) => kind.is_heap_error(),
    }
}

impl Analysis<'_> {
    /// Adds to `first` what at most `time` more shows. There is nothing if only the model knows the goal.
    pub(crate) fn add_real_allocator(
        &self,
        first: Answer,
        image: Arc<Image>,
        loaded: Loaded,
        time: Duration,
    ) -> Answer {
        let problem = Problem { allocator: Allocator::Real, ..self.problem.clone() };
        if problem.check().is_err() || self.control.is_cancelled() {
            return first;
        }
        let joined = |mut second: Answer| {
            let out_of_time = self.reason(&ReasonKind::RealAllocatorTimeout);
            for reason in second.reasons.iter_mut().filter(|reason| reason.kind == out_of_time.kind) {
                reason.remedy.clone_from(&out_of_time.remedy);
            }
            let mut answer = first.clone();
            answer.stats.seconds = self.watchdog.start.elapsed().as_secs_f64();
            second.stats.seconds = answer.stats.seconds - first.stats.seconds;
            answer.real_allocator = Some(Box::new(second));
            answer
        };
        let on_overrun = |second: &Answer| {
            self.watchdog.on_overrun.iter().for_each(|abandon| abandon(&joined(second.clone())));
        };
        let watchdog = Watchdog { on_overrun: Some(&on_overrun), ..self.watchdog.for_at_most(time) };
        let search =
            Analysis { problem: &problem, control: &self.control.without_extras(), watchdog, ..*self };
        search.linux(image, Some(loaded)).map_or_else(|_| first.clone(), joined)
    }
}
