//! Where an answer's time and memory went.

use std::fmt::{self, Display, Formatter};

/// Where an answer's time and memory went. Times are in seconds, and add up the work of all threads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// Reading the program, and laying out its first state.
    pub loading: f64,
    /// Translating each block of code, the first time that a path comes to it.
    pub lifting: f64,
    /// Running instructions and system calls, and forking, merging and ordering paths.
    pub running: f64,
    /// Answering queries.
    pub solving: f64,
    /// Counting luck, and putting it into words.
    pub odds: f64,
    /// The most memory that the whole process has had resident, if the system tells.
    pub peak_bytes: Option<u64>,
}

impl Profile {
    pub(crate) fn parts(&self) -> [(&'static str, f64); 5] {
        let Self { loading, lifting, running, solving, odds, .. } = *self;
        [
            ("loading", loading),
            ("lifting", lifting),
            ("running", running),
            ("solving", solving),
            ("odds", odds),
        ]
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let total = self.parts().iter().map(|(_, seconds)| seconds).sum::<f64>().max(f64::MIN_POSITIVE);
        write!(f, "Time, on all threads:")?;
        for (name, seconds) in self.parts() {
            write!(f, "\n  {name:7} {seconds:9.3} s {:4.0}%", 100.0 * seconds / total)?;
        }
        self.peak_bytes.map_or(Ok(()), |bytes| write!(f, "\n\nPeak memory: {:.1} MB", bytes as f64 / 1e6))
    }
}
