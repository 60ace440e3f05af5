//! `/proc/self/maps`, whose text cannot be given, since every address in it is luck.
//!
//! `pthread_getattr_np` wants only the top of the stack, and gets one line with that. Two runtimes read the file as
//! they start, only so that their handler of `SIGSEGV` can tell a stack overflow from other faults. They get an answer
//! that makes them go on. For any other reader the file exists, and reading it is not supported.

use imbl::Vector;
use surely_image::Image;
use surely_ir::mask;
use surely_machine::{Value, World};

use crate::Reliance;
use crate::guest::{Guest, Operations};
use crate::kernel::vfs::{Data, Id, Kind, Node};
use crate::kernel::{Errno, Kernel, Reply};

const ONLY_FOR_MESSAGES: Reliance =
    Reliance::That("The runtime reads /proc/self/maps only to word its message about a stack overflow.");
const ASKS_FOR_STACK: &str = "pthread_getattr_np";

fn has_text(image: &Image, text: &str) -> bool {
    memchr::memmem::find(image.bytes(), text.as_bytes()).is_some()
}

/// Whether a program has gnulib's module `c-stack`, as `grep` and `diff` do.
fn has_gnulibs_guard(image: &Image) -> bool {
    image.imports("sigaltstack")
        && has_text(image, "\0stack overflow\0")
        && has_text(image, "\0program error\0")
}

/// The line of a mapping from zero to an address.
fn line_up_to(world: &World, end: Value) -> Vector<Value> {
    let digit = |index| {
        let digit = world.extract(end, 4 * index, 4);
        let is_decimal = world.less(8, digit, 10);
        let [decimal, letter] = [b'0', b'a' - 10].map(|first| Value::Number(first.into()));
        world.add(8, digit, world.select(8, is_decimal, decimal, letter))
    };
    let text = |text: &'static str| text.bytes().map(|byte| Value::Number(byte.into()));
    text("0-").chain((0..world.width / 4).rev().map(digit)).chain(text(" rw-p\n")).collect()
}

/// The node that opening the file gives.
pub fn open_maps(guest: &mut Guest, kernel: &mut Kernel, maps: Id) -> Reply<Id> {
    let is_first = !std::mem::replace(&mut kernel.tree.has_opened_maps, true);
    let (linux, node) = (guest.linux, kernel.node(maps));
    let files = linux.objects.all();
    let images = || files.iter().filter_map(|known| known.image.as_ref());
    let asks_for_stack = guest.is_serving(&[ASKS_FOR_STACK]);
    let may_ask = asks_for_stack || images().all(|image| image.symbols_named(ASKS_FOR_STACK).is_empty());
    if is_first && may_ask && images().any(|image| has_text(image, "has overflowed its stack")) {
        guest.linux.rely_on(ONLY_FOR_MESSAGES);
        return Err(Errno::NoEntry.into());
    }
    let line = match guest.stack().top() {
        Some(top) if asks_for_stack => line_up_to(guest.world, top.into()),
        _ if is_first && !asks_for_stack && has_gnulibs_guard(&linux.settings.image) => {
            guest.linux.rely_on(ONLY_FOR_MESSAGES);
            line_up_to(guest.world, Value::Number(mask(guest.world.width)))
        }
        _ => return Ok(maps),
    };
    let id = kernel.tree.add(Node { kind: Kind::File(Data::Written(line.len() as u64)), ..node });
    kernel.written.set(id, line);
    Ok(id)
}
