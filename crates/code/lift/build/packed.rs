//! The `.sla` container: a compressed tree of numbered elements with numbered attributes.
//!
//! The files come from a build dependency, so a malformed one is a failed build.

/// The numbers of the attributes that we read.
#[derive(Clone, Copy, Debug)]
pub enum Attribute {
    Value = 2,
    Id = 3,
    Space = 4,
    Select = 5,
    Offset = 6,
    Code = 7,
    Mask = 8,
    Index = 9,
    NonZero = 10,
    Piece = 11,
    Name = 12,
    StartBit = 14,
    Size = 15,
    MinimumLength = 18,
    Base = 19,
    Context = 21,
    Symbol = 23,
    Length = 26,
    First = 27,
    Plus = 28,
    Shift = 29,
    EndBit = 30,
    Signed = 31,
    EndByte = 32,
    StartByte = 33,
    BigEndian = 35,
    Low = 48,
    High = 49,
    Word = 52,
    Section = 54,
    Labels = 55,
}

/// The numbers of the elements that we read.
pub mod tag {
    pub const REAL: u64 = 1;
    pub const VARNODE: u64 = 2;
    pub const SPACE_ID: u64 = 3;
    pub const HANDLE: u64 = 4;
    pub const OPERATION: u64 = 5;
    pub const PRINT: u64 = 8;
    pub const PAIR: u64 = 9;
    pub const CONTEXT_PATTERN: u64 = 10;
    pub const OPERAND_VALUE: u64 = 12;
    pub const OPERAND: u64 = 15;
    pub const DECISION: u64 = 16;
    pub const PRINT_OPERAND: u64 = 17;
    pub const COMBINED_PATTERN: u64 = 19;
    pub const CONSTRUCTOR: u64 = 20;
    pub const TEMPLATE: u64 = 21;
    pub const SCOPE: u64 = 22;
    pub const VARNODE_SYMBOL: u64 = 23;
    pub const USER_OPERATION: u64 = 25;
    pub const TOKEN_FIELD: u64 = 27;
    pub const CONTEXT_FIELD: u64 = 29;
    pub const EXPORT: u64 = 30;
    pub const LABEL: u64 = 31;
    pub const CONTEXT_CHANGE: u64 = 32;
    pub const SPACES: u64 = 34;
    pub const SYMBOL_TABLE: u64 = 38;
    pub const VALUE_SYMBOL: u64 = 39;
    pub const CONTEXT_SYMBOL: u64 = 41;
    pub const END_SYMBOL: u64 = 43;
    pub const AND: u64 = 47;
    pub const DIVIDE: u64 = 48;
    pub const SHIFT_LEFT: u64 = 49;
    pub const NEGATE: u64 = 50;
    pub const MULTIPLY: u64 = 51;
    pub const NOT: u64 = 52;
    pub const OR: u64 = 53;
    pub const ADD: u64 = 54;
    pub const SHIFT_RIGHT: u64 = 55;
    pub const SUBTRACT: u64 = 56;
    pub const XOR: u64 = 57;
    pub const INTEGER: u64 = 58;
    pub const END_VALUE: u64 = 59;
    pub const START_VALUE: u64 = 61;
    pub const EPSILON_SYMBOL: u64 = 62;
    pub const NAME_SYMBOL: u64 = 64;
    pub const START_SYMBOL: u64 = 69;
    pub const TABLE_SYMBOL: u64 = 71;
    pub const VALUE_MAP_SYMBOL: u64 = 73;
    pub const VARNODE_LIST_SYMBOL: u64 = 76;
    pub const START: u64 = 80;
    pub const NEXT: u64 = 81;
    pub const CODE_SPACE: u64 = 83;
    pub const CODE_SPACE_SIZE: u64 = 84;
}

enum Datum {
    /// Booleans, spaces and integers, in two's complement.
    Number(u64),
    Text(String),
}

/// A node of the tree.
pub struct Element {
    pub tag: u64,
    attributes: Vec<(u64, Datum)>,
    pub children: Vec<Element>,
}

impl Element {
    fn datum(&self, attribute: Attribute) -> Option<&Datum> {
        self.attributes.iter().find(|(id, _)| *id == attribute as u64).map(|(_, datum)| datum)
    }

    pub fn optional(&self, attribute: Attribute) -> Option<u64> {
        match self.datum(attribute)? {
            Datum::Number(number) => Some(*number),
            Datum::Text(_) => None,
        }
    }

    pub fn number(&self, attribute: Attribute) -> u64 {
        self.optional(attribute).unwrap_or_else(|| panic!("element {} lacks {attribute:?}", self.tag))
    }

    /// The low half of a number.
    pub fn word(&self, attribute: Attribute) -> u32 {
        self.number(attribute) as u32
    }

    pub fn text(&self, attribute: Attribute) -> Option<&str> {
        match self.datum(attribute)? {
            Datum::Text(text) => Some(text),
            Datum::Number(_) => None,
        }
    }

    pub fn all(&self, tag: u64) -> impl Iterator<Item = &Element> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn first(&self, tag: u64) -> &Element {
        self.all(tag).next().unwrap_or_else(|| panic!("element {} lacks a child {tag}", self.tag))
    }
}

/// The root element of a `.sla` file.
pub fn parse(sla: &[u8]) -> Element {
    let compressed = sla.strip_prefix(b"sla\x04").expect("a specification in format 4");
    let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(compressed).expect("a zlib stream");
    Reader(&bytes).element()
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn byte(&mut self) -> u8 {
        *self.0.split_off_first().expect("more of the specification")
    }

    /// Appends `count` digits of seven bits to `start`.
    fn digits(&mut self, start: u64, count: u8) -> u64 {
        (0..count).fold(start, |number, _| number << 7 | u64::from(self.byte() & 0x7f))
    }

    fn id(&mut self) -> u64 {
        let header = self.byte();
        self.digits((header & 0x1f).into(), header >> 5 & 1)
    }

    fn element(&mut self) -> Element {
        let mut element = Element { tag: self.id(), attributes: Vec::new(), children: Vec::new() };
        loop {
            match self.0[0] >> 6 {
                1 => element.children.push(self.element()),
                3 => element.attributes.push((self.id(), self.datum())),
                _ => {
                    assert_eq!(self.id(), element.tag, "elements nest");
                    return element;
                }
            }
        }
    }

    fn datum(&mut self) -> Datum {
        let header = self.byte();
        let length = header & 0xf;
        match header >> 4 {
            1 | 6 => Datum::Number(length.into()),
            2 | 4 | 5 => Datum::Number(self.digits(0, length)),
            3 => Datum::Number(self.digits(0, length).wrapping_neg()),
            7 => {
                let length = self.digits(0, length) as usize;
                let text = self.0.split_off(..length).expect("the rest of a string");
                Datum::Text(String::from_utf8_lossy(text).into_owned())
            }
            kind => panic!("unknown kind of attribute {kind}"),
        }
    }
}
