//! The machine against a plain model: numbers and arrays of bytes, one for each of many concrete runs.

mod arithmetic;
mod blocks;
mod flags;
mod jit;
mod memory;
mod runs;
mod valuation;
