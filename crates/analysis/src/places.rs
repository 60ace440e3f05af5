//! From the frames at which luck entered to places and variables in the program's source.

use std::path::PathBuf;
use std::sync::Arc;

use surely_image::{Activation, Image, Local};
use surely_machine::{Address, Frame, Frames, Subject, World};
use surely_model::is_system_source;
use surely_solver::Model;

/// The image that holds a frame's code and the address in it, unless that is the C library or the loader.
pub(crate) type Code<'a> = &'a (dyn Fn(&Frame) -> Option<(Arc<Image>, u64)> + Sync);

/// A place in the program's own code.
pub(crate) struct Spot {
    /// For a sentence.
    pub text: String,
    pub function: Option<String>,
    pub file: Option<PathBuf>,
    pub line: Option<u32>,
}

pub(crate) struct Places<'a> {
    pub world: &'a World,
    pub code: Code<'a>,
}

impl Places<'_> {
    /// The innermost place that has a line of the program's own source, or else any line, or else none.
    pub fn spot(&self, frames: &[Frame]) -> Option<Spot> {
        let mut spots = Vec::new();
        for frame in frames {
            let Some((image, address)) = (self.code)(frame) else { continue };
            for source in image.frames_at(address) {
                let text = match (&source.function, source.source_line()) {
                    (Some(function), Some(line)) => format!("{function} ({line})"),
                    (Some(function), None) if function == "_start" => continue,
                    (_, line) => line.unwrap_or_else(|| image.name_at(address + u64::from(frame.is_calling))),
                };
                spots.push(Spot { text, function: source.function, file: source.file, line: source.line });
            }
        }
        spots
            .into_iter()
            .min_by_key(|spot| (spot.line.is_none(), spot.file.as_ref().is_some_and(is_system_source)))
    }

    fn entries(&self, subject: Subject, run: &Model) -> Vec<Frames> {
        self.world.provenance.entries(&self.world.terms, subject, run)
    }

    /// Where a run first met some luck in the program's own code.
    pub fn entry(&self, subject: Subject, run: &Model) -> Option<Spot> {
        let spots = self.entries(subject, run).into_iter().filter_map(|frames| self.spot(&frames));
        spots.min_by_key(|spot| spot.line.is_none())
    }

    /// The local variable that lay at an address of the stack when a run read the luck there.
    pub fn local(&self, subject: Subject, address: Address, run: &Model) -> Option<Local> {
        self.entries(subject, run).first()?.iter().find_map(|frame| {
            let (image, code) = (self.code)(frame)?;
            let activation = Activation {
                address: code,
                is_calling: frame.is_calling,
                first_stack_pointer: frame.entry.map(|entry| entry.stack),
                stack_pointer: frame.offsets.stack,
                frame_pointer: frame.offsets.frame,
            };
            image.local_at(activation, address.offset)
        })
    }
}
