//! The exact text and JSON of answers.

use surely_model::{Arrival, Example, Luck, Method, Odds, Reason, Scope, Source, Trigger, Verdict, Watched};
use surely_report::{Answer, Profile};

fn fragile() -> Answer {
    let mut answer = Answer::new(Verdict::Fragile);
    let mut trigger = Trigger::new(*b"\x20AAAAAAAAAAAAAAA\xef\xbe\xad\xde");
    trigger.insert("pid", [7]);
    answer.trigger = Some(trigger);
    answer.luck = vec![Luck::new(Source::Canary), Luck::new(Source::Time)];
    let time = &mut answer.luck[1];
    (time.place, time.decided_at) = (Some("main (a.c:3)".into()), Some("main (a.c:9)".into()));
    (time.function, time.file, time.line) = (Some("main".into()), Some("/src/a.c".into()), Some(3));
    (time.condition, time.examples) = (Some("time % 4 == 0".into()), vec![Example::new("time", "4", "1")]);
    let mut odds = Odds::new(0.25, 0.25, Method::Exact);
    (odds.nominal, odds.is_best) = (vec![Source::Time], Some(true));
    answer.odds = Some(odds);
    answer.assumptions = vec!["no system call fails".into()];
    answer.stats.paths = 1;
    answer.stats.instructions = 1_081_234;
    answer.stats.queries = 12;
    answer.stats.seconds = 0.051_234_567;
    answer
}

fn unknown() -> Answer {
    let mut answer = Answer::new(Verdict::Unknown);
    let mut deep = Reason::new("the depth limit was reached");
    (deep.place, deep.remedy, deep.paths) = (Some("parse+0x40".into()), Some("raise --depth".into()), 1200);
    answer.reasons = vec![deep, Reason::new("interrupted")];
    answer
}

#[test]
fn fragile_text() {
    let expected = "\
fragile: this input reaches the goal with luck, and no input does in every run.

Trigger (input, 20 bytes):
  0000  20 41 41 41 41 41 41 41  41 41 41 41 41 41 41 41  | AAAAAAAAAAAAAAA|
  0010  ef be ad de                                       |....|

Trigger (pid, 1 byte):
  0000  07                                                |.|

Luck:
  - canary: the outcome may depend on the stack protector's secret value.
  - time: the outcome depends on the clock; it enters at main (a.c:3).
    The goal needs: time % 4 == 0
    It hits with time = 4, and misses with time = 1.
    Hit and miss part ways at main (a.c:9).

Odds:
  - Real runs may hit nearly always, or nearly never: they do not draw `time` evenly. `surely replay` counts them.
  - Nominally, this input hits with 25% of possible values, by an exact count.
  - It is proved that no input has better nominal odds.

Assumptions:
  - no system call fails

1 path, 1,081,234 instructions, 12 queries, 0.05 s";
    assert_eq!(fragile().to_string(), expected);
}

#[test]
fn unknown_text() {
    let expected = "\
unknown: no run that reaches the goal was found, but some runs were not explored.

Left unexplored:
  - the depth limit was reached, at parse+0x40 (1,200 paths)
    remedy: raise --depth
  - interrupted

0 paths, 0 instructions, 0 queries, 0.00 s";
    assert_eq!(unknown().to_string(), expected);
}

#[test]
fn fragile_json() {
    let expected = concat!(
        r#"{"format":1,"verdict":"fragile","#,
        r#""trigger":{"input":"20414141414141414141414141414141efbeadde","pid":"07"},"#,
        r#""luck":[{"source":"canary","place":null,"condition":null,"hit":null,"miss":null,"#,
        r#""function":null,"file":null,"line":null,"variable":null,"allocation":null,"decided_at":null,"examples":[]},"#,
        r#"{"source":"time","place":"main (a.c:3)","condition":"time % 4 == 0","hit":"4","miss":"1","#,
        r#""function":"main","file":"/src/a.c","line":3,"variable":null,"allocation":null,"#,
        r#""decided_at":"main (a.c:9)","examples":[{"name":"time","hit":"4","miss":"1"}]}],"#,
        r#""odds":{"low":0.25,"high":0.25,"method":"exact","nominal":true,"best":true},"#,
        r#""assumptions":["no system call fails"],"reasons":[],"#,
        r#""watches":[],"arrivals":[],"stats":{"paths":1,"pruned":0,"instructions":1081234,"queries":12,"seconds":0.051235}}"#,
    );
    assert_eq!(fragile().to_json(), expected);
}

#[test]
fn unknown_json() {
    let expected = concat!(
        r#"{"format":1,"verdict":"unknown","trigger":null,"luck":[],"odds":null,"assumptions":[],"reasons":["#,
        r#"{"kind":"other","what":"the depth limit was reached","place":"parse+0x40","remedy":"raise --depth","paths":1200},"#,
        r#"{"kind":"other","what":"interrupted","place":null,"remedy":null,"paths":1}],"#,
        r#""watches":[],"arrivals":[],"stats":{"paths":0,"pruned":0,"instructions":0,"queries":0,"seconds":0.0}}"#,
    );
    assert_eq!(unknown().to_json(), expected);
}

#[test]
fn a_profile_follows_the_counts() {
    let mut profile = Profile::default();
    (profile.loading, profile.lifting, profile.running) = (0.001_234_567, 0.02, 1.5);
    (profile.solving, profile.peak_bytes) = (0.48, Some(31_460_000));
    let mut answer = unknown();
    answer.profile = Some(profile);
    let text = "0 queries, 0.00 s

Time, on all threads:
  loading     0.001 s    0%
  lifting     0.020 s    1%
  running     1.500 s   75%
  solving     0.480 s   24%
  odds        0.000 s    0%

Peak memory: 31.5 MB";
    assert!(answer.to_string().ends_with(text), "{answer}");
    let json = concat!(
        r#""seconds":0.0,"time":{"loading":0.001235,"lifting":0.02,"running":1.5,"solving":0.48,"odds":0.0},"#,
        r#""peak_bytes":31460000}}"#,
    );
    assert!(answer.to_json().ends_with(json), "{}", answer.to_json());
}

#[test]
fn odds_of_every_size_read_plainly() {
    let exact = |chance| Odds::new(chance, chance, Method::Exact);
    let mut nearly_certain = Odds::new(1_f64.next_down(), 1.0, Method::Exact);
    nearly_certain.least_miss = 0.5_f64.powi(64);
    for (odds, text) in [
        (exact(1.0 / 3.0), "hits in about 33.33% of runs, by an exact count."),
        (exact(1.0 / 65536.0), "hits in 1 of 65,536 runs"),
        (exact(0.5_f64.powi(56)), "hits in 1 of 2^56 runs"),
        (exact(3.0 * 0.5_f64.powi(56)), "hits in about 1 of 2^54 runs"),
        (nearly_certain, "misses in only 1 of 2^64 runs"),
        (
            Odds::new(0.25, 0.5, Method::Exact),
            "hits in 25% to 50% of runs, by an exact count; the runs in between",
        ),
        (
            Odds::new(0.160_19, 0.173_11, Method::Sampled { runs: 4096, confidence: 0.9999 }),
            "hits in 16% to 17.4% of runs, with 99.99% confidence, from 4,096 samples.",
        ),
    ] {
        let mut answer = fragile();
        answer.odds = Some(odds);
        assert!(answer.to_string().contains(text), "{answer}");
    }
    let mut answer = fragile();
    (answer.odds, answer.why_no_odds) = (None, Some("it has no natural range".into()));
    assert!(answer.to_string().contains("Odds:\n  - None are given: it has no natural range."));
    assert!(answer.to_json().contains(r#""odds":null,"odds_reason":"it has no natural range""#));
}

#[test]
fn a_verdict_on_a_given_input_claims_nothing_of_others() {
    let mut answer = Answer::new(Verdict::Unreachable);
    assert!(answer.to_string().starts_with("unreachable: no input of this size reaches"));
    answer.scope = Scope::GivenInput;
    assert!(answer.to_string().starts_with("unreachable: this input never reaches"));
}

#[test]
fn a_question_about_variables_has_no_input() {
    let mut trigger = Trigger::default();
    trigger.insert("length", [0x0f, 0]);
    let mut answer = Answer::new(Verdict::Fragile);
    (answer.scope, answer.stats.paths, answer.stats.pruned) = (Scope::Variables, 3, 2);
    answer.trigger = Some(trigger.clone());
    answer.luck.push(Luck::variable("guard"));
    answer.watches = vec![Watched::new("f+0x4", "eax", vec![1, u64::MAX]), Watched::new("g", "ebx", vec![])];
    answer.arrivals.push(Arrival::new("bug", trigger));
    let text = "\
fragile: this trigger reaches the goal with luck, and no trigger does in every run.

Trigger (length, 2 bytes):
  0000  0f 00                                             |..|

Luck:
  - guard: the outcome may depend on the value of this uncontrolled variable.

Values:
  - eax at f+0x4: 0x1, 0xffffffffffffffff
  - ebx at g: none found

Arrivals, which may need luck:
  - bug
    length: 0f00

3 paths, 2 pruned, 0 instructions, 0 queries, 0.00 s";
    assert_eq!(answer.to_string(), text);
    let json = concat!(
        r#"{"format":1,"verdict":"fragile","trigger":{"length":"0f00"},"#,
        r#""luck":[{"source":"variable","name":"guard","place":null,"condition":null,"hit":null,"miss":null,"#,
        r#""function":null,"file":null,"line":null,"variable":null,"allocation":null,"decided_at":null,"examples":[]}],"#,
        r#""odds":null,"assumptions":[],"reasons":[],"#,
        r#""watches":[{"place":"f+0x4","expression":"eax","values":["0x1","0xffffffffffffffff"]},"#,
        r#"{"place":"g","expression":"ebx","values":[]}],"#,
        r#""arrivals":[{"goal":"bug","trigger":{"length":"0f00"}}],"#,
        r#""stats":{"paths":3,"pruned":2,"instructions":0,"queries":0,"seconds":0.0}}"#,
    );
    assert_eq!(answer.to_json(), json);
}

#[test]
fn an_undecided_verdict_says_which_kind_it_is() {
    let mut answer = Answer::new(Verdict::Reachable);
    assert!(answer.to_string().contains("whether any always does is undecided"));
    answer.robustness_was_asked = false;
    assert!(answer.to_string().contains("does not ask whether it needs luck"));

    let mut answer = Answer::new(Verdict::Unknown);
    answer.reasons.push(Reason::contradictory());
    assert!(answer.to_string().starts_with("unknown: no run meets the assumptions"));
    assert!(answer.to_string().contains("Reason:\n  - the assumptions are contradictory"));
    assert!(answer.to_json().contains(r#""what":"the assumptions are contradictory""#));
}

#[test]
fn long_answers_are_cut_only_in_the_text() {
    let mut answer = Answer::new(Verdict::Reachable);
    answer.trigger = Some(Trigger::new(vec![0xab; 100_000]));
    answer.reasons = (0..50).map(|number| Reason::new(format!("reason {number}"))).collect();
    let (text, json) = (answer.to_string(), answer.to_json());
    assert!(text.lines().count() < 60 && text.contains("and 99488 more") && text.contains("and 40 more"));
    assert!(json.contains(&"ab".repeat(100_000)) && json.contains("reason 49"));
}

#[test]
fn control_characters_never_survive() {
    let name = "a\u{1b}[2J\r\n\u{7f}\u{9b}\u{202e}é";
    let mut answer = fragile();
    answer.trigger.as_mut().unwrap().insert(name, name);
    answer.luck[0].place = Some(name.into());
    (answer.luck[1].condition, answer.luck[1].decided_at) = (Some(name.into()), Some(name.into()));
    answer.luck[1].examples = vec![Example::new(name, name, name)];
    answer.luck.push(Luck::variable(name));
    answer.watches.push(Watched::new(name, name, vec![1]));
    answer.arrivals.push(Arrival::new(name, answer.trigger.clone().unwrap()));
    answer.assumptions.push(name.into());
    answer.reasons.push(Reason::new(name));
    (answer.reasons[0].place, answer.reasons[0].remedy) = (Some(name.into()), Some(name.into()));

    let (text, json) = (answer.to_string(), answer.to_json());
    assert_eq!(text.matches(r"a\u{1b}[2J\r\n\u{7f}\u{9b}\u{202e}é").count(), 17);
    assert!(text.chars().chain(json.chars()).all(|letter| matches!(letter, ' '..='~' | '\n' | 'é')));
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["reasons"][0]["what"], name);
}

#[test]
fn names_parse_back_and_others_are_refused() {
    for &source in Source::ALL {
        assert_eq!(source.name().parse(), Ok(source));
    }
    assert_eq!(
        "sure".parse::<Verdict>().unwrap_err().to_string(),
        "`sure` is not one of robust, fragile, unreachable, reachable, unknown"
    );
}

#[test]
fn standing_assumptions_take_one_line_unless_all_are_asked_for() {
    let paths = format!("Nothing is at {}.", ["/étc/absent"; 30].join(", "));
    let mut answer = Answer::new(Verdict::Unreachable);
    answer.assumptions =
        ["`pid` is pinned.", "Calls do not fail.", "Reads are whole.", &paths].map(String::from).into();
    answer.standing_assumptions = answer.assumptions[1..3].to_vec();
    let expected = format!(
        "Assumptions:\n  - `pid` is pinned.\n  - Nothing is at {}, ...\n  - 2 standing ones, about the machine and \
         the system; --assumptions lists all in full.\n\n",
        ["/étc/absent"; 14].join(", ")
    );
    assert!(answer.to_string().contains(&expected), "{answer}");
    assert!(!format!("{answer:#}").contains("standing"));
    for whole in [format!("{answer:#}"), answer.to_json()] {
        assert!(answer.assumptions.iter().all(|it| whole.contains(it)), "{whole}");
    }
}
