//! The addresses at which regions start, and what is known about how they lie.
//!
//! A base is named by the whole history of placements and releases before it. So two paths share a base
//! exactly when the same things are true of it, and those things can be premises for every run.

mod history;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use surely_ir::{Width, mask};
use surely_model::Source;
use surely_solver::Premises;
use surely_term::{Domain, Key, Tags, Term, Terms, Var, Variable};

pub use self::history::{Arena, Fill, History};
use self::history::{Change, Histories, write_name};
use super::task_ids;
use crate::shadow::{BIAS, SCALE, Shifts};
use crate::{BASE, ThreadId, tag};

/// The address at which a region starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Base(pub(crate) u32);

impl Base {
    /// Address zero: the base of whatever has a fixed address.
    pub const ABSOLUTE: Self = Self(0);
    /// Set in the number of a shadow's base, which is otherwise that of its subject.
    pub(crate) const SHADOW_BIT: u32 = 1 << 31;

    /// The base of its region's shadow.
    pub fn shadow(self) -> Self {
        Self(self.0 | Self::SHADOW_BIT)
    }

    #[inline(always)]
    pub(crate) fn is_shadow(self) -> bool {
        self.0 & Self::SHADOW_BIT != 0
    }

    /// The base whose shadow it is.
    pub(crate) fn subject(self) -> Option<Self> {
        self.is_shadow().then_some(Self(self.0 & !Self::SHADOW_BIT))
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self.0, f)
    }
}

/// What a region is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RegionKind {
    /// All that has a fixed address.
    Absolute,
    /// A position-independent program.
    Program,
    /// What `brk` grows.
    Break,
    /// A library, or anything else that `mmap` placed.
    Mapping,
    /// A heap block.
    Block,
    /// The stack's frames.
    Stack,
    /// The text above them.
    StackTop,
    /// What the auxiliary vector points to, which the environment's array moves away from the frames.
    Auxiliary,
    /// The arguments, where they move within that text.
    Arguments,
    /// One environment variable, likewise.
    Variable,
    /// AddressSanitizer's shadow of another.
    Shadow,
}

impl RegionKind {
    /// The word for it in a condition.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The key of a base's variable.
#[derive(PartialEq, Eq, Hash)]
struct BaseKey(RegionKind, Base);

impl fmt::Display for BaseKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.0.name(), self.1)
    }
}

/// Where a region may lie.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    /// What the region is for.
    pub kind: RegionKind,
    /// Whether the window differs between kernels, so that odds on the address are nominal.
    pub depends_on_kernel: bool,
    /// The addresses that the base may have.
    pub window: Domain,
    /// An address in the window that collides with no other base's typical address.
    pub typical: u64,
    /// The most bytes that the region takes up.
    pub extent: u64,
    /// How many it takes up, where that varies between runs. Never more than `extent`, on any path.
    pub exact_extent: Option<Term>,
    /// A region lies below those whose ranks are all higher. Otherwise it only avoids the live ones.
    pub ranks: RangeInclusive<u32>,
    /// Its place in one order that the ranks allow. The loader and the C library see that order, so that
    /// sorting the libraries by address, which they do only to find them again, does not fork.
    pub presumed_rank: Option<u32>,
    /// The regions that it lies near.
    pub cluster: Option<Cluster>,
    /// The tags of the base's variable.
    pub tags: Tags,
}

/// Regions that move together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    /// The same for all of them.
    pub id: u8,
    /// How far this one's base is from that of each earlier one, in either direction.
    pub distances: RangeInclusive<u64>,
    /// Of two that have the same one, the later lies below the earlier, whatever their ranks allow.
    pub descent: Option<u32>,
}

impl Placement {
    pub(crate) fn is_below(&self, other: &Self) -> bool {
        self.ranks.end() < other.ranks.start()
    }
}

/// How far above an earlier base another lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tie {
    /// The earlier base.
    pub anchor: Base,
    /// In bytes, and negative if it is below.
    pub distance: RangeInclusive<i64>,
    /// Another earlier base that is tied to the same one, and the most that this lies above it.
    pub ceiling: Option<(Base, i64)>,
}

/// Every base of every path.
pub struct Bases {
    terms: Arc<Terms>,
    width: Width,
    histories: Histories,
    /// The least and the greatest address of any base but the absolute one.
    hull: [AtomicU64; 2],
    /// If bases have shadows: a placement that is true of them all.
    shadows: OnceLock<(Placement, Shifts)>,
}

impl Bases {
    pub(crate) fn new(terms: Arc<Terms>, width: Width) -> Self {
        let absolute = Placement {
            kind: RegionKind::Absolute,
            depends_on_kernel: false,
            window: Domain::exactly(0),
            typical: 0,
            extent: 0,
            exact_extent: None,
            ranks: 0..=u32::MAX,
            presumed_rank: None,
            cluster: None,
            tags: Tags::NONE,
        };
        Self {
            terms,
            width,
            histories: Histories::new(absolute),
            hull: [u64::MAX, 0].map(AtomicU64::new),
            shadows: OnceLock::new(),
        }
    }

    /// Notes that there may be several threads, before any code runs.
    pub fn expect_threads(&self) {
        self.histories.expect_threads();
    }

    /// Gives each base a shadow, before any code runs.
    pub fn open_shadows(&self) {
        let window = Domain { low: BIAS, high: (mask(self.width) >> SCALE) + BIAS, alignment: 0 };
        let absolute = self.placement(Base::ABSOLUTE).clone();
        self.widen_hull(window);
        let placement = Placement { kind: RegionKind::Shadow, window, typical: BIAS, ..absolute };
        self.shadows.get_or_init(|| (placement, Shifts::default()));
    }

    #[inline]
    pub(crate) fn shifts(&self) -> Option<&Shifts> {
        self.shadows.get().map(|(_, shifts)| shifts)
    }

    #[inline]
    fn shadow_placement(&self, base: Base) -> Option<&Placement> {
        base.is_shadow().then(|| self.shadows.get().map(|(placement, _)| placement))?
    }

    /// The base of a new region.
    pub fn place(&self, history: &mut History, placement: Placement) -> Base {
        self.widen_hull(placement.window);
        self.histories.record(history, Change::Place(placement, None));
        Base(history.0)
    }

    /// The base of a new region that lies near another. It may overlap its anchor, and whatever has no extent.
    pub fn place_near(&self, history: &mut History, placement: Placement, tie: Tie) -> Base {
        self.widen_hull(placement.window);
        self.histories.record(history, Change::Place(placement, Some(tie)));
        Base(history.0)
    }

    /// The history of a new thread, which goes on from its parent's. Regions get the same bases in every schedule.
    pub fn branch(&self, mut history: History, thread: ThreadId) -> History {
        self.histories.record(&mut history, Change::Thread(thread));
        history
    }

    /// Whether a block that has been freed may lie where another does, in a way that their premise does not allow. No
    /// history has what other threads free.
    pub(crate) fn may_be_reused(&self, freed: Base, other: Base) -> bool {
        self.histories.has_threads()
            && self.histories.was_live(freed.min(other), freed.max(other)) != Some(false)
    }

    /// Whether the older of two regions was live when the other was placed, unless no path has both.
    fn was_live(&self, older: Base, newer: Base) -> Option<bool> {
        let are_concurrent = || self.histories.thread(older.0) != self.histories.thread(newer.0);
        self.histories.was_live(older, newer).or_else(|| are_concurrent().then_some(true))
    }

    /// Lets later regions lie where this one does.
    pub fn release(&self, history: &mut History, base: Base) {
        self.histories.record(history, Change::Release(base));
    }

    /// Says where small blocks lie, before the first is placed.
    pub fn open_arena(&self, arena: Arena) {
        self.widen_hull(self.histories.open_arena(arena).window);
    }

    /// The base of a new block in the arena, which is this full before it.
    #[inline]
    pub fn place_small_block(&self, history: &mut History, extent: u32, fill: Fill) -> Base {
        self.histories.record_block(history, extent, fill);
        Base(history.0)
    }

    /// Like [`release`](Self::release), for a block of any size in a heap that is this full with it.
    #[inline]
    pub fn release_block(&self, history: &mut History, block: Base, fill: Fill) {
        if self.histories.is_own(*history, block) {
            self.histories.record_free(history, block, fill);
        }
    }

    fn widen_hull(&self, window: Domain) {
        self.hull[0].fetch_min(window.low, Ordering::Relaxed);
        self.hull[1].fetch_max(window.high, Ordering::Relaxed);
    }

    /// The least and the greatest address that any base so far may have, but for the absolute one.
    #[inline]
    pub fn hull(&self) -> (u64, u64) {
        (self.hull[0].load(Ordering::Relaxed), self.hull[1].load(Ordering::Relaxed))
    }

    /// Where the base may lie. For a small block, that takes time and room which [`outline`](Self::outline) does not.
    #[inline]
    pub fn placement(&self, base: Base) -> &Placement {
        self.shadow_placement(base).unwrap_or_else(|| &self.histories.placed(base).placement)
    }

    /// Like its placement, but the window may be wider, and the extent and the typical address may be wrong.
    #[inline]
    pub fn outline(&self, base: Base) -> &Placement {
        self.shadow_placement(base).unwrap_or_else(|| self.histories.outline(base))
    }

    /// The most bytes that the base's region takes up.
    #[inline]
    pub fn extent(&self, base: Base) -> u64 {
        if base.is_shadow() { 0 } else { self.histories.extent(base) }
    }

    /// The base's variable, or a constant if its window leaves no choice.
    pub fn term(&self, base: Base) -> Term {
        if let Some((subject, shifts)) = base.subject().zip(self.shifts()) {
            return self.terms.add_constant(shifts.shift(&self.terms, self.term(subject)), BIAS);
        }
        let placed = self.histories.placed(base);
        *placed.term.get_or_init(|| {
            let placement = &placed.placement;
            self.terms.declare(Variable {
                key: Key::new(BaseKey(placement.kind, base)),
                width: self.width,
                domain: placement.window,
                typical: placement.typical,
                tags: placement.tags | BASE,
            })
        })
    }

    /// The base that this term is, if it is one.
    pub(crate) fn of_term(&self, term: Term) -> Option<Base> {
        self.of_variable(self.terms.as_var(term)?)
    }

    /// The base that this variable is, if it is one.
    pub fn of_variable(&self, variable: Var) -> Option<Base> {
        self.terms.variable(variable).key.get().map(|&BaseKey(_, base)| base)
    }

    fn is_at_distance(&self, low: Base, high: Base, distances: &RangeInclusive<u64>) -> Term {
        let [least, most] =
            [distances.start(), distances.end()].map(|&it| self.terms.add_constant(self.term(low), it));
        self.terms.and(self.terms.ule(least, self.term(high)), self.terms.ule(self.term(high), most))
    }

    fn lies_below(&self, low: Base, high: Base, distances: Option<&RangeInclusive<u64>>) -> Term {
        let is_near = distances.map_or(Term::TRUE, |distances| self.is_at_distance(low, high, distances));
        self.terms.and(self.ends_before(low, high), is_near)
    }

    /// The presumed ranks of the regions that two addresses are in or at the end of, if those differ.
    pub(crate) fn presumed_ranks(&self, addresses: [(Base, u64); 2]) -> Option<[u64; 2]> {
        let [left, right] = addresses.map(|(base, offset)| {
            let placement = self.outline(base);
            placement.presumed_rank.filter(|_| offset <= placement.extent)
        });
        (left? != right?).then_some([left?.into(), right?.into()])
    }

    /// Whether some path has placed both.
    pub(crate) fn share_path(&self, one: Base, other: Base) -> bool {
        self.was_live(one.min(other), one.max(other)).is_some()
    }

    pub(crate) fn tie(&self, base: Base) -> Option<&Tie> {
        self.histories.placed(base).tie.as_ref()
    }

    /// The base itself, its anchor, and so on, each with the least and the greatest distance from there.
    fn anchors(&self, base: Base) -> impl Iterator<Item = (Base, [i64; 2])> {
        std::iter::successors(Some((base, [0; 2])), |&(base, [least, most])| {
            let tie = self.tie(base)?;
            Some((tie.anchor, [least + tie.distance.start(), most + tie.distance.end()]))
        })
    }

    /// How two bases lie, if they are tied to each other or to a third.
    fn tie_between(&self, older: Base, newer: Base) -> Option<Term> {
        let (anchor, least, most) = self.anchors(newer).find_map(|(anchor, [least, most])| {
            let (_, [low, high]) = self.anchors(older).find(|&(shared, _)| shared == anchor)?;
            Some((anchor, least - high, most - low))
        })?;
        let ceiling = self.tie(newer).and_then(|tie| tie.ceiling).filter(|&(base, _)| base == older);
        let most = ceiling.map_or(most, |(_, above)| most.min(above));
        let (terms, lowest) = (&self.terms, self.terms.constant(self.width, least as u64 & mask(self.width)));
        let excess = terms.sub(terms.sub(self.term(newer), self.term(older)), lowest);
        let is_near = terms.ule(excess, terms.constant(self.width, most.abs_diff(least)));
        let may_overlap =
            anchor == older || [older, newer].iter().any(|&base| self.placement(base).extent == 0);
        Some(if may_overlap { is_near } else { terms.and(is_near, self.are_apart(older, newer)) })
    }

    fn are_apart(&self, one: Base, other: Base) -> Term {
        self.terms.or(self.ends_before(one, other), self.ends_before(other, one))
    }

    fn ends_before(&self, low: Base, high: Base) -> Term {
        let placement = self.placement(low);
        let extent =
            placement.exact_extent.unwrap_or_else(|| self.terms.constant(self.width, placement.extent));
        self.terms.ule(self.terms.add(self.term(low), extent), self.term(high))
    }
}

impl Premises for Bases {
    fn tags(&self) -> Tags {
        if self.histories.has_threads() { BASE | tag(Source::Pid) } else { BASE }
    }

    fn relative(&self, variable: Var) -> Option<(Var, Term)> {
        let (terms, base) = (&self.terms, self.of_variable(variable)?);
        let (anchor, [least, most]) = self.anchors(base).nth(1)?;
        let (placement, constant) = (self.placement(base), |number| terms.constant(self.width, number));
        let shift = placement.window.alignment;
        let domain = Domain { low: 0, high: most.abs_diff(least) >> shift, alignment: 0 };
        let key = terms.variable(variable).key.suffixed(".distance");
        let steps = terms.declare(Variable::keyed(key, self.width).within(domain).tagged(placement.tags));
        let lowest = terms.add_constant(self.term(anchor), least as u64 & mask(self.width));
        let padding = terms.and(terms.neg(lowest), constant((1 << shift) - 1));
        let own = terms.add(terms.add(lowest, padding), terms.mul(steps, constant(1 << shift)));
        Some((terms.as_var(self.term(anchor))?, own))
    }

    fn between(&self, a: Var, b: Var) -> Option<Term> {
        let (Some(a), Some(b)) = (self.of_variable(a), self.of_variable(b)) else {
            return task_ids::premise(&self.terms, [a, b]);
        };
        let (older, newer) = (a.min(b), a.max(b));
        let live = self.was_live(older, newer).filter(|_| older != newer)?;
        let cluster = self.placement(older).cluster.as_ref().zip(self.placement(newer).cluster.as_ref());
        let distances = cluster.filter(|(first, second)| first.id == second.id).map(|(_, it)| &it.distances);
        let descends =
            cluster.is_some_and(|(first, second)| first.descent.is_some() && first.descent == second.descent);
        let below = |low, high| self.lies_below(low, high, distances);
        let premise = if let Some(tie) = self.tie_between(older, newer) {
            tie
        } else if self.placement(older).is_below(self.placement(newer)) {
            below(older, newer)
        } else if descends || self.placement(newer).is_below(self.placement(older)) {
            below(newer, older)
        } else if live {
            self.terms.or(below(older, newer), below(newer, older))
        } else if let Some(distances) = distances {
            let near = |low, high| self.is_at_distance(low, high, distances);
            self.terms.or(near(older, newer), near(newer, older))
        } else {
            Term::TRUE
        };
        (premise != Term::TRUE).then_some(premise)
    }
}
