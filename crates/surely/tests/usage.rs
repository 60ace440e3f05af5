//! Bad usage and bad input: exit status 2, the cause on standard error, and no answer.

mod support;

use support::{Program, Ran, X86_64, surely};

const SOURCE: &str = "#include \"case.h\"\nint counter;\nint main(void) { bug(); }";

fn program() -> Program {
    Program::from_source(SOURCE, X86_64, &[])
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[track_caller]
fn assert_refused(ran: &Ran, cause: &str) {
    assert!(
        ran.status == Some(2) && ran.stdout.is_empty() && ran.stderr.contains(cause),
        "no `{cause}` in {ran:?}"
    );
}

#[test]
fn malformed_options_are_refused() {
    let program = program();
    for (line, cause) in [
        ("reach --size 4", "--goal"),
        ("reach --goal bug", "--size"),
        ("reach --goal bug --size 1048577", "the limit is 1048576 bytes"),
        ("reach --goal bug --size four", "whole number"),
        ("check --goal bug --size 4", "--size"),
        ("reach --goal bug --size 8..4", "lower end"),
        ("reach --goal bug --size 4..", "both its ends"),
        ("reach --goal bug --size 4 --free 1", "need a seed"),
        ("reach --goal bug --seed /no/such/file", "cannot read the seed"),
        ("reach --goal bug --seed /dev/zero", "limit of 1 MiB"),
        ("reach --goal bug --seed /dev/null --free 0", "byte 0 cannot be free"),
        ("check --goal print:", "print:TEXT"),
        ("check --goal bug --env HOME", "NAME=VALUE"),
        ("check --goal bug --env =1", "cannot be in the environment"),
        ("check --goal bug --pin env=1", "--env NAME=VALUE"),
        ("check --goal bug --pin env=unset --control env", "conflict"),
        ("check --goal bug --pin faults=1", "turns it off"),
        ("check --goal bug --file /no/such/file", "cannot use /no/such/file"),
        ("check --goal bug --file /dev/zero", "neither a regular file nor a folder"),
        ("check --goal bug --allocator mine", "not one of model, real"),
        ("check --goal heap-error --allocator real", "needs the model allocator"),
        ("check --goal main.c:12", "no code from `main.c`"),
        ("replay --goal heap-error", "a real run does not notice"),
        ("check --goal exit:256", "from 0 to 255"),
        ("check --goal 401136", "0xADDRESS"),
        ("check --goal bug --expect robust,sure", "not one of robust"),
        ("check --goal bug --control cannary", "not one of canary"),
        ("check --goal bug --pin pid", "SOURCE=VALUE"),
        ("check --goal bug --control pid --pin pid=1", "conflict"),
        ("check --goal bug --control heap --uncontrolled heap", "conflict"),
        ("check --goal bug --pin pid=1 --pin pid=2", "conflict"),
        ("check --goal bug --timeout 0", "above zero"),
        ("check --goal bug --memory lots", "512M"),
        ("check --goal bug --jobs 0", "from 1 to 1024"),
        ("check --goal bug --depth 0", "at least 1"),
        ("check --goal bug --sysroot /no/such/folder", "is not a folder"),
        ("check --goal bug --input /no/such/file", "cannot read the input"),
        ("check --goal bug --input /dev/zero", "limit of 256 MiB"),
        ("check --goal bug --algorithm fast", "not one of auto, se"),
        ("check --goal return", "needs `from`"),
        ("check --goal bug --if 1+", "--if, column 3: expected a value, but found the end\n    1+\n      ^"),
        ("check --goal bug --assume main:1=1", "--assume, column 7"),
        ("reach /no/such/problem.toml", "cannot read /no/such/problem.toml"),
        ("reach /bin/true", "a program comes after `--`"),
        ("reach /dev/zero", "larger than 4 MiB"),
        ("replay --goal return", "needs `from`"),
        ("replay --goal bug --runs 0", "at least 1"),
        ("replay --goal bug --pin pid=1", "cannot be chosen in a real run"),
    ] {
        assert_refused(&program.run(&words(line)), cause);
    }
    assert_refused(&Ran::from(&mut surely(&words("check --goal bug"))), "PROGRAM");
}

#[test]
fn files_that_are_not_programs_are_refused() {
    let program = program();
    let bytes = std::fs::read(&program.path).unwrap();
    for (path, cause) in [
        (program.scratch("absent"), "no such file"),
        (program.scratch(""), "folder"),
        (program.write("empty", b""), "empty"),
        (program.write("script", b"#!/bin/sh\n"), "script"),
        (program.write("source", SOURCE.as_bytes()), "not an ELF or PE program"),
        (program.write("half", &bytes[..5000]), "truncated"),
        ("no-such-program".into(), "write ./no-such-program"),
    ] {
        for command in ["check", "replay"] {
            assert_refused(&Ran::from(&mut surely(&[command, "--goal", "crash", "--", &path])), cause);
        }
    }
}

#[test]
fn places_that_are_not_there_are_refused() {
    let (program, stripped) = (program(), Program::from_source(SOURCE, X86_64, &["-s"]));
    for command in ["check", "replay"] {
        assert_refused(&program.run(&[command, "--goal", "bgu"]), "did you mean `bug`?");
        assert_refused(&program.run(&[command, "--goal", "bug", "--avoid", "mian"]), "did you mean `main`?");
        assert_refused(&program.run(&[command, "--goal", "counter"]), "is data");
        assert_refused(&program.run(&[command, "--goal", "0x8"]), "not in the program's code");
        assert_refused(&stripped.run(&[command, "--goal", "bug"]), "stripped");
    }
}

#[test]
fn a_damaged_library_is_named() {
    let library = Program::from_source("int zero(void) { return 0; }", X86_64, &["-shared", "-fPIC"]);
    let path = library.path.to_str().unwrap();
    let program = Program::from_source("int zero(void);\nint main(void) { return zero(); }", X86_64, &[path]);
    std::fs::File::options().write(true).open(path).unwrap().set_len(1000).unwrap();
    assert_refused(&program.run(&["check", "--goal", "crash"]), &format!("{path}: it is truncated"));
}

#[test]
fn a_missing_loader_points_to_the_sysroot() {
    let program = Program::from_source(SOURCE, X86_64, &["-Wl,--dynamic-linker=/no/such/loader"]);
    for command in ["replay", "check"] {
        assert_refused(&program.run(&[command, "--goal", "bug"]), "--sysroot");
    }
}

#[test]
fn errors_quote_no_control_characters() {
    let name = "a\u{1b}[2J\u{9b}b";
    for arguments in [
        &["check", "--goal", "crash", "--", name][..],
        &["check", "--goal", "crash", "--", &format!("./{name}")],
        &["check", "--goal", name, "--", "true"],
        &["check", "--goal", "crash", "--input", name, "--", "true"],
        &["check", "--goal", "crash", "--if", name, "--", "true"],
        &["reach", name],
        &["check", &format!("--{name}")],
        &[name],
    ] {
        let ran = Ran::from(&mut surely(arguments));
        assert_refused(&ran, r"a\u{1b}[2J\u{9b}b");
        assert!(!ran.stderr.contains(['\u{1b}', '\u{9b}']), "{ran:?}");
    }
}
