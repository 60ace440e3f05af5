//! The problem's part in a process: where its run starts, what its script asks for, and what is a hit.

use surely_ir::BinaryOp;
use surely_machine::{Content, Outcome, Stop, Usage, Value};
use surely_model::ReasonKind;
use surely_script::{Flow, Happening, Run, Site};

use crate::continuation::Stub;
use crate::events::Ending;
use crate::process::Stage;
use crate::task::Task;

/// The unwritten bytes between the start-up code's stack and that of a function that is called instead of
/// `main`, which hold its arguments.
const CALLER_FRAME: i64 = 4096;
const BUFFER_ALIGNMENT: u64 = 16;

/// What came of a script's turn.
pub(crate) enum Turn {
    /// The script is through.
    Done,
    /// Unless the path ends, its machine is to run again.
    Interrupted(Option<Ending>),
}

impl<'w> Task<'_, 'w> {
    pub fn run(&mut self) -> Run<'_, 'w> {
        Run {
            script: &self.linux.settings.script,
            engine: self.engine,
            machine: self.machine,
            state: &mut self.process.script,
            image_base: self.process.shape.subject_base,
        }
    }

    /// Starts the run that the problem describes, now that the process has started up.
    pub fn begin_run(&mut self) -> Result<(), Stop> {
        if let Some(from) = self.linux.settings.from {
            self.call_instead(from)?;
        }
        self.process.shape.stage = Stage::SettingUp;
        Ok(())
    }

    fn call_instead(&mut self, function: u64) -> Result<(), Stop> {
        let (world, settings, registers) = (self.world, &self.linux.settings, &self.linux.registers);
        let start = world.offset(self.process.shape.subject_base, function as i64);
        let start = self.machine.address(self.engine, start, Usage::Execute)?;
        let pointer = self.machine.get(registers.stack_pointer);
        let misalignment = world.binary(BinaryOp::And, world.width, pointer, Value::Number(15));
        let aligned = world.binary(BinaryOp::Subtract, world.width, pointer, misalignment);
        let (mut top, back) = (world.offset(aligned, -CALLER_FRAME), self.stub(Stub::Caller));
        if registers.link.is_none() {
            top = world.offset(top, -i64::from(world.word()));
            self.machine.store(self.engine, top, world.word(), back)?;
        }
        let mut unknown = settings.script.convention.unknown.clone();
        unknown.retain(|slot| !registers.fixed.contains(slot));
        self.machine.forget_registers(world, &unknown);
        self.machine.set(registers.stack_pointer, top);
        if let Some(link) = registers.link {
            self.machine.set(link, back);
        }
        self.jump_to_function(start.plus(settings.subject.is_thumb(function).into()));
        Ok(())
    }

    /// Whether what happens counts yet. With another start, the start-up code is no part of the run.
    pub fn is_in_run(&self) -> bool {
        let shape = &self.process.shape;
        shape.tree.rehearsal.is_none()
            && (self.linux.settings.from.is_none() || shape.stage != Stage::Waiting)
    }

    /// Goes on with the script at a site, or else with the set-up.
    pub fn obey(&mut self, site: Option<&Site>) -> Result<Turn, Stop> {
        let flow = match site {
            Some(site) => self.run().visit(site)?,
            None => self.run().set_up()?,
        };
        match flow {
            Flow::Done => return Ok(Turn::Done),
            Flow::Looped => {}
            Flow::Outcome(outcome) => return Ok(Turn::Interrupted(Some(Ending::Judged(outcome)))),
            Flow::Allocate(size) => {
                let block = self.allocate(Value::Number(size), BUFFER_ALIGNMENT, Content::Unwritten)?;
                self.run().supply(site, Value::Pointer(block, 0));
            }
            Flow::Leave(transfer, target) => match self.judge_transfer(target)? {
                None => {
                    let target = self.machine.address(self.engine, target, Usage::Execute)?;
                    self.run().leave(transfer, target);
                }
                ending => return Ok(Turn::Interrupted(ending)),
            },
        }
        Ok(Turn::Interrupted(None))
    }

    /// How going to a target ends the runs, if it does.
    pub fn judge_transfer(&mut self, target: Value) -> Result<Option<Ending>, Stop> {
        if self.process.shape.tree.rehearsal.is_none() && self.run().is_hit(Happening::Transfer(target))? {
            return Ok(Some(Ending::Judged(Outcome::Hit)));
        }
        let caller = self.stub(Stub::Caller);
        let has_returned =
            self.linux.settings.from.is_some() && self.compare(target, BinaryOp::Equal, caller)?;
        Ok(has_returned.then_some(Ending::Returned))
    }

    /// What an ending means for the search.
    pub fn judge(&mut self, ending: Ending) -> Result<Outcome, Stop> {
        if self.is_loader() && matches!(ending, Ending::Exited(_)) {
            let output = String::from_utf8_lossy(&self.linux.loader_output.lock()).trim().to_owned();
            if !output.is_empty() {
                let words = format!("the program's loader gave up: {output}");
                self.linux.loader_failure.get_or_init(|| self.linux.files.loader_error(words));
            }
        }
        let happening = match ending {
            Ending::Judged(outcome) => return Ok(outcome),
            _ if !self.is_in_run() => {
                return Err(ReasonKind::EndsBeforeStart.into());
            }
            Ending::Exited(status) => Happening::Exit(status),
            Ending::Misused(error) if !self.run().is_hit(Happening::HeapError)? => {
                return Err(ReasonKind::from(error).into());
            }
            Ending::Misused(_) => return Ok(Outcome::Hit),
            Ending::Killed(signal) => {
                self.process.death.signal = Some(signal);
                if let Some(status) = self.status_if_caught(signal) {
                    let is_hit =
                        self.run().is_hit(Happening::Crash)? || self.run().is_hit(Happening::Exit(status))?;
                    return Ok(if is_hit { Outcome::Hit } else { Outcome::Miss });
                }
                Happening::Crash
            }
            Ending::Returned => Happening::Return,
        };
        Ok(if self.run().is_hit(happening)? { Outcome::Hit } else { Outcome::Miss })
    }
}
