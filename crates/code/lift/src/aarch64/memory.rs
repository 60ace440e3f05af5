//! Loads and stores of one register or two, which are vector registers if `v` is set.

use surely_ir::BinaryOp::Add;
use surely_ir::Width;

use super::Instruction;
use super::form::{Form, form};
use super::registers::{SPECIAL, half};
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

pub const FORMS: &[Form] = &[
    form("11 111 0 01 10 ............ ..... .....", "prfm", |_| Ok(())),
    form("11 111 0 00 10 0 ......... 00 ..... .....", "prfum", |_| Ok(())),
    form("11 111 0 00 10 1 ..... .1. . 10 ..... .....", "prfm", |_| Ok(())),
    form("11 011 0 00 ................... .....", "prfm", |_| Ok(())),
    form("zz 111 v 01 oo iiiiiiiiiiii nnnnn ttttt", "ldr or str", |it| it.access_scaled()),
    form("zz 111 v 00 oo 0 iiiiiiiii 00 nnnnn ttttt", "ldur or stur", |it| it.access_unscaled()),
    form("zz 111 0 00 oo 0 iiiiiiiii 10 nnnnn ttttt", "ldtr or sttr", |it| it.access_unscaled()),
    form("zz 111 v 00 oo 0 iiiiiiiii p w nnnnn ttttt", "ldr or str", |it| it.access_advancing()),
    form("zz 111 v 00 oo 1 mmmmm yyy s 10 nnnnn ttttt", "ldr or str", |it| it.access_indexed()),
    form("zz 011 v 00 iiiiiiiiiiiiiiiiiii ttttt", "ldr", |it| it.load_literal()),
    form("zz 101 v 0 p w l iiiiiii eeeee nnnnn ttttt", "ldp or stp", |it| it.access_pair()),
];

/// What an instruction does with each of its registers.
#[derive(Clone, Copy)]
struct Access {
    bytes: u8,
    is_load: bool,
    /// The width up to which a load extends the sign.
    signed: Option<Width>,
}

impl Instruction<'_, '_> {
    /// The access of an instruction with one register.
    fn single(&self) -> Result<Access> {
        let (size, kind) = (self.field('z'), self.field('o'));
        let plain = Access { bytes: 1 << size, is_load: kind & 1 == 1, signed: None };
        Ok(match (self.is_set('v'), kind, size) {
            (_, 0 | 1, _) => plain,
            (true, _, 0) => Access { bytes: 16, ..plain },
            (false, 2, 0..=2) => Access { is_load: true, signed: Some(64), ..plain },
            (false, 3, 0..=1) => Access { signed: Some(32), ..plain },
            _ => return Err(Unsupported),
        })
    }

    fn transfer(&mut self, Access { bytes, is_load, signed }: Access, letter: char, address: Value) {
        let register = self.field(letter);
        match (self.is_set('v'), is_load) {
            (false, true) => {
                let value = self.code.graph.load(address, bytes);
                let value = signed.map_or(value, |width| self.extend(value, 8 * bytes, width, true));
                self.set_general(register, value);
            }
            (false, false) => {
                let value = self.general(register, 8 * bytes);
                self.code.graph.store(address, bytes, value);
            }
            (true, true) => {
                self.set_vector(register, [Value::ZERO; 2]);
                for index in 0..bytes.div_ceil(8) {
                    let address = self.code.graph.offset(address, (8 * index).into());
                    let value = self.code.graph.load(address, bytes.min(8));
                    self.code.set(half(register, index), value);
                }
            }
            (true, false) => {
                for index in 0..bytes.div_ceil(8) {
                    let address = self.code.graph.offset(address, (8 * index).into());
                    let value = self.lane(register, 8 * bytes.min(8), index);
                    self.code.graph.store(address, bytes.min(8), value);
                }
            }
        }
    }

    fn access_at(&mut self, access: Access, offset: i64) -> Result {
        let base = self.base();
        let address = self.code.graph.offset(base, offset);
        self.transfer(access, 't', address);
        Ok(())
    }

    fn access_scaled(&mut self) -> Result {
        let access = self.single()?;
        self.access_at(access, i64::from(self.field('i')) * i64::from(access.bytes))
    }

    fn access_unscaled(&mut self) -> Result {
        self.access_at(self.single()?, self.signed('i'))
    }

    fn access_advancing(&mut self) -> Result {
        require(self.is_set('w'))?;
        let (access, address) = (self.single()?, self.advance(self.signed('i'))?);
        self.transfer(access, 't', address);
        Ok(())
    }

    /// The address to access. If `w` is set the base moves by `offset`: beforehand only if `p` is set too.
    fn advance(&mut self, offset: i64) -> Result<Value> {
        let (base, register) = (self.base(), self.field('n'));
        let moved = self.code.graph.offset(base, offset);
        if !self.is_set('w') {
            return Ok(moved);
        }
        let is_transferred =
            ['t', 'e'].into_iter().any(|data| self.has(data) && self.field(data) == register);
        require(self.is_set('v') || register == SPECIAL || !is_transferred)?;
        self.set_pointer('n', moved)?;
        Ok(if self.is_set('p') { moved } else { base })
    }

    fn access_indexed(&mut self) -> Result {
        require(self.field('y') & 2 != 0)?;
        let access = self.single()?;
        let (base, index) = (self.base(), self.extended(self.field('s') * access.bytes.ilog2(), 64));
        let address = self.binary(Add, 64, base, index);
        self.transfer(access, 't', address);
        Ok(())
    }

    fn load_literal(&mut self) -> Result {
        let (bytes, signed) = match (self.field('z'), self.is_set('v')) {
            (2, false) => (4, Some(64)),
            (size @ 0..=2, _) => (4 << size, None),
            _ => return Err(Unsupported),
        };
        let address = self.here(self.distance());
        self.transfer(Access { bytes, is_load: true, signed }, 't', address);
        Ok(())
    }

    /// The second register is `e`.
    fn access_pair(&mut self) -> Result {
        let is_load = self.is_set('l');
        require(!is_load || self.field('t') != self.field('e'))?;
        let (bytes, signed) = match (self.field('z'), self.is_set('v')) {
            (size @ 0..=2, true) => (4 << size, None),
            (0, false) => (4, None),
            (1, false) if is_load && (self.is_set('p') || self.is_set('w')) => (4, Some(64)),
            (2, false) => (8, None),
            _ => return Err(Unsupported),
        };
        let first = self.advance(self.signed('i') * i64::from(bytes))?;
        let second = self.code.graph.offset(first, bytes.into());
        self.transfer(Access { bytes, is_load, signed }, 't', first);
        self.transfer(Access { bytes, is_load, signed }, 'e', second);
        Ok(())
    }
}
