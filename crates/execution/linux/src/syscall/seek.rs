//! Calls about positions in a file.

use surely_ir::{BinaryOp, mask};
use surely_machine::Value;

use super::{Errno, Reply, SUCCESS, after_effect, require};
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Kind, Opening};

/// How far every common file system can seek.
pub(super) const MOST_POSITION: u64 = 1 << 40;

const SET: i32 = 0;
const CURRENT: i32 = 1;
const END: i32 = 2;
const DATA: i32 = 3;
const HOLE: i32 = 4;

impl Task<'_, '_> {
    /// `_llseek` stores the new position at `result`, and `lseek` returns it.
    pub(super) fn lseek(
        &mut self,
        number: Value,
        offset: Value,
        whence: Value,
        result: Option<Value>,
    ) -> Reply {
        if let Kind::Input(read) = self.usable(number).map(|(_, opening)| self.node(opening.node).kind)? {
            // The last that `exit` does is to hand back unread input, and nothing looks at how that went.
            require(!self.linux.is_serving(self.machine, &["exit"]), Errno::NotSeekable)?;
            if result.is_none() && offset == Value::Number(0) && self.int(whence)? == CURRENT {
                return Ok(self.if_input_seeks(Value::Number(read)));
            }
        }
        let (number, opening) = self.settled(number)?;
        if self.node(opening.node).is_folder() && matches!(self.int(whence)?, SET | CURRENT) {
            let to = (self.int(whence)? == SET).then_some(offset);
            if to.is_none() && offset != Value::Number(0) {
                return unsupported("seeking by some distance in a folder");
            }
            let told = self.seek_folder(number, &opening, to)?;
            let Some(result) = result else { return Ok(told) };
            return after_effect(self.write_fields(result, &[(told, 8)])).and(SUCCESS);
        }
        let position = self.new_position(&opening, offset, whence)?;
        let reply = match result {
            Some(result) => {
                after_effect(self.write_fields(result, &[(position, 8)])).map(|()| Value::Number(0))?
            }
            None => {
                let highest = Value::Number(mask(self.world.width - 1));
                if !self.compare_wide(position, BinaryOp::LessOrEqual, highest)? {
                    return unsupported("seeking further than `lseek` can tell");
                }
                self.world.extract(position, 0, self.world.width)
            }
        };
        self.process.shape.descriptors.change(number, |opening| opening.position = position);
        Ok(reply)
    }

    fn new_position(&mut self, opening: &Opening, offset: Value, whence: Value) -> Reply {
        let whence @ SET..=HOLE = self.int(whence)? else { return Err(Errno::Invalid.into()) };
        let node = self.node(opening.node);
        let origin = match (&node.kind, whence) {
            _ if node.is_pipe() => return Err(Errno::NotSeekable.into()),
            (Kind::File(_), SET) => Value::Number(0),
            (Kind::File(_), CURRENT) => opening.position,
            (Kind::Folder(_) | Kind::File(Data::Fixed(_)), _) => {
                return unsupported("seeking to the end of a folder, or of a file of the kernel's");
            }
            (Kind::File(data), END) => self.size_of(data)?,
            (Kind::File(data), _) => {
                let size = self.size_of(data)?;
                require(self.compare_wide(offset, BinaryOp::Less, size)?, Errno::NoAddress)?;
                if self.contents(opening.node, data)?.may_have_holes() {
                    return unsupported("seeking data or a hole in a file with a block of zeros");
                }
                return Ok(if whence == DATA { offset } else { size });
            }
            _ => return Ok(Value::Number(0)),
        };
        let position = self.world.binary(BinaryOp::Add, 64, origin, offset);
        require(!self.is_negative(position)?, Errno::Invalid)?;
        if !self.compare_wide(position, BinaryOp::LessOrEqual, Value::Number(MOST_POSITION))? {
            let lost = self.chance().of_kernel("positions", &[], 64, i64::MAX as u64 - MOST_POSITION);
            let last = self.world.binary(BinaryOp::Subtract, 64, Value::Number(i64::MAX as u64), lost);
            require(self.compare_wide(position, BinaryOp::LessOrEqual, last)?, Errno::Invalid)?;
        }
        Ok(position)
    }

    pub(super) fn fadvise(&mut self, number: Value, length: Value, advice: Value) -> Reply {
        let (_, opening) = self.usable(number)?;
        let is_valid = !self.is_negative(length)? && (0..=5).contains(&self.int(advice)?);
        if is_valid && matches!(self.node(opening.node).kind, Kind::Input(_)) {
            return Ok(self.if_input_seeks(Value::Number(0)));
        }
        self.settle(opening.node)?;
        require(!self.node(opening.node).is_pipe(), Errno::NotSeekable)?;
        require(is_valid, Errno::Invalid)?;
        SUCCESS
    }
}
