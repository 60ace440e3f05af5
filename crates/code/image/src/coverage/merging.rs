//! Whether GCC may have merged a statement with an equal one, its twin, and credited the code to just one.
//!
//! Either the ways to both still meet there, or their tests have been made one. Then the twin's lines have no code.

use std::collections::BTreeSet;

use super::code::Code;
use super::guard::{self, Test};
use super::listing::{Approach, Listing};

/// Whether an instruction may do the work of two statements, although it is credited to one.
pub(super) fn is_shared(code: &Code, listing: &Listing, address: u64) -> bool {
    if code.build_at(address).keeps_statements_apart {
        return false;
    } else if code.is_unguarded(address, |it| &it.arms) {
        return true;
    }
    match code.graph(listing).approach(address) {
        Approach::Entry => false,
        Approach::Join(ways) => !is_one_condition(code, listing, &ways),
        Approach::Branch(side) => may_be_several_tests(code, listing, side),
    }
}

/// Whether the test before an instruction could be two in one, however little room the source has for a twin.
pub(super) fn is_behind_inequality(code: &Code, listing: &Listing, address: u64) -> bool {
    let graph = code.graph(listing);
    let Approach::Branch(side) = graph.approach(address) else { return false };
    !code.build_at(address).keeps_statements_apart
        && guard::test(&code.decoder, &graph.way_to(listing, side, guard::MAX_LENGTH)) != Test::Equality
}

/// The branches of `if (a || b)` are in one statement. So are those of a `switch`, but they share a column too.
fn is_one_condition(code: &Code, listing: &Listing, ways: &[u64]) -> bool {
    let position = |&from: &u64| {
        code.image.line_at(from).filter(|_| listing.at(from).is_some_and(|it| it.is_conditional))
    };
    let Some(positions) = ways.iter().map(position).collect::<Option<BTreeSet<_>>>() else { return false };
    let lines: BTreeSet<_> = positions.iter().map(|&(line, _)| line).collect();
    let starts_statement = |address| code.statements_at(address).next().is_some();
    lines.len() == 1
        && positions.len() == ways.len()
        && code.build_at(listing.entry).has_markers
        && code.graph(listing).last_on_each_way(ways, starts_statement).is_some_and(|it| it.len() == 1)
}

fn may_be_several_tests(code: &Code, listing: &Listing, side: u64) -> bool {
    let way = code.graph(listing).way_to(listing, side, guard::MAX_LENGTH);
    let layout = || Layout::of(code, listing, &way);
    match guard::test(&code.decoder, &way) {
        Test::Equality => false,
        // A twin with its test is taken to fill as many lines as the statements that are left.
        Test::Plain => layout().is_some_and(|it| !it.goes_on_to_branch && it.gap >= it.lines),
        Test::Compound => !layout().is_some_and(|it| it.has_own_line && it.gap == 0),
    }
}

/// How a test and the statements behind it lie in the source.
struct Layout {
    /// How many lines they are on.
    lines: u64,
    /// The most lines in a row that have no code, among them or next to them.
    gap: u64,
    /// Whether the statements are known to begin below the test.
    has_own_line: bool,
    goes_on_to_branch: bool,
}

impl Layout {
    /// `way` ends with the branch, and the first address behind it.
    fn of(code: &Code, listing: &Listing, way: &[u64]) -> Option<Self> {
        let &[.., branch, side] = way else { return None };
        let rows = || listing.ranges.iter().flat_map(|range| code.rows(range));
        let test = rows().find(|row| (row.address..row.end).contains(&branch))?.position;
        let statements =
            |address| code.statements_at(address).map(|row| row.position).filter(|it| it.file == test.file);
        let graph = code.graph(listing);
        let block: Vec<_> =
            listing.run_from(side).take_while(|it| graph.ways_into(it.address).len() == 1).collect();
        let behind = block.iter().flat_map(|it| statements(it.address)).map(|it| it.line);
        let mut own: BTreeSet<_> = behind.filter(|&line| line >= test.line).collect();
        // The mark of a twin's test may be left before the branch.
        let mut before = way[..way.len() - 1].iter().flat_map(|&address| statements(address));
        let has_own_line = code.build_at(side).has_markers
            && own.first().is_some_and(|&first| first > test.line)
            && before.all(|it| it.line <= test.line);
        own.insert(test.line);

        let used: BTreeSet<_> =
            rows().map(|row| row.position).filter(|it| it.file == test.file).map(|it| it.line).collect();
        let gap_after = |line: &u64| used.range(line..).nth(1).map_or(u64::MAX, |next| next - line - 1);
        Some(Self {
            lines: own.len() as u64,
            gap: used.range(..test.line).next_back().into_iter().chain(&own).map(gap_after).max()?,
            has_own_line,
            goes_on_to_branch: block.last().is_some_and(|it| it.is_conditional),
        })
    }
}
