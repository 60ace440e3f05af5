//! From the keys of a problem file to a [`Problem`].

use std::path::Path;

use surely_model::{
    Assumption, Avoid, Bare, Goal, Limits, Platform, Problem, Reach, Replacement, Source, Stance, Text,
    VisitLimit, Watch, units,
};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::item::{Item, Read, Table};
use crate::state::Description;
use crate::{Deadline, FORMAT, MAX_FILE_SIZE, PROCESS_SETTINGS, SETTINGS, TABLES, process};

const DEFAULT_WATCH_COUNT: u32 = 8;

pub(crate) fn problem(file: &Text, folder: &Path, deadline: Deadline) -> Read<Problem> {
    let document = DeTable::parse(file.content()).map_err(|error| {
        let too_deep = "lists and tables are nested too deeply; no key needs that";
        let message = if error.message().contains("recurs") { too_deep } else { error.message() };
        file.at(error.span().map_or(0, |span| span.start)).error(message)
    })?;
    let document = Spanned::new(0..0, DeValue::Table(document.into_inner()));
    let mut root = Item::root(file, folder, &document);
    check_format(root)?;
    let keys = [&SETTINGS[..], &PROCESS_SETTINGS, &TABLES].concat();
    let limits = root.table(&keys)?.optional("limits", limits)?.unwrap_or_default();
    root.deadline = deadline.or(Deadline::after(limits.timeout));
    let root = root.table(&keys)?;

    let mut description = Description::default();
    let setup = description.setup(&root)?;
    let replacements = root.each("replace", |item| replacement(item, &mut description))?;
    let mut problem = Problem {
        program: root.required("program")?.path()?,
        platform: platform(&root)?,
        arguments: root.each("arguments", process::text)?,
        input: process::input(&root)?,
        input_name: process::input_name(&root)?,
        files: root.each("files", Item::path)?,
        env: root.optional("env", process::environment)?.unwrap_or_default(),
        allocator: root.optional("allocator", Item::word)?.unwrap_or_default(),
        from: root.optional("from", Item::place)?,
        variables: description.variables,
        setup,
        goals: goals(&root)?,
        avoid: root.each("avoid", avoid)?,
        assumptions: root.each("assume", assumption)?,
        watches: root.each("watch", watch)?,
        replacements,
        sysroot: root.optional("sysroot", Item::path)?,
        algorithm: root.optional("algorithm", Item::word)?.unwrap_or_default(),
        limits,
        ..Problem::default()
    };
    root.optional("machine", |item| process::machine(item, &mut problem))?;
    root.optional("luck", |item| luck(item, &mut problem))?;
    Ok(problem)
}

/// This comes first, since a newer format may have keys that are unknown here.
fn check_format(root: Item) -> Read<()> {
    let Some(item) = root.entries()?.into_iter().find(|item| item.key == "format") else {
        return Err(root.error(format!("a problem file starts with `format = {FORMAT}`")));
    };
    match item.number_in(1..=u64::MAX)? {
        FORMAT => Ok(()),
        newer => {
            Err(item.error(format!("format {newer} needs a newer surely; this one reads format {FORMAT}")))
        }
    }
}

fn platform(root: &Table) -> Read<Platform> {
    match root.get("platform") {
        Some(item) if item.string()? == "bare" => {}
        Some(item) if item.string()? != "linux" => return Err(item.error("write \"linux\" or \"bare\"")),
        _ => return root.refuse(&["bare"], "needs `platform = \"bare\"`").map(|()| Platform::Linux),
    }
    let of_process = [&["arguments", "size", "input", "env", "machine"][..], &PROCESS_SETTINGS].concat();
    root.refuse(&of_process, "is only for a Linux process")?;
    let table =
        root.optional("bare", |item| item.table(&["load-data", "called", "thumb"]))?.unwrap_or_default();
    Ok(Platform::Bare(Bare {
        load_data: table.optional("load-data", Item::boolean)?.unwrap_or(true),
        called: table.optional("called", Item::boolean)?.unwrap_or(true),
        thumb: table.optional("thumb", Item::boolean)?,
    }))
}

fn goals(root: &Table) -> Read<Vec<Reach>> {
    let mut goals = root.each("goal", goal)?;
    if let Some(item) = root.get("if") {
        if goals.is_empty() || goals.iter().any(|goal| goal.condition.is_some()) {
            return Err(item.key_error("this `if` needs a goal, and that no goal has its own".into()));
        }
        if goals.len() * item.as_str().map_or(0, str::len) > MAX_FILE_SIZE {
            let most = MAX_FILE_SIZE >> 20;
            return Err(
                item.error(format!("copied to each goal, this is larger than {most} MiB; give fewer goals"))
            );
        }
        let condition = item.expression()?;
        goals.iter_mut().for_each(|goal| goal.condition = Some(condition.clone()));
    }
    Ok(goals)
}

fn goal(item: Item) -> Read<Reach> {
    let goal = |item: Item| match item.as_str() {
        Some(_) => item.word(),
        None => item.place().map(Goal::Place),
    };
    if !item.is_table() {
        return goal(item).map(Reach::new);
    }
    let table = item.table(&["at", "if", "arrivals"])?;
    let arrivals =
        |item: Item| if item.as_str() == Some("all") { Ok(Reach::EVERY_ARRIVAL) } else { count(item) };
    Ok(Reach {
        goal: goal(table.required("at")?)?,
        condition: table.optional("if", Item::expression)?,
        arrivals: table.optional("arrivals", arrivals)?.unwrap_or(1),
    })
}

fn count(item: Item) -> Read<u32> {
    Ok(item.number_in(1..=u32::MAX.into())? as u32)
}

fn avoid(item: Item) -> Read<Avoid> {
    if !item.is_table() {
        return Ok(Avoid { place: item.place()?, condition: None });
    }
    let table = item.table(&["at", "if"])?;
    Ok(Avoid { place: table.required("at")?.place()?, condition: table.optional("if", Item::expression)? })
}

fn assumption(item: Item) -> Read<Assumption> {
    if !item.is_table() {
        return item.fragment()?.assumption();
    }
    let table = item.table(&["at", "that"])?;
    let place = table.optional("at", Item::place)?;
    Ok(Assumption { place, condition: table.required("that")?.expression()? })
}

fn watch(item: Item) -> Read<Watch> {
    let table = item.table(&["at", "value", "count"])?;
    Ok(Watch {
        place: table.required("at")?.place()?,
        value: table.required("value")?.expression()?,
        count: table.optional("count", count)?.unwrap_or(DEFAULT_WATCH_COUNT),
    })
}

fn replacement(item: Item, description: &mut Description) -> Read<Replacement> {
    let table = item.table(&["at", "effect", "returns"])?;
    let place = table.required("at")?.place()?;
    let effect = match table.one_of(&["effect", "returns"])? {
        Some(item) if item.key == "effect" => item.statements()?,
        Some(item) => description.result(item, &place)?,
        None => {
            return Err(item.error("give `returns` or `effect`; with `effect = \"return\"` it does nothing"));
        }
    };
    Ok(Replacement { place, effect })
}

fn luck(item: Item, problem: &mut Problem) -> Read<()> {
    for item in item.entries()? {
        if (item.key, item.as_str()) == ("env", Some("unset")) {
            problem.env_unset = true;
            continue;
        }
        let is_dates = item.as_str().is_some_and(|text| text.contains(".."));
        if item.key == "time" && (is_dates || item.list().len() != 1) {
            problem.start_time = Some(if is_dates { item.quantity(units::dates)? } else { item.range()? });
            continue;
        }
        let source = item.key.parse::<Source>().map_err(|_| {
            item.unknown_key(&Source::ALL.iter().map(|source| source.name()).collect::<Vec<_>>())
        })?;
        let expected = |pins: &str| item.error(format!(r#"write "controlled", "uncontrolled"{pins}"#));
        let stance = match (item.as_str(), source) {
            (Some("controlled"), _) => Stance::Controlled,
            (Some("uncontrolled"), _) => Stance::Uncontrolled,
            (_, Source::Env) => return Err(expected(r#" or "unset"; values go under [env]"#)),
            (word, Source::Stdin) => {
                word.and_then(Stance::of_stdin).ok_or_else(|| expected(r#", "file" or "pipe""#))?
            }
            _ => Stance::Pinned(item.number().map_err(|_| expected(" or a number"))?),
        };
        problem.stances.insert(source, stance);
    }
    Ok(())
}

fn limits(item: Item) -> Read<Limits> {
    let table = item.table(&["timeout", "memory", "depth", "jobs", "visits"])?;
    let visits = |item: Item| {
        let table = item.table(&["at", "count"])?;
        Ok(VisitLimit { place: table.required("at")?.place()?, count: table.required("count")?.number()? })
    };
    Ok(Limits {
        timeout: table.optional("timeout", |item| item.quantity(units::seconds))?,
        memory: table.optional("memory", |item| item.quantity(units::memory))?,
        depth: table.optional("depth", |item| item.number_in(1..=u64::MAX))?,
        jobs: table.optional("jobs", |item| item.quantity(units::jobs))?,
        visits: table.each("visits", visits)?,
    })
}
