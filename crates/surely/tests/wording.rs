//! How an answer words the luck of a process's surroundings.

mod support;

use support::{Program, X86_64};

fn program(body: &str) -> Program {
    let headers = "#include \"case.h\"\n#include <locale.h>\n#include <time.h>";
    Program::from_source(&format!("{headers}\nint main(int argc, char **argv) {{ {body} }}"), X86_64, &[])
}

#[test]
fn conditions_use_names_that_a_reader_knows_and_their_odds_are_nominal() {
    let cases = [
        ("return lseek(0, 0, SEEK_CUR) < 0;", "stdin_is_file"),
        ("char name[] = \"/tmp/XXXXXX\"; mkstemp(name); return name[5] == 'a';", "temporary_letter != "),
        ("setlocale(LC_ALL, \"\"); return MB_CUR_MAX > 1;", "equals(LANG, \"C.UTF-8\")"),
    ];
    for (body, words) in cases {
        let answer = program(body).ask(&["check", "--goal", "exit:0"]);
        assert!(answer["luck"][0]["condition"].as_str().unwrap().contains(words), "{answer}");
        assert!(answer["odds"].is_null() || answer["odds"]["nominal"] == true, "{answer}");
    }
}

#[test]
fn a_pinned_range_of_time_is_kept_and_listed() {
    let answer = program("return time(0) > 100;").ask(&["check", "--goal", "exit:0", "--pin", "time=10..20"]);
    assert_eq!(answer["verdict"], "robust");
    assert!(answer["assumptions"][0].as_str().unwrap().contains("from 10 to 20 seconds"), "{answer}");
}
