//! Whole programs with their luck pinned, against the same programs on the real kernel.

mod debian;
mod kernel;
mod numbers;
mod run;
