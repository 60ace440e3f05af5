//! From a question to its answer, through the inner crates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use surely_explore::{self as explore, Conclusion, Gap, Limits};
use surely_image::Image;
use surely_linux::{self as linux, Linux};
use surely_machine::{Engine, Value};
use surely_problem::{Event, Input, Problem};

use crate::goal::locate;
use crate::{Answer, Control, Error, Luck, Progress, Reason, Source, Stance, Trigger, Verdict, watchdog};

const SOURCES: [(Source, linux::Luck); 9] = [
    (Source::Canary, linux::Luck::Canary),
    (Source::Stack, linux::Luck::Stack),
    (Source::Heap, linux::Luck::Heap),
    (Source::Image, linux::Luck::Image),
    (Source::Uninit, linux::Luck::Uninit),
    (Source::Time, linux::Luck::Time),
    (Source::Pid, linux::Luck::Pid),
    (Source::Random, linux::Luck::Random),
    (Source::Undefined, linux::Luck::Undefined),
];

pub(crate) fn answer(problem: &Problem, image: Arc<Image>, control: &Control) -> Result<Answer, Error> {
    let start = Instant::now();
    let system = Linux::new(settings(problem, image)?).map_err(refusal)?;
    let path = system.start().map_err(refusal)?;
    let observe = |explore::Progress { paths, pending, instructions, queries, .. }| {
        control.report_progress(Progress { paths, pending, instructions, queries });
    };
    let (conclusion, limit) = watchdog::watch(&problem.limits, control, start, |interrupt| {
        let mut engine = Engine::new(system.world(), interrupt);
        let conclusion = explore::search(
            &system,
            &mut engine,
            path,
            Limits { depth: problem.limits.depth, ..Limits::default() },
            &observe,
        );
        control.discard(engine);
        conclusion
    });
    if let Some(failure) = system.loader_failure() {
        return Err(refusal(failure.clone()));
    }
    let mut answer = report(problem, &system, conclusion, limit);
    answer.stats.seconds = start.elapsed().as_secs_f64();
    control.discard(system);
    Ok(answer)
}

fn refusal(error: linux::Error) -> Error {
    match error {
        linux::Error::Loader(text) => Error::MissingLibrary(text),
        linux::Error::Program(text) => Error::Program(text),
        linux::Error::Setting(text) => Error::InvalidSetting(text),
    }
}

fn settings(problem: &Problem, image: Arc<Image>) -> Result<linux::Settings, Error> {
    let mut stances = linux::Stances::default();
    for (source, luck) in SOURCES {
        match problem.stances.get(&source) {
            None | Some(Stance::Uncontrolled) => {}
            Some(Stance::Controlled) => stances.set(luck, linux::Stance::Controlled),
            Some(&Stance::Pinned(value)) => stances.set(luck, linux::Stance::Pinned(value)),
        }
    }
    Ok(linux::Settings {
        program: problem.program.clone(),
        arguments: problem.arguments.clone(),
        input: match &problem.input {
            Input::None => linux::Input::Given(Vec::new()),
            Input::Search { size } => linux::Input::Controlled(*size),
            Input::Given(bytes) => linux::Input::Given(bytes.clone()),
        },
        goal: match &problem.goals.first().ok_or(Error::InvalidSetting("there is no goal".into()))?.event {
            Event::Place(place) => linux::Goal::Place(locate(&image, place)?),
            Event::Exit(status) => linux::Goal::Exit(*status),
            Event::ExitNonzero => linux::Goal::ExitNonzero,
            Event::Return => return Err(Error::InvalidSetting("`return` needs --from".into())),
            Event::Crash => linux::Goal::Crash,
            Event::Hijack => linux::Goal::Hijack,
        },
        avoid: problem.avoid.iter().map(|it| locate(&image, &it.place)).collect::<Result<_, _>>()?,
        stances,
        env_unset: problem.env_unset,
        sysroot: problem.sysroot.clone(),
        image,
    })
}

fn report(problem: &Problem, system: &Linux, conclusion: Conclusion, limit: Option<Reason>) -> Answer {
    let Conclusion { verdict, gaps, was_interrupted, progress } = conclusion;
    let (verdict, values, luck) = match verdict {
        explore::Verdict::Robust(values) => (Verdict::Robust, Some(values), None),
        explore::Verdict::Fragile(values, luck) => (Verdict::Fragile, Some(values), Some(luck)),
        explore::Verdict::Reachable(values) => (Verdict::Reachable, Some(values), None),
        explore::Verdict::Unreachable => (Verdict::Unreachable, None, None),
        explore::Verdict::Unknown | explore::Verdict::Contradictory => (Verdict::Unknown, None, None),
    };
    let mut answer = Answer::new(verdict);
    answer.trigger = values.map(|values| trigger(problem, system, values));
    let decisive =
        SOURCES.into_iter().filter(|(_, source)| luck.is_some_and(|tags| tags.intersects(source.tag())));
    answer.luck = decisive.map(|(source, _)| Luck::new(source)).collect();
    answer.assumptions = problem.stances.iter().filter_map(what_if).chain(system.assumptions()).collect();
    if matches!(verdict, Verdict::Reachable | Verdict::Unknown) {
        answer.reasons.extend(limit.filter(|_| was_interrupted));
        answer.reasons.iter_mut().for_each(|limit| limit.paths = progress.pending);
        answer.reasons.extend(gaps.into_iter().map(reason));
    }
    (answer.stats.paths, answer.stats.instructions, answer.stats.queries) =
        (progress.paths, progress.instructions, progress.queries);
    answer
}

/// The input, with zeros where any byte will do, and the values of the controlled sources.
fn trigger(problem: &Problem, system: &Linux, values: explore::Trigger) -> Trigger {
    let terms = &system.world().terms;
    let mut values: BTreeMap<_, _> = values.into_iter().collect();
    let mut chosen = |index| match system.input_byte(index) {
        Value::Term(term) => {
            terms.as_var(term).and_then(|variable| values.remove(&variable)).unwrap_or(0) as u8
        }
        _ => 0,
    };
    let mut trigger = Trigger::new(match &problem.input {
        Input::None => Vec::new(),
        Input::Given(bytes) => bytes.clone(),
        Input::Search { size } => (0..*size).map(&mut chosen).collect(),
    });
    for (variable, value) in values {
        let variable = terms.variable(variable);
        trigger.insert(&variable.name, &value.to_le_bytes()[..variable.width.div_ceil(8).into()]);
    }
    trigger
}

fn what_if((source, stance): (&Source, &Stance)) -> Option<String> {
    match stance {
        Stance::Uncontrolled => None,
        Stance::Controlled => Some(format!("The trigger chooses `{source}`.")),
        Stance::Pinned(value) => Some(format!("`{source}` is pinned to {value:#x}.")),
    }
}

fn reason(Gap { reason, place, paths }: Gap) -> Reason {
    let mut told = Reason::new(reason.what);
    (told.place, told.remedy, told.paths) = (place, reason.remedy.map(str::to_owned), paths);
    told
}
