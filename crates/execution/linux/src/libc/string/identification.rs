//! Which string function a stripped static program is about to call, as told by what it does on a few examples.
//!
//! No symbol names them, but some need their models. If glibc picks its variants for fewer features than the processor
//! has, those that differ on calls that C leaves open do. If not, the scans do, whose code for AVX2 strays further
//! from a string than can be followed.

use surely_ir::BinaryOp;
use surely_machine::{Address, Stop, Value};

use super::StringFunction::*;
use super::{StringCall, StringFunction, Unit};
use crate::guest::{Guest, ZERO};
use crate::libc::{Libc, run_alone};

const FOR_BYTES: [StringFunction; 12] =
    [Memcmp, Memmove, Mempcpy, Memrchr, Memset, Stpcpy, Stpncpy, Strcat, Strcpy, Strncat, Strncpy, Strstr];
const FOR_WIDE: [StringFunction; 9] =
    [Memcmp, Stpcpy, Stpncpy, Strcat, Strcmp, Strcpy, Strncat, Strncmp, Strncpy];
const SCANS: [StringFunction; 8] = [Memchr, Strchr, Strchrnul, Strcmp, Strlen, Strncmp, Strnlen, Strrchr];

/// Two strings and a count, on which no two of the C library's functions always agree. The count also takes the place
/// of an empty string.
type Example = (&'static [u8], &'static [u8], u64);
const EXAMPLES: [Example; 9] = [
    (b"apbp\0xpy", b"apbp\0zQRSTUVW", 8),
    (b"apbp\0xpy", b"apbp\0zQRSTUVW", 2),
    (b"Bpabp", b"bp", 1),
    (b"b", b"a", 0),
    (b"b", b"a", 4),
    (b"longer", b"", 4),
    (b"apQ", b"bpR", 4),
    (b"longer than the second, or 16", b"less than that, but not short", 5),
    (b"a\0\0\0\0\0\0\0x", b"a\0\0\0\0\0\0\0y", 3),
];
/// The room for each string. It makes the second's address end in `p`, for a function that takes a character there.
const ROOM: u64 = b'p' as u64;

/// What a call has returned, and what it has left of its first string.
struct Effect {
    result: Value,
    bytes: Vec<Value>,
}

/// The model that does as the function at this address does, if there is one that is needed.
pub fn identify(guest: &mut Guest, libc: &Libc, function: Address) -> Result<Option<StringCall>, Stop> {
    let real = EXAMPLES.map(|example| {
        effect(guest, libc, example, |copy, libc, _| run_alone(copy, function, &libc.choices))
    });
    let (bytes, wide): (&[_], &[_]) =
        if crate::cpu::has_real_variants(guest.linux) { (&SCANS, &[]) } else { (&FOR_BYTES, &FOR_WIDE) };
    let candidates = bytes.iter().map(|&it| (it, Unit::Byte)).chain(wide.iter().map(|&it| (it, Unit::Wide)));
    let found =
        candidates.map(|(function, unit)| StringCall { function, unit, is_checked: false }).find(|&call| {
            std::iter::zip(EXAMPLES, &real).all(|(it, real)| agrees(guest, libc, call, it, real.as_ref()))
        });
    guest.engine.check_interrupt()?;
    Ok(found)
}

fn agrees(guest: &mut Guest, libc: &Libc, call: StringCall, example: Example, real: Option<&Effect>) -> bool {
    let modelled = effect(guest, libc, example, |copy, libc, arguments| {
        super::string_result(copy, libc, call, arguments).ok()
    });
    let (modelled, real) = match (modelled, real) {
        (Some(modelled), Some(real)) if modelled.bytes == real.bytes => (modelled, real),
        (modelled, real) => return modelled.is_none() && real.is_none(),
    };
    if !matches!(call.function, Memcmp | Strcmp | Strncmp) {
        return modelled.result == real.result;
    }
    [BinaryOp::Equal, BinaryOp::SignedLess].into_iter().all(|op| {
        let [modelled, real] = [modelled.result, real.result].map(|result| {
            let holds = guest.world.binary(op, 32, guest.world.extract(result, 0, 32), ZERO);
            guest.machine.fork().decide(guest.engine, holds).ok()
        });
        modelled.is_some() && modelled == real
    })
}

/// Makes a call on a copy of the path, with the strings at the end of the program's data.
fn effect(
    guest: &mut Guest,
    libc: &Libc,
    (first, second, count): Example,
    call: impl FnOnce(&mut Guest, &mut Libc, [Value; 4]) -> Option<Value>,
) -> Option<Effect> {
    let image = &guest.linux.settings.image;
    let data = image.segments().iter().rfind(|segment| segment.writable && segment.memory_size >= 512)?;
    let start = (data.address + data.memory_size - 256) & !255;
    let start = guest.in_subject(start).as_address()?;
    let mut machine = guest.machine.fork();
    let mut copy = guest.on(&mut machine);
    copy.write_bytes(start.into(), &[0; 2 * ROOM as usize]).ok()?;
    copy.write_bytes(start.into(), first).ok()?;
    copy.write_bytes(start.plus(ROOM).into(), second).ok()?;
    let second = if second.is_empty() { Value::Number(count) } else { start.plus(ROOM).into() };
    // With no room, the forms of `_FORTIFY_SOURCE` fail.
    let arguments = [start.into(), second, Value::Number(count), ZERO];
    for (index, argument) in arguments.into_iter().enumerate() {
        copy.set_argument(index, argument).ok()?;
    }
    let result = call(&mut copy, &mut libc.clone(), arguments)?;
    Some(Effect { result, bytes: (0..ROOM).map(|at| copy.read(start.plus(at), 1)).collect() })
}
