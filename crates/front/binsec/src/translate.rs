//! From all the parts of a set-up to one problem.

use std::path::Path;

use surely_model::{
    Avoid, Bare, Expr, Goal, Place, Platform, Problem, Reach, StatementKind, TextError, VisitLimit,
};
use surely_problem_file::Deadline;

use crate::Result;
use crate::dba::{self, Names, Parser};
use crate::options::Options;
use crate::program::Program;
use crate::span::Span;

/// The memory file that Binsec reads, if it exists, when none is named.
const DEFAULT_MEMORY: &str = "memory.txt";

/// The problem that Binsec/RSE would solve if it were run with these arguments in the working folder.
/// The deadline is for the files of the set-up that are pipes.
pub fn translate(arguments: &[impl AsRef<str>], deadline: Deadline) -> Result<Problem> {
    let options = Options::parse(&arguments.iter().map(AsRef::as_ref).collect::<Vec<_>>(), deadline)?;
    let no_file = || TextError::new("name the program, as an argument or with `file` under [kernel]");
    let program = Program::new(options.file.as_ref().ok_or_else(no_file)?.joined().into());
    let mut names = Names::new(program.isa(options.isa)?, &options.segments);
    let mut problem = Problem {
        program: program.path.clone(),
        from: options.entry.as_ref().map(|entry| entry_point(entry, &program)).transpose()?,
        algorithm: options.algorithm()?,
        setup: names.ignored_segments(),
        ..Problem::default()
    };
    load_sections(&options, &program, &mut problem)?;
    set_limits(&options, &program, &mut problem);

    let default = || Path::new(DEFAULT_MEMORY).exists().then(|| Span::new("-sse-memory", DEFAULT_MEMORY));
    let mut starts_in_thumb = None;
    if let Some(path) = options.memory.clone().or_else(default) {
        starts_in_thumb =
            dba::memory(&mut Parser::new(&path.read_file(deadline)?, &mut names, &program), &mut problem)?;
    }
    if let Some(stubs) = &options.stubs {
        dba::stubs(&mut Parser::new(stubs, &mut names, &program), &mut problem)?;
    }
    if let Some(directives) = &options.directives {
        dba::directives(&mut Parser::new(directives, &mut names, &program), &mut problem)?;
    }
    problem.goals.extend(options.explore.iter().map(|&at| Reach::new(Goal::Place(Place::Address(at)))));
    let cut = |&at| Avoid { place: Place::Address(at), condition: None };
    problem.avoid.extend(options.no_explore.iter().map(cut));
    // A set-up that outlived a build may cut where there is no code. No run gets there, and Binsec accepts it.
    problem.avoid.retain(|avoid| !program.lacks(&avoid.place));
    problem.limits.visits.retain(|limit| !program.lacks(&limit.place));
    if problem.goals.is_empty() && problem.watches.is_empty() {
        return Err(TextError::new("there is no goal; add a `reach` directive, or -sse-explore"));
    }
    problem.variables = names.variables;
    problem.platform =
        Platform::Bare(Bare { load_data: false, called: false, thumb: options.thumb.or(starts_in_thumb) });
    Ok(problem)
}

/// `0xADDRESS`, `SYMBOL` or `<SYMBOL+OFFSET>`, where a symbol may hold any letter.
fn entry_point(entry: &Span, program: &Program) -> Result<Place> {
    let text = entry.as_str();
    let bracketed = text.starts_with('<') && text.ends_with('>');
    let inner = if bracketed { entry.slice(1..text.len() - 1) } else { entry.clone() };
    let (base, offset) = match inner.split_once('+') {
        Some((base, offset)) => (base, offset.integer()?),
        None => (inner.trim(), 0),
    };
    if base.as_str().starts_with(|first: char| first.is_ascii_digit()) {
        return Ok(Place::Address(base.integer()?.wrapping_add(offset)));
    }
    program.place(&base.joined(), offset.cast_signed(), &base.location_at(0))
}

fn load_sections(options: &Options, program: &Program, problem: &mut Problem) -> Result<()> {
    if options.load_read_only || !options.sections.is_empty() {
        for section in program.image()?.sections() {
            if options.sections.contains(&section.name) || (options.load_read_only && !section.writable) {
                let load =
                    StatementKind::LoadProgram { address: Expr::number(section.address), size: section.size };
                problem.setup.push(load.into());
            }
        }
    }
    Ok(())
}

fn set_limits(options: &Options, program: &Program, problem: &mut Problem) {
    // An instruction is at least one DBA statement, so the same number cuts no path that Binsec finishes.
    problem.limits.depth = Some(options.depth.max(1));
    let entry = problem.from.as_ref().map(|from| program.identity(from));
    for (&address, &count) in &options.visits {
        let place = Place::Address(address);
        // Binsec does not count starting at a place as a visit.
        let start = entry == Some(program.identity(&place));
        problem.limits.visits.push(VisitLimit { place, count: count.saturating_add(start.into()) });
    }
}
