//! Problem files and the options that describe a state, through the command and the library.

mod support;

use serde_json::{Value, json};
use support::{Program, Ran, X86_64, surely};
use surely::{Algorithm, Control, Goal, Question};

const LIBRARY: &str = r#"
    #define OPAQUE __attribute__((noipa))
    OPAQUE int secret(void) { return 0x41; }
    OPAQUE void copy(long length) {}
    int parse_packet(const unsigned char *packet, long length) {
        if (length < 2 || packet[0] != secret()) return 0;
        copy(packet[1] & 3);
        return packet[1] == 7 && length == 9;
    }
    int main(void) {}
"#;

/// The first example of the manual.
fn ten_lines() -> String {
    let manual = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/problem-files.md");
    let manual = std::fs::read_to_string(manual).unwrap();
    manual.split("```").nth(1).unwrap().trim_start_matches("toml\n").replace("libparse.so", "program")
}

fn library() -> Program {
    Program::from_source(LIBRARY, X86_64, &["-O1", "-shared", "-fPIC"])
}

fn reach(program: &Program, problem: &str, options: &[&str]) -> Ran {
    let path = program.write("problem.toml", problem.as_bytes());
    Ran::from(surely(&["reach", &path, "--timeout", "60"]).args(options))
}

fn answer(program: &Program, problem: &str, options: &[&str]) -> Value {
    reach(program, problem, &[&["--json"], options].concat()).json()
}

#[test]
fn one_function_of_a_library_takes_ten_lines() {
    let (library, problem) = (library(), ten_lines());
    assert!(problem.lines().count() <= 10);
    let saved = library.scratch("trigger");
    let answer = answer(&library, &problem, &["--trigger", &saved]);
    assert_eq!(
        (&answer["verdict"], &answer["trigger"]["arg1"]),
        (&json!("robust"), &json!("0900000000000000"))
    );
    assert!(answer["trigger"]["packet"].as_str().unwrap().starts_with("4107"));
    assert_eq!(answer["trigger"].get("input"), None);
    let saved = std::fs::read(saved).unwrap();
    assert_eq!((saved.len(), &saved[..2], saved[16]), (24, &[0x41, 7][..], 9));
}

#[test]
fn options_override_the_file() {
    let (library, problem) = (library(), ten_lines());
    let fixed = Program::from_source(&LIBRARY.replace("== 9", "== 99"), X86_64, &["-O1", "-shared", "-fPIC"]);
    for (options, verdict) in [
        (&["--if", "result[31:0] == 2"][..], "unreachable"),
        (&["--goal", "copy", "--if", "arg0 == 3"], "robust"),
        (&["--avoid", "copy"], "unreachable"),
        (&["--assume", "copy: arg0 != 3"], "unreachable"),
        (&["--from", "secret"], "unreachable"),
        (&["--algorithm", "se"], "reachable"),
        (&["--", fixed.path.to_str().unwrap()], "unreachable"),
    ] {
        assert_eq!(answer(&library, &problem, options)["verdict"], verdict, "{options:?}");
    }
}

#[test]
fn an_uncontrolled_variable_is_named_as_luck() {
    let problem = ten_lines()
        + "[variables]\nkey = { bits = 8 }\n[[replace]]\nat = 'secret'\neffect = 'return zext(key, 32)'";
    let answer = answer(&library(), &problem, &[]);
    assert_eq!(answer["verdict"], "fragile");
    let luck = &answer["luck"];
    assert_eq!(
        (&luck[0]["source"], &luck[0]["name"], luck.get(1)),
        (&json!("variable"), &json!("key"), None)
    );
}

#[test]
fn a_watch_lists_its_values() {
    let answer = answer(&library(), &(ten_lines() + "[[watch]]\nat = 'copy'\nvalue = 'arg0'"), &[]);
    let mut values: Vec<String> = serde_json::from_value(answer["watches"][0]["values"].clone()).unwrap();
    values.sort();
    assert_eq!(values, ["0x0", "0x1", "0x2", "0x3"]);
}

#[test]
fn contradictory_assumptions_decide_nothing() {
    let ran = reach(&library(), &ten_lines(), &["--assume", "arg1 > 16"]);
    assert!(
        ran.status == Some(3) && ran.stdout.starts_with("unknown: no run meets the assumptions"),
        "{ran:?}"
    );
}

#[test]
fn a_mistake_that_needs_the_program_still_points_into_the_file() {
    let ran = reach(&library(), &ten_lines().replace("result[", "resutl["), &[]);
    let quotes_it = ran.stderr.contains("problem.toml:5:7: ") && ran.stderr.ends_with("1\"\n          ^\n");
    assert!(ran.status == Some(2) && quotes_it, "{ran:?}");
}

#[test]
fn a_question_can_be_saved_and_read_again() -> Result<(), surely::Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("problem.toml");
    let question =
        Question::new(folder.path().join("parser"), Goal::Crash).search(4).algorithm(Algorithm::Rbmc);
    let text = question.only_if("eax==1")?.assume("main:sp&15==8")?.to_toml(&path)?;
    let expected = "format = 1\nprogram = \"parser\"\nsize = 4\nalgorithm = \"rbmc\"\n\n\
                    [[goal]]\nat = \"crash\"\nif = \"eax == 1\"\n\n\
                    [[assume]]\nat = \"main\"\nthat = \"sp & 15 == 8\"\n";
    assert_eq!(text, expected);
    std::fs::write(&path, &text).unwrap();
    let question = Question::from_file(&path)?;
    assert_eq!(question.to_toml(&path)?, text);
    let refusal = question.input([]).replay(1, &Control::default()).unwrap_err();
    assert!(refusal.to_string().contains("no start, condition or described state"));
    Ok(())
}
