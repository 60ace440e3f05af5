//! A path's registers and memory: step, fork, merge. Internal to `surely`.
//!
//! - A [`Machine`] stands for all the runs that satisfy its facts, and those facts are satisfiable.
//! - Numbers and pointers (a [`Base`] plus a constant) never touch the term table.
//! - An operation that must tell its runs apart returns [`Stop::Fork`] before it changes anything. Both
//!   sides then start it again, so code that branches on symbolic values reads like code that does not.
//! - No run is dropped silently: whatever cannot go on is a [`Stop`].
//!
//! ```
//! use surely_machine::{Address, Base, Value};
//!
//! let address = Address { base: Base::ABSOLUTE, offset: 0x1000 };
//! assert_eq!(Value::from(address), Value::Number(0x1000));
//! ```

mod access;
mod base;
mod calculate;
mod choices;
mod code;
mod decide;
mod difference;
mod exact;
mod execute;
mod float;
mod journal;
mod locate;
mod machine;
mod memo;
mod memory;
mod native;
mod origin;
mod recent;
mod sketch;
mod stances;
mod step;
mod stop;
mod summaries;
mod system;
mod tags;
mod unspecified;
mod value;
mod world;

pub use base::{Base, Bases, Cluster, History, Placement, RegionKind, Tie};
pub use code::{File, Hook};
pub use difference::{Difference, Location};
pub use execute::Event;
pub use journal::{Anchors, Frame, Frames, Journal, Subject};
pub use machine::{Bookmark, Call, Machine};
pub use memory::{Access, Backdrop, Content, Memory, PAGE, Segment, Usage};
pub use origin::{Occurrence, Origin, Quantity, Setting};
pub use stances::Stances;
pub use step::{Feedback, Precision, Step};
pub use stop::{Fault, Fork, Stop};
pub use summaries::{Rejection, Summaries};
pub use system::{Outcome, Path, System};
pub use tags::{BASE, INPUT, LUCK, UNSPECIFIED, tag, variable_tag};
pub use value::{Address, Unknown, Value};
pub use world::{Engine, World};
