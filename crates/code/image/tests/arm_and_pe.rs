//! ARM and PE files, against what binutils say of them.

mod support;

use support::{compile, tool};
use surely_image::{Format, Image, Located, Machine, SymbolKind};

const ARM: &str = "arm-linux-gnueabihf";
const WINDOWS: &str = "i686-w64-mingw32";

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// The lines of `objdump -h` as name, size, address and offset in the file.
fn section_headers(dump: &str) -> Vec<(&str, u64, u64, u64)> {
    let header = |line| match words(line)[..] {
        [_, name, size, address, _, offset, align] if align.starts_with("2**") => {
            Some((name, hex(size), hex(address), hex(offset)))
        }
        _ => None,
    };
    dump.lines().filter_map(header).collect()
}

fn start_address(dump: &str) -> u64 {
    hex(dump.lines().find_map(|line| line.strip_prefix("start address")).unwrap())
}

#[test]
fn thumb_code_is_where_objdump_finds_it() {
    for (flag, thumb) in [("-marm", false), ("-mthumb", true)] {
        let built = compile(&format!("{ARM}-gcc"), &[flag]);
        let image = Image::open(&built.path).unwrap();
        assert_eq!((image.format(), image.machine()), (Format::Elf, Machine::Arm));

        let dump = tool(&format!("{ARM}-objdump"), &["-fd"], &built.path);
        let start = start_address(&dump);
        assert_eq!((image.entry(), image.is_thumb(image.entry())), (start & !1, start & 1 == 1));
        let mut seen = [0, 0];
        for line in dump.lines() {
            let [address, encoding, mnemonic, ..] = line.split('\t').collect::<Vec<_>>()[..] else {
                continue;
            };
            if !mnemonic.starts_with('.') {
                // objdump prints Thumb code in halfwords, and ARM code in words.
                let in_halfwords = words(encoding)[0].len() == 4;
                assert_eq!(image.is_thumb(hex(address.trim_end_matches(':'))), in_halfwords, "{line}");
                seen[usize::from(in_halfwords)] += 1;
            }
        }
        assert!(seen[0] > 5 && seen[1] > 5);

        let target = hex(words(dump.lines().find(|line| line.ends_with(" <target>:")).unwrap())[0]);
        let symbol = image.symbols_named("target")[0];
        assert_eq!((symbol.address, symbol.thumb), (target, thumb));
        for place in ["target".to_owned(), format!("{:#x}", target | 1)] {
            assert_eq!(image.locate(&place.parse().unwrap()), Ok(Located::Here(vec![target])));
        }
        assert!(image.symbols().all(|symbol| !symbol.name.starts_with('$')));
    }
}

#[test]
fn a_stripped_library_still_tells_thumb_functions() {
    for (flag, thumb) in [("-marm", false), ("-mthumb", true)] {
        let built = compile(&format!("{ARM}-gcc"), &[flag, "-shared", "-fPIC", "-s"]);
        let image = Image::read(&built.path).unwrap();
        assert_eq!(image.is_thumb(image.symbols_named("target")[0].address + 4), thumb);
    }
}

#[test]
fn pe_sections_and_symbols_agree_with_binutils() {
    let narrow = compile(&format!("{WINDOWS}-gcc"), &[]);
    let wide = compile("gcc", &["-no-pie"]);
    tool("objcopy", &["-Opei-x86-64", "-j.text", "-j.data", "-j.bss", "--image-base=0x400000"], &wide.path);
    for (built, machine, target) in [(narrow, Machine::X86, "_target"), (wide, Machine::X86_64, "target")] {
        let image = Image::open(&built.path).unwrap();
        assert_eq!((image.format(), image.machine()), (Format::Pe, machine));

        let dump = tool("objdump", &["-fh"], &built.path);
        assert_eq!(image.entry(), start_address(&dump));
        let (segments, sections) = (image.segments().iter(), image.sections());
        let found = segments.zip(&sections).map(|(segment, section)| {
            assert_eq!((section.address, section.writable), (segment.address, segment.writable));
            (&*section.name, segment.memory_size, segment.address, segment.file_offset)
        });
        assert_eq!(found.collect::<Vec<_>>(), section_headers(&dump));

        let symbols = tool("nm", &[], &built.path);
        let address = hex(words(symbols.lines().find(|line| line.ends_with(target)).unwrap())[0]);
        assert_eq!(image.locate(&target.parse().unwrap()), Ok(Located::Here(vec![address])));
    }
}

#[test]
fn a_stripped_dll_has_its_exports() {
    let built = compile(&format!("{WINDOWS}-gcc"), &["-shared"]);
    let symbols = tool("nm", &[], &built.path);
    tool(&format!("{WINDOWS}-strip"), &[], &built.path);
    let image = Image::read(&built.path).unwrap();
    for (name, kind) in [("target", SymbolKind::Function), ("counter", SymbolKind::Data)] {
        let line = symbols.lines().find(|line| line.ends_with(&format!(" _{name}"))).unwrap();
        let symbol = image.symbols_named(name)[0];
        assert_eq!((symbol.address, symbol.kind), (hex(words(line)[0]), kind));
    }
}

#[test]
fn elf_sections_agree_with_objdump() {
    let built = compile(&format!("{ARM}-gcc"), &[]);
    let dump = tool(&format!("{ARM}-objdump"), &["-h"], &built.path);
    let listed = section_headers(&dump).into_iter().filter(|header| header.2 != 0);
    let sections = Image::open(&built.path).unwrap().sections();
    assert!(
        sections.iter().map(|it| (&*it.name, it.size, it.address)).eq(listed.map(|it| (it.0, it.1, it.2)))
    );
    let writable = |name| sections.iter().find(|section| section.name == name).unwrap().writable;
    assert!(writable(".data") && writable(".bss") && !writable(".text") && !writable(".rodata"));
}

#[test]
fn a_pe_file_does_not_start_as_a_process() {
    let image = Image::open(&compile(&format!("{WINDOWS}-gcc"), &[]).path).unwrap();
    assert!(image.check_process().unwrap_err().to_string().contains("problem file"));
}

#[test]
fn mapping_symbols_and_local_labels_are_not_names() {
    for (compiler, machine) in
        [("aarch64-linux-gnu-gcc", Machine::AArch64), ("riscv64-linux-gnu-gcc", Machine::RiscV64)]
    {
        let built = compile(compiler, &[]);
        let image = Image::open(&built.path).unwrap();
        assert!(image.machine() == machine && image.check_process().is_ok() && image.imports("puts"));
        assert!(tool("readelf", &["-sW"], &built.path).contains(" $x"));
        assert!(image.symbols().all(|symbol| !symbol.name.starts_with(['$', '.'])));
        let symbols = tool("nm", &[], &built.path);
        let target = hex(words(symbols.lines().find(|line| line.ends_with(" target")).unwrap())[0]);
        assert_eq!(image.function_at(target + 4), Some(("target", 4)));
    }
}

#[test]
fn damage_to_a_pe_file_never_breaks_an_invariant() {
    let program = std::fs::read(&compile(&format!("{WINDOWS}-gcc"), &["-shared"]).path).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut bytes = program.clone();
        for _ in 0..random.usize(1..8) {
            bytes[random.usize(..1024)] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
        let Ok(image) = Image::parse(bytes) else { continue };
        assert!(image.segments().windows(2).all(|pair| pair[0].end() <= pair[1].address));
        assert!(image.segments().iter().all(|it| image.contents(it).len() as u64 == it.file_size));
        assert!(image.entries_of("target").into_iter().all(|entry| image.is_code(entry)));
        assert!(image.sections().iter().all(|section| section.size > 0));
    }
}
