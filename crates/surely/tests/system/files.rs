//! What a program finds of files, folders and its standard input, against real runs.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{Program, Ran, X86_64, luck};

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
    scenes.stopped(&[], "paths own-stack");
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
