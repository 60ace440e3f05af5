//! The source `env`: each variable that the user does not give is unset or has any value.
//!
//! The array that `environ` points to holds only what the user and the program have put there, and the C library's
//! own code works on it. Hooks answer for every other name, and any other code that reads the [array] is noticed.

mod array;
pub(crate) mod locale;
mod ranges;
mod start_up;
mod tail;
mod variables;

use std::sync::{Arc, OnceLock};

use imbl::{OrdMap, OrdSet, Vector};
use surely_machine::{Address, Base, Engine, Path, Value, World};
use surely_model::ReasonKind;
use surely_solver::Constraints;

pub(crate) use self::array::is_in_c_library;
use self::locale::Categories;
use self::start_up::StartUp;
use crate::{Linux, Settings, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EnvironmentFunction {
    Get,
    Set,
    Unset,
    Put,
    Clear,
}

/// A variable that is luck, and that something has asked for.
#[derive(Clone, Debug, PartialEq)]
enum Asked {
    /// It may have any text, which starts here.
    Free { is_set: Value, text: Address },
    /// The C library has asked first, and has found this value, if any. Paths with different values
    /// must not merge, since a file's name cannot vary.
    Listed(Option<(Arc<str>, Address)>),
}

/// What one path has done with the environment.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Environment {
    asked: OrdMap<Vec<u8>, Asked>,
    /// The variables about which the array is right.
    settled: OrdSet<Vec<u8>>,
    /// The long values of which the program has been given a stand-in for the rest.
    has_rest: OrdSet<Base>,
    /// The strings that `putenv` was given. The program may still change their names.
    put: Vector<Value>,
    /// Where the last of these functions returns to whose real code ran on the watched array.
    serving: Option<Address>,
    categories: Categories,
}

/// What all paths share.
#[derive(Default)]
pub(crate) struct Common {
    locales: OnceLock<Vec<String>>,
    /// Of a static program without symbols.
    start_up: OnceLock<StartUp>,
}

impl Common {
    /// Whether the program is static, and nothing shows which code is its C library's.
    pub fn hides_library(&self) -> bool {
        self.start_up.get().is_some()
    }

    /// At the entry of such a program.
    pub fn find_start_up(&self, linux: &Linux, path: &mut Path<State>, engine: &mut Engine) {
        if let Some(found) = StartUp::find(linux, path, engine) {
            self.start_up.get_or_init(|| found).find_end(linux, path, engine);
        }
    }
}

impl Environment {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settled: settings.env.keys().map(|name| name.as_encoded_bytes().to_vec()).collect(),
            ..Self::default()
        }
    }

    pub fn has_luck(&self) -> bool {
        !self.asked.is_empty()
    }

    /// Names a variable that is plainly set in all these runs.
    pub fn detour(&self, world: &World, constraints: &Constraints) -> Option<ReasonKind> {
        let is_set = |asked: &Asked| match *asked {
            Asked::Free { is_set, .. } => {
                constraints.fixed_value(&world.terms, world.term(is_set, 1)) == Some(1)
            }
            Asked::Listed(ref text) => text.is_some(),
        };
        let (name, _) = self.asked.iter().find(|(_, asked)| is_set(asked))?;
        Some(ReasonKind::VariableMatters(name.escape_ascii().to_string()))
    }

    /// The name of the variable whose text is in a region.
    fn name_at(&self, base: Base) -> Option<&[u8]> {
        let is_there = |asked: &Asked| matches!(*asked, Asked::Free { text, .. } | Asked::Listed(Some((_, text))) if text.base == base);
        self.asked.iter().find(|(_, asked)| is_there(asked)).map(|(name, _)| &name[..])
    }
}
