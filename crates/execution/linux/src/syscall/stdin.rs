//! The source `stdin`: whether standard input is a pipe or a regular file.
//!
//! It stays open until a call would do something else to each. A call that only answers differently returns a term.

use surely_machine::{Origin, Stop, Value};
use surely_model::{Channel, Source};
use surely_term::Domain;

use super::Errno;
use crate::task::Task;
use crate::vfs::{Data, Id, Kind};

impl Task<'_, '_> {
    fn is_input_a_file(&self) -> Value {
        self.world.draw(Origin::number(Source::Stdin, "stdin_is_file"), 1, Domain::full(1))
    }

    /// One value if standard input is a file, and another if it is a pipe.
    pub(super) fn file_or_pipe(&self, width: u8, file: Value, pipe: Value) -> Value {
        self.world.select(width, self.is_input_a_file(), file, pipe)
    }

    /// The result of a call that succeeds only if standard input can seek.
    pub(super) fn if_input_seeks(&self, result: Value) -> Value {
        self.file_or_pipe(self.world.width, result, self.error_result(Errno::NotSeekable))
    }

    /// What standard input holds as a file.
    pub(super) fn input_data(&self) -> Data {
        if self.linux.settings.channel == Channel::StandardInput { Data::Input } else { Data::Written(0) }
    }

    /// If a node is standard input, forks on what it is. Afterwards it is a file, or else surely a pipe.
    pub(super) fn settle(&mut self, id: Id) -> Result<(), Stop> {
        if id == Id::INPUT
            && let Kind::Input(read) = self.node(id).kind
            && self.machine.decide(self.engine, self.is_input_a_file())?
        {
            let (data, flags) = (self.input_data(), self.implied_open_flags());
            let device = self.linux.settings.given.temporary_device;
            self.change_node(id, |node| (node.kind, node.device) = (Kind::File(data), device));
            self.process.shape.descriptors.change_all(id, |opening| {
                (opening.position, opening.flags) = (Value::Number(read), opening.flags | flags);
            });
        }
        Ok(())
    }
}
