//! What the debug information tells of how a unit was compiled.

use super::Entry;

/// How some code was compiled. The default is for code of which nothing is recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Build {
    pub compiler: Compiler,
    /// `None` unless the compiler says.
    pub is_optimised: Option<bool>,
    /// Whether code that is credited to a statement is never that of another too, which had equal code.
    pub keeps_statements_apart: bool,
    /// Whether the start of a statement is recorded by itself, wherever its instructions have moved.
    pub has_markers: bool,
    pub is_rust: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Compiler {
    /// It describes every function, and says which it has inlined.
    Gcc,
    /// GCC's link-time optimiser, which describes only the code that is left.
    GccAtLinkTime,
    /// Clang or rustc. They describe only the code that is left, and credit merged code to line 0.
    Llvm,
    #[default]
    Unknown,
}

impl Build {
    pub fn of(producer: &str) -> Self {
        if producer.starts_with("GNU ") && !producer.starts_with("GNU AS") {
            Self::of_gcc(producer)
        } else if producer.contains("clang") {
            Self {
                compiler: Compiler::Llvm,
                is_rust: producer.contains("rustc"),
                keeps_statements_apart: true,
                ..Self::default()
            }
        } else {
            Self::default()
        }
    }

    /// `GNU C17 12.2.0 -mtune=generic -g -O2`, where a later option overrides an earlier one.
    fn of_gcc(producer: &str) -> Self {
        let words: Vec<_> = producer.split(' ').collect();
        let has = |option| words.contains(&option);
        let last = |prefix| words.iter().rev().filter_map(move |word| word.strip_prefix(prefix));
        let is_link_time = has("GIMPLE");
        // At link time, each function keeps the level that it was compiled at, whatever is recorded.
        let is_known = last("-").next().is_some() && !is_link_time;
        let level = is_known.then(|| last("-O").next().unwrap_or("0"));
        let detail =
            last("-g").map(|it| it.trim_start_matches("gdb")).find(|it| ["1", "2", "3"].contains(it));
        let version = words.get(2).and_then(|it| it.split('.').next()?.parse::<u32>().ok());
        let merges = ["-fcrossjumping", "-ftree-tail-merge"].into_iter().any(has);
        Self {
            compiler: if is_link_time || last("-flto").next().is_some() {
                Compiler::GccAtLinkTime
            } else {
                Compiler::Gcc
            },
            is_optimised: level.map(|level| level != "0"),
            keeps_statements_apart: matches!(level, Some("0" | "" | "1" | "g")) && !merges,
            has_markers: version >= Some(8)
                && last("-O").next().is_some_and(|level| level != "0")
                && detail != Some("1")
                && !has("-gno-statement-frontiers"),
            is_rust: false,
        }
    }
}

/// A sample of a unit's local variables. Rustc records no level, but without optimisation each stays in its frame.
#[derive(Default)]
pub(super) struct FrameUse {
    all: usize,
    in_frame: usize,
}

impl FrameUse {
    const SAMPLE: usize = 256;

    pub fn add(&mut self, entry: &Entry) -> gimli::Result<()> {
        let is_variable = matches!(entry.tag(), gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter);
        if is_variable && self.all < Self::SAMPLE {
            let place = entry.attr_value(gimli::DW_AT_location)?.and_then(|it| it.exprloc_value());
            self.all += 1;
            self.in_frame += usize::from(place.is_some_and(|it| it.0.first() == Some(&gimli::DW_OP_fbreg.0)));
        }
        Ok(())
    }

    pub fn live_in_frames(&self) -> bool {
        self.in_frame >= 3 && 10 * self.in_frame >= 9 * self.all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_level_counts_and_none_means_zero() {
        let level = |options: &str| Build::of(&format!("GNU C17 12.2.0{options}")).is_optimised;
        assert_eq!(level(" -g -O2 -O0"), Some(false));
        assert_eq!(level(" -g -O0 -Os"), Some(true));
        assert_eq!(level(" -mtune=generic -g"), Some(false));
        assert_eq!(level(""), None);
    }
}
