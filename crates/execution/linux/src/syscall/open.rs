//! Opening a path, and the calls that only look at one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use imbl::Vector;
use surely_machine::{PAGE, Value};

use super::lookup::{EMPTY_PATH, EXECUTE, NO_FOLLOW, Place, Purpose, READ, WRITE};
use super::private::not_given;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::files::Library;
use crate::process::Phase;
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Id, Kind, Node, Opening, flag};

/// The loader is the first file after the program.
const LOADER: usize = 1;

impl Task<'_, '_> {
    /// Whether the loader's own code makes the call. On x86 it also lends the C library its way into the kernel.
    fn is_loaders_call(&self) -> bool {
        let caller =
            self.machine.calls().last().and_then(|call| self.linux.file_at(self.machine, call.return_to));
        self.linux.is_in_loader(self.machine) && caller.is_none_or(|(caller, _)| caller.file.id == LOADER)
    }

    /// Whether the loader is asking, rather than a library's constructor or the program.
    pub fn is_loader(&self) -> bool {
        self.process.shape.phase == Phase::Loading && self.is_loaders_call()
    }

    /// The same, or the loader is at work for `dlopen`. In musl that cannot be told from the rest of the library.
    pub(super) fn is_seeking_library(&self) -> bool {
        self.is_loader() || self.is_loaders_call() && !self.linux.is_musl
    }

    /// The flags that a file is opened with, whatever the program asks for.
    pub(super) fn implied_open_flags(&self) -> u32 {
        if self.world.width == 64 { self.dialect().open_flags().large_file } else { 0 }
    }

    pub(super) fn open(&mut self, at: Value, path: Value, flags: Value, mode: Value) -> Reply {
        let (flags, path) = (self.int(flags)?, self.path(path)?);
        self.open_path(at, &path, flags as u32, mode)
    }

    pub(super) fn open_path(&mut self, at: Value, path: &[u8], flags: u32, mode: Value) -> Reply {
        const FOR_OPENING: u32 =
            flag::CREATE | flag::EXCLUSIVE | flag::NO_TERMINAL | flag::TRUNCATE | flag::CLOSE_ON_EXEC;
        const KEPT: u32 = flag::ACCESS
            | flag::APPEND
            | flag::NONBLOCK
            | flag::SYNC
            | flag::NO_ATIME
            | flag::PATH
            | flag::TEMPORARY;
        let (mut flags, own) = (flags | self.implied_open_flags(), self.dialect().open_flags());
        if flags & flag::SYNC != 0 {
            flags |= flag::DATA_SYNC;
        }
        if flags & flag::PATH != 0 {
            flags &= flag::PATH | flag::CLOSE_ON_EXEC | own.folder | own.no_follow;
        }
        if flags & !(FOR_OPENING | KEPT | own.large_file | own.folder | own.no_follow) != 0
            || flags & flag::ACCESS == flag::ACCESS
        {
            return unsupported(format_args!("`open` with the flags {flags:#o}"));
        }
        let number = self.free_descriptor(0)?;
        let library = match self.is_seeking_library() {
            true => self.open_library(Path::new(OsStr::from_bytes(path)))?,
            false => None,
        };
        let node = library.map_or_else(|| self.open_node(at, path, flags, mode), Ok)?;
        let opening = Opening::new(node, flags & !FOR_OPENING);
        self.process.shape.descriptors.open(number, opening, flags & flag::CLOSE_ON_EXEC != 0);
        Ok(Value::Number(number.into()))
    }

    /// The library at a path, if there is one. It is the host's, and knows nothing of what the program has done.
    fn open_library(&self, path: &Path) -> Result<Option<Id>, Failure> {
        const MADE_UP: [&str; 3] = ["/dev/fd", "/dev/stdin", "/proc/self/fd"];
        let (tree, given) = (&self.process.shape.tree, &self.linux.settings.given);
        let is_rewritten = |(&id, node): (&Id, &Node)| {
            matches!(node.kind, Kind::File(Data::Written(_)))
                && given.path(id).file_name() == path.file_name()
        };
        if MADE_UP.iter().any(|root| path.starts_with(root))
            || given.input.as_deref() == Some(path)
            || path.is_relative() && tree.working_folder != given.working_folder
            || tree.names.keys().any(|(_, name)| path.iter().any(|part| part.as_bytes() == &**name))
            || tree.nodes.iter().any(is_rewritten)
        {
            return unsupported(
                "loading a library from the input, or by a path that the program has changed,",
            );
        }
        let library = self.linux.files.find(&self.linux.settings, path);
        if let Some(x86) = &self.linux.x86 {
            x86.glibc.check_loading(
                self.linux.settings.sysroot.as_deref(),
                path,
                library.usable().as_deref(),
            )?;
        }
        match library {
            Library::Usable(known) => Ok(Some(Id::Library(known.file.id as u32))),
            Library::Private(path) => Err(not_given("loads", &[path]).into()),
            Library::PassedOver => Err(Errno::NoEntry.into()),
            Library::None => Ok(None),
        }
    }

    /// Fails unless a node's contents may be changed, which those of the running program may not.
    pub(super) fn check_writable(&self, id: Id) -> Result<(), Failure> {
        let settings = &self.linux.settings;
        self.check_mount(id)?;
        self.check_rights(&self.node(id), WRITE)?;
        require(settings.given.program != Some(id) || settings.library.is_some(), Errno::TextBusy)
    }

    fn open_node(&mut self, at: Value, path: &[u8], flags: u32, mode: Value) -> Result<Id, Failure> {
        let (has, own) = (|flag: u32| flags & flag != 0, self.dialect().open_flags());
        let (is_exclusive, writes) = (has(flag::CREATE) && has(flag::EXCLUSIVE), has(flag::ACCESS));
        require(!has(flag::TEMPORARY) || writes && has(own.folder), Errno::Invalid)?;
        require(!has(flag::CREATE) || !has(own.folder), Errno::Invalid)?;
        let follows =
            if path.ends_with(b"/") { !has(flag::CREATE) } else { !is_exclusive && !has(own.no_follow) };
        let empties = has(flag::TRUNCATE) && writes && !is_exclusive && !has(own.folder);
        let place =
            self.locate_for(if empties { Purpose::Emptying } else { Purpose::Any }, at, path, follows)?;
        require(!has(flag::CREATE) || !place.has_slash || !place.is_entry(), Errno::IsFolder)?;
        if has(flag::CREATE) && place.node.is_none() {
            return self.create_file(place.folder, Some(&place), mode);
        }
        let id = self.existing(&place)?;
        self.settle(id)?;
        let node = self.node(id);
        require(!is_exclusive, Errno::Exists)?;
        require(!has(own.folder) || node.is_folder(), Errno::NotFolder)?;
        if has(flag::TEMPORARY) {
            if node.links == 0 {
                return unsupported("`O_TMPFILE` in a folder that is removed");
            }
            return self.create_file(id, None, mode);
        }
        let changes = writes || has(flag::TRUNCATE);
        match node.kind {
            _ if has(flag::PATH) => return Ok(id),
            Kind::Link(_) => return Err(Errno::Loop.into()),
            Kind::Folder(_) if changes || has(flag::CREATE) => return Err(Errno::IsFolder.into()),
            Kind::File(Data::Maps) if !changes => return self.open_maps(id),
            Kind::Input(_) if !writes => {}
            Kind::Output if flags & flag::ACCESS == flag::WRITE_ONLY => {}
            _ if node.is_pipe() => return unsupported("opening another end of a pipe"),
            _ => {}
        }
        if flags & flag::ACCESS != flag::WRITE_ONLY {
            self.check_rights(&node, READ)?;
        }
        if changes {
            self.check_writable(id)?;
        }
        if has(flag::NO_ATIME) {
            self.check_owner(&node)?;
        }
        if matches!(&node.kind, Kind::File(Data::Host(file)) if file.size > i32::MAX as u64) {
            require(has(own.large_file), Errno::Overflow)?;
        }
        if has(flag::TRUNCATE) && matches!(node.kind, Kind::File(_)) {
            self.replace_contents(id, Vector::new())?;
        }
        Ok(id)
    }

    /// An empty file in a folder, with a name there or none.
    fn create_file(&mut self, folder: Id, place: Option<&Place>, mode: Value) -> Result<Id, Failure> {
        self.check_changeable(folder)?;
        let permissions = self.int(mode)? as u16 & 0o7777 & !self.process.shape.tree.umask;
        let node = self.new_node(folder, Kind::File(Data::Written(0)), permissions);
        let id = self.process.shape.tree.add(Node { links: place.is_some().into(), ..node });
        if let Some(place) = place {
            self.set_entry(place, Some(id));
        }
        Ok(id)
    }

    pub(super) fn access(&mut self, at: Value, path: Value, rights: Value, flags: Value) -> Reply {
        const EFFECTIVE_IDS: i32 = 0x200;
        let rights @ 0..8 = self.int(rights)? else { return Err(Errno::Invalid.into()) };
        let id = self.resolve_with(at, path, flags, EFFECTIVE_IDS)?;
        self.check_rights(&self.node(id), rights as u16)?;
        if rights as u16 & WRITE != 0 {
            self.check_mount(id)?;
        }
        SUCCESS
    }

    pub(super) fn readlink(&mut self, at: Value, path: Value, buffer: Value, size: Value) -> Reply {
        let size @ 1.. = self.int(size)? else { return Err(Errno::Invalid.into()) };
        let is_empty = self.path(path)?.is_empty();
        let id = self.resolve(at, path, NO_FOLLOW | EMPTY_PATH)?;
        let Kind::Link(target) = self.node(id).kind else {
            return Err(if is_empty { Errno::NoEntry } else { Errno::Invalid }.into());
        };
        let target = self.spell(&target);
        let target = &target[..target.len().min(size as usize)];
        self.mark_read(id);
        self.write_characters(buffer, target)?;
        Ok(Value::Number(target.len() as u64))
    }

    pub(super) fn getcwd(&mut self, buffer: Value, size: Value) -> Reply {
        self.rely_on(Reliance::WorkingFolder);
        let (mut id, mut path) = (self.process.shape.tree.working_folder, Vec::new());
        require(self.node(id).links > 0, Errno::NoEntry)?;
        while let Some(folder) = self.node(id).folder().filter(|_| id != Id::ROOT || path.is_empty()) {
            if self.is_own_process(id) {
                return unsupported("asking for the name of a working folder in /proc/self");
            }
            path = [b"/", &*folder.name, &path].concat();
            id = folder.parent;
        }
        let path = [self.spell(&path), vec![Value::Number(0)]].concat();
        require(path.len() as u64 <= PAGE, Errno::NameTooLong)?;
        require(self.at_most(size, path.len() as u64)? == path.len() as u64, Errno::OutOfRange)?;
        self.write_characters(buffer, &path)?;
        Ok(Value::Number(path.len() as u64))
    }

    pub(super) fn change_folder(&mut self, id: Id) -> Reply {
        let node = self.node(id);
        require(node.is_folder(), Errno::NotFolder)?;
        self.check_rights(&node, EXECUTE)?;
        self.process.shape.tree.working_folder = id;
        SUCCESS
    }
}
