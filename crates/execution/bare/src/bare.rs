//! The system around the machine.

use std::ops::Range;
use std::sync::Arc;

use surely_image::{Image, Located, Machine};
use surely_lift::Architecture;
use surely_machine::{Address, Engine, Outcome, Path, Stances, System, Value, World};
use surely_model::{self as problem, Error, Goal, Premises, Problem, StatementKind};
use surely_script::{self as script, Script, Site, start_address};

use crate::dispatch;
use crate::layout::Layout;

/// The most bytes that memory starts with.
const MOST_LOADED: u64 = 512 << 20;

/// One file, with one question about it.
pub struct Bare {
    pub(crate) world: World,
    pub(crate) script: Script,
    pub(crate) image: Arc<Image>,
    pub(crate) settings: problem::Bare,
    pub(crate) layout: Layout,
    pub(crate) entry: u64,
    /// Each with its address. A hook is an index here.
    pub(crate) sites: Vec<(u64, Site)>,
    allocates: bool,
}

/// The state of a run, apart from its registers and memory.
#[derive(Clone, Debug)]
pub struct State {
    pub(crate) script: script::State,
    pub(crate) is_setting_up: bool,
    /// The bytes of the buffers' windows so far.
    pub(crate) allocated: u64,
    /// How often the cycle counter and the random number generator were read.
    pub(crate) draws: u64,
    /// What the cycle counter last showed.
    pub(crate) cycles: Value,
}

/// Refuses what has no meaning here.
fn check(problem: &Problem, settings: problem::Bare, image: &Image) -> Result<(), Error> {
    let loaded = || image.segments().iter().map(|it| it.memory_size).sum::<u64>();
    let refusal = if problem.goals.iter().any(|it| matches!(it.goal, Goal::Exit(_) | Goal::ExitNonzero)) {
        "a bare platform has no exit status; give a place as the goal, or `return`".into()
    } else if settings.thumb == Some(true) && image.machine() != Machine::Arm {
        "only ARM has Thumb code".into()
    } else if settings.load_data && loaded() > MOST_LOADED {
        let most = MOST_LOADED >> 20;
        format!(
            "the file's segments take up more than {most} MiB; turn `load-data` off, and `load` the parts that matter"
        )
    } else {
        return Ok(());
    };
    Err(Error::InvalidSetting(refusal))
}

/// A processor that runs all that an image may have.
pub fn processor(image: &Image) -> Box<dyn surely_ir::Processor> {
    surely_lift::processor(match image.machine() {
        Machine::X86_64 => Architecture::X86_64,
        Machine::X86 => Architecture::X86,
        Machine::Arm => Architecture::Arm,
        Machine::AArch64 => Architecture::AArch64,
        Machine::RiscV64 => Architecture::RiscV64,
    })
}

impl Bare {
    /// Checks a problem against its program.
    pub fn new(problem: &Problem, settings: problem::Bare, image: Arc<Image>) -> Result<Self, Error> {
        check(problem, settings, &image)?;
        let world = World::new(processor(&image), Stances(problem.stances.clone()));
        let script = Script::new(problem, &image, &world)?;
        if let Some(Located::Imported { name, .. }) =
            script.places().find(|it| matches!(it, Located::Imported { .. }))
        {
            return Err(Error::Place(format!(
                "`{name}` is in a library, and a bare platform loads none; give the address of its stub or of a call"
            )));
        }
        let has_entry = image.entry() != 0 || !image.is_position_independent();
        let entry = match &problem.from {
            Some(place) => start_address(&image, place)?,
            None if has_entry && image.is_code(image.entry()) => image.entry(),
            None => return Err(Error::Place("the file has no entry point; say where to start from".into())),
        };
        let no_room = || Error::InvalidSetting("the file's segments leave no room for a stack".into());
        let mut statements =
            problem.setup.iter().chain(problem.replacements.iter().flat_map(|it| &it.effect));
        Ok(Self {
            layout: Layout::new(&image, world.width).ok_or_else(no_room)?,
            sites: script.sites(|place| image.own_addresses(place)).into_iter().collect(),
            allocates: statements.any(|it| matches!(it.kind, StatementKind::Allocate { .. })),
            world,
            script,
            image,
            settings,
            entry,
        })
    }

    /// The tables that all paths share.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The problem, and what its runs have found to report.
    pub fn script(&self) -> &Script {
        &self.script
    }

    /// What a real run must be like for the verdict to hold for it.
    pub fn assumptions(&self) -> Premises {
        let Layout { stack: Range { start, end }, buffers: Range { start: first, .. } } = self.layout;
        let caller = self.layout.caller();
        let called = format!(
            "The start is called as a function from {caller:#x}, on an aligned stack between {start:#x} and {end:#x}."
        );
        let allocated =
            format!("Buffers lie far apart and in the order of their allocation, from {first:#x} on.");
        let standing = [
            "There is no operating system: no access to memory faults, and an exception ends the run.",
            "Only the code changes memory: no interrupt, device or other thread does.",
            "The code is the file's, where it was linked, with no relocations. Writing to it has no effect on what runs.",
        ];
        let particular = Premises::applying(&[
            (self.settings.load_data, "Variables start with the values that the file gives them."),
            (
                self.settings.load_data && !self.image.stored_copies().is_empty(),
                "A segment that has a physical address of its own is stored there too.",
            ),
            (self.settings.called, &called),
            (
                self.settings.called && self.image.global_pointer().is_some(),
                "`gp` holds `__global_pointer$`, as start-up code leaves it.",
            ),
            (self.allocates, &allocated),
        ]);
        Premises { standing: standing.map(String::from).into(), particular }
    }
}

impl System for Bare {
    type State = State;

    fn advance(&self, path: &mut Path<State>, engine: &mut Engine<'_>, fuel: u64) -> Outcome {
        let outcome = dispatch::advance(self, path, engine, fuel).unwrap_or_else(Outcome::from);
        self.script.outcome(&path.state.script, path.machine.steps(), outcome)
    }

    fn depth(&self, path: &Path<State>) -> u64 {
        self.script.depth(&path.state.script, path.machine.steps())
    }

    fn can_merge(&self, left: &State, right: &State) -> bool {
        left.is_setting_up == right.is_setting_up && left.script.can_merge(&right.script)
    }

    fn merge(&self, world: &World, left: &mut State, right: State, selector: Value) {
        self.script.merge(world, &mut left.script, &right.script, selector);
        left.allocated = left.allocated.max(right.allocated);
        left.draws = left.draws.max(right.draws);
        left.cycles = world.select(64, selector, left.cycles, right.cycles);
    }

    fn has_goal_at(&self, _: &surely_machine::Machine, address: Address) -> bool {
        self.sites.iter().any(|(at, site)| *at == address.offset && self.script.has_goal(site))
    }

    fn wants_more(&self) -> bool {
        self.script.wants_more()
    }

    fn describe(&self, path: &Path<State>) -> String {
        let address = path.machine.instruction(&self.world).offset;
        match self.image.function_at(address) {
            _ if path.state.is_setting_up => "the set-up".into(),
            Some(_) => {
                let source = self.image.source_at(address).unwrap_or_else(|| format!("{address:#x}"));
                format!("{} ({source})", self.image.name_at(address))
            }
            None => format!("{address:#x}"),
        }
    }
}
