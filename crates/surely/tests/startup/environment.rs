use std::process::Command;

use crate::support::{self, Program, X86_64};
use crate::{UNSET, build, build_for, expect, run};

/// Checks that a program exits with 0 for real in an empty environment, and with 1 given one variable.
#[track_caller]
fn hangs_on(variable: (&str, &str), source: &str, flags: &[&str]) -> serde_json::Value {
    let mut program = build_for(X86_64, source, flags);
    program.arguments = vec!["file".into(), "-x".into()];
    assert_eq!([run(&program, &[]), run(&program, &[variable])], [Some(0), Some(1)]);
    expect(&program, "exit:0", &UNSET, "robust");
    let answer = expect(&program, "exit:0", &[], "fragile");
    assert_eq!(support::luck(&answer), ["env"]);
    answer
}

#[test]
fn the_time_zone_is_luck() {
    let offset = |test: &str| {
        format!(
            "int main(void) {{ time_t then = 1720000000; struct tm *it = localtime(&then); return {test}; }}"
        )
    };
    let answer = hangs_on(("TZ", "<+0545>-5:45"), &offset("it->tm_gmtoff == 20700"), &[]);
    assert_eq!(answer["luck"][0]["variable"], "TZ", "{answer}");
    hangs_on(("TZ", "EST5EDT,M3.2.0,M11.1.0"), &offset("it->tm_isdst && it->tm_gmtoff == -14400"), &[]);
    expect(&build(&offset("it->tm_year != 124")), "exit:0", &[], "robust");
    expect(&build(&offset("it->tm_hour != 18")), "exit:0", &["--env", "TZ=JST-9"], "robust");
}

#[test]
fn the_locale_is_luck() {
    hangs_on(("LANG", "C.UTF-8"), "int main(void) { setlocale(LC_ALL, \"\"); return MB_CUR_MAX > 1; }", &[]);
    hangs_on(("LANG", "xx_YY"), "int main(void) { return !setlocale(LC_ALL, \"\"); }", &[]);
}

#[test]
fn each_category_of_the_locale_is_luck() {
    let differ = |start: &str| {
        let names =
            "char *one = strdup(setlocale(LC_CTYPE, 0)); return !!strcmp(one, setlocale(LC_TIME, 0));";
        format!("int main(void) {{ {start} {names} }}")
    };
    let together = differ("setlocale(LC_ALL, \"\");");
    hangs_on(("LC_CTYPE", "C.UTF-8"), &together, &[]);
    hangs_on(("LC_TIME", "C.UTF-8"), &together, &["-static"]);
    hangs_on(("LC_TIME", "C.UTF-8"), &differ("setlocale(LC_CTYPE, \"\"); setlocale(LC_TIME, \"\");"), &[]);
    let item = "nl_langinfo(_NL_LOCALE_NAME(LC_TIME))[1] && MB_CUR_MAX == 1";
    hangs_on(
        ("LC_TIME", "C.UTF-8"),
        &format!("#include <langinfo.h>\nint main(void) {{ setlocale(LC_ALL, \"\"); return {item}; }}"),
        &[],
    );
    let one_fails = "int main(void) { return setlocale(LC_CTYPE, \"\") && !setlocale(LC_TIME, \"\"); }";
    hangs_on(("LC_TIME", "xx_YY"), one_fails, &[]);
    expect(&build(&together), "exit:0", &["--env", "LANG=C.UTF-8"], "fragile");
    expect(&build(&together), "exit:0", &["--env", "LC_ALL=C.UTF-8"], "robust");
    expect(&build(&differ("setlocale(LC_ALL, \"\"); setlocale(LC_ALL, \"C\");")), "exit:0", &[], "robust");
}

/// A sysroot and its folder of locales, with `en_FD`: C.UTF-8, but for the first byte of some text in one category.
fn root_with_locale(program: &Program, category: &str, text: &[u8], byte: u8) -> (String, String) {
    let (root, locales) = (program.scratch("root"), program.scratch("root/usr/lib/locale"));
    std::fs::create_dir_all(&locales).unwrap();
    let own = format!("{locales}/en_FD.utf8");
    assert!(Command::new("cp").args(["-r", "/usr/lib/locale/C.utf8", &own]).status().unwrap().success());
    let mut data = std::fs::read(format!("{own}/{category}")).unwrap();
    let start = data.windows(text.len()).position(|word| word == text).unwrap();
    data[start] = byte;
    std::fs::write(format!("{own}/{category}"), data).unwrap();
    (root, locales)
}

#[test]
fn the_decimal_point_may_be_another_locale_s() {
    let program = build(
        "#include <stdio.h>
         int main(void) {
             char text[8];
             setlocale(LC_ALL, \"\");
             snprintf(text, sizeof text, \"%.1f\", 0.5);
             return text[1] == ',' && MB_CUR_MAX == 1;
         }",
    );
    let (root, locales) = root_with_locale(&program, "LC_NUMERIC", b".\0", b',');
    assert_eq!(run(&program, &[("LOCPATH", &locales), ("LC_NUMERIC", "en_FD.UTF-8")]), Some(1));
    expect(&program, "exit:1", &["--sysroot", &root], "fragile");
}

#[test]
fn a_locale_object_s_categories_may_differ() {
    let differ = |one: &str, other: &str| {
        format!(
            "#include <langinfo.h>
             int main(void) {{
                 locale_t one = newlocale({one}, \"\", 0), other = newlocale({other}, \"\", 0);
                 return one && other && strcmp(nl_langinfo_l(_NL_LOCALE_NAME(LC_CTYPE), one),
                                               nl_langinfo_l(_NL_LOCALE_NAME(LC_TIME), other)) != 0;
             }}"
        )
    };
    hangs_on(("LC_TIME", "C.UTF-8"), &differ("LC_CTYPE_MASK", "LC_TIME_MASK"), &[]);
    let whole = build(&differ("LC_ALL_MASK", "LC_ALL_MASK"));
    assert_eq!(run(&whole, &[("LC_TIME", "C.UTF-8")]), Some(1));
    expect(&whole, "exit:0", &[], "reachable");
    expect(&whole, "exit:0", &["--env", "LC_ALL=C"], "robust");
}

#[test]
fn a_category_s_data_may_be_another_locale_s() {
    let program = build(
        "#include <errno.h>
         int main(void) {
             char day[32];
             setlocale(LC_ALL, \"\");
             errno = 77;
             strftime(day, sizeof day, \"%A\", &(struct tm){0});
             if (errno != 77) abort();
             return *day == 'F' && MB_CUR_MAX == 1;
         }",
    );
    let (root, locales) = root_with_locale(&program, "LC_TIME", b"Sunday", b'F');
    assert_eq!(run(&program, &[("LOCPATH", &locales), ("LC_TIME", "en_FD.UTF-8")]), Some(1));
    expect(&program, "exit:0", &["--sysroot", &root], "fragile");
    expect(&program, "crash", &["--sysroot", &root], "unreachable");
}

#[test]
fn the_name_of_the_whole_locale_is_not_taken_to_be_simple() {
    let program =
        build("int main(void) { char *name = setlocale(LC_ALL, \"\"); return name && strchr(name, ';'); }");
    assert_eq!(run(&program, &[("LC_TIME", "C.UTF-8")]), Some(1));
    assert!(expect(&program, "exit:0", &[], "reachable").to_string().contains("--env LC_ALL=C"));
    expect(&program, "exit:0", &["--env", "LC_ALL=C"], "robust");
}

#[test]
fn the_texts_of_two_variables_do_not_overlap() {
    let program = |test: &str| {
        build(&format!(
            "int main(void) {{ char *a = getenv(\"A\"), *b = getenv(\"B\"); return a && b && *a && {test}; }}"
        ))
    };
    assert_eq!(run(&program("b == a + 4"), &[("A", "x"), ("B", "y")]), Some(1));
    expect(&program("b == a + 4"), "exit:0", &[], "fragile");
    expect(&program("b == a + 1"), "exit:0", &[], "robust");
}

#[test]
fn a_program_that_no_locale_harms_is_proved_so() {
    expect(
        &build("int main(void) { setlocale(LC_ALL, \"\"); printf(\"%.1f\", 0.5); }"),
        "print:5",
        &[],
        "robust",
    );
}

#[test]
fn the_locale_is_luck_whatever_the_program_does_with_lc_all() {
    for first in ["unsetenv(\"LC_ALL\");", "if (getenv(\"LC_ALL\")) return 0;"] {
        let source = format!("int main(void) {{ {first} setlocale(LC_ALL, \"\"); return MB_CUR_MAX > 1; }}");
        hangs_on(("LANG", "C.UTF-8"), &source, &[]);
    }
}

#[test]
fn the_c_library_reads_all_of_an_array_that_it_is_handed() {
    let source = "#include <argz.h>\nint main(int c, char **v, char **e) { char *all; size_t size; argz_create(e, &all, &size); return size > 0; }";
    hangs_on(("A", "b"), source, &[]);
}

#[test]
fn getopt_obeys_posixly_correct() {
    let source = "int main(int count, char **arguments) { return getopt(count, arguments, \"x\") != 'x'; }";
    for flags in [&[][..], &["-static"]] {
        hangs_on(("POSIXLY_CORRECT", "1"), source, flags);
    }
}

#[test]
fn the_array_is_luck_however_it_is_read() {
    let sources = [
        "int main(int c, char **v, char **e) { for (; *e; e++) if (!strncmp(*e, \"A=\", 2)) return 1; }",
        "int main(int c, char **v) { return v[c + 1] != 0; }",
        "int main(void) { return environ[0] != 0; }",
        "int seen; __attribute__((constructor)) void early(void) { seen = *environ != 0; } int main(void) { return seen; }",
    ];
    for source in sources {
        hangs_on(("A", "b"), source, &[]);
        hangs_on(("A", "b"), source, &["-static"]);
    }
}

#[test]
fn a_stripped_static_program_s_variables_are_luck() {
    let sources = [
        "int main(void) { return getenv(\"A\") != 0; }",
        "__attribute__((constructor)) void first(void) { _exit(getenv(\"A\") != 0); } int main(void) {}",
        "void last(void) { _exit(getenv(\"A\") != 0); } int main(void) { atexit(last); }",
    ];
    for source in sources {
        hangs_on(("A", "b"), source, &["-static", "-s"]);
    }
    expect(
        &build_for(X86_64, "int main(void) { puts(\"hi\"); }", &["-static", "-s"]),
        "exit:0",
        &[],
        "robust",
    );
}

#[test]
fn an_array_that_setenv_has_moved_is_not_taken_for_the_whole_environment() {
    let program = build("int main(void) { setenv(\"A\", \"b\", 1); return environ[1] != 0; }");
    assert_eq!(run(&program, &[("C", "d")]), Some(1));
    expect(&program, "exit:0", &UNSET, "robust");
    assert_ne!(program.ask(&["check", "--goal", "exit:0"])["verdict"], "robust");
}

#[test]
fn the_program_may_change_its_environment_in_any_way() {
    let mains = [
        "static char *own[] = {\"A=b\", 0}; environ = own; return *getenv(\"A\") != 'b' || getenv(\"HOME\");",
        "static char own[] = \"A=b\"; putenv(own); *own = 'C'; return !getenv(\"C\") || getenv(\"A\");",
    ];
    for main in mains {
        let program = build(&format!("int main(void) {{ {main} }}"));
        assert_eq!(run(&program, &[]), Some(0));
        expect(&program, "exit:0", &[], "robust");
    }
}

#[test]
fn a_value_lies_on_the_stack_at_any_alignment() {
    let value = |test: &str| {
        build(&format!("int main(int c, char **v) {{ char *it = getenv(\"A\"); return it && {test}; }}"))
    };
    expect(&value("(it < v[0] || it - (char *)&c > 9 << 20)"), "exit:0", &[], "robust");
    expect(&value("it >= (char *)getauxval(AT_EXECFN)"), "exit:0", &[], "robust");
    expect(&value("(size_t)it % 4 == 1"), "exit:0", &["--env", "A=b"], "fragile");
}

#[test]
fn the_auxiliary_vector_is_as_a_real_run_has_it() {
    let program = build(
        "int main(void) { return !getauxval(AT_SYSINFO_EHDR) || strcmp((char *)getauxval(AT_PLATFORM), \"x86_64\"); }",
    );
    assert_eq!(run(&program, &[]), Some(0));
    expect(&program, "exit:0", &[], "robust");
}
