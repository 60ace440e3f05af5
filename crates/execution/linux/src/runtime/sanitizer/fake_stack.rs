//! The frames that AddressSanitizer keeps outside the stack, so that they can stay poisoned after their return.
//!
//! Each class of sizes has a ring of frames, and a flag for each that is in use. Compiled code clears the flag itself,
//! through the pointer in a frame's last word.

use surely_machine::{Access, Address, Base, Content, GRANULE, Stop, Value};

use crate::guest::layout::Order;
use crate::guest::shadow::{self, Poison};
use crate::guest::{Guest, ZERO, fill_holes, unsupported};

const CLASSES: usize = 11;
const LEAST_FRAME: u64 = 64;
/// The bytes of each ring, with the usual limit on the stack. The flags take up one more.
const RING: u64 = 1 << 20;
const SIZE: u64 = (CLASSES as u64 + 1) * RING;

#[derive(Clone, Debug)]
pub(super) struct FakeStack {
    pub base: Base,
    /// For each class, how many frames have been looked at.
    turns: [u64; CLASSES],
}

fn frame_size(class: u8) -> u64 {
    LEAST_FRAME << class
}

impl FakeStack {
    pub fn map(guest: &mut Guest) -> Result<Self, Stop> {
        let placed = guest.linux.layout.mapping(guest.world, &mut guest.space.placed, SIZE, Order::Anonymous);
        let Some(base) = placed else { return unsupported("a sanitizer's fake stack, with so much mapped,") };
        fill_holes(guest);
        guest.map(base, 0..SIZE, Access::DATA, Content::Zero);
        Ok(Self { base, turns: [0; CLASSES] })
    }

    pub fn merge(&mut self, other: &Self) {
        self.turns = std::array::from_fn(|class| self.turns[class].max(other.turns[class]));
    }

    /// A frame of a class, or null if all are in use.
    pub fn allocate(&mut self, guest: &mut Guest, class: u8) -> Result<Value, Stop> {
        let (size, start) = (frame_size(class), Address { base: self.base, offset: 0 });
        let Some(turns) = self.turns.get_mut(usize::from(class)) else { return Ok(ZERO) };
        for turn in *turns..*turns + RING / size {
            let offset = u64::from(class) * RING + turn * size % RING;
            let flag = start.plus(SIZE - RING + offset / LEAST_FRAME);
            let state = guest.read(flag, 1);
            if guest.is_null(state)? {
                *turns = turn + 1;
                guest.write(flag, 1, Value::Number(1));
                guest.write(start.plus(offset + size - GRANULE), 8, flag.into());
                shadow::fill(guest, start.plus(offset), size / GRANULE, 0);
                return Ok(start.plus(offset).into());
            }
        }
        Ok(ZERO)
    }

    pub fn release(&self, guest: &mut Guest, frame: Address, class: u8) -> Result<(), Stop> {
        let flag = guest.load(frame.plus(frame_size(class) - GRANULE).into(), 8)?;
        guest.store(flag, 1, ZERO)?;
        shadow::fill(guest, frame, frame_size(class) / GRANULE, Poison::AfterReturn as u8);
        Ok(())
    }

    /// The start of the frame that holds an address.
    pub fn frame_of(&self, address: Address) -> Option<Address> {
        let class =
            Some(address.offset / RING).filter(|&it| address.base == self.base && it < CLASSES as u64)?;
        Some(Address { offset: address.offset & !(frame_size(class as u8) - 1), ..address })
    }
}
