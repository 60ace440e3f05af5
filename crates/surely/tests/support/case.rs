//! Cases are C, C++ or Rust files, such as those in `tests/cases`. Each states its question and its answer in
//! `// key: value` lines.
//!
//! | key | value |
//! | --- | --- |
//! | `goal` | the `--goal`; by default `bug`, which `case.h` defines |
//! | `input` | `stdin N`, `file N` or `arg N` to search N bytes, or `none` to check the empty input |
//! | `seed` | in hex, an input that misses, for `--seed` |
//! | `verdict` | the true verdict; or `real` if that depends on the machine, and real runs must tell. A run that reaches a place then shows it by the exit status 42. |
//! | `undecided` | `allowed` if it is enough that the answer is not wrong |
//! | `luck` | sources, of which a fragile verdict must name at least one |
//! | `options`, `cflags` | more options for `surely`, and for the compiler |
//! | `compiler` | `clang`, in place of the target's gcc |
//! | `files` | files that lie in the working folder |
//! | `packages` | the Debian packages that it needs |
//! | `group` | `core` for a few lines that try one idea |
//! | `only` | the targets or the optimisation levels that the case holds for |
//! | `replay` | `no` if the verdict rests on a what-if that a real run lacks |
//! | `hard` | `yes` if the search takes seconds or more. It is then stopped early, and may be undecided. |
//! | `witness` | in hex, an input that hits, and always does in a robust case. `surely` is never shown it. |

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Program, Target, from_hex};

/// The name of the seed's file, in the program's folder.
const SEED: &str = "seed";

pub struct Case {
    pub name: String,
    pub source: PathBuf,
    keys: HashMap<String, String>,
}

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")
}

impl Case {
    /// Every case, by name.
    pub fn all() -> Vec<Self> {
        Self::all_in(&folder())
    }

    pub fn all_in(folder: &Path) -> Vec<Self> {
        let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let is_source =
            |file: &PathBuf| file.extension().is_some_and(|it| it == "c" || it == "cc" || it == "rs");
        let mut cases: Vec<_> = files.filter(is_source).map(Self::read).collect();
        cases.sort_by(|left, right| left.name.cmp(&right.name));
        assert!(!cases.is_empty());
        cases
    }

    fn read(source: PathBuf) -> Self {
        let text = std::fs::read_to_string(&source).unwrap();
        let keys = text
            .lines()
            .filter_map(|line| line.strip_prefix("// ")?.split_once(": "))
            .filter(|(key, _)| key.chars().all(|letter| letter.is_ascii_lowercase()))
            .map(|(key, value)| (key.to_owned(), value.trim().to_owned()))
            .collect();
        Self { name: source.file_stem().unwrap().to_str().unwrap().to_owned(), source, keys }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.keys.get(key).map(String::as_str)
    }

    pub fn words(&self, key: &str) -> Vec<&str> {
        self.get(key).unwrap_or_default().split_whitespace().collect()
    }

    pub fn goal(&self) -> &str {
        self.get("goal").unwrap_or("bug")
    }

    pub fn verdict(&self) -> &str {
        self.get("verdict").unwrap_or_else(|| panic!("{} states no verdict", self.name))
    }

    pub fn is_hard(&self) -> bool {
        self.get("hard") == Some("yes")
    }

    pub fn may_be_undecided(&self) -> bool {
        self.is_hard() || self.get("undecided") == Some("allowed")
    }

    pub fn witness(&self) -> Option<Vec<u8>> {
        self.get("witness").map(from_hex)
    }

    pub fn seed(&self) -> Option<Vec<u8>> {
        self.get("seed").map(from_hex)
    }

    /// The length of the input to search; `None` if there is no input.
    pub fn size(&self) -> Option<&str> {
        match self.words("input")[..] {
            ["stdin" | "file" | "arg", size] => Some(size),
            ["none"] => None,
            _ => panic!("the input of {} must be `stdin N`, `file N`, `arg N` or `none`", self.name),
        }
    }

    /// Whether the case holds for a target, at a level such as `O2`.
    pub fn holds_for(&self, target: Target, level: &str) -> bool {
        let (levels, targets): (Vec<_>, Vec<_>) =
            self.words("only").into_iter().partition(|it| it.starts_with('O'));
        (targets.is_empty() || targets.contains(&target.name))
            && (levels.is_empty() || levels.contains(&level))
    }

    pub fn compile(&self, target: Target, level: &str) -> Program {
        self.compile_with(target, &[&format!("-{level}")])
    }

    pub fn compile_with(&self, mut target: Target, flags: &[&str]) -> Program {
        match self.get("compiler") {
            Some("clang") => target.compiler = "clang",
            Some(other) => panic!("{} asks for the unknown compiler {other}", self.name),
            None => {}
        }
        let mut program = Program::compile(&self.source, target, &[flags, &self.words("cflags")].concat());
        for name in self.words("files") {
            program.write(name, b"text\n");
        }
        if let Some(seed) = self.seed() {
            program.write(SEED, &seed);
        }
        match self.words("input")[0] {
            "file" => program.arguments.push("@@".into()),
            "arg" => program.arguments.push("@arg".into()),
            _ => {}
        }
        program
    }

    /// The arguments that put the case's question to `surely`.
    pub fn question(&self) -> Vec<&str> {
        self.question_within(match (self.is_hard(), self.may_be_undecided()) {
            (true, _) => "1",
            (false, true) => "10",
            (false, false) => "120",
        })
    }

    pub fn question_within<'a>(&'a self, seconds: &'a str) -> Vec<&'a str> {
        let command = self.size().map_or(vec!["check"], |size| vec!["reach", "--size", size]);
        let seed = self.get("seed").map_or(vec![], |_| vec!["--seed", SEED]);
        [command, seed, vec!["--goal", self.goal(), "--timeout", seconds, "--json"], self.words("options")]
            .concat()
    }
}
