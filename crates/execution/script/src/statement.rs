//! From statements as they were written to steps.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::Path;

use surely_ir::{BinaryOp, Transfer, Width, mask};
use surely_machine::Value;
use surely_model::{self as problem, Expr, ExprKind, Source, Statement, StatementKind, TextError};

use crate::expression::bits;
use crate::formula::{Bits, Cell, Id, Node, pieces};
use crate::names::{Compiler, Location, Target, domain};
use crate::script::{Draw, Step, Write};

type Result<T> = std::result::Result<T, TextError>;

/// The most bytes that one statement loads.
const MOST_LOADED: u64 = 16 << 20;

impl Compiler<'_> {
    /// Gives each temporary the width of its first `let`, so that it can be named before that.
    pub fn declare_temporaries(&mut self, statements: &[Statement]) {
        for statement in statements {
            if let StatementKind::Let { name, value } = &statement.kind
                && self.variable(name).is_none()
                && let Ok(value) = self.value(value, None)
            {
                self.declare_temporary(name, value.width());
            }
        }
    }

    pub fn statements(&mut self, statements: &[Statement]) -> Result<Vec<Step>> {
        let (mut steps, mut labels, mut gotos) = (Vec::new(), BTreeMap::new(), Vec::new());
        for statement in statements {
            match &statement.kind {
                StatementKind::Label(label) => {
                    if labels.insert(label, steps.len()).is_some() {
                        return Err(statement.error(format!("there is a label `{label}` already")));
                    }
                }
                StatementKind::Goto { condition, label } => {
                    gotos.push((steps.len(), self.guard(condition.as_ref())?, label, statement));
                    steps.push(Step::Stop);
                }
                StatementKind::Assign { target, value } => {
                    let target = self.target(target)?;
                    steps.push(self.assignment(&target, value, statement)?);
                }
                StatementKind::Let { name, value } => {
                    if self.variable(name).is_none() {
                        let width = self.value(value, None)?.width();
                        self.declare_temporary(name, width);
                    }
                    let target = self.target(&Expr::variable(name))?;
                    steps.push(self.assignment(&target, value, statement)?);
                }
                StatementKind::Any { target, range } => {
                    steps.extend(self.any(target, range.as_ref(), statement)?)
                }
                StatementKind::Allocate { target, size } => steps.extend(self.allocation(target, *size)?),
                StatementKind::LoadProgram { address, size } => {
                    steps.push(self.load_program(address, *size)?)
                }
                StatementKind::LoadFile { address, path, offset, size } => {
                    let bytes = read_file(path, *offset, *size).map_err(|error| {
                        statement.error(format!("cannot load {}: {error}", path.display()))
                    })?;
                    steps.push(Step::Copy { address: self.address(address)?, bytes });
                }
                StatementKind::Assume(condition) => steps.push(Step::Assume(self.condition(condition)?)),
                StatementKind::Return(value) => steps.extend(self.returning(value.as_ref())?),
                StatementKind::Jump(target) => steps.extend(self.jumping(target)?),
                StatementKind::Stop => steps.push(Step::Stop),
            }
        }
        for (index, condition, label, statement) in gotos {
            let to =
                *labels.get(label).ok_or_else(|| statement.error(format!("there is no label `{label}`")))?;
            steps[index] = Step::Goto { condition, to };
        }
        Ok(steps)
    }

    /// Statements that return if they run past their end.
    pub fn effect(&mut self, statements: &[Statement]) -> Result<Vec<Step>> {
        let mut steps = self.statements(statements)?;
        steps.extend(self.returning(None)?);
        Ok(steps)
    }

    /// A condition that is true where it is absent.
    pub fn guard(&mut self, condition: Option<&Expr>) -> Result<Id> {
        match condition {
            Some(condition) => self.condition(condition),
            None => Ok(self.script.formulas.number(1)),
        }
    }

    fn assignment(&mut self, target: &Target, value: &Expr, at: &Statement) -> Result<Step> {
        let value = self.value(value, Some(target.width))?;
        if value.width() != target.width {
            let (ours, theirs) = (bits(target.width), value.width());
            let text = format!("the target has {ours} and the value {theirs}; use zext, sext or a slice");
            return Err(at.error(text));
        }
        Ok(Step::Assign(self.writes(target, value)))
    }

    /// What each location that the target touches becomes.
    fn writes(&mut self, target: &Target, value: Bits) -> Vec<Write> {
        let (low, end) = (target.low, target.low + target.width);
        let (mut touched, mut whole, mut above, mut start) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for &(location, width) in &target.locations {
            let next = start + u32::from(width);
            if start < end && low < next {
                touched.push((location, width));
                let old = Bits::one(self.read_location(location, width), width);
                if start < low {
                    whole = self.script.formulas.slice(&old, 0, low - start).0;
                }
                if end < next {
                    above = self.script.formulas.slice(&old, end - start, next - end).0;
                }
            }
            start = next;
        }
        whole.extend(value.0.into_iter().chain(above));
        let values = self.script.formulas.regroup(&Bits(whole), touched.iter().map(|&(_, width)| width));
        let write = |((location, width), value)| Write { location, width, value };
        touched.into_iter().zip(values).map(write).collect()
    }

    /// A cell that no name stands for, and its value.
    fn scratch(&mut self, width: Width) -> (Cell, Id) {
        let cell = self.cell(Value::Number(0), width);
        (cell, self.script.formulas.add(Node::Cell(cell)))
    }

    fn any(
        &mut self,
        written: &Expr,
        range: Option<&RangeInclusive<u64>>,
        at: &Statement,
    ) -> Result<[Step; 2]> {
        let target = self.target(written)?;
        let domain = domain(target.width, range, 1).map_err(|text| at.error(text))?;
        let label = match (&written.kind, target.locations[0].0) {
            (_, Location::Register(slot)) if slot == self.world.processor.stack_pointer() => {
                Source::Stack.name()
            }
            (ExprKind::Name(name) | ExprKind::Variable(name), _) => name,
            _ => "any",
        };
        let belonging = self.script.labels.belonging(label);
        let (name, statement) = (format!("${label}"), self.script.cells.len() as u64);
        let widths = pieces(target.width, if target.width > 64 { 8 } else { 64 });
        let (cells, ids): (Vec<_>, Vec<_>) = widths.clone().map(|width| self.scratch(width)).unzip();
        let value = ids.into_iter().zip(widths).collect();
        let draw = Draw { name, belonging, statement, width: target.width, domain, cells };
        Ok([Step::Draw(draw), Step::Assign(self.writes(&target, Bits(value)))])
    }

    fn allocation(&mut self, written: &Expr, size: u64) -> Result<[Step; 2]> {
        let (target, word) = (self.target(written)?, self.world.width);
        if target.width != u32::from(word) {
            return Err(written.error(format!("an address has {word} bits, and this has {}", target.width)));
        } else if size > mask(word - 1) {
            return Err(written.error(format!("no buffer has {size:#x} bytes")));
        }
        let (to, address) = self.scratch(word);
        Ok([Step::Allocate { to, size }, Step::Assign(self.writes(&target, Bits::one(address, word)))])
    }

    fn load_program(&mut self, address: &Expr, size: u64) -> Result<Step> {
        let start = self.link_address(address)?;
        if size > MOST_LOADED {
            return Err(address.error(format!("at most {} MiB can be loaded at once", MOST_LOADED >> 20)));
        }
        let byte = |at: u64| {
            let segment = self.image.segments().iter().find(|segment| segment.contains(at));
            let segment = segment
                .ok_or_else(|| address.error(format!("the program's file has nothing for {at:#x}")))?;
            Ok(self.image.contents(segment).get((at - segment.address) as usize).copied().unwrap_or(0))
        };
        let bytes = (0..size).map(|index| byte(start.wrapping_add(index))).collect::<Result<_>>()?;
        Ok(Step::Copy { address: self.script.formulas.add(Node::Image(start)), bytes })
    }

    fn link_address(&self, expr: &Expr) -> Result<u64> {
        let address = match &expr.kind {
            ExprKind::Number { value, .. } => *value,
            ExprKind::Name(name) | ExprKind::Symbol(name) => self.symbol(name, expr)?,
            ExprKind::Binary(problem::BinaryOp::Add, left, right) => {
                self.link_address(left)?.wrapping_add(self.link_address(right)?)
            }
            ExprKind::Binary(problem::BinaryOp::Sub, left, right) => {
                self.link_address(left)?.wrapping_sub(self.link_address(right)?)
            }
            _ => return Err(expr.error("give a number, or a symbol plus a number")),
        };
        Ok(address & mask(self.world.width))
    }

    fn returning(&mut self, value: Option<&Expr>) -> Result<[Step; 2]> {
        let (word, mut writes) = (self.world.width, Vec::new());
        let register = |slot, value| Write { location: Location::Register(slot), width: word, value };
        if let Some(written) = value {
            let value = self.value(written, None)?;
            if value.width() > u32::from(word) {
                return Err(written
                    .error(format!("a result has at most {word} bits, and this has {}", value.width())));
            }
            writes.push(register(self.script.convention.result, self.script.formulas.join(&value).0));
        }
        let target = match self.script.convention.link {
            Some(link) => self.script.formulas.add(Node::Register(link)),
            None => {
                writes.push(register(self.world.processor.stack_pointer(), self.above_stack_pointer(1)));
                let top = self.above_stack_pointer(0);
                self.read_location(Location::Memory(top), word)
            }
        };
        Ok(self.leaving(Transfer::Return, target, writes))
    }

    fn jumping(&mut self, target: &Expr) -> Result<[Step; 2]> {
        let target = match target.kind {
            ExprKind::Number { value, .. } => {
                self.address(target)?;
                self.script.formulas.add(Node::Image(value | u64::from(self.image.is_thumb(value))))
            }
            _ => self.address(target)?,
        };
        Ok(self.leaving(Transfer::Jump, target, Vec::new()))
    }

    /// Makes the writes and goes to the target. On ARM its lowest bit picks the instruction set, as with `bx`.
    fn leaving(&mut self, transfer: Transfer, mut target: Id, mut writes: Vec<Write>) -> [Step; 2] {
        let word = self.world.width;
        if let Some(mode) = self.script.convention.mode {
            let value = self.script.formulas.add(Node::Extract { from: target, low: 0, width: 1 });
            writes.push(Write { location: Location::Register(mode), width: 1, value });
            target = self.script.formulas.with_number(BinaryOp::And, word, target, mask(word) - 1);
        }
        let (cell, saved) = self.scratch(word);
        writes.push(Write { location: Location::Cell(cell), width: word, value: target });
        [Step::Assign(writes), Step::Leave { transfer, target: saved }]
    }
}

fn read_file(path: &Path, offset: u64, size: Option<u64>) -> std::io::Result<Vec<u8>> {
    let refuse = |text: String| Err(std::io::Error::other(text));
    // Opening a pipe would block, so look first.
    let metadata = std::fs::metadata(path)?;
    let (length, size) = (metadata.len(), size.unwrap_or(metadata.len().saturating_sub(offset)));
    if !metadata.is_file() {
        return refuse("it is not a regular file".into());
    } else if offset.saturating_add(size) > length {
        return refuse(format!("it has only {length} bytes"));
    } else if size > MOST_LOADED {
        return refuse(format!("at most {} MiB can be loaded at once", MOST_LOADED >> 20));
    }
    let (mut file, mut bytes) = (std::fs::File::open(path)?, vec![0; size as usize]);
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
