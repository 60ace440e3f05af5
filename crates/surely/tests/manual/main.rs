//! The commands of the manual do what its pages show. docs/extending.md has the convention.

mod page;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, iter, thread};

use page::{Block, Step, blocks, is_as_shown};
use support::{Ran, surely};

/// The language of the blocks that are run, and of those that are exempt.
const RUN: &str = "console";
const EXEMPT: &str = "sh";
const COMMANDS: &[&str] = &["reach", "check", "replay", "triage", "test", "binsec", "manual", "completions"];
const SHOWS_STATUS: &str = "echo $?";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Each page's name and text.
fn pages() -> Vec<(String, String)> {
    let names = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    let read = |name| (fs::read_to_string(root().join(&name)).unwrap(), name);
    let top = ["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(String::from);
    names.chain(top).map(read).map(|(text, name)| (name, text)).collect()
}

fn steps(page: &str) -> Vec<Step> {
    blocks(page).iter().filter(|block| block.language == RUN).flat_map(|block| block.steps()).collect()
}

/// Runs a page's commands in one shell, beside its C files and the examples. Gives each one's status and output.
fn run(page: &str, steps: &[Step]) -> Vec<(String, String)> {
    let (scratch, record) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (name, source) in blocks(page).iter().filter_map(Block::c_file) {
        fs::write(scratch.path().join(name), source).unwrap();
    }
    let mut script = String::from("set -o pipefail; cp -R \"$EXAMPLES\" examples; status=0\n");
    for (index, Step { command, .. }) in steps.iter().enumerate() {
        script += &format!(
            "(exit $status); {{ {command}\n}} > \"$RECORD/{index}\" 2>&1; status=$?; echo $status\n"
        );
    }
    let built = Path::new(env!("CARGO_BIN_EXE_surely")).parent().unwrap().to_owned();
    let path = env::join_paths(iter::once(built).chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let mut shell = Command::new("bash");
    shell.args(["-c", &script]).current_dir(&scratch).stdin(Stdio::null()).env("PATH", path.unwrap());
    let ran = Ran::from(shell.env("EXAMPLES", root().join("examples")).env("RECORD", record.path()));
    assert_eq!(ran.stdout.lines().count(), steps.len(), "{ran:?}");
    let printed = |index: usize| fs::read_to_string(record.path().join(index.to_string())).unwrap();
    ran.stdout.lines().enumerate().map(|(index, status)| (status.into(), printed(index))).collect()
}

/// Where a page's commands do not do what it shows.
fn untruths(name: &str, page: &str) -> Vec<String> {
    let steps = steps(page);
    let untruth = |(index, (status, printed)): (usize, (String, String))| {
        let Step { line, command, shown } = &steps[index];
        let may_fail = steps.get(index + 1).is_some_and(|next| next.command == SHOWS_STATUS);
        let is_true = (status == "0" || may_fail) && is_as_shown(shown, &Vec::from_iter(printed.lines()));
        (!is_true).then(|| format!("{name}:{line}: `{command}` exits with {status}, and prints:\n{printed}"))
    };
    run(page, &steps).into_iter().enumerate().filter_map(untruth).collect()
}

/// The calls of `surely` that are neither run nor exempt, and the options that an exempt one does not have.
fn strays(name: &str, page: &str) -> Vec<String> {
    let mut strays = Vec::new();
    for block in blocks(page).iter().filter(|block| block.language != RUN) {
        for (line, command, words) in block.calls(COMMANDS) {
            if block.language != EXEMPT {
                strays.push(format!("{name}:{line}: mark this block as `{RUN}` or `{EXEMPT}`"));
            }
            let help = Ran::from(&mut surely(&[command, "--help"])).stdout;
            let options =
                words.iter().map(|word| word.trim_matches(['[', ']'])).filter(|it| it.starts_with("--"));
            let unknown = options.filter(|&it| it != "--" && !help.split_whitespace().any(|word| word == it));
            strays.extend(unknown.map(|option| format!("{name}:{line}: `{command}` has no {option}")));
        }
    }
    strays
}

/// The relative links that lead to no file, or to no heading in it.
fn dead_links(name: &str, page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().replace(' ', "-").to_lowercase();
        kept.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    let is_there = |link: &str| {
        let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
        let path = if file.is_empty() { root().join(name) } else { root().join(name).with_file_name(file) };
        let has_heading = |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == wanted);
        if wanted.is_empty() { path.exists() } else { fs::read_to_string(path).is_ok_and(has_heading) }
    };
    let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    let dead = links.filter(|link| !link.contains("://") && !is_there(link));
    dead.map(|link| format!("{name} links to {link}")).collect()
}

#[test]
fn commands_do_what_the_pages_show() {
    let pages = pages();
    assert!(pages.iter().any(|(_, page)| !steps(page).is_empty()));
    let untruths: Vec<String> = thread::scope(|scope| {
        let runs = Vec::from_iter(pages.iter().map(|(name, page)| scope.spawn(|| untruths(name, page))));
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(untruths.is_empty(), "{}", untruths.join("\n"));
}

#[test]
fn every_other_command_is_exempt_and_has_its_options() {
    let strays: Vec<_> = pages().iter().flat_map(|(name, page)| strays(name, page)).collect();
    assert!(strays.is_empty(), "{}", strays.join("\n"));
}

#[test]
fn links_lead_to_a_file_and_a_heading() {
    let dead: Vec<_> = pages().iter().flat_map(|(name, page)| dead_links(name, page)).collect();
    assert!(dead.is_empty(), "{}", dead.join("\n"));
}

#[test]
fn a_false_page_is_caught() {
    let count = |lines: &str| untruths("page", &format!("```console\n{lines}\n```")).len();
    assert_eq!(count("$ seq \\\n  1 12\n1\n...\n1...\n$ false\n$ echo $?\n1"), 0);
    for lie in ["$ false", "$ false\n$ echo $?\n0", "$ seq 2\n1", "$ seq 2\n...\n3", "$ seq 2\n1...2"] {
        assert_eq!(count(lie), 1, "{lie}");
    }
    assert_eq!(
        strays("page", "```\nsurely check\n```\n```sh\nsurely check \\\n  --size 1 -- ls --all\n```").len(),
        2
    );
    let links = "[a](docs) [b](#verdicts) [c](docs/none.md) [d](#none) [e](docs/limits.md#none)";
    assert_eq!(dead_links("README.md", links).len(), 3);
}
