//! From characters to tokens.

use surely_model::syntax::{continues_word, is_keyword, starts_word};
use surely_model::{MAX_WIDTH, Text, TextError};

use super::Fragment;

/// Longest first, so that the first match is the right one.
const MARKS: [&str; 33] = [
    "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "<", ">", "+", "-", "*", "/", "%", "&", "|", "^", "~",
    "!", "?", ":", "=", ",", ";", "$", "(", ")", "[", "]", "{", "}", "\n",
];
const SIGNED_MARKS: [&str; 7] = ["<s", "<=s", ">s", ">=s", ">>s", "/s", "%s"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// An operator, punctuation, a keyword or a line break.
    Mark(&'a str),
    Name(String),
    Number {
        value: u64,
        width: Option<u32>,
    },
    Bytes(Vec<u8>),
    End,
}

struct Lexer<'a> {
    text: &'a Text,
    /// The text up to the end of the fragment.
    content: &'a str,
    offset: usize,
}

/// Each token with its offset. The last is `End`. A line break inside brackets is no token.
pub(super) fn tokens(fragment: &Fragment) -> Result<Vec<(Token<'_>, usize)>, TextError> {
    let Fragment { text, range } = fragment;
    let mut lexer = Lexer { text, content: &text.content()[..range.end], offset: range.start };
    let (mut tokens, mut open_brackets, mut end) = (Vec::new(), 0_usize, range.start);
    loop {
        lexer.skip_blanks();
        let start = lexer.offset;
        let Some(first) = lexer.rest().chars().next() else { break };
        let token = lexer.token(first).map_err(|message| lexer.error(message))?;
        match token {
            Token::Mark("(" | "[") => open_brackets += 1,
            Token::Mark(")" | "]") => open_brackets = open_brackets.saturating_sub(1),
            Token::Mark("\n") if open_brackets > 0 => continue,
            _ => {}
        }
        if token != Token::Mark("\n") {
            end = lexer.offset;
        }
        tokens.push((token, start));
    }
    tokens.push((Token::End, end));
    Ok(tokens)
}

/// Each method that fails leaves the offset at the mistake.
impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.content[self.offset..]
    }

    fn error(&self, message: String) -> TextError {
        self.text.at(self.offset).error(message)
    }

    fn prefix(&self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.rest().split(|letter| !belongs(letter)).next().unwrap_or_default()
    }

    fn skip_blanks(&mut self) {
        self.offset += self.prefix(|letter| letter.is_whitespace() && letter != '\n').len();
        if self.rest().starts_with('#') {
            self.offset += self.prefix(|letter| letter != '\n').len();
        }
    }

    fn token(&mut self, first: char) -> Result<Token<'a>, String> {
        let word = self.prefix(continues_word);
        let (token, length) = match first {
            '"' | '\'' | '`' => return self.quoted(first),
            '0'..='9' => (number(word)?, word.len()),
            _ if starts_word(first) && is_keyword(word) => (Token::Mark(word), word.len()),
            _ if starts_word(first) => (Token::Name(word.to_owned()), word.len()),
            _ => self.mark(first).map(|mark| (Token::Mark(mark), mark.len()))?,
        };
        self.offset += length;
        Ok(token)
    }

    fn mark(&self, first: char) -> Result<&'static str, String> {
        let rest = self.rest();
        let is_signed =
            |mark: &&str| rest.strip_prefix(mark).is_some_and(|it| !it.starts_with(continues_word));
        let Some(signed) = SIGNED_MARKS.into_iter().find(is_signed) else {
            let mark = MARKS.into_iter().find(|mark| rest.starts_with(mark));
            return mark.ok_or_else(|| format!("`{first}` has no meaning here"));
        };
        // `a<s-1` could compare with `s - 1`, or with -1.
        let stands_apart = self.content[..self.offset].ends_with(char::is_whitespace)
            && rest[signed.len()..].starts_with(char::is_whitespace);
        let advice = "put a space on each side of it, or one before a name `s`";
        if stands_apart { Ok(signed) } else { Err(format!("`{signed}` is a signed operator; {advice}")) }
    }

    fn quoted(&mut self, quote: char) -> Result<Token<'a>, String> {
        let start = self.offset;
        let mut bytes = Vec::new();
        self.offset += 1;
        let is_closed = loop {
            let plain = self.prefix(|letter| !matches!(letter, '\\' | '\n') && letter != quote);
            bytes.extend(plain.bytes());
            self.offset += plain.len();
            if !self.rest().starts_with('\\') {
                break self.rest().starts_with(quote);
            }
            bytes.push(self.escape()?);
        };
        let end = std::mem::replace(&mut self.offset, start) + 1;
        let token = match (quote, bytes.as_slice()) {
            _ if !is_closed => return Err(format!("this {quote} is not closed on its line")),
            (_, []) => return Err("there must be something between the quotes".into()),
            ('\'', &[byte]) => Token::Number { value: byte.into(), width: None },
            ('\'', _) => return Err("a character is one byte; write several in double quotes".into()),
            ('"', _) => Token::Bytes(bytes),
            _ => Token::Name(String::from_utf8(bytes).map_err(|_| "a name must be UTF-8")?),
        };
        self.offset = end;
        Ok(token)
    }

    fn escape(&mut self) -> Result<u8, String> {
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
        let escape = match self.rest().as_bytes()[1..] {
            [b'n', ..] => Some((b'\n', 2)),
            [b'r', ..] => Some((b'\r', 2)),
            [b't', ..] => Some((b'\t', 2)),
            // C would read this in octal.
            [b'0', b'0'..=b'7', ..] => None,
            [b'0', ..] => Some((0, 2)),
            [byte @ (b'\\' | b'"' | b'\'' | b'`'), ..] => Some((byte, 2)),
            [b'x', high, low, ..] => digit(high).zip(digit(low)).map(|(high, low)| (high << 4 | low, 4)),
            _ => None,
        };
        let (byte, length) = escape.ok_or(r"write \n, \r, \t, \0, \xNN, \\, or \ and a quote")?;
        self.offset += length;
        Ok(byte)
    }
}

fn number(word: &str) -> Result<Token<'static>, String> {
    let plain = word.replace('_', "").to_ascii_lowercase();
    let (digits, width) =
        plain.split_once('u').map_or((&*plain, None), |(digits, bits)| (digits, Some(bits)));
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        Some(_) if digits.starts_with('0') => {
            return Err("write a number with no leading zero, or in 0x-hex".into());
        }
        _ => (digits, 10),
    };
    let value = u64::from_str_radix(digits, radix)
        .map_err(|_| "write a number below 2^64, such as 42, 0x2a or, with its width, 42u8")?;
    let width = width.map(|bits| bits.parse().ok().filter(|bits| (1..=MAX_WIDTH).contains(bits)));
    match width {
        Some(None) => Err(format!("after `u` comes a width from 1 to {MAX_WIDTH} bits")),
        Some(Some(bits)) if u64::BITS - value.leading_zeros() > bits => {
            Err(format!("{value} does not fit in {bits} bits"))
        }
        _ => Ok(Token::Number { value, width: width.flatten() }),
    }
}
