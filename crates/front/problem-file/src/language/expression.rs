//! The grammar of expressions.

use surely_model::syntax::{CHOICE, COMPARISON, FUNCTIONS, INFIX, PREFIX, memory_bits};
use surely_model::{Expr, ExprKind, Location, MAX_DEPTH, MAX_WIDTH, UnaryOp};

use super::lexer::Token;
use super::parser::{Parsed, Parser, too_deep};

/// An expression that is not too deep. A long chain such as `a + b + c` is deep without any recursion here.
pub(super) struct Tree {
    pub expr: Box<Expr>,
    depth: usize,
}

impl Tree {
    /// `below` is the depth of the deepest operand.
    fn new(kind: ExprKind, location: Location, below: usize) -> Parsed<Self> {
        if below == MAX_DEPTH {
            return Err(too_deep(&location));
        }
        Ok(Self { expr: Box::new(kind.at(location)), depth: below + 1 })
    }

    pub fn negated(self) -> Parsed<Self> {
        let location = self.expr.location.clone();
        Self::new(ExprKind::Unary(UnaryOp::Not, self.expr), location, self.depth)
    }
}

impl Parser<'_> {
    pub fn whole_expression(mut self) -> Parsed<Expr> {
        self.ignore_line_breaks();
        let expr = self.expression()?;
        if *self.peek() == Token::End { Ok(expr) } else { Err(self.expected("an operator")) }
    }

    pub fn expression(&mut self) -> Parsed<Expr> {
        Ok(*self.tree()?.expr)
    }

    pub fn tree(&mut self) -> Parsed<Tree> {
        let condition = self.chain(CHOICE)?;
        let location = self.location();
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::tree)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::tree)?;
        let below = condition.depth.max(then.depth).max(otherwise.depth);
        Tree::new(ExprKind::Choice(condition.expr, then.expr, otherwise.expr), location, below)
    }

    /// Operands with the operators between them that bind more tightly than `floor`.
    fn chain(&mut self, floor: u8) -> Parsed<Tree> {
        let (mut left, mut last_strength) = (self.operand()?, CHOICE);
        while let Some(&(_, op, strength)) =
            INFIX.iter().find(|&&(mark, _, strength)| strength > floor && *self.peek() == Token::Mark(mark))
        {
            let location = self.location();
            if (last_strength, strength) == (COMPARISON, COMPARISON) {
                return Err(location.error("comparisons do not chain; join them with `&&`, or add brackets"));
            }
            self.advance();
            let right = self.nested(|parser| parser.chain(strength))?;
            let below = left.depth.max(right.depth);
            left = Tree::new(ExprKind::Binary(op, left.expr, right.expr), location, below)?;
            last_strength = strength;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Tree> {
        self.skip_line_breaks();
        let location = self.location();
        if let Some(&(_, op)) = PREFIX.iter().find(|(mark, _)| self.eat(mark)) {
            let value = self.nested(Self::operand)?;
            return Tree::new(ExprKind::Unary(op, value.expr), location, value.depth);
        }
        let mut value = self.atom()?;
        while *self.peek() == Token::Mark("[") {
            value = self.slice(value)?;
        }
        Ok(value)
    }

    fn slice(&mut self, value: Tree) -> Parsed<Tree> {
        let location = self.location();
        self.advance();
        if !self.sees_second(":") {
            return Err(
                location.error("write value[HIGH:LOW] for some bits, or mem8[ADDRESS] for a byte of memory")
            );
        }
        let high = self.constant("the highest bit", 0..=u64::from(MAX_WIDTH - 1))?;
        self.advance();
        let low = self.constant("the lowest bit, which comes second,", 0..=high)?;
        self.expect("]")?;
        let kind = ExprKind::Slice { value: value.expr, high: high as u32, low: low as u32 };
        Tree::new(kind, location, value.depth)
    }

    fn atom(&mut self) -> Parsed<Tree> {
        let location = self.location();
        let kind = match self.peek().clone() {
            Token::Number { value, width } => ExprKind::Number { value, width },
            Token::Bytes(bytes) if bytes.len() > MAX_WIDTH as usize / 8 => {
                return Err(location.error(format!("a string has at most {} bytes", MAX_WIDTH / 8)));
            }
            Token::Bytes(bytes) => ExprKind::Bytes(bytes),
            Token::Name(name) if self.sees_second("(") => {
                return Err(location.error(format!("`{name}` is not one of zext, sext, concat, rol and ror")));
            }
            Token::Name(name) => ExprKind::Name(name),
            _ => return self.nested(|parser| parser.compound(location)),
        };
        self.advance();
        Tree::new(kind, location, 0)
    }

    /// An atom of more than one token.
    fn compound(&mut self, location: Location) -> Parsed<Tree> {
        if self.eat("(") {
            let inner = self.tree()?;
            return self.expect(")").map(|()| inner);
        }
        let (kind, below) = if self.eat("$") {
            (ExprKind::Variable(self.name()?), 0)
        } else if self.eat("&") {
            (ExprKind::Symbol(self.name()?), 0)
        } else if let Some(&(_, op)) = FUNCTIONS.iter().find(|(name, _)| self.eat(name)) {
            let (left, right) = self.call(Self::tree)?;
            (ExprKind::Binary(op, left.expr, right.expr), left.depth.max(right.depth))
        } else if let Some((_, signed)) =
            [("zext", false), ("sext", true)].into_iter().find(|it| self.eat(it.0))
        {
            let (value, width) = self.call(|parser| parser.constant("the width", 1..=MAX_WIDTH.into()))?;
            (ExprKind::Extend { value: value.expr, width: width as u32, signed }, value.depth)
        } else {
            self.memory()?
        };
        Tree::new(kind, location, below)
    }

    fn call<T>(&mut self, second: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<(Tree, T)> {
        self.expect("(")?;
        let first = self.tree()?;
        self.expect(",")?;
        let second = second(self)?;
        self.expect(")").map(|()| (first, second))
    }

    fn memory(&mut self) -> Parsed<(ExprKind, usize)> {
        let bits = match self.peek() {
            Token::Mark("*") => return Err(self.error("to read memory, write mem32[ADDRESS]")),
            Token::Mark(word) => memory_bits(word),
            _ => None,
        };
        let bits = bits.ok_or_else(|| self.expected("a value"))?;
        let size = bits.parse::<u32>().ok().filter(|bits| bits % 8 == 0 && (8..=MAX_WIDTH).contains(bits));
        if size.is_none() && !bits.is_empty() {
            return Err(self.error(format!("after `mem` come bits: 8, 16, 24 and so on to {MAX_WIDTH}")));
        }
        self.advance();
        self.expect("[")?;
        let address = self.tree()?;
        self.expect("]")?;
        Ok((ExprKind::Memory { address: address.expr, size: size.map(|bits| bits / 8) }, address.depth))
    }
}
