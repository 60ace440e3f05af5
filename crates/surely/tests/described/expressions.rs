//! What expressions compute, against Rust's own arithmetic, and how their mistakes are shown.

use fastrand::Rng;
use surely::Verdict::{Robust, Unreachable};

use crate::support::{Program, X86_64};
use crate::{expect, refusal};

const WIDTHS: [u32; 6] = [1, 5, 8, 32, 47, 64];
const START: &str = "platform = 'bare'\nfrom = 'main'\ngoal = 'main'";

fn program() -> Program {
    Program::from_source("int table[2] = { 7, 9 }; int main(void) {}", X86_64, &[])
}

fn cut(value: u128, width: u32) -> u128 {
    value & ((1 << width) - 1)
}

fn signed(value: u128, width: u32) -> i128 {
    (value as i128) << (128 - width) >> (128 - width)
}

/// Makes expressions over one variable of each width, together with their values.
struct Generator {
    random: Rng,
    variables: [u128; WIDTHS.len()],
}

impl Generator {
    fn any(&mut self, depth: u32) -> (String, u128, u32) {
        let width = WIDTHS[self.random.usize(..WIDTHS.len())];
        let (text, value) = self.of(width, depth);
        (text, value, width)
    }

    fn of(&mut self, width: u32, depth: u32) -> (String, u128) {
        if depth == 0 {
            let (index, number) =
                (WIDTHS.iter().position(|&it| it == width).unwrap(), cut(self.random.u128(..70), width));
            return if self.random.bool() {
                (format!("v{width}"), self.variables[index])
            } else {
                (format!("{number}u{width}"), number)
            };
        }
        let ((left, a), (right, b)) = (self.of(width, depth - 1), self.of(width, depth - 1));
        let (other, c, other_width) = self.any(depth - 1);
        let (count, turn) = (c.min(width.into()) as u32, (c % u128::from(width)) as u32);
        let (sa, sb) = (signed(a, width), signed(b, width));
        let infix = |op: &str, value| (format!("({left} {op} {right})"), value);
        let test = |op: &str, truth: bool| (format!("zext({left} {op} {right}, {width})"), truth.into());
        let low = self.random.u32(..=other_width);
        let forms = [
            infix("+", a + b),
            infix("-", a.wrapping_sub(b)),
            infix("*", a * b),
            infix("/", a.checked_div(b).unwrap_or(u128::MAX)),
            infix("%", a.checked_rem(b).unwrap_or(a)),
            infix("/s", sa.checked_div(sb).unwrap_or(if sa < 0 { 1 } else { -1 }) as u128),
            infix("%s", sa.checked_rem(sb).unwrap_or(sa) as u128),
            infix("^", a ^ b),
            test("!=", a != b),
            test(">", a > b),
            test("<=", a <= b),
            test(">=s", sa >= sb),
            test("<s", sa < sb),
            test("&&", a != 0 && b != 0),
            test("||", a != 0 || b != 0),
            (format!("(~{left} | -{right})"), !a | b.wrapping_neg()),
            (format!("({left} << {other})"), a << count),
            (format!("({left} >> {other})"), a >> count),
            (format!("({left} >>s {other})"), (sa >> count) as u128),
            (format!("rol({left}, {other})"), a << turn | a >> (width - turn)),
            (format!("ror({left}, {other})"), a >> turn | a << (width - turn)),
            (format!("(!{other} ? {left} : {right})"), if c == 0 { a } else { b }),
            (format!("sext({other}, 64)[{}:0]", width - 1), signed(c, other_width) as u128),
            (format!("concat({left}, {other})[{}:{low}]", low + width - 1), (a << other_width | c) >> low),
        ];
        let (text, value) = self.random.choice(forms).unwrap();
        (text, cut(value, width))
    }
}

#[test]
fn operators_agree_with_rust_on_numbers_and_on_variables() {
    let program = program();
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let variables = WIDTHS.map(|width| cut(random.u128(..), width));
        let mut generator = Generator { random, variables };
        let checks: Vec<String> =
            (0..8).map(|_| generator.any(2)).map(|(text, value, _)| format!("{text} == {value}")).collect();
        let each = |line: fn(u32, u128) -> String| {
            WIDTHS.into_iter().zip(variables).map(|(width, value)| line(width, value)).collect::<String>()
        };
        let fixed = each(|width, value| format!("let v{width} = {value}u{width};"));
        let declared = each(|width, _| format!("v{width} = {{ bits = {width} }}\n"));
        let assumed = each(|width, value| format!("'v{width} == {value}',"));
        for state in [format!("setup = '{fixed}'"), format!("assume = [{assumed}]\n[variables]\n{declared}")]
        {
            expect(Robust, &program, &format!("{START}\nif = '{}'\n{state}", checks.join(" && ")));
        }
    }
}

#[test]
fn assignments_change_only_the_bits_that_they_name() {
    let program = program();
    for (setup, condition) in [
        (
            "rax = 0x1122334455667788; ah = 0xff",
            "rax == 0x112233445566ff88 && ax == 0xff88 && EAX == 0x5566ff88",
        ),
        ("r9 = 0; r9w[11:4] = 0xab", "arg5 == 0xab0 && r9b == 0xb0"),
        ("arg6 = 5", "mem[sp + 8] == 5"),
        ("zf = 1; cf = 0", "zf && !cf"),
        ("xmm1 = 0; xmm1[71:56] = 0xabcd", "xmm1[63:0] == 0xcd << 56 && xmm1[127:64] == 0xab"),
        ("let s = \"abcdefghijk\"; s[75:68] = 0", "s == \"abcdefgh\\x09\\x60k\""),
        ("mem96[64] = \"hello world!\"; mem96[66] = mem96[64]", "mem112[64] == \"hehello world!\""),
        ("mem32[table] = 1; load(&table + 4, 4)", "mem64[table] == 0x900000001"),
    ] {
        expect(Robust, &program, &format!("{START}\nsetup = '{setup}'\nif = '{condition}'"));
        expect(Unreachable, &program, &format!("{START}\nsetup = '{setup}'\nif = '!({condition})'"));
    }
}

#[test]
fn a_mistake_is_shown_where_it_is() {
    let program = program();
    for (setup, caret, words) in [
        ("rax = tabel + 1", "tabel", "did you mean `table`?"),
        ("rax = rbx + ecx", "+", "one side has 64 bits and the other 32"),
        ("al = 256", "256", "does not fit in 8 bits"),
        ("al = mem8[eax]", "eax", "an address has 64 bits"),
        ("al = ax[23:16]", "[", "there is no bit 23"),
        ("xmm0 = xmm1 + 1", "+", "at most 64 bits"),
        ("rax = 1; eax = rax", "eax", "the target has 32 bits and the value 64"),
        ("table = 1", "table", "is an address"),
        ("al = any(1, 300)", "al", "does not fit"),
        ("load(0x7000000, 4)", "0x7", "has nothing for 0x7000000"),
        ("load(sp, \"absent\")", "load", "cannot load"),
    ] {
        let message = refusal(&program, &format!("{START}\nsetup = '{setup}'"));
        let [first, line, marker] = message.lines().collect::<Vec<_>>()[..] else { panic!("{message}") };
        assert!(first.contains(words) && line[marker.len() - 1..].starts_with(caret), "{message}");
    }
}
