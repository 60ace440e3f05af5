//! From a byte of a variable to the member or the element that holds it.

use gimli::{AttributeValue, DwAt, Operation, UnitOffset};

use super::{Entry, Local, Unit};

/// How deeply types are followed.
const MOST_DEPTH: u32 = 24;

/// The part that holds `byte`, of the variable that `entry` declares and that lies at `start`.
pub(super) fn part_at<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>, start: u64, byte: u64) -> Option<Local> {
    let types = Types { unit, byte };
    let (name, mut kind) = (types.name(entry)?, type_of(entry)?);
    let size = types.size(kind)?;
    let whole = start..start.saturating_add(size);
    let mut local =
        Local { variable: name.clone(), whole, is_alone: false, name, start, size, is_signed: false };
    if byte.wrapping_sub(start) >= local.size {
        return None;
    }
    for _ in 0..MOST_DEPTH {
        let Some(inner) = types.narrow(&mut local, kind) else { break };
        kind = inner;
    }
    let encoding = unit.entry(kind).ok()?.attr_value(gimli::DW_AT_encoding).ok()?;
    local.is_signed = encoding == Some(AttributeValue::Encoding(gimli::DW_ATE_signed));
    Some(local)
}

struct Types<'a, 'u> {
    unit: Unit<'a, 'u>,
    byte: u64,
}

impl<'a> Types<'a, '_> {
    /// Goes to the member or the element that holds the byte, and gives its type.
    fn narrow(&self, local: &mut Local, kind: UnitOffset) -> Option<UnitOffset> {
        let (entry, within) = (self.unit.entry(kind).ok()?, self.byte.wrapping_sub(local.start));
        match entry.tag() {
            gimli::DW_TAG_array_type => {
                let mut dimensions = self.children(kind, |range| self.dimension(range))?;
                let ordering = entry.attr_value(gimli::DW_AT_ordering).ok()?;
                let is_by_columns = ordering == Some(AttributeValue::Ordering(gimli::DW_ORD_col_major));
                if is_by_columns {
                    dimensions.reverse();
                }
                let end = local.name.len();
                for Dimension { first, length } in dimensions {
                    local.size = local.size.checked_div(length).filter(|&size| size > 0)?;
                    let index = self.byte.wrapping_sub(local.start) / local.size;
                    let at = if is_by_columns { end } else { local.name.len() };
                    local.name.insert_str(at, &format!("[{}]", first.wrapping_add_unsigned(index)));
                    local.start = local.start.wrapping_add(index * local.size);
                }
                type_of(&entry)
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                let member = |member: &Entry<'a, '_>| {
                    let (offset, kind) = (self.offset(member)?, type_of(member)?);
                    let size = self.size(kind).filter(|&size| within.wrapping_sub(offset) < size)?;
                    Some((self.name(member), offset, size, kind))
                };
                let (name, offset, size, kind) = self.children(kind, member)?.pop()?;
                local.name.extend(name.map(|name| format!(".{name}")));
                (local.start, local.size) = (local.start.wrapping_add(offset), size);
                Some(kind)
            }
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_atomic_type => type_of(&entry),
            _ => None,
        }
    }

    /// Where a member starts, unless it is a bit-field, which no whole bytes stand for.
    fn offset(&self, member: &Entry<'a, '_>) -> Option<u64> {
        number(member, gimli::DW_AT_bit_size).is_none().then_some(())?;
        let value = member.attr_value(gimli::DW_AT_data_member_location).ok()??;
        // DWARF 2 has only an expression, which adds to the address of the whole.
        let Some(expression) = value.exprloc_value() else { return value.udata_value() };
        let mut operations = expression.operations(self.unit.encoding());
        match (operations.next(), operations.next()) {
            (Ok(Some(Operation::PlusConstant { value })), Ok(None)) => Some(value),
            _ => None,
        }
    }

    fn size(&self, mut kind: UnitOffset) -> Option<u64> {
        let mut count = 1_u64;
        for _ in 0..MOST_DEPTH {
            let entry = self.unit.entry(kind).ok()?;
            if let Some(size) = number(&entry, gimli::DW_AT_byte_size) {
                return count.checked_mul(size);
            }
            match entry.tag() {
                gimli::DW_TAG_pointer_type
                | gimli::DW_TAG_reference_type
                | gimli::DW_TAG_rvalue_reference_type => {
                    return count.checked_mul(self.unit.encoding().address_size.into());
                }
                gimli::DW_TAG_ptr_to_member_type => return None,
                gimli::DW_TAG_array_type => {
                    let lengths = self.children(kind, |range| Some(self.dimension(range)?.length))?;
                    count = lengths.into_iter().try_fold(count, u64::checked_mul)?;
                }
                _ => {}
            }
            kind = type_of(&entry)?;
        }
        None
    }

    /// DWARF 5, section 5.13: the lower bound depends on the language unless it is given.
    fn dimension(&self, range: &Entry<'a, '_>) -> Option<Dimension> {
        let bound = |attribute| match range.attr_value(attribute).ok()?? {
            AttributeValue::Sdata(bound) => Some(bound),
            other => other.udata_value().map(u64::cast_signed),
        };
        let root = || self.unit.entry(UnitOffset(self.unit.header.header_size())).ok();
        let by_language = || match root()?.attr_value(gimli::DW_AT_language) {
            Ok(Some(AttributeValue::Language(language))) => language.default_lower_bound()?.try_into().ok(),
            _ => None,
        };
        let first = match range.attr_value(gimli::DW_AT_lower_bound).ok()? {
            Some(_) => bound(gimli::DW_AT_lower_bound),
            None => Some(by_language().unwrap_or(0)),
        };
        let by_bounds =
            || bound(gimli::DW_AT_upper_bound)?.checked_sub(first?)?.checked_add(1)?.try_into().ok();
        let length = first.and(number(range, gimli::DW_AT_count).or_else(by_bounds)).unwrap_or(0);
        (range.tag() == gimli::DW_TAG_subrange_type)
            .then_some(Dimension { first: first.unwrap_or(0), length })
    }

    fn children<T>(&self, parent: UnitOffset, read: impl Fn(&Entry<'a, '_>) -> Option<T>) -> Option<Vec<T>> {
        let mut tree = self.unit.entries_tree(Some(parent)).ok()?;
        let (mut children, mut found) = (tree.root().ok()?.children(), Vec::new());
        while let Some(child) = children.next().ok()? {
            found.extend(read(child.entry()));
        }
        Some(found)
    }

    fn name(&self, entry: &Entry<'a, '_>) -> Option<String> {
        let name = self.unit.attr_string(entry.attr_value(gimli::DW_AT_name).ok()??).ok()?;
        Some(name.to_string_lossy().into_owned())
    }
}

fn number(entry: &Entry<'_, '_>, attribute: DwAt) -> Option<u64> {
    entry.attr_value(attribute).ok()??.udata_value()
}

fn type_of(entry: &Entry<'_, '_>) -> Option<UnitOffset> {
    match entry.attr_value(gimli::DW_AT_type).ok()?? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

struct Dimension {
    first: i64,
    /// Zero if it is not a constant.
    length: u64,
}
