//! How strategies and their helpers share processors.

use std::panic::{AssertUnwindSafe, catch_unwind};

use surely_explore::{Statistics, Tuning, Verdict};
use surely_ir::BinaryOp;
use surely_machine::Outcome;
use surely_model::Algorithm::{Auto, RsePlus};
use surely_model::ReasonKind;

use crate::program::{self, Expression, Operand, Statement};
use crate::system::Toy;
use crate::{eager, settings};

const BITS: u8 = 5;
const PATHS: u64 = 1 << (2 * BITS);

/// A path for each input, none of which merge.
fn tree() -> Toy {
    let mut program = Vec::new();
    for (register, bit) in (0..2).flat_map(|register| (0..BITS).map(move |bit| (register, bit))) {
        let count = Statement::Set(5, Expression(5, BinaryOp::Add, Operand::Number(1)));
        program.push(Statement::Set(4, Expression(register, BinaryOp::And, Operand::Number(1 << bit))));
        program.push(Statement::If(
            Expression(4, BinaryOp::NotEqual, Operand::Number(0)),
            vec![count],
            Vec::new(),
        ));
    }
    let mut toy = Toy::new(&program, BITS);
    toy.allows_merging = false;
    toy
}

fn short_slices() -> Tuning {
    Tuning { head_start: 50, time_slice: 20, ..Tuning::default() }
}

#[test]
fn one_processor_does_the_same_every_time() {
    for seed in 0..40 {
        let [first, second] = [(); 2].map(|()| {
            let (conclusion, _) =
                Toy::new(&program::random(seed), 0).search(&(), &settings(Auto, 1, eager()));
            let Statistics { paths, pending, instructions, queries, .. } = conclusion.statistics;
            (conclusion.verdict, [paths, pending, instructions, queries])
        });
        assert_eq!(first, second, "seed {seed}");
    }
}

#[test]
fn helpers_follow_each_path_once() {
    for jobs in [1, 2, 5] {
        let toy = tree();
        let (conclusion, _) = toy.search(&(), &settings(RsePlus, jobs, short_slices()));
        assert_eq!(conclusion.verdict, Verdict::Unreachable);
        assert_eq!((conclusion.statistics.paths, conclusion.statistics.pending), (PATHS, 0));
        let threads = toy.threads.into_inner().unwrap().len();
        assert!((jobs.min(2)..=jobs).contains(&threads), "{threads} threads for {jobs} jobs");
    }
}

#[test]
fn auto_shares_paths_when_it_has_more_processors_than_strategies() {
    let toy = tree();
    assert_eq!(toy.search(&(), &settings(Auto, 8, short_slices())).0.verdict, Verdict::Unreachable);
    assert!(toy.threads.into_inner().unwrap().len() > 4);
}

#[test]
fn a_strategy_that_is_about_to_finish_gets_most_of_the_time() {
    let paths = |finishing_boost| {
        let tuning = Tuning { finishing_boost, ..short_slices() };
        let (conclusion, _) = tree().search(&(), &settings(Auto, 1, tuning));
        assert_eq!(conclusion.verdict, Verdict::Unreachable);
        conclusion.statistics.paths
    };
    let (with, without) = (paths(Tuning::default().finishing_boost), paths(1));
    assert!(with < 2 * PATHS && 2 * PATHS < without, "{with} and {without}");
}

/// Only the strategies that keep values exact can hit, and only after more work than a sixteenth of the first one's.
#[test]
fn the_others_catch_up_with_a_strategy_that_ran_ahead_in_vain() {
    let verdict = |finishing_boost| {
        let mut toy = tree();
        toy.fault = Box::new(|_, engine, fate| match (fate?, engine.is_exact()) {
            (_, false) => Some(Outcome::Unexplored(ReasonKind::Internal("it needs an exact value"))),
            (_, true) => (engine.instructions > 3 * PATHS).then_some(Outcome::Hit),
        });
        toy.search(&(), &settings(Auto, 1, Tuning { finishing_boost, ..short_slices() })).0.verdict
    };
    assert!(matches!([1, 16].map(verdict), [Verdict::Robust(..), Verdict::Robust(..)]));
}

#[test]
fn a_panic_on_one_thread_ends_all() {
    for (algorithm, jobs) in [(Auto, 1), (Auto, 6), (RsePlus, 3)] {
        let mut toy = tree();
        toy.fault = Box::new(|step, _, _| if step == 500 { panic!("as planned") } else { None });
        let search = AssertUnwindSafe(|| toy.search(&(), &settings(algorithm, jobs, short_slices())));
        assert!(catch_unwind(search).is_err());
    }
}
