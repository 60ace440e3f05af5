//! Where each slot's value is while compiled code runs, and which registers are free.
//!
//! The frame in memory is written only when a register is needed or the code is left. A slot may have a word of
//! another slot in memory, but only one that is still that slot's own.

use std::mem::offset_of;

use surely_ir::{Operand, Slot};

use super::liveness::SlotSet;
use crate::Value;
use crate::cpu::Cpu;
use crate::jit::assembler::{A, Assembler, CPU, KEPT, Mem, Native, Reg, Source, Test};
use crate::jit::site::Word;
use crate::value::tag;

pub(super) const HEAD: usize = 0;
pub(super) const BITS: usize = 1;
/// The head of a value that is known to be a number. In memory, the upper half of such a head is padding.
pub(super) const NUMBER: Word = Word::Constant(tag::NUMBER);

/// A value as compiled code has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Held {
    pub words: [Word; 2],
    /// Whether it is known to be a number or a pointer.
    pub is_address: bool,
}

impl Held {
    pub fn number(bits: Word) -> Self {
        Self { words: [NUMBER, bits], is_address: true }
    }

    pub fn is_number(self) -> bool {
        self.words[HEAD] == NUMBER
    }

    pub fn constant(self) -> Option<u64> {
        if let [NUMBER, Word::Constant(number)] = self.words { Some(number) } else { None }
    }

    /// Its tag is the first 4 bytes.
    pub fn head(self) -> Source {
        source(self.words[HEAD])
    }

    pub fn bits(self) -> Source {
        source(self.words[BITS])
    }
}

fn index_of(slot: Slot, part: usize) -> u16 {
    2 * u16::from(slot.0) + part as u16
}

fn home(index: u16) -> Mem {
    const { assert!(size_of::<Value>() == 16) };
    CPU.at(offset_of!(Cpu, frame) + 8 * usize::from(index))
}

fn source(word: Word) -> Source {
    match word {
        Word::Constant(number) => Source::Constant(number),
        Word::Register(register) => Source::Register(register),
        Word::Frame(index) => Source::Memory(home(index)),
        Word::Truth => unreachable!("a truth is settled before it is read"),
    }
}

#[derive(Clone, Copy)]
struct Place {
    held: Held,
    /// For each word, whether the frame lacks it.
    is_unsaved: [bool; 2],
}

impl Place {
    fn at_home(slot: Slot) -> Self {
        let words = [HEAD, BITS].map(|part| Word::Frame(index_of(slot, part)));
        Self { held: Held { words, is_address: false }, is_unsaved: [false; 2] }
    }
}

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The slots that are not simply at home.
    places: Vec<(Slot, Place)>,
    /// What [`Word::Truth`] stands for. Its registers are kept.
    test: Option<Test>,
    /// When each register was last used. Those that the current operation uses are kept.
    used: [u32; KEPT],
    now: u32,
    /// The slots that matter after the current operation.
    live: SlotSet,
    /// Grows whenever a register loses what it held.
    pub evictions: u32,
}

impl Frame {
    /// Starts on an operation, before and after which these slots matter.
    pub fn begin(&mut self, before: SlotSet, after: SlotSet) {
        self.places.retain(|(slot, _)| before.contains(*slot));
        self.test = self.test.filter(|_| self.holders(Word::Truth).next().is_some());
        (self.live, self.now) = (after, self.now + 1);
    }

    fn holders(&self, word: Word) -> impl Iterator<Item = Slot> {
        self.places.iter().filter(move |(_, place)| place.held.words.contains(&word)).map(|(slot, _)| *slot)
    }

    fn place(&mut self, slot: Slot) -> &mut Place {
        let at = self.places.iter().position(|(own, _)| *own == slot).unwrap_or_else(|| {
            self.places.push((slot, Place::at_home(slot)));
            self.places.len() - 1
        });
        &mut self.places[at].1
    }

    fn keep(&mut self, word: Word) {
        if let Word::Register(register) = word {
            self.used[usize::from(register.0)] = self.now;
        }
    }

    /// An operand, wherever it is.
    pub fn get(&mut self, operand: Operand) -> Held {
        let held = match operand {
            Operand::Constant(number) => Held::number(Word::Constant(number)),
            Operand::Slot(slot) => self.place(slot).held,
        };
        held.words.into_iter().for_each(|word| self.keep(word));
        held
    }

    /// An operand whose bits an instruction can read.
    pub fn settled(&mut self, code: &mut Native, operand: Operand) -> Held {
        if self.get(operand).words[BITS] == Word::Truth {
            self.settle(code);
        }
        self.get(operand)
    }

    /// An operand whose bits are constant or in a register.
    pub fn load(&mut self, code: &mut Native, operand: Operand) -> Held {
        if let word @ Word::Frame(_) = self.settled(code, operand).words[BITS] {
            let register = self.allocate(code);
            code.load(8, register, source(word));
            self.replace(word, Word::Register(register));
        }
        self.get(operand)
    }

    /// Puts an operand's head in the frame, if it is in a register.
    pub fn release_head(&mut self, code: &mut Native, operand: Operand) {
        if let Operand::Slot(slot) = operand
            && let head @ Word::Register(register) = self.place(slot).held.words[HEAD]
        {
            self.send_home(code, head);
            (self.used[usize::from(register.0)], self.evictions) = (0, self.evictions + 1);
        }
    }

    /// Notes that one word equals another.
    pub fn replace(&mut self, old: Word, new: Word) {
        for (_, Place { held, .. }) in &mut self.places {
            held.words = held.words.map(|word| if word == old { new } else { word });
            held.is_address |=
                matches!(held.words[HEAD], Word::Constant(head) if head as u32 <= tag::POINTER as u32);
        }
    }

    /// Notes that the values with this head are numbers or pointers.
    pub fn note_address(&mut self, head: Word) {
        self.places.iter_mut().for_each(|(_, it)| it.held.is_address |= it.held.words[HEAD] == head);
    }

    pub fn set(&mut self, code: &mut Native, slot: Slot, new: Held) {
        let old = *self.place(slot);
        new.words.into_iter().for_each(|word| self.keep(word));
        let changes = [HEAD, BITS].map(|part| old.held.words[part] != new.words[part]);
        for part in [HEAD, BITS].into_iter().filter(|&part| changes[part]) {
            if old.held.words[part] == Word::Frame(index_of(slot, part)) {
                self.vacate(code, old.held.words[part], slot);
            }
        }
        let is_unsaved = [HEAD, BITS].map(|part| changes[part] || old.is_unsaved[part]);
        *self.place(slot) = Place { held: new, is_unsaved };
    }

    /// Gives the other slots that have a word of `owner`'s in memory a copy of it.
    fn vacate(&mut self, code: &mut Native, word: Word, owner: Slot) {
        let live = self.live;
        self.places
            .retain(|(slot, it)| *slot == owner || live.contains(*slot) || !it.held.words.contains(&word));
        if self.holders(word).all(|slot| slot == owner) {
            return;
        }
        match self.free_register() {
            Some(register) => {
                code.load(8, register, source(word));
                self.replace(word, Word::Register(register));
            }
            None => self.send_home(code, word),
        }
    }

    fn send_home(&mut self, code: &mut Native, word: Word) {
        for (slot, place) in &mut self.places {
            for part in [HEAD, BITS] {
                if place.held.words[part] == word {
                    if std::mem::take(&mut place.is_unsaved[part]) {
                        code.store(8, home(index_of(*slot, part)), source(word));
                    }
                    place.held.words[part] = Word::Frame(index_of(*slot, part));
                }
            }
        }
    }

    fn is_tested(&self, register: Reg) -> bool {
        self.test.is_some_and(|test| [test.left, test.right].contains(&Source::Register(register)))
    }

    fn spare_registers(&self) -> impl Iterator<Item = Reg> {
        let is_spare =
            |register: &Reg| self.used[usize::from(register.0)] != self.now && !self.is_tested(*register);
        (0..KEPT as u8).map(Reg).filter(is_spare)
    }

    fn free_register(&mut self) -> Option<Reg> {
        let words = self.places.iter().flat_map(|(_, place)| place.held.words);
        let taken = words
            .fold(0, |taken, word| if let Word::Register(it) = word { taken | 1 << it.0 } else { taken });
        let register = self.spare_registers().find(|register| taken >> register.0 & 1 == 0_u32)?;
        self.keep(Word::Register(register));
        Some(register)
    }

    /// A register that holds nothing. It may take a store to make one.
    pub fn allocate(&mut self, code: &mut Native) -> Reg {
        self.free_register().unwrap_or_else(|| {
            let oldest = self.spare_registers().min_by_key(|register| self.used[usize::from(register.0)]);
            let register = oldest.expect("no operation uses all the registers");
            self.send_home(code, Word::Register(register));
            self.keep(Word::Register(register));
            self.evictions += 1;
            register
        })
    }

    /// A register for one word of the result that goes to `slot`. It may still hold that word of an operand.
    pub fn allocate_result(&mut self, code: &mut Native, slot: Slot, part: usize) -> Reg {
        let ends = |holder: Slot| holder == slot || !self.live.contains(holder);
        let reusable = self.places.iter().filter(|(own, _)| ends(*own)).filter_map(|(_, place)| {
            let word @ Word::Register(register) = place.held.words[part] else { return None };
            (!self.is_tested(register) && self.holders(word).all(ends)).then_some(register)
        });
        let Some(register) = reusable.max_by_key(|register| self.used[usize::from(register.0)]) else {
            return self.allocate(code);
        };
        self.keep(Word::Register(register));
        let place = self.place(slot);
        place.is_unsaved[part] |= place.held.words[part] == Word::Register(register);
        register
    }

    /// The comparison that has been put off.
    pub fn test(&self) -> Option<Test> {
        self.test
    }

    /// Makes a slot the outcome of a comparison of registers and constants, which is made where it is used.
    pub fn set_test(&mut self, code: &mut Native, slot: Slot, test: Test) {
        if self.holders(Word::Truth).any(|holder| holder != slot && self.live.contains(holder)) {
            self.settle(code);
        }
        self.replace(Word::Truth, Word::Constant(0));
        self.test = Some(test);
        self.set(code, slot, Held::number(Word::Truth));
    }

    fn settle(&mut self, code: &mut Native) {
        let register = self.allocate(code);
        if let Some(test) = self.test.take() {
            code.truth(test, register);
            self.evictions += 1;
        }
        self.replace(Word::Truth, Word::Register(register));
    }

    /// The words that the frame lacks, each with its index there.
    pub fn unsaved(&self) -> impl Iterator<Item = (u16, Word)> {
        self.places.iter().flat_map(|&(slot, place)| {
            let parts = [HEAD, BITS].into_iter().filter(move |&part| place.is_unsaved[part]);
            parts.map(move |part| (index_of(slot, part), place.held.words[part]))
        })
    }

    /// Writes those of some slots. It may change [`A`].
    pub fn save(&self, code: &mut Native, slots: SlotSet) {
        for (index, word) in self.unsaved().filter(|(index, _)| slots.contains(Slot((index / 2) as u8))) {
            match (word, self.test) {
                (Word::Truth, Some(test)) => {
                    code.truth(test, A);
                    code.store(8, home(index), A);
                }
                _ => code.store(8, home(index), source(word)),
            }
        }
    }
}
