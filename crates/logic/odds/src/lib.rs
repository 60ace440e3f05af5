//! How much of the luck a trigger works with, which trigger does best, and the condition in words.
//!
//! Internal to `surely`.
//!
//! The runs on a trigger become a circuit over the bits of luck that they read. A decision diagram counts
//! its solutions if it stays small; else the circuit is run on all its inputs, or on a seeded sample.
//!
//! # Invariants
//! - Luck is uniform over the assignments that keep to every domain and premise, and are not excluded. The
//!   one exception: an address of which only low bits are read has them uniform, since the ends of its
//!   window are an estimate.
//! - A run that is not known to hit or miss counts against the lower bound and for the upper one.
//! - Work is counted in steps, never in time, so the same calls give the same answers.
//!
//! ```
//! use surely_odds::{Counter, Outcomes, Method, phrase};
//! use surely_solver::{Interrupt, Model, NoPremises};
//! use surely_term::{Tags, Term, Terms, Variable};
//!
//! const LUCK: Tags = Tags(8);
//! let terms = Terms::new();
//! let die = terms.declare(Variable::new("die", 8).tagged(LUCK));
//! let hits = terms.ult(die, terms.constant(8, 64));
//! let outcomes = Outcomes { hits, misses: terms.not(hits), excluded: Term::FALSE };
//!
//! let interrupt = Interrupt::new();
//! let mut counter = Counter::new(&terms, &NoPremises, LUCK, &interrupt);
//! let odds = counter.odds(outcomes, &Model::default())?;
//! assert_eq!((odds.low, odds.high, odds.method), (0.25, 0.25, Method::Exact));
//! assert_eq!(phrase(&terms, hits).as_deref(), Some("die < 64"));
//! # Ok::<(), surely_solver::GaveUp>(())
//! ```

mod best;
mod bounds;
mod counter;
mod diagram;
mod order;
mod phrase;
mod shape;
mod simulate;
mod space;

pub use best::Ranking;
pub use bounds::{CONFIDENCE, Method, Odds};
pub use counter::{Counter, Outcomes};
pub use phrase::{Label, Notation, phrase, show};

type Result<T, E = surely_solver::GaveUp> = std::result::Result<T, E>;
