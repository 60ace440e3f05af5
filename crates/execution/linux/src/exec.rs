//! What `execve` does: map the program and its loader, and lay out the first stack.

use std::ops::Range;
use std::sync::Arc;

use surely_image::Image;
use surely_machine::{
    Access, Address, Base, Content, File, Machine, Memory, PAGE, Path, Segment, Value, World,
};

use crate::auxiliary::Start;
use crate::clock::Clocks;
use crate::environment::Environment;
use crate::layout::{Order, Space};
use crate::models::Heap;
use crate::process::{Phase, Shape, Stage};
use crate::stack::{Reach, Stack};
use crate::syscall::Signals;
use crate::vfs::{Descriptors, Tree};
use crate::{Error, Linux, Process, vdso};

/// The pages that an image takes up, at the addresses it was linked for.
pub(crate) fn span(image: &Image) -> Range<u64> {
    let start = image.segments().first().map_or(0, |first| first.address / PAGE * PAGE);
    let end = image.segments().iter().map(|segment| segment.end()).max().unwrap_or(0);
    start..end.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX)
}

fn starts_in_thumb(image: &Image) -> bool {
    image.is_thumb(image.entry())
}

/// An image in memory.
#[derive(Clone, Copy)]
struct Loaded {
    base: Base,
    /// The link-time address that lies at the base.
    origin: u64,
}

impl Loaded {
    fn at(self, address: u64) -> Address {
        Address { base: self.base, offset: address.wrapping_sub(self.origin) }
    }

    fn map(self, world: &World, memory: &mut Memory, image: &Image, file: &Arc<File>) {
        for segment in image.segments().iter().filter(|segment| segment.memory_size > 0) {
            let start = self.at(segment.address).offset;
            // What follows the file's bytes in their last page is cleared only if the segment goes on.
            let file_end = segment.file_offset + segment.file_size;
            let content = Content::File {
                file: Arc::clone(file),
                shift: segment.file_offset.wrapping_sub(start),
                end: match segment.memory_size > segment.file_size {
                    true => file_end,
                    false => file_end.next_multiple_of(PAGE).min(file.contents().len() as u64),
                },
            };
            let content = if segment.file_size == 0 { Content::Zero } else { content };
            let access = Access {
                read: segment.readable || segment.writable,
                write: segment.writable,
                execute: segment.executable,
            };
            let pages = start / PAGE * PAGE..(start + segment.memory_size).next_multiple_of(PAGE);
            memory.map(world, self.base, Segment::new(pages, access, content));
        }
    }
}

impl Linux {
    /// The process at its first instruction.
    pub fn start(&self) -> Result<Path<Process>, Error> {
        let (world, image) = (self.world(), &self.settings.image);
        let (mut memory, mut space) = (Memory::default(), Space::default());
        let too_large =
            || Error::Program("the program or its loader takes up more memory than is supported".into());
        let mapping = |image: &Image, space: &mut Space| {
            let pages = span(image);
            let base = self
                .layout
                .mapping(world, space, pages.end - pages.start, Order::Typical)
                .ok_or_else(too_large)?;
            Ok::<_, Error>(Loaded { base, origin: pages.start })
        };

        let program = match (image.is_position_independent(), image.interpreter()) {
            (false, _) => Loaded { base: Base::ABSOLUTE, origin: 0 },
            (true, Some(_)) => {
                Loaded { base: self.layout.program(world, &mut space), origin: span(image).start }
            }
            (true, None) => mapping(image, &mut space)?,
        };
        program.map(world, &mut memory, image, &self.files.program().file);
        let (mut entry, mut is_thumb) = (program.at(image.entry()), starts_in_thumb(image));
        let mut loader_base = Value::Number(0);
        if let Some(path) = image.interpreter() {
            let missing =
                || self.files.loader_error(format!("cannot find the program's loader {}", path.display()));
            let known = self.files.open(&self.settings, path).ok_or_else(missing)?;
            let loader_image =
                known.image.as_ref().filter(|image| image.is_position_independent()).ok_or_else(missing)?;
            let loader = mapping(loader_image, &mut space)?;
            loader.map(world, &mut memory, loader_image, &known.file);
            (entry, loader_base) = (loader.at(loader_image.entry()), loader.at(0).into());
            is_thumb = starts_in_thumb(loader_image);
        }
        let kernel_pages =
            self.layout.mapping(world, &mut space, vdso::SIZE, Order::Typical).ok_or_else(too_large)?;

        let start = Start {
            headers: program.at(image.program_headers().address).into(),
            entry: program.at(image.entry() | u64::from(starts_in_thumb(image))).into(),
            loader: loader_base,
            vdso: vdso::map(self, &mut memory, kernel_pages),
        };
        let stack = Stack::new(self, &mut space, &mut memory, &start)?;

        let mut machine = Machine::new(world, memory, entry);
        machine.set(self.registers.stack_pointer, stack.pointer().into());
        if let Some(mode) = self.registers.mode {
            machine.set(mode, is_thumb.into());
        }
        let inheritance = &self.settings.host.inheritance;
        let shape = Shape {
            phase: Phase::Loading,
            stage: Stage::Waiting,
            subject_base: world.offset(program.at(0).into(), 0),
            nowhere: Address { base: kernel_pages, offset: 0 },
            suspended: Vec::new(),
            choices: Default::default(),
            driver: None,
            program_break: (self.layout.program_break(world, &mut space), 0),
            space,
            descriptors: Descriptors::inheriting(inheritance),
            tree: Tree::new(self.settings.given.working_folder, inheritance.umask),
            environment: Environment::new(&self.settings),
            reach: Reach::new(&stack),
            holes: Vec::new(),
            backed: Default::default(),
            limits: Arc::new(self.settings.host.limits.clone()),
            signals: Arc::new(Signals::inheriting(inheritance)),
        };
        self.stack.get_or_init(|| stack);
        Ok(Path {
            machine,
            state: Process {
                shape,
                heap: Heap::default(),
                models: Default::default(),
                depth_origin: 0,
                draws: Default::default(),
                system_calls: 0,
                clocks: Clocks::new(),
                written: Default::default(),
                output: Default::default(),
                death: Default::default(),
                script: Default::default(),
            },
        })
    }
}
