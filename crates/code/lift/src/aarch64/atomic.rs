//! Exclusive, ordered and atomic accesses. All must be aligned.

use surely_ir::BinaryOp::*;
use surely_ir::{Order, Strength, UnaryOp, Width};

use super::Instruction;
use super::form::{Form, form};
use super::registers::{EXCLUSIVE, SPECIAL};
use crate::graph::Value;
use crate::pcode::{Result, require};

pub const FORMS: &[Form] = &[
    form("zz 001000 010 11111 b 11111 nnnnn ttttt", "ldxr", |it| it.load_exclusive()),
    form("1x 001000 011 11111 b eeeee nnnnn ttttt", "ldxp", |it| it.load_exclusive()),
    form("zz 001000 000 sssss r 11111 nnnnn ttttt", "stxr", |it| it.store_exclusive()),
    form("1x 001000 001 sssss r eeeee nnnnn ttttt", "stxp", |it| it.store_exclusive()),
    form("zz 001000 110 11111 1 11111 nnnnn ttttt", "ldar", |it| it.load_ordered(true)),
    form("zz 111000 101 11111 1 10000 nnnnn ttttt", "ldapr", |it| it.load_ordered(false)),
    form("zz 001000 100 11111 1 11111 nnnnn ttttt", "stlr", |it| it.store_ordered()),
    form("zz 001000 1b1 sssss r 11111 nnnnn ttttt", "cas", |it| it.compare_and_swap(1)),
    form("0x 001000 0b1 sssss r 11111 nnnnn ttttt", "casp", |it| it.compare_and_swap(2)),
    form("zz 111000 br1 sssss 1 000 00 nnnnn ttttt", "swp", |it| it.exchange(|_, _, _, new| new)),
    form("zz 111000 br1 sssss 0 000 00 nnnnn ttttt", "ldadd", |it| {
        it.exchange(|it, width, old, more| it.binary(Add, width, old, more))
    }),
    form("zz 111000 br1 sssss 0 001 00 nnnnn ttttt", "ldclr", |it| {
        it.exchange(|it, width, old, cleared| {
            let kept = it.code.graph.unary(UnaryOp::Not, width, cleared);
            it.binary(And, width, old, kept)
        })
    }),
    form("zz 111000 br1 sssss 0 01o 00 nnnnn ttttt", "ldeor or ldset", |it| {
        it.exchange(|it, width, old, bits| it.binary(if it.is_set('o') { Or } else { Xor }, width, old, bits))
    }),
    form("zz 111000 br1 sssss 0 1uo 00 nnnnn ttttt", "ldmax or ldmin", |it| {
        it.exchange(|it, width, old, other| it.extreme(width, old, other))
    }),
];

impl Instruction<'_, '_> {
    /// The width of each register's share of the access.
    fn share(&self) -> Width {
        if self.has('z') { 8 << self.field('z') } else { self.width() }
    }

    /// `t`, and `e` if the form has it.
    fn data_registers(&self) -> Vec<u32> {
        ['t', 'e'].into_iter().filter(|letter| self.has(*letter)).map(|letter| self.field(letter)).collect()
    }

    /// The addresses of `count` shares, which fault unless they are aligned as a whole.
    fn aligned_addresses(&mut self, count: usize) -> Vec<Value> {
        let (base, bytes, graph) = (self.base(), i64::from(self.share() / 8), &mut self.code.graph);
        graph.fault_if_misaligned(base, bytes as u64 * count as u64);
        (0..count as i64).map(|index| graph.offset(base, index * bytes)).collect()
    }

    fn load_share(&mut self, address: Value) -> Value {
        let bytes = self.share() / 8;
        self.code.graph.load(address, bytes)
    }

    fn store_share(&mut self, address: Value, value: Value) {
        let bytes = self.share() / 8;
        self.code.graph.store(address, bytes, value);
    }

    /// What `b` and `r` say: whether it acquires, and whether it releases.
    fn strength(&self) -> Strength {
        let [acquires, releases] = ['b', 'r'].map(|letter| self.has(letter) && self.is_set(letter));
        Strength { acquires, releases, is_sequential: acquires && releases }
    }

    fn end_atomic(&mut self) -> Result {
        self.code.graph.order(Order::End);
        Ok(())
    }

    fn load_ordered(&mut self, is_sequential: bool) -> Result {
        self.load_atomically(Strength { acquires: true, releases: false, is_sequential })
    }

    fn load_atomically(&mut self, strength: Strength) -> Result {
        let registers = self.data_registers();
        require(registers.first() != registers.get(1))?;
        self.code.graph.order(Order::Begin(strength));
        for (address, register) in self.aligned_addresses(registers.len()).into_iter().zip(registers) {
            let value = self.load_share(address);
            self.set_general(register, value);
        }
        self.end_atomic()
    }

    fn store_ordered(&mut self) -> Result {
        let (address, value) = (self.aligned_addresses(1)[0], self.general(self.field('t'), self.share()));
        self.code.graph.order(Order::Begin(Strength { acquires: false, ..Strength::FULL }));
        self.store_share(address, value);
        self.end_atomic()
    }

    fn load_exclusive(&mut self) -> Result {
        self.code.set(EXCLUSIVE, Value::ONE);
        self.load_atomically(self.strength())
    }

    /// A store that fails writes back what was there. The register `s` says whether it did.
    fn store_exclusive(&mut self) -> Result {
        let (registers, status) = (self.data_registers(), self.field('s'));
        require(!registers.contains(&status) && (status != self.field('n') || status == SPECIAL))?;
        let (succeeds, strength) = (self.code.get(EXCLUSIVE), self.strength());
        self.code.graph.order(Order::Resume(strength));
        for (address, register) in self.aligned_addresses(registers.len()).into_iter().zip(registers) {
            let (old, new) = (self.load_share(address), self.general(register, self.share()));
            let value = self.select(succeeds, new, old);
            self.store_share(address, value);
        }
        let fails = self.code.graph.not(succeeds);
        self.set_general(status, fails);
        self.code.set(EXCLUSIVE, Value::ZERO);
        self.end_atomic()
    }

    /// Expects the `count` registers from `s` on, which get what was found.
    fn compare_and_swap(&mut self, count: u32) -> Result {
        let (expected, new, width) = (self.field('s'), self.field('t'), self.share());
        require(expected.is_multiple_of(count) && new.is_multiple_of(count))?;
        let (addresses, strength) = (self.aligned_addresses(count as usize), self.strength());
        self.code.graph.order(Order::Begin(strength));
        let found: Vec<_> = addresses.iter().map(|address| self.load_share(*address)).collect();
        let mut matches = Value::ONE;
        for (old, register) in found.iter().zip(expected..) {
            let expected = self.general(register, width);
            let is_equal = self.binary(Equal, width, *old, expected);
            matches = self.code.graph.and(matches, is_equal);
        }
        for ((address, old), index) in addresses.into_iter().zip(found).zip(0..) {
            let new = self.general(new + index, width);
            let value = self.select(matches, new, old);
            self.store_share(address, value);
            self.set_general(expected + index, old);
        }
        self.end_atomic()
    }

    /// Combines memory with `s`, and leaves what it held in `t`.
    fn exchange(&mut self, combine: fn(&mut Self, Width, Value, Value) -> Value) -> Result {
        let (address, width, strength) = (self.aligned_addresses(1)[0], self.share(), self.strength());
        self.code.graph.order(Order::Begin(strength));
        let (old, operand) = (self.load_share(address), self.general(self.field('s'), width));
        let new = combine(self, width, old, operand);
        self.store_share(address, new);
        self.set_general(self.field('t'), old);
        self.end_atomic()
    }
}
