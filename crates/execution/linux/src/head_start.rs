//! The part of a run that is the same for every input, done once.

use std::sync::Arc;

use surely_image::Image;
use surely_machine::{Engine, Outcome, Path, System};
use surely_model::{Channel, Input};

use crate::process::Phase;
use crate::{Error, Linux, Process};

/// A program that takes longer to look at its input does the rest for each.
const MOST_STEPS: u64 = 1 << 28;
const BLOCKS_BETWEEN_COPIES: u32 = 1024;

impl Linux {
    /// The process just before it first looks at its input, forks or ends. There is none if the input is an
    /// argument, but the libraries are loaded all the same.
    pub fn head_start(&self, engine: &mut Engine<'_>) -> Result<Option<Path<Process>>, Error> {
        let mut path = self.start()?;
        if self.settings.channel == Channel::Argument {
            while path.state.shape.phase == Phase::Loading && self.goes_on(&mut path, engine) {}
            return self.loader_failure().cloned().map_or(Ok(None), Err);
        }
        // The block that stops a path has changed it, so the last copy is brought up to that block.
        let (mut copy, mut blocks) = (path.fork(), 0);
        while self.goes_on(&mut path, engine) && !self.script().has_used_input() {
            blocks += 1;
            if blocks == BLOCKS_BETWEEN_COPIES {
                (copy, blocks) = (path.fork(), 0);
            }
        }
        let mut head = copy.fork();
        let is_level = (0..blocks).all(|_| self.goes_on(&mut head, engine));
        self.loader_failure().cloned().map_or(Ok(Some(if is_level { head } else { copy })), Err)
    }

    fn goes_on(&self, path: &mut Path<Process>, engine: &mut Engine<'_>) -> bool {
        path.machine.steps() < MOST_STEPS
            && matches!(self.advance(path, engine, 1), Outcome::Paused)
            && !engine.interrupt.is_raised()
    }

    /// Replaces the input, for paths that go on from the [head start](Self::head_start).
    pub fn set_input(&mut self, input: Input) {
        self.settings.script.set_input(input);
    }

    /// Whether the `malloc` family is a model, and not the program's own code.
    pub fn models_allocator(&self) -> bool {
        self.settings.models_allocator
    }

    /// The program and the libraries that have been loaded.
    pub fn images(&self) -> Vec<Arc<Image>> {
        self.files.all().iter().filter_map(|known| known.image.clone()).collect()
    }
}
