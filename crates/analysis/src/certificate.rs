//! A robust verdict as a query that any SMT solver can check.

use surely_explore::Trigger;
use surely_machine::{Engine, World};
use surely_model::{Source, printable};
use surely_solver::{Interrupt, Model, Quantified};
use surely_term::{SmtLib, Var};

use crate::words::source_of;

const INTRODUCTION: &str = concat!(
    "; The certificate of a robust verdict, by surely ",
    env!("CARGO_PKG_VERSION"),
    ".\n; It asks for a run on the trigger that is not known to reach the goal: `unsat` means that there is none.\n",
    "; Without the last assertion it is `sat`, which shows that there are runs on the trigger.\n",
);

const ALL_SCHEDULES: &str =
    "The search has tried every schedule that is not pinned. No formula here holds them.";

/// The text that shows `trigger` to be an answer to `claim`. It quotes what the verdict `rests_on`.
pub(crate) fn certificate(
    world: &World,
    trigger: &Trigger,
    claim: &Quantified,
    rests_on: &[String],
) -> String {
    let terms = &*world.terms;
    let assumptions = Engine::new(world, Interrupt::new()).solver.assumptions(claim);
    let assumptions = assumptions.expect("nothing can raise that interrupt");
    let text = SmtLib::new(terms, &[&assumptions[..], &[claim.body]].concat());
    let (luck, chosen): (Vec<Var>, Vec<Var>) =
        text.variables().iter().partition(|&&var| terms.variable(var).tags.intersects(claim.universal));

    let schedules = world.has_threads.then(|| ALL_SCHEDULES.to_owned());
    let quoted = rests_on.iter().cloned().chain(schedules).map(|it| format!(";   {}\n", printable(&it)));
    let mut script = INTRODUCTION.to_owned() + &section("The verdict also rests on these:", quoted);
    script += "\n(set-logic QF_BV)\n";
    let declarations = chosen.iter().map(|&var| text.declaration(var));
    script += &section("What the trigger chooses. Any part that is not here does not matter.", declarations);
    for &source in Source::ALL.iter().chain(&[Source::Variable]) {
        let drawn = luck.iter().filter(|&&var| source_of(terms, var) == source);
        script += &section(&format!("Luck: {source}."), drawn.map(|&var| text.declaration(var)));
    }
    script += &section("Names for parts of the conditions below.", [text.definitions()]);
    let assertions = assumptions.iter().map(|&it| format!("(assert {})\n", text.condition(it)));
    script += &section("Regions of memory lie apart, and the stated assumptions hold.", assertions);
    let values = Model::from_iter(trigger.iter().copied());
    let fixed = SmtLib::all(chosen.iter().map(|&var| text.equation(var, values.get(terms, var))));
    script += &section("The trigger.", [format!("(assert (! {fixed} :named trigger))\n")]);
    let miss = format!("(assert (! (not {}) :named miss))\n", text.condition(claim.body));
    script += &section("The run takes none of the paths that were followed to the goal.", [miss]);
    script + "(check-sat)\n"
}

/// Lines under a heading, or nothing if there are none.
fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines = String::from_iter(lines);
    if lines.is_empty() { lines } else { format!("\n; {heading}\n{lines}") }
}
