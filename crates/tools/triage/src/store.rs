//! Results on disk, one file each.
//!
//! A file gets its name only once it is complete, and is only ever replaced whole. So a kill or a full disk loses at most the
//! results under way, any number of processes can share a store, and merging two is copying files.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::hash::ContentHash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use surely_model::Error;

/// A field may be added under the same number, if it has a default.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format: u32,
    /// Its own name, so that a file that was renamed is not taken for another input's.
    key: String,
    result: T,
}

/// The results for one program under one set of options.
pub(crate) struct Store {
    own: PathBuf,
    merged: Vec<PathBuf>,
}

impl Store {
    /// The store in the folder `out`, which takes what it lacks from those in `merged`.
    pub fn open(out: &Path, merged: &[PathBuf], setup: ContentHash) -> Result<Self, Error> {
        let within = |out: &Path| out.join("results").join(setup.to_string());
        if let Some(foreign) = merged.iter().find(|other| !within(other).is_dir()) {
            return Err(Error::Triage(format!(
                "{} holds no results for this program and these options; give --merge the --out of a shard that \
                 ran the same command, with the same libraries",
                foreign.display()
            )));
        }
        let own = within(out);
        fs::create_dir_all(&own).map_err(|cause| unwritable(out, &cause))?;
        Ok(Self { own, merged: merged.iter().map(|other| within(other)).collect() })
    }

    /// A result that is damaged, as after a power cut, counts as missing. So does one that no longer `holds`.
    pub fn get<T: DeserializeOwned>(
        &self,
        key: &str,
        mut holds: impl FnMut(&T) -> bool,
    ) -> Result<Option<T>, Error> {
        for folder in std::iter::once(&self.own).chain(&self.merged) {
            let path = file(folder, key);
            let Ok(bytes) = fs::read(&path) else { continue };
            match serde_json::from_slice::<Record<T>>(&bytes) {
                Ok(record) if record.format == FORMAT && record.key == key && holds(&record.result) => {
                    if *folder != self.own {
                        save(&file(&self.own, key), &bytes)?;
                    }
                    return Ok(Some(record.result));
                }
                _ => refuse_later_format(path, &bytes)?,
            }
        }
        Ok(None)
    }

    pub fn put(&self, key: &str, result: &impl Serialize) -> Result<(), Error> {
        let record = Record { format: FORMAT, key: key.to_owned(), result };
        save(&file(&self.own, key), &serde_json::to_vec(&record).expect("every key is a string"))
    }
}

fn file(folder: &Path, key: &str) -> PathBuf {
    folder.join(format!("{key}.json"))
}

fn refuse_later_format(path: PathBuf, bytes: &[u8]) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    match serde_json::from_slice(bytes) {
        Ok(Version { format }) if format > FORMAT => Err(Error::Triage(format!(
            "{} has format {format}, which is of a later release; upgrade surely, or give another --out",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// Writes a file, and its folder if need be. If that fails or is cut short, the file is as it was.
pub fn save(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        draft.as_file_mut().write_all(bytes)?;
        draft.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|cause| unwritable(path, &cause))
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let remedy = match cause.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => "make room",
        _ => "see that --out is a folder that you can write to",
    };
    let rerun = "run the same command again: the results so far are kept";
    Error::Triage(format!("cannot write {}: {cause}; {remedy}, and {rerun}", path.display()))
}
