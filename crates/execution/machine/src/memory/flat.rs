//! Memory with no map: every address can be used, and any two may be the same.
//!
//! An address is an anchor, which is a term or nothing, plus a constant. Writes with one anchor form a
//! layer, in which they alias only if their constants are equal. A read takes the byte of its own layer,
//! and covers it with the later writes of the other layers that are near enough to be at its address.
//! What nobody wrote is a variable, tied to each earlier such read that may be of the same address.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::OrdMap;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_ir::mask;
use surely_model::{ReasonKind, Source};
use surely_term::{Domain, Node, Term};

use crate::{Origin, Result, Value, World};

/// The most bytes that one byte of a read chooses among.
const MOST_CANDIDATES: u64 = 8192;

type Anchor = Option<Term>;

/// The constants from `first` to `first + span`, with wrapping.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub first: u64,
    pub span: u64,
}

impl Window {
    fn shifted(self, by: u64, world: &World) -> Self {
        Self { first: self.first.wrapping_add(by) & mask(world.width), ..self }
    }

    /// One range, or two if it wraps.
    fn ranges(self, world: &World) -> impl Iterator<Item = std::ops::RangeInclusive<u64>> + use<> {
        let (highest, last) = (mask(world.width), self.first.wrapping_add(self.span) & mask(world.width));
        let wraps = last < self.first;
        std::iter::once(self.first..=if wraps { highest } else { last }).chain(wraps.then_some(0..=last))
    }
}

/// Gives the values that a distance takes on the path, more exactly than its range does.
pub(crate) type Narrow<'a> = dyn FnMut(Term) -> Result<Window> + 'a;

/// One byte of a write.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Cell {
    /// Zero for what was there from the start.
    time: u64,
    value: Value,
    byte: u8,
}

#[derive(Clone, Default)]
struct Layer {
    cells: OrdMap<u64, Cell>,
    latest: u64,
}

/// What all paths have learnt about the memory that they start from.
#[derive(Default)]
struct Initial {
    /// For each byte that was read: its place in the order of first reads, its variable, and its value.
    reads: BTreeMap<Anchor, BTreeMap<u64, (usize, Value, Value)>>,
    count: usize,
    distances: FxHashMap<(Anchor, Anchor), Window>,
}

#[derive(Clone, Default)]
pub(crate) struct Flat {
    layers: OrdMap<Anchor, Layer>,
    clock: u64,
    /// Later ones cover earlier ones.
    preloaded: Arc<Vec<(u64, Arc<[u8]>)>>,
    origin: Arc<Mutex<Initial>>,
}

fn split(world: &World, address: Value) -> (Anchor, u64) {
    let term = match address {
        Value::Number(offset) => return (None, offset),
        _ => world.term(address, world.width),
    };
    match *world.terms.node(term) {
        Node::Constant(offset) => (None, offset),
        Node::Sum { constant, .. } => {
            (Some(world.terms.add_constant(term, constant.wrapping_neg() & mask(world.width))), constant)
        }
        _ => (Some(term), 0),
    }
}

fn join(world: &World, anchor: Anchor, offset: u64) -> Term {
    let offset = offset & mask(world.width);
    anchor
        .map_or_else(|| world.terms.constant(world.width, offset), |it| world.terms.add_constant(it, offset))
}

/// `from - to`, which a constant of `to` exceeds that of `from` by when the two addresses are equal.
fn distance(world: &World, from: Anchor, to: Anchor) -> Term {
    world.terms.sub(join(world, from, 0), join(world, to, 0))
}

impl Initial {
    /// The values that the [`distance`] can take on any path.
    fn window(&mut self, world: &World, from: Anchor, to: Anchor) -> Window {
        let highest = mask(world.width);
        let of = |term: Term| {
            let (unsigned, signed) = (world.terms.range(term), world.terms.signed_range(term));
            let unsigned = Window { first: unsigned.low, span: unsigned.high - unsigned.low };
            let signed =
                Window { first: signed.low as u64 & highest, span: signed.high.abs_diff(signed.low) };
            if signed.span < unsigned.span { signed } else { unsigned }
        };
        *self.distances.entry((from, to)).or_insert_with(|| {
            let (whole, from, to) =
                (of(distance(world, from, to)), of(join(world, from, 0)), of(join(world, to, 0)));
            match from.span.checked_add(to.span) {
                Some(span) if span < whole.span => {
                    Window { first: from.first.wrapping_sub(to.first).wrapping_sub(to.span) & highest, span }
                }
                _ => whole,
            }
        })
    }

    /// The byte that is at an address when the run starts.
    fn byte(&mut self, world: &World, anchor: Anchor, offset: u64) -> Value {
        if let Some(&(.., value)) = self.reads.get(&anchor).and_then(|reads| reads.get(&offset)) {
            return value;
        }
        let mut earlier = Vec::new();
        for other in self.reads.keys().copied().filter(|&other| other != anchor).collect::<Vec<Anchor>>() {
            let window = self.window(world, anchor, other).shifted(offset, world);
            let near = window.ranges(world).flat_map(|range| self.reads[&other].range(range));
            earlier.extend(near.map(|(&at, &(order, byte, _))| (order, join(world, other, at), byte)));
        }
        earlier.sort_by_key(|&(order, ..)| std::cmp::Reverse(order));
        let word = anchor.map_or(format!("uninit@{offset:#x}"), |_| format!("uninit.read{}", self.count));
        let variable = world.draw(Origin::number(Source::Uninit, word), 8, Domain::full(8));
        let address = join(world, anchor, offset);
        let tie = |otherwise, (_, at, byte)| {
            world.select(8, world.value(world.terms.eq(address, at)), byte, otherwise)
        };
        let value = earlier.into_iter().fold(variable, tie);
        self.reads.entry(anchor).or_default().insert(offset, (self.count, variable, value));
        self.count += 1;
        value
    }
}

impl Cell {
    fn get(self, world: &World) -> Value {
        world.extract(self.value, 8 * self.byte, 8)
    }
}

impl Flat {
    /// Whether an address is more than a variable plus a constant.
    pub fn is_choice(world: &World, address: Value) -> bool {
        split(world, address).0.is_some_and(|anchor| world.terms.as_var(anchor).is_none())
    }

    pub fn preload(&mut self, address: u64, bytes: Arc<[u8]>) {
        Arc::make_mut(&mut self.preloaded).push((address, bytes));
    }

    pub fn write(&mut self, world: &World, address: Value, length: u8, value: Value) {
        let (anchor, offset) = split(world, address);
        self.clock += 1;
        let layer = self.layers.entry(anchor).or_default();
        layer.latest = self.clock;
        for byte in 0..length {
            let at = offset.wrapping_add(byte.into()) & mask(world.width);
            layer.cells.insert(at, Cell { time: self.clock, value, byte });
        }
    }

    fn cell(&self, anchor: Anchor, offset: u64) -> Option<Cell> {
        self.layers.get(&anchor).and_then(|layer| layer.cells.get(&offset)).copied().or_else(|| {
            let mut loaded = self.preloaded.iter().rev().filter(|_| anchor.is_none());
            let byte = loaded
                .find_map(|(start, bytes)| bytes.get(usize::try_from(offset.checked_sub(*start)?).ok()?))?;
            Some(Cell { time: 0, value: Value::Number((*byte).into()), byte: 0 })
        })
    }

    /// The cells of a layer within a window, if there are not too many.
    fn cells(
        &self,
        world: &World,
        anchor: Anchor,
        window: Window,
        after: Option<u64>,
    ) -> Option<BTreeMap<u64, Cell>> {
        let mut found = BTreeMap::new();
        for range in window.ranges(world) {
            let layer = self.layers.get(&anchor).into_iter();
            let written = layer.flat_map(|layer| layer.cells.range(range.clone())).map(|(offset, _)| *offset);
            let loaded = self.preloaded.iter().filter(|_| anchor.is_none() && after.is_none());
            let loaded = loaded.flat_map(|(start, bytes)| {
                *range.start().max(start)..range.end().saturating_add(1).min(start + bytes.len() as u64)
            });
            for offset in written.chain(loaded) {
                let cell = self.cell(anchor, offset).filter(|cell| Some(cell.time) > after);
                found.extend(cell.map(|cell| (offset, cell)));
                if found.len() as u64 > MOST_CANDIDATES {
                    return None;
                }
            }
        }
        Some(found)
    }

    pub fn read(&self, world: &World, address: Value, length: u8, narrow: &mut Narrow<'_>) -> Result<Value> {
        let (anchor, offset) = split(world, address);
        let at = |byte: u8| offset.wrapping_add(byte.into()) & mask(world.width);
        let own: Vec<Option<Cell>> = (0..length).map(|byte| self.cell(anchor, at(byte))).collect();
        let oldest = own.iter().map(|cell| cell.map(|cell| cell.time)).min().flatten();

        let mut rivals = Vec::new();
        let anchors =
            self.layers.iter().filter(|(_, layer)| Some(layer.latest) > oldest).map(|(anchor, _)| *anchor);
        for other in anchors.filter(Option::is_some).chain([None]).filter(|&other| other != anchor) {
            let mut window = self.origin.lock().window(world, anchor, other);
            let span = window.span.saturating_add(u64::from(length) - 1).min(mask(world.width));
            let cells = self.cells(world, other, Window { span, ..window }.shifted(offset, world), oldest);
            let count = cells.map_or(u64::MAX, |cells| cells.len() as u64);
            // A window that is full is a table. A plain variable is a pointer, which the path seldom confines.
            let is_plain =
                [anchor, other].into_iter().flatten().all(|term| world.terms.as_var(term).is_some());
            if count > 0 && count <= span && !is_plain || count == u64::MAX {
                window = narrow(distance(world, anchor, other))?;
            }
            rivals.extend((count > 0).then_some((other, window)));
        }

        if let (true, Some(first)) = (rivals.is_empty(), own[0])
            && (0..length)
                .all(|byte| own[usize::from(byte)] == Some(Cell { byte: first.byte + byte, ..first }))
        {
            return Ok(world.extract(first.value, 8 * first.byte, 8 * length));
        }
        (0..length).try_fold(Value::Number(0), |low, byte| {
            let value =
                self.read_byte(world, anchor, at(byte), &rivals).ok_or(ReasonKind::TooManyAddresses)?;
            Ok(if byte == 0 { value } else { world.concat(value, low, 8 * byte, 8 * byte + 8) })
        })
    }

    fn read_byte(
        &self,
        world: &World,
        anchor: Anchor,
        offset: u64,
        rivals: &[(Anchor, Window)],
    ) -> Option<Value> {
        let (terms, address) = (&world.terms, join(world, anchor, offset));
        let own = self.cell(anchor, offset);
        // The newest thing that is surely there, and when it was complete.
        let mut ground = own.map(|cell| (cell.time, cell.get(world)));
        let mut covers = Vec::new();
        for &(other, window) in rivals {
            let window = window.shifted(offset, world);
            let cells = self.cells(world, other, window, own.map(|cell| cell.time))?;
            let oldest = cells.values().map(|cell| cell.time).min();
            let is_table = cells.len() as u64 > window.span && oldest > ground.map(|(time, _)| time);
            if let Some(oldest) = oldest.filter(|_| is_table) {
                let entry = |step: u64| {
                    world.term(cells[&(window.first.wrapping_add(step) & mask(world.width))].get(world), 8)
                };
                let entries: Vec<Term> = (0..=window.span).map(entry).collect();
                let index = terms.sub(address, join(world, other, window.first));
                ground = Some((oldest, world.value(terms.table(index, &entries))));
            }
            covers.extend(cells.into_iter().map(|(at, cell)| (cell, other, at, oldest.filter(|_| is_table))));
        }
        let since = ground.map(|(time, _)| time);
        covers.retain(|(cell, ..)| Some(cell.time) >= since);
        covers.sort_by_key(|(cell, ..)| cell.time);
        // The ground's own cells need to be laid again only over a write that came between them.
        let first_foreign =
            covers.iter().position(|&(.., table)| table.is_none() || table != since).unwrap_or(covers.len());
        let ground =
            ground.map_or_else(|| self.origin.lock().byte(world, anchor, offset), |(_, value)| value);
        Some(covers[first_foreign..].iter().fold(ground, |otherwise, &(cell, other, at, _)| {
            let is_there = world.value(terms.eq(address, join(world, other, at)));
            world.select(8, is_there, cell.get(world), otherwise)
        }))
    }

    /// Where the two memories were written differently, in pieces that keep each write whole.
    fn differences(&self, other: &Self) -> Vec<(Anchor, u64, u8)> {
        let mut offsets: BTreeMap<(Anchor, u64), bool> = BTreeMap::new();
        for (ours, theirs) in [(self, other), (other, self)] {
            for (anchor, layer) in &ours.layers {
                let their_cells = theirs.layers.get(anchor).map(|layer| &layer.cells);
                if their_cells.is_none_or(|cells| !cells.ptr_eq(&layer.cells)) {
                    let is_theirs = |offset, cell| their_cells.and_then(|it| it.get(offset)) == Some(cell);
                    for (offset, cell) in layer.cells.iter().filter(|&(at, cell)| !is_theirs(at, cell)) {
                        *offsets.entry((*anchor, *offset)).or_default() |= cell.byte == 0;
                    }
                }
            }
        }
        let mut pieces: Vec<(Anchor, u64, u8)> = Vec::new();
        for ((anchor, offset), starts_write) in offsets {
            match pieces.last_mut() {
                Some((last, start, length @ ..8))
                    if !starts_write && (*last, *start + u64::from(*length)) == (anchor, offset) =>
                {
                    *length += 1
                }
                _ => pieces.push((anchor, offset, 1)),
            }
        }
        pieces
    }

    /// Whether every difference can be read on both sides without the solver's help.
    pub fn can_merge(&self, world: &World, other: &Self) -> bool {
        self.changes(world, other).is_ok()
    }

    fn changes(&self, world: &World, other: &Self) -> Result<Vec<(Value, u8, [Value; 2])>> {
        let mut unnarrowed = |distance| Ok(self.origin.lock().window(world, Some(distance), None));
        let change = |(anchor, offset, length)| {
            let address = world.value(join(world, anchor, offset));
            let ours = self.read(world, address, length, &mut unnarrowed)?;
            Ok((address, length, [ours, other.read(world, address, length, &mut unnarrowed)?]))
        };
        self.differences(other).into_iter().map(change).collect()
    }

    /// Writes, wherever either side has, what each side would read there.
    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        let changes = self.changes(world, other).expect("the two can be merged");
        self.clock = self.clock.max(other.clock);
        for (address, length, [ours, theirs]) in changes {
            self.write(world, address, length, world.select(8 * length, selector, ours, theirs));
        }
    }
}
