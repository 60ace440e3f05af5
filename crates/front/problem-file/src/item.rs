//! TOML values that know where they were written, and what a problem makes of each kind.

use std::fmt::Display;
use std::io;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use surely_model::{
    Expr, ExprKind, Location, Place, Statement, StatementKind, Text, TextError, UnaryOp, units,
};
use toml::Spanned;
use toml::de::DeValue;

use crate::language::Fragment;
use crate::{Deadline, Stream, is_setting};

pub(crate) type Read<T> = Result<T, TextError>;

/// A value in a problem file.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    file: &'a Text,
    folder: &'a Path,
    /// For reading a file that it names.
    pub deadline: Deadline,
    value: &'a Spanned<DeValue<'a>>,
    /// Its key, or its list's, and where that starts.
    pub key: &'a str,
    key_offset: usize,
}

/// A table whose keys are all known.
#[derive(Default)]
pub(crate) struct Table<'a> {
    items: Vec<Item<'a>>,
    pub location: Location,
}

impl<'a> Table<'a> {
    pub fn get(&self, key: &str) -> Option<Item<'a>> {
        self.items.iter().copied().find(|item| item.key == key)
    }

    pub fn optional<T>(&self, key: &str, read: impl FnOnce(Item<'a>) -> Read<T>) -> Read<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn required(&self, key: &str) -> Read<Item<'a>> {
        self.get(key).ok_or_else(|| self.location.error(format!("`{key}` is missing")))
    }

    /// Reads each item of a list, which may be absent.
    pub fn each<T>(&self, key: &str, read: impl FnMut(Item<'a>) -> Read<T>) -> Read<Vec<T>> {
        self.get(key).into_iter().flat_map(Item::list).map(read).collect()
    }

    /// The item of the one among `keys` that is there.
    pub fn one_of(&self, keys: &[&str]) -> Read<Option<Item<'a>>> {
        let mut present = self.items.iter().copied().filter(|item| keys.contains(&item.key));
        match (present.next(), present.next()) {
            (Some(first), Some(second)) => {
                Err(second.key_error(format!("give `{}` or `{}`, not both", first.key, second.key)))
            }
            (first, _) => Ok(first),
        }
    }

    /// Refuses keys that would have no effect.
    pub fn refuse(&self, keys: &[&str], why: &str) -> Read<()> {
        let item = self.items.iter().find(|item| keys.contains(&item.key));
        item.map_or(Ok(()), |item| Err(item.key_error(format!("`{}` {why}", item.key))))
    }
}

impl<'a> Item<'a> {
    pub fn root(file: &'a Text, folder: &'a Path, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { file, folder, deadline: Deadline::default(), value, key: "", key_offset: 0 }
    }

    pub fn location(self) -> Location {
        self.file.at(self.value.span().start)
    }

    pub fn key_location(self) -> Location {
        self.file.at(self.key_offset)
    }

    pub fn error(self, message: impl Display) -> TextError {
        self.location().error(message.to_string())
    }

    pub fn key_error(self, message: String) -> TextError {
        self.key_location().error(message)
    }

    fn expected(self, what: &str) -> TextError {
        let found = self.value.get_ref().type_str();
        self.error(format!("`{}` takes {what}, and this is of the type {found}", self.key))
    }

    pub fn is_table(self) -> bool {
        self.value.get_ref().is_table()
    }

    /// The items of a list. Anything else is a list of one.
    pub fn list(self) -> Vec<Self> {
        match self.value.get_ref() {
            DeValue::Array(values) => values.iter().map(|value| Self { value, ..self }).collect(),
            _ => vec![self],
        }
    }

    /// The items of a table whose keys are the user's to choose, in the order of the file.
    pub fn entries(self) -> Read<Vec<Self>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let entries = table.iter();
        Ok(entries
            .map(|(key, value)| Self { value, key: key.get_ref(), key_offset: key.span().start, ..self })
            .collect())
    }

    pub fn table(self, keys: &[&str]) -> Read<Table<'a>> {
        let items = self.entries()?;
        match items.iter().find(|item| !keys.contains(&item.key)) {
            Some(item) => Err(item.unknown_key(keys)),
            None => Ok(Table { items, location: self.location() }),
        }
    }

    pub fn unknown_key(self, keys: &[&str]) -> TextError {
        // Far longer than any key, and quick to compare with each.
        const COMPARED: usize = 64;
        let lowercase = self.key.chars().take(COMPARED).collect::<String>().to_lowercase();
        let distances = keys.iter().map(|key| (strsim::osa_distance(&lowercase, key), key));
        let advice = match distances.min_by_key(|&(distance, _)| distance) {
            _ if is_setting(self.key) => "move it up, above the first [table]".to_owned(),
            Some((distance, key)) if distance <= key.len().div_ceil(3) => format!("did you mean `{key}`?"),
            _ => format!("the keys here are {}", keys.join(", ")),
        };
        self.key_error(format!("unknown key `{}`; {advice}", self.key))
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.value.get_ref().as_str()
    }

    pub fn string(self) -> Read<&'a str> {
        self.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn word<T: FromStr<Err: Display>>(self) -> Read<T> {
        self.string()?.parse().map_err(|error| self.error(error))
    }

    pub fn boolean(self) -> Read<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false"))
    }

    pub fn path(self) -> Read<PathBuf> {
        Ok(self.folder.join(self.string()?))
    }

    /// What `read` makes of the file that it names.
    pub fn contents(self, read: impl FnOnce(Stream) -> io::Result<Vec<u8>>) -> Read<Vec<u8>> {
        let path = self.path()?;
        let bytes = Stream::open(&path, self.deadline).and_then(read);
        bytes.map_err(|error| self.error(format!("cannot read {}: {error}", path.display())))
    }

    fn integer(self) -> Option<i128> {
        let integer = self.value.get_ref().as_integer()?;
        Some(i128::from_str_radix(integer.as_str(), integer.radix()).unwrap_or(i128::MAX))
    }

    /// A whole number's digits, if that is exactly how it was written.
    pub fn decimal(self) -> Option<String> {
        let digits = self.integer()?.to_string();
        (self.file.content().get(self.value.span()) == Some(&digits)).then_some(digits)
    }

    /// A number, or its digits in a string, since TOML promises nothing above 2^63.
    pub fn number(self) -> Read<u64> {
        self.number_in(0..=u64::MAX)
    }

    pub fn number_in(self, range: RangeInclusive<u64>) -> Read<u64> {
        let number = match (self.integer(), self.as_str()) {
            (Some(integer), _) => u64::try_from(integer).ok(),
            (_, Some(digits)) => Some(units::number(digits).map_err(|why| self.error(why))?),
            _ => return Err(self.expected("a whole number")),
        };
        let refusal =
            || self.error(format!("`{}` must be from {} to {}", self.key, range.start(), range.end()));
        number.filter(|number| range.contains(number)).ok_or_else(refusal)
    }

    /// A number, a fraction or a string, read as the command line would.
    pub fn quantity<T>(self, parse: fn(&str) -> Result<T, String>) -> Read<T> {
        let text = match self.value.get_ref() {
            DeValue::Float(float) => float.as_str().to_owned(),
            DeValue::String(text) => text.to_string(),
            _ => self.number()?.to_string(),
        };
        parse(&text).map_err(|why| self.error(why))
    }

    pub fn range(self) -> Read<RangeInclusive<u64>> {
        let [low, high] = self.list()[..] else { return Err(self.error("write a range as [LOW, HIGH]")) };
        let low = low.number()?;
        Ok(low..=high.number_in(low..=u64::MAX)?)
    }

    pub fn hex(self) -> Read<Vec<u8>> {
        let digits = hex::decode(self.string()?.replace(char::is_whitespace, ""));
        digits.map_err(|_| self.error("write two hex digits for each byte, such as \"de ad 00\""))
    }

    pub fn place(self) -> Read<Place> {
        if self.integer().is_some() { self.number().map(Place::Address) } else { self.word() }
    }

    pub fn expression(self) -> Read<Expr> {
        let Some(integer) = self.integer() else { return self.fragment()?.expression() };
        let value =
            u64::try_from(integer.unsigned_abs()).map_err(|_| self.error("this needs more than 64 bits"))?;
        let number = ExprKind::Number { value, width: None }.at(self.location());
        let negated = |number| ExprKind::Unary(UnaryOp::Negate, Box::new(number)).at(self.location());
        Ok(if integer < 0 { negated(number) } else { number })
    }

    pub fn statements(self) -> Read<Vec<Statement>> {
        let mut statements = self.fragment()?.statements()?;
        for statement in &mut statements {
            if let StatementKind::LoadFile { path, .. } = &mut statement.kind {
                *path = self.folder.join(&path);
            }
        }
        Ok(statements)
    }

    /// A string as a part of the file, or if escapes make it differ from what is there, as a text of its own.
    pub fn fragment(self) -> Read<Fragment> {
        let string = self.string()?;
        Ok(match self.verbatim(string) {
            Some(range) => Fragment { text: self.file.clone(), range },
            None => Fragment::whole(&Text::new(format!("`{}` in {}", self.key, self.file.name()), string)),
        })
    }

    fn verbatim(self, string: &str) -> Option<Range<usize>> {
        let span = self.value.span();
        let written = self.file.content().get(span.clone())?;
        let quotes = if written.starts_with("'''") || written.starts_with("\"\"\"") { 3 } else { 1 };
        let end = span.end.checked_sub(quotes)?;
        let start = end.checked_sub(string.len()).filter(|&start| start >= span.start)?;
        (self.file.content().get(start..end) == Some(string)).then_some(start..end)
    }
}
