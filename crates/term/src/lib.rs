//! shared bit-vector terms
