//! What `execve` does: map the program and its loader, and lay out the first stack.

use std::ops::Range;
use std::sync::Arc;

use imbl::OrdMap;
use surely_image::Image;
use surely_machine::{Access, Address, Base, Content, File, Machine, Memory, PAGE, Path, Segment, World};

use super::auxiliary::Start;
use super::vdso;
use crate::guest::layout::{Order, Placements};
use crate::guest::stack::{Reach, Stack};
use crate::guest::{AddressSpace, Lifecycle, ZERO};
use crate::kernel::signal::{Actions, SignalState};
use crate::kernel::tasks::{FIRST, Group, Task, Tasks};
use crate::kernel::vfs::{Descriptors, FsContext};
use crate::libc::Libc;
use crate::objects::Object;
use crate::runtime::Runtime;
use crate::state::{Process, State, SystemState, Thread};
use crate::{Error, Linux};

/// The pages that an image takes up, at the addresses it was linked for.
pub(crate) fn span(image: &Image) -> Range<u64> {
    let start = image.segments().first().map_or(0, |first| first.address / PAGE * PAGE);
    let end = image.segments().iter().map(|segment| segment.end()).max().unwrap_or(0);
    start..end.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX)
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

/// A program and its loader, just after they were mapped.
pub(crate) struct Loading {
    pub entry: Address,
    is_thumb: bool,
    pub start: Start,
    /// Where the program's link-time address zero lies.
    pub origin: Address,
    /// The same for each file, by its id.
    pub files: OrdMap<usize, Address>,
    pub stubs: Address,
}

impl Loading {
    pub fn set_registers(&self, linux: &Linux, machine: &mut Machine, stack_pointer: Address) {
        machine.set(linux.registers.stack_pointer, stack_pointer.into());
        if let Some(mode) = linux.registers.mode {
            machine.set(mode, self.is_thumb.into());
        }
    }
}

/// Maps a program, its loader and the kernel's own pages.
pub(super) fn load(
    linux: &Linux,
    known: &Object,
    memory: &mut Memory,
    space: &mut Placements,
) -> Result<Loading, Error> {
    let (world, image) = (linux.world(), known.image.as_ref().expect("a program has an image"));
    let too_large =
        || Error::Program("the program or its loader takes up more memory than is supported".into());
    let place =
        |space: &mut _, size| linux.layout.mapping(world, space, size, Order::Typical).ok_or_else(too_large);
    let mapping = |image: &Image, space: &mut Placements| {
        let Range { start: origin, end } = span(image);
        place(space, end - origin).map(|base| Loaded { base, origin })
    };
    let program = match (image.is_position_independent(), image.interpreter()) {
        (false, _) => Loaded { base: Base::ABSOLUTE, origin: 0 },
        (true, Some(_)) if known.file.id == 0 => {
            Loaded { base: linux.layout.program(world, space), origin: span(image).start }
        }
        (true, _) => mapping(image, space)?,
    };
    program.map(world, memory, image, &known.file);
    let (mut entry, mut is_thumb) = (program.at(image.entry()), image.is_thumb(image.entry()));
    let (mut loader_base, mut files) = (ZERO, OrdMap::unit(known.file.id, program.at(0)));
    if let Some(path) = image.interpreter() {
        let missing =
            || linux.objects.loader_error(format!("cannot find the program's loader {}", path.display()));
        let known = linux
            .objects
            .find(&linux.settings, path)
            .usable()
            .filter(|it| it.is_loader)
            .ok_or_else(missing)?;
        let loader_image =
            known.image.as_ref().filter(|image| image.is_position_independent()).ok_or_else(missing)?;
        let loader = mapping(loader_image, space)?;
        loader.map(world, memory, loader_image, &known.file);
        (entry, loader_base) = (loader.at(loader_image.entry()), loader.at(0).into());
        files.insert(known.file.id, loader.at(0));
        is_thumb = loader_image.is_thumb(loader_image.entry());
    }
    let kernel_pages = place(space, vdso::SIZE)?;
    let headers = image.program_headers();
    let start = Start {
        headers: program.at(headers.address).into(),
        header_size: headers.entry_size,
        header_count: headers.count,
        entry: program.at(image.entry() | u64::from(image.is_thumb(image.entry()))).into(),
        loader: loader_base,
        vdso: vdso::map(linux, memory, kernel_pages),
    };
    Ok(Loading {
        entry,
        is_thumb,
        start,
        origin: program.at(0),
        files,
        stubs: Address { base: kernel_pages, offset: 0 },
    })
}

/// The process at its first instruction.
pub fn start(linux: &Linux) -> Result<Path<State>, Error> {
    let (world, settings) = (linux.world(), &linux.settings);
    let (mut memory, mut placed) = (Memory::default(), Placements::default());
    let loading = load(linux, linux.objects.program(), &mut memory, &mut placed)?;
    settings.instrumentation.prepare(world, &mut memory, loading.stubs.base);
    let stack = Stack::new(linux, &mut placed, &mut memory, &loading.start)?;
    let mut machine = Machine::new(world, memory, loading.entry);
    loading.set_registers(linux, &mut machine, stack.pointer());
    let space = AddressSpace::new(linux, placed, &loading, Reach::new(&stack));
    linux.stack.get_or_init(|| stack);
    let process = Process {
        lifecycle: Lifecycle::default(),
        space,
        libc: Libc::new(settings),
        runtime: Runtime::default(),
    };
    let inheritance = &settings.host.inheritance;
    let context = FsContext { working_folder: settings.given.working_folder, umask: inheritance.umask };
    let group = Group::new(Actions::inheriting(inheritance), context, Arc::new(settings.host.limits.clone()));
    let tasks = Tasks::new(Task::new(FIRST, FIRST, SignalState::inheriting(inheritance)), group);
    let system = SystemState::new(tasks, Descriptors::inheriting(inheritance));
    Ok(Path {
        machine,
        state: State { thread: Thread::default(), process, system, parked: Default::default() },
    })
}
