//! A whole problem as steps, in the order in which they happen at each place.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use surely_image::{Image, Located};
use surely_ir::{Transfer, Width};
use surely_machine::{Value, World};
use surely_model::{Expr, Goal, Place, Platform, Problem};
use surely_term::Domain;

use crate::doubts::{Claim, Doubts};
use crate::findings::Findings;
use crate::formula::{Cell, Formulas, Id};
use crate::labels::{Belonging, Labels};
use crate::names::{Compiler, Location, Mentions};
use crate::places::{Purpose, check_is_called};
use crate::{Convention, Error, Site, SymbolicInput};

pub(crate) struct Write {
    pub location: Location,
    pub width: Width,
    pub value: Id,
}

/// New luck, each time.
pub(crate) struct Draw {
    pub name: String,
    pub belonging: Belonging,
    /// Tells it from the other statements that draw this name.
    pub statement: u64,
    pub width: u32,
    pub domain: Domain,
    pub cells: Vec<Cell>,
}

pub(crate) enum Step {
    /// Reads all the values and addresses, and then writes.
    Assign(Vec<Write>),
    Copy {
        address: Id,
        bytes: Vec<u8>,
    },
    Draw(Draw),
    Allocate {
        to: Cell,
        size: u64,
    },
    Goto {
        condition: Id,
        to: usize,
    },
    Leave {
        transfer: Transfer,
        target: Id,
    },
    Stop,
    Assume(Id),
    Watch {
        index: usize,
        value: Id,
        width: Width,
    },
    Goal {
        index: usize,
        condition: Id,
    },
    Avoid(Id),
    Doubt {
        claim: Claim,
        reason: usize,
    },
    Visit {
        counter: usize,
        most: u64,
    },
}

/// One thing to do at a place.
pub(crate) struct Routine {
    pub place: Located,
    pub steps: Vec<Step>,
}

/// A goal that is not a place.
pub(crate) struct EventGoal {
    pub index: usize,
    pub goal: Goal,
    pub condition: Id,
}

/// A problem that has been checked against its program, and what its runs have found to report.
pub struct Script {
    /// How the program's functions are called.
    pub convention: Convention,
    /// The input, as values.
    pub input: SymbolicInput,
    /// Whether reading memory can fault, so that a read must wait for the condition that guards it.
    pub(crate) reads_can_fault: bool,
    pub(crate) depth: Option<u64>,
    pub(crate) formulas: Formulas,
    /// The first value and the width of each.
    pub(crate) cells: Vec<(Value, Width)>,
    pub(crate) controlled: Vec<(String, Vec<(Value, Width)>)>,
    pub(crate) labels: Labels,
    pub(crate) setup: Vec<Step>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) event_goals: Vec<EventGoal>,
    pub(crate) doubts: Doubts,
    pub(crate) findings: Mutex<Findings>,
}

impl Script {
    /// Checks a problem against its program, and declares its variables in the world that it will run in.
    pub fn new(problem: &Problem, image: &Image, world: &World) -> Result<Self, Error> {
        problem.check()?;
        let script = Self {
            convention: Convention::new(image, &*world.processor),
            input: SymbolicInput::new(problem.input.clone()),
            reads_can_fault: problem.platform == Platform::Linux,
            depth: problem.limits.depth,
            formulas: Formulas::default(),
            cells: Vec::new(),
            controlled: Vec::new(),
            labels: Labels::default(),
            setup: Vec::new(),
            routines: Vec::new(),
            event_goals: Vec::new(),
            doubts: Doubts::default(),
            findings: Mutex::new(Findings::new(problem)),
        };
        let mut compiler =
            Compiler { script, world, image, variables: BTreeMap::new(), mentions: Mentions::default() };
        compiler.problem(problem)?;
        Ok(compiler.script)
    }

    /// Every place that the problem names, apart from its start.
    pub fn places(&self) -> impl Iterator<Item = &Located> {
        self.routines.iter().map(|routine| &routine.place)
    }

    /// Whether any goal is a place, and not an event.
    pub fn has_place_goal(&self) -> bool {
        self.routines.iter().flat_map(|routine| &routine.steps).any(|step| matches!(step, Step::Goal { .. }))
    }

    /// Whether a goal is at a site.
    pub fn has_goal(&self, site: &Site) -> bool {
        let mut steps = site.routines.iter().flat_map(|&routine| &self.routines[routine].steps);
        steps.any(|step| matches!(step, Step::Goal { .. }))
    }

    /// The sites of one file, given the addresses that each place has in it.
    pub fn sites(&self, mut addresses: impl FnMut(&Located) -> Vec<u64>) -> BTreeMap<u64, Site> {
        let mut sites: BTreeMap<u64, Site> = BTreeMap::new();
        for (index, place) in self.places().enumerate() {
            for address in addresses(place) {
                let routines = &mut sites.entry(address).or_default().routines;
                if routines.last() != Some(&index) {
                    routines.push(index);
                }
            }
        }
        sites
    }

    /// Whether anything is to be done at the start.
    pub fn has_setup(&self) -> bool {
        !self.setup.is_empty()
    }

    /// The text of each `print:` goal.
    pub fn texts_to_print(&self) -> impl Iterator<Item = &[u8]> {
        self.event_goals.iter().filter_map(|event_goal| match &event_goal.goal {
            Goal::Print(text) => Some(&text[..]),
            _ => None,
        })
    }

    /// Whether a child process could meet some goal.
    pub fn has_goal_for_children(&self) -> bool {
        let is_of_any_process = |goal: &Goal| matches!(goal, Goal::Print(_) | Goal::Hijack | Goal::HeapError);
        self.has_place_goal() || self.event_goals.iter().any(|it| is_of_any_process(&it.goal))
    }

    /// Whether `deadlock` is the only goal.
    pub fn seeks_only_deadlock(&self) -> bool {
        !self.has_place_goal() && self.event_goals.iter().all(|event_goal| event_goal.goal == Goal::Deadlock)
    }

    /// Whether `heap-error` is a goal.
    pub fn seeks_heap_error(&self) -> bool {
        self.event_goals.iter().any(|event_goal| event_goal.goal == Goal::HeapError)
    }
}

impl Compiler<'_> {
    fn problem(&mut self, problem: &Problem) -> Result<(), Error> {
        problem.variables.iter().try_for_each(|variable| self.declare(variable))?;
        self.declare_temporaries(&problem.setup);
        problem.replacements.iter().for_each(|replacement| self.declare_temporaries(&replacement.effect));
        self.script.setup = self.statements(&problem.setup)?;

        for assumption in &problem.assumptions {
            let step = |this: &mut Self| Ok(Step::Assume(this.condition(&assumption.condition)?));
            match &assumption.place {
                Some(place) => self.at(place, Purpose::Assumption, step)?,
                None => step(self).map(|step| self.script.setup.push(step))?,
            }
        }
        for (index, watch) in problem.watches.iter().enumerate() {
            self.at(&watch.place, Purpose::Watch, |this| {
                let value = this.value(&watch.value, None)?;
                let (value, width) = this.narrow(&value, &watch.value)?;
                Ok(Step::Watch { index, value, width })
            })?;
        }
        for (index, reach) in problem.goals.iter().enumerate() {
            let condition = reach.condition.as_ref();
            match &reach.goal {
                Goal::Place(place) => {
                    let purpose = Purpose::Goal { is_plain: condition.is_none() && reach.arrivals <= 1 };
                    self.at(place, purpose, |this| {
                        Ok(Step::Goal { index, condition: this.guard(condition)? })
                    })?
                }
                goal => self.event_goal(index, goal, condition)?,
            }
        }
        for avoid in &problem.avoid {
            let purpose = Purpose::Avoid { is_plain: avoid.condition.is_none() };
            self.at(&avoid.place, purpose, |this| Ok(Step::Avoid(this.guard(avoid.condition.as_ref())?)))?;
        }
        for (counter, limit) in problem.limits.visits.iter().enumerate() {
            self.at(&limit.place, Purpose::Limit, |_| Ok(Step::Visit { counter, most: limit.count }))?;
        }
        let mut replaced = Vec::new();
        for replacement in &problem.replacements {
            check_is_called(self.image, &replacement.place, "it cannot be replaced")?;
            let located = self.image.locate(&replacement.place)?;
            if replaced.contains(&located) {
                return Err(Error::Place(format!("`{}` is replaced twice", replacement.place)));
            }
            replaced.push(located);
            let place = self.cover(&replacement.place, Purpose::Replacement)?;
            let steps = self.effect(&replacement.effect)?;
            self.script.routines.push(Routine { place, steps });
        }
        Ok(())
    }

    /// Adds a step at the addresses that are sure to be those of a place.
    fn at(
        &mut self,
        written: &Place,
        purpose: Purpose,
        step: impl FnOnce(&mut Self) -> Result<Step, Error>,
    ) -> Result<(), Error> {
        let place = self.cover(written, purpose)?;
        self.mentions = Mentions::default();
        let steps = vec![step(self)?];
        if self.mentions.arguments {
            check_is_called(self.image, written, "its arguments cannot be found")?;
        }
        self.script.routines.push(Routine { place, steps });
        Ok(())
    }

    fn event_goal(&mut self, index: usize, goal: &Goal, written: Option<&Expr>) -> Result<(), Error> {
        self.mentions = Mentions::default();
        let condition = self.guard(written)?;
        // A block that faults leaves the registers in no particular state.
        let is_at_fault = matches!(goal, Goal::Crash | Goal::HeapError);
        if let Some(written) = written.filter(|_| is_at_fault && self.mentions.registers) {
            let text =
                "a condition on a crash or a heap error can read memory and variables, but no register";
            return Err(written.error(text).into());
        }
        self.script.event_goals.push(EventGoal { index, goal: goal.clone(), condition });
        Ok(())
    }
}
