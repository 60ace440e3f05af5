//! From the trace of one run to its features.
//!
//! The *stage* of a block is its distance to the goal, or that of the call which has led to it if that is less. Every
//! feature has its stage, so code that the checks before the goal share is new at each of them.

use rustc_hash::FxHashMap;
use surely_ir::Width;
use surely_machine::{Address, Probe, ProbeKind, Record, Trace};

use super::coverage::{Coverage, Feature, Merit, SLOTS, bucket, mix, slot_of};
use crate::strategy::distance::FAR;

/// Whose code a block is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Program,
    Library,
    /// Its many paths, as in `strtod` or `printf`, seldom matter to its caller.
    CLibrary,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub address: Address,
    pub returns_to: Option<Address>,
    pub owner: Owner,
    /// To the goal, without a return.
    pub distance: u32,
}

#[derive(Clone, Copy)]
struct Frame {
    returns_to: Address,
    /// A hash of that, and one of its caller's too. Deeper contexts would make each nesting new.
    site: u64,
    context: u64,
    stage: u32,
    /// Whether it or an outer call was made by a library, so that the program's code under it is a callback.
    is_under_library: bool,
}

/// An edge in its context, or a match.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub slot: u32,
    /// What it is, whatever the context.
    pub identity: u64,
    pub stage: u32,
    /// What it is worth if its identity is new.
    pub merit: Merit,
}

/// Two things that a run has found to differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operands {
    /// With whether the second is surely not from the input.
    Numbers([u64; 2], Width, bool),
    Ordered([u64; 2], Width),
    Floats([u64; 2], Width),
    Strings([Vec<u8>; 2]),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Comparison {
    /// With its context and stage.
    pub site: u64,
    /// Whether it is among the checks that lead to the goal, as opposed to the bulk of the code.
    pub is_near: bool,
    pub operands: Operands,
}

/// A test of two wide numbers for equality, as a checksum's is.
#[derive(Clone, Copy)]
pub(super) struct WideTest {
    pub site: u64,
    pub values: [u64; 2],
}

/// Whether a comparison with a constant asks for several flags at once.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FlagTest {
    Possible,
    PassedInPart,
    /// It has met a value with other bits, so nothing has masked that.
    Refuted,
}

/// What one run has done.
#[derive(Default)]
pub(super) struct Observation {
    pub visits: Vec<Visit>,
    /// The comparisons that came nearer to equal than was asked.
    pub gaps: Vec<(Feature, Merit)>,
    pub distance: u32,
    /// How many blocks of callbacks it has been to, of those from which there is no way to the goal.
    pub callback_blocks: u32,
    /// The tests of several flags at once that it has passed, at least in part, each with the slot of that visit.
    pub flags: Vec<(u64, u32)>,
    pub wide_tests: Vec<WideTest>,
    /// Only if they were asked for.
    pub comparisons: Vec<Comparison>,
}

impl Observation {
    /// A number, never zero, that is greater for a run that has got further.
    pub fn nearness(&self) -> u32 {
        (!self.distance.min(FAR >> 9) << 8 | self.callback_blocks.min(0xff)).max(1)
    }
}

/// More wide tests than this in a run are of something else than checksums.
const MOST_WIDE_TESTS: usize = 256;
const MOST_COMPARISONS: usize = 1 << 14;
/// Code seldom asks for more flags at once.
const MOST_FLAGS: u32 = 3;
/// The longest keyword that a count of matches leads through.
const MOST_MATCHES: u8 = 32;
/// The runs of matched letters that count as new at one site. Names that are compared with each other have no end.
const MOST_WORDS: u32 = 96;

pub(super) struct Observer {
    pub coverage: Coverage,
    pub last: Observation,
    /// By their indices in the trace.
    pub blocks: Vec<Option<Block>>,
    pub lists_comparisons: bool,
    /// Features that the next runs are to keep. Their gaps are reported although they are no record.
    pub watched: Vec<Feature>,
    /// Where `main` returns to.
    pub end: Option<Address>,
    first_frames: Vec<Frame>,
    frames: Vec<Frame>,
    counts: Box<[u8]>,
    flag_tests: Box<[FlagTest]>,
    previous: u32,
    /// The context and the stage of the current block, as a hash.
    situation: u64,
    stage: u32,
    is_near: bool,
    owner: Owner,
    /// The site of the last match of two letters, and the last letters that have matched there.
    word: (u64, u32),
    words: FxHashMap<u64, u32>,
}

fn hash(address: Address) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, address)
}

impl Observer {
    pub fn new() -> Self {
        Self {
            coverage: Coverage::new(),
            last: Observation::default(),
            blocks: Vec::new(),
            lists_comparisons: false,
            watched: Vec::new(),
            end: None,
            first_frames: Vec::new(),
            frames: Vec::new(),
            counts: vec![0; SLOTS].into(),
            flag_tests: vec![FlagTest::Possible; SLOTS].into(),
            previous: 0,
            situation: 0,
            stage: FAR,
            is_near: false,
            owner: Owner::Program,
            word: (0, 0),
            words: FxHashMap::default(),
        }
    }

    /// Notes the calls within which every run starts, outermost first: where each returns to, whose code that
    /// is, and its distance.
    pub fn start_within(&mut self, calls: impl Iterator<Item = (Address, Owner, u32)>) {
        for (returns_to, caller, distance) in calls {
            self.stage = self.stage.min(distance.saturating_add(1));
            self.call(returns_to, caller);
        }
        self.first_frames = std::mem::take(&mut self.frames);
    }

    pub fn begin(&mut self) {
        let last = &mut self.last;
        last.visits.drain(..).for_each(|visit| self.counts[visit.slot as usize] = 0);
        last.gaps.clear();
        last.flags.clear();
        last.wide_tests.clear();
        last.comparisons.clear();
        (last.distance, last.callback_blocks, self.previous, self.word) = (FAR, 0, 0, (0, 0));
        self.frames.clone_from(&self.first_frames);
    }

    /// How often the last run has made a visit.
    pub fn count(&self, slot: u32) -> u8 {
        self.counts[slot as usize]
    }

    /// Takes in the next part of a run, all of whose blocks are known. Tells whether the rest cannot matter.
    pub fn observe(&mut self, trace: &Trace) -> bool {
        for &Record { probe, left, right } in &trace.records {
            match probe.kind {
                ProbeKind::Block if self.enter(probe.block) => return true,
                ProbeKind::Block => {}
                ProbeKind::Strings => {
                    self.compare_strings([left, right].map(|index| &trace.strings[index as usize]))
                }
                _ if self.owner == Owner::CLibrary => {}
                _ => self.compare(probe, left, right),
            }
        }
        false
    }

    fn call(&mut self, returns_to: Address, caller: Owner) {
        let (site, outer) = (hash(returns_to), self.frames.last());
        self.frames.push(Frame {
            returns_to,
            site,
            context: mix(site, outer.map_or(0, |outer| outer.site)),
            stage: self.stage,
            is_under_library: caller == Owner::Library || outer.is_some_and(|outer| outer.is_under_library),
        });
    }

    #[inline]
    fn enter(&mut self, index: u32) -> bool {
        let Some(block) = self.blocks[index as usize] else { return false };
        // While no way to the goal is known, it may lie in what runs at exit.
        if self.end == Some(block.address) && self.last.distance != FAR {
            return true;
        }
        self.frames.pop_if(|frame| frame.returns_to == block.address);
        let (context, outer_stage, is_under_library) =
            self.frames.last().map_or((0, FAR, false), |it| (it.context, it.stage, it.is_under_library));
        let is_callback = is_under_library && block.owner == Owner::Program;
        let edge = mix(self.previous.into(), index.into());
        self.stage = block.distance.min(outer_stage);
        (self.last.distance, self.previous, self.owner) =
            (self.last.distance.min(self.stage), index, block.owner);
        self.situation = mix(context, self.stage.into());
        self.is_near = is_callback || self.coverage.is_near(self.stage);
        if block.owner == Owner::CLibrary {
            self.visit(edge, 0, Merit::Detail, 1);
        } else {
            self.visit(mix(edge, self.stage.into()), context, self.merit(), u8::MAX);
        }
        if is_callback && block.distance == FAR && self.visit(index.into(), 0, Merit::Detail, 1) {
            self.last.callback_blocks += 1;
        }
        if let Some(returns_to) = block.returns_to {
            self.call(returns_to, block.owner);
        }
        false
    }

    fn merit(&self) -> Merit {
        if self.is_near { Merit::Near } else { Merit::Code }
    }

    /// Counts a visit up to `most`, and tells whether it is the run's first.
    #[inline]
    fn visit(&mut self, identity: u64, context: u64, merit: Merit, most: u8) -> bool {
        let slot = slot_of(mix(identity, context));
        let count = &mut self.counts[slot as usize];
        let is_first = *count == 0;
        *count += u8::from(*count < most);
        if is_first {
            self.last.visits.push(Visit { slot, identity, stage: self.stage, merit });
        }
        is_first
    }

    #[inline]
    fn compare(&mut self, Probe { block, operation, kind, width }: Probe, left: u64, right: u64) {
        let place = u64::from(block) << u16::BITS | u64::from(operation);
        let site = mix(place, self.situation);
        if kind == ProbeKind::Equality {
            if left.max(right) > 0xff && self.last.wide_tests.len() < MOST_WIDE_TESTS {
                self.last.wide_tests.push(WideTest { site: place, values: [left, right] });
            }
            if left == right && u8::try_from(left).is_ok_and(|it| it.is_ascii_graphic()) {
                self.match_letter(site, left as u8);
            }
        }
        if self.is_near || kind == ProbeKind::Constant || kind == ProbeKind::Equality {
            let apart = left.wrapping_sub(right).min(right.wrapping_sub(left));
            // Outside the checks near the goal, only a long magic number is worth creeping up on.
            if self.is_near {
                self.note_gap(site, if apart < 16 { apart as u8 } else { 12 + apart.ilog2() as u8 });
            }
            if left.max(right) > 0xff && (self.is_near || kind == ProbeKind::Constant) {
                let differing = (left ^ right).to_le_bytes().iter().filter(|&&byte| byte != 0).count();
                self.note_gap(!site, differing as u8);
                // Compilers join the tests of neighbouring fields, and each wrong value of the last has its own way on.
                if differing == 1 && self.is_near && kind == ProbeKind::Constant {
                    self.match_word(!site, left);
                }
            } else if left == right && !self.is_near {
                self.note_gap(site, 0);
            }
        }
        if kind == ProbeKind::Constant && (2..=MOST_FLAGS).contains(&right.count_ones()) {
            self.test_flags(place, site, left, right);
        }
        if self.lists_comparisons && left != right {
            let operands = match kind {
                ProbeKind::Order => Operands::Ordered([left, right], width),
                ProbeKind::Float => Operands::Floats([left, right], width),
                _ => Operands::Numbers([left, right], width, kind == ProbeKind::Constant),
            };
            self.list(site, operands);
        }
    }

    /// Each flag may be set by a part of the input of its own, and only all together lead to new code.
    fn test_flags(&mut self, place: u64, site: u64, found: u64, wanted: u64) {
        let test = &mut self.flag_tests[slot_of(mix(place, 0)) as usize];
        *test = match *test {
            _ if found & !wanted != 0 => FlagTest::Refuted,
            FlagTest::Possible if found != 0 && found != wanted => FlagTest::PassedInPart,
            known => known,
        };
        let is_open = found == wanted || found != 0 && self.coverage.gap(slot_of(site)) != 0;
        let identity = mix(!site, found);
        if *test == FlagTest::PassedInPart && is_open && self.visit(identity, 0, Merit::Near, 1) {
            self.last.flags.push((site, slot_of(mix(identity, 0))));
        }
    }

    /// Code that checks a keyword letter by letter takes the same edges for each.
    fn match_letter(&mut self, site: u64, letter: u8) {
        let earlier = if self.word.0 == site { self.word.1 << 8 } else { 0 };
        self.word = (site, earlier | u32::from(letter));
        self.match_word(site, self.word.1.into());
        self.visit(site, 0, Merit::Detail, u8::MAX);
        self.note_gap(site.rotate_left(1), MOST_MATCHES.saturating_sub(self.count(slot_of(mix(site, 0)))));
    }

    fn match_word(&mut self, site: u64, word: u64) {
        let identity = mix(site, word);
        if !self.coverage.knows(identity) {
            let words = self.words.entry(site).or_default();
            if *words == MOST_WORDS {
                return;
            }
            *words += 1;
        }
        self.visit(identity, 0, self.merit(), 1);
    }

    fn compare_strings(&mut self, [left, right]: [&Vec<u8>; 2]) {
        if left == right {
            let word = left.iter().fold(0, |word, &byte| mix(word, byte.into()));
            return self.match_word(self.situation, word);
        }
        let matched = left.iter().zip(right).take_while(|(left, right)| left == right).count();
        if self.is_near {
            self.note_gap(self.situation, (u8::MAX - 1).saturating_sub(matched as u8));
        }
        if self.lists_comparisons {
            self.list(self.situation, Operands::Strings([left.clone(), right.clone()]));
        }
    }

    #[inline]
    fn note_gap(&mut self, key: u64, gap: u8) {
        let slot = slot_of(key);
        let feature = Feature::Gap { slot, gap, stage: self.stage };
        if gap < self.coverage.gap(slot) || self.watched.contains(&feature) {
            self.last.gaps.push((feature, if self.is_near { Merit::Near } else { Merit::Detail }));
        }
    }

    fn list(&mut self, site: u64, operands: Operands) {
        if self.last.comparisons.len() < MOST_COMPARISONS {
            self.last.comparisons.push(Comparison { site, is_near: self.is_near, operands });
        }
    }

    /// What the last run has done that none before it has, which is no longer new after this.
    pub fn take_news(&mut self) -> Vec<(Feature, Merit)> {
        let counts = &self.counts;
        self.coverage.add(&self.last, |slot| counts[slot as usize])
    }

    /// Whether the last run has all the features that are watched.
    pub fn has_watched(&self) -> bool {
        self.watched.iter().all(|&feature| match feature {
            Feature::Visit { slot, bucket: least, .. } => bucket(self.count(slot)) >= Some(least),
            Feature::Gap { .. } => self.last.gaps.iter().any(|&(it, _)| it == feature),
        })
    }
}
