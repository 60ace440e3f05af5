//! VFPv4 and NEON, and how instructions name their registers.
//!
//! A register takes two fields: `v` with the odd bit `h`, `j` with `k`, or `f` with `g`. Where `q` is set,
//! a vector is a pair of doubles. Its elements have `8 << z` bits, and a sign unless `u` is set.

mod float;
pub mod forms;
mod integer;
pub mod lanes;
mod moves;
mod permute;
mod shift;
mod singles;
mod transfer;

use surely_ir::Width;

use super::Instruction;
use super::registers::double;
use crate::graph::Value;
use crate::pcode::{Result, require};

/// The letters of the two fields that name a register.
#[derive(Clone, Copy)]
struct Name(char, char);

const TARGET: Name = Name('v', 'h');
const LEFT: Name = Name('j', 'k');
const RIGHT: Name = Name('f', 'g');

impl Instruction<'_, '_> {
    /// The number of a double.
    fn number(&self, Name(main, odd): Name) -> u32 {
        self.field(odd) << 4 | self.field(main)
    }

    /// Where a single or a double starts among the 64 words of the unit.
    fn first_word(&self, name: Name, width: Width) -> u32 {
        if width == 64 { 2 * self.number(name) } else { self.field(name.0) << 1 | self.field(name.1) }
    }

    /// `width` bits of the unit, counted in such steps from the start of a double.
    fn element(&mut self, number: u32, index: u32, width: Width) -> Value {
        let bit = index * u32::from(width);
        let whole = self.code.get(double(number + bit / 64));
        self.code.graph.extract(whole, (bit % 64) as u8, width)
    }

    fn set_element(&mut self, number: u32, index: u32, width: Width, value: Value) {
        let bit = index * u32::from(width);
        let slot = double(number + bit / 64);
        let old = self.code.get(slot);
        let new = self.code.graph.insert(old, 64, value, (bit % 64) as u8, width);
        self.code.set(slot, new);
    }

    /// How many doubles make up a vector.
    fn size(&self) -> u32 {
        1 + self.field('q')
    }

    /// That of an element, in the forms that have none of 64 bits.
    fn narrow_width(&self) -> Result<Width> {
        require(self.field('z') < 3)?;
        Ok(8 << self.field('z'))
    }

    /// The elements of a vector of `size` doubles, the lowest first.
    fn elements(&mut self, name: Name, size: u32, width: Width) -> Result<Vec<Value>> {
        let number = self.number(name);
        require(number.is_multiple_of(size))?;
        Ok((0..size * u32::from(64 / width)).map(|index| self.element(number, index, width)).collect())
    }

    fn set_elements(&mut self, name: Name, elements: &[Value], width: Width) -> Result {
        let (first, doubles) = (self.number(name), elements.chunks(usize::from(64 / width)));
        require(first.is_multiple_of(doubles.len() as u32))?;
        for (number, elements) in (first..).zip(doubles) {
            let value = self.code.graph.join(elements, width);
            self.code.set(double(number), value);
        }
        Ok(())
    }

    /// The pairs that an operation combines.
    ///
    /// With `p` they are neighbours. With `s` the second is always one element. A form without `j` has
    /// zero for it, and `y` swaps the two.
    fn pairs(&mut self, width: Width) -> Result<Vec<[Value; 2]>> {
        if self.optional(LEFT.0).is_none() {
            let pair = if self.is_set('y') { |each| [Value::ZERO, each] } else { |each| [each, Value::ZERO] };
            return Ok(self.elements(RIGHT, self.size(), width)?.into_iter().map(pair).collect());
        }
        let (left, right) = (self.elements(LEFT, self.size(), width)?, self.right_elements(width)?);
        if self.is_set('p') {
            return Ok([left, right].concat().as_chunks().0.into());
        }
        Ok(left.into_iter().zip(right).map(Into::into).collect())
    }

    fn right_elements(&mut self, width: Width) -> Result<Vec<Value>> {
        if !self.is_set('s') {
            return self.elements(RIGHT, self.size(), width);
        }
        require(matches!(width, 16 | 32))?;
        // The five bits have the element's index above the register's number.
        let (both, registers) = (self.number(RIGHT), u32::from(width / 2));
        let element = self.element(both % registers, both / registers, width);
        Ok(vec![element; self.size() as usize * usize::from(64 / width)])
    }
}
