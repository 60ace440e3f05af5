//! What the machine code of a program's functions shows: their effects, and whether they are optimised.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use super::instruction::{Decoder, Flow, Instruction};
use super::listing::{Graph, Jumps, Listing};
use super::outline::Unguarded;
use crate::debug::{self, Build, Function, Functions, Instance, Position, Row};
use crate::linking::{self, Pointee};
use crate::{Image, Machine, Symbol, SymbolKind, demangle};

/// How deeply calls are followed in search of an effect.
const MAX_CALLS: usize = 16;
/// How many instructions before a call are searched for its first argument.
const MAX_SET_UP: usize = 8;
/// How much of one function is read.
const MAX_LENGTH: u64 = 1 << 20;

/// Library functions that never return.
const FINAL: [&str; 17] = [
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "err",
    "errx",
    "longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "pthread_exit",
    "__assert_fail",
    "__stack_chk_fail",
    "__stack_chk_fail_local",
    "__cxa_throw",
    "__cxa_rethrow",
    "_Unwind_Resume",
];
/// How the names begin of library functions whose calls a compiler may remove.
const REMOVABLE: [&str; 16] = [
    "mem",
    "str",
    "stp",
    "wcs",
    "bcmp",
    "ato",
    "tolower",
    "toupper",
    "malloc",
    "calloc",
    "free",
    "__mem",
    "__str",
    "__ctype_",
    "__errno_location",
    "__stack_chk_fail",
];

pub(super) struct Code<'a> {
    pub image: &'a Image,
    pub functions: &'a Functions,
    pub decoder: Decoder<'a>,
    /// The symbols of functions, by address.
    pub symbols: BTreeMap<u64, Vec<Symbol<'a>>>,
    pub library: Vec<Range<u64>>,
    known: Known,
}

/// What has been worked out so far.
#[derive(Default)]
struct Known {
    pointers: OnceCell<HashMap<u64, Pointee>>,
    rows: OnceCell<Vec<Row>>,
    listings: RefCell<HashMap<u64, Rc<Listing>>>,
    graphs: RefCell<HashMap<u64, Rc<Graph>>>,
    effects: RefCell<HashMap<u64, bool>>,
    optimised: RefCell<HashMap<u64, bool>>,
    unguarded: RefCell<HashMap<*const Function, Unguarded>>,
    undescribed: OnceCell<HashSet<String>>,
}

impl<'a> Code<'a> {
    pub fn new(decoder: Decoder<'a>) -> Self {
        let (image, mut symbols) = (decoder.image, BTreeMap::<_, Vec<_>>::new());
        for symbol in image.code_symbols().filter(|symbol| symbol.kind == SymbolKind::Function) {
            symbols.entry(symbol.address).or_default().push(symbol);
        }
        let (functions, library) = (image.functions(), image.linked_library());
        Self { image, functions, decoder, symbols, library, known: Known::default() }
    }

    /// The body that the debug information has at an address.
    pub fn body_at(&self, address: u64) -> Option<&'a Instance> {
        self.functions.around(address).next()
    }

    pub fn unit_at(&self, address: u64) -> Option<usize> {
        self.body_at(address).map(|body| body.unit)
    }

    pub fn all_symbols(&self) -> impl Iterator<Item = &Symbol<'a>> {
        self.symbols.values().flatten()
    }

    /// The rows of the table of lines that start at these addresses.
    pub fn rows(&self, range: &Range<u64>) -> &[Row] {
        let rows = self.all_rows();
        let [first, end] = [range.start, range.end].map(|at| rows.partition_point(|row| row.address < at));
        rows.get(first..end).unwrap_or_default()
    }

    fn all_rows(&self) -> &[Row] {
        self.known.rows.get_or_init(|| debug::rows(self.image))
    }

    /// Where an instruction is in each of the functions around it, from the outermost.
    pub fn positions(&self, address: u64) -> impl Iterator<Item = (&'a Function, Position)> {
        let rows = self.all_rows();
        let own = rows[..rows.partition_point(|row| row.address <= address)].last().map(|row| row.position);
        let around = || self.functions.around(address);
        let positions = around().skip(1).map(|copy| copy.call).chain([own]);
        around().zip(positions).filter_map(|(it, at)| Some((self.functions.function_of(it), at?)))
    }

    /// Whether an instruction, or a mark at it, is among some of the statements whose test has gone.
    pub fn is_unguarded(&self, address: u64, kind: fn(&Unguarded) -> &[RangeInclusive<Position>]) -> bool {
        let marks = || self.statements_at(address).map(|row| row.position);
        self.build_at(address).has_markers
            && self.positions(address).any(|(function, position)| {
                let mut known = self.known.unguarded.borrow_mut();
                let parts = kind(known.entry(function).or_insert_with(|| Unguarded::of(self, function)));
                marks().chain([position]).any(|it| parts.iter().any(|part| part.contains(&it)))
            })
    }

    /// Whether a function has a symbol, but nothing describes the code there.
    pub fn has_undescribed_body(&self, function: &Function) -> bool {
        let find = || {
            let symbols = self.symbols.iter().filter(|(address, _)| self.body_at(**address).is_none());
            symbols.flat_map(|(_, symbols)| symbols).map(|it| it.name.to_owned()).collect()
        };
        function.names.iter().any(|name| self.known.undescribed.get_or_init(find).contains(name))
    }

    pub fn statements_at(&self, address: u64) -> impl Iterator<Item = &Row> {
        self.rows(&(address..address.saturating_add(1))).iter().filter(|row| row.is_statement)
    }

    pub fn build_at(&self, address: u64) -> Build {
        self.body_at(address).map(|body| body.build).unwrap_or_default()
    }

    /// The symbols of the function that holds an address.
    pub fn symbols_over(&self, address: u64) -> &[Symbol<'a>] {
        let holds = |symbol: &Symbol| address - symbol.address < symbol.size.max(1);
        let nearest = self.symbols.range(..=address).next_back().map(|(_, symbols)| &symbols[..]);
        nearest.filter(|symbols| symbols.iter().any(holds)).unwrap_or_default()
    }

    /// Whether a body is the function itself, and no clone or piece of it.
    pub fn is_original(&self, body: u64) -> bool {
        self.symbols_over(body).iter().any(|symbol| demangle::split_suffix(symbol.name).1.is_empty())
    }

    pub fn is_library(&self, address: u64) -> bool {
        self.library.iter().any(|range| range.contains(&address))
    }

    /// The function that holds an address, with its cold part if the debug information shows that.
    pub fn listing(&self, address: u64) -> Option<Rc<Listing>> {
        let (entry, ranges) = match self.body_at(address) {
            Some(body) => (body.entry, body.ranges.clone()),
            None => {
                let largest = self.symbols_over(address).iter().max_by_key(|it| it.size);
                let &Symbol { address, size, .. } = largest.filter(|it| it.size > 0)?;
                (address, Vec::from_iter(Some(address..address.saturating_add(size))))
            }
        };
        let mut room = MAX_LENGTH;
        let bounded = |it: &Range<u64>| {
            let length = it.end.saturating_sub(it.start).min(room);
            room -= length;
            it.start..it.start + length
        };
        let read = || Rc::new(Listing::new(&self.decoder, entry, ranges.iter().map(bounded).collect()));
        Some(Rc::clone(self.known.listings.borrow_mut().entry(entry).or_insert_with(read)))
    }

    pub fn graph(&self, listing: &Listing) -> Rc<Graph> {
        let make = || Rc::new(listing.graph(|callee| self.returns(callee)));
        Rc::clone(self.known.graphs.borrow_mut().entry(listing.entry).or_insert_with(make))
    }

    /// The name of the library function that has this address, stub or pointer.
    pub fn library_name(&self, callee: u64) -> Option<&str> {
        let is_local_check = |it: &Symbol| it.name.ends_with("_fail_local");
        if self.is_library(callee) || self.symbols_over(callee).iter().any(is_local_check) {
            return self.image.function_at(callee).map(|(name, _)| name);
        }
        match self.pointee(callee)? {
            Pointee::Import(name) => Some(name),
            Pointee::Own(_) => None,
        }
    }

    fn pointee(&self, callee: u64) -> Option<&Pointee> {
        let is_stub = self.symbols_over(callee).is_empty() && self.image.is_code(callee);
        let pointer = if is_stub { self.decoder.stub_pointer(callee)? } else { callee };
        self.known.pointers.get_or_init(|| linking::pointers(self.image)).get(&pointer)
    }

    /// The function that a call leads to, if that is in the image and is called through a stub or a pointer.
    pub fn resolve(&self, callee: u64) -> u64 {
        if let Some(&Pointee::Own(function)) = self.pointee(callee) { function } else { callee }
    }

    /// Whether a function writes memory outside its frame, or has the C library do so.
    pub fn writes(&self, listing: &Listing) -> bool {
        let is_writer = |name: &str| ["cpy", "cat", "set", "move"].iter().any(|word| name.contains(word));
        let callee = |it: &Instruction| self.library_name(listing.callee(it)??);
        listing.has(|it| it.stores || callee(it).is_some_and(is_writer))
    }

    /// The first argument of a call, if the instructions that lead to it make that a constant.
    pub fn first_argument(&self, listing: &Listing, call: u64) -> Option<u64> {
        let way = self.graph(listing).way_to(listing, call, MAX_SET_UP);
        self.decoder.constant_after(&way[..way.len() - 1], self.decoder.first_argument()?)
    }

    fn returns(&self, callee: u64) -> bool {
        if let Some(name) = self.library_name(callee) {
            return !FINAL.contains(&name);
        }
        self.listing(self.resolve(callee)).is_none_or(|listing| {
            listing.has(|it| match it.flow {
                Flow::Jump(target) => !listing.contains(target),
                Flow::ComputedJump(_) | Flow::Return => true,
                _ => false,
            })
        })
    }

    /// Whether an instruction calls a function whose calls no compiler may remove or make on spec.
    pub fn is_effectful_call(&self, listing: &Listing, instruction: &Instruction) -> bool {
        listing.callee(instruction).is_some_and(|callee| callee.is_none_or(|it| self.has_effect(it)))
    }

    /// Whether a function does more than compute a result, or fill in what its arguments point to.
    pub fn has_effect(&self, function: u64) -> bool {
        let known = self.known.effects.borrow().get(&function).copied();
        let has_effect = known.unwrap_or_else(|| self.finds_effect(function, 0, &mut HashSet::new()));
        self.known.effects.borrow_mut().insert(function, has_effect);
        has_effect
    }

    fn finds_effect(&self, function: u64, depth: usize, seen: &mut HashSet<u64>) -> bool {
        if let Some(name) = self.library_name(function) {
            return !REMOVABLE.iter().any(|start| name.starts_with(start));
        } else if self.is_address_thunk(function) || !seen.insert(function) {
            return false;
        }
        let Some(listing) = self.listing(self.resolve(function)).filter(|_| depth < MAX_CALLS) else {
            return true;
        };
        let is_thunk =
            |it: &Instruction| matches!(it.flow, Flow::Call(Some(callee)) if self.is_address_thunk(callee));
        let may_write_global =
            listing.has(|it| it.stores) && listing.has(|it| it.mention.is_some() || is_thunk(it));
        may_write_global
            || !self.returns(function)
            || listing.jumps == Jumps::Calls && self.graph(&listing).unknown_jumps.is_empty()
            || listing.has(|it| match listing.callee(it) {
                Some(callee) => callee.is_none_or(|callee| self.finds_effect(callee, depth + 1, seen)),
                None => matches!(it.flow, Flow::Opaque | Flow::Trap),
            })
    }

    /// Whether this is how 32-bit x86 code finds its own address.
    fn is_address_thunk(&self, function: u64) -> bool {
        self.symbols_over(function).iter().any(|symbol| symbol.name.contains(".get_pc_thunk."))
    }

    /// Whether the function that holds an address may have been optimised.
    pub fn is_optimised(&self, address: u64) -> bool {
        self.build_at(address).is_optimised.unwrap_or_else(|| {
            let Some(own) = self.listing(address) else { return true };
            let mut known = self.known.optimised.borrow_mut();
            *known.entry(own.entry).or_insert_with(|| !self.looks_unoptimised(&own))
        })
    }

    /// A short function may look the same at every level, so `main` is a witness too.
    fn looks_unoptimised(&self, own: &Listing) -> bool {
        let is_main =
            |it: &&Symbol| it.name == "main" || it.name.starts_with("_ZN") && it.name.contains("4main17h");
        let mains: Vec<_> =
            self.all_symbols().filter(is_main).filter_map(|it| self.listing(it.address)).collect();
        let all = || mains.iter().map(|main| &**main).chain([own]);
        let jumps_to_next = |it: &Instruction| it.flow == Flow::Jump(it.end) && !it.is_conditional;
        let is_rust =
            self.symbols_over(own.entry).iter().any(|it| rustc_demangle::try_demangle(it.name).is_ok());
        let keeps_frame = |listing: &Listing| {
            let is_leaf = !listing.has(|it| matches!(it.flow, Flow::Call(_)));
            let is_exempt = is_rust || is_leaf && self.image.machine() == Machine::AArch64;
            (is_exempt || listing.run_from(listing.entry).any(|it| it.sets_frame_pointer))
                && !listing.has(|it| matches!(it.flow, Flow::Jump(to) if !listing.contains(to)))
        };
        all().all(keeps_frame) && all().any(|it| it.has(jumps_to_next) || !is_rust && self.is_wasteful(it))
    }

    /// Whether a function that keeps a frame pointer does what an optimiser would leave out.
    fn is_wasteful(&self, listing: &Listing) -> bool {
        // GCC's `nop` before an epilogue and its `mov $0, %eax`, and Clang's slot for the result of `main`.
        const IDIOMS: [&[u8]; 4] =
            [b"\x90\x5d\xc3", b"\x90\xc9\xc3", b"\xb8\0\0\0\0", b"\xc7\x45\xfc\0\0\0\0"];
        let is_idiom =
            |it: &Instruction| IDIOMS.iter().any(|idiom| self.image.bytes_at(it.address).starts_with(idiom));
        let reloads = |pair: &[Instruction]| {
            pair[0].writes_frame.is_some() && pair[0].writes_frame == pair[1].reads_frame
        };
        let all = &listing.instructions;
        // With no variable in a register, a fair share of all instructions goes to the frame.
        let lives_in_frame = || {
            let accesses = all.iter().filter(|it| it.reads_frame.or(it.writes_frame).is_some());
            all.windows(2).any(reloads) && 6 * accesses.count() >= all.len()
        };
        match self.image.machine() {
            Machine::X86 | Machine::X86_64 => all.iter().any(is_idiom) || lives_in_frame(),
            Machine::AArch64 => lives_in_frame(),
            // Here the frame pointer is itself such a waste.
            Machine::Arm | Machine::RiscV64 => true,
        }
    }
}
