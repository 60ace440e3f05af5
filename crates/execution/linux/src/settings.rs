//! What is asked about which program.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use surely_image::Image;
use surely_machine::{Stances, World};
use surely_model::{Allocator, Channel, Error, Problem};
use surely_script::{Script, start_address};

use crate::abi::Abi;
use crate::guest::stack::LONGEST_ARGUMENT;
use crate::kernel::Dialect;
use crate::kernel::clock::Pace;
use crate::kernel::vfs::Given;
use crate::libc::is_tuned;
use crate::objects::boundary;
use crate::reliance::Reliances;
use crate::startup::library_host;
use crate::{Host, Instrumentation};

/// Everything that decides how the process starts and when a run counts.
pub(crate) struct Settings {
    /// The path of what is executed, which is also its first argument.
    pub program: PathBuf,
    /// What is executed: the subject, or a host for it.
    pub image: Arc<Image>,
    /// The file that the problem is about.
    pub subject: Arc<Image>,
    /// The subject's real path, if it is a library.
    pub library: Option<PathBuf>,
    /// Whether `main` can be recognised. If not, the run starts at the entry point.
    pub has_main: bool,
    /// The link-time address in the subject that is called instead.
    pub from: Option<u64>,
    /// With the path of the input, if that is a file.
    pub arguments: Vec<OsString>,
    pub channel: Channel,
    pub env: BTreeMap<OsString, OsString>,
    pub script: Script,
    pub stances: Stances,
    /// Whether every other environment variable is unset.
    pub env_unset: bool,
    /// Whether all are but those of the time zone and the locale.
    pub env_is_regional: bool,
    /// Whether the `malloc` family is a model.
    pub models_allocator: bool,
    /// Where the loader and the libraries are looked for first.
    pub sysroot: Option<PathBuf>,
    pub instrumentation: Instrumentation,
    /// Whether each path keeps what the report of a crash tells: where blocks come from, and the last errors printed.
    pub keeps_history: bool,
    /// Whether there may be several threads, processes or timers.
    pub is_scheduled: bool,
    pub host: Host,
    pub pace: Pace,
    pub given: Given,
    pub dialect: Dialect,
    pub reliances: Reliances,
}

impl Settings {
    pub fn new(problem: &Problem, subject: Arc<Image>, abi: &Abi, world: &World) -> Result<Self, Error> {
        let instrumentation = Instrumentation::of(&subject)?;
        let script = Script::new(problem, &subject, world)?;
        if problem.channel() == Channel::Argument && script.input.max_size() >= LONGEST_ARGUMENT {
            let most = LONGEST_ARGUMENT - 1;
            return Err(Error::InvalidSetting(format!(
                "the input is an argument, which can have at most {most} bytes"
            )));
        }
        let dialect = Dialect(subject.machine());
        if instrumentation.has_asan() && problem.allocator == Allocator::Real {
            let why =
                "the allocator of AddressSanitizer is always a model; give the build without the sanitizer";
            return Err(Error::InvalidSetting(why.into()));
        }
        // Only the real allocator obeys its settings.
        let models_allocator = instrumentation.has_asan()
            || problem.allocator == Allocator::Model
                && boundary::has_library_allocator(&subject)
                && (script.seeks_heap_error() || !is_tuned(&problem.env));
        if script.seeks_heap_error() && !models_allocator {
            return Err(Error::Program(
                "the goal `heap-error` needs the C library's `malloc`, but the program brings its own, \
                 or is static and has no symbol for it"
                    .into(),
            ));
        }
        let from = problem.from.as_ref().map(|place| start_address(&subject, place)).transpose()?;
        let has_main = subject.imports("__libc_start_main")
            || boundary::is_c_library(&subject) && !subject.symbols_named("main").is_empty();
        let (mut program, mut image, mut library) = (problem.program.clone(), Arc::clone(&subject), None);
        if from.is_some() && !has_main {
            if !subject.is_position_independent() {
                return Err(Error::Program(
                    "the program's `main` cannot be found, so no other function can be called in its place; \
                     use a problem file with the bare platform"
                        .into(),
                ));
            }
            let unusable = |error: &dyn std::fmt::Display| {
                Error::Program(format!("cannot load {}: {error}", problem.program.display()))
            };
            let path = std::fs::canonicalize(&problem.program).map_err(|error| unusable(&error))?;
            image =
                Arc::new(library_host::program(abi, world.word(), &path).map_err(|error| unusable(&error))?);
            (program, library) = (library_host::PATH.into(), Some(path));
        }
        let host = Host::of(problem);
        Ok(Self {
            program,
            image,
            subject,
            library,
            has_main,
            from,
            arguments: problem.arguments_with_file(&Given::input_path(problem)),
            channel: problem.channel(),
            env: problem.env.clone(),
            pace: Pace::new(problem, &world.stances, &host)?,
            stances: world.stances.clone(),
            script,
            env_unset: problem.env_unset,
            env_is_regional: problem.env_is_regional && !problem.env_unset,
            models_allocator,
            sysroot: problem.sysroot.clone(),
            instrumentation,
            keeps_history: instrumentation.has_asan(),
            is_scheduled: world.has_threads,
            given: Given::new(problem, &host),
            host,
            dialect,
            reliances: Reliances::default(),
        })
    }
}
