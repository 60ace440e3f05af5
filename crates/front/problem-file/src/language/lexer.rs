//! From characters to tokens.

use logos::Logos;
use surely_model::syntax::{continues_word, is_keyword};
use surely_model::{MAX_WIDTH, TextError};

use super::Fragment;

const ESCAPES: &str = r"write \n, \r, \t, \0, \xNN, \\, or \ and a quote";
/// The marks that an `s` after them makes signed.
const MAY_BE_SIGNED: [&str; 7] = ["<", "<=", ">", ">=", ">>", "/", "%"];

#[derive(Logos)]
#[logos(skip r"[^\S\n]+", skip(r"#[^\n]*", allow_greedy = true))]
enum Lexeme {
    #[regex("[A-Za-z_][A-Za-z0-9_.]*")]
    Word,
    #[regex("[0-9][A-Za-z0-9_.]*")]
    Number,
    #[regex(r#"["'`]"#)]
    Quote,
    #[regex(r"<<|>>|<=|>=|==|!=|&&|\|\||[-<>+*/%&|^~!?:=,;$()\[\]{}\n]")]
    Mark,
}

type Lexer<'a> = logos::Lexer<'a, Lexeme>;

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

/// Each token with its offset. The last is `End`. A line break inside brackets is no token.
pub(super) fn tokens(Fragment { text, range }: &Fragment) -> Result<Vec<(Token<'_>, usize)>, TextError> {
    let mut lexer = Lexeme::lexer(&text.content()[..range.end]);
    lexer.bump(range.start);
    let (mut tokens, mut open_brackets, mut end) = (Vec::new(), 0_usize, range.start);
    while let Some(lexeme) = lexer.next() {
        let (start, word) = (lexer.span().start, lexer.slice());
        let error = |offset, message| text.at(offset).error(message);
        let token = match lexeme {
            Ok(Lexeme::Word) if is_keyword(word) => Token::Mark(word),
            Ok(Lexeme::Word) => Token::Name(word.to_owned()),
            Ok(Lexeme::Number) => number(word).map_err(|why| error(start, why))?,
            Ok(Lexeme::Mark) => mark(&mut lexer).map_err(|why| error(start, why))?,
            Ok(Lexeme::Quote) => {
                let bytes = contents(&mut lexer).ok_or_else(|| error(lexer.span().end, ESCAPES.into()))?;
                quoted(&mut lexer, word, bytes).map_err(|why| error(start, why))?
            }
            Err(()) => return Err(error(start, format!("`{word}` has no meaning here"))),
        };
        match token {
            Token::Mark("(" | "[") => open_brackets += 1,
            Token::Mark(")" | "]") => open_brackets = open_brackets.saturating_sub(1),
            Token::Mark("\n") if open_brackets > 0 => continue,
            _ => {}
        }
        if token != Token::Mark("\n") {
            end = lexer.span().end;
        }
        tokens.push((token, start));
    }
    tokens.push((Token::End, end));
    Ok(tokens)
}

/// The mark that was just read, with the `s` that makes it signed.
fn mark<'a>(lexer: &mut Lexer<'a>) -> Result<Token<'a>, String> {
    let after = lexer.remainder().strip_prefix('s').filter(|after| !after.starts_with(continues_word));
    if let Some(after) = after.filter(|_| MAY_BE_SIGNED.contains(&lexer.slice())) {
        lexer.bump(1);
        // `a<s-1` could compare with `s - 1`, or with -1.
        let before = &lexer.source()[..lexer.span().start];
        if !(before.ends_with(char::is_whitespace) && after.starts_with(char::is_whitespace)) {
            let advice = "put a space on each side of it, or one before a name `s`";
            return Err(format!("`{}` is a signed operator; {advice}", lexer.slice()));
        }
    }
    Ok(Token::Mark(lexer.slice()))
}

/// Reads on from an opening quote, up to the closing one or the line's end. It stops at a bad escape.
fn contents(lexer: &mut Lexer) -> Option<Vec<u8>> {
    let (quote, mut bytes) = (lexer.slice().chars().next()?, Vec::new());
    loop {
        let plain = lexer.remainder().split(['\\', '\n', quote]).next()?;
        bytes.extend(plain.bytes());
        lexer.bump(plain.len());
        let (byte, length) = match *lexer.remainder().as_bytes() {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            // C would read this in octal.
            [b'\\', b'0', b'0'..=b'7', ..] => return None,
            [b'\\', b'0', ..] => (0, 2),
            [b'\\', byte @ (b'\\' | b'"' | b'\'' | b'`'), ..] => (byte, 2),
            [b'\\', b'x', high, low, ..] => (hex::decode([high, low]).ok()?[0], 4),
            [b'\\', ..] => return None,
            _ => return Some(bytes),
        };
        bytes.push(byte);
        lexer.bump(length);
    }
}

/// Reads the closing quote.
fn quoted(lexer: &mut Lexer, quote: &str, bytes: Vec<u8>) -> Result<Token<'static>, String> {
    if !lexer.remainder().starts_with(quote) {
        return Err(format!("this {quote} is not closed on its line"));
    }
    lexer.bump(1);
    match (quote, bytes.as_slice()) {
        (_, []) => Err("there must be something between the quotes".into()),
        ("'", &[byte]) => Ok(Token::Number { value: byte.into(), width: None }),
        ("'", _) => Err("a character is one byte; write several in double quotes".into()),
        ("\"", _) => Ok(Token::Bytes(bytes)),
        _ => String::from_utf8(bytes).map(Token::Name).map_err(|_| "a name must be UTF-8".into()),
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
