//! What the `main` of libFuzzer or of AFL++ does with one file, as far as the harness can tell.

use surely_ir::BinaryOp;
use surely_machine::{Address, Base, Content, Outcome, Reason, Stop, Usage, Value};
use surely_script::Happening;

use super::Instrumentation;
use crate::Harm;
use crate::events::Ending;
use crate::syscall::signal;
use crate::task::{Task, unsupported};

/// The bytes of stack that a call by the driver takes, and the word among them that holds `argc`.
const FRAME: i64 = 64;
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
/// Its handlers seem to lie so far past the process's address with no code.
const HANDLER: u64 = 48;

static CAUGHT: Reason = Reason::fixed(
    "the harness crashes, and libFuzzer's options decide with which status it then exits",
    "ask for the goal `crash`",
);
static ACTION: Reason = Reason::fixed(
    "the run depends on how libFuzzer has set up a signal",
    "build the harness with a `main` of its own",
);

/// A driver's `main` that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Driver {
    /// Where it returns to, and the stack pointer with which it began.
    back: Address,
    stack_pointer: Value,
    /// The block that holds the input and its size, while the harness runs.
    input: Option<(Base, u64)>,
}

/// Where control comes back to the driver: so far past the process's address with no code.
#[derive(Clone, Copy)]
enum Landing {
    AfterInitializer = 32,
    AfterAtexit = 36,
    AfterHarness = 40,
    /// The function that libFuzzer has `exit` call.
    ExitHandler = 44,
}

impl Task<'_, '_> {
    /// At `main`.
    pub(super) fn start_driver(&mut self) -> Result<(), Stop> {
        let (world, word) = (self.world, self.world.word());
        let stack_pointer = self.machine.get(self.linux.registers.stack_pointer);
        let driver = Driver { back: self.return_address()?, stack_pointer, input: None };
        self.process.shape.driver = Some(driver);
        let Some(initializer) = self.linux.settings.instrumentation.initializer else {
            return self.watch_for_exit(driver);
        };
        let count = world.offset(stack_pointer, COUNT_WORD * i64::from(word) - FRAME);
        let fields = [(self.argument(0)?, word), (self.argument(1)?, word)];
        self.write_fields(count, &fields)?;
        let arguments = [count, world.offset(count, word.into())];
        self.call_from(driver, initializer, &arguments, Landing::AfterInitializer)
    }

    /// Whether a target is one at which control comes back to the driver.
    pub fn is_drivers(&self, target: Value) -> bool {
        self.landing_at(target).is_some()
    }

    pub fn resume_driver(&mut self, target: Value) -> Result<Option<Ending>, Stop> {
        let Some((driver, landing)) = self.landing_at(target) else { return Ok(None) };
        match (landing, driver.input) {
            (Landing::AfterInitializer, _) => self.watch_for_exit(driver)?,
            (Landing::AfterAtexit, _) => self.call_harness(driver)?,
            (Landing::AfterHarness, Some((block, size))) => {
                self.live_block(Value::Pointer(block, 0))?;
                if self.linux.settings.instrumentation.has_libfuzzer && self.has_changed(block, size)? {
                    return self.report(Harm::InputOverwritten).map(Some);
                }
                self.release(block);
                self.leave_main(driver);
            }
            (Landing::AfterHarness, None) => return unsupported("a harness that returns twice"),
            (Landing::ExitHandler, Some(_)) => return self.report(Harm::HarnessExit).map(Some),
            (Landing::ExitHandler, None) => self.return_address().map(|back| self.skip_call(back))?,
        }
        Ok(None)
    }

    /// The status that the process may exit with, if libFuzzer can catch a signal that would kill it.
    pub fn status_if_caught(&self, signal: i32) -> Option<Value> {
        let is_watched =
            self.process.shape.driver.is_some() && self.linux.settings.instrumentation.has_libfuzzer;
        (is_watched && DEADLY.contains(&signal)).then(|| self.world.unknown("status".into(), 8, &CAUGHT))
    }

    fn landing_at(&self, target: Value) -> Option<(Driver, Landing)> {
        use Landing::*;
        let mut all = [AfterInitializer, AfterAtexit, AfterHarness, ExitHandler].into_iter();
        Some((self.process.shape.driver?, all.find(|&landing| target == self.address_of(landing))?))
    }

    fn address_of(&self, landing: Landing) -> Value {
        self.process.shape.nowhere.plus(landing as u64).into()
    }

    /// libFuzzer's handler runs after those of the harness, and before the initializer's and any flushing.
    fn watch_for_exit(&mut self, driver: Driver) -> Result<(), Stop> {
        match self.linux.settings.instrumentation {
            Instrumentation { has_libfuzzer: false, .. } => self.call_harness(driver),
            Instrumentation { atexit: None, .. } => unsupported("libFuzzer with no symbol for `atexit`"),
            Instrumentation { atexit: Some(atexit), .. } => {
                let (world, handler) = (self.world, self.process.shape.nowhere.plus(HANDLER).into());
                for signal in HANDLED {
                    let rest = |word| world.unknown(format!("action.{signal}.{word}"), world.width, &ACTION);
                    self.install_handler(signal, handler, rest);
                }
                self.call_from(driver, atexit, &[self.address_of(Landing::ExitHandler)], Landing::AfterAtexit)
            }
        }
    }

    fn call_harness(&mut self, driver: Driver) -> Result<(), Stop> {
        let (world, script, fuzzer) = (self.world, self.linux.script(), self.linux.settings.instrumentation);
        let size = match self.number(script.input_size(world))? {
            size if fuzzer.has_libfuzzer => size,
            0 => {
                self.leave_main(driver);
                return Ok(());
            }
            size => size.min(MOST_FOR_AFL),
        };
        let block = self.allocate(Value::Number(size), 1, Content::Unwritten)?;
        for offset in 0..size {
            let byte = script.input_byte(world, offset as usize);
            self.machine.memory.write(world, Address { base: block, offset }, 1, byte);
        }
        self.process.shape.driver = Some(Driver { input: Some((block, size)), ..driver });
        let harness = fuzzer.harness.expect("only a harness has a driver");
        self.call_from(
            driver,
            harness,
            &[Value::Pointer(block, 0), Value::Number(size)],
            Landing::AfterHarness,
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
    fn leave_main(&mut self, driver: Driver) {
        self.process.shape.driver = Some(Driver { input: None, ..driver });
        self.machine.set(self.linux.registers.stack_pointer, driver.stack_pointer);
        self.finish_call(driver.back, Value::Number(0));
    }

    /// Calls the program's function at a link-time address.
    fn call_from(
        &mut self,
        driver: Driver,
        function: u64,
        arguments: &[Value],
        back: Landing,
    ) -> Result<(), Stop> {
        let function = self.world.offset(self.process.shape.subject_base, function as i64);
        let function = self.machine.address(self.engine, function, Usage::Execute)?;
        self.machine.set(self.linux.registers.stack_pointer, self.world.offset(driver.stack_pointer, -FRAME));
        for (index, &argument) in arguments.iter().enumerate() {
            self.set_argument(index, argument)?;
        }
        self.set_return_address(self.address_of(back))?;
        self.jump_to_function(function);
        Ok(())
    }
}
