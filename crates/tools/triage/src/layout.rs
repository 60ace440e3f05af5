//! Which files in a fuzzer's folder are its crashes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use surely_model::Error;

/// What libFuzzer calls a crash, and one that it has shrunk.
const CRASH_ARTIFACTS: [&str; 2] = ["crash-", "minimized-from-"];
/// What it calls the inputs that it saves for some other reason than a crash.
const OTHER_ARTIFACTS: [&str; 4] = ["leak-", "oom-", "slow-unit-", "timeout-"];
const SHA1_DIGITS: usize = 40;
const DATE_DIGITS: usize = 14;
const HONGGFUZZ_REPORT: &str = "HONGGFUZZ.REPORT.TXT";

/// The inputs in a folder.
#[derive(Debug, PartialEq, Eq)]
pub struct Found {
    /// Sorted. Each starts with the folder.
    pub files: Vec<PathBuf>,
    /// What was passed over that the user may have meant, as a sentence.
    pub note: Option<String>,
}

/// What one folder holds, apart from hidden files, LibAFL's metadata, devices and the like.
struct Listing {
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    /// How many links lead out of the folder that the user gave.
    outside: usize,
}

/// The crashes that AFL++, libFuzzer, LibAFL or honggfuzz has left in a folder, or else all its files.
pub fn find(folder: &Path) -> Result<Found, Error> {
    let root = folder.canonicalize().map_err(|cause| unreadable(folder, &cause))?;
    let top = list(folder, &root)?;
    let (mut crash_folders, mut outside) = (top.crash_folders(), top.outside);
    // A folder that cannot be listed, such as `lost+found`, matters only if it is a fuzzer's.
    for instance in top.folders.iter().filter(|it| !is_crash_folder(it)) {
        match list(instance, &root) {
            Ok(listing) => {
                crash_folders.extend(listing.crash_folders());
                outside += listing.outside;
            }
            Err(error) if instance.join("crashes").exists() || name(instance) == "default" => {
                return Err(error);
            }
            Err(_) => {}
        }
    }
    let is_libfuzzers = top.files.iter().any(|file| is_artifact(&name(file)));
    let is_marked = |file: &PathBuf| {
        let name = name(file);
        let is_crash = |kind: &&str| name.starts_with(kind) || has_prefixed_hash(&name, kind);
        is_honggfuzzs(&name) || is_libfuzzers && CRASH_ARTIFACTS.iter().any(is_crash)
    };
    let (mut files, others): (Vec<_>, Vec<_>) = top.files.iter().cloned().partition(is_marked);
    let is_plain = crash_folders.is_empty()
        && files.is_empty()
        && !is_libfuzzers
        && !others.iter().any(|file| [HONGGFUZZ_REPORT, "fuzzer_stats"].contains(&&*name(file)));

    let passed = |count: usize, what: &str| {
        (count > 0).then(|| format!("{count} {what} in {} passed over", folder.display()))
    };
    let note = if is_plain {
        let holds_crashes =
            is_crash_folder(folder) || others.iter().any(|file| name(file).starts_with("id:"));
        files = if holds_crashes { only_crashes(others) } else { others };
        passed(top.folders.len(), "folder(s)").filter(|_| files.is_empty())
    } else {
        let count = others.iter().filter(|file| name(file) != HONGGFUZZ_REPORT).count();
        passed(count, "file(s) that are not named as a fuzzer's crashes").filter(|_| crash_folders.is_empty())
    };
    for crashes in crash_folders {
        let listing = list(&crashes, &root)?;
        files.extend(only_crashes(listing.files));
        outside += listing.outside;
    }
    files.sort();
    let links =
        passed(outside, "outward link(s)").map(|text| format!("{text}; copy in the files that you mean"));
    let note = note.into_iter().chain(links).reduce(|first, second| format!("{first}; {second}"));
    Ok(Found { files, note })
}

fn unreadable(folder: &Path, cause: &io::Error) -> Error {
    let remedy = "give the folder that holds the fuzzer's output";
    Error::Triage(format!("cannot read the folder {}: {cause}; {remedy}", folder.display()))
}

/// `root` is the folder that the user gave, with no links in it. Its files go into reports, so no link may lead out.
fn list(folder: &Path, root: &Path) -> Result<Listing, Error> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(|cause| unreadable(folder, &cause))?;
    paths.retain(|path| {
        let name = name(path);
        !(name.starts_with('.') || name.ends_with(".metadata") || name.ends_with(".lafl_lock"))
    });
    let is_inside = |path: &Path| path.canonicalize().is_ok_and(|target| target.starts_with(root));
    let outside = paths.extract_if(.., |path| path.is_symlink() && !is_inside(path)).count();
    let (folders, mut files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
    files.retain(|path| path.is_file());
    Ok(Listing { files, folders, outside })
}

impl Listing {
    fn crash_folders(&self) -> Vec<PathBuf> {
        self.folders.iter().filter(|folder| is_crash_folder(folder)).cloned().collect()
    }
}

/// AFL++ moves `crashes` to `crashes.DATE` or `crashes_DATE` when it resumes. LibAFL's fuzzers also use
/// `solutions`.
fn is_crash_folder(path: &Path) -> bool {
    let name = name(path);
    let is_dated = name.strip_prefix("crashes.").is_some_and(|date| date.starts_with(char::is_numeric))
        || name.strip_prefix("crashes_").is_some_and(|date| date.len() == DATE_DIGITS && is_hex(date));
    name == "crashes" || name == "solutions" || is_dated
}

/// The files of a folder for crashes, without what fuzzers put beside those.
fn only_crashes(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.retain(|file| {
        let name = name(file);
        // AFL++ writes these in Nyx mode.
        let is_log = name.ends_with(".log") && file.with_extension("").is_file();
        let is_other = OTHER_ARTIFACTS.iter().any(|kind| is_artifact_of(&name, kind));
        !(is_log || is_other || ["README.txt", HONGGFUZZ_REPORT].contains(&&*name))
    });
    files
}

/// `--extension` replaces `.fuzz`. What ends in `.verified` is a copy.
fn is_honggfuzzs(name: &str) -> bool {
    name.ends_with(".fuzz")
        || name.contains(".PC.") && name.contains(".STACK.") && !name.ends_with(".verified")
}

fn is_artifact(name: &str) -> bool {
    CRASH_ARTIFACTS.iter().chain(&OTHER_ARTIFACTS).any(|kind| is_artifact_of(name, kind))
}

/// Whether libFuzzer has chosen this name. A person may well call a file `crash-parser`.
fn is_artifact_of(name: &str, kind: &str) -> bool {
    has_prefixed_hash(name, kind) || name.strip_prefix(kind).is_some_and(is_hex)
}

/// `-artifact_prefix` may end in the start of a name.
fn has_prefixed_hash(name: &str, kind: &str) -> bool {
    name.rsplit_once(kind).is_some_and(|(_, hash)| hash.len() == SHA1_DIGITS && is_hex(hash))
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
