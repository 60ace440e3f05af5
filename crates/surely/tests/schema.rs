//! `docs/schema.json` describes all that `--json` prints.

mod support;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use support::{Program, Ran, X86_64, surely};

const VALIDATOR: &str = "
import json, sys, jsonschema
schema, documents = (json.load(open(path)) for path in sys.argv[1:])
jsonschema.Draft202012Validator.check_schema(schema)
print(json.dumps([jsonschema.Draft202012Validator(schema).is_valid(it) for it in documents]))
";

const SOURCE: &str = "
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void pick(int letter) { if (letter == 'o') ((char *)malloc(9))[letter] = 1; if (letter == 'a' || letter == 's' && *(char *)malloc(1)) abort(); }
int main(void) { pick(getchar()); }";

const PROBLEM: &str = r#"
format = 1
program = "program"
size = 1
[[goal]]
at = "pick"
arrivals = 2
[[watch]]
at = "pick"
value = "arg0"
"#;

/// Refuses the fields that the schema does not list. As published it allows them, for later releases.
fn close(schema: &mut Value) {
    if schema.get("properties").is_some() {
        schema["additionalProperties"] = false.into();
    }
    schema.as_object_mut().into_iter().flat_map(|it| it.values_mut()).for_each(close);
}

fn are_valid(program: &Program, documents: &[Value]) -> Vec<bool> {
    let text = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/schema.json")).unwrap();
    let mut schema = serde_json::from_slice(&text).unwrap();
    close(&mut schema);
    let files = [("schema", schema), ("documents", documents.into())];
    let files = files.map(|(name, json)| program.write(name, json.to_string().as_bytes()));
    let ran = Ran::from(Command::new("/usr/bin/python3").args(["-c", VALIDATOR]).args(files));
    assert_eq!(ran.status, Some(0), "this needs python3-jsonschema: {}", ran.stderr);
    serde_json::from_value(ran.json()).unwrap()
}

#[test]
fn every_command_prints_what_the_schema_says() {
    let program = Program::from_source(SOURCE, X86_64, &[]);
    std::fs::create_dir(program.scratch("found")).unwrap();
    let [_, lucky, ..] = ["a", "s", "n", "o"].map(|it| program.write(&format!("found/{it}"), it.as_bytes()));
    let (found, out) = (program.scratch("found"), program.scratch("out"));
    let (report, shipped) = (format!("{out}/report.json"), program.path.to_str().unwrap());
    let documents = [
        program.ask(&["reach", "--goal", "crash", "--size", "1", "--cross-check", "echo unknown"]),
        program.ask(&["reach", "--goal", "crash", "--size", "1", "--algorithm", "se", "--stats"]),
        program.ask(&["check", "--goal", "crash", "--input", &lucky]),
        program.ask(&["check", "--goal", "crash"]),
        program.ask(&["check", "--goal", "crash", "--depth", "10"]),
        program.ask(&["replay", "--goal", "crash", "--runs", "1"]),
        program.ask(&["triage", &found, "--out", &out, "--improve", "--replay", "--runs", "1"]),
        program.ask(&[
            "triage",
            &found,
            "--out",
            &out,
            "--minimise",
            "--baseline",
            &report,
            "--shipped",
            shipped,
        ]),
        Ran::from(&mut surely(&["reach", &program.write("problem.toml", PROBLEM.as_bytes()), "--json"]))
            .json(),
        program.ask(&["test"]),
        program.ask(&["test", "--depth", "10"]),
    ];
    let verdicts = Value::from_iter(documents[..5].iter().map(|it| it["verdict"].clone()));
    assert_eq!(verdicts, json!(["robust", "reachable", "fragile", "unreachable", "unknown"]));
    assert!(documents[8]["watches"][0].is_object() && documents[8]["arrivals"][0].is_object());
    for (document, is_valid) in documents.iter().zip(are_valid(&program, &documents)) {
        assert!(is_valid, "{document:#}");
    }

    let faults = [("verdict", json!("sure")), ("trigger", json!({"input": "6"})), ("novelty", json!(1))];
    let spoiled = faults.map(|(field, value)| {
        let mut document = documents[0].clone();
        document[field] = value;
        document
    });
    assert_eq!(are_valid(&program, &spoiled), [false; 3]);
}
