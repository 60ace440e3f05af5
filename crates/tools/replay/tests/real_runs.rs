//! Real runs of `subject.c`, whose source says what each must do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use surely_image::Image;
use surely_model::{Avoid, Error, Goal, Input, Problem, Reach, Source, Stance, Tally};
use surely_replay::replay;
use tempfile::TempDir;

const X86_SYSROOT: &str = "/usr/i686-linux-gnu";

struct Subject {
    path: PathBuf,
    image: Image,
    sysroot: Option<&'static Path>,
    folder: TempDir,
}

impl Subject {
    fn compile(compiler: &str, flags: &[&str], sysroot: Option<&'static str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a name with\nodd bytes");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/subject.c");
        let status = Command::new(compiler).args(["-O1", source, "-o"]).arg(&path).args(flags).status();
        assert!(status.unwrap_or_else(|error| panic!("this test needs {compiler}: {error}")).success());
        Self { image: Image::open(&path).unwrap(), path, sysroot: sysroot.map(Path::new), folder }
    }

    fn native() -> Self {
        Self::compile("gcc", &[], None)
    }

    fn every_build() -> impl Iterator<Item = Self> {
        let toolchains = [("gcc", None), ("i686-linux-gnu-gcc", Some(X86_SYSROOT))];
        toolchains.into_iter().flat_map(|(compiler, sysroot)| {
            ["-pie", "-no-pie", "-static"]
                .into_iter()
                .map(move |flag| Self::compile(compiler, &[flag], sysroot))
        })
    }

    fn at(&self, place: &str) -> Goal {
        Goal::Place(place.parse().unwrap())
    }

    fn problem(&self, input: &str, goal: Goal) -> Problem {
        let (program, sysroot) = (self.path.clone(), self.sysroot.map(PathBuf::from));
        let (input, goals) = (Input::given(input), vec![Reach::new(goal)]);
        within(Duration::from_secs(60), Problem { program, sysroot, input, goals, ..Problem::default() })
    }

    /// Those of the one-letter `inputs` that reach `goal`.
    fn hitting(&self, inputs: &str, goal: &Goal) -> String {
        inputs.chars().filter(|letter| hits(&self.problem(&letter.to_string(), goal.clone()))).collect()
    }
}

fn within(limit: Duration, mut problem: Problem) -> Problem {
    problem.limits.timeout = Some(limit);
    problem
}

fn avoided(place: &str) -> Vec<Avoid> {
    vec![Avoid { place: place.parse().unwrap(), condition: None }]
}

fn count(problem: &Problem, runs: u64) -> Tally {
    replay(problem, None, runs, &AtomicBool::new(false)).unwrap()
}

fn hits(problem: &Problem) -> bool {
    count(problem, 1).hits == 1
}

#[test]
fn each_goal_is_hit_by_just_the_inputs_that_reach_it() {
    const INPUTS: &str = "-tdfpxabrsjk";
    for subject in Subject::every_build() {
        assert_eq!(subject.hitting(INPUTS, &subject.at("target")), "tdfp");
        assert_eq!(subject.hitting(INPUTS, &subject.at("_start")), INPUTS);
        assert_eq!(subject.hitting(INPUTS, &Goal::Exit(0)), "-tdfp");
        assert_eq!(subject.hitting(INPUTS, &Goal::Exit(9)), "s");
        assert_eq!(subject.hitting(INPUTS, &Goal::ExitNonzero), "xs");
        assert_eq!(subject.hitting(INPUTS, &Goal::Crash), "abrjk");
        assert_eq!(subject.hitting(INPUTS, &Goal::Hijack), "j");
        assert_eq!(subject.hitting("-im", &subject.at("getppid")), "i");
    }
}

#[test]
fn an_imported_ifunc_is_watched_at_the_version_that_runs() {
    for subject in Subject::every_build().filter(|subject| subject.image.interpreter().is_some()) {
        assert_eq!(subject.hitting("-im", &subject.at("strpbrk")), "m");
        let undisturbed = Problem { avoid: avoided("strpbrk"), ..subject.problem("x", Goal::Exit(2)) };
        assert!(hits(&undisturbed));
    }
}

#[test]
fn other_processors_are_emulated() {
    const INPUTS: &str = "-tpxbsjk";
    for (target, flag) in
        [("arm-linux-gnueabihf", "-pie"), ("aarch64-linux-gnu", "-pie"), ("riscv64-linux-gnu", "-static")]
    {
        let sysroot = (flag != "-static").then(|| &*format!("/usr/{target}").leak());
        let subject = Subject::compile(&format!("{target}-gcc"), &[flag], sysroot);
        assert_eq!(subject.hitting(INPUTS, &subject.at("target")), "tp", "{target}");
        assert_eq!(subject.hitting(INPUTS, &Goal::Crash), "bjk", "{target}");
        assert_eq!(subject.hitting("xs", &Goal::Exit(9)), "s", "{target}");
        assert_eq!(subject.hitting("jk", &Goal::Hijack), "j", "{target}");
        assert_eq!(subject.hitting("-i", &subject.at("getppid")), "i", "{target}");
        assert_eq!(subject.hitting("-M", &subject.at("memchr")), "M", "{target}");
        for number in ["7", "7,8"] {
            let env = [("NUMBER".into(), number.into())].into();
            assert!(hits(&Problem { env, env_unset: true, ..subject.problem("v", Goal::Exit(7)) }));
        }
        let list = subject.folder.path().join("daemons");
        assert!(hits(&Problem {
            arguments: vec![OsString::from(&list)],
            ..subject.problem("q", Goal::Exit(0))
        }));
        assert_all_dead(&list);
    }
}

#[test]
fn an_emulated_program_has_its_descriptors_to_itself() {
    let subject = Subject::compile("aarch64-linux-gnu-gcc", &["-static"], None);
    assert_eq!(subject.hitting("CRD", &subject.at("target")), "CRD");
    let native = Subject::native();
    let first_free = (3..64).find(|&number| hits(&native.problem("N", Goal::Exit(number)))).unwrap();
    assert!(hits(&subject.problem("N", Goal::Exit(first_free))));
}

#[test]
fn standard_input_is_of_the_kind_asked_for_or_of_both() {
    let subject = Subject::native();
    let seekable = |stance| {
        let stances = [(Source::Stdin, stance)].into();
        count(&Problem { stances, ..subject.problem("P", Goal::Exit(1)) }, 4).hits
    };
    assert_eq!([Stance::PIPE, Stance::Uncontrolled, Stance::FILE].map(seekable), [0, 2, 4]);
}

#[test]
fn a_text_counts_once_it_has_reached_the_pipe() {
    let subject = Subject::native();
    let print = |text: &str| Goal::Print(text.into());
    assert_eq!(subject.hitting("-ou", &print(" abcd")), "o");
    assert_eq!(subject.hitting("u", &print("abcd")), "");
    let avoiding = |text| hits(&Problem { avoid: avoided("detour"), ..subject.problem("o", print(text)) });
    assert!(avoiding("ab") && !avoiding("abc"));
}

#[test]
fn an_input_file_is_there_again_for_each_run() {
    let subject = Subject::native();
    let problem = Problem { arguments: vec!["@@".into()], ..subject.problem("F", Goal::Exit(1)) };
    assert_eq!(count(&problem, 3).hits, 3);
}

#[test]
fn an_avoided_place_is_a_miss_only_if_it_comes_first() {
    let subject = Subject::native();
    let avoiding =
        |place, input, goal| hits(&Problem { avoid: avoided(place), ..subject.problem(input, goal) });
    assert!(avoiding("detour", "t", subject.at("target")));
    assert!(!avoiding("detour", "d", subject.at("target")));
    assert!(avoiding("target", "d", subject.at("detour")));
    assert!(!avoiding("abort", "a", Goal::Crash));
}

#[test]
fn a_coin_toss_hits_about_half_the_time() {
    let subject = Subject::native();
    let tally = count(&subject.problem("c", subject.at("target")), 200);
    // Seven standard deviations each way.
    assert!(tally.runs == 200 && (50..=150).contains(&tally.hits), "{tally:?}");
}

#[test]
fn the_program_gets_its_input_arguments_environment_and_limits() {
    let subject = Subject::native();
    let long = "n".repeat(251 * 4000 + 17);
    assert_eq!(count(&subject.problem(&long, Goal::Exit(17)), 2).hits, 2);
    assert!(hits(&Problem {
        arguments: vec!["a".into(), "b".into()],
        ..subject.problem("x", Goal::Exit(4))
    }));
    assert!(hits(&subject.problem("e", Goal::Exit(1))));
    assert!(hits(&Problem { env_unset: true, ..subject.problem("e", Goal::Exit(0)) }));
    assert!(hits(&subject.problem("l", Goal::Exit(0))));
}

#[test]
fn the_input_is_a_pipe_however_long_it_is() {
    let subject = Subject::native();
    let longer_than_any_pipe = |first: &str| first.repeat(251 * 5000 + 17);
    assert!(hits(&subject.problem("P", Goal::Exit(0))));
    assert!(hits(&subject.problem(&longer_than_any_pipe("P"), Goal::Exit(0))));
    assert!(hits(&subject.problem(&longer_than_any_pipe("n"), Goal::Exit(17))));
}

/// Checks that each process listed in the file has died. Whether it has been reaped is up to `init`.
fn assert_all_dead(list: &Path) {
    let list = std::fs::read_to_string(list).unwrap();
    assert!(!list.is_empty());
    for pid in list.lines() {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
        assert!(status.is_err() || status.is_ok_and(|status| status.contains("zombie")), "{pid} lives");
    }
}

#[test]
fn no_process_outlives_its_run() {
    let subject = Subject::native();
    let list = subject.folder.path().join("daemons");
    let arguments = vec![OsString::from(&list)];
    assert_eq!(
        count(&Problem { arguments: arguments.clone(), ..subject.problem("q", Goal::Exit(0)) }, 3).hits,
        3
    );
    let hanging =
        within(Duration::from_millis(300), Problem { arguments, ..subject.problem("h", Goal::Crash) });
    let tally = count(&hanging, 2);
    assert_eq!((tally.runs, tally.hits, tally.timeouts), (2, 0, 2));
    assert_all_dead(&list);
}

#[test]
fn a_stopped_process_stays_so_until_it_is_continued() {
    let subject = Subject::native();
    let stopped = within(Duration::from_millis(300), subject.problem("z", subject.at("target")));
    assert_eq!(count(&stopped, 1).timeouts, 1);
    assert_eq!(count(&subject.problem("Z", subject.at("target")), 20).hits, 20);
}

#[test]
fn a_cancelled_run_is_killed_and_not_counted() {
    let subject = Subject::native();
    let list = subject.folder.path().join("daemons");
    let hanging = Problem { arguments: vec![OsString::from(&list)], ..subject.problem("h", Goal::Crash) };
    let cancel = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let runs = scope.spawn(|| replay(&hanging, None, 5, &cancel).unwrap());
        while !runs.is_finished() && list.metadata().map_or(true, |list| list.len() == 0) {
            std::thread::sleep(Duration::from_millis(5));
        }
        cancel.store(true, Ordering::Relaxed);
        assert_eq!(runs.join().unwrap(), Tally::default());
    });
    assert_all_dead(&list);
}

#[test]
fn a_program_that_cannot_start_is_an_error_and_not_a_hit() {
    let error = |subject: &Subject| {
        replay(&subject.problem("", Goal::ExitNonzero), None, 1, &false.into()).unwrap_err()
    };
    let no_loader = Subject::compile("gcc", &["-Wl,--dynamic-linker=/no/such/loader"], None);
    assert!(matches!(error(&no_loader), Error::MissingLibrary(why) if why.contains("its loader")));

    let library = Subject::compile("gcc", &["-shared", "-fPIC", "-Wl,-e,main,-soname,libabsent.so"], None);
    let no_library = Subject::compile("gcc", &["-Wl,--no-as-needed", library.path.to_str().unwrap()], None);
    assert!(matches!(error(&no_library), Error::MissingLibrary(why) if why.contains("could not be loaded")));

    let no_permission = Subject::native();
    std::fs::set_permissions(&no_permission.path, std::os::unix::fs::PermissionsExt::from_mode(0o644))
        .unwrap();
    assert!(matches!(error(&no_permission), Error::Replay(why) if why.contains("could not be started")));
}
