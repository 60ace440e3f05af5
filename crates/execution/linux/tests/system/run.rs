//! One run of a program, here or for real.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use surely_image::Image;
use surely_linux::Linux;
use surely_machine::{Engine, Outcome, System};
use surely_model::{Goal, Input, Problem, Reach, Source, Stance};

const FUEL: u64 = 200_000_000;

/// A command whose only environment is `env`.
#[derive(Default)]
pub struct Pinned {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub input: Vec<u8>,
    pub env: Vec<(&'static str, &'static str)>,
    pub files: Vec<PathBuf>,
    pub sysroot: Option<PathBuf>,
}

/// What a run prints, and its exit status unless a signal kills it.
#[derive(Debug, PartialEq)]
pub struct Ran {
    pub output: String,
    pub status: Option<u8>,
}

fn text(bytes: &[u8]) -> String {
    bytes
        .split(|&byte| byte == b'\n')
        .map(|line| line.escape_ascii().to_string())
        .collect::<Vec<_>>()
        .join("\n")
}

impl Pinned {
    pub fn really(&self) -> Ran {
        let mut command = Command::new(&self.program);
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&self.input).unwrap();
        drop(writer);
        command.args(&self.arguments).env_clear().envs(self.env.clone()).stdin(reader).stderr(Stdio::piped());
        let ran = command
            .output()
            .unwrap_or_else(|error| panic!("this needs {:?}: {error}", command.get_program()));
        Ran { output: text(&ran.stdout), status: ran.status.code().map(|code| code as u8) }
    }

    /// Follows the first run of each fork, or tells what stopped it.
    pub fn analysed(&self) -> Result<Ran, String> {
        let endings: Vec<Option<u8>> = (0..=u8::MAX).map(Some).chain([None]).collect();
        // A goal's arrivals are kept only if more than one is asked for.
        let goal =
            |ending: &Option<u8>| Reach { arrivals: 2, ..Reach::new(ending.map_or(Goal::Crash, Goal::Exit)) };
        let pins = [
            (Source::Time, 1_700_000_000),
            (Source::Pid, 4242),
            (Source::Random, 7),
            (Source::Uninit, 0xa5),
            (Source::Stdin, 0),
            (Source::Files, 0),
        ];
        let problem = Problem {
            program: self.program.clone(),
            arguments: self.arguments.clone(),
            input: Input::given(self.input.clone()),
            files: self.files.clone(),
            goals: endings.iter().map(goal).collect(),
            stances: pins.map(|(source, value)| (source, Stance::Pinned(value))).into(),
            env: self.env.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            env_unset: true,
            sysroot: self.sysroot.clone(),
            ..Problem::default()
        };
        let image =
            Image::open(&self.program).map_err(|error| format!("this needs {:?}: {error}", self.program))?;
        let linux = Linux::new(&problem, Arc::new(image)).map_err(|error| error.to_string())?;
        let (world, mut path) =
            (linux.world(), surely_linux::start(&linux).map_err(|error| error.to_string())?);
        let mut engine = Engine::new(world, Default::default());
        // Far more of each program is then compiled than a search would compile.
        engine.hot /= 10;
        path.state.record_output();
        let outcome = loop {
            match linux.advance(&mut path, &mut engine, FUEL) {
                Outcome::Forked(fork) => path.machine.constraints = fork.holds,
                outcome => break outcome,
            }
        };
        let model = path.constraints().model();
        let bytes =
            path.state.recorded_output().map(|byte| model.evaluate(&world.terms, world.term(byte, 8)) as u8);
        let output = text(&bytes.collect::<Vec<u8>>());
        match linux.script().arrivals(world).iter().position(|arrivals| !arrivals.is_empty()) {
            Some(goal) => Ok(Ran { output, status: endings[goal] }),
            None => Err(format!("{outcome:?} at {}, after printing:\n{output}", linux.describe(&path))),
        }
    }
}

/// Compiles a C file that lies beside the tests.
pub fn compile(compiler: &str, flags: &[&str], source: &str, program: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/system").join(source);
    let compiled = Command::new(compiler).arg("-w").args(flags).arg(source).arg("-o").arg(program).output();
    let compiled = compiled.unwrap_or_else(|error| panic!("this needs {compiler}: {error}"));
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
}
