//! executable files and their symbols
