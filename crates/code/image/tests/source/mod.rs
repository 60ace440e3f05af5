//! Source lines, demangled names and separate debug files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use surely_image::{Activation, Image, LineError, Located, PlaceError};
use tempfile::TempDir;

use crate::support::{compile, tool};
use crate::{after, hex, locate};

/// Runs a shell script in a new folder that holds these files.
fn build(files: &[(&str, &str)], script: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let output = Command::new("sh").args(["-ec", script]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    folder
}

fn here(image: &Image, place: &str) -> Vec<u64> {
    match locate(image, place) {
        Ok(Located::Here(addresses)) => addresses,
        other => panic!("{place}: {other:?}"),
    }
}

/// The rows of `program.c` that readelf marks as statements.
fn statements(program: &Path) -> BTreeMap<u32, BTreeSet<u64>> {
    let mut lines: BTreeMap<u32, BTreeSet<u64>> = BTreeMap::new();
    for row in tool("readelf", &["-W", "--debug-dump=decodedline"], program).lines() {
        if let [file, line, address, .., "x"] = row.split_whitespace().collect::<Vec<_>>()[..]
            && let Ok(line) = line.parse()
            && file.ends_with("program.c")
        {
            lines.entry(line).or_default().insert(hex(address));
        }
    }
    lines
}

#[test]
fn lines_and_frames_agree_with_binutils() {
    for (compiler, flags) in [
        ("gcc", &["-gdwarf-5", "-gz"][..]),
        ("gcc", &["-gdwarf-4"]),
        ("clang", &["-gdwarf-5"]),
        ("clang", &["-gdwarf-4", "-gz"]),
        ("arm-linux-gnueabihf-gcc", &["-g"]),
        ("riscv64-linux-gnu-gcc", &["-g"]),
    ] {
        let built = compile(compiler, flags);
        let (image, mut rows) = (Image::open(&built.path).unwrap(), statements(&built.path));
        let mut addresses = Vec::new();
        for line in 1..20 {
            let (place, rows) = (format!("program.c:{line}"), rows.remove(&line).unwrap_or_default());
            // Clang gives line 6 no row, since all that it does is inlined.
            if !(5..=13).contains(&line) && rows.is_empty() {
                let error = locate(&image, &place).unwrap_err();
                assert!(matches!(error, PlaceError::Line(LineError::NoCode { .. })), "{error}");
                continue;
            }
            let found = here(&image, &place);
            let is_in_call =
                |&address: &u64| image.frames_at(address)[1..].iter().any(|it| it.line == Some(line));
            assert!(rows.iter().all(|row| found.contains(row)), "{compiler} {flags:?} {place}");
            assert!(
                found.iter().all(|it| rows.contains(it) || is_in_call(it)),
                "{compiler} {flags:?} {place}"
            );
            addresses.extend(found);
        }
        let texts: Vec<_> = addresses.iter().map(|address| format!("{address:#x}")).collect();
        let arguments: Vec<_> = texts.iter().map(String::as_str).chain(["-afis", "-e"]).collect();
        // That of binutils misses the inlined functions in Clang's DWARF 5.
        let listing = tool("llvm-addr2line", &arguments, &built.path);
        for (&address, entry) in addresses.iter().zip(listing.split("0x").skip(1)) {
            let expected =
                entry.lines().skip(1).map(|line| line.split(' ').next().unwrap().rsplit('/').next().unwrap());
            let frames = image.frames_at(address);
            let found =
                frames.iter().flat_map(|it| [it.function.clone().unwrap(), it.source_line().unwrap()]);
            let expected =
                expected.map(|it| if it.contains(':') { it } else { it.split('.').next().unwrap() });
            assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{compiler} {flags:?}");
        }
    }
}

#[test]
fn a_line_that_is_not_there_says_why() {
    let files = [
        ("common.h", "static inline int twice(int n) {\n return 2 * n;\n}\n"),
        (
            "a/util.c",
            "#include \"../common.h\"\nint a(int n) { return twice(n); }\n\nint unused(void) { return 1; }",
        ),
        ("b/util.c", "#include \"../common.h\"\nint a(int);\n\nint main(int n) { return a(twice(n)); }"),
    ];
    let folder =
        build(&files, "gcc -g -ffunction-sections -Wl,--gc-sections,-z,noseparate-code */util.c -o program");
    let image = Image::open(&folder.path().join("program")).unwrap();
    let why = |place| locate(&image, place).unwrap_err().to_string();
    assert_eq!(here(&image, "common.h:1"), here(&image, "twice"));
    assert_eq!(here(&image, "twice").len(), 2);
    assert_eq!(here(&image, "./a/util.c:2")[0], here(&image, "a")[0]);
    assert_eq!(image.describe(here(&image, "main")[0] + 1), "main+0x1 at util.c:4");
    assert!(why("util.c:2").contains("a/util.c` or `") && why("util.c:2").contains("more of its path"));
    assert!(why("til.c:2").ends_with("did you mean `util.c`?"));
    assert!(why("a/util.c:4").ends_with("the nearest is at line 2"));
}

#[test]
fn dropped_code_does_not_stand_for_the_code_at_its_addresses() {
    let calls = "twice();\n".repeat(500);
    let dead = format!(
        "extern volatile int n;
         static inline __attribute__((always_inline)) void twice(void) {{ n *= 2; }}
         void first(void) {{\n{calls}}}
         void second(void) {{\n{calls}}}
         #ifdef LIVE
         int main(void) {{ n = 1, n = 2, n = 3; twice(); }}
         #endif"
    );
    let files =
        [("dead.c", dead.as_str()), ("n.c", "volatile int n;\n#ifndef LIVE\nint main(void) {}\n#endif")];
    for compiler in ["gcc", "clang"] {
        for linker in ["bfd", "gold"] {
            for (flags, copies) in [("-DLIVE -ffunction-sections", 1), ("", 0)] {
                let command =
                    format!("{compiler} -O1 -g {flags} -fuse-ld={linker} -Wl,--gc-sections *.c -o program");
                let image = Image::open(&build(&files, &command).path().join("program")).unwrap();
                let count = |place: &str| locate(&image, place).map_or(0, |_| here(&image, place).len());
                assert_eq!(count("twice"), copies, "{command}");
                assert!(
                    (100..1000).step_by(7).all(|line| count(&format!("dead.c:{line}")) == 0),
                    "{command}"
                );
            }
        }
    }
}

#[test]
fn a_separate_debug_file_must_be_of_the_same_build() {
    let files = [("f.c", "static int f(void) {\n return N;\n}\nint main(void) { return f(); }")];
    let folder = build(
        &files,
        "gcc -g -DN=1 -Wl,--build-id f.c -o whole; gcc -g -DN=2 -Wl,--build-id f.c -o other
         objcopy --only-keep-debug --compress-debug-sections whole f.debug; strip whole -o stripped
         objcopy --add-gnu-debuglink=f.debug stripped linked
         mkdir stale; cp linked stale; objcopy --only-keep-debug other stale/f.debug",
    );
    let path = |name: &str| folder.path().join(name);
    let open = |name| Image::open(&path(name)).unwrap().with_sysroot(path("root"));
    let id = tool("readelf", &["-n"], &path("whole"));
    let (first, rest) = after(&id, "Build ID:").unwrap().split_at(2);
    let by_id: PathBuf = path(&format!("root/usr/lib/debug/.build-id/{first}/{rest}.debug"));
    std::fs::create_dir_all(by_id.parent().unwrap()).unwrap();

    let places = |image: Image| ["f", "f.c:2"].map(|place| locate(&image, place).ok());
    std::fs::copy(path("stale/f.debug"), &by_id).unwrap();
    assert_eq!(places(open("stale/linked")), [None, None]);
    assert_eq!(places(open("linked")), places(open("whole")));
    std::fs::copy(path("f.debug"), &by_id).unwrap();
    assert_eq!(places(open("stripped")), places(open("whole")));
    assert!(places(open("whole")).iter().all(Option::is_some));
}

const CPP: &str = r"
volatile int sink;
void *operator new(unsigned long);
namespace ns {
__attribute__((noinline)) void parse(int n) { sink = n; }
__attribute__((noinline)) void parse(const char *text) { sink = *text; }
template <class T> __attribute__((noinline)) void store(T n) { sink = n + sizeof n; }
namespace { inline __attribute__((always_inline)) void folded(int n) { sink = n; sink = n + 1; } }
struct Box { __attribute__((noinline)) void run() { sink = 3; } };
}
__attribute__((noinline)) void store(long n) { sink = n - 1; }
struct Other { __attribute__((noinline)) void run() { sink = 4; } };
int main(int argc, char **argv) {
    ns::parse(argc); ns::parse(argv[0]); ns::store(argc); ns::store(argv[0][0]); store(argc);
    ns::folded(argc); ns::Box().run(); Other().run();
    return *(volatile char *)operator new(argc);
}";

/// The addresses of the functions that `nm -C` gives a name with this part.
fn listed_as(program: &Path, part: &str) -> Vec<u64> {
    let symbols = tool("nm", &["-nC"], program);
    symbols.lines().filter(|it| it.contains(part)).map(|it| hex(it.split(' ').next().unwrap())).collect()
}

#[test]
fn a_cpp_name_means_all_its_overloads_and_instances() {
    for compiler in ["g++", "clang++"] {
        let folder = build(&[("f.cpp", CPP)], &format!("{compiler} -O1 -g f.cpp -o program"));
        let path = folder.path().join("program");
        let image = Image::open(&path).unwrap();
        for (name, part, count) in [
            ("ns::parse", "ns::parse(", 2),
            ("parse", "ns::parse(", 2),
            ("_ZN2ns5parseEi", "ns::parse(int", 1),
            ("ns::store", "ns::store<", 2),
            ("store", " store(", 1),
            ("Box::run", "Box::run(", 1),
        ] {
            assert_eq!(
                (here(&image, name), here(&image, name).len()),
                (listed_as(&path, part), count),
                "{name}"
            );
        }
        let [folded] = here(&image, "ns::folded")[..] else { panic!("{compiler}") };
        assert_eq!(image.source_at(folded).unwrap(), "f.cpp:8, inlined at f.cpp:15");
        assert_eq!(image.describe(here(&image, "Box::run")[0]), "ns::Box::run at f.cpp:9");
        assert_eq!(
            locate(&image, "operator new"),
            Ok(Located::Imported { name: "_Znwm".into(), offset: 0, copies: Vec::new() })
        );
        let why = |place| locate(&image, place).unwrap_err().to_string();
        assert_eq!(why("run"), "`run` may be `Other::run` or `ns::Box::run`; name one of them");
        assert!(why("ns::parse+4").contains("`_ZN2ns5parseEi`"));
        assert!(why("ns::parse(int)").contains("did you mean `ns::parse`"));
    }
}

#[test]
fn a_rust_name_needs_no_hash() {
    struct Probe;
    impl Drop for Probe {
        #[inline(never)]
        fn drop(&mut self) {
            std::hint::black_box(self);
        }
    }
    #[inline(never)]
    fn generic_probe<T>(value: T) {
        drop(std::hint::black_box(value));
    }
    std::hint::black_box(generic_probe as fn(Probe))(Probe);
    std::hint::black_box(generic_probe as fn(u64))(7);
    let path = std::env::current_exe().unwrap();
    let image = Image::open(&path).unwrap();
    assert_eq!(here(&image, "generic_probe"), listed_as(&path, "::generic_probe"));
    let name = format!("{}::a_rust_name_needs_no_hash::Probe::drop", module_path!());
    assert_eq!(image.name_at(here(&image, "Probe::drop")[0]), name);
}

#[test]
fn each_name_of_a_function_means_its_body_and_its_inlined_copies() {
    let source = "volatile int sink;
        LINKAGE inline __attribute__((always_inline)) void bug(int n) { sink = n; }
        void (*volatile pointer)(int) = bug;
        int main(int count, char **words) { if (count == 2) bug(3); return 0; }";
    for (compiler, symbol) in [
        ("g++ -g -DLINKAGE=static", "_ZL3bugi"),
        ("g++ -g -DLINKAGE=static -flto", "_ZL3bugi"),
        ("g++ -gdwarf-3 -DLINKAGE=", "_Z3bugi"),
        ("clang++ -gdwarf-2 -DLINKAGE=", "_Z3bugi"),
        ("i686-w64-mingw32-gcc -g -DLINKAGE=static", "_bug"),
    ] {
        let folder = build(&[("f.c", source)], &format!("{compiler} -O1 f.c -o f.out"));
        let image = Image::open(&folder.path().join("f.out")).unwrap();
        let entries = here(&image, symbol);
        assert!(
            entries.len() == 2 && entries.contains(&image.symbols_named(symbol)[0].address),
            "{compiler}"
        );
        assert_eq!(here(&image, "bug"), entries, "{compiler}");
    }
}

#[test]
fn a_byte_of_a_local_is_named_in_each_version_of_dwarf() {
    let source = "struct both { int low : 4, high : 4; int list[3]; };
        int main(void) { volatile struct both local; local.list[0] = 1; return local.high; }";
    for flags in ["-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-g -flto"] {
        let folder = build(&[("f.c", source)], &format!("gcc {flags} -O1 f.c -o f"));
        assert_eq!(locals(&folder), ["local", "local.list[0]", "local.list[1]", "local.list[2]"], "{flags}");
    }
}

#[test]
fn an_array_counts_from_its_lower_bound() {
    let source = "int main(void) { int list[3]; asm volatile(\"\" : : \"r\"(list) : \"memory\"); }";
    for (edit, first) in
        [("s/count: 3/lowerBound: -1, upperBound: 1/", -1), ("s/DW_LANG_C[0-9]*/DW_LANG_Pascal83/", 1)]
    {
        let script = format!("clang -g -O1 -S -emit-llvm f.c; sed -i '{edit}' f.ll; clang -O1 f.ll -o f");
        let expected: Vec<_> = (first..first + 3).map(|index| format!("list[{index}]")).collect();
        assert_eq!(locals(&build(&[("f.c", source)], &script)), expected);
    }
}

/// The names of the words in the frame of `main`, which is a leaf.
fn locals(folder: &TempDir) -> Vec<String> {
    let image = Image::open(&folder.path().join("f")).unwrap();
    let activation = Activation {
        address: here(&image, "main")[0],
        is_calling: false,
        first_stack_pointer: Some(256),
        stack_pointer: 256,
        frame_pointer: 0,
    };
    (0..256).step_by(4).filter_map(|byte| Some(image.local_at(activation, byte)?.name)).collect()
}

const TWO_UNITS: [(&str, &str); 3] = [
    (
        "pair.h",
        "struct pair { int list[2]; };\nextern volatile int sink;\n\
         static inline __attribute__((always_inline)) void note(int n) {\n sink = n;\n}",
    ),
    ("a.c", "#include \"pair.h\"\nvolatile int sink;\nvoid a(struct pair *it) { note(it->list[0]); }"),
    (
        "b.c",
        "#include \"pair.h\"\nvoid a(struct pair *);\n\
         int main(int n) { struct pair local; local.list[1] = n; a(&local); note(n); }",
    ),
];

/// What the debug information of `TWO_UNITS` tells.
fn told(program: &Path) -> (Vec<u64>, Vec<u64>, Vec<Option<String>>) {
    let image = Image::open(program).unwrap();
    let lines = here(&image, "pair.h:4");
    (here(&image, "note"), lines.clone(), lines.iter().map(|&it| image.source_at(it)).collect())
}

#[test]
fn split_dwarf_and_type_units_tell_what_plain_dwarf_does() {
    for (compiler, version) in [("gcc", 4), ("gcc", 5), ("clang", 4), ("clang", 5)] {
        let script = format!(
            "cc='{compiler} -w -O1 -gdwarf-{version}'; $cc a.c b.c -o plain
             $cc -fdebug-types-section a.c b.c -o types
             $cc -gsplit-dwarf -fdebug-types-section -c a.c b.c; $cc a.o b.o -o typed; mkdir moved; mv typed *.dwo moved
             $cc -gsplit-dwarf -c a.c b.c; $cc a.o b.o -o split"
        );
        let folder = build(&TWO_UNITS, &script);
        let path = |name| folder.path().join(name);
        let plain = told(&path("plain"));
        assert!(plain.0.len() == 2 && plain.2.iter().flatten().all(|it| it.contains("inlined")), "{plain:?}");
        for name in ["types", "moved/typed", "split"] {
            assert_eq!(told(&path(name)), plain, "{compiler} {version} {name}");
        }
        // The packer of LLVM 14 loops on GCC's DWARF 5, and that of binutils cannot read any.
        if (compiler, version) != ("gcc", 5) {
            let package = path("split.dwp");
            let packer = if version == 4 { "dwp" } else { "llvm-dwp" };
            tool(packer, &["-o", package.to_str().unwrap(), path("a.dwo").to_str().unwrap()], &path("b.dwo"));
        }
        std::fs::remove_file(path("a.dwo")).unwrap();
        let copies = here(&Image::open(&path("split")).unwrap(), "note").len();
        assert_eq!(copies, if path("split.dwp").exists() { 2 } else { 1 }, "{compiler} {version}");
    }
}
