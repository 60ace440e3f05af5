//! Stubs: numbered DBA statements that replace the instruction at a place.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;

use surely_model::{Expr, Location, Problem, Replacement, Side, Statement, StatementKind, VisitLimit};

use super::statement::Target;
use super::{ADDRESS_WIDTH, Parser};
use crate::Result;

/// One stub, while it is being read.
#[derive(Default)]
struct Stub {
    /// What each finished statement became.
    steps: Vec<Vec<Statement>>,
    /// What the statement that is being read has become so far.
    step: Vec<Statement>,
    /// The statements that need a label, with one jump to each.
    targets: BTreeMap<usize, Location>,
    /// Set if the latest statement goes on to the next, which then must exist.
    fall_through: Option<Location>,
    loops: bool,
    /// Where it draws a controlled value.
    controlled: Option<Location>,
}

fn label(number: usize) -> String {
    format!("step{number}")
}

impl Stub {
    fn goto(&mut self, condition: Option<Expr>, number: usize, location: Location) {
        if condition.is_none() && number == self.steps.len() + 1 {
            self.fall_through = Some(location);
        } else {
            self.labelled_goto(condition, number, location);
        }
    }

    fn labelled_goto(&mut self, condition: Option<Expr>, number: usize, location: Location) {
        self.loops |= number <= self.steps.len();
        self.targets.insert(number, location.clone());
        self.step.push(StatementKind::Goto { condition, label: label(number) }.at(location));
    }

    fn into_effect(mut self) -> Result<Vec<Statement>> {
        self.targets.extend(self.fall_through.map(|location| (self.steps.len(), location)));
        if let Some((number, location)) = self.targets.range(self.steps.len()..).next() {
            return Err(location.error(format!("this stub has no statement {number} to go on to")));
        }
        if let Some(location) = self.controlled.filter(|_| self.loops) {
            return Err(location.error("`controlled` is not supported in a stub that jumps backwards"));
        }
        let labelled = self.steps.into_iter().enumerate().flat_map(|(number, step)| {
            let label =
                self.targets.contains_key(&number).then(|| StatementKind::Label(label(number)).into());
            label.into_iter().chain(step)
        });
        Ok(labelled.collect())
    }
}

/// Adds to a list, and keeps only the last of the items that share a key.
fn override_with<T, K: Eq + Hash>(list: &mut Vec<T>, more: Vec<T>, key: impl Fn(&T) -> K) {
    let mut seen = HashSet::new();
    *list = list.drain(..).chain(more).rev().filter(|item| seen.insert(key(item))).collect();
    list.reverse();
}

/// Adds each `place -> 0: ... 1: ...` as a replacement.
pub(crate) fn stubs(parser: &mut Parser, problem: &mut Problem) -> Result<()> {
    let (mut stubs, mut once) = (Vec::new(), Vec::new());
    while !parser.input.is_done() {
        let place = parser.place()?;
        parser.input.expect("->")?;
        let stub = stub(parser)?;
        // One variable can stand for only one draw, so a second is left unexplored.
        if stub.controlled.is_some() {
            once.push(VisitLimit { place: place.clone(), count: 1 });
        }
        stubs.push(Replacement { place, effect: stub.into_effect()? });
    }
    override_with(&mut problem.limits.visits, once, |limit| limit.place.clone());
    override_with(&mut problem.replacements, stubs, |stub| parser.program.identity(&stub.place));
    Ok(())
}

fn stub(parser: &mut Parser) -> Result<Stub> {
    let mut stub = Stub::default();
    while stub.steps.is_empty() || sees_statement_number(parser) {
        let (location, due) = (parser.input.location(), stub.steps.len());
        if parser.input.integer::<usize>("`0:`")? != due {
            return Err(location.error(format!("expected statement {due}; they are numbered in order")));
        }
        parser.input.expect(":")?;
        stub.fall_through = None;
        step(parser, &mut stub)?;
        stub.steps.push(std::mem::take(&mut stub.step));
    }
    Ok(stub)
}

fn sees_statement_number(parser: &Parser) -> bool {
    let mut ahead = parser.input;
    ahead.numeral().is_some() && ahead.sees(":")
}

fn step(parser: &mut Parser, stub: &mut Stub) -> Result<()> {
    let location = parser.input.location();
    if parser.input.eat("goto") {
        jump(parser, stub)
    } else if parser.input.eat("if") {
        branch(parser, stub)
    } else if parser.input.eat("stop") {
        parser.input.eat_any(&[("OK", ()), ("KO", ())]);
        stub.step.push(StatementKind::Stop.at(location));
        Ok(())
    } else {
        if !parser.check(&mut stub.step)? {
            assignment(parser, stub)?;
        }
        parser.input.expect(";")?;
        if parser.input.eat("goto") {
            return inner_jump(parser, None, stub);
        }
        stub.fall_through = Some(location);
        Ok(())
    }
}

fn assignment(parser: &mut Parser, stub: &mut Stub) -> Result<()> {
    let location = parser.input.location();
    let target = parser.target()?;
    parser.input.expect(":=")?;
    parser.refuse(&["malloc"])?;
    let statement = if parser.side()? == Side::Controlled {
        stub.controlled = Some(location.clone());
        let name = target.variable_name(parser.alias()?);
        let variable = parser.names.declare(&name, Side::Controlled, None);
        parser.assign(target, variable, location)?
    } else if parser.input.eat("\\undef") || parser.input.eat("nondet") {
        any(parser, target)?.at(location)
    } else {
        let value = parser.expr()?;
        parser.assign(target, value, location)?
    };
    stub.step.push(statement);
    Ok(())
}

/// What follows `nondet`: a region and a name, neither of which has an effect.
fn any(parser: &mut Parser, target: Target) -> Result<StatementKind> {
    if parser.input.eat("(") {
        parser.input.name().ok_or_else(|| parser.input.expected("a region"))?;
        parser.input.expect(")")?;
    }
    parser.alias()?;
    Ok(StatementKind::Any { target: parser.resolve(target)?.expr, range: None })
}

/// What follows `if`.
fn branch(parser: &mut Parser, stub: &mut Stub) -> Result<()> {
    let condition = parser.condition()?;
    parser.input.expect("goto")?;
    let location = parser.input.location();
    let outside = outer_address(parser)?;
    let taken = format!("{}_taken", label(stub.steps.len()));
    match outside {
        Some(_) => {
            let goto = StatementKind::Goto { condition: Some(condition), label: taken.clone() };
            stub.step.push(goto.at(location.clone()));
        }
        None => inner_jump(parser, Some(condition), stub)?,
    }
    parser.input.expect("else")?;
    parser.input.expect("goto")?;
    inner_jump(parser, None, stub)?;
    if let Some(address) = outside {
        if let Some(location) = stub.fall_through.take() {
            stub.labelled_goto(None, stub.steps.len() + 1, location);
        }
        stub.step.push(StatementKind::Label(taken).into());
        stub.step.push(StatementKind::Jump(Expr::number(address)).at(location));
    }
    Ok(())
}

/// What follows `goto`: a statement's number, `(address, 0)` or an expression.
fn jump(parser: &mut Parser, stub: &mut Stub) -> Result<()> {
    let (location, mut ahead) = (parser.input.location(), parser.input);
    let is_decimal = |numeral: &str| numeral.bytes().all(|byte| byte.is_ascii_digit());
    if ahead.numeral().is_some_and(is_decimal) && !(ahead.eat("<") && ahead.sees_number()) {
        inner_jump(parser, None, stub)?;
    } else {
        let target = match outer_address(parser)? {
            Some(address) => Expr::number(address),
            None => {
                let target = parser.expr()?;
                target
                    .as_number()
                    .map_or_else(|| target.of_width(ADDRESS_WIDTH), |at| Ok(Expr::number(at)))?
            }
        };
        stub.step.push(StatementKind::Jump(target).at(location));
    }
    // `// call (address, 0)` and `// ret` are remarks.
    if parser.input.eat("//") && !parser.input.eat("ret") {
        parser.input.expect("call")?;
        outer_address(parser)?.ok_or_else(|| parser.input.expected("`(address, 0)`"))?;
    }
    Ok(())
}

fn inner_jump(parser: &mut Parser, condition: Option<Expr>, stub: &mut Stub) -> Result<()> {
    let location = parser.input.location();
    stub.goto(condition, parser.input.integer("the number of a statement")?, location);
    Ok(())
}

/// `(address, 0)`, if that is next.
fn outer_address(parser: &mut Parser) -> Result<Option<u64>> {
    let start = parser.input;
    let address = parser.input.eat("(").then(|| parser.input.constant().ok()?.as_number()).flatten();
    if address.is_none() || !parser.input.eat(",") {
        parser.input = start;
        return Ok(None);
    }
    let location = parser.input.location();
    if parser.input.integer::<u64>("`0`")? != 0 {
        return Err(location.error("a jump into the middle of an instruction's DBA is not supported"));
    }
    parser.input.expect(")")?;
    Ok(address)
}
