//! Code that is being written, and its labels.

/// Code that seldom runs goes behind the rest, where it takes no room in the host's caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::jit) enum Section {
    #[default]
    Hot,
    Cold,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::jit) struct Label(u32);

type Position = (Section, u32);

#[derive(Default)]
pub(in crate::jit) struct Buffer {
    /// The one that is being written.
    pub section: Section,
    sections: [Vec<u8>; 2],
    labels: Vec<Option<Position>>,
    jumps: Vec<(Position, Label)>,
}

impl Buffer {
    #[inline]
    pub(super) fn put(&mut self, bytes: &[u8]) {
        self.sections[self.section as usize].extend_from_slice(bytes);
    }

    fn position(&self) -> Position {
        (self.section, self.sections[self.section as usize].len() as u32)
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub(super) fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.position());
    }

    /// Writes a jump that lacks its distance.
    pub(super) fn put_jump(&mut self, bytes: &[u8], label: Label) {
        self.jumps.push((self.position(), label));
        self.put(bytes);
    }

    fn offset_at(&self, (section, offset): Position) -> usize {
        offset as usize + if section == Section::Cold { self.sections[0].len() } else { 0 }
    }

    /// Where a label is in the finished code.
    pub fn offset(&self, label: Label) -> usize {
        self.offset_at(self.labels[label.0 as usize].expect("every label that is used is bound"))
    }

    pub(super) fn link(&self, patch: fn(&mut [u8], i32)) -> Vec<u8> {
        let mut code = self.sections.concat();
        for &(position, label) in &self.jumps {
            let from = self.offset_at(position);
            patch(&mut code[from..], self.offset(label) as i32 - from as i32);
        }
        code
    }
}
