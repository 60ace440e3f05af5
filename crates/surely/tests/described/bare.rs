//! Code with no operating system, for each processor and each kind of file.

use std::process::Command;

use surely::Verdict::{Fragile, Robust, Unknown, Unreachable};

use crate::support::{Program, Ran, Target, X86, X86_64};
use crate::{chosen, expect, has_reason, luck, refusal};

const ARM: Target = Target { name: "ARM", compiler: "arm-linux-gnueabihf-gcc", sysroot: None };
const WINDOWS: Target = Target { name: "PE", compiler: "i686-w64-mingw32-gcc", sysroot: None };

const SOURCE: &str = "
    int secret = 0x1234;
    #define KEEP __attribute__((noipa))
    KEEP int sensor(void) { return *(volatile int *)0x40000000; }
    KEEP int check(const unsigned char *text, int b, int c, int d, int e) {
        return text[0] == 'k' && text[1] * 256 + text[2] == secret + e - b && sensor() < 10;
    }
    KEEP int overlap(int *p, int *q) { *p = 1; *q = 2; return *p; }
    KEEP int call(int (*function)(void)) { return function() + 1; }
    int main(void) {}";

/// Each build, with what goes before its symbols.
fn builds() -> Vec<(Program, &'static str)> {
    let elf = [(X86_64, "-O2"), (X86, "-O0"), (ARM, "-marm"), (ARM, "-mthumb")];
    let mut builds =
        Vec::from(elf.map(|(target, flag)| (Program::from_source(SOURCE, target, &["-O1", flag]), "")));
    let windows = Program::from_source(SOURCE, WINDOWS, &["-O1"]);
    std::fs::rename(windows.scratch("program.exe"), &windows.path).unwrap();
    builds.push((windows, "_"));
    builds
}

#[test]
fn a_function_runs_from_a_described_state() {
    for (program, prefix) in builds() {
        let problem = |more: &str| {
            format!(
                "platform = 'bare'\nfrom = '{prefix}check'\ngoal = 'return'\nif = 'result[31:0] == 1'\n{more}
                [registers]
                arg0 = {{ buffer = 3, value = 'controlled', name = 'text' }}
                arg1 = 4
                arg4 = 5"
            )
        };
        let calm = format!("replace = [{{ at = '{prefix}sensor', returns = {{ range = [0, 9] }} }}]");
        assert_eq!(chosen(&expect(Robust, &program, &problem(&calm)), "text"), 0x35_12_6b);
        assert_eq!(luck(&expect(Fragile, &program, &problem(""))), ["uninit"]);
        expect(Unreachable, &program, &problem("setup = 'mem32[0x40000000] = 10'"));

        let call = format!("platform = 'bare'\nfrom = '{prefix}call'\n");
        expect(Robust, &program, &format!("{call}goal = 'hijack'\nregisters.arg0 = 'controlled'"));
        let sensor = format!(
            "{call}goal = 'return'\nif = 'result[31:0] == 4'\nsetup = 'arg0 = &{prefix}sensor; mem32[0x40000000] = 3'"
        );
        expect(Robust, &program, &sensor);
    }
}

#[test]
fn a_64_bit_pe_file_takes_its_arguments_as_windows_does() {
    let source =
        "__attribute__((ms_abi)) long pick(long a, long b, long c, long d, long e) { return a - d + e; }";
    let program =
        Program::from_source(source, X86_64, &["-nostdlib", "-no-pie", "-epick", "-Wl,--build-id=none"]);
    let converted = Ran::from(
        Command::new("objcopy").args(["-Opei-x86-64", "-j.text", "--image-base=0x400000"]).arg(&program.path),
    );
    assert_eq!(converted.status, Some(0), "{converted:?}");
    let problem = "platform = 'bare'\nfrom = 'pick'\ngoal = 'return'\nif = 'result == 45'\nsetup = 'arg0 = 50; arg3 = 7; arg4 = 2'";
    expect(Robust, &program, problem);
}

#[test]
fn what_is_not_described_is_luck() {
    let program = Program::from_source(SOURCE, X86_64, &["-O1"]);
    let overlap = "platform = 'bare'\nfrom = 'overlap'\ngoal = 'return'\nif = 'eax == 1'\n";
    expect(Fragile, &program, overlap);
    expect(
        Robust,
        &program,
        &format!("{overlap}registers = {{ arg0 = {{ buffer = 4 }}, arg1 = {{ buffer = 4 }} }}"),
    );
    for (condition, without) in [("mem32[secret] == 0x1234", "load-data"), ("!df && sp % 16 == 8", "called")]
    {
        let start =
            format!("platform = 'bare'\nfrom = 'main'\ngoal = 'main'\navoid = 'main'\nif = '{condition}'\n");
        expect(Robust, &program, &start);
        expect(Fragile, &program, &format!("{start}bare.{without} = false"));
    }
}

#[test]
fn what_needs_a_system_is_unexplored_and_an_exception_ends_the_run() {
    let source = "
        void system_call(void) { asm(\"syscall\"); }
        void elsewhere(void) { ((void (*)(void))0x12345678)(); }
        int divide(int a, int b) { return a / b; }
        int ordered(void) { unsigned long first = __builtin_ia32_rdtsc(); return __builtin_ia32_rdtsc() >= first; }
        long now(void) { return __builtin_ia32_rdtsc(); }
        int guarded(void) { volatile char text[16]; text[0] = 1; return 7; }
        int main(void) { puts(\"\"); }";
    let program = Program::from_source(source, X86_64, &["-fstack-protector-all"]);
    let from = |function, rest| format!("platform = 'bare'\nfrom = '{function}'\n{rest}");
    assert!(has_reason(&expect(Unknown, &program, &from("system_call", "goal = 'return'")), "system call"));
    assert!(has_reason(
        &expect(Unknown, &program, &from("elsewhere", "goal = 'crash'")),
        "leaves the file's code"
    ));
    expect(Robust, &program, &from("divide", "goal = 'crash'\nregisters.arg1 = 'controlled'"));
    expect(Unreachable, &program, &from("divide", "goal = 'return'\nregisters.arg1 = 0"));
    expect(Robust, &program, &from("ordered", "goal = 'return'\nif = 'eax == 1'"));
    expect(Robust, &program, &from("guarded", "goal = 'return'"));
    assert_eq!(luck(&expect(Fragile, &program, &from("now", "goal = 'return'\nif = 'al == 0'"))), ["time"]);
    assert!(refusal(&program, &from("main", "goal = 'puts'")).contains("a bare platform loads none"));
    assert!(refusal(&program, &from("main", "goal = 'exit:0'")).contains("no exit status"));
}

#[test]
fn firmware_copies_its_variables_from_where_they_are_stored() {
    let source = "
        extern int stored[], first[], end[];
        int key = 5, fast __attribute__((section(\".fast\"))) = 2;
        int reset(void) {
            for (volatile int *from = stored, *to = first; to < end;) *to++ = *from++;
            return key + fast;
        }";
    let script = tempfile::NamedTempFile::new().unwrap();
    let sections = "ENTRY(reset) SECTIONS {
        .text 0x8000000 : { *(.text*) }
        .data 0x20000000 : AT(0x8001004) { first = .; *(.data*) end = .; }
        .fast 0x10000000 : AT(0x8002004) { *(.fast) }
        stored = LOADADDR(.data); }";
    std::fs::write(&script, sections).unwrap();
    // The linker lists the segments by physical address, and with `-n` it does not align them to pages.
    let script = script.path().to_str().unwrap();
    let flags = ["-O1", "-static", "-fno-pie", "-nostdlib", "-Wl,-n,--build-id=none", "-T", script];
    let program = Program::from_source(source, ARM, &flags);
    expect(Robust, &program, "platform = 'bare'\ngoal = 'return'\nif = 'result == 7'");
    assert!(refusal(&program, "goal = 'crash'").contains("bare platform"));
}

#[test]
fn code_finds_its_variables_through_gp_and_at_a_kernels_addresses() {
    const RISC_V: Target = Target { name: "RISC-V", compiler: "riscv64-linux-gnu-gcc", sysroot: None };
    let source = "int first = 1, list[4] = { 2 }, key = 7, last = 3; int get(void) { return key + list[0]; }";
    for (target, flags) in
        [(RISC_V, &[][..]), (X86_64, &["-mcmodel=kernel", "-Wl,-Ttext-segment=0xffffffff80000000"])]
    {
        let flags = [&["-O1", "-static", "-fno-pie", "-nostdlib", "-eget"], flags].concat();
        let program = Program::from_source(source, target, &flags);
        expect(Robust, &program, "platform = 'bare'\ngoal = 'return'\nif = 'result[31:0] == 9'");
    }
}
