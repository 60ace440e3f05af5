//! Where a live process has its program and its libraries.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::unistd::Pid;
use surely_image::{Image, Machine, PAGE_SIZE, SymbolKind};

/// The files that a process has mapped, by ascending address.
pub struct Mappings(Vec<Mapping>);

struct Mapping {
    range: Range<u64>,
    executable: bool,
    path: PathBuf,
}

impl Mappings {
    pub(crate) fn of(process: Pid) -> io::Result<Self> {
        Ok(Self::parse(&std::fs::read(format!("/proc/{process}/maps"))?))
    }

    /// Reads the text of `/proc/PID/maps`.
    pub fn parse(table: &[u8]) -> Self {
        Self(table.split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect())
    }

    /// What must be added to the addresses of `image`, once all its code is mapped from `path`.
    pub fn bias(&self, path: &Path, image: &Image) -> Option<u64> {
        let listed = as_listed(path);
        let own = || self.0.iter().filter(|mapping| mapping.path.as_os_str().as_bytes() == listed);
        let first_page = image.segments().first()?.address / PAGE_SIZE * PAGE_SIZE;
        let bias = own().next()?.range.start.wrapping_sub(first_page);
        let mut code = image.segments().iter().filter(|segment| segment.executable);
        code.all(|segment| {
            own().any(|it| it.executable && it.range.contains(&segment.address.wrapping_add(bias)))
        })
        .then_some(bias)
    }

    /// An emulator's mappings as its guest sees them, given the bias that the guest's program has there.
    pub fn of_guest(mut self, path: &Path, image: &Image, bias: u64) -> Option<Self> {
        // The host never runs a guest's code, so it may map it as data.
        self.0.iter_mut().for_each(|mapping| mapping.executable = true);
        let base = self.bias(path, image)?.wrapping_sub(bias);
        for Mapping { range, .. } in &mut self.0 {
            *range = range.start.wrapping_sub(base)..range.end.wrapping_sub(base);
        }
        Some(self)
    }

    /// The file with code that has this name, or a link of this name beside it.
    pub(crate) fn file_named(&self, name: &str) -> Option<&Path> {
        let is_named = |path: &&Path| path.with_file_name(name).canonicalize().is_ok_and(|it| it == *path);
        self.files_with_code().into_iter().find(is_named)
    }

    fn files_with_code(&self) -> BTreeSet<&Path> {
        self.0.iter().filter(|mapping| mapping.executable).map(|mapping| mapping.path.as_path()).collect()
    }
}

impl Mapping {
    /// Reads `START-END PERMISSIONS OFFSET DEVICE INODE PATH`, if the line has a path.
    fn parse(line: &[u8]) -> Option<Self> {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut fields = str::from_utf8(fields).ok()?.split(' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        let executable = fields.next()?.contains('x');
        Some(Self { range, executable, path: OsStr::from_bytes(path).into() })
    }
}

/// The kernel writes a newline in a path as an octal escape.
fn as_listed(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\\012"[..])
}

/// Where a library defines a function.
pub(crate) enum Definition {
    /// The function starts here.
    At(u64),
    /// The function that this points to returns where it starts.
    ResolvedBy(u64),
}

/// The libraries that earlier runs loaded, so that each is read once.
#[derive(Default)]
pub(crate) struct Libraries(HashMap<PathBuf, Option<Image>>);

impl Libraries {
    pub fn image(&mut self, path: &Path, machine: Machine) -> Option<&Image> {
        let read = || Image::read(path).ok().filter(|library| library.machine() == machine);
        self.0.entry(path.to_owned()).or_insert_with(read).as_ref()
    }

    /// Every definition of the function `name` in the files for `machine` that a process has mapped.
    pub fn definitions(&mut self, name: &str, machine: Machine, mappings: &Mappings) -> Vec<Definition> {
        let mut definitions = Vec::new();
        for path in mappings.files_with_code() {
            let Some(library) = self.image(path, machine) else { continue };
            let Some(bias) = mappings.bias(path, library) else { continue };
            for symbol in library.symbols_named(name).iter().filter(|symbol| library.is_code(symbol.address))
            {
                let address = symbol.address.wrapping_add(bias);
                match symbol.kind {
                    SymbolKind::Function | SymbolKind::Other => definitions.push(Definition::At(address)),
                    SymbolKind::Indirect => {
                        definitions.push(Definition::ResolvedBy(address | u64::from(symbol.thumb)))
                    }
                    SymbolKind::Data | SymbolKind::ThreadLocal => {}
                }
            }
        }
        definitions
    }
}
