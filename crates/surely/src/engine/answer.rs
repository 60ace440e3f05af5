//! From what a search has found to what the user is told.

use surely_explore::{self as explore, Conclusion, Gap};
use surely_machine::World;
use surely_problem::{Problem, Stance};
use surely_report::{Arrival, Watched};
use surely_script::{Script, Values};

use crate::{Answer, Luck, Reason, Source, Trigger, Verdict};

/// What gives meaning to the conclusion of a search.
pub(super) struct Findings<'a> {
    pub problem: &'a Problem,
    pub world: &'a World,
    pub script: &'a Script,
}

impl Findings<'_> {
    /// `limit` is the one that was reached, and `premises` are the platform's.
    pub fn answer(&self, conclusion: Conclusion, limit: Option<Reason>, premises: Vec<String>) -> Answer {
        let Conclusion { verdict, gaps, was_interrupted, progress } = conclusion;
        let mut answer = self.verdict(verdict);
        let what_ifs = self.problem.stances.iter().filter_map(what_if);
        answer.assumptions = what_ifs.chain(self.stated_assumptions()).chain(premises).collect();
        if matches!(answer.verdict, Verdict::Reachable | Verdict::Unknown) {
            let limit = limit.filter(|_| was_interrupted).map(|mut limit| {
                limit.paths = progress.pending;
                limit
            });
            answer.reasons.extend(limit.into_iter().chain(gaps.into_iter().map(reason)));
        }
        for (watch, values) in self.problem.watches.iter().zip(self.script.watched()) {
            answer.watches.push(Watched::new(watch.place.to_string(), watch.value.to_string(), values));
        }
        for (goal, arrivals) in self.problem.goals.iter().zip(self.script.arrivals(self.world)) {
            answer
                .arrivals
                .extend(arrivals.into_iter().map(|it| Arrival::new(goal.event.to_string(), trigger(it))));
        }
        let stats = &mut answer.stats;
        (stats.paths, stats.pruned, stats.instructions, stats.queries) =
            (progress.paths, progress.pruned, progress.instructions, progress.queries);
        answer
    }

    /// An answer with only the verdict and its evidence.
    fn verdict(&self, verdict: explore::Verdict) -> Answer {
        let with_trigger = |verdict, chosen| {
            let mut answer = Answer::new(verdict);
            answer.trigger = Some(trigger(self.script.trigger(self.world, chosen)));
            answer
        };
        match verdict {
            explore::Verdict::Robust(chosen) => with_trigger(Verdict::Robust, chosen),
            explore::Verdict::Reachable(chosen) => with_trigger(Verdict::Reachable, chosen),
            explore::Verdict::Fragile(chosen, tags) => {
                let mut answer = with_trigger(Verdict::Fragile, chosen);
                let sources =
                    Source::ALL.iter().copied().filter(|&it| tags.intersects(surely_script::tag(it)));
                let variables = self.script.luck_named_by(tags).into_iter().map(Luck::variable);
                answer.luck = sources.map(Luck::new).chain(variables).collect();
                answer
            }
            explore::Verdict::Unreachable => Answer::new(Verdict::Unreachable),
            explore::Verdict::Unknown => Answer::new(Verdict::Unknown),
            explore::Verdict::Contradictory => {
                let mut answer = Answer::new(Verdict::Unknown);
                answer.reasons.push(Reason::contradictory());
                answer
            }
        }
    }

    fn stated_assumptions(&self) -> impl Iterator<Item = String> {
        let assumed = self.problem.assumptions.iter().map(|assumption| match &assumption.place {
            Some(place) => format!("`{}` holds at {place}.", assumption.condition),
            None => format!("`{}` holds at the start.", assumption.condition),
        });
        let replaced = self.problem.replacements.iter();
        assumed.chain(replaced.map(|it| format!("The code at {} does what its replacement says.", it.place)))
    }
}

fn trigger(values: Values) -> Trigger {
    let mut trigger = Trigger::default();
    values.into_iter().for_each(|(name, bytes)| trigger.insert(name, bytes));
    trigger
}

fn what_if((source, stance): (&Source, &Stance)) -> Option<String> {
    match stance {
        Stance::Controlled => Some(format!("The trigger chooses `{source}`.")),
        Stance::Pinned(value) => Some(format!("`{source}` is pinned to {value:#x}.")),
        _ => None,
    }
}

fn reason(Gap { reason, place, paths }: Gap) -> Reason {
    let mut told = Reason::new(reason.what);
    (told.place, told.remedy, told.paths) = (place, reason.remedy.map(str::to_owned), paths);
    told
}
