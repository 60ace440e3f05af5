//! Binsec/RSE set-ups as problems
