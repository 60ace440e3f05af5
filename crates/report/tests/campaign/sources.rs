//! What debug information can, and cannot, get into a page.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use surely_model::Verdict;
use surely_model::crash::Kind;
use surely_report::{SourceRoots, html};

use crate::sample::{Project, campaign, crash_at};

const SECRET: &str = "hunter2";

fn page(file: &str, sources: &SourceRoots) -> String {
    html(
        &campaign(Path::new("found"), [("a".into(), crash_at(Verdict::Robust, Kind::Abort, file, 1))]),
        sources,
    )
}

fn plant(project: &Project, name: &str) -> String {
    let path = project.path(name);
    fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
    fs::write(&path, format!("{SECRET}\n")).unwrap();
    path
}

#[test]
fn only_plain_source_files_of_the_project_are_quoted() {
    let project = Project::new();
    let good = plant(&project, "inside/deep/good.c");
    let sources = SourceRoots::only([project.path("inside").into()]);
    assert!(page(&good, &sources).contains(SECRET));

    let (outside, key) = (plant(&project, "outside.c"), plant(&project, "inside/key.pem"));
    let [to_outside, to_key, pipe, folder] =
        ["to-outside", "to-key", "pipe", "folder"].map(|name| project.path(&format!("inside/{name}.c")));
    symlink(&outside, &to_outside).unwrap();
    symlink(&key, &to_key).unwrap();
    assert!(Command::new("mkfifo").arg(&pipe).status().expect("this needs mkfifo").success());
    fs::create_dir(&folder).unwrap();
    let (huge, binary) = (plant(&project, "inside/huge.c"), plant(&project, "inside/binary.c"));
    fs::write(&huge, format!("{SECRET}\n").repeat(3 << 20)).unwrap();
    File::options().write(true).open(&binary).unwrap().set_len(100).unwrap();
    let (hidden, neighbour) = (plant(&project, "inside/.private/a.c"), plant(&project, "inside-not/a.c"));
    let climbing = project.path("inside/../outside.c");
    for file in [outside, key, to_outside, to_key, pipe, folder, huge, binary, hidden, neighbour, climbing] {
        assert!(!page(&file, &sources).contains(SECRET), "{file} was quoted");
    }
}

#[test]
fn a_page_does_not_tell_whether_a_file_exists() {
    let (project, other) = (Project::new(), Project::new());
    let without = page(&other.path("a.c"), &project.sources());
    assert_eq!(page(&plant(&other, "a.c"), &project.sources()), without);
}

#[test]
fn only_the_lines_near_a_place_are_quoted() {
    let project = Project::new();
    let page = page(&project.path("parse.c"), &project.sources());
    assert!(page.contains("shard == 0") && page.contains("next_record") && !page.contains("table->size"));
}

#[test]
fn the_project_is_the_work_tree_of_the_program_or_else_its_folder() {
    let project = Project::new();
    let (file, program) = (plant(&project, "src/a.c"), plant(&project, "build/target"));
    let is_quoted = |more: &[_]| page(&file, &SourceRoots::new(Path::new(&program), more)).contains(SECRET);
    assert!(!is_quoted(&[]));
    assert!(is_quoted(&[project.path("src").into()]));
    fs::create_dir(project.path(".git")).unwrap();
    assert!(is_quoted(&[]));
}
