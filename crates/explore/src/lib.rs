//! the search from a question to a verdict
