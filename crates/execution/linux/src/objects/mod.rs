//! The files that hold code: the program, the loader, its cache and shared libraries.

pub(crate) mod bindings;
pub(crate) mod boundary;
mod callers;
mod recent;

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use surely_image::{Contents, Image, ImageError, MAX_FILE_SIZE, readable};
use surely_machine::File;
use surely_script::Site;

use crate::kernel::vfs::{MOST_LINKS, is_open_below, is_open_to_all};
use crate::runtime::sanitizer::{self, Entries};
use crate::trap::Hooks;
use crate::{Error, Settings, trap};

pub(crate) use self::callers::call_sites;
pub(crate) use self::recent::RecentCode;

const LOADER_CACHE: &str = "/etc/ld.so.cache";
const VDSO: &str = "[vdso]";

/// A file, with what is known of it.
pub(crate) struct Object {
    pub file: Arc<File>,
    pub path: PathBuf,
    /// Absent for the loader's cache and the vDSO.
    pub image: Option<Arc<Image>>,
    pub is_c_library: bool,
    pub is_loader: bool,
    /// Whether it is the file that the problem is about.
    pub is_subject: bool,
    /// By offset in the file.
    pub sites: FxHashMap<u64, Site>,
    /// The functions of a sanitizer's runtime.
    pub entries: Entries,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Program,
    Library,
    /// The loader's.
    Cache,
}

/// What the loader finds at a path.
pub(crate) enum Library {
    Usable(Arc<Object>),
    /// A library that the program may not read, by its real path.
    Private(PathBuf),
    /// What the loader must do without, such as a library for another processor.
    PassedOver,
    /// No library, but perhaps another file.
    None,
}

impl Library {
    pub fn usable(&self) -> Option<Arc<Object>> {
        match self {
            Self::Usable(known) => Some(Arc::clone(known)),
            _ => None,
        }
    }
}

/// Each file once, however many paths and names lead to it. The program is the first.
pub(crate) struct Objects {
    known: boxcar::Vec<Arc<Object>>,
    /// Held while a file is added, so that it knows its id.
    adding: Mutex<()>,
    /// The files that an earlier search has read, which need not be read again.
    pub earlier: Vec<Arc<Object>>,
    /// The last library that the loader was denied for being damaged, with what is wrong.
    damaged: Mutex<Option<(PathBuf, ImageError)>>,
}

impl Objects {
    pub fn new(settings: &Settings) -> Self {
        let path = std::fs::canonicalize(&settings.program).unwrap_or_else(|_| settings.program.clone());
        let program = Object::image(settings, 0, path, Arc::clone(&settings.image), true);
        Self {
            known: boxcar::vec![Arc::new(program)],
            adding: Mutex::default(),
            earlier: Vec::new(),
            damaged: Mutex::default(),
        }
    }

    /// What to tell the user when the loader has given up, in these words.
    pub fn loader_error(&self, words: String) -> Error {
        match &*self.damaged.lock() {
            Some((path, error)) => {
                Error::Program(format!("cannot use the library {}: {error}", path.display()))
            }
            None if words.contains("CPU ISA level") || words.contains("CPU does not support") => {
                Error::InvalidSetting(format!(
                    "{words}; the program needs a newer processor, so give a higher `--cpu`"
                ))
            }
            None => Error::MissingLibrary(words),
        }
    }

    pub fn get(&self, id: usize) -> &Arc<Object> {
        &self.known[id]
    }

    pub fn all(&self) -> Vec<Arc<Object>> {
        self.known.iter().map(|(_, known)| Arc::clone(known)).collect()
    }

    pub fn program(&self) -> &Arc<Object> {
        self.get(0)
    }

    /// The file of the vDSO, which counts as part of the C library. It comes after the loader.
    pub fn add_vdso(&self, settings: &Settings, bytes: Vec<u8>, hooks: Hooks) -> Arc<File> {
        let (_adding, files) = (self.adding.lock(), &self.known);
        if let Some((_, known)) = files.iter().find(|(_, known)| known.path == Path::new(VDSO)) {
            return Arc::clone(&known.file);
        }
        // Where nothing shows the C library's boundary, a call from it would seem to come from the program.
        let is_library =
            settings.image.interpreter().is_some() || !settings.image.linked_library().is_empty();
        let known = Object {
            is_c_library: true,
            ..Object::plain(files.count(), VDSO.into(), bytes.into(), hooks, is_library)
        };
        let file = Arc::clone(&known.file);
        files.push(Arc::new(known));
        file
    }

    /// What is at `path`, under the sysroot or else on the host.
    pub fn find(&self, settings: &Settings, path: &Path) -> Library {
        let is_cache = path == Path::new(LOADER_CACHE);
        let is_subject = settings.library.as_deref() == Some(path);
        let root = settings.sysroot.as_ref().filter(|_| path.is_absolute() && !is_subject);
        let in_sysroot = root.zip(path.strip_prefix("/").ok()).into_iter().flat_map(|(root, relative)| {
            resolve_within(root, relative).into_iter().chain([root.join(relative)])
        });
        // The host's cache would send the loader to the host's libraries.
        let on_host = (!is_cache || settings.sysroot.is_none()).then(|| path.to_owned());
        let mut found = if is_cache { Library::PassedOver } else { Library::None };
        for real in in_sysroot.chain(on_host).filter_map(|path| std::fs::canonicalize(path).ok()) {
            if !is_cache && !is_elf(&real) {
                continue;
            }
            if !self.may_load(settings, &real) {
                return Library::Private(real);
            }
            match self.read(settings, real, if is_cache { Role::Cache } else { Role::Library }) {
                Some(known) => return Library::Usable(known),
                None => found = Library::PassedOver,
            }
        }
        found
    }

    /// Whether a library is open to all, or comes with what the user gave: with the program, the sysroot, a
    /// `--file` or a variable of the loader's.
    fn may_load(&self, settings: &Settings, library: &Path) -> bool {
        let program = settings.library.clone().unwrap_or_else(|| self.program().path.clone());
        let beside =
            program.parent().into_iter().flat_map(|it| ["", "../lib", "../lib64"].map(|to| it.join(to)));
        let lists = ["LD_LIBRARY_PATH", "LD_PRELOAD"].map(|name| settings.env.get(OsStr::new(name)));
        let listed =
            lists.into_iter().flatten().flat_map(|list| list.as_bytes().split(|byte| b": ".contains(byte)));
        let listed = listed.map(|path| PathBuf::from(OsStr::from_bytes(path)));
        let named = settings.sysroot.iter().chain(&settings.given.named).cloned();
        let loader = settings.image.interpreter().map(PathBuf::from);
        let real = |path: PathBuf| std::fs::canonicalize(path).ok();
        // The program's folder may be a home, so what is private further down stays so.
        let comes_with =
            |folder: PathBuf| library.parent() == Some(&folder) || is_open_below(&folder, library);
        is_open_to_all(library)
            || named.chain(loader).filter_map(real).any(|root| library.starts_with(root))
            || beside.chain(listed).filter_map(real).any(comes_with)
    }

    /// A file of the host that a process of the run executes.
    pub fn helper(&self, settings: &Settings, path: &Path) -> Option<Arc<Object>> {
        let known = self.read(settings, std::fs::canonicalize(path).ok()?, Role::Program)?;
        (!known.file.is_library).then_some(known)
    }

    fn read(&self, settings: &Settings, path: PathBuf, role: Role) -> Option<Arc<Object>> {
        let (_adding, files) = (self.adding.lock(), &self.known);
        if let Some((_, known)) = files.iter().find(|(_, known)| known.path == path) {
            return Some(Arc::clone(known));
        }
        if let Some(image) = self.earlier.iter().find(|it| it.path == path).and_then(|it| it.image.clone()) {
            let known = Arc::new(Object::image(settings, files.count(), path, image, role == Role::Program));
            files.push(Arc::clone(&known));
            return Some(known);
        }
        std::fs::metadata(&path).ok().filter(|it| it.is_file() && (1..=MAX_FILE_SIZE).contains(&it.len()))?;
        let (id, bytes) = (files.count(), Contents::read(&path).ok()?);
        let known = if role == Role::Cache {
            Object::plain(id, path, bytes, Hooks::default(), true)
        } else {
            let image = match Image::parse(bytes) {
                Err(error @ (ImageError::Truncated | ImageError::Damaged(_))) => {
                    *self.damaged.lock() = Some((path, error));
                    return None;
                }
                parsed => parsed.ok().filter(|image| image.check_process().is_ok()),
            };
            let image = image.filter(|image| image.machine() == settings.image.machine())?;
            Object::image(settings, id, path, Arc::new(image), role == Role::Program)
        };
        files.push(Arc::new(known));
        files.get(id).cloned()
    }
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    // The kernel's own files give their size as 0, and some would make a reader wait.
    std::fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0)
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}

/// Where a path leads for a process that has this root. An absolute link then stays below the root.
fn resolve_within(root: &Path, path: &Path) -> Option<PathBuf> {
    let parts = |path: &Path| -> Vec<PathBuf> { path.iter().rev().map(PathBuf::from).collect() };
    let (mut at, mut rest, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = rest.pop() {
        match part.components().next()? {
            Component::RootDir => at.clear(),
            Component::ParentDir => _ = at.pop(),
            Component::Normal(name) => match std::fs::read_link(root.join(&at).join(name)) {
                Ok(_) if links == MOST_LINKS => return None,
                Ok(target) => {
                    links += 1;
                    rest.extend(parts(&target));
                }
                Err(_) => at.push(name),
            },
            Component::CurDir | Component::Prefix(_) => {}
        }
    }
    Some(root.join(at))
}

impl Object {
    /// A file with no symbols and no sites.
    fn plain(id: usize, path: PathBuf, bytes: Contents, hooks: Hooks, is_library: bool) -> Self {
        let bytes = Arc::new(bytes);
        let file =
            Arc::new(File { id, bytes, hooks, is_library, is_c_library: false, exceptions: Vec::new() });
        Self {
            file,
            path,
            image: None,
            is_c_library: false,
            is_loader: false,
            is_subject: false,
            sites: FxHashMap::default(),
            entries: Entries::default(),
        }
    }

    fn image(settings: &Settings, id: usize, path: PathBuf, image: Arc<Image>, is_program: bool) -> Self {
        let is_subject = settings.library.as_ref().map_or(id == 0, |library| *library == path);
        let entries = sanitizer::entries(&image, is_program);
        let (hooks, sites) = trap::hooks(settings, &image, &entries, is_program, is_subject);
        let is_c_library = boundary::is_c_library(&image);
        let is_library = !is_program && (is_c_library || !is_subject);
        let exceptions = boundary::exceptions(&image, is_program, is_library);
        // The loader is the first file to be opened after the program.
        let is_loader = id == 1 && settings.image.interpreter().is_some();
        let bytes = Arc::clone(image.bytes()) as _;
        let file =
            File { id, bytes, hooks, is_library, is_c_library: is_c_library || is_loader, exceptions }.into();
        Self { file, path, is_c_library, is_loader, is_subject, sites, entries, image: Some(image) }
    }

    /// The link-time address of an offset in the file.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        self.image.as_ref()?.segments().iter().find_map(|segment| segment.address_of(offset))
    }

    /// Whether the code at an offset is the C library's or the loader's.
    pub fn is_c_library_at(&self, offset: u64) -> bool {
        self.is_loader || self.is_c_library && self.file.is_library_at(offset)
    }

    /// The code at an offset in the file, as objdump would name it.
    pub fn describe(&self, offset: u64) -> String {
        let address = self.address_of(offset).unwrap_or(offset);
        let place = match &self.image {
            Some(image) if self.file.is_library => image.name_at(address),
            Some(image) => image.describe(address),
            None => format!("{address:#x}"),
        };
        self.within(place)
    }

    /// The function at an offset in the file, if it has a name.
    fn function_at(&self, offset: u64) -> Option<String> {
        let (name, _) = self.image.as_ref()?.function_at(self.address_of(offset)?)?;
        Some(self.within(readable(name).into_owned()))
    }

    fn within(&self, place: String) -> String {
        match self.path.file_name().filter(|_| self.file.is_library) {
            Some(library) => format!("{place} in {}", library.display()),
            None => place,
        }
    }
}
