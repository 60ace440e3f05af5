//! a path's registers and memory
