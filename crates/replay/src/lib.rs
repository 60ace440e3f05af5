//! real runs of a program
