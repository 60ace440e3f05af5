//! libgcc's 64-bit division on ARMv7, whose real code forks on each bit of the quotient.

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};

use crate::task::Task;

impl Task<'_, '_> {
    /// `u64 __udivmoddi4(u64 dividend, u64 divisor, u64 *remainder)`
    pub fn long_division(&mut self) -> Result<(), Stop> {
        let (world, registers) = (self.world, &self.linux.registers);
        let [dividend, divisor] = [0, 2].map(|first| {
            let [low, high] = [first, first + 1].map(|index| self.machine.get(registers.arguments[index]));
            world.concat(high, low, 32, 64)
        });
        let is_known = dividend.as_number().and(divisor.as_number()).is_some();
        if is_known || self.compare_wide(divisor, BinaryOp::Equal, Value::Number(0))? {
            self.machine.pass_hook();
            return Ok(());
        }
        let (back, place) = (self.return_address()?, self.argument(4)?);
        if !self.is_null(place)? {
            let remainder = world.binary(BinaryOp::Remainder, 64, dividend, divisor);
            self.machine.store(self.engine, place, 8, remainder)?;
        }
        self.forget_dead_stack()?;
        self.machine.forget_registers(world, &registers.scratch);
        let quotient = world.binary(BinaryOp::Divide, 64, dividend, divisor);
        self.machine.set(registers.arguments[1], world.extract(quotient, 32, 32));
        self.machine.set(registers.result, world.extract(quotient, 0, 32));
        self.skip_call(back);
        Ok(())
    }
}
