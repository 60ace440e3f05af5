//! What the search says of random programs, against the fate of each of their runs.

use std::collections::BTreeMap;

use surely_explore::{Conclusion, Monitor, Settings, Trigger, Tuning, Verdict};
use surely_machine::{Engine, Path};
use surely_model::Algorithm::{self, *};
use surely_solver::{Budget, Model};
use surely_term::Term;

use crate::program::{self, Fate, Statement, inputs, runs_on};
use crate::system::{SOURCES, Toy};
use crate::{eager, settings};

const ALGORITHMS: [Algorithm; 8] = [Auto, Se, Bmc, Rse, RsePlus, RseForall, RseForallPlus, Rbmc];

/// How many of the runs on one input have each fate.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    hits: u32,
    misses: u32,
    unknown: u32,
}

impl Tally {
    fn of(program: &[Statement], input: [u8; 2]) -> Self {
        let mut tally = Self::default();
        for (_, fate) in runs_on(program, input) {
            match fate {
                Fate::Hit(_) => tally.hits += 1,
                Fate::Miss => tally.misses += 1,
                Fate::Unknown => tally.unknown += 1,
                Fate::Excluded => {}
            }
        }
        tally
    }

    fn runs(self) -> u32 {
        self.hits + self.misses + self.unknown
    }

    fn is_robust(self) -> bool {
        self.hits > 0 && self.hits == self.runs()
    }

    fn odds(self) -> f64 {
        f64::from(self.hits) / f64::from(self.runs().max(1))
    }
}

fn name(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Robust(..) => "robust",
        Verdict::Fragile(..) => "fragile",
        Verdict::Unreachable => "unreachable",
        Verdict::Reachable(..) => "reachable",
        Verdict::Contradictory => "contradictory",
        Verdict::Unknown => "unknown",
    }
}

/// The most that can be proved of a program.
fn truth(program: &[Statement]) -> &'static str {
    let all: Vec<Tally> = inputs().map(|input| Tally::of(program, input)).collect();
    let has_hit = all.iter().any(|it| it.hits > 0);
    match () {
        _ if all.iter().any(|it| it.is_robust()) => "robust",
        _ if has_hit && all.iter().all(|it| it.misses > 0 || it.runs() == 0) => "fragile",
        _ if has_hit => "reachable",
        _ if all.iter().any(|it| it.unknown > 0) => "unknown",
        _ if all.iter().any(|it| it.misses > 0) => "unreachable",
        _ => "contradictory",
    }
}

fn values(toy: &Toy, run: &Model) -> [u8; 4] {
    toy.variables.map(|variable| run.evaluate(&toy.world.terms, variable) as u8)
}

fn input_of(toy: &Toy, trigger: &Trigger) -> [u8; 2] {
    let mut run = Model::default();
    run.extend(trigger.iter().copied());
    let [a, b, ..] = values(toy, &run);
    [a, b]
}

/// Checks all that a verdict claims.
fn assert_sound(program: &[Statement], toy: &Toy, verdict: &Verdict, case: &str) {
    let tally = |trigger| Tally::of(program, input_of(toy, trigger));
    match verdict {
        Verdict::Unknown => return,
        Verdict::Reachable(trigger, _) => return assert!(tally(trigger).hits > 0, "{case}"),
        Verdict::Robust(trigger, _) => assert!(tally(trigger).is_robust(), "{case}"),
        Verdict::Fragile(trigger, explanation) => {
            let tally = tally(trigger);
            assert!(tally.hits > 0, "{case}");
            if let Ok(odds) = &explanation.odds {
                assert!(
                    odds.low - 1e-9 <= tally.odds() && tally.odds() <= odds.high + 1e-9,
                    "{case}: {odds:?}"
                );
            }
            let is_beaten = inputs().any(|input| Tally::of(program, input).odds() > tally.odds());
            assert!(!(explanation.is_best && is_beaten), "{case}");
            for cause in &explanation.causes {
                let Some(runs) = &cause.runs else { continue };
                let [hit, miss] = runs.each_ref().map(|run| values(toy, run));
                let fate =
                    |run: [u8; 4]| runs_on(program, [run[0], run[1]]).into_iter().find(|it| it.0 == run);
                assert!(
                    matches!([hit, miss].map(fate), [Some((_, Fate::Hit(_))), Some((_, Fate::Miss))]),
                    "{case}"
                );
                let other_source = if cause.source == SOURCES[0] { 3 } else { 2 };
                assert_eq!(hit[other_source], miss[other_source], "{case}");
            }
        }
        Verdict::Unreachable | Verdict::Contradictory => {}
    }
    assert_eq!(name(verdict), truth(program), "{case}");
}

/// Checks that an algorithm has found all that the paper says it does.
fn assert_complete(program: &[Statement], algorithm: Algorithm, conclusion: &Conclusion, case: &str) {
    let (found, truth) = (name(&conclusion.verdict), truth(program));
    let has_hit = matches!(truth, "robust" | "fragile" | "reachable");
    let has_unknown = inputs().any(|input| Tally::of(program, input).unknown > 0);
    assert!(!conclusion.was_interrupted, "{case}");
    match algorithm {
        Se | Bmc if has_hit => assert_eq!(found, "reachable", "{case}"),
        Rse if has_hit => assert!(matches!(found, "robust" | "reachable"), "{case}"),
        RsePlus | Rbmc if truth == "fragile" && has_unknown => assert_eq!(found, "reachable", "{case}"),
        RseForall | RseForallPlus if conclusion.statistics.pruned > 0 || has_hit => {}
        _ => assert_eq!(found, truth, "{case}"),
    }
    assert!(found != "unknown" || !conclusion.gaps.is_empty(), "{case}");
}

fn agree_with_brute_force(seeds: std::ops::Range<u64>, jobs: usize, tuning: &Tuning) {
    let mut truths = BTreeMap::<_, usize>::new();
    for seed in seeds.clone() {
        let program = program::random(seed);
        *truths.entry(truth(&program)).or_default() += 1;
        for algorithm in ALGORITHMS {
            let (mut toy, case) = (Toy::new(&program, 0), format!("seed {seed}, {algorithm:?}"));
            if seed % 3 == 0 {
                toy.give_up_every(7, Budget::conflicts(tuning.first_conflicts));
            }
            let (conclusion, _) = toy.search(&(), &settings(algorithm, jobs, tuning.clone()));
            assert_sound(&program, &toy, &conclusion.verdict, &case);
            assert_complete(&program, algorithm, &conclusion, &case);
            assert!(toy.most_running.into_inner() <= jobs, "{case}");
        }
    }
    for common in ["robust", "fragile", "unreachable"] {
        assert!(truths[common] >= seeds.clone().count() / 20, "{truths:?}");
    }
}

#[test]
fn the_default_tuning_agrees_with_brute_force() {
    agree_with_brute_force(0..100, 1, &Tuning::default());
}

#[test]
fn one_processor_agrees_with_brute_force() {
    agree_with_brute_force(100..200, 1, &eager());
}

#[test]
fn two_processors_agree_with_brute_force() {
    agree_with_brute_force(200..300, 2, &eager());
}

#[test]
fn more_processors_than_strategies_agree_with_brute_force() {
    agree_with_brute_force(300..400, 7, &eager());
}

#[test]
fn concrete_luck_agrees_with_brute_force() {
    let tuning = Tuning {
        effort_before_concrete: 0,
        effort_before_concrete_verdict: [0; 2],
        runs_before_concrete_verdict: [0; 2],
        eager_concrete_runs: 16,
        concrete_percentages: [20_000, 0],
        concrete_samples: [24; 2],
        ..eager()
    };
    let mut by_single_runs = 0;
    for seed in 0..300 {
        let (program, case) = (program::random(seed), format!("seed {seed}"));
        let toy = Toy::new(&program, 0);
        let (conclusion, _) = toy.search(&(), &settings(Auto, 1, tuning.clone()));
        assert_sound(&program, &toy, &conclusion.verdict, &case);
        assert_complete(&program, Auto, &conclusion, &case);
        by_single_runs +=
            u32::from(matches!(conclusion.verdict, Verdict::Fragile(_, it) if it.hits == Term::FALSE));
    }
    assert!(by_single_runs >= 3, "{by_single_runs}");
}

#[test]
fn an_interrupt_at_any_step_claims_nothing_false() {
    let mut interrupted = 0;
    for seed in 0..300 {
        let (program, last) = (program::random(seed), seed as usize % 40);
        let mut toy = Toy::new(&program, 0);
        let interrupt = toy.interrupt.clone();
        toy.fault = Box::new(move |step, _, _| {
            if step == last {
                interrupt.raise();
            }
            None
        });
        let algorithm = [Auto, RsePlus, Rbmc][seed as usize % 3];
        let (conclusion, _) = toy.search(&(), &settings(algorithm, 1 + seed as usize % 7, eager()));
        assert_sound(&program, &toy, &conclusion.verdict, &format!("seed {seed}"));
        interrupted += u32::from(conclusion.was_interrupted);
    }
    assert!(interrupted > 50, "{interrupted}");
}

#[test]
fn a_limit_on_depth_claims_nothing_false() {
    let mut cut = 0;
    for seed in 0..300 {
        let (program, algorithm) = (program::random(seed), ALGORITHMS[seed as usize % 8]);
        let toy = Toy::new(&program, 0);
        let (conclusion, _) =
            toy.search(&(), &Settings { depth: Some(3 + seed % 13), ..settings(algorithm, 2, eager()) });
        assert_sound(&program, &toy, &conclusion.verdict, &format!("seed {seed}"));
        cut += u32::from(conclusion.verdict == Verdict::Unknown && truth(&program) != "unknown");
    }
    assert!(cut > 50, "{cut}");
}

/// Gives a hit the number of its goal, and takes goal 1 for a miss.
struct FirstGoal<'a>(&'a Toy);

impl Monitor<()> for FirstGoal<'_> {
    type Payload = Fate;

    fn payload(&self, path: &Path<()>, _: &mut Engine<'_>) -> Option<Fate> {
        self.0.call_at(path.machine.pc()).filter(|&fate| fate != Fate::Hit(1))
    }

    fn flags(&self, _: &()) -> bool {
        true
    }
}

fn without_second_goal(program: &mut [Statement]) {
    for statement in program {
        match statement {
            Statement::End(fate @ Fate::Hit(1)) => *fate = Fate::Miss,
            Statement::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|it| without_second_goal(it))
            }
            Statement::Countdown(_, body) => without_second_goal(body),
            _ => {}
        }
    }
}

#[test]
fn hits_come_back_from_every_thread_with_their_payloads() {
    for seed in 0..100 {
        let (mut program, case) = (program::random(seed), format!("seed {seed}"));
        let toy = Toy::new(&program, 0);
        let (conclusion, seen) = toy.search(&FirstGoal(&toy), &settings(RsePlus, 3, eager()));
        without_second_goal(&mut program);
        assert_sound(&program, &toy, &conclusion.verdict, &case);
        assert!(seen.is_flagged && seen.hits.iter().all(|hit| hit.payload == Fate::Hit(0)), "{case}");

        let terms = &toy.world.terms;
        let known = terms.any(seen.hits.iter().map(|hit| hit.runs));
        let has_stopped_early = matches!(conclusion.verdict, Verdict::Robust(..));
        for (values, fate) in inputs().flat_map(|input| runs_on(&program, input)) {
            let mut run = Model::default();
            run.extend(toy.variables.iter().filter_map(|&it| terms.as_var(it)).zip(values.map(u64::from)));
            let (is_known, is_hit) = (run.evaluate(terms, known) == 1, fate == Fate::Hit(0));
            assert!(is_known == is_hit || is_hit && has_stopped_early, "{case}: {values:?}");
        }
    }
}
