//! The small formats. The first byte says which one the rest is in.
#![no_main]

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use surely_model::crash::{Campaign, Crash, Finding};
use libfuzzer_sys::fuzz_target;
use surely::{Goal, Place, Question, Source, Verdict};
use surely_report::SourceRoots;
use surely_fuzz::{assert_printable, enter_work_folder, follow};
use surely_image::Image;
use surely_model::{units, Tally};
use surely_replay::{Mappings, Remote};
use surely_triage::{Shard};

/// A socket holds this much with no reader.
const LONGEST: usize = 1 << 14;

fuzz_target!(init: enter_work_folder(), |bytes: &[u8]| {
    match bytes.split_first().filter(|_| bytes.len() <= LONGEST) {
        Some((b'd', rest)) => drop(surely_image::readable(&String::from_utf8_lossy(rest))),
        Some((b'f', rest)) => folder(rest),
        Some((b'g', rest)) => replies(rest),
        Some((b'm', rest)) => mappings(rest),
        Some((b'o', rest)) => option(&String::from_utf8_lossy(rest)),
        Some((b'r', rest)) => results(rest),
        Some((b's', rest)) => scanf(rest),
        _ => {}
    }
});

/// A fuzzer's folder, as the path of a file on each line.
fn folder(lines: &[u8]) {
    const MOST_FILES: usize = 12;
    let top = Path::new("findings");
    let _ = fs::remove_dir_all(top);
    fs::create_dir(top).unwrap();
    for line in lines.split(|&byte| byte == b'\n').take(MOST_FILES) {
        let names = Path::new(OsStr::from_bytes(line)).components();
        let file =
            top.join(PathBuf::from_iter(names.filter(|it| matches!(it, Component::Normal(_))).take(4)));
        // The system refuses some names.
        let _ = fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, ""));
    }
    let files = surely_triage::find(top).unwrap().files;
    assert!(files.is_sorted_by(|a, b| a < b) && files.iter().all(|it| it.starts_with(top) && it.is_file()));
}

/// What an emulator sends, as the replies to each kind of request in turn.
fn replies(bytes: &[u8]) {
    let (ours, mut emulator) = UnixStream::pair().unwrap();
    emulator.write_all(bytes).unwrap();
    emulator.shutdown(Shutdown::Write).unwrap();
    let mut remote = Remote::new(ours);
    let _ = remote.auxiliary_vector();
    let _ = remote.set_breakpoint(0);
    let _ = remote.resume(0);
    let _ = remote.registers();
}

/// `/proc/PID/maps`, in which the program is `/program`.
fn mappings(table: &[u8]) {
    static IMAGE: LazyLock<Image> = LazyLock::new(|| Image::read("program".as_ref()).unwrap());
    let (mappings, path) = (Mappings::parse(table), Path::new("/program"));
    mappings.bias(path, &IMAGE);
    mappings.of_guest(path, &IMAGE, 0).map(|guests| guests.bias(path, &IMAGE));
}

/// The value of any option.
fn option(text: &str) {
    if let Ok(place) = text.parse::<Place>() {
        assert_eq!(place.to_string().parse::<Place>().ok(), Some(place));
    }
    let _ = (text.parse::<Goal>(), text.parse::<Source>(), text.parse::<Verdict>(), text.parse::<Shard>());
    let _ = (units::number(text), units::sizes(text), units::offsets(text));
    let _ = (units::jobs(text), units::seconds(text), units::memory(text));
}

/// A list of stored findings, each with a tally of real runs, which go into every report.
fn results(json: &[u8]) {
    let Ok(results) = serde_json::from_slice::<Vec<(Finding, Option<Tally>)>>(json) else { return };
    let crashes = results.into_iter().map(|(mut finding, tally)| {
        finding.replay = tally.map(|tally| surely_triage::compare(tally, true, &finding));
        Crash { file: "found/a".into(), size: 1, input: vec![0], group: surely_triage::group(&finding), finding }
    });
    let campaign = Campaign::new(vec!["./program".into()], "found".into(), crashes.collect());
    let sources = SourceRoots::only([".".into()]);
    assert_printable(&surely_report::table(&campaign));
    surely_report::json::campaign(&campaign);
    surely_report::sarif(&campaign, &sources);
    surely_report::html(&campaign, &sources);
}

/// A format, which a program applies to its input.
fn scanf(format: &[u8]) {
    const INSTRUCTIONS: u64 = 200;
    // A search takes far longer than the others' work, so only one format in eight gets one.
    if format.iter().fold(0, |sum, byte| sum ^ byte) % 8 == 0 {
        let question = Question::new("./scanner", Goal::Exit(2)).arguments([OsStr::from_bytes(format)]);
        follow(Ok(question.search(3)), INSTRUCTIONS);
    }
}
