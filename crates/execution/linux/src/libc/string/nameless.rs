//! The string functions of a static glibc that has no symbols.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use surely_image::{Image, Machine};
use surely_machine::{Address, Stop};

use super::{StringCall, identify};
use crate::cpu::glibc::is_static_glibc;
use crate::guest::Guest;
use crate::libc::Libc;

/// By the address of a variant, the model that stands in for it.
pub(crate) type Identified = Mutex<BTreeMap<Address, Option<StringCall>>>;

/// The addresses of the resolvers. Only sections would tell where their relocations lie, and those may be gone too.
pub(crate) fn nameless_resolvers(program: &Image) -> Vec<u64> {
    const R_X86_64_IRELATIVE: u64 = 37;
    if program.machine() != Machine::X86_64 || !is_static_glibc(program) {
        return Vec::new();
    }
    let segment_at = |address| program.segments().iter().find(|segment| segment.contains(address));
    let words = program.bytes().as_chunks::<8>().0;
    let resolvers = words.windows(3).filter_map(|entry| {
        let [slot, kind, resolver] = [0, 1, 2].map(|index| u64::from_le_bytes(entry[index]));
        (kind == R_X86_64_IRELATIVE && segment_at(slot)?.writable && segment_at(resolver)?.executable)
            .then_some(resolver)
    });
    resolvers.collect()
}

/// The model for a function that a resolver has chosen, if it needs one.
pub fn model_for(guest: &mut Guest, libc: &Libc, variant: Address) -> Result<Option<StringCall>, Stop> {
    let linux = guest.linux;
    let Some(x86) = linux.x86.as_ref().filter(|x86| x86.glibc.is_static_glibc) else {
        return Ok(None);
    };
    if let Some(&known) = x86.identified.lock().get(&variant) {
        return Ok(known);
    }
    // The program's own code is linked before `__libc_start_main`, which is the first function that it calls.
    let is_own = guest.machine.calls().first().is_some_and(|first| variant.offset < first.callee.offset);
    let found =
        if is_own || linux.objects.program().is_c_library { None } else { identify(guest, libc, variant)? };
    x86.identified.lock().insert(variant, found);
    Ok(found)
}
