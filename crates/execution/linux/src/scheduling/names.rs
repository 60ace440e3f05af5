//! The names of threads, processes and timers, which are the same in every schedule.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_machine::ThreadId;

#[derive(Default)]
pub(crate) struct Names(Mutex<FxHashMap<(ThreadId, u32), ThreadId>>);

impl Names {
    /// The name of what a thread has started as its so-manieth.
    pub fn of(&self, parent: ThreadId, number: u32) -> ThreadId {
        let mut all = self.0.lock();
        let next = ThreadId(all.len() as u32 + 1);
        *all.entry((parent, number)).or_insert(next)
    }

    /// Who has started something, and as which.
    pub fn birth(&self, id: ThreadId) -> Option<(ThreadId, u32)> {
        self.0.lock().iter().find_map(|(&birth, &name)| (name == id).then_some(birth))
    }
}
