//! What `surely` is asked about a program, and so what real runs may vary.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;

use crate::generate::Generated;
use crate::world::{PRIVATE_FILES, Stdin, Variable};

const GIVEN_VARIABLES: [Variable; 5] =
    [("MODE", "fast"), ("HOME", "/nowhere"), ("TZ", "JST-9"), ("TZ", "Europe/Paris"), ("LANG", "C.UTF-8")];

pub struct Question {
    /// The program's own.
    pub arguments: Vec<String>,
    pub given_variable: Option<Variable>,
    pub is_env_unset: bool,
    pub stdin: Option<Stdin>,
    options: Vec<String>,
}

impl Question {
    pub fn new(generated: &Generated, rng: &mut Rng) -> Self {
        let reads = |source| generated.luck.contains(&source);
        let arguments = (0..rng.usize(..3)).map(|_| "w".repeat(rng.usize(1..40))).collect();
        let given_variable = rng.choice(GIVEN_VARIABLES).filter(|_| reads("env") && rng.u32(..4) == 0);
        let is_env_unset = rng.bool();
        let pins_stdin = rng.u32(..if reads("stdin") { 2 } else { 10 }) == 0;
        let stdin = rng.choice(Stdin::ALL).filter(|_| pins_stdin);

        let mut options = vec![match generated.is_gated {
            true => format!("reach --size {}", generated.input.len()),
            false => "check --input ../input".into(),
        }];
        options.push(format!("--goal {}", generated.goal));
        options.extend(given_variable.map(|(name, value)| format!("--env {name}={value}")));
        options.extend(is_env_unset.then(|| "--pin env=unset".into()));
        options.extend(stdin.map(|stdin| format!("--pin stdin={}", stdin.name())));
        options.extend((reads("heap") && rng.bool()).then(|| "--allocator real".into()));
        if generated.family.name == "files" && rng.u32(..4) != 0 {
            options.extend(PRIVATE_FILES.map(|name| format!("--file {name}")));
        }
        Self { arguments, given_variable, is_env_unset, stdin, options }
    }

    /// The command that asks it, in a folder next to the file `input`.
    pub fn command(&self, program: &Path, folder: &Path, timeout: u64) -> Command {
        let built = || PathBuf::from(env!("CARGO_BIN_EXE_surely"));
        let mut command = Command::new(std::env::var_os("SURELY_BINARY").map_or_else(built, PathBuf::from));
        command.args(self.options.iter().flat_map(|option| option.split(' ')));
        command.args(["--json", "--jobs", "1", "--timeout", &timeout.to_string(), "--"]);
        command.arg(program).args(&self.arguments).current_dir(folder).stdin(Stdio::null());
        command
    }

    /// The same, as a user would type it.
    pub fn in_words(&self) -> String {
        format!("surely {} -- \"$PWD/../program\" {}", self.options.join(" "), self.arguments.join(" "))
    }
}
