//! Telling the C library's start-up from the rest of a static program that has no symbols.

use std::ops::Range;
use std::sync::OnceLock;

use surely_machine::{Address, Engine, Outcome, Path, Usage};

use crate::guest::Guest;
use crate::state::split;
use crate::{Linux, State};

/// The instructions within which a program's first code names `main`, and those within which it gets there.
const STEPS_TO_NAME: u64 = 256;
const STEPS_TO_MAIN: u64 = 1 << 20;

pub(super) struct StartUp {
    main: Address,
    /// The step at which one run has called `main`, if that was seen.
    end: OnceLock<u64>,
    /// The link-time addresses of the arrays of constructors.
    constructors: Vec<Range<u64>>,
}

/// Follows one run of a copy of a process for some steps, until `look` finds something between two blocks.
fn run_ahead<T>(
    linux: &Linux,
    path: &mut Path<State>,
    engine: &mut Engine,
    steps: u64,
    look: impl Fn(&mut Guest) -> Option<T>,
) -> Option<T> {
    let (end, mut copy) = (path.machine.steps() + steps, path.fork());
    while copy.machine.steps() < end && !linux.objects.is_at_site(&copy.machine) {
        let fuel = copy.machine.fuel_for_one_block();
        match linux.run(&mut copy, engine, fuel) {
            Outcome::Paused => {}
            Outcome::Forked(fork) => copy.machine.constraints = fork.holds,
            _ => break,
        }
        if let Some(found) = look(&mut split(linux, &mut copy, engine).0) {
            return Some(found);
        }
    }
    None
}

impl StartUp {
    /// At a program's entry. The first code that it passes to a function is `main`.
    pub fn find(linux: &Linux, path: &mut Path<State>, engine: &mut Engine) -> Option<Self> {
        let main = run_ahead(linux, path, engine, STEPS_TO_NAME, |copy| {
            let argument =
                copy.argument(0).ok()?.as_address().filter(|_| !copy.machine.calls().is_empty())?;
            (copy.machine.memory.regions().reach(argument, Usage::Execute) > 0)
                .then(|| copy.code_at(argument))
        })?;
        let arrays = linux.settings.image.sections().into_iter().filter(|it| it.name.ends_with("init_array"));
        let constructors = arrays.map(|it| it.address..it.address.saturating_add(it.size)).collect();
        Some(Self { main, end: OnceLock::new(), constructors })
    }

    /// At the entry too, once the process knows of this.
    pub fn find_end(&self, linux: &Linux, path: &mut Path<State>, engine: &mut Engine) {
        let end = run_ahead(linux, path, engine, STEPS_TO_MAIN, |copy| {
            (copy.machine.pc() == self.main).then(|| copy.machine.steps())
        });
        self.end.get_or_init(|| end.unwrap_or(u64::MAX));
    }

    /// Whether the process is neither in one of the program's own functions, nor past them.
    pub fn is_under_way(&self, guest: &mut Guest) -> bool {
        let world = guest.world;
        let mut own = vec![self.main];
        for entry in self.constructors.iter().flat_map(|array| array.clone().step_by(world.word().into())) {
            let at = guest.in_subject(entry).as_address();
            let Some(at) = at.filter(|&it| guest.machine.is_plainly_readable(it.into())) else { break };
            own.extend(guest.read(at, world.word()).as_address().map(|it| guest.code_at(it)));
        }
        self.end.get().is_none_or(|&end| guest.machine.steps() < end)
            && guest.machine.calls().iter().all(|call| !own.contains(&call.callee))
    }
}
