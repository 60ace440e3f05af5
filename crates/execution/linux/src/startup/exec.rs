//! What `execve` does: map the program and its loader, and lay out the first stack.

use std::ops::Range;
use std::sync::Arc;

use surely_image::Image;
use surely_machine::{Access, Address, Base, Content, File, Machine, Memory, PAGE, Path, Segment, World};

use super::auxiliary::Start;
use super::vdso;
use crate::guest::layout::{Order, Placements};
use crate::guest::stack::{Array, Reach, Stack};
use crate::guest::{AddressSpace, Draws, Lifecycle, ZERO};
use crate::kernel::vfs::{Descriptors, FsContext};
use crate::kernel::{Actions, SignalState};
use crate::libc::Libc;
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

/// The process at its first instruction.
pub fn start(linux: &Linux) -> Result<Path<State>, Error> {
    let (world, image) = (linux.world(), &linux.settings.image);
    let (mut memory, mut space) = (Memory::default(), Placements::default());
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
        (true, Some(_)) => {
            Loaded { base: linux.layout.program(world, &mut space), origin: span(image).start }
        }
        (true, None) => mapping(image, &mut space)?,
    };
    program.map(world, &mut memory, image, &linux.objects.program().file);
    let (mut entry, mut is_thumb) = (program.at(image.entry()), image.is_thumb(image.entry()));
    let (mut loader_base, mut files) = (ZERO, imbl::OrdMap::unit(0, program.at(0)));
    if let Some(path) = image.interpreter() {
        let missing =
            || linux.objects.loader_error(format!("cannot find the program's loader {}", path.display()));
        let known = linux.objects.find(&linux.settings, path).usable().ok_or_else(missing)?;
        let loader_image =
            known.image.as_ref().filter(|image| image.is_position_independent()).ok_or_else(missing)?;
        let loader = mapping(loader_image, &mut space)?;
        loader.map(world, &mut memory, loader_image, &known.file);
        (entry, loader_base) = (loader.at(loader_image.entry()), loader.at(0).into());
        files.insert(known.file.id, loader.at(0));
        is_thumb = loader_image.is_thumb(loader_image.entry());
    }
    let kernel_pages = place(&mut space, vdso::SIZE)?;
    let start = Start {
        headers: program.at(image.program_headers().address).into(),
        entry: program.at(image.entry() | u64::from(image.is_thumb(image.entry()))).into(),
        loader: loader_base,
        vdso: vdso::map(linux, &mut memory, kernel_pages),
    };
    linux.settings.instrumentation.prepare(world, &mut memory, kernel_pages);
    let stack = Stack::new(linux, &mut space, &mut memory, &start)?;
    let mut machine = Machine::new(world, memory, entry);
    machine.set(linux.registers.stack_pointer, stack.pointer().into());
    if let Some(mode) = linux.registers.mode {
        machine.set(mode, is_thumb.into());
    }
    let inheritance = &linux.settings.host.inheritance;
    let space = AddressSpace {
        is_stack_settled: false,
        files,
        subject_base: world.offset(program.at(0).into(), 0),
        stubs: Address { base: kernel_pages, offset: 0 },
        program_break: (linux.layout.program_break(world, &mut space), 0),
        placed: space,
        reach: Reach::new(&stack),
        array: if linux.settings.env_unset { Array::Complete } else { Array::Unwatched },
        has_env_luck: false,
        holes: Vec::new(),
        backed: Default::default(),
        sealed: Default::default(),
    };
    linux.stack.get_or_init(|| stack);
    let signals = SignalState::inheriting(inheritance);
    let thread = Thread { suspended: Vec::new(), draws: Draws::default(), signals };
    let process = Process {
        lifecycle: Lifecycle::default(),
        space,
        descriptors: Descriptors::inheriting(inheritance),
        context: FsContext { working_folder: linux.settings.given.working_folder, umask: inheritance.umask },
        actions: Actions::inheriting(inheritance),
        limits: Arc::new(linux.settings.host.limits.clone()),
        libc: Libc::new(&linux.settings),
        runtime: Runtime::default(),
    };
    Ok(Path { machine, state: State { thread, process, system: SystemState::default() } })
}
