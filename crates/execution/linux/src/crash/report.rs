//! What is known of an error at the moment that it ends a run.

use std::sync::Arc;

use surely_machine::{Address, Usage, Value};
use surely_model::crash::Kind;

use crate::guest::{Ending, Guest};
use crate::objects::call_sites;

/// The most calls that are kept of where a block was allocated or freed.
const MOST_CALLS: usize = 16;

/// An address in each call that was under way, from the innermost.
pub(crate) type Trace = Arc<[Address]>;

/// An error that ends a run, and for which there may be no signal.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub kind: Kind,
    pub message: Option<String>,
    /// With what it was meant for, if that is known.
    pub access: Option<(Attempt, Option<Object>)>,
}

/// An access that is refused, or a pointer that cannot be freed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attempt {
    /// The first byte that is refused.
    pub address: Value,
    pub usage: Usage,
    pub size: Option<Value>,
    /// If it is a library's use of a whole range, where that starts.
    pub range_start: Option<Value>,
}

/// A heap block or a variable.
#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub start: Address,
    pub size: Value,
    pub name: Option<String>,
    pub allocated: Option<Trace>,
    pub freed: Option<Trace>,
}

impl Report {
    pub fn new(kind: Kind, message: &str) -> Self {
        Self { kind, message: Some(message.into()), access: None }
    }

    /// Ends the run as a sanitizer does.
    pub fn end(self, guest: &mut Guest) -> Ending {
        let kind = self.kind;
        guest.lifecycle.death.report = Some(self.into());
        Ending::Reported(kind)
    }
}

impl Attempt {
    /// The access that has just faulted.
    pub fn last(guest: &Guest) -> Option<Self> {
        let ((address, usage), machine) = (guest.machine.last_access()?, &*guest.machine);
        let range = guest.lifecycle.last_range.filter(|range| range.step == machine.steps());
        let own_size = (!machine.is_at_hook()).then(|| u64::from(machine.last_length()).into());
        Some(Self {
            address,
            usage,
            size: range.map(|it| it.length).or(own_size),
            range_start: range.map(|it| it.start),
        })
    }

    /// Its address in one of the machine's runs.
    pub fn example(&self, guest: &Guest) -> Address {
        let (base, offset) = guest.world.split(self.address);
        Address { base, offset: guest.machine.witness(guest.engine, offset) }
    }
}

impl Object {
    pub fn new(start: Address, size: Value) -> Self {
        Self { start, size, name: None, allocated: None, freed: None }
    }
}

/// The calls that are under way. Equal traces are shared, since a run may allocate millions of blocks.
pub(crate) fn trace(guest: &Guest) -> Trace {
    let sites: Vec<Address> = call_sites(guest.machine).take(MOST_CALLS).collect();
    let mut known = guest.linux.traces.lock();
    known.get(&sites[..]).cloned().unwrap_or_else(|| {
        let new = Trace::from(sites);
        known.insert(Arc::clone(&new));
        new
    })
}
