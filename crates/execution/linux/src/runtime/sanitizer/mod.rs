//! What stands in for the runtimes of AddressSanitizer and UndefinedBehaviorSanitizer, which are never started.
//!
//! The compiled checks run as they are, on the machine's shadow. A report ends the run as a crash.

mod allocator;
mod dynamic_type;
mod entries;
mod fake_stack;
mod frames;
mod globals;
mod interceptor;
mod leaks;
mod options;
mod poisoning;
mod report;
mod undefined;

use std::ffi::OsStr;

use imbl::OrdSet;
use memchr::memmem;
use nix::libc::{SIGBUS, SIGFPE, SIGSEGV};
use surely_machine::{
    Access, BASE, Base, Content, Fault, Memory, SHADOW_OFFSET, Segment, Stop, Usage, Value, World,
};
use surely_model::ReasonKind;
use surely_model::crash::Kind;

pub(crate) use self::entries::{Entries, Entry, entries, is_runtime};
use self::fake_stack::FakeStack;
use self::globals::Globals;
use self::interceptor::Intercepted;
pub(crate) use self::interceptor::resume;
use self::options::Options;
pub(crate) use self::undefined::trapped;
use crate::HeapError;
use crate::crash::{Attempt, Report};
use crate::guest::{Guest, Handled, ZERO, shadow};
use crate::libc::{Heap, result_of};

/// An option that came in the same release, LLVM 15, as the fake stack by default.
const MARK_OF_FAKE_STACK: &[u8] = b"test_only_replace_dlopen_main_program\0";
/// The shadows of the memory below the shadow and above it. That of the shadow itself is not mapped.
const LOW_SHADOW: std::ops::Range<u64> = SHADOW_OFFSET..0x8fff_7000;
const HIGH_SHADOW: std::ops::Range<u64> = 0x0200_8fff_7000..0x1000_7fff_8000;

/// The state of the runtime in one process.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sanitizer {
    /// Once AddressSanitizer has been started.
    options: Option<Options>,
    globals: Globals,
    fake_stack: Option<FakeStack>,
    /// The regions that may have poison, but for the redzones of blocks.
    poisoned: OrdSet<Base>,
    intercepted: Option<Intercepted>,
}

/// Maps the shadow of what has a fixed address.
pub(crate) fn map_shadow(world: &World, memory: &mut Memory) {
    memory.map(world, Base::ABSOLUTE, Segment::new(LOW_SHADOW, Access::DATA, Content::Zero));
    memory.map(world, Base::ABSOLUTE, Segment::new(HIGH_SHADOW, Access::DATA, Content::Zero));
}

impl Sanitizer {
    /// The shadow is memory, and so merges as that does.
    pub fn is_compatible(&self, other: &Self) -> bool {
        self.options == other.options && self.poisoned == other.poisoned
    }

    pub fn merge(&mut self, other: &Self) {
        self.fake_stack.iter_mut().zip(&other.fake_stack).for_each(|(ours, theirs)| ours.merge(theirs));
    }

    /// Stands in for the runtime's function that is about to start.
    pub fn stand_in(&mut self, guest: &mut Guest, heap: &mut Heap) -> Handled {
        let (linux, options) = (guest.linux, self.options.unwrap_or_default());
        let entry =
            linux.objects.entry_at(guest.machine, guest.machine.pc()).expect("only an entry has this trap");
        if matches!(entry, Entry::Start | Entry::Open)
            && let Some(cache) = guest.library_variable("__ubsan_vptr_type_cache").and_then(Value::as_address)
        {
            guest.world.type_cache.get_or_init(|| cache);
        }
        let result = match *entry {
            Entry::Start if self.options.is_none() => self.start(guest).map(|()| None)?,
            Entry::Start | Entry::Open | Entry::Idle => None,
            Entry::Report(usage, size) | Entry::Check(usage, size) => {
                let (start, length) =
                    (guest.argument(0)?, size.map_or_else(|| guest.argument(1), |it| Ok(it.into()))?);
                let start = with_base(guest, start)?;
                let bad = if matches!(entry, Entry::Check(..)) {
                    first_refused(guest, start, length, size)?
                } else {
                    Some(start)
                };
                if let Some(address) = bad {
                    let attempt = Attempt { address, usage, size: Some(length), range_start: None };
                    return Ok(Some(report::refuse(self, guest, heap, attempt).end(guest)));
                }
                None
            }
            Entry::Shadow(call) => poisoning::apply(self, guest, call).map(|()| None)?,
            Entry::NewFrame(class) => {
                Some(self.fake_stack.as_mut().map_or(Ok(ZERO), |it| it.allocate(guest, class))?)
            }
            Entry::EndFrame(class) => {
                let frame = guest.argument(0).and_then(|frame| guest.address(frame, Usage::Write))?;
                self.fake_stack.iter().try_for_each(|it| it.release(guest, frame, class)).map(|()| None)?
            }
            Entry::Allocator(function) => return allocator::call(guest, heap, options, function),
            Entry::UsableSize => return allocator::usable_size(guest, heap).map(|()| None),
            Entry::New(family, alignment) => return allocator::new(guest, heap, options, family, alignment),
            Entry::Delete(family, size) => return allocator::delete(guest, heap, options, family, size),
            Entry::Interceptor(ref name) => {
                if !self.is_intercepting(guest) {
                    self.intercepted = Intercepted::here(guest, name);
                }
                if interceptor::leaves_frames(name) {
                    poisoning::unpoison_stack(guest);
                }
                return interceptor::call(guest, name, &self.poisoned);
            }
            Entry::Undefined(ref check) => return undefined::handle(guest, check),
            Entry::Unsupported => return Err(ReasonKind::Sanitizer.into()),
        };
        let back = guest.return_address()?;
        guest.skip_call(back);
        result.into_iter().for_each(|result| guest.machine.set(linux.registers.result, result));
        Ok(None)
    }

    fn start(&mut self, guest: &mut Guest) -> Result<(), Stop> {
        let (settings, runtime) = (&guest.linux.settings, guest.object_at(guest.machine.pc()));
        let is_recent =
            runtime.is_some_and(|(it, _)| memmem::find(it.file.contents(), MARK_OF_FAKE_STACK).is_some());
        let mut options = Options::new(is_recent);
        for name in ["__asan_default_options", "__lsan_default_options"] {
            let Some(function) = guest.library_variable(name).and_then(Value::as_address) else { continue };
            let text = result_of(guest, function)
                .and_then(|it| if it == ZERO { Some(Vec::new()) } else { guest.known_string(it) });
            options = options.with(&text.ok_or(ReasonKind::Sanitizer)?)?;
        }
        for text in
            ["ASAN_OPTIONS", "LSAN_OPTIONS"].iter().filter_map(|name| settings.env.get(OsStr::new(name)))
        {
            options = options.with(text.as_encoded_bytes())?;
        }
        if let Some(switch) = guest.library_variable("__asan_option_detect_stack_use_after_return") {
            guest.store(switch, 4, options.has_fake_stack.into())?;
        }
        self.fake_stack = options.has_fake_stack.then(|| FakeStack::map(guest)).transpose()?;
        self.poisoned.extend(self.fake_stack.iter().map(|it| it.base).chain([guest.stack().base]));
        self.options = Some(options);
        Ok(())
    }

    /// Whether the machine is in a library function that the runtime checks.
    pub fn is_intercepting(&self, guest: &Guest) -> bool {
        self.options.is_some() && self.intercepted.is_some_and(|call| call.is_under_way(guest))
    }

    /// What the runtime reports of a fault of the machine, if it is sure to notice that.
    pub fn report_of(&self, guest: &mut Guest, heap: &Heap, fault: Fault) -> Result<Option<Report>, Stop> {
        let release = |guest: &mut Guest, kind, word| {
            let access = guest.argument(0)?.as_address().and_then(|pointer| heap.history.release_of(pointer));
            Ok(Some(Report { access, ..Report::new(kind, word) }))
        };
        match (fault, heap.error) {
            _ if self.options.is_none() => return Ok(None),
            (Fault::Block, Some(HeapError::DoubleFree)) => {
                return release(guest, Kind::DoubleFree, "double-free");
            }
            (Fault::Block, Some(HeapError::BadFree)) => return release(guest, Kind::BadFree, "bad-free"),
            (Fault::Block | Fault::Fence, _) if self.is_intercepting(guest) => {}
            _ => return Ok(None),
        }
        let (Some(attempt), Some(call)) = (Attempt::last(guest), self.intercepted) else { return Ok(None) };
        // A function that the library calls back may have lifted the poison behind a fence.
        let is_one_byte = fault == Fault::Block || guest.machine.last_length() == 1;
        if is_one_byte && !shadow::fails_check(guest, attempt.address, 1)? {
            return Ok(None);
        }
        let is_by_word =
            fault == Fault::Fence && !guest.machine.is_at_hook() && guest.machine.last_length() > 1;
        if attempt.usage == Usage::Read && (is_by_word || call.has_unchecked_string) {
            return match fault {
                Fault::Block => Ok(None),
                _ => Err(ReasonKind::UncheckedOverread.into()),
            };
        }
        let attempt = Attempt { size: attempt.size.filter(|_| call.tells_size), ..attempt };
        Ok(Some(report::refuse(self, guest, heap, attempt)))
    }

    /// The status that a report ends the process with.
    pub fn status(&self, guest: &Guest) -> Value {
        let settings = &guest.linux.settings;
        let is_default = !self.options.is_some_and(|it| it.are_given)
            && !settings.env.contains_key(OsStr::new("UBSAN_OPTIONS"));
        if is_default {
            Value::Number(1)
        } else {
            guest.world.unknown("status", &[], 8, ReasonKind::FuzzerExitStatus)
        }
    }

    /// The same for a signal, if the runtime may catch it.
    pub fn status_if_caught(&self, guest: &Guest, signal: i32) -> Option<Value> {
        let unknown = || guest.world.unknown("status", &[], 8, ReasonKind::FuzzerExitStatus);
        match self.options {
            Some(options) if options.are_given => Some(unknown()),
            _ if ![SIGSEGV, SIGBUS, SIGFPE].contains(&signal) => None,
            Some(_) => Some(self.status(guest)),
            None => guest.linux.settings.instrumentation.has_ubsan.then(unknown),
        }
    }

    /// At the end of a process.
    pub fn check_leaks(&self, guest: &mut Guest, heap: &Heap) -> Result<(), Stop> {
        let is_checked = self.options.is_some_and(|it| it.checks_leaks) && guest.is_serving(&["exit"]);
        if is_checked && leaks::may_leak(guest, heap) { Err(ReasonKind::MayLeak.into()) } else { Ok(()) }
    }
}

/// The byte at which the check of an access fails, if it does. `size` is its length, if the check is for one size.
fn first_refused(
    guest: &mut Guest,
    start: Value,
    length: Value,
    size: Option<u64>,
) -> Result<Option<Value>, Stop> {
    if let Some(size) = size {
        return Ok(shadow::fails_check(guest, start, size)?.then_some(start));
    }
    let (start, length) = (guest.machine.pointer(guest.engine, start)?, guest.number(length)?);
    Ok(shadow::first_poisoned(guest, start, length)?.map(Value::from))
}

/// An address in a form that shows its region. Its offset is made exact only if that takes it.
fn with_base(guest: &mut Guest, address: Value) -> Result<Value, Stop> {
    match guest.machine.pick(guest.engine, address)? {
        Value::Term(term)
            if guest.world.terms.tags(term).intersects(BASE)
                && guest.world.split(Value::Term(term)).0 == Base::ABSOLUTE =>
        {
            guest.machine.exact_if_possible(guest.engine, Value::Term(term))
        }
        picked => Ok(picked),
    }
}
