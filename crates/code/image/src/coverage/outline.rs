//! Statements whose test has gone.
//!
//! When both arms of an `if` are equal, GCC keeps one arm and drops the branch. It may also join the tests of two
//! nested statements, and credit them to the inner. Either way it still marks where the `if` began, and the columns
//! of the marks show which statements were inside it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::code::Code;
use super::instruction::Instruction;
use super::listing::{Approach, Listing};
use crate::debug::{Compiler, Function, Position};

/// How much further right than the line before it a call lies, at least, if `if (x) ` precedes it on its line.
const TEST_WIDTH: u64 = 7;
/// How much further right than a test a call lies, at least, if it follows `if(x)` at the same depth.
const SHORTEST_TEST: u64 = 2;
/// How much further right than its first test a later one of a chain lies: after `else `, or after `} else `.
const ELSE_WIDTHS: [u64; 2] = [5, 7];
/// With no marks, the column of a store is that of its `=`.
const NAME_WIDTH: u64 = 5;

/// Whether a branch may make a part of the test of the statement around its own.
pub(super) fn may_be_joined_test(code: &Code, listing: &Listing, branch: u64) -> bool {
    let (graph, line) = (code.graph(listing), |address| code.image.line_at(address).map(|it| it.0));
    // The outer test is still computing after its last branch.
    let is_unfinished = |side| {
        let outer = graph.ways_into(side).first().and_then(|&it| line(it));
        outer < line(branch) && outer.is_some() && listing.run_from(side).any(|it| line(it.address) == outer)
    };
    code.is_unguarded(branch, |it| &it.tests)
        || code.build_at(branch).compiler != Compiler::Llvm
            && matches!(graph.approach(branch), Approach::Branch(side) if is_unfinished(side))
}

/// Whether a line may be `if (x) effect;`, and have lost its test to another. It then runs without its effect too.
pub(super) fn may_follow_lost_test(code: &Code, listing: &Listing, effect: &Instruction, line: u64) -> bool {
    let Some((_, own)) = code.positions(effect.address).find(|it| it.1.line == line) else { return false };
    let rows = || listing.ranges.iter().flat_map(|range| code.rows(range));
    let calls = listing.instructions.iter().filter(|it| listing.callee(it).is_some() || it.stores);
    let inlined = calls.flat_map(|it| code.positions(it.address)).map(|it| it.1);
    let used: BTreeSet<_> = rows()
        .map(|row| row.position)
        .chain(inlined)
        .filter(|it| it.file == own.file && it.line > 0)
        .collect();
    let first_on = |line| used.range(Position { line, column: 0, ..own }..).next();
    let first = first_on(line).unwrap_or(&own);
    let has_markers = code.build_at(effect.address).has_markers;
    let marks: BTreeSet<_> =
        rows().filter(|row| row.is_statement && row.position.line == line).map(|row| row.position).collect();
    if marks.len() > 1 && code.is_unguarded(effect.address, |it| &it.tests) {
        return true;
    }
    let Some(above) = used.range(..first).next_back().and_then(|it| first_on(it.line)) else { return false };
    let on_above = || {
        listing
            .instructions
            .iter()
            .filter(|it| code.image.line_at(it.address).is_some_and(|at| u64::from(at.0) == above.line))
    };
    // Branches that share a position are those of a `switch`, which LLVM also makes of several `if`s.
    let tests: Vec<_> =
        on_above().filter(|it| it.has_choice()).map(|it| code.image.line_at(it.address)).collect();
    let is_next = above.line + 1 == line;
    let is_chained = is_next && !has_markers && BTreeSet::from_iter(&tests).len() < tests.len();
    let is_own_test = is_next
        && !tests.is_empty()
        && !is_chained
        && !on_above().any(|it| it.stores || listing.callee(it).is_some());
    let width = if effect.stores && !has_markers { TEST_WIDTH + NAME_WIDTH } else { TEST_WIDTH };
    if !is_own_test && first.column >= above.column.saturating_add(width) {
        return true;
    }

    // Any branch before the effect could be doing the work of two tests, of which one implies the other.
    let graph = code.graph(listing);
    let start_of = |address| first_on(code.image.line_at(address)?.0.into());
    let guard_of = |address| match graph.approach(address) {
        Approach::Branch(side) => Some((side, *graph.ways_into(side).first()?)),
        _ => None,
    };
    let Some((side, branch)) = guard_of(effect.address).filter(|_| !has_markers) else { return false };
    let test = start_of(branch).unwrap_or(above);
    let outer = std::iter::successors(guard_of(branch), |&(_, branch)| guard_of(branch));
    let mut outer = outer.take(listing.instructions.len()).filter_map(|(_, branch)| start_of(branch));
    let head = outer.find(|it| ELSE_WIDTHS.contains(&test.column.wrapping_sub(it.column))).unwrap_or(test);
    let name = if effect.stores && first.column == own.column { shortest_name(code, effect) } else { 0 };
    let leader =
        listing.run_from(side).find(|it| listing.callee(it).is_some()).and_then(|it| start_of(it.address));
    first.column >= head.column.saturating_add(SHORTEST_TEST + name)
        && leader.filter(|it| (test.line..line).contains(&it.line)).is_none_or(|it| it.column != first.column)
}

/// How long the name is, at least, of what a store writes.
fn shortest_name(code: &Code, store: &Instruction) -> u64 {
    let is_mangled = |name: &str| name.starts_with("_Z") || name.starts_with("_R");
    let names = code.image.symbols().filter(|it| Some(it.address) == store.mention).map(|it| it.name);
    // That of a static local has its function's name or a number too.
    let parts = names.flat_map(|name| if is_mangled(name) { "_" } else { name }.split('.'));
    parts.map(str::len).min().unwrap_or(1) as u64
}

/// Parts of a function's source.
#[derive(Default)]
pub(super) struct Unguarded {
    /// They may run in place of an equal arm too.
    pub arms: Vec<RangeInclusive<Position>>,
    /// Their branches may include that of the statement before them.
    pub tests: Vec<RangeInclusive<Position>>,
}

impl Unguarded {
    pub fn of(code: &Code, function: &Function) -> Self {
        let mut found = Self::default();
        let Some(outline) = Outline::of(code, function) else { return found };
        // The first mark is that of the function itself.
        for (index, three) in outline.statements.windows(3).enumerate() {
            let (test, first, rest) = (three[1], three[2], &outline.statements[index + 2..]);
            // The parts of a loop's head are marked too.
            let is_in_head = || {
                first.column - test.column <= "for (".len() as u64
                    && rest.get(1).is_some_and(|it| it.line == test.line)
            };
            let (is_loop, end) = match first.line == test.line {
                true => (is_in_head(), Position { column: u64::MAX, ..test }),
                false => (three[0].line == test.line, first),
            };
            if is_loop
                || code.functions.variables.is_declared_between(function.source.0, test, first)
                || outline.branches.range(test..end).next().is_some()
            {
                continue;
            }
            let up_to = |line| first..=Position { line, column: u64::MAX, ..first };
            let is_bare = outline.instructions.range(test..first).next().is_none();
            found.arms.extend(outline.last_line_of_arm(test, rest, is_bare).map(up_to));
            if is_bare || first.line > test.line && first.column > test.column {
                found.tests.push(up_to(first.line));
            }
        }
        found
    }
}

/// The positions in a function's source that have left something in any copy of it.
#[derive(Default)]
struct Outline {
    statements: Vec<Position>,
    instructions: BTreeSet<Position>,
    branches: BTreeSet<Position>,
}

impl Outline {
    fn of(code: &Code, function: &Function) -> Option<Self> {
        let (functions, start) = (code.functions, function.position?);
        let siblings = functions.all().iter().filter(|it| it.source == function.source);
        let end = siblings.filter_map(|it| it.position).filter(|&it| it > start).min();
        let is_own = |it: &Position| it.file == start.file && *it >= start && end.is_none_or(|end| *it < end);
        let (mut outline, mut statements, mut hosts) = (Self::default(), BTreeSet::new(), BTreeSet::new());
        let listings = functions.instances(function).filter_map(|it| code.listing(it.entry));
        for listing in listings.filter(|it| hosts.insert(it.entry)) {
            for row in listing.ranges.iter().flat_map(|range| code.rows(range)) {
                statements.extend(Some(row.position).filter(|it| row.is_statement && is_own(it)));
            }
            for instruction in &listing.instructions {
                let position = code.positions(instruction.address).map(|it| it.1).find(is_own);
                outline.instructions.extend(position);
                outline.branches.extend(position.filter(|_| instruction.has_choice()));
            }
        }
        // The marks of the body and of its inlined copies are apart.
        let bodies = functions.instances(function).filter(|it| !it.is_inlined);
        let openings = bodies.filter_map(|it| code.statements_at(it.entry).next());
        let opening = openings.map(|row| row.position).max().unwrap_or(start);
        outline.statements = statements.into_iter().filter(|&it| it >= opening).collect();
        Some(outline)
    }

    /// Where the arm of a test with no branch ends, if there is room for an equal one. `rest` follows the test.
    fn last_line_of_arm(&self, test: Position, rest: &[Position], is_bare: bool) -> Option<u64> {
        let first = *rest.first()?;
        let room_before = (first.line - test.line).saturating_sub(1);
        // The `if` of an `else if` may lie further right than its arm.
        let may_be_chained = is_bare && room_before == 0 && first.column < test.column;
        let indent = if may_be_chained { first.column.saturating_sub(1) } else { test.column };
        let last = rest.iter().take_while(|it| it.line == test.line || it.column > indent).last();
        // With no indentation to go by, an arm ends where a line has no code.
        let unbroken = || rest.chunk_by(|a, b| b.line - a.line <= 1).next()?.last();
        match last.or_else(|| unbroken().filter(|_| is_bare && room_before == 0 && self.is_unindented())) {
            // A line has room for any twin. But it may hold several statements, so the first must have no code.
            Some(last) if first.line == test.line => is_bare.then_some(last.line),
            // The twin is taken to fill as many lines, and one more for its `else`.
            Some(last) => {
                let next =
                    self.instructions.iter().chain(rest).map(|it| it.line).filter(|&it| it > last.line).min();
                let room_after = next.map_or(u64::MAX, |next| next - last.line - 1);
                (room_before.max(room_after) > (last.line - first.line).saturating_add(1))
                    .then_some(last.line)
            }
            // An arm that ends with a jump and a brace may be equal to what follows it.
            None => (is_bare && room_before >= 3).then(|| first.line.saturating_add(room_before - 2)),
        }
    }

    /// Whether it has statements below their tests, and none lies further right than its test.
    fn is_unindented(&self) -> bool {
        let is_guarded =
            |it: &&[Position]| it[0].line < it[1].line && self.branches.range(it[0]..it[1]).next().is_some();
        self.statements.windows(2).filter(is_guarded).map(|it| it[1].column > it[0].column).max()
            == Some(false)
    }
}
