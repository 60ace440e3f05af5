//! What is loaded besides the program: the vDSO, and libraries, which see what the program would.

use crate::support::{AARCH64, ARM, Program, RISCV64, X86, X86_64};
use crate::{build, build_for, expect, run};

/// Checks that the status of a real run is certain.
#[track_caller]
fn ends_as_for_real(program: &Program) {
    expect(program, &format!("exit:{}", run(program, &[]).unwrap()), &[], "robust");
}

#[test]
fn the_vdso_is_among_the_loaded_objects() {
    let count = "#include <link.h>
        int count(struct dl_phdr_info *it, size_t size, void *all) { *(int *)all += 1 + 16 * !strncmp(it->dlpi_name, \"linux-\", 6); return 0; }
        int main(void) { int all = 0; dl_iterate_phdr(count, &all); return all; }";
    for flags in [&[][..], &["-static"], &["-static", "-s"]] {
        [X86_64, X86].map(|target| build_for(target, count, flags)).iter().for_each(ends_as_for_real);
    }
    for target in [ARM, AARCH64, RISCV64] {
        expect(&build_for(target, count, &[]), "exit:20", &[], "robust");
    }
}

#[test]
fn the_vdso_has_its_headers_and_its_functions() {
    ends_as_for_real(&build(
        "#include <dlfcn.h>\n#include <elf.h>
         int main(void) {
             void *vdso = dlopen(\"linux-vdso.so.1\", RTLD_LAZY | RTLD_NOLOAD);
             int (*read)(clockid_t, struct timespec *) = dlsym(vdso, \"__vdso_clock_gettime\");
             struct timespec first, second;
             if (read(CLOCK_MONOTONIC, &first) || read(CLOCK_MONOTONIC, &second) || second.tv_sec < first.tv_sec) abort();
             return ((Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR))->e_phnum;
         }",
    ));
}

#[test]
fn a_look_into_the_vdso_of_another_architecture_is_undecided() {
    let looks = [
        "!dlsym(dlopen(\"linux-gate.so.1\", RTLD_LAZY | RTLD_NOLOAD), \"__vdso_time\")",
        "((Elf32_Ehdr *)getauxval(AT_SYSINFO_EHDR))->e_phnum < 4",
        "!memchr((void *)getauxval(AT_SYSINFO_EHDR), 'L' + 1, 4000)",
    ];
    let source = |look| format!("#include <dlfcn.h>\n#include <elf.h>\nint main(void) {{ return {look}; }}");
    for look in looks {
        expect(&build_for(X86, &source(look), &[]), "exit:0", &[], "unknown");
    }
    for flags in [&["-static"][..], &["-static", "-s"]] {
        expect(&build_for(X86, &source(looks[1]), flags), "exit:0", &[], "unknown");
    }
}

#[test]
fn a_mapping_lies_in_the_highest_gap_that_it_fits() {
    let orders = [
        "map(64 << 20) > (char *)stdin",
        "map(8 << 20) > (char *)getauxval(AT_BASE)",
        "(first = map(16 << 20), map(4 << 20) > first)",
        "(munmap(map(1 << 20), 1 << 20), map(8 << 20) > (char *)stdin)",
        "(touch(malloc(1 << 20)), map(8 << 20) > (char *)stdin)",
        "early > (char *)stdin",
    ];
    for order in orders {
        ends_as_for_real(&build(&format!(
            "#include <sys/mman.h>
             char *map(size_t size) {{ return mmap(0, size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }}
             int main(void) {{ char *early = map(4096), *first; return {order}; }}"
        )));
    }
}

#[test]
fn a_library_sees_the_order_that_the_program_does() {
    let library = Program::from_source(
        "int is_above(char *a, char *b) { return a > b; }",
        X86_64,
        &["-shared", "-fPIC"],
    );
    let source = "extern char _ZSt9terminatev[], _Unwind_Resume[];
        int main(void) {
            char *volatile large = _ZSt9terminatev, *volatile small = _Unwind_Resume;
            return is_above(small, large) != (small > large);
        }";
    let flags = ["-fPIC", "-Wl,--no-as-needed", "-lstdc++", "-lgcc_s", library.path.to_str().unwrap()];
    let program = build_for(X86_64, source, &flags);
    assert!((0..20).all(|_| run(&program, &[]) == Some(0)));
    expect(&program, "exit:0", &["--file", flags[4]], "robust");
}

#[test]
fn a_library_sees_the_true_length_of_a_folder_s_record() {
    let source = r#"#include <dirent.h>
        int sum(DIR *listing, struct dirent *(*next)(DIR *)) {
            int sum = 0;
            for (struct dirent *entry; (entry = next(listing));) sum += entry->d_reclen;
            return sum;
        }"#;
    let library = Program::from_source(source, X86_64, &["-shared", "-fPIC"]);
    let path = library.path.to_str().unwrap();
    let source =
        "#include <dirent.h>\nint main(int argc, char **argv) { return sum(opendir(argv[1]), readdir); }";
    let mut program = Program::from_source(source, X86_64, &[path]);
    let folder = program.scratch("folder");
    std::fs::create_dir(&folder).unwrap();
    program.write(&format!("folder/{}", "a".repeat(33)), b"");
    program.arguments = vec![folder.clone()];
    let goal = format!("exit:{}", run(&program, &[]).unwrap());
    assert_eq!(
        program.ask(&["check", "--goal", &goal, "--file", &folder, "--file", path])["verdict"],
        "robust"
    );
}

#[test]
fn the_distance_between_mappings_is_not_luck() {
    let uses = [
        "map() - map() == 4096",
        "map() - map() == 4096 || rand() % 2",
        "munmap(first = map(), 4096) || map() == first",
        "(size_t)map() & 4096 && (size_t)map() & 4096",
        "(map(), *(volatile char *)(map() + 4096))",
        "(char *)getauxval(AT_BASE) - (char *)stdin < 1 << 20",
    ];
    for used in uses {
        let program = build(&format!(
            "#include <sys/mman.h>
             char *map(void) {{ return mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }}
             int main(void) {{ char *first; srand(getpid()); return {used}; }}"
        ));
        let status = run(&program, &[]).unwrap();
        assert!((0..50).all(|_| run(&program, &[]) == Some(status)), "{used}");
        let answer = expect(&program, &format!("exit:{status}"), &[], "unknown");
        assert_eq!(answer["reasons"][0]["kind"], "machine", "{answer}");
    }
}

#[test]
fn constructors_find_the_stack_as_main_does() {
    let tests = [
        "(char *)getauxval(AT_RANDOM) - (char *)arguments < 800",
        "(char *)getauxval(AT_EXECFN) - arguments[0] < 800",
        "(size_t)&count & 64",
    ];
    let many: Vec<String> = (0..100).map(|number| format!("VARIABLE{number}")).collect();
    let many: Vec<(&str, &str)> = many.iter().map(|name| (&**name, "1")).collect();
    for test in tests {
        let constructor = format!(
            "#include <stddef.h>\n#include <sys/auxv.h>
             int found;
             __attribute__((constructor)) static void look(int count, char **arguments) {{ found = !({test}); }}\n"
        );
        let main = "extern int found; int main(void) { return found; }";
        let library = Program::from_source(&constructor, X86_64, &["-shared", "-fPIC"]);
        let library = library.path.to_str().unwrap();
        let whole = format!("{constructor}{main}");
        let builds =
            [build_for(X86_64, main, &[library]), build(&whole), build_for(X86_64, &whole, &["-static"])];
        for program in builds {
            for status in [0, 1] {
                assert!((0..60).any(|turn| run(&program, &many[..turn % 2 * 100]) == Some(status)), "{test}");
            }
            expect(&program, "exit:0", &["--file", library], "fragile");
        }
    }
}
