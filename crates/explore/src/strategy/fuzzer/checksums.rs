//! Finding the checksums of a format, and mending them after an edit.

use rustc_hash::FxHashMap;

use super::candidate::Candidate;
use super::observer::WideTest;
use super::replacement::Replacer;

#[derive(Clone, Copy)]
enum Encoding {
    Binary { size: usize, is_big_endian: bool },
    Numeral,
}

impl Encoding {
    /// The variant in which a field that held one number holds another.
    fn replace(self, candidate: &Candidate, input: &[u8], old: u64, new: u64) -> Option<Candidate> {
        let Self::Binary { size, is_big_endian } = self else {
            let mut replacer = Replacer::new(candidate, input);
            replacer.text(old as i64, new as i64);
            return replacer.variants.pop();
        };
        let [old, new] = [old, new].map(|number| {
            let bytes =
                if is_big_endian { (number << (64 - 8 * size)).to_be_bytes() } else { number.to_le_bytes() };
            Some(bytes).filter(|_| size == 8 || number >> (8 * size) == 0)
        });
        let (old, new) = (&old?[..size], &new?[..size]);
        let start = input.windows(size).take(candidate.bytes.len() + 1).rposition(|field| field == old)?;
        Some(candidate.with(start..start + size, new))
    }
}

/// The tests that a number in the input has passed, with how that number was written.
#[derive(Default)]
pub(super) struct Checksums(FxHashMap<u64, Encoding>);

impl Checksums {
    pub fn learn(&mut self, tests: &[WideTest], candidate: &Candidate, input: &[u8]) {
        for &WideTest { site, values: [value, _] } in tests.iter().filter(|it| it.values[0] == it.values[1]) {
            let sizes = [8, 4, 2].into_iter().filter(|size| value >> (4 * size) != 0);
            let binary = sizes
                .flat_map(|size| [true, false].map(|is_big_endian| Encoding::Binary { size, is_big_endian }));
            let found = binary
                .chain([Encoding::Numeral])
                .find(|it| it.replace(candidate, input, value, value).is_some());
            // A small sum may show by chance, or in a part of its field.
            if let Some(encoding) = found.filter(|_| value > 0xffff || !self.0.contains_key(&site)) {
                self.0.insert(site, encoding);
            }
        }
    }

    /// The variant that passes the first of those tests which a run has failed.
    pub fn repair(&self, tests: &[WideTest], candidate: &Candidate, input: &[u8]) -> Option<Candidate> {
        let mut failed = tests.iter().filter(|test| test.values[0] != test.values[1]);
        let (encoding, [left, right]) =
            failed.find_map(|test| Some((self.0.get(&test.site)?, test.values)))?;
        let replace = |old, new| encoding.replace(candidate, input, old, new);
        replace(left, right).or_else(|| replace(right, left))
    }
}
