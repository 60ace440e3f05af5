//! Telling the C library's start-up from the rest of a static program that has no symbols.

use std::ops::Range;

use surely_machine::{Address, Outcome, Path, Usage, Value};

use crate::task::Task;

/// The instructions within which a program's first code names `main`, and those within which it gets there.
const STEPS_TO_NAME: u64 = 256;
const STEPS_TO_MAIN: u64 = 1 << 20;

pub(super) struct StartUp {
    main: Address,
    /// The step at which one run has called `main`, if that was seen.
    end: Option<u64>,
    /// The link-time addresses of the arrays of constructors.
    constructors: Vec<Range<u64>>,
}

impl StartUp {
    /// Runs a copy of a process from its entry. The first code that it passes to a function is `main`.
    pub fn find(task: &mut Task<'_, '_>) -> Option<Self> {
        let (linux, first) = (task.linux, task.machine.steps());
        let mut copy = Path { machine: task.machine.fork(), state: task.process.clone() };
        let (mut main, mut end) = (None, None);
        while end.is_none()
            && copy.machine.steps() - first < if main.is_some() { STEPS_TO_MAIN } else { STEPS_TO_NAME }
            && !linux.is_at_site(&copy.machine)
        {
            let fuel = copy.machine.fuel_for_one_block();
            match linux.run(&mut copy, task.engine, fuel) {
                Outcome::Paused => {}
                Outcome::Forked(fork) => copy.machine.facts = fork.holds,
                _ => break,
            }
            if main.is_none() && !copy.machine.calls().is_empty() {
                let mut copy = linux.task(&mut copy, task.engine);
                let argument = copy.argument(0).ok().and_then(Value::as_address);
                main = argument
                    .filter(|&it| copy.machine.memory.reach(it, Usage::Execute) > 0)
                    .map(|it| copy.code_at(it));
            }
            end = (main == Some(copy.machine.pc())).then(|| copy.machine.steps());
        }
        let arrays = linux.settings.image.sections().into_iter().filter(|it| it.name.ends_with("init_array"));
        Some(Self {
            main: main?,
            end,
            constructors: arrays.map(|it| it.address..it.address.saturating_add(it.size)).collect(),
        })
    }

    /// Whether the process is neither in one of the program's own functions, nor past them.
    pub fn is_under_way(&self, task: &mut Task<'_, '_>) -> bool {
        let (world, base) = (task.world, task.process.shape.subject_base);
        let mut own = vec![self.main];
        for entry in self.constructors.iter().flat_map(|array| array.clone().step_by(world.word().into())) {
            let Some(at) = world
                .offset(base, entry as i64)
                .as_address()
                .filter(|&it| task.machine.is_plainly_readable(it.into()))
            else {
                break;
            };
            own.extend(
                task.machine.memory.read(world, at, world.word()).as_address().map(|it| task.code_at(it)),
            );
        }
        self.end.is_none_or(|end| task.machine.steps() < end)
            && task.machine.calls().iter().all(|call| !own.contains(&call.callee))
    }
}
