//! Whether a run that gets to the start of an inlined function or of a statement is really running it.
//!
//! An optimiser moves instructions above the branch that guarded them, but never a call, a store or a branch.
//! GCC also merges the equal ends of two ways, and credits them to one; LLVM credits them to neither.

use std::ops::Range;
use std::rc::Rc;

use super::code::Code;
use super::instruction::{Flow, Instruction};
use super::listing::{Approach, Listing};
use super::merging::is_shared;
use super::{Coverage, Doubt, folding, outline};
use crate::debug::{Compiler, Instance};

/// A call, as far as every copy of some code must make it alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Call {
    pub callee: u64,
    /// Its first argument, if that is a constant.
    pub argument: Option<u64>,
    /// Whether all copies pass the same.
    pub is_fixed: bool,
}

impl Call {
    pub fn may_be(self, code: &Code, host: &Listing, instruction: &Instruction) -> bool {
        let differs = |own| code.first_argument(host, instruction.address).is_some_and(|other| other != own);
        host.callee(instruction) == Some(Some(self.callee))
            && !(self.is_fixed && self.argument.is_some_and(differs))
    }
}

/// Code that the debug information credits to a place.
pub(super) struct Attributed<'a> {
    pub code: &'a Code<'a>,
    pub ranges: &'a [Range<u64>],
    /// Whether it has too much structure to be the end of two ways, if it has a branch.
    pub is_function: bool,
}

impl Attributed<'_> {
    pub fn holds(&self, instruction: &Instruction) -> bool {
        self.ranges.iter().any(|range| range.contains(&instruction.address))
    }

    /// Adds an address at which it is said to start. Gives whether a run of it is sure to pass there.
    pub fn add_start(&self, coverage: &mut Coverage, start: u64, is_marked: bool) -> bool {
        let doubt = self.folding(start).or_else(|| self.movement(start, is_marked));
        let is_placed = is_marked || doubt != Some(Doubt::Moved);
        coverage.add(start, doubt);
        is_placed
    }

    /// Adds its calls and stores, for the runs that no start is sure to catch.
    pub fn add_effects(&self, coverage: &mut Coverage) {
        for range in self.ranges {
            let Some(listing) = self.code.listing(range.start).filter(|it| self.code.is_optimised(it.entry))
            else {
                continue;
            };
            let is_own = |it: &&Instruction| {
                self.is_effect(&listing, it)
                    && (!it.stores || self.has_exact_stores(it.address))
                    && !is_shared(self.code, &listing, it.address)
            };
            // Two copies that lie next to each other have one range.
            if self.folding(range.start).is_none() {
                coverage.inside.extend(listing.within(range).iter().filter(is_own).map(|it| it.address));
            }
        }
    }

    /// The call that is sure to follow a start, and that no copy of the same code can do without, with its address.
    pub fn first_call(&self, start: u64) -> Option<(u64, Call)> {
        let listing = self.code.listing(start)?;
        let call = listing.run_from(start).find(|it| self.code.is_effectful_call(&listing, it))?;
        let callee = listing.callee(call).filter(|_| self.holds(call) && !call.is_conditional)??;
        // A copy may have a constant where the function has a parameter.
        let is_general = |instance: &Instance| {
            let function = self.code.functions.function_of(instance);
            function.has_types && function.signature.parameters == 0
                || !instance.is_inlined && self.code.is_original(instance.entry)
        };
        let is_fixed = self.code.functions.around(call.address).all(is_general);
        let argument = self.code.first_argument(&listing, call.address);
        Some((call.address, Call { callee, argument, is_fixed }))
    }

    /// The first call or store of its own after each start. `None` if a start neither leads to one nor follows one.
    pub fn first_effects(&self, starts: &[u64]) -> Option<Vec<(Rc<Listing>, Instruction)>> {
        let effect = |start| {
            let listing = self.code.listing(start)?;
            let first = listing.run_from(start).find(|it| self.holds(it) && self.is_effect(&listing, it))?;
            Some((Rc::clone(&listing), first.clone()))
        };
        let effects: Vec<_> = starts.iter().filter_map(|&start| effect(start)).collect();
        let after = || effects.iter().flat_map(|(listing, effect)| listing.run_from(effect.address));
        let follows = |start| after().any(|it| it.address == start);
        starts.iter().all(|&start| effect(start).is_some() || follows(start)).then_some(effects)
    }

    /// Adds the other stores that a run may make in place of one of its own. A way on which a store is overwritten
    /// may have been given a copy without it, unless the variable is volatile. Then two can only be merged.
    pub fn add_overwriting(&self, coverage: &mut Coverage, listing: &Listing, store: &Instruction) {
        let is_volatile = store.mention.is_some_and(|it| self.code.functions.variables.is_volatile(it));
        let is_merged = |other: &Instruction| {
            let differs = other.stored.zip(store.stored).is_some_and(|(one, two)| one != two);
            self.code.image.line_at(other.address).is_none()
                || !differs && is_shared(self.code, listing, other.address)
        };
        let runs = coverage.starts.iter().flat_map(|&start| {
            listing.run_from(start).take_while(move |it| {
                it.address == start || self.code.graph(listing).ways_into(it.address).len() == 1
            })
        });
        let own: Vec<_> = runs.filter(|it| self.holds(it)).map(|it| it.address).collect();
        for other in listing.instructions.iter().filter(|it| it.stores && !own.contains(&it.address)) {
            if other.mention == store.mention && (!is_volatile || self.holds(other) || is_merged(other)) {
                coverage.doubtful.entry(other.address).or_insert(Doubt::Overwritten);
            }
        }
    }

    /// The addresses of its instructions that have a choice.
    pub fn branches(&self) -> impl Iterator<Item = u64> {
        self.ranges.iter().flat_map(|range| {
            let listing = self.code.listing(range.start);
            let own = listing.iter().flat_map(|listing| listing.within(range));
            Vec::from_iter(own.filter(|it| it.has_choice()).map(|it| it.address))
        })
    }

    pub fn folding(&self, address: u64) -> Option<Doubt> {
        let (code, unit) = (self.code, self.code.unit_at(address));
        let inlined = code.functions.around(address).skip(1).map(|copy| code.functions.function_of(copy));
        // A mark at the end of a copy has the address of what follows.
        let marked = code.statements_at(address).filter_map(|it| code.functions.defining(unit?, it.position));
        folding::twin_of_body(code, address, &|_| false)
            .or_else(|| inlined.chain(marked).find_map(|function| folding::lost_twin(code, function)))
            .map(Doubt::Folded)
    }

    fn movement(&self, start: u64, is_marked: bool) -> Option<Doubt> {
        if !self.code.is_optimised(start) {
            return None;
        }
        let Some(listing) = self.code.listing(start) else { return Some(Doubt::Moved) };
        let is_joined = || matches!(self.code.graph(&listing).approach(start), Approach::Join(_));
        let is_anchor = |it: &Instruction| match self.is_effect(&listing, it) {
            true if it.stores => self.has_exact_stores(it.address) || is_marked && !is_joined(),
            true => true,
            false => it.is_conditional && it.flow != Flow::Next,
        };
        let stop = listing.run_from(start).find(|it| {
            self.holds(it) && is_anchor(it) || it.is_conditional || self.code.is_effectful_call(&listing, it)
        });
        let anchor = stop.filter(|it| self.holds(it) && is_anchor(it));
        if anchor.is_some_and(|it| {
            it.is_conditional && outline::may_be_joined_test(self.code, &listing, it.address)
        }) {
            return Some(Doubt::Moved);
        }
        let has_branch = || self.branches().next().is_some();
        let is_its_own = |it: &Instruction| {
            !is_shared(self.code, &listing, it.address) || self.is_function && has_branch()
        };
        if anchor.is_some_and(is_its_own) || is_marked && self.is_marker_in_place(&listing, start) {
            None
        } else {
            Some(if anchor.is_some() { Doubt::Merged } else { Doubt::Moved })
        }
    }

    /// A marker stays in its block. But at the end of one it has the address of the next, and a whole block may
    /// be put before the branch that guarded it.
    fn is_marker_in_place(&self, listing: &Listing, start: u64) -> bool {
        let graph = self.code.graph(listing);
        let is_entered_once = |address| address == listing.entry || graph.ways_into(address).len() == 1;
        let mut block = listing.run_from(start).take_while(|it| is_entered_once(it.address));
        is_entered_once(start)
            && self.code.statements_at(start).next().is_some()
            && !is_shared(self.code, listing, start)
            && block.find(|it| it.is_conditional || it.flow != Flow::Next).is_none_or(|it| !it.is_conditional)
    }

    /// At every level, GCC may make one store of two, and credit it to either or to a neighbour.
    fn has_exact_stores(&self, address: u64) -> bool {
        self.code.build_at(address).compiler == Compiler::Llvm
    }

    fn is_effect(&self, listing: &Listing, instruction: &Instruction) -> bool {
        let is_effect = instruction.stores
            || instruction.flow == Flow::Trap
            || self.code.is_effectful_call(listing, instruction);
        is_effect && !instruction.is_conditional
    }
}
