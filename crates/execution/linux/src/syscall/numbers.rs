//! The name of each system call, by its number on one architecture.

use rustc_hash::FxHashMap;

use super::Dialect;

const TABLE: &str = include_str!("numbers.txt");

pub(crate) struct Names(FxHashMap<u32, &'static str>);

impl Names {
    pub fn new(dialect: Dialect) -> Self {
        let column = match dialect {
            Dialect::X86_64 => 0,
            Dialect::X86 => 1,
            Dialect::Arm => 2,
            Dialect::AArch64 | Dialect::RiscV64 => 3,
        };
        let entry = |line: &'static str| {
            let mut words = line.split_ascii_whitespace();
            let name = words.next()?;
            Some((words.nth(column)?.parse().ok()?, name))
        };
        Self(TABLE.lines().skip(1).filter_map(entry).collect())
    }

    /// The name that the kernel's headers give the call.
    pub fn get(&self, number: u32) -> Option<&'static str> {
        self.0.get(&number).copied()
    }
}
