//! Constants, which in DBA may have any width.

use super::scanner::Scanner;
use num_bigint::BigUint;
use surely_model::{ExprKind, Location, MAX_WIDTH};

use super::expr::Value;
use crate::Result;

/// Converting a numeral takes time that is quadratic in its length.
const MAX_DIGITS: usize = 1 << 14;

impl Scanner<'_> {
    /// `12<8>`, which is reduced to its width; or `0x0c` or `0b1100`, as wide as their digits.
    pub(super) fn constant(&mut self) -> Result<Value> {
        let location = self.location();
        let numeral = self.numeral().ok_or_else(|| self.expected("a constant"))?;
        if numeral.len() > MAX_DIGITS {
            return Err(location.error(format!("a constant can have at most {MAX_DIGITS} digits")));
        }
        let (digits, radix, width) = match numeral.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => (digits, 16, Some(4 * digits.len() as u32)),
            Some(("0b" | "0B", digits)) => (digits, 2, Some(digits.len() as u32)),
            _ => (numeral, 10, self.width()?),
        };
        let number = BigUint::parse_bytes(digits.as_bytes(), radix).filter(|_| !digits.contains('_'));
        let bytes = number.ok_or_else(|| location.error("this is not a number"))?.to_bytes_le();
        let width = width
            .ok_or_else(|| location.error(format!("give this number a width, as in `{numeral}<32>`")))?;
        Ok(Value::new(of_width(bytes, width, &location).at(location), width))
    }

    /// `<32>`, if that is next.
    pub(super) fn width(&mut self) -> Result<Option<u32>> {
        let mut ahead = *self;
        if !(ahead.eat("<") && ahead.sees_number()) {
            return Ok(None);
        }
        *self = ahead;
        let width = self.size("a width", MAX_WIDTH)?;
        self.expect(">")?;
        Ok(Some(width))
    }

    /// A number from 1 to `most`.
    pub(super) fn size(&mut self, what: &str, most: u32) -> Result<u32> {
        let location = self.location();
        let size = Some(self.integer(what)?).filter(|size| (1..=most).contains(size));
        size.ok_or_else(|| location.error(format!("{what} must be from 1 to {most}")))
    }
}

fn of_width(mut bytes: Vec<u8>, width: u32, location: &Location) -> ExprKind {
    let boxed = |kind: ExprKind| Box::new(kind.at(location.clone()));
    let low = bytes.iter().take(8).rfold(0, |value, &byte| value << 8 | u64::from(byte));
    if width <= u64::BITS {
        ExprKind::Number { value: low & (u64::MAX >> (u64::BITS - width)), width: Some(width) }
    } else if bytes.len() <= 8 {
        let value = boxed(ExprKind::Number { value: low, width: Some(u64::BITS) });
        ExprKind::Extend { value, width, signed: false }
    } else {
        bytes.resize(width.div_ceil(8) as usize, 0);
        match width % 8 {
            0 => ExprKind::Bytes(bytes),
            _ => ExprKind::Slice { value: boxed(ExprKind::Bytes(bytes)), high: width - 1, low: 0 },
        }
    }
}
