//! A model of `arc4random_uniform`.
//!
//! Some versions of glibc keep what a rejected round leaves over for the next, so that no round repeats another.

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};
use surely_term::Domain;

use crate::Luck;
use crate::task::Task;

impl Task<'_, '_> {
    /// Stands in for the function that is about to start, unless the bytes that it draws are pinned.
    pub fn uniform_number(&mut self) -> Result<(), Stop> {
        let (world, source) = (self.world, self.linux.settings.stances.source(Luck::Random));
        if source.pinned.is_some() {
            self.machine.pass_hook();
            return Ok(());
        }
        let (bound, back) = (world.extract(self.argument(0)?, 0, 32), self.return_address()?);
        let draws = &mut self.process.draws;
        let name = || format!("random.uniform{}", draws.count);
        let number = match bound {
            Value::Number(bound) => {
                world.draw(source, name, 32, Domain { high: bound.max(1) - 1, ..Domain::full(32) })
            }
            // The high half of a product is below either factor, and uniform to within one part in 2^32.
            _ => world.binary(
                BinaryOp::MultiplyHigh,
                64,
                world.draw(source, name, 64, Domain::full(64)),
                bound,
            ),
        };
        draws.count += 1;
        draws.settle();
        self.finish_call(back, self.as_int(world.extract(number, 0, 32)));
        Ok(())
    }
}
