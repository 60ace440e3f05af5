//! Terms as SMT-LIB text that a person can read: conditions are `Bool`, and only long subterms get names.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{BinaryOp, Node, Term, Terms, Var, Width, mask};

/// A longer expression gets a name. That also keeps the text linear in the number of subterms.
const LONGEST_INLINE: usize = 72;

/// The text of some terms, and of all their subterms.
pub struct SmtLib<'t> {
    terms: &'t Terms,
    variables: Vec<Var>,
    texts: FxHashMap<Term, String>,
    /// The terms whose text is a name, each with what that stands for, operands first.
    named: Vec<(Term, String)>,
}

impl<'t> SmtLib<'t> {
    /// Spells out the `roots`. The other methods take only these, and what occurs in them.
    pub fn new(terms: &'t Terms, roots: &[Term]) -> Self {
        let mut this =
            Self { terms, variables: terms.vars(roots), texts: FxHashMap::default(), named: Vec::new() };
        let mut taken = FxHashSet::default();
        for &var in &this.variables {
            let name = &terms.variable(var).key.to_string();
            let numbered = (2..).map(|count| symbol(&format!("{name}#{count}")));
            let fresh = [symbol(name)].into_iter().chain(numbered).find(|it| taken.insert(it.clone()));
            this.texts.extend(fresh.map(|symbol| (terms.var(var), symbol)));
        }
        for term in terms.post_order(roots).into_iter().filter(|&term| terms.as_var(term).is_none()) {
            let mut text = this.expression(term);
            if text.len() > LONGEST_INLINE {
                let name = format!("t{}", this.named.len() + 1);
                this.named.push((term, std::mem::replace(&mut text, name)));
            }
            this.texts.insert(term, text);
        }
        this
    }

    /// A whole script that asks whether the `conditions` can all hold.
    pub fn query(terms: &'t Terms, conditions: &[Term]) -> String {
        let this = Self::new(terms, conditions);
        let assertions: String =
            conditions.iter().map(|&it| format!("(assert {})\n", this.condition(it))).collect();
        format!("(set-logic QF_BV)\n{}{assertions}(check-sat)\n", this.preamble())
    }

    /// The variables, in the order in which they were declared.
    pub fn variables(&self) -> &[Var] {
        &self.variables
    }

    /// A term as a bit-vector.
    pub fn word(&self, term: Term) -> String {
        match self.terms.as_constant(term) {
            Some(value) => literal(self.terms.width(term), value),
            None if self.is_boolean(term) => format!("(ite {} #b1 #b0)", self.texts[&term]),
            None => self.texts[&term].clone(),
        }
    }

    /// A term of width 1 as a `Bool`.
    pub fn condition(&self, term: Term) -> String {
        let text = &self.texts[&term];
        if self.is_boolean(term) { text.clone() } else { format!("(= {text} #b1)") }
    }

    /// That all these `Bool`s hold.
    pub fn all(conditions: impl IntoIterator<Item = String>) -> String {
        match &Vec::from_iter(conditions)[..] {
            [] => "true".into(),
            [only] => only.clone(),
            several => format!("(and {})", several.join(" ")),
        }
    }

    /// That a variable has this value.
    pub fn equation(&self, var: Var, value: u64) -> String {
        format!("(= {} {})", self.word(self.terms.var(var)), literal(self.terms.variable(var).width, value))
    }

    /// Commands that declare every variable, and define every name.
    pub fn preamble(&self) -> String {
        self.variables.iter().map(|&var| self.declaration(var)).chain([self.definitions()]).collect()
    }

    /// Commands that declare a variable, and keep it in its domain.
    pub fn declaration(&self, var: Var) -> String {
        let declaration = format!("(declare-const {})\n", self.sorted(var));
        match self.terms.variable(var).is_restricted() {
            true => format!("{declaration}(assert {})\n", Self::all(self.domain(var))),
            false => declaration,
        }
    }

    /// Commands that define the names of the long subterms.
    ///
    /// They are equations, because Z3 4.8 can take minutes to read a few hundred nested `define-fun`s.
    pub fn definitions(&self) -> String {
        let define = |(term, expression): &(Term, String)| {
            let (name, sort) = (&self.texts[term], self.sort(*term));
            format!("(declare-const {name} {sort}) (assert (= {name} {expression}))\n")
        };
        self.named.iter().map(define).collect()
    }

    /// An expression that needs no [definitions](Self::definitions), since it binds those names itself.
    pub fn closed(&self, expression: &str) -> String {
        let bind = |(term, value): &(Term, String)| format!("(let (({} {value}))\n", self.texts[term]);
        self.named.iter().map(bind).chain([expression.into(), ")".repeat(self.named.len())]).collect()
    }

    /// That a `Bool` holds for all the values in the domains of these variables.
    pub fn forall(&self, variables: &[Var], condition: &str) -> String {
        if variables.is_empty() {
            return self.closed(condition);
        }
        let binders: String = variables.iter().map(|&var| format!("({})", self.sorted(var))).collect();
        let domains = Self::all(variables.iter().flat_map(|&var| self.domain(var)));
        format!("(forall ({binders}) (=> {domains}\n{}))", self.closed(condition))
    }

    fn sorted(&self, var: Var) -> String {
        let term = self.terms.var(var);
        format!("{} {}", self.word(term), self.sort(term))
    }

    fn sort(&self, term: Term) -> String {
        if self.is_boolean(term) { "Bool".into() } else { format!("(_ BitVec {})", self.terms.width(term)) }
    }

    fn domain(&self, var: Var) -> impl Iterator<Item = String> {
        let (name, variable) = (self.word(self.terms.var(var)), self.terms.variable(var));
        let (width, domain) = (variable.width, variable.domain);
        let low = (domain.low > 0).then(|| format!("(bvuge {name} {})", literal(width, domain.low)));
        let high =
            (domain.high < mask(width)).then(|| format!("(bvule {name} {})", literal(width, domain.high)));
        let aligned = (domain.alignment.checked_sub(1))
            .map(|top| format!("(= ((_ extract {top} 0) {name}) {})", literal(domain.alignment, 0)));
        [low, high, aligned].into_iter().flatten()
    }

    fn is_boolean(&self, term: Term) -> bool {
        self.terms.width(term) == 1
            && match *self.terms.node(term) {
                Node::Constant(_) | Node::Not(_) | Node::Ite { .. } => true,
                Node::Binary(op, ..) => op.is_comparison() || connective(op).is_some(),
                _ => false,
            }
    }

    /// The outermost operation of `term`, on the texts of its operands.
    fn expression(&self, term: Term) -> String {
        let (width, is_boolean) = (self.terms.width(term), self.is_boolean(term));
        let word = |term| self.word(term);
        let operand = |term| if is_boolean { self.condition(term) } else { self.word(term) };
        match *self.terms.node(term) {
            Node::Var(_) => word(term),
            Node::Constant(value) if is_boolean => (value == 1).to_string(),
            Node::Constant(value) => literal(width, value),
            Node::Sum { constant, ref addends } => {
                let multiples = addends.iter().map(|&(coefficient, term)| match coefficient {
                    1 => word(term),
                    _ if coefficient == mask(width) => format!("(bvneg {})", word(term)),
                    _ => format!("(bvmul {} {})", literal(width, coefficient), word(term)),
                });
                let parts = multiples.chain((constant != 0).then(|| literal(width, constant)));
                parts.reduce(|sum, part| format!("(bvadd {sum} {part})")).unwrap_or_else(|| literal(width, 0))
            }
            Node::Not(of) => format!("({} {})", if is_boolean { "not" } else { "bvnot" }, operand(of)),
            Node::Binary(op, a, b) => match connective(op).filter(|_| is_boolean) {
                Some(connective) => format!("({connective} {} {})", operand(a), operand(b)),
                None => binary(op, self.terms.width(a), &word(a), &word(b)),
            },
            Node::Extract { of, low } => format!("((_ extract {} {low}) {})", low + width - 1, word(of)),
            Node::Concat { high, low } => format!("(concat {} {})", word(high), word(low)),
            Node::SignExtend(of) => {
                format!("((_ sign_extend {}) {})", width - self.terms.width(of), word(of))
            }
            Node::Ite { condition, then, otherwise } => {
                format!("(ite {} {} {})", self.condition(condition), operand(then), operand(otherwise))
            }
        }
    }
}

impl Terms {
    /// One term as an SMT-LIB expression, for a person.
    pub fn smtlib(&self, term: Term) -> String {
        let text = SmtLib::new(self, &[term]);
        text.closed(&text.texts[&term])
    }
}

/// A variable's symbol. The `$` keeps it apart from SMT-LIB's own, and from the names of subterms.
fn symbol(name: &str) -> String {
    // `|$a|` and `$a` are one symbol, so a name must have only one spelling.
    let name = name.replace(|c| !matches!(c, ' '..='~') || matches!(c, '|' | '\\'), "_");
    let is_simple = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c));
    if is_simple { format!("${name}") } else { format!("|${name}|") }
}

fn literal(width: Width, value: u64) -> String {
    let bits = usize::from(width);
    if bits % 4 == 0 { format!("#x{value:00$x}", bits / 4) } else { format!("#b{value:0bits$b}") }
}

/// What an operation is called on `Bool`s.
fn connective(op: BinaryOp) -> Option<&'static str> {
    match op {
        BinaryOp::And => Some("and"),
        BinaryOp::Or => Some("or"),
        BinaryOp::Xor => Some("xor"),
        _ => None,
    }
}

fn binary(op: BinaryOp, width: Width, a: &str, b: &str) -> String {
    let function = match op {
        BinaryOp::MulHigh => {
            let (top, widen) = (2 * width - 1, format!("(_ zero_extend {width})"));
            return format!("((_ extract {top} {width}) (bvmul ({widen} {a}) ({widen} {b})))");
        }
        BinaryOp::Mul => "bvmul",
        BinaryOp::UDiv => "bvudiv",
        BinaryOp::URem => "bvurem",
        BinaryOp::And => "bvand",
        BinaryOp::Or => "bvor",
        BinaryOp::Xor => "bvxor",
        BinaryOp::Shl => "bvshl",
        BinaryOp::LShr => "bvlshr",
        BinaryOp::AShr => "bvashr",
        BinaryOp::Eq => "=",
        BinaryOp::Ult => "bvult",
        BinaryOp::Slt => "bvslt",
    };
    format!("({function} {a} {b})")
}
