//! Calls about positions in a file.

use surely_ir::{BinaryOp, mask};
use surely_machine::Value;

use super::{Errno, Reply, SUCCESS, after_effect, require};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Kind, Opening};

/// How far every common file system can seek.
pub(super) const MOST_POSITION: u64 = 1 << 40;

impl Task<'_, '_> {
    /// `_llseek` stores the new position at `result`, and `lseek` returns it.
    pub(super) fn lseek(
        &mut self,
        number: Value,
        offset: Value,
        whence: Value,
        result: Option<Value>,
    ) -> Reply {
        let (number, opening) = self.usable(number)?;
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
        const SET: i32 = 0;
        const CURRENT: i32 = 1;
        const END: i32 = 2;
        const DATA: i32 = 3;
        const HOLE: i32 = 4;
        let whence @ SET..=HOLE = self.int(whence)? else { return Err(Errno::Invalid.into()) };
        let node = self.node(opening.node);
        let origin = match (&node.kind, whence) {
            _ if node.is_pipe() => return Err(Errno::NotSeekable.into()),
            (Kind::File(_) | Kind::Folder(_), SET) => Value::Number(0),
            (Kind::File(_) | Kind::Folder(_), CURRENT) => opening.position,
            (Kind::Folder(_) | Kind::File(Data::Fixed(_)), _) => {
                return unsupported("seeking to the end of a folder, or of a file of the kernel's");
            }
            (Kind::File(data), END) => self.size_of(data)?,
            (Kind::File(data), _) => {
                self.rely_on(Reliance::Lacks("holes in files"));
                let size = self.size_of(data)?;
                require(self.compare_wide(offset, BinaryOp::Less, size)?, Errno::NoAddress)?;
                return Ok(if whence == DATA { offset } else { size });
            }
            _ => return Ok(Value::Number(0)),
        };
        let position = self.world.binary(BinaryOp::Add, 64, origin, offset);
        require(!self.is_negative(position)?, Errno::Invalid)?;
        if !self.compare_wide(position, BinaryOp::LessOrEqual, Value::Number(MOST_POSITION))? {
            self.rely_on(Reliance::Lacks("a limit on how far a file can be sought"));
        }
        Ok(position)
    }

    pub(super) fn fadvise(&mut self, number: Value, length: Value, advice: Value) -> Reply {
        let (_, opening) = self.usable(number)?;
        require(!self.node(opening.node).is_pipe(), Errno::NotSeekable)?;
        require(!self.is_negative(length)? && (0..=5).contains(&self.int(advice)?), Errno::Invalid)?;
        SUCCESS
    }
}
