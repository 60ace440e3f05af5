//! Calls that copy from one file to another within the kernel.

use surely_machine::Value;

use super::contents::MOST_WRITTEN;
use super::{Errno, Failure, Reply, SUCCESS, require};
use crate::task::{Task, unsupported};
use crate::vfs::{Data, Kind, Opening, flag};

/// The magic numbers of ext4 and tmpfs, whose files never share blocks.
const WITHOUT_CLONES: [u64; 2] = [0xef53, 0x0102_1994];

/// An open regular file.
struct End {
    number: u32,
    opening: Opening,
    data: Data,
}

impl Task<'_, '_> {
    fn ends(&mut self, from: Value, to: Value) -> Result<[End; 2], Failure> {
        let ends = [self.settled(from)?, self.settled(to)?];
        let kinds = ends.each_ref().map(|(_, opening)| self.node(opening.node).kind);
        require(!kinds.iter().any(|kind| matches!(kind, Kind::Folder(_))), Errno::IsFolder)?;
        let [Kind::File(source), Kind::File(target)] = kinds else { return Err(Errno::Invalid.into()) };
        let [(from, reading), (to, writing)] = ends;
        require(
            reading.can_read() && writing.can_write() && !writing.has(flag::APPEND),
            Errno::BadDescriptor,
        )?;
        if reading.node == writing.node || matches!(source, Data::Fixed(_)) {
            return unsupported("copying within a file, or from one of the kernel's,");
        }
        Ok([
            End { number: from, opening: reading, data: source },
            End { number: to, opening: writing, data: target },
        ])
    }

    fn share_a_device(&self, ends: [&Opening; 2]) -> bool {
        self.node(ends[0].node).device == self.node(ends[1].node).device
    }

    /// Whether the kernel or the file system is one that has a feature.
    fn has_by_luck(&mut self, feature: &'static str) -> Result<bool, Failure> {
        Ok(self.machine.decide(self.engine, self.chance().of_kernel(feature, &[], 1, 1))?)
    }

    pub(super) fn copy_file_range(
        &mut self,
        [from, from_offset, to, to_offset, most, flags]: [Value; 6],
    ) -> Reply {
        if !self.is_null(from_offset)? || !self.is_null(to_offset)? || self.int(flags)? != 0 {
            return unsupported("`copy_file_range` with offsets or flags");
        }
        let [from, to] = self.ends(from, to)?;
        let is_possible = self.share_a_device([&from.opening, &to.opening]) || self.has_by_luck("copies")?;
        require(is_possible, Errno::CrossDevice)?;
        let size = self.exact_size(self.size_of(&from.data)?)?;
        let start = self.at_most(from.opening.position, size)?;
        let length = self.at_most(most, size - start)?;
        let length @ 1.. = self.shorten("write", length)? else { return SUCCESS };
        let bytes = self.bytes_of(from.opening.node, &from.data, start..start + length)?;
        let offset = self.at_most(to.opening.position, MOST_WRITTEN)?;
        self.overwrite(to.opening.node, &to.data, offset, bytes)?;
        self.mark_read_through(&from.opening);
        for (end, position) in [(from, start + length), (to, offset + length)] {
            self.process.shape.descriptors.change(end.number, |it| it.position = Value::Number(position));
        }
        Ok(Value::Number(length))
    }

    /// `FICLONE`.
    pub(super) fn clone_file(&mut self, from: Value, to: Value) -> Reply {
        let (source, target) = (self.settled(from)?.1, self.settled(to)?.1);
        require(self.share_a_device([&source, &target]), Errno::CrossDevice)?;
        let [from, to] = self.ends(from, to)?;
        let may_clone = !WITHOUT_CLONES.contains(&(self.volume(target.node)?.f_type as u64));
        require(may_clone && self.has_by_luck("clones")?, Errno::NotSupported)?;
        if to.data != Data::Written(0) {
            return unsupported("cloning onto a file that is not empty");
        }
        let bytes = self.first_bytes(source.node, &from.data, u64::MAX)?;
        self.replace_contents(target.node, bytes)?;
        SUCCESS
    }
}
