//! The algorithms, each as the strategies that it runs and the choices that they make.

use surely_machine::{Abstraction, Abstractions, Precision};
use surely_model::Algorithm;

use crate::Tuning;

/// Which forks are followed in step, so that their sides can merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merging {
    Never,
    /// Those that would have a side pruned.
    BeforePruning,
    /// Those on luck, and those on the input that multiply.
    WherePaying,
    /// Those on luck, unless that makes an address symbolic.
    OnLuck,
    Always,
}

/// What is asked of the hits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Test {
    Exists,
    EachPath,
    AllPaths,
}

/// When it is asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    AtEachHit,
    AtTheEnd,
    /// Ever more rarely, and of the misses too.
    Adaptive,
}

/// How a strategy chooses the runs to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Exhaustive,
    Sampling,
    Fuzzing,
    Scheduling,
}

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub merging: Merging,
    /// Whether a path is dropped once no input takes it whatever the luck.
    pub prunes: bool,
    pub test: Test,
    pub timing: Timing,
    pub precision: Precision,
    /// Whether it replaces costly luck by stand-ins.
    pub abstracts: bool,
    /// The virtual time that a unit of its work costs.
    pub price: u64,
    pub method: Method,
}

impl Policy {
    /// That of the search of schedules, which finds its verdict by itself.
    pub fn for_schedules(self) -> Self {
        let (merging, test, timing) = (Merging::WherePaying, Test::Exists, Timing::AtTheEnd);
        Self { merging, prunes: false, test, timing, method: Method::Scheduling, ..self }
    }

    /// A hash picks the places in a table. Those are few, and queries are easy only while each path has its own.
    pub fn suit(&mut self, abstractions: &Abstractions) {
        if abstractions.is_used(Abstraction::Hash) && !abstractions.is_retired(Abstraction::Hash) {
            (self.merging, self.precision) = (Merging::OnLuck, Precision::Exact);
        }
    }
}

/// Those of an algorithm's strategies. Besides its first, `auto` has a fuzzer if there are bytes to search and else a sampler,
/// a search with many paths and easy queries, and one with the reverse.
pub(crate) fn policies(algorithm: Algorithm, tuning: &Tuning, searches_bytes: bool) -> Vec<Policy> {
    let (merging, prunes, test, timing) = match algorithm {
        Algorithm::Auto => (Merging::WherePaying, false, Test::AllPaths, Timing::Adaptive),
        Algorithm::Se => (Merging::Never, false, Test::Exists, Timing::AtEachHit),
        Algorithm::Bmc => (Merging::Always, false, Test::Exists, Timing::AtTheEnd),
        Algorithm::Rse => (Merging::Never, false, Test::EachPath, Timing::AtEachHit),
        Algorithm::RsePlus => (Merging::Never, false, Test::AllPaths, Timing::AtEachHit),
        Algorithm::RseForall => (Merging::Never, true, Test::EachPath, Timing::AtEachHit),
        Algorithm::RseForallPlus => (Merging::BeforePruning, true, Test::EachPath, Timing::AtEachHit),
        Algorithm::Rbmc => (Merging::Always, false, Test::AllPaths, Timing::AtTheEnd),
    };
    let ([guessing_price, price, merging_price], precision) = (tuning.prices, Precision::Symbolic);
    let abstracts = algorithm == Algorithm::Auto;
    let first =
        Policy { merging, prunes, test, timing, precision, abstracts, price, method: Method::Exhaustive };
    let exact = Policy { merging: Merging::OnLuck, precision: Precision::Exact, ..first };
    let method = if searches_bytes { Method::Fuzzing } else { Method::Sampling };
    let guessing = Policy { method, price: guessing_price, ..exact };
    let always_merging = Policy { merging: Merging::Always, price: merging_price, ..first };
    let others = [guessing, Policy { abstracts: false, ..exact }, always_merging].into_iter();
    std::iter::once(first).chain(others.filter(|_| algorithm == Algorithm::Auto)).collect()
}
