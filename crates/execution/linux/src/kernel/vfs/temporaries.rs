//! Names whose characters are partly luck: those that `mkstemp` picks, and those that a program makes of its process id.
//!
//! A name is a key, so it must be plain bytes. In it, a random character is written as a zero, which no real name
//! holds, and then the character's number.

use std::sync::Arc;

use surely_machine::Value;

const ESCAPE: u8 = 0;
/// The bytes that hold a number, seven bits in each. Their top bit is set, so none is a slash.
const DIGITS: usize = 3;

/// The characters that are luck in the names that a path has used.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Temporaries {
    /// Those of temporary names, which differ from every other name. They have the even numbers.
    picked: Arc<Vec<Value>>,
    /// Those that the program has computed, so that its name may be any other. None is a zero, a slash or a dot.
    computed: Arc<Vec<Value>>,
}

impl Temporaries {
    pub fn is_in(name: &[u8]) -> bool {
        name.contains(&ESCAPE)
    }

    pub fn characters(&self) -> &[Value] {
        &self.picked
    }

    pub fn extend(&mut self, characters: &[Value]) {
        Arc::make_mut(&mut self.picked).extend(characters);
    }

    pub fn add_computed(&mut self, character: Value) {
        if !self.computed.contains(&character) {
            Arc::make_mut(&mut self.computed).push(character);
        }
    }

    /// Whether some character of a name was computed from luck.
    pub fn is_computed(name: &[u8]) -> bool {
        name.windows(2).any(|pair| pair[0] == ESCAPE && pair[1] & 1 == 1)
    }

    /// How a character is written in a name, if it is a number or one of these.
    pub fn write(&self, character: Value) -> Option<Vec<u8>> {
        if let Value::Number(byte) = character {
            return Some(vec![byte as u8]);
        }
        let place = |list: &[Value]| list.iter().rposition(|&known| known == character);
        let number = place(&self.picked).map(|at| 2 * at).or_else(|| Some(2 * place(&self.computed)? + 1))?;
        Some([ESCAPE].into_iter().chain((0..DIGITS).map(|at| (number >> (7 * at)) as u8 | 0x80)).collect())
    }

    /// The characters that a name or a path stands for.
    pub fn spell(&self, name: &[u8]) -> Vec<Value> {
        let (mut bytes, mut characters) = (name.iter(), Vec::new());
        while let Some(&byte) = bytes.next() {
            characters.push(match byte {
                ESCAPE => {
                    let digits = (0..DIGITS).zip(&mut bytes);
                    let number: usize = digits.map(|(at, digit)| usize::from(digit & 0x7f) << (7 * at)).sum();
                    [&self.picked, &self.computed][number % 2][number / 2]
                }
                _ => Value::Number(byte.into()),
            });
        }
        characters
    }
}
