//! What the tables for unwinding say of a frame.

use gimli::{BaseAddresses, CfaRule, DebugFrame, EhFrame, LittleEndian, UnwindContext, UnwindSection};
use object::{Object, ObjectSection};

use super::Reader;
use crate::Image;

/// A register, by DWARF's number, and how far below the frame's canonical address it points at an instruction.
pub(super) type Rule = (u16, i64);

pub(super) fn frame_rule(image: &Image, address: u64) -> Option<Rule> {
    let file = object::File::parse(&image.bytes()[..]).ok()?;
    let word = if file.is_64() { 8 } else { 4 };
    let for_exceptions = file.section_by_name(".eh_frame").and_then(|section| {
        let mut table = EhFrame::new(section.data().ok()?, LittleEndian);
        table.set_address_size(word);
        rule(&table, &BaseAddresses::default().set_eh_frame(section.address()), address)
    });
    for_exceptions.or_else(|| {
        let mut table = DebugFrame::new(file.section_by_name(".debug_frame")?.data().ok()?, LittleEndian);
        table.set_address_size(word);
        rule(&table, &BaseAddresses::default(), address)
    })
}

fn rule<'a, T: UnwindSection<Reader<'a>>>(table: &T, bases: &BaseAddresses, address: u64) -> Option<Rule> {
    let mut context = UnwindContext::new();
    match *table.unwind_info_for_address(bases, &mut context, address, T::cie_from_offset).ok()?.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => Some((register.0, offset)),
        CfaRule::Expression(_) => None,
    }
}
