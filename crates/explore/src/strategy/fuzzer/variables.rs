//! Between an input's bytes and the values of its variables.

use rustc_hash::FxHashMap;
use surely_machine::{SearchedInput, Value, World};
use surely_solver::Model;
use surely_term::{Terms, Var};

pub(super) struct Variables {
    /// With their offsets, in order.
    bytes: Vec<(usize, Var)>,
    offsets: FxHashMap<Var, usize>,
    size: Option<Var>,
    /// The last values, in a model and by the index in `bytes`. Few change from one input to the next.
    model: Model,
    values: Vec<Option<u8>>,
}

impl Variables {
    /// Those of the size, and of the first `most` bytes that are free.
    pub fn new(world: &World, input: &dyn SearchedInput, sizes: usize, most: usize) -> Self {
        let variable = |value| if let Value::Term(term) = value { world.terms.as_var(term) } else { None };
        let free = (0..sizes).filter_map(|offset| Some((offset, variable(input.byte(world, offset))?)));
        let bytes: Vec<_> = free.take(most).collect();
        Self {
            offsets: bytes.iter().map(|&(offset, variable)| (variable, offset)).collect(),
            values: vec![None; bytes.len()],
            bytes,
            size: variable(input.size(world)),
            model: Model::default(),
        }
    }

    pub fn at(&self, offset: usize) -> Option<Var> {
        self.bytes.binary_search_by_key(&offset, |&(offset, _)| offset).ok().map(|index| self.bytes[index].1)
    }

    pub fn offset_of(&self, variable: Var) -> Option<usize> {
        self.offsets.get(&variable).copied()
    }

    /// The values of an input. Past its end, they are whatever they last were.
    pub fn model(&mut self, input: &[u8]) -> Model {
        for (&(offset, variable), value) in self.bytes.iter().zip(&mut self.values) {
            let Some(&byte) = input.get(offset) else { break };
            if value.replace(byte) != Some(byte) {
                self.model.set(variable, byte.into());
            }
        }
        self.model.extend(self.size.map(|size| (size, input.len() as u64)));
        self.model.clone()
    }

    /// The same as a list, with nothing past the end.
    pub fn values(&self, input: &[u8]) -> Vec<(Var, u64)> {
        let bytes = self.bytes.iter().map_while(|&(offset, it)| Some((it, u64::from(*input.get(offset)?))));
        bytes.chain(self.size.map(|size| (size, input.len() as u64))).collect()
    }

    /// An input with the values of a model.
    pub fn input(&self, terms: &Terms, model: &Model, mut input: Vec<u8>) -> Vec<u8> {
        input.resize(self.size.map_or(input.len(), |size| model.get(terms, size) as usize), 0);
        for &(offset, variable) in &self.bytes {
            let Some(byte) = input.get_mut(offset) else { break };
            *byte = model.get(terms, variable) as u8;
        }
        input
    }
}
