//! The JSON that scripts read.

use serde_json::{Value, json};
use surely_model::crash::Campaign;

use crate::sample::{HOSTILE, Project};

fn parsed(campaign: &Campaign) -> Value {
    serde_json::from_str(&surely_report::json::campaign(campaign)).unwrap()
}

#[test]
fn lists_crashes_best_first_and_their_groups() {
    let report = parsed(&Project::new().campaign());
    let outline = |it: &Value| json!([it["verdict"], it["rank"], it["kind"], it["place"], it["group"]]);
    let expected = json!([
        ["robust", "robust", "division", "parse (parse.c:6)", "d1"],
        ["robust", "robust", "division", "parse (parse.c:6)", "d1"],
        ["fragile", "robust-without-env", "abort", "target+0x1234", "ab"],
        ["fragile", "fragile", "null-read", "parse (parse.c:5)", "0e"],
        ["fragile", "fragile", "division", "parse (parse.c:6)", "d1"],
        ["reachable", "undecided", "use-after-free-read", "parse (parse.c:0)", "af"],
        ["unknown", "undecided", null, null, "unknown"],
        ["unreachable", "cannot-crash", null, null, "unreachable"],
    ]);
    assert_eq!(Value::from_iter(report["crashes"].as_array().unwrap().iter().map(outline)), expected);
    let place = "parse (parse.c:6)";
    let first = json!({ "id": "d1", "rank": "robust", "kind": "division", "place": place, "crashes": [0, 1, 4], "minimised": null });
    assert_eq!((&report["format"], &report["groups"][0]), (&json!(1), &first));
}

#[test]
fn a_crash_has_its_luck_and_its_evidence() {
    let project = Project::new();
    let crashes = &parsed(&project.campaign())["crashes"];
    let lucky = &crashes[3];
    assert_eq!(lucky["file"], project.path("found/id:000003"));
    assert_eq!(lucky["luck"][0]["condition"], "pid % 2 == 0");
    let odds = json!({ "low": 0.5, "high": 0.5, "method": "exact", "nominal": true, "best": null });
    assert_eq!(lucky["odds"], odds);
    assert_eq!(lucky["better"], "better/one");
    assert_eq!(crashes[2]["stack"][0]["address"], "0x1234");
    assert_eq!(crashes[6]["reasons"][0]["what"], "time ran out");
    let replay = json!({ "runs": 10, "hits": 1, "timeouts": 0, "disagreement": "a real run crashed" });
    assert_eq!(crashes[7]["replay"], replay);
}

#[test]
fn foreign_text_survives_but_cannot_act_on_a_terminal() {
    let campaign = Project::new().hostile_campaign();
    assert!(surely_report::json::campaign(&campaign).chars().all(|letter| matches!(letter, ' '..='~')));
    assert_eq!(parsed(&campaign)["crashes"][0]["stack"][0]["function"], HOSTILE);
}
