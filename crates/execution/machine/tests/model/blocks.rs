//! Blocks come and go on paths that fork, and each path holds what its own arrays of bytes do.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use surely_ir::mask;
use surely_machine::{
    Abstracting, Address, Arena, Base, Content, Engine, Fault, Fill, History, LUCK, Machine, Memory, PAGE,
    Placement, RegionKind, Stop, UNSPECIFIED, Value, World,
};
use surely_solver::{Interrupt, Premises};
use surely_term::Domain;

use crate::runs;

const WINDOW: Domain = Domain { low: 0x10_0000, high: 0x4000_0000, alignment: 4 };
const GRAIN: u64 = 16;

/// A byte is `None` while it is unwritten and has not been seen.
type Block = Vec<Option<Value>>;

struct Path {
    machine: Machine,
    history: History,
    fill: Fill,
    live: BTreeMap<Base, Block>,
    /// Each block that there has been, with those that were live when it was placed.
    placed: Vec<(Base, Vec<Base>)>,
    /// What unwritten bytes have turned out to hold.
    luck: HashSet<Value>,
}

struct Bench<'w> {
    engine: Engine<'w>,
    rng: Rng,
    path: Path,
    is_long: bool,
}

fn empty_arena() -> Placement {
    Placement {
        kind: RegionKind::Block,
        depends_on_kernel: false,
        window: WINDOW,
        typical: 0,
        extent: 0,
        exact_extent: None,
        ranks: 0..=0,
        presumed_rank: None,
        cluster: None,
        tags: LUCK,
    }
}

impl Path {
    fn fork(&mut self) -> Self {
        let (live, placed, luck) = (self.live.clone(), self.placed.clone(), self.luck.clone());
        Self { machine: self.machine.fork(), live, placed, luck, ..*self }
    }
}

impl Bench<'_> {
    fn allocate(&mut self, content: Content) -> Base {
        let most = self.rng.choice([40, 40, 40, 700, 2 * PAGE + 100]).unwrap();
        let (world, path, size) = (self.engine.world, &mut self.path, self.rng.u64(..=most));
        let (extent, typical) = (size + 1, path.fill.end.next_multiple_of(16));
        let window = Domain { high: WINDOW.high + 2 * path.fill.live, ..WINDOW };
        let expected = Placement { window, typical, extent, ..empty_arena() };
        let base = if size > 2 * PAGE {
            world.bases.place(&mut path.history, expected.clone())
        } else {
            world.bases.place_small_block(&mut path.history, extent as u32, path.fill)
        };
        assert_eq!(*world.bases.placement(base), expected);
        path.fill = Fill { live: path.fill.live + extent.next_multiple_of(GRAIN), end: typical + extent };
        path.placed.push((base, path.live.keys().copied().collect()));
        path.live.insert(base, vec![(content == Content::Zero).then_some(Value::Number(0)); size as usize]);
        path.machine.memory.allocate(world, base, size.into(), size, content);
        base
    }

    fn free(&mut self, base: Base) {
        let (world, path) = (self.engine.world, &mut self.path);
        world.bases.release_block(&mut path.history, base, path.fill);
        path.fill.live -= (path.live.remove(&base).unwrap().len() as u64 + 1).next_multiple_of(GRAIN);
        path.machine.memory.pages.remove(base);
        let freed = path.machine.load(&mut self.engine, Value::Pointer(base, 0), 1);
        assert!(matches!(freed, Err(Stop::Fault(Fault::Block))));
    }

    /// A place in a live block, near one of its ends or those of its pages, and the room from there on.
    fn spot(&mut self) -> (Address, u64) {
        let (&base, block) = self.rng.choice(&self.path.live).unwrap();
        let size = block.len() as u64;
        let near = self.rng.choice([0, 0, PAGE - 16, size.saturating_sub(16)]).unwrap() + self.rng.u64(..20);
        let alignment = self.rng.choice([1, 8, 8]).unwrap();
        let offset = near.min(size) / alignment * alignment;
        (Address { base, offset }, size - offset)
    }

    fn bytes(&mut self, start: Address, length: u64) -> &mut [Option<Value>] {
        &mut self.path.live.get_mut(&start.base).unwrap()[start.offset as usize..][..length as usize]
    }

    /// Reads bytes one by one, which must be those of the array, or else new luck.
    fn check(&mut self, start: Address, length: u64) {
        for address in (0..length).map(|index| start.plus(index)) {
            let found = self.path.machine.load(&mut self.engine, address.into(), 1).unwrap();
            let Some(found) = self.normal(found, 0) else {
                assert!(self.is_long && self.bytes(address, 1) == [None], "at {address:?}");
                continue;
            };
            match self.bytes(address, 1)[0].replace(found) {
                Some(expected) => assert_eq!(found, expected, "at {address:?}"),
                None => {
                    assert!(found.as_number().is_none() && self.path.luck.insert(found), "at {address:?}")
                }
            }
        }
    }

    /// One byte of a value, in the one form that it has as a term, unless it is indeterminate.
    fn normal(&self, value: Value, index: u8) -> Option<Value> {
        let world = self.engine.world;
        let byte = world.term(world.extract(value, 8 * index, 8), 8);
        (!world.terms.tags(byte).intersects(UNSPECIFIED)).then(|| world.value(byte))
    }

    fn store(&mut self, to: Address, room: u64) {
        let world = self.engine.world;
        let (length, value) = match self.rng.u32(..8) {
            0..3 => (world.word(), self.spot().0.into()),
            4 if self.is_long => {
                let length = self.rng.u8(2..=8);
                (
                    length,
                    Value::Indeterminate { unknown: 2 | self.rng.u8(..) & mask(length) as u8 & !1, known: 9 },
                )
            }
            3 => (world.word(), Value::Term(runs::input(world, "word", world.width))),
            _ => {
                let length = self.rng.u8(1..=8);
                (length, Value::Number(self.rng.u64(..) & mask(8 * length)))
            }
        };
        let is_stored = self.path.machine.store(&mut self.engine, to.into(), length, value).is_ok();
        assert_eq!(is_stored, u64::from(length) <= room);
        for index in (0..length).filter(|_| is_stored) {
            self.bytes(to.plus(index.into()), 1)[0] = self.normal(value, index);
        }
    }

    fn load(&mut self, from: Address, room: u64) {
        let length = self.rng.choice([1, 2, 3, 4, 4, 8, 8, 8]).unwrap();
        let loaded = self.path.machine.load(&mut self.engine, from.into(), length);
        assert_eq!(loaded.is_ok(), u64::from(length) <= room);
        if let Ok(value) = loaded {
            self.check(from, length.into());
            let found: Block = (0..length).map(|index| self.normal(value, index)).collect();
            assert_eq!(found, self.bytes(from, length.into()));
        }
    }

    fn copy(&mut self, to: Address, room: u64, length: u64) {
        let ((from, available), world) = (self.spot(), self.engine.world);
        let overlaps = to.base == from.base && to.offset.abs_diff(from.offset) < length;
        if length > room.min(available) {
            return assert!(!self.path.machine.memory.copy_simple(world, to, from, length));
        } else if overlaps {
            self.check(from, length);
        }
        self.path.machine.memory.copy(world, to, from, length);
        if !overlaps {
            self.check(from, length);
        }
        let copied = self.bytes(from, length).to_vec();
        self.bytes(to, length).copy_from_slice(&copied);
    }

    fn act(&mut self) {
        let (world, length) = (self.engine.world, self.rng.u64(1..40));
        if self.path.live.len() < 3 {
            self.allocate(Content::Zero);
        }
        let (spot, room) = self.spot();
        match self.rng.u32(..20) {
            0 => _ = self.allocate(Content::Zero),
            1 | 2 => _ = self.allocate(Content::Unwritten),
            3 | 4 => self.free(spot.base),
            5 => {
                let (new, mut kept) = (self.allocate(Content::Unwritten), self.path.live[&spot.base].clone());
                let size = self.path.live[&new].len();
                let shared = size.min(kept.len()) as u64;
                self.path.machine.memory.copy_block(&self.engine, spot.base, new, shared).unwrap();
                kept.resize(size, None);
                self.path.live.insert(new, kept);
                self.free(spot.base);
            }
            6..11 => self.store(spot, room),
            11..14 => self.load(spot, room),
            14..17 => self.copy(spot, room, length),
            17 => {
                let is_filled = self.path.machine.memory.pages.fill_simple(world, spot, length, 7);
                assert_eq!(is_filled, length <= room.min(PAGE - spot.offset % PAGE));
                self.bytes(spot, if is_filled { length } else { 0 }).fill(Some(Value::Number(7)));
            }
            _ => {
                let found = self.path.machine.memory.pages.bytes_at(world, [spot]);
                assert_eq!(
                    found.map_or(0, |[it]| it.numbers.len() as u64),
                    room.min(PAGE - spot.offset % PAGE)
                );
                let plain =
                    found.iter().flat_map(|[it]| (0..40.min(it.numbers.len())).map(move |at| (it, at)));
                let plain = plain.filter(|(it, at)| it.are_plain(at + 1)).map(|(it, at)| it.numbers[at]);
                let plain: Block = plain.map(|byte| Some(Value::Number(byte.into()))).collect();
                assert_eq!(plain, self.bytes(spot, plain.len() as u64));
            }
        }
    }

    /// Two blocks of one path are apart exactly if the older was live when the newer was placed.
    fn check_premises(&mut self) {
        let (world, placed) = (self.engine.world, &self.path.placed);
        let variable = |base| world.terms.as_var(world.bases.term(base)).unwrap();
        for _ in 0..200 {
            let index = self.rng.usize(1..placed.len());
            let (older, (newer, live)) = (placed[self.rng.usize(..index)].0, &placed[index]);
            assert_eq!(
                world.bases.between(variable(older), variable(*newer)).is_some(),
                live.contains(&older)
            );
        }
    }
}

fn bench(world: &World, rng: Rng, is_long: bool) -> Bench<'_> {
    let machine = Machine::new(world, Memory::default(), Address { base: Base::ABSOLUTE, offset: 0 });
    let (history, fill) = (History::default(), Fill { live: 0, end: WINDOW.low });
    let path =
        Path { machine, history, fill, live: <_>::default(), placed: Vec::new(), luck: <_>::default() };
    let mut bench = Bench { engine: Engine::new(world, Interrupt::new()), rng, path, is_long };
    let (machine, engine) = (&mut bench.path.machine, &mut bench.engine);
    machine.keep_to_blocks();
    engine.abstracting = Abstracting::Freely;
    (0..u32::from(is_long) << 22).for_each(|_| machine.spend_step(engine));
    machine.abstract_unwritten(engine).unwrap();
    bench
}

#[test]
fn blocks_agree_with_arrays_of_bytes_on_each_path() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let world = runs::world(&mut rng);
        world.bases.open_arena(Arena {
            empty: empty_arena(),
            is_pinned: false,
            most_live: 1 << 24,
            grain: GRAIN,
        });
        let (mut bench, mut others) = (bench(&world, rng.clone(), seed % 3 == 0), Vec::new());
        for step in 1..1500 {
            bench.act();
            if step % 300 == 0 {
                others.push(bench.path.fork());
            } else if step % 100 == 0 && !others.is_empty() {
                let other = rng.usize(..others.len());
                std::mem::swap(&mut bench.path, &mut others[other]);
            }
        }
        for path in others {
            bench.path = path;
            bench.check_premises();
            for _ in 0..100 {
                let (spot, room) = bench.spot();
                bench.check(spot, room.min(24));
            }
        }
    }
}

#[test]
fn paths_share_blocks_for_as_long_as_they_allocate_alike() {
    let world = runs::world(&mut Rng::with_seed(0));
    world.bases.open_arena(Arena {
        empty: empty_arena(),
        is_pinned: false,
        most_live: 1 << 24,
        grain: GRAIN,
    });
    let bases = |odd_one: u32| {
        let (mut history, fill) = (History::default(), Fill { live: 0, end: WINDOW.low });
        let extents = (0..200).map(|index| 1 + u32::from(index == odd_one));
        extents.map(|extent| world.bases.place_small_block(&mut history, extent, fill)).collect::<Vec<_>>()
    };
    let plain = bases(u32::MAX);
    for odd_one in [0, 1, 63, 64, 65, 130] {
        let (ours, shared) = (bases(odd_one), odd_one as usize);
        assert_eq!(ours, bases(odd_one));
        assert_eq!(ours[..shared], plain[..shared]);
        assert!(ours[shared..].iter().all(|base| !plain.contains(base)));
        let [one, other] =
            [plain[shared], ours[199]].map(|it| world.terms.as_var(world.bases.term(it)).unwrap());
        assert_eq!(world.bases.between(one, other), None);
    }
}
