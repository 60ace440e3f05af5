//! What glibc's streams keep to themselves. That spares many choices and forks where the length of a text varies.

use surely_image::Machine;
use surely_machine::{Abstraction, Stop, Usage, Value};

use crate::guest::{Guest, Operations};
use crate::kernel::Kernel;

// The words and flags of `FILE`, from `<bits/types/struct_FILE.h>` and libio.
pub(super) const READ_POINTER: u64 = 1;
pub(super) const READ_END: u64 = 2;
const BUFFER_START: u64 = 7;
pub(super) const BUFFER_END: u64 = 8;
const DESCRIPTOR: u64 = 14;
/// The buffer is the program's.
const USER_BUFFER: u64 = 0x1;
const UNBUFFERED: u64 = 0x2;
const NO_WRITES: u64 = 0x8;

/// The flags and the descriptor of a stream that has one, if both are known.
fn flags_and_descriptor(guest: &mut Guest, stream: Value) -> Result<Option<(u64, u32)>, Stop> {
    let descriptor = guest.load_field(stream, DESCRIPTOR * u64::from(guest.world.word()), 4)?.as_number();
    let descriptor = descriptor.map(|number| number as u32).filter(|&number| number as i32 >= 0);
    Ok(guest.load(stream, 4)?.as_number().zip(descriptor))
}

/// The descriptor of a stream that takes bytes, and keeps none of them in the program's memory.
pub(super) fn output_descriptor(guest: &mut Guest, stream: Value) -> Option<u64> {
    let orientation = match guest.linux.machine() {
        Machine::X86 => 104,
        Machine::Arm => 108,
        Machine::X86_64 | Machine::AArch64 | Machine::RiscV64 => 192,
    };
    let is_wide = guest.load_field(stream, orientation, 4).ok()?.as_number()? as i32 > 0;
    let (flags, descriptor) = flags_and_descriptor(guest, stream).ok()??;
    let is_plain = flags & NO_WRITES == 0 && flags & (USER_BUFFER | UNBUFFERED) != USER_BUFFER;
    (is_plain && !is_wide).then_some(descriptor.into())
}

/// Has a look at a stream's buffer refute an abstraction. Some programs do look, as gnulib's `fpending` does.
pub(super) fn hide_buffer(guest: &mut Guest, stream: Value, abstraction: Abstraction) -> Result<(), Stop> {
    let (start, word) = (guest.address(stream, Usage::Read)?, u64::from(guest.world.word()));
    let pointers = start.offset + READ_POINTER * word..start.offset + (BUFFER_END + 1) * word;
    if guest.load(stream, 4)?.as_number().is_none_or(|flags| flags & UNBUFFERED == 0) {
        guest.machine.memory.mark_private(start.base, pointers, abstraction);
    }
    Ok(())
}

/// At the start of `_IO_file_read`. Nothing looks at the library's own buffer beyond the bytes that were read.
pub fn before_fill(guest: &mut Guest, kernel: &mut Kernel) -> Result<(), Stop> {
    let (stream, to) = (guest.argument(0)?, guest.argument(1)?);
    if let Some((flags, descriptor)) = flags_and_descriptor(guest, stream)? {
        let is_own = flags & USER_BUFFER == 0 && guest.load_word(stream, BUFFER_START)? == to;
        kernel.descriptors.change(descriptor, |opening| opening.hidden_buffer = is_own.then_some(to));
    }
    Ok(())
}

/// At the start of `_IO_file_sync`. The last that `exit` does is to hand back unread input, and nothing looks at how
/// that went. So no path need fork on whether there is any.
pub fn before_sync(guest: &mut Guest) -> Result<(), Stop> {
    let (world, stream) = (guest.world, guest.argument(0)?);
    let end = guest.load_word(stream, READ_END)?;
    if world.subtract(world.width, end, guest.load_word(stream, READ_POINTER)?).as_number().is_none()
        && flags_and_descriptor(guest, stream)?.is_some_and(|(flags, _)| flags & NO_WRITES != 0)
        && guest.is_serving(&["exit"])
    {
        guest.store(
            world.offset(stream, (READ_POINTER * u64::from(world.word())) as i64),
            world.word(),
            end,
        )?;
    }
    Ok(())
}
