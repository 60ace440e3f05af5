//! questions as data, and problem files
