//! The source `files`: the numbers, orders and names that a file system or the C library picks.

use std::collections::VecDeque;

use surely_ir::BinaryOp;
use surely_machine::{Origin, Quantity, Value, World};
use surely_model::Source;
use surely_term::Domain;

use super::Id;
use crate::guest::Operations;

/// Inode numbers are drawn below this. Each node has a number above it, for when its draw is taken.
const SPARE_INODES: u64 = 0xff00_0000;
/// The random characters of a temporary name.
pub(crate) const TEMPORARY_LENGTH: usize = 6;

/// What each of those can be, as ranges from a first character to a last.
#[derive(Clone, Copy)]
pub(crate) struct Alphabet(&'static [(u8, u8)]);

impl Alphabet {
    pub const GLIBC: Self = Self(&[(b'0', b'9'), (b'A', b'Z'), (b'a', b'z')]);
    pub const MUSL: Self = Self(&[(b'A', b'P'), (b'a', b'p')]);

    fn size(self) -> u64 {
        self.0.iter().map(|(first, last)| u64::from(last - first + 1)).sum()
    }

    /// The character with this number.
    fn character(self, world: &World, digit: Value) -> Value {
        let (mut start, mut shift) = (0, Value::Number(self.0[0].0.into()));
        for &(first, last) in self.0 {
            let is_earlier = world.less(8, digit, u64::from(start));
            shift = world.select(8, is_earlier, shift, Value::Number((first - start).into()));
            start += last - first + 1;
        }
        world.add(8, digit, shift)
    }
}

/// Draws of `files`. Values that must differ are made to by their terms, since luck knows no premises.
#[derive(Clone, Copy)]
pub(crate) struct Chance<'a> {
    pub world: &'a World,
}

impl Chance<'_> {
    /// A number from 0 to `high`.
    fn draw(self, quantity: Quantity, counts: &[u64], width: u8, high: u64) -> Value {
        let is_kernels = matches!(quantity, Quantity::Kernel(_));
        let pinned = |pin| if is_kernels { 0 } else { high.checked_add(1).map_or(pin, |count| pin % count) };
        let domain = Domain { low: 0, high, alignment: 0 };
        self.world.draw_or(Origin::new(Source::Files, quantity).at(counts), width, domain, pinned)
    }

    /// The same, for what differs between kernels or file systems. A pin makes it 0, the usual case.
    pub fn of_kernel(self, word: &'static str, counts: &[u64], width: u8, high: u64) -> Value {
        self.draw(Quantity::Kernel(word), counts, width, high)
    }

    fn is_among(self, value: Value, others: impl IntoIterator<Item = Value>) -> Value {
        self.world.any(others.into_iter().map(|other| self.world.equal(64, value, other)))
    }

    /// A node's inode number: the host's, or else any, but none of those that are taken.
    pub fn inode(self, id: Id, hosts: Option<u64>, taken: impl IntoIterator<Item = Value>) -> Value {
        let wanted = hosts.map(Value::Number).unwrap_or_else(|| {
            let drawn = self.draw(Quantity::Number("inode".into()), &[id.serial()], 32, SPARE_INODES - 2);
            self.world.add(32, drawn, 1)
        });
        self.world.select(64, self.is_among(wanted, taken), Value::Number(SPARE_INODES + id.serial()), wanted)
    }

    /// For each of so many entries, how many of the later ones come before it.
    pub fn places(self, folder: Id, count: usize) -> Vec<Value> {
        let (serial, count) = (folder.serial(), count as u64);
        let place = |entry| self.draw(Quantity::FolderOrder, &[serial, count, entry], 32, count - 1 - entry);
        (0..count).map(place).collect()
    }

    /// The entries' numbers, in the order that their [places](Self::places) give. The first entries go in last,
    /// which keeps it plain to the solver that `.` and `..` each come once.
    pub fn order(self, places: &[Value]) -> Vec<Value> {
        let (world, mut order) = (self.world, VecDeque::new());
        for (entry, &place) in places.iter().enumerate().rev() {
            let entry = Value::Number(entry as u64);
            if let Value::Number(place) = place {
                order.insert(place as usize, entry);
                continue;
            }
            let at = |index: usize| {
                let is = |op| world.binary(op, 32, Value::Number(index as u64), place);
                let old = |index| order.get(index).copied().unwrap_or(entry);
                let rest = world.select(8, is(BinaryOp::Equal), entry, old(index.wrapping_sub(1)));
                world.select(8, is(BinaryOp::Less), old(index), rest)
            };
            order = (0..=order.len()).map(at).collect();
        }
        order.into()
    }

    /// The random characters of a temporary name, given those of all the earlier ones.
    pub fn temporary_name(self, alphabet: Alphabet, earlier: &[Value]) -> [Value; TEMPORARY_LENGTH] {
        let size = alphabet.size();
        // A name that begins with these is spare, and ends in the number of its turn.
        let reserved = [Value::Number(size - 1); 3];
        let (world, turn) = (self.world, (earlier.len() / TEMPORARY_LENGTH) as u64);
        let joined = |bytes: &[Value]| {
            let higher = (1..).zip(&bytes[1..]);
            higher.fold(bytes[0], |low, (at, &byte)| world.concat(byte, low, 8 * at, 8 * at + 8))
        };
        let digits: [Value; TEMPORARY_LENGTH] = std::array::from_fn(|place| {
            self.draw(Quantity::Number("temporary_letter".into()), &[turn, place as u64], 8, size - 1)
        });
        let drawn = digits.map(|digit| alphabet.character(world, digit));
        let is_taken = world.either(
            self.is_among(joined(&drawn), earlier.chunks(TEMPORARY_LENGTH).map(joined)),
            self.is_among(joined(&digits[..reserved.len()]), [joined(&reserved)]),
        );
        std::array::from_fn(|place| {
            let power = size.pow((TEMPORARY_LENGTH - 1 - place) as u32);
            let spare = reserved.get(place).copied().unwrap_or(Value::Number(turn / power % size));
            world.select(8, is_taken, alphabet.character(world, spare), drawn[place])
        })
    }
}
