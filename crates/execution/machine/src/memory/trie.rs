//! A map from numbers that is copied in constant time, and searched in one step for each six bits of its keys.
//!
//! `imbl`'s maps take ten times as long to search, and each access that misses its view searches two.

use std::ops::Range;

use triomphe::Arc;

const BITS: u32 = 6;
const WAYS: usize = 1 << BITS;

type Children<T> = [Option<Node<T>>; WAYS];

#[derive(Clone, Debug)]
enum Node<T> {
    Inner(Arc<Children<T>>),
    Leaf(Arc<Leaf<T>>),
}

/// It has room only for the values that are present, since few of a program's blocks live long.
#[derive(Clone, Debug)]
struct Leaf<T> {
    present: u64,
    values: Vec<T>,
}

#[derive(Clone, Debug)]
pub(crate) struct Trie<T> {
    root: Option<Node<T>>,
    /// How many low bits of a key are left to the nodes below the root.
    shift: u32,
    /// The last key that was inserted. Its leaf stays even if it is empty, since the next is likely to go there.
    newest: u64,
}

#[inline(always)]
fn way(key: u64, shift: u32) -> usize {
    (key >> shift) as usize % WAYS
}

impl<T> Default for Trie<T> {
    fn default() -> Self {
        Self { root: None, shift: 0, newest: 0 }
    }
}

impl<T> Leaf<T> {
    /// Where a key's value is, or would go.
    #[inline(always)]
    fn find(&self, key: u64) -> Result<usize, usize> {
        let bit = 1 << way(key, 0);
        let index = (self.present & (bit - 1)).count_ones() as usize;
        if self.present & bit != 0 { Ok(index) } else { Err(index) }
    }

    #[inline(always)]
    fn get(&self, key: u64) -> Option<&T> {
        self.values.get(self.find(key).ok()?)
    }

    #[inline(always)]
    fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        self.find(key).ok().map(|index| &mut self.values[index])
    }

    fn is_wasteful(&self) -> bool {
        self.values.len() <= self.values.capacity() / 8
    }
}

impl<T: Clone> Trie<T> {
    #[inline(always)]
    fn covers(&self, key: u64) -> bool {
        key >> self.shift < WAYS as u64
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<&T> {
        let (mut node, mut shift) = (self.root.as_ref().filter(|_| self.covers(key))?, self.shift);
        loop {
            match node {
                Node::Inner(children) => (node, shift) = (children[way(key, shift)].as_ref()?, shift - BITS),
                Node::Leaf(leaf) => return leaf.get(key),
            }
        }
    }

    /// A value that no copy of the map shares.
    #[inline]
    pub fn get_unshared(&mut self, key: u64) -> Option<&mut T> {
        let (is_covered, mut shift) = (self.covers(key), self.shift);
        let mut node = self.root.as_mut().filter(|_| is_covered)?;
        loop {
            match node {
                Node::Inner(children) => {
                    (node, shift) = (Arc::get_mut(children)?[way(key, shift)].as_mut()?, shift - BITS);
                }
                Node::Leaf(leaf) => return Arc::get_mut(leaf)?.get_mut(key),
            }
        }
    }

    #[inline]
    fn leaf_mut(&mut self, key: u64) -> Option<&mut Leaf<T>> {
        let (is_covered, mut shift) = (self.covers(key), self.shift);
        let mut node = self.root.as_mut().filter(|_| is_covered)?;
        loop {
            match node {
                Node::Inner(children) => {
                    (node, shift) = (Arc::make_mut(children)[way(key, shift)].as_mut()?, shift - BITS);
                }
                Node::Leaf(leaf) => return Some(Arc::make_mut(leaf)),
            }
        }
    }

    #[inline]
    pub fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        self.leaf_mut(key)?.get_mut(key)
    }

    fn grow(&mut self) {
        self.shift += BITS;
        if let Some(old) = self.root.take() {
            let mut children = [const { None }; WAYS];
            children[0] = Some(old);
            self.root = Some(Node::Inner(Arc::new(children)));
        }
    }

    /// Gives the value its place, instead of any other.
    #[inline]
    pub fn insert(&mut self, key: u64, value: T) -> &mut T {
        let previous = std::mem::replace(&mut self.newest, key);
        if previous >> BITS != key >> BITS {
            self.tidy(previous);
        }
        while !self.covers(key) {
            self.grow();
        }
        let (mut place, mut shift) = (&mut self.root, self.shift);
        let leaf = loop {
            match place.get_or_insert_with(|| Node::empty(shift)) {
                Node::Inner(children) => {
                    (place, shift) = (&mut Arc::make_mut(children)[way(key, shift)], shift - BITS);
                }
                Node::Leaf(leaf) => break Arc::make_mut(leaf),
            }
        };
        let found = leaf.find(key);
        match found {
            Ok(index) => leaf.values[index] = value,
            Err(index) => leaf.values.insert(index, value),
        }
        leaf.present |= 1 << way(key, 0);
        &mut leaf.values[found.unwrap_or_else(|index| index)]
    }

    #[inline]
    pub fn remove(&mut self, key: u64) -> Option<T> {
        let is_newest = key >> BITS == self.newest >> BITS;
        let leaf = self.leaf_mut(key)?;
        let value = leaf.values.remove(leaf.find(key).ok()?);
        leaf.present &= !(1 << way(key, 0));
        if !is_newest && leaf.is_wasteful() {
            self.tidy(key);
        }
        Some(value)
    }

    /// Frees the room that the nodes on the way to a key do not need.
    fn tidy(&mut self, key: u64) {
        if self.covers(key) {
            Node::tidy(&mut self.root, key, self.shift);
        }
    }

    /// Visits the keys of a range in order.
    pub fn for_each<'t>(&'t self, keys: Range<u64>, mut visit: impl FnMut(u64, &'t T)) {
        if let Some(root) = &self.root {
            root.for_each(0, self.shift, &keys, &mut visit);
        }
    }

    /// Whether `holds` is true of each key that either map has, taken in order. It passes over what they share.
    pub fn all_unshared(&self, other: &Self, mut holds: impl FnMut(u64, [Option<&T>; 2]) -> bool) -> bool {
        let shift = self.shift.max(other.shift);
        let [ours, theirs] = [self, other].map(|trie| {
            let mut trie = trie.clone();
            while trie.shift < shift {
                trie.grow();
            }
            trie.root
        });
        Node::all_unshared([ours.as_ref(), theirs.as_ref()], 0, shift, &mut holds)
    }
}

impl<T: Clone> Node<T> {
    #[cold]
    fn empty(shift: u32) -> Self {
        match shift {
            0 => Self::Leaf(Arc::new(Leaf { present: 0, values: Vec::new() })),
            _ => Self::Inner(Arc::new([const { None }; WAYS])),
        }
    }

    fn tidy(place: &mut Option<Self>, key: u64, shift: u32) {
        let is_empty = match place {
            Some(Self::Leaf(leaf)) => {
                if let Some(leaf) = Arc::get_mut(leaf).filter(|leaf| leaf.is_wasteful()) {
                    leaf.values.shrink_to_fit();
                }
                leaf.present == 0
            }
            Some(Self::Inner(children)) => {
                let children = Arc::make_mut(children);
                Self::tidy(&mut children[way(key, shift)], key, shift - BITS);
                children[way(key, shift)].is_none() && children.iter().all(Option::is_none)
            }
            None => false,
        };
        place.take_if(|_| is_empty);
    }

    fn for_each<'t>(&'t self, first: u64, shift: u32, keys: &Range<u64>, visit: &mut impl FnMut(u64, &'t T)) {
        match self {
            Self::Leaf(leaf) => {
                let own = ones(leaf.present).map(|way| first + way).zip(&leaf.values);
                own.filter(|(key, _)| keys.contains(key)).for_each(|(key, value)| visit(key, value));
            }
            Self::Inner(children) => {
                for (way, child) in (0..).zip(children.iter()) {
                    let first = first + (way << shift);
                    if let Some(child) = child
                        && first < keys.end
                        && first + (1 << shift) > keys.start
                    {
                        child.for_each(first, shift - BITS, keys, visit);
                    }
                }
            }
        }
    }

    fn all_unshared(
        pair: [Option<&Self>; 2],
        first: u64,
        shift: u32,
        holds: &mut impl FnMut(u64, [Option<&T>; 2]) -> bool,
    ) -> bool {
        match pair {
            [None, None] => true,
            [Some(Self::Leaf(ours)), Some(Self::Leaf(theirs))] if Arc::ptr_eq(ours, theirs) => true,
            [Some(Self::Inner(ours)), Some(Self::Inner(theirs))] if Arc::ptr_eq(ours, theirs) => true,
            _ if shift == 0 => {
                let leaves = pair.map(|node| if let Self::Leaf(leaf) = node? { Some(leaf) } else { None });
                let present = leaves.iter().flatten().fold(0, |all, leaf| all | leaf.present);
                ones(present).all(|way| holds(first + way, leaves.map(|leaf| leaf?.get(way))))
            }
            _ => (0..WAYS).all(|way| {
                let children =
                    pair.map(|node| if let Self::Inner(all) = node? { all[way].as_ref() } else { None });
                Self::all_unshared(children, first + ((way as u64) << shift), shift - BITS, holds)
            }),
        }
    }
}

/// The positions of the bits that are set.
fn ones(bits: u64) -> impl Iterator<Item = u64> {
    let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros().into())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn copies_of_a_trie_agree_with_copies_of_a_tree() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..40 {
            let (mut maps, far) = (vec![(Trie::default(), BTreeMap::new())], 1 << rng.u32(6..52));
            for value in 0..600 {
                let (key, count) = (rng.u64(..100) + far * rng.u64(..8).saturating_sub(5), maps.len());
                let (trie, tree) = &mut maps[rng.usize(..count)];
                match rng.u32(..40) {
                    0 => {
                        let copy = (trie.clone(), tree.clone());
                        maps.push(copy);
                    }
                    1..15 => _ = tree.insert(key, *trie.insert(key, value)),
                    15..35 => assert_eq!(trie.remove(key), tree.remove(&key)),
                    35..38 => {
                        trie.get_mut(key).into_iter().chain(tree.get_mut(&key)).for_each(|it| *it = value)
                    }
                    _ => {
                        if let Some(own) = trie.get_unshared(key) {
                            *own = value;
                            assert!(tree.insert(key, value).is_some());
                        }
                    }
                }
            }
            for (trie, tree) in &maps {
                let (keys, mut found) = (rng.u64(..50)..far + 50, Vec::new());
                trie.for_each(keys.clone(), |key, value| found.push((key, *value)));
                assert!(found.into_iter().eq(tree.range(keys).map(|(key, value)| (*key, *value))));
                assert!(tree.iter().all(|(key, value)| trie.get(*key) == Some(value)));

                let mut patched = maps[0].1.clone();
                trie.all_unshared(&maps[0].0, |key, [ours, theirs]| {
                    assert_eq!(patched.remove(&key).as_ref(), theirs);
                    patched.extend(ours.map(|value| (key, *value)));
                    true
                });
                assert_eq!(&patched, tree);
            }
        }
    }
}
