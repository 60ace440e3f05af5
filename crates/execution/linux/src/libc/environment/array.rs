//! The environment's array, and the rest of the first frame, whose place depends on that array's length.
//!
//! While variables are left to luck, only the C library may use these as they are. To read the array, other code
//! must get all of it, and an overflow finds nothing there that it can rely on.

use surely_machine::{Address, Origin, Quantity, Setting, Stop, Usage, Value};
use surely_model::{ReasonKind, Source};

use super::{Asked, Environment};
use crate::guest::stack::{frames_base, give_up_frame, overrun_first_frame, watched_offsets};
use crate::guest::{Guest, Operations, Phase, ZERO};
use crate::objects::boundary;

/// The longest variable that an array is tried with, with its name and its terminator.
const LISTED_BYTES: u64 = 64;

impl Environment {
    /// Deals with an access to a [watched](crate::guest::stack::is_watched) offset, and tells whether it may see the frame as it is.
    pub fn meet_array(&self, guest: &mut Guest, offset: u64, usage: Usage) -> Result<bool, Stop> {
        let (frame, is_library) = (&guest.stack().frame, is_in_c_library(guest)?);
        // The program can also hand the array to a function that takes any strings.
        let is_library = is_library
            && (offset >= frame.auxiliary.start
                || guest.lifecycle.phase != Phase::Running
                || guest.linux.environment.hides_library()
                || guest.machine.calls().iter().any(|call| Some(call.return_to) == self.serving));
        let is_exact = match usage {
            Usage::Read => is_library,
            Usage::Write | Usage::Execute => is_library && frame.variables.contains(&offset),
        };
        if is_exact {
            return Ok(true);
        }
        let is_pointer = guest.machine.last_length() == guest.world.word() || guest.machine.is_at_hook();
        if usage == Usage::Read && offset == frame.variables.start && is_pointer {
            self.complete_array(guest)?;
        } else {
            overrun_first_frame(guest);
        }
        Ok(false)
    }

    /// Makes the array the whole environment, in the runs in which that has at most one variable that is luck.
    pub(super) fn complete_array(&self, guest: &mut Guest) -> Result<(), Stop> {
        let world = guest.world;
        // The count sets these apart from the variables that really have such names.
        let draw = |name: &str, setting, width| {
            let origin = Origin::new(Source::Env, Quantity::Environment(name.into(), setting));
            world.draw_any(origin.at(&[0]), width)
        };
        let asked = self.asked.clone();
        for variable in asked.values() {
            let is_set = match *variable {
                Asked::Free { is_set, .. } => is_set,
                Asked::Listed(ref text) => text.is_some().into(),
            };
            if guest.decide(is_set)? {
                return Err(ReasonKind::WholeEnvironment.into());
            }
        }
        let is_regional = guest.linux.settings.env_is_regional;
        if is_regional {
            guest.linux.rely_on(
                "From when the program uses its whole environment, that has no time zone and no locale.",
            );
        }
        if is_regional || !guest.decide(draw("another variable", Setting::IsSet, 1))? {
            give_up_frame(guest, watched_offsets(guest).end);
            return Ok(());
        }
        // A variable of any name might be one that was found to be unset.
        let is_unchanged = asked.is_empty() && self.settled.len() == guest.linux.settings.env.len();
        if !is_unchanged || guest.decide(draw("yet more", Setting::IsSet, 1))? {
            return Err(ReasonKind::WholeEnvironment.into());
        }
        let (mut bytes, mut has_name) = (Vec::new(), ZERO);
        for index in 0..LISTED_BYTES - 2 {
            let drawn = draw("another variable", Setting::Byte(index), 8);
            let is_end =
                world.both(world.not(has_name), world.either(world.is(drawn, 0), world.is(drawn, b'=')));
            let instead = Value::Number(if index == 0 { b'_' } else { b'=' }.into());
            bytes.push(world.select(8, is_end, instead, drawn));
            has_name = if index == 0 { ZERO } else { world.either(has_name, is_end) };
        }
        bytes.extend([Value::Number(b'='.into()), ZERO]);
        let text = self.place_text(guest, &bytes);
        let (base, end, word) = (frames_base(guest), guest.stack().frame.variables.end, world.word());
        give_up_frame(guest, end);
        guest.write(Address { base, offset: end }, word, text.into());
        guest.write(Address { base, offset: end + u64::from(word) }, word, ZERO);
        Ok(())
    }
}

/// Whether the C library is at work on its own behalf.
pub fn is_in_c_library(guest: &mut Guest) -> Result<bool, Stop> {
    let (linux, machine) = (guest.linux, &*guest.machine);
    if let Some(start_up) = linux.environment.start_up.get() {
        return Ok(start_up.is_under_way(guest));
    }
    // In a static program, this part of musl lies before the rest.
    let is_there = linux.objects.is_c_library_at(machine, machine.pc())
        || linux.objects.is_in_any(machine, machine.pc(), &["__init_libc"]);
    // At a hook, a model is at work for whoever has called it.
    Ok(is_there && (!machine.is_at_hook() || guest.is_called_by_c_library()?))
}

/// The address of `environ`, if code other than the C library's may use it.
pub fn environ_address(guest: &Guest) -> Option<Value> {
    const NAMES: [&str; 3] = ["__environ", "environ", "_environ"];
    let program = &guest.linux.settings.subject;
    let own = NAMES.iter().find_map(|name| program.symbols_named(name).pop());
    let is_imported = || {
        let files = guest.linux.objects.all();
        let others = files.iter().filter(|known| !known.is_c_library && !known.is_loader);
        let mut images = others.filter_map(|known| known.image.as_ref());
        images.any(|image| NAMES.iter().any(|name| image.imports(name)))
            || program.imports("dlsym") && memchr::memmem::find(program.bytes(), b"environ\0").is_some()
    };
    match own {
        Some(symbol) => Some(guest.in_subject(symbol.address)),
        None if !boundary::is_static(program) && is_imported() => guest.neighbour("environ").map(Value::from),
        None => None,
    }
}

/// Whether `environ` still points to the first frame, as far as the program has a say.
pub fn has_first_array(guest: &mut Guest) -> Result<bool, Stop> {
    let Some(environ) = environ_address(guest).filter(|_| guest.lifecycle.phase != Phase::Loading) else {
        return Ok(true);
    };
    let array = guest.load_word(environ, 0)?;
    let first = Address { base: frames_base(guest), offset: watched_offsets(guest).start };
    guest.is_equal(array, first)
}
