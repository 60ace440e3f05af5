//! What the operands of a decoded instruction stand for.

use super::decode::{Decoded, NodeId};
use super::digest::{Field, Record};
use super::layout::{field, operand, space};

/// A number that is known without running the instruction, or knowing where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Plain(u64),
    /// The address this far from the instruction's start.
    Relative(i64),
}

impl Number {
    pub fn plain(self) -> Option<u64> {
        match self {
            Self::Plain(number) => Some(number),
            Self::Relative(_) => None,
        }
    }

    pub(super) fn plus(self, more: u64) -> Self {
        match self {
            Self::Plain(number) => Self::Plain(number.wrapping_add(more)),
            Self::Relative(distance) => Self::Relative(distance.wrapping_add(more as i64)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Constant,
    Memory,
    Register,
    Temporary,
}

impl Space {
    pub fn from_number(number: u32) -> Option<Self> {
        match number {
            space::CONSTANT => Some(Self::Constant),
            space::MEMORY => Some(Self::Memory),
            space::REGISTER => Some(Self::Register),
            space::TEMPORARY => Some(Self::Temporary),
            space::OTHER.. => None,
        }
    }
}

/// Some bytes of an operand.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    pub space: Space,
    /// Where the whole operand is in its space or, given a `pointer`, where that is in its own.
    pub offset: Number,
    /// The space and size of a variable that holds the operand's offset.
    pub pointer: Option<(Space, u8)>,
    /// The size of the whole operand.
    pub extent: u8,
    /// How far into the operand the bytes start.
    pub skip: u8,
    pub size: u8,
}

impl Handle {
    fn whole(space: Space, offset: Number, size: u8) -> Self {
        Self { space, offset, pointer: None, extent: size, skip: 0, size }
    }
}

impl Decoded {
    /// Works out every operand. Fails if an encoding is reserved, or an address is used for more than sums.
    pub fn resolve(&mut self) -> Option<()> {
        for id in (0..self.nodes.len() as u32).rev().map(NodeId) {
            let Some(constructor) = self.node(id).constructor else { continue };
            for (operand, index) in constructor.operands().zip(self.node(id).first_operand as usize..) {
                let value = || self.evaluate(operand.expression(), id, self.nodes[index].start);
                self.nodes[index].handle = Some(match operand.kind() {
                    operand::TABLE => continue,
                    operand::NUMBER => Handle::whole(Space::Constant, value()?, 0),
                    operand::CODE => Handle::whole(Space::Memory, value()?, 0),
                    operand::CHOICE => self.varnode(operand.payload().item(value()?.plain()?)?, id)?,
                    operand::FIXED => self.varnode(operand.payload(), id)?,
                    _ => return None,
                });
            }
            if let Some(export) = constructor.template().and_then(|template| template.export()) {
                self.nodes[id.0 as usize].handle = Some(self.export(export, id)?);
            }
        }
        Some(())
    }

    pub fn handle(&self, node: NodeId) -> Option<Handle> {
        self.node(node).handle
    }

    /// A varnode of the template at `node`.
    #[inline(always)]
    pub fn varnode(&self, varnode: Record, node: NodeId) -> Option<Handle> {
        self.locate(varnode.field(0), varnode.field(1), varnode.field(2), node)
    }

    fn export(&self, export: Record, node: NodeId) -> Option<Handle> {
        let (space, size) = (export.field(0), export.field(1));
        let (pointer_space, pointer_offset) = (export.field(2), export.field(3));
        // The pointer's space is a plain zero both where there is no pointer and where it is a constant.
        if pointer_space.kind == field::NUMBER && pointer_space.number == space::CONSTANT.into() {
            return self.locate(space, pointer_offset, size, node);
        }
        let pointer = self.locate(pointer_space, pointer_offset, export.field(4), node)?;
        if pointer.pointer.is_some() || pointer.space == Space::Memory {
            return None;
        }
        let offset = pointer.offset.plus(pointer.skip.into());
        let mut handle = Handle::whole(self.space(space, node)?, offset, self.size(size, node)?);
        handle.pointer = (pointer.space != Space::Constant).then_some((pointer.space, pointer.size));
        Some(handle)
    }

    #[inline(always)]
    fn locate(&self, space: Field, offset: Field, size: Field, node: NodeId) -> Option<Handle> {
        let (space, size) = (self.space(space, node)?, self.size(size, node)?);
        let offset = match offset.kind {
            field::NUMBER => Number::Plain(offset.number),
            field::START => Number::Relative(0),
            field::NEXT => Number::Relative(self.length().into()),
            field::UNKNOWN => return None,
            field::OFFSET_OF => {
                let whole = self.handle_of(offset, node)?;
                if whole.space == space && space != Space::Constant {
                    let skip = whole.skip + offset.number as u8;
                    return Some(Handle { skip, size, extent: whole.extent.max(skip + size), ..whole });
                }
                match (whole.pointer, offset.number >> 16) {
                    (Some(_), _) => return None,
                    (None, 0) => whole.offset,
                    (None, skip) => Number::Plain(whole.offset.plain()?.unbounded_shr(8 * skip as u32)),
                }
            }
            _ => return None,
        };
        Some(Handle::whole(space, offset, size))
    }

    #[inline(always)]
    fn handle_of(&self, field: Field, node: NodeId) -> Option<Handle> {
        self.handle(self.operand(node, field.operand))
    }

    #[inline(always)]
    fn space(&self, field: Field, node: NodeId) -> Option<Space> {
        match field.kind {
            field::NUMBER => Space::from_number(field.number as u32),
            field::SPACE_OF => Some(self.handle_of(field, node)?.space),
            _ => None,
        }
    }

    #[inline(always)]
    fn size(&self, field: Field, node: NodeId) -> Option<u8> {
        match field.kind {
            field::NUMBER => u8::try_from(field.number).ok().filter(|size| *size <= 64),
            field::SIZE_OF => Some(self.handle_of(field, node)?.size),
            _ => None,
        }
    }
}
