//! What the threads may go on to do from a state, as far as it bears on the steps that have led there.
//!
//! A *summary* lists each access of the runs from a state on. With each come its *sources*: the threads whose past is
//! sure to happen before it, and the spans whose releases are. Carried backwards over a step, it tells which of those
//! accesses race with that step. So a state that is met again need not be searched again.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use surely_machine::{Effect, Footprint, Resource, Span, ThreadId, Touch};

type Table<T> = IndexSet<T, FxBuildHasher>;

fn intern<T: Hash + Eq>(table: &mut Table<T>, item: T) -> u32 {
    table.insert_full(item).0 as u32
}

/// The part of a step that an access is in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Head,
    /// A head that really is several accesses, between which others may come.
    Divisible,
    Tail,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub thread: ThreadId,
    pub touch: Touch,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Thread(ThreadId),
    Released(Span),
}

/// The numbers of accesses, in order, each with the number of its set of sources.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Summary(Arc<[(u32, u32)]>);

impl Summary {
    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// A kind of step, by its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Event(usize);

/// What a footprint comes to, in numbers.
struct Details {
    thread: u32,
    accesses: Summary,
    /// Its thread, and the spans that it acquires.
    sources: u32,
    /// The spans that it releases and the threads that it wakes, which come after its head.
    targets: Vec<u32>,
    /// The spans on which all earlier heads of other threads conflict with its own.
    covered: Vec<Span>,
}

/// An access of a step and a later one, which conflict and which nothing orders.
pub(super) struct Conflict {
    pub accesses: [Access; 2],
    /// The threads that take some step on the way to the later one, its own first.
    pub leaders: Vec<ThreadId>,
}

/// The tables that all summaries share.
#[derive(Default)]
pub(super) struct Summaries {
    footprints: Table<Footprint>,
    details: Vec<Details>,
    accesses: Table<Access>,
    /// For each access, those of other threads that it conflicts with.
    rivals: Vec<Vec<u32>>,
    by_resource: FxHashMap<Resource, FxHashMap<ThreadId, Vec<u32>>>,
    heads_by_span: FxHashMap<Span, Vec<u32>>,
    sources: Table<Source>,
    sets: Table<Vec<u32>>,
    crossings: FxHashMap<(Event, u32), u32>,
    intersections: FxHashMap<(u32, u32), u32>,
}

impl Summaries {
    pub fn event(&mut self, footprint: &Footprint) -> Event {
        if let Some(index) = self.footprints.get_index_of(footprint) {
            return Event(index);
        }
        let Footprint { thread, head, tail, wakes, .. } = footprint;
        let spans = |is_wanted: fn(&&Touch) -> bool| {
            head.iter().filter(is_wanted).map(|it| Source::Released(it.span))
        };
        let own = self.set([Source::Thread(*thread)]);
        let sources = self.set(spans(|it| it.acquires).chain([Source::Thread(*thread)]));
        let targets = spans(|it| it.releases).chain(wakes.iter().map(|&it| Source::Thread(it)));
        let targets = targets.map(|it| intern(&mut self.sources, it)).collect();
        let part_of = |touch: &Touch| match touch.span.resource {
            Resource::Memory(..) if footprint.is_divisible => Part::Divisible,
            _ => Part::Head,
        };
        let itself = Touch::plain(Span::whole(Resource::Thread(*thread)), Effect::Read);
        let heads = head.iter().chain([&itself]).map(|it| (*it, part_of(it), own));
        let all =
            heads.chain(tail.iter().map(|it| (*it, Part::Tail, sources))).filter(|_| !footprint.is_unraced);
        let mut accesses: Vec<_> = all
            .map(|(touch, part, set)| (self.access(Access { thread: *thread, touch, part }), set))
            .collect();
        accesses.sort_unstable();
        accesses.dedup();
        let covered = head
            .iter()
            .filter(|it| matches!(it.effect, Effect::Write | Effect::Lock) && !footprint.is_unraced)
            .map(|it| it.span)
            .collect();
        let thread = intern(&mut self.sources, Source::Thread(*thread));
        self.details.push(Details { thread, accesses: Summary(accesses.into()), sources, targets, covered });
        Event(self.footprints.insert_full(footprint.clone()).0)
    }

    /// Whether another thread is known to conflict with a step's head.
    pub fn is_contended(&self, event: Event) -> bool {
        let mut accesses = self.details[event.0].accesses.0.iter().map(|it| it.0 as usize);
        accesses.any(|it| self.accesses[it].part != Part::Tail && !self.rivals[it].is_empty())
    }

    fn set(&mut self, sources: impl IntoIterator<Item = Source>) -> u32 {
        let numbers = sources.into_iter().map(|it| intern(&mut self.sources, it)).collect();
        self.set_of_numbers(numbers)
    }

    fn set_of_numbers(&mut self, mut numbers: Vec<u32>) -> u32 {
        numbers.sort_unstable();
        numbers.dedup();
        intern(&mut self.sets, numbers)
    }

    fn access(&mut self, access: Access) -> u32 {
        let (index, is_new) = self.accesses.insert_full(access);
        if is_new {
            let by_thread = self.by_resource.entry(access.touch.span.resource).or_default();
            let others =
                by_thread.iter().filter(|(thread, _)| **thread != access.thread).flat_map(|(_, all)| all);
            let conflicts =
                |other: &u32| self.accesses[*other as usize].touch.conflict(&access.touch).is_some();
            let rivals: Vec<u32> = others.copied().filter(conflicts).collect();
            rivals.iter().for_each(|&other| self.rivals[other as usize].push(index as u32));
            self.rivals.push(rivals);
            by_thread.entry(access.thread).or_default().push(index as u32);
            if access.part != Part::Tail {
                self.heads_by_span.entry(access.touch.span).or_default().push(index as u32);
            }
        }
        index as u32
    }

    /// The summary of the heads that blocked threads would take if they could.
    pub fn of_blocked(&mut self, blocked: &[(ThreadId, Touch)]) -> Summary {
        let entry = |&(thread, touch)| {
            (self.access(Access { thread, touch, part: Part::Head }), self.set([Source::Thread(thread)]))
        };
        let mut entries: Vec<_> = blocked.iter().map(entry).collect();
        entries.sort_unstable();
        entries.dedup();
        Summary(entries.into())
    }

    /// Whether a step's head is sure to come before an access that has these sources. Its tail is only if its thread is one.
    fn precedes(&self, event: Event, part: Part, set: u32) -> bool {
        let (details, sources) = (&self.details[event.0], &self.sets[set as usize]);
        let has = |source: &u32| sources.binary_search(source).is_ok();
        has(&details.thread) || part != Part::Tail && details.targets.iter().any(has)
    }

    /// The races between a step and what comes after it.
    pub fn conflicts(&self, event: Event, later: &Summary) -> Vec<Conflict> {
        let mut all = Vec::new();
        for &(own, _) in self.details[event.0].accesses.0.iter() {
            let first = self.accesses[own as usize];
            for &rival in &self.rivals[own as usize] {
                let Ok(index) = later.0.binary_search_by_key(&rival, |it| it.0) else { continue };
                let (second, set) = (self.accesses[rival as usize], later.0[index].1);
                if !self.precedes(event, first.part, set) {
                    let threads =
                        self.sets[set as usize].iter().filter_map(|&it| match self.sources[it as usize] {
                            Source::Thread(thread) => Some(thread),
                            Source::Released(_) => None,
                        });
                    all.push(Conflict {
                        accesses: [first, second],
                        leaders: [second.thread].into_iter().chain(threads).collect(),
                    });
                }
            }
        }
        all
    }

    /// The summary of a step and of what comes after it.
    pub fn before(&mut self, event: Event, later: &Summary) -> Summary {
        let (mut entries, mut last) = (Vec::with_capacity(later.len()), None);
        let mut covered: Vec<u32> =
            self.details[event.0].covered.iter().flat_map(|it| &self.heads_by_span[it]).copied().collect();
        covered.sort_unstable();
        for &(access, set) in later.0.iter().filter(|it| covered.binary_search(&it.0).is_err()) {
            let crossed =
                last.filter(|&(from, _)| from == set).map_or_else(|| self.cross(event, set), |(_, to)| to);
            last = Some((set, crossed));
            entries.push((access, crossed));
        }
        let own = self.details[event.0].accesses.clone();
        self.unite(&entries, &own.0)
    }

    fn cross(&mut self, event: Event, set: u32) -> u32 {
        if let Some(&known) = self.crossings.get(&(event, set)) {
            return known;
        }
        let gained = if self.precedes(event, Part::Head, set) { self.details[event.0].sources } else { set };
        let crossed = self
            .set_of_numbers([set, gained].iter().flat_map(|&it| &self.sets[it as usize]).copied().collect());
        self.crossings.insert((event, set), crossed);
        crossed
    }

    /// The summary of the runs of both. An access keeps the sources that it has in each.
    pub fn either(&mut self, one: &Summary, other: &Summary) -> Summary {
        if one.0.is_empty() { other.clone() } else { self.unite(&one.0, &other.0) }
    }

    fn unite(&mut self, one: &[(u32, u32)], other: &[(u32, u32)]) -> Summary {
        let (mut entries, mut rest) =
            (Vec::with_capacity(one.len() + other.len()), other.iter().copied().peekable());
        for &(access, set) in one {
            entries.extend(std::iter::from_fn(|| rest.next_if(|it| it.0 < access)));
            entries.push((
                access,
                rest.next_if(|it| it.0 == access).map_or(set, |it| self.intersect(set, it.1)),
            ));
        }
        entries.extend(rest);
        Summary(entries.into())
    }

    fn intersect(&mut self, one: u32, other: u32) -> u32 {
        if one == other {
            return one;
        } else if let Some(&known) = self.intersections.get(&(one, other)) {
            return known;
        }
        let common = self.sets[one as usize].iter().filter(|it| self.sets[other as usize].contains(it));
        let common = self.set_of_numbers(common.copied().collect());
        self.intersections.insert((one, other), common);
        common
    }
}
