//! code that starts from a described state, with no operating system
