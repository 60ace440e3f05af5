//! Terms as SMT-LIB text, in the logic `QF_BV`. Conditions stay bit-vectors of width 1.

use crate::{BinaryOp, Node, Term, Terms, Var, Width, mask};

impl Terms {
    /// A whole script that asks whether the `assertions` can all hold.
    pub fn smtlib(&self, assertions: &[Term]) -> String {
        let mut script = format!("(set-logic QF_BV)\n{}", self.smtlib_definitions(assertions));
        for &assertion in assertions {
            script += &format!("(assert (= {} #b1))\n", self.smtlib_name(assertion));
        }
        script + "(check-sat)\n"
    }

    /// Commands that declare each variable in `roots`, assert its domain, and define each subterm.
    pub fn smtlib_definitions(&self, roots: &[Term]) -> String {
        let mut text = String::new();
        for term in self.post_order(roots) {
            let (name, width) = (self.smtlib_name(term), self.width(term));
            match *self.node(term) {
                Node::Constant(_) => {}
                Node::Var(var) => text += &self.declaration(var, &name),
                _ => {
                    text += &format!("(define-fun {name} () (_ BitVec {width}) {})\n", self.expression(term))
                }
            }
        }
        text
    }

    /// What stands for `term` after its [definitions](Self::smtlib_definitions).
    ///
    /// A variable's symbol is its name in printable ASCII, and its index, because names can repeat.
    pub fn smtlib_name(&self, term: Term) -> String {
        match *self.node(term) {
            Node::Constant(value) => literal(self.width(term), value),
            Node::Var(var) => {
                let is_plain = |c: char| matches!(c, ' '..='~') && !matches!(c, '|' | '\\');
                let name = self.variable(var).name.replace(|c| !is_plain(c), "_");
                // Symbols that start with these are reserved for solvers.
                let guard = if name.starts_with(['@', '.']) { "_" } else { "" };
                format!("|{guard}{name}#{}|", var.index())
            }
            _ => format!("{term:?}"),
        }
    }

    fn declaration(&self, var: Var, name: &str) -> String {
        let (width, domain) = (self.variable(var).width, self.variable(var).domain);
        let mut text = format!("(declare-const {name} (_ BitVec {width}))\n");
        if domain.low > 0 {
            text += &format!("(assert (bvuge {name} {}))\n", literal(width, domain.low));
        }
        if domain.high < mask(width) {
            text += &format!("(assert (bvule {name} {}))\n", literal(width, domain.high));
        }
        if let Some(top) = domain.alignment.checked_sub(1) {
            text += &format!("(assert (= ((_ extract {top} 0) {name}) {}))\n", literal(domain.alignment, 0));
        }
        text
    }

    /// The outermost operation of `term`, on the names of its operands.
    fn expression(&self, term: Term) -> String {
        let name = |term| self.smtlib_name(term);
        let width = self.width(term);
        match *self.node(term) {
            Node::Constant(_) | Node::Var(_) => name(term),
            Node::Sum { constant, ref addends } => {
                addends.iter().fold(literal(width, constant), |sum, &(coefficient, term)| match coefficient {
                    1 => format!("(bvadd {sum} {})", name(term)),
                    _ if coefficient == mask(width) => format!("(bvsub {sum} {})", name(term)),
                    _ => format!("(bvadd {sum} (bvmul {} {}))", literal(width, coefficient), name(term)),
                })
            }
            Node::Not(of) => format!("(bvnot {})", name(of)),
            Node::Binary(op, a, b) => binary(op, self.width(a), &name(a), &name(b)),
            Node::Extract { of, low } => format!("((_ extract {} {low}) {})", low + width - 1, name(of)),
            Node::Concat { high, low } => format!("(concat {} {})", name(high), name(low)),
            Node::SignExtend(of) => format!("((_ sign_extend {}) {})", width - self.width(of), name(of)),
            Node::Ite { condition, then, otherwise } => {
                format!("(ite (= {} #b1) {} {})", name(condition), name(then), name(otherwise))
            }
        }
    }
}

fn literal(width: Width, value: u64) -> String {
    let bits = usize::from(width);
    if bits % 4 == 0 { format!("#x{value:00$x}", bits / 4) } else { format!("#b{value:0bits$b}") }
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
    let call = format!("({function} {a} {b})");
    if op.is_comparison() { format!("(ite {call} #b1 #b0)") } else { call }
}
