//! A model of `arc4random_uniform`.
//!
//! Some versions of glibc keep what a rejected round leaves over for the next, so that no round repeats another.

use surely_ir::BinaryOp;
use surely_machine::{Origin, Stop, Value};
use surely_model::Source;
use surely_term::Domain;

use crate::guest::{Guest, Operations};

/// Stands in for the function that is about to start, unless the bytes that it draws are pinned.
pub fn uniform_number(guest: &mut Guest) -> Result<(), Stop> {
    let world = guest.world;
    if world.stances.pin(Source::Random).is_some() {
        guest.machine.pass_hook();
        return Ok(());
    }
    let (bound, back) = (world.extract(guest.argument(0)?, 0, 32), guest.return_address()?);
    let draws = &mut guest.draws;
    let origin = Origin::number(Source::Random, "random.uniform").at(&[draws.count]);
    let number = match bound {
        Value::Number(bound) => world.draw(origin, 32, Domain { high: bound.max(1) - 1, ..Domain::full(32) }),
        // The high half of a product is below either factor, and uniform to within one part in 2^32.
        _ => world.binary(BinaryOp::MultiplyHigh, 64, world.draw_any(origin, 64), bound),
    };
    draws.count += 1;
    draws.settle();
    guest.finish_call(back, guest.as_int(world.extract(number, 0, 32)));
    Ok(())
}
