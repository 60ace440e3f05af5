//! The algorithms, each as the strategies that it runs and the choices that they make.

use surely_machine::Precision;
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

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    pub merging: Merging,
    /// Whether a path is dropped once no input takes it whatever the luck.
    pub prunes: bool,
    pub test: Test,
    pub timing: Timing,
    pub precision: Precision,
    /// The path that has waited longest gets one part in this many of the work.
    pub oldest_gets_one_in: u64,
    /// The virtual time that a unit of its work costs.
    pub price: u64,
    /// Whether it only samples paths.
    pub samples: bool,
}

impl Policy {
    /// That of an algorithm's first strategy.
    pub fn of(algorithm: Algorithm, tuning: &Tuning) -> Self {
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
        let ([oldest_gets_one_in, _], [_, price, _]) = (tuning.oldest_gets_one_in, tuning.prices);
        Self {
            merging,
            prunes,
            test,
            timing,
            precision: Precision::Symbolic,
            oldest_gets_one_in,
            price,
            samples: false,
        }
    }

    /// Those of its others. `auto` has a sampler, a search with many paths and easy queries, and one with the reverse.
    pub fn others(algorithm: Algorithm, tuning: &Tuning) -> Vec<Self> {
        let Algorithm::Auto = algorithm else { return Vec::new() };
        let (first, [sampler_price, _, merging_price]) = (Self::of(algorithm, tuning), tuning.prices);
        let exact = Self { merging: Merging::OnLuck, precision: Precision::Exact, ..first };
        vec![
            Self { samples: true, price: sampler_price, ..exact },
            Self { oldest_gets_one_in: tuning.oldest_gets_one_in[1], ..exact },
            Self { merging: Merging::Always, price: merging_price, ..first },
        ]
    }
}
