//! doctest. Its names need not differ and its filters cannot escape a wildcard, so a test is selected by its position.

use std::ffi::OsString;

use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};

use super::{Framework, Stub, Test, with};

/// Options about the output, or that would keep a test from running or from failing, in both spellings.
const OVERRULED: [[&str; 2]; 9] = [
    ["count", "c"],
    ["duration", "d"],
    ["list-reporters", "lr"],
    ["list-test-cases", "ltc"],
    ["list-test-suites", "lts"],
    ["no-exitcode", "ne"],
    ["out", "o"],
    ["quiet", "q"],
    ["reporters", "r"],
];
const RANGE: [[&str; 2]; 2] = [["first", "f"], ["last", "l"]];

pub(super) struct Doctest;

/// The value of an argument that is one of these options. Each may have any number of dashes, and a prefix.
fn value_of<'a>(argument: &'a OsString, options: &[[&str; 2]]) -> Option<&'a str> {
    let option = argument.to_str()?.strip_prefix('-')?.trim_start_matches('-');
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    options.as_flattened().contains(&name.strip_prefix("dt-").unwrap_or(name)).then_some(value)
}

impl Framework for Doctest {
    fn name(&self) -> &'static str {
        "doctest"
    }

    fn marks(&self) -> &'static [&'static str] {
        &["dt-list-test-cases", "_ZN7doctest6detail7regTest"]
    }

    fn list(&self, arguments: &[OsString]) -> Vec<OsString> {
        let kept = arguments.iter().filter(|it| value_of(it, &OVERRULED).is_none());
        with(kept, ["--dt-list-test-cases", "--dt-reporters=xml"])
    }

    fn read_list(&self, output: &str, arguments: &[OsString]) -> Option<Vec<Test>> {
        let first = arguments.iter().rev().find_map(|it| value_of(it, &RANGE[..1])?.parse::<u32>().ok());
        let passed_over = first.unwrap_or(1).saturating_sub(1) as usize;
        let (mut xml, mut tests) = (Reader::from_str(&output[output.find("<doctest ")?..]), Vec::new());
        loop {
            match xml.read_event().ok()? {
                Event::Empty(element) if element.name().as_ref() == "TestCase" => {
                    let name = element.try_get_attribute("name").ok()?;
                    let name =
                        name.map(|it| it.normalized_value(XmlVersion::Implicit1_0)).transpose().ok()?;
                    tests.push(Test {
                        position: passed_over + tests.len(),
                        ..Test::new(&name.unwrap_or_default())
                    });
                }
                // A run has this element too, with other attributes.
                Event::Empty(element) if element.name().as_ref() == "OverallResultsTestCases" => {
                    return element.try_get_attribute("unskipped").ok()?.map(|_| tests);
                }
                Event::Eof => return None,
                _ => {}
            }
        }
    }

    /// Positions count the tests that pass the filters, so those stay.
    fn select(&self, arguments: &[OsString], test: &Test, _: &[String]) -> Vec<OsString> {
        let kept = arguments.iter().filter(|it| value_of(it, &OVERRULED).or(value_of(it, &RANGE)).is_none());
        with(kept, ["first", "last"].map(|end| format!("--dt-{end}={}", test.position + 1)))
    }

    /// Each failure reads /proc/self/status, even under `--no-breaks`.
    fn stub(&self) -> Option<Stub> {
        Some(Stub {
            is_symbol: |symbol| symbol == "_ZN7doctest6detail16isDebuggerActiveEv",
            assumption: "No debugger is attached.",
        })
    }
}
