//! A condition as a short expression in the manner of C, with each variable under its own name.

use std::fmt;

use surely_solver::{Interrupt, NoPremises};
use surely_term::{BinaryOp, Node, Tags, Term, Terms, Var, Variable, Width, mask};

use crate::Counter;
use crate::shape::{self, Shape};

/// How the values of a variable are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Notation {
    /// As for every variable that has no [`Label`].
    Unsigned,
    /// In two's complement.
    Signed,
    /// As a letter of a text.
    Letter,
}

/// The key of a variable that is made to be shown: its name, and its notation.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Label(pub String, pub Notation);

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn notation(variable: &Variable) -> Notation {
    variable.key.get().map_or(Notation::Unsigned, |&Label(_, notation)| notation)
}

/// Nobody takes in a longer condition at a glance.
const LONGEST: usize = 120;
/// The most terms that are looked at, which also bounds the recursion.
const MOST_VISITS: u32 = 160;
/// A condition of more terms is not worth a try.
const MOST_TERMS: usize = 2_000;

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Logic,
    Comparison,
    /// Few readers know the order of shifts and bitwise operators, so these always get brackets.
    Bits,
    Sum,
    Product,
    Atom,
}

struct Text(String, Binding);

impl Text {
    /// As an operand that must bind at least this tightly.
    fn at(self, least: Binding) -> String {
        if self.1 >= least { self.0 } else { format!("({})", self.0) }
    }

    fn infix(self, operator: &str, right: Self, binding: Binding) -> Self {
        let (left, right) = match binding {
            Binding::Comparison => (self.at(Binding::Sum), right.at(Binding::Sum)),
            Binding::Product => (self.at(Binding::Product), right.at(Binding::Atom)),
            _ => (self.at(Binding::Atom), right.at(Binding::Atom)),
        };
        Self(format!("{left} {operator} {right}"), binding)
    }

    fn masked(self, kept: u64) -> Self {
        self.infix("&", hexadecimal(kept), Binding::Bits)
    }

    fn prefixed(self, prefix: &str) -> Self {
        Self(format!("{prefix}{}", self.at(Binding::Atom)), Binding::Atom)
    }
}

/// A value of a variable, as a condition would show it.
pub fn show(terms: &Terms, var: Var, value: u64) -> String {
    let variable = terms.variable(var);
    if notation(variable) == Notation::Letter && (0x20..0x7f).contains(&value) {
        format!("{:?}", char::from(value as u8))
    } else if notation(variable) == Notation::Signed && value >> (variable.width - 1) == 1 {
        format!("-{}", number(value.wrapping_neg() & mask(variable.width)))
    } else {
        number(value)
    }
}

/// In decimal if it is small or round, and else in hexadecimal.
fn number(value: u64) -> String {
    if value < 10_000 || value.is_multiple_of(1_000) { value.to_string() } else { format!("{value:#x}") }
}

fn constant(value: u64) -> Text {
    Text(number(value), Binding::Atom)
}

fn hexadecimal(value: u64) -> Text {
    Text(if value < 10 { value.to_string() } else { format!("{value:#x}") }, Binding::Atom)
}

struct Writer<'a> {
    counter: Counter<'a>,
    visits: u32,
}

/// The condition in a few words, if it can be. It takes a small, fixed number of steps at most.
pub fn phrase(terms: &Terms, condition: Term) -> Option<String> {
    if terms.post_order(&[condition]).len() > MOST_TERMS {
        return None;
    }
    let never = Interrupt::new();
    let mut writer = Writer { counter: Counter::new(terms, &NoPremises, Tags::NONE, &never), visits: 0 };
    let Text(text, _) = writer.condition(condition, false)?;
    (text.len() <= LONGEST).then_some(text)
}

impl Writer<'_> {
    fn visit(&mut self) -> Option<()> {
        self.visits += 1;
        (self.visits <= MOST_VISITS).then_some(())
    }

    fn only_variable(&self, term: Term) -> Option<Var> {
        <[Var; 1]>::try_from(self.counter.terms.vars(&[term])).ok().map(|[var]| var)
    }

    fn condition(&mut self, term: Term, is_negated: bool) -> Option<Text> {
        self.visit()?;
        let (terms, may_think) = (self.counter.terms, self.counter.steps() < self.counter.allowance);
        let plain = match terms.vars(&[term])[..] {
            [var] if may_think && terms.variable(var).width > 1 => self.best_shape(term, var, is_negated),
            [a, b] if may_think => shape::as_comparison(&mut self.counter, term, [a, b])
                .and_then(|plain| self.as_written(plain, is_negated)),
            _ => None,
        };
        plain.or_else(|| self.as_written(term, is_negated))
    }

    fn best_shape(&mut self, condition: Term, var: Var, is_negated: bool) -> Option<Text> {
        let (terms, variable) = (self.counter.terms, self.counter.terms.variable(var));
        // With its sign flipped, a signed number is in the order of an unsigned one.
        let bias = u64::from(notation(variable) == Notation::Signed) << (variable.width - 1);
        let flipped = terms.xor(terms.var(var), terms.constant(variable.width, bias));
        let shapes = shape::shapes(&mut self.counter, terms.substitute(condition, &|_| Some(flipped)), var);
        let texts = shapes.into_iter().filter_map(|(shape, is_inside_out)| {
            let text = self.shape(var, bias, shape, is_inside_out != is_negated)?;
            Some((!matches!(shape, Shape::One(_)), text))
        });
        let best = texts.min_by_key(|(is_many, Text(text, _))| (*is_many, text.contains("!="), text.len()));
        best.map(|(_, text)| text)
    }

    fn as_written(&mut self, term: Term, is_negated: bool) -> Option<Text> {
        let terms = self.counter.terms;
        let pick = |plain, negated| if is_negated { negated } else { plain };
        Some(match *terms.node(term) {
            Node::Not(of) => self.as_written(of, !is_negated)?,
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), ..) => self.junction(term, op, is_negated)?,
            Node::Binary(BinaryOp::Xor, a, b) => {
                let (a, b) = (self.condition(a, false)?, self.condition(b, false)?);
                a.infix(pick("!=", "=="), b, Binding::Comparison)
            }
            Node::Binary(BinaryOp::Eq, a, b) => self.comparison([a, b], [pick("==", "!="); 2], false)?,
            Node::Binary(op @ (BinaryOp::Ult | BinaryOp::Slt), a, b) => {
                self.comparison([a, b], [pick("<", ">="), pick(">", "<=")], op == BinaryOp::Slt)?
            }
            Node::Ite { condition, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|side| self.condition(side, is_negated));
                self.choice(condition, then?, otherwise?)?
            }
            Node::Var(var) => self.name(var).prefixed(pick("", "!")),
            Node::Extract { of, low } => {
                self.bits(of, low, 1)?.infix(pick("!=", "=="), constant(0), Binding::Comparison)
            }
            _ => return None,
        })
    }

    /// The parts of a conjunction or a disjunction, with those about one variable taken together.
    fn junction(&mut self, whole: Term, op: BinaryOp, is_negated: bool) -> Option<Text> {
        let terms = self.counter.terms;
        let (mut unread, mut parts) = (vec![whole], Vec::<(Option<Var>, Term)>::new());
        let is_mixed = self.only_variable(whole).is_none();
        while let Some(part) = unread.pop() {
            self.visit()?;
            match *terms.node(part) {
                Node::Binary(inner, a, b) if inner == op => unread.extend([b, a]),
                _ => {
                    let var = self.only_variable(part).filter(|_| is_mixed);
                    match parts.iter_mut().find(|(other, _)| var.is_some() && *other == var) {
                        Some((_, earlier)) => *earlier = terms.binary(op, *earlier, part),
                        None => parts.push((var, part)),
                    }
                }
            }
        }
        parts.sort_by_key(|&(var, _)| (var.is_none(), var));
        let texts = parts.iter().map(|it| Some(self.condition(it.1, is_negated)?.at(Binding::Comparison)));
        let operator = if (op == BinaryOp::And) != is_negated { " && " } else { " || " };
        Some(Text(texts.collect::<Option<Vec<_>>>()?.join(operator), Binding::Logic))
    }

    /// A constant goes on the right, which takes the second operator.
    fn comparison(
        &mut self,
        [a, b]: [Term; 2],
        [plain, swapped]: [&str; 2],
        is_signed: bool,
    ) -> Option<Text> {
        let is_swapped = self.counter.terms.as_constant(a).is_some();
        let (a, operator, b) = if is_swapped { (b, swapped, a) } else { (a, plain, b) };
        let [a, b] = [a, b].map(|side| if is_signed { self.signed(side) } else { self.word(side) });
        Some(a?.infix(operator, b?, Binding::Comparison))
    }

    fn choice(&mut self, condition: Term, then: Text, otherwise: Text) -> Option<Text> {
        let parts = [self.condition(condition, false)?, then, otherwise];
        let [condition, then, otherwise] = parts.map(|part| part.at(Binding::Comparison));
        Some(Text(format!("{condition} ? {then} : {otherwise}"), Binding::Logic))
    }

    fn is_signed_variable(&self, term: Term) -> bool {
        let terms = self.counter.terms;
        terms.as_var(term).is_some_and(|var| notation(terms.variable(var)) == Notation::Signed)
    }

    fn name(&self, var: Var) -> Text {
        Text(self.counter.terms.variable(var).key.to_string(), Binding::Atom)
    }

    /// `shape` is that of the variable with the bits of `bias` flipped.
    fn shape(&self, var: Var, bias: u64, shape: Shape, is_negated: bool) -> Option<Text> {
        let pick = |plain, negated| if is_negated { negated } else { plain };
        let compare = |operator, value| {
            let value = Text(show(self.counter.terms, var, value ^ bias), Binding::Atom);
            self.name(var).infix(operator, value, Binding::Comparison)
        };
        let equals = |part: Text, value| part.infix(pick("==", "!="), value, Binding::Comparison);
        Some(match shape {
            Shape::One(value) => compare(pick("==", "!="), value),
            Shape::Below(end) => compare(pick("<", ">="), end),
            Shape::From(start) => compare(pick(">=", "<"), start),
            Shape::Between(low, high) => {
                let (Text(low, _), Text(high, _)) =
                    (compare(pick(">=", "<"), low), compare(pick("<=", ">"), high));
                Text(format!("{low} {} {high}", pick("&&", "||")), Binding::Logic)
            }
            // In C, the remainder of a negative number is negative.
            Shape::Remainder { .. } if bias != 0 => return None,
            Shape::Remainder { modulus, remainder } => {
                equals(self.name(var).infix("%", constant(modulus), Binding::Product), constant(remainder))
            }
            Shape::Pattern { mask, value } if bias == 0 && mask.wrapping_add(1).is_power_of_two() => {
                self.shape(var, bias, Shape::Remainder { modulus: mask + 1, remainder: value }, is_negated)?
            }
            Shape::Pattern { mask, value } => {
                equals(self.name(var).masked(mask), hexadecimal(value ^ bias & mask))
            }
        })
    }

    /// A term, read as two's complement.
    fn signed(&mut self, term: Term) -> Option<Text> {
        let (terms, width) = (self.counter.terms, self.counter.terms.width(term));
        match terms.as_constant(term) {
            Some(value) if value >> (width - 1) == 1 => {
                Some(constant(value.wrapping_neg() & mask(width)).prefixed("-"))
            }
            _ if terms.signed_range(term).low >= 0 => self.word(term),
            _ if self.is_signed_variable(term) => self.wrapping(term),
            _ => Some(self.wrapping(term)?.prefixed(&format!("(int{width}_t)"))),
        }
    }

    /// A term, read as unsigned. Sums and products say where they wrap, unless that is at 32 or 64 bits.
    fn word(&mut self, term: Term) -> Option<Text> {
        let (terms, width) = (self.counter.terms, self.counter.terms.width(term));
        let text = self.wrapping(term)?;
        if self.is_signed_variable(term) {
            return Some(text.prefixed(&format!("(uint{width}_t)")));
        }
        let can_wrap = matches!(
            terms.node(term),
            Node::Sum { .. }
                | Node::Not(_)
                | Node::SignExtend(_)
                | Node::Binary(BinaryOp::Mul | BinaryOp::Shl, ..)
        );
        Some(if can_wrap && ![1, 32, 64].contains(&width) { text.masked(mask(width)) } else { text })
    }

    /// A term, up to multiples of 2 to its width.
    fn wrapping(&mut self, term: Term) -> Option<Text> {
        self.visit()?;
        let (terms, width) = (self.counter.terms, self.counter.terms.width(term));
        Some(match *terms.node(term) {
            Node::Constant(value) => constant(value),
            Node::Var(var) => self.name(var),
            Node::Extract { of, low } => self.bits(of, low, width)?,
            _ if width == 1 => self.condition(term, false)?,
            Node::Sum { constant, ref addends } => self.sum(width, constant, addends)?,
            Node::Not(of) => self.wrapping(of)?.prefixed("~"),
            Node::SignExtend(of) => self.signed(of)?,
            Node::Concat { high, low } => {
                let shifted = self.word(high)?.infix("<<", constant(terms.width(low).into()), Binding::Bits);
                match [high, low].map(|part| terms.as_constant(part)) {
                    [Some(0), _] => self.word(low)?,
                    [_, Some(0)] => shifted,
                    _ => shifted.infix("|", self.word(low)?, Binding::Bits),
                }
            }
            Node::Ite { condition, then, otherwise } => {
                let (then, otherwise) = (self.word(then)?, self.word(otherwise)?);
                self.choice(condition, then, otherwise)?
            }
            Node::Binary(op, a, b) => {
                let (operator, binding) = match op {
                    BinaryOp::Mul => ("*", Binding::Product),
                    BinaryOp::UDiv => ("/", Binding::Product),
                    BinaryOp::URem => ("%", Binding::Product),
                    BinaryOp::And => ("&", Binding::Bits),
                    BinaryOp::Or => ("|", Binding::Bits),
                    BinaryOp::Xor => ("^", Binding::Bits),
                    BinaryOp::Shl => ("<<", Binding::Bits),
                    BinaryOp::LShr => (">>", Binding::Bits),
                    _ => return None,
                };
                self.word(a)?.infix(operator, self.word(b)?, binding)
            }
        })
    }

    fn bits(&mut self, of: Term, low: u8, width: Width) -> Option<Text> {
        let highest = self.counter.terms.range(of).high >> low;
        let mut text = self.word(of)?;
        if low > 0 {
            text = text.infix(">>", constant(low.into()), Binding::Bits);
        }
        Some(if highest <= mask(width) { text } else { text.masked(mask(width)) })
    }

    fn sum(&mut self, width: Width, offset: u64, addends: &[(u64, Term)]) -> Option<Text> {
        let sign_and_size = |value: u64| match value >> (width - 1) {
            0 => ("+", value),
            _ => ("-", value.wrapping_neg() & mask(width)),
        };
        let mut parts = Vec::new();
        for &(factor, addend) in addends {
            let ((sign, size), text) = (sign_and_size(factor), self.word(addend)?);
            let scaled = if size == 1 { text } else { constant(size).infix("*", text, Binding::Product) };
            parts.push((sign, scaled));
        }
        parts.sort_by_key(|&(sign, _)| sign);
        parts.extend((offset != 0).then(|| sign_and_size(offset)).map(|(sign, size)| (sign, constant(size))));
        let parts = parts.into_iter().map(|(sign, part)| format!("{sign} {}", part.at(Binding::Product)));
        let text = parts.collect::<Vec<_>>().join(" ");
        let text = text.strip_prefix("+ ").map_or_else(|| text.replacen("- ", "-", 1), str::to_owned);
        Some(Text(text, Binding::Sum))
    }
}
