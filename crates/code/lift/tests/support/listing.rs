//! The instructions in a file, as its target's objdump lists them, grouped by form.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use surely_ir::{Exit, Mode, Processor};

/// The bytes of an instruction, and the number of its [`Mode`].
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Encoding(pub Vec<u8>, pub u32);

impl Encoding {
    pub fn lifts(&self, processor: &dyn Processor) -> bool {
        let exit = processor.lift(&self.0, Mode(self.1), &|_| true).exit;
        !matches!(exit, Exit::Unsupported(_) | Exit::Optional(_) | Exit::Truncated)
    }
}

/// By form, which is a mnemonic with the kinds of its operands: how often each encoding occurs.
pub type Listing = BTreeMap<String, BTreeMap<Encoding, usize>>;

/// The standard output of a tool, which must succeed.
pub fn output(command: &mut Command) -> Vec<u8> {
    let tool = command.get_program().to_string_lossy().into_owned();
    let output = command.output().unwrap_or_else(|error| panic!("this needs {tool}: {error}"));
    assert!(
        output.status.success(),
        "{tool}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// The C library, its mathematics and its loader.
pub fn libraries(triple: &str) -> Vec<PathBuf> {
    let names = match triple.split('-').next() {
        Some("x86_64") => &["libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"][..],
        Some("i686") => &["libc.so.6", "libm.so.6", "ld-linux.so.2"],
        Some("aarch64") => &["libc.so.6", "libm.so.6", "ld-linux-aarch64.so.1"],
        Some("riscv64") => &["libc.so.6", "libm.so.6", "ld-linux-riscv64-lp64d.so.1"],
        // Only the archives still say what is ARM code, Thumb code and data. Most of the loader is in them.
        _ => &["libc.a", "libm.a"],
    };
    let folders = [format!("/usr/{triple}/lib"), format!("/usr/lib/{triple}")];
    let find = |name| {
        let found = folders.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.exists());
        found.unwrap_or_else(|| panic!("this needs {name} for {triple}"))
    };
    names.iter().map(find).collect()
}

fn disassemble(triple: &str, files: &[PathBuf]) -> Vec<u8> {
    let is_x86 = triple.starts_with(['x', 'i']);
    let tool = |name| Command::new(format!("{}-{name}", if is_x86 { "x86_64-linux-gnu" } else { triple }));
    let (folder, mut objdump) = (tempfile::tempdir().unwrap(), tool("objdump"));
    objdump.args(["--disassemble", "--no-addresses"]);
    objdump.args(if is_x86 { &["-Mintel", "--insn-width=15"][..] } else { &[] });
    for (index, file) in files.iter().enumerate() {
        // RISC-V's objdump searches the symbols at every instruction, which can take minutes.
        if triple.starts_with("riscv") {
            let stripped = folder.path().join(index.to_string());
            output(
                tool("objcopy").args(["--strip-all", "--remove-section=.dynsym"]).arg(file).arg(&stripped),
            );
            objdump.arg(stripped);
        } else {
            objdump.arg(file);
        }
    }
    output(&mut objdump)
}

pub fn list(triple: &str, files: &[PathBuf]) -> Listing {
    let bytes = disassemble(triple, files);
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = BTreeMap::<&str, (&str, usize)>::new();
    for (digits, text) in text.lines().filter_map(|line| line.strip_prefix('\t')?.split_once('\t')) {
        lines.entry(digits).or_insert((text, 0)).1 += 1;
    }
    let mut listing = Listing::new();
    for (digits, (text, count)) in lines {
        if let Some((form, encoding)) = form(text).zip(encoding(triple, digits)) {
            *listing.entry(form).or_default().entry(encoding).or_default() += count;
        }
    }
    listing
}

/// The digits come in little-endian units, which on ARM are halfwords only in Thumb code.
fn encoding(triple: &str, digits: &str) -> Option<Encoding> {
    let mut encoding = Encoding(Vec::new(), 0);
    for unit in digits.split_whitespace() {
        encoding.0.extend(u32::from_str_radix(unit, 16).ok()?.to_le_bytes().get(..unit.len() / 2)?);
        encoding.1 = (triple.starts_with("arm") && unit.len() == 4).into();
    }
    Some(encoding)
}

/// The text of an instruction without its numbers, and with one name for all registers of a kind.
fn form(text: &str) -> Option<String> {
    let text =
        ["@", "//", " # ", ";"].iter().fold(text, |text, comment| text.split(comment).next().unwrap_or(text));
    let (text, label) = text.split_once('<').map_or((text, ""), |(text, _)| (text, "label"));
    let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    if !mnemonic.starts_with(|first: char| first.is_ascii_alphabetic() || first == '{') {
        return None;
    }
    let mut form = format!("{mnemonic} ");
    for piece in
        operands.trim().split_inclusive(|symbol: char| !symbol.is_ascii_alphanumeric() && symbol != '.')
    {
        let word = piece.trim_end_matches(|symbol: char| !symbol.is_ascii_alphanumeric());
        form += &kind(word);
        form += piece[word.len()..].trim_matches('-');
    }
    // Lists of any length are one form.
    while let Some(repeated) = ["{r, r", "{d, d", "{s, s"].iter().find(|start| form.contains(**start)) {
        form = form.replace(repeated, &repeated[..2]);
    }
    Some((form + label).trim_end().into())
}

fn kind(word: &str) -> String {
    const GENERAL: &str = "r a t sp lr pc ip fp sl ra gp tp zero \
        rax rbx rcx rdx rsi rdi rbp rsp eax ebx ecx edx esi edi ebp esp";
    if word.starts_with(|first: char| first.is_ascii_digit()) {
        return "n".into();
    }
    // What follows a dot is the shape of a vector.
    let (name, shape) = word.split_at(word.find('.').unwrap_or(word.len()));
    match name.replace(|symbol: char| symbol.is_ascii_digit(), "").as_str() {
        "fa" | "fs" | "ft" if name.len() > 2 => "f".into(),
        name if GENERAL.split(' ').any(|general| general == name) => "r".into(),
        name => format!("{name}{shape}"),
    }
}
