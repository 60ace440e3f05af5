//! The arguments that follow a format, as each processor's ABI passes them.

use surely_image::Machine;
use surely_machine::{Stop, Value};

use crate::guest::Guest;

/// The bytes of the six registers that x86-64 saves for a `va_list`.
const SAVED_ON_X86_64: i64 = 48;

/// How a function gets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variadic {
    Arguments,
    /// In a `va_list`, which is its last argument.
    List,
}

/// The word at an index among those that follow the fixed arguments.
pub fn variadic(guest: &mut Guest, passing: Variadic, fixed: usize, index: usize) -> Result<Value, Stop> {
    if passing == Variadic::Arguments {
        return guest.argument(fixed + index);
    }
    let (world, list) = (guest.world, guest.argument(fixed)?);
    // The words that came in registers were saved, and end at `saved_end`. The rest are on the stack.
    let (bytes_left, saved_end, stack) = match guest.linux.machine() {
        Machine::X86_64 => {
            let saved_end = world.offset(guest.load_word(list, 2)?, SAVED_ON_X86_64);
            (SAVED_ON_X86_64 - int_at(guest, list)?, saved_end, guest.load_word(list, 1)?)
        }
        Machine::AArch64 => {
            (-int_at(guest, world.offset(list, 24))?, guest.load_word(list, 1)?, guest.load_word(list, 0)?)
        }
        Machine::X86 | Machine::Arm | Machine::RiscV64 => (0, list, list),
    };
    let distance = index as i64 * i64::from(world.word()) - bytes_left.max(0);
    guest.load_word(world.offset(if distance < 0 { saved_end } else { stack }, distance), 0)
}

fn int_at(guest: &mut Guest, address: Value) -> Result<i64, Stop> {
    let value = guest.load(address, 4)?;
    guest.int(value).map(i64::from)
}
