//! `/proc/self/maps`, whose text cannot be given, since every address in it is luck.
//!
//! Two runtimes read it as they start, only so that their handler of `SIGSEGV` can tell a stack overflow from
//! other faults. They get an answer that makes them go on. For any other reader the file exists, and reading it
//! is not supported.

use surely_image::Image;

use super::{Errno, Failure};
use crate::reliance::Reliance;
use crate::task::Task;
use crate::vfs::{Data, Id, Kind, Node};

const ONLY_FOR_MESSAGES: Reliance =
    Reliance::That("The runtime reads /proc/self/maps only to word its message about a stack overflow.");
/// One mapping, which holds the stack wherever that is.
const ALL_ADDRESSES: [&[u8]; 2] = [b"0-ffffffff rw-p\n", b"0-ffffffffffffffff rw-p\n"];
const RUSTS_WAY: &str = "pthread_getattr_np";

fn has_text(image: &Image, text: &str) -> bool {
    memchr::memmem::find(image.bytes(), text.as_bytes()).is_some()
}

/// Whether a program has gnulib's module `c-stack`, as `grep` and `diff` do.
fn has_gnulibs_guard(image: &Image) -> bool {
    image.imports("sigaltstack")
        && has_text(image, "\0stack overflow\0")
        && has_text(image, "\0program error\0")
}

impl Task<'_, '_> {
    /// The node that opening the file gives.
    pub(super) fn open_maps(&mut self, maps: Id) -> Result<Id, Failure> {
        if std::mem::replace(&mut self.process.shape.tree.has_opened_maps, true) {
            return Ok(maps);
        }
        let (linux, program) = (self.linux, &self.linux.settings.image);
        let files = linux.files.all();
        let images = || files.iter().filter_map(|known| known.image.as_ref());
        let is_by_rusts_way = linux.is_serving(self.machine, &[RUSTS_WAY])
            || images().all(|image| image.symbols_named(RUSTS_WAY).is_empty());
        if is_by_rusts_way && images().any(|image| has_text(image, "has overflowed its stack")) {
            self.rely_on(ONLY_FOR_MESSAGES);
            return Err(Errno::NoEntry.into());
        }
        if !has_gnulibs_guard(program) {
            return Ok(maps);
        }
        self.rely_on(ONLY_FOR_MESSAGES);
        let text = ALL_ADDRESSES[usize::from(self.world.width == 64)];
        let node = Node { kind: Kind::File(Data::Fixed(text.into())), ..self.node(maps) };
        Ok(self.process.shape.tree.add(node))
    }
}
