//! An external solver, which is asked every query too.

use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use surely_machine::World;
use surely_model::{CrossCheck, Error};
use surely_solver::{CrossChecker, GaveUp, Interrupt};

const POLL: Duration = Duration::from_millis(10);
/// Only the first line counts, and a solver that is not one may print without end.
const LONGEST_REPLY: u64 = 1024;

pub(crate) struct ExternalSolver {
    command: Vec<OsString>,
    tally: Mutex<CrossCheck>,
    failure: OnceLock<Error>,
}

impl ExternalSolver {
    /// Makes a command the cross-checker of a world that is about to be searched.
    pub fn attach(world: &World, command: Vec<OsString>) -> Arc<Self> {
        let external = Arc::new(Self { command, tally: Mutex::default(), failure: OnceLock::new() });
        assert!(world.cross_checker.set(Arc::clone(&external) as _).is_ok(), "a world has one cross-checker");
        external
    }

    /// What came of all the queries so far.
    pub fn outcome(&self) -> Result<CrossCheck, Error> {
        let tally = *self.tally.lock().expect("counting cannot panic");
        self.failure.get().cloned().map_or(Ok(tally), Err)
    }

    /// The first line that the solver prints. `None` if the search was interrupted first.
    fn ask(&self, script: &str, interrupt: &Interrupt) -> io::Result<Option<String>> {
        let (program, arguments) =
            self.command.split_first().ok_or_else(|| io::Error::other("no command"))?;
        // A file, unlike a pipe, never blocks on a solver that does not read.
        let mut input = tempfile::tempfile()?;
        input.write_all(script.as_bytes())?;
        input.rewind()?;
        let mut command = Command::new(program);
        let mut solver = command.args(arguments).stdin(input).stdout(Stdio::piped()).spawn()?;
        let reply = Self::await_reply(&mut solver, interrupt);
        solver.kill()?;
        solver.wait()?;
        Ok(reply.map(|reply| String::from_utf8_lossy(&reply).lines().next().unwrap_or_default().to_owned()))
    }

    fn await_reply(solver: &mut Child, interrupt: &Interrupt) -> Option<Vec<u8>> {
        let (mut output, (sender, replies)) = (solver.stdout.take()?.take(LONGEST_REPLY), mpsc::channel());
        std::thread::spawn(move || {
            let mut reply = Vec::new();
            // What a failed read leaves is judged like any other reply.
            let _ = output.read_to_end(&mut reply);
            sender.send(reply)
        });
        loop {
            match replies.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) if !interrupt.is_raised() => {}
                reply => return reply.ok(),
            }
        }
    }

    /// Counts the solver's reply, or says what is wrong with it.
    fn compare(&self, reply: &str, is_satisfiable: bool) -> Result<(), String> {
        let mut tally = self.tally.lock().expect("counting cannot panic");
        let ours = if is_satisfiable { "sat" } else { "unsat" };
        match reply.trim() {
            theirs if theirs == ours => tally.confirmed += 1,
            "unknown" | "timeout" => tally.undecided += 1,
            theirs @ ("sat" | "unsat") => {
                return Err(format!("disagrees: it says {theirs}, and surely says {ours}"));
            }
            other => return Err(format!("printed `{other}`, not sat, unsat or unknown")),
        }
        Ok(())
    }

    /// Notes the first failure, and keeps its query for a bug report.
    fn fail(&self, what: &str, script: &str) {
        self.failure.get_or_init(|| {
            let command = self.command.join(" ".as_ref());
            let kept = keep(script).map(|path| format!("; the query is in {}", path.display()));
            Error::CrossCheck(format!("`{}` {what}{}", command.display(), kept.unwrap_or_default()))
        });
    }
}

impl CrossChecker for ExternalSolver {
    fn review(&self, script: &str, is_satisfiable: bool, interrupt: &Interrupt) -> Result<(), GaveUp> {
        let outcome = match self.ask(script, interrupt) {
            Ok(reply) => self.compare(&reply.ok_or(GaveUp::Interrupted)?, is_satisfiable),
            Err(error) => Err(format!("cannot be run: {error}")),
        };
        outcome.unwrap_or_else(|what| self.fail(&what, script));
        // A failure on any thread ends them all.
        if self.failure.get().is_some() {
            interrupt.raise();
            return Err(GaveUp::Interrupted);
        }
        Ok(())
    }
}

fn keep(script: &str) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("surely-").suffix(".smt2").tempfile()?;
    file.write_all(script.as_bytes())?;
    Ok(file.keep()?.1)
}
