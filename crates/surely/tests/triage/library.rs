//! `surely::triage`, called from a program that has other threads.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use surely::triage::{Progress, Stage, Triage};
use surely::{Control, Goal, Question, Source, Verdict};

use crate::Subject;

fn question(subject: &Subject) -> Question {
    Question::new(&subject.0.path, Goal::Crash).jobs(NonZeroUsize::new(2).unwrap())
}

fn triage(subject: &Subject) -> Triage {
    Triage::new(question(subject), subject.path("found"), subject.path("out")).unwrap()
}

#[test]
fn threads_find_what_the_command_does() {
    let subject = Subject::with(["-", "E", "P1", "a"]);
    let mut stages = Vec::new();
    let note =
        |Progress { stage, missing, done, .. }| stages.extend((done == missing).then_some((stage, done)));
    // Near any input lies one that never ends.
    let bounded = Triage::new(question(&subject).depth(200_000), subject.path("found"), subject.path("out"));
    let campaign = bounded.unwrap().improve().run_with(&Control::default(), note).unwrap();
    assert_eq!(stages, [(Stage::Judging, 4), (Stage::Improving, 1)]);

    let [sure, unless_set, lucky, harmless] = &Vec::from_iter(campaign.crashes())[..] else {
        panic!("{campaign}")
    };
    assert_eq!((sure.kind, sure.place.as_deref()), (Some("null-read"), Some("null_read (kinds.c:15)")));
    assert!(unless_set.is_robust_without_env);
    assert_eq!((lucky.luck[0].source, (lucky.odds.unwrap().low * 100.0).round()), (Source::Pid, 25.0));
    assert_eq!((harmless.verdict, harmless.group), (Verdict::Unreachable, "unreachable"));

    let [found, out] = ["found", "forked"].map(|name| subject.0.scratch(name));
    let forked =
        subject.0.run(&["triage", &found, "--out", &out, "--improve", "--depth", "200000", "--json"]);
    assert_eq!(campaign.to_json(), forked.stdout.trim_end());
    assert_eq!(campaign.write_reports(&[]), Ok(subject.path("out/report.html")));
    assert!(subject.path("out/report.html").is_file());
}

#[test]
fn threads_make_real_runs() {
    let subject = Subject::with(["D", "a"]);
    let campaign = triage(&subject).replay(3).run().unwrap();
    let rows = campaign.crashes().map(|crash| (crash.replay.unwrap().hits, crash.disagreement.is_some()));
    assert_eq!(Vec::from_iter(rows), [(3, false), (3, true)]);
}

#[test]
fn cancelling_ends_an_endless_search_and_stores_only_what_was_done() {
    let (subject, cancel) = (Subject::with(["F", "a"]), Arc::new(AtomicBool::new(false)));
    let control = Control::default().cancel_on(Arc::clone(&cancel));
    let campaign =
        triage(&subject).run_with(&control, |it| cancel.store(it.done > 0, Ordering::Relaxed)).unwrap();
    let crashes = Vec::from_iter(campaign.crashes());
    assert_eq!([crashes[0].verdict, crashes[1].verdict], [Verdict::Robust, Verdict::Unknown]);
    assert_eq!(crashes[1].reasons[0].what, "the search was interrupted");

    let mut counts = Vec::new();
    let again = triage(&subject).run_with(&control, |it| counts.push((it.stored, it.missing))).unwrap();
    assert_eq!((counts, again.to_json()), (vec![(1, 1)], campaign.to_json()));
}

#[test]
fn forking_is_refused_beside_another_thread() {
    let (subject, (_busy, idle)) = (Subject::with(["a"]), mpsc::channel::<()>());
    std::thread::spawn(move || idle.recv());
    let refusal = triage(&subject).fork_for_each_input().run().unwrap_err();
    assert!(refusal.to_string().contains("other threads"), "{refusal}");
}

#[test]
fn a_question_that_results_are_not_stored_under_is_refused() {
    let subject = Subject::with(["a"]);
    for question in [
        question(&subject).goal(Goal::Hijack),
        question(&subject).start_at("aborts".parse().unwrap()),
        question(&subject).only_if("1 == 1").unwrap(),
    ] {
        let refusal = Triage::new(question, subject.path("found"), subject.path("out")).unwrap_err();
        assert!(refusal.to_string().starts_with("triage needs"), "{refusal}");
    }
}
