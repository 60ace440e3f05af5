//! What the `main` of libFuzzer or of AFL++ does with one file, as far as the harness can tell.

use nix::libc::{
    SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM, SIGTRAP, SIGUSR1, SIGUSR2, SIGXFSZ,
};
use surely_machine::{Address, Base, Outcome, Stop, Usage, Value};
use surely_model::ReasonKind;
use surely_model::crash::Kind;
use surely_script::RunEvent;

use super::Instrumentation;
use crate::crash::Report;
use crate::guest::{
    Bounds, Continuation, Ending, FRAME, Guest, Handled, Operations, Stub, ZERO, unsupported,
};
use crate::kernel::Kernel;
use crate::kernel::signal::install_handler;
use crate::libc::{Demand, Heap};
use crate::objects::boundary::has_library_allocator;

/// The word of the initializer's frame that holds `argc`.
const COUNT_WORD: i64 = 4;
/// libFuzzer looks for a change in so many bytes at each end of the input.
const CHECKED_BYTES: u64 = 32;
/// AFL++ reads no more of a file.
const MOST_FOR_AFL: u64 = 1 << 20;
/// libFuzzer catches these as no crash.
const HANDLED: [i32; 6] = [SIGINT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGXFSZ];

/// It reports these as a crash, or its sanitizer does, and then exits.
const DEADLY: [i32; 6] = [SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV];

/// What stands in for a fuzzer's `main`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Driver {
    /// Where it returns to, once it has begun.
    back: Option<Address>,
    is_in_harness: bool,
}

/// The function that a driver waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DriverStep {
    Initializer,
    Atexit,
    /// With the block that holds the input, and its size.
    Harness(Base, Value),
}

impl Driver {
    /// At `main`.
    pub fn start(&mut self, guest: &mut Guest, kernel: &mut Kernel, heap: &mut Heap) -> Result<(), Stop> {
        let (world, word) = (guest.world, guest.world.word());
        self.back = Some(guest.return_address()?);
        let Some(initializer) = guest.linux.settings.instrumentation.initializer else {
            return self.catch_exit(guest, kernel, heap);
        };
        let count = world.offset(guest.stack_pointer(), COUNT_WORD * i64::from(word) - FRAME);
        let fields = [(guest.argument(0)?, word), (guest.argument(1)?, word)];
        guest.write_fields(count, &fields)?;
        call_program(guest, initializer, &[count, world.offset(count, word.into())], DriverStep::Initializer)
    }

    pub fn resume(
        &mut self,
        guest: &mut Guest,
        kernel: &mut Kernel,
        heap: &mut Heap,
        step: DriverStep,
    ) -> Handled {
        match step {
            DriverStep::Initializer => self.catch_exit(guest, kernel, heap)?,
            DriverStep::Atexit => self.call_harness(guest, heap)?,
            DriverStep::Harness(block, size) => {
                heap.live_block(guest, Value::Pointer(block, 0))?;
                if guest.linux.settings.instrumentation.has_libfuzzer && has_changed(guest, block, size)? {
                    return report(guest, Kind::InputOverwritten).map(Some);
                }
                heap.release(guest, block);
                self.leave_main(guest);
            }
        }
        Ok(None)
    }

    /// At [`Stub::ExitHandler`].
    pub fn handle_exit(&self, guest: &mut Guest) -> Handled {
        if self.is_in_harness {
            return report(guest, Kind::HarnessExit).map(Some);
        }
        let back = guest.return_address()?;
        guest.skip_call(back);
        Ok(None)
    }

    /// The status that the process may exit with, if libFuzzer can catch a signal that would kill it.
    pub fn status_if_caught(&self, guest: &Guest, signal: i32) -> Option<Value> {
        let is_watched = self.back.is_some() && guest.linux.settings.instrumentation.has_libfuzzer;
        (is_watched && DEADLY.contains(&signal))
            .then(|| guest.world.unknown("status", &[], 8, ReasonKind::FuzzerExitStatus))
    }

    /// libFuzzer's handler runs after those of the harness, and before the initializer's and any flushing.
    fn catch_exit(&mut self, guest: &mut Guest, kernel: &mut Kernel, heap: &mut Heap) -> Result<(), Stop> {
        match guest.linux.settings.instrumentation {
            Instrumentation { has_libfuzzer: false, .. } => self.call_harness(guest, heap),
            Instrumentation { atexit: None, .. } => unsupported("libFuzzer with no symbol for `atexit`"),
            Instrumentation { atexit: Some(atexit), .. } => {
                let (world, handler) = (guest.world, guest.stub(Stub::SignalHandler));
                for signal in HANDLED {
                    let reason = || ReasonKind::FuzzerSignalAction;
                    let rest = |word| world.unknown("action", &[signal as u64, word], world.width, reason());
                    install_handler(kernel, signal, handler, rest);
                }
                call_program(guest, atexit, &[guest.stub(Stub::ExitHandler)], DriverStep::Atexit)
            }
        }
    }

    fn call_harness(&mut self, guest: &mut Guest, heap: &mut Heap) -> Result<(), Stop> {
        let (world, script, fuzzer) =
            (guest.world, guest.linux.script(), guest.linux.settings.instrumentation);
        let (mut size, longest) = (script.input.size(world), script.input.max_size() as u64);
        if !fuzzer.has_libfuzzer {
            if guest.is_null(size)? {
                self.leave_main(guest);
                return Ok(());
            }
            size = world.lesser(world.width, size, MOST_FOR_AFL.into());
        }
        let (size, most) = guest.transfer_length(size, longest, longest)?;
        let block = heap.allocate(guest, Demand::plain(usable_size(guest, size), 1))?;
        heap.history.set_name(block, "input");
        for offset in 0..most {
            guest.engine.check_interrupt()?;
            let byte = script.input.byte(world, offset as usize);
            guest.write(Address { base: block, offset }, 1, byte);
        }
        self.is_in_harness = true;
        let harness = fuzzer.harness.expect("only a harness has a driver");
        let arguments = [Value::Pointer(block, 0), size];
        call_program(guest, harness, &arguments, DriverStep::Harness(block, size))
    }

    /// Returns zero to the C library, which then calls `exit`.
    fn leave_main(&mut self, guest: &mut Guest) {
        self.is_in_harness = false;
        guest.resume();
        guest.finish_call(self.back.expect("`main` has begun"), ZERO);
    }
}

/// The size of the input's block. Where the program's own allocator runs, it has what glibc would leave unused too.
fn usable_size(guest: &Guest, size: Value) -> Value {
    let (linux, word) = (guest.linux, u64::from(guest.world.word()));
    let is_glibc =
        !linux.settings.models_allocator && !linux.is_musl && has_library_allocator(&linux.settings.subject);
    let usable = |size: u64| (size + word).next_multiple_of(2 * word).max(4 * word) - word;
    size.as_number().filter(|_| is_glibc).map_or(size, |size| usable(size).into())
}

fn has_changed(guest: &mut Guest, block: Base, size: Value) -> Result<bool, Stop> {
    let (world, script) = (guest.world, guest.linux.script());
    let Bounds { low, high } = guest.bounds(size)?;
    let head = high.min(CHECKED_BYTES);
    let checked = (0..head).chain(low.saturating_sub(CHECKED_BYTES).max(head)..high);
    let differences = checked.map(|offset| {
        let byte = guest.read(Address { base: block, offset }, 1);
        match world.not_equal(8, byte, script.input.byte(world, offset as usize)) {
            ZERO => ZERO,
            differs => {
                let is_last = world.less_or_equal(world.width, size, offset + CHECKED_BYTES);
                let is_at_end = world.either((offset < head).into(), is_last);
                world.both(differs, world.both(is_at_end, world.less(world.width, offset, size)))
            }
        }
    });
    let differs = world.any(differences);
    guest.decide(differs)
}

/// Ends the run as libFuzzer does after it has reported a crash.
fn report(guest: &mut Guest, kind: Kind) -> Result<Ending, Stop> {
    guest.lifecycle.death.report = Some(Report { kind, message: None, access: None }.into());
    Ok(match guest.script().is_hit(RunEvent::Crash)? {
        true => Ending::Judged(Outcome::Hit),
        false => Ending::Exited(Value::Number(Instrumentation::CRASH_STATUS.into())),
    })
}

/// Calls the program's function at a link-time address.
fn call_program(guest: &mut Guest, function: u64, arguments: &[Value], step: DriverStep) -> Result<(), Stop> {
    let function = guest.address(guest.in_subject(function), Usage::Execute)?;
    guest.call(function, arguments, Continuation::Driver(step))
}
