//! Campaigns that are killed, extended, split, or short of room.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::support::Ran;
use crate::{Subject, assert_refused, crashes, name, text};

const INPUTS: usize = 24;

fn mixed() -> Subject {
    Subject::with((0..INPUTS / 6).flat_map(|n| ["-", "E", "P", "a", "i", "o"].map(|tag| format!("{tag}{n}"))))
}

/// All three, after a run to the end.
fn reports(subject: &Subject, out: &str, options: &[&str]) -> ([String; 3], Ran) {
    let ran = subject.run(out, options);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    let read = |kind| fs::read_to_string(subject.path(&format!("{out}/report.{kind}"))).unwrap();
    (["json", "sarif", "html"].map(read), ran)
}

fn stored(subject: &Subject, out: &str) -> Vec<PathBuf> {
    let list =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = list(subject.path(out).join("results")).flat_map(list);
    files.filter(|file| file.extension().is_some_and(|it| it == "json")).collect()
}

/// A command that does `prelude` in a shell first.
pub fn after(prelude: &str, command: &Command) -> Ran {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{prelude}; exec \"$@\""), "sh"]).arg(command.get_program());
    Ran::from(shell.args(command.get_args()).current_dir(command.get_current_dir().unwrap()))
}

#[test]
fn killed_runs_and_merged_shards_give_the_report_of_an_unbroken_run() {
    let subject = mixed();
    let (unbroken, _) = reports(&subject, "unbroken", &[]);

    let mut kills = 0;
    while stored(&subject, "killed").len() < INPUTS - 6 {
        let wanted = stored(&subject, "killed").len() + fastrand::usize(0..5);
        let mut run =
            subject.command("killed", &[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while stored(&subject, "killed").len() < wanted && run.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_micros(fastrand::u64(0..10_000)));
        run.kill().unwrap();
        assert!(run.wait().unwrap().code().is_none_or(|code| code == 0));
        kills += 1;
    }
    let done = stored(&subject, "killed").len();
    let (resumed, ran) = reports(&subject, "killed", &[]);
    assert!(resumed == unbroken, "the reports differ after {kills} kills");
    assert!(ran.stderr.contains(&format!("{} to do, {done} already stored", INPUTS - done)), "{ran:?}");

    // The recipe in docs/triage.md.
    let shard = subject.command("shard-{}", &["--shard", "{}/3", "--jobs", "1"]);
    let mut parallel = Command::new("parallel");
    parallel.current_dir(subject.path("")).env("HOME", subject.path("")).stdin(Stdio::null());
    let ran =
        Ran::from(parallel.arg(shard.get_program()).args(shard.get_args()).args([":::", "1", "2", "3"]));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    let shards = ["shard-1", "shard-2", "shard-3"];
    assert_eq!(shards.iter().map(|shard| stored(&subject, shard).len()).sum::<usize>(), INPUTS);
    let (merged, ran) = reports(&subject, "merged", &[&["--merge"], &shards[..]].concat());
    assert!(merged == unbroken && ran.stderr.contains("0 to do, 24 already"), "{ran:?}");
    assert_eq!(stored(&subject, "merged").len(), INPUTS);
    assert!(!ran.stderr.contains("note"), "{ran:?}");

    // A limit is a fact of the machine that every result rests on.
    let elsewhere =
        after("ulimit -s 4096", &subject.command("elsewhere", &[&["--merge"], &shards[..]].concat()));
    assert!(elsewhere.stderr.contains("the shards have no result that holds here for 24"), "{elsewhere:?}");
}

#[test]
fn results_of_an_earlier_edition_are_kept_and_judged_again() {
    let subject = Subject::with(["D", "a"]);
    let (right, _) = reports(&subject, "old", &[]);
    // The first edition named a result by its input alone. These get each other's verdicts.
    let files = stored(&subject, "old");
    let contents: Vec<_> = files.iter().rev().map(|file| fs::read(file).unwrap()).collect();
    for (file, bytes) in files.iter().zip(contents) {
        let mut record: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
        let (key, _) = file.file_name().unwrap().to_str().unwrap().split_once('-').unwrap();
        record["key"] = key.into();
        fs::write(file.with_file_name(format!("{key}.json")), record.to_string()).unwrap();
        fs::remove_file(file).unwrap();
    }
    assert!(reports(&subject, "merged", &["--merge", "old"]).0 == right);
    assert!(reports(&subject, "old", &[]).0 == right);
    assert_eq!(stored(&subject, "old").len(), 4);
}

#[test]
fn a_worker_that_is_killed_costs_one_row_which_is_not_stored() {
    let subject = Subject::with(["F", "a"]);
    let mut command = subject.command("out", &["--json", "--jobs", "1", "--timeout", "600"]);
    let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The first input never ends, so the first worker stays.
    let worker = loop {
        assert!(run.try_wait().unwrap().is_none());
        match fs::read_to_string(format!("/proc/{0}/task/{0}/children", run.id())).unwrap() {
            none if none.is_empty() => std::thread::sleep(Duration::from_millis(5)),
            worker => break worker,
        }
    };
    assert_eq!(Ran::from(Command::new("sh").args(["-c", &format!("kill -KILL {worker}")])).status, Some(0));
    let all = crashes(&run.wait_with_output().unwrap().into());
    assert_eq!([text(&all[0], "verdict"), text(&all[1], "verdict")], ["robust", "unknown"]);
    assert_eq!(all[1]["reasons"][0]["what"], "the analysis was ended by SIGKILL");
    assert_eq!(stored(&subject, "out").len(), 1);
}

#[test]
fn a_rerun_does_only_what_is_new_damaged_or_asked_otherwise() {
    let subject = Subject::with(["a", "b"]);
    let assert_does = |options: &[&str], count: usize| {
        let ran = subject.run("out", options);
        assert!(ran.stderr.contains(&format!("judging: {count} to do")), "{ran:?}");
    };
    assert_does(&[], 2);
    subject.add("c");
    subject.0.write("found/copy", b"a");
    assert_does(&[], 1);

    let files = stored(&subject, "out");
    fs::write(&files[0], &fs::read(&files[0]).unwrap()[..40]).unwrap();
    fs::copy(&files[2], &files[1]).unwrap();
    assert_does(&[], 2);
    fs::write(&files[0], r#"{"format":2}"#).unwrap();
    assert_refused(&subject.run("out", &[]), "upgrade surely");

    assert_does(&["--pin", "pid=7"], 3);
    for settings in ["old", "new"] {
        subject.0.write("settings", settings.as_bytes());
        assert_does(&["--file", "settings"], 3);
    }
    fs::write(&subject.0.path, [fs::read(&subject.0.path).unwrap(), vec![0]].concat()).unwrap();
    assert_does(&[], 3);
}

#[test]
fn a_result_of_the_first_format_still_opens() {
    let subject = Subject::with(["P1"]);
    subject.crashes(&[]);
    let [file] = &stored(&subject, "out")[..] else { panic!("one input has one result") };
    // The key carries the edition, which changes apart from the format.
    let mut record: serde_json::Value = serde_json::from_str(include_str!("format-1.json")).unwrap();
    // As the first release wrote a reason, with no `kind`.
    record["result"]["reasons"] =
        serde_json::json!([{ "what": "time ran out", "place": null, "remedy": null, "paths": 1 }]);
    record["key"] = file.file_stem().unwrap().to_str().unwrap().into();
    fs::write(file, record.to_string()).unwrap();
    let ran = subject.run("out", &["--json"]);
    assert_eq!(text(&crashes(&ran)[0], "place"), "as_stored (kinds.c:40)");
    assert_eq!(text(&crashes(&ran)[0]["reasons"][0], "kind"), "other");
}

/// A limit on the size of files fails a write half-way, as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_is_an_error_that_leaves_results_and_reports_whole() {
    let subject = Subject::with(["a", "P1"]);
    let contents = || stored(&subject, "out").iter().map(|file| fs::read(file).unwrap()).collect::<Vec<_>>();
    let ((old, _), results) = (reports(&subject, "out", &[]), contents());
    let cramped = |blocks| after(&format!("trap '' XFSZ; ulimit -f {blocks}"), &subject.command("out", &[]));

    subject.add("b");
    assert_refused(&cramped(1), "make room, and run the same command again");
    assert_eq!(contents(), results);
    assert_refused(&cramped(32), "report.html");
    assert!(fs::read_to_string(subject.path("out/report.html")).unwrap() == old[2]);

    // The program would have the same limit, so a result holds only under that.
    let again = cramped(32);
    assert!(again.stderr.contains("0 to do, 3 already stored"), "{again:?}");
    let ran = subject.run("out", &["--json"]);
    assert_eq!(crashes(&ran).iter().map(name).collect::<Vec<_>>(), ["b", "a", "P1"]);
}
