//! The command line's grammar.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, Args, Parser};
use surely::{Algorithm, Allocator, CpuLevel, Goal, MaxStall, Place, Source, Verdict};

use crate::binsec::Binsec;
use crate::replay::Replay;
use crate::suite::{self, Test};
use crate::triage::{self, Triage};
use crate::values::{self, Choice};

const EXIT_STATUS: &str = "Exit status: 0 if the question was decided, 3 if not, 2 for bad usage or bad input. \
    With --expect, 0 for an expected verdict and 1 for any other.";

#[derive(Parser)]
#[command(name = "surely", version, about, after_help = EXIT_STATUS)]
pub enum Command {
    /// Search for an input that reaches the goal in every run
    #[command(after_help = EXIT_STATUS, mut_arg("goal", unless_problem), mut_arg("command", unless_problem))]
    Reach {
        /// A problem file; options and a program after `--` override what it says
        #[arg(value_name = "PROBLEM.toml")]
        problem: Option<PathBuf>,
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        analysis: AnalysisOptions,
    },
    /// Judge whether one given input reaches the goal in every run
    #[command(after_help = EXIT_STATUS)]
    Check {
        /// The file that holds the input, or - for standard input [default: empty]
        #[arg(long, value_name = "FILE")]
        input: Option<PathBuf>,
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        analysis: AnalysisOptions,
    },
    /// Run the program for real, and count the runs that reach the goal
    Replay(Replay),
    /// Rank a fuzzer's crashes by how reliably they reproduce, and explain any luck that they need
    #[command(after_help = triage::EXIT_STATUS, mut_args(triage::reword_limits))]
    Triage(Triage),
    /// Prove each test of a test program sturdy, or find the luck that makes it flaky
    #[command(after_help = suite::EXIT_STATUS, mut_args(suite::reword))]
    Test(Test),
    /// Run a Binsec/RSE set-up unchanged; its flags choose the algorithm unless --algorithm is given
    #[command(after_help = EXIT_STATUS)]
    Binsec(Binsec),
    /// Print the script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Manual,
}

fn control_help() -> String {
    let names: Vec<_> = Source::ALL.iter().map(|source| source.name()).collect();
    format!("Let the search choose this source of luck, as it does the input: {}", names.join(", "))
}

fn unless_problem(argument: Arg) -> Arg {
    argument.required(false).required_unless_present("problem")
}

/// The inputs that a search chooses among.
#[derive(Args)]
pub struct Inputs {
    /// The input's length in bytes; with a range, the search chooses it [default: the seeds']
    #[arg(long, value_name = "N|MIN..MAX", value_parser = values::sizes)]
    #[arg(required_unless_present_any = ["problem", "seed"])]
    pub size: Option<RangeInclusive<usize>>,
    /// Start from the input in this file, or from those in this folder, such as a fuzzer's corpus; may be repeated
    #[arg(long, value_name = "PATH")]
    pub seed: Vec<PathBuf>,
    /// Change only these bytes of the seed, such as 4..8,20; offsets start at 0, and ranges include both ends
    #[arg(long, value_name = "RANGES", value_delimiter = ',', value_parser = values::sizes)]
    pub free: Vec<RangeInclusive<usize>>,
}

/// What the commands with a goal take.
#[derive(Args)]
pub struct Subject {
    /// SYMBOL, SYMBOL+0x1c, 0xADDRESS, file.c:12, exit:N, exit:nonzero, print:TEXT, crash, deadlock, hijack,
    /// heap-error or, with --from, return
    #[arg(long, required = true)]
    pub goal: Option<Goal>,
    /// Count a run that gets to this place as a miss; may be repeated
    #[arg(long, value_name = "PLACE")]
    pub avoid: Vec<Place>,
    #[command(flatten)]
    pub program: Program,
}

/// The program, its surroundings, and the form of the answer.
#[derive(Args)]
pub struct Program {
    /// Where the program's loader and shared libraries are
    #[arg(long, value_name = "DIR")]
    pub sysroot: Option<PathBuf>,
    /// Give the program this environment variable; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    #[arg(value_parser = OsStringValueParser::new().try_map(values::environment_variable))]
    pub env: Vec<(OsString, OsString)>,
    /// Let the program read this file or folder, besides the files that its arguments name; may be repeated
    #[arg(long, value_name = "PATH")]
    pub file: Vec<PathBuf>,
    /// The file name that @@ gets [default: that of the input or the seed]
    #[arg(long, value_name = "NAME")]
    pub input_name: Option<OsString>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// The program and its arguments. The input is standard input, a file for @@, or the argument @arg
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

/// What the commands that give a verdict take.
#[derive(Args, Clone)]
pub struct AnalysisOptions {
    /// Write the input that reaches the goal to this file, as raw bytes
    #[arg(long, value_name = "FILE")]
    pub trigger: Option<PathBuf>,
    /// Write a robust verdict to this file, as an SMT-LIB query that any solver can confirm as unsat
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
    /// Put every query to this solver too, such as 'z3 -in' or cvc5, and stop if it disagrees
    #[arg(long, value_name = "COMMAND")]
    pub cross_check: Option<String>,
    /// Exit with 1 on any other verdict: robust, fragile, unreachable, reachable or unknown
    #[arg(long, value_name = "VERDICT", value_delimiter = ',')]
    pub expect: Vec<Verdict>,
    /// auto, or one of the paper's: se, bmc, rse, rse+, rse-forall, rse-forall+ or rbmc [default: auto]
    #[arg(long, value_name = "NAME")]
    pub algorithm: Option<Algorithm>,
    /// List every assumption in full, including the standing ones about the machine and the system
    #[arg(long)]
    pub assumptions: bool,
    /// Also show where the time went, and the peak memory
    #[arg(long)]
    pub stats: bool,

    /// Start by calling this function, with uncontrolled arguments
    #[arg(long, value_name = "PLACE", help_heading = "State")]
    pub from: Option<Place>,
    /// Count the goal only if this is true there, such as 'arg2 > 4096'
    #[arg(long = "if", value_name = "EXPR", help_heading = "State")]
    pub condition: Option<String>,
    /// Leave out the runs in which this is false, at the start or at that place; may be repeated
    #[arg(long, value_name = "[PLACE:] EXPR", help_heading = "State")]
    pub assume: Vec<String>,

    #[command(flatten)]
    pub luck: LuckOptions,
    #[command(flatten)]
    pub machine: MachineOptions,
    #[command(flatten)]
    pub limits: LimitOptions,
}

/// When to give up.
#[derive(Args, Clone)]
pub struct LimitOptions {
    /// Stop the search after this long
    #[arg(long, value_name = "SECONDS", value_parser = values::seconds, help_heading = "Limits")]
    pub timeout: Option<Duration>,
    /// Stop the search at this much memory, such as 512M or 2G [default: half of what is left, at most 8G]
    #[arg(long, value_name = "SIZE", value_parser = values::memory, help_heading = "Limits")]
    pub memory: Option<u64>,
    /// Leave a path unexplored after this many instructions
    #[arg(long, value_name = "N", value_parser = values::positive, help_heading = "Limits")]
    pub depth: Option<u64>,
    /// Search on at most this many threads; with 1, the search is deterministic [default: one for each core]
    #[arg(long, value_name = "N", value_parser = values::jobs, help_heading = "Limits")]
    pub jobs: Option<NonZeroUsize>,
}

/// What is left to luck.
#[derive(Args, Clone)]
pub struct LuckOptions {
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', help_heading = "Luck")]
    #[arg(help = control_help())]
    pub control: Vec<Source>,
    /// Leave this source to luck. That is the default for all but faults, short-io and neighbours, which are off
    #[arg(long, value_name = "SOURCE", value_delimiter = ',', help_heading = "Luck")]
    pub uncontrolled: Vec<Source>,
    /// Give a source one value, in decimal or 0x-hex; env=unset leaves only the variables of --env;
    /// stdin is file or pipe; time=LOW..HIGH starts the run in these seconds since 1970
    #[arg(long, value_name = "SOURCE=VALUE", value_parser = values::pin, help_heading = "Luck")]
    pub pin: Vec<Choice>,
    /// model, which may put each heap block anywhere, or real, the program's own malloc [default: model]
    #[arg(long, value_name = "NAME", help_heading = "Luck")]
    pub allocator: Option<Allocator>,
}

/// The machine that the program runs on.
#[derive(Args, Clone)]
pub struct MachineOptions {
    /// The processor: x86-64, x86-64-v2 or x86-64-v3 [default: this machine's]
    #[arg(long, value_name = "LEVEL", help_heading = "Machine")]
    pub cpu: Option<CpuLevel>,
    /// The number of processors [default: this machine's]
    #[arg(long, value_name = "N", value_parser = values::cpus, help_heading = "Machine")]
    pub cpus: Option<NonZeroU32>,
    /// How long, in all, a run may be held up, as by the scheduler [default: 3]
    #[arg(long, value_name = "SECONDS|none", help_heading = "Machine")]
    pub max_stall: Option<MaxStall>,
}
