//! Which locale each category gets from the environment.
//!
//! `LC_ALL`, `LANG` and a variable for each of twelve categories have too many combinations for a path each. So at
//! first `LANG` stands for them all, and a category's own variable is drawn only once the program singles that
//! category out. A late draw gives the same run as an early one, since the category has not mattered until then.

use surely_machine::{Address, PAGE, Setting, Stop, Value};
use surely_model::ReasonKind;

use super::ranges::{MISSING_LOCALE, locales};
use super::variables::draw_variable;
use super::{Asked, Environment};
use crate::Linux;
use crate::guest::stack::Array;
use crate::guest::{Continuation, Guest};
use crate::libc::errno_address;

/// By the numbers that `<locale.h>` gives them. musl has those up to `LC_ALL`.
const CATEGORIES: [&str; 13] = [
    "LC_CTYPE",
    "LC_NUMERIC",
    "LC_TIME",
    "LC_COLLATE",
    "LC_MONETARY",
    "LC_MESSAGES",
    "LC_ALL",
    "LC_PAPER",
    "LC_NAME",
    "LC_ADDRESS",
    "LC_TELEPHONE",
    "LC_MEASUREMENT",
    "LC_IDENTIFICATION",
];
const CTYPE: usize = 0;
const NUMERIC: usize = 1;
pub(crate) const TIME: usize = 2;
pub(crate) const COLLATE: usize = 3;
pub(crate) const MONETARY: usize = 4;
pub(crate) const MESSAGES: usize = 5;
const ALL: usize = 6;
const IDENTIFICATION: usize = 12;
const LANG: &[u8] = b"LANG";

/// What one path has done with the categories.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Categories {
    /// The first that was taken from the environment. It needs no variable of its own, since `LANG` can be that.
    first: Option<usize>,
    /// The one that the last call of `setlocale` has asked for alone.
    single: Option<usize>,
    /// A bit for each that follows `LANG` only because nothing has singled it out yet.
    following: u16,
    /// Where a call returns to whose result names all categories.
    naming: Option<Address>,
}

/// A function of the C library that reads the data of one category.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reader {
    Of(usize),
    /// `nl_langinfo`, whose argument tells which.
    OfItem,
}

/// A reader that waits while its category is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Waiting {
    function: Address,
    /// Where `errno` is, and what it was.
    errno: Option<(Address, Value)>,
}

pub(super) fn is_locale_variable(name: &[u8]) -> bool {
    name == LANG || name.starts_with(b"LC_")
}

fn tried(linux: &Linux) -> impl Iterator<Item = &str> {
    linux.rely_on("Each category of the locale is C, one that this machine has, or one that it lacks.");
    let find = || locales(linux.settings.sysroot.as_deref(), linux.is_musl);
    linux.environment.locales.get_or_init(find).iter().map(String::as_str)
}

/// Whether all locales here are alike but for their names and their characters, as C and C.UTF-8 are.
fn are_plain(linux: &Linux) -> bool {
    tried(linux).all(|locale| ["C", "C.UTF-8", MISSING_LOCALE].contains(&locale))
}

/// The locale of a category that no variable names.
fn default_locale(linux: &Linux) -> &'static str {
    if linux.is_musl { "C.UTF-8" } else { "C" }
}

/// The locales that give a category something else than `LANG` does.
fn alternatives<'a>(linux: &'a Linux, environment: &Environment) -> Vec<&'a str> {
    let usual = match environment.asked.get(LANG) {
        _ if environment.settled.contains(LANG) => None,
        Some(Asked::Listed(found)) => Some(found.as_ref().map_or(default_locale(linux), |(value, _)| value)),
        Some(Asked::Free { .. }) | None => None,
    };
    tried(linux).chain([default_locale(linux)]).filter(|&locale| Some(locale) != usual).collect()
}

/// What the C library may find in one of the locale's variables, apart from nothing.
pub(super) fn values<'a>(linux: &'a Linux, environment: &Environment, name: &[u8]) -> Vec<&'a str> {
    let Categories { first, single, .. } = environment.categories;
    let is_free = |name: &[u8]| matches!(environment.asked.get(name), Some(Asked::Free { .. }));
    let mut names = environment.settled.iter().chain(environment.asked.keys().filter(|name| is_free(name)));
    let differs = match CATEGORIES.iter().position(|category| category.as_bytes() == name) {
        None => return if name == LANG { tried(linux).collect() } else { Vec::new() },
        // It does no more than `LANG` would, unless there is something to override.
        Some(ALL) => names.any(|name| is_locale_variable(name)),
        // Nothing shows when the classes of characters or the decimal point are first used, so they cannot be drawn late.
        Some(category)
            if category == CTYPE || category == NUMERIC && !are_plain(linux) || Some(category) == single =>
        {
            first.is_some_and(|first| first != category)
                || environment.settled.contains(LANG)
                || is_free(name)
        }
        Some(_) => is_free(name),
    };
    match differs {
        true if name == CATEGORIES[ALL].as_bytes() => tried(linux).chain([default_locale(linux)]).collect(),
        true => alternatives(linux, environment),
        false => Vec::new(),
    }
}

/// Whether a category has its locale from `LANG`, and might as well have another from its own variable.
fn is_undrawn(environment: &Environment, category: usize) -> bool {
    let is_missing =
        |asked: &Asked| matches!(asked, Asked::Listed(Some((value, _))) if **value == *MISSING_LOCALE);
    let name = CATEGORIES[category].as_bytes();
    environment.categories.following >> category & 1 != 0
        && environment.asked.get(name) == Some(&Asked::Listed(None))
        && !environment.settled.contains(name)
        && !environment.asked.values().any(is_missing)
}

/// Draws a category's own variable, and returns its text if it is set. Had it named a locale that is missing, the
/// call that read it would have failed, just as it does in the runs in which `LANG` names one.
fn draw_late(
    guest: &mut Guest,
    environment: &mut Environment,
    category: usize,
) -> Result<Option<Address>, Stop> {
    let mut others = alternatives(guest.linux, environment);
    others.retain(|&locale| locale != MISSING_LOCALE);
    let text = environment.list_variable(guest, CATEGORIES[category].as_bytes(), &others)?;
    environment.categories.following &= !(1 << category);
    Ok(text)
}

fn is_empty(guest: &mut Guest, name: Value) -> Result<bool, Stop> {
    let letter = guest.load(name, 1)?;
    guest.is_null(letter)
}

/// At the start of `newlocale`, which then runs. Nothing shows which categories of its result are used.
pub fn before_newlocale(guest: &mut Guest, environment: &mut Environment) -> Result<(), Stop> {
    let (mask, name) = (guest.argument(0)?, guest.argument(1)?);
    if guest.space.array == Array::Complete || guest.is_null(name)? || !is_empty(guest, name)? {
        return Ok(());
    }
    let mask = guest.int(mask)? as u32;
    let single = Some(mask.trailing_zeros() as usize).filter(|&it| mask.is_power_of_two() && it != ALL);
    if single.is_none()
        && !environment.settled.contains(CATEGORIES[ALL].as_bytes())
        && guest.decide(is_mixed(guest))?
    {
        return Err(ReasonKind::WholeLocaleName.into());
    }
    environment.categories.single = single;
    environment.categories.first.get_or_insert(single.unwrap_or(CTYPE));
    Ok(())
}

/// Whether some category that is not drawn differs from the rest.
fn is_mixed(guest: &Guest) -> Value {
    draw_variable(guest, b"mixed locale", Setting::IsSet)
}

/// At the start of `setlocale`, which then runs.
pub fn before_setlocale(guest: &mut Guest, environment: &mut Environment) -> Result<(), Stop> {
    let (category, name) = (guest.argument(0)?, guest.argument(1)?);
    let Some(category) = usize::try_from(guest.int(category)?).ok().filter(|&it| it < CATEGORIES.len())
    else {
        return Ok(());
    };
    let is_query = guest.is_null(name)?;
    let takes_environment = !is_query && is_empty(guest, name)?;
    let is_explicit = !is_query && !takes_environment;
    let is_late = !is_explicit && is_undrawn(environment, category);
    // Setting the category returns its name too.
    if is_late && let Some(text) = draw_late(guest, environment, category)? {
        guest.set_argument(1, text.into())?;
    }
    let back = guest.machine.calls().last().map(|call| call.return_to);
    let categories = &mut environment.categories;
    categories.naming = back.filter(|_| category == ALL && !is_explicit);
    categories.single = Some(category).filter(|_| takes_environment && !is_late && category != ALL);
    if takes_environment {
        categories.first.get_or_insert(categories.single.unwrap_or(CTYPE));
    }
    match category {
        _ if is_query => {}
        ALL if is_explicit => categories.following = 0,
        ALL => {
            categories.following =
                !categories.first.into_iter().fold(1 << ALL | 1 << CTYPE, |all, it| all | 1 << it)
        }
        _ => categories.following &= !(1 << category),
    }
    Ok(())
}

/// At the start of a reader, which runs once its category has the locale that is drawn for it.
pub fn before_reader(guest: &mut Guest, environment: &mut Environment, reader: Reader) -> Result<(), Stop> {
    /// The lower half of the item that stands for a category's name.
    const NAME: usize = 0xffff;
    let (category, reads_name) = match reader {
        _ if environment.categories.following == 0 => (ALL, false),
        Reader::Of(category) => (category, false),
        Reader::OfItem => {
            let item = guest.argument(0).and_then(|item| guest.int(item))? as u32 as usize;
            (item >> 16, item & NAME == NAME || item >> 16 == IDENTIFICATION)
        }
    };
    if category < CATEGORIES.len()
        && is_undrawn(environment, category)
        && (reads_name || !are_plain(guest.linux))
        && let Some(setlocale) = guest.neighbour("setlocale")
        && let errno = errno_address(guest)
        && let Some(text) = draw_late(guest, environment, category)?
    {
        let errno = errno.map(|address| (address, guest.read(address, 4)));
        let then = Continuation::LocaleReader(Waiting { function: guest.pointer_ahead(0), errno });
        return guest.call(setlocale, &[Value::Number(category as u64), text.into()], then);
    }
    guest.machine.pass_hook();
    Ok(())
}

impl Waiting {
    pub fn resume(self, guest: &mut Guest) {
        guest.resume();
        if let Some((address, value)) = self.errno {
            guest.write(address, 4, value);
        }
        guest.jump_to_function(self.function);
        guest.machine.pass_hook();
    }
}

/// As the C library returns to the program. The name of the whole locale shows every category, so in the runs in
/// which some undrawn one differs, it is made to lie at an unmodelled address.
pub fn after_setlocale(guest: &mut Guest, environment: &mut Environment) {
    let here = guest.machine.pc();
    if environment.categories.naming.take_if(|back| *back == here).is_none()
        || !(0..CATEGORIES.len()).any(|category| is_undrawn(environment, category))
    {
        return;
    }
    let result = guest.linux.registers.result;
    if let Some(name) = guest.machine.get(result).as_address() {
        let (is_mixed, hidden) = (is_mixed(guest), mixed_name(guest));
        guest
            .machine
            .set(result, guest.world.select(guest.world.width, is_mixed, hidden.into(), name.into()));
    }
}

pub(super) fn mixed_name(guest: &Guest) -> Address {
    guest.space.stubs.plus(PAGE)
}
