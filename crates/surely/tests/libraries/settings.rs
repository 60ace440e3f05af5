//! Exits with 42 on one line of settings, and panics on another.
use std::collections::BTreeMap;
use std::io::Read;

fn main() {
    let mut line = [0; 4];
    std::io::stdin().read_exact(&mut line).unwrap();
    let limits = BTreeMap::from([("a".to_owned(), 10), ("b".to_owned(), 0)]);
    let Some((name, value)) = std::str::from_utf8(&line).ok().and_then(|it| it.split_once('=')) else { return };
    if let (Some(limit), Ok(value)) = (limits.get(name), value.parse::<u32>()) {
        std::process::exit(if value / limit == 7 { 42 } else { 0 });
    }
}
