//! A program that does nothing but need one library, so that the real loader prepares that library.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use surely_image::{Image, ImageError};

use crate::abi::Abi;

/// What the process takes the program's path to be.
pub(crate) const PATH: &str = "/host";
/// The loader needs it, even if the library does not.
const C_LIBRARY: &[u8] = b"libc.so.6\0";
const ADDRESS: u64 = 0x40_0000;
/// The size of its one instruction, which is hooked and never runs.
const CODE_SIZE: u64 = 4;

// From the System V ABI, chapters 4 and 5.
const ET_EXEC: u64 = 2;
const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const PT_INTERP: u64 = 3;
const PT_PHDR: u64 = 6;
const PT_GNU_STACK: u64 = 0x6474_e551;
const PF_X: u64 = 1;
const PF_W: u64 = 2;
const PF_R: u64 = 4;
const DT_NEEDED: u64 = 1;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;

/// An ELF file for a processor whose addresses have `word` bytes.
pub(crate) fn program(abi: &Abi, word: u8, library: &Path) -> Result<Image, ImageError> {
    let word = u64::from(word);
    let (header_size, segment_size, symbol_size) = if word == 8 { (64, 56, 24) } else { (52, 32, 16) };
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

    let mut file = vec![0x7f, b'E', b'L', b'F', word as u8 / 4, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let mut put = |size: u64, fields: &[u64]| {
        file.extend(fields.iter().flat_map(|field| field.to_le_bytes().into_iter().take(size as usize)));
    };
    put(2, &[ET_EXEC, abi.elf_machine.into()]);
    put(4, &[1]);
    put(word, &[ADDRESS + entry, header_size, 0]);
    put(4, &[0]);
    put(2, &[header_size, segment_size, segments.len() as u64, 0, 0, 0]);
    for (kind, flags, range) in segments {
        let (address, size) = (ADDRESS + range.start, range.end - range.start);
        let (early, late): (&[u64], &[u64]) =
            if word == 8 { (&[kind, flags], &[]) } else { (&[kind], &[flags]) };
        put(4, early);
        put(word, &[range.start, address, address, size, size]);
        put(4, late);
        put(word, &[1]);
    }
    put(word, dynamic.as_flattened());
    // The end of the dynamic section and the one symbol are all zeros.
    file.resize(strings_at as usize, 0);
    file.extend(strings);
    file.resize((entry + CODE_SIZE) as usize, 0);
    Image::parse(Arc::new(file))
}
