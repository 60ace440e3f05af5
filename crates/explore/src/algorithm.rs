//! The algorithms, each as the choices that it makes in the one search loop.

/// How to search. All but the first are from Girol, Farinier and Bardin (CAV 2021).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    /// Merges where it pays, follows counterexamples, and stops as soon as the verdict is certain.
    #[default]
    Auto,
    /// Symbolic execution: is some path to the goal feasible?
    Se,
    /// Bounded model checking: the same, asked once of all paths within the bound.
    Bmc,
    /// Is some one path to the goal robust?
    Rse,
    /// Are the paths that have reached the goal robust together?
    RsePlus,
    /// As `Rse`, but drops each path as soon as it is not robust.
    RseForall,
    /// As `RseForall`, but first tries to merge such a path with its siblings.
    RseForallPlus,
    /// Are all paths to the goal within the bound robust together?
    Rbmc,
}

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

impl Algorithm {
    pub(crate) fn policy(self) -> Policy {
        let (merging, prunes, test, timing) = match self {
            Self::Auto => return AUTO,
            Self::Se => (Merging::Never, false, Test::Exists, Timing::AtEachHit),
            Self::Bmc => (Merging::Always, false, Test::Exists, Timing::AtTheEnd),
            Self::Rse => (Merging::Never, false, Test::EachPath, Timing::AtEachHit),
            Self::RsePlus => (Merging::Never, false, Test::AllPaths, Timing::AtEachHit),
            Self::RseForall => (Merging::Never, true, Test::EachPath, Timing::AtEachHit),
            Self::RseForallPlus => (Merging::BeforePruning, true, Test::EachPath, Timing::AtEachHit),
            Self::Rbmc => (Merging::Always, false, Test::AllPaths, Timing::AtTheEnd),
        };
        Policy { merging, prunes, test, timing, ..AUTO }
    }

    /// The searches that race with this one: a sampler, one with many paths and easy queries, and one with the
    /// reverse.
    pub(crate) fn rivals(self) -> &'static [Policy] {
        const RIVALS: &[Policy] = &[
            Policy { merging: Merging::OnLuck, samples: true, price: 1, ..AUTO },
            Policy { merging: Merging::OnLuck, one_fair_in: 8, ..AUTO },
            Policy { merging: Merging::Always, price: 3, ..AUTO },
        ];
        if self == Self::Auto { RIVALS } else { &[] }
    }
}
