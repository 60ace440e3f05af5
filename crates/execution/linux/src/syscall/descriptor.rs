//! Calls that make, close, move and control descriptors.

use surely_ir::BinaryOp;
use surely_machine::{Value, World};

use super::write::PIPE_CAPACITY;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::host::{Fact, Resource};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Descriptors, Id, Kind, Node, Opening, Sharing, flag};

/// Whether a descriptor that may vary is open, as one test for each stretch of numbers.
fn is_open(world: &World, descriptors: &Descriptors, number: Value) -> Value {
    if let Value::Number(number) = number {
        return descriptors.is_open(number as u32).into();
    }
    let numbers: Vec<u32> = descriptors.numbers().collect();
    numbers.chunk_by(|low, high| low + 1 == *high).fold(false.into(), |before, stretch| {
        let index = world.binary(BinaryOp::Subtract, 32, number, Value::Number(stretch[0].into()));
        let is_within = world.binary(BinaryOp::Less, 32, index, Value::Number(stretch.len() as u64));
        world.binary(BinaryOp::Or, 1, before, is_within)
    })
}

impl Task<'_, '_> {
    /// The number of a descriptor that is open, for a call that does not look at what it leads to.
    fn open_number(&mut self, number: Value) -> Result<u32, Failure> {
        let is_open = is_open(self.world, &self.process.shape.descriptors, self.world.extract(number, 0, 32));
        if !self.machine.decide(self.engine, is_open)? {
            self.rely_on(Reliance::Host(Fact::Descriptors));
            return Err(Errno::BadDescriptor.into());
        }
        let number = self.int(number)? as u32;
        if self.linux.settings.host.inheritance.descriptors.contains(&number) && !self.is_loader() {
            self.rely_on(Reliance::Host(Fact::Descriptors));
        }
        Ok(number)
    }

    pub(super) fn descriptor(&mut self, number: Value) -> Result<(u32, Opening), Failure> {
        let number = self.open_number(number)?;
        Ok((number, self.process.shape.descriptors.get(number)?.ok_or(Errno::BadDescriptor)?.clone()))
    }

    /// A descriptor that does more than name a path.
    pub(super) fn usable(&mut self, number: Value) -> Result<(u32, Opening), Failure> {
        let (number, opening) = self.descriptor(number)?;
        require(!opening.has(flag::PATH), Errno::BadDescriptor)?;
        Ok((number, opening))
    }

    /// The same, for a call that does one thing to a pipe and another to a file.
    pub(super) fn settled(&mut self, number: Value) -> Result<(u32, Opening), Failure> {
        let id = self.usable(number)?.1.node;
        self.settle(id)?;
        self.usable(number)
    }

    pub(super) fn free_descriptor(&self, first: u32) -> Result<u32, Failure> {
        let number = self.process.shape.descriptors.free_from(first);
        if !self.is_seeking_library() {
            self.rely_on(Reliance::Host(Fact::Descriptors));
        }
        self.check_descriptor_count(number + 1, Errno::TooManyOpen).map(|()| number)
    }

    /// Fails unless the limit allows so many descriptors.
    pub(super) fn check_descriptor_count(&self, count: u32, errno: Errno) -> Result<(), Failure> {
        /// What POSIX promises.
        const ALWAYS_ALLOWED: u32 = 20;
        let limit = self.process.shape.limits.descriptors();
        if count > ALWAYS_ALLOWED.min(limit) {
            self.rely_on(Reliance::Host(Fact::Limit(Resource::DESCRIPTORS)));
        }
        require(count <= limit, errno)
    }

    pub(super) fn close(&mut self, number: Value) -> Reply {
        let number = self.open_number(number)?;
        self.process.shape.descriptors.close(number);
        SUCCESS
    }

    pub(super) fn dup(&mut self, number: Value) -> Reply {
        let number = self.open_number(number)?;
        self.duplicate(number, self.free_descriptor(0)?, false)
    }

    fn duplicate(&mut self, from: u32, to: u32, closes_on_exec: bool) -> Reply {
        if from != to {
            self.process.shape.descriptors.duplicate(from, to, closes_on_exec);
        }
        Ok(Value::Number(to.into()))
    }

    /// `dup3` has flags, and `dup2` none.
    pub(super) fn dup_onto(&mut self, from: Value, to: Value, flags: Option<Value>) -> Reply {
        let (to, flags) = (self.int(to)? as u32, flags.map(|flags| self.int(flags)).transpose()?);
        if let Some(flags) = flags {
            require(
                flags as u32 & !flag::CLOSE_ON_EXEC == 0 && self.int(from)? as u32 != to,
                Errno::Invalid,
            )?;
        }
        let from = self.open_number(from)?;
        self.check_descriptor_count(to.saturating_add(1), Errno::BadDescriptor)?;
        self.duplicate(from, to, flags.is_some_and(|flags| flags != 0))
    }

    pub(super) fn fcntl(&mut self, number: Value, command: Value, argument: Value) -> Reply {
        const DUPFD: i32 = 0;
        const GETFD: i32 = 1;
        const SETFD: i32 = 2;
        const DUPFD_CLOEXEC: i32 = 1030;
        let number = self.open_number(number)?;
        match self.int(command)? {
            command @ (DUPFD | DUPFD_CLOEXEC) => {
                let first = self.int(argument)? as u32;
                self.check_descriptor_count(first.saturating_add(1), Errno::Invalid)?;
                self.duplicate(number, self.free_descriptor(first)?, command == DUPFD_CLOEXEC)
            }
            GETFD => Ok(self.process.shape.descriptors.closes_on_exec(number).into()),
            SETFD => {
                let closes = self.int(argument)? & 1 != 0;
                self.process.shape.descriptors.set_close_on_exec(number, closes);
                SUCCESS
            }
            command => self.control_opening(number, command, argument),
        }
    }

    /// The commands of `fcntl` that concern what a descriptor leads to.
    fn control_opening(&mut self, number: u32, command: i32, argument: Value) -> Reply {
        const GETFL: i32 = 3;
        const SETFL: i32 = 4;
        const GETPIPE_SZ: i32 = 1032;
        const CHANGEABLE: u32 = flag::APPEND | flag::NONBLOCK | flag::NO_ATIME;
        let (_, opening) = self.descriptor(Value::Number(number.into()))?;
        match command {
            GETFL if matches!(self.node(opening.node).kind, Kind::Input(_)) && !opening.has(flag::PATH) => {
                let [file, pipe] =
                    [self.implied_open_flags(), 0].map(|it| Value::Number((opening.flags | it).into()));
                Ok(self.file_or_pipe(32, file, pipe))
            }
            GETFL => Ok(Value::Number(opening.flags.into())),
            _ if opening.has(flag::PATH) => Err(Errno::BadDescriptor.into()),
            SETFL => match self.int(argument)? as u32 {
                flags if flags & flag::ASYNC != 0 => unsupported("input that is driven by signals"),
                flags if flags & self.dialect().open_flags().direct != 0 => unsupported("`O_DIRECT`"),
                flags => {
                    if flags & !opening.flags & flag::NO_ATIME != 0 {
                        self.check_owner(&self.node(opening.node))?;
                    }
                    self.set_flags(number, CHANGEABLE, flags)
                }
            },
            GETPIPE_SZ => {
                self.settle(opening.node)?;
                require(self.node(opening.node).is_pipe(), Errno::BadDescriptor)?;
                Ok(Value::Number(PIPE_CAPACITY))
            }
            command => unsupported(format_args!("`fcntl` {command}")),
        }
    }

    fn set_flags(&mut self, number: u32, which: u32, flags: u32) -> Reply {
        self.process
            .shape
            .descriptors
            .change(number, |opening| opening.flags = opening.flags & !which | flags & which);
        SUCCESS
    }

    pub(super) fn pipe(&mut self, result: Value, flags: Value) -> Reply {
        let flags = self.int(flags)? as u32;
        if flags & !(flag::CLOSE_ON_EXEC | flag::NONBLOCK) != 0 {
            return unsupported(format_args!("`pipe2` with the flags {flags:#o}"));
        }
        let reader = self.free_descriptor(0)?;
        let ends = [(reader, flag::READ_ONLY), (self.free_descriptor(reader + 1)?, flag::WRITE_ONLY)];
        self.write_fields(result, &ends.map(|(number, _)| (Value::Number(number.into()), 4)))?;
        let node = Node {
            device: self.node(Id::OUTPUT).device,
            ..Node::new(Kind::Pipe(0), 0o600, self.user(), self.stamp())
        };
        let pipe = self.process.shape.tree.add(node);
        for (number, access) in ends {
            let opening = Opening::new(pipe, access | flags & flag::NONBLOCK);
            self.process.shape.descriptors.open(number, opening, flags & flag::CLOSE_ON_EXEC != 0);
        }
        SUCCESS
    }

    pub(super) fn ioctl(&mut self, number: Value, request: Value, argument: Value) -> Reply {
        const FIONREAD: u32 = 0x541b;
        const FIONBIO: u32 = 0x5421;
        const FIONCLEX: u32 = 0x5450;
        const FIOCLEX: u32 = 0x5451;
        const FICLONE: u32 = 0x4004_9409;
        let (number, opening) = self.usable(number)?;
        let kind = self.node(opening.node).kind;
        match self.int(request)? as u32 {
            request @ (FIONCLEX | FIOCLEX) => {
                self.process.shape.descriptors.set_close_on_exec(number, request == FIOCLEX)
            }
            FIONBIO => {
                let wanted = self.load_field(argument, 0, 4)?;
                let flags = if self.is_null(wanted)? { 0 } else { flag::NONBLOCK };
                return self.set_flags(number, flag::NONBLOCK, flags);
            }
            FIONREAD if matches!(kind, Kind::File(Data::Fixed(_))) => {
                return unsupported("asking how much a file of the kernel's holds");
            }
            FIONREAD if matches!(kind, Kind::File(_) | Kind::Input(_) | Kind::Pipe(_)) => {
                let (size, position) = self.extent_of(&kind, opening.position)?;
                let left = self.world.binary(BinaryOp::Subtract, 64, size, position);
                if matches!(kind, Kind::Input(_))
                    && self.compare_wide(Value::Number(PIPE_CAPACITY), BinaryOp::Less, left)?
                {
                    self.settle(opening.node)?;
                    if self.node(opening.node).is_pipe() {
                        return unsupported("asking how much of a long input is in its pipe");
                    }
                }
                self.write_structure(argument, 4, &[(0, 4, left)])?;
            }
            FICLONE => return self.clone_file(argument, Value::Number(number.into())),
            // The requests for terminals, up to those that any descriptor takes.
            0x5401..=0x541a | 0x802c_542a if matches!(kind, Kind::Random(_)) => {
                return Err(Errno::Invalid.into());
            }
            0x5401..=0x541a | 0x802c_542a => return Err(Errno::NotTerminal.into()),
            request => return unsupported(format_args!("`ioctl` {request:#x}")),
        }
        SUCCESS
    }

    pub(super) fn fsync(&mut self, number: Value) -> Reply {
        let (_, opening) = self.settled(number)?;
        require(matches!(self.node(opening.node).kind, Kind::File(_) | Kind::Folder(_)), Errno::Invalid)?;
        SUCCESS
    }

    /// No other process holds a lock, so only another opening of this one can be in the way.
    pub(super) fn flock(&mut self, number: Value, operation: Value) -> Reply {
        const NONBLOCKING: i32 = 4;
        const MANDATORY: i32 = 32;
        let operation = self.int(operation)?;
        if operation & MANDATORY != 0 {
            return unsupported("a mandatory lock");
        }
        require([1, 2, 8].contains(&(operation & !NONBLOCKING)), Errno::Invalid)?;
        let (_, opening) = self.usable(number)?;
        // A mapping keeps its opening, and so its lock, after the descriptor is closed.
        let is_mapped = self.node(opening.node).sharing != Sharing::None;
        if is_mapped || self.process.shape.descriptors.openings_of(opening.node).count() > 1 {
            return unsupported("locking a file that is mapped or open twice");
        }
        self.rely_on(Reliance::FileSystem);
        SUCCESS
    }
}
