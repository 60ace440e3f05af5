//! Input that is too large or too deep, or that would grow on reading, is refused with its cause.

use crate::support::{Program, X86};
use crate::{capped, scenes};

const MANY: usize = 100_000;
const MOST_MEMORY: u64 = 200 << 20;

#[track_caller]
fn assert_refused(arguments: &[&str], cause: &str) {
    let (ran, peak) = capped(arguments);
    assert!(ran.stderr.len() < 4096, "the error for `{cause}` has {} bytes", ran.stderr.len());
    assert!(ran.status == Some(2) && ran.stderr.contains(cause), "no `{cause}` in {ran:?}");
    assert!(peak < MOST_MEMORY, "`{cause}` took {peak} bytes");
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
fn large_files_are_refused_unread() {
    let program = scenes();
    let (path, large) = (program.path.to_str().unwrap(), &program.scratch("large"));
    std::fs::File::create(large).unwrap().set_len(1 << 30).unwrap();
    let problem = program.write("problem.toml", b"format = 1\nprogram = 'program'\ninput = 'large'");
    assert_refused(&["check", "--goal", "bug", "--input", large, "--", path], "limit of 256 MiB");
    assert_refused(&["reach", "--goal", "bug", "--seed", large, "--", path], "limit of 1 MiB");
    assert_refused(&["reach", &problem], "limit of 256 MiB");
    assert_refused(&["check", "--goal", "bug", "--", large], "not an ELF or PE program");
}

#[test]
fn triage_leaves_a_large_file_unread() {
    let program = scenes();
    let (found, out) = (program.scratch("found"), program.scratch("out"));
    std::fs::create_dir(&found).unwrap();
    std::fs::File::create(program.scratch("found/large")).unwrap().set_len(1 << 30).unwrap();
    let (ran, peak) =
        capped(&["triage", &found, "--out", &out, "--json", "--", program.path.to_str().unwrap()]);
    assert!(ran.json()["crashes"][0]["reasons"].to_string().contains("more than"), "{ran:?}");
    assert!(peak < MOST_MEMORY, "it took {peak} bytes");
}

#[test]
fn problem_files_past_a_limit_are_refused() {
    let program = scenes();
    for (text, cause) in [
        (format!("avoid = {}", "[".repeat(MANY)), "nested too deeply"),
        (format!("{}a = 1", "a.".repeat(MANY)), "nested too deeply"),
        (format!("goal = 'bug'\nif = '{}'", "(".repeat(MANY)), "more than 128 levels"),
        (format!("setup = '{}stop'", "if (1) ".repeat(1000)), "more than 128 levels"),
        (format!("{} = 1", "a".repeat(MANY)), "unknown key"),
        (format!("goal = '{}'", "a".repeat(MANY)), "at most 65536 bytes"),
        (format!("if = '\"{}\"'\ngoal = [{}]", "a".repeat(MANY), "'bug',".repeat(MANY / 10)), "fewer goals"),
        ("[[memory]]\nat = 0\nsize = 0x100000\ntext = 'a'\n".repeat(1000), "more than 64 MiB"),
        (
            format!("luck.pid = 'x'\n[env]\n{}", numbered(MANY, |index| format!("v{index} = 1\n"))),
            "or a number",
        ),
    ] {
        let text = format!("format = 1\nprogram = 'program'\n{text}");
        assert_refused(&["reach", &program.write("problem.toml", text.as_bytes())], cause);
    }
}

/// Most have their mistake at the end of a long list, which must not take quadratic time to get through.
#[test]
fn long_binsec_set_ups_are_refused() {
    let program = Program::from_source("void _start(void) {}", X86, &["-nostdlib", "-static"]);
    let stubs = numbered(MANY / 4, |index| format!("{index} -> 0: stop OK "));
    for (config, memory, cause) in [
        (format!("directives = 1 reach if {}", "(".repeat(MANY)), String::new(), "nested too deeply"),
        (format!("{} = 1", "a".repeat(MANY)), String::new(), "is not a flag"),
        (
            format!("visit-until = {}", numbered(MANY, |index| format!("{index}:1,"))),
            String::new(),
            "no goal",
        ),
        (
            format!("directives = {}?", "1 reach; 2 assume a;".repeat(MANY / 4)),
            String::new(),
            "expected an address",
        ),
        (format!("[disasm]\ndecode-replacement = {stubs}"), String::new(), "no goal"),
        (String::new(), "controlled eax<32> := [0x00000000, 0x00000001]u;".repeat(MANY / 4), "no goal"),
        ("load-sections = .text # and no more".into(), String::new(), "no quotes or comment"),
    ] {
        let config = program.write("config.ini", format!("[sse]\n{config}").as_bytes());
        let memory = program.write("memory.txt", memory.as_bytes());
        let flags = ["binsec", "-config", &config, "-sse-memory", &memory, program.path.to_str().unwrap()];
        assert_refused(&flags, cause);
    }
}
