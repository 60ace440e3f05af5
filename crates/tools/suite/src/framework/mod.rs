//! What each test framework must be told to list its tests or to run one, and how to read its list.

mod catch2;
mod doctest;
mod googletest;
mod libtest;
mod options;
mod stub;

use std::ffi::OsString;

use surely_image::Image;

use self::stub::Stub;

/// GoogleTest is last, since programs of the others link it for its mocks.
const FRAMEWORKS: [&dyn Framework; 5] =
    [&libtest::Libtest, &catch2::Catch2::V2, &catch2::Catch2::V3, &doctest::Doctest, &googletest::GoogleTest];

/// An entry of a program's list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Test {
    pub name: String,
    /// Its place in the list, from 0, for a framework that selects by that.
    pub position: usize,
    /// Whether it is listed, but would not run.
    pub is_disabled: bool,
}

impl Test {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), position: 0, is_disabled: false }
    }
}

/// How to tell from one run that a test has not skipped itself.
pub(crate) struct SkipCheck {
    /// What that run is given, after the arguments that select the test.
    pub flags: &'static [&'static str],
    /// Reads its standard output.
    pub has_run: fn(&str) -> bool,
}

/// Where a method takes `arguments`, they are those that the user would run the program with.
pub(crate) trait Framework: Sync {
    fn name(&self) -> &'static str;

    /// Texts of which a program that uses it has one: of its options, or of a symbol that a shared library would define.
    fn marks(&self) -> &'static [&'static str];

    /// The arguments that list what these would run.
    fn list(&self, arguments: &[OsString]) -> Vec<OsString>;

    /// The tests in what the program has then printed. There is no list if it has paid no heed.
    fn read_list(&self, output: &str, arguments: &[OsString]) -> Option<Vec<Test>>;

    /// The arguments that run one test, and none of some `others` that its name matches too.
    fn select(&self, arguments: &[OsString], test: &Test, others: &[String]) -> Vec<OsString>;

    /// Whether those are sure to select that test alone. Otherwise the program is asked what they select.
    fn selects_exactly(&self) -> bool {
        true
    }

    /// Whether a filter takes each letter of this name for itself.
    fn is_plain(&self, _name: &str) -> bool {
        false
    }

    /// The arguments that have the program read more flags from the input, one on each line, if it can.
    fn with_flag_file(&self, _arguments: &[OsString]) -> Option<Vec<OsString>> {
        None
    }

    /// Whether a list ends with the number of tests as its exit status.
    fn exits_with_count(&self) -> bool {
        false
    }

    /// The arguments that would run just the tests that these leave out as disabled, if a list does not show them.
    fn only_disabled(&self, _arguments: &[OsString]) -> Option<Vec<OsString>> {
        None
    }

    /// There is none if a test cannot skip itself.
    fn skip_check(&self) -> Option<SkipCheck> {
        None
    }

    fn stub(&self) -> Option<Stub> {
        None
    }
}

pub(crate) fn recognise(image: &Image) -> Option<&'static dyn Framework> {
    let has = |mark: &&str| memchr::memmem::find(image.bytes(), mark.as_bytes()).is_some();
    FRAMEWORKS.into_iter().find(|framework| framework.marks().iter().any(has))
}

/// Some arguments, and then some more.
fn with<'a>(
    arguments: impl IntoIterator<Item = &'a OsString>,
    more: impl IntoIterator<Item = impl Into<OsString>>,
) -> Vec<OsString> {
    arguments.into_iter().cloned().chain(more.into_iter().map(Into::into)).collect()
}
