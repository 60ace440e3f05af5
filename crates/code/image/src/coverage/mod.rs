//! How exactly a set of addresses stands for a function or a line.
//!
//! Those are claims about source code, which a compiler may have folded, merged, moved or dropped. An address is
//! sure only if it belongs to the place alone, and the set is whole only if nothing suggests other copies.

mod code;
mod copies;
mod folding;
mod guard;
mod instruction;
mod listing;
mod merging;
mod outline;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use surely_ir::Processor;
use surely_model::Place;

use self::code::Code;
use self::copies::Attributed;
use self::instruction::Decoder;
use self::unseen::{Search, Subject};
use crate::symbols::is_copy_of;
use crate::{Frame, Image, Located, PlaceError, debug};

/// What the addresses of an image tell of whether a run gets to a [`Place`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// Its symbol and the distance from that, if a library has it.
    import: Option<(String, u64)>,
    /// A run that gets to one of these is entering the place.
    pub starts: BTreeSet<u64>,
    /// A run that gets to one of these has entered it.
    pub inside: BTreeSet<u64>,
    /// A run that gets to one of these may have.
    pub doubtful: BTreeMap<u64, Doubt>,
    /// Why a run that gets to none of all those may have, too.
    pub unseen: Option<Doubt>,
    /// The nearest thing that is only machine code, and so is exact.
    pub machine_code: Option<Place>,
}

/// Why addresses may not stand for a place. The message follows the name of the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    /// Its code may be that of this function too.
    #[error("may share its code with `{0}`, since equal functions are folded into one")]
    Folded(String),
    /// It was folded into another function.
    #[error("was folded into an equal function, which its callers may use instead")]
    Redirected,
    /// Its code is where several ways meet.
    #[error("has code that the optimiser may have merged with that of another statement")]
    Merged,
    /// Nothing ties its address to the branch that leads to it.
    #[error("is marked at an address that the optimiser may have made other runs pass too")]
    Moved,
    /// Some code that is not credited to it does what it does.
    #[error("may have a copy that no debug information records")]
    Unrecorded,
    /// It was inlined, and a copy need not leave any code.
    #[error("was optimised so that a copy of it may have left no trace")]
    Inlined,
    /// It is a line that tests or computes.
    #[error("has no lasting effect of its own, so some ways through the optimised code may skip it")]
    Bypassed,
    /// It is a store, and another statement writes the same variable.
    #[error("may have lost its store on a way where another statement writes the same variable")]
    Overwritten,
    /// Its body is not used.
    #[error("is not called in the optimised code, so it may have been inlined out of sight")]
    Uncalled,
    /// It has no effect.
    #[error("has no lasting effect, so the optimiser may have dropped calls of it")]
    Dropped,
    /// The debug information knows it, but it has no address.
    #[error("has no code of its own, since it was optimised away")]
    Vanished,
}

impl Coverage {
    /// Where a run is sure to be entering the place.
    pub fn sure_starts(&self) -> Located {
        self.located(self.starts.iter().copied().collect())
    }

    /// Where it is sure to be entering the place, or to have entered it.
    pub fn sure_addresses(&self) -> Located {
        self.located(self.starts.union(&self.inside).copied().collect())
    }

    fn located(&self, copies: Vec<u64>) -> Located {
        match self.import.clone() {
            Some((name, offset)) => Located::Imported { name, offset, copies },
            None => Located::Here(copies),
        }
    }

    /// Some reason why it is not exact, if there is any.
    pub fn doubt(&self) -> Option<&Doubt> {
        self.unseen.as_ref().or(self.doubtful.values().next())
    }

    /// What a user can do about a doubt.
    pub fn remedy(&self) -> String {
        let rebuild = "build with -O0 and with no --icf for the linker";
        match &self.machine_code {
            Some(place) => format!("name `{place}`, which means just that machine code, or {rebuild}"),
            None => format!("name other code as `SYMBOL+0`, or {rebuild}"),
        }
    }

    fn add(&mut self, address: u64, doubt: Option<Doubt>) {
        match doubt {
            None => drop(self.starts.insert(address)),
            Some(doubt) => drop(self.doubtful.insert(address, doubt)),
        }
    }

    fn add_suspect(&mut self, address: u64) {
        self.doubtful.entry(address).or_insert(Doubt::Unrecorded);
    }
}

pub(crate) fn judge(image: &Image, place: &Place, processor: &dyn Processor) -> Result<Coverage, PlaceError> {
    let located = match image.locate(place) {
        Err(PlaceError::Vanished(_)) => {
            return Ok(Coverage { unseen: Some(Doubt::Vanished), ..<_>::default() });
        }
        other => other?,
    };
    let addresses = image.own_addresses(&located);
    let import = match located {
        Located::Imported { name, offset, .. } => Some((name, offset)),
        Located::Here(_) => None,
    };
    let mut coverage = Coverage { import, ..Coverage::default() };
    let code = || Code::new(Decoder { image, processor });
    match place {
        Place::Function(_) if addresses.is_empty() => {}
        Place::Function(name) => cover_function(&code(), &image.symbols_meant(name)?, &mut coverage),
        Place::Line { file, line } => cover_line(&code(), file, *line, &mut coverage)?,
        Place::Symbol { .. } | Place::Address(_) => coverage.starts.extend(&addresses),
    }
    coverage.inside.retain(|address| !coverage.starts.contains(address));
    coverage.doubtful.retain(|address, _| !coverage.starts.contains(address));
    coverage.machine_code = match place {
        Place::Function(name) if !image.starts_of(name).is_empty() => {
            Some(Place::Symbol { name: name.clone(), offset: 0 })
        }
        _ => addresses.first().map(|&address| machine_code_at(image, address)),
    };
    Ok(coverage)
}

fn machine_code_at(image: &Image, address: u64) -> Place {
    let named = image.function_at(address).map(|(name, offset)| Place::Symbol { name: name.into(), offset });
    named.filter(|it| image.locate(it) == Ok(Located::Here(vec![address]))).unwrap_or(Place::Address(address))
}

fn cover_function(code: &Code, symbols: &BTreeSet<&str>, coverage: &mut Coverage) {
    let described = symbols.iter().flat_map(|name| code.functions.named(name)).collect();
    let mut subject = Subject { code, bodies: Vec::new(), described };
    let is_own = |name: &str| symbols.iter().any(|symbol| is_copy_of(name, symbol));
    let named = code.image.code_symbols().filter(|it| is_own(it.name)).map(|it| it.address);
    let entries: BTreeSet<_> = code.image.entries(symbols).into_iter().collect();
    let others =
        subject.instances().filter(|it| !it.is_inlined && entries.contains(&it.entry)).map(|it| it.entry);
    subject.bodies = Vec::from_iter(named.chain(others).collect::<BTreeSet<_>>());
    for &body in &subject.bodies {
        let twin = folding::twin_of_body(code, body, &is_own);
        if twin.is_some() {
            subject.add_named_calls(coverage, body);
        }
        coverage.add(body, twin.map(Doubt::Folded));
    }
    for copy in subject.copies() {
        let attributed = Attributed { code, ranges: &copy.ranges, is_function: true };
        if let Some(twin) = folding::lost_twin(code, code.functions.function_of(copy)) {
            coverage.add(copy.entry, Some(Doubt::Folded(twin)));
            continue;
        }
        if !attributed.add_start(coverage, copy.entry, copy.is_marked) && coverage.import.is_none() {
            coverage.unseen = Some(Doubt::Moved);
        }
        attributed.add_effects(coverage);
    }
    // What a library does inside itself is as much its own affair as whether it is called for a built-in.
    if coverage.import.is_none() {
        subject.add_unseen(coverage);
    }
}

fn cover_line(code: &Code, file: &str, line: u32, coverage: &mut Coverage) -> Result<(), PlaceError> {
    let found = debug::code_of_line(code.image, file, line)?;
    let attributed = Attributed { code, ranges: &found.ranges, is_function: false };
    let is_marked = |start| code.build_at(start).has_markers;
    for &start in &found.starts {
        attributed.add_start(coverage, start, is_marked(start));
    }
    attributed.add_effects(coverage);
    let optimised: Vec<_> = found.starts.iter().copied().filter(|&start| code.is_optimised(start)).collect();
    let Some(&first) = optimised.first() else { return Ok(()) };

    let calls: Vec<_> = optimised.iter().map(|&start| attributed.first_call(start)).collect();
    let units = optimised.iter().filter_map(|&start| code.unit_at(start)).collect();
    let is_own = |address| found.ranges.iter().any(|range| range.contains(&address));
    let made = calls.iter().flatten().map(|it| it.1).collect();
    Search::around(code, first, units).add_merged_calls(coverage, &made, false, &is_own);
    // Where the outcome of a test is known, a way goes round it. What only computes may be done anywhere.
    let is_on_line = |address| code.image.line_at(address).is_some_and(|(other, _)| other == line);
    let is_described = optimised.iter().all(|&start| code.body_at(start).is_some());
    let effects = attributed.first_effects(&optimised);
    let Some(effects) = effects.filter(|_| is_described && !attributed.branches().any(is_on_line)) else {
        coverage.unseen = Some(Doubt::Bypassed);
        return Ok(());
    };
    if effects
        .iter()
        .any(|(listing, effect)| outline::may_follow_lost_test(code, listing, effect, line.into()))
    {
        coverage.unseen = Some(Doubt::Bypassed);
        return Ok(());
    } else if calls
        .iter()
        .all(|call| call.is_some_and(|(address, _)| is_made_by_line(code.image, address, line)))
    {
        return Ok(());
    }
    for (listing, store) in effects.iter().filter(|(_, effect)| effect.stores) {
        attributed.add_overwriting(coverage, listing, store);
    }
    // A store may be lost with a copy of its function, and a line that calls inline is lost with that copy.
    let addresses = optimised.iter().copied().chain(effects.iter().map(|(_, effect)| effect.address));
    let around = addresses.flat_map(|address| code.functions.around(address));
    let mut owners: Vec<_> = around.map(|it| code.functions.function_of(it)).collect();
    owners.sort_by_key(|&function| std::ptr::from_ref(function));
    owners.dedup_by_key(|function| std::ptr::from_ref(*function));
    for owner in owners {
        let mut subject = Subject { code, bodies: Vec::new(), described: vec![owner] };
        subject.bodies = subject.instances().filter(|it| !it.is_inlined).map(|it| it.entry).collect();
        subject.add_unseen(coverage);
    }
    Ok(())
}

/// Whether a line makes a call itself, or through a wrapper from glibc's headers, such as `putchar` or a fortified one.
fn is_made_by_line(image: &Image, call: u64, line: u32) -> bool {
    let is_wrapper = |file: &Path| {
        file.parent().is_some_and(|it| it.ends_with("bits"))
            && file.starts_with("/usr")
            && !file.iter().any(|it| it == "c++")
    };
    let may_be_caller = |it: &Frame| it.line == Some(line) || !it.file.as_deref().is_some_and(is_wrapper);
    image.frames_at(call).into_iter().find(may_be_caller).is_some_and(|it| it.line == Some(line))
}
