//! Writing the small ELF files that a process needs and no disk holds.

use std::ops::Range;

use crate::abi::Abi;

// From the System V ABI, chapter 5.
pub(crate) const DT_NEEDED: u64 = 1;
pub(crate) const DT_HASH: u64 = 4;
pub(crate) const DT_STRTAB: u64 = 5;
pub(crate) const DT_SYMTAB: u64 = 6;
pub(crate) const DT_STRSZ: u64 = 10;
pub(crate) const DT_SONAME: u64 = 14;

/// A file that is written from front to back.
pub(crate) struct File {
    pub bytes: Vec<u8>,
    machine: u64,
    word: u64,
}

impl File {
    /// For a processor whose addresses have `word` bytes.
    pub fn new(abi: &Abi, word: u8) -> Self {
        let bytes = vec![0x7f, b'E', b'L', b'F', word / 4, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        Self { bytes, machine: abi.elf_machine.into(), word: word.into() }
    }

    /// The sizes of the file's header, of a segment's and of a symbol.
    pub fn sizes(&self) -> [u64; 3] {
        if self.word == 8 { [64, 56, 24] } else { [52, 32, 16] }
    }

    pub fn put(&mut self, size: u64, fields: &[u64]) {
        self.bytes
            .extend(fields.iter().flat_map(|field| field.to_le_bytes().into_iter().take(size as usize)));
    }

    pub fn put_words(&mut self, fields: &[u64]) {
        self.put(self.word, fields);
    }

    /// Leaves zeros up to an offset.
    pub fn skip_to(&mut self, offset: u64) -> &mut Self {
        self.bytes.resize(offset as usize, 0);
        self
    }

    /// The file is linked for `origin`. Each segment has its type, its flags and its offsets.
    pub fn put_headers(&mut self, kind: u16, origin: u64, entry: u64, segments: &[(u32, u32, Range<u64>)]) {
        let [header_size, segment_size, _] = self.sizes();
        self.put(2, &[kind.into(), self.machine]);
        self.put(4, &[1]);
        self.put_words(&[origin + entry, header_size, 0]);
        self.put(4, &[0]);
        self.put(2, &[header_size, segment_size, segments.len() as u64, 0, 0, 0]);
        for &(kind, flags, ref range) in segments {
            let [kind, flags] = [kind, flags].map(u64::from);
            let (address, size) = (origin + range.start, range.end - range.start);
            let (early, late): (&[u64], &[u64]) =
                if self.word == 8 { (&[kind, flags], &[]) } else { (&[kind], &[flags]) };
            self.put(4, early);
            self.put_words(&[range.start, address, address, size, size]);
            self.put(4, late);
            self.put_words(&[1]);
        }
    }
}
