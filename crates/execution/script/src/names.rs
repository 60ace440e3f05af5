//! What the names in a problem stand for.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use surely_image::{Image, SymbolKind};
use surely_ir::{BinaryOp, Slot, Width, mask};
use surely_machine::{INPUT, Origin, Quantity, Value, World};
use surely_model::{Expr, Side, Source, Stance, TextError, Variable};
use surely_term::Domain;

use crate::convention::{Argument, is_public};
use crate::formula::{Bits, Cell, Id, Node, pieces, words};
use crate::labels::Belonging;
use crate::{Error, Script};

/// The width of the widest value: 1 MiB.
pub(crate) const MOST_BITS: u32 = 8 << 20;

/// Somewhere that holds up to 64 bits.
#[derive(Clone, Copy)]
pub(crate) enum Location {
    Register(Slot),
    Cell(Cell),
    Memory(Id),
}

/// Some of the bits of some locations.
pub(crate) struct Target {
    /// Least significant first.
    pub locations: Vec<(Location, Width)>,
    pub low: u32,
    pub width: u32,
}

impl Target {
    pub fn whole(locations: Vec<(Location, Width)>) -> Self {
        let width = locations.iter().map(|&(_, width)| u32::from(width)).sum();
        Self { locations, low: 0, width }
    }
}

/// What the expressions since the last look have named.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mentions {
    pub registers: bool,
    pub arguments: bool,
}

/// A script while it is being made.
pub(crate) struct Compiler<'a> {
    pub script: Script,
    pub world: &'a World,
    pub image: &'a Image,
    pub variables: BTreeMap<String, Vec<(Location, Width)>>,
    pub mentions: Mentions,
}

/// The numbers of `width` bits that are in a range and multiples of `align`, if there are any.
pub(crate) fn domain(width: u32, range: Option<&RangeInclusive<u64>>, align: u64) -> Result<Domain, String> {
    if width > 64 && (range.is_some() || align > 1) {
        return Err(format!("a range or an alignment needs at most 64 bits, and this has {width}"));
    }
    let highest = mask(width.min(64) as Width);
    let (low, high) = range.map_or((0, highest), |range| (*range.start(), *range.end()));
    if high > highest {
        return Err(format!("{high:#x} does not fit in {width} bits"));
    } else if !align.is_power_of_two() || align > highest {
        return Err(format!("the alignment {align} is not a power of two that fits in {width} bits"));
    }
    match low.checked_next_multiple_of(align).filter(|&low| low <= high) {
        Some(low) => Ok(Domain { low, high: high / align * align, alignment: align.trailing_zeros() as u8 }),
        None => Err("the range holds no value".into()),
    }
}

/// A variable of at most 64 bits, or else one for each byte.
pub(crate) fn draw(
    world: &World,
    belonging: Belonging,
    name: &str,
    counts: &[u64],
    width: u32,
    domain: Domain,
) -> Vec<(Value, Width)> {
    let draw = |quantity, width, domain| match belonging {
        Belonging::Source(source) => world.draw(Origin::new(source, quantity).at(counts), width, domain),
        Belonging::Own(tags) => {
            world.draw_tagged(tags, Origin::new(Source::Variable, quantity).at(counts), width, domain)
        }
    };
    if width <= 64 {
        let width = width as Width;
        return vec![(draw(Quantity::Number(name.to_owned().into()), width, domain), width)];
    }
    let byte = |(width, index)| {
        (draw(Quantity::Byte(name.to_owned().into(), index), width, Domain::full(width)), width)
    };
    pieces(width, 8).zip(0..).map(byte).collect()
}

impl Compiler<'_> {
    pub fn declare(&mut self, Variable { name, width, side, range, align }: &Variable) -> Result<(), Error> {
        let refuse = |message: &str| Error::InvalidSetting(format!("the variable `{name}`: {message}"));
        let width = width.or_else(|| Some(self.register(name)?.width)).unwrap_or(self.world.width.into());
        if !(1..=MOST_BITS).contains(&width) {
            return Err(refuse(&format!("give it from 1 to {MOST_BITS} bits")));
        } else if name == "input" && self.script.input.exists() {
            return Err(refuse("the program's input has that name; choose another"));
        }
        let domain = domain(width, range.as_ref(), align.unwrap_or(1)).map_err(|text| refuse(&text))?;
        let belonging = match side {
            Side::Controlled => Belonging::Own(INPUT),
            Side::Uncontrolled => self.script.labels.belonging(name),
        };
        let values = draw(self.world, belonging, &format!("${name}"), &[], width, domain);
        let is_controlled = match belonging {
            Belonging::Source(source) => self.world.stances.0.get(&source) == Some(&Stance::Controlled),
            Belonging::Own(tags) => tags == INPUT,
        };
        if is_controlled {
            self.script.controlled.push((name.clone(), values.clone()));
        }
        self.define(name, values);
        Ok(())
    }

    pub fn declare_temporary(&mut self, name: &str, width: u32) {
        let (belonging, domain) = (Belonging::Source(Source::Uninit), Domain::full(width.min(64) as Width));
        self.define(name, draw(self.world, belonging, &format!("uninit.${name}"), &[], width, domain));
    }

    fn define(&mut self, name: &str, values: Vec<(Value, Width)>) {
        let cells = values.into_iter().map(|(value, width)| (Location::Cell(self.cell(value, width)), width));
        let cells = cells.collect();
        self.variables.insert(name.to_owned(), cells);
    }

    pub fn cell(&mut self, initial: Value, width: Width) -> Cell {
        self.script.cells.push((initial, width));
        Cell(self.script.cells.len() - 1)
    }

    pub fn variable(&mut self, name: &str) -> Option<Target> {
        // The input may be large, and is seldom named.
        let length = self.script.input.max_size();
        if name == "input"
            && (1..=MOST_BITS as usize / 8).contains(&length)
            && !self.variables.contains_key(name)
        {
            let bytes = (0..length).map(|index| (self.script.input.padded_byte(self.world, index), 8));
            self.define(name, bytes.collect());
        }
        self.variables.get(name).cloned().map(Target::whole)
    }

    /// What a bare name stands for, unless that is a symbol or nothing.
    pub fn named(&mut self, name: &str) -> Option<Target> {
        let found = self.register(name).or_else(|| self.argument(name));
        self.mentions.registers |= found.is_some();
        found.or_else(|| self.variable(name))
    }

    pub fn register(&self, name: &str) -> Option<Target> {
        let (processor, name) = (&*self.world.processor, name.to_ascii_lowercase());
        let whole = |slot: Slot| (Location::Register(slot), self.world.register(slot).width);
        if let [Some(low), Some(high)] = [0, 1].map(|half| processor.register(&format!("{name}.{half}"))) {
            return Some(Target::whole(vec![whole(low), whole(high)]));
        }
        let alias = self.script.convention.register(self.world, &name)?;
        let (low, width) = (alias.low.into(), alias.width.into());
        Some(Target { locations: vec![whole(alias.slot)], low, width })
    }

    fn argument(&mut self, name: &str) -> Option<Target> {
        let index = name.strip_prefix("arg")?.parse().ok()?;
        self.mentions.arguments = true;
        let location = match self.script.convention.argument(index) {
            Argument::Register(slot) => Location::Register(slot),
            Argument::Stack(words) => Location::Memory(self.above_stack_pointer(words)),
        };
        Some(Target::whole(vec![(location, self.world.width)]))
    }

    pub fn above_stack_pointer(&mut self, words: u64) -> Id {
        let (world, formulas) = (self.world, &mut self.script.formulas);
        let pointer = formulas.add(Node::Register(world.processor.stack_pointer()));
        formulas.with_number(BinaryOp::Add, world.width, pointer, words * u64::from(world.word()))
    }

    pub fn memory(&mut self, address: Id, bytes: u32) -> Target {
        let piece = |(index, width): (u64, Width)| {
            let address =
                self.script.formulas.with_number(BinaryOp::Add, self.world.width, address, 8 * index);
            (Location::Memory(address), width)
        };
        Target::whole((0..).zip(words(8 * bytes)).map(piece).collect())
    }

    pub fn read_location(&mut self, location: Location, width: Width) -> Id {
        self.script.formulas.add(match location {
            Location::Register(slot) => Node::Register(slot),
            Location::Cell(cell) => Node::Cell(cell),
            Location::Memory(address) => Node::Load { address, bytes: width / 8 },
        })
    }

    pub fn read(&mut self, target: &Target) -> Bits {
        let whole =
            target.locations.iter().map(|&(location, width)| (self.read_location(location, width), width));
        let whole = Bits(whole.collect());
        self.script.formulas.slice(&whole, target.low, target.width)
    }

    /// The link-time address of a symbol, as a pointer to it would have it.
    pub fn symbol(&self, name: &str, at: &Expr) -> Result<u64, TextError> {
        let symbols = self.image.symbols_named(name);
        let refusal = match symbols.first() {
            None if self.image.imports(name) => {
                format!("`{name}` is in a library, and only the program's own symbols can be used")
            }
            None => return Err(self.unknown(name, at)),
            Some(first) if first.kind == SymbolKind::Indirect => {
                format!("`{name}` is chosen among several versions at start-up; name one of them")
            }
            Some(first) if first.kind == SymbolKind::ThreadLocal => {
                format!("each thread has its own `{name}`, so it has no one address")
            }
            Some(first) if symbols.iter().any(|other| other.address != first.address) => {
                format!("the program has several symbols called `{name}`; give an address")
            }
            Some(first) => return Ok(first.address + u64::from(first.thumb)),
        };
        Err(at.error(refusal))
    }

    pub fn unknown(&self, name: &str, at: &Expr) -> TextError {
        let registers =
            self.world.processor.registers().iter().map(|it| &*it.name).filter(|it| is_public(it));
        let symbols = self.image.symbols().map(|symbol| symbol.name);
        let known =
            self.variables.keys().map(String::as_str).chain(registers).chain(["result"]).chain(symbols);
        let nearest = known
            .filter(|other| *other != name && other.len().abs_diff(name.len()) <= 2)
            .map(|other| (strsim::damerau_levenshtein(name, other), other))
            .filter(|&(distance, _)| distance <= (name.len() / 3).clamp(1, 2))
            .min_by_key(|&(distance, _)| distance);
        let hint = nearest.map(|(_, other)| format!("; did you mean `{other}`?")).unwrap_or_default();
        at.error(format!("no register, variable or symbol is called `{name}`{hint}"))
    }
}
