//! Where a script has something to do.

use std::collections::BTreeMap;

use surely_image::{Image, Located, Place};

use crate::script::Step;
use crate::{Error, Script};

/// What a script does at one address.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Indices of the script's routines, in order.
    pub(crate) routines: Vec<usize>,
}

impl Script {
    /// Every place that the problem names, apart from its start.
    pub fn places(&self) -> impl Iterator<Item = &Located> {
        self.routines.iter().map(|routine| &routine.place)
    }

    /// What it takes for the places in a file to be all of their copies, in words for the user.
    pub fn assumption_on_inlining(&self, image: &Image) -> Option<&'static str> {
        self.places().any(|place| matches!(place, Located::Here(_))).then(|| match image.has_debug_info() {
            true => "Inlined copies of a function start where the debug information says, and it omits none.",
            false => {
                "The program has no debug information, so inlined copies of a function do not count as it."
            }
        })
    }

    /// Whether a goal is at a site.
    pub fn has_goal(&self, site: &Site) -> bool {
        let mut steps = site.routines.iter().flat_map(|&routine| &self.routines[routine].steps);
        steps.any(|step| matches!(step, Step::Goal { .. }))
    }

    /// The sites of one file, given the addresses that each place has in it.
    pub fn sites(&self, mut addresses: impl FnMut(&Located) -> Vec<u64>) -> BTreeMap<u64, Site> {
        let mut sites: BTreeMap<u64, Site> = BTreeMap::new();
        for (index, place) in self.places().enumerate() {
            for address in addresses(place) {
                let routines = &mut sites.entry(address).or_default().routines;
                if routines.last() != Some(&index) {
                    routines.push(index);
                }
            }
        }
        sites
    }
}

/// The addresses of a place, without the copies that a compiler made of its function.
fn originals(image: &Image, place: &Place, mut addresses: Vec<u64>) -> Vec<u64> {
    if let Place::Symbol { name, offset: 0 } = place {
        let starts = image.starts_of(name);
        addresses.retain(|address| starts.contains(address));
    }
    addresses
}

/// Refuses a place that is not always entered by the calling convention.
pub(crate) fn check_is_called(
    image: &Image,
    place: &Place,
    located: &Located,
    use_: &str,
) -> Result<(), Error> {
    let all = image.own_addresses(located);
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
