//! The strings that a process starts with, one of which may hold the input.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use surely_image::Machine;
use surely_machine::{Origin, Quantity, Value};
use surely_model::{Channel, Source};

use crate::Linux;
use crate::guest::{Operations, ZERO};

/// The kernel's limit on one argument, with its terminator.
pub(crate) const LONGEST_ARGUMENT: usize = 128 << 10;

/// The bytes of a string, with its terminator.
pub(super) type Bytes = Vec<Value>;

fn terminated(text: &[u8]) -> Bytes {
    text.iter().chain([&0]).map(|&byte| Value::Number(byte.into())).collect()
}

/// All of the text.
pub(super) struct Strings {
    /// The program's name is the first.
    pub arguments: Vec<Bytes>,
    /// Each variable that the user gives, as `NAME=VALUE`.
    pub variables: Vec<Bytes>,
    /// The program's name again, and the zeros that end the stack.
    pub tail: Bytes,
    /// How many of the arguments' bytes only some inputs have.
    pub optional: u64,
}

impl Strings {
    pub fn of(linux: &Linux) -> Self {
        let (settings, mut optional) = (&linux.settings, 0);
        let argument = |argument: &OsString| match Channel::before_input(argument) {
            Some(prefix) => {
                let input = input_string(linux);
                let sure = input.iter().take_while(|byte| byte.as_number().is_some()).count();
                optional += (input.len() - sure).saturating_sub(1) as u64;
                prefix.iter().map(|&byte| Value::Number(byte.into())).chain(input).collect()
            }
            None => terminated(argument.as_bytes()),
        };
        let name = terminated(settings.program.as_os_str().as_bytes());
        let variable = |(name, value): (&OsString, &OsString)| {
            terminated(&[name.as_bytes(), b"=", value.as_bytes()].concat())
        };
        // A 64-bit kernel runs the programs of 32-bit x86.
        let kernel_word = if settings.image.machine() == Machine::Arm { 4 } else { 8 };
        Self {
            arguments: std::iter::once(name.clone()).chain(settings.arguments.iter().map(argument)).collect(),
            variables: settings.env.iter().map(variable).collect(),
            tail: [name, vec![ZERO; kernel_word]].concat(),
            optional,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Bytes> {
        self.arguments.iter().chain(&self.variables).chain([&self.tail])
    }

    pub fn size(&self) -> u64 {
        self.all().map(|string| string.len() as u64).sum()
    }
}

/// The input as a string. A real run has other strings after its first zero, so what follows that is luck.
fn input_string(linux: &Linux) -> Bytes {
    let (world, script, most) = (linux.world(), linux.script(), linux.script().input.max_size());
    let (mut bytes, mut goes_on) = (Vec::new(), Value::from(true));
    for index in 0..=most {
        let own = if index < most { script.input.padded_byte(world, index) } else { ZERO };
        bytes.push(match goes_on {
            ZERO => break,
            Value::Number(_) => own,
            _ => {
                let byte = Quantity::Byte("uninit.argument".into(), index as u64);
                let beyond = world.draw_any(Origin::new(Source::Uninit, byte), 8);
                world.select(8, goes_on, own, beyond)
            }
        });
        let is_text = world.not_equal(8, own, 0);
        goes_on = world.both(goes_on, is_text);
    }
    bytes
}
