//! The ways to give values to the variables of one source.

use std::hash::{BuildHasher, Hash};

use fastrand::Rng;
use rustc_hash::FxBuildHasher;
use surely_model::Source;
use surely_solver::draw;
use surely_term::Variable;

use super::Choices;
use crate::{Origin, Quantity, Setting};

const DAY: u64 = 86_400;
/// From 1970 to 2099, every fourth year begins this many days after the last such.
const FOUR_YEARS: u64 = 1461 * DAY;

/// How the variables of a source get their values. Each depends on the variable's key, and not on when it is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The least: zeros, no stall, no variable set; and addresses that follow one another.
    Typical,
    /// The greatest.
    Greatest,
    /// Any value with the same chance, by this seed. But the text of a variable is short.
    Uniform(u64),
    /// Each is at an end of its range or next to one, or else anywhere, by this seed.
    Edges(u64),
    /// As [`Uniform`](Self::Uniform), but clocks start in the last second of an hour, a day or a year.
    Midnight(u64),
}

impl Choice {
    /// The luck of a run in which nothing unusual happens.
    pub fn ordinary(seed: u64) -> Choices {
        let mut choices = [Self::Typical; _];
        for source in [Source::Canary, Source::Random, Source::Pid] {
            choices[source as usize] = Self::Uniform(seed);
        }
        choices
    }

    /// Random numbers for one thing that is chosen.
    pub(super) fn rng(self, subject: impl Hash) -> Rng {
        let (Self::Uniform(seed) | Self::Edges(seed) | Self::Midnight(seed)) = self else {
            return Rng::with_seed(FxBuildHasher.hash_one(subject));
        };
        Rng::with_seed(FxBuildHasher.hash_one(subject) ^ Rng::with_seed(seed).u64(..))
    }

    pub(super) fn value(self, variable: &Variable) -> u64 {
        if self == Self::Typical {
            return variable.typical;
        }
        let (domain, origin) = (variable.domain, variable.key.get::<Origin>());
        if let Some(Quantity::Environment(name, Setting::Byte(index))) = origin.map(|it| &it.quantity) {
            return self.letter(name, *index).into();
        }
        let (mut rng, step) = (self.rng(&variable.key), 1 << domain.alignment);
        let any = draw(&mut rng, domain);
        match self {
            Self::Greatest => domain.high,
            Self::Edges(_) => {
                [domain.low, domain.low, domain.high, domain.high, domain.low + step, domain.high - step, any]
                    [rng.usize(..7)]
            }
            // Of all that time decides, only the start of a clock cannot be zero.
            Self::Midnight(_) if origin.is_some_and(|it| it.source == Source::Time) && domain.low > 0 => {
                let ends =
                    [FOUR_YEARS, FOUR_YEARS, DAY, 3600, 60].map(|unit| (any / unit * unit).wrapping_sub(1));
                ends.into_iter().skip(rng.usize(..4)).find(|&it| domain.contains(it)).unwrap_or(any)
            }
            _ => any,
        }
    }

    /// A byte of the value of an environment variable. Programs tell empty ones, numbers, words and long ones apart.
    fn letter(self, name: &str, index: u64) -> u8 {
        const LONG: u64 = 255;
        let mut rng = self.rng(name);
        let length = if self == Self::Greatest { LONG } else { [0, 1, 1, 2, 5, 40][rng.usize(..6)] };
        let letters = [b'1'..=b'1', b'0'..=b'9', b'a'..=b'z', 1..=u8::MAX][rng.usize(..4)].clone();
        if index < length { self.rng((name, index)).u8(letters) } else { 0 }
    }
}
