//! The prefixes of an instruction, for the cases in which the specification misreads them.

pub const CS: u8 = 0x2e;
pub const DS: u8 = 0x3e;
pub const FS: u8 = 0x64;
pub const GS: u8 = 0x65;

#[derive(Clone, Copy, Default)]
pub struct Prefixes {
    /// How many bytes at the start only repeat the next. The specification would cancel them in pairs.
    pub redundant: usize,
    /// Whether two of the others are of one group, so that it is unclear which counts.
    conflict: bool,
    pub segment: Option<u8>,
    pub repeat: Option<u8>,
    pub has_size_prefix: bool,
    /// Whether operands have 16 bits, unless the prefix is part of the opcode.
    pub short_operands: bool,
    short_addresses: bool,
    is_locked: bool,
    /// Zero if there is none.
    pub rex: u8,
    /// The byte after the prefixes, if the code goes that far.
    pub opcode: Option<u8>,
    /// How many bytes come before that.
    pub length: usize,
    /// The byte after the opcode.
    pub operands: Option<u8>,
}

impl Prefixes {
    #[inline]
    pub fn scan(code: &[u8], is_64_bit: bool) -> Self {
        let redundant = code.iter().take_while(|byte| **byte == 0x66).count().saturating_sub(1);
        let mut prefixes = Self { redundant, length: redundant, ..Self::default() };
        while let Some(&byte) = code.get(prefixes.length) {
            prefixes.conflict |= match byte {
                0x26 | CS | 0x36 | DS | FS | GS => {
                    prefixes.segment.replace(byte).is_some_and(|old| old != byte)
                }
                0xf2 | 0xf3 => prefixes.repeat.replace(byte).is_some(),
                0x66 => std::mem::replace(&mut prefixes.has_size_prefix, true),
                0x67 => std::mem::replace(&mut prefixes.short_addresses, true),
                0xf0 => {
                    prefixes.is_locked = true;
                    false
                }
                _ => break,
            };
            prefixes.length += 1;
        }
        let rex = code.get(prefixes.length).copied().filter(|byte| is_64_bit && byte >> 4 == 4).unwrap_or(0);
        let length = prefixes.length + usize::from(rex != 0);
        Self {
            short_operands: prefixes.has_size_prefix && rex & 8 == 0,
            rex,
            length,
            opcode: code.get(length).copied(),
            operands: code.get(length + 1).copied(),
            ..prefixes
        }
    }

    /// Whether a register in the opcode is one of the upper eight.
    pub fn extends_register(&self) -> bool {
        self.rex & 1 != 0
    }

    /// `REX.W`.
    pub fn is_wide(&self) -> bool {
        self.rex & 8 != 0
    }

    /// Whether the instruction is locked, as an exchange with memory always is.
    pub fn make_atomic(&self) -> bool {
        self.is_locked || matches!(self.opcode, Some(0x86 | 0x87)) && self.operands < Some(0xc0)
    }

    /// Whether they at most choose a size, a segment or an opcode.
    pub fn are_plain(&self) -> bool {
        !(self.conflict || self.short_addresses || self.is_locked)
    }

    /// Whether there is at most a segment, through which the code may write.
    pub fn suit_vex(&self, is_64_bit: bool) -> bool {
        self.length == usize::from(self.segment.is_some()) && (is_64_bit || self.segment != Some(CS))
    }

    /// Whether the specification may take the instruction for another than the processor does.
    pub fn mislead(&self, mnemonic: &[u8], is_64_bit: bool) -> bool {
        let operands = self.operands.unwrap_or(0);
        // It sign-extends short addresses, and confuses the absolute ones with the relative.
        let handles_short_addresses = || match mnemonic {
            b"nop" | b"jecxz" => true,
            // clang's traps have the prefix. They fault before any address is used.
            b"ud1" => true,
            // Linkers pad direct calls with the prefix.
            b"call" => self.opcode == Some(0xe8),
            b"lea" => is_64_bit && operands & 7 != 4 && operands & 0xc7 != 5,
            _ => false,
        };
        // After an escape, these prefixes select among instructions, not all of which it knows.
        let is_misselected = self.opcode == Some(0x0f)
            && match (self.has_size_prefix, self.repeat.is_some()) {
                (true, true) => !matches!(mnemonic, b"tzcnt" | b"lzcnt" | b"popcnt" | b"crc32"),
                (true, false) => {
                    matches!(operands, 0x01 | 0x77 | 0xae | 0xc3)
                        || mnemonic.starts_with(b"xsave")
                        || mnemonic.starts_with(b"sha")
                }
                (false, true) => {
                    matches!(operands, 0x01 | 0x38 | 0x3a | 0x77 | 0xae | 0xc3 | 0xc7)
                        && !matches!(mnemonic, b"crc32" | b"adox" | b"rdpid")
                }
                (false, false) => false,
            };
        // It lets 32-bit code write through the code segment.
        let is_read_only = self.segment == Some(CS) && !is_64_bit;
        // AMD's processors read these prefixes otherwise than Intel's.
        let varies_by_vendor = self.repeat.is_some()
            && (matches!(self.opcode, Some(0xe0 | 0xe1))
                || self.opcode == Some(0x90) && self.extends_register());
        self.conflict
            || varies_by_vendor
            || (self.short_addresses && !handles_short_addresses())
            || is_misselected
            || (is_read_only && !matches!(mnemonic, b"nop" | b"lea" | b"j"))
            // Its pattern for `inc` in memory ignores the opcode's extension.
            || (mnemonic == b"inc" && self.opcode >= Some(0xfe) && operands & 0x38 != 0)
    }
}
