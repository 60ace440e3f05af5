//! From a hit and a miss to the sources that decide and the odds, by more single runs.

use std::collections::BTreeMap;

use surely_machine::{BASE, Choice, Choices, LUCK, Quantity, World, tag};
use surely_model::Source;
use surely_odds::Odds;
use surely_solver::{GaveUp, Model};
use surely_term::{Tags, Term, Terms, Var};

use super::run::Fate;
use super::{Example, is_luck};
use crate::{Cause, Explanation, Tuning};

/// Every run draws or copies some of this luck, so it counts towards the odds only if it is seen to decide.
const UBIQUITOUS: [Source; 9] = [
    Source::Canary,
    Source::Stack,
    Source::Heap,
    Source::Image,
    Source::Uninit,
    Source::Time,
    Source::Pid,
    Source::Undefined,
    Source::Stdin,
];

/// What one more run is to tell.
pub(super) enum Question {
    /// Whether the hit misses with the miss's luck for the source that has this tag.
    Decides(Tags),
    /// Whether the miss of the latest cause still misses with the hit's values for these variables.
    IsIdle(Vec<Var>),
    /// Whether a sample keeps its fate with the hit's luck for every source that is not known to decide.
    IsExplained(Box<Example>, Fate),
    Sample,
}

pub(super) struct Fragility {
    input: Model,
    /// A hit that has the luck of the miss for each source that was found not to decide.
    hit: Example,
    miss: Example,
    /// The sources in which the two differed at first.
    suspects: Vec<Tags>,
    /// Last first.
    questions: Vec<Question>,
    /// Each with a hit and a miss that differ only in that source.
    causes: Vec<(Tags, [Example; 2])>,
    /// How many runs were drawn uniformly.
    samples: u64,
    /// Of those: the hits, the misses, and all that no assumption excludes.
    tally: [u64; 3],
    /// The luck that any of them has used.
    used: Model,
}

/// The one tag that says what a variable depends on. The address of a variable's text counts as the stack's.
fn source_of(terms: &Terms, variable: Var) -> Tags {
    let tags = terms.variable(variable).tags.0 & !(LUCK | BASE).0;
    Tags(tags & tags.wrapping_neg())
}

/// The variables that have different values in two runs.
fn differences(terms: &Terms, [one, other]: [&Example; 2]) -> Vec<Var> {
    let differs =
        |&(it, value): &(Var, u64)| other.values.mentions(it) && other.values.get(terms, it) != value;
    one.values.iter().filter(differs).map(|(it, _)| it).collect()
}

/// Variables in the groups that a reader would tell apart, such as the start of a clock and its stalls.
fn by_quantity(world: &World, variables: Vec<Var>) -> impl Iterator<Item = Vec<Var>> {
    let mut groups: BTreeMap<&str, Vec<Var>> = BTreeMap::new();
    for variable in variables {
        let word = match world.origin(variable).map(|origin| &origin.quantity) {
            Some(Quantity::Number(word) | Quantity::Byte(word, _)) => word,
            Some(Quantity::Environment(name, _)) => &**name,
            _ => "",
        };
        groups.entry(word).or_default().push(variable);
    }
    groups.into_values()
}

/// The sources whose luck differs between two runs.
fn differing_sources(terms: &Terms, runs: [&Example; 2]) -> Vec<Tags> {
    let mut sources: Vec<Tags> =
        differences(terms, runs).into_iter().map(|it| source_of(terms, it)).collect();
    sources.sort_unstable();
    sources.dedup();
    sources
}

/// The choices and the values of one run, but those of another for some sources.
fn blend(terms: &Terms, run: &Example, other: &Example, sources: &[Tags]) -> (Choices, Model) {
    let mut choices = run.choices;
    for &source in sources {
        let index = Source::ALL.iter().position(|&it| tag(it) == source).unwrap_or(Source::ALL.len());
        choices[index] = other.choices[index];
    }
    let is_taken = |it: &(Var, u64)| sources.contains(&source_of(terms, it.0));
    let kept = run.values.iter().filter(|it| !is_taken(it));
    (choices, kept.chain(other.values.iter().filter(is_taken)).collect())
}

impl Fragility {
    pub fn new(terms: &Terms, hit: Example, miss: Example, input: Model) -> Self {
        let suspects = differing_sources(terms, [&hit, &miss]);
        let (questions, used) =
            (suspects.iter().map(|&it| Question::Decides(it)).collect(), hit.values.clone());
        Self { input, hit, miss, suspects, questions, causes: Vec::new(), samples: 0, tally: [0; 3], used }
    }

    /// How many runs have been drawn for the odds, which come last.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    fn deciding(&self) -> Vec<Tags> {
        self.causes.iter().map(|&(source, _)| source).collect()
    }

    /// Whether the bounds on the odds are narrow beside both the hits and the misses.
    pub fn has_tight_odds(&self) -> bool {
        let (Odds { low, high, .. }, [hits, misses, runs]) =
            (Odds::of_sample(self.tally, Vec::new()), self.tally);
        // The true share may be a little nearer to an end than the sample's.
        (high - low) * runs as f64 <= 0.4 * hits.min(misses) as f64
    }

    /// A question, with the choices and the given values of the run that answers it.
    pub fn next_run(&mut self, terms: &Terms, tuning: &Tuning) -> Option<(Question, Choices, Model)> {
        let question = self.questions.pop().unwrap_or(Question::Sample);
        let (choices, given) = match &question {
            &Question::Decides(source) => blend(terms, &self.hit, &self.miss, &[source]),
            Question::IsExplained(sample, _) => blend(terms, &self.hit, sample, &self.deciding()),
            Question::IsIdle(variables) => {
                let (_, [hit, miss]) = self.causes.last()?;
                let restored = variables.iter().map(|&it| (it, hit.values.get(terms, it)));
                (miss.choices, miss.values.iter().chain(restored).collect())
            }
            Question::Sample if self.samples() >= tuning.concrete_samples[1] => return None,
            Question::Sample => ([Choice::Uniform(!self.samples()); _], self.input.clone()),
        };
        Some((question, choices, given))
    }

    pub fn learn(&mut self, world: &World, tuning: &Tuning, question: &Question, fate: Fate, run: &Example) {
        let terms = &world.terms;
        let is_alone =
            |hit, source| differences(terms, [hit, run]).iter().all(|&it| source_of(terms, it) == source);
        match (question, fate) {
            (Question::Decides(_), Fate::Hit) => self.hit = run.clone(),
            (&Question::Decides(source), Fate::Miss) if is_alone(&self.hit, source) => {
                let groups: Vec<_> = by_quantity(world, differences(terms, [&self.hit, run])).collect();
                if groups.len() > 1 {
                    self.questions.extend(groups.into_iter().map(Question::IsIdle));
                }
                self.causes.push((source, [self.hit.clone(), run.clone()]));
            }
            (Question::IsIdle(_), Fate::Miss) => {
                if self.causes.last().is_some_and(|(source, [hit, _])| is_alone(hit, *source))
                    && let Some((_, [_, miss])) = self.causes.last_mut()
                {
                    *miss = run.clone();
                }
            }
            (Question::Sample, _) => {
                self.samples += 1;
                let counts = [fate == Fate::Hit, fate == Fate::Miss, fate != Fate::Excluded];
                self.tally = std::array::from_fn(|at| self.tally[at] + u64::from(counts[at]));
                self.used.extend(run.values.iter());
                if self.samples() <= tuning.explained_samples
                    && !self.new_suspects(terms, [&self.hit, run]).is_empty()
                {
                    self.questions.push(Question::IsExplained(Box::new(run.clone()), fate));
                }
            }
            (Question::IsExplained(miss, Fate::Miss), Fate::Hit) => self.look_between(terms, run, miss),
            (Question::IsExplained(hit, Fate::Hit), Fate::Miss) => self.look_between(terms, hit, run),
            (Question::Decides(_) | Question::IsIdle(_) | Question::IsExplained(..), _) => {}
        }
    }

    /// The sources in which two runs differ, of those that are not known to decide.
    fn new_suspects(&self, terms: &Terms, runs: [&Example; 2]) -> Vec<Tags> {
        let known = self.deciding();
        differing_sources(terms, runs).into_iter().filter(|it| !known.contains(it)).collect()
    }

    /// Looks for one more cause.
    fn look_between(&mut self, terms: &Terms, hit: &Example, miss: &Example) {
        self.questions.extend(self.new_suspects(terms, [hit, miss]).into_iter().map(Question::Decides));
        (self.hit, self.miss) = (hit.clone(), miss.clone());
    }

    pub fn explanation(&self, terms: &Terms) -> Explanation {
        // What only one of two runs has used makes no difference to the other.
        let whole = |own: &Example, other: &Example| other.values.iter().chain(own.values.iter()).collect();
        let cause = |(source, [hit, miss]): &(Tags, [Example; 2])| Cause {
            source: *source,
            runs: Some([whole(hit, miss), whole(miss, hit)]),
        };
        let mut causes: Vec<Cause> = self.causes.iter().rev().map(cause).collect();
        if causes.is_empty() {
            causes.extend(self.suspects.iter().map(|&source| Cause { source, runs: None }));
        }
        let may_decide = |&variable: &Var| {
            let source = source_of(terms, variable);
            let is_ubiquitous = UBIQUITOUS.map(tag).contains(&source);
            is_luck(terms, variable) && (!is_ubiquitous || causes.iter().any(|it| it.source == source))
        };
        let odds = Odds::of_sample(self.tally, self.used.iter().map(|it| it.0).filter(may_decide).collect());
        Explanation {
            hits: Term::FALSE,
            causes,
            odds: if self.samples > 0 { Ok(odds) } else { Err(GaveUp::Interrupted) },
            is_best: false,
            schedules: [None, None],
        }
    }
}
