//! The reports, on campaigns that no analysis has made.

mod browser;
mod json;
mod page;
mod sample;
mod sarif;
mod sources;
mod table;
