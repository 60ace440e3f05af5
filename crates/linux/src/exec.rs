//! What `execve` does: map the program and its loader, and lay out the first stack.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use surely_image::Image;
use surely_machine::{
    Access, Address, Base, Content, File, Machine, Memory, PAGE, Path, Segment, Value, World,
};
use surely_term::Domain;

use crate::arguments::{Bytes, terminated};
use crate::clock::Clocks;
use crate::cpu::X86;
use crate::environment::{Environment, VALUES_SIZE};
use crate::layout::{Order, Space};
use crate::models::Heap;
use crate::process::{Phase, Shape, Stage};
use crate::stack::Stack;
use crate::vfs::{Descriptors, Tree};
use crate::{Error, Linux, Luck, Process};

/// The kernel's own pages, which no program is told about here, but which real runs have.
const KERNEL_PAGES: u64 = 8 * PAGE;

mod auxiliary {
    pub const IGNORE: u64 = 1;
    pub const PHDR: u64 = 3;
    pub const PHENT: u64 = 4;
    pub const PHNUM: u64 = 5;
    pub const PAGESZ: u64 = 6;
    pub const BASE: u64 = 7;
    pub const FLAGS: u64 = 8;
    pub const ENTRY: u64 = 9;
    pub const UID: u64 = 11;
    pub const EUID: u64 = 12;
    pub const GID: u64 = 13;
    pub const EGID: u64 = 14;
    pub const PLATFORM: u64 = 15;
    pub const HWCAP: u64 = 16;
    pub const CLKTCK: u64 = 17;
    pub const SECURE: u64 = 23;
    pub const RANDOM: u64 = 25;
    pub const EXECFN: u64 = 31;
    /// The pairs that are given, with the one that ends them.
    pub const COUNT: u64 = 20;
}

/// The pages that an image takes up, at the addresses it was linked for.
pub(crate) fn span(image: &Image) -> Range<u64> {
    let start = image.segments().first().map_or(0, |first| first.address / PAGE * PAGE);
    let end = image.segments().iter().map(|segment| segment.end()).max().unwrap_or(0);
    start..end.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX)
}

fn starts_in_thumb(image: &Image) -> bool {
    image.is_thumb(image.entry())
}

/// The values that a canary can have: glibc clears its lowest byte, and musl does not.
pub(crate) fn canaries(world: &World, is_musl: bool) -> Domain {
    let all = Domain::full(world.width);
    if is_musl { all } else { Domain { high: all.high & !0xff, alignment: 8, ..all } }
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
        let extent = KERNEL_PAGES + if self.settings.env_unset { 0 } else { VALUES_SIZE };
        let kernel_pages =
            self.layout.mapping(world, &mut space, extent, Order::Typical).ok_or_else(too_large)?;
        memory.obscure(world, kernel_pages, 0..extent);
        let values =
            (!self.settings.env_unset).then_some(Address { base: kernel_pages, offset: KERNEL_PAGES });

        let strings = self.strings();
        let stack = Stack::new(self, &mut space, self.first_frame_size(&strings))?;
        let stack_pointer = stack.map(world, &mut memory, image.has_executable_stack());
        self.write_first_frame(&mut memory, stack_pointer, &strings, program, loader_base);

        let mut machine = Machine::new(world, memory, entry);
        machine.set(self.registers.stack_pointer, stack_pointer.into());
        if let Some(mode) = self.registers.mode {
            machine.set(mode, is_thumb.into());
        }
        let shape = Shape {
            phase: Phase::Loading,
            stage: Stage::Waiting,
            subject_base: world.offset(program.at(0).into(), 0),
            nowhere: Address { base: kernel_pages, offset: 0 },
            resolution: None,
            choices: Default::default(),
            driver: None,
            program_break: (self.layout.program_break(world, &mut space), 0),
            space,
            descriptors: Descriptors::standard(),
            tree: Tree::new(self.settings.given.working_folder, self.settings.host.umask),
            environment: Environment::new(values, self.settings.env.keys().map(|name| name.as_bytes())),
            holes: Vec::new(),
            backed: Default::default(),
            signals: Arc::default(),
        };
        self.stack.get_or_init(|| stack);
        Ok(Path {
            machine,
            state: Process {
                shape,
                heap: Heap::default(),
                models: Default::default(),
                depth_origin: 0,
                random_bytes: 0,
                system_calls: 0,
                clocks: Clocks::new(),
                written: Default::default(),
                output: Default::default(),
                death: Default::default(),
                script: Default::default(),
            },
        })
    }

    /// The platform's name, the arguments, the environment, and the program's name again.
    fn strings(&self) -> Vec<Bytes> {
        let [platform, program] =
            [self.abi.platform.as_bytes(), self.settings.program.as_os_str().as_bytes()].map(terminated);
        [vec![platform], self.arguments(), self.variables(), vec![program]].concat()
    }

    /// The bytes of `argc`, `argv`, `envp` and the auxiliary vector.
    fn vectors_size(&self) -> u64 {
        let [arguments, variables] =
            [1 + self.settings.arguments.len(), self.settings.env.len()].map(|count| count as u64 + 1);
        (1 + arguments + variables + 2 * auxiliary::COUNT) * u64::from(self.world().word())
    }

    fn first_frame_size(&self, strings: &[Bytes]) -> u64 {
        self.vectors_size() + 16 + strings.iter().map(|string| string.len() as u64).sum::<u64>()
    }

    fn write_first_frame(
        &self,
        memory: &mut Memory,
        frame: Address,
        strings: &[Bytes],
        program: Loaded,
        loader_base: Value,
    ) {
        let (world, image) = (self.world(), &self.settings.image);
        let (word, stances) = (u64::from(world.word()), &self.settings.stances);

        // glibc takes the canary from the first word, and the guard of its function pointers from the second.
        let random = frame.plus(self.vectors_size());
        for index in 0..16 / word {
            let value = match index {
                0 => {
                    let canaries = canaries(world, self.is_musl);
                    world.draw(stances.source(Luck::Canary), || "canary".into(), world.width, canaries)
                }
                _ => world.draw(
                    stances.source(Luck::Random),
                    || format!("random.guard{index}"),
                    world.width,
                    Domain::full(world.width),
                ),
            };
            memory.write(world, random.plus(index * word), world.word(), value);
        }
        if !self.is_musl {
            // glibc clears this byte only in its own copy.
            let byte =
                world.draw(stances.source(Luck::Random), || "random.guard0".into(), 8, Domain::full(8));
            memory.write(world, random, 1, byte);
        }
        let mut next = random.plus(16);
        let mut place = |string: &Bytes| {
            let address = next;
            for &byte in string {
                memory.write(world, next, 1, byte);
                next = next.plus(1);
            }
            Value::from(address)
        };
        let pointers: Vec<Value> = strings.iter().map(&mut place).collect();
        let (platform, name) = (pointers[0], pointers[pointers.len() - 1]);
        let (arguments, variables) =
            pointers[1..pointers.len() - 1].split_at(1 + self.settings.arguments.len());
        let user = self.settings.given.user;

        let plain =
            [(auxiliary::HWCAP, self.abi.capabilities), (auxiliary::IGNORE, 0), (auxiliary::IGNORE, 0)];
        let [hwcap, hwcap2, signal_frame] =
            self.x86.as_ref().map_or(plain, X86::auxiliary).map(|(key, number)| (key, Value::Number(number)));
        let headers = image.program_headers();
        let pairs: [(u64, Value); auxiliary::COUNT as usize] = [
            (auxiliary::PAGESZ, Value::Number(PAGE)),
            hwcap,
            hwcap2,
            signal_frame,
            (auxiliary::CLKTCK, Value::Number(100)),
            (auxiliary::PHDR, program.at(headers.address).into()),
            (auxiliary::PHENT, Value::Number(headers.entry_size)),
            (auxiliary::PHNUM, Value::Number(headers.count)),
            (auxiliary::BASE, loader_base),
            (auxiliary::FLAGS, Value::Number(0)),
            (auxiliary::ENTRY, program.at(image.entry() | u64::from(starts_in_thumb(image))).into()),
            (auxiliary::UID, Value::Number(user.id.into())),
            (auxiliary::EUID, Value::Number(user.id.into())),
            (auxiliary::GID, Value::Number(user.group.into())),
            (auxiliary::EGID, Value::Number(user.group.into())),
            (auxiliary::SECURE, Value::Number(0)),
            (auxiliary::RANDOM, random.into()),
            (auxiliary::EXECFN, name),
            (if self.abi.platform.is_empty() { auxiliary::IGNORE } else { auxiliary::PLATFORM }, platform),
            (0, Value::Number(0)),
        ];
        let (count, end) = ([Value::Number(arguments.len() as u64)], [Value::Number(0)]);
        let pairs = pairs.into_iter().flat_map(|(key, value)| [Value::Number(key), value]);
        for (index, value) in
            (0..).zip([&count, arguments, &end, variables, &end].concat().into_iter().chain(pairs))
        {
            memory.write(world, frame.plus(index * word), world.word(), value);
        }
    }
}
