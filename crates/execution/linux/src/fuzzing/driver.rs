//! What the `main` of libFuzzer or of AFL++ does with one file, as far as the harness can tell.

use surely_ir::BinaryOp;
use surely_machine::{Address, Base, Content, Outcome, Stop, Usage, Value};
use surely_model::ReasonKind;
use surely_script::Happening;

use super::Instrumentation;
use crate::Harm;
use crate::continuation::{Continuation, FRAME, Stub};
use crate::events::Ending;
use crate::syscall::signal;
use crate::task::{Task, unsupported};

/// The word of the initializer's frame that holds `argc`.
const COUNT_WORD: i64 = 4;
/// libFuzzer looks for a change in so many bytes at each end of the input.
const CHECKED_BYTES: u64 = 32;
/// AFL++ reads no more of a file.
const MOST_FOR_AFL: u64 = 1 << 20;
/// libFuzzer catches these as no crash: `INT`, `USR1`, `USR2`, `ALRM`, `TERM` and `XFSZ`.
const HANDLED: [i32; 6] = [2, 10, 12, 14, 15, 25];
const ABORT: i32 = 6;
/// It reports these as a crash, or its sanitizer does, and then exits.
const DEADLY: [i32; 6] = [signal::ILL, signal::TRAP, ABORT, signal::BUS, signal::FPE, signal::SEGV];

/// A driver's `main` that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Driver {
    /// Where it returns to.
    back: Address,
    is_in_harness: bool,
}

/// The function that a driver waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DriverStep {
    Initializer,
    Atexit,
    /// With the block that holds the input, and its size.
    Harness(Base, u64),
}

impl Task<'_, '_> {
    /// At `main`.
    pub(super) fn start_driver(&mut self) -> Result<(), Stop> {
        let (world, word) = (self.world, self.world.word());
        self.process.shape.driver = Some(Driver { back: self.return_address()?, is_in_harness: false });
        let Some(initializer) = self.linux.settings.instrumentation.initializer else {
            return self.watch_for_exit();
        };
        let count = world.offset(self.stack_pointer(), COUNT_WORD * i64::from(word) - FRAME);
        let fields = [(self.argument(0)?, word), (self.argument(1)?, word)];
        self.write_fields(count, &fields)?;
        self.call_program(initializer, &[count, world.offset(count, word.into())], DriverStep::Initializer)
    }

    pub fn resume_driver(&mut self, step: DriverStep) -> Result<Option<Ending>, Stop> {
        match step {
            DriverStep::Initializer => self.watch_for_exit()?,
            DriverStep::Atexit => self.call_harness()?,
            DriverStep::Harness(block, size) => {
                self.live_block(Value::Pointer(block, 0))?;
                if self.linux.settings.instrumentation.has_libfuzzer && self.has_changed(block, size)? {
                    return self.report(Harm::InputOverwritten).map(Some);
                }
                self.release(block);
                self.leave_main();
            }
        }
        Ok(None)
    }

    /// At [`Stub::ExitHandler`].
    pub fn handle_exit(&mut self) -> Result<Option<Ending>, Stop> {
        if self.process.shape.driver.is_some_and(|driver| driver.is_in_harness) {
            return self.report(Harm::HarnessExit).map(Some);
        }
        let back = self.return_address()?;
        self.skip_call(back);
        Ok(None)
    }

    /// The status that the process may exit with, if libFuzzer can catch a signal that would kill it.
    pub fn status_if_caught(&self, signal: i32) -> Option<Value> {
        let is_watched =
            self.process.shape.driver.is_some() && self.linux.settings.instrumentation.has_libfuzzer;
        (is_watched && DEADLY.contains(&signal))
            .then(|| self.world.unknown("status", &[], 8, ReasonKind::FuzzerExitStatus))
    }

    /// libFuzzer's handler runs after those of the harness, and before the initializer's and any flushing.
    fn watch_for_exit(&mut self) -> Result<(), Stop> {
        match self.linux.settings.instrumentation {
            Instrumentation { has_libfuzzer: false, .. } => self.call_harness(),
            Instrumentation { atexit: None, .. } => unsupported("libFuzzer with no symbol for `atexit`"),
            Instrumentation { atexit: Some(atexit), .. } => {
                let (world, handler) = (self.world, self.stub(Stub::SignalHandler));
                for signal in HANDLED {
                    let (number, width) = (signal as u64, world.width);
                    let rest = |word| {
                        world.unknown("action", &[number, word], width, ReasonKind::FuzzerSignalAction)
                    };
                    self.install_handler(signal, handler, rest);
                }
                self.call_program(atexit, &[self.stub(Stub::ExitHandler)], DriverStep::Atexit)
            }
        }
    }

    fn call_harness(&mut self) -> Result<(), Stop> {
        let (world, script, fuzzer) = (self.world, self.linux.script(), self.linux.settings.instrumentation);
        let size = match self.number(script.input_size(world))? {
            size if fuzzer.has_libfuzzer => size,
            0 => {
                self.leave_main();
                return Ok(());
            }
            size => size.min(MOST_FOR_AFL),
        };
        let block = self.allocate(Value::Number(size), 1, Content::Unwritten)?;
        for offset in 0..size {
            let byte = script.input_byte(world, offset as usize);
            self.machine.memory.write(world, Address { base: block, offset }, 1, byte);
        }
        if let Some(driver) = &mut self.process.shape.driver {
            driver.is_in_harness = true;
        }
        let harness = fuzzer.harness.expect("only a harness has a driver");
        self.call_program(
            harness,
            &[Value::Pointer(block, 0), Value::Number(size)],
            DriverStep::Harness(block, size),
        )
    }

    fn has_changed(&mut self, block: Base, size: u64) -> Result<bool, Stop> {
        let (world, script) = (self.world, self.linux.script());
        let head = size.min(CHECKED_BYTES);
        let checked = (0..head).chain(size.saturating_sub(CHECKED_BYTES).max(head)..size);
        let differs = checked.fold(Value::from(false), |any, offset| {
            let byte = self.machine.memory.read(world, Address { base: block, offset }, 1);
            let differs =
                world.binary(BinaryOp::NotEqual, 8, byte, script.input_byte(world, offset as usize));
            world.binary(BinaryOp::Or, 1, any, differs)
        });
        self.machine.decide(self.engine, differs)
    }

    /// Ends the run as libFuzzer does after it has reported a crash.
    fn report(&mut self, harm: Harm) -> Result<Ending, Stop> {
        self.process.death.report = Some(harm);
        Ok(match self.run().is_hit(Happening::Crash)? {
            true => Ending::Judged(Outcome::Hit),
            false => Ending::Exited(Value::Number(Instrumentation::CRASH_STATUS.into())),
        })
    }

    /// Returns zero to the C library, which then calls `exit`.
    fn leave_main(&mut self) {
        let driver = self.process.shape.driver.as_mut().expect("`main` has begun");
        driver.is_in_harness = false;
        let back = driver.back;
        self.resume();
        self.finish_call(back, Value::Number(0));
    }

    /// Calls the program's function at a link-time address.
    fn call_program(&mut self, function: u64, arguments: &[Value], step: DriverStep) -> Result<(), Stop> {
        let function = self.world.offset(self.process.shape.subject_base, function as i64);
        let function = self.machine.address(self.engine, function, Usage::Execute)?;
        self.call(function, arguments, Continuation::Driver(step))
    }
}
