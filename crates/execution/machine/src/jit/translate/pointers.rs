//! Arithmetic on values that may not be numbers: what `Machine::binary` and `World::extract` settle without a term.

use std::mem::offset_of;

use smallvec::SmallVec;
use surely_ir::{BinaryOp, Op, Operand, Slot, mask};

use super::frame::{BITS, HEAD, Held, NUMBER};
use super::operations::copy;
use super::writer::{Output, Writer};
use super::{access, arithmetic, partial, recall};
use crate::jit::assembler::Condition::{Above, AboveOrEqual, Below, Disjoint, Equal, NotEqual};
use crate::jit::assembler::{A, Assembler, B, Binary, CONTEXT, Label, Mem, Reg, Source, Test};
use crate::jit::context::{ALIGNMENTS, Alignment, Context, NULL_ZONE};
use crate::jit::site::{Doubt, Word};
use crate::memory::View;
use crate::shadow::{BIAS, SCALE};
use crate::value::tag;
use crate::{Base, GRANULE, Value, indeterminate};

pub(super) fn operate(writer: &mut Writer<'_>, op: &Op, to: Slot) {
    let is_done = match *op {
        Op::Binary { op: kind, width, left, right, .. } if writer.is_word(width) => {
            guess_binary(writer, op, kind, to, [left, right]).is_some()
        }
        Op::Extract { from, low, width, .. } => {
            guess_extract(writer, op, to, from, low + width, low).is_some()
        }
        _ => false,
    };
    if !is_done {
        by_cases(writer, op, to);
    }
}

fn safe_offset() -> Mem {
    CONTEXT.at(offset_of!(Context, safe_offset))
}

/// Whether offsets that do not wrap around are in the order of their pointers.
fn orders_offsets(writer: &Writer<'_>, op: BinaryOp) -> bool {
    op.is_comparison() && (writer.world.width == 64 || !arithmetic::is_signed(op))
}

fn is_equality(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Equal | BinaryOp::NotEqual)
}

/// Computes on the bits of the operands, and gives the result the head of one of them, or that of a number.
fn on_bits(writer: &mut Writer<'_>, op: &Op, to: Slot, head_of: Option<usize>) {
    let operands = arithmetic::load_operands(writer, op);
    let head = head_of.map_or(NUMBER, |index| operands[index].words[HEAD]);
    let numbers: arithmetic::Operands = operands.iter().map(|it| Held::number(it.words[BITS])).collect();
    let bits = if let Some(result) = arithmetic::fold(op, &numbers) {
        Word::Constant(result)
    } else if let Some(test) = arithmetic::as_test(op, &numbers) {
        return writer.frame.set_test(&mut writer.code, to, test);
    } else {
        let bits = writer.frame.allocate_result(&mut writer.code, to, BITS);
        arithmetic::compute(writer, op, &numbers, bits);
        Word::Register(bits)
    };
    writer.set(to, Held { words: [head, bits], is_address: true });
}

/// Writes an operation on words for the one case that it is likely to meet, if there is one.
fn guess_binary(
    writer: &mut Writer<'_>,
    op: &Op,
    kind: BinaryOp,
    to: Slot,
    operands: [Operand; 2],
) -> Option<()> {
    use BinaryOp::*;
    let seen = writer.seen(Doubt::Address)?.operands;
    let bases = [seen[0].as_address()?.base, seen[1].as_address()?.base];
    let is_steady = writer.seen(Doubt::Kind).is_some();
    let known = operands.map(|operand| writer.get(operand));
    let was_number = |side: usize| is_steady && seen[side].as_number().is_some();
    let number = [1, 0].into_iter().find(|&side| known[side].is_number() || was_number(side));
    match (kind, number) {
        (Add, Some(number)) | (Subtract, Some(number @ 1)) => {
            writer.require_number(operands[number], Some(Doubt::Kind));
            writer.require_address(operands[1 - number], Some(Doubt::Address));
            on_bits(writer, op, to, Some(1 - number));
        }
        (And | Or | Xor, Some(number)) => {
            let (bits, width) = (known[number].constant()?, writer.world.width);
            let aligned = writer.world.aligned_bits(writer.fixed_base(operands[1 - number], 1 - number)?);
            let keeps_base = if kind == And { bits | aligned == mask(width) } else { bits <= aligned };
            (keeps_base || bits <= aligned)
                .then(|| on_bits(writer, op, to, keeps_base.then_some(1 - number)))?;
        }
        (Equal | NotEqual, Some(number)) if !writer.scope.is_traced() => {
            let zone = |bits: &u64| bits.wrapping_add(NULL_ZONE) & mask(writer.world.width) < 2 * NULL_ZONE;
            let null = known[number].constant().filter(zone)?;
            compare_with_null(writer, kind, to, operands[1 - number], null);
        }
        (_, None) if is_steady && bases[0] == bases[1] => {
            let is_ordering = !is_equality(kind) && orders_offsets(writer, kind);
            if !(is_ordering || is_equality(kind) || kind == Subtract)
                || kind.is_comparison() && writer.scope.is_traced()
            {
                return None;
            }
            writer.require_address(operands[0], Some(Doubt::Kind));
            let [left, right] = operands.map(|operand| writer.load(operand));
            if left.words[HEAD] != right.words[HEAD] {
                writer.hand_over_if(self::NotEqual.of(8, left.head(), right.head()), Some(Doubt::Kind));
                writer.frame.note_address(right.words[HEAD]);
            }
            for side in [left, right].into_iter().filter(|_| is_ordering) {
                writer.hand_over_if(AboveOrEqual.of(8, side.bits(), safe_offset()), Some(Doubt::Kind));
            }
            on_bits(writer, op, to, None);
        }
        _ => return None,
    }
    Some(())
}

/// Compares a number or a pointer with a number that no pointer equals, such as zero.
fn compare_with_null(writer: &mut Writer<'_>, kind: BinaryOp, to: Slot, operand: Operand, null: u64) {
    writer.require_address(operand, Some(Doubt::Address));
    let (value, difference) = (writer.load(operand), writer.frame.allocate(&mut writer.code));
    let ([is_far, is_safe], handover) =
        ([(); 2].map(|()| writer.code.label()), writer.handover(Some(Doubt::Address)));
    writer.code.branch(AboveOrEqual.of(8, value.bits(), safe_offset()), is_far);
    writer.cold(|Writer { code, .. }| {
        code.bind(is_far);
        code.branch(NotEqual.of(4, value.head(), tag::NUMBER), handover);
        code.jump(is_safe);
    });
    let code = &mut writer.code;
    code.bind(is_safe);
    code.load(4, difference, value.head());
    if null == 0 {
        code.binary(Binary::Or, 8, difference, difference, value.bits());
    } else {
        code.binary(Binary::Xor, 8, A, value.bits(), null);
        code.binary(Binary::Or, 8, difference, difference, A);
    }
    let is_null = Equal.of(8, difference, 0);
    writer.frame.set_test(code, to, if kind == BinaryOp::Equal { is_null } else { !is_null });
}

/// The same for the bits of a pointer from `low` to `end`.
fn guess_extract(writer: &mut Writer<'_>, op: &Op, to: Slot, from: Operand, end: u8, low: u8) -> Option<()> {
    writer.seen(Doubt::Address)?.result?.as_address()?;
    let base = writer.fixed_base(from, 0)?;
    if low == 0 && end >= writer.world.width {
        copy(writer, to, from);
        return Some(());
    }
    (mask(end) <= writer.world.aligned_bits(base)).then(|| on_bits(writer, op, to, None))
}

/// What the operands of an operation may be. One with an index has a pointer there, and a number on the other side.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Numbers,
    Mixed(usize),
    SameBase,
    OtherBases,
    SameTerm,
    /// Numbers and indeterminate values.
    Partial,
    /// A pointer or an unset value, of which only bytes that nothing reads are taken.
    Stale,
}

impl Case {
    fn of([left, right, _]: [Value; 3]) -> Self {
        match (left, right) {
            (Value::Indeterminate { .. }, _) | (_, Value::Indeterminate { .. }) => Self::Partial,
            (Value::Pointer(left, _), Value::Pointer(right, _)) if left == right => Self::SameBase,
            (Value::Pointer(..), Value::Pointer(..)) => Self::OtherBases,
            (Value::Pointer(..), _) => Self::Mixed(0),
            (_, Value::Pointer(..)) => Self::Mixed(1),
            (Value::Term(_), Value::Term(_)) => Self::SameTerm,
            _ => Self::Numbers,
        }
    }

    /// Those that compiled code can settle for an operation.
    fn all(writer: &Writer<'_>, op: &Op) -> &'static [Self] {
        use BinaryOp::*;
        use Case::*;
        match *op {
            Op::Extract { .. } => &[Numbers, Mixed(0)],
            Op::Binary { op, width, .. } if writer.is_word(width) => match op {
                Add | And | Or => &[Numbers, Mixed(0), Mixed(1)],
                Xor => &[Numbers, Mixed(0), Mixed(1), SameTerm],
                Subtract => &[Numbers, Mixed(0), SameBase, SameTerm],
                Equal | NotEqual => &[Numbers, SameBase, Mixed(0), Mixed(1), OtherBases, SameTerm],
                _ if orders_offsets(writer, op) => &[Numbers, SameBase, Mixed(0), Mixed(1)],
                _ => &[Numbers],
            },
            _ => &[Numbers],
        }
    }

    /// Those that only a long run has.
    fn indeterminate(writer: &Writer<'_>, op: &Op) -> impl Iterator<Item = Self> {
        let (world, spot) = (writer.world, writer.spot());
        let is_stale = matches!(*op, Op::Extract { from, low, width, .. }
            if !spot.is_deferred && indeterminate::takes_stale_bytes(world, spot.block, from, low, width));
        let cases = [is_stale.then_some(Self::Stale), partial::moves_bytes(op).then_some(Self::Partial)];
        cases.into_iter().flatten().filter(|_| writer.scope.is_indeterminate())
    }

    /// The tests that fail in this case.
    fn objections(self, operands: &[Held]) -> SmallVec<[Test; 3]> {
        let is_not = |index: usize, tag: u64| NotEqual.of(4, operands[index].head(), tag);
        let heads_differ = || NotEqual.of(8, operands[0].head(), operands[1].head());
        let tag_at = |index| if self == Self::Mixed(index) { tag::POINTER } else { tag::NUMBER };
        match self {
            Self::Numbers | Self::Mixed(_) => {
                (0..operands.len()).map(|index| is_not(index, tag_at(index))).collect()
            }
            Self::SameBase => [is_not(0, tag::POINTER), heads_differ()].into_iter().collect(),
            Self::OtherBases => [is_not(0, tag::POINTER), is_not(1, tag::POINTER), !heads_differ()].into(),
            Self::Partial => operands.iter().map(|&operand| partial::objection(operand)).collect(),
            Self::Stale => {
                const {
                    assert!(
                        tag::POINTER & tag::UNSET == 1
                            && (tag::TERM | tag::INDETERMINATE | tag::INSTANCE) & 1 == 0
                    )
                };
                [Disjoint.of(4, operands[0].head(), 1)].into_iter().collect()
            }
            Self::SameTerm => [is_not(0, tag::TERM), heads_differ()].into_iter().collect(),
        }
    }
}

/// Tries each case in turn, and leaves any other to the interpreter.
fn by_cases(writer: &mut Writer<'_>, op: &Op, to: Slot) {
    let operands = arithmetic::load_operands(writer, op);
    let is_possible = |case: &Case| {
        let is_ruled_out =
            |index: usize| operands[index].is_number() && *case != Case::Mixed(1 - index.min(1));
        let has_number =
            !matches!(case, Case::Numbers | Case::Partial) && (0..operands.len()).any(is_ruled_out);
        !has_number && case.objections(&operands).iter().all(|test| test.outcome() != Some(true))
    };
    let mut cases: SmallVec<[Case; 8]> = Case::all(writer, op)
        .iter()
        .copied()
        .chain(Case::indeterminate(writer, op))
        .filter(is_possible)
        .collect();
    if cases.contains(&Case::Stale) {
        cases.retain(|case| *case != Case::Mixed(0));
    }
    let unknown = cases.contains(&Case::Partial).then(|| writer.frame.allocate(&mut writer.code));
    let likeliest = writer.hint().map(|seen| Case::of(seen.operands));
    cases.sort_by_key(|case| Some(*case) != likeliest);

    let is_truth = matches!(op, Op::Binary { op, .. } if op.is_comparison());
    let was_number =
        writer.seen(Doubt::Kind).is_some_and(|seen| matches!(seen.result, Some(Value::Number(_))));
    let was_term = writer
        .hint()
        .is_some_and(|seen| matches!(seen.result, Some(Value::Term(_) | Value::Instance { .. })));
    let output = writer.output(to, was_term || !(is_truth || was_number));
    let [retry, done] = [(); 2].map(|()| writer.code.label());
    let write_case = |writer: &mut Writer<'_>, case: Case| {
        let next = writer.code.label();
        case.objections(&operands).into_iter().for_each(|test| writer.code.branch(test, next));
        Cases { op, operands: &operands, output, unknown, retry, done }.write(writer, case);
        next
    };
    let mut next = cases.first().map(|&case| write_case(writer, case));
    if next.is_none() {
        writer.code.jump(retry);
    }
    writer.code.bind(done);
    writer.cold(|writer| {
        for &case in cases.iter().skip(1) {
            next.into_iter().for_each(|label| writer.code.bind(label));
            next = Some(write_case(writer, case));
            writer.code.jump(done);
        }
        next.into_iter().for_each(|label| writer.code.bind(label));
        writer.code.bind(retry);
        if operands.len() <= 2 {
            recall::recall(writer, &operands, output, done);
        } else {
            writer.always_retry();
        }
    });
    writer.finish(Some(to), false);
}

/// What the cases of one operation share.
struct Cases<'a> {
    op: &'a Op,
    operands: &'a [Held],
    output: Output,
    /// For the unknown bytes of the result.
    unknown: Option<Reg>,
    /// For what the case does not settle after all.
    retry: Label,
    done: Label,
}

impl Cases<'_> {
    fn write(&self, writer: &mut Writer<'_>, case: Case) {
        use BinaryOp::*;
        let kind = if let Op::Binary { op, .. } = *self.op { Some(op) } else { None };
        let width = writer.world.width;
        match (case, kind) {
            (Case::Numbers, _) => {
                arithmetic::compute(writer, self.op, self.operands, self.output.bits);
                self.give_head(writer, None);
            }
            (Case::Partial, _) => self.move_bytes(writer),
            (Case::Stale, _) => match self.output.head {
                Some(head) => {
                    writer.code.load(8, head, mask(writer.word() - 1) << 32 | tag::INDETERMINATE);
                    writer.code.load(8, self.output.bits, 0);
                }
                None => writer.code.jump(self.retry),
            },
            (Case::Mixed(pointer), Some(Add | Subtract)) => self.give_bits(writer, Some(pointer)),
            (Case::Mixed(pointer), Some(kind @ (And | Or | Xor))) => self.mask(writer, kind, pointer),
            (Case::Mixed(pointer), Some(kind)) => {
                writer
                    .code
                    .branch(AboveOrEqual.of(8, self.operands[1 - pointer].bits(), NULL_ZONE), self.retry);
                self.require_safe(writer, pointer);
                self.give_number(writer, kind.apply(width, (pointer == 0).into(), (pointer == 1).into()));
            }
            (Case::Mixed(_), None) => self.extract(writer),
            (Case::SameBase, Some(kind)) => {
                if kind != Subtract && !is_equality(kind) {
                    (0..2).for_each(|index| self.require_safe(writer, index));
                }
                self.give_bits(writer, None);
            }
            (Case::OtherBases, Some(kind)) => {
                for pointer in self.operands {
                    let retry = writer.retry();
                    access::locate(writer, *pointer, (0, 1), offset_of!(View, writable), retry);
                }
                self.give_number(writer, kind.apply(width, 0, 1));
            }
            (Case::SameTerm, Some(kind)) => self.give_number(writer, kind.apply(width, 0, 0)),
            (_, None) => unreachable!("only a binary operation has two operands of a kind"),
        }
    }

    fn move_bytes(&self, writer: &mut Writer<'_>) {
        let unknown = self.unknown.expect("the case has its register");
        partial::find_unknown(&mut writer.code, self.op, self.operands, unknown, self.retry);
        if self.output.head.is_none() {
            writer.code.branch(NotEqual.of(4, unknown, 0), self.retry);
        }
        arithmetic::compute(writer, self.op, self.operands, self.output.bits);
        self.output.head.into_iter().for_each(|head| partial::make_head(&mut writer.code, head, unknown));
    }

    fn require_safe(&self, writer: &mut Writer<'_>, index: usize) {
        writer.code.branch(!Below.of(8, self.operands[index].bits(), safe_offset()), self.retry);
    }

    fn give_head(&self, writer: &mut Writer<'_>, head_of: Option<usize>) {
        let head = head_of.map_or(Source::Constant(tag::NUMBER), |index| self.operands[index].head());
        self.output.head.into_iter().for_each(|to| writer.code.load(8, to, head));
    }

    fn give_number(&self, writer: &mut Writer<'_>, number: u64) {
        writer.code.load(8, self.output.bits, number);
        self.give_head(writer, None);
    }

    /// Computes on the operands' bits, and gives the result the head of one of them, or that of a number.
    fn give_bits(&self, writer: &mut Writer<'_>, head_of: Option<usize>) {
        match *self.op {
            _ if head_of.is_some() && self.output.head.is_none() => writer.code.jump(self.retry),
            Op::Binary { op, width, .. } => {
                arithmetic::binary(
                    writer,
                    op,
                    width,
                    self.output.bits,
                    [0, 1].map(|it| self.operands[it].bits()),
                );
            }
            _ => arithmetic::compute(writer, self.op, self.operands, self.output.bits),
        }
        self.give_head(writer, head_of);
    }

    /// Finds in [`A`] the low bits that are zero in a pointer's base.
    fn find_alignment(&self, writer: &mut Writer<'_>, pointer: Held) {
        let (code, table) =
            (&mut writer.code, CONTEXT.indexed(A, 0).plus(offset_of!(Context, alignments) as i32));
        let scale = size_of::<Alignment>() as u64;
        code.binary(Binary::ShiftRight, 8, A, pointer.head(), 32 - u64::from(scale.ilog2()));
        code.binary(Binary::And, 4, A, A, (ALIGNMENTS as u64 - 1) * scale);
        code.branch(
            NotEqual.of(8, table.plus(offset_of!(Alignment, head) as i32), pointer.head()),
            self.retry,
        );
        code.load(8, A, table.plus(offset_of!(Alignment, bits) as i32));
    }

    fn mask(&self, writer: &mut Writer<'_>, kind: BinaryOp, pointer: usize) {
        let number = self.operands[1 - pointer].bits();
        self.find_alignment(writer, self.operands[pointer]);
        if kind == BinaryOp::And {
            let drops_base = writer.code.label();
            writer.code.binary(Binary::Or, 8, B, A, number);
            writer.code.branch(NotEqual.of(8, B, mask(writer.world.width)), drops_base);
            self.give_bits(writer, Some(pointer));
            writer.code.jump(self.done);
            writer.code.bind(drops_base);
        }
        writer.code.branch(Above.of(8, number, A), self.retry);
        self.give_bits(writer, (kind != BinaryOp::And).then_some(pointer));
    }

    /// What `World::shift_pointer` does.
    fn shift(&self, writer: &mut Writer<'_>) {
        let (pointer, Output { head: Some(head), bits }) = (self.operands[0], self.output) else {
            return writer.code.jump(self.retry);
        };
        self.require_safe(writer, 0);
        // A shadow base has no alignment.
        self.find_alignment(writer, pointer);
        let code = &mut writer.code;
        code.branch(Below.of(8, A, GRANULE - 1), self.retry);
        code.binary(Binary::ShiftRight, 8, A, pointer.bits(), SCALE);
        code.binary(Binary::Or, 8, head, pointer.head(), u64::from(Base::SHADOW_BIT) << 32);
        code.binary(Binary::Subtract, 8, bits, A, BIAS);
    }

    fn extract(&self, writer: &mut Writer<'_>) {
        let Op::Extract { low, width, .. } = *self.op else { unreachable!("no other takes one pointer") };
        if low == 0 && width >= writer.world.width {
            return self.give_bits(writer, Some(0));
        } else if writer.world.shifts_to_shadow(low, width) {
            return self.shift(writer);
        }
        self.find_alignment(writer, self.operands[0]);
        writer.code.branch(Below.of(8, A, mask(low + width)), self.retry);
        self.give_bits(writer, None);
    }
}
