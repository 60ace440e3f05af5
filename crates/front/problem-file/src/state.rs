//! The tables that describe a state, as variables and statements.

use std::collections::HashSet;

use surely_model::{Expr, ExprKind, MAX_WIDTH, Place, Side, Statement, StatementKind, Variable};

use crate::item::{Item, Read, Table};
use crate::{SETTINGS, is_setting};

const MAX_BYTES: u64 = MAX_WIDTH as u64 / 8;
/// The most bytes in all the `text` and `hex` of a file, with the zeros that pad them.
const MAX_GIVEN_BYTES: usize = 64 << 20;

/// The keys that say what something holds. At most one of the first four is given.
const CONTENT: [&str; 8] = ["value", "text", "hex", "file", "offset", "name", "range", "align"];

/// What a variable, a register or some memory holds.
enum Content<'a> {
    /// A new variable, which the rest of the table describes.
    Chosen(Side),
    Value(Expr),
    Bytes(Vec<u8>),
    File(Item<'a>),
    /// What the program's file has at that address.
    Program,
}

/// A value that is either a table, or short for a table with only `value`.
struct Entry<'a> {
    item: Item<'a>,
    table: Table<'a>,
    content: Option<Content<'a>>,
}

impl<'a> Entry<'a> {
    fn new(item: Item<'a>, keys: &[&str]) -> Read<Self> {
        let table = if item.is_table() { item.table(keys)? } else { Table::default() };
        let given = if item.is_table() { table.one_of(&CONTENT[..4])? } else { Some(item) };
        let content = match given {
            Some(given) if item.is_table() && given.key != "value" => Some(match given.key {
                "text" => Content::Bytes(given.string()?.into()),
                "hex" => Content::Bytes(given.hex()?),
                _ => Content::File(given),
            }),
            Some(given) => Some(match given.as_str() {
                Some("controlled") => Content::Chosen(Side::Controlled),
                Some("uncontrolled") => Content::Chosen(Side::Uncontrolled),
                Some("program") => Content::Program,
                _ => Content::Value(given.expression()?),
            }),
            None if CONTENT[5..].iter().any(|key| table.get(key).is_some()) => {
                Some(Content::Chosen(Side::Uncontrolled))
            }
            None => None,
        };
        if !matches!(content, Some(Content::Chosen(_))) {
            table.refuse(&CONTENT[5..], "is only for a value that is controlled or uncontrolled")?;
        }
        if !matches!(content, Some(Content::File(_))) {
            table.refuse(&["offset"], "needs `file`")?;
        }
        Ok(Self { item, table, content })
    }

    fn refuse(&self, keys: &[&str], why: &str) -> Read<()> {
        self.table.refuse(keys, why)
    }

    fn take_content(&mut self) -> Content<'a> {
        self.content.take().unwrap_or(Content::Chosen(Side::Uncontrolled))
    }

    fn offset(&self) -> Read<u64> {
        Ok(self.table.optional("offset", Item::number)?.unwrap_or(0))
    }

    fn expr(&self, kind: ExprKind) -> Expr {
        kind.at(self.item.location())
    }

    fn statement(&self, kind: StatementKind) -> Statement {
        kind.at(self.item.location())
    }

    /// The little-endian number in a few bytes of a file.
    fn number_from(&self, file: Item) -> Read<Expr> {
        let (path, size) = (file.path()?, self.table.required("size")?.number_in(1..=8)? as usize);
        let offset = self.offset()?;
        let bytes = file.contents(|file| file.read_part(offset, size))?;
        if bytes.len() < size {
            return Err(file.error(format!("cannot read {}: it is too short", path.display())));
        }
        let value = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        Ok(self.expr(ExprKind::Number { value, width: None }))
    }
}

/// The variables that a file has declared so far.
#[derive(Default)]
pub(crate) struct Description {
    pub variables: Vec<Variable>,
    names: HashSet<String>,
    given_bytes: usize,
}

impl Description {
    /// `[variables]`, `[registers]`, `[[memory]]` and `setup`, in that order.
    pub fn setup(&mut self, root: &Table) -> Read<Vec<Statement>> {
        let mut setup = Vec::new();
        for item in root.optional("variables", Item::entries)?.unwrap_or_default() {
            setup.extend(self.variable(item)?);
        }
        for item in root.optional("registers", Item::entries)?.unwrap_or_default() {
            if is_setting(item.key) {
                return Err(item.unknown_key(&[]));
            }
            let target = ExprKind::Name(item.key.to_owned()).at(item.key_location());
            setup.extend(self.register(register_entry(item)?, target, item.key)?);
        }
        setup.extend(root.each("memory", |item| self.memory(item))?);
        setup.extend(root.optional("setup", Item::statements)?.unwrap_or_default());
        Ok(setup)
    }

    /// The effect of a function that only returns this.
    pub fn result(&mut self, item: Item, function: &Place) -> Read<Vec<Statement>> {
        let entry = register_entry(item)?;
        let target = entry.expr(ExprKind::Name("result".into()));
        let mut effect = if let Some(Content::Chosen(Side::Uncontrolled)) = entry.content {
            let unused = ["name", "align", "buffer", "size"];
            entry.refuse(&unused, "is not for a result that is new in each call")?;
            let range = entry.table.optional("range", Item::range)?;
            vec![entry.statement(StatementKind::Any { target, range })]
        } else {
            self.register(entry, target, &format!("{function}()"))?
        };
        effect.push(StatementKind::Return(None).at(item.location()));
        Ok(effect)
    }

    fn variable(&mut self, item: Item) -> Read<Option<Statement>> {
        let mut entry = Entry::new(item, &["value", "bits", "bytes", "range", "align"])?;
        let width = match entry.table.one_of(&["bits", "bytes"])? {
            Some(bits) if bits.key == "bits" => Some(bits.number_in(1..=MAX_WIDTH.into())? as u32),
            Some(bytes) => Some(8 * bytes.number_in(1..=MAX_BYTES)? as u32),
            None => None,
        };
        let value = match entry.take_content() {
            Content::Chosen(side) => return self.declare(&entry, item.key, side, width).map(|_| None),
            // Left as a temporary, a misplaced setting would silently have no effect.
            _ if !item.is_table() && SETTINGS.contains(&item.key) => return Err(item.unknown_key(&[])),
            Content::Value(value) => value,
            _ => return Err(item.error("\"program\" is only for [[memory]]")),
        };
        entry.refuse(&["bits", "bytes"], "is not for a given value; write its width in it, as in \"5u8\"")?;
        Ok(Some(entry.statement(StatementKind::Let { name: item.key.to_owned(), value })))
    }

    fn register(&mut self, mut entry: Entry, target: Expr, name: &str) -> Read<Vec<Statement>> {
        if let Some(size) = entry.table.optional("buffer", |item| item.number_in(1..=u64::MAX))? {
            entry.refuse(&["size"], "is not needed beside `buffer`")?;
            let mut statements =
                vec![entry.statement(StatementKind::Allocate { target: target.clone(), size })];
            if entry.content.is_some() {
                statements.push(self.fill(entry, target, Some(size), name)?);
            }
            return Ok(statements);
        }
        if !matches!(entry.content, Some(Content::File(_))) {
            entry
                .refuse(&["size", "text", "hex"], "is not for a register; did you mean to give `buffer`?")?;
        }
        let value = match entry.take_content() {
            Content::Chosen(side) => {
                entry.refuse(&["name"], "is only for a buffer or memory; declare it in [variables]")?;
                self.declare(&entry, name, side, None)?
            }
            Content::Value(value) => value,
            Content::File(file) => entry.number_from(file)?,
            Content::Bytes(_) | Content::Program => {
                return Err(entry.item.error("\"program\" is only for [[memory]]"));
            }
        };
        Ok(vec![entry.statement(StatementKind::Assign { target, value })])
    }

    fn memory(&mut self, item: Item) -> Read<Statement> {
        if !item.is_table() {
            return Err(item.error("write [[memory]] tables here, or the limit on memory under [limits]"));
        }
        let entry = Entry::new(item, &[&["at", "size"][..], &CONTENT].concat())?;
        let address = entry.table.required("at")?.expression()?;
        let size = entry.table.optional("size", |item| item.number_in(1..=u64::MAX))?;
        let name = format!("mem[{address}]");
        self.fill(entry, address, size, &name)
    }

    fn fill(&mut self, mut entry: Entry, address: Expr, size: Option<u64>, name: &str) -> Read<Statement> {
        let (item, content) = (entry.item, entry.take_content());
        let bounded = |size: u64| match size {
            1..=MAX_BYTES => Ok(size as u32),
            _ => Err(item.error(format!("a value has from 1 to {MAX_BYTES} bytes, and this has {size}"))),
        };
        let (value, size) = match content {
            Content::File(file) => {
                let (path, offset) = (file.path()?, entry.offset()?);
                return Ok(entry.statement(StatementKind::LoadFile { address, path, offset, size }));
            }
            Content::Program => {
                let size = entry.table.required("size")?.number()?;
                return Ok(entry.statement(StatementKind::LoadProgram { address, size }));
            }
            Content::Bytes(mut bytes) => {
                let size = bounded(size.unwrap_or(bytes.len() as u64))?;
                if bytes.len() > size as usize {
                    return Err(item.error(format!("{} bytes do not fit in {size}", bytes.len())));
                }
                self.given_bytes += size as usize;
                if self.given_bytes > MAX_GIVEN_BYTES {
                    let most = MAX_GIVEN_BYTES >> 20;
                    let why = format!("all `text` and `hex` fill more than {most} MiB; give smaller sizes");
                    return Err(item.error(why));
                }
                bytes.resize(size as usize, 0);
                (entry.expr(ExprKind::Bytes(bytes)), Some(size))
            }
            Content::Value(value) => (value, size.map(bounded).transpose()?),
            Content::Chosen(side) => {
                let size = size.map(bounded).transpose()?;
                let name = entry.table.optional("name", Item::string)?.unwrap_or(name);
                (self.declare(&entry, name, side, size.map(|size| 8 * size))?, size)
            }
        };
        let target = entry.expr(ExprKind::Memory { address: Box::new(address), size });
        Ok(entry.statement(StatementKind::Assign { target, value }))
    }

    /// Adds a variable, and gives its value.
    fn declare(&mut self, entry: &Entry, name: &str, side: Side, width: Option<u32>) -> Read<Expr> {
        if name.is_empty() || !self.names.insert(name.to_owned()) {
            let why = format!("a variable needs a name of its own, and `{name}` is not one");
            return Err(entry.item.error(why));
        }
        let bits = width.unwrap_or(u64::BITS);
        if bits > u64::BITS {
            entry.refuse(&["range", "align"], "is only for a value of at most 64 bits")?;
        }
        let range = entry.table.optional("range", |item| match item.range()? {
            range if u64::BITS - range.end().leading_zeros() <= bits => Ok(range),
            _ => Err(item.error(format!("this range does not fit in {bits} bits"))),
        })?;
        let align = entry.table.optional("align", |item| match item.number()? {
            align if align.is_power_of_two() => Ok(align),
            _ => Err(item.error("`align` must be a power of two")),
        })?;
        self.variables.push(Variable { name: name.to_owned(), width, side, range, align });
        Ok(entry.expr(ExprKind::Variable(name.to_owned())))
    }
}

fn register_entry(item: Item<'_>) -> Read<Entry<'_>> {
    Entry::new(item, &[&["buffer", "size"][..], &CONTENT].concat())
}
