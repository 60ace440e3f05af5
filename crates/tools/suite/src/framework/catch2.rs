//! Catch2. Its filters ignore case, and take a star at either end for a wildcard even if it is escaped.

use std::ffi::OsString;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

use super::options::{Item, split, without};
use super::{Framework, SkipCheck, Test, with};

/// The options without a value. A program may add options of its own, and most of those have one.
const SWITCHES: &[&str] = &[
    "-#",
    "--filenames-as-tags",
    "-a",
    "--abort",
    "--allow-running-no-tests",
    "-b",
    "--break",
    "--benchmark-no-analysis",
    "-e",
    "--nothrow",
    "-i",
    "--invisibles",
    "-l",
    "--list-tests",
    "--list-test-names-only",
    "-s",
    "--success",
    "--skip-benchmarks",
];
/// Options about the output and the order, or that would keep a test from running.
const OVERRULED: &[&str] = &[
    "--allow-running-no-tests",
    "-d",
    "--durations",
    "-D",
    "--min-duration",
    "-l",
    "--list-tests",
    "--list-test-names-only",
    "-o",
    "--out",
    "--order",
    "-r",
    "--reporter",
    "-v",
    "--verbosity",
];
const FILTERS: &[&str] = &["", "-f", "--input-file", "--shard-count", "--shard-index"];

#[derive(PartialEq)]
pub(super) enum Catch2 {
    V2,
    V3,
}

fn items(arguments: &[OsString]) -> Vec<Item<'_>> {
    split(arguments, |name| !SWITCHES.contains(&name))
}

impl Framework for Catch2 {
    fn name(&self) -> &'static str {
        "Catch2"
    }

    fn marks(&self) -> &'static [&'static str] {
        match self {
            Self::V2 => &["--list-test-names-only", "_ZN5Catch7AutoRegC1EPNS_12ITestInvoker"],
            Self::V3 => &["--list-listeners", "_ZN5Catch7AutoRegC1ENS_6Detail10unique_ptr"],
        }
    }

    fn list(&self, arguments: &[OsString]) -> Vec<OsString> {
        let own = match self {
            Self::V2 => ["--list-test-names-only", "--verbosity=high", "--order=decl"],
            Self::V3 => ["--list-tests", "--reporter=xml", "--order=decl"],
        };
        with(without(items(arguments), &[OVERRULED]), own)
    }

    fn read_list(&self, output: &str, _: &[OsString]) -> Option<Vec<Test>> {
        match self {
            Self::V2 => read_lines(output),
            Self::V3 => read_xml(output),
        }
    }

    /// Version 3 would sort the tests by a hash of the seed, print the seed, and fail a run in which all skip.
    fn select(&self, arguments: &[OsString], test: &Test, others: &[String]) -> Vec<OsString> {
        let filters = others.iter().map(|other| format!("~{}", filter(other))).chain([filter(&test.name)]);
        let own = ["--order=decl", "--reporter=automake", "--allow-running-no-tests"];
        let own = own.into_iter().filter(|_| *self == Self::V3).map(String::from);
        with(without(items(arguments), &[OVERRULED, FILTERS]), filters.chain(own))
    }

    /// Any name may differ only in case from one that the user's filter has left out.
    fn selects_exactly(&self) -> bool {
        false
    }

    fn exits_with_count(&self) -> bool {
        *self == Self::V2
    }

    fn skip_check(&self) -> Option<SkipCheck> {
        let has_run = |output: &str| !output.contains(":test-result: SKIP ");
        (*self == Self::V3).then_some(SkipCheck { flags: &[], has_run })
    }
}

/// In early versions an escape does not work within quotes, and in later ones an escape at the start needs them. They also
/// keep a plain word from being taken for a file's name.
fn filter(name: &str) -> String {
    let escape = |letter: char| letter.is_ascii_punctuation().then_some('\\').into_iter().chain([letter]);
    let escaped = String::from_iter(name.chars().flat_map(escape));
    if escaped == name || escaped.starts_with('\\') { format!("\"{escaped}\"") } else { escaped }
}

/// Each name is followed by its place in the source, and is in quotes if it starts like a comment.
fn read_lines(output: &str) -> Option<Vec<Test>> {
    let has_run = output.lines().any(|line| line.starts_with("==========") && !line.contains("\t@"));
    let names = output.lines().filter_map(|line| line.rsplit_once("\t@")).map(|(name, _)| {
        name.strip_prefix('"')
            .and_then(|it| it.strip_suffix('"'))
            .filter(|it| it.starts_with('#'))
            .unwrap_or(name)
    });
    (!has_run).then(|| names.map(Test::new).collect())
}

fn read_xml(output: &str) -> Option<Vec<Test>> {
    let (mut xml, mut tests) = (Reader::from_str(&output[output.find("<MatchingTests")?..]), Vec::new());
    loop {
        match xml.read_event().ok()? {
            Event::Start(element) if element.name().as_ref() == "Name" => {
                tests.push(Test::new(&unescape(&xml.read_text(element.name()).ok()?).ok()?));
            }
            Event::Empty(element) if element.name().as_ref() == "MatchingTests" => return Some(tests),
            Event::End(element) if element.name().as_ref() == "MatchingTests" => return Some(tests),
            Event::Eof => return None,
            _ => {}
        }
    }
}
