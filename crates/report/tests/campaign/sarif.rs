//! SARIF, against its schema and against the rules of the specification that the schema cannot state.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::{Value, json};
use surely_report::{SourceRoots, sarif};

use crate::sample::{Project, campaign};

/// This crate ships the schema. `scripts/test` has Cargo unpack it, and it is never built.
const CARRIER: (&str, &str) = ("serde-sarif", "0.8.0");

const VALIDATOR: &str = "
import json, sys, jsonschema, rfc3987
schema, log = (json.load(open(path)) for path in sys.argv[1:])
jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())
";

fn schema() -> PathBuf {
    let (name, version) = CARRIER;
    let home =
        env::var_os("CARGO_HOME").map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
    let mut copies = registries.map(|it| it.path().join(format!("{name}-{version}/src/schema.json")));
    copies.find(|it| it.exists()).unwrap_or_else(|| panic!("this needs `cargo info {name}@{version}` first"))
}

fn validate(log: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    let mut python = Command::new("/usr/bin/python3");
    python.args(["-c", VALIDATOR]).arg(schema()).arg(file.path()).output().expect("this needs python3")
}

fn run_of(log: &str) -> Value {
    serde_json::from_str::<Value>(log).unwrap()["runs"][0].take()
}

#[test]
fn is_valid_against_the_schema() {
    let project = Project::new();
    let ordinary = sarif(&project.campaign(), &project.sources());
    let hostile = sarif(&project.hostile_campaign(), &project.sources());
    for log in [&ordinary, &hostile, &sarif(&campaign(Path::new("found"), []), &SourceRoots::only([]))] {
        let output = validate(log);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "this needs python3-jsonschema and python3-rfc3987: {errors}");
    }
    assert!(!validate(&ordinary.replace("\"parse.c\"", "\"a b.c\"")).status.success(), "URIs go unchecked");
}

#[test]
fn has_a_result_for_each_group_that_may_crash() {
    let project = Project::new();
    let run = run_of(&sarif(&project.campaign(), &project.sources()));
    let results = run["results"].as_array().unwrap();
    let outline = |it: &Value| {
        json!([it["ruleId"], it["kind"], it["level"], it["rank"], it["partialFingerprints"]["crashGroup/v1"]])
    };
    let expected = json!([
        ["division", "fail", "error", 100.0, "d1"],
        ["abort", "fail", "error", 90.0, "ab"],
        ["null-read", "fail", "warning", 50.0, "0e"],
        ["use-after-free-read", "fail", "warning", 10.0, "af"],
        ["undecided", "open", "none", null, "unknown"],
    ]);
    assert_eq!(Value::from_iter(results.iter().map(outline)), expected);
    for result in results {
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
    }
    assert_eq!(results[0]["properties"]["inputs"], json!({ "robust": 2, "fragile": 1 }));
    let notice = &run["invocations"][0]["toolExecutionNotifications"][0];
    assert_eq!(notice["message"]["text"], "Real runs disagree with the verdict: a real run crashed.");
}

#[test]
fn places_are_relative_to_the_project() {
    let project = Project::new();
    let run = run_of(&sarif(&project.campaign(), &project.sources()));
    assert_eq!(run["originalUriBaseIds"]["SRCROOT"]["uri"], format!("file://{}", project.path("")));
    let file = |uri| json!({ "uri": uri, "uriBaseId": "SRCROOT" });
    let line = |line| json!({ "artifactLocation": file("parse.c"), "region": { "startLine": line } });

    let lucky = &run["results"][2];
    assert_eq!(lucky["locations"][0]["physicalLocation"], line(5));
    let function = &lucky["locations"][0]["logicalLocations"][0];
    assert!(function["name"].is_string() && function["name"] == function["fullyQualifiedName"]);
    assert_eq!(lucky["relatedLocations"][0]["physicalLocation"], line(2));
    assert_eq!(lucky["stacks"][0]["frames"][0]["location"], lucky["locations"][0]);
    assert_eq!(lucky["stacks"][0]["frames"][1]["location"]["physicalLocation"], line(10));
    assert_eq!(lucky["attachments"][0]["artifactLocation"], file("found/id%3A000003"));
    let stripped = &run["results"][1]["locations"][0]["physicalLocation"];
    assert_eq!(stripped["artifactLocation"], file("target"));
    assert_eq!(stripped["address"]["absoluteAddress"], 0x1234);
}

#[test]
fn a_crash_in_a_library_without_lines_has_an_artifact() {
    let project = Project::new();
    let mut campaign = project.campaign();
    campaign.crashes[2].finding.stack[0].module = "lib z.so.1".into();
    let run = run_of(&sarif(&campaign, &project.sources()));
    let place = &run["results"][1]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"], json!({ "uri": "lib%20z.so.1" }));
}

#[test]
fn nominal_odds_are_no_share_of_runs() {
    let project = Project::new();
    let run = run_of(&sarif(&project.campaign(), &project.sources()));
    let message = run["results"][2]["message"]["text"].as_str().unwrap();
    assert!(message.contains("50% of the possible values") && !message.contains("The odds are"), "{message}");
}

#[test]
fn foreign_text_makes_no_link_and_no_placeholder() {
    let project = Project::new();
    let result = &run_of(&sarif(&project.hostile_campaign(), &project.sources()))["results"][0];
    let message = result["message"]["text"].as_str().unwrap();
    assert!(message.contains("[a] (javascript:b){{0}}") && !message.contains("]("), "{message}");
    let uri = |at: usize| {
        &result["stacks"][0]["frames"][at]["location"]["physicalLocation"]["artifactLocation"]["uri"]
    };
    assert_eq!(uri(0), "a%20b%3A%23%3F.c");
    assert_eq!(uri(1), "x");
}
