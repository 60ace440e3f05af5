//! Digests Ghidra's compiled specifications into tables that need no parsing at run time.

mod digest;
#[path = "../src/sleigh/layout.rs"]
mod layout;
mod packed;

use std::path::Path;
use std::{env, fs, io};

use sleigh_config::processor_arm::SLA_ARM7_LE;
use sleigh_config::processor_x86::{SLA_X86, SLA_X86_64};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build");
    let folder = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    for (name, sla) in [("x86", SLA_X86), ("x86-64", SLA_X86_64), ("arm", SLA_ARM7_LE)] {
        let words = digest::digest(&packed::parse(sla));
        let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        fs::write(Path::new(&folder).join(format!("{name}.digest")), bytes)?;
    }
    Ok(())
}
