//! The table of system calls, against the kernel's headers.

use std::io::Write;
use std::process::{Command, Stdio};

const TABLE: &str = include_str!("../../src/kernel/numbers.txt");

#[test]
fn each_call_has_the_number_that_the_headers_give_it() {
    let columns = [
        ("gcc", 1),
        ("i686-linux-gnu-gcc", 2),
        ("arm-linux-gnueabihf-gcc", 3),
        ("aarch64-linux-gnu-gcc", 4),
        ("riscv64-linux-gnu-gcc", 4),
    ];
    for (compiler, column) in columns {
        let mut source = String::from("#include <asm/unistd.h>\n");
        for row in TABLE.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>()) {
            let number = if row[column] == "-" { "-1" } else { row[column] };
            for name in ["__NR_", "__ARM_NR_"].map(|prefix| format!("{prefix}{}", row[0])) {
                source += &format!("#if defined {name} && {name} != {number}\n#error {name}\n#endif\n");
            }
        }
        let child = Command::new(compiler).args(["-E", "-o", "/dev/null", "-"]).stdin(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("this needs {compiler}: {error}"));
        child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success(), "{compiler} disagrees");
    }
}
