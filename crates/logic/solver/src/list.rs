//! A persistent stack, which unlike a derived one is dropped without recursion.

use std::sync::Arc;

/// A stack whose clones share their older items.
pub(crate) struct List<T>(Option<Arc<Cell<T>>>);

struct Cell<T> {
    item: T,
    rest: List<T>,
}

impl<T> List<T> {
    pub fn push(&mut self, item: T) {
        let rest = std::mem::take(self);
        self.0 = Some(Arc::new(Cell { item, rest }));
    }

    /// The newest item and the others.
    pub fn split(&self) -> Option<(&T, &Self)> {
        self.0.as_deref().map(|cell| (&cell.item, &cell.rest))
    }

    /// The items, newest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.split(), |(_, rest)| rest.split()).map(|(item, _)| item)
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Drop for List<T> {
    fn drop(&mut self) {
        while let Some(mut cell) = self.0.take().and_then(Arc::into_inner) {
            self.0 = cell.rest.0.take();
        }
    }
}
