//! Satisfiability and ∃∀ over bit-vector terms.
//!
//! Internal to `surely`.
//!
//! A query goes through ever dearer methods, and stops at the first that settles it: the values that
//! each term is known to have, the witness that the path carries, small changes to that witness, a cache,
//! and last a circuit of just the constraints that bear on the question. A circuit with few inputs is run
//! on them all. Any other goes to CaDiCaL, which gets help from algebra or enumeration if it stalls.
//! ∃∀ is guided by counterexamples.
//!
//! # Invariants
//! - [`Constraints`] are satisfiable, and carry a witness.
//! - Every [`Model`] that is handed out keeps each variable in its domain, and meets the [`Premises`] of the
//!   address bases in the query.
//! - An answer is exact. A query that is cut short gives [`GaveUp`], never a guess.
//! - The same calls on a new [`Solver`] give the same answers: nothing depends on the clock.
//! - Nothing recurses on the depth of a term or the length of a path, beyond a small fixed bound.
//!
//! ```
//! use std::sync::Arc;
//! use surely_solver::{Budget, Interrupt, NoPremises, Quantified, Solver};
//! use surely_term::{Tags, Term, Terms, Variable};
//!
//! const LUCK: Tags = Tags(1);
//! let terms = Arc::new(Terms::new());
//! let factor = terms.declare(Variable::new("factor", 32));
//! let offset = terms.declare(Variable::new("offset", 32));
//! let random = terms.declare(Variable::new("random", 32).tagged(LUCK));
//! let body = terms.eq(terms.add(terms.mul(factor, random), offset), terms.constant(32, 12345));
//!
//! let mut solver = Solver::new(terms.clone(), Arc::new(NoPremises), Interrupt::new());
//! let question = Quantified { universal: LUCK, assumption: Term::TRUE, body };
//! let trigger = solver.exists_forall(&question, Budget::UNLIMITED)?.expect("a zero factor cancels the luck");
//! assert_eq!(trigger.evaluate(&terms, factor), 0);
//! assert!(solver.confirm(&question, &trigger, Budget::UNLIMITED)?);
//! # Ok::<(), surely_solver::GaveUp>(())
//! ```

mod blast;
mod bounds;
mod conjuncts;
mod constraints;
mod cross_check;
mod effort;
mod find;
mod index;
mod join;
mod list;
mod model;
mod number;
mod premises;
mod quantified;
mod query;
mod repair;
mod restriction;
mod simplify;
mod solver;
mod stopwatch;
mod tables;
mod tape;
mod values;

pub use blast::{Bit, Circuit, Gate};
pub use conjuncts::DisjointSets;
pub use constraints::Constraints;
pub use cross_check::CrossChecker;
pub use effort::{Budget, GaveUp, Interrupt, Stats};
pub use join::Joined;
pub use model::Model;
pub use number::draw;
pub use premises::{NoPremises, Premises};
pub use quantified::Quantified;
pub use simplify::{Supposition, is_unary};
pub use solver::{Solver, Split};
pub use stopwatch::{Lap, Stopwatch};

/// A map whose clones share their structure, and whose order is the same in every run.
type SharedMap<K, V> =
    imbl::GenericHashMap<K, V, rustc_hash::FxBuildHasher, imbl::shared_ptr::DefaultSharedPtr>;
