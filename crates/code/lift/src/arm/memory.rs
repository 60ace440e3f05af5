//! Loads and stores of general registers.
//!
//! The fields are the manual's: `n` is the base, `t` and `e` are transferred, `l` loads, `u` adds the
//! offset, `p` does so before the access, and `w` writes the address back.
//!
//! Linux completes a misaligned `ldm`, `stm`, `ldrd` or `strd`, so those are not checked.

use surely_ir::BinaryOp::{Add, Subtract};
use surely_ir::Transfer;

use surely_ir::{Order, Strength};

use super::Instruction;
use super::registers::{EXCLUSIVE, LR, PC, SP, general};
use crate::graph::Value;
use crate::pcode::{Result, require};

impl Instruction<'_, '_> {
    /// Whether a field is set that forms leave out when it always is.
    fn is_set_or_absent(&self, letter: char) -> bool {
        self.optional(letter) != Some(0)
    }

    pub fn loads(&self) -> bool {
        self.is_set_or_absent('l')
    }

    /// The address at the register offset `m` or else at `i` times `scale`. Updates the base.
    pub fn address(&mut self, scale: u32) -> Result<Value> {
        let number = self.field('n');
        let is_before = self.is_set_or_absent('p');
        let base = if number == PC { self.aligned_pc() } else { self.register(number) };
        let offset = match self.optional('m') {
            Some(_) => self.shifted('m'),
            None => self.constant(self.field('i') * scale),
        };
        let op = if self.is_set_or_absent('u') { Add } else { Subtract };
        let moved = self.code.graph.binary(op, 32, base, offset);
        require(number != PC || self.loads() || !self.state.is_thumb())?;
        if !is_before || self.is_set('w') {
            require(![Some(PC), self.optional('t'), self.optional('e')].contains(&Some(number)))?;
            self.code.set(general(number), moved);
        }
        Ok(if is_before { moved } else { base })
    }

    /// Transfers two to the power of `z` bytes, which `s` extends by their sign.
    pub fn single(&mut self, scale: u32) -> Result {
        let (number, bytes, is_signed) = (self.field('t'), 1 << self.field('z'), self.is_set('s'));
        require(bytes <= 4 && (!is_signed || (self.loads() && bytes < 4)))?;
        require(number != SP || bytes == 4 || !self.state.is_thumb())?;
        require(number != PC || (bytes == 4 && (self.loads() || !self.state.is_thumb())))?;
        let address = self.address(scale)?;
        if !self.loads() {
            self.store(address, bytes, number);
            return Ok(());
        }
        let mut value = self.code.graph.load(address, bytes);
        if is_signed {
            value = self.code.graph.sign_extend(value, 8 * bytes, 32);
        }
        let pops = self.field('n') == SP && !self.is_set_or_absent('p');
        self.receive(number, value, pops)
    }

    /// ARM's word or, if `o` is set, byte.
    pub fn word_or_byte(&mut self) -> Result {
        let is_unprivileged_load = !self.is_set('p') && self.is_set('w') && self.loads();
        require(!is_unprivileged_load || self.field('t') != PC)?;
        self.with('z', if self.is_set('o') { 0 } else { 2 }).single(1)
    }

    /// ARM's halfwords, signed bytes and pairs, which `o` and `l` tell apart.
    pub fn extra(&mut self) -> Result {
        match (self.field('o'), self.loads()) {
            (1, _) => self.with('z', 1).single(1),
            (kind @ 2.., true) => self.with('z', kind & 1).with('s', 1).single(1),
            (kind, _) => {
                require(kind != 0 && (self.is_set('p') || !self.is_set('w')))?;
                self.with('l', u32::from(kind == 2)).with_next_register()?.pair(1)
            }
        }
    }

    /// ARM's pairs are an even register and the next.
    pub fn with_next_register(&mut self) -> Result<&mut Self> {
        let first = self.field('t');
        require(first & 1 == 0 && first != LR)?;
        Ok(self.with('e', first + 1))
    }

    pub fn pair(&mut self, scale: u32) -> Result {
        let numbers = [self.field('t'), self.field('e')];
        let overwrites_offset = self.optional('m').is_some_and(|offset| numbers.contains(&offset));
        require(!self.loads() || (numbers[0] != numbers[1] && !overwrites_offset))?;
        let address = self.address(scale)?;
        self.words(address, numbers, false)
    }

    /// Transfers the registers in the list `r`.
    pub fn multiple(&mut self) -> Result {
        let (number, list) = (self.field('n'), self.field('r'));
        require(number != PC && list != 0)?;
        if self.is_set('w') && list >> number & 1 != 0 {
            require(!self.loads() && list.trailing_zeros() == number)?;
        }
        let (base, size) = (self.register(number), 4 * i64::from(list.count_ones()));
        let (lowest, change) = match (self.is_set('u'), self.is_set('p')) {
            (true, is_before) => (4 * i64::from(is_before), size),
            (false, is_before) => (4 * i64::from(!is_before) - size, -size),
        };
        let address = self.code.graph.offset(base, lowest);
        let returns = number == SP || list >> SP & 1 != 0;
        self.words(address, (0..=PC).filter(|each| list >> each & 1 != 0), returns)?;
        if self.is_set('w') {
            let moved = self.code.graph.offset(base, change);
            self.code.set(general(number), moved);
        }
        Ok(())
    }

    /// Thumb's short `ldm` and `stm`, which write back unless they load the base.
    pub fn short_multiple(&mut self) -> Result {
        let loads_base = self.loads() && self.field('r') >> self.field('n') & 1 != 0;
        self.with('u', 1).with('w', u32::from(!loads_base)).multiple()
    }

    /// Thumb's short `push` and `pop`, to which `x` adds the return address.
    pub fn push_or_pop(&mut self) -> Result {
        let pops = self.field('l');
        let list = self.field('r') | self.field('x') << if self.loads() { PC } else { LR };
        self.with('r', list).with('n', SP).with('w', 1).with('u', pops).with('p', 1 - pops).multiple()
    }

    pub fn long_multiple(&mut self) -> Result {
        let list = self.field('r');
        let has = |number: u32| list >> number & 1 != 0;
        require(list.count_ones() > 1 && !has(SP) && (!has(PC) || (self.loads() && !has(LR))))?;
        require(self.field('p') != self.field('u') && !(self.is_set('w') && has(self.field('n'))))?;
        self.multiple()
    }

    pub fn load_exclusive(&mut self, bytes: u8) -> Result {
        require(self.optional('t') != self.optional('e'))?;
        let address = self.exclusive_address(bytes, Value::ONE)?;
        self.code.set(EXCLUSIVE, Value::ONE);
        self.code.graph.order(Order::Begin(Strength::RELAXED));
        if bytes == 8 {
            self.words(address, [self.field('t'), self.field('e')], false)?;
        } else {
            let value = self.code.graph.load(address, bytes);
            self.receive(self.field('t'), value, false)?;
        }
        self.code.graph.order(Order::End);
        Ok(())
    }

    /// It succeeds whenever it follows an exclusive load, since no other thread runs between the two.
    pub fn store_exclusive(&mut self, bytes: u8) -> Result {
        require(!['n', 't', 'e'].map(|letter| self.optional(letter)).contains(&self.optional('d')))?;
        let succeeds = self.code.get(EXCLUSIVE);
        let address = self.exclusive_address(bytes, succeeds)?;
        let (low, high) = (self.operand('t'), self.operand('e'));
        let graph = &mut self.code.graph;
        let new = if bytes == 8 { graph.concat(high, low, 32, 64) } else { graph.extract(low, 0, 8 * bytes) };
        graph.order(Order::Resume(Strength::RELAXED));
        let old = graph.load(address, bytes);
        let value = graph.select(succeeds, new, old);
        graph.store(address, bytes, value);
        graph.order(Order::End);
        let fails = graph.not(succeeds);
        self.code.set(EXCLUSIVE, Value::ZERO);
        self.set_result(fails)
    }

    pub fn clear_exclusive(&mut self) -> Result {
        self.code.set(EXCLUSIVE, Value::ZERO);
        Ok(())
    }

    /// It must be aligned if the access `happens`.
    fn exclusive_address(&mut self, bytes: u8, happens: Value) -> Result<Value> {
        require(self.field('n') != PC)?;
        let address = self.address(4)?;
        let checked = self.code.graph.select(happens, address, Value::ZERO);
        self.code.graph.fault_if_misaligned(checked, bytes.into());
        Ok(address)
    }

    /// Transfers registers to or from consecutive words.
    fn words(&mut self, first: Value, numbers: impl IntoIterator<Item = u32>, returns: bool) -> Result {
        for (number, offset) in numbers.into_iter().zip((0..).step_by(4)) {
            let address = self.code.graph.offset(first, offset);
            if self.loads() {
                let value = self.code.graph.load(address, 4);
                self.receive(number, value, returns)?;
            } else {
                self.store(address, 4, number);
            }
        }
        Ok(())
    }

    fn store(&mut self, address: Value, bytes: u8, number: u32) {
        let whole = self.register(number);
        let value = self.code.graph.extract(whole, 0, 8 * bytes);
        self.code.graph.store(address, bytes, value);
    }

    fn receive(&mut self, number: u32, value: Value, returns: bool) -> Result {
        if number == PC {
            return self.interwork(if returns { Transfer::Return } else { Transfer::Jump }, value);
        }
        self.code.set(general(number), value);
        Ok(())
    }
}
