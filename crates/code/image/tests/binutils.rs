//! Sound files, against what binutils say of them.

mod source;
mod support;

use std::path::Path;

use support::{compile, tool};
use surely_image::{Image, Located, Machine, PlaceError, Segment, Symbol, SymbolKind};

const COMPILERS: [(&str, Machine); 2] = [("gcc", Machine::X86_64), ("i686-linux-gnu-gcc", Machine::X86)];

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).unwrap()
}

fn after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label)?.1.split([' ', '\n', ']']).find(|word| !word.is_empty())
}

fn readelf_segment(line: &str) -> Option<Segment> {
    let ["LOAD", offset, address, _, file_size, memory_size, flags @ .., _] =
        &line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let has = |flag| flags.concat().contains(flag);
    Some(Segment {
        address: hex(address),
        memory_size: hex(memory_size),
        file_offset: hex(offset),
        file_size: hex(file_size),
        readable: has('R'),
        writable: has('W'),
        executable: has('E'),
    })
}

fn locate(image: &Image, place: &str) -> Result<Located, PlaceError> {
    image.locate(&place.parse().unwrap())
}

#[test]
fn layouts_agree_with_readelf() {
    for (compiler, machine) in COMPILERS {
        for flags in [&["-pie"][..], &["-no-pie", "-zexecstack"], &["-static"]] {
            let built = compile(compiler, flags);
            let image = Image::open(&built.path).unwrap();
            let headers = tool("readelf", &["-lW"], &built.path);
            assert_eq!(image.machine(), machine);
            assert_eq!(image.is_position_independent(), flags == ["-pie"]);
            assert_eq!(image.has_executable_stack(), flags.contains(&"-zexecstack"));
            assert_eq!(image.entry(), hex(after(&headers, "Entry point").unwrap()));
            assert_eq!(image.interpreter(), after(&headers, "interpreter:").map(Path::new));
            assert_eq!(image.segments(), headers.lines().filter_map(readelf_segment).collect::<Vec<_>>());
            assert_eq!(image.program_headers().count.to_string(), after(&headers, "There are").unwrap());
            let offset: u64 = after(&headers, "starting at offset").unwrap().parse().unwrap();
            assert_eq!(image.program_headers().address, image.segments()[0].address + offset);
        }
    }
}

#[test]
fn the_c_library_has_the_symbols_that_nm_lists() {
    for (compiler, _) in COMPILERS {
        let path = tool(compiler, &[], Path::new("-print-file-name=libc.so.6"));
        let path = Path::new(path.trim());
        let image = Image::parse(std::fs::read(path).unwrap()).unwrap();
        let table = tool("readelf", &["-W", "--dyn-syms"], path);
        let thread_local: String = table.lines().filter(|line| line.contains(" TLS ")).collect();
        let mut checked = 0;
        for line in tool("nm", &["-DS", "--defined-only"], path).lines() {
            let [address, size, letter, name] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            let name = name.split('@').next().unwrap();
            let kind = match letter {
                "T" | "W" => SymbolKind::Function,
                "i" => SymbolKind::Indirect,
                _ if thread_local.contains(&format!(" {name}@")) => SymbolKind::ThreadLocal,
                _ => SymbolKind::Data,
            };
            let found = image.symbols_named(name);
            let at_address: Vec<_> = found.iter().filter(|symbol| symbol.address == hex(address)).collect();
            assert!(matches!(at_address[..], [Symbol { kind: found, .. }] if *found == kind), "{line}");
            assert!(kind == SymbolKind::Data || at_address[0].size == hex(size), "{line}");
            checked += 1;
        }
        assert!(checked > 2000);
        assert_eq!(image.function_at(image.symbols_named("malloc")[0].address + 5), Some(("malloc", 5)));
    }
}

#[test]
fn places_are_where_nm_puts_them() {
    for (compiler, _) in COMPILERS {
        let built = compile(compiler, &["-fipa-cp-clone"]);
        let image = Image::open(&built.path).unwrap();
        let symbols = tool("nm", &[], &built.path);
        let address =
            |name| hex(symbols.lines().find(|it| it.contains(name)).unwrap().split(' ').next().unwrap());
        let target = address(" target");
        assert_eq!(locate(&image, "target"), Ok(Located::Here(vec![target])));
        assert_eq!(locate(&image, "target+0x4"), Ok(Located::Here(vec![target + 4])));
        assert_eq!(locate(&image, &format!("{target:#x}")), Ok(Located::Here(vec![target])));
        assert_eq!(locate(&image, "cloned"), Ok(Located::Here(vec![address(" cloned.constprop")])));
        assert_eq!(
            locate(&image, "puts+2"),
            Ok(Located::Imported { name: "puts".into(), offset: 2, copies: Vec::new() })
        );
        assert_eq!(image.function_at(target + 4), Some(("target", 4)));
        assert_eq!(image.function_at(address(" counter")), None);
        assert!(!image.is_stripped() && !image.has_debug_info());
    }
}

#[test]
fn inlined_copies_start_where_readelf_says() {
    for (compiler, _) in COMPILERS {
        for flags in [&["-g"][..], &["-gdwarf-4"], &["-g", "-gz"], &["-g", "-flto"]] {
            let built = compile(compiler, flags);
            let image = Image::open(&built.path).unwrap();
            let dump = tool("readelf", &["--debug-dump=info"], &built.path);
            let copies = dump.split("(DW_TAG_inlined_subroutine)").skip(1);
            let mut entries: Vec<_> =
                copies.map(|it| hex(after(it, "DW_AT_entry_pc    :").unwrap())).collect();
            entries.sort_unstable();
            // The C library's header defines `putchar` inline.
            let (folded, putchar) = (image.entries_of("folded"), locate(&image, "putchar").unwrap());
            assert!(folded.len() == 2 && matches!(putchar, Located::Imported { .. }));
            let mut found = [folded, image.own_addresses(&putchar)].concat();
            found.sort_unstable();
            assert_eq!(found, entries, "{compiler} {flags:?}");
            assert_eq!(locate(&image, "folded+1"), Err(PlaceError::OnlyCopies("folded".into())));
        }
    }
    assert!(Image::open(&compile("gcc", &["-g", "-gsplit-dwarf"]).path).unwrap().has_debug_info());
}

#[test]
fn a_place_that_is_not_there_says_why() {
    let why = |flags: &[&str], place| {
        locate(&Image::open(&compile("gcc", flags).path).unwrap(), place).unwrap_err().to_string()
    };
    assert_eq!(why(&[], "traget"), "the program has no function `traget`; did you mean `target`?");
    assert!(why(&[], "puts@plt").contains("did you mean `puts`"));
    assert!(why(&[], "folded").contains("build with -g"));
    assert!(why(&[], "counter").contains("is data"));
    assert!(why(&[], "0x10").contains("not in the program's code"));
    assert!(why(&[], "main+0xffffffffffffffff").contains("not in the program's code"));
    assert!(why(&["-s"], "target").contains("stripped"));
    assert!(why(&["-static"], "strlen").contains("chosen among several versions"));
}
