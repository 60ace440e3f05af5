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
    Value::binary(
        BinaryOp::Or,
        is_among(value, left, location)?,
        is_among(value, right, location)?,
        location.clone(),
    )
}

impl Parser<'_> {
    /// Adds the file to the set-up. Gives whether the run starts in Thumb code, if the file says.
    pub fn memory(mut self, problem: &mut Problem) -> Result<Option<bool>> {
        let mut thumb = None;
        while !self.input.is_done() {
            if self.names.isa == Isa::Arm && self.input.eat(THUMB_FLAG) {
                thumb = Some(self.instruction_set()?);
            } else if !self.check(&mut problem.setup)? {
                self.initialisation(&mut problem.setup)?;
            }
            self.input.expect(";")?;
        }
        Ok(thumb)
    }

    fn instruction_set(&mut self) -> Result<bool> {
        self.width()?;
        self.input.expect(":=")?;
        let value = self.expr()?;
        let bit = value.as_number().filter(|_| value.width == 1);
        bit.map(|bit| bit == 1).ok_or_else(|| value.expr.error("the Thumb flag must be `0<1>` or `1<1>`"))
    }

    fn initialisation(&mut self, setup: &mut Vec<Statement>) -> Result<()> {
        let location = self.input.location();
        let side = self.side()?;
        let start = self.input;
        let target = self.target()?;
        if self.input.sees("from_file") || self.input.sees("from") {
            self.input = start;
            setup.push(self.load()?.at(location));
        } else if self.input.sees(";") {
            setup.extend(self.declaration(target, side, location)?);
        } else {
            self.input.expect(":=")?;
            self.refuse(&["malloc", "nondet", "\\undef", "controlled", "forall"])?;
            match self.domain()? {
                Some(domain) => self.choose(target, side, domain, location, setup)?,
                None => {
                    let value = self.expr()?;
                    setup.push(self.assign(target, value, location)?);
                }
            }
        }
        Ok(())
    }

    /// `@[address, size] from_file`.
    fn load(&mut self) -> Result<StatementKind> {
        let (address, size) = self.access()?;
        if !self.input.eat("from_file") {
            self.input.expect("from")?;
            self.input.expect("file")?;
        }
        if address.as_number().is_none() {
            return Err(address.expr.error("`from_file` needs a constant address"));
        }
        Ok(StatementKind::LoadProgram { address: address.expr, size: size.into() })
    }

    /// `name<width>`, perhaps after `controlled`.
    fn declaration(&mut self, target: Target, side: Side, location: Location) -> Result<Option<Statement>> {
        let Target::Whole(name) = &target else {
            return Err(location.error("only a name can be declared; declare one, and assign it to this"));
        };
        if self.names.is_taken(name.text) {
            return Err(name
                .location
                .error(format!("`{}` is declared after it was used or declared", name.text)));
        }
        let is_register = !self.names.is_new(name);
        let variable = self.names.declare(name, side, None);
        is_register.then(|| self.assign(target, variable, location)).transpose()
    }

    /// `[low, high]u`, `[low .. high]s` or `{one, two}`, if one is next.
    fn domain(&mut self) -> Result<Option<Domain>> {
        if self.input.eat("{") {
            let mut members = vec![self.expr()?];
            while self.input.eat(",") {
                members.push(self.expr()?);
            }
            self.input.expect("}")?;
            return Ok(Some(Domain::Set(members)));
        } else if !self.input.eat("[") {
            return Ok(None);
        }
        let low = self.expr()?;
        if !self.input.eat("..") {
            self.input.expect(",")?;
        }
        let high = self.expr()?;
        let signed = self.input.eat_any(&[("]u", false), ("]s", true)]);
        Ok(Some(Domain::Interval {
            low,
            high,
            signed: signed.ok_or_else(|| self.input.expected("`]u` or `]s`"))?,
        }))
    }

    /// Gives the target a new variable from `domain`.
    fn choose(
        &mut self,
        target: Target,
        side: Side,
        domain: Domain,
        location: Location,
        setup: &mut Vec<Statement>,
    ) -> Result<()> {
        let alias = self.alias()?;
        let name = target.variable_name(alias);
        let becomes_the_variable =
            matches!(&target, Target::Whole(whole) if whole.text == name.text && self.names.is_new(whole));
        let range = domain.as_range(name.width);
        let variable = self.names.declare(&name, side, range.clone());
        let premise = range.is_none().then(|| domain.holds(&variable, &location)).transpose()?;
        if !becomes_the_variable {
            setup.push(self.assign(target, variable, location.clone())?);
        }
        setup.extend(premise.map(|premise| StatementKind::Assume(premise).at(location)));
        Ok(())
    }
}
