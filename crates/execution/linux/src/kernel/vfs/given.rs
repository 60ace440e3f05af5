//! The nodes that every path starts with: the kernel's, the input, and the host's.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use surely_model::{Channel, Problem};

use super::consulted::Detail;
use super::table::{Entry, Table};
use super::{Consulted, Data, Exposure, Found, Id, Kind, Listing, Name, Node, User, is_of_kernel};
use crate::Host;
use crate::guest::ZERO;

/// Where the input is, if it is a file. If it has a name, this is its folder.
const INPUT_PATH: &str = "/tmp/surely-input";
const MOST_ENTRIES: usize = 1 << 16;

/// Shared by all paths, and grows as they look.
pub(crate) struct Given {
    table: Mutex<Table>,
    pub working_folder: Id,
    /// The file that the problem is about.
    pub program: Option<Id>,
    /// Whoever runs the analysis, since a replay runs as them too.
    pub user: User,
    pub groups: Vec<u32>,
    /// The paths whose contents the user gave.
    pub named: Vec<PathBuf>,
    /// Where the input is, if it is a file.
    pub input: Option<PathBuf>,
    pub consulted: Consulted,
    /// The device of `/tmp`, which holds standard input if that is a file.
    pub temporary_device: u64,
    /// The inode numbers of the files that the user gave.
    pub inodes: Vec<u64>,
    /// Whether the program's set-ID bits would give it another user's or group's rights.
    pub changes_rights: bool,
}

impl Given {
    pub fn new(problem: &Problem, host: &Host) -> Self {
        let user = User { id: nix::unistd::geteuid().as_raw(), group: nix::unistd::getegid().as_raw() };
        let groups = nix::unistd::getgroups().unwrap_or_default();
        let here = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let program = std::fs::canonicalize(&problem.program).unwrap_or_else(|_| here.join(&problem.program));
        let mut table = Table::new(problem.sysroot.as_deref(), problem.cpus.is_none());
        let pipe = std::io::pipe().ok().and_then(|(end, _)| rustix::fs::fstat(end).ok());
        for stream in [Kind::Input(ZERO), Kind::Output, Kind::Output] {
            let node = Node { device: pipe.map_or(0, |pipe| pipe.st_dev), ..Node::old(stream, 0o600, user) };
            table.entries.push(Entry { node, path: PathBuf::new(), locations: Vec::new() });
        }
        add_kernel_nodes(&mut table, host, user, &program);
        for usual in ["/home", "/run", "/tmp", "/var/tmp"] {
            table.admit(Path::new(usual), Exposure::OnTheWay);
        }
        let working_folder = table.admit(&here, Exposure::OnTheWay).unwrap_or(Id::ROOT);
        let input = (problem.channel() == Channel::File).then(|| Self::input_path(problem));
        if let Some(path) = &input {
            if path != Path::new(INPUT_PATH) {
                table.put_folder(Path::new(INPUT_PATH), Listing::Plain, user);
            }
            table.put(path, Node::old(Kind::File(Data::Input), 0o644, user));
        }
        let named = problem.readable_files();
        for path in &named {
            table.admit(&here.join(path), Exposure::Given);
        }
        let program = table.admit(&here.join(&problem.program), Exposure::Given);
        for argument in problem.arguments.iter().map(Path::new).filter(|argument| argument.is_dir()) {
            table.admit(&here.join(argument), Exposure::OnTheWay);
        }
        let groups = groups.into_iter().map(|group| group.as_raw()).collect();
        let is_given = |entry: &&Entry| entry.node.exposure == Exposure::Given;
        let inodes =
            table.entries.iter().filter(is_given).filter_map(|it| Some(it.node.on_host?.inode)).collect();
        let temporary_device = std::fs::metadata("/tmp").map_or(0, |folder| folder.dev());
        let changes_rights =
            program.and_then(|id| table.entry(id)).is_some_and(|it| changes_rights(&it.node, user));
        let (table, consulted) = (Mutex::new(table), Consulted::default());
        Self {
            table,
            working_folder,
            program,
            user,
            groups,
            named,
            input,
            consulted,
            temporary_device,
            inodes,
            changes_rights,
        }
    }

    /// The path that stands for `@@`.
    pub fn input_path(problem: &Problem) -> PathBuf {
        let name = problem.input_name.as_ref().and_then(|name| Path::new(name).file_name());
        name.map_or(INPUT_PATH.into(), |name| Path::new(INPUT_PATH).join(name))
    }

    pub fn node(&self, index: u32) -> Node {
        self.table.lock().entries[index as usize].node.clone()
    }

    /// The path that a given node has at first.
    pub fn path(&self, id: Id) -> PathBuf {
        self.table.lock().entry(id).map(|entry| entry.path.clone()).unwrap_or_default()
    }

    /// Where a node is on the host, or else where some folder of its device is.
    pub fn host_path(&self, id: Id, device: u64) -> Option<PathBuf> {
        let table = self.table.lock();
        let folders = table.entries.iter().filter(|it| it.node.is_folder() && it.node.device == device);
        table.entry(id).into_iter().chain(folders).find_map(|it| Some(it.locations.first()?.path.clone()))
    }

    /// What a folder holds by this name at first.
    pub fn child(&self, folder: Id, name: &[u8]) -> Found {
        self.table.lock().child(folder, name)
    }

    /// The names that a folder holds at first, in the host's order.
    pub fn names(&self, folder: Id) -> Option<Vec<Name>> {
        let mut table = self.table.lock();
        let Some(entry) = table.entry(folder) else { return Some(Vec::new()) };
        let (path, mut names) = (entry.path.clone(), Vec::<Name>::new());
        for location in entry.locations.clone() {
            for entry in std::fs::read_dir(&location.path).ok()?.take(MOST_ENTRIES + 1) {
                names.push(entry.ok()?.file_name().as_bytes().into());
            }
            table.examined.insert(location.path.join("").into());
        }
        let known = table.entries.iter().filter(|it| it.path.parent() == Some(&path));
        names.extend(known.filter_map(|it| Some(it.path.file_name()?.as_bytes().into())));
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(name.clone()));
        (names.len() <= MOST_ENTRIES).then_some(names)
    }

    /// Notes that the program is told a detail of a node as it is on the host.
    pub fn note_told(&self, id: Id, detail: Detail) {
        let mut table = self.table.lock();
        let locations = table.entry(id).map(|entry| entry.locations.clone()).unwrap_or_default();
        for location in locations.into_iter().filter(|it| !is_of_kernel(&it.path)) {
            let mut path = location.path.into_os_string();
            path.push(detail.mark());
            table.examined.insert(path);
        }
    }

    /// The host's paths that have been examined for the program. Those that were listed end in a slash, and
    /// those of which a [`Detail`] was told in its mark.
    pub fn examined(&self) -> Vec<PathBuf> {
        self.table.lock().examined.iter().map(PathBuf::from).collect()
    }
}

fn changes_rights(program: &Node, user: User) -> bool {
    let has = |bits: u16| program.permissions & bits == bits;
    has(0o4000) && program.owner.id != user.id || has(0o2010) && program.owner.group != user.group
}

fn add_kernel_nodes(table: &mut Table, host: &Host, user: User, program: &Path) {
    table.put_folder(Path::new("/proc/self"), Listing::Kernel, user);
    table.put_folder(Path::new("/proc/self/fd"), Listing::Descriptors, user);
    let mut put = |path: &str, kind, permissions| {
        table.put(Path::new(path), Node::old(kind, permissions, User::ROOT));
    };
    let devices = [
        ("/dev/null", Kind::Null),
        ("/dev/zero", Kind::Zero),
        ("/dev/full", Kind::Full),
        ("/dev/random", Kind::Random(8)),
        ("/dev/urandom", Kind::Random(9)),
    ];
    for (path, kind) in devices {
        put(path, kind, 0o666);
    }
    let links: [(&str, &[u8]); 5] = [
        ("/dev/fd", b"/proc/self/fd"),
        ("/dev/stdin", b"/proc/self/fd/0"),
        ("/dev/stdout", b"/proc/self/fd/1"),
        ("/dev/stderr", b"/proc/self/fd/2"),
        ("/proc/self/exe", program.as_os_str().as_bytes()),
    ];
    for (path, target) in links {
        put(path, Kind::Link(target.into()), 0o777);
    }
    put("/proc/self/maps", Kind::File(Data::Maps), 0o444);
    for (path, text) in host.processors.files() {
        put(path, Kind::File(Data::Fixed(text.as_bytes().into())), 0o444);
    }
}
