//! A path's registers and memory: step, fork, merge. Internal to `surely`.
//!
//! - A [`Machine`] stands for all the runs that satisfy its constraints, and those constraints are satisfiable.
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

mod abstraction;
mod access;
mod choices;
mod clobber;
mod concolic;
mod concretize;
mod concurrency;
mod context;
mod cpu;
mod decide;
mod execute;
mod float;
mod indeterminate;
mod jit;
mod machine;
mod memory;
mod merge;
mod resolve;
mod shadow;
mod simplify;
mod step;
mod stop;
mod system;
mod trace;
mod valuation;
mod value;
mod walks;

use stop::Result;

pub use abstraction::{
    Abstracting, Abstraction, Abstractions, begin_abstraction, distance_bounds, duration_bounds,
    is_of_hashes, lost_value, refutation, stand_in,
};
pub use clobber::Clobbered;
pub use concolic::{Concolic, Decision, Moment};
pub use concurrency::{
    AccessLog, Allowance, Digester, Effect, Footprint, MemoryDigests, Move, Position, Race, Races, Ready,
    Resource, Scheduler, Situation, Span, Switch, ThreadId, Touch,
};
pub use context::World;
pub use context::base::{Arena, Base, Bases, Cluster, Fill, History, Placement, RegionKind, Tie};
pub use context::code::{File, Hook};
pub use context::earlier::EarlierBlocks;
pub use context::engine::Engine;
pub use context::origin::{Occurrence, Origin, Quantity, Setting};
pub use context::provenance::{Frame, Frames, Provenance, Subject};
pub use context::spacing::Spacing;
pub use context::stances::Stances;
pub use context::summaries::{Rejection, Summaries};
pub use context::tags::{ABSTRACT, BASE, INPUT, LUCK, UNSPECIFIED, tag, variable_tag};
pub use context::task_ids::origin_of_id;
pub use cpu::{Call, FrameOffsets};
pub use execute::Event;
pub use machine::{Checkpoint, Machine};
pub use memory::{Access, Baseline, Bytes, Content, Memory, PAGE, PageTable, Regions, Segment, Usage};
pub use merge::{Difference, Location};
pub use shadow::{GRANULE, SHADOW_MARGIN, SHADOW_OFFSET};
pub use simplify::Subset;
pub use step::{Feedback, Precision, Step};
pub use stop::{Fault, Fork, Stop};
pub use system::{Outcome, Path, SearchedInput, System};
pub use trace::{Probe, ProbeKind, Record, Trace, TracedBlock};
pub use valuation::{Choice, Choices, Valuation};
pub use value::{Address, Unknown, Value};
pub use walks::{Intent, Walks};
