//! Logging what a call compares, so that a search can copy one side into the input.

use surely_machine::Value;

use super::{StringCall, StringFunction};
use crate::guest::Guest;

/// Keywords and magic numbers are shorter.
const MOST_BYTES: u64 = 48;

pub(super) fn trace_operands(guest: &mut Guest, call: StringCall, arguments: [Value; 4]) {
    use StringFunction::*;
    let [first, second, third, fourth] = arguments;
    let any = Value::Number(MOST_BYTES);
    let (sides, is_terminated) = match call.function {
        _ if call.is_wide() => return,
        Memcmp => ([(first, third), (second, third)], false),
        Memmem => ([(first, second), (third, fourth)], false),
        Strcmp | Strcasecmp | StrcasecmpL | Strstr | Strcasestr => ([(first, any), (second, any)], true),
        Strncmp | Strncasecmp | StrncasecmpL => ([(first, third), (second, third)], true),
        _ => return,
    };
    let strings = sides.map(|(start, limit)| {
        let byte = |index: u64| {
            let address = start.as_address()?.plus(index);
            let byte = guest.machine.is_plainly_readable(address.into()).then(|| guest.read(address, 1))?;
            byte.as_number().map(|byte| byte as u8).filter(|&it| it != 0 || !is_terminated)
        };
        (0..limit.as_number().unwrap_or(0).min(MOST_BYTES)).map_while(byte).collect()
    });
    if let Some(trace) = &mut guest.engine.trace {
        trace.note_strings(strings);
    }
}
