//! The processor: this machine's, or that of `--cpu`.

use serde_json::Value;

use crate::support::{Program, Target, X86, X86_64};

/// A static program for x86 runs here without its sysroot, and so on this processor.
const NATIVE_X86: Target = Target { sysroot: None, ..X86 };

fn ask(program: &Program, goal: &str, options: &[&str]) -> Value {
    program.ask(&[&["check", "--goal", goal, "--timeout", "60"], options].concat())
}

/// Checks that the program surely exits as it does here.
#[track_caller]
fn agrees(program: &Program) {
    let status = std::process::Command::new(&program.path).status().unwrap().code().unwrap();
    let answer = ask(program, &format!("exit:{status}"), &[]);
    assert_eq!(answer["verdict"], "robust", "{answer}");
}

fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512f")
}

const FEATURES: &str = r#"
    #include <wchar.h>
    #include <string.h>
    #define HAS(name, bit) !!__builtin_cpu_supports(name) << bit
    int main(int count, char **words) {
        return HAS("sse4.2", 0) | HAS("avx2", 1) | HAS("avx512f", 2) | HAS("aes", 3) | HAS("bmi2", 4)
            | !!strchr(words[0], '/') << 5;
    }"#;

#[test]
fn the_program_sees_the_features_of_this_machine() {
    for flags in [&[][..], &["-static"], &["-static", "-s"]] {
        agrees(&Program::from_source(FEATURES, X86_64, flags));
    }
    agrees(&Program::from_source(FEATURES, NATIVE_X86, &["-static"]));
}

#[test]
fn a_level_has_its_features_and_no_others() {
    let program = Program::from_source(FEATURES, X86_64, &[]);
    for (level, status) in [("x86-64", 32), ("x86-64-v2", 33), ("x86-64-v3", 51)] {
        let answer = ask(&program, &format!("exit:{status}"), &["--cpu", level]);
        assert!(
            answer["verdict"] == "robust" && answer["assumptions"].to_string().contains(level),
            "{answer}"
        );
    }
    let program = Program::from_source(r#"int main(void) { __asm__("vzeroupper"); return 0; }"#, X86_64, &[]);
    assert_eq!(ask(&program, "crash", &["--cpu", "x86-64-v2"])["verdict"], "robust");
    assert_eq!(ask(&program, "crash", &["--cpu", "x86-64-v3"])["verdict"], "unreachable");
    let marked =
        Program::from_source("int main(void) { return 0; }", X86_64, &["-march=x86-64-v3", "-mneeded"]);
    let refusal = marked.run(&["check", "--goal", "crash", "--cpu", "x86-64-v2"]);
    assert!(refusal.status == Some(2) && refusal.stderr.contains("higher `--cpu`"), "{}", refusal.stderr);
}

#[test]
fn code_for_avx512_is_unexplored_where_it_would_run() {
    let text = r#"int main(void) {
        if (__builtin_cpu_supports("avx512f")) __asm__("vpxord %zmm0, %zmm0, %zmm0");
        return 0;
    }"#;
    let program = Program::from_source(text, X86_64, &[]);
    let answer = ask(&program, "exit:0", &[]);
    assert_eq!(answer["verdict"], if has_avx512() { "unknown" } else { "robust" });
    assert_eq!(answer.to_string().contains("--cpu x86-64-v3"), has_avx512(), "{answer}");
    assert_eq!(ask(&program, "exit:0", &["--cpu", "x86-64-v3"])["verdict"], "robust");
}

#[test]
fn the_c_library_tells_the_truth_about_the_processor() {
    for question in [
        "CPU_FEATURE_ACTIVE(AVX512F) | CPU_FEATURE_ACTIVE(AVX2) << 1 | CPU_FEATURE_ACTIVE(XSAVEC) << 2",
        "(sysconf(_SC_LEVEL1_DCACHE_SIZE) + sysconf(_SC_LEVEL2_CACHE_SIZE) + sysconf(_SC_LEVEL3_CACHE_SIZE)) % 251",
        "(sysconf(_SC_MINSIGSTKSZ) + getauxval(AT_HWCAP2)) % 251",
    ] {
        let headers = "#include <sys/auxv.h>\n#include <sys/platform/x86.h>\n#include <unistd.h>";
        let text = format!("{headers}\nint main(void) {{ return {question}; }}");
        agrees(&Program::from_source(&text, X86_64, &[]));
        let stripped = Program::from_source(&text, X86_64, &["-static", "-s"]);
        if has_avx512() && question.starts_with("CPU_FEATURE") {
            // glibc is told of AVX-512 then, and no model stands in for its string functions.
            assert_eq!(ask(&stripped, "exit:0", &[])["verdict"], "unknown");
        } else {
            agrees(&stripped);
        }
    }
}

#[test]
fn a_static_program_rounds_as_it_does_here() {
    let text = "#include <math.h>
        int main(void) { volatile double x = 0.259; return sin(x) == 0x1.0642c1d85096fp-2; }";
    agrees(&Program::from_source(text, X86_64, &["-static", "-s", "-lm"]));
}

#[test]
fn a_library_for_v4_is_not_passed_over() {
    let library =
        |level| Program::from_source(&format!("int level(void) {{ return {level}; }}"), X86_64, &["-shared"]);
    let (plain, newest) = (library(1), library(4));
    let folder = plain.scratch("glibc-hwcaps/x86-64-v4");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::copy(&newest.path, format!("{folder}/liblevel.so")).unwrap();
    std::fs::copy(&plain.path, plain.scratch("liblevel.so")).unwrap();
    let flags = ["-L", &plain.scratch(""), "-llevel", "-Xlinker", "-rpath", "-Xlinker", &plain.scratch("")];
    let program = Program::from_source("int level(void); int main(void) { return level(); }", X86_64, &flags);
    assert_eq!(ask(&program, "exit:1", &[])["verdict"], if has_avx512() { "unknown" } else { "robust" });
    assert_eq!(ask(&program, "exit:1", &["--cpu", "x86-64-v3"])["verdict"], "robust");
}

#[test]
fn lazy_binding_keeps_a_whole_vector() {
    let text = "#include <immintrin.h>
        __m256d _ZGVdN4v_cos(__m256d);
        int main(void) { return 100 * _ZGVdN4v_cos(_mm256_set_pd(1, 2, 3, 4))[3]; }";
    let program = Program::from_source(text, X86_64, &["-mavx2", "-lmvec", "-Wl,-z,lazy"]);
    agrees(&program);
    let program =
        Program::from_source("int main(void) { return abs(0); }", X86_64, &["-fno-builtin", "-Wl,-z,lazy"]);
    assert_eq!(ask(&program, "crash", &[])["stats"]["paths"], 1, "binding forks on the stack's alignment");
}

#[test]
fn the_core_is_luck() {
    let text = "#include <cpuid.h>
        #include <x86intrin.h>
        int main(void) { unsigned a, b, c, d; __cpuid(1, a, b, c, d); return TEST; }";
    let options = ["--cpu", "x86-64", "--cpus", "4"];
    let verdict =
        |test| ask(&Program::from_source(text, X86_64, &[test]), "exit:0", &options)["verdict"].clone();
    assert_eq!(verdict("-DTEST=b >> 24"), "fragile");
    assert_eq!(verdict("-DTEST=b >> 26"), "robust");
    agrees(&Program::from_source(text, X86_64, &["-DTEST=(__rdtscp(&a), (a & 0xfff) == 0xfff)"]));
}

#[test]
fn a_random_device_takes_one_path() {
    let text = "#include <random>
        int main() { std::random_device device; return (device() & 1) + (device() & 1) > 2; }";
    let program = Program::from_source(text, Target { compiler: "g++", ..X86_64 }, &[]);
    let answer = ask(&program, "exit:0", &["--pin", "env=unset"]);
    assert!(answer["verdict"] == "robust" && answer["stats"]["paths"] == 1, "{answer}");
}

#[test]
fn an_assumption_may_test_the_sign_of_a_comparison() {
    let text = r#"#include <string.h>
        #include <unistd.h>
        __attribute__((noinline)) void ordered(int order) {}
        int main(void) {
            char word[3] = "";
            volatile int size = read(0, word, 3);
            ordered(memcmp(word, "mmm", size));
            return (unsigned char)word[0] > 'm';
        }"#;
    let program = Program::from_source(text, NATIVE_X86, &["-static"]);
    let verdict = |assumption| {
        program.ask(&["reach", "--size", "3", "--goal", "exit:1", "--assume", assumption])["verdict"].clone()
    };
    assert_eq!(verdict("ordered: arg0[31:31] == 1"), "unreachable");
    assert_eq!(verdict("ordered: arg0[31:31] == 0"), "robust");
    assert_eq!(verdict("ordered: arg0 == 7"), "unknown");
}

#[test]
fn a_stripped_static_program_has_no_verdict_that_hangs_on_the_variant() {
    let program = |call: &str| {
        let text = format!(
            r#"#include <string.h>
            #include <sys/mman.h>
            int main(void) {{
                char *end = (char *)mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096, *text = end - 999;
                mprotect(end, 4096, 0);
                for (int index = 1; index < 999; index++) end[-index] = 'a' + index % 23;
                text[0] = 'x', text[40] = 0;
                return {call};
            }}"#
        );
        Program::from_source(&text, X86_64, &["-static", "-s", "-fno-builtin"])
    };
    for open in [
        r#"!memcmp(end - 8, "-----BEGIN OPENSSH PRIVATE KEY----------", 40)"#,
        r#"!memcmp(end - 20, "-----BEGIN OPENSSH PRIVATE KEY----------", 30)"#,
        "strcpy(text + 1, text)[20] == text[0]",
    ] {
        let program = program(open);
        let real_end = |tunables| {
            let status = std::process::Command::new(&program.path).env("GLIBC_TUNABLES", tunables).status();
            status.unwrap().code().map_or("crash".into(), |status| format!("exit:{status}"))
        };
        let answer = ask(&program, &real_end(""), &[]);
        assert_eq!(answer["verdict"], if has_avx512() { "unknown" } else { "robust" }, "{open}: {answer}");
        let goal = real_end("glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW");
        assert_eq!(ask(&program, &goal, &["--cpu", "x86-64-v3"])["verdict"], "robust", "{open}");
    }
    agrees(&program(
        r#"(memcmp(end - 8, "z-------", 8) < 0) + strlen(strncat(strcpy(text + 99, text), text, 5))
            + (strstr(text, "fed") != 0) + strncmp(text, "xy", 1) + (strchr(text, 'c') - text)"#,
    ));
}

#[test]
fn no_function_of_a_stripped_static_program_is_taken_for_another() {
    let text = r#"#define _GNU_SOURCE
        #include <string.h>
        #include <sys/mman.h>
        #include <wchar.h>
        typedef long Function(void *, const void *, long);
        void *const strings[] = {memcmp, memcpy, memmove, mempcpy, stpcpy, stpncpy, strcasecmp, strcat, strcmp, strcpy,
            strcspn, strlen, strncasecmp, strncat, strncmp, strncpy, strpbrk, strspn, strstr};
        void *const characters[] = {memchr, memrchr, memset, rawmemchr, strchr, strchrnul, strnlen, strrchr};
        void *const wide_strings[] = {wcpcpy, wcpncpy, wcscat, wcscmp, wcscpy, wcslen, wcsncat, wcsncmp, wcsncpy, wmemcmp};
        void *const wide_characters[] = {wcschr, wcsnlen, wcsrchr, wmemchr, wmemset};
        static wchar_t *first;
        static unsigned digest;
        static void call(Function *function, const void *text, const void *second) {
            for (int at = 0; at < 256; at++) ((char *)first)[at] = at < 40 ? ((char *)text)[at] : 0;
            long result = function(first, second, 6), offset = result - (long)first;
            digest = 33 * digest + (0 <= offset && offset < 99 ? offset : ((int)result > 0) - ((int)result < 0));
            for (int at = 0; at < 64; at++) digest = 33 * digest + first[at];
        }
        #define EACH(all, text, second) for (int i = 0; i < sizeof all / sizeof *all; i++) call(all[i], text, second)
        int main(void) {
            static const char text[40] = "one on one";
            first = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            EACH(strings, text, "on o");
            EACH(characters, text, (void *)'n');
            call((Function *)strnlen, text, (void *)3);
            EACH(wide_strings, L"one on on", L"on o");
            EACH(wide_characters, L"one on on", (void *)'n');
            return digest % 251;
        }"#;
    let program = Program::from_source(text, X86_64, &["-static", "-s", "-fno-builtin"]);
    agrees(&program);
    let goal =
        format!("exit:{}", std::process::Command::new(&program.path).status().unwrap().code().unwrap());
    assert_eq!(ask(&program, &goal, &["--cpu", "x86-64-v3"])["verdict"], "robust");
}
