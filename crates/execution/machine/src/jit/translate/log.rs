//! The records that a traced engine keeps.

use std::mem::offset_of;

use surely_ir::Op;

use super::writer::Writer;
use crate::context::code::BlockId;
use crate::jit::assembler::{Assembler, B, Binary, CONTEXT, Source};
use crate::jit::context::Context;
use crate::trace::{Probe, Record};

pub(super) fn block(writer: &mut Writer<'_>, id: BlockId) {
    if writer.scope.is_traced() {
        append(writer, Probe::block(id), [Source::Constant(0); 2]);
    }
}

/// Logs the current operation, if it is a comparison. Its operands are numbers, and it will not hand over.
pub(super) fn comparison(writer: &mut Writer<'_>, op: &Op) {
    let spot = writer.spot();
    if writer.scope.is_traced()
        && !spot.is_deferred
        && let Some((probe, operands)) = Probe::comparison(spot.block, spot.index.into(), op)
    {
        let operands = operands.map(|operand| writer.get(operand).bits());
        append(writer, probe, operands);
    }
}

fn append(Writer { code, .. }: &mut Writer<'_>, probe: Probe, [left, right]: [Source; 2]) {
    let cursor = CONTEXT.at(offset_of!(Context, log));
    let word = u64::from(probe.block) << (8 * offset_of!(Probe, block))
        | u64::from(probe.operation) << (8 * offset_of!(Probe, operation))
        | (probe.kind as u64) << (8 * offset_of!(Probe, kind))
        | u64::from(probe.width) << (8 * offset_of!(Probe, width));
    code.load(8, B, cursor);
    code.store(8, B.at(offset_of!(Record, probe)), word);
    code.store(8, B.at(offset_of!(Record, left)), left);
    code.store(8, B.at(offset_of!(Record, right)), right);
    code.binary(Binary::Add, 8, B, B, size_of::<Record>() as u64);
    code.store(8, cursor, B);
}
