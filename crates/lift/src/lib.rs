//! machine code to optimised blocks
