//! a user's expressions and effects, run on a machine
