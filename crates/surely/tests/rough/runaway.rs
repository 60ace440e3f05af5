//! Whatever a program does, the limits end its search, undecided and with the reason.

use std::process::Command;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use surely::{Control, Goal, Progress, Question, Verdict};

use crate::support::{self, Program, Ran, X86_64};
use crate::{CAPS, capped, scenes};

const PATIENCE: Duration = Duration::from_secs(15);
const MEMORY: &str = "100M";
/// Half as much again, since a busy machine may wake the watchdog late.
const MOST_MEMORY: u64 = 150 << 20;

fn search(program: &Program, scene: &str, [option, limit]: [&str; 2]) -> (Ran, u64) {
    let problem = format!(
        "format = 1\nprogram = 'program'\narguments = '{scene}'\nsize = 16\ngoal = ['bug', 'print:never']"
    );
    capped(&["reach", &program.write("problem.toml", problem.as_bytes()), "--json", option, limit])
}

#[track_caller]
fn assert_stopped(ran: &Ran, what: &str, scene: &str) {
    assert_eq!(ran.status, Some(3), "{scene}: {ran:?}");
    let answer = ran.json();
    assert!(answer["verdict"] == "unknown" && answer["reasons"][0]["what"] == what, "{scene}: {answer}");
}

#[test]
fn endless_work_ends_at_the_timeout() {
    let program = scenes();
    for scene in ["loop", "recursion", "output", "factoring"] {
        assert_stopped(&search(&program, scene, ["--timeout", "1"]).0, "time ran out", scene);
    }
}

/// The library cannot end the process, so each long step has to heed the interrupt.
#[test]
fn long_steps_stop_by_themselves() {
    let program = scenes();
    for scene in ["floats", "fill-with-input"] {
        let question = Question::new(&program.path, Goal::Exit(42)).arguments([scene]).search(16);
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(question.timeout(Duration::from_secs(1)).ask()).is_ok());
        let answer = receiver.recv_timeout(PATIENCE).expect(scene).unwrap();
        assert_eq!(answer.reasons[0].what, "time ran out", "{scene}");
    }
}

#[test]
fn a_search_that_overruns_keeps_its_trigger() {
    const WELL_PAST_MAIN: u64 = 1_000_000;
    let program = scenes();
    // The search goes on into the loop, to look for a second arrival.
    let problem = "format = 1\nprogram = 'program'\narguments = 'loop'\nsize = 1\nlimits.timeout = 5\n\
                   goal = { at = 'touch', arrivals = 2 }\nassume = 'input == 0x5a'";
    let question = Question::from_file(program.write("problem.toml", problem.as_bytes())).unwrap();
    let overrun = Arc::new(OnceLock::new());
    let (awaited, kept, start) = (Arc::clone(&overrun), Arc::clone(&overrun), Instant::now());
    let stall = move |progress: Progress| {
        while progress.instructions > WELL_PAST_MAIN && awaited.get().is_none() && start.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    let control =
        Control::default().on_progress(stall).on_overrun(move |answer| drop(kept.set(answer.clone())));
    question.ask_with(&control).unwrap();
    let answer = overrun.get().expect("the overrun is noticed");
    assert_eq!((answer.verdict, &*answer.reasons[0].what), (Verdict::Reachable, "time ran out"));
    assert_eq!(answer.trigger.as_ref().unwrap().input(), [0x5a]);
}

#[test]
fn endless_growth_ends_near_the_limit_on_memory() {
    let program = scenes();
    for scene in ["small-blocks", "fill", "copy-unwritten", "grow", "pages"] {
        let (ran, peak) = search(&program, scene, ["--memory", MEMORY]);
        assert_stopped(&ran, "memory ran out", scene);
        assert!(peak < MOST_MEMORY, "{scene} took {peak} bytes");
    }
}

#[test]
fn the_part_of_a_long_input_that_is_never_read_costs_little() {
    let source = "#include \"case.h\"\nint main(void) { char c = 0; read(0, &c, 1); if (c == 7) bug(); }";
    let program = Program::from_source(source, X86_64, &[]);
    let (path, size) = (program.path.to_str().unwrap(), 1 << 20);
    let (ran, peak) = capped(&["reach", "--goal", "bug", "--size", &size.to_string(), "--json", "--", path]);
    let trigger = support::trigger(&ran.json()).unwrap();
    assert_eq!((trigger.len(), trigger[0]), (size, 7));
    assert!(peak < MOST_MEMORY, "it took {peak} bytes");
}

#[test]
fn a_step_that_cannot_be_interrupted_is_abandoned() {
    let program = scenes();
    let setup = "mem8388608[sp] = any;".repeat(1000);
    let problem = format!("format = 1\nprogram = 'program'\ngoal = 'bug'\nsetup = '{setup}'");
    let problem = program.write("problem.toml", problem.as_bytes());
    let (ran, peak) = capped(&["reach", &problem, "--json", "--memory", MEMORY]);
    assert_stopped(&ran, "memory ran out", "loading");
    assert!(peak < MOST_MEMORY, "it took {peak} bytes");
    assert_eq!(capped(&["reach", &problem, "--memory", MEMORY, "--expect", "robust"]).0.status, Some(1));
}

/// Triages one input. The peak is that of the command or a worker, as the kernel reports it after their end.
fn triage(program: &Program, options: &[&str]) -> (Ran, u64) {
    let (found, out, peak) =
        (program.scratch("found"), tempfile::tempdir().unwrap(), program.scratch("peak"));
    std::fs::create_dir_all(&found).unwrap();
    program.write("found/input", &[1; 16]);
    let arguments = ["triage", &found, "--out", out.path().to_str().unwrap(), "--json"];
    let command = program.command(&[&arguments, options].concat());
    let measure = "import resource, subprocess, sys; status = subprocess.call(sys.argv[2:]); \
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], 'w')); exit(status)";
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{CAPS}; exec /usr/bin/python3 -c \"$0\" \"$@\""), measure, &peak]);
    let ran = Ran::from(shell.arg(command.get_program()).args(command.get_args()));
    let kibibytes = std::fs::read_to_string(peak).unwrap_or_else(|_| panic!("this needs python3: {ran:?}"));
    (ran, kibibytes.trim().parse::<u64>().unwrap() << 10)
}

#[track_caller]
fn assert_row_stopped(ran: &Ran, what: &str) {
    let row = &ran.json()["crashes"][0];
    assert!(
        ran.status == Some(3) && row["rank"] == "undecided" && row["reasons"][0]["what"] == what,
        "{ran:?}"
    );
}

#[test]
fn triage_stops_an_input_that_runs_away() {
    let mut program = scenes();
    program.arguments = vec!["loop".into()];
    assert_row_stopped(&triage(&program, &["--timeout", "0.5"]).0, "time ran out");

    program.arguments = vec!["fill".into()];
    let (ran, peak) = triage(&program, &["--memory", MEMORY]);
    assert_row_stopped(&ran, "memory ran out");
    assert!(peak < MOST_MEMORY, "it took {peak} bytes");
}

#[test]
fn triage_abandons_a_step_that_cannot_be_interrupted() {
    let mut program = scenes();
    program.arguments = vec!["loop".into()];
    let assumption = "touch: mem2097152[sp - 0x200000] != mem2097152[sp - 0x300000]";
    let (ran, peak) = triage(&program, &["--memory", MEMORY, "--assume", assumption]);
    assert_row_stopped(&ran, "memory ran out");
    assert!(peak < MOST_MEMORY, "it took {peak} bytes");
}

#[test]
fn triage_stops_a_program_that_runs_away_before_it_reads() {
    let source =
        "#include \"case.h\"\nint main(void) { for (;;) touch(memset(malloc(1 << 20), 1, 1 << 20)); }";
    let (ran, peak) = triage(&Program::from_source(source, X86_64, &["-fno-builtin"]), &["--memory", MEMORY]);
    assert_row_stopped(&ran, "memory ran out");
    assert!(peak < MOST_MEMORY, "it took {peak} bytes");
}

#[test]
fn a_copy_that_is_cut_into_pages_may_overlap() {
    let (ran, _) = search(&scenes(), "overlap", ["--timeout", "60"]);
    assert_eq!(ran.json()["verdict"], "robust");
}
