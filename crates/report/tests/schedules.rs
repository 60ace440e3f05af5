//! The exact text and JSON of schedules, and reading them back.

use std::time::Duration;

use surely_model::crash::Frame;
use surely_model::schedule::{Access, Point, Sampled, Schedule, Turn, TurnEnd};
use surely_model::{Trigger, Verdict};
use surely_report::Answer;
use surely_report::json::SavedSchedules;

fn frame(function: &str, line: u32) -> Frame {
    let (function, file, address) =
        (Some(function.into()), Some("/src/a.c".into()), 0x1100 + u64::from(line));
    Frame { function, file, line: Some(line), module: "a".into(), address, is_accessor: false }
}

fn schedule(turns: impl IntoIterator<Item = (usize, TurnEnd)>) -> Schedule {
    Schedule {
        turns: turns.into_iter().map(|(thread, end)| Turn { thread, end }).collect(),
        ..Schedule::default()
    }
}

fn point(line: u32, visit: u64) -> Point {
    Point { instruction: frame("add", line), visit, caller: None }
}

fn answer() -> Answer {
    let lock = Frame {
        function: Some("lock".into()),
        module: "libc.so.6".into(),
        address: 0x8c0,
        ..Frame::default()
    };
    let mut miss = schedule([
        (0, TurnEnd::Blocked(Some(frame("main", 20)))),
        (1, TurnEnd::Preempted(point(7, 2))),
        (
            2,
            TurnEnd::Signalled {
                signal: 14,
                at: Point { instruction: lock, visit: 1, caller: Some(frame("add", 5)) },
            },
        ),
        (2, TurnEnd::Ended),
    ]);
    let access = |thread, is_write, line| Access { thread, is_write, place: frame("add", line) };
    miss.race = Some([access(1, false, 6), access(2, true, 7)]);
    (miss.stall, miss.sampled) =
        (Some(Duration::from_millis(250)), Some(Sampled { failures: 31, runs: 2000 }));
    let mut answer = Answer::new(Verdict::Fragile);
    answer.trigger = Some(Trigger::new(*b"A"));
    (answer.miss_schedule, answer.hit_schedule) = (Some(miss), Some(schedule([(0, TurnEnd::Blocked(None))])));
    answer
}

#[test]
fn text() {
    let expected = "
A schedule that misses the goal, with 1 preemption:
  1. thread 0 runs until it waits in main (a.c:20)
  2. thread 1 is preempted before add (a.c:7), on visit 2
  3. thread 2 gets signal 14 before lock, called from add (a.c:5)
  4. thread 2 runs to the end
  The race: thread 1 reads in add (a.c:6), and thread 2 writes in add (a.c:7).
  It needs a stall of 0.25 s.
  Under the PCT scheduler, 31 of 2,000 runs miss the goal.
  To force it, save this answer with --json, and run: surely replay --schedule ANSWER.json --force miss --goal GOAL -- PROGRAM

A schedule that hits the goal, with no preemption:
  1. thread 0 runs until it waits
  To force it, save this answer with --json, and run: surely replay --schedule ANSWER.json --force hit --goal GOAL -- PROGRAM

0 paths";
    assert!(answer().to_string().contains(expected), "{}", answer());
}

#[test]
fn json() {
    let at = |function, line: u32| {
        let address = 0x1100 + line;
        format!(
            r#"{{"function":"{function}","file":"/src/a.c","line":{line},"module":"a","address":"{address:#x}"}}"#
        )
    };
    let expected = [
        r#""miss_schedule":{"preemptions":1,"turns":[{"thread":0,"end":"blocked","at":"#,
        &at("main", 20),
        r#"},{"thread":1,"end":"preempted","at":"#,
        &at("add", 7),
        r#","visit":2,"caller":null},{"thread":2,"end":"signalled","signal":14,"at":"#,
        r#"{"function":"lock","file":null,"line":null,"module":"libc.so.6","address":"0x8c0"},"visit":1,"caller":"#,
        &at("add", 5),
        r#"},{"thread":2,"end":"ended"}],"race":[{"thread":1,"write":false,"at":"#,
        &at("add", 6),
        r#"},{"thread":2,"write":true,"at":"#,
        &at("add", 7),
        r#"}],"stall":0.25,"sampled":{"failures":31,"runs":2000}},"#,
        r#""hit_schedule":{"preemptions":0,"turns":[{"thread":0,"end":"blocked","at":null}],"#,
        r#""race":null,"stall":null,"sampled":null},"#,
    ];
    assert!(answer().to_json().contains(&expected.concat()), "{}", answer().to_json());
}

#[test]
fn a_long_schedule_is_folded_around_its_preemptions() {
    let mut long = schedule((0..100).map(|turn| (turn % 2, TurnEnd::Blocked(None))));
    long.turns[49].end = TurnEnd::Preempted(point(7, 1));
    let lines = surely_report::schedule_lines(&long);
    let middle = [
        "5. thread 0 runs until it waits",
        "... 44 more turns, which --json lists",
        "50. thread 1 is preempted before add (a.c:7)",
        "51. thread 0 runs until it waits",
        "... 44 more turns, which --json lists",
        "96. thread 1 runs until it waits",
    ];
    assert_eq!((lines.len(), &lines[4..10]), (14, &middle.map(String::from)[..]));
}

#[test]
fn a_preemption_may_come_within_an_instruction() {
    let mut answer = answer();
    answer.hit_schedule = Some(schedule([(1, TurnEnd::PreemptedWithin(point(7, 1)))]));
    let text = "1 preemption:\n  1. thread 1 is preempted between a load and its store in add (a.c:7)\n";
    assert!(answer.to_string().contains(text), "{answer}");
    assert!(answer.to_json().contains(r#""end":"preempted-within""#));
    assert_eq!(SavedSchedules::from_json(&answer.to_json()).unwrap().hit, answer.hit_schedule);
}

#[test]
fn control_characters_never_survive() {
    let mut answer = answer();
    answer.hit_schedule = Some(schedule([(0, TurnEnd::Blocked(Some(frame("a\u{1b}[2J\u{9b}", 1))))]));
    assert!((answer.to_string() + &answer.to_json()).chars().all(|it| matches!(it, ' '..='~' | '\n')));
}

#[test]
fn an_answer_is_read_back() {
    let answer = answer();
    let (hit, miss) = (answer.hit_schedule.clone(), answer.miss_schedule.clone());
    let expected = Ok(SavedSchedules { input: Some(b"A".into()), hit, miss });
    assert_eq!(SavedSchedules::from_json(&answer.to_json()), expected);
    assert_eq!(SavedSchedules::from_json(&format!("\u{feff}{}\r\n", answer.to_json())), expected);
}

#[test]
fn a_spoiled_answer_is_refused_with_the_cause() {
    for (good, bad, cause) in [
        (r#""visit":2"#, r#""visit":0"#, "in turn 2, visits are counted from 1"),
        (r#""signal":14"#, r#""signal":0"#, "in turn 3, there is no signal 0"),
        ("0x8c0", "8c0", "in turn 3, the address `8c0`"),
        ("0.25", "-1", "a stall cannot last -1.0 s"),
        (r#""format":1"#, r#""format":2"#, "its format is 2"),
        (r#""41""#, r#""4""#, "its trigger"),
        (r#""ended""#, r#""over""#, "unknown variant `over`"),
    ] {
        let refusal = SavedSchedules::from_json(&answer().to_json().replace(good, bad)).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
