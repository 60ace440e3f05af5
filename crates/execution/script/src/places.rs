//! Where a script has something to do.

use surely_image::{Doubt, Image, Located};
use surely_model::Place;

use crate::doubts::Claim;
use crate::names::Compiler;
use crate::script::{Routine, Step};
use crate::{Error, Script};

/// What a script does at one address.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Indices of the script's routines, in order.
    pub(crate) routines: Vec<usize>,
}

/// What a problem names a place for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It `is_plain` if all that matters is whether a run gets there, and not in what state or how often.
    Goal {
        is_plain: bool,
    },
    Avoid {
        is_plain: bool,
    },
    Assumption,
    Replacement,
    Watch,
    Limit,
}

impl Compiler<'_> {
    /// Gives the addresses that are sure to be those of a place, and notes the doubts about the rest.
    pub(crate) fn cover(&mut self, place: &Place, purpose: Purpose) -> Result<Located, Error> {
        let coverage = self.image.coverage(place, &*self.world.processor)?;
        let (claim, is_plain) = match (purpose, coverage.doubt()) {
            (Purpose::Goal { is_plain }, _) => (Claim::Miss, is_plain),
            (Purpose::Avoid { is_plain }, _) => (Claim::Hit, is_plain),
            (Purpose::Assumption | Purpose::Replacement, _) => (Claim::Either, false),
            (Purpose::Watch, Some(doubt)) if coverage.starts.is_empty() => {
                return Err(Error::Place(format!("`{place}` {doubt}; {}", coverage.remedy())));
            }
            // No verdict rests on these.
            (Purpose::Watch | Purpose::Limit, _) => return Ok(coverage.sure_starts()),
        };
        let Script { doubts, routines, .. } = &mut self.script;
        // A replacement is there to give a function an effect that its code does not have.
        let matters = |doubt: &&Doubt| (purpose, *doubt) != (Purpose::Replacement, &Doubt::Dropped);
        if let Some(doubt) = coverage.unseen.as_ref().filter(matters) {
            let reason = doubts.intern(place, &coverage, doubt);
            doubts.everywhere.add(claim, reason);
        }
        for (&address, doubt) in &coverage.doubtful {
            let steps = vec![Step::Doubt { claim, reason: doubts.intern(place, &coverage, doubt) }];
            routines.push(Routine { place: Located::Here(vec![address]), steps });
        }
        Ok(if is_plain { coverage.sure_addresses() } else { coverage.sure_starts() })
    }
}

/// The addresses of a place, without the copies that a compiler made of its function.
fn originals(image: &Image, place: &Place, mut addresses: Vec<u64>) -> Vec<u64> {
    if let Place::Function(name) = place {
        let starts = image.starts_of(name);
        addresses.retain(|address| starts.contains(address));
    }
    addresses
}

/// Refuses a place that is not always entered by the calling convention.
pub(crate) fn check_is_called(image: &Image, place: &Place, use_: &str) -> Result<(), Error> {
    let all = image.own_addresses(&image.locate(place)?);
    if matches!(place, Place::Line { .. }) && all.len() > 1 {
        return Err(Error::Place(format!("`{place}` has several addresses, so {use_}; give one of them")));
    } else if originals(image, place, all.clone()) == all {
        return Ok(());
    }
    Err(Error::Place(format!(
        "`{place}` has inlined or specialised copies, so {use_}; give an address, or build with -fno-inline"
    )))
}

/// The one address at which a run from this place starts.
pub fn start_address(image: &Image, place: &Place) -> Result<u64, Error> {
    let refuse = |why: &str| Err(Error::Place(format!("cannot start from `{place}`, which {why}")));
    match image.locate(place)? {
        Located::Imported { .. } => refuse("is in a library; give that library as the program"),
        Located::Here(addresses) => match originals(image, place, addresses)[..] {
            [address] => Ok(address),
            [] => refuse("exists only as inlined or specialised copies; give an address"),
            _ => refuse("has several addresses; give one of them"),
        },
    }
}
