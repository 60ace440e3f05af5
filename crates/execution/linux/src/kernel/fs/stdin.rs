//! The source `stdin`: whether standard input is a pipe or a regular file.
//!
//! It stays open until a call would do something else to each. A call that only answers differently returns a term.

use surely_machine::{Origin, Stop, Value};
use surely_model::{Channel, Source};

use super::implied_open_flags;
use crate::guest::{Guest, Operations};
use crate::kernel::vfs::{Data, Id, Kind};
use crate::kernel::{Errno, Kernel, error_result};

fn is_input_a_file(kernel: &Kernel) -> Value {
    kernel.world.draw_any(Origin::number(Source::Stdin, "stdin_is_file"), 1)
}

/// One value if standard input is a file, and another if it is a pipe.
pub fn file_or_pipe(kernel: &Kernel, width: u8, file: Value, pipe: Value) -> Value {
    kernel.world.select(width, is_input_a_file(kernel), file, pipe)
}

/// The result of a call that succeeds only if standard input can seek.
pub fn if_input_seeks(kernel: &Kernel, result: Value) -> Value {
    file_or_pipe(kernel, kernel.world.width, result, error_result(kernel, Errno::NotSeekable))
}

/// What standard input holds as a file.
pub fn input_data(kernel: &Kernel) -> Data {
    if kernel.linux.settings.channel == Channel::StandardInput { Data::Input } else { Data::Written(0) }
}

/// If a node is standard input, forks on what it is. Afterwards it is a file, or else surely a pipe.
pub fn settle_input(guest: &mut Guest, kernel: &mut Kernel, id: Id) -> Result<(), Stop> {
    if id == Id::INPUT
        && let Kind::Input(read) = kernel.node(id).kind
        && guest.decide(is_input_a_file(kernel))?
    {
        let (data, flags) = (input_data(kernel), implied_open_flags(kernel));
        let device = guest.linux.settings.given.temporary_device;
        kernel.change_node(id, |node| (node.kind, node.device) = (Kind::File(data), device));
        kernel.descriptors.change_all(id, |opening| {
            (opening.position, opening.flags) = (read, opening.flags | flags);
        });
    }
    Ok(())
}
