//! The grammar of statements.

use std::collections::HashSet;

use surely_model::{Expr, ExprKind, Location, Statement, StatementKind};

use super::lexer::Token;
use super::parser::{Parsed, Parser};

impl Parser<'_> {
    pub fn whole_program(mut self) -> Parsed<Vec<Statement>> {
        let mut program = Vec::new();
        self.statements_until(&Token::End, &mut program)?;
        check_labels(&program)?;
        Ok(program)
    }

    fn statements_until(&mut self, end: &Token, program: &mut Vec<Statement>) -> Parsed<()> {
        loop {
            while self.eat("\n") || self.eat(";") {}
            match self.peek() {
                next if next == end => return Ok(()),
                Token::End => return Err(self.expected("`}`")),
                _ => self.statement(program)?,
            }
        }
    }

    fn statement(&mut self, program: &mut Vec<Statement>) -> Parsed<()> {
        let location = self.location();
        if self.eat("if") {
            return self.nested(|parser| parser.conditional(location, program));
        }
        if self.sees_second(":") {
            program.push(StatementKind::Label(self.name()?).at(location));
            return self.expect(":");
        }
        program.push(self.simple_statement()?.at(location));
        if self.is_at_end_of_statement() { Ok(()) } else { Err(self.expected("`;` or a new line")) }
    }

    fn is_at_end_of_statement(&self) -> bool {
        matches!(self.peek(), Token::End | Token::Mark("\n" | ";" | "}" | "else"))
    }

    fn simple_statement(&mut self) -> Parsed<StatementKind> {
        Ok(if self.eat("let") {
            let name = self.name()?;
            self.expect("=")?;
            if let Token::Mark(word @ ("any" | "alloc")) = self.peek() {
                let remedy = format!("`let` only takes a value; assign `{word}` in a statement after it");
                return Err(self.error(remedy));
            }
            StatementKind::Let { name, value: self.expression()? }
        } else if self.eat("assume") {
            StatementKind::Assume(self.expression()?)
        } else if self.eat("goto") {
            StatementKind::Goto { condition: None, label: self.name()? }
        } else if self.eat("return") {
            StatementKind::Return((!self.is_at_end_of_statement()).then(|| self.expression()).transpose()?)
        } else if self.eat("jump") {
            StatementKind::Jump(self.expression()?)
        } else if self.eat("stop") {
            StatementKind::Stop
        } else if self.eat("load") {
            self.bracketed(Self::load)?
        } else {
            self.assignment()?
        })
    }

    fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let inner = rule(self)?;
        self.expect(")").map(|()| inner)
    }

    fn assignment(&mut self) -> Parsed<StatementKind> {
        let target = self.expression()?;
        if !is_target(&target) {
            return Err(
                target.error("a statement assigns a register, a variable, some bits of one, or memory")
            );
        }
        self.expect("=")?;
        Ok(if self.eat("any") {
            let bounds = |parser: &mut Self| {
                let low = parser.constant("the lower bound", 0..=u64::MAX)?;
                parser.expect(",")?;
                Ok(low..=parser.constant("the upper bound", low..=u64::MAX)?)
            };
            let range = (*self.peek() == Token::Mark("(")).then(|| self.bracketed(bounds)).transpose()?;
            StatementKind::Any { target, range }
        } else if self.eat("alloc") {
            StatementKind::Allocate { target, size: self.bracketed(Self::size)? }
        } else {
            StatementKind::Assign { target, value: self.expression()? }
        })
    }

    fn size(&mut self) -> Parsed<u64> {
        self.constant("the size", 0..=u64::MAX)
    }

    fn load(&mut self) -> Parsed<StatementKind> {
        let address = self.expression()?;
        self.expect(",")?;
        let Token::Bytes(path) = self.peek().clone() else {
            return Ok(StatementKind::LoadProgram { address, size: self.size()? });
        };
        let path = String::from_utf8(path).map_err(|_| self.error("a path must be UTF-8"))?.into();
        self.advance();
        let offset = self.eat(",").then(|| self.constant("the offset", 0..=u64::MAX)).transpose()?;
        let size = self.eat(",").then(|| self.size()).transpose()?;
        Ok(StatementKind::LoadFile { address, path, offset: offset.unwrap_or(0), size })
    }

    /// What follows `if`, as labels and `goto`s.
    fn conditional(&mut self, location: Location, program: &mut Vec<Statement>) -> Parsed<()> {
        let goto = |condition, label| StatementKind::Goto { condition, label }.at(location.clone());
        let condition = self.bracketed(Self::tree)?;
        if self.eat("goto") {
            program.push(goto(Some(*condition.expr), self.name()?));
            return if self.eat_else() { self.body(program) } else { Ok(()) };
        }
        let mut after = self.new_label();
        program.push(goto(Some(*condition.negated()?.expr), after.clone()));
        self.body(program)?;
        if self.eat_else() {
            let otherwise = std::mem::replace(&mut after, self.new_label());
            program.extend([goto(None, after.clone()), StatementKind::Label(otherwise).at(location.clone())]);
            self.body(program)?;
        }
        program.push(StatementKind::Label(after).at(location));
        Ok(())
    }

    fn eat_else(&mut self) -> bool {
        while self.eat("\n") || self.eat(";") {}
        self.eat("else")
    }

    fn body(&mut self, program: &mut Vec<Statement>) -> Parsed<()> {
        self.skip_line_breaks();
        if self.eat("{") {
            self.statements_until(&Token::Mark("}"), program)?;
            self.expect("}")
        } else if self.sees_second(":") {
            Err(self.error("a label under `if` or `else` needs braces around it"))
        } else {
            self.statement(program)
        }
    }
}

fn is_target(expr: &Expr) -> bool {
    let is_named = |expr: &Expr| matches!(expr.kind, ExprKind::Name(_) | ExprKind::Variable(_));
    match &expr.kind {
        ExprKind::Memory { .. } => true,
        ExprKind::Slice { value, .. } => is_named(value),
        _ => is_named(expr),
    }
}

fn check_labels(program: &[Statement]) -> Parsed<()> {
    let mut labels = HashSet::new();
    for statement in program {
        if let StatementKind::Label(label) = &statement.kind
            && !labels.insert(label)
        {
            return Err(statement.error(format!("the label `{label}` is already in use")));
        }
    }
    program.iter().try_for_each(|statement| match &statement.kind {
        StatementKind::Goto { label, .. } if !labels.contains(label) => {
            Err(statement.error(format!("there is no label `{label}`")))
        }
        _ => Ok(()),
    })
}
