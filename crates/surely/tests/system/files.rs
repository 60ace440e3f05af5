//! What a program finds of files, folders and its standard input, against real runs.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Program, Ran, Target, X86, X86_64, luck, surely};

struct Scenes(Program);

impl Scenes {
    fn new() -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/system/files.c");
        Self(Program::compile(&source, X86_64, &[]))
    }

    /// Checks a verdict on the scene's own goal.
    #[track_caller]
    fn expect(&self, options: &[&str], scene: &str, verdict: &str) -> Value {
        let question = ["check", "--goal", "exit:42", "--json", "--timeout", "120", "--pin", "env=unset"];
        let mut command = self.0.command(&[&question, options].concat());
        let answer = Ran::from(command.args(scene.split(' ')).current_dir(self.0.scratch(""))).json();
        assert_eq!(answer["verdict"], verdict, "{scene}: {answer}");
        answer
    }

    fn really_hits(&self, scene: &str, input: impl Into<Stdio>) -> bool {
        let mut command = Command::new(&self.0.path);
        command.args(scene.split(' ')).current_dir(self.0.scratch("")).stdin(input).status().unwrap().code()
            == Some(42)
    }

    /// Checks that the verdict is what a real run shows.
    #[track_caller]
    fn agree(&self, scene: &str) -> String {
        let verdict = if self.really_hits(scene, Stdio::null()) { "robust" } else { "unreachable" };
        self.expect(&[], scene, verdict)["assumptions"].to_string()
    }

    #[track_caller]
    fn depends_on(&self, source: &str, scene: &str) -> Value {
        let answer = self.expect(&[], scene, "fragile");
        assert_eq!(luck(&answer), [source], "{scene}");
        answer
    }

    /// Why some runs are unexplored.
    #[track_caller]
    fn stopped(&self, options: &[&str], scene: &str) -> String {
        self.expect(options, scene, "unknown")["reasons"].to_string()
    }
}

#[test]
fn what_is_public_or_absent_is_as_on_this_machine() {
    let scenes = Scenes::new();
    let absent = scenes.0.scratch("absent");
    assert!(scenes.agree("paths opens +/etc/passwd").contains("/etc/passwd"));
    assert!(scenes.agree(&format!("paths exists +{absent}")).contains(&absent));
    for path in ["/proc/filesystems", "/proc/mounts", "/proc/self/maps", "/sys/fs/selinux/none", "/usr/bin"] {
        scenes.agree(&format!("paths exists +{path}"));
    }
}

#[test]
fn one_answer_names_all_the_private_files() {
    let scenes = Scenes::new();
    let [first, second] = ["first", "second"].map(|name| scenes.0.write(name, b"secret"));
    let scene = format!("paths opens +{first} +{second}");
    assert!(scenes.stopped(&[], &scene).contains(&format!("{first}, {second}")));
    scenes.expect(&["--file", &first, "--file", &second], &scene, "robust");
}

#[test]
fn a_file_of_the_system_is_public_only_if_all_may_reach_and_read_it() {
    let (scenes, root) = (Scenes::new(), tempfile::tempdir().unwrap());
    let (etc, secret) = (root.path().join("etc"), scenes.0.write("secret", b"s"));
    fs::create_dir_all(etc.join("closed")).unwrap();
    for (name, mode) in [("passwd", 0o644), ("own", 0o600), ("closed/file", 0o644)] {
        fs::write(etc.join(name), "!").unwrap();
        fs::set_permissions(etc.join(name), Permissions::from_mode(mode)).unwrap();
    }
    for (name, mode) in [("", 0o755), ("closed", 0o700)] {
        fs::set_permissions(etc.join(name), Permissions::from_mode(mode)).unwrap();
    }
    symlink(&secret, etc.join("outward")).unwrap();
    symlink("/etc/passwd", etc.join("inward")).unwrap();
    let options = ["--sysroot", root.path().to_str().unwrap()];
    scenes.expect(&options, "paths starts +/etc/inward !", "robust");
    scenes.expect(&options, "paths opens +/etc/group", "robust");
    for name in ["own", "closed/file", "outward"] {
        assert!(scenes.stopped(&options, &format!("paths opens +/etc/{name}")).contains("--file"));
    }
}

#[test]
fn nothing_tells_of_the_analysis_or_blocks_it() {
    let scenes = Scenes::new();
    let fifo = scenes.0.scratch("fifo");
    assert_eq!(Ran::from(Command::new("mkfifo").arg(&fifo)).status, Some(0));
    assert!(scenes.stopped(&[], &format!("paths opens +{fifo} {fifo}")).contains("special file"));
    for path in ["/proc/self/environ", "/proc/thread-self/environ", "/proc/self/maps"] {
        assert!(scenes.stopped(&["--file", "/proc"], &format!("paths opens +{path}")).contains(path));
    }
    scenes.stopped(&["--cpus", "64"], "paths exists +/sys/devices/system/cpu/cpu63");
}

#[test]
fn a_private_library_must_be_given() {
    let (scenes, library) = (Scenes::new(), Program::from_source("int x;", X86_64, &["-shared", "-fPIC"]));
    fs::set_permissions(&library.path, Permissions::from_mode(0o700)).unwrap();
    let path = library.path.to_str().unwrap();
    assert!(scenes.stopped(&[], &format!("paths loads +{path}")).contains(path));
    scenes.expect(&["--file", path], &format!("paths loads +{path}"), "robust");
}

#[test]
fn the_input_has_its_name() {
    let scenes = Scenes::new();
    scenes.expect(&["--input", &scenes.0.write("seed.png", b"x")], "paths named @@", "robust");
}

#[test]
fn standard_input_is_a_pipe_or_a_file() {
    let scenes = Scenes::new();
    let input = scenes.0.write("input", &[b'a'; 70_000]);
    let short = scenes.0.write("short", b"ab");
    for scene in ["seeks", "tells", "regular", "maps", "peeks", "rereads", "stays", "gulps"] {
        let (input, scene) = (if scene == "gulps" { &input } else { &short }, format!("input {scene}"));
        let (pipe, mut writer) = std::io::pipe().unwrap();
        std::io::Write::write_all(&mut writer, b"ab").unwrap();
        drop(writer);
        assert!(
            scenes.really_hits(&scene, fs::File::open(input).unwrap()) && !scenes.really_hits(&scene, pipe)
        );
        assert_eq!(luck(&scenes.expect(&["--input", input], &scene, "fragile")), ["stdin"]);
        scenes.expect(&["--input", input, "--pin", "stdin=file"], &scene, "robust");
    }
    let answer = scenes.expect(&["--input", &short, "--algorithm", "rse"], "input getchar", "robust");
    assert_eq!(answer["stats"]["paths"], 1);
}

#[test]
fn a_folder_has_any_order() {
    let scenes = Scenes::new();
    assert_eq!(scenes.depends_on("files", "folders dot-first k l")["odds"]["low"], 0.25);
    assert_eq!(scenes.depends_on("files", "folders dot-first k l m n o p")["odds"]["low"], 0.125);
    for scene in
        ["counts a b c d e f g h i j k long-name", "sorts k l m", "scans a b c d e f g h i", "empties k"]
    {
        scenes.agree(&format!("folders {scene}"));
    }
}

/// Asks whether a program exits with 0, on a folder of so many files.
fn ask_about_folder(program: &Path, files: usize) -> Value {
    let folder = tempfile::tempdir().unwrap();
    for index in 0..files {
        fs::write(folder.path().join(format!("{index}{}", "-long".repeat(index % 3))), "").unwrap();
    }
    let question =
        ["check", "--json", "--goal", "exit:0", "--pin", "env=unset", "--timeout", "120", "--file"];
    let mut command = Command::new(env!("CARGO_BIN_EXE_surely"));
    Ran::from(command.args(question).arg(folder.path()).arg("--").arg(program).arg(folder.path())).json()
}

#[test]
fn a_loop_over_a_folder_needs_no_path_for_each_order() {
    let removing_all = |failure: &str| {
        let source = format!(
            "#include <dirent.h>
            #include <unistd.h>
            int main(int argc, char **argv) {{
                DIR *listing = opendir(argv[1]);
                struct dirent *entry, *first = 0;
                char last = 0;
                while ((entry = readdir(listing)))
                    if (!unlinkat(dirfd(listing), entry->d_name, 0)) last = entry->d_name[0], first = first ?: entry;
                return {failure};
            }}"
        );
        Program::from_source(&source, X86_64, &["-O0"])
    };
    assert_eq!(ask_about_folder(&removing_all("rmdir(argv[1])").path, 7)["verdict"], "robust");
    let ordered = ask_about_folder(&removing_all("last != '2'").path, 4);
    assert!(ordered["verdict"] == "fragile" && ordered["odds"]["low"] == 0.25, "{ordered}");
    assert_eq!(ask_about_folder(&removing_all("first->d_name[0] == last").path, 3)["verdict"], "robust");
    assert_eq!(ask_about_folder(Path::new("/bin/ls"), 5)["verdict"], "robust");
}

#[test]
fn the_main_thread_can_ask_for_its_stack() {
    Scenes::new().agree("paths own-stack");
}

#[test]
fn inode_numbers_and_temporary_names_are_luck_but_differ() {
    let scenes = Scenes::new();
    scenes.agree("folders distinct k l");
    scenes.depends_on("files", "folders ascending k l");
    scenes.agree("temporaries renames");
    scenes.agree("temporaries differ");
    let odds = scenes.depends_on("files", "temporaries digit")["odds"]["low"].as_f64().unwrap();
    assert!((odds - 10.0 / 62.0).abs() < 0.001, "{odds}");
}

#[test]
fn the_calls_of_a_file_system_are_served() {
    let scenes = Scenes::new();
    for scene in ["copies", "attribute", "volume", "crosses"] {
        scenes.agree(&format!("temporaries {scene}"));
    }
}

#[test]
fn the_times_of_files_follow_the_coarse_clock() {
    let scenes = Scenes::new();
    for scene in ["since", "until", "in-order", "sleeps"] {
        scenes.agree(&format!("times {scene}"));
    }
    scenes.depends_on("time", "times lags");
    scenes.depends_on("time", "times at-once");
}

#[test]
fn a_record_has_its_true_length() {
    let source = r#"#include "case.h"
        #include <dirent.h>
        int main(int argc, char **argv) {
            int sum = 0;
            DIR *listing = opendir(argv[1]);
            for (struct dirent *entry; (entry = readdir(listing));) sum += entry->d_reclen;
            return sum;
        }"#;
    for target in [X86_64, X86] {
        let mut program = Program::from_source(source, target, &["-static"]);
        let folder = program.scratch("folder");
        fs::create_dir(&folder).unwrap();
        program.write(&format!("folder/{}", "a".repeat(33)), b"");
        program.arguments = vec![folder.clone()];
        let goal = format!("exit:{}", Ran::from(Command::new(&program.path).arg(&folder)).status.unwrap());
        let answer = program.ask(&["check", "--goal", &goal, "--file", &folder, "--pin", "env=unset"]);
        assert!(answer["verdict"] == "robust" && !answer.to_string().contains("d_reclen"), "{answer}");
    }
}

#[test]
fn a_position_in_a_folder_serves_only_to_go_back() {
    let scenes = Scenes::new();
    scenes.agree("folders returns k long-name");
    assert!(scenes.stopped(&[], "folders first-position k").contains("position in a folder"));
}

#[test]
fn the_rights_of_a_file_on_standard_input_are_luck() {
    let scenes = Scenes::new();
    let input = scenes.0.write("input", b"");
    for (mode, is_shared) in [(0o644, true), (0o600, false)] {
        fs::set_permissions(&input, Permissions::from_mode(mode)).unwrap();
        assert_eq!(scenes.really_hits("input shared", fs::File::open(&input).unwrap()), is_shared);
    }
    assert_eq!(luck(&scenes.expect(&["--pin", "stdin=file"], "input shared", "fragile")), ["files"]);
    scenes.expect(&["--pin", "stdin=pipe"], "input shared", "unreachable");
}

#[test]
fn nothing_is_made_up_about_the_folder_of_the_process() {
    let scenes = Scenes::new();
    scenes.agree("paths is-closed +/proc/self/fd");
    for scene in ["is-link", "has-folders", "keeps-name"] {
        scenes.stopped(&[], &format!("paths {scene} +/proc/self"));
    }
}

#[test]
fn a_private_file_may_be_overwritten_unread() {
    let scenes = Scenes::new();
    let path = scenes.0.write("output", b"secret");
    for mode in ["a", "r+"] {
        assert!(scenes.stopped(&[], &format!("paths overwrites +{path} {mode}")).contains(&path));
    }
    let scene = format!("paths overwrites +{path} w");
    assert!(scenes.expect(&[], &scene, "robust")["assumptions"].to_string().contains(&path));
    assert_eq!(fs::read(&path).unwrap(), b"secret");
    assert!(scenes.really_hits(&scene, Stdio::null()));
}

#[test]
fn a_private_library_below_the_programs_folder_must_be_given() {
    let (scenes, library) = (Scenes::new(), Program::from_source("int x;", X86_64, &["-shared", "-fPIC"]));
    let (folder, path) = (scenes.0.scratch("below"), scenes.0.scratch("below/x.so"));
    fs::create_dir(&folder).unwrap();
    fs::copy(&library.path, &path).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
    for (mode, verdict) in [(0o700, "unknown"), (0o755, "robust")] {
        fs::set_permissions(&folder, Permissions::from_mode(mode)).unwrap();
        scenes.expect(&[], &format!("paths loads +{path}"), verdict);
    }
}

#[test]
fn a_temporary_name_has_the_letters_of_its_library() {
    let source = r#"int main(void) {
        char name[] = "/tmp/sceneXXXXXX";
        mkstemp(name), unlink(name);
        return (unsigned)((name[10] | 32) - 'a') < 16 ? 42 : 0;
    }"#;
    let program = Program::from_source(source, Target { compiler: "musl-gcc", ..X86_64 }, &[]);
    assert_eq!(program.hits("exit:42", b"", 8), 8);
    assert_eq!(program.ask(&["check", "--goal", "exit:42", "--pin", "env=unset"])["verdict"], "robust");
}

#[test]
fn libfuzzer_catches_signals() {
    let source = "int LLVMFuzzerTestOneInput(char *data, long size) { if (size) raise(*data); return 0; }";
    let target = Target { compiler: "clang", ..X86_64 };
    let mut program =
        Program::from_source(&format!("int raise(int); {source}"), target, &["-fsanitize=fuzzer"]);
    program.arguments = vec!["@@".into()];
    for (signal, status, crash) in [(10, 0, "unknown"), (14, 0, "unknown"), (6, 77, "robust")] {
        let input = program.write("input", &[signal]);
        let real = Ran::from(Command::new(&program.path).arg(&input).current_dir(program.scratch("")));
        assert_eq!(real.status, Some(status));
        for (goal, verdict) in [("crash", crash), (&format!("exit:{status}"), "unknown")] {
            let answer = program.ask(&["check", "--goal", goal, "--input", &input, "--pin", "env=unset"]);
            assert_eq!(answer["verdict"], verdict, "{goal} by signal {signal}: {answer}");
        }
    }
}

#[test]
fn a_stored_result_rests_on_an_inode_number_only_if_it_was_told() {
    for (call, count) in [("open(\"given\", 0)", 0), ("stat(\"given\", status)", 1)] {
        let source =
            format!("long status[32]; int main(void) {{ if (getchar() == 'a' && {call} >= 0) abort(); }}");
        let program = Program::from_source(&source, X86_64, &[]);
        fs::create_dir(program.scratch("found")).unwrap();
        program.write("found/a", b"a");
        for count in [1, count] {
            fs::rename(program.write("new", b"same"), program.scratch("given")).unwrap();
            let mut triage = program.command(&["triage", "found", "--out", "out", "--file", "given"]);
            let ran = Ran::from(triage.current_dir(program.scratch("")));
            assert!(ran.stderr.contains(&format!("judging: {count} to do")), "{call}: {ran:?}");
        }
    }
}

#[test]
fn binsec_waits_for_a_pipe_only_until_the_timeout() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(Ran::from(Command::new("mkfifo").arg("fifo").current_dir(&folder)).status, Some(0));
    let ran = Ran::from(surely(&["binsec", "--timeout", "0.2", "-config", "fifo"]).current_dir(&folder));
    assert!(ran.status == Some(2) && ran.stderr.contains("while waiting for its writer"), "{ran:?}");
}

#[test]
fn replay_refuses_waiting_data_that_the_program_may_read() {
    let program = Program::from_source("int main(void) { fork(); return getchar(); }", X86_64, &[]);
    let data = fs::File::open(program.write("data", b"!")).unwrap();
    let ran = Ran::from(program.command(&["replay", "--goal", "crash"]).stdin(data));
    assert!(ran.status == Some(2) && ran.stderr.contains("--input -"), "{ran:?}");
}
