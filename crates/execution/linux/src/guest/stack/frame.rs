//! The first frame: `argc`, `argv`, `envp`, the auxiliary vector, and the bytes that this points to.

use std::ops::Range;

use surely_machine::{Address, Base, Memory, Origin, Value, World};
use surely_model::Source;
use surely_term::Domain;

use super::GRAIN;
use super::text::Text;
use crate::Linux;
use crate::guest::{Operations, ZERO};
use crate::startup::auxiliary;
use crate::startup::auxiliary::{Entry, Start};

const RANDOM_BYTES: u64 = 16;

/// The offsets of its parts.
pub(crate) struct FirstFrame {
    pub start: u64,
    /// The pointers to the variables that the user gives. The null that ends them comes next.
    pub variables: Range<u64>,
    pub auxiliary: Range<u64>,
    /// The random bytes, after which the platform's name comes.
    pub random: u64,
    pub end: u64,
}

/// The values that a canary can have: glibc clears its lowest byte, and musl does not.
pub(crate) fn canaries(world: &World, is_musl: bool) -> Domain {
    let all = Domain::full(world.width);
    if is_musl { all } else { Domain { high: all.high & !0xff, alignment: 8, ..all } }
}

fn platform_size(linux: &Linux) -> u64 {
    Some(linux.abi.platform.len() as u64).filter(|&length| length > 0).map_or(0, |length| length + 1)
}

impl FirstFrame {
    pub(super) fn new(linux: &Linux, start: u64, process: &Start) -> Self {
        let (word, settings) = (u64::from(linux.world().word()), &linux.settings);
        // `argc`, the program's name and the null.
        let first = start + (settings.arguments.len() as u64 + 3) * word;
        let variables = first..first + settings.env.len() as u64 * word;
        let entries = auxiliary::entries(linux, process).len() as u64;
        let auxiliary = variables.end + word..variables.end + word + 2 * entries * word;
        let tail = RANDOM_BYTES + platform_size(linux);
        let end = start + (auxiliary.end - start + tail).next_multiple_of(GRAIN);
        Self { start, variables, auxiliary, random: end - tail, end }
    }

    /// What the auxiliary vector points to, from an aligned offset on.
    pub(super) fn tail(&self) -> Range<u64> {
        self.random / GRAIN * GRAIN..self.end
    }

    /// The bytes of `argv` and `envp`, which count towards the limit on their text.
    pub(super) fn pointers_size(&self) -> u64 {
        self.variables.end - self.start
    }

    pub(super) fn write(&self, linux: &Linux, memory: &mut Memory, base: Base, text: &Text, process: &Start) {
        let (world, at) = (linux.world(), |offset| Address { base, offset });
        memory.write_bytes(world, at(self.start), &vec![0; (self.end - self.start) as usize]);
        let (random, platform) = (at(self.random), at(self.random + RANDOM_BYTES));
        write_random_bytes(linux, memory, random);
        memory.write_bytes(world, platform, linux.abi.platform.as_bytes());
        let mut pointers = text.pointers();
        let name = pointers.pop().expect("the text ends in the program's name");
        let (arguments, variables) = pointers.split_at(1 + linux.settings.arguments.len());
        let entries = auxiliary::entries(linux, process).into_iter().flat_map(|(key, entry)| {
            let value = match entry {
                Entry::Value(value) => value,
                Entry::Random => random.into(),
                Entry::Platform => platform.into(),
                Entry::Name => name,
            };
            [Value::Number(key), value]
        });
        let (count, end) = ([Value::Number(arguments.len() as u64)], [ZERO]);
        let words = [&count, arguments, &end, variables, &end].concat().into_iter().chain(entries);
        for (offset, value) in (self.start..).step_by(world.word().into()).zip(words) {
            memory.write(world, at(offset), world.word(), value);
        }
    }
}

/// The C library takes the canary from the first word, and glibc the guard of its function pointers from the second.
fn write_random_bytes(linux: &Linux, memory: &mut Memory, start: Address) {
    let world = linux.world();
    let guard =
        |index, width| world.draw_any(Origin::number(Source::Random, "random.guard").at(&[index]), width);
    let canary =
        world.draw(Origin::number(Source::Canary, "canary"), world.width, canaries(world, linux.is_musl));
    let word = u64::from(world.word());
    for index in 0..RANDOM_BYTES / word {
        let value = if index == 0 { canary } else { guard(index, world.width) };
        memory.write(world, start.plus(index * word), world.word(), value);
    }
    if !linux.is_musl {
        // glibc clears this byte only in its own copy.
        memory.write(world, start, 1, guard(0, 8));
    }
}
