//! A program that does nothing but need one library, so that the real loader prepares that library.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::libc::{ET_EXEC, PF_R, PF_W, PF_X, PT_DYNAMIC, PT_GNU_STACK, PT_INTERP, PT_LOAD, PT_PHDR};
use surely_image::{Image, ImageError};

use super::synthetic::*;
use crate::abi::Abi;

/// What the process takes the program's path to be.
pub(crate) const PATH: &str = "/host";
/// The loader needs it, even if the library does not.
const C_LIBRARY: &[u8] = b"libc.so.6\0";
const ADDRESS: u64 = 0x40_0000;
/// The size of its one instruction, which is hooked and never runs.
const CODE_SIZE: u64 = 4;

/// An ELF file for a processor whose addresses have `word` bytes.
pub(crate) fn program(abi: &Abi, word: u8, library: &Path) -> Result<Image, ImageError> {
    let (mut file, word) = (File::new(abi, word), u64::from(word));
    let [header_size, segment_size, symbol_size] = file.sizes();
    let strings =
        [b"\0", C_LIBRARY, library.as_os_str().as_bytes(), b"\0", abi.loader.as_bytes(), b"\0"].concat();
    let dynamic_at = header_size + 5 * segment_size;
    let symbols_at = dynamic_at + 6 * 2 * word;
    let strings_at = symbols_at + symbol_size;
    let strings_end = strings_at + strings.len() as u64;
    let entry = strings_end.next_multiple_of(CODE_SIZE);
    let segments = [
        (PT_PHDR, PF_R, header_size..dynamic_at),
        (PT_INTERP, PF_R, strings_end - 1 - abi.loader.len() as u64..strings_end),
        (PT_LOAD, PF_R | PF_X, 0..entry + CODE_SIZE),
        (PT_DYNAMIC, PF_R, dynamic_at..symbols_at),
        (PT_GNU_STACK, PF_R | PF_W, 0..0),
    ];
    let dynamic = [
        [DT_NEEDED, 1 + C_LIBRARY.len() as u64],
        [DT_NEEDED, 1],
        [DT_STRTAB, ADDRESS + strings_at],
        [DT_STRSZ, strings.len() as u64],
        [DT_SYMTAB, ADDRESS + symbols_at],
    ];
    file.put_headers(ET_EXEC, ADDRESS, entry, &segments);
    file.put_words(dynamic.as_flattened());
    // The end of the dynamic section and the one symbol are all zeros.
    file.skip_to(strings_at).bytes.extend(strings);
    file.skip_to(entry + CODE_SIZE);
    Image::parse(file.bytes)
}
