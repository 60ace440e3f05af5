//! Real runs, under all the set-ups that a question leaves open.
//!
//! They share no code with `surely replay`, so a mistake that the product makes twice still shows.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;
use tempfile::TempDir;

use crate::question::Question;
use crate::support::real;

pub type Variable = (&'static str, &'static str);

/// What each working folder holds: a file and a folder.
pub const PRIVATE_FILES: [&str; 2] = ["settings", "logs"];
/// Where most systems have a file system of another kind.
const MEMORY_FOLDER: &str = "/dev/shm";
const ENVIRONMENTS: usize = 8;
const VARIABLES: &[(&str, &[&str])] = &[
    ("HOME", &["/", "/home/someone"]),
    ("PATH", &["/usr/bin:/bin"]),
    ("MODE", &["", "fast", "x", "slow"]),
    ("TZ", &["UTC0", "JST-9", "EST5EDT", "Asia/Kolkata", "America/Los_Angeles", "Pacific/Auckland"]),
    ("LANG", &["C", "C.UTF-8", "C.UTF-8"]),
    ("LC_ALL", &["C", "C.UTF-8"]),
    ("POSIXLY_CORRECT", &["1"]),
];

#[derive(Clone, Copy)]
pub enum Stdin {
    Pipe,
    File,
}

impl Stdin {
    pub const ALL: [Self; 2] = [Self::Pipe, Self::File];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pipe => "pipe",
            Self::File => "file",
        }
    }
}

/// The sources of luck that a set-up fixes.
pub const FACTORS: [&str; 3] = ["env", "stdin", "files"];

pub struct Run {
    /// Which choice it had for each of `FACTORS`. Each is drawn uniformly, and apart from all else.
    pub set_up: [usize; 3],
    pub hits: bool,
}

pub struct World {
    environments: Vec<Vec<(String, String)>>,
    stdins: Vec<Stdin>,
    folders: Vec<PathBuf>,
    input: PathBuf,
    _in_memory: Option<TempDir>,
}

impl World {
    /// Makes the file `input` and the folder `work` in `home`.
    pub fn new(question: &Question, input: &[u8], home: &Path, rng: &mut Rng) -> Self {
        let count = if question.is_env_unset { 1 } else { ENVIRONMENTS };
        let mut environments = vec![Vec::new()];
        environments.resize_with(count, || environment(rng));
        for environment in &mut environments {
            environment.extend(question.given_variable.map(|(name, value)| (name.into(), value.into())));
        }
        let in_memory = tempfile::tempdir_in(MEMORY_FOLDER).ok();
        let homes = [home].into_iter().chain(in_memory.as_ref().map(TempDir::path));
        let folders: Vec<_> = homes.map(|home| home.join("work")).collect();
        for folder in &folders {
            fs::create_dir_all(folder.join(PRIVATE_FILES[1])).unwrap();
            fs::write(folder.join(PRIVATE_FILES[0]), "text\n").unwrap();
        }
        let stdins = question.stdin.map_or(Stdin::ALL.to_vec(), |stdin| vec![stdin]);
        let world = Self { environments, stdins, folders, input: home.join("input"), _in_memory: in_memory };
        fs::write(&world.input, input).unwrap();
        world
    }

    pub fn working_folder(&self) -> &Path {
        &self.folders[0]
    }

    /// How many choices each of `FACTORS` has.
    pub fn choices(&self) -> [usize; 3] {
        [self.environments.len(), self.stdins.len(), self.folders.len()]
    }

    /// Runs the command once, under a set-up drawn at random.
    pub fn run(&self, mut command: Command, goal: &str, input: &[u8], rng: &mut Rng) -> Run {
        let set_up @ [environment, stdin, folder] = self.choices().map(|count| rng.usize(..count));
        command.env_clear().envs(self.environments[environment].iter().cloned());
        command.current_dir(&self.folders[folder]).stdin(self.stdin(self.stdins[stdin], input));
        let end = real::run(command);
        remove_new_files(&self.folders[folder]);
        let hits = real::shows(&end, goal).unwrap_or_else(|| real::has_printed(&end, "reached"));
        Run { set_up, hits }
    }

    fn stdin(&self, stdin: Stdin, input: &[u8]) -> Stdio {
        match stdin {
            Stdin::Pipe => real::pipe_with(input),
            Stdin::File => {
                // All inputs are equally long. To truncate the file first would make ext4 write it out.
                File::options().write(true).open(&self.input).unwrap().write_all(input).unwrap();
                File::open(&self.input).unwrap().into()
            }
        }
    }
}

fn environment(rng: &mut Rng) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for &(name, values) in VARIABLES {
        if rng.bool() {
            variables.push((name.to_owned(), values[rng.usize(..values.len())].to_owned()));
        }
    }
    for index in 0..rng.choice([0, 1, 5, 30, 120]).unwrap() {
        variables.push((format!("PADDING_{index}"), "p".repeat(rng.usize(..200))));
    }
    variables
}

fn remove_new_files(folder: &Path) {
    let entries = [folder.to_owned(), folder.join(PRIVATE_FILES[1])].map(|it| fs::read_dir(it).unwrap());
    for entry in entries.into_iter().flatten().map(Result::unwrap) {
        if !PRIVATE_FILES.iter().any(|&name| entry.file_name() == name) {
            fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path())).unwrap();
        }
    }
}
