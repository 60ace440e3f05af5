//! Arithmetic against LLVM's, and terms against the arithmetic.
//!
//! NaN payloads and the like are each architecture's own, so the lifters' oracles test those.

mod generate;
mod reference;
mod terms;
