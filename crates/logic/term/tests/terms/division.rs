//! The multiplications that compilers divide with: that they become divisions, and only where they are.

use surely_term::{Domain, Term, Terms, Variable, Width, mask};

/// A number on which each operation is done twice: by the builders, and on sample values.
#[derive(Clone)]
struct Traced<'t> {
    terms: &'t Terms,
    term: Term,
    values: Vec<u64>,
}

impl<'t> Traced<'t> {
    /// A variable up to `high`. The samples are all its values, or else those where quotients go wrong first.
    fn variable(terms: &'t Terms, width: Width, high: u64, divisor: u64) -> Self {
        let term = terms.declare(Variable::new("x", width).within(Domain { low: 0, high, alignment: 0 }));
        let sign = 1 << (width - 1);
        let marks = [0, divisor, high, high / divisor * divisor, sign, sign / divisor * divisor];
        let near = |mark: u64| (0..5).map(move |step| mark.wrapping_add(step).wrapping_sub(2));
        let edges = marks.into_iter().flat_map(near).flat_map(|value| [value, value.wrapping_neg()]);
        let values = match high {
            ..256 => (0..=high).collect(),
            _ => edges.map(|value| value & mask(width)).filter(|&value| value <= high).collect(),
        };
        Self { terms, term, values }
    }

    fn width(&self) -> Width {
        self.terms.width(self.term)
    }

    fn constant(&self, value: u64) -> Term {
        self.terms.constant(self.width(), value)
    }

    fn signed(&self, value: u64) -> i128 {
        i128::from((value << (64 - self.width())) as i64 >> (64 - self.width()))
    }

    fn map(&self, term: Term, operation: impl Fn(u64) -> u64) -> Self {
        let kept = mask(self.terms.width(term));
        Self {
            terms: self.terms,
            term,
            values: self.values.iter().map(|&value| operation(value) & kept).collect(),
        }
    }

    fn plus(&self, other: &Self) -> Self {
        let sums =
            self.values.iter().zip(&other.values).map(|(a, &b)| a.wrapping_add(b) & mask(self.width()));
        Self { terms: self.terms, term: self.terms.add(self.term, other.term), values: sums.collect() }
    }

    fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(u64::MAX))
    }

    fn offset(&self, step: u64) -> Self {
        self.map(self.terms.add_constant(self.term, step), |value| value.wrapping_add(step))
    }

    fn times(&self, factor: u64) -> Self {
        self.map(self.terms.mul(self.term, self.constant(factor)), |value| value.wrapping_mul(factor))
    }

    fn high(&self, factor: u64) -> Self {
        let high = |value| ((u128::from(value) * u128::from(factor)) >> self.width()) as u64;
        self.map(self.terms.mul_high(self.term, self.constant(factor)), high)
    }

    fn signed_high(&self, factor: u64) -> Self {
        let high = |value| ((self.signed(value) * self.signed(factor)) >> self.width()) as u64;
        self.map(self.terms.signed_mul_high(self.term, self.constant(factor)), high)
    }

    fn lshr(&self, count: u8) -> Self {
        self.map(self.terms.lshr(self.term, self.constant(count.into())), |value| value >> count)
    }

    /// A shift, as the lifter writes it.
    fn upper_bits(&self, low: u8) -> Self {
        self.map(self.terms.extract(self.term, low, self.width() - low), |value| value >> low)
    }

    fn ashr(&self, count: u8) -> Self {
        let term = self.terms.ashr(self.term, self.constant(count.into()));
        self.map(term, |value| (self.signed(value) >> count) as u64)
    }

    fn rotated(&self, count: u8) -> Self {
        let back = self.width() - count;
        let term =
            self.terms.or(self.lshr(count).term, self.terms.shl(self.term, self.constant(back.into())));
        self.map(term, |value| value >> count | value.unbounded_shl(back.into()))
    }

    fn below(&self, bound: u64) -> Self {
        self.map(self.terms.ult(self.term, self.constant(bound)), |value| (value < bound).into())
    }

    fn resized(&self, width: Width, is_signed: bool) -> Self {
        let term = match is_signed {
            _ if width < self.width() => self.terms.extract(self.term, 0, width),
            true => self.terms.sign_extend(self.term, width),
            false => self.terms.zero_extend(self.term, width),
        };
        self.map(term, |value| if is_signed { self.signed(value) as u64 } else { value })
    }

    /// The term, once it has given the right value for each sample of `x`.
    #[track_caller]
    fn checked(&self, x: &Self) -> Term {
        for (&input, &output) in x.values.iter().zip(&self.values) {
            assert_eq!(self.terms.evaluate(self.term, &|_| input), output, "at {input}");
        }
        self.term
    }
}

/// Every way to a quotient, right or wrong, with this factor and shift.
fn quotients<'t>(x: &Traced<'t>, factor: u64, shift: u8) -> Vec<Traced<'t>> {
    let (width, high, signed) = (x.width(), x.high(factor), x.signed_high(factor));
    let mut all = vec![
        high.lshr(shift),
        x.minus(&high).lshr(1).plus(&high).lshr(shift),
        x.lshr(1).high(factor).lshr(shift),
    ];
    for floor in [signed.ashr(shift), signed.plus(x).ashr(shift)] {
        all.extend([floor.minus(&x.ashr(width - 1)), floor.plus(&floor.lshr(width - 1))]);
    }
    if width <= 32 {
        let [unsigned, signed] = [false, true].map(|is_signed| x.resized(2 * width, is_signed).times(factor));
        all.push(unsigned.lshr(width + shift).resized(width, false));
        all.push(signed.ashr(width + shift).plus(&signed.lshr(2 * width - 1)).resized(width, false));
        all.push(unsigned.upper_bits(width + shift).resized(width, false));
    }
    all
}

#[test]
fn every_factor_and_shift_keeps_its_meaning() {
    const WIDTH: Width = 6;
    for (high, scale, step) in
        [(63, 1, 0), (63, 1, 5), (63, 2, 0), (63, 63, 63), (31, 1, 0), (20, 1, 54), (9, 4, 1)]
    {
        let terms = Terms::new();
        let x = Traced::variable(&terms, WIDTH, high, 1);
        let dividend = x.times(scale).offset(step);
        for (factor, shift) in (1..64).flat_map(|factor| (0..4).map(move |shift| (factor, shift))) {
            let divisor = (64_u64 << shift).div_ceil(factor);
            for quotient in quotients(&dividend, factor, shift) {
                quotient.checked(&x);
                for divisor in [divisor, 2 * divisor, (128_u64 << shift).div_ceil(64 + factor)] {
                    dividend.minus(&quotient.times(divisor)).checked(&x);
                }
            }
        }
    }
}

#[test]
fn every_comparison_of_a_product_keeps_its_meaning() {
    let terms = Terms::new();
    let x = Traced::variable(&terms, 6, 63, 1);
    for (factor, step, count) in
        (1..64).flat_map(|factor| [(factor, 0, 0), (factor, 0, 1), (factor, 10, 0), (factor, 6, 2)])
    {
        let product = x.times(factor).offset(step).rotated(count);
        for bound in 0..64 {
            product.below(bound).checked(&x);
        }
    }
}

#[test]
fn the_reciprocals_of_compilers_become_divisions_and_their_neighbours_keep_their_meaning() {
    // The width, the divisor, whether it is signed, the places in `quotients`, the factor and the shift.
    type Recipe = (Width, u64, bool, &'static [usize], u64, u8);
    let recipes: [Recipe; 16] = [
        (8, 10, false, &[0, 7, 9], 205, 3),
        (8, 7, false, &[1], 37, 2),
        (8, 10, true, &[3, 4, 8], 103, 2),
        (16, 6, false, &[0, 7, 9], 0xaaab, 2),
        (16, 7, true, &[3, 4, 8], 0x4925, 1),
        (32, 6, false, &[0, 7, 9], 0xaaaa_aaab, 2),
        (32, 7, false, &[1], 0x2492_4925, 2),
        (32, 14, false, &[2], 0x9249_2493, 2),
        (32, 3, true, &[3, 4, 8], 0x5555_5556, 0),
        (32, 7, true, &[5, 6], 0x9249_2493, 2),
        (64, 10, false, &[0], 0xcccc_cccc_cccc_cccd, 3),
        (64, 7, false, &[1], 0x2492_4924_9249_2493, 2),
        (64, 1_000_000_007, false, &[0], 0x8970_5f31_12a2_8fe5, 29),
        (64, 3, true, &[3, 4], 0x5555_5555_5555_5556, 0),
        (64, 10, true, &[3, 4], 0x6666_6666_6666_6667, 2),
        (64, 15, true, &[5, 6], 0x8888_8888_8888_8889, 3),
    ];
    for (width, divisor, is_signed, places, factor, shift) in recipes {
        let terms = Terms::new();
        let x = Traced::variable(&terms, width, mask(width), divisor);
        let expected = if is_signed { Terms::srem } else { Terms::urem }(&terms, x.term, x.constant(divisor));
        for factor_used in factor - 1..=factor + 1 {
            for (place, quotient) in quotients(&x, factor_used, shift).iter().enumerate() {
                quotient.checked(&x);
                let remainder = x.minus(&quotient.times(divisor)).checked(&x);
                if factor_used == factor && places.contains(&place) {
                    assert_eq!(remainder, expected, "{divisor} at {width} bits, in way {place}");
                }
            }
        }
    }
}

#[test]
fn a_short_reciprocal_is_a_division_just_as_far_as_it_is_exact() {
    for (high, is_exact) in [(1028, true), (1029, false)] {
        let terms = Terms::new();
        let x = Traced::variable(&terms, 32, high, 10);
        let quotient = x.times(205).lshr(11).checked(&x);
        let is_recovered = terms.post_order(&[quotient]).contains(&x.constant(10));
        assert_eq!(is_recovered, is_exact);
    }
}

#[test]
fn a_test_of_divisibility_becomes_a_remainder() {
    for (width, inverse) in [(16, 0xaaab), (32, 0xaaaa_aaab), (64, 0xaaaa_aaaa_aaaa_aaab)] {
        for count in 0..3 {
            let (terms, divisor) = (Terms::new(), 3 << count);
            let x = Traced::variable(&terms, width, mask(width), divisor);
            let test = x.times(inverse).rotated(count).below(mask(width) / divisor + 1).checked(&x);
            assert_eq!(test, terms.eq(terms.urem(x.term, x.constant(divisor)), x.constant(0)));
        }
    }
}

#[test]
fn a_quotient_and_its_remainder_make_the_dividend_again() {
    let terms = Terms::new();
    let [x, y, z] = ["x", "y", "z"].map(|name| terms.zero_extend(terms.declare(Variable::new(name, 30)), 64));
    let (dividend, divisor) = (terms.add(terms.add(x, y), z), terms.constant(64, 1000));
    let whole = terms.mul(terms.udiv(dividend, divisor), divisor);
    assert_eq!(terms.add(whole, terms.urem(dividend, divisor)), dividend);
}

#[test]
fn two_quotients_or_remainders_compare_as_their_values_do() {
    let terms = Terms::new();
    let [x, y] = [("x", 6), ("y", 5)].map(|(name, width)| terms.declare(Variable::new(name, width)));
    type Part = (fn(&Terms, Term, Term) -> Term, fn(u64, u64) -> u64);
    let parts: [Part; 2] = [(Terms::udiv, u64::wrapping_div), (Terms::urem, u64::wrapping_rem)];
    for (build, calculate) in parts {
        for (divisors, kept) in [([3, 3], 16), ([7, 7], 16), ([7, 5], 16), ([11, 11], 2), ([3, 3], 4)] {
            let part = |of, divisor| {
                terms.extract(build(&terms, terms.zero_extend(of, 16), terms.constant(16, divisor)), 0, kept)
            };
            let is_less = terms.ult(part(x, divisors[0]), part(y, divisors[1]));
            for (a, b) in (0..64).flat_map(|a| (0..32).map(move |b| (a, b))) {
                let expected =
                    calculate(a, divisors[0]) & mask(kept) < calculate(b, divisors[1]) & mask(kept);
                let found = terms.evaluate(is_less, &|var| if terms.var(var) == x { a } else { b });
                assert_eq!(found, u64::from(expected), "{a} and {b} by {divisors:?}, in {kept} bits");
            }
        }
    }
}
