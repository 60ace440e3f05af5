//! Which string function a stripped static program is about to call, as told by what it does on a few examples.
//!
//! No symbol names them, but some need their models. If glibc picks its variants for fewer features than the processor
//! has, those that differ on calls that C leaves open do. If not, the scans do, whose code for AVX2 strays further
//! from a string than can be followed.

use surely_ir::BinaryOp;
use surely_machine::{Address, Event, Stop, Value};

use super::StringFunction::{self, *};
use super::{NULL, StringCall, Unit};
use crate::continuation::Stub;
use crate::task::Task;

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
pub(crate) fn identify(task: &mut Task, function: Address) -> Result<Option<StringCall>, Stop> {
    let real = EXAMPLES.map(|example| effect(task, example, |copy, _| call_alone(copy, function)));
    let (bytes, wide): (&[_], &[_]) =
        if task.linux.has_real_variants() { (&SCANS, &[]) } else { (&FOR_BYTES, &FOR_WIDE) };
    let candidates = bytes.iter().map(|&it| (it, Unit::Byte)).chain(wide.iter().map(|&it| (it, Unit::Wide)));
    let found =
        candidates.map(|(function, unit)| StringCall { function, unit, is_checked: false }).find(|&call| {
            EXAMPLES.into_iter().zip(&real).all(|(it, real)| does_the_same(task, call, it, real.as_ref()))
        });
    task.engine.check_interrupt()?;
    Ok(found)
}

/// Runs a function with no model, on a copy that is of no further use.
fn call_alone(copy: &mut Task, function: Address) -> Option<Value> {
    const MOST_STEPS: u64 = 2_000;
    let (back, limit) = (copy.stub(Stub::Return), copy.machine.steps() + MOST_STEPS);
    copy.set_return_address(back).ok()?;
    copy.jump_to_function(function);
    loop {
        match copy.machine.run(copy.engine, limit).ok()? {
            Event::Hook(_) => match copy.process.shape.choices.get(&copy.machine.pc()) {
                Some(&choice) => copy.jump_to_function(choice),
                None => copy.machine.pass_hook(),
            },
            Event::StrangeTarget(target) if target == back => {
                return Some(copy.machine.get(copy.linux.registers.result));
            }
            _ => return None,
        }
    }
}

fn does_the_same(task: &mut Task, call: StringCall, example: Example, real: Option<&Effect>) -> bool {
    let model = |copy: &mut Task, arguments| copy.string_result(call.function, call.unit, arguments).ok();
    let (modelled, real) = match (effect(task, example, model), real) {
        (Some(modelled), Some(real)) if modelled.bytes == real.bytes => (modelled, real),
        (modelled, real) => return modelled.is_none() && real.is_none(),
    };
    if !matches!(call.function, Memcmp | Strcmp | Strncmp) {
        return modelled.result == real.result;
    }
    [BinaryOp::Equal, BinaryOp::SignedLess].into_iter().all(|op| {
        let [modelled, real] = [modelled.result, real.result].map(|result| {
            let holds = task.world.binary(op, 32, task.world.extract(result, 0, 32), NULL);
            task.machine.fork().decide(task.engine, holds).ok()
        });
        modelled.is_some() && modelled == real
    })
}

/// Makes a call on a copy of the path, with the strings at the end of the program's data.
fn effect(
    task: &mut Task,
    (first, second, count): Example,
    call: impl FnOnce(&mut Task, [Value; 4]) -> Option<Value>,
) -> Option<Effect> {
    let (world, image) = (task.world, &task.linux.settings.image);
    let data = image.segments().iter().rfind(|segment| segment.writable && segment.memory_size >= 512)?;
    let start = (data.address + data.memory_size - 256) & !255;
    let start = world.offset(task.process.shape.subject_base, start as i64).as_address()?;
    let (mut machine, mut process) = (task.machine.fork(), task.process.clone());
    let mut copy = Task { machine: &mut machine, process: &mut process, engine: task.engine, ..*task };
    copy.write_bytes(start.into(), &[0; 2 * ROOM as usize]).ok()?;
    copy.write_bytes(start.into(), first).ok()?;
    copy.write_bytes(start.plus(ROOM).into(), second).ok()?;
    let second = if second.is_empty() { Value::Number(count) } else { start.plus(ROOM).into() };
    // With no room, the forms of `_FORTIFY_SOURCE` fail.
    let arguments = [start.into(), second, Value::Number(count), NULL];
    for (index, argument) in arguments.into_iter().enumerate() {
        copy.set_argument(index, argument).ok()?;
    }
    let result = call(&mut copy, arguments)?;
    Some(Effect {
        result,
        bytes: (0..ROOM).map(|at| machine.memory.read(world, start.plus(at), 1)).collect(),
    })
}
