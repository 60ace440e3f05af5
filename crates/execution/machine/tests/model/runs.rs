//! A world with a few bases and inputs, and concrete runs that give them values.

use std::collections::HashMap;

use fastrand::Rng;
use surely_ir::{Block, Mode, Processor, Register, Slot, Width, mask};
use surely_machine::{Base, History, LUCK, Placement, RegionKind, Value, World};
use surely_term::{Domain, Term, Var, Variable};

/// The bytes that each region takes up.
pub const EXTENT: u64 = 0x3000;

struct NoInstructions(Width);

impl Processor for NoInstructions {
    fn address_width(&self) -> Width {
        self.0
    }

    fn registers(&self) -> &[Register] {
        &[]
    }

    fn stack_pointer(&self) -> Slot {
        Slot(0)
    }

    fn lift(&self, _: &[u8], _: Mode, _: &dyn Fn(u64) -> bool) -> Block {
        unreachable!("these tests run no code")
    }
}

/// A world with addresses of 32 or 64 bits.
pub fn world(rng: &mut Rng) -> World {
    World::new(Box::new(NoInstructions(if rng.bool() { 32 } else { 64 })), <_>::default())
}

/// Three bases, whose windows may overlap each other and the point where the sign changes.
pub fn bases(world: &World, rng: &mut Rng) -> [Base; 3] {
    bases_of(RegionKind::Mapping, world, rng)
}

pub fn bases_of(kind: RegionKind, world: &World, rng: &mut Rng) -> [Base; 3] {
    let mut history = History::default();
    let (middle, are_ranked) = (1 << (world.width - 1), rng.bool());
    let start = rng.choice([0x100_0000, middle / 2, middle - 0x8_0000, middle + 0x100_0000]).unwrap();
    let spacing = rng.choice([0x1_0000, 0x20_0000]).unwrap();
    [0, 1, 2].map(|index| {
        let low = start + spacing * u64::from(index);
        let high = if rng.u32(..8) == 0 { low } else { low + 0x10_0000 };
        let placement = Placement {
            presumed_rank: None,
            cluster: None,
            kind,
            depends_on_kernel: false,
            window: Domain { low, high, alignment: rng.choice([0, 4, 12]).unwrap() },
            typical: low,
            extent: EXTENT,
            exact_extent: None,
            ranks: if are_ranked { index..=index } else { 0..=2 },
            tags: LUCK,
        };
        world.bases.place(&mut history, placement)
    })
}

pub fn input(world: &World, name: &str, width: Width) -> Term {
    world.terms.declare(Variable::new(name, width))
}

/// A number of this width, more often than not near some power of two.
pub fn number(rng: &mut Rng, width: Width) -> u64 {
    let power = 1_u64 << rng.u8(..width);
    let number = match rng.u32(..6) {
        0 => rng.u64(..),
        1 => rng.u64(..20),
        2 => power.wrapping_neg(),
        3 => power - 1,
        4 => power.wrapping_add_signed(rng.i64(-8..8)),
        _ => rng.u64(..EXTENT + 2),
    };
    number & mask(width)
}

/// A value for every variable.
#[derive(Clone)]
pub struct Run {
    bases: HashMap<Base, u64>,
    variables: HashMap<Var, u64>,
    /// Decides the variables that were given no value.
    salt: u64,
}

impl Run {
    /// Lays the regions out in their windows and order without overlap, often at the very limits.
    pub fn new(world: &World, bases: &[Base], rng: &mut Rng) -> Self {
        let mut run = Self { bases: HashMap::new(), variables: HashMap::new(), salt: rng.u64(..) };
        let addresses = std::iter::repeat_with(|| lay_out(world, bases, rng)).flatten().next().unwrap();
        for (&base, address) in bases.iter().zip(addresses) {
            run.bases.insert(base, address);
            run.set(world, world.bases.term(base), address);
        }
        run
    }

    pub fn set(&mut self, world: &World, variable: Term, number: u64) {
        self.variables.extend(world.terms.as_var(variable).map(|variable| (variable, number)));
    }

    pub fn address(&self, base: Base) -> u64 {
        if base == Base::ABSOLUTE { 0 } else { self.bases[&base] }
    }

    /// The number that a value stands for, with nothing cut off that should not be there.
    pub fn evaluate(&self, world: &World, value: Value) -> u64 {
        let unlisted = |variable: Var| {
            Rng::with_seed(self.salt ^ variable.index() as u64).u64(..)
                & mask(world.terms.variable(variable).width)
        };
        let lookup = |variable| self.variables.get(&variable).copied().unwrap_or_else(|| unlisted(variable));
        match value {
            Value::Number(number) => number,
            Value::Pointer(base, offset) => {
                assert!(base != Base::ABSOLUTE && offset <= mask(world.width), "{value:?} is malformed");
                self.address(base).wrapping_add(offset) & mask(world.width)
            }
            Value::Term(term) => world.terms.evaluate(term, &lookup),
            Value::Unset { width, .. } => world.terms.evaluate(world.term(value, width), &lookup),
            Value::Instance { .. } => world.terms.evaluate(world.term(value, 64), &lookup),
            Value::Indeterminate { .. } => unreachable!("these runs are short"),
        }
    }
}

fn lay_out(world: &World, bases: &[Base], rng: &mut Rng) -> Option<Vec<u64>> {
    let mut addresses: Vec<u64> = Vec::new();
    for &base in bases {
        let Placement { window, ranks, .. } = world.bases.placement(base);
        let last = addresses.last().copied().unwrap_or(0);
        let spots = [window.low, window.high, rng.u64(window.low..=window.high), last + EXTENT];
        let address = rng.choice(spots)? >> window.alignment << window.alignment;
        let is_clear = |(&other, &at): (&Base, &u64)| {
            let may_be_above = world.bases.placement(other).ranks.end() >= ranks.start();
            at + EXTENT <= address || may_be_above && address + EXTENT <= at
        };
        (window.contains(address) && bases.iter().zip(&addresses).all(is_clear)).then_some(())?;
        addresses.push(address);
    }
    Some(addresses)
}
