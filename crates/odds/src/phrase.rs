//! A condition as a short expression in the manner of C, with each variable under its own name.

use surely_term::{BinaryOp, Node, Tags, Term, Var, Width, mask};

use crate::Counter;
use crate::shape::Shape;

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

    fn prefixed(self, prefix: &str) -> Self {
        Self(format!("{prefix}{}", self.at(Binding::Atom)), Binding::Atom)
    }
}

/// A number in decimal if it is small or round, and else in hexadecimal.
pub fn number(value: u64) -> String {
    if value < 10_000 || value.is_multiple_of(1_000) { value.to_string() } else { format!("{value:#x}") }
}

fn constant(value: u64) -> Text {
    Text(number(value), Binding::Atom)
}

fn hexadecimal(value: u64) -> Text {
    Text(if value < 10 { value.to_string() } else { format!("{value:#x}") }, Binding::Atom)
}

struct Writer<'c, 'a> {
    counter: &'c mut Counter<'a>,
    letters: Tags,
    visits: u32,
}

impl Counter<'_> {
    /// The condition in a few words, if it can be. Variables with any of the tags `letters` hold text.
    pub fn phrase(&mut self, condition: Term, letters: Tags) -> Option<String> {
        if self.terms.post_order(&[condition]).len() > MOST_TERMS {
            return None;
        }
        let Text(text, _) = Writer { counter: self, letters, visits: 0 }.condition(condition, false)?;
        (text.len() <= LONGEST).then_some(text)
    }
}

impl Writer<'_, '_> {
    fn visit(&mut self) -> Option<()> {
        self.visits += 1;
        (self.visits <= MOST_VISITS).then_some(())
    }

    fn only_variable(&self, term: Term) -> Option<Var> {
        <[Var; 1]>::try_from(self.counter.terms.vars(&[term])).ok().map(|[var]| var)
    }

    fn condition(&mut self, term: Term, is_negated: bool) -> Option<Text> {
        self.visit()?;
        if let Some(var) = self.only_variable(term).filter(|&var| self.counter.terms.variable(var).width > 1)
        {
            let shapes = self.counter.shapes(term, var);
            let texts =
                shapes.into_iter().map(|(shape, flipped)| self.shape(var, shape, flipped != is_negated));
            if let Some(shortest) = texts.min_by_key(|Text(text, _)| (text.contains("!="), text.len())) {
                return Some(shortest);
            }
        }
        self.as_written(term, is_negated)
    }

    fn as_written(&mut self, term: Term, is_negated: bool) -> Option<Text> {
        let terms = self.counter.terms;
        let pick = |plain, negated| if is_negated { negated } else { plain };
        Some(match *terms.node(term) {
            Node::Not(of) => self.as_written(of, !is_negated)?,
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), ..) => self.junction(term, op, is_negated)?,
            Node::Binary(BinaryOp::Xor, a, b) => self.condition(a, false)?.infix(
                pick("!=", "=="),
                self.condition(b, false)?,
                Binding::Comparison,
            ),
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
        let texts = parts
            .into_iter()
            .map(|(_, part)| Some(self.condition(part, is_negated)?.at(Binding::Comparison)));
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

    fn name(&self, var: Var) -> Text {
        Text(self.counter.terms.variable(var).name.clone(), Binding::Atom)
    }

    fn shape(&self, var: Var, shape: Shape, is_negated: bool) -> Text {
        let pick = |plain, negated| if is_negated { negated } else { plain };
        let compare = |operator, value| self.name(var).infix(operator, constant(value), Binding::Comparison);
        let is_letter = |value| {
            self.counter.terms.variable(var).tags.intersects(self.letters) && (0x20..0x7f).contains(&value)
        };
        match shape {
            Shape::One(value) if is_letter(value) => {
                let letter = Text(format!("{:?}", char::from(value as u8)), Binding::Atom);
                self.name(var).infix(pick("==", "!="), letter, Binding::Comparison)
            }
            Shape::One(value) => compare(pick("==", "!="), value),
            Shape::Below(end) => compare(pick("<", ">="), end),
            Shape::From(start) => compare(pick(">=", "<"), start),
            Shape::Between(low, high) => {
                let (Text(low, _), Text(high, _)) =
                    (compare(pick(">=", "<"), low), compare(pick("<=", ">"), high));
                Text(format!("{low} {} {high}", pick("&&", "||")), Binding::Logic)
            }
            Shape::Pattern { mask, value } => {
                let (part, value) = match mask.checked_add(1).filter(|modulus| modulus.is_power_of_two()) {
                    Some(modulus) => {
                        (self.name(var).infix("%", constant(modulus), Binding::Product), constant(value))
                    }
                    None => (self.name(var).infix("&", hexadecimal(mask), Binding::Bits), hexadecimal(value)),
                };
                part.infix(pick("==", "!="), value, Binding::Comparison)
            }
        }
    }

    /// A term, read as two's complement.
    fn signed(&mut self, term: Term) -> Option<Text> {
        let (terms, width) = (self.counter.terms, self.counter.terms.width(term));
        match terms.as_constant(term) {
            Some(value) if value >> (width - 1) == 1 => {
                Some(constant(value.wrapping_neg() & mask(width)).prefixed("-"))
            }
            _ if terms.signed_range(term).low >= 0 => self.word(term),
            _ => Some(self.wrapping(term)?.prefixed(&format!("(int{width}_t)"))),
        }
    }

    /// A term, read as unsigned. Sums and products say where they wrap, unless that is at 32 or 64 bits.
    fn word(&mut self, term: Term) -> Option<Text> {
        let (terms, width) = (self.counter.terms, self.counter.terms.width(term));
        let text = self.wrapping(term)?;
        let can_wrap = matches!(
            terms.node(term),
            Node::Sum { .. }
                | Node::Not(_)
                | Node::SignExtend(_)
                | Node::Binary(BinaryOp::Mul | BinaryOp::Shl, ..)
        );
        Some(match can_wrap && ![1, 32, 64].contains(&width) {
            true => text.infix("&", hexadecimal(mask(width)), Binding::Bits),
            false => text,
        })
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
        Some(if highest <= mask(width) {
            text
        } else {
            text.infix("&", hexadecimal(mask(width)), Binding::Bits)
        })
    }

    fn sum(&mut self, width: Width, offset: u64, addends: &[(u64, Term)]) -> Option<Text> {
        let sign_and_size = |value: u64| match value >> (width - 1) {
            0 => ("+", value),
            _ => ("-", value.wrapping_neg() & mask(width)),
        };
        let mut parts = Vec::new();
        for &(factor, addend) in addends {
            let ((sign, size), text) = (sign_and_size(factor), self.word(addend)?);
            parts.push((
                sign,
                if size == 1 { text } else { constant(size).infix("*", text, Binding::Product) },
            ));
        }
        parts.sort_by_key(|&(sign, _)| sign);
        parts.extend((offset != 0).then(|| sign_and_size(offset)).map(|(sign, size)| (sign, constant(size))));
        let parts = parts.into_iter().map(|(sign, part)| format!("{sign} {}", part.at(Binding::Product)));
        let text = parts.collect::<Vec<_>>().join(" ");
        Some(Text(
            text.strip_prefix("+ ").map_or_else(|| text.replacen("- ", "-", 1), str::to_owned),
            Binding::Sum,
        ))
    }
}
