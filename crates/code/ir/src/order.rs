//! What instructions promise other threads. One thread alone cannot notice any of it.

/// A mark among the operations of an atomic instruction or a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The accesses up to the next [`End`](Self::End) are one indivisible step.
    Begin(Strength),
    /// Those of an exclusive store, which complete the step that its exclusive load has begun.
    Resume(Strength),
    /// Ends either.
    End,
    /// Orders the accesses on its two sides.
    Fence(Strength),
    /// The store that follows goes past the cache, and keeps no order even where all others do.
    NonTemporal,
}

/// How an atomic access or a fence is ordered with the other accesses of its thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Strength {
    /// No later access passes its load or, for a fence, any earlier load.
    pub acquires: bool,
    /// Its store or, for a fence, any later store passes no earlier access.
    pub releases: bool,
    /// A fence also keeps later loads behind earlier stores. An access keeps its order with others that have this.
    pub is_sequential: bool,
}

impl Strength {
    /// It orders nothing.
    pub const RELAXED: Self = Self { acquires: false, releases: false, is_sequential: false };
    /// It orders everything.
    pub const FULL: Self = Self { acquires: true, releases: true, is_sequential: true };

    /// All that either orders.
    pub fn with(self, other: Self) -> Self {
        Self {
            acquires: self.acquires || other.acquires,
            releases: self.releases || other.releases,
            is_sequential: self.is_sequential || other.is_sequential,
        }
    }
}
