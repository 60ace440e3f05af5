//! From a byte of the stack to the local variable that it is part of.

use gimli::{AttributeValue, DwAt, EntriesTreeNode, Operation, UnitOffset, UnitRef};

use super::Reader;
use crate::{Image, Machine};

/// How deeply scopes and types are followed.
const MOST_DEPTH: u32 = 24;

type Unit<'a, 'u> = UnitRef<'u, Reader<'a>>;
type Entry<'a, 'u> = gimli::DebuggingInformationEntry<'u, 'u, Reader<'a>>;

/// Where a running function's frame is. All addresses may be counted from any one origin.
#[derive(Clone, Copy, Debug)]
pub struct Activation {
    /// The instruction that it is at.
    pub address: u64,
    /// Whether that is a call that has been made.
    pub is_calling: bool,
    /// The stack pointer at its first instruction.
    pub first_stack_pointer: Option<u64>,
    /// The stack pointer now.
    pub stack_pointer: u64,
    /// The frame pointer now.
    pub frame_pointer: u64,
}

/// A local variable, or the smallest member or element of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    /// The whole variable's name.
    pub variable: String,
    /// The part, such as `header.sizes[2]`.
    pub name: String,
    /// The part's first byte.
    pub start: u64,
    /// Its number of bytes.
    pub size: u64,
    /// Whether it is a signed integer, and no `char`.
    pub is_signed: bool,
}

impl Image {
    /// What lies at `byte` in a function's frame, if that has one place throughout the function.
    pub fn local_at(&self, activation: Activation, byte: u64) -> Option<Local> {
        let dwarf = self.debug_info()?.slices();
        let mut headers = dwarf.units();
        while let Some(header) = headers.next().ok()? {
            let unit = dwarf.unit(header).ok()?;
            let unit = unit.unit_ref(&dwarf);
            if !covers(unit.unit_ranges(), activation.address) {
                continue;
            }
            let mut entries = unit.entries();
            while let Some((_, entry)) = entries.next_dfs().ok()? {
                if entry.tag() == gimli::DW_TAG_subprogram
                    && covers(unit.die_ranges(entry), activation.address)
                {
                    let mut search =
                        Search { unit, machine: self.machine(), activation, frame_base: None, byte };
                    search.frame_base = search.location(entry, gimli::DW_AT_frame_base);
                    let mut tree = unit.entries_tree(Some(entry.offset())).ok()?;
                    return search.scope(tree.root().ok()?, 0).map(|(local, _)| local);
                }
            }
        }
        None
    }
}

fn covers(ranges: gimli::Result<gimli::RangeIter<Reader<'_>>>, address: u64) -> bool {
    let Ok(mut ranges) = ranges else { return false };
    std::iter::from_fn(|| ranges.next().ok()?).any(|range| (range.begin..range.end).contains(&address))
}

fn number(entry: &Entry<'_, '_>, attribute: DwAt) -> Option<u64> {
    entry.attr_value(attribute).ok()??.udata_value()
}

fn reference(entry: &Entry<'_, '_>, attribute: DwAt) -> Option<UnitOffset> {
    match entry.attr_value(attribute).ok()?? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

struct Search<'a, 'u> {
    unit: Unit<'a, 'u>,
    machine: Machine,
    activation: Activation,
    frame_base: Option<u64>,
    byte: u64,
}

impl<'a> Search<'a, '_> {
    /// A variable of a scope, and whether it is live. Variables of different scopes may share their bytes.
    fn scope(&self, node: EntriesTreeNode<'_, '_, '_, Reader<'a>>, depth: u32) -> Option<(Local, bool)> {
        let is_live = covers(self.unit.die_ranges(node.entry()), self.activation.address);
        let (mut children, mut found) = (node.children(), None);
        while let Ok(Some(child)) = children.next() {
            let candidate = match child.entry().tag() {
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                    self.variable(child.entry()).map(|local| (local, is_live))
                }
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine if depth < MOST_DEPTH => {
                    self.scope(child, depth + 1)
                }
                _ => None,
            };
            if let Some((_, true)) = candidate {
                return candidate;
            }
            found = found.or(candidate);
        }
        found
    }

    fn variable(&self, entry: &Entry<'a, '_>) -> Option<Local> {
        let start = self.location(entry, gimli::DW_AT_location)?;
        let declaration =
            self.unit.entry(reference(entry, gimli::DW_AT_abstract_origin).unwrap_or(entry.offset()));
        let declaration = declaration.ok()?;
        let (name, mut kind) = (self.name(&declaration)?, reference(&declaration, gimli::DW_AT_type)?);
        let mut local =
            Local { variable: name.clone(), name, start, size: self.size(kind)?, is_signed: false };
        if self.byte.wrapping_sub(start) >= local.size {
            return None;
        }
        for _ in 0..MOST_DEPTH {
            let Some(inner) = self.narrow(&mut local, kind) else { break };
            kind = inner;
        }
        let encoding = self.unit.entry(kind).ok()?.attr_value(gimli::DW_AT_encoding).ok()?;
        local.is_signed = encoding == Some(AttributeValue::Encoding(gimli::DW_ATE_signed));
        Some(local)
    }

    /// Goes to the member or the element that holds the byte, and gives its type.
    fn narrow(&self, local: &mut Local, kind: UnitOffset) -> Option<UnitOffset> {
        let (entry, within) = (self.unit.entry(kind).ok()?, self.byte.wrapping_sub(local.start));
        match entry.tag() {
            gimli::DW_TAG_array_type => {
                for length in self.children(kind, length)? {
                    local.size = local.size.checked_div(length).filter(|&size| size > 0)?;
                    let index = self.byte.wrapping_sub(local.start) / local.size;
                    local.name += &format!("[{index}]");
                    local.start = local.start.wrapping_add(index * local.size);
                }
                reference(&entry, gimli::DW_AT_type)
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                let member = |member: &Entry<'a, '_>| {
                    let offset = number(member, gimli::DW_AT_data_member_location)?;
                    let kind = reference(member, gimli::DW_AT_type)?;
                    let size = self.size(kind).filter(|&size| within.wrapping_sub(offset) < size)?;
                    Some((self.name(member), offset, size, kind))
                };
                let (name, offset, size, kind) = self.children(kind, member)?.pop()?;
                local.name.extend(name.map(|name| format!(".{name}")));
                (local.start, local.size) = (local.start.wrapping_add(offset), size);
                Some(kind)
            }
            gimli::DW_TAG_typedef | gimli::DW_TAG_const_type | gimli::DW_TAG_volatile_type => {
                reference(&entry, gimli::DW_AT_type)
            }
            _ => None,
        }
    }

    fn size(&self, mut kind: UnitOffset) -> Option<u64> {
        let mut count = 1_u64;
        for _ in 0..MOST_DEPTH {
            let entry = self.unit.entry(kind).ok()?;
            match (number(&entry, gimli::DW_AT_byte_size), entry.tag()) {
                (Some(size), _) => return count.checked_mul(size),
                (None, gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type) => {
                    return count.checked_mul(self.unit.encoding().address_size.into());
                }
                (None, gimli::DW_TAG_array_type) => {
                    count = self.children(kind, length)?.into_iter().try_fold(count, u64::checked_mul)?;
                }
                _ => {}
            }
            kind = reference(&entry, gimli::DW_AT_type)?;
        }
        None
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

    /// The address that an attribute gives, if it is a fixed distance from the frame.
    fn location(&self, entry: &Entry<'a, '_>, attribute: DwAt) -> Option<u64> {
        let mut operations =
            entry.attr_value(attribute).ok()??.exprloc_value()?.operations(self.unit.encoding());
        let address = match operations.next().ok()?? {
            Operation::CallFrameCFA => {
                self.activation.first_stack_pointer?.wrapping_add(self.pushed_by_call())
            }
            Operation::FrameOffset { offset } => self.frame_base?.wrapping_add_signed(offset),
            Operation::Register { register } if attribute == gimli::DW_AT_frame_base => {
                self.register(register.0)?
            }
            Operation::RegisterOffset { register, offset, .. } => {
                self.register(register.0)?.wrapping_add_signed(offset)
            }
            _ => return None,
        };
        operations.next().ok()?.is_none().then_some(address)
    }

    fn pushed_by_call(&self) -> u64 {
        let pushes = matches!(self.machine, Machine::X86 | Machine::X86_64);
        if pushes { self.unit.encoding().address_size.into() } else { 0 }
    }

    /// The stack pointer or the frame pointer, by its number in the processor's ABI.
    fn register(&self, number: u16) -> Option<u64> {
        let (stack, frame) = match self.machine {
            Machine::X86_64 => (7, 6),
            Machine::X86 => (4, 5),
            Machine::Arm => (13, 11),
            Machine::AArch64 => (31, 29),
            Machine::RiscV64 => (2, 8),
        };
        let Activation { stack_pointer, frame_pointer, is_calling, .. } = self.activation;
        if number == stack {
            Some(stack_pointer.wrapping_add(if is_calling { self.pushed_by_call() } else { 0 }))
        } else {
            (number == frame).then_some(frame_pointer)
        }
    }
}

/// The number of elements in one dimension of an array.
fn length(range: &Entry<'_, '_>) -> Option<u64> {
    let known =
        number(range, gimli::DW_AT_count).or_else(|| number(range, gimli::DW_AT_upper_bound)?.checked_add(1));
    (range.tag() == gimli::DW_TAG_subrange_type).then(|| known.unwrap_or(0))
}
