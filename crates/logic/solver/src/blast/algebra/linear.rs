//! Gauss-Jordan elimination on the exclusive ors of a circuit.

use super::polynomial::equations;
use crate::blast::gates::{Bit, Gate, Gates};
use crate::effort::{GaveUp, Meter};

/// The matrix has at most this many bits. Equations that do not fit are left out.
const MOST_BITS: usize = 1 << 24;

/// Sets of inputs, each with an even number of true members wherever the `required` bits are true.
/// [`Bit::TRUE`] may be a member.
///
/// Each has an input that no other has, so a SAT solver can satisfy them all by propagation.
pub(in crate::blast) fn parities(
    gates: &Gates,
    required: &[Bit],
    meter: &Meter,
) -> Result<Vec<Vec<Bit>>, GaveUp> {
    let equations = equations(gates, required, 1, meter)?;
    // Other gates are eliminated first, which leaves the rows that have only inputs. The constant is last.
    let key = |&bit: &Bit| (gates.get(bit) == Gate::Input, std::cmp::Reverse(bit));
    let mut columns: Vec<Bit> =
        equations.iter().flat_map(|zero| zero.variables()).chain([Bit::TRUE]).collect();
    columns.sort_unstable_by_key(key);
    columns.dedup();

    let mut rows: Vec<(usize, Row)> = Vec::new();
    for equation in equations.iter().take(MOST_BITS / columns.len()) {
        meter.poll()?;
        let mut row = Row(vec![0; columns.len().div_ceil(64)]);
        for [_, bit] in equation.monomials() {
            row.set(columns.partition_point(|column| key(column) < key(bit)));
        }
        for (pivot, earlier) in &rows {
            row.eliminate(*pivot, earlier);
        }
        let Some(pivot) = row.columns().next() else { continue };
        for (_, earlier) in &mut rows {
            earlier.eliminate(pivot, &row);
        }
        rows.push((pivot, row));
    }
    rows.retain(|&(pivot, _)| gates.get(columns[pivot]) == Gate::Input);
    Ok(rows.iter().map(|(_, row)| row.columns().map(|column| columns[column]).collect()).collect())
}

/// A set of columns.
struct Row(Vec<u64>);

impl Row {
    fn set(&mut self, column: usize) {
        self.0[column / 64] |= 1 << (column % 64);
    }

    fn has(&self, column: usize) -> bool {
        self.0[column / 64] >> (column % 64) & 1 == 1
    }

    fn columns(&self) -> impl Iterator<Item = usize> + '_ {
        (0..64 * self.0.len()).filter(|&column| self.has(column))
    }

    /// Clears a column by adding a row that has it.
    fn eliminate(&mut self, column: usize, other: &Self) {
        if self.has(column) {
            self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own ^= other);
        }
    }
}
