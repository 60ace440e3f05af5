//! The strings that a process starts with, one of which may hold the input.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use surely_ir::BinaryOp;
use surely_machine::Value;
use surely_problem::Channel;
use surely_term::Domain;

use crate::{Linux, Luck};

/// The kernel's limit on one argument, with its terminator.
pub(crate) const LONGEST_ARGUMENT: usize = 128 << 10;

/// The bytes of a string, with its terminator.
pub(crate) type Bytes = Vec<Value>;

pub(crate) fn terminated(text: &[u8]) -> Bytes {
    text.iter().chain([&0]).map(|&byte| Value::Number(byte.into())).collect()
}

impl Linux {
    /// The program's name and its arguments.
    pub(crate) fn arguments(&self) -> Vec<Bytes> {
        let argument = |argument: &OsStr| match Channel::before_input(argument) {
            Some(prefix) => {
                prefix.iter().map(|&byte| Value::Number(byte.into())).chain(self.input_string()).collect()
            }
            None => terminated(argument.as_bytes()),
        };
        let name = terminated(self.settings.program.as_os_str().as_bytes());
        std::iter::once(name).chain(self.settings.arguments.iter().map(|it| argument(it))).collect()
    }

    /// Each variable that the user gives, as `NAME=VALUE`.
    pub(crate) fn variables(&self) -> Vec<Bytes> {
        let pairs = self.settings.env.iter();
        pairs.map(|(name, value)| terminated(&[name.as_bytes(), b"=", value.as_bytes()].concat())).collect()
    }

    /// The input as a string. A real run has other strings after its first zero, so what follows that is luck.
    fn input_string(&self) -> Bytes {
        let (world, script) = (self.world(), self.script());
        let uninit = self.settings.stances.source(Luck::Uninit);
        let (mut bytes, mut goes_on) = (Vec::new(), Value::from(true));
        for index in 0..=script.input_length() {
            let own = if index < script.input_length() {
                script.padded_input_byte(world, index)
            } else {
                Value::Number(0)
            };
            bytes.push(match goes_on {
                Value::Number(0) => break,
                Value::Number(_) => own,
                _ => {
                    let beyond =
                        world.draw(uninit, || format!("uninit.argument[{index}]"), 8, Domain::full(8));
                    world.select(8, goes_on, own, beyond)
                }
            });
            let is_text = world.binary(BinaryOp::NotEqual, 8, own, Value::Number(0));
            goes_on = world.binary(BinaryOp::And, 1, goes_on, is_text);
        }
        bytes
    }
}
