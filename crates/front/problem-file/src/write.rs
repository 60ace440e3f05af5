//! From a [`Problem`] to the text of a problem file.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::Path;

use surely_model::syntax::Number;
use surely_model::units::range_text;
use surely_model::{
    Algorithm, Allocator, Input, Limits, MaxStall, Platform, Problem, Reach, Search, Side, Stance, Statement,
    StatementKind, Variable,
};
use toml_writer::{ToTomlKey, ToTomlValue};

use crate::{FORMAT, is_setting};

/// A key, and its value as TOML if it has one.
type Pair<'a> = (&'a str, Option<String>);

pub(crate) fn problem(problem: &Problem, folder: &Path) -> Result<String, String> {
    let mut sections = vec![lines(settings(problem, folder)?)];
    let mut add = |header: &str, body: String| {
        if !body.is_empty() {
            sections.push(format!("{header}\n{body}"));
        }
    };
    if let Platform::Bare(bare) = problem.platform {
        let flags =
            [("load-data", Some(bare.load_data)), ("called", Some(bare.called)), ("thumb", bare.thumb)];
        add("[bare]", lines(flags.map(|(key, flag)| (key, flag.map(|flag| flag.to_string())))));
    }
    add("[env]", lines(problem.env.iter().map(environment_variable).collect::<Result<Vec<_>, _>>()?));
    add("[machine]", lines(machine(problem)));
    add("[variables]", lines(problem.variables.iter().map(variable)));
    add("[luck]", lines(luck(problem)));
    add("[limits]", lines(limits(&problem.limits)));
    for Reach { goal, condition, arrivals } in &problem.goals {
        let arrivals = match *arrivals {
            1 => None,
            Reach::EVERY_ARRIVAL => Some(string("all")),
            count => Some(count.to_string()),
        };
        add("[[goal]]", lines([at(goal), ("if", condition.as_ref().map(string)), ("arrivals", arrivals)]));
    }
    for avoid in &problem.avoid {
        add("[[avoid]]", lines([at(&avoid.place), ("if", avoid.condition.as_ref().map(string))]));
    }
    for assumption in &problem.assumptions {
        let place = assumption.place.as_ref().map(string);
        add("[[assume]]", lines([("at", place), ("that", Some(string(&assumption.condition)))]));
    }
    for watch in &problem.watches {
        let (value, count) = (Some(string(&watch.value)), Some(watch.count.to_string()));
        add("[[watch]]", lines([at(&watch.place), ("value", value), ("count", count)]));
    }
    for replacement in &problem.replacements {
        let effect = statements(&replacement.effect, folder)?;
        add("[[replace]]", lines([at(&replacement.place), ("effect", Some(effect))]));
    }
    Ok(sections.join("\n"))
}

fn settings(problem: &Problem, folder: &Path) -> Result<[Pair<'static>; 15], String> {
    let path = |path: &Path| relative(path, folder).map(string);
    let arguments = problem.arguments.iter().map(|text| argument(text));
    let (search, given) = match &problem.input {
        Input::None => (&Search::default(), None),
        Input::Search(search) if !search.corpus.is_empty() => {
            return Err("a problem file holds only one seed".into());
        }
        Input::Search(search) => (search, None),
        Input::Given(bytes) => (&Search::default(), Some(bytes)),
    };
    let size = search.size.as_ref().map(|size| match range_text(size) {
        range if size.start() != size.end() => string(range),
        number => number,
    });
    let free = search.free.iter().map(range_text).collect::<Vec<_>>().join(",");
    Ok([
        ("format", Some(FORMAT.to_string())),
        ("program", Some(path(&problem.program)?)),
        ("platform", (problem.platform != Platform::Linux).then(|| string("bare"))),
        ("arguments", list(arguments)),
        ("input", given.map(|bytes| hex(bytes))),
        ("size", size),
        ("seed", search.seed.as_deref().map(hex)),
        ("free", (!free.is_empty()).then(|| string(free))),
        ("input-name", problem.input_name.as_deref().map(argument)),
        ("files", list(problem.files.iter().map(|file| path(file)).collect::<Result<Vec<_>, _>>()?)),
        ("allocator", (problem.allocator != Allocator::Model).then(|| string(problem.allocator))),
        ("sysroot", problem.sysroot.as_deref().map(path).transpose()?),
        ("from", problem.from.as_ref().map(string)),
        ("algorithm", (problem.algorithm != Algorithm::Auto).then(|| string(problem.algorithm))),
        ("setup", (!problem.setup.is_empty()).then(|| statements(&problem.setup, folder)).transpose()?),
    ])
}

fn environment_variable<'a>((name, value): (&'a OsString, &OsString)) -> Result<Pair<'a>, String> {
    let name = name.to_str().ok_or_else(|| format!("the name {} is not UTF-8", name.display()))?;
    Ok((name, Some(if is_setting(name) { hex(value.as_encoded_bytes()) } else { argument(value) })))
}

fn machine(problem: &Problem) -> [Pair<'static>; 3] {
    let max_stall = match problem.max_stall {
        MaxStall::Limited(time) => time.as_secs_f64().to_toml_value(),
        MaxStall::Unlimited => string(problem.max_stall),
    };
    [
        ("cpu", problem.cpu.map(string)),
        ("cpus", problem.cpus.map(|cpus| cpus.to_string())),
        ("max-stall", (problem.max_stall != MaxStall::default()).then_some(max_stall)),
    ]
}

fn variable(variable: &Variable) -> Pair<'_> {
    let side = if variable.side == Side::Controlled { "controlled" } else { "uncontrolled" };
    let range = variable.range.as_ref().and_then(|range| list([*range.start(), *range.end()].map(number)));
    let table = inline([
        ("value", Some(string(side))),
        ("bits", variable.width.map(|bits| bits.to_string())),
        ("range", range),
        ("align", variable.align.map(number)),
    ]);
    (&variable.name, Some(table))
}

fn luck(problem: &Problem) -> impl Iterator<Item = Pair<'_>> {
    let stance = |source, stance: Stance| match stance {
        Stance::Uncontrolled => string("uncontrolled"),
        Stance::Controlled => string("controlled"),
        Stance::Pinned(value) => stance.word(source).map_or_else(|| number(value), string),
    };
    let stances = problem.stances.iter().map(move |(&source, &it)| (source.name(), Some(stance(source, it))));
    let start =
        problem.start_time.as_ref().and_then(|range| list([*range.start(), *range.end()].map(decimal)));
    stances.chain([("env", problem.env_unset.then(|| string("unset"))), ("time", start)])
}

fn limits(limits: &Limits) -> [Pair<'static>; 5] {
    let visits = limits.visits.iter().map(|it| inline([at(&it.place), ("count", Some(decimal(it.count)))]));
    [
        ("timeout", limits.timeout.map(|time| time.as_secs_f64().to_toml_value())),
        ("memory", limits.memory.map(decimal)),
        ("depth", limits.depth.map(decimal)),
        ("jobs", limits.jobs.map(|jobs| jobs.to_string())),
        ("visits", list(visits)),
    ]
}

fn statements(statements: &[Statement], folder: &Path) -> Result<String, String> {
    let mut text = String::new();
    for mut statement in statements.iter().cloned() {
        if let StatementKind::LoadFile { path, .. } = &mut statement.kind {
            *path = relative(path, folder)?.into();
        }
        text += &format!("{statement}\n");
    }
    Ok(string(text))
}

/// The name of `path` for a file in `folder`.
fn relative(path: &Path, folder: &Path) -> Result<String, String> {
    let found = path.strip_prefix(folder).map(Path::to_owned).or_else(|_| std::path::absolute(path));
    let found = found.map_err(|error| format!("{}: {error}", path.display()))?;
    found.into_os_string().into_string().map_err(|_| format!("the path {} is not UTF-8", path.display()))
}

fn pairs<'a>(pairs: impl IntoIterator<Item = Pair<'a>>) -> impl Iterator<Item = String> {
    pairs.into_iter().filter_map(|(key, value)| Some(format!("{} = {}", key.to_toml_key(), value?)))
}

fn lines<'a>(table: impl IntoIterator<Item = Pair<'a>>) -> String {
    pairs(table).map(|pair| pair + "\n").collect()
}

fn inline<'a>(table: impl IntoIterator<Item = Pair<'a>>) -> String {
    format!("{{ {} }}", pairs(table).collect::<Vec<_>>().join(", "))
}

/// A list, unless it is empty.
fn list(values: impl IntoIterator<Item = String>) -> Option<String> {
    let values: Vec<_> = values.into_iter().collect();
    (!values.is_empty()).then(|| format!("[{}]", values.join(", ")))
}

fn at(place: impl Display) -> Pair<'static> {
    ("at", Some(string(place)))
}

fn string(text: impl Display) -> String {
    text.to_string().to_toml_value()
}

fn argument(text: &OsStr) -> String {
    text.to_str().map_or_else(|| hex(text.as_encoded_bytes()), string)
}

fn hex(bytes: &[u8]) -> String {
    inline([("hex", Some(string(hex::encode(bytes))))])
}

/// A string where other readers of TOML would refuse the number.
fn number(value: u64) -> String {
    if i64::try_from(value).is_ok() { Number(value).to_string() } else { string(Number(value)) }
}

fn decimal(value: u64) -> String {
    if i64::try_from(value).is_ok() { value.to_string() } else { string(value) }
}
