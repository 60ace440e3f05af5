//! Typed views of the records that [`layout`](super::layout) describes.

use super::layout::field;

/// A place in a digest.
#[derive(Clone, Copy)]
pub struct Record {
    words: &'static [[u8; 4]],
    index: u32,
}

impl Record {
    #[inline(always)]
    fn words(self, position: u32, count: usize) -> &'static [[u8; 4]] {
        let start = self.index as usize + position as usize;
        &self.words[start..start + count]
    }

    #[inline(always)]
    pub(super) fn word(self, position: u32) -> u32 {
        u32::from_le_bytes(self.words[self.index as usize + position as usize])
    }

    #[inline(always)]
    pub(super) fn number(self, position: u32) -> u64 {
        u64::from_le_bytes(self.words(position, 2).as_flattened().as_chunks().0[0])
    }

    #[inline(always)]
    fn wide_number(self, position: u32) -> u128 {
        u128::from_le_bytes(self.words(position, 4).as_flattened().as_chunks().0[0])
    }

    fn skip(self, words: u32) -> Self {
        Self { index: self.index + words, ..self }
    }

    pub(super) fn follow(self, position: u32) -> Self {
        Self { index: self.word(position), ..self }
    }

    fn present(self) -> Option<Self> {
        (self.index != 0).then_some(self)
    }

    pub(super) fn item(self, index: u64) -> Option<Self> {
        (index < self.word(0).into()).then(|| self.follow(index as u32 + 1))?.present()
    }

    fn items(self) -> impl ExactSizeIterator<Item = Self> {
        let entries = self.words(1, self.word(0) as usize);
        entries.iter().map(move |entry| Self { index: u32::from_le_bytes(*entry), ..self })
    }

    fn text(self) -> &'static [u8] {
        &self.words[self.index as usize + 1..].as_flattened()[..self.word(0) as usize]
    }

    /// One of the fields of a varnode or an export.
    #[inline(always)]
    pub(super) fn field(self, index: u32) -> Field {
        let start = self.skip(index * field::WORDS);
        Field { kind: start.word(0) & 0xff, operand: start.word(0) >> 8, number: start.number(1) }
    }
}

/// A number in a template, which may depend on an operand.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub kind: u32,
    pub operand: u32,
    pub number: u64,
}

/// An instruction set's encodings and semantics.
#[derive(Clone, Copy)]
pub struct Specification(Record);

impl Specification {
    /// For an architecture that has a decoder of its own.
    pub const NONE: Self = Self(Record { words: &[], index: 0 });

    /// Takes what the build script wrote.
    pub fn new(digest: &'static [u8]) -> Self {
        Self(Record { words: digest.as_chunks().0, index: 0 })
    }

    /// The offset and size of a register.
    pub fn register(self, name: &str) -> Option<(usize, usize)> {
        let list = self.0.follow(1);
        let entries = list.words(1, list.word(0) as usize);
        let record = |entry: &[u8; 4]| Record { index: u32::from_le_bytes(*entry), ..list };
        let found =
            entries.binary_search_by_key(&name.as_bytes(), |entry| record(entry).follow(0).text()).ok()?;
        let varnode = record(&entries[found]).follow(1);
        Some((varnode.field(1).number as usize, varnode.field(2).number as usize))
    }

    /// The context in which these fields have these values, and all others are zero.
    pub fn context(self, settings: &[(&str, u64)]) -> u64 {
        let setting = |field: Record| {
            let (_, value) = settings.iter().find(|(name, _)| name.as_bytes() == field.follow(0).text())?;
            Some(value << field.word(1))
        };
        self.0.follow(2).items().filter_map(setting).sum()
    }

    /// The name of an operation that the specification leaves opaque.
    pub fn user_operation(self, index: u64) -> Option<&'static [u8]> {
        self.0.follow(3).item(index).map(Record::text)
    }

    /// The constructor of `table` that matches.
    pub(super) fn choose(self, table: u32, context: u64, bytes: u128) -> Option<Constructor> {
        let mut decision = self.0.follow(0).follow(table + 1);
        while let bits @ 1.. = decision.word(0) {
            let first = decision.word(2);
            let window = if decision.word(1) == 0 { (bytes << first >> 64) as u64 } else { context << first };
            decision = decision.follow(3 + (window >> (64 - bits)) as u32);
        }
        let matches = |candidate: &Record| {
            context & candidate.number(1) == candidate.number(3)
                && bytes & candidate.wide_number(5) == candidate.wide_number(9)
        };
        decision.follow(1).items().find(matches).map(|candidate| Constructor(candidate.follow(0)))
    }
}

/// One encoding of an instruction, or of a part of one.
#[derive(Clone, Copy)]
pub(super) struct Constructor(Record);

impl Constructor {
    pub fn least_length(self) -> u32 {
        self.0.word(0)
    }

    pub fn operands(self) -> impl ExactSizeIterator<Item = Operand> {
        self.0.follow(1).items().map(Operand)
    }

    pub fn operand(self, index: u32) -> Operand {
        Operand(self.0.follow(1).follow(index + 1))
    }

    /// Each as an expression, and the shift and mask that put its value in the context.
    pub fn context_changes(self) -> impl Iterator<Item = (Record, u32, u64)> {
        self.0.follow(2).items().map(|change| (change.follow(0), change.word(1), change.number(2)))
    }

    pub fn template(self) -> Option<Template> {
        self.0.follow(3).present().map(Template)
    }

    pub fn mnemonic(self) -> &'static [u8] {
        self.0.follow(4).text()
    }

    /// The index of the operand that assembly text shows in this position.
    pub fn shown(self, position: u32) -> Option<u32> {
        let list = self.0.follow(5);
        (position < list.word(0)).then(|| list.word(position + 1))
    }
}

/// How a constructor finds one of its operands.
#[derive(Clone, Copy)]
pub(super) struct Operand(Record);

impl Operand {
    pub fn kind(self) -> u32 {
        self.0.word(0)
    }

    /// Bytes from the end of the operand that it follows, or else from its constructor's start.
    pub fn offset(self) -> u32 {
        self.0.word(1)
    }

    pub fn follows(self) -> Option<u32> {
        Some(self.0.word(2)).filter(|index| *index != u32::MAX)
    }

    pub fn least_length(self) -> u32 {
        self.0.word(3)
    }

    pub fn expression(self) -> Record {
        self.0.follow(4)
    }

    pub fn table(self) -> u32 {
        self.0.word(5)
    }

    pub fn payload(self) -> Record {
        self.0.follow(5)
    }
}

/// A constructor's semantics.
#[derive(Clone, Copy)]
pub struct Template(Record);

impl Template {
    pub fn labels(self) -> u32 {
        self.0.word(0)
    }

    pub(super) fn export(self) -> Option<Record> {
        self.0.follow(1).present()
    }

    pub fn operations(self) -> impl Iterator<Item = Operation> {
        self.0.follow(2).items().map(Operation)
    }
}

/// One p-code operation of a template.
#[derive(Clone, Copy)]
pub struct Operation(Record);

impl Operation {
    pub fn code(self) -> u32 {
        self.0.word(0)
    }

    pub fn output(self) -> Option<Record> {
        self.0.follow(1).present()
    }

    pub fn input(self, index: u32) -> Option<Record> {
        self.0.skip(2).item(index.into())
    }

    /// The first input, where that is the number of an operand, a label, a space or a user operation.
    pub fn immediate(self) -> u32 {
        self.0.follow(3).field(1).number as u32
    }
}
