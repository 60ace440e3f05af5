//! From a byte of the stack to the local variable that it is part of.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, EntriesTreeNode, Operation};

use super::{Entry, Reader, Unit, types, unwind};
use crate::{Image, Machine};

/// How deeply scopes and references are followed.
const MOST_DEPTH: u32 = 24;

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
    /// The whole variable's bytes.
    pub whole: Range<u64>,
    /// Whether that is in scope, and no other variable of the function has the same byte and goes further.
    pub is_alone: bool,
    /// The part, such as `header.sizes[2]`.
    pub name: String,
    /// The part's first byte.
    pub start: u64,
    /// Its number of bytes.
    pub size: u64,
    /// Whether it is a signed integer, and no `char`.
    pub is_signed: bool,
}

pub(super) fn local_at(image: &Image, activation: Activation, byte: u64) -> Option<Local> {
    let debug = image.debug_info()?;
    let dwarf = debug.slices();
    for whole in debug.code_units(&dwarf) {
        let whole = whole.ok()?;
        if !covers(whole.skeleton().unit_ranges(), activation.address) {
            continue;
        }
        let unit = whole.entries()?;
        let mut entries = unit.entries();
        while let Some((_, entry)) = entries.next_dfs().ok()? {
            if entry.tag() == gimli::DW_TAG_subprogram && covers(unit.die_ranges(entry), activation.address) {
                let (machine, frame_rule) = (image.machine(), unwind::frame_rule(image, activation.address));
                let mut search = Search { unit, machine, activation, frame_rule, frame_base: None, byte };
                search.frame_base = search.location(entry, gimli::DW_AT_frame_base);
                let mut tree = unit.entries_tree(Some(entry.offset())).ok()?;
                let mut found = Vec::new();
                search.scope(tree.root().ok()?, 0, &mut found);
                let (local, is_live) = found.iter().find(|(_, is_live)| *is_live).or(found.first())?;
                let is_within = |(other, _): &(Local, bool)| {
                    local.whole.start <= other.whole.start && other.whole.end <= local.whole.end
                };
                return Some(Local { is_alone: *is_live && found.iter().all(is_within), ..local.clone() });
            }
        }
    }
    None
}

fn covers(ranges: gimli::Result<gimli::RangeIter<Reader<'_>>>, address: u64) -> bool {
    let Ok(mut ranges) = ranges else { return false };
    std::iter::from_fn(|| ranges.next().ok()?).any(|range| (range.begin..range.end).contains(&address))
}

struct Search<'a, 'u> {
    unit: Unit<'a, 'u>,
    machine: Machine,
    activation: Activation,
    frame_rule: Option<unwind::Rule>,
    frame_base: Option<u64>,
    byte: u64,
}

impl<'a> Search<'a, '_> {
    /// Adds the variables of a scope that have the byte, each with whether it is live. Those of different scopes may
    /// share their bytes.
    fn scope(
        &self,
        node: EntriesTreeNode<'_, '_, '_, Reader<'a>>,
        depth: u32,
        found: &mut Vec<(Local, bool)>,
    ) {
        let is_live = covers(self.unit.die_ranges(node.entry()), self.activation.address);
        let mut children = node.children();
        while let Ok(Some(child)) = children.next() {
            match child.entry().tag() {
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                    found.extend(self.variable(child.entry()).map(|local| (local, is_live)));
                }
                gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine if depth < MOST_DEPTH => {
                    self.scope(child, depth + 1, found);
                }
                _ => {}
            }
        }
    }

    fn variable(&self, entry: &Entry<'a, '_>) -> Option<Local> {
        self.declared(self.unit, entry, self.location(entry, gimli::DW_AT_location)?, 0)
    }

    /// Follows a variable to its declaration, which link-time optimisation leaves in another unit.
    fn declared(&self, unit: Unit<'a, '_>, entry: &Entry<'a, '_>, start: u64, depth: u32) -> Option<Local> {
        let follow = |unit: Unit<'a, '_>, offset| {
            self.declared(unit, &unit.entry(offset).ok().filter(|_| depth < MOST_DEPTH)?, start, depth + 1)
        };
        match entry.attr_value(gimli::DW_AT_abstract_origin).ok()? {
            Some(AttributeValue::UnitRef(offset)) => follow(unit, offset),
            Some(AttributeValue::DebugInfoRef(offset)) => {
                let mut headers = super::headers(unit.dwarf).map_while(Result::ok);
                let (offset, header) =
                    headers.find_map(|header| Some((offset.to_unit_offset(&header)?, header)))?;
                follow(unit.dwarf.unit(header).ok()?.unit_ref(unit.dwarf), offset)
            }
            _ => types::part_at(unit, entry, start, self.byte),
        }
    }

    /// The address that an attribute gives, if it is a fixed distance from the frame.
    fn location(&self, entry: &Entry<'a, '_>, attribute: DwAt) -> Option<u64> {
        let mut operations =
            entry.attr_value(attribute).ok()??.exprloc_value()?.operations(self.unit.encoding());
        let address = match operations.next().ok()?? {
            Operation::CallFrameCFA => self.canonical_address()?,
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

    fn canonical_address(&self) -> Option<u64> {
        Some(self.activation.first_stack_pointer?.wrapping_add(self.pushed_by_call()))
    }

    fn pushed_by_call(&self) -> u64 {
        let pushes = matches!(self.machine, Machine::X86 | Machine::X86_64);
        if pushes { self.unit.encoding().address_size.into() } else { 0 }
    }

    /// The stack pointer or the frame pointer, by its number in the processor's ABI.
    fn register(&self, number: u16) -> Option<u64> {
        // The registers of an activation may be as they were before its block, and so before the prologue.
        if let Some((_, distance)) = self.frame_rule.filter(|&(register, _)| register == number)
            && let Some(frame) = self.canonical_address()
        {
            return Some(frame.wrapping_sub(distance as u64));
        }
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
