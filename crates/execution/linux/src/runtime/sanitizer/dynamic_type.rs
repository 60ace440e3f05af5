//! UndefinedBehaviorSanitizer's check that an object has the class that it is used as, by the C++ ABI's type records.

use surely_machine::{Stop, Value};
use surely_model::ReasonKind;

use crate::guest::Guest;

/// No program derives a class through so many others.
const MOST_DEPTH: u32 = 64;
/// The low bits of a base's offset are flags, of which this one says that it is virtual.
const FLAG_BITS: u32 = 8;
const VIRTUAL: i64 = 1;

/// At the handler of a miss in the runtime's cache: whether the object is of the wanted class.
pub(super) fn is_right(guest: &mut Guest) -> Result<bool, Stop> {
    let (word, check, object) = (guest.world.word(), guest.argument(0)?, guest.argument(1)?);
    // After the place in the source, and the class's description.
    let wanted = guest.load_field(check, 2 * u64::from(word) + 8, word)?;
    let table = guest.load_word(object, 0)?;
    if guest.is_null(table)? {
        return Ok(false);
    } else if !guest.machine.is_plainly_readable(table) {
        return Err(ReasonKind::Sanitizer.into());
    }
    let (own, to_top) = (word_before(guest, table, 1)?, word_before(guest, table, 2)?);
    let offset = signed(guest, to_top)?.wrapping_neg();
    let wanted = name_of(guest, wanted)?;
    has_base(guest, own, &wanted, offset, 0)
}

fn word_before(guest: &mut Guest, table: Value, count: i64) -> Result<Value, Stop> {
    let word = guest.world.word();
    guest.load(guest.world.offset(table, -count * i64::from(word)), word)
}

fn signed(guest: &mut Guest, word: Value) -> Result<i64, Stop> {
    guest.number(word).map(|it| surely_ir::sign_extend(it, guest.world.width))
}

fn name_of(guest: &mut Guest, class: Value) -> Result<Vec<u8>, Stop> {
    let is_known = guest.machine.is_plainly_readable(class);
    let name = is_known.then(|| guest.load_word(class, 1)).transpose()?;
    Ok(name.and_then(|it| guest.known_string(it)).ok_or(ReasonKind::Sanitizer)?)
}

/// Whether a class is the wanted one, or has that at an offset.
fn has_base(guest: &mut Guest, class: Value, wanted: &[u8], offset: i64, depth: u32) -> Result<bool, Stop> {
    if name_of(guest, class)? == wanted {
        return Ok(offset == 0);
    } else if depth > MOST_DEPTH {
        return Err(ReasonKind::Sanitizer.into());
    }
    // A record is itself an object, whose class says how it lists the bases.
    let layout = guest.load_word(class, 0).and_then(|table| word_before(guest, table, 1))?;
    let (layout, word) = (name_of(guest, layout)?, u64::from(guest.world.word()));
    if layout.ends_with(b"__si_class_type_infoE") {
        let base = guest.load_word(class, 2)?;
        return has_base(guest, base, wanted, offset, depth + 1);
    } else if layout.ends_with(b"__vmi_class_type_infoE") {
        let count = guest.load_field(class, 2 * word + 4, 4).and_then(|count| guest.number(count))?;
        let bases = guest.world.offset(class, 2 * word as i64 + 8);
        for index in 0..count {
            let (base, place) = (guest.load_word(bases, 2 * index)?, guest.load_word(bases, 2 * index + 1)?);
            let place = signed(guest, place)?;
            // The runtime gives up at a virtual base, and lets the object pass.
            if place & VIRTUAL != 0
                || has_base(guest, base, wanted, offset.wrapping_sub(place >> FLAG_BITS), depth + 1)?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
