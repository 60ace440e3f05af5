//! The variables of luck under the names that a reader knows: `token`, not four bytes of the stack.

use std::collections::BTreeMap;
use std::sync::Arc;

use surely_machine::{Base, Quantity, RegionKind, Setting, Subject, tag};
use surely_model::Source;
use surely_odds::{Label, Notation, show};
use surely_solver::Model;
use surely_term::{Key, Tags, Term, Terms, Var, Variable};

use super::places::Places;

/// What a variable is to the program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meaning {
    /// A value by itself.
    Whole(String),
    /// The address of a region, with the word for it.
    Address(String, Base),
    /// A byte of the part of a local variable that has this name, start and size.
    Local { variable: String, name: String, start: u64, size: u64, is_signed: bool, byte: u64 },
    /// A byte of a row, which may be a region of memory.
    Byte { row: String, region: Option<(RegionKind, Base)>, index: u64 },
    /// Something about an environment variable.
    Environment { name: Arc<str>, setting: Setting },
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

pub(super) fn source_of(terms: &Terms, var: Var) -> Source {
    let tags = terms.variable(var).tags;
    Source::ALL.iter().copied().find(|&source| tags.intersects(tag(source))).unwrap_or(Source::Variable)
}

pub(super) fn meaning(places: &Places<'_>, var: Var, run: &Model) -> Meaning {
    let (world, variable) = (places.world, places.world.terms.variable(var));
    if let Some(base) = world.bases.of_variable(var) {
        let placement = world.bases.placement(base);
        let suffix = if placement.depends_on_kernel { ".kernel" } else { "" };
        return Meaning::Address(format!("{}{suffix}", placement.kind.name()), base);
    }
    match world.origin(var).map(|origin| (&origin.quantity, &origin.occurrence)) {
        Some((&Quantity::Unwritten(kind, address), _)) => {
            let region = Some((kind, address.base));
            let local =
                (kind == RegionKind::Stack).then(|| places.local(Subject::Variable(var), address, run));
            match local.flatten().filter(|local| local.size <= 8) {
                Some(surely_image::Local { variable, name, start, size, is_signed, .. }) => {
                    Meaning::Local { variable, name, start, size, is_signed, byte: address.offset - start }
                }
                None => Meaning::Byte { row: kind.name().into(), region, index: address.offset },
            }
        }
        Some((&Quantity::Byte(ref row, index), occurrence)) if variable.width == 8 => {
            Meaning::Byte { row: format!("{row}{occurrence}"), region: None, index }
        }
        Some((Quantity::Environment(name, setting), _)) => {
            Meaning::Environment { name: name.clone(), setting: setting.clone() }
        }
        Some((Quantity::Number(word), _)) => Meaning::Whole(word.to_string()),
        Some((Quantity::Kernel(word), at)) => Meaning::Whole(format!("kernel({word}{at})")),
        Some((Quantity::Failure(call), at)) => Meaning::Whole(format!("failure({call}{at})")),
        Some((Quantity::Shortfall(call), at)) => Meaning::Whole(format!("shortfall({call}{at})")),
        Some((Quantity::FolderOrder, _)) => Meaning::Whole("order".into()),
        _ => Meaning::Whole(variable.key.to_string()),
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
        let (name, bytes) = match members[0].0 {
            Meaning::Whole(name) | Meaning::Address(name, _) => (name.clone(), None),
            Meaning::Local { name, size, .. } => (name.clone(), Some(*size)),
            // Nobody knows an offset from the far end of the stack.
            Meaning::Byte { region: Some((RegionKind::Stack, _)), .. } => ("unwritten".into(), Some(length)),
            Meaning::Byte { row, index, .. } if length == 1 => (format!("{row}[{index}]"), None),
            Meaning::Byte { row, index, .. } => (format!("{row}[{index}..{}]", index + length), Some(length)),
            Meaning::Environment { name, setting } => match setting {
                Setting::IsSet => (format!("is_set({name})"), None),
                Setting::Byte(index) => (format!("{name}[{index}]"), None),
                Setting::Equals(value) => (format!("equals({name}, \"{value}\")"), None),
            },
        };
        let notation = match members[0].0 {
            Meaning::Local { is_signed: true, .. } => Notation::Signed,
            Meaning::Environment { setting: Setting::Byte(_), .. } => Notation::Letter,
            _ => Notation::Unsigned,
        };
        let names = std::iter::once(name.clone()).chain((2..).map(|count| format!("{name}#{count}")));
        let name =
            { names }.find(|name| self.words.iter().all(|word| word.name != *name)).unwrap_or_default();
        let key = Key::new(Label(name.clone(), notation));
        let variable = match bytes {
            Some(count) => Variable::keyed(key, 8 * count as u8),
            None => Variable { key, tags: Tags::NONE, ..first.clone() },
        };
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
