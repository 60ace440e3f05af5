//! The environment's array, and the rest of the first frame, whose place depends on that array's length.
//!
//! While variables are left to luck, only the C library may use these as they are. To read the array, other code
//! must get all of it, and an overflow finds nothing there that it can rely on.

use std::ops::Range;

use surely_ir::BinaryOp;
use surely_machine::{Address, Origin, Quantity, Setting, Stop, Usage, Value};
use surely_model::{ReasonKind, Source};
use surely_term::Domain;

use super::{Array, Asked};
use crate::boundary;
use crate::events::Ending;
use crate::process::Phase;
use crate::task::Task;

/// The longest variable that an array is tried with, with its name and its terminator.
const LISTED_BYTES: u64 = 64;
const NULL: Value = Value::Number(0);

impl Task<'_, '_> {
    fn watched(&self) -> Range<u64> {
        self.stack().frame.variables.start..self.stack().frame.end
    }

    /// The region of the first frame, which changes at the program's entry.
    fn frames(&self) -> surely_machine::Base {
        if self.process.shape.phase == Phase::Loading { self.stack().early } else { self.stack().base }
    }

    pub fn is_watched(&self, address: Address) -> bool {
        self.process.shape.environment.array == Array::Watched
            && address.base == self.frames()
            && self.watched().contains(&address.offset)
    }

    /// From now on, notices each access. The loader has read the array by the time that it gets to a hook.
    pub fn watch_array(&mut self) {
        if self.process.shape.environment.array == Array::Unwatched {
            self.process.shape.environment.array = Array::Watched;
            self.machine.memory.unchart(self.frames(), self.watched());
        }
    }

    /// Whether the C library is at work on its own behalf.
    fn is_in_c_library(&mut self) -> Result<bool, Stop> {
        let (linux, machine) = (self.linux, &*self.machine);
        if let Some(start_up) = linux.environment.start_up.get() {
            return Ok(start_up.is_under_way(self));
        }
        // In a static program, this part of musl lies before the rest.
        let is_there = linux.is_c_library_at(machine, machine.pc())
            || linux.is_in_any(machine, machine.pc(), &["__init_libc"]);
        // At a hook, a model is at work for whoever has called it.
        Ok(is_there && (!machine.is_at_hook() || self.is_called_by_c_library()?))
    }

    /// Deals with an access to a [watched](Self::is_watched) offset.
    pub fn meet_array(&mut self, offset: u64, usage: Usage) -> Result<Option<Ending>, Stop> {
        let (frame, is_library) = (&self.stack().frame, self.is_in_c_library()?);
        let environment = &mut self.process.shape.environment;
        // The program can also hand the array to a function that takes any strings.
        let is_library = is_library
            && (offset >= frame.auxiliary.start
                || self.process.shape.phase != Phase::Running
                || self.linux.environment.hides_library()
                || self.machine.calls().iter().any(|call| Some(call.return_to) == environment.serving));
        let is_exact = match usage {
            Usage::Read => is_library || offset >= frame.random && environment.knows_auxiliary,
            Usage::Write | Usage::Execute => is_library && frame.variables.contains(&offset),
        };
        if is_exact {
            environment.knows_auxiliary |=
                frame.auxiliary.contains(&offset) && self.process.shape.phase == Phase::Running;
            return self.step_through(self.frames(), self.watched());
        }
        let is_pointer = self.machine.last_length() == self.world.word() || self.machine.is_at_hook();
        if usage == Usage::Read && offset == frame.variables.start && is_pointer {
            self.complete_array()?;
        } else {
            self.overrun_first_frame();
        }
        Ok(None)
    }

    /// Stops watching, with nothing known of the frame from an offset on.
    fn give_up_frame(&mut self, start: u64) {
        let (world, base, watched) = (self.world, self.frames(), self.watched());
        self.machine.memory.chart(base, watched.clone());
        for offset in (start..watched.end).step_by(world.word().into()) {
            let value =
                world.unknown("first_frame", &[offset - watched.start], world.width, ReasonKind::FirstFrame);
            self.machine.memory.write(world, Address { base, offset }, world.word(), value);
        }
        let environment = &mut self.process.shape.environment;
        (environment.array, environment.has_other_luck) = (Array::Complete, true);
    }

    pub fn overrun_first_frame(&mut self) {
        if self.process.shape.environment.array == Array::Watched {
            self.give_up_frame(self.watched().start);
        }
    }

    /// At `clearenv`, after which the C library has no variable that is luck.
    pub(super) fn empty_array(&mut self) {
        self.watch_array();
        let end = self.watched().end;
        self.give_up_frame(end);
    }

    /// Makes the array the whole environment, in the runs in which that has at most one variable that is luck.
    pub(super) fn complete_array(&mut self) -> Result<(), Stop> {
        let world = self.world;
        // The count sets these apart from the variables that really have such names.
        let draw = |name: &str, setting, width| {
            let origin = Origin::new(Source::Env, Quantity::Environment(name.into(), setting));
            world.draw(origin.at(&[0]), width, Domain::full(width))
        };
        let asked = self.process.shape.environment.asked.clone();
        for variable in asked.values() {
            let is_set = match *variable {
                Asked::Free { is_set, .. } => is_set,
                Asked::Listed(ref text) => text.is_some().into(),
            };
            if self.machine.decide(self.engine, is_set)? {
                return Err(ReasonKind::WholeEnvironment.into());
            }
        }
        if !self.machine.decide(self.engine, draw("another variable", Setting::IsSet, 1))? {
            self.give_up_frame(self.watched().end);
            return Ok(());
        }
        // A variable of any name might be one that was found to be unset.
        let is_unchanged =
            asked.is_empty() && self.process.shape.environment.settled.len() == self.linux.settings.env.len();
        if !is_unchanged || self.machine.decide(self.engine, draw("yet more", Setting::IsSet, 1))? {
            return Err(ReasonKind::WholeEnvironment.into());
        }
        let (logic, mut has_name) = (self.logic(), NULL);
        let mut bytes = Vec::new();
        for index in 0..LISTED_BYTES - 2 {
            let drawn = draw("another variable", Setting::Byte(index), 8);
            let is_end =
                logic.both(logic.not(has_name), logic.either(logic.is(drawn, 0), logic.is(drawn, b'=')));
            bytes.push(world.select(
                8,
                is_end,
                Value::Number(if index == 0 { b'_' } else { b'=' }.into()),
                drawn,
            ));
            has_name = if index == 0 { NULL } else { logic.either(has_name, is_end) };
        }
        bytes.extend([Value::Number(b'='.into()), NULL]);
        let text = self.place_text(&bytes);
        let (base, end, word) = (self.frames(), self.stack().frame.variables.end, world.word());
        self.give_up_frame(end);
        self.machine.memory.write(world, Address { base, offset: end }, word, text.into());
        self.machine.memory.write(world, Address { base, offset: end + u64::from(word) }, word, NULL);
        Ok(())
    }

    /// The address of `environ`, if code other than the C library's may use it.
    pub(super) fn environ(&self) -> Option<Value> {
        const NAMES: [&str; 3] = ["__environ", "environ", "_environ"];
        let (program, base) = (&self.linux.settings.subject, self.process.shape.subject_base);
        let own = NAMES.iter().find_map(|name| program.symbols_named(name).pop());
        let is_imported = || {
            let files = self.linux.files.all();
            let others =
                files.iter().filter(|known| !known.is_c_library && !self.linux.is_loader(known.file.id));
            others
                .filter_map(|known| known.image.as_ref())
                .any(|image| NAMES.iter().any(|name| image.imports(name)))
                || program.imports("dlsym") && memchr::memmem::find(program.bytes(), b"environ\0").is_some()
        };
        match own {
            Some(symbol) => Some(self.world.offset(base, symbol.address as i64)),
            None => (!boundary::is_static(program) && is_imported())
                .then(|| self.neighbour("environ"))?
                .map(Value::from),
        }
    }

    /// Whether `environ` still points to the first frame, as far as the program has a say.
    pub(super) fn has_first_array(&mut self) -> Result<bool, Stop> {
        let Some(environ) = self.environ().filter(|_| self.process.shape.phase != Phase::Loading) else {
            return Ok(true);
        };
        let (array, first) =
            (self.load_word(environ, 0)?, Address { base: self.frames(), offset: self.watched().start });
        self.compare(array, BinaryOp::Equal, first.into())
    }
}
