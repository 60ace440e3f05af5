//! A superblock that is being written: its guards, and the sites that they lead to.

use std::mem::offset_of;

use surely_ir::{Operand, Slot, Width};

use super::frame::{BITS, Frame, HEAD, Held, NUMBER};
use super::liveness::SlotSet;
use crate::jit::assembler::Condition::{Above, Equal, NotEqual};
use crate::jit::assembler::{A, Assembler, CONTEXT, Label, Native, Reg, Section, Test};
use crate::jit::cache::Scope;
use crate::jit::context::{Context, site_code};
use crate::jit::record::{self, Seen};
use crate::jit::site::{Doubt, Moment, Retry, Site, Spot, Superblock, Word};
use crate::value::tag;
use crate::{Base, Memory, Value, World};

/// A smaller block is likely to be one of many that the same code works on.
const LARGE_BLOCK: u64 = 1 << 14;

/// The registers of an operation's result.
#[derive(Clone, Copy)]
pub(super) struct Output {
    /// Absent if only a number will do.
    pub head: Option<Reg>,
    pub bits: Reg,
}

/// The operation that is being translated.
struct Current {
    spot: Spot,
    seen: Option<Seen>,
    doubt: Option<Doubt>,
    /// The last site that hands it over, and the frame's evictions then.
    handover: Option<(usize, u32)>,
    retry: Option<usize>,
    output: Option<Output>,
}

pub(super) struct Writer<'a> {
    pub code: Native,
    pub frame: Frame,
    pub moment: Moment,
    pub world: &'a World,
    pub scope: Scope,
    memory: &'a Memory,
    /// That of the superblock.
    number: usize,
    current: Current,
    /// Each with where the code stops, and where it resumes.
    sites: Vec<(Site, Label, Option<Label>)>,
    moments: Vec<Moment>,
    unsaved: Vec<(u16, Word)>,
    tests: Vec<Test>,
}

impl<'a> Writer<'a> {
    pub fn new(
        world: &'a World,
        memory: &'a Memory,
        number: usize,
        scope: Scope,
        moment: Moment,
        spot: Spot,
    ) -> Self {
        let current = Current { spot, seen: None, doubt: None, handover: None, retry: None, output: None };
        let (code, frame, sites, moments, unsaved, tests) = Default::default();
        Self { code, frame, moment, world, scope, memory, number, current, sites, moments, unsaved, tests }
    }

    /// Starts on an operation, before and after which these slots matter.
    pub fn begin(&mut self, spot: Spot, seen: Option<Seen>, [before, after]: [SlotSet; 2]) {
        let doubt = self.world.compiled.doubt_at(spot);
        self.current = Current { spot, seen, doubt, handover: None, retry: None, output: None };
        self.frame.begin(before, after);
    }

    pub fn spot(&self) -> Spot {
        self.current.spot
    }

    /// The size of an address in bytes.
    pub fn word(&self) -> u8 {
        self.world.word()
    }

    pub fn is_word(&self, width: Width) -> bool {
        width == self.world.width
    }

    /// What the operation has met, unless a guess of this kind about it has been wrong.
    pub fn seen(&self, guess: Doubt) -> Option<Seen> {
        self.current.seen.filter(|_| self.current.doubt < Some(guess))
    }

    /// What it has met, to choose which case comes first.
    pub fn hint(&self) -> Option<Seen> {
        self.current.seen
    }

    /// Writes code that seldom runs.
    pub fn cold<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.code.buffer().section, Section::Cold);
        assert!(outer == Section::Hot, "cold code would run on into it");
        let result = write(self);
        self.code.buffer().section = outer;
        result
    }

    /// Writes code that runs only if a test holds, and then goes to `end`.
    pub fn aside(&mut self, test: Test, end: Label, write: impl FnOnce(&mut Self)) {
        let (label, is_cold) = (self.code.label(), self.code.buffer().section == Section::Cold);
        self.code.branch(if is_cold { !test } else { test }, label);
        let write = |writer: &mut Self| {
            write(writer);
            writer.code.jump(end);
        };
        if is_cold {
            write(self);
            self.code.bind(label);
        } else {
            self.cold(|writer| {
                writer.code.bind(label);
                write(writer);
            });
        }
    }

    /// Writes a way out of the superblock. What it learns or changes does not hold after it.
    pub fn side_exit(&mut self, start: Label, write: impl FnOnce(&mut Self)) {
        let before = (self.frame.clone(), self.moment);
        self.current.handover = None;
        self.cold(|writer| {
            writer.code.bind(start);
            write(writer);
        });
        ((self.frame, self.moment), self.current.handover) = (before, None);
    }

    pub fn get(&mut self, operand: Operand) -> Held {
        self.frame.get(operand)
    }

    /// An operand whose bits are constant or in a register.
    pub fn load(&mut self, operand: Operand) -> Held {
        self.frame.load(&mut self.code, operand)
    }

    pub fn set(&mut self, slot: Slot, value: Held) {
        self.frame.set(&mut self.code, slot, value);
    }

    fn new_site(&mut self, doubt: Option<Doubt>) -> usize {
        if self.moments.last() != Some(&self.moment) {
            self.moments.push(self.moment);
        }
        let start = self.unsaved.len() as u32;
        self.unsaved.extend(self.frame.unsaved());
        self.tests.extend(self.frame.test());
        let site = Site {
            spot: self.current.spot,
            moment: self.moments.len() as u16 - 1,
            unsaved: start..self.unsaved.len() as u32,
            test: self.frame.test().map(|_| self.tests.len() as u16 - 1),
            retry: None,
            doubt,
            misses: 0.into(),
            since: 0.into(),
        };
        self.sites.push((site, self.code.label(), None));
        self.sites.len() - 1
    }

    /// Where to go to leave the rest of the block to the interpreter.
    pub fn handover(&mut self, doubt: Option<Doubt>) -> Label {
        let is_good = |&(site, evictions): &(usize, u32)| {
            evictions == self.frame.evictions && self.sites[site].0.doubt == doubt
        };
        let site = self.current.handover.filter(is_good).map_or_else(|| self.new_site(doubt), |it| it.0);
        self.current.handover = Some((site, self.frame.evictions));
        self.sites[site].1
    }

    pub fn hand_over_if(&mut self, test: Test, doubt: Option<Doubt>) {
        if test.outcome() != Some(false) {
            let handover = self.handover(doubt);
            self.code.branch(test, handover);
        }
    }

    /// Hands over unless an operand has this head.
    fn require_head(&mut self, operand: Operand, bytes: u8, head: u64, doubt: Option<Doubt>) {
        let held = self.get(operand);
        self.hand_over_if(NotEqual.of(bytes, held.head(), head), doubt);
        if !matches!(held.words[HEAD], Word::Constant(_)) {
            self.frame.replace(held.words[HEAD], Word::Constant(head));
        }
    }

    pub fn require_number(&mut self, operand: Operand, doubt: Option<Doubt>) {
        self.require_head(operand, 4, tag::NUMBER, doubt);
    }

    pub fn require_address(&mut self, operand: Operand, doubt: Option<Doubt>) {
        let held = self.get(operand);
        if !held.is_address {
            self.hand_over_if(Above.of(4, held.head(), tag::POINTER), doubt);
            self.frame.note_address(held.words[HEAD]);
        }
    }

    /// Hands over if an operand is a term that the interpreter might make exact.
    pub fn require_exact(&mut self, operand: Operand) {
        let held = self.get(operand);
        if self.scope.is_exact() && !held.is_address {
            self.hand_over_if(Equal.of(4, held.head(), tag::TERM), None);
        }
    }

    /// The base of the operand at an index, if it is known or is worth a guess.
    pub fn fixed_base(&mut self, operand: Operand, index: usize) -> Option<Base> {
        if let Word::Constant(head) = self.get(operand).words[HEAD] {
            return Base::of_head(head);
        }
        let Value::Pointer(base, _) = self.seen(Doubt::Base)?.operands[index] else { return None };
        let size = self.memory.regions().block_size(base).map(|size| size.as_number().unwrap_or(0));
        let is_lasting =
            size.map_or_else(|| self.memory.regions().has_segments(base), |size| size >= LARGE_BLOCK);
        is_lasting.then(|| self.require_head(operand, 8, base.head(), Some(Doubt::Base))).map(|()| base)
    }

    /// Makes room for the result. No other register may be taken until it is [finished](Self::finish).
    pub fn output(&mut self, slot: Slot, has_head: bool) -> Output {
        let bits = self.frame.allocate_result(&mut self.code, slot, BITS);
        let head = has_head.then(|| self.frame.allocate_result(&mut self.code, slot, HEAD));
        *self.current.output.insert(Output { head, bits })
    }

    /// Where to go, before the output is written, to have the interpreter run this operation alone.
    pub fn retry(&mut self) -> Label {
        let site = self.current.retry.unwrap_or_else(|| {
            let doubt = self.seen(Doubt::Kind).map(|_| Doubt::Kind);
            self.new_site(doubt)
        });
        self.current.retry = Some(site);
        self.sites[site].1
    }

    /// What tells the site that [`retry`](Self::retry) has given from all others.
    pub fn retry_code(&self) -> u64 {
        site_code(self.number, self.current.retry.expect("the operation has a site"))
    }

    pub fn always_retry(&mut self) {
        let retry = self.retry();
        self.code.jump(retry);
    }

    pub fn retry_if(&mut self, test: Test) {
        if test.outcome() != Some(false) {
            let retry = self.retry();
            self.code.branch(test, retry);
        }
    }

    /// Ends an operation that may have been retried. With `needs_address`, its first operand was an address.
    pub fn finish(&mut self, slot: Option<Slot>, needs_address: bool) {
        let output = self.current.output.take();
        if let Some(site) = self.current.retry.take() {
            let [resumption, end] = [(); 2].map(|()| self.code.label());
            self.code.bind(end);
            if let Some(Output { head, bits }) = output {
                self.cold(|Self { code, .. }| {
                    let result = CONTEXT.at(offset_of!(Context, result));
                    code.bind(resumption);
                    head.into_iter().for_each(|head| code.load(8, head, result));
                    code.load(8, bits, result.plus(8));
                    code.jump(end);
                });
            }
            let kinds = self.hint().map(|seen| record::kinds(seen.operands, seen.result));
            let needs_number = output.is_some_and(|output| output.head.is_none());
            self.sites[site].0.retry = Some(Retry { resumption: 0, kinds, needs_address, needs_number });
            self.sites[site].2 = Some(output.map_or(end, |_| resumption));
        }
        if let Some((slot, Output { head, bits })) = slot.zip(output) {
            let words = [head.map_or(NUMBER, Word::Register), Word::Register(bits)];
            self.set(slot, Held { words, is_address: head.is_none() });
        }
    }

    /// The code of the superblock, and its sites.
    pub fn assemble(mut self) -> (Vec<u8>, Superblock) {
        let code = &mut self.code;
        code.buffer().section = Section::Cold;
        for (index, (_, label, _)) in self.sites.iter().enumerate() {
            code.bind(*label);
            code.load(8, A, site_code(self.number, index));
            code.jump_to(CONTEXT.at(offset_of!(Context, stop)));
        }
        let sites = self.sites.into_iter().map(|(site, _, resumption)| {
            let resumption = resumption.map_or(0, |label| code.buffer().offset(label) as u32);
            Site { retry: site.retry.map(|retry| Retry { resumption, ..retry }), ..site }
        });
        let (sites, moments) = (sites.collect(), self.moments.into());
        let (unsaved, tests) = (self.unsaved.into(), self.tests.into());
        (code.link(), Superblock { sites, moments, unsaved, tests, ..Superblock::default() })
    }
}
