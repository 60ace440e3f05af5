//! Blocks that an earlier world has lifted, for another on the same processor and the same files.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use surely_ir::{Block, Mode};

use crate::File;

/// The blocks of files, which outlive their world.
#[derive(Default)]
pub struct EarlierBlocks {
    /// By where in our own memory the code was that they were lifted from, and its length.
    blocks: FxHashMap<(usize, usize, Mode), Block>,
    /// They keep other code from coming to those places.
    files: Vec<Arc<File>>,
}

impl EarlierBlocks {
    /// Each block comes with the id of one of the `files`, and the offsets of the code that it was lifted from.
    pub(super) fn new(
        files: Vec<Arc<File>>,
        blocks: impl Iterator<Item = (usize, Range<u64>, Mode, Block)>,
    ) -> Self {
        let mut earlier = Self { blocks: FxHashMap::default(), files };
        earlier.blocks.reserve(blocks.size_hint().1.unwrap_or(0));
        for (id, offsets, mode, block) in blocks {
            let code = &earlier.files[id].contents()[offsets.start as usize..offsets.end as usize];
            earlier.blocks.insert((code.as_ptr().addr(), code.len(), mode), block);
        }
        earlier
    }

    /// The block at the start of `code`, unless it runs past a place before which it must now end.
    pub(super) fn get(&self, code: &[u8], mode: Mode, ends_before: impl Fn(u64) -> bool) -> Option<Block> {
        let block = self.blocks.get(&(code.as_ptr().addr(), code.len(), mode))?;
        (!block.instructions[1..].iter().any(|it| ends_before(it.distance.into()))).then(|| block.clone())
    }
}
