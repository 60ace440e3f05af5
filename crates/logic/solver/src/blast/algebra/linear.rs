//! Gauss-Jordan elimination on the exclusive ors of a circuit.

use fixedbitset::FixedBitSet;

use super::polynomial::equations;
use crate::blast::gates::{Bit, Gate, Gates};
use crate::effort::{Meter, Result};

/// The matrix has at most this many bits. Equations that do not fit are left out.
const MOST_BITS: usize = 1 << 24;

/// Sets of inputs, each with an even number of true members wherever the `required` bits are true.
/// [`Bit::TRUE`] may be a member.
///
/// Each has an input that no other has, so a SAT solver can satisfy them all by propagation.
pub(in crate::blast) fn parities(gates: &Gates, required: &[Bit], meter: &Meter) -> Result<Vec<Vec<Bit>>> {
    let equations = equations(gates, required, 1, meter)?;
    // Other gates are eliminated first, which leaves the rows that have only inputs. The constant is last.
    let key = |&bit: &Bit| (gates.get(bit) == Gate::Input, std::cmp::Reverse(bit));
    let mut columns: Vec<Bit> =
        equations.iter().flat_map(|zero| zero.variables()).chain([Bit::TRUE]).collect();
    columns.sort_unstable_by_key(key);
    columns.dedup();

    let mut rows: Vec<(usize, FixedBitSet)> = Vec::new();
    for equation in equations.iter().take(MOST_BITS / columns.len()) {
        meter.poll()?;
        let mut row = FixedBitSet::with_capacity(columns.len());
        for [_, bit] in equation.monomials() {
            row.insert(columns.partition_point(|column| key(column) < key(bit)));
        }
        for (pivot, earlier) in &rows {
            eliminate(&mut row, *pivot, earlier);
        }
        let Some(pivot) = row.minimum() else { continue };
        for (_, earlier) in &mut rows {
            eliminate(earlier, pivot, &row);
        }
        rows.push((pivot, row));
    }
    rows.retain(|&(pivot, _)| gates.get(columns[pivot]) == Gate::Input);
    Ok(rows.iter().map(|(_, row)| row.ones().map(|column| columns[column]).collect()).collect())
}

/// Clears a column of a row by adding another that has it.
fn eliminate(row: &mut FixedBitSet, column: usize, other: &FixedBitSet) {
    if row[column] {
        *row ^= other;
    }
}
