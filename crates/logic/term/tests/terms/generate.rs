//! Random expressions, which reuse recent parts so that rules with repeated operands fire.

use fastrand::Rng;
use surely_term::{Domain, Terms, Variable, Width, mask};

use crate::oracle::{ARITHMETIC, COMPARISONS, Expr, Oracle, UNARY};

/// A number of the kind that programs and rules care about.
pub fn number(width: Width, rng: &mut Rng) -> u64 {
    let power = 1_u64 << rng.u8(..width);
    let value = match rng.u8(..7) {
        0 => rng.u64(..3),
        1 => rng.u64(..70),
        2 => rng.u64(..70).wrapping_neg(),
        3 => power,
        4 => power - 1,
        5 => power.wrapping_neg(),
        _ => rng.u64(..),
    };
    value & mask(width)
}

pub fn variable(name: &str, width: Width, rng: &mut Rng) -> Variable {
    let variable = Variable::new(name, width);
    if rng.bool() {
        return variable;
    }
    let alignment = if rng.bool() { 0 } else { rng.u8(..width.min(13)) };
    let [a, b] = [(); 2].map(|()| number(width, rng) & !mask(alignment));
    variable.within(Domain { low: a.min(b), high: a.max(b), alignment })
}

pub struct Generator<'a> {
    pub oracle: Oracle<'a>,
    pub rng: Rng,
    widths: Vec<Width>,
    made: Vec<Expr>,
}

impl<'a> Generator<'a> {
    /// Few enough bits to try every assignment.
    pub fn narrow(terms: &'a Terms, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (wide, narrow) = (rng.u8(3..=5), rng.u8(2..=3));
        let widths = if wide == 3 { [3, 3, 1] } else { [wide, narrow, 1] };
        let variables =
            ["x", "y", "c"].iter().zip(widths).map(|(name, width)| variable(name, width, &mut rng));
        let oracle = Oracle::exhaustive(terms, &variables.collect::<Vec<_>>());
        Self::new(oracle, rng, vec![1, narrow, wide, wide, wide + 3])
    }

    /// The widths of real programs.
    pub fn wide(terms: &'a Terms, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let widths = [64, 64, 32, 8, 8, 1, 1].into_iter().enumerate();
        let variables: Vec<_> =
            widths.map(|(i, width)| variable(&format!("v{i}"), width, &mut rng)).collect();
        let oracle = Oracle::sampled(terms, &variables, 24, &mut rng);
        let odd_width = rng.u8(2..64);
        Self::new(oracle, rng, vec![1, 8, 32, 64, 64, 64, odd_width])
    }

    pub fn new(oracle: Oracle<'a>, rng: Rng, widths: Vec<Width>) -> Self {
        Self { made: oracle.variables.clone(), oracle, rng, widths }
    }

    /// One more operation on the expressions so far.
    pub fn next(&mut self) -> Expr {
        let width = self.widths[self.rng.usize(..self.widths.len())];
        let (a, b) = (self.operand(width), self.operand_or_constant(width));
        let (a, b) = if self.rng.u8(..4) == 0 { (b, a) } else { (a, b) };
        let expr = match self.rng.u8(..16) {
            0 => self.oracle.unary(&UNARY[self.rng.usize(..UNARY.len())], &a),
            1 => self.oracle.unary(&UNARY[0], &a),
            2..=4 => self.oracle.binary(&COMPARISONS[self.rng.usize(..COMPARISONS.len())], &a, &b),
            5 | 6 => {
                let (condition, a) = (self.operand(1), self.operand_or_constant(width));
                self.oracle.ite(&condition, &a, &b)
            }
            7 if width > 1 => {
                let seam = self.rng.u8(1..width);
                let (high, low) = (self.operand_or_constant(width - seam), self.operand(seam));
                self.oracle.concat(&high, &low)
            }
            8..=10 => self.oracle.binary(&ARITHMETIC[self.rng.usize(..2)], &a, &b),
            11..=13 => self.oracle.binary(&ARITHMETIC[self.rng.usize(2..9)], &a, &b),
            _ => self.oracle.binary(&ARITHMETIC[self.rng.usize(..ARITHMETIC.len())], &a, &b),
        };
        if self.oracle.terms.as_constant(expr.term).is_none() {
            self.made.push(expr.clone());
        }
        expr
    }

    fn operand_or_constant(&mut self, width: Width) -> Expr {
        if self.rng.u8(..5) < 2 {
            self.oracle.constant(width, number(width, &mut self.rng))
        } else {
            self.operand(width)
        }
    }

    /// An earlier expression, cut or extended to `width`.
    pub fn operand(&mut self, width: Width) -> Expr {
        let fitting: Vec<_> = self.made.iter().rev().filter(|expr| expr.width == width).take(4).collect();
        if !fitting.is_empty() && self.rng.u8(..3) > 0 {
            return fitting[self.rng.usize(..fitting.len())].clone();
        }
        let expr = &self.made[self.rng.usize(..self.made.len())];
        match (expr.width.checked_sub(width), self.rng.u8(..3)) {
            (Some(spare), 0) => self.oracle.extract(expr, self.rng.u8(..=spare), width),
            (Some(_), _) => self.oracle.extract(expr, 0, width),
            (None, 0) => self.oracle.sign_extend(expr, width),
            (None, _) => self.oracle.zero_extend(expr, width),
        }
    }
}
