//! Files that are not programs, or are damaged.

mod support;

use std::path::Path;

use support::{compile, tool};
use surely_image::{Image, ImageError, MAX_FILE_SIZE};

fn sound_program() -> Vec<u8> {
    std::fs::read(&compile("gcc", &["-g"]).path).unwrap()
}

fn refusal(bytes: &[u8]) -> String {
    Image::parse(bytes.to_vec()).and_then(|image| image.check_process()).unwrap_err().to_string()
}

fn patched(program: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    let mut bytes = program.to_vec();
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    bytes
}

#[test]
fn only_regular_files_of_a_sane_size_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let (pipe, huge) = (folder.path().join("pipe"), folder.path().join("huge"));
    tool("mkfifo", &[], &pipe);
    std::fs::File::create(&huge).unwrap().set_len(MAX_FILE_SIZE + 1).unwrap();
    assert!(matches!(Image::open(&folder.path().join("absent")), Err(ImageError::Missing)));
    assert!(matches!(Image::open(folder.path()), Err(ImageError::Folder)));
    assert!(matches!(Image::open(&pipe), Err(ImageError::NotRegular)));
    assert!(matches!(Image::open(Path::new("/dev/zero")), Err(ImageError::NotRegular)));
    assert!(matches!(Image::open(&huge), Err(ImageError::TooLarge)));
}

#[test]
fn other_kinds_of_file_are_named() {
    assert!(refusal(b"").contains("empty"));
    assert!(refusal(b"#!/bin/sh\n").contains("script"));
    assert!(refusal(b"int main() {}").contains("not an ELF"));
    assert!(matches!(Image::open(&compile("gcc", &["-c"]).path), Err(ImageError::ObjectFile)));

    let program = sound_program();
    assert!(refusal(&patched(&program, 16, &[4, 0])).contains("core dump"));
    assert!(refusal(&patched(&program, 18, &[8, 0])).contains("MIPS"));
    assert!(refusal(&patched(&program, 18, &[0x34, 0x12])).contains("ELF machine 4660"));
    let narrow = std::fs::read(&compile("i686-linux-gnu-gcc", &[]).path).unwrap();
    assert!(refusal(&patched(&narrow, 18, &[62, 0])).contains("x32"));
}

#[test]
fn a_library_parses_but_does_not_open() {
    let library = compile("gcc", &["-shared", "-fPIC"]);
    assert!(matches!(Image::open(&library.path), Err(ImageError::Library)));
    let image = Image::parse(std::fs::read(&library.path).unwrap()).unwrap();
    assert_eq!(image.symbols_named("target").len(), 1);
}

#[test]
fn segments_that_cannot_be_mapped_are_refused() {
    let program = sound_program();
    let mut headers = (64..).step_by(56).filter(|&header| program[header..][..4] == [1, 0, 0, 0]);
    let second_segment = headers.nth(1).unwrap();
    let (offset, address, file_size, memory_size) = (8, 16, 32, 40);
    for (field, value, complaint) in [
        (offset, 1 << 40, "truncated"),
        (offset, u64::MAX, "truncated"),
        (offset, 1, "not aligned"),
        (address, 0, "overlap"),
        (address, 1 << 40, "out of order"),
        (address, 1 << 47, "address space of a process"),
        (address, u64::MAX - 0xfff, "outside the address space"),
        (file_size, 1 << 20, "larger in the file"),
        (memory_size, 1 << 20, "overlap"),
    ] {
        let message = refusal(&patched(&program, second_segment + field, &value.to_le_bytes()));
        assert!(message.contains(complaint), "{field} = {value:#x}: {message}");
    }
}

#[test]
fn a_file_is_truncated_until_its_last_segment_is_whole() {
    let program = sound_program();
    let last = *Image::parse(program.clone()).unwrap().segments().last().unwrap();
    let needed = (last.file_offset + last.file_size) as usize;
    for length in (4..needed).step_by(7) {
        assert!(refusal(&program[..length]).contains("truncated"), "{length}");
    }
    assert!(Image::parse(program[..needed].to_vec()).unwrap().is_stripped());
}

#[test]
fn random_damage_never_breaks_an_invariant() {
    let program = sound_program();
    let mut random = fastrand::Rng::with_seed(1);
    let processor = surely_lift::processor(surely_lift::Architecture::X86_64);
    for round in 0..3000 {
        let mut bytes = program.clone();
        // The headers are at the start; symbols and debug information are at the end.
        let area = if random.bool() { 0..1024 } else { bytes.len() - 6000..bytes.len() };
        for _ in 0..random.usize(1..8) {
            bytes[random.usize(area.clone())] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
        let Ok(image) = Image::parse(bytes) else { continue };
        assert!(image.segments().windows(2).all(|pair| pair[0].end() <= pair[1].address));
        assert!(image.entries_of("folded").into_iter().all(|entry| image.is_code(entry)));
        assert!(!image.frames_at(image.entry().wrapping_sub(32)).is_empty());
        assert!(image.locate(&"program.c:6".parse().unwrap()) != Ok(surely_image::Located::Here(Vec::new())));
        assert!(image.similar_symbols("mian").len() <= 5);
        if round % 8 == 0 && image.machine() == surely_image::Machine::X86_64 {
            let place = ["folded", "program.c:6"][round / 8 % 2].parse().unwrap();
            let coverage = image.coverage(&place, &*processor).unwrap_or_default();
            assert!(coverage.starts.iter().all(|start| !coverage.doubtful.contains_key(start)));
        }
        assert!(image.function_at(image.entry()).is_none_or(|(_, offset)| offset <= image.entry()));
    }
}
