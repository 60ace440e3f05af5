//! The kernel's pages in a process: the vDSO, and below it the data that its code reads.
//!
//! The loader lists the vDSO among the libraries, and the C library reads clocks through it. An x86-64 program gets
//! this machine's own, with a system call at the start of each function that has one. Any other gets one that has
//! the usual name and no functions, as on a machine whose clocks only the kernel can read. Its tables are not the real
//! ones, so only the C library may read them, for its own needs. The data are unmodelled.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

use nix::libc::{AT_SYSINFO_EHDR, ET_DYN, PF_R, PF_X, PT_DYNAMIC, PT_LOAD};
use surely_image::{Image, Machine};
use surely_machine::{Access, Address, Base, Content, Memory, PAGE, Segment, Stop, Usage, Value};

use super::synthetic::{DT_HASH, DT_SONAME, DT_STRSZ, DT_STRTAB, DT_SYMTAB};
use super::{auxiliary, synthetic};
use crate::Linux;
use crate::guest::{Guest, Phase, unsupported};
use crate::libc::environment::is_in_c_library;
use crate::objects::{boundary, call_sites};
use crate::trap::{Hooks, Trap};

/// The bytes of the data and the code together.
pub(crate) const SIZE: u64 = 8 * PAGE;
/// Where the code starts in them.
const START: u64 = 6 * PAGE;
/// Where the tables of a stand-in are. Its name and its code follow.
const TABLES: Range<u64> = START..START + PAGE;
/// Where its entry point is, from its start.
pub(crate) const ENTRY: u64 = PAGE + 0x100;

/// The functions on x86-64 that do what a system call does, with its number.
const SYSTEM_CALLS: [(&str, u32); 5] = [
    ("__vdso_gettimeofday", 96),
    ("__vdso_time", 201),
    ("__vdso_clock_gettime", 228),
    ("__vdso_clock_getres", 229),
    ("__vdso_getcpu", 309),
];
/// `int 0x80; ret`, which the C library calls on x86 to enter the kernel.
const ENTER_KERNEL: [u8; 3] = [0xcd, 0x80, 0xc3];

/// `mov eax, number; syscall; ret`
fn system_call(number: u32) -> [u8; 8] {
    let [a, b, c, d] = number.to_le_bytes();
    [0xb8, a, b, c, d, 0x0f, 0x05, 0xc3]
}

/// The vDSO of our own process with its functions replaced, and its hooks.
fn read_own() -> Option<(Vec<u8>, Hooks)> {
    let (start, memory) = (auxiliary::own(AT_SYSINFO_EHDR)?, std::fs::File::open("/proc/self/mem").ok()?);
    let mut bytes = vec![0; (SIZE - START) as usize];
    memory.read_exact_at(&mut bytes, start).ok()?;
    let image = Image::parse(bytes.clone()).ok()?;
    let offset = |name| boundary::file_offset(&image, image.symbols_named(name).pop()?.address);
    for (name, number) in SYSTEM_CALLS {
        if let Some(offset) = offset(name) {
            *bytes.get_mut(offset as usize..)?.first_chunk_mut()? = system_call(number);
        }
    }
    let hooks = offset("__vdso_getrandom").map(|offset| (offset, Trap::VdsoRandom.hook(false)));
    Some((bytes, hooks.into_iter().collect()))
}

/// At the vDSO's `getrandom`. If it fails, glibc makes the system call instead, to the same effect.
pub fn decline_random(guest: &mut Guest) -> Result<(), Stop> {
    if guest.lifecycle.phase == Phase::Running && !guest.is_called_by_c_library()? {
        return unsupported("calling the vDSO's `getrandom` directly");
    }
    guest.return_value(Value::Number(-i64::from(nix::libc::ENOSYS) as u64))
}

pub fn is_in_tables(guest: &Guest, address: Address) -> bool {
    address.base == guest.space.stubs.base && TABLES.contains(&address.offset)
}

/// The offsets that an access to the tables of a stand-in may see, if nothing that it finds gets to the program.
pub fn open_tables(guest: &mut Guest, usage: Usage) -> Result<Range<u64>, Stop> {
    const QUERIES: [&str; 4] = ["dlsym", "dlvsym", "dladdr", "dladdr1"];
    let (objects, machine) = (&guest.linux.objects, &*guest.machine);
    let is_query = call_sites(machine).any(|site| objects.is_in_any(machine, site, &QUERIES));
    // An unwinder only looks for the file that holds a return address.
    let is_unwinder = guest.object_at(machine.pc()).is_some_and(|(known, _)| {
        let unwinds = |image: &Arc<Image>| !image.symbols_named("_Unwind_Find_FDE").is_empty();
        known.file.is_library && !known.is_c_library && known.image.as_ref().is_some_and(unwinds)
    });
    // The program may also have handed them to a function such as `memchr`.
    let is_own_need = guest.lifecycle.phase != Phase::Running
        || call_sites(machine).next().is_some_and(|site| objects.is_c_library_at(machine, site));
    if usage == Usage::Read && !is_query && (is_unwinder || is_own_need && is_in_c_library(guest)?) {
        return Ok(TABLES);
    }
    unsupported("looking into the vDSO of another architecture")
}

fn stand_in(linux: &Linux) -> Vec<u8> {
    const DYNAMIC: u64 = 0x100;
    /// One bucket and one symbol, both empty.
    const HASH: u64 = 0x200;
    const SYMBOLS: u64 = 0x280;
    const STRINGS: u64 = PAGE;
    let is_x86 = linux.machine() == Machine::X86;
    let strings: &[u8] = if is_x86 { b"\0linux-gate.so.1\0" } else { b"\0linux-vdso.so.1\0" };
    let dynamic = [
        [DT_SONAME, 1],
        [DT_HASH, HASH],
        [DT_SYMTAB, SYMBOLS],
        [DT_STRTAB, STRINGS],
        [DT_STRSZ, strings.len() as u64],
    ];
    let mut file = synthetic::File::new(linux.abi, linux.world().word());
    let segments = [(PT_LOAD, PF_R | PF_X, 0..SIZE - START), (PT_DYNAMIC, PF_R, DYNAMIC..HASH)];
    file.put_headers(ET_DYN, 0, ENTRY, &segments);
    file.skip_to(DYNAMIC).put_words(dynamic.as_flattened());
    file.skip_to(HASH).put(4, &[1, 1]);
    file.skip_to(STRINGS).bytes.extend(strings);
    file.skip_to(ENTRY).bytes.extend(ENTER_KERNEL.iter().filter(|_| is_x86));
    file.skip_to(SIZE - START);
    file.bytes
}

/// Fills the region of the kernel's pages, and returns where the vDSO starts.
pub(crate) fn map(linux: &Linux, memory: &mut Memory, base: Base) -> Address {
    static OWN: OnceLock<Option<(Vec<u8>, Hooks)>> = OnceLock::new();
    let is_own = linux.machine() == Machine::X86_64 && linux.settings.dialect.is_native();
    let own = is_own.then(|| OWN.get_or_init(read_own).clone()).flatten();
    let is_stand_in = own.is_none();
    let (bytes, hooks) = own.unwrap_or_else(|| (stand_in(linux), Hooks::default()));
    let (world, start) = (linux.world(), Address { base, offset: START });
    let file = linux.objects.add_vdso(&linux.settings, bytes, hooks);
    let content = Content::File { file: Arc::clone(&file), shift: START.wrapping_neg(), end: SIZE - START };
    let access = Access { read: true, write: false, execute: true };
    memory.map_unmodelled(world, base, 0..START);
    memory.map(world, base, Segment::new(START..SIZE, access, content));
    if is_stand_in {
        memory.map(world, base, Segment::new(TABLES, access, Content::Unwritten));
        memory.write_bytes(world, start, &file.contents()[..PAGE as usize]);
        memory.mark_unmodelled(base, TABLES);
    }
    start
}
