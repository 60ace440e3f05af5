//! Small programs, full of equal functions and equal statements, that can print the lines that they run.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Rust,
}

/// Each program's argument is a number below this.
pub const INPUTS: u32 = 8;

const C_PRELUDE: &str = r#"#include <stdio.h>
#include <stdlib.h>
#ifdef TRACE
#define AT fprintf(stderr, "at %d\n", __LINE__);
#else
#define AT
#endif
int status, other;"#;

const RUST_PRELUDE: &str = r#"#![allow(warnings)] #![no_main]
macro_rules! at { () => { #[cfg(trace)] eprintln!("at {}", line!()); } }
extern "C" { fn puts(text: *const i8) -> i32; fn putchar(letter: i32) -> i32; fn exit(status: i32) -> !; }
#[no_mangle] static mut status: i32 = 0; #[no_mangle] static mut other: i32 = 0;"#;

pub struct Program {
    pub text: String,
    /// Each place, with the line that prints when it is run.
    pub places: Vec<(String, usize)>,
}

#[derive(Clone, Copy)]
struct Signature {
    has_parameter: bool,
    has_result: bool,
}

struct Generator {
    rng: Rng,
    language: Language,
    functions: Vec<Signature>,
}

pub fn program(seed: u64, language: Language) -> Program {
    let mut it = Generator { rng: Rng::with_seed(seed), language, functions: Vec::new() };
    let mut lines: Vec<String> = it.pick(C_PRELUDE, RUST_PRELUDE).lines().map(Into::into).collect();
    let (mut places, mut last) = (Vec::new(), None::<(Signature, Vec<String>)>);
    for index in 0..it.rng.usize(3..7) {
        let (signature, body) = last.filter(|_| it.rng.u8(..4) == 0).unwrap_or_else(|| it.function());
        lines.push(it.header(index, signature));
        places.push((format!("f{index}"), lines.len()));
        lines.extend(body.iter().cloned().chain(["}".into()]));
        it.functions.push(signature);
        last = Some((signature, body));
    }
    lines.push(
        it.pick(
            "int main(int count, char **words) { int n = words[1][0] - '0', r = 0;",
            "#[no_mangle] unsafe extern \"C\" fn main(_: i32, words: *const *const u8) -> i32 { \
         let (n, mut r) = (**words.add(1) as i32 - 48, 0);",
        )
        .into(),
    );
    for _ in 0..it.rng.usize(3..7) {
        lines.extend(it.choice(0, true));
    }
    lines.extend(["return (r + status) & 63;".into(), "}".into()]);
    let file = it.pick("p.c", "p.rs");
    let statements = (1..).zip(&lines).filter(|(_, text)| text.starts_with("AT "));
    places.extend(statements.map(|(line, _)| (format!("{file}:{line}"), line)));
    let text = lines.join("\n") + "\n";
    Program { text: if language == Language::Rust { text.replace("AT", "at!();") } else { text }, places }
}

impl Generator {
    fn pick<T>(&self, c: T, rust: T) -> T {
        if self.language == Language::C { c } else { rust }
    }

    fn header(&mut self, index: usize, Signature { has_parameter, has_result }: Signature) -> String {
        let (linkage, parameter, result) =
            (self.rng.usize(..6), usize::from(has_parameter), usize::from(has_result));
        let local = [
            self.pick("int n = other, r = 0;", "let (n, mut r) = (other, 0);"),
            self.pick("int r = 0;", "let mut r = 0;"),
        ][parameter];
        if self.language == Language::C {
            let noinline = "__attribute__((noinline))";
            let linkage = ["", "", "static", "static inline", noinline, &format!("static {noinline}")]
                [linkage]
                .to_owned();
            format!(
                "{linkage} {} f{index}({}) {{ AT {local}",
                ["void", "int"][result],
                ["void", "int n"][parameter]
            )
        } else {
            let linkage = [
                "",
                "",
                "#[inline]",
                "#[no_mangle] pub",
                "#[inline(never)]",
                "#[inline(never)] #[no_mangle] pub",
            ][linkage];
            format!(
                "{linkage} unsafe fn f{index}({}) {} {{ AT {local}",
                ["", "n: i32"][parameter],
                ["", "-> i32"][result]
            )
        }
    }

    fn function(&mut self) -> (Signature, Vec<String>) {
        let signature = Signature { has_parameter: self.rng.bool(), has_result: self.rng.u8(..3) == 0 };
        let mut body = self.block(1, 0..3);
        body.extend(signature.has_result.then(|| format!("AT return {};", self.value())));
        (signature, body)
    }

    fn block(&mut self, depth: u32, length: std::ops::Range<usize>) -> Vec<String> {
        let length = self.rng.usize(length);
        let statement = |_| match self.rng.u32(..3 + 2 * depth) {
            0 if depth < 3 => self.choice(depth, false),
            _ => vec![format!("AT {}", self.simple(depth == 1))],
        };
        (0..length).flat_map(statement).collect()
    }

    fn choice(&mut self, depth: u32, is_main: bool) -> Vec<String> {
        let condition = self.condition();
        let arm = |it: &mut Self| {
            let mut lines = it.block(depth + 2, 1..3);
            if it.rng.u8(..8) == 0 {
                lines.push(if is_main && it.rng.bool() { "AT return 1;" } else { "AT exit(3);" }.into());
            }
            lines
        };
        let text = |text: &str| vec![text.to_owned()];
        let opening = text(&format!("AT if ({condition}) {{"));
        match self.rng.u8(..10) {
            0 => text(&format!("AT if ({condition}) {{ {} }}", self.simple(false))),
            1 => {
                let header = self.pick("AT for (int i = 0; i < n - 4; i++) {", "AT for i in 0..n - 4 {");
                [text(header), arm(self), text("}")].concat()
            }
            2 if self.language == Language::C => {
                let cases = (0..5)
                    .flat_map(|case| [text(&format!("case {case}:")), arm(self), text("break;")].concat());
                [text("AT switch (n) {"), cases.collect(), text("}")].concat()
            }
            3 | 4 => [opening, arm(self), text("} else {"), arm(self), text("}")].concat(),
            5 => {
                let second = text(&format!("}} else if ({}) {{", self.condition()));
                [opening, arm(self), second, arm(self), text("}")].concat()
            }
            _ => [opening, arm(self), text("}")].concat(),
        }
    }

    fn condition(&mut self) -> String {
        let (first, second) = (self.rng.u32(..INPUTS), self.rng.u32(..INPUTS));
        match self.rng.u8(..8) {
            0 => format!("n == {first} || n * 3 == {second}"),
            1 => format!("n > {first}"),
            2 => format!("(n & {}) != 0", 1 << (first % 3)),
            3 => "r != 0".into(),
            4 => format!("n > 1 && status != {}", second % 3),
            _ => format!("n == {first}"),
        }
    }

    fn value(&mut self) -> &'static str {
        ["n", "n", "0", "2", "n + 1", "n * n", "r"][self.rng.usize(..7)]
    }

    fn simple(&mut self, is_plain: bool) -> String {
        let (callee, value, word) =
            (self.rng.usize(..self.functions.len().max(1)), self.value(), self.rng.char('a'..'d'));
        match (self.rng.u8(..if is_plain { 7 } else { 12 }), self.functions.get(callee)) {
            (0 | 1, _) | (6.., None) => {
                self.pick(format!("puts(\"{word}\");"), format!("puts(c\"{word}\".as_ptr());"))
            }
            (2, _) => format!("putchar(48 + {value});"),
            (3, _) => format!("status = {value};"),
            (4, _) => format!("other = {value} & 7;"),
            (5, _) => format!("r = {value} & 7;"),
            (6.., Some(signature)) => {
                let call = format!("f{callee}({})", if signature.has_parameter { value } else { "" });
                if signature.has_result && self.rng.u8(..4) > 0 {
                    format!("r = {call} & 7;")
                } else {
                    call + ";"
                }
            }
        }
    }
}
