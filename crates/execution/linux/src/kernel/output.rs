//! Standard output, of which a path keeps only what can still complete a `print:` goal.

use std::collections::BTreeMap;
use std::sync::Arc;

use imbl::Vector;
use surely_machine::{Abstraction, Address, Outcome, Stop, Value, World, refutation};
use surely_script::RunEvent;

use super::vfs::{Kind, Opening, flag};
use super::{Call, Kernel, Sysno};
use crate::guest::{Ending, Guest, Handled, Operations, ZERO, unsupported};

const YES: Value = Value::Number(1);
/// The most bytes of one write that are searched for a text.
const MOST_SEARCHED: u64 = 16 << 20;
/// A write whose length varies, and may be more than this, forks on its length.
const MOST_VARYING: u64 = 16 << 10;

/// So many bytes of standard error are kept.
const LAST_WORDS: usize = 2048;

/// Part of a write.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub address: Address,
    pub length: Value,
}

/// For each length, the runs whose output ends in that much of a text. Lengths with no runs are left out.
#[derive(Clone, Debug, Default, PartialEq)]
struct Tail(Vec<(usize, Value)>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    /// One for each text, once something has been written.
    tails: Vec<Tail>,
    /// Everything, if that was asked for.
    pub transcript: Option<Vector<Value>>,
    /// The end of what one of the runs has written to standard error, if history is kept.
    pub last_words: Arc<[u8]>,
    /// Whether some text has been left out of the standard streams, since nothing reads them.
    pub is_unformatted: bool,
    /// Whether the program has given `printf` conversions of its own, which must then be run.
    pub has_conversions: bool,
}

impl Tail {
    /// Takes one more byte, and returns the runs in which it completes the text.
    fn push(&mut self, world: &World, text: &[u8], byte: Value) -> Value {
        self.0.push((0, YES));
        let mut complete = ZERO;
        self.0.retain_mut(|(length, runs)| {
            *runs = world.both(*runs, world.is(byte, text[*length]));
            *length += 1;
            if *length == text.len() {
                complete = *runs;
            }
            *runs != ZERO && *length < text.len()
        });
        complete
    }

    /// Stays as it is where `selector` holds, and becomes `other` elsewhere.
    fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        let mut sides: BTreeMap<usize, [Value; 2]> = BTreeMap::new();
        for (side, tail) in [&*self, other].into_iter().enumerate() {
            for &(length, runs) in &tail.0 {
                sides.entry(length).or_insert([ZERO; 2])[side] = runs;
            }
        }
        let merge =
            |(length, [ours, theirs]): (_, [Value; 2])| (length, world.select(1, selector, ours, theirs));
        self.0 = sides.into_iter().map(merge).filter(|&(_, runs)| runs != ZERO).collect();
    }

    /// Takes the first `length` of some bytes, and returns the runs in which they complete the text.
    fn extend(
        &mut self,
        world: &World,
        text: &[u8],
        bytes: impl Iterator<Item = Value>,
        length: Value,
    ) -> Value {
        let (mut running, mut complete) = (self.clone(), ZERO);
        for (index, byte) in (0..).zip(bytes) {
            let is_written = world.less(world.width, index, length);
            complete = world.either(complete, world.both(is_written, running.push(world, text, byte)));
            match is_written {
                YES => self.0.clone_from(&running.0),
                _ => self.merge(world, &running, world.not(is_written)),
            }
        }
        complete
    }
}

impl Output {
    /// Whether the two go on alike.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.tails, self.is_unformatted, self.has_conversions)
            == (&other.tails, other.is_unformatted, other.has_conversions)
    }

    pub fn merge(&mut self, world: &World, other: &Self, selector: Value) {
        self.tails.resize(self.tails.len().max(other.tails.len()), Tail::default());
        for (index, tail) in self.tails.iter_mut().enumerate() {
            tail.merge(world, other.tails.get(index).unwrap_or(&Tail::default()), selector);
        }
        // No one transcript would be right for both.
        self.transcript = None;
        self.is_unformatted |= other.is_unformatted;
        self.has_conversions |= other.has_conversions;
    }
}

/// Whether a descriptor is one of the standard two, and nothing looks at what is written to it.
pub fn is_unread(kernel: &Kernel, descriptor: u64) -> bool {
    let opening =
        matches!(descriptor, 1 | 2).then(|| kernel.descriptors.get(descriptor as u32).ok()?).flatten();
    let is_drained = |it: &Opening| {
        matches!(kernel.node(it.node).kind, Kind::Output) && it.can_write() && !it.has(flag::NONBLOCK)
    };
    opening.is_some_and(is_drained)
        && kernel.output.transcript.is_none()
        && kernel.linux.script().texts_to_print().next().is_none()
}

/// Refuses a write that may carry what was left out of a stream to where it can be seen.
pub(super) fn check_unformatted(guest: &mut Guest, kernel: &Kernel, call: Call) -> Result<(), Stop> {
    if kernel.output.is_unformatted
        && matches!(call.name, Sysno::Write | Sysno::Writev)
        && let descriptor @ (1 | 2) = guest.int(call.arguments[0])?
        && !is_unread(kernel, descriptor as u64)
    {
        return Err(refutation(guest.world, Abstraction::Text).into());
    }
    Ok(())
}

/// Notes a write to standard error.
pub(super) fn keep_last_words(guest: &mut Guest, output: &mut Output, pieces: &[Piece]) {
    let mut words = output.last_words.to_vec();
    for piece in pieces {
        let length = guest.machine.witness(guest.engine, piece.length);
        for index in length.saturating_sub(LAST_WORDS as u64)..length {
            let byte = guest.read(piece.address.plus(index), 1);
            words.push(guest.machine.witness(guest.engine, byte) as u8);
        }
    }
    output.last_words = words[words.len().saturating_sub(LAST_WORDS)..].into();
}

/// Writes to standard output, unless that meets a goal.
pub(super) fn print(guest: &mut Guest, kernel: &mut Kernel, pieces: &[Piece]) -> Handled {
    let (world, linux) = (guest.world, guest.linux);
    let texts: Vec<&[u8]> = linux.script().texts_to_print().filter(|_| guest.is_in_run()).collect();
    let mut output = kernel.output.clone();
    if texts.is_empty() && output.transcript.is_none() {
        return Ok(None);
    }
    output.tails.resize(texts.len(), Tail::default());
    let mut complete = vec![ZERO; texts.len()];
    for &Piece { address, mut length } in pieces {
        let mut most = guest.greatest(length)?;
        if most > MOST_VARYING || output.transcript.is_some() {
            most = guest.number(length)?;
            length = Value::Number(most);
        }
        if most > MOST_SEARCHED {
            return unsupported(format_args!("printing more than {} MiB at once", MOST_SEARCHED >> 20));
        }
        let offsets = || (0..most).take_while(|_| !guest.engine.interrupt.is_raised());
        let mut byte = |index| guest.machine.memory.read(world, address.plus(index), 1);
        for ((tail, text), complete) in output.tails.iter_mut().zip(&texts).zip(&mut complete) {
            *complete = world.either(*complete, tail.extend(world, text, offsets().map(&mut byte), length));
        }
        if let Some(transcript) = &mut output.transcript {
            transcript.extend(offsets().map(byte));
        }
        guest.engine.check_interrupt()?;
    }
    for (text, complete) in texts.into_iter().zip(complete) {
        if guest.script().is_hit(RunEvent::Print(text, complete))? {
            return Ok(Some(Ending::Judged(Outcome::Hit)));
        }
    }
    *kernel.output = output;
    Ok(None)
}
