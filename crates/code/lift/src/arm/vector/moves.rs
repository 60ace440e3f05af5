//! Moves of constants and elements, and between the unit and the general registers.

use surely_ir::BinaryOp::{And, Or};
use surely_ir::{Slot, Width};

use super::{RIGHT, TARGET};
use crate::arm::Instruction;
use crate::arm::registers::general;
use crate::arm_family::expand_vector;
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

impl Instruction<'_, '_> {
    pub fn read_special(&mut self, slot: Slot) -> Result {
        let value = self.code.get(slot);
        self.set_result(value)
    }

    /// Copies `t`, and `e` if there is one, to consecutive words of the unit or, if `l` is set, back.
    pub fn move_words(&mut self) -> Result {
        require(!self.loads() || self.optional('t') != self.optional('e'))?;
        let first = self.first_word(TARGET, self.width());
        for (number, word) in [self.optional('t'), self.optional('e')].into_iter().flatten().zip(first..) {
            require(word < self.width().into())?;
            if self.loads() {
                let value = self.element(0, word, 32);
                self.code.set(general(number), value);
            } else {
                let value = self.register(number);
                self.set_element(0, word, 32, value);
            }
        }
        Ok(())
    }

    /// The index and the width of the element that `x` names.
    fn named_element(&self) -> Result<(u32, Width)> {
        match self.field('x') {
            bits @ 8.. => Ok((bits - 8, 8)),
            bits if bits & 1 == 1 => Ok((bits >> 1, 16)),
            bits if bits & 2 == 0 && !self.is_set('u') => Ok((bits >> 2, 32)),
            _ => Err(Unsupported),
        }
    }

    pub fn move_to_element(&mut self) -> Result {
        let ((index, width), word) = (self.named_element()?, self.operand('t'));
        let element = self.code.graph.extract(word, 0, width);
        self.set_element(self.number(TARGET), index, width, element);
        Ok(())
    }

    pub fn move_from_element(&mut self) -> Result {
        let (index, width) = self.named_element()?;
        let element = self.element(self.number(TARGET), index, width);
        let word = if self.is_set('u') { element } else { self.code.graph.sign_extend(element, width, 32) };
        self.set_result(word)
    }

    /// `vdup` of a general register, in which `z` counts down from words.
    pub fn repeat_register(&mut self) -> Result {
        require(self.field('z') < 3)?;
        let (word, width) = (self.operand('t'), 32 >> self.field('z'));
        let element = self.code.graph.extract(word, 0, width);
        self.fill(element, width)
    }

    /// `vdup` of an element. The lowest one in `i` gives its width, and the bits above that its index.
    pub fn repeat_element(&mut self) -> Result {
        let size = self.field('i').trailing_zeros();
        require(size < 3)?;
        let element = self.element(self.number(RIGHT), self.field('i') >> (size + 1), 8 << size);
        self.fill(element, 8 << size)
    }

    fn fill(&mut self, element: Value, width: Width) -> Result {
        self.set_elements(TARGET, &vec![element; self.size() as usize * usize::from(64 / width)], width)
    }

    pub fn with_vector_constant(&mut self) -> Result {
        let (kind, is_other, byte) = (self.field('c'), self.is_set('o'), self.field('i'));
        require((byte != 0 || matches!(kind, 0 | 1 | 8 | 9 | 14 | 15)) && (kind < 15 || !is_other))?;
        let number = expand_vector(kind, is_other, byte.into());
        let doubles = self.elements(TARGET, self.size(), 64)?;
        self.finish_with(doubles, 64, |graph, old| match kind {
            1 | 3 | 5 | 7 | 9 | 11 => graph.with_constant(if is_other { And } else { Or }, 64, old, number),
            _ => graph.constant(number),
        })
    }
}
