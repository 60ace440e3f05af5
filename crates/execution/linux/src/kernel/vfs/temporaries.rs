//! Names whose characters are partly luck, such as `mkstemp` picks.
//!
//! A name is a key, so it must be plain bytes. In it, a random character is written as a zero, which no real name
//! holds, and then the character's number.

use std::sync::Arc;

use surely_machine::Value;

const ESCAPE: u8 = 0;
/// The bytes that hold a number, seven bits in each. Their top bit is set, so none is a slash.
const DIGITS: usize = 3;

/// The random characters of all the temporary names that a path has picked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Temporaries(Arc<Vec<Value>>);

impl Temporaries {
    pub fn is_in(name: &[u8]) -> bool {
        name.contains(&ESCAPE)
    }

    pub fn characters(&self) -> &[Value] {
        &self.0
    }

    pub fn extend(&mut self, characters: &[Value]) {
        Arc::make_mut(&mut self.0).extend(characters);
    }

    /// How a character is written in a name, if it is a number or one of these.
    pub fn write(&self, character: Value) -> Option<Vec<u8>> {
        if let Value::Number(byte) = character {
            return Some(vec![byte as u8]);
        }
        let number = self.0.iter().rposition(|&known| known == character)?;
        Some([ESCAPE].into_iter().chain((0..DIGITS).map(|at| (number >> (7 * at)) as u8 | 0x80)).collect())
    }

    /// The characters that a name or a path stands for.
    pub fn spell(&self, name: &[u8]) -> Vec<Value> {
        let (mut bytes, mut characters) = (name.iter(), Vec::new());
        while let Some(&byte) = bytes.next() {
            characters.push(match byte {
                ESCAPE => {
                    let digits = (0..DIGITS).zip(&mut bytes);
                    self.0[digits.map(|(at, digit)| usize::from(digit & 0x7f) << (7 * at)).sum::<usize>()]
                }
                _ => Value::Number(byte.into()),
            });
        }
        characters
    }
}
