//! The second answer that is given where luck comes from the model allocator.
//!
//! The model lets each block lie anywhere and hold anything. A real allocator is far more regular, so a goal
//! that is very unlikely in the model may be met in every run.

use std::sync::Arc;
use std::time::Duration;

use surely_image::Image;
use surely_linux::{Linux, Loaded};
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
    (is_wanted && linux.can_run_own_allocator() && !linux.instrumentation().has_libfuzzer())
        .then(|| time_after(spent))
}

pub(crate) fn time_after(spent: Duration) -> Duration {
    spent.max(LEAST_TIME)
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
