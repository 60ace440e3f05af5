//! Makes the enumeration of system calls from their table.

use std::path::Path;
use std::{env, fs, io};

use heck::ToUpperCamelCase;

const TABLE: &str = "src/kernel/numbers.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={TABLE}");
    let (mut variants, mut names, mut numbers) = (String::new(), String::new(), String::new());
    for line in fs::read_to_string(TABLE)?.lines().skip(1) {
        let mut words = line.split_ascii_whitespace();
        let name = words.next().expect("a row starts with a name");
        let variant = name.to_upper_camel_case();
        variants += &format!("{variant},");
        names += &format!("{name:?},");
        for (column, number) in words.enumerate().filter(|&(_, number)| number != "-") {
            numbers += &format!("({column}, {number}) => Sysno::{variant},");
        }
    }
    let code = format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq)] pub(crate) enum Sysno {{ {variants} }}
        const NAMES: &[&str] = &[{names}];
        fn look_up(column: u8, number: u32) -> Option<Sysno> {{
            Some(match (column, number) {{ {numbers} _ => return None }})
        }}"
    );
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("syscall.rs"), code)
}
