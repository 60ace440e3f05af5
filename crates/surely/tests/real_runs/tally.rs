//! How the programs of each family have fared.

use std::collections::BTreeMap;
use std::fmt;

use crate::generate::FAMILIES;

/// The percentage of all programs that may stay undecided.
const CEILING: u64 = 25;
/// So many more are allowed, since a short campaign has few programs of each family.
const ALLOWANCE: u64 = 2;
const ALL: &str = "all";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Robust,
    /// Fragile, and real runs both hit and miss.
    Fragile,
    /// Fragile by luck that was too rare, or too far from these set-ups, for real runs to show it.
    Unconfirmed,
    Unreachable,
    /// With no verdict, or fragile though the program reads no luck.
    Undecided,
    /// The command gave no answer.
    Failed,
    Wrong,
}

impl Outcome {
    const ALL: [Self; 7] = [
        Self::Robust,
        Self::Fragile,
        Self::Unconfirmed,
        Self::Unreachable,
        Self::Undecided,
        Self::Failed,
        Self::Wrong,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Default)]
pub struct Tally(BTreeMap<(&'static str, Outcome), u64>);

impl Tally {
    pub fn add(&mut self, family: &'static str, outcome: Outcome) {
        for row in [family, ALL] {
            *self.0.entry((row, outcome)).or_default() += 1;
        }
    }

    fn count(&self, row: &'static str, outcome: Outcome) -> u64 {
        self.0.get(&(row, outcome)).copied().unwrap_or(0)
    }

    fn programs(&self, row: &'static str) -> u64 {
        Outcome::ALL.into_iter().map(|outcome| self.count(row, outcome)).sum()
    }

    /// The rows in which too many programs are undecided.
    pub fn above_ceiling(&self) -> Vec<&'static str> {
        let is_above = |&(row, ceiling): &_| {
            self.count(row, Outcome::Undecided) > self.programs(row) * ceiling / 100 + ALLOWANCE
        };
        // The ceiling for all programs suits only the whole mix of families.
        let is_whole = FAMILIES.iter().all(|family| self.programs(family.name) > 0);
        rows().filter(|&(row, _)| is_whole || row != ALL).filter(is_above).map(|(row, _)| row).collect()
    }
}

/// Each with its ceiling.
fn rows() -> impl Iterator<Item = (&'static str, u64)> {
    FAMILIES.iter().map(|family| (family.name, family.ceiling)).chain([(ALL, CEILING)])
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Outcome::ALL.map(|outcome| format!("{:>12}", outcome.name())).concat();
        writeln!(formatter, "{:12}{names}  undecided, of at most", "family")?;
        for (row, ceiling) in rows().filter(|(row, _)| self.programs(row) > 0) {
            let counts = Outcome::ALL.map(|outcome| format!("{:12}", self.count(row, outcome))).concat();
            let share = 100 * self.count(row, Outcome::Undecided) / self.programs(row);
            writeln!(formatter, "{row:12}{counts}{share:10}%, {ceiling}%")?;
        }
        Ok(())
    }
}
