//! Verdicts that hang on the system: where the input is, what is printed, files, the environment and faults.

mod conventions;
mod debian;
mod files;
mod inherited;
mod processor;

use std::path::Path;

use serde_json::Value;

use crate::support::{Program, Ran, X86_64, trigger};

struct Scenes(Program);

impl Scenes {
    fn new() -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/system/scenes.c");
        Self(Program::compile(&source, X86_64, &[]))
    }

    /// The answer about a scene and its arguments. The goal is by default the scene's own.
    fn ask(&self, question: &str, scene: &str) -> Value {
        let mut words: Vec<&str> = question.split(' ').chain(["--json", "--timeout", "60"]).collect();
        if !words.contains(&"--goal") {
            words.extend(["--goal", "exit:42"]);
        }
        Ran::from(self.0.command(&words).args(scene.split(' '))).json()
    }

    /// Checks a verdict, and that the answer has some words in it.
    #[track_caller]
    fn expect(&self, question: &str, scene: &str, verdict: &str, words: &str) -> Value {
        let answer = self.ask(question, scene);
        assert!(answer["verdict"] == verdict && answer.to_string().contains(words), "{scene}: {answer}");
        answer
    }

    #[track_caller]
    fn robust(&self, question: &str, scene: &str) -> Vec<u8> {
        trigger(&self.expect(question, scene, "robust", "")).unwrap()
    }
}

#[test]
fn a_text_is_printed_once_it_reaches_standard_output() {
    let scenes = Scenes::new();
    let printing = |text: &str| format!("reach --size 8 --goal print:{text}");
    assert_eq!(scenes.robust(&printing("abab!"), "spans")[..2], *b"b!");
    assert_eq!(scenes.robust(&printing("yes!"), "length")[0] & 7, 3);
    assert_eq!(scenes.robust(&printing("hello"), "merges")[..5], *b"hello");
    scenes.robust(&printing("hello"), "reopened");
    scenes.expect(&printing("hello"), "coin", "fragile", "\"random\"");
    for (text, scene) in [("ys", "length"), ("b-a", "spans"), ("hello", "buffered"), ("hello", "redirected")]
    {
        scenes.expect(&printing(text), scene, "unreachable", "");
    }
}

#[test]
fn the_input_has_a_length_and_a_place() {
    let scenes = Scenes::new();
    assert_eq!(scenes.robust("reach --size 0..600", "sized")[300..], *b"z");
    assert_eq!(scenes.robust("reach --size 0..9", "mapped @@")[2..], *b"m");
    assert_eq!(scenes.robust("reach --size 9", "argument @arg").iter().position(|&byte| byte == 0), Some(6));
    scenes.expect("reach --size 9", "past-argument @arg", "fragile", "\"uninit\"");
}

#[test]
fn files_are_given_written_public_or_unexplored() {
    let scenes = Scenes::new();
    let secret = scenes.0.write("secret", b"s");
    assert_eq!(scenes.robust("reach --size 1", "read-back"), b"k");
    scenes.robust(&format!("check --file {secret}"), &format!("opens +{secret}"));
    scenes.expect("check", &format!("opens +{secret}"), "unknown", &format!("looks for {secret}"));
    scenes.robust("check", "opens +/etc/passwd");
    scenes.expect("check", "socket", "unknown", "`socket`");
    scenes.robust("check", "dlopen");
    scenes.robust("check", "sleeps");
}

#[test]
fn what_the_kernel_leaves_to_luck_is_luck() {
    let scenes = Scenes::new();
    scenes.expect("check", "endless-buffer", "robust", "refuses a buffer");
    scenes.expect("check", "long-buffer", "fragile", "\"stack\"");
    for scene in ["time-left", "touched"] {
        scenes.expect("check", scene, "fragile", "\"time\"");
        scenes.robust("check", &format!("{scene} loosely"));
    }
}

#[test]
fn a_run_that_turns_on_the_alignment_check_is_unexplored() {
    let source = r#"int main(void) {
        static long words[2];
        __asm__ volatile("pushf; orl %0, (%%rsp); popf; movl %%eax, 1(%1)" : : "i"(FLAG), "r"(words) : "memory");
        __asm__ volatile("syscall" : : "a"(60), "D"(0));
    }"#;
    for (flag, verdict, hits) in [("-DFLAG=1<<18", "unknown", 1), ("-DFLAG=1<<21", "unreachable", 0)] {
        let program = Program::from_source(source, X86_64, &[flag]);
        assert_eq!(program.hits("crash", b"", 1), hits);
        assert_eq!(program.ask(&["check", "--goal", "crash"])["verdict"], verdict);
    }
}

#[test]
fn what_a_copy_of_a_file_or_a_region_cannot_show_is_unexplored() {
    let scenes = Scenes::new();
    for (scene, reason) in [
        ("two-views", "mapped already"),
        ("sealed", "if its file is not"),
        ("refilled", "where others may lie"),
        ("linked-library", "the program has changed"),
        ("mapped-lock", "mapped or open twice"),
        ("past-zero", "from an offset"),
        ("null-path", "only some kernels"),
    ] {
        scenes.expect("check", scene, "unknown", reason);
    }
    scenes.expect("check", "on-signal-stack", "robust", "");
}

#[test]
fn an_absolute_link_in_a_sysroot_stays_there() {
    let library = Program::from_source("int answer(void) { return 42; }", X86_64, &["-shared", "-fPIC"]);
    let root = tempfile::tempdir().unwrap();
    std::fs::copy(&library.path, root.path().join("real.so")).unwrap();
    std::os::unix::fs::symlink("/real.so", root.path().join("link.so")).unwrap();
    let text = r#"#include <dlfcn.h>
        int main(void) { return ((int (*)(void))dlsym(dlopen("/link.so", RTLD_NOW), "answer"))(); }"#;
    let question = ["check", "--goal", "exit:42", "--sysroot", root.path().to_str().unwrap()];
    let answer = Program::from_source(text, X86_64, &[]).ask(&question);
    assert_eq!(answer["verdict"], "robust", "{answer}");
}

#[test]
fn a_variable_is_unset_or_anything_until_someone_sets_it() {
    let scenes = Scenes::new();
    for scene in ["mode", "default", "long"] {
        assert!(scenes.expect("check", scene, "fragile", "\"env\"")["luck"].to_string().contains("MODE"));
    }
    for scene in ["twice", "set", "cleared"] {
        scenes.robust("check", scene);
    }
    scenes.robust("check --env MODE=fast", "mode");
    scenes.expect("check --pin env=unset", "mode", "unreachable", "");
    scenes.expect("check", "far", "unknown", "MODE may be longer");
}

#[test]
fn calls_fail_or_stop_early_only_when_that_is_asked() {
    let scenes = Scenes::new();
    scenes.expect("reach --size 4", "trusts", "robust", "`short-io` is off");
    for source in ["short-io", "faults"] {
        let question = format!("reach --size 4 --uncontrolled {source}");
        let answer = scenes.expect(&question, "trusts", "fragile", &format!("\"{source}\""));
        assert!(!answer.to_string().contains(&format!("`{source}` is off")));
    }
    assert_eq!(scenes.robust("reach --size 4 --uncontrolled short-io --goal print:abcd", "loops"), b"abcd");
    scenes.expect("check --uncontrolled faults", "disk-full creating", "fragile", "\"faults\"");
    scenes.expect("check --uncontrolled faults", "disk-full", "unreachable", "usual errors");
}
