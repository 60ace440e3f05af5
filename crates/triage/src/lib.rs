//! A fuzzer's crashes: found in its folders, stored as they are judged, grouped and ranked. Internal to
//! `surely`.

mod campaign;
mod finding;
mod kind;

pub use campaign::{Campaign, Crash, Group};
pub use finding::{Better, Finding, Frame, Rank, Replayed};
pub use kind::Kind;
