//! On ARM, the same bytes mean different things to paths in different modes.

mod support;

use support::{Program, Ran, Target, surely};

const ARM: Target = Target { name: "arm", compiler: "arm-linux-gnueabihf-gcc", sysroot: None };

/// The first three functions return 1 for an odd argument, and 2 for an even one.
const FUNCTIONS: &str = "
    .syntax unified; .arm; .align 2; .global by_bit, by_branch, in_it_block, misaligned
    by_bit: adr r2, both; and r1, r0, #1; orr r2, r1; mov r0, #1; bx r2
    by_branch: adr r2, both; tst r0, #1; mov r0, #1; bxeq r2; add r2, #1; bx r2
    .thumb; .thumb_func
    in_it_block: movs r1, #1; movs r2, #2; push {r1, r2}; tst r0, r1
        itet ne; ldrne r0, [sp]; ldreq r0, [sp, #4]; popne {r1, r2}; it eq; addeq sp, #8; bx lr
    .arm; .align 2
    misaligned: adr r2, both; add r2, #2; bx r2
    /* In Thumb, the first half of this `mov` is `bx lr`. */
    both: .inst 0xe3a04770; mov r0, #2; bx lr
";

fn program() -> Program {
    Program::from_source(&format!("__asm__({FUNCTIONS:?}); int main(void) {{}}"), ARM, &[])
}

fn verdict(program: &Program, function: &str, argument: &str, condition: &str) -> serde_json::Value {
    let problem = format!(
        "format = 1\nprogram = 'program'\nplatform = 'bare'\nfrom = '{function}'\n\
         goal = 'return'\nif = '{condition}'\n[registers]\nr0 = '{argument}'"
    );
    let path = program.write("problem.toml", problem.as_bytes());
    Ran::from(&mut surely(&["reach", &path, "--timeout", "60", "--json"])).json()["verdict"].take()
}

#[test]
fn each_path_keeps_its_own_mode() {
    let program = program();
    for function in ["by_bit", "by_branch", "in_it_block"] {
        for (argument, condition, expected) in [
            ("controlled", "r0 == 1", "robust"),
            ("controlled", "r0 == 2", "robust"),
            ("uncontrolled", "r0 == 1", "fragile"),
            ("uncontrolled", "r0 - 1 < 2", "robust"),
            ("uncontrolled", "r0 == 3", "unreachable"),
        ] {
            assert_eq!(verdict(&program, function, argument, condition), expected, "{function}: {condition}");
        }
    }
}

#[test]
fn arm_code_at_a_misaligned_address_is_left_unexplored() {
    assert_eq!(verdict(&program(), "misaligned", "controlled", "r0 == 2"), "unknown");
}
