//! Real runs of `subject.c`, whose source says what each must do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use surely_image::{Image, Located};
use surely_model::{Goal, Tally};
use surely_replay::{InputFile, Replay, ReplayError, Stdin};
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

    fn locate(&self, place: &str) -> Located {
        self.image.locate(&place.parse().unwrap()).unwrap()
    }

    fn at(&self, place: &str) -> Goal {
        Goal::Place(place.parse().unwrap())
    }

    fn replay<'a>(&'a self, input: &'a str, goal: Goal) -> Replay<'a> {
        Replay {
            program: &self.path,
            image: &self.image,
            arguments: &[],
            input: input.as_bytes(),
            input_file: None,
            stdin: None,
            scratch: None,
            goal_at: goal.place().map(|place| self.image.locate(place).unwrap()),
            goal,
            crash_status: None,
            avoid: Vec::new(),
            sysroot: self.sysroot,
            environment: &[],
            empty_environment: false,
            time_limit: Duration::from_secs(60),
        }
    }

    /// Those of the one-letter `inputs` that reach `goal`.
    fn hitting(&self, inputs: &str, goal: &Goal) -> String {
        inputs.chars().filter(|letter| hits(&self.replay(&letter.to_string(), goal.clone()))).collect()
    }
}

fn count(replay: &Replay, runs: u64) -> Tally {
    replay.count(runs, &AtomicBool::new(false)).unwrap()
}

fn hits(replay: &Replay) -> bool {
    count(replay, 1).hits == 1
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
        let undisturbed =
            Replay { avoid: vec![subject.locate("strpbrk")], ..subject.replay("x", Goal::Exit(2)) };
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
            let environment = &[("NUMBER".into(), number.into())];
            assert!(hits(&Replay {
                environment,
                empty_environment: true,
                ..subject.replay("v", Goal::Exit(7))
            }));
        }
        let list = subject.folder.path().join("daemons");
        assert!(hits(&Replay { arguments: &[OsString::from(&list)], ..subject.replay("q", Goal::Exit(0)) }));
        assert_all_dead(&list);
    }
}

#[test]
fn an_emulated_program_has_its_descriptors_to_itself() {
    let subject = Subject::compile("aarch64-linux-gnu-gcc", &["-static"], None);
    assert_eq!(subject.hitting("CRD", &subject.at("target")), "CRD");
    let native = Subject::native();
    let first_free = (3..64).find(|&number| hits(&native.replay("N", Goal::Exit(number)))).unwrap();
    assert!(hits(&subject.replay("N", Goal::Exit(first_free))));
}

#[test]
fn standard_input_is_of_the_kind_asked_for_or_of_both() {
    let subject = Subject::native();
    let seekable = |stdin| count(&Replay { stdin, ..subject.replay("P", Goal::Exit(1)) }, 4).hits;
    assert_eq!([Some(Stdin::Pipe), None, Some(Stdin::File)].map(seekable), [0, 2, 4]);
}

#[test]
fn a_text_counts_once_it_has_reached_the_pipe() {
    let subject = Subject::native();
    let print = |text: &str| Goal::Print(text.into());
    assert_eq!(subject.hitting("-ou", &print(" abcd")), "o");
    assert_eq!(subject.hitting("u", &print("abcd")), "");
    let avoiding =
        |text| hits(&Replay { avoid: vec![subject.locate("detour")], ..subject.replay("o", print(text)) });
    assert!(avoiding("ab") && !avoiding("abc"));
}

#[test]
fn an_input_file_is_there_again_for_each_run() {
    let (subject, file) = (Subject::native(), InputFile::new("input".as_ref()).unwrap());
    let arguments = &[file.path().into()];
    assert_eq!(
        count(&Replay { arguments, input_file: Some(&file), ..subject.replay("F", Goal::Exit(1)) }, 3).hits,
        3
    );
}

#[test]
fn an_avoided_place_is_a_miss_only_if_it_comes_first() {
    let subject = Subject::native();
    let avoiding = |place, input, goal| {
        hits(&Replay { avoid: vec![subject.locate(place)], ..subject.replay(input, goal) })
    };
    assert!(avoiding("detour", "t", subject.at("target")));
    assert!(!avoiding("detour", "d", subject.at("target")));
    assert!(avoiding("target", "d", subject.at("detour")));
    assert!(!avoiding("abort", "a", Goal::Crash));
}

#[test]
fn a_coin_toss_hits_about_half_the_time() {
    let subject = Subject::native();
    let tally = count(&subject.replay("c", subject.at("target")), 200);
    // Seven standard deviations each way.
    assert!(tally.runs == 200 && (50..=150).contains(&tally.hits), "{tally:?}");
}

#[test]
fn the_program_gets_its_input_arguments_environment_and_limits() {
    let subject = Subject::native();
    let long = "n".repeat(251 * 4000 + 17);
    assert_eq!(count(&subject.replay(&long, Goal::Exit(17)), 2).hits, 2);
    assert!(hits(&Replay { arguments: &["a".into(), "b".into()], ..subject.replay("x", Goal::Exit(4)) }));
    assert!(hits(&subject.replay("e", Goal::Exit(1))));
    assert!(hits(&Replay { empty_environment: true, ..subject.replay("e", Goal::Exit(0)) }));
    assert!(hits(&subject.replay("l", Goal::Exit(0))));
}

#[test]
fn the_input_is_a_pipe_however_long_it_is() {
    let subject = Subject::native();
    let longer_than_any_pipe = |first: &str| first.repeat(251 * 5000 + 17);
    assert!(hits(&subject.replay("P", Goal::Exit(0))));
    assert!(hits(&subject.replay(&longer_than_any_pipe("P"), Goal::Exit(0))));
    assert!(hits(&subject.replay(&longer_than_any_pipe("n"), Goal::Exit(17))));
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
    let arguments = &[OsString::from(&list)];
    assert_eq!(count(&Replay { arguments, ..subject.replay("q", Goal::Exit(0)) }, 3).hits, 3);
    let hanging =
        Replay { arguments, time_limit: Duration::from_millis(300), ..subject.replay("h", Goal::Crash) };
    let tally = count(&hanging, 2);
    assert_eq!((tally.runs, tally.hits, tally.timeouts), (2, 0, 2));
    assert_all_dead(&list);
}

#[test]
fn a_stopped_process_stays_so_until_it_is_continued() {
    let subject = Subject::native();
    let stopped =
        Replay { time_limit: Duration::from_millis(300), ..subject.replay("z", subject.at("target")) };
    assert_eq!(count(&stopped, 1).timeouts, 1);
    assert_eq!(count(&subject.replay("Z", subject.at("target")), 20).hits, 20);
}

#[test]
fn a_cancelled_run_is_killed_and_not_counted() {
    let subject = Subject::native();
    let list = subject.folder.path().join("daemons");
    let hanging = Replay { arguments: &[OsString::from(&list)], ..subject.replay("h", Goal::Crash) };
    let cancel = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let replay = scope.spawn(|| hanging.count(5, &cancel).unwrap());
        while !replay.is_finished() && list.metadata().map_or(true, |list| list.len() == 0) {
            std::thread::sleep(Duration::from_millis(5));
        }
        cancel.store(true, Ordering::Relaxed);
        assert_eq!(replay.join().unwrap(), Tally::default());
    });
    assert_all_dead(&list);
}

#[test]
fn a_program_that_cannot_start_is_an_error_and_not_a_hit() {
    let error =
        |subject: &Subject| subject.replay("", Goal::ExitNonzero).count(1, &false.into()).unwrap_err();
    let no_loader = Subject::compile("gcc", &["-Wl,--dynamic-linker=/no/such/loader"], None);
    assert!(matches!(error(&no_loader), ReplayError::MissingLoader(_)));

    let library = Subject::compile("gcc", &["-shared", "-fPIC", "-Wl,-e,main,-soname,libabsent.so"], None);
    let no_library = Subject::compile("gcc", &["-Wl,--no-as-needed", library.path.to_str().unwrap()], None);
    assert!(matches!(error(&no_library), ReplayError::LoaderFailed));

    let no_permission = Subject::native();
    std::fs::set_permissions(&no_permission.path, std::os::unix::fs::PermissionsExt::from_mode(0o644))
        .unwrap();
    assert!(matches!(error(&no_permission), ReplayError::Start(_)));
}
