//! The algorithms, each as the choices that it makes in the one search loop.

use surely_model::Algorithm;

/// Which forks are followed in step, so that their sides can merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merging {
    Never,
    /// Those that would have a side pruned.
    BeforePruning,
    /// Those on luck, and those on the input that multiply.
    WherePaying,
    /// Those on luck, unless that blurs an address.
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

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub merging: Merging,
    /// Whether a path is dropped once no input takes it whatever the luck.
    pub prunes: bool,
    pub test: Test,
    pub timing: Timing,
    /// The path that has waited longest gets one part in this many of the work.
    pub one_fair_in: u64,
    /// In a race, a search with twice the price gets half the time.
    pub price: u64,
    /// Whether it only samples paths.
    pub samples: bool,
}

const AUTO: Policy = Policy {
    merging: Merging::WherePaying,
    prunes: false,
    test: Test::AllPaths,
    timing: Timing::Adaptive,
    one_fair_in: 4,
    price: 2,
    samples: false,
};

impl Policy {
    pub(crate) fn of(algorithm: Algorithm) -> Self {
        let (merging, prunes, test, timing) = match algorithm {
            Algorithm::Auto => return AUTO,
            Algorithm::Se => (Merging::Never, false, Test::Exists, Timing::AtEachHit),
            Algorithm::Bmc => (Merging::Always, false, Test::Exists, Timing::AtTheEnd),
            Algorithm::Rse => (Merging::Never, false, Test::EachPath, Timing::AtEachHit),
            Algorithm::RsePlus => (Merging::Never, false, Test::AllPaths, Timing::AtEachHit),
            Algorithm::RseForall => (Merging::Never, true, Test::EachPath, Timing::AtEachHit),
            Algorithm::RseForallPlus => (Merging::BeforePruning, true, Test::EachPath, Timing::AtEachHit),
            Algorithm::Rbmc => (Merging::Always, false, Test::AllPaths, Timing::AtTheEnd),
        };
        Policy { merging, prunes, test, timing, ..AUTO }
    }

    /// The searches that race with this algorithm: a sampler, one with many paths and easy queries, and one with the
    /// reverse.
    pub(crate) fn rivals(algorithm: Algorithm) -> &'static [Policy] {
        const RIVALS: &[Policy] = &[
            Policy { merging: Merging::OnLuck, samples: true, price: 1, ..AUTO },
            Policy { merging: Merging::OnLuck, one_fair_in: 8, ..AUTO },
            Policy { merging: Merging::Always, price: 3, ..AUTO },
        ];
        if algorithm == Algorithm::Auto { RIVALS } else { &[] }
    }
}
