//! What the descriptions of variables tell of the code around them.

use std::collections::{BTreeSet, HashSet};

use gimli::{AttributeValue, Operation};

use super::{Entry, Position, Unit};

#[derive(Debug, Default)]
pub(crate) struct Variables {
    /// Where they are declared, by unit.
    declarations: BTreeSet<(usize, Position)>,
    volatile: HashSet<u64>,
}

impl Variables {
    pub(super) fn add<'a>(
        &mut self,
        number: usize,
        unit: Unit<'a, '_>,
        entry: &Entry<'a, '_>,
    ) -> gimli::Result<()> {
        self.declarations.extend(Position::of(entry, Position::DECLARATION)?.map(|it| (number, it)));
        let location = entry.attr_value(gimli::DW_AT_location)?.and_then(|it| it.exprloc_value());
        let address = match location.map(|it| it.operations(unit.encoding()).next()) {
            Some(Ok(Some(Operation::Address { address }))) => Some(address),
            Some(Ok(Some(Operation::AddressIndex { index }))) => unit.address(index).ok(),
            _ => None,
        };
        if let Some(address) = address
            && let Some(AttributeValue::UnitRef(kind)) = entry.attr_value(gimli::DW_AT_type)?
            && unit.entry(kind).is_ok_and(|it| it.tag() == gimli::DW_TAG_volatile_type)
        {
            self.volatile.insert(address);
        }
        Ok(())
    }

    pub fn is_declared_between(&self, unit: usize, start: Position, end: Position) -> bool {
        self.declarations.range((unit, start)..).next().is_some_and(|&it| it < (unit, end))
    }

    pub fn is_volatile(&self, address: u64) -> bool {
        self.volatile.contains(&address)
    }
}
