//! The parts of a campaign that need no program: finding inputs, and weighing real runs.

use std::fs;

use surely::{Method, Odds, Tally, Verdict};
use surely_model::crash::Finding;

/// Asserts that of the files in both lists, only the first are found.
#[track_caller]
fn assert_finds(crashes: &[&str], others: &[&str]) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    for path in crashes.iter().chain(others).map(|file| folder.path().join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "x").unwrap();
    }
    let found = surely_triage::find(folder.path()).unwrap();
    assert_eq!(found.files, crashes.iter().map(|file| folder.path().join(file)).collect::<Vec<_>>());
    found.note
}

#[test]
fn afl_leaves_crashes_under_each_instance() {
    let crashes = ["a/crashes/id:000000", "a/crashes.2026-01-02-03:04:05/id:000000", "b/crashes/id:000000"];
    assert_finds(
        &crashes,
        &["a/crashes/README.txt", "a/queue/id:000000", "a/hangs/id:000000", "a/fuzzer_stats"],
    );
    assert_finds(&["crashes/id:000000"], &["crashes/README.txt", "queue/id:000000", "fuzzer_stats"]);
    assert_finds(&["id:000000,sig:11"], &["README.txt"]);
    assert_finds(&[], &["default/crashes/README.txt", "default/queue/id:000000"]);
}

#[test]
fn the_other_fuzzers_mark_theirs_by_name() {
    let note =
        assert_finds(&["crash-0a1b"], &["leak-0a1b", "oom-0a1b", "timeout-0a1b", "fuzz-0.log", "corpus/0a"]);
    assert!(note.unwrap().starts_with("4 file(s)"));
    assert_finds(&[&format!("png-crash-{}", "a".repeat(40))], &["fuzzer"]);
    assert_finds(&[], &["timeout-0a1b"]);
    assert_finds(&["SIGSEGV.PC.1.STACK.2.ADDR.0.fuzz"], &["HONGGFUZZ.REPORT.TXT", "0a1b.honggfuzz.cov"]);
    assert_finds(&["0a1b"], &[".0a1b", ".0a1b.metadata", ".0a1b.lafl_lock", "0a1b.metadata"]);
    assert_finds(&["solutions/0a1b"], &["solutions/.0a1b_1.metadata", "corpus/0c"]);
}

#[test]
fn a_fuzzers_options_change_its_names() {
    let hash = "a".repeat(40);
    assert_finds(&["crashes/id:0", "crashes_20260102030405/id_0"], &["crashes/id:0.log"]);
    assert_finds(&["crash-0a1b", "minimized-from-0a1b"], &[]);
    assert_finds(&[], &[&format!("png-oom-{hash}"), "fuzzer"]);
    assert_finds(&["crashes/crash-0a1b"], &["crashes/timeout-0a1b", "crashes/HONGGFUZZ.REPORT.TXT"]);
    assert_finds(
        &["SIGSEGV.PC.1.STACK.2.ADDR.0.png", "SIGSEGV.PC.1.STACK.2.ADDR.0.png.orig"],
        &["SIGSEGV.PC.1.STACK.2.ADDR.0.png.verified", "HONGGFUZZ.REPORT.TXT"],
    );
}

#[test]
fn any_other_folder_is_all_inputs() {
    assert_eq!(assert_finds(&["README.txt", "crash-parser", "harmless"], &["below/x"]), None);
    assert!(assert_finds(&[], &["below/x"]).unwrap().contains("1 folder(s)"));
}

#[test]
fn no_link_leads_out_of_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    for file in ["secret/crashes/key", "found/a/crashes/id:0"] {
        fs::create_dir_all(path(file).parent().unwrap()).unwrap();
        fs::write(path(file), "x").unwrap();
    }
    let links = [
        ("found/a/crashes/id:1", "id:0"),
        ("found/a/crashes/id:2", "../../../secret/crashes/key"),
        ("found/a/crashes/id:3", "id:2"),
        ("found/a/solutions", "../../secret/crashes"),
        ("found/b", "../secret"),
        ("alias", "found"),
    ];
    links.into_iter().for_each(|(link, target)| std::os::unix::fs::symlink(target, path(link)).unwrap());
    let found = surely_triage::find(&path("alias")).unwrap();
    assert_eq!(found.files, ["alias/a/crashes/id:0", "alias/a/crashes/id:1"].map(path));
    assert!(found.note.unwrap().starts_with("4 outward link(s)"));
}

#[test]
fn real_runs_contradict_only_what_they_make_incredible() {
    let disagrees = |finding: &Finding, hits, timeouts| {
        let mut tally = Tally::default();
        (tally.runs, tally.hits, tally.timeouts) = (1000, hits, timeouts);
        surely_triage::compare(tally, true, finding).disagreement.is_some()
    };
    let robust = Finding::new(Verdict::Robust);
    assert!(disagrees(&robust, 999, 0) && !disagrees(&robust, 999, 1));
    assert!(!disagrees(&Finding { may_survive: true, ..robust }, 0, 0));

    let mut fragile =
        Finding { odds: Some(Odds::new(0.25, 0.25, Method::Exact)), ..Finding::new(Verdict::Fragile) };
    let verdicts = [0, 150, 200, 250, 300, 350, 1000].map(|hits| disagrees(&fragile, hits, 0));
    assert_eq!(verdicts, [true, true, false, false, false, true, true]);
    fragile.odds.as_mut().unwrap().nominal.push(surely::Source::Pid);
    assert!(!disagrees(&fragile, 0, 0));
}
