//! What real runs can refute in an answer.

use serde_json::Value;

use crate::generate::{GATE_SIZE, Generated};
use crate::support::{self, real};
use crate::world::{FACTORS, Run};

/// Why the answer is wrong, if these runs on its trigger show that. `choices` is as for `World::choices`.
pub fn refute(answer: &Value, generated: &Generated, runs: &[Run], choices: [usize; 3]) -> Option<String> {
    let (hits, total) = (runs.iter().filter(|run| run.hits).count(), runs.len());
    let trigger = support::trigger(answer).filter(|_| generated.is_gated);
    let fault = match answer["verdict"].as_str().unwrap() {
        "robust" if hits < total => Some("it is robust".into()),
        "unreachable" if hits > 0 => Some("it is unreachable".into()),
        _ if trigger.is_some_and(|it| it[..GATE_SIZE] != generated.input[..GATE_SIZE]) => {
            Some("its trigger fails the test of the input".into())
        }
        "fragile" => {
            wrong_odds(answer, hits, total).or_else(|| unnamed_luck(answer, generated, runs, choices))
        }
        _ => wrong_odds(answer, hits, total),
    };
    fault.map(|fault| format!("{fault}, and {hits} of {total} real runs hit"))
}

fn wrong_odds(answer: &Value, hits: usize, total: usize) -> Option<String> {
    let (low, high) = real::claimed_odds(answer)?;
    real::rules_out(hits, total, low, high).then(|| format!("its odds are from {low} to {high}"))
}

fn unnamed_luck(answer: &Value, generated: &Generated, runs: &[Run], choices: [usize; 3]) -> Option<String> {
    let named = support::luck(answer);
    // A large environment takes the kernel longer to copy, which is `time` luck to a program that reads only clocks.
    let reads_only_clocks = generated.luck.iter().all(|source| *source == "time") && named.contains(&"time");
    let mut deciding =
        (0..FACTORS.len()).filter(|&factor| !reads_only_clocks && decides(runs, factor, choices[factor]));
    if let Some(source) = deciding.find_map(|factor| Some(FACTORS[factor]).filter(|it| !named.contains(it))) {
        return Some(format!("it names the luck {named:?} but `{source}` decides"));
    }
    let is_explained = generated.luck.iter().any(|source| *source == "any" || named.contains(source));
    (differ(runs) && !is_explained).then(|| format!("it names the luck {named:?}, not {:?}", generated.luck))
}

pub fn differ(runs: &[Run]) -> bool {
    runs.iter().any(|run| run.hits != runs[0].hits)
}

/// If a factor did not matter, each of its choices would have its even share of the hits, and of the misses.
fn decides(runs: &[Run], factor: usize, choices: usize) -> bool {
    let even = 1.0 / choices as f64;
    [true, false].into_iter().any(|hits| {
        let alike: Vec<_> =
            runs.iter().filter(|run| run.hits == hits).map(|run| run.set_up[factor]).collect();
        let count = |choice| alike.iter().filter(|&&it| it == choice).count();
        !alike.is_empty()
            && (0..choices).any(|choice| real::rules_out(count(choice), alike.len(), even, even))
    })
}

#[test]
fn only_the_factor_that_matters_decides() {
    let mut rng = fastrand::Rng::with_seed(0);
    let run = |_| {
        let set_up = [rng.usize(..8), rng.usize(..2), rng.usize(..2)];
        Run { set_up, hits: set_up[1] == 0 && rng.u32(..4) != 0 }
    };
    let runs: Vec<_> = (0..200).map(run).collect();
    assert_eq!([decides(&runs, 0, 8), decides(&runs, 1, 2), decides(&runs, 2, 2)], [false, true, false]);
}

#[test]
fn a_count_rules_out_only_distant_odds() {
    assert!(!real::rules_out(450, 1000, 0.5, 0.5) && real::rules_out(390, 1000, 0.5, 0.5));
    assert!(!real::rules_out(0, 1000, 0.0, 0.3) && real::rules_out(0, 1000, 0.03, 0.3));
    assert!(!real::rules_out(1000, 1000, 1.0, 1.0) && real::rules_out(999, 1000, 1.0, 1.0));
}
