//! From a specification's tree to the words that [`crate::layout`] describes.

use std::collections::{BTreeMap, HashMap};

use crate::layout::{expression, field, operand, space};
use crate::packed::Attribute::*;
use crate::packed::{Element, tag};

const HEADER_WORDS: usize = 4;
/// What a map of values holds where it has none.
const NO_VALUE: u64 = 0xbad_beef;

pub fn digest(root: &Element) -> Vec<u32> {
    let mut names = HashMap::new();
    let mut symbols = BTreeMap::new();
    for element in root.first(tag::SYMBOL_TABLE).children.iter().filter(|child| child.tag != tag::SCOPE) {
        match element.text(Name) {
            Some(name) => drop(names.insert(element.number(Id), name)),
            None => drop(symbols.insert(element.number(Id), element)),
        }
    }
    let named = |tag| -> Vec<(&str, &Element)> {
        symbols
            .iter()
            .filter(|(_, symbol)| symbol.tag == tag)
            .map(|(id, symbol)| (names[id], *symbol))
            .collect()
    };
    let mut tables = named(tag::TABLE_SYMBOL);
    tables.sort_by_key(|(name, _)| *name != "instruction");
    let mut registers = named(tag::VARNODE_SYMBOL);
    registers.sort_by_key(|(name, _)| *name);
    let mut user_operations = named(tag::USER_OPERATION);
    user_operations.sort_by_key(|(_, symbol)| symbol.number(Index));

    let spaces = &root.first(tag::SPACES).children;
    let memory = spaces.iter().find(|space| space.text(Name) == Some("ram")).expect("a space for memory");
    let mut writer = Writer {
        words: vec![0; HEADER_WORDS],
        records: HashMap::new(),
        symbols: &symbols,
        tables: tables.iter().map(|(_, table)| table.number(Id)).zip(0..).collect(),
        spaces,
        address_bytes: memory.number(Size),
    };
    let header: [u32; HEADER_WORDS] = [
        writer.list(tables, |writer, (_, table)| writer.table(table)),
        writer.list(registers, |writer, (name, symbol)| {
            let words = [writer.text(name), writer.register(symbol)];
            writer.record(&words)
        }),
        writer.list(named(tag::CONTEXT_SYMBOL), |writer, (name, symbol)| {
            assert!(symbol.word(Low) <= symbol.word(High) && symbol.word(High) < 64, "a context of 64 bits");
            let words = [writer.text(name), 63 - symbol.word(High)];
            writer.record(&words)
        }),
        writer.list(user_operations, |writer, (name, _)| writer.text(name)),
    ];
    writer.words[..HEADER_WORDS].copy_from_slice(&header);
    writer.words
}

struct Writer<'a> {
    words: Vec<u32>,
    /// Equal records are written once.
    records: HashMap<Vec<u32>, u32>,
    symbols: &'a BTreeMap<u64, &'a Element>,
    tables: HashMap<u64, u32>,
    spaces: &'a [Element],
    address_bytes: u64,
}

type Field = [u32; field::WORDS as usize];

fn field(kind: u32, number: u64) -> Field {
    [kind, number as u32, (number >> 32) as u32]
}

impl Writer<'_> {
    fn record(&mut self, words: &[u32]) -> u32 {
        if let Some(index) = self.records.get(words) {
            return *index;
        }
        let index = self.words.len() as u32;
        self.words.extend(words);
        self.records.insert(words.to_vec(), index);
        index
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> u32,
    ) -> u32 {
        let mut words: Vec<u32> = items.into_iter().map(|item| write(self, item)).collect();
        words.insert(0, words.len() as u32);
        self.record(&words)
    }

    fn text(&mut self, text: &str) -> u32 {
        let pack = |bytes: &[u8]| bytes.iter().rfold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut words = vec![text.len() as u32];
        words.extend(text.as_bytes().chunks(4).map(pack));
        self.record(&words)
    }

    fn space(&self, index: u64) -> u32 {
        match self.spaces.iter().find(|space| space.number(Index) == index).and_then(|space| space.text(Name))
        {
            None if index == 0 => space::CONSTANT,
            Some("ram") => space::MEMORY,
            Some("register") => space::REGISTER,
            Some("unique") => space::TEMPORARY,
            _ => space::OTHER,
        }
    }

    fn table(&mut self, table: &Element) -> u32 {
        let constructors: Vec<u32> = table.all(tag::CONSTRUCTOR).map(|each| self.constructor(each)).collect();
        self.decision(table.first(tag::DECISION), &constructors)
    }

    fn decision(&mut self, decision: &Element, constructors: &[u32]) -> u32 {
        let mut words = vec![decision.word(Size)];
        if words[0] == 0 {
            words.push(self.list(decision.all(tag::PAIR), |writer, pair| {
                writer.candidate(constructors[pair.number(Id) as usize], &pair.children[0])
            }));
        } else {
            words.extend([decision.word(Context), decision.word(StartBit)]);
            words.extend(decision.all(tag::DECISION).map(|child| self.decision(child, constructors)));
        }
        self.record(&words)
    }

    fn candidate(&mut self, constructor: u32, pattern: &Element) -> u32 {
        let combined = pattern.tag == tag::COMBINED_PATTERN;
        let (mut context, mut bytes) = ([0; 2], [0; 2]);
        for part in if combined { &pattern.children } else { std::slice::from_ref(pattern) } {
            let bits = if part.tag == tag::CONTEXT_PATTERN { &mut context } else { &mut bytes };
            *bits = mask_and_value(&part.children[0]);
        }
        let mut words = vec![constructor];
        words.extend(context.iter().flat_map(|bits| [64, 96].map(|low| (bits >> low) as u32)));
        words.extend(bytes.iter().flat_map(|bits| [0, 32, 64, 96].map(|low| (bits >> low) as u32)));
        self.record(&words)
    }

    fn constructor(&mut self, constructor: &Element) -> u32 {
        let is_piece = |child: &&Element| matches!(child.tag, tag::PRINT | tag::PRINT_OPERAND);
        let pieces: Vec<&Element> = constructor.children.iter().filter(is_piece).collect();
        let (head, tail) = pieces.split_at(pieces.len().min(constructor.number(First) as usize));
        let mnemonic: String = head.iter().filter_map(|piece| piece.text(Piece)).collect();
        // A prefix has no mnemonic, and shows the instruction that follows it.
        let shown = if mnemonic.is_empty() { head } else { tail };
        let template = constructor.all(tag::TEMPLATE).find(|template| template.optional(Section).is_none());
        let words = [
            constructor.word(Length),
            self.list(constructor.all(tag::OPERAND), |writer, each| {
                writer.operand(writer.symbols[&each.number(Id)])
            }),
            self.list(constructor.all(tag::CONTEXT_CHANGE), Self::context_change),
            template.map_or(0, |template| self.template(template)),
            self.text(&mnemonic.to_lowercase()),
            self.list(shown.iter().filter(|piece| piece.tag == tag::PRINT_OPERAND), |_, piece| {
                piece.word(Id)
            }),
        ];
        self.record(&words)
    }

    fn context_change(&mut self, change: &Element) -> u32 {
        let low = 32 - 32 * change.word(Word);
        let mask = change.number(Mask) << low;
        let words = [
            self.expression(&change.children[0]),
            change.word(Shift) + low,
            mask as u32,
            (mask >> 32) as u32,
        ];
        self.record(&words)
    }

    fn operand(&mut self, symbol: &Element) -> u32 {
        let [kind, expression, payload] = match symbol.optional(Symbol) {
            Some(id) => self.meaning(self.symbols[&id]),
            None => [operand::NUMBER, self.expression(&symbol.children[1]), 0],
        };
        self.record(&[
            kind,
            symbol.word(Offset),
            symbol.word(Base),
            symbol.word(MinimumLength),
            expression,
            payload,
        ])
    }

    /// The kind, expression and payload of an operand that `symbol` defines.
    fn meaning(&mut self, symbol: &Element) -> [u32; 3] {
        let zero = self.number(0);
        match symbol.tag {
            tag::TABLE_SYMBOL => [operand::TABLE, zero, self.tables[&symbol.number(Id)]],
            tag::VARNODE_SYMBOL => [operand::FIXED, zero, self.register(symbol)],
            tag::EPSILON_SYMBOL => [operand::NUMBER, zero, 0],
            tag::START_SYMBOL => [operand::CODE, self.record(&[expression::START]), 0],
            tag::END_SYMBOL => [operand::CODE, self.record(&[expression::NEXT]), 0],
            tag::VALUE_SYMBOL | tag::CONTEXT_SYMBOL => {
                [operand::NUMBER, self.expression(&symbol.children[0]), 0]
            }
            tag::VARNODE_LIST_SYMBOL | tag::VALUE_MAP_SYMBOL | tag::NAME_SYMBOL => {
                let choices = self.list(symbol.children[1..].iter().zip(0..), |writer, (entry, index)| {
                    let choice = match symbol.tag {
                        tag::VARNODE_LIST_SYMBOL => {
                            entry.optional(Id).map(|id| writer.register(writer.symbols[&id]))
                        }
                        tag::NAME_SYMBOL => entry.text(Name).map(|_| writer.fixed(space::CONSTANT, index, 0)),
                        _ => Some(entry.number(Value))
                            .filter(|value| *value != NO_VALUE)
                            .map(|value| writer.fixed(space::CONSTANT, value, 0)),
                    };
                    choice.unwrap_or(0)
                });
                [operand::CHOICE, self.expression(&symbol.children[0]), choices]
            }
            _ => [operand::NUMBER, self.record(&[expression::UNKNOWN]), 0],
        }
    }

    fn register(&mut self, symbol: &Element) -> u32 {
        self.fixed(self.space(symbol.number(Space)), symbol.number(Offset), symbol.number(Size))
    }

    fn fixed(&mut self, space: u32, offset: u64, size: u64) -> u32 {
        self.record([space.into(), offset, size].map(|number| field(field::NUMBER, number)).as_flattened())
    }

    fn number(&mut self, number: u64) -> u32 {
        self.record(&field(expression::NUMBER, number))
    }

    fn expression(&mut self, element: &Element) -> u32 {
        let bits = || element.word(EndBit) - element.word(StartBit) + 1;
        let mut binary =
            |kind| vec![kind, self.expression(&element.children[0]), self.expression(&element.children[1])];
        let words = match element.tag {
            tag::INTEGER => return self.number(element.number(Value)),
            tag::TOKEN_FIELD => vec![
                expression::TOKEN,
                element.word(Shift),
                bits(),
                element.word(Signed),
                element.word(StartByte),
                element.word(EndByte) - element.word(StartByte) + 1,
                element.word(BigEndian),
            ],
            tag::CONTEXT_FIELD => {
                vec![expression::CONTEXT, 63 - element.word(EndBit), bits(), element.word(Signed)]
            }
            tag::OPERAND_VALUE => vec![expression::OPERAND, element.word(Index)],
            tag::START_VALUE => vec![expression::START],
            tag::END_VALUE => vec![expression::NEXT],
            tag::ADD => binary(expression::ADD),
            tag::SUBTRACT => binary(expression::SUBTRACT),
            tag::MULTIPLY => binary(expression::MULTIPLY),
            tag::DIVIDE => binary(expression::DIVIDE),
            tag::SHIFT_LEFT => binary(expression::SHIFT_LEFT),
            tag::SHIFT_RIGHT => binary(expression::SHIFT_RIGHT),
            tag::AND => binary(expression::AND),
            tag::OR => binary(expression::OR),
            tag::XOR => binary(expression::XOR),
            tag::NEGATE => vec![expression::SUBTRACT, self.number(0), self.expression(&element.children[0])],
            tag::NOT => vec![expression::XOR, self.number(u64::MAX), self.expression(&element.children[0])],
            _ => vec![expression::UNKNOWN],
        };
        self.record(&words)
    }

    fn template(&mut self, template: &Element) -> u32 {
        let words = [
            template.optional(Labels).unwrap_or(0) as u32,
            template.all(tag::EXPORT).next().map_or(0, |export| self.fields(&export.children[..5])),
            self.list(template.all(tag::OPERATION), Self::operation),
        ];
        self.record(&words)
    }

    fn operation(&mut self, operation: &Element) -> u32 {
        let mut words = vec![operation.word(Code)];
        for child in &operation.children {
            words.push(if child.tag == tag::VARNODE { self.fields(&child.children) } else { 0 });
        }
        words.insert(2, operation.children.len() as u32 - 1);
        self.record(&words)
    }

    fn fields(&mut self, elements: &[Element]) -> u32 {
        let words: Vec<u32> = elements.iter().flat_map(|element| self.field(element)).collect();
        self.record(&words)
    }

    fn field(&self, element: &Element) -> Field {
        match element.tag {
            tag::REAL | tag::LABEL => field(field::NUMBER, element.number(Value)),
            tag::SPACE_ID => field(field::NUMBER, self.space(element.number(Space)).into()),
            tag::CODE_SPACE => field(field::NUMBER, space::MEMORY.into()),
            tag::CODE_SPACE_SIZE => field(field::NUMBER, self.address_bytes),
            tag::START => field(field::START, 0),
            tag::NEXT => field(field::NEXT, 0),
            tag::HANDLE => {
                let kinds = [field::SPACE_OF, field::OFFSET_OF, field::SIZE_OF, field::OFFSET_OF];
                let kind = kinds[element.number(Select) as usize];
                field(kind | element.word(Value) << 8, element.optional(Plus).unwrap_or(0))
            }
            _ => field(field::UNKNOWN, 0),
        }
    }
}

fn mask_and_value(block: &Element) -> [u128; 2] {
    if (block.number(NonZero) as i64) < 0 {
        return [0, u128::MAX];
    }
    [Mask, Value].map(|attribute| {
        let starts = (block.word(Offset) * 8..).step_by(32);
        block
            .children
            .iter()
            .zip(starts)
            .map(|(word, start)| u128::from(word.word(attribute)) << 96 >> start)
            .sum()
    })
}
