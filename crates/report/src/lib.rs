//! answers as text and JSON
