//! The tests for a person.

use std::fmt::{self, Display, Formatter};

use surely_model::printable;

use super::{Report, Status, TestResult};
use crate::phrases::{count, thousands};

const STATUS_WIDTH: usize = "undecided".len();

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for test in &self.tests {
            writeln!(f, "{:STATUS_WIDTH$}  {}", test.status(), printable(&test.name))?;
        }
        for name in &self.skipped {
            writeln!(f, "{:STATUS_WIDTH$}  {}", "skipped", printable(name))?;
        }
        for test in &self.tests {
            let mut details = test.details();
            if f.alternate() && !test.assumptions.is_empty() {
                let items = test.assumptions.iter().map(|it| format!("  - {}\n", printable(it)));
                details += &format!("\nAssumptions:\n{}", items.collect::<String>());
            }
            if !details.is_empty() {
                write!(f, "\n---- {}: {} ----\n{details}", printable(&test.name), test.status())?;
            }
        }
        let statuses = [Status::Sturdy, Status::Flaky, Status::Failing, Status::Undecided];
        let counts = statuses.map(|status| (self.count(status), status.to_string()));
        let counts = counts.into_iter().chain([(self.skipped.len(), "skipped".into())]).filter(|it| it.0 > 0);
        let counts: Vec<_> =
            counts.map(|(number, word)| format!("{} {word}", thousands(number as u64))).collect();
        match self.tests.len() + self.skipped.len() {
            0 => write!(f, "0 tests, {:.2} s", self.seconds),
            all => write!(f, "\n{}: {}; {:.2} s", count(all as u64, "test"), counts.join(", "), self.seconds),
        }
    }
}

impl TestResult {
    /// The paragraphs of its answer, each after an empty line, without the verdict above and the costs below.
    pub(super) fn details(&self) -> String {
        let text = self.answer().to_string();
        let body = text.split_once('\n').and_then(|(_, rest)| rest.rsplit_once('\n'));
        body.map(|(body, _)| body.to_owned()).unwrap_or_default()
    }
}
