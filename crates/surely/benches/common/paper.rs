//! One algorithm on one problem of the CAV 2021 paper, and its class in the paper's Table 4.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use surely::Algorithm;
use tempfile::TempDir;

/// The paper's limit.
const MEMORY: &str = "7G";
/// How long past its own limit a run may take before it is killed.
const GRACE: Duration = Duration::from_secs(5);

pub struct Problem {
    pub name: &'static str,
    robust: bool,
    /// What Binsec/RSE took.
    pub published_seconds: f64,
}

impl Problem {
    pub fn all() -> impl Iterator<Item = Self> {
        include_str!("problems.txt").lines().filter(|line| !line.starts_with('#')).map(|line| {
            let words: Vec<_> = line.split_whitespace().collect();
            let [truth, seconds, name] = words[..] else { panic!("`{line}` should have three words") };
            Self { name, robust: truth == "robust", published_seconds: seconds.parse().unwrap() }
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Correct,
    FalsePositive,
    FalseNegative,
    Undecided,
    OutOfResources,
    Error,
}

pub struct Run {
    pub class: Class,
    pub seconds: f64,
    pub paths: u64,
    pub peak_mb: Option<f64>,
}

impl Run {
    /// Whether it ended by itself with an answer.
    pub fn finished(&self) -> bool {
        !matches!(self.class, Class::OutOfResources | Class::Error)
    }
}

/// Stands in for Binsec in the checkout's own scripts.
pub struct Runner {
    problems: PathBuf,
    timeout: u64,
    scratch: TempDir,
}

impl Runner {
    pub fn new(checkout: &Path, timeout: u64) -> Result<Self, String> {
        let problems = super::as_typed(checkout).join("bintest");
        if !problems.is_dir() {
            return Err(format!("{} is not a folder; name a checkout of the artifact", problems.display()));
        }
        let scratch = tempfile::tempdir().unwrap();
        let shim = scratch.path().join("binsec");
        std::fs::write(&shim, "#!/bin/sh\nexec \"$SURELY\" binsec \"$@\"\n").unwrap();
        std::fs::set_permissions(&shim, PermissionsExt::from_mode(0o755)).unwrap();
        Ok(Self { problems, timeout, scratch })
    }

    /// Gives `None` if the checkout lacks the problem's program.
    pub fn run(&self, problem: &Problem, algorithm: Algorithm) -> Option<Run> {
        let [output, errors] = ["output", "errors"].map(|name| self.scratch.path().join(name));
        let start = Instant::now();
        let ended = self.execute(problem, algorithm, &output, &errors);
        let seconds = start.elapsed().as_secs_f64();
        let [output, errors] = [output, errors].map(|path| std::fs::read_to_string(path).unwrap());
        let (class, stats) = match serde_json::from_str::<Value>(&output) {
            Ok(mut answer) => (classify(&answer, problem, algorithm), answer["stats"].take()),
            Err(_) if !ended => (Class::OutOfResources, Value::Null),
            Err(_) if errors.contains("there is no such file") => return None,
            Err(_) => {
                eprintln!("{} with {algorithm}: {}", problem.name, errors.trim_end());
                (Class::Error, Value::Null)
            }
        };
        let peak_mb = stats["peak_bytes"].as_f64().map(|bytes| bytes / 1e6);
        Some(Run { class, seconds, paths: stats["paths"].as_u64().unwrap_or(0), peak_mb })
    }

    /// Whether it ended in time. Each script `exec`s the next, so the child is `surely` itself.
    fn execute(&self, problem: &Problem, algorithm: Algorithm, output: &Path, errors: &Path) -> bool {
        let mut child = Command::new("bash")
            .args(["analyze.sh", "--json", "--stats", "--algorithm", algorithm.name(), "--memory", MEMORY])
            .args(["--timeout", &self.timeout.to_string()])
            .current_dir(self.problems.join(problem.name))
            .env("BINSEC", self.scratch.path().join("binsec"))
            .env("SURELY", env!("CARGO_BIN_EXE_surely"))
            .stdin(Stdio::null())
            .stdout(File::create(output).unwrap())
            .stderr(File::create(errors).unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run bash in {}: {error}", problem.name));
        let start = Instant::now();
        while child.try_wait().unwrap().is_none() {
            if start.elapsed() > Duration::from_secs(self.timeout) + GRACE {
                child.kill().unwrap();
                child.wait().unwrap();
                return false;
            }
            // Waking late by a hundredth at most keeps short runs exact and long ones undisturbed.
            std::thread::sleep(start.elapsed() / 100);
        }
        true
    }
}

/// As in the paper, every algorithm is judged on robustness: what `se` and `bmc` reach counts as a claim.
fn classify(answer: &Value, problem: &Problem, algorithm: Algorithm) -> Class {
    let claims_robust = match answer["verdict"].as_str().unwrap() {
        "robust" => true,
        "reachable" if matches!(algorithm, Algorithm::Se | Algorithm::Bmc) => true,
        "fragile" | "unreachable" => false,
        _ => {
            let mut remedies =
                answer["reasons"].as_array().unwrap().iter().filter_map(|it| it["remedy"].as_str());
            let ran_out = remedies.any(|remedy| remedy.contains("--timeout") || remedy.contains("--memory"));
            return if ran_out { Class::OutOfResources } else { Class::Undecided };
        }
    };
    match (claims_robust, problem.robust) {
        (true, false) => Class::FalsePositive,
        (false, true) => Class::FalseNegative,
        _ => Class::Correct,
    }
}
