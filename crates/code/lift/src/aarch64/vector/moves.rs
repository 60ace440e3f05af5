//! Constants, and moves of lanes within and between registers.
//!
//! Where `e` chooses an element, its lowest set bit gives the width, and the bits above that the index.

use surely_ir::BinaryOp::*;
use surely_ir::Width;

use crate::aarch64::Instruction;
use crate::aarch64::form::{Form, form};
use crate::arm_family::expand_vector;
use crate::graph::Value;
use crate::pcode::{Result, require};

pub const FORMS: &[Form] = &[
    form("0qo 0111100000 iii cccc 01 iiiii ddddd", "movi, mvni, orr, bic or fmov", |it| it.with_immediate()),
    form("0q0 k1110000 eeeee 0 0000 1 nnnnn ddddd", "dup", |it| it.duplicate_element()),
    form("0q0 01110000 eeeee 0 0001 1 nnnnn ddddd", "dup", |it| it.duplicate_general()),
    form("010 01110000 eeeee 0 0011 1 nnnnn ddddd", "ins", |it| it.insert_general()),
    form("011 01110000 eeeee 0 iiii 1 nnnnn ddddd", "ins", |it| it.insert_element()),
    form("0x0 01110000 eeeee 0 01u1 1 nnnnn ddddd", "smov or umov", |it| it.move_to_general()),
    form("0q1 01110 000 mmmmm 0 iiii 0 nnnnn ddddd", "ext", |it| it.slide()),
    form("0q0 01110 000 mmmmm 0 ll o 00 nnnnn ddddd", "tbl or tbx", |it| it.look_up_bytes()),
    form("0q0 01110 zz0 mmmmm 0 p 01 10 nnnnn ddddd", "uzp", |it| {
        it.permute(|index, part, _| 2 * index + part)
    }),
    form("0q0 01110 zz0 mmmmm 0 p 10 10 nnnnn ddddd", "trn", |it| {
        it.permute(|index, part, count| index % 2 * count + index / 2 * 2 + part)
    }),
    form("0q0 01110 zz0 mmmmm 0 p 11 10 nnnnn ddddd", "zip", |it| {
        it.permute(|index, part, count| index % 2 * count + index / 2 + part * count / 2)
    }),
    form("0q0 01110 zz 10000 00000 10 nnnnn ddddd", "rev64", |it| it.reverse_lanes(it.lane_width(), 64)),
    form("0q1 01110 zz 10000 00000 10 nnnnn ddddd", "rev32", |it| it.reverse_lanes(it.lane_width(), 32)),
    form("0q0 01110 zz 10000 00001 10 nnnnn ddddd", "rev16", |it| it.reverse_lanes(it.lane_width(), 16)),
    form("0q1 01110 01 10000 00101 10 nnnnn ddddd", "rbit", |it| it.reverse_lanes(1, 8)),
    form("000 11110 00 1 00 110 000000 nnnnn ddddd", "fmov", |it| it.float_to_general(32, 0)),
    form("100 11110 01 1 00 110 000000 nnnnn ddddd", "fmov", |it| it.float_to_general(64, 0)),
    form("100 11110 10 1 01 110 000000 nnnnn ddddd", "fmov", |it| it.float_to_general(64, 1)),
    form("000 11110 00 1 00 111 000000 nnnnn ddddd", "fmov", |it| it.general_to_float(32)),
    form("100 11110 01 1 00 111 000000 nnnnn ddddd", "fmov", |it| it.general_to_float(64)),
    form("100 11110 10 1 01 111 000000 nnnnn ddddd", "fmov", |it| it.insert_general_at(64, 1)),
];

impl Instruction<'_, '_> {
    /// The field `c` says how the byte `i` fills a lane, and whether it is combined with `d`.
    fn with_immediate(&mut self) -> Result {
        let (kind, byte, is_other) = (self.field('c'), u64::from(self.field('i')), self.is_set('o'));
        require(kind < 15 || !is_other || self.is_set('q'))?;
        let pattern = self.constant(expand_vector(kind, is_other, byte));
        let mut halves = vec![pattern; self.halves().into()];
        if kind < 12 && kind & 1 == 1 {
            let (op, before) = (if is_other { And } else { Or }, self.lanes('d', self.bits()));
            halves = before.into_iter().map(|half| self.binary(op, 64, half, pattern)).collect();
        }
        self.set_lanes(64, &halves)
    }

    /// Its width and its index.
    fn element(&self) -> Result<(Width, u8)> {
        let size = self.field('e').trailing_zeros();
        require(size < 4)?;
        Ok((8 << size, (self.field('e') >> (size + 1)) as u8))
    }

    fn duplicate(&mut self, width: Width, value: Value) -> Result {
        self.set_lanes(width, &vec![value; self.shape_of(width)?.count.into()])
    }

    fn duplicate_element(&mut self) -> Result {
        let (width, index) = self.element()?;
        let value = self.lane(self.field('n'), width, index);
        self.duplicate(width, value)
    }

    fn duplicate_general(&mut self) -> Result {
        let (width, _) = self.element()?;
        let value = self.general(self.field('n'), width);
        self.duplicate(width, value)
    }

    fn insert_general(&mut self) -> Result {
        let (width, index) = self.element()?;
        self.insert_general_at(width, index)
    }

    fn insert_general_at(&mut self, width: Width, index: u8) -> Result {
        let value = self.general(self.field('n'), width);
        self.set_lane(self.field('d'), width, index, value);
        Ok(())
    }

    /// The element of `n` is the one that holds the byte `i`.
    fn insert_element(&mut self) -> Result {
        let (width, index) = self.element()?;
        let value = self.lane(self.field('n'), width, self.field('i') as u8 / (width / 8));
        self.set_lane(self.field('d'), width, index, value);
        Ok(())
    }

    fn move_to_general(&mut self) -> Result {
        let (width, index) = self.element()?;
        require(if self.is_signed() { width < self.width() } else { self.is_set('x') == (width == 64) })?;
        let value = self.lane(self.field('n'), width, index);
        let value = self.extend(value, width, self.width(), self.is_signed());
        self.set_result(value)
    }

    fn float_to_general(&mut self, width: Width, index: u8) -> Result {
        let value = self.lane(self.field('n'), width, index);
        self.set_result(value)
    }

    fn general_to_float(&mut self, width: Width) -> Result {
        let value = self.general(self.field('n'), width);
        self.set_lanes(width, &[value])
    }

    /// A vector's worth of `m:n`, from the byte `i` on.
    fn slide(&mut self) -> Result {
        let (shape, skip) = (self.bits(), 8 * i64::from(self.field('i')));
        require(skip < 64 * i64::from(shape.count))?;
        let both = [self.lanes('n', shape), self.lanes('m', shape)].concat();
        let halves = [0, 64].map(|low| self.code.graph.window(&both, low + skip));
        self.set_lanes(64, &halves[..shape.count.into()])
    }

    /// Each byte of `m` is an index into `l + 1` registers from `n` on. Beyond them is zero, or if `o` is
    /// set what `d` had.
    fn look_up_bytes(&mut self) -> Result {
        let (shape, first) = (self.shape()?, self.field('n'));
        let table: Vec<_> =
            (first..=first + self.field('l')).flat_map(|register| self.vector(register)).collect();
        let pairs = self.lanes('m', shape).into_iter().zip(self.lanes('d', shape));
        let look_up = |(index, old)| {
            let (row, column) = (self.extract(index, 3, 5), self.extract(index, 0, 3));
            let word = table.iter().zip(0..).fold(Value::ZERO, |other, (word, number)| {
                let is_chosen = self.with_constant(Equal, 8, row, number);
                self.select(is_chosen, *word, other)
            });
            let skip = self.with_constant(ShiftLeft, 8, column, 3);
            let word = self.binary(ShiftRight, 64, word, skip);
            let byte = self.extract(word, 0, 8);
            let is_within = self.with_constant(Less, 8, row, table.len() as u64);
            if self.is_set('o') { self.select(is_within, byte, old) } else { byte }
        };
        let bytes: Vec<_> = pairs.map(look_up).collect();
        self.set_lanes(8, &bytes)
    }

    /// Given a lane of `d`, the field `p` and the number of lanes, `source` gives a lane of `m:n`.
    fn permute(&mut self, source: fn(usize, usize, usize) -> usize) -> Result {
        let shape = self.shape()?;
        let both = [self.lanes('n', shape), self.lanes('m', shape)].concat();
        let (part, count) = (self.field('p') as usize, shape.count.into());
        let lanes: Vec<_> = (0..count).map(|index| both[source(index, part, count)]).collect();
        self.set_lanes(shape.width, &lanes)
    }

    fn reverse_lanes(&mut self, part: Width, container: Width) -> Result {
        require(part < container)?;
        self.map(self.bits(), |it, width, n| it.reversed(n, width, part, container))
    }
}
