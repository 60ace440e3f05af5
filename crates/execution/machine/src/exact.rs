//! Keeping values exact, for a search that prefers many paths to hard queries.

use surely_ir::Op;
use surely_term::Term;

use crate::machine::Progress;
use crate::{Engine, LUCK, Machine, Stop, Value};

impl Machine {
    /// The result of an operation: a number if the facts plainly fix it, or if it is a truth about the input.
    /// So code with no branch, as compilers like to write it, forks just as its source reads.
    #[cold]
    pub(crate) fn sharpen(&mut self, engine: &mut Engine<'_>, op: &Op, result: Term) -> Result<Value, Stop> {
        let terms = &engine.world.terms;
        self.note_draws(engine.world);
        if !engine.is_exact() {
            return Ok(Value::Term(result));
        }
        if let Some(number) = self.facts.fixed_value(terms, result) {
            return Ok(Value::Number(number));
        }
        // Deferred operations run between blocks, where the machine cannot fork.
        let may_fork = |condition: Term| {
            matches!(self.core.progress, Progress::Within(..)) && !terms.tags(condition).intersects(LUCK)
        };
        if let Op::Select { condition, then, otherwise, .. } = *op
            && let Value::Term(condition) = self.operand(condition)
            && may_fork(condition)
        {
            let holds = self.decide(engine, Value::Term(condition))?;
            return Ok(self.operand(if holds { then } else { otherwise }));
        }
        if terms.width(result) == 1 && may_fork(result) {
            return self.decide(engine, Value::Term(result)).map(Value::from);
        }
        Ok(Value::Term(result))
    }
}
