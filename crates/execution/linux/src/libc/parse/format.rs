//! The formats of `scanf` that are modelled.

use surely_ir::Width;
use surely_ir::float::Format;

use super::{Notation, Standard};

/// One step of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Directive {
    Spaces,
    Literal(u8),
    Field(Field),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field {
    pub kind: Kind,
    /// The most bytes that it takes.
    pub limit: Option<u16>,
    pub is_stored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Number { notation: Notation, is_signed: bool, width: Width },
    Real(Format),
    Character,
    Word,
}

/// The steps of a format, for a processor whose `long` has `long` bits, if all of them are modelled.
pub fn parse(mut format: &[u8], long: Width, standard: Standard) -> Option<Vec<Directive>> {
    let mut directives = Vec::new();
    while let Some((&first, rest)) = format.split_first() {
        format = rest;
        directives.push(match first {
            b' ' | b'\t'..=b'\r' => Directive::Spaces,
            b'%' => Directive::Field(field(&mut format, long, standard)?),
            _ => Directive::Literal(Some(first).filter(u8::is_ascii)?),
        });
    }
    directives.dedup_by(|second, first| (*first, *second) == (Directive::Spaces, Directive::Spaces));
    Some(directives)
}

fn take(format: &mut &[u8], prefix: &str) -> bool {
    format.strip_prefix(prefix.as_bytes()).map(|rest| *format = rest).is_some()
}

fn field(format: &mut &[u8], long: Width, standard: Standard) -> Option<Field> {
    let is_stored = !take(format, "*");
    let (digits, rest) = format.split_at(format.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let limit = match digits {
        [] => None,
        _ => Some(str::from_utf8(digits).ok()?.parse().ok().filter(|&limit| limit > 0)?),
    };
    *format = rest;
    let sizes = [("hh", 8), ("h", 16), ("ll", 64), ("l", long), ("z", long), ("t", long), ("j", 64)];
    let (letters, size) = sizes.into_iter().find(|(letters, _)| take(format, letters)).unzip();
    let number = |radix, is_signed| Kind::Number {
        notation: Notation { radix, standard },
        is_signed,
        width: size.unwrap_or(32),
    };
    let kind = match format.split_off_first()? {
        b'b' if standard == Standard::C23 => number(2, false),
        b'd' => number(10, true),
        b'i' => number(0, true),
        b'o' => number(8, false),
        b'u' => number(10, false),
        b'x' | b'X' => number(16, false),
        b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G' if limit.is_none() => match letters {
            // Before C99, glibc's `%a` could be the modifier that allocates.
            _ if matches!(format.first(), Some(b's' | b'S' | b'[')) => return None,
            None => Kind::Real(Format::Single),
            Some("l") => Kind::Real(Format::Double),
            _ => return None,
        },
        b'c' if size.is_none() && limit.is_none() => Kind::Character,
        b's' if size.is_none() => Kind::Word,
        _ => return None,
    };
    Some(Field { kind, limit, is_stored })
}
