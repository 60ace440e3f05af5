//! Addresses for the bases that one run looks at, such that the premises hold between them all.

use std::collections::BTreeMap;
use std::ops::DerefMut;

use surely_solver::{Premises, draw};
use surely_term::{Domain, Var};

use super::Choice;
use crate::{Base, RegionKind, World};

/// An address is seldom refused twice, unless no room is left.
const MOST_TRIES: usize = 64;

#[derive(Default)]
pub(super) struct Layout {
    /// By their addresses. There may be very many, so they are kept apart whether or not they are live, which is all
    /// that a premise between two blocks can ask.
    blocks: BTreeMap<u64, Base>,
    others: Vec<(u64, Base)>,
}

impl Layout {
    fn has_block_in(&self, world: &World, start: u64, extent: u64) -> bool {
        let last = self.blocks.range(..start.saturating_add(extent.max(1))).next_back();
        last.is_some_and(|(&address, &block)| address + world.bases.placement(block).extent.max(1) > start)
    }
}

/// Finds an address for a base, and adds it to the layout. That is not held while `value_of` may place other bases.
pub(super) fn place<L: DerefMut<Target = Layout>>(
    world: &World,
    layout: impl Fn() -> L,
    base: Base,
    given: Option<u64>,
    choice: Choice,
    value_of: &dyn Fn(Var) -> u64,
) -> Option<u64> {
    let (terms, bases, placement) = (&world.terms, &world.bases, world.bases.placement(base));
    let variable = |base| terms.as_var(bases.term(base));
    let address_of = |base| variable(base).map_or(bases.placement(base).typical, value_of);
    let (own, is_block) = (variable(base)?, placement.kind == RegionKind::Block);
    let tie = bases.tie(base).map(|tie| (address_of(tie.anchor), tie));
    let mut neighbours = layout().others.clone();
    // No real run may have the distance that two mappings would get here.
    let is_mapping = |base| bases.outline(base).kind == RegionKind::Mapping;
    if is_mapping(base) && neighbours.iter().any(|&(_, other)| is_mapping(other)) {
        return None;
    }
    if !is_block {
        neighbours.extend(layout().blocks.iter().map(|(&address, &block)| (address, block)));
    }

    let (mut window, mut like_typical) = (placement.window, None);
    for &(address, other) in &neighbours {
        let theirs = bases.placement(other);
        if theirs.is_below(placement) {
            window.low = window.low.max(address + theirs.extent);
        } else if placement.is_below(theirs) {
            window.high = window.high.min(address.saturating_sub(placement.extent));
        }
        let is_near =
            placement.cluster.as_ref().zip(theirs.cluster.as_ref()).is_some_and(|(a, b)| a.id == b.id);
        if is_near || tie.is_some_and(|(_, tie)| tie.anchor == other) {
            like_typical = Some(address.wrapping_add(placement.typical).wrapping_sub(theirs.typical));
        }
    }
    if let Some((anchor, tie)) = tie {
        window.low = window.low.max(anchor.wrapping_add_signed(*tie.distance.start()));
        window.high = window.high.min(anchor.wrapping_add_signed(*tie.distance.end()));
    }
    let unit = 1 << window.alignment;
    let window = Domain { low: window.low.next_multiple_of(unit), high: window.high / unit * unit, ..window };

    let mut rng = choice.rng(base);
    let first = match choice {
        Choice::Typical => like_typical.or(Some(placement.typical)),
        _ => like_typical.filter(|_| tie.is_none()),
    };
    // A premise that a draw breaks is likelier to hold nearer to the low end, where the typical addresses are.
    let drawn = (0..MOST_TRIES).filter(|_| window.low <= window.high).map(|turn| {
        let high = window.low + ((window.high - window.low) >> turn.saturating_sub(MOST_TRIES / 2));
        draw(&mut rng, Domain { high, ..window })
    });
    let premises: Vec<_> =
        neighbours.iter().filter_map(|&(_, it)| bases.between(variable(it)?, own)).collect();
    let fits = |&address: &u64| {
        let lookup = |variable| if variable == own { address } else { value_of(variable) };
        placement.window.contains(address)
            && premises.iter().all(|&premise| terms.evaluate(premise, &lookup) == 1)
            && !(is_block && layout().has_block_in(world, address, placement.extent))
    };
    let count = |layout: L| layout.others.len() + layout.blocks.len();
    let before = count(layout());
    let address = given.into_iter().chain(first).chain(drawn).find(fits)?;
    // A size that depends on an address has had another base placed meanwhile, which these premises leave out.
    (count(layout()) == before).then_some(())?;
    match is_block {
        true => _ = layout().blocks.insert(address, base),
        false => layout().others.push((address, base)),
    }
    Some(address)
}
