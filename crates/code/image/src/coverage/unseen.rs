//! Whether a function may run at addresses that neither symbols nor debug information give.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::code::Code;
use super::copies::{Attributed, Call};
use super::instruction::{Flow, Instruction};
use super::listing::Listing;
use super::merging::{is_behind_inequality, is_shared};
use super::{Coverage, Doubt, folding};
use crate::debug::{Compiler, Function, Instance};
use crate::{Machine, demangle, linking};

/// How much of the code around a function is searched for copies. That of one unit lies together.
const MAX_SEARCHED: u64 = 48 << 10;
/// With link-time optimisation, one unit may be the whole program.
const MAX_SEARCHED_IN_UNIT: u64 = 512 << 10;
/// A function with no more instructions than a call takes is inlined wherever it can be.
const MAX_TINY: usize = 4;

/// All that is known of a function.
pub(super) struct Subject<'a> {
    pub code: &'a Code<'a>,
    /// The addresses of its body and of its clones.
    pub bodies: Vec<u64>,
    pub described: Vec<&'a Function>,
}

impl<'a> Subject<'a> {
    pub fn instances(&self) -> impl Iterator<Item = &'a Instance> {
        self.described.iter().flat_map(|function| self.code.functions.instances(function))
    }

    pub fn copies(&self) -> impl Iterator<Item = &'a Instance> {
        self.instances().filter(|instance| instance.is_inlined && self.code.image.is_code(instance.entry))
    }

    /// Adds the code that may be a copy of it. If a copy may have left no code, says so.
    pub fn add_unseen(&self, coverage: &mut Coverage) {
        let entries: Vec<_> =
            self.bodies.iter().copied().chain(self.copies().map(|copy| copy.entry)).collect();
        let doubt = match entries.first() {
            None => Some(Doubt::Vanished),
            Some(_) if self.is_folded_away() => Some(Doubt::Redirected),
            Some(&first) => {
                let search = Search::around(self.code, first, self.instances().map(|it| it.unit).collect());
                if entries.iter().all(|&entry| self.code.is_library(entry) || self.is_main(entry)) {
                    None
                } else if entries.iter().any(|&entry| self.code.is_optimised(entry)) {
                    self.dropped(&search).or_else(|| self.inlined(&search, coverage))
                } else {
                    self.add_forced_copies(&search, coverage);
                    None
                }
            }
        };
        coverage.unseen = coverage.unseen.take().or(doubt);
    }

    /// Adds the calls of a folded body that are known to mean this function.
    pub fn add_named_calls(&self, coverage: &mut Coverage, body: u64) {
        let code = self.code;
        if !folding::has_only_aliases(code, body) || !code.has_effect(body) {
            return;
        }
        let search = Search::around(code, body, code.functions.around(body).map(|it| it.unit).collect());
        for (host, it) in search.instructions().filter(|(host, it)| host.callee(it) == Some(Some(body))) {
            let named = code.functions.named_by_call(it.end);
            let caller = Attributed { code, ranges: &host.ranges, is_function: true };
            if named.is_some_and(|named| self.described.iter().any(|&own| std::ptr::eq(own, named)))
                && !it.is_conditional
                && caller.folding(it.address).is_none()
            {
                coverage.inside.insert(it.address);
            }
        }
    }

    fn is_main(&self, entry: u64) -> bool {
        let is_entry = |name: &str| ["main", "_start", "LLVMFuzzerTestOneInput"].contains(&name);
        self.code.symbols.get(&entry).is_some_and(|symbols| symbols.iter().any(|it| is_entry(it.name)))
    }

    fn is_folded_away(&self) -> bool {
        self.described.iter().any(|it| it.is_lost && folding::may_fold(it))
            && self.instances().next().is_none()
    }

    /// A call that has no effect is dropped if its result is known or unused.
    fn dropped(&self, search: &Search) -> Option<Doubt> {
        let is_void = self.described.iter().any(|it| it.has_types && !it.signature.has_result);
        // If one of these is still called, then the compiler does not take its calls to be idle.
        let has_no_use_as_a_value = |body: &Listing| {
            is_void
                || self.code.writes(body)
                || body.instructions.iter().all(|it| it.is_blank || it.flow == Flow::Return)
        };
        let is_kept = |&body: &u64| {
            self.code.has_effect(body)
                || self.code.listing(body).is_some_and(|it| has_no_use_as_a_value(&it))
                    && search.is_referenced(&[body])
        };
        (!self.bodies.iter().all(is_kept)).then_some(Doubt::Dropped)
    }

    fn inlined(&self, search: &Search, coverage: &mut Coverage) -> Option<Doubt> {
        let has_copies = self.copies().next().is_some();
        let is_cloned = !self.bodies.iter().all(|&body| self.code.is_original(body));
        let was_copied = self.described.iter().any(|function| function.was_copied);
        let tells_all = |function: &&Function| function.build.compiler == Compiler::Gcc;
        if has_copies {
            let Some(calls) = self.first_calls() else { return Some(Doubt::Inlined) };
            self.add_marked_entries(search, coverage);
            search.add_merged_calls(coverage, &calls, true, &|address| self.holds(address));
            None
        } else if was_copied && !is_cloned || self.is_split() {
            Some(Doubt::Inlined)
        } else if !self.described.is_empty() && self.described.iter().all(tells_all) {
            None
        } else {
            self.unrecorded(search, coverage)
        }
    }

    /// GCC may mark the entry of a copy in the table of lines, and describe no copy there.
    fn add_marked_entries(&self, search: &Search, coverage: &mut Coverage) {
        let code = self.code;
        let rows = search.hosts().iter().flat_map(|host| &host.ranges).flat_map(|range| code.rows(range));
        for row in rows.filter(|row| row.is_statement) {
            let is_marked = |it: &&Function| {
                it.position == Some(row.position)
                    && code
                        .functions
                        .around(row.address)
                        .next()
                        .is_some_and(|host| host.build.has_markers && host.unit == it.source.0)
            };
            if self.described.iter().any(is_marked) && !self.instances().any(|it| it.entry == row.address) {
                coverage.add_suspect(row.address);
            }
        }
    }

    /// Nothing says whether it was inlined. If it is still called, a copy would show by what it uses.
    fn unrecorded(&self, search: &Search, coverage: &mut Coverage) -> Option<Doubt> {
        let footprints: Option<Vec<_>> =
            self.bodies.iter().map(|&body| Footprint::all(self.code, body)).collect();
        let Some(footprints) = footprints else { return Some(Doubt::Inlined) };
        let footprints: Vec<_> = footprints.into_iter().flatten().collect();
        let is_called = search.is_called(&self.bodies);
        let always_shows =
            !footprints.is_empty() && footprints.iter().all(|footprint| footprint.is_unconditional);
        let is_found = || {
            search.is_referenced(&self.bodies)
                || search.is_whole() && footprints.iter().all(|it| it.is_kept_as_it_is(self.code))
        };
        if !(is_called || always_shows && is_found()) {
            return Some(Doubt::Uncalled);
        } else if footprints.is_empty() && !self.bodies.iter().all(|&it| self.is_never_inlined(search, it)) {
            return Some(Doubt::Inlined);
        }
        footprints.iter().for_each(|it| search.add_footprints(coverage, it, self));
        None
    }

    /// Whether a body is still called where the compiler would have inlined it if it could, or has no such place.
    fn is_never_inlined(&self, search: &Search, body: u64) -> bool {
        let code = self.code;
        let unit = |address| code.unit_at(address);
        let length = code.listing(body).map(|it| it.instructions.iter().filter(|it| !it.is_blank).count());
        let is_tiny = length.is_some_and(|length| length <= MAX_TINY);
        let mut callers = search.callers(std::slice::from_ref(&body));
        match unit(body) {
            None => is_tiny && code.image.symbol_table().source_files <= 1,
            own => {
                is_tiny && callers.any(|it| unit(it) == own)
                    || search.hosts().iter().all(|it| it.entry == body || unit(it.entry) != own)
            }
        }
    }

    /// Even without optimisation, `always_inline` is obeyed.
    fn add_forced_copies(&self, search: &Search, coverage: &mut Coverage) {
        if let ([body], []) = (&self.bodies[..], &self.described[..])
            && let Some(mut footprint) = Footprint::of(self.code, *body)
            && !footprint.constants.is_empty()
            && let Some(listing) = self.code.listing(*body)
            && !search.is_referenced(&self.bodies)
        {
            // Such a copy is whole.
            footprint.constants.extend(listing.instructions.iter().filter_map(|it| it.mention));
            search.add_footprints(coverage, &footprint, self);
        }
    }

    /// Whether GCC has split off a piece, which it does in order to inline the rest.
    fn is_split(&self) -> bool {
        let names = self.bodies.iter().flat_map(|&it| self.code.symbols_over(it));
        let pieces: Vec<_> = names.map(|it| format!("{}.part.", demangle::split_suffix(it.name).0)).collect();
        self.code.all_symbols().any(|it| pieces.iter().any(|piece| it.name.starts_with(piece)))
    }

    /// Calls of which every copy must make one, whatever its arguments.
    fn first_calls(&self) -> Option<BTreeSet<Call>> {
        let first_call = |instance: &Instance| {
            let attributed = Attributed { code: self.code, ranges: &instance.ranges, is_function: true };
            attributed.first_call(instance.entry).map(|it| it.1)
        };
        let is_general = |it: &&Instance| !it.is_inlined && self.code.is_original(it.entry);
        // A copy shows what the function does on its own arguments only.
        let is_uniform = |it: &&Function| it.has_types && it.signature.parameters == 0 || it.never_returns;
        let mut calls: BTreeSet<_> = self.copies().filter_map(first_call).collect();
        match self.instances().find(is_general) {
            Some(body) => drop(calls.insert(first_call(body)?)),
            None if self.described.iter().all(is_uniform) && !calls.is_empty() => {}
            None => return None,
        }
        Some(calls)
    }

    fn holds(&self, address: u64) -> bool {
        self.instances().any(|instance| instance.contains(address))
            || self.code.symbols_over(address).iter().any(|symbol| self.bodies.contains(&symbol.address))
    }
}

/// What a copy of a body would use too.
#[derive(Default)]
struct Footprint {
    /// The first function that it calls, or else the first variable that it writes.
    used: u64,
    /// Whether every call of the body gets that far.
    is_unconditional: bool,
    argument: Option<u64>,
    /// Constants that a function with a copy must have too.
    constants: Vec<u64>,
}

impl Footprint {
    /// Footprints of which every copy has one. `None` if its arguments may choose a way that leaves none.
    fn all(code: &Code, body: u64) -> Option<Vec<Self>> {
        let first = Self::of(code, body);
        let listing = code.listing(body).filter(|listing| {
            !first.as_ref().is_some_and(|it| it.is_unconditional)
                && listing.run_from(body).any(Instruction::has_choice)
        });
        let Some(listing) = listing else { return Some(Vec::from_iter(first)) };
        let footprint = |address| {
            let it = listing.at(address).filter(|it| !it.is_conditional)?;
            let called = listing.callee(it).flatten().filter(|_| code.is_effectful_call(&listing, it));
            let used = called.or(it.mention.filter(|_| it.stores))?;
            let argument = called.and_then(|_| code.first_argument(&listing, address));
            Some(Self { used, argument, ..Self::default() })
        };
        let firsts = code.graph(&listing).first_on_each_way(|it| footprint(it).is_some())?;
        firsts.into_iter().map(footprint).collect()
    }

    /// Whether it is a call of the C library that no arguments turn into another, as `printf("%s", "")` is turned.
    fn is_kept_as_it_is(&self, code: &Code) -> bool {
        match code.library_name(self.used) {
            Some("printf" | "puts" | "_IO_puts" | "_IO_printf") => {
                self.argument.is_some_and(|text| !code.image.bytes_at(text).starts_with(b"%s\0"))
            }
            Some(name) => !["printf", "puts", "fwrite", "_chk"].iter().any(|it| name.contains(it)),
            None => false,
        }
    }

    fn of(code: &Code, body: u64) -> Option<Self> {
        let listing = code.listing(body)?;
        let called =
            |it: &Instruction| listing.callee(it).filter(|_| code.is_effectful_call(&listing, it))?;
        let run: Vec<_> = listing.run_from(body).filter(|it| !it.is_conditional).collect();
        let Some((at, used)) = run.iter().enumerate().find_map(|(at, it)| Some((at, called(it)?))) else {
            let written = |it: &Instruction| it.mention.filter(|_| it.stores);
            let all = || listing.instructions.iter();
            let always = run.into_iter().find_map(written);
            let used = always.or_else(|| all().find_map(called)).or_else(|| all().find_map(written));
            let used = used.or_else(|| all().find_map(|it| it.mention))?;
            return Some(Self { used, is_unconditional: always.is_some(), ..Self::default() });
        };
        // Other processors build an address in steps, which differ from one function to the next.
        let has_whole_addresses = code.image.machine() == Machine::X86_64;
        let first = code.decoder.first_argument();
        let passed = |it: &&Instruction| match it.constant? {
            (_, address) if it.mention.is_some() => has_whole_addresses.then_some(address),
            (register, number) => (Some(register) == first && number < 256).then_some(number),
        };
        let argument = code.first_argument(&listing, run[at].address);
        let constants = run[..at].iter().filter_map(passed).collect();
        Some(Self { used, is_unconditional: true, argument, constants })
    }
}

/// The functions into which some code may have been copied.
pub(super) struct Search<'a> {
    code: &'a Code<'a>,
    centre: u64,
    /// The units that have that code, if it has debug information.
    units: BTreeSet<usize>,
    /// With whether they are all of the program's functions.
    hosts: std::cell::OnceCell<(Vec<Rc<Listing>>, bool)>,
}

impl<'a> Search<'a> {
    pub fn around(code: &'a Code<'a>, centre: u64, units: BTreeSet<usize>) -> Self {
        Self { code, centre, units, hosts: <_>::default() }
    }

    fn hosts(&self) -> &[Rc<Listing>] {
        &self.find_hosts().0
    }

    fn is_whole(&self) -> bool {
        self.find_hosts().1
    }

    fn find_hosts(&self) -> &(Vec<Rc<Listing>>, bool) {
        self.hosts.get_or_init(|| {
            let code = self.code;
            let is_main = |entry: u64| code.symbols_over(entry).iter().any(|symbol| symbol.name == "main");
            let is_in_own_unit = |entry| code.unit_at(entry).is_some_and(|unit| self.units.contains(&unit));
            let described = code.functions.bodies().map(|body| body.entry);
            let entries: BTreeSet<_> = code.symbols.keys().copied().chain(described).collect();
            let mut entries: Vec<_> = entries.into_iter().filter(|&entry| !code.is_library(entry)).collect();
            let is_near = |entry| is_main(entry) || is_in_own_unit(entry);
            entries.sort_by_cached_key(|&entry| (!is_near(entry), entry.abs_diff(self.centre)));
            let (mut size, mut seen, mut is_whole) = (0, BTreeSet::new(), true);
            let listings =
                entries.iter().filter_map(|&it| code.listing(it)).filter(|it| seen.insert(it.entry));
            let has_room = |listing: &Rc<Listing>| {
                let before = size;
                size += listing.ranges.iter().map(|range| range.end.saturating_sub(range.start)).sum::<u64>();
                is_whole =
                    before < if is_in_own_unit(listing.entry) { MAX_SEARCHED_IN_UNIT } else { MAX_SEARCHED };
                is_whole
            };
            (listings.take_while(has_room).collect(), is_whole)
        })
    }

    fn instructions(&self) -> impl Iterator<Item = (&Listing, &Instruction)> {
        self.hosts().iter().flat_map(|host| host.instructions.iter().map(move |it| (&**host, it)))
    }

    /// The entries of the other functions that call these.
    fn callers(&self, bodies: &[u64]) -> impl Iterator<Item = u64> {
        let calls = |host: &Listing, it| {
            host.callee(it).flatten().is_some_and(|it| bodies.contains(&self.code.resolve(it)))
        };
        self.instructions()
            .filter(move |(host, it)| calls(host, it) && !bodies.contains(&host.entry))
            .map(|(host, _)| host.entry)
    }

    pub fn is_called(&self, bodies: &[u64]) -> bool {
        self.callers(bodies).next().is_some()
    }

    /// Whether they are called, or their addresses are taken.
    fn is_referenced(&self, bodies: &[u64]) -> bool {
        self.is_called(bodies)
            || self.instructions().any(|(_, it)| it.mention.is_some_and(|it| bodies.contains(&it)))
            || bodies.iter().any(|&body| linking::holds_pointer_to(self.code.image, body))
    }

    /// Adds the calls like these that may stand for several statements. If the code `is_copied`, one copy may be
    /// lost and leave no line without code, so any equal call is one of them that follows a test that may be two.
    pub fn add_merged_calls(
        &self,
        coverage: &mut Coverage,
        calls: &BTreeSet<Call>,
        is_copied: bool,
        is_own: &dyn Fn(u64) -> bool,
    ) {
        for (host, it) in self.instructions() {
            let like: Vec<_> = calls.iter().filter(|call| call.may_be(self.code, host, it)).collect();
            let may_be_lost_copy = || {
                like.iter().any(|call| call.argument == self.code.first_argument(host, it.address))
                    && is_behind_inequality(self.code, host, it.address)
            };
            if !like.is_empty()
                && (self.may_be_copy(host, it.address) || is_copied && may_be_lost_copy())
                && !(is_own(it.address) && coverage.inside.contains(&it.address))
                && self.code.body_at(it.address).is_some()
            {
                coverage.add_suspect(it.address);
            }
        }
    }

    fn add_footprints(&self, coverage: &mut Coverage, footprint: &Footprint, subject: &Subject) {
        let call = Call { callee: footprint.used, argument: footprint.argument, is_fixed: true };
        for (host, it) in self.instructions() {
            let has = |&number: &u64| {
                host.has(|it| it.mention == Some(number) || it.constant.is_some_and(|it| it.1 == number))
            };
            if (call.may_be(self.code, host, it)
                || it.mention == Some(footprint.used) && (it.stores || it.constant.is_some()))
                && !subject.holds(it.address)
                && footprint.constants.iter().all(has)
                && self.may_be_copy(host, it.address)
            {
                coverage.add_suspect(it.address);
            }
        }
    }

    /// Whether the debug information leaves open which statement an instruction is for.
    fn may_be_copy(&self, host: &Listing, address: u64) -> bool {
        let code = self.code;
        code.body_at(address).is_none()
            || code.is_optimised(address)
                && (code.image.line_at(address).is_none() || is_shared(code, host, address))
    }
}
