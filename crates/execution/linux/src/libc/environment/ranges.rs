//! The values that the C library's own variables take: time zones and locales.
//!
//! The C library opens files by these values, so each must be exact, and each is a path of its own.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::locale::is_locale_variable;

/// Each offset from UTC that some place keeps, and summer time of both hemispheres. None needs a file.
pub const ZONES: [&str; 43] = [
    "JST-9",
    "EST5EDT,M3.2.0,M11.1.0",
    "CET-1CEST,M3.5.0,M10.5.0/3",
    "NZST-12NZDT,M9.5.0,M4.1.0/3",
    "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0",
    "UTC0",
    "<-12>12",
    "SST11",
    "HST10",
    "<-0930>9:30",
    "AKST9",
    "PST8",
    "MST7",
    "CST6",
    "EST5",
    "AST4",
    "NST3:30",
    "<-03>3",
    "<-02>2",
    "<-01>1",
    "CET-1",
    "EET-2",
    "MSK-3",
    "<+0330>-3:30",
    "<+04>-4",
    "<+0430>-4:30",
    "PKT-5",
    "IST-5:30",
    "<+0545>-5:45",
    "<+06>-6",
    "<+0630>-6:30",
    "WIB-7",
    "CST-8",
    "<+0845>-8:45",
    "ACST-9:30",
    "AEST-10",
    "<+1030>-10:30",
    "<+11>-11",
    "NZST-12",
    "<+1245>-12:45",
    "<+13>-13",
    "<+1345>-13:45",
    "<+14>-14",
];

/// A locale that no machine has, as when a remote login passes its own on.
pub const MISSING_LOCALE: &str = "xx_XX.UTF-8";
const LOCALE_FOLDER: &str = "usr/lib/locale";
/// Of a machine that has more locales than this, only those that differ the most are tried.
const MOST_LOCALES: usize = 8;
const DIVERSE_LOCALES: [&str; 7] =
    ["C.UTF-8", "en_US.UTF-8", "de_DE.UTF-8", "fr_FR.UTF-8", "tr_TR.UTF-8", "ja_JP.UTF-8", "en_US"];

/// How the variables start that set up the loader and the C library, and not the program.
const LIBRARY_SETTINGS: [&str; 12] = [
    "GCONV_PATH",
    "GLIBC_TUNABLES",
    "GMON_",
    "LANGUAGE",
    "LD_",
    "LIBC_FATAL_STDERR_",
    "LOCPATH",
    "MALLOC_",
    "MUSL_LOCPATH",
    "NLSPATH",
    "OUTPUT_CHARSET",
    "TZDIR",
];

/// What the C library may find in a variable, apart from nothing.
pub(super) enum Range {
    /// Nothing else: the variable sets up the library.
    Setting,
    Zones,
    Locales,
    Any,
}

impl Range {
    pub fn of(name: &[u8]) -> Self {
        match name {
            _ if LIBRARY_SETTINGS.iter().any(|start| name.starts_with(start.as_bytes())) => Self::Setting,
            b"TZ" => Self::Zones,
            _ if is_locale_variable(name) => Self::Locales,
            _ => Self::Any,
        }
    }
}

/// The locales that are tried: those that are installed, under the sysroot or on this machine, and one that is not.
pub fn locales(sysroot: Option<&Path>, is_musl: bool) -> Vec<String> {
    if is_musl {
        return vec!["C".into(), MISSING_LOCALE.into()];
    }
    let folders = sysroot.into_iter().chain([Path::new("/")]).map(|root| root.join(LOCALE_FOLDER));
    let mut found: BTreeSet<String> = folders.flat_map(|folder| installed(&folder)).collect();
    if found.len() > MOST_LOCALES {
        found.retain(|name| DIVERSE_LOCALES.contains(&name.as_str()));
    }
    found.into_iter().chain([MISSING_LOCALE.into()]).collect()
}

fn installed(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.path().join("LC_CTYPE").is_file());
    let mut names: Vec<Vec<u8>> = folders.map(|entry| entry.file_name().as_bytes().into()).collect();
    names.extend(archived(&folder.join("locale-archive")).unwrap_or_default());
    let names = names.into_iter().filter_map(|name| String::from_utf8(name).ok());
    names.map(|name| name.replace(".utf8", ".UTF-8")).collect()
}

/// The names in glibc's archive of locales, whose header `locale/locarchive.h` describes.
fn archived(path: &Path) -> Option<Vec<Vec<u8>>> {
    use std::os::unix::fs::FileExt;
    const MAGIC: u32 = 0xde02_0109;
    const STRINGS_FIELD: u64 = 5;
    const MOST_BYTES: u32 = 1 << 20;
    let file = path.is_file().then(|| std::fs::File::open(path).ok())??;
    let field = |index: u64| {
        let mut bytes = [0; 4];
        file.read_exact_at(&mut bytes, 4 * index).ok().map(|()| u32::from_le_bytes(bytes))
    };
    let (start, length) =
        (field(0).filter(|&it| it == MAGIC).and(field(STRINGS_FIELD))?, field(STRINGS_FIELD + 1)?);
    let mut strings = vec![0; length.min(MOST_BYTES) as usize];
    file.read_exact_at(&mut strings, start.into()).ok()?;
    Some(strings.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect())
}
