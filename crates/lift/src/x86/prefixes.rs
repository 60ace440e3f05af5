//! The prefixes of an instruction, for the cases in which the specification misreads them.

pub const FS: u8 = 0x64;
pub const GS: u8 = 0x65;

#[derive(Clone, Copy, Default)]
pub struct Prefixes {
    /// How many bytes at the start only repeat the next. The specification would cancel them in pairs.
    pub redundant: usize,
    /// Whether some group has two more, so that it is unclear which counts.
    pub conflict: bool,
    pub segment: Option<u8>,
    pub repeat: Option<u8>,
    /// Whether operands have 16 bits, unless the prefix is part of the opcode.
    pub short_operands: bool,
    pub short_addresses: bool,
    /// The byte after the prefixes, if the code goes that far.
    pub opcode: Option<u8>,
}

impl Prefixes {
    pub fn scan(code: &[u8], is_64_bit: bool) -> Self {
        let mut prefixes = Self::default();
        let redundant = code.iter().take_while(|byte| **byte == 0x66).count().saturating_sub(1);
        let mut bytes = code[redundant..].iter().copied().peekable();
        while let Some(byte) = bytes.peek().copied() {
            prefixes.conflict |= match byte {
                0x26 | 0x2e | 0x36 | 0x3e | FS | GS => {
                    prefixes.segment.replace(byte).is_some_and(|old| old != byte)
                }
                0xf2 | 0xf3 => prefixes.repeat.replace(byte).is_some(),
                0x66 => std::mem::replace(&mut prefixes.short_operands, true),
                0x67 => std::mem::replace(&mut prefixes.short_addresses, true),
                0xf0 => false,
                _ => break,
            };
            bytes.next();
        }
        if let Some(0x48..) = bytes.next_if(|byte| is_64_bit && byte >> 4 == 4) {
            prefixes.short_operands = false;
        }
        Self { redundant, opcode: bytes.next(), ..prefixes }
    }
}
