//! From a question to its answer, through the inner crates.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use surely_explore::{self as explore, Conclusion, Gap, Limits};
use surely_image::Image;
use surely_linux::{self as linux, Linux};
use surely_machine::{Engine, Value};

use crate::question::Input;
use crate::{
    Answer, Control, Error, Goal, Luck, Progress, Question, Reason, Source, Stance, Trigger, Verdict,
    watchdog,
};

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

pub(crate) fn answer(question: &Question, image: Arc<Image>, control: &Control) -> Result<Answer, Error> {
    let start = Instant::now();
    let system = Linux::new(settings(question, image)?).map_err(refusal)?;
    let path = system.start().map_err(refusal)?;
    let observe = |explore::Progress { paths, pending, instructions, queries, .. }| {
        control.report_progress(Progress { paths, pending, instructions, queries });
    };
    let (conclusion, limit) = watchdog::watch(question, control, start, |interrupt| {
        let mut engine = Engine::new(system.world(), interrupt);
        let conclusion =
            explore::search(&system, &mut engine, path, Limits { depth: question.depth, ..Limits::default() }, &observe);
        control.discard(engine);
        conclusion
    });
    if let Some(failure) = system.loader_failure() {
        return Err(refusal(failure.clone()));
    }
    let mut answer = report(question, &system, conclusion, limit);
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

fn settings(question: &Question, image: Arc<Image>) -> Result<linux::Settings, Error> {
    let mut stances = linux::Stances::default();
    for (source, luck) in SOURCES {
        match question.stances.get(&source) {
            None | Some(Stance::Uncontrolled) => {}
            Some(Stance::Controlled) => stances.set(luck, linux::Stance::Controlled),
            Some(&Stance::Pinned(value)) => stances.set(luck, linux::Stance::Pinned(value)),
        }
    }
    Ok(linux::Settings {
        program: question.program.clone(),
        arguments: question.arguments.clone(),
        input: match &question.input {
            Input::Search { size } => linux::Input::Controlled(*size),
            Input::Given(bytes) => linux::Input::Given(bytes.clone()),
        },
        goal: match &question.goal {
            Goal::Place(place) => linux::Goal::Place(place.locate(&image)?),
            Goal::Exit(status) => linux::Goal::Exit(*status),
            Goal::ExitNonzero => linux::Goal::ExitNonzero,
            Goal::Crash => linux::Goal::Crash,
            Goal::Hijack => linux::Goal::Hijack,
        },
        avoid: question.avoid.iter().map(|place| place.locate(&image)).collect::<Result<_, _>>()?,
        stances,
        env_unset: question.env_unset,
        sysroot: question.sysroot.clone(),
        image,
    })
}

fn report(question: &Question, system: &Linux, conclusion: Conclusion, limit: Option<Reason>) -> Answer {
    let Conclusion { verdict, gaps, was_interrupted, progress } = conclusion;
    let (verdict, values, luck) = match verdict {
        explore::Verdict::Robust(values) => (Verdict::Robust, Some(values), None),
        explore::Verdict::Fragile(values, luck) => (Verdict::Fragile, Some(values), Some(luck)),
        explore::Verdict::Reachable(values) => (Verdict::Reachable, Some(values), None),
        explore::Verdict::Unreachable => (Verdict::Unreachable, None, None),
        explore::Verdict::Unknown | explore::Verdict::Contradictory => (Verdict::Unknown, None, None),
    };
    let mut answer = Answer::new(verdict);
    answer.trigger = values.map(|values| trigger(question, system, values));
    let decisive =
        SOURCES.into_iter().filter(|(_, source)| luck.is_some_and(|tags| tags.intersects(source.tag())));
    answer.luck = decisive.map(|(source, _)| Luck::new(source)).collect();
    answer.assumptions = question.stances.iter().filter_map(what_if).chain(system.assumptions()).collect();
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
fn trigger(question: &Question, system: &Linux, values: explore::Trigger) -> Trigger {
    let terms = &system.world().terms;
    let mut values: BTreeMap<_, _> = values.into_iter().collect();
    let mut chosen = |index| match system.input_byte(index) {
        Value::Term(term) => {
            terms.as_var(term).and_then(|variable| values.remove(&variable)).unwrap_or(0) as u8
        }
        _ => 0,
    };
    let mut trigger = Trigger::new(match &question.input {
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
