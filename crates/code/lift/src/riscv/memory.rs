//! Loads, stores, atomic accesses and fences.
//!
//! Linux completes a misaligned access unless it is atomic, so only those are checked.

use surely_ir::BinaryOp::*;
use surely_ir::{Order, Strength};

use super::Instruction;
use super::registers::{RESERVATION, RESERVED, ZERO, float};
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

impl Instruction<'_, '_> {
    pub fn load(&mut self) -> Result {
        let funct3 = self.word.funct3();
        require(funct3 != 0b111)?;
        let bytes = 1 << (funct3 & 0b11);
        let value = self.read(bytes);
        if funct3 < 0b100 { self.set_rd_signed(value, 8 * bytes) } else { self.set_rd(value) }
    }

    pub fn store(&mut self) -> Result {
        require(self.word.funct3() < 0b100)?;
        let value = self.rs2();
        self.write(1 << self.word.funct3(), value)
    }

    pub fn load_float(&mut self) -> Result {
        let bytes = self.word_or_double()?;
        let value = self.read(bytes);
        self.set_float(value, 8 * bytes)
    }

    pub fn store_float(&mut self) -> Result {
        let value = self.code.get(float(self.word.rs2()));
        self.write(self.word_or_double()?, value)
    }

    fn word_or_double(&self) -> Result<u8> {
        require(matches!(self.word.funct3(), 2 | 3))?;
        Ok(1 << self.word.funct3())
    }

    fn read(&mut self, bytes: u8) -> Value {
        let base = self.rs1();
        let address = self.code.graph.offset(base, self.word.immediate());
        self.code.graph.load(address, bytes)
    }

    fn write(&mut self, bytes: u8, value: Value) -> Result {
        let (base, graph) = (self.rs1(), &mut self.code.graph);
        let (address, value) =
            (graph.offset(base, self.word.store_offset()), graph.extract(value, 0, 8 * bytes));
        graph.store(address, bytes, value);
        Ok(())
    }

    /// `fence`, and `fence.i`, which orders no data.
    pub fn fence(&mut self) -> Result {
        const READS: u32 = 0b10;
        const WRITES: u32 = 0b01;
        require(self.word.funct3() <= 1)?;
        let [before, after] = [self.word.bits(25, 24), self.word.bits(21, 20)];
        let is_data_fence = self.word.funct3() == 0;
        let acquires = is_data_fence && before & READS != 0 && after == READS | WRITES;
        let releases = is_data_fence && before == READS | WRITES && after & WRITES != 0;
        let is_tso = self.word.bits(31, 28) != 0;
        self.code.fence(Strength { acquires, releases, is_sequential: acquires && releases && !is_tso })
    }

    pub fn atomic(&mut self) -> Result {
        const STORE_CONDITIONAL: u32 = 0b00011;
        let [acquires, releases] = [26, 25].map(|bit| self.word.bits(bit, bit) == 1);
        let strength = Strength { acquires, releases, is_sequential: acquires && releases };
        let mark = if self.word.funct5() == STORE_CONDITIONAL { Order::Resume } else { Order::Begin };
        self.code.graph.order(mark(strength));
        self.access_atomically()?;
        self.code.graph.order(Order::End);
        Ok(())
    }

    fn access_atomically(&mut self) -> Result {
        let (bytes, address, whole) = (self.word_or_double()?, self.rs1(), self.rs2());
        let (width, graph) = (8 * bytes, &mut self.code.graph);
        graph.fault_if_misaligned(address, bytes.into());
        let (old, operand) = (graph.load(address, bytes), graph.extract(whole, 0, width));
        let new = match self.word.funct5() {
            0b00010 => {
                require(self.word.rs2() == ZERO)?;
                self.code.set(RESERVED, Value::ONE);
                self.code.set(RESERVATION, address);
                return self.set_rd_signed(old, width);
            }
            0b00011 => return self.store_conditional(address, bytes, operand, old),
            0b00001 => operand,
            0b00000 => graph.binary(Add, width, old, operand),
            0b00100 => graph.binary(Xor, width, old, operand),
            0b01000 => graph.binary(Or, width, old, operand),
            0b01100 => graph.binary(And, width, old, operand),
            kind @ (0b10000 | 0b10100 | 0b11000 | 0b11100) => {
                let is_less =
                    graph.binary(if kind & 0b01000 == 0 { SignedLess } else { Less }, width, old, operand);
                let (then, otherwise) = if kind & 0b00100 == 0 { (old, operand) } else { (operand, old) };
                graph.select(is_less, then, otherwise)
            }
            _ => return Err(Unsupported),
        };
        graph.store(address, bytes, new);
        self.set_rd_signed(old, width)
    }

    /// It succeeds whenever its address is reserved, since no other thread has run since that.
    fn store_conditional(&mut self, address: Value, bytes: u8, new: Value, old: Value) -> Result {
        let (is_reserved, reservation) = (self.code.get(RESERVED), self.code.get(RESERVATION));
        let graph = &mut self.code.graph;
        let is_same = graph.binary(Equal, 64, address, reservation);
        let succeeds = graph.and(is_reserved, is_same);
        let (value, fails) = (graph.select(succeeds, new, old), graph.not(succeeds));
        graph.store(address, bytes, value);
        self.code.set(RESERVED, Value::ZERO);
        self.set_rd(fails)
    }
}
