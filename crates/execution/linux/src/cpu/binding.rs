//! glibc's lazy binding on x86-64, which rounds the stack pointer down to 64 bytes for `xsave`.
//!
//! That would fork every path four ways at its first call of each function. Nothing outlives the binder's
//! frame, so it is rounded to 16 bytes instead, which the stack's alignment settles.

use memchr::memmem;
use surely_image::{Image, Machine};

use crate::guest::{Guest, Operations};

/// `mov rbx, rsp`.
const SAVE: [u8; 3] = [0x48, 0x89, 0xe3];
/// `and rsp, -64`.
const ROUND: [u8; 4] = [0x48, 0x83, 0xe4, 0xc0];

/// The addresses at which a file does so, if it is glibc's loader.
pub(crate) fn realignments(image: &Image) -> Vec<u64> {
    if image.machine() != Machine::X86_64 || image.symbols_named("_rtld_global_ro").is_empty() {
        return Vec::new();
    }
    let both = [&SAVE[..], &ROUND].concat();
    let code = image.segments().iter().filter(|segment| segment.executable);
    code.flat_map(|segment| {
        memmem::find_iter(image.contents(segment), &both).map(|at| segment.address + (at + SAVE.len()) as u64)
    })
    .collect()
}

/// In place of the instruction at one of those addresses.
pub fn skip_realignment(guest: &mut Guest) {
    let pointer = guest.linux.registers.stack_pointer;
    let rounded = guest.world.and(64, guest.machine.get(pointer), !15);
    guest.machine.set(pointer, rounded);
    guest.machine.jump(guest.machine.pc().plus(ROUND.len() as u64));
}
