//! Real runs of `threads.c`: deadlocks, children, and forced schedules.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use surely_image::Image;
use surely_model::crash::Frame;
use surely_model::schedule::TurnEnd::{Blocked, Ended, Preempted, PreemptedWithin, Signalled};
use surely_model::schedule::{Forced, Point, Schedule, Turn, TurnEnd};
use surely_model::{Error, Input, Problem, Reach, Tally};
use surely_replay::{force, replay};
use tempfile::TempDir;

const RUNS: u64 = 20;
const WAITS: TurnEnd = Blocked(None);
const SIGALRM: u8 = 14;

struct Subject {
    path: PathBuf,
    _folder: TempDir,
}

impl Subject {
    fn compile(compiler: &str, flag: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (path, source) =
            (folder.path().join("threads"), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/threads.c"));
        let status = Command::new(compiler).args(["-O1", "-pthread", flag, source, "-o"]).arg(&path).status();
        assert!(status.unwrap_or_else(|error| panic!("this test needs {compiler}: {error}")).success());
        Self { path, _folder: folder }
    }

    fn native() -> Self {
        Self::compile("gcc", "-pie")
    }

    fn problem(&self, input: char, goal: &str, seconds: f64) -> Problem {
        let (input, goals) = (Input::given(input.to_string()), vec![Reach::new(goal.parse().unwrap())]);
        let mut problem = Problem { program: self.path.clone(), input, goals, ..Problem::default() };
        problem.limits.timeout = Some(Duration::from_secs_f64(seconds));
        problem
    }

    fn run(&self, input: char, goal: &str, seconds: f64) -> Tally {
        replay(&self.problem(input, goal, seconds), None, 1, &false.into()).unwrap()
    }

    fn hitting(&self, inputs: &str, goal: &str) -> String {
        inputs.chars().filter(|&input| self.run(input, goal, 60.0).hits == 1).collect()
    }

    fn force(&self, input: char, goal: &str, schedule: &Schedule, runs: u64) -> Forced {
        force(&self.problem(input, goal, 60.0), schedule, runs, &false.into()).unwrap()
    }

    #[track_caller]
    fn assert_always(&self, input: char, goal: &str, schedule: &Schedule) {
        let Forced { tally, first_departure, .. } = self.force(input, goal, schedule, RUNS);
        assert_eq!((tally.hits, first_departure), (RUNS, None));
    }

    /// The start of a function of the program, or else of its C library.
    fn point(&self, function: &str, visit: u64) -> Point {
        let library = Command::new("gcc").arg("-print-file-name=libc.so.6").output().unwrap().stdout;
        let files = [self.path.clone(), String::from_utf8(library).unwrap().trim().into()];
        let found = files.iter().find_map(|path| {
            let image = Image::read(path).unwrap();
            let address =
                image.symbols_named(function).iter().map(|it| it.address).find(|&it| image.is_code(it))?;
            Some((path.file_name()?.to_str()?.to_owned(), address))
        });
        let (module, address) = found.unwrap();
        Point { instruction: Frame { module, address, ..Frame::default() }, visit, caller: None }
    }

    fn before(&self, function: &str, visit: u64) -> TurnEnd {
        Preempted(self.point(function, visit))
    }
}

fn schedule(turns: impl IntoIterator<Item = (usize, TurnEnd)>) -> Schedule {
    Schedule {
        turns: turns.into_iter().map(|(thread, end)| Turn { thread, end }).collect(),
        ..Schedule::default()
    }
}

fn every_processor() -> impl Iterator<Item = Subject> {
    let builds = [("gcc", "-pie"), ("i686-linux-gnu-gcc", "-static"), ("aarch64-linux-gnu-gcc", "-static")];
    builds.into_iter().map(|(compiler, flag)| Subject::compile(compiler, flag))
}

#[test]
fn a_run_that_waits_for_ever_is_a_deadlock() {
    for subject in every_processor() {
        assert_eq!(subject.hitting("-u12345678", "deadlock"), "12345678");
    }
}

#[test]
fn a_spinner_a_sleeper_or_a_pending_timer_is_no_deadlock() {
    for subject in every_processor() {
        for input in "sdmprPc".chars() {
            assert_eq!(subject.run(input, "deadlock", 0.4).timeouts, 1, "{input}");
        }
    }
}

#[test]
fn a_place_counts_in_any_process_and_an_ending_only_in_the_first() {
    let subject = Subject::native();
    assert_eq!(subject.hitting("eyK", "target"), "e");
    assert_eq!(subject.hitting("xkK", "exit:5"), "x");
    assert_eq!(subject.hitting("xkK", "crash"), "k");
    assert_eq!(subject.hitting("KZe", "exit:0"), "KZe");
}

#[test]
fn an_update_is_lost_at_just_the_visit_that_is_named() {
    for flag in ["-pie", "-no-pie", "-static"] {
        let subject = Subject::compile("gcc", flag);
        let whole = schedule([(0, WAITS), (2, Ended), (1, Ended), (0, Ended)]);
        subject.assert_always('u', "exit:6", &whole);
        let lost = schedule([(0, WAITS), (1, subject.before("mark", 2)), (2, Ended), (1, Ended)]);
        subject.assert_always('u', "exit:3", &lost);
        let (first, last) = (subject.before("mark", 1), subject.before("mark", 3));
        let twice =
            schedule([(0, WAITS), (1, first.clone()), (2, last), (1, subject.before("mark", 2)), (2, Ended)]);
        subject.assert_always('u', "exit:3", &twice);
        let late = schedule([(0, WAITS), (1, subject.before("mark", 2)), (2, first), (1, Ended), (2, Ended)]);
        subject.assert_always('u', "exit:4", &late);
    }
}

#[test]
fn an_update_is_lost_within_one_instruction_unless_it_is_locked() {
    let subject = Subject::native();
    let within = |function| [(0, WAITS), (1, PreemptedWithin(subject.point(function, 1))), (2, Ended)];
    for function in ["add_in_one", "add_global"] {
        subject.assert_always('i', "exit:3", &schedule(within(function)));
        subject.assert_always('i', "exit:3", &schedule(within(function).into_iter().chain([(1, Ended)])));
    }
    // The second thread must not see the first one's pending store.
    let unseen = [(0, WAITS), (1, PreemptedWithin(subject.point("add_in_one", 1)))];
    let then = [(2, PreemptedWithin(subject.point("add_global", 1))), (1, Ended), (2, Ended)];
    subject.assert_always('i', "exit:3", &schedule(unseen.into_iter().chain(then)));
    let locked = subject.force('i', "exit:3", &schedule(within("add_locked")), 1);
    assert!(locked.first_departure.unwrap().contains("cannot be split"));
}

#[test]
fn locks_in_opposite_orders_deadlock_at_a_library_call() {
    let subject = Subject::native();
    let crossed =
        schedule([(0, WAITS), (1, subject.before("pthread_mutex_lock", 2)), (2, WAITS), (1, WAITS)]);
    subject.assert_always('o', "deadlock", &crossed);
    let Forced { tally, departures, .. } = subject.force('o', "exit:0", &crossed, 1);
    assert_eq!((tally.hits, tally.timeouts, departures), (0, 0, 0));
}

#[test]
fn the_schedule_picks_which_waiter_gets_a_lock() {
    let subject = Subject::native();
    let queue = [(0, WAITS), (1, subject.before("mark", 1)), (2, WAITS), (3, WAITS), (1, Ended)];
    let then = |first, second| schedule(queue.iter().cloned().chain([(first, Ended), (second, Ended)]));
    subject.assert_always('w', "exit:27", &then(2, 3));
    subject.assert_always('w', "exit:30", &then(3, 2));
}

#[test]
fn the_shortest_sleep_ends_a_turn() {
    let subject = Subject::native();
    subject.assert_always('z', "exit:0", &schedule([(0, WAITS), (0, Ended)]));
    subject.assert_always('z', "exit:1", &schedule([(0, WAITS), (1, Ended), (0, Ended)]));
}

#[test]
fn the_first_thread_may_end_before_the_others() {
    Subject::native().assert_always('Z', "exit:0", &schedule([(0, Ended), (1, Ended)]));
}

#[test]
fn processes_take_turns_as_threads_do() {
    let subject = Subject::native();
    subject.assert_always('f', "exit:0", &schedule([(0, WAITS), (1, Ended), (0, Ended)]));
    subject.assert_always('f', "exit:1", &schedule([(0, subject.before("mark", 1)), (1, Ended), (0, Ended)]));
    subject.assert_always('y', "exit:3", &schedule([(0, WAITS), (1, Ended), (0, Ended)]));
    let again = schedule([(0, WAITS), (1, subject.before("target", 1)), (0, WAITS), (1, Ended), (0, Ended)]);
    subject.assert_always('e', "exit:0", &again);
}

#[test]
fn a_sleep_that_an_ignored_signal_restarts_ends_only_one_turn() {
    let turns = [(0, WAITS), (1, Ended), (0, WAITS), (2, Ended), (0, Ended)];
    Subject::native().assert_always('g', "exit:0", &schedule(turns));
}

#[test]
fn a_signal_arrives_once_and_at_its_point() {
    let subject = Subject::native();
    let signalled = schedule([(0, Signalled { signal: SIGALRM, at: subject.point("mark", 2) }), (0, Ended)]);
    // The handler's update is lost, whether the real signal comes later or earlier.
    subject.assert_always('a', "exit:3", &signalled);
    subject.assert_always('E', "exit:3", &signalled);
}

#[test]
fn a_stall_holds_the_run_up() {
    let subject = Subject::native();
    let stalled =
        Schedule { stall: Some(Duration::from_millis(300)), ..schedule([(0, subject.before("mark", 1))]) };
    assert_eq!(subject.force('t', "exit:1", &stalled, 2).tally.hits, 2);
}

#[test]
fn a_run_that_departs_says_how_and_goes_on_freely() {
    let subject = Subject::native();
    for (turns, how) in [
        (vec![(1, Ended)], "in turn 1, thread 1 should run to the end, but it had not been started"),
        (vec![(0, Ended)], "but it was waiting for another thread"),
        (
            vec![(0, WAITS), (1, subject.before("mark", 2))],
            "in turn 2, thread 1 should make visit 2 to threads+0x",
        ),
        (vec![(0, WAITS), (1, WAITS)], "but it exited first"),
        (vec![(0, WAITS), (1, Ended), (2, Ended), (3, Ended), (0, WAITS)], "but the run was over"),
    ] {
        let Forced { tally, departures, first_departure, .. } =
            subject.force('w', "exit:nonzero", &schedule(turns), 2);
        assert_eq!((tally.hits, departures), (2, 2), "{how}");
        assert!(first_departure.as_ref().unwrap().contains(how), "{first_departure:?}");
    }
    let spinning = schedule([(0, WAITS), (1, WAITS)]);
    let forced = force(&subject.problem('s', "exit:0", 0.3), &spinning, 1, &false.into()).unwrap();
    assert!(forced.first_departure.unwrap().ends_with("but time ran out"));
}

#[test]
fn a_schedule_is_refused_on_another_processor() {
    let subject = Subject::compile("i686-linux-gnu-gcc", "-static");
    let refusal = force(&subject.problem('u', "crash", 60.0), &Schedule::default(), 1, &false.into());
    assert!(matches!(refusal, Err(Error::InvalidSetting(why)) if why.contains("x86-64")));
}
