//! Rust's test harness.
//!
//! Its own thread starts a thread for each test, waits for their results on a channel, and prints them. To try that
//! channel in every order would take far longer than most tests do. So the harness has its turn at once when a test's
//! thread starts or ends, and at no other time while one runs. The tests still take turns among themselves in every order.

use surely_machine::ThreadId;

use crate::guest::Guest;
use crate::kernel::tasks::{FIRST, Tasks};

/// What the first thread does, if it is the harness's and some test is running.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Harness {
    tests: Vec<ThreadId>,
    has_turn: bool,
}

impl Harness {
    pub fn start_test(&mut self, guest: &Guest, thread: ThreadId) {
        guest.linux.rely_on("The test harness's own thread has no part in whether a test passes.");
        self.tests.push(thread);
        self.has_turn = true;
    }

    /// Whether a thread is the harness's, and so races with no other.
    pub fn owns(&self, thread: ThreadId) -> bool {
        thread == FIRST && !self.tests.is_empty()
    }

    pub fn is_waiting(&self) -> bool {
        self.owns(FIRST) && !self.has_turn
    }

    /// Of some threads that can run, keeps those that may.
    pub fn restrict(&self, threads: &mut Vec<ThreadId>) {
        if self.owns(FIRST) && threads.contains(&FIRST) && threads.len() > 1 {
            threads.retain(|&it| (it == FIRST) == self.has_turn);
        }
    }
}

/// After each step. Tells whether that has ended a test.
pub(crate) fn pass_turn(tasks: &mut Tasks) -> bool {
    let Tasks { harness, threads, .. } = tasks;
    let count = harness.tests.len();
    harness.tests.retain(|test| threads.contains_key(test));
    let can_run = threads.get(&FIRST).is_some_and(|first| first.is_runnable());
    harness.has_turn =
        can_run && !harness.tests.is_empty() && (harness.has_turn || harness.tests.len() < count);
    harness.tests.len() < count
}

/// Whether the harness itself is at work.
pub(crate) fn is_running(guest: &Guest, tasks: &Tasks) -> bool {
    if !guest.linux.settings.is_scheduled || tasks.current != FIRST {
        return false;
    }
    // Where no thread can be made, a closure runs the test itself on the first.
    let mut callers = guest.linux.objects.names_of_callers(guest.machine);
    let own = callers.find(|name| name.starts_with("test::"));
    // Other programs have a namespace of that name too.
    let own = own.filter(|_| callers.any(|name| name.starts_with("test::test_main_static")));
    own.is_some_and(|name| {
        ["test::run_test", "test::console::"].iter().any(|it| name.starts_with(it))
            && !name.contains("closure")
    })
}

/// Whether the harness is at work, and has no use for the time: it only prints how long tests take, and no goal is in
/// that. To reckon with a time that is luck would take longer than the tests.
pub(crate) fn needs_no_time(guest: &Guest, tasks: &Tasks) -> bool {
    let needs_none = is_running(guest, tasks) && guest.linux.script().texts_to_print().next().is_none();
    if needs_none {
        guest.linux.rely_on("The test harness ends the same whatever times it prints.");
    }
    needs_none
}
