//! A folder's entries in an order that is luck, and the records that `getdents64` makes of them.

use surely_machine::{Value, World};

use crate::guest::{Operations, ZERO};

/// The inode, the next record's position, this one's length, and the type.
const HEADER: u64 = 8 + 8 + 2 + 1;
/// Where a record has its length.
pub(crate) const LENGTH_AT: u64 = 16;

#[derive(Debug, PartialEq)]
pub(crate) struct Listed {
    pub records: Vec<Record>,
    /// For each record, how many of the later ones come before it.
    pub places: Vec<Value>,
    /// For each position, the number of its record.
    pub order: Vec<Value>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Record {
    pub name: Vec<Value>,
    pub inode: Value,
    pub type_code: u16,
}

impl Record {
    pub fn length(&self) -> u64 {
        (HEADER + self.name.len() as u64 + 1).next_multiple_of(8)
    }
}

impl Listed {
    /// A field of the record that has this number.
    fn field(&self, world: &World, number: Value, size: u8, field: impl Fn(&Record) -> Value) -> Value {
        if let Value::Number(number) = number {
            return field(&self.records[number as usize]);
        }
        let first = field(&self.records[0]);
        let others = (0..).zip(self.records.iter().map(field)).filter(|&(_, value)| value != first);
        others.fold(first, |otherwise, (index, value)| {
            let is_this = world.equal(8, number, index);
            world.select(8 * size, is_this, value, otherwise)
        })
    }

    pub fn length(&self, world: &World, number: Value) -> Value {
        self.field(world, number, 2, |record| Value::Number(record.length()))
    }

    /// The offset, size and value of its inode, type and name, in a record of this length. Padding is left out.
    pub fn fields(&self, world: &World, number: Value, length: u64) -> Vec<(u64, u8, Value)> {
        let longest = self.records.iter().map(|record| record.name.len() as u64).max().unwrap_or(0);
        let name = (0..(longest + 1).min(length - HEADER)).map(|at| {
            let character = |record: &Record| record.name.get(at as usize).copied().unwrap_or(ZERO);
            (HEADER + at, 1, self.field(world, number, 1, character))
        });
        let inode = self.field(world, number, 8, |record| record.inode);
        let type_code = self.field(world, number, 1, |record| Value::Number(record.type_code.into()));
        [(0, 8, inode), (HEADER - 1, 1, type_code)].into_iter().chain(name).collect()
    }
}
