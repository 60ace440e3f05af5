//! From the loader to `main`, and from the C library back to the program.

use surely_ir::Transfer;
use surely_machine::{Clobbered, Engine, Path, Stop, Usage};

use crate::guest::stack::{forget_dead_stack, settle_stack, watch_array};
use crate::guest::{Guest, Operations, Phase, Stage, Stub, unsupported};
use crate::kernel::Kernel;
use crate::kernel::fs::unpad_record;
use crate::libc::environment::{Environment, locale};
use crate::objects::RecentCode;
use crate::state::split;
use crate::{Linux, State};

/// The unwritten bytes between the start-up code's stack and that of a function that is called instead of
/// `main`, which hold its arguments.
const CALLER_FRAME: i64 = 4096;

/// Settles the stack if the libraries are loaded, and their constructors come next.
pub fn meet_loader(guest: &mut Guest) -> Result<(), Stop> {
    /// The field `r_state`, which is zero for `RT_CONSISTENT`.
    const STATE_FIELD: u64 = 3;
    if let Some(record) = guest.neighbour("_r_debug") {
        let state = guest.load_word(record.into(), STATE_FIELD)?;
        if guest.int(state)? == 0 {
            settle_stack(guest);
        }
    }
    guest.machine.pass_hook();
    Ok(())
}

/// At the program's first instruction.
pub fn enter(linux: &Linux, path: &mut Path<State>, engine: &mut Engine) -> Result<(), Stop> {
    let (settings, (guest, ..)) = (&linux.settings, &mut split(linux, path, engine));
    guest.lifecycle.phase = Phase::Starting { main: None };
    guest.lifecycle.depth_origin = guest.machine.steps();
    settle_stack(guest);
    if settings.image.interpreter().is_none() && !settings.has_main {
        linux.environment.find_start_up(linux, path, engine);
        watch_array(&mut split(linux, path, engine).0);
    }
    let (guest, ..) = &mut split(linux, path, engine);
    match settings.library {
        _ if guest.space.helper.is_some() => Ok(()),
        Some(_) => begin_main(guest),
        None if settings.has_main => Ok(()),
        None => begin_run(guest),
    }
}

/// Starts the run that the problem describes, now that the process has started up.
fn begin_run(guest: &mut Guest) -> Result<(), Stop> {
    if guest.space.helper.is_some() {
        return Ok(());
    }
    if let Some(from) = guest.linux.settings.from {
        call_instead(guest, from)?;
    }
    guest.lifecycle.stage = Stage::SettingUp;
    Ok(())
}

fn call_instead(guest: &mut Guest, function: u64) -> Result<(), Stop> {
    let (world, settings, registers) = (guest.world, &guest.linux.settings, &guest.linux.registers);
    let start = guest.in_subject(function);
    let start = guest.address(start, Usage::Execute)?;
    let pointer = guest.stack_pointer();
    let misalignment = world.and(world.width, pointer, 15);
    let aligned = world.subtract(world.width, pointer, misalignment);
    let (mut top, back) = (world.offset(aligned, -CALLER_FRAME), guest.stub(Stub::Caller));
    if registers.link.is_none() {
        top = world.offset(top, -i64::from(world.word()));
        guest.store(top, world.word(), back)?;
    }
    let mut unknown = settings.script.convention.unknown.clone();
    unknown.retain(|slot| !registers.fixed.contains(slot));
    Clobbered::new(&*world.processor, unknown).forget(guest.machine);
    guest.machine.set(registers.stack_pointer, top);
    if let Some(link) = registers.link {
        guest.machine.set(link, back);
    }
    guest.jump_to_function(start.plus(settings.subject.is_thumb(function).into()));
    Ok(())
}

/// Forgets what the library left behind, since the next version or processor leaves something else.
#[inline]
pub fn leave_library<'a>(
    guest: &mut Guest<'a, '_>,
    kernel: &mut Kernel,
    environment: &mut Environment,
    code: &mut RecentCode<'a>,
    transfer: Transfer,
) -> Result<(), Stop> {
    if guest.lifecycle.phase == (Phase::Starting { main: Some(guest.machine.pc()) }) {
        return begin_main(guest);
    }
    forget_dead_stack(guest)?;
    // Part of a static program's start-up code lies before the boundary, and calls across it by no convention.
    // Other libraries and the loader have functions that keep more registers, such as those of TLS descriptors.
    let is_conventional = (guest.lifecycle.phase == Phase::Running
        || guest.linux.settings.image.interpreter().is_some())
        && code.at(guest, guest.machine.last_return()).is_some_and(|(known, _)| known.is_c_library);
    if transfer == Transfer::Return && is_conventional {
        unpad_record(guest, kernel);
        locale::after_setlocale(guest, environment);
        guest.linux.registers.scratch.forget(guest.machine);
    }
    guest.machine.leave_library();
    Ok(())
}

pub fn begin_main(guest: &mut Guest) -> Result<(), Stop> {
    forget_dead_stack(guest)?;
    guest.linux.registers.unset_at_main.forget(guest.machine);
    begin_run(guest)?;
    watch_array(guest);
    guest.machine.leave_library();
    guest.lifecycle.phase = Phase::Running;
    guest.lifecycle.depth_origin = guest.machine.steps();
    Ok(())
}

/// Notes the function that the C library is told to call.
pub fn expect_main(guest: &mut Guest) -> Result<(), Stop> {
    if guest.lifecycle.phase != (Phase::Starting { main: None }) {
        guest.machine.pass_hook();
        return Ok(());
    }
    let main = guest.argument(0)?;
    let main = guest.machine.pointer(guest.engine, main).map(|pointer| guest.code_at(pointer))?;
    let settings = &guest.linux.settings;
    if guest.object_at(main).is_none_or(|(file, _)| !file.is_subject)
        && guest.space.helper.is_none()
        && (settings.from.is_some() || settings.script.has_setup())
    {
        return unsupported("describing the state at a `main` that is in a library");
    }
    guest.lifecycle.phase = Phase::Starting { main: Some(main) };
    guest.machine.pass_hook();
    Ok(())
}
