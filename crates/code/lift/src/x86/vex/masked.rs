//! Accesses that a mask limits to some elements. The others must not fault, so they are sent elsewhere.

use surely_ir::Width;

use super::Vex;
use crate::graph::Value;
use crate::pcode::{Result, Unsupported, require};

impl Vex<'_, '_> {
    /// The address of each element of the operand.
    fn element_addresses(&mut self, width: Width) -> Result<Vec<Value>> {
        let first = self.address(self.addressing()?);
        let offsets = (0..self.size().into()).step_by((width / 8).into());
        Ok(offsets.map(|offset| self.code.graph.offset(first, offset)).collect())
    }

    /// Each value, where the inactive are replaced by an active one, or by `spare` if there is none.
    fn only_active(&mut self, is_active: &[Value], values: &[Value], spare: Value) -> Vec<Value> {
        let (graph, pairs) = (&mut self.code.graph, is_active.iter().zip(values));
        let spare =
            pairs.clone().fold(spare, |spare, (is_active, value)| graph.select(*is_active, *value, spare));
        pairs.map(|(is_active, value)| graph.select(*is_active, *value, spare)).collect()
    }

    /// The active elements from memory, and the others from `old`.
    fn load_active(
        &mut self,
        width: Width,
        is_active: &[Value],
        addresses: &[Value],
        old: &[Value],
    ) -> Result {
        // No instruction of this kind is shorter than four bytes, and more code follows it.
        let code = self.code.graph.here(self.end - 4);
        let addresses = self.only_active(is_active, addresses, code);
        let graph = &mut self.code.graph;
        let load = |at: usize| {
            let loaded = graph.load(addresses[at], width / 8);
            graph.select(is_active[at], loaded, old[at])
        };
        let elements: Vec<_> = (0..addresses.len()).map(load).collect();
        self.set_elements(width, &elements)
    }

    pub fn load_masked(&mut self, width: Width) -> Result {
        let (addresses, is_active) =
            (self.element_addresses(width)?, self.signs(self.extra(), width, self.count(width)));
        self.load_active(width, &is_active, &addresses, &[Value::ZERO; 8])
    }

    pub fn store_masked(&mut self, width: Width) -> Result {
        let (addresses, count) = (self.element_addresses(width)?, self.count(width));
        let (is_active, elements) =
            (self.signs(self.extra(), width, count), self.elements_of(self.encoding.register, width, count));
        let graph = &mut self.code.graph;
        let any = is_active.iter().fold(Value::ZERO, |any, is_active| graph.or(any, *is_active));
        let none = graph.not(any);
        graph.leave_if(none, self.end);
        self.code.options.leaves = true;
        let [addresses, elements] =
            [addresses, elements].map(|all| self.only_active(&is_active, &all, all[0]));
        for (address, element) in addresses.into_iter().zip(elements) {
            self.code.graph.store(address, width / 8, element);
        }
        Ok(())
    }

    pub fn gather(&mut self, width: Width, index_width: Width) -> Result {
        let (addressing, target, mask) = (self.addressing()?, self.encoding.register, self.extra());
        let (indices, _) = addressing.index.ok_or(Unsupported)?;
        require(target != mask && target != indices && mask != indices)?;
        let (count, address_width) = (self.count(width.max(index_width)), self.cpu.layout.width);
        let indices = self.elements_of(indices, index_width, count).into_iter();
        let address = |index| {
            let index = self.code.graph.sign_extend(index, index_width, 64);
            let index = self.code.graph.extract(index, 0, address_width);
            self.indexed(addressing, index)
        };
        let addresses: Vec<_> = indices.map(address).collect();
        let (is_active, old) = (self.signs(mask, width, count), self.elements_of(target, width, count));
        self.set_vector(mask, &[]);
        self.load_active(width, &is_active, &addresses, &old)
    }
}
