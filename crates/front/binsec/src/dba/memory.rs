//! Memory files, which describe the state at the start.

use std::ops::RangeInclusive;

use surely_model::{BinaryOp, Expr, Location, Problem, Side, Statement, StatementKind};

use super::Parser;
use super::expr::Value;
use super::names::THUMB_FLAG;
use super::statement::Target;
use crate::Result;
use crate::program::Isa;

/// The values that a new variable may have.
enum Domain {
    Interval { low: Value, high: Value, signed: bool },
    Set(Vec<Value>),
}

impl Domain {
    /// The same as unsigned bounds, which cost the search less than an assumption.
    fn as_range(&self, width: u32) -> Option<RangeInclusive<u64>> {
        let Self::Interval { low, high, signed } = self else { return None };
        let bound = |value: &Value| value.as_number().filter(|_| value.width == width);
        let (low, high) = (bound(low)?, bound(high)?);
        let crosses_zero = *signed && (low ^ high) >> (width - 1) == 1;
        (low <= high && !crosses_zero).then_some(low..=high)
    }

    fn holds(self, value: &Value, location: &Location) -> Result<Expr> {
        let join = |op, left, right| Value::binary(op, left, right, location.clone());
        let condition = match self {
            Self::Interval { low, high, signed } => {
                let at_most = if signed { BinaryOp::SignedLessOrEqual } else { BinaryOp::LessOrEqual };
                join(BinaryOp::And, join(at_most, low, value.clone())?, join(at_most, value.clone(), high)?)?
            }
            Self::Set(members) => is_among(value, &members, location)?,
        };
        Ok(condition.expr)
    }
}

/// A balanced tree, so that a large set is not a deep expression. There is at least one member.
fn is_among(value: &Value, members: &[Value], location: &Location) -> Result<Value> {
    if let [member] = members {
        return Value::binary(BinaryOp::Equal, value.clone(), member.clone(), member.expr.location.clone());
    }
    let (left, right) = members.split_at(members.len() / 2);
    let (left, right) = (is_among(value, left, location)?, is_among(value, right, location)?);
    Value::binary(BinaryOp::Or, left, right, location.clone())
}

/// Adds the file to the set-up. Gives whether the run starts in Thumb code, if the file says.
pub(crate) fn memory(parser: &mut Parser, problem: &mut Problem) -> Result<Option<bool>> {
    let mut thumb = None;
    while !parser.input.is_done() {
        if parser.names.isa == Isa::Arm && parser.input.eat(THUMB_FLAG) {
            thumb = Some(instruction_set(parser)?);
        } else if !parser.check(&mut problem.setup)? {
            initialisation(parser, &mut problem.setup)?;
        }
        parser.input.expect(";")?;
    }
    Ok(thumb)
}

fn instruction_set(parser: &mut Parser) -> Result<bool> {
    parser.input.width()?;
    parser.input.expect(":=")?;
    let value = parser.expr()?;
    let bit = value.as_number().filter(|_| value.width == 1);
    bit.map(|bit| bit == 1).ok_or_else(|| value.expr.error("the Thumb flag must be `0<1>` or `1<1>`"))
}

fn initialisation(parser: &mut Parser, setup: &mut Vec<Statement>) -> Result<()> {
    let location = parser.input.location();
    let side = parser.side()?;
    let start = parser.input;
    let target = parser.target()?;
    if parser.input.sees("from_file") || parser.input.sees("from") {
        parser.input = start;
        setup.push(load(parser)?.at(location));
    } else if parser.input.sees(";") {
        setup.extend(declaration(parser, target, side, location)?);
    } else {
        parser.input.expect(":=")?;
        parser.refuse(&["malloc", "nondet", "\\undef", "controlled", "forall"])?;
        match domain(parser)? {
            Some(domain) => choose(parser, target, side, domain, location, setup)?,
            None => {
                let value = parser.expr()?;
                setup.push(parser.assign(target, value, location)?);
            }
        }
    }
    Ok(())
}

/// `@[address, size] from_file`.
fn load(parser: &mut Parser) -> Result<StatementKind> {
    let (address, size) = parser.access()?;
    if !parser.input.eat("from_file") {
        parser.input.expect("from")?;
        parser.input.expect("file")?;
    }
    if address.as_number().is_none() {
        return Err(address.expr.error("`from_file` needs a constant address"));
    }
    Ok(StatementKind::LoadProgram { address: address.expr, size: size.into() })
}

/// `name<width>`, perhaps after `controlled`.
fn declaration(parser: &mut Parser, target: Target, side: Side, at: Location) -> Result<Option<Statement>> {
    let Target::Whole(name) = &target else {
        return Err(at.error("only a name can be declared; declare one, and assign it to this"));
    };
    if parser.names.is_taken(name.text) {
        let text = name.text;
        return Err(name.location.error(format!("`{text}` is declared after it was used or declared")));
    }
    let is_register = !parser.names.is_new(name);
    let variable = parser.names.declare(name, side, None);
    is_register.then(|| parser.assign(target, variable, at)).transpose()
}

/// `[low, high]u`, `[low .. high]s` or `{one, two}`, if one is next.
fn domain(parser: &mut Parser) -> Result<Option<Domain>> {
    if parser.input.eat("{") {
        let mut members = vec![parser.expr()?];
        while parser.input.eat(",") {
            members.push(parser.expr()?);
        }
        parser.input.expect("}")?;
        return Ok(Some(Domain::Set(members)));
    } else if !parser.input.eat("[") {
        return Ok(None);
    }
    let low = parser.expr()?;
    if !parser.input.eat("..") {
        parser.input.expect(",")?;
    }
    let high = parser.expr()?;
    let signed = parser.input.eat_any(&[("]u", false), ("]s", true)]);
    let signed = signed.ok_or_else(|| parser.input.expected("`]u` or `]s`"))?;
    Ok(Some(Domain::Interval { low, high, signed }))
}

/// Gives the target a new variable from `domain`.
fn choose(
    parser: &mut Parser,
    target: Target,
    side: Side,
    domain: Domain,
    location: Location,
    setup: &mut Vec<Statement>,
) -> Result<()> {
    let alias = parser.alias()?;
    let name = target.variable_name(alias);
    let becomes_the_variable =
        matches!(&target, Target::Whole(whole) if whole.text == name.text && parser.names.is_new(whole));
    let range = domain.as_range(name.width);
    let variable = parser.names.declare(&name, side, range.clone());
    let premise = range.is_none().then(|| domain.holds(&variable, &location)).transpose()?;
    if !becomes_the_variable {
        setup.push(parser.assign(target, variable, location.clone())?);
    }
    setup.extend(premise.map(|premise| StatementKind::Assume(premise).at(location)));
    Ok(())
}
