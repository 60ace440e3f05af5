//! The program, as the kernel and the models see it.
//!
//! A [`Guest`] can decide a question about its runs, load and store, and call or return. Deciding may fork, and both
//! sides then start the whole system call or model again. So each makes all its decisions before it changes anything.

mod call;
mod continuation;
mod draws;
mod gaps;
pub(crate) mod layout;
mod lifecycle;
mod memory;
mod operations;
pub(crate) mod shadow;
mod space;
pub(crate) mod stack;
mod varying;

use std::sync::Arc;

use surely_ir::{BinaryOp, Width};
use surely_machine::{Address, Engine, Machine, Stop, Value, World};
use surely_model::{ReasonKind, Source};
use surely_script::Run;

use self::stack::Stack;
use crate::Linux;
use crate::kernel::signal::Interrupt;
use crate::objects::Object;

pub(crate) use self::continuation::{Continuation, FRAME, Stub, Suspended};
pub(crate) use self::draws::Draws;
pub(crate) use self::lifecycle::{Death, Ending, Handled, Lifecycle, Phase, Rehearsal, Requested, Stage};
pub(crate) use self::memory::Field;
pub(crate) use self::operations::{Operations, ZERO};
pub(crate) use self::space::{AddressSpace, fill_holes, is_surely_refused};
pub(crate) use self::varying::{Bounds, MOST_GUARDED};

/// A range with more values than this is halved before they are tried one by one.
const FEW_VALUES: u64 = 256;

/// One thread of one path, with its process's memory.
pub(crate) struct Guest<'a, 'w> {
    pub linux: &'a Linux,
    pub world: &'w World,
    pub engine: &'a mut Engine<'w>,
    pub machine: &'a mut Machine,
    /// The hooked calls whose models wait for a function of the program, from the outermost.
    pub suspended: &'a mut Vec<Suspended>,
    pub draws: &'a mut Draws,
    pub interrupts: &'a mut Vec<Interrupt>,
    /// Whether its stack is a local variable of another thread.
    pub is_within_frame: bool,
    pub lifecycle: &'a mut Lifecycle,
    pub space: &'a mut AddressSpace,
    pub script: &'a mut surely_script::State,
}

pub(crate) fn unsupported<T, E: From<Stop>>(what: impl std::fmt::Display) -> Result<T, E> {
    Err(Stop::from(ReasonKind::Unsupported(what.to_string())).into())
}

impl<'a, 'w> Guest<'a, 'w> {
    /// The same guest on a copy of its machine, for a trial that leaves all else alone.
    pub fn on<'b>(&'b mut self, machine: &'b mut Machine) -> Guest<'b, 'w> {
        let Self { linux, world, engine, suspended, draws, interrupts, lifecycle, space, script, .. } = self;
        Guest {
            linux,
            world,
            engine,
            machine,
            suspended,
            draws,
            interrupts,
            is_within_frame: self.is_within_frame,
            lifecycle,
            space,
            script,
        }
    }

    /// The value of a condition, once all runs agree on it.
    pub fn decide(&mut self, condition: Value) -> Result<bool, Stop> {
        self.machine.decide(self.engine, condition)
    }

    /// The greatest value that a word has in any run.
    pub fn greatest(&mut self, value: Value) -> Result<u64, Stop> {
        self.machine.greatest(self.engine, value)
    }

    /// Decides a comparison of two words.
    pub fn is_equal(&mut self, left: impl Into<Value>, right: impl Into<Value>) -> Result<bool, Stop> {
        self.decide(self.world.equal(self.world.width, left, right))
    }

    pub fn is_less(&mut self, left: impl Into<Value>, right: impl Into<Value>) -> Result<bool, Stop> {
        self.decide(self.world.less(self.world.width, left, right))
    }

    pub fn is_at_most(&mut self, left: impl Into<Value>, right: impl Into<Value>) -> Result<bool, Stop> {
        self.decide(self.world.less_or_equal(self.world.width, left, right))
    }

    pub fn is_null(&mut self, pointer: Value) -> Result<bool, Stop> {
        self.is_equal(pointer, 0)
    }

    /// The number that a value is, after forking on each that it can be.
    pub fn concretize(&mut self, value: Value, width: Width) -> Result<u64, Stop> {
        self.machine.number(self.engine, value, width)
    }

    /// A word that must be exact.
    pub fn number(&mut self, value: Value) -> Result<u64, Stop> {
        self.concretize(value, self.world.width)
    }

    /// A C `int` that must be exact.
    pub fn int(&mut self, value: Value) -> Result<i32, Stop> {
        Ok(self.machine.number(self.engine, self.world.extract(value, 0, 32), 32)? as i32)
    }

    pub fn random_byte(&mut self) -> Value {
        // The C library's start-up would find that a key of equal bytes is not random, and draw it from the clock.
        let is_made_up = self.world.stances.pin(Source::Random).is_some()
            && self.lifecycle.phase != Phase::Running
            && self.linux.objects.is_starting_library(self.machine);
        let made_up = is_made_up.then_some(Value::Number(0xa5 ^ self.draws.count & 0xff));
        let drawn = self.draws.next(self.world);
        made_up.unwrap_or(drawn)
    }

    pub fn script(&mut self) -> Run<'_, 'w> {
        Run {
            script: &self.linux.settings.script,
            engine: self.engine,
            machine: self.machine,
            state: self.script,
            image_base: self.space.subject_base,
        }
    }

    /// Whether what happens counts yet. With another start, the start-up code is no part of the run.
    pub fn is_in_run(&self) -> bool {
        self.lifecycle.rehearsal.is_none()
            && (self.linux.settings.from.is_none() || self.lifecycle.stage != Stage::Waiting)
    }

    /// A signed word, as 64 bits.
    pub fn long(&self, word: Value) -> Value {
        self.world.sign_extend(word, self.world.width, 64)
    }

    /// Like `is_less`, for 64 bits.
    pub fn is_less_wide(&mut self, left: impl Into<Value>, right: impl Into<Value>) -> Result<bool, Stop> {
        self.decide(self.world.less(64, left, right))
    }

    pub fn is_at_most_wide(&mut self, left: Value, right: impl Into<Value>) -> Result<bool, Stop> {
        self.decide(self.world.less_or_equal(64, left, right))
    }

    pub fn is_zero_wide(&mut self, wide: Value) -> Result<bool, Stop> {
        self.decide(self.world.equal(64, wide, 0))
    }

    pub fn is_negative(&mut self, wide: Value) -> Result<bool, Stop> {
        self.decide(self.world.binary(BinaryOp::SignedLess, 64, wide, ZERO))
    }

    /// The number that a value of at most `most` is, however many it can be.
    pub fn exact(&mut self, value: Value, most: u64) -> Result<u64, Stop> {
        let (mut low, mut high) = (0, most);
        while value.as_number().is_none() && high - low > FEW_VALUES {
            let middle = low + (high - low) / 2;
            match self.is_at_most_wide(value, middle)? {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        self.machine.number(self.engine, value, 64)
    }

    /// The smaller of a count and what is available.
    pub fn at_most(&mut self, count: Value, available: u64) -> Result<u64, Stop> {
        match self.is_less_wide(count, available)? {
            true => self.exact(count, available),
            false => Ok(available),
        }
    }

    /// The value of a byte, if it is the same in all runs.
    pub fn only_byte(&mut self, byte: Value) -> Result<Option<u8>, Stop> {
        let flipped = self.world.binary(BinaryOp::Xor, 8, byte, Value::Number(0xff));
        let (highest, lowest) = (self.greatest(byte)?, self.greatest(flipped)? ^ 0xff);
        Ok((highest == lowest).then_some(highest as u8))
    }

    /// The file whose code is at an address, and the offset in it.
    pub fn object_at(&self, address: Address) -> Option<(&'a Arc<Object>, u64)> {
        self.linux.objects.at(self.machine, address)
    }

    /// What the process has executed.
    pub fn program(&self) -> &'a surely_image::Image {
        let helper = self.space.helper.and_then(|id| self.linux.objects.get(id).image.as_deref());
        helper.unwrap_or(&self.linux.settings.image)
    }

    /// Where a link-time address of the problem's file lies, or in a helper one of its program.
    pub fn in_subject(&self, address: u64) -> Value {
        self.world.offset(self.space.subject_base, address as i64)
    }

    pub fn stack(&self) -> &'a Stack {
        self.linux.stack.get().expect("a process has its stack from the start")
    }
}
