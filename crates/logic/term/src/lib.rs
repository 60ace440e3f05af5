//! Shared bit-vector terms: normal forms, ranges, evaluation and SMT-LIB.
//!
//! Internal to `surely`.
//!
//! # Invariants
//! - Equal nodes are one [`Term`], and a term's operands are older than it.
//! - Builders have SMT-LIB's semantics, and are exact for every assignment that keeps each variable
//!   in its [`Domain`]. They promise nothing about other assignments, so whoever solves, evaluates
//!   or substitutes must respect the domains.
//! - A term whose range or known bits leave one value is a constant.
//! - Nothing recurses on the depth of a term.
//! - Operands of different widths are a bug in the caller, and panic.
//!
//! ```
//! use surely_term::{Domain, Terms, Variable};
//!
//! let terms = Terms::new();
//! let window = Domain { low: 0x7000_0000, high: 0x7fff_0000, alignment: 4 };
//! let stack = terms.declare(Variable::new("stack", 64).within(window));
//! let index = terms.declare(Variable::new("index", 8));
//!
//! let slot = terms.add(stack, terms.zero_extend(index, 64));
//! let in_bounds = terms.ult(slot, terms.add_constant(stack, 16));
//! assert_eq!(in_bounds, terms.ult(index, terms.constant(8, 16)));
//! assert_eq!(terms.evaluate(in_bounds, &|var| terms.variable(var).typical), 1);
//! ```

mod build;
mod evaluate;
mod facts;
mod key;
mod node;
mod number;
mod scratch;
mod smtlib;
mod substitute;
mod terms;
mod variable;
mod walk;

pub use build::Unary;
pub use evaluate::Evaluator;
pub use facts::{KnownBits, Range, SignedRange};
pub use key::Key;
pub use node::{BinaryOp, Node, Term};
pub use number::{Width, inverse, mask, signed};
pub use scratch::ScratchMap;
pub use smtlib::SmtLib;
pub use substitute::Substitution;
pub use terms::Terms;
pub use variable::{Domain, Tags, Var, Variable};
