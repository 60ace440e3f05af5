//! A log of the blocks that a run has entered and of what it has compared. It only guides a search.

use surely_ir::float::{Format, Function, Part};
use surely_ir::{BinaryOp, Exit, Op, Operand, Transfer, Width};

use crate::context::code::{BlockId, Lifted};
use crate::{Address, Machine, Value};

/// What a record is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ProbeKind {
    /// A block was entered.
    Block,
    /// A number was tested for equality with a constant of the code, which is on the right.
    Constant,
    /// Two numbers were.
    Equality,
    /// Two numbers were put in order.
    Order,
    /// So were two floating-point numbers.
    Float,
    /// A model has compared two strings. The record has their indices in [`Trace::strings`].
    Strings,
}

/// A place at which the machine logs. Compiled code writes it as one constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Probe {
    /// The block's [index](TracedBlock::index).
    pub block: u32,
    /// The index of the operation.
    pub operation: u16,
    /// What happened there.
    pub kind: ProbeKind,
    /// Of the numbers.
    pub width: Width,
}

impl Probe {
    pub(crate) fn block(id: BlockId) -> Self {
        Self { block: id.index() as u32, operation: 0, kind: ProbeKind::Block, width: 0 }
    }

    /// The probe of the operation at `index` and what it logs, if that is a comparison.
    #[inline(always)]
    pub(crate) fn comparison(id: BlockId, index: usize, op: &Op) -> Option<(Self, [Operand; 2])> {
        let (kind, width, operands) = match *op {
            Op::Binary {
                op: BinaryOp::Equal | BinaryOp::NotEqual, width: width @ 8.., left, right, ..
            } => match (left, right) {
                (Operand::Constant(_), _) => (ProbeKind::Constant, width, [right, left]),
                (_, Operand::Constant(_)) => (ProbeKind::Constant, width, [left, right]),
                _ => (ProbeKind::Equality, width, [left, right]),
            },
            Op::Binary { op, width: width @ 8.., left, right, .. } if op.is_comparison() => {
                (ProbeKind::Order, width, [left, right])
            }
            Op::Float { operation, part: Part::Low, from: [_, left, right, ..], .. }
                if matches!(operation.function, Function::Compare { .. })
                    && matches!(operation.format, Format::Single | Format::Double) =>
            {
                (ProbeKind::Float, operation.format.width(), [left, right].map(Operand::Slot))
            }
            _ => return None,
        };
        Some((Self { operation: index as u16, kind, width, ..Self::block(id) }, operands))
    }
}

/// One entry of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Record {
    /// Where it was made.
    pub probe: Probe,
    /// What was compared. A block has neither.
    pub left: u64,
    /// Likewise.
    pub right: u64,
}

/// A block that has been entered.
#[derive(Clone, Copy, Debug)]
pub struct TracedBlock {
    /// Different for each block, and small.
    pub index: u32,
    /// Where it first was.
    pub address: Address,
    /// Where its call comes back to, if it ends in one.
    pub returns_to: Option<Address>,
}

/// What an engine has logged since its owner last cleared it.
#[derive(Default)]
pub struct Trace {
    /// In the order of the run.
    pub records: Vec<Record>,
    /// The first bytes of the strings that were compared.
    pub strings: Vec<Vec<u8>>,
    /// The blocks that have been entered for the first time ever, for the owner to take.
    pub new_blocks: Vec<TracedBlock>,
    was_entered: Vec<bool>,
}

impl Trace {
    /// Forgets the records.
    pub fn clear(&mut self) {
        self.records.clear();
        self.strings.clear();
    }

    #[inline]
    pub(crate) fn note_block(&mut self, lifted: &Lifted, address: Address) {
        if self.was_entered.get(lifted.id.index()) != Some(&true) {
            self.add_block(lifted, address);
        }
        self.records.push(Record { probe: Probe::block(lifted.id), left: 0, right: 0 });
    }

    #[cold]
    fn add_block(&mut self, Lifted { id, block, .. }: &Lifted, address: Address) {
        let calls = matches!(
            block.exit,
            Exit::Direct { transfer: Transfer::Call, .. } | Exit::Indirect { transfer: Transfer::Call, .. }
        );
        let returns_to = calls.then(|| address.plus(block.length.into()));
        self.was_entered.resize(self.was_entered.len().max(id.index() + 1), false);
        self.was_entered[id.index()] = true;
        self.new_blocks.push(TracedBlock { index: id.index() as u32, address, returns_to });
    }

    /// Logs an operation that is about to run, if it compares numbers.
    #[inline(always)]
    pub(crate) fn note_operation(&mut self, machine: &Machine, id: BlockId, index: usize, op: &Op) {
        if let Some((probe, operands)) = Probe::comparison(id, index, op)
            && let [Value::Number(left), Value::Number(right)] = operands.map(|it| machine.operand(it))
        {
            self.records.push(Record { probe, left, right });
        }
    }

    /// Logs that the model whose hook was entered last compares these strings.
    pub fn note_strings(&mut self, strings: [Vec<u8>; 2]) {
        let probe = Probe { block: 0, operation: 0, kind: ProbeKind::Strings, width: 8 };
        let left = self.strings.len() as u64;
        self.strings.extend(strings);
        self.records.push(Record { probe, left, right: left + 1 });
    }
}
