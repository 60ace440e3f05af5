//! The place at which a scan ends, as a unary number.

use surely_ir::mask;
use surely_machine::{Address, Stop, Value, World};
use surely_term::Node;

use crate::guest::{Guest, Operations, ZERO};

/// The result of the first ending whose condition holds, if the results are ascending numbers or addresses, or null.
/// It forks on whether that is null, as the caller is about to.
pub(super) fn unary_position(guest: &mut Guest, endings: &[(Value, Value)]) -> Result<Option<Value>, Stop> {
    let world = guest.world;
    let plain: Option<Vec<_>> =
        endings.iter().map(|&(ends, result)| Some((ends, result.as_address()?))).collect();
    if let Some(position) = plain.and_then(|cases| ascending(world, &cases)) {
        return Ok(Some(position));
    }
    let Some(results) =
        endings.iter().map(|&(_, result)| nullable(world, result)).collect::<Option<Vec<_>>>()
    else {
        return Ok(None);
    };
    // An ending with no address takes that of the one before. Once they are forked off, no run has it.
    let Some(mut last) = results.iter().find_map(|&(_, address)| address) else { return Ok(None) };
    let mut cases = Vec::new();
    for (&(ends, _), &(_, address)) in endings.iter().zip(&results) {
        last = address.unwrap_or(last);
        cases.push((ends, last));
    }
    let is_found = match &results[..] {
        [found @ .., (ZERO, _)] if found.iter().all(|&(is_found, _)| is_found == true.into()) => {
            let ends = endings[..found.len()].iter().map(|&(ends, _)| world.terms.not(world.term(ends, 1)));
            world.not(world.value(world.terms.all(ends)))
        }
        _ => {
            world.first(1, endings.iter().zip(&results).map(|(&(ends, _), &(is_found, _))| (ends, is_found)))
        }
    };
    Ok(if guest.decide(is_found)? { ascending(world, &cases) } else { Some(ZERO) })
}

fn ascending(world: &World, cases: &[(Value, Address)]) -> Option<Value> {
    let (_, first) = *cases.first()?;
    let distance = |to: Address| to.offset.wrapping_sub(first.offset) & mask(world.width);
    let case =
        |&(ends, to): &(Value, Address)| (to.base == first.base).then(|| (world.term(ends, 1), distance(to)));
    let cases = cases.iter().map(case).collect::<Option<Vec<_>>>()?;
    let is_ascending = cases.is_sorted_by_key(|&(_, distance)| distance);
    is_ascending
        .then(|| world.add(world.width, first, world.value(world.terms.first_of(world.width, &cases))))
}

/// The condition that a result is not null, and the one address that it then is.
fn nullable(world: &World, result: Value) -> Option<(Value, Option<Address>)> {
    match result {
        ZERO => Some((ZERO, None)),
        Value::Term(term) => {
            let Node::Ite { condition, then, otherwise } = *world.terms.node(term) else {
                // A choice between two numbers is made of their bits.
                let address = Value::Number(world.terms.range(term).high);
                let is_found = world.not_equal(world.width, result, 0);
                let is_choice = world.select(world.width, is_found, address, ZERO) == result;
                return is_choice.then_some((is_found, address.as_address()));
            };
            match [condition, then, otherwise].map(|term| world.value(term)) {
                [condition, address, ZERO] => Some((condition, Some(address.as_address()?))),
                [condition, ZERO, address] => Some((world.not(condition), Some(address.as_address()?))),
                _ => None,
            }
        }
        _ => Some((true.into(), Some(result.as_address()?))),
    }
}
