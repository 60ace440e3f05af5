//! Crashes, what is known of each, and how a campaign of them is grouped and ranked.

mod campaign;
mod finding;
mod kind;

use std::collections::BTreeMap;

pub use self::campaign::{Campaign, Crash, Group};
use self::finding::place;
pub use self::finding::{Better, Dependencies, Dependency, Finding, Frame, Rank, RealAllocator, Replayed};
pub use self::kind::Kind;

/// What goes wrong and where, which the crashes of a group share. With debug information, it does not depend on how
/// or in which folder the program was built.
pub fn cause(kind: Kind, stack: &[Frame]) -> String {
    let spot = (kind == Kind::StackOverflow).then(|| recursion(stack)).flatten();
    let spot = spot.or_else(|| place(stack).map(Frame::to_string)).unwrap_or_default();
    format!("{} {spot}", kind.name())
}

/// The stack may end in any function of a cycle, or in one that it calls. The first by name stands for all.
fn recursion(stack: &[Frame]) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for function in stack.iter().map(|frame| frame.function.clone().unwrap_or_else(|| frame.to_string())) {
        *counts.entry(function).or_default() += 1;
    }
    counts.into_iter().find(|&(_, count)| count > 2).map(|(function, _)| function)
}
