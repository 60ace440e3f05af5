//! The variables of luck under the names that a reader knows: `token`, not four bytes of the stack.

use std::collections::BTreeMap;

use surely_machine::{Base, Subject, Value};
use surely_model::Source;
use surely_odds::{LETTER, SIGNED, show};
use surely_script::tag;
use surely_solver::Model;
use surely_term::{Tags, Term, Terms, Var, Variable};

use super::places::Places;

/// What a variable is to the program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meaning {
    /// A value by itself.
    Whole(String),
    /// The address of a region, with its label.
    Address(&'static str, Base),
    /// A byte of the part of a local variable that has this name, start and size.
    Local { variable: String, name: String, start: u64, size: u64, is_signed: bool, byte: u64 },
    /// A byte of a row, which may be a region of memory.
    Byte { row: String, region: Option<Base>, index: u64 },
    /// Whether an environment variable is set, or a byte of its value.
    Environment { name: String, index: Option<u64> },
}

/// Variables that are shown as one number.
pub(super) struct Word {
    pub name: String,
    /// What stands for it in a condition.
    term: Term,
    /// Each variable, with the position of its lowest bit.
    pub parts: Vec<(Var, u8)>,
}

impl Word {
    /// Its value in a run, as a condition would show it.
    pub fn value(&self, terms: &Terms, run: &Model) -> String {
        let value =
            self.parts.iter().fold(0, |value, &(part, position)| value | run.get(terms, part) << position);
        terms.as_var(self.term).map_or_else(|| value.to_string(), |var| show(terms, var, value))
    }
}

/// `name[index]`, taken apart.
fn subscripted(text: &str) -> Option<(&str, u64)> {
    let (name, index) = text.strip_suffix(']')?.rsplit_once('[')?;
    Some((name, index.parse().ok()?))
}

pub(super) fn source_of(terms: &Terms, var: Var) -> Source {
    let tags = terms.variable(var).tags;
    Source::ALL.iter().copied().find(|&source| tags.intersects(tag(source))).unwrap_or(Source::Variable)
}

pub(super) fn base_of(places: &Places<'_>, var: Var) -> Option<Base> {
    match places.world.value(places.world.terms.var(var)) {
        Value::Pointer(base, _) => Some(base),
        _ => None,
    }
}

pub(super) fn meaning(places: &Places<'_>, var: Var, run: &Model) -> Meaning {
    let world = places.world;
    let (Variable { name, width, .. }, label) =
        (world.terms.variable(var), |base| world.bases.placement(base).label);
    if let Some(base) = base_of(places, var) {
        return Meaning::Address(label(base), base);
    }
    if let Some(address) = world.journal.address(var) {
        let is_on_stack = label(address.base) == "stack";
        let local = is_on_stack.then(|| places.local(Subject::Variable(var), address, run)).flatten();
        return match local.filter(|local| local.size <= 8) {
            Some(surely_image::Local { variable, name, start, size, is_signed }) => {
                Meaning::Local { variable, name, start, size, is_signed, byte: address.offset - start }
            }
            None => Meaning::Byte {
                row: label(address.base).into(),
                region: Some(address.base),
                index: address.offset,
            },
        };
    }
    let (source, rest) = (source_of(&world.terms, var), name.split_once('.'));
    match (source, rest.map(|(_, rest)| rest), subscripted(name)) {
        (Source::Env, Some(rest), _) => match subscripted(rest).filter(|_| *width == 8) {
            Some((name, index)) => Meaning::Environment { name: name.into(), index: Some(index) },
            None if *width == 1 => Meaning::Environment { name: rest.into(), index: None },
            None => Meaning::Whole(rest.into()),
        },
        (Source::Stdin, ..) => Meaning::Whole("stdin_is_file".into()),
        (Source::Files, Some(rest), _) => Meaning::Whole(match rest.split_once('.') {
            Some(("kernel", choice)) => format!("kernel({choice})"),
            Some(("name", _)) => "temporary_letter".into(),
            Some((kind, _)) => kind.into(),
            None => rest.into(),
        }),
        (_, _, Some((row, index))) if *width == 8 => Meaning::Byte { row: row.into(), region: None, index },
        (Source::Time, Some(rest), _) if rest.starts_with(char::is_numeric) => {
            Meaning::Whole(if rest.ends_with(".ns") { "nanoseconds" } else { "time" }.into())
        }
        (Source::Time, Some(rest), _) => {
            Meaning::Whole(rest.trim_end_matches(|it: char| it.is_numeric() || it == '.').into())
        }
        (Source::Undefined, ..) => Meaning::Whole("undefined".into()),
        (Source::Uninit, Some(rest), _) if rest.starts_with("register") => Meaning::Whole("register".into()),
        (Source::Faults, Some(call), _) => Meaning::Whole(format!("failure({call})")),
        (Source::ShortIo, Some(call), _) => Meaning::Whole(format!("shortfall({call})")),
        _ => Meaning::Whole(name.clone()),
    }
}

/// The words that some variables make up, each with a name of its own.
pub(super) struct Words<'a> {
    terms: &'a Terms,
    pub words: Vec<Word>,
}

impl<'a> Words<'a> {
    /// Neighbouring bytes of a row become one word if `joins_bytes`.
    pub fn new(terms: &'a Terms, meanings: &BTreeMap<Var, Meaning>, joins_bytes: bool) -> Self {
        let mut sorted: Vec<(&Meaning, Var)> =
            meanings.iter().map(|(&var, meaning)| (meaning, var)).collect();
        sorted.sort();
        let belong_together = |(a, _): &(&Meaning, Var), (b, _): &(&Meaning, Var)| match (a, b) {
            (Meaning::Local { start, byte, .. }, Meaning::Local { start: theirs, byte: next, .. }) => {
                start == theirs && byte < next
            }
            (Meaning::Byte { row, region, index }, _) if joins_bytes => {
                **b == Meaning::Byte { row: row.clone(), region: *region, index: index.wrapping_add(1) }
            }
            _ => false,
        };
        let mut words = Self { terms, words: Vec::new() };
        sorted.chunk_by(belong_together).flat_map(|run| run.chunks(8)).for_each(|parts| words.add(parts));
        words
    }

    fn add(&mut self, members: &[(&Meaning, Var)]) {
        let (first, length) = (self.terms.variable(members[0].1), members.len() as u64);
        let whole = |name| Variable { name, tags: Tags::NONE, ..first.clone() };
        let bytes = |name, count: u64| Variable::new(name, 8 * count as u8);
        let mut variable = match members[0].0 {
            Meaning::Whole(name) => whole(name.clone()),
            &Meaning::Address(label, _) => whole(label.into()),
            Meaning::Local { name, size, is_signed, .. } => {
                bytes(name.clone(), *size).tagged(if *is_signed { SIGNED } else { Tags::NONE })
            }
            // Nobody knows an offset from the far end of the stack.
            Meaning::Byte { row, .. } if row == "stack" => bytes("unwritten".into(), length),
            Meaning::Byte { row, index, .. } if length == 1 => whole(format!("{row}[{index}]")),
            Meaning::Byte { row, index, .. } => bytes(format!("{row}[{index}..{}]", index + length), length),
            Meaning::Environment { name, index: None } => whole(match name.split_once('=') {
                Some((name, value)) => format!("equals({name}, \"{value}\")"),
                None => format!("is_set({})", name.trim_matches(['(', ')'])),
            }),
            Meaning::Environment { name, index: Some(index) } => {
                whole(format!("{name}[{index}]")).tagged(LETTER)
            }
        };
        let names = std::iter::once(variable.name.clone())
            .chain((2..).map(|count| format!("{}#{count}", variable.name)));
        let name =
            { names }.find(|name| self.words.iter().all(|word| word.name != *name)).unwrap_or_default();
        variable.name.clone_from(&name);
        let position = |(&(meaning, var), index): (&(&Meaning, Var), u8)| match *meaning {
            Meaning::Local { byte, .. } => (var, 8 * byte as u8),
            _ => (var, 8 * index),
        };
        let parts = members.iter().zip(0..).map(position).collect();
        self.words.push(Word { name, term: self.terms.declare(variable), parts });
    }

    /// A condition with words in the place of their parts.
    pub fn reword(&self, condition: Term) -> Term {
        self.terms.substitute(condition, &|var| {
            self.words.iter().find_map(|word| {
                let &(_, position) = word.parts.iter().find(|&&(part, _)| part == var)?;
                Some(self.terms.extract(word.term, position, self.terms.variable(var).width))
            })
        })
    }
}
