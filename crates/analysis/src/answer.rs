//! From what a search has found to what the user is told.

use surely_explore::{self as explore, Cause, Conclusion, Explanation, Gap};
use surely_linux::Linux;
use surely_model::{
    Algorithm, Arrival, Input, Luck, Method, Odds, Premises, Problem, Reason, ReasonKind, Scope, Source,
    Stance, Trigger, Verdict, Watched,
};
use surely_report::Answer;
use surely_script::Script;
use surely_solver::GaveUp;

use crate::analysis::Analysis;
use crate::luck;
use crate::odds::{odds, why_uncounted};
use crate::places::Places;
use crate::schedule::schedule;

/// What gives meaning to the conclusion of a search.
pub(crate) struct AnswerBuilder<'a> {
    pub analysis: &'a Analysis<'a>,
    pub script: &'a Script,
    pub places: Places<'a>,
    pub linux: Option<&'a Linux>,
}

impl AnswerBuilder<'_> {
    /// `limit` is the one that was reached, and `premises` are the platform's.
    pub fn answer(&self, conclusion: Conclusion, limit: Option<ReasonKind>, premises: Premises) -> Answer {
        let Conclusion { verdict, gaps, was_interrupted, statistics } = conclusion;
        // Making the trigger looks at the input too.
        let reads_input = self.script.input.is_used();
        let mut answer = self.verdict(verdict);
        answer.reads_input = reads_input;
        self.add_context(&mut answer, premises);
        if matches!(answer.verdict, Verdict::Reachable | Verdict::Unknown) {
            let gap = |reason| Gap { reason, place: None, paths: statistics.pending };
            let limit = limit.filter(|_| was_interrupted).map(gap);
            answer.reasons.extend(limit.into_iter().chain(gaps).map(|gap| self.reason(gap)));
        }
        let stats = &mut answer.stats;
        (stats.paths, stats.pruned, stats.instructions, stats.queries) =
            (statistics.paths, statistics.pruned, statistics.instructions, statistics.queries);
        answer
    }

    fn reason(&self, Gap { reason, place, paths }: Gap) -> Reason {
        let mut told = self.analysis.reason(&reason);
        (told.place, told.paths) = (place, paths);
        told
    }

    /// What is known without a word from the search, which is still running.
    pub fn so_far(&self, premises: Premises) -> Answer {
        let reads_input = self.script.input.is_used();
        let trigger = self.script.first_hit(self.places.world).map(Trigger::sharing);
        let mut answer = Answer::new(if trigger.is_some() { Verdict::Reachable } else { Verdict::Unknown });
        answer.why_no_odds = trigger.is_some().then(|| why_uncounted(GaveUp::Interrupted));
        (answer.trigger, answer.reads_input) = (trigger, reads_input);
        self.add_context(&mut answer, premises);
        answer
    }

    /// Adds what was asked and assumed, and what the watches and goals have seen.
    fn add_context(&self, answer: &mut Answer, premises: Premises) {
        let (problem, world) = (self.analysis.problem, self.places.world);
        answer.scope = match problem.input {
            Input::None => Scope::Variables,
            Input::Search(_) => Scope::Inputs,
            Input::Given(_) => Scope::GivenInput,
        };
        answer.robustness_was_asked = !matches!(problem.algorithm, Algorithm::Se | Algorithm::Bmc);
        let what_ifs = problem.stances.iter().filter_map(what_if);
        let start = problem.start_time.as_ref().map(|range| {
            format!("The run starts from {} to {} seconds after 1970 began.", range.start(), range.end())
        });
        let stated = what_ifs.chain(start).chain(stated_assumptions(problem));
        answer.assumptions = stated.chain(premises.standing.clone()).chain(premises.particular).collect();
        answer.standing_assumptions = premises.standing;
        for (watch, values) in problem.watches.iter().zip(self.script.watched()) {
            answer.watches.push(Watched::new(watch.place.to_string(), watch.value.to_string(), values));
        }
        for (reach, arrivals) in problem.goals.iter().zip(self.script.arrivals(world)) {
            let arrival = |values| Arrival::new(reach.goal.to_string(), Trigger::sharing(values));
            answer.arrivals.extend(arrivals.into_iter().map(arrival));
        }
    }

    /// An answer with only the verdict and its evidence.
    fn verdict(&self, verdict: explore::Verdict) -> Answer {
        let hit = |verdict, chosen, odds: Result<Odds, String>| {
            let mut answer = Answer::new(verdict);
            answer.trigger = Some(Trigger::sharing(self.script.trigger(self.places.world, chosen)));
            (answer.why_no_odds, answer.odds) = (odds.as_ref().err().cloned(), odds.ok());
            answer
        };
        match verdict {
            explore::Verdict::Robust(chosen, _) => {
                hit(Verdict::Robust, chosen, Ok(Odds::new(1.0, 1.0, Method::Exact)))
            }
            explore::Verdict::Reachable(chosen, counted) => {
                let counted = counted.ok_or_else(|| "the runs on this trigger were not counted".to_owned());
                hit(Verdict::Reachable, chosen, counted.and_then(|counted| odds(&self.places, &counted)))
            }
            explore::Verdict::Fragile(chosen, explanation) => {
                let had_a_choice =
                    matches!(self.analysis.problem.input, Input::Search(_)) || !chosen.is_empty();
                let counted = explanation.odds.as_ref().map_err(|&gave_up| why_uncounted(gave_up));
                let mut answer = hit(Verdict::Fragile, chosen, counted.and_then(|it| odds(&self.places, it)));
                answer.luck = explanation.causes.iter().flat_map(|it| self.luck(&explanation, it)).collect();
                let schedules =
                    explanation.schedules.each_ref().map(|it| schedule(self.linux?, it.as_ref()?));
                [answer.miss_schedule, answer.hit_schedule] = schedules;
                if let Some(odds) = &mut answer.odds {
                    odds.is_best = had_a_choice.then_some(explanation.is_best);
                }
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

    /// The source or the problem's own variable that a cause is.
    fn luck(&self, explanation: &Explanation, cause: &Cause) -> Option<Luck> {
        let source = Source::ALL.iter().find(|&&source| cause.source == surely_machine::tag(source));
        let variable = || self.script.luck_named_by(cause.source).pop().map(Luck::variable);
        let named = source.copied().map(Luck::new).or_else(variable)?;
        Some(luck::explain(named, &self.places, explanation, cause))
    }
}

fn stated_assumptions(problem: &Problem) -> impl Iterator<Item = String> {
    let assumed = problem.assumptions.iter().map(|assumption| match &assumption.place {
        Some(place) => format!("`{}` holds at {place}.", assumption.condition),
        None => format!("`{}` holds at the start.", assumption.condition),
    });
    let replaced = problem.replacements.iter();
    assumed.chain(replaced.map(|it| format!("The code at {} does what its replacement says.", it.place)))
}

fn what_if((source, stance): (&Source, &Stance)) -> Option<String> {
    match stance {
        Stance::Controlled => Some(format!("The trigger chooses `{source}`.")),
        Stance::Pinned(value) => {
            let value = stance.word(*source).map_or_else(|| format!("{value:#x}"), str::to_owned);
            Some(format!(
                "`{source}` is pinned to {value}, so the verdict leaves out {}.",
                source.hidden_by_pin()
            ))
        }
        _ => None,
    }
}
