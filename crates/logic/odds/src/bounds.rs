//! From counts of runs to bounds on a chance.

use num_bigint::BigUint;
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};
use surely_term::Var;

/// The least chance that sampled bounds hold the truth.
pub const CONFIDENCE: f64 = 0.9999;

/// How runs were counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// All of them.
    Exact,
    /// This many, drawn at random.
    Sampled(u64),
}

/// Bounds on the chance of a hit.
#[derive(Clone, Debug, PartialEq)]
pub struct Odds {
    /// Is 1 only if every run hits.
    pub low: f64,
    /// Is 0 only if none does.
    pub high: f64,
    /// `1 - high`, without the loss of precision.
    pub least_miss: f64,
    /// The share of the counted runs whose fate is unknown.
    pub unknown: f64,
    /// How they were found.
    pub method: Method,
    /// The luck that may decide a run's fate, in order. No other does.
    pub deciding: Vec<Var>,
}

/// Numbers of runs. Those that neither hit nor miss are of unknown fate.
#[derive(Clone, Default)]
pub(crate) struct Tally<N = BigUint> {
    pub hits: N,
    pub misses: N,
    pub runs: N,
}

impl Odds {
    pub(crate) fn exact(Tally { hits, misses, runs }: &Tally, deciding: Vec<Var>) -> Self {
        if runs.is_zero() {
            return Self::new([0.0, 1.0, 0.0, 1.0], Method::Exact, deciding);
        }
        let share = |part: &BigUint| {
            BigRational::new_raw(part.clone().into(), runs.clone().into()).to_f64().unwrap_or_default()
        };
        // Rounding must not make a certainty of what is none.
        let low = if hits < runs { share(hits).min(1_f64.next_down()) } else { 1.0 };
        let high = if misses < runs { share(&(runs - misses)).max(f64::MIN_POSITIVE) } else { 0.0 };
        Self::new([low, high, share(misses), share(&(runs - hits - misses))], Method::Exact, deciding)
    }

    pub(crate) fn sampled(Tally { hits, misses, runs }: Tally<u64>, deciding: Vec<Var>) -> Self {
        let least_miss = least_chance(misses, runs);
        let unknown = (runs - hits - misses) as f64 / runs.max(1) as f64;
        let shares = [least_chance(hits, runs), 1.0 - least_miss, least_miss, unknown];
        Self::new(shares, Method::Sampled(runs), deciding)
    }

    /// From the hits, the misses and the number of some runs that were drawn uniformly.
    pub fn of_sample([hits, misses, runs]: [u64; 3], deciding: Vec<Var>) -> Self {
        Self::sampled(Tally { hits, misses, runs }, deciding)
    }

    fn new([low, high, least_miss, unknown]: [f64; 4], method: Method, mut deciding: Vec<Var>) -> Self {
        deciding.sort_unstable();
        deciding.dedup();
        Self { low, high, least_miss, unknown, method, deciding }
    }

    /// Whether the runs of unknown fate are few beside both the hits and the misses.
    pub fn is_settled(&self) -> bool {
        self.unknown <= self.low.min(self.least_miss) / 8.0
    }
}

/// The least chance of an event that is credible after it has come `times` in `trials`.
///
/// By the Chernoff bound, a chance `p` gives a share of `s > p` or more with a probability of at most
/// `exp(-trials * D)`, where `D` is the relative entropy of `s` to `p`. Each bound gets half of the risk.
fn least_chance(times: u64, trials: u64) -> f64 {
    if times == 0 {
        return 0.0;
    }
    let seen = times as f64 / trials as f64;
    let limit = (2.0 / (1.0 - CONFIDENCE)).ln() / trials as f64;
    let part = |seen: f64, chance: f64| if seen == 0.0 { 0.0 } else { seen * (seen / chance).ln() };
    let (mut too_low, mut credible) = (0.0, seen);
    for _ in 0..f64::MANTISSA_DIGITS {
        let chance = f64::midpoint(too_low, credible);
        let entropy = part(seen, chance) + part(1.0 - seen, 1.0 - chance);
        *(if entropy > limit { &mut too_low } else { &mut credible }) = chance;
    }
    too_low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sampled_bound_is_too_high_no_more_often_than_stated() {
        const TRIALS: u64 = 200;
        for chance in [0.001_f64, 0.02, 0.3, 0.5, 0.9, 0.99] {
            let (mut ways, mut risk) = (1.0, 0.0);
            for times in 0..=TRIALS {
                if least_chance(times, TRIALS) > chance {
                    risk += ways * chance.powi(times as i32) * (1.0 - chance).powi((TRIALS - times) as i32);
                }
                ways *= (TRIALS - times) as f64 / (times + 1) as f64;
            }
            assert!(risk <= (1.0 - CONFIDENCE) / 2.0, "{chance}: {risk}");
        }
        assert!(least_chance(5_000, 10_000) > 0.47);
    }
}
