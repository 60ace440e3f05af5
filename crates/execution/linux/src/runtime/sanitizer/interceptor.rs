//! The runtime's wrappers of library functions, which check the memory that those use.
//!
//! Each goes on to the library's own function. Until that returns, the first poisoned byte after each pointer that it
//! was given has a fence, so the function is checked for just the bytes that it touches.

use imbl::OrdSet;
use memchr::memmem;
use nix::libc::UIO_MAXIOV;
use surely_image::SymbolKind;
use surely_ir::BinaryOp;
use surely_machine::{Address, BASE, Base, Stop, Usage, Value};
use surely_model::crash::Kind;

use crate::crash::Report;
use crate::guest::{Continuation, Guest, Handled, Operations, ZERO, shadow, unsupported};
use crate::libc::indirect::decoy_distance;
use crate::objects::boundary::file_offset;
use crate::trap::Trap;

/// These leave frames for good, whose poison must go.
const JUMPS: [&str; 7] = [
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__cxa_throw",
    "__cxa_rethrow_primary_exception",
    "_Unwind_RaiseException",
];
/// How the names start of the functions that are not built from smaller calls.
const SIZED: [&str; 8] = ["mem", "bcmp", "str", "wcs", "read", "pread", "write", "fwrite"];
/// These take an array of buffers, and its length.
const VECTORED: [&str; 6] = ["readv", "preadv", "preadv64", "writev", "pwritev", "pwritev64"];
/// These are given the address of a buffer's pointer.
const INDIRECT: [&str; 3] = ["getline", "getdelim", "__getdelim"];
/// Parts of the names of the other functions that reach the program's memory only through their own arguments. The
/// rest, such as `iconv` and `sendmsg`, may follow a pointer to where no fence is.
const DIRECT: &str = "mem str wcs bcmp bzero index printf scanf ato gets puts flow fread fwrite pread pwrite readlink \
    readdir open close fflush setbuf setvbuf setlinebuf stat time rand sort search sig sem_ pthread_ sched_ wait poll \
    clock_ eventfd mmap lock cxa_ jmp Unwind tls_get _exit frexp modf remquo sincos lgamma regcomp regerror regexec \
    regfree getcwd realpath canonicalize current_dir setlocale textdomain uname sysinfo getpwuid getpwnam getgrgid \
    getgrnam getgroups getres inet_ tcgetattr ttyname tmpnam tempnam confstr wctomb wcrtomb backtrace prctl vfork \
    reallocarray";
/// Of those that have such a part, these still follow one.
const NOT_DIRECT: [&str; 5] = ["rtowcs", "srtombs", "nrtombs", "xdr", "_handle_at"];
const REGISTER_ARGUMENTS: usize = 6;
/// Of a variadic function, so many are looked at.
const MOST_ARGUMENTS: usize = 24;

/// A call that has come through an interceptor, and may still be under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Intercepted {
    depth: usize,
    return_to: Address,
    /// Whether its model asks for each range as a whole, as the runtime does.
    pub tells_size: bool,
    /// Whether it prints a string whose precision is an argument, which the runtime does not check.
    pub has_unchecked_string: bool,
}

impl Intercepted {
    pub fn here(guest: &mut Guest, name: &str) -> Option<Self> {
        let format = format_of(name).and_then(|index| guest.argument(index).ok());
        let format = format.and_then(|it| guest.known_string(it)).unwrap_or_default();
        let calls = guest.machine.calls();
        Some(Self {
            depth: calls.len(),
            return_to: calls.last()?.return_to,
            tells_size: SIZED.iter().any(|start| name.starts_with(start)),
            has_unchecked_string: memmem::find(&format, b".*s").is_some(),
        })
    }

    /// Whether the machine is at work for it, with no code in between but the C library's and the runtime's.
    pub fn is_under_way(self, guest: &Guest) -> bool {
        let (objects, machine) = (&guest.linux.objects, &*guest.machine);
        let is_librarys = |address| {
            objects.is_c_library_at(machine, address) || objects.entry_at(machine, address).is_some()
        };
        matches!(machine.calls().get(self.depth - 1..), Some([own, deeper @ ..])
            if own.return_to == self.return_to && deeper.iter().map(|it| it.return_to).chain([machine.pc()]).all(is_librarys))
    }
}

pub(super) fn leaves_frames(name: &str) -> bool {
    JUMPS.contains(&name)
}

/// Checks a call and goes on to the function. Only the regions in `poisoned` have poison that needs a fence.
pub(super) fn call(guest: &mut Guest, name: &str, poisoned: &OrdSet<Base>) -> Handled {
    if let Some(concolic) = &mut guest.engine.concolic {
        concolic.begin_check(guest.engine.instructions);
    }
    if !can_be_fenced(name) {
        return unsupported(format_args!("a sanitizer's check of `{name}`"));
    }
    let ranges = ranges(guest, name)?;
    if ranges.is_empty() {
        // The runtime does not check the text that is scanned.
        for pointer in pointers(guest, name)?.into_iter().skip(name.ends_with("sscanf").into()) {
            fence(guest, pointer, u64::MAX, poisoned)?;
        }
    }
    for (start, length, usage) in ranges {
        if guest.is_null(length)? {
            continue;
        } else if name == "memcpy" && overlaps(guest, length)? {
            return Ok(Some(Report::new(Kind::UndefinedBehaviour, "memcpy-param-overlap").end(guest)));
        }
        let exact = exact_pointer(guest, start)?;
        fence(guest, exact, length.as_number().unwrap_or(u64::MAX), poisoned)?;
        guest.stretch(start, length, usage)?;
    }
    go_on(guest, name).map(|()| None)
}

/// Whether all the memory that the runtime checks for a function lies behind its [`pointers`].
fn can_be_fenced(name: &str) -> bool {
    let is_direct = DIRECT.split_whitespace().any(|part| name.contains(part))
        && !NOT_DIRECT.iter().any(|part| name.contains(part));
    is_direct || ["read", "write"].iter().chain(&VECTORED).chain(&INDIRECT).any(|&listed| listed == name)
}

/// The starts and lengths of the ranges that the runtime checks in full, however little the function uses.
fn ranges(guest: &mut Guest, name: &str) -> Result<Vec<(Value, Value, Usage)>, Stop> {
    use Usage::{Read, Write};
    let places: &[(usize, usize, Usage)] = match name {
        "memcpy" | "memmove" => &[(1, 2, Read), (0, 2, Write)],
        "memcmp" | "bcmp" => &[(0, 2, Read), (1, 2, Read)],
        "memmem" => &[(0, 1, Read), (2, 3, Read)],
        "memrchr" => &[(0, 2, Read)],
        "memset" => &[(0, 2, Write)],
        "fwrite" => {
            let length = guest.world.binary(
                BinaryOp::Multiply,
                guest.world.width,
                guest.argument(1)?,
                guest.argument(2)?,
            );
            return Ok(vec![(guest.argument(0)?, length, Read)]);
        }
        _ => &[],
    };
    places
        .iter()
        .map(|&(start, length, usage)| Ok((guest.argument(start)?, guest.argument(length)?, usage)))
        .collect()
}

/// Which argument is the format, if it is one of `printf`, `scanf` and their kin.
fn format_of(name: &str) -> Option<usize> {
    let (start, end) = name.split_once("printf").or(name.split_once("scanf"))?;
    let (plain, added) = match start.rsplit('_').next()?.trim_start_matches('v') {
        "" => (0, 1),
        "s" => (1, 2),
        "sn" => (2, 2),
        _ => (1, 1),
    };
    Some(plain + if end == "_chk" { added } else { 0 })
}

/// The arguments that may be pointers, with those in a `va_list`, an array of buffers or a buffer's cell.
fn pointers(guest: &mut Guest, name: &str) -> Result<Vec<Value>, Stop> {
    let (Some(stack), format) = (guest.stack_pointer().as_address(), format_of(name)) else {
        return Ok(Vec::new());
    };
    let takes_list = name.trim_end_matches("_chk").rsplit('_').next().is_some_and(|it| it.starts_with('v'));
    let count =
        format.map_or(REGISTER_ARGUMENTS, |index| if takes_list { index + 1 } else { MOST_ARGUMENTS });
    let mut all: Vec<Value> =
        (0..count).map(|index| guest.plain_argument(stack, index).unwrap_or(ZERO)).collect();
    // A later register may hold anything, and must not fork.
    for pointer in all.iter_mut().take(2) {
        *pointer = exact_pointer(guest, *pointer)?;
    }
    if INDIRECT.contains(&name) {
        all.push(guest.load_word(all[0], 0).and_then(|buffer| exact_pointer(guest, buffer))?);
    } else if VECTORED.contains(&name) {
        let (buffers, count) = (guest.argument(1)?, guest.argument(2).and_then(|count| guest.int(count))?);
        for index in 0..count.clamp(0, UIO_MAXIOV) as u64 {
            all.push(guest.load_word(buffers, 2 * index).and_then(|start| exact_pointer(guest, start))?);
        }
    } else if format.is_some() && takes_list {
        let list = guest.argument(count)?;
        let used = guest.load(list, 4).and_then(|used| guest.number(used))? / 8;
        let (on_stack, in_registers) = (guest.load_word(list, 1)?, guest.load_word(list, 2)?);
        for (area, indices) in
            [(in_registers, used..REGISTER_ARGUMENTS as u64), (on_stack, 0..MOST_ARGUMENTS as u64)]
        {
            let words = indices.filter_map(|index| area.as_address().map(|it| it.plus(8 * index)));
            all.extend(words.filter_map(|at| guest.machine.memory.pages.load_simple(guest.world, at, 8)));
        }
    }
    Ok(all)
}

fn exact_pointer(guest: &mut Guest, pointer: Value) -> Result<Value, Stop> {
    match pointer {
        Value::Term(term) if guest.world.terms.tags(term).intersects(BASE) => {
            guest.machine.exact_if_possible(guest.engine, pointer)
        }
        _ => Ok(pointer),
    }
}

/// Fences the first poisoned byte that a pointer may lead to, of at most so many.
fn fence(guest: &mut Guest, pointer: Value, most: u64, poisoned: &OrdSet<Base>) -> Result<(), Stop> {
    if let Some(start) = pointer.as_address().filter(|it| poisoned.contains(&it.base)) {
        let room = guest.machine.memory.regions().reach(start, Usage::Read);
        shadow::first_poisoned(guest, start, room.min(most))?
            .into_iter()
            .for_each(|byte| guest.machine.add_fence(byte));
    }
    Ok(())
}

/// Whether the two ranges of a copy share some bytes. The runtime lets pass a copy of a range onto itself.
fn overlaps(guest: &mut Guest, length: Value) -> Result<bool, Stop> {
    let (world, width, [to, from]) =
        (guest.world, guest.world.width, [guest.argument(0)?, guest.argument(1)?]);
    if world.split(to).0 != world.split(from).0 {
        return Ok(false);
    }
    let is_near = |one, other| world.less(width, world.subtract(width, one, other), length);
    guest.decide(
        world.both(world.not_equal(width, to, from), world.either(is_near(to, from), is_near(from, to))),
    )
}

/// Jumps to the first definition of a name that is not the program's or a runtime's.
fn go_on(guest: &mut Guest, name: &str) -> Result<(), Stop> {
    let definition = guest.space.files.iter().find_map(|(&id, &origin)| {
        let known = Some(guest.linux.objects.get(id)).filter(|it| id != 0 && it.entries.is_empty())?;
        let image = known.image.as_ref()?;
        let symbol = image.symbols_named(name).into_iter().find(|it| !it.is_obsolete)?;
        let hook = file_offset(image, symbol.address).and_then(|offset| known.file.hooks.get(&offset));
        let is_modelled = hook.is_some_and(|&hook| Trap::of(hook).0 == Trap::ModelledResolver);
        Some((origin.plus(symbol.address), symbol.kind, is_modelled))
    });
    match definition {
        Some((resolver, _, true)) => {
            guest.jump_to_function(resolver.plus(decoy_distance(guest.linux.machine())))
        }
        Some((resolver, SymbolKind::Indirect, _)) => guest.call(resolver, &[], Continuation::Interceptor)?,
        Some((function, ..)) => guest.jump_to_function(function),
        None => return unsupported(format_args!("a sanitizer's `{name}` that no library has")),
    }
    Ok(())
}

/// Goes on to the function that a resolver has chosen.
pub(crate) fn resume(guest: &mut Guest, choice: Value) -> Result<(), Stop> {
    let function = guest.address(choice, Usage::Execute)?;
    guest.resume();
    guest.jump_to_function(function);
    Ok(())
}
