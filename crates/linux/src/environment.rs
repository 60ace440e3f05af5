//! The source `env`: each variable that the program itself asks for is unset or has any value.
//!
//! The real environment holds only what the user and the program have put there, and the C library's own code
//! works on it. These hooks answer for every other name.

use imbl::{OrdSet, Vector};
use surely_machine::{Access, Address, Content, PAGE, Reason, Segment, Stop, Value, World};
use surely_solver::Facts;
use surely_term::Domain;

use crate::Luck;
use crate::reliance::Reliance;
use crate::task::Task;

/// How much of a value is modelled. No terminator is forced, and a run that reads on is unexplored.
const VALUE_BYTES: u64 = 256;
const MOST_VARIABLES: u64 = 64;
/// The space for values. Each ends a page of its own, and the next page stays uncharted.
pub(crate) const VALUES_SIZE: u64 = MOST_VARIABLES * 2 * PAGE;
const REMEDY: &str = "--env gives a variable one value, and --pin env=unset leaves all others unset";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EnvironmentFunction {
    Get,
    Set,
    Unset,
    Put,
    Clear,
}

/// What one path has done with the environment.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Environment {
    /// The space for values, unless the real environment is all there is.
    values: Option<Address>,
    /// The variables whose values are in that space, in order, and whether each is set.
    asked: Vector<(Vec<u8>, Value)>,
    /// The variables about which the real environment is right.
    settled: OrdSet<Vec<u8>>,
    is_cleared: bool,
}

impl Environment {
    pub fn new<'a>(values: Option<Address>, given: impl Iterator<Item = &'a [u8]>) -> Self {
        Self { values, asked: Vector::new(), settled: given.map(<[u8]>::to_vec).collect(), is_cleared: false }
    }

    pub fn has_luck(&self) -> bool {
        !self.asked.is_empty()
    }

    /// Names a variable that is plainly set in all these runs.
    pub fn detour(&self, world: &World, facts: &Facts) -> Option<Reason> {
        let holds = |truth: Value| facts.fixed_value(&world.terms, world.term(truth, 1)) == Some(1);
        let (name, _) = self.asked.iter().find(|(_, is_set)| holds(*is_set))?;
        let what = format!("the outcome may hang on the environment variable {}", name.escape_ascii());
        Some(Reason::new(what).remedy(REMEDY))
    }
}

impl Task<'_, '_> {
    /// Stands in for the function that is about to start, or lets it run.
    pub fn environment_function(&mut self, function: EnvironmentFunction) -> Result<(), Stop> {
        let environment = &self.process.shape.environment;
        let result = match environment.values.filter(|_| !environment.is_cleared) {
            Some(values) => self.answer_for_luck(function, values)?,
            None => None,
        };
        match result {
            Some((back, result)) => self.finish_call(back, result),
            None => self.machine.pass_hook(),
        }
        Ok(())
    }

    fn answer_for_luck(
        &mut self,
        function: EnvironmentFunction,
        values: Address,
    ) -> Result<Option<(Address, Value)>, Stop> {
        if function == EnvironmentFunction::Clear {
            self.process.shape.environment.is_cleared = true;
            return Ok(None);
        }
        if function == EnvironmentFunction::Get && self.is_called_by_c_library()? {
            return Ok(None);
        }
        let Some(name) = self.variable_name(function)? else { return Ok(None) };
        let (back, is_set) = (self.return_address()?, self.draw_variable(&name, None));
        if function == EnvironmentFunction::Get {
            self.rely_on(Reliance::That(
                "The program changes its environment only through `setenv` and its kin, not through `environ` or a string that `putenv` was given.",
            ));
            let value = self.variable_value(name, is_set, values)?;
            return Ok(Some((
                back,
                self.world.select(self.world.width, is_set, value.into(), Value::Number(0)),
            )));
        }
        if function == EnvironmentFunction::Set {
            let overwrites = self.argument(2)?;
            if self.int(overwrites)? == 0 && self.machine.decide(self.engine, is_set)? {
                return Ok(Some((back, Value::Number(0))));
            }
        }
        if self.linux.settings.stances.is_on(Luck::Faults) {
            self.rely_on(Reliance::That(
                "A variable that `setenv` or `putenv` fails to set was unset before.",
            ));
        }
        self.process.shape.environment.settled.insert(name);
        Ok(None)
    }

    /// The name that the call is about, if it is one whose variable is left to luck.
    fn variable_name(&mut self, function: EnvironmentFunction) -> Result<Option<Vec<u8>>, Stop> {
        let (pointer, mut name) = (self.argument(0)?, Vec::new());
        if self.is_null(pointer)? {
            return Ok(None);
        }
        for index in 0..PAGE as i64 {
            let byte = self.machine.load(self.engine, self.world.offset(pointer, index), 1)?;
            match self.only_byte(byte)? {
                Some(b'=') if function != EnvironmentFunction::Put => return Ok(None),
                Some(0 | b'=') => {
                    let is_luck = !name.is_empty()
                        && !self.process.shape.environment.settled.contains(&name)
                        && !self.linux.settings.instrumentation.unsets(&name);
                    return Ok(is_luck.then_some(name));
                }
                Some(byte) => name.push(byte),
                None => break,
            }
        }
        Err(Reason::new("the name of an environment variable varies from run to run").remedy(REMEDY).into())
    }

    /// One byte of a variable's value, or else whether it is set.
    fn draw_variable(&self, name: &[u8], index: Option<u64>) -> Value {
        let (source, name) = (self.linux.settings.stances.source(Luck::Env), name.escape_ascii());
        match index {
            Some(index) => self.world.draw(source, || format!("env.{name}[{index}]"), 8, Domain::full(8)),
            None => self.world.draw(source, || format!("env.{name}"), 1, Domain::full(1)),
        }
    }

    /// Where a variable's value is. It is written only once, since the program may change it.
    fn variable_value(&mut self, name: Vec<u8>, is_set: Value, values: Address) -> Result<Address, Stop> {
        let asked = &self.process.shape.environment.asked;
        let known = asked.iter().position(|(known, _)| *known == name);
        let slot = known.unwrap_or(asked.len()) as u64;
        if slot == MOST_VARIABLES {
            let what = format!("the program asks for more than {MOST_VARIABLES} environment variables");
            return Err(Reason::new(what).remedy(REMEDY).into());
        }
        let page = values.plus(slot * 2 * PAGE);
        let value = page.plus(PAGE - VALUE_BYTES);
        if known.is_none() {
            let segment = Segment::new(page.offset..page.offset + PAGE, Access::DATA, Content::Unwritten);
            self.machine.memory.map(self.world, page.base, segment);
            for index in 0..VALUE_BYTES {
                let byte = self.draw_variable(&name, Some(index));
                self.machine.memory.write(self.world, value.plus(index), 1, byte);
            }
            self.process.shape.environment.asked.push_back((name, is_set));
        }
        Ok(value)
    }

    /// Names the variable, if an uncharted address is past the modelled part of one.
    pub fn check_variable_length(&self, address: Option<Address>) -> Result<(), Stop> {
        let environment = &self.process.shape.environment;
        let slot = address.zip(environment.values).filter(|(at, values)| at.base == values.base).and_then(
            |(at, values)| {
                environment.asked.get((at.offset.checked_sub(values.offset)? / (2 * PAGE)) as usize)
            },
        );
        let Some((name, _)) = slot else { return Ok(()) };
        let what = format!(
            "the environment variable {} may be longer than {VALUE_BYTES} bytes",
            name.escape_ascii()
        );
        Err(Reason::new(what).remedy(REMEDY).into())
    }
}
