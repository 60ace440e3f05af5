//! libgcc's 64-bit division on ARMv7, whose real code forks on each bit of the quotient.

use surely_ir::BinaryOp;
use surely_machine::Stop;

use crate::guest::Guest;
use crate::guest::stack::forget_dead_stack;

/// `u64 __udivmoddi4(u64 dividend, u64 divisor, u64 *remainder)`
pub fn long_division(guest: &mut Guest) -> Result<(), Stop> {
    let (world, registers) = (guest.world, &guest.linux.registers);
    let [dividend, divisor] = [0, 2].map(|first| {
        let [low, high] = [first, first + 1].map(|index| guest.machine.get(registers.arguments[index]));
        world.concat(high, low, 32, 64)
    });
    let is_known = dividend.as_number().and(divisor.as_number()).is_some();
    if is_known || guest.is_zero_wide(divisor)? {
        guest.machine.pass_hook();
        return Ok(());
    }
    let (back, place) = (guest.return_address()?, guest.argument(4)?);
    if !guest.is_null(place)? {
        let remainder = world.binary(BinaryOp::Remainder, 64, dividend, divisor);
        guest.store(place, 8, remainder)?;
    }
    forget_dead_stack(guest)?;
    registers.scratch.forget(guest.machine);
    let quotient = world.binary(BinaryOp::Divide, 64, dividend, divisor);
    guest.machine.set(registers.arguments[1], world.extract(quotient, 32, 32));
    guest.machine.set(registers.result, world.extract(quotient, 0, 32));
    guest.skip_call(back);
    Ok(())
}
