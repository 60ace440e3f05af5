//! Expressions, memory files, stubs and directives.

mod support;

use support::{X86, lines, translate, with};
use surely_model::{Bare, Expr, Place, Platform, Problem, Reach, Side, TextError, VisitLimit};
use surely_problem_file::{from_toml, to_toml};

const SEGMENTS: &[&str] = &["-x86-handle-seg", "fs,gs"];

fn expr(text: &str) -> Expr {
    with(&["-sse-directives", &format!("0x10 enumerate {text}")]).unwrap().watches.remove(0).value
}

fn memory(text: &str) -> Result<Problem, TextError> {
    translate(&[X86, SEGMENTS].concat(), &[("-sse-memory", text)])
}

fn stubs(text: &str) -> Result<Problem, TextError> {
    with(&["-disasm-decode-replacement", text])
}

fn variables(problem: &Problem) -> Vec<String> {
    let describe = |it: &surely_model::Variable| {
        let side = if it.side == Side::Controlled { "controlled " } else { "" };
        let range = it.range.as_ref().map_or(String::new(), |range| format!(" {range:x?}"));
        format!("{side}{}<{}>{range}", it.name, it.width.unwrap())
    };
    problem.variables.iter().map(describe).collect()
}

#[test]
fn operators_bind_as_in_binsec() {
    for (bare, parenthesised) in [
        ("a + b & c", "a + (b & c)"),
        ("a * b | c", "a * (b | c)"),
        ("a | b ^ c & d", "a | (b ^ (c & d))"),
        ("a & b = c | d", "(a & b) = (c | d)"),
        ("a = b && c = d", "(a = (b & c)) = d"),
        ("a - b - c * d", "(a - b) - (c * d)"),
        ("a << b + c", "a << (b + c)"),
        ("a :: b >> c = e<2>", "(a :: (b >>u c)) = e<2>"),
        ("!a & b", "(!a) & b"),
        ("-a + b", "(-a) + b"),
        ("-a * b", "-(a * b)"),
        ("a :: b{1}", "(a :: b){1,1}"),
        ("e<2>{0} + a", "(e<2>{0}) + a"),
        ("!e<2>{0}", "(!e<2>){0}"),
        ("extu a + b 2 + e<2>", "(extu (a + b) 2) + e<2>"),
        ("if a then b else c = d", "if a then b else (c = d)"),
        ("if a then e<2> else e<2>{1}", "(if a then e<2> else e<2>){1}"),
        ("not a or b xor c and d", "(!a) | (b ^ (c & d))"),
        ("e<2>>u 1<2>", "e<2> >u 0b01"),
    ] {
        assert_eq!(expr(bare), expr(parenthesised), "{bare}");
    }
}

#[test]
fn each_form_keeps_its_meaning() {
    for (dba, ours) in [
        ("eax<32> <u ebx<32>", "eax < ebx"),
        ("eax<32> >=s ebx<32>", "eax >=s ebx"),
        ("eax<32> <> ebx<32>", "eax != ebx"),
        ("eax<32> >>s ebx<32>", "eax >>s ebx"),
        ("eax<32> mods ebx<32>", "eax %s ebx"),
        ("eax<32> /u ebx<32>", "eax / ebx"),
        ("eax<32> :: ebx<32>", "concat(eax, ebx)"),
        ("eax<32> rrotate ebx<32>", "ror(eax, ebx)"),
        ("!ZF", "~ZF"),
        ("exts eax<32>{8, 15} 32", "sext(eax[15:8], 32)"),
        ("@[esp<32>, <-, 2]", "mem16[esp]"),
        ("al<8> :: EAX<32>", "concat($al, $EAX)"),
        ("0x0A", "10u8"),
        ("0b101", "5u3"),
        ("257<8>", "1u8"),
        ("(stack, 7<72>)", "zext(7u64, 72)"),
        ("0x696867666564636261", "\"abcdefghi\""),
        ("1944431222027710587489<71>", "\"abcdefghi\"[70:0]"),
    ] {
        assert_eq!(expr(dba).to_string(), ours);
    }
}

#[test]
fn a_memory_file_becomes_variables_and_a_set_up() {
    let problem = memory(
        "controlled key<80>;  # Ten bytes.
         controlled on;
         controlled ecx<32>;
         esp<32> := [0xfff00000, 0xffff0000]u;
         buffer<32> := [0x10000000 .. 0x20000000]s;
         controlled @[buffer<32>, 1] := [0xff, 0x01]s as step;
         mode<8> := {1<8>, 2<8>};
         controlled esp<32> := [0x00000010, 0x00000020]u;
         limit<32> := noise<32> + 1<32>;
         limit<32>{0, 7} := mode<8>;
         noise<32> := 0<32>;
         gs_base<32> := limit<32>;
         @[0x08049000, 16] from_file;
         assume (on);
         assert (!on);",
    )
    .unwrap();
    let expected = [
        "controlled key<80>",
        "controlled on<1>",
        "controlled ecx<32>",
        "esp<32> fff00000..=ffff0000",
        "buffer<32> 10000000..=20000000",
        "controlled step<8>",
        "mode<8>",
        "controlled esp_2<32> 10..=20",
        "noise<32>",
    ];
    assert_eq!(variables(&problem), expected);
    let expected = [
        "ecx = $ecx",
        "esp = $esp",
        "mem8[$buffer] = $step",
        "assume (0xffu8 <=s $step) & ($step <=s 1u8)",
        "assume ($mode == 1u8) | ($mode == 2u8)",
        "esp = $esp_2",
        "let limit = $noise + 1u32",
        "$limit[7:0] = $mode",
        "$noise = 0u32",
        "gs_offset = $limit",
        "load(0x8049000u32, 16)",
        "assume $on",
    ];
    assert_eq!(lines(&problem.setup), expected);
}

#[test]
fn a_segment_that_is_not_handled_is_at_zero() {
    let problem = translate(X86, &[("-sse-memory", "gs_base<32> := 8<32>;")]).unwrap();
    assert_eq!(lines(&problem.setup), ["fs_offset = 0", "gs_offset = 0", "let gs_base = 8u32"]);
}

#[test]
fn arm_has_its_own_names() {
    let flags = [X86, &["-isa", "arm32"]].concat();
    let problem = translate(&flags, &[("-sse-memory", "fp<32> := sp<32>; z := eax; t<1> := 1<1>;")]).unwrap();
    assert_eq!(lines(&problem.setup), ["r11 = sp", "zf = $eax"]);
    assert_eq!(problem.platform, Platform::Bare(Bare { thumb: Some(true), ..Bare::default() }));
}

#[test]
fn a_mistake_in_a_memory_file_is_pointed_at() {
    for (line, column, complaint) in [
        ("eax := 1<1>;", 1, "write `eax<32>`"),
        ("eax<32> := 1;", 12, "give this number a width"),
        ("eax<32> := 0x01;", 12, "width 8, where 32"),
        ("eax<32> := a<32> + b<8>;", 18, "widths 32 and 8"),
        ("@[0x1000, 4] from_file;", 3, "8 digits"),
        ("@[esp<32>, 4] from_file;", 3, "constant address"),
        ("@[esp<32>, ->, 4] := 0<32>;", 12, "big-endian"),
        ("a<8> := b<8>{4, 8};", 14, "no bits 4 to 8"),
        ("a<8> := [0x00, 0x01];", 20, "`]u` or `]s`"),
        ("a := b; controlled b;", 20, "declared after"),
        ("a<0>;", 3, "from 1 to"),
        ("forall a;", 1, "not supported"),
        ("a := b c := d;", 8, "expected `;`"),
    ] {
        let error = memory(&format!("# A comment.\n\n{line}\n")).unwrap_err();
        assert!(error.message().contains(complaint), "{error}");
        assert_eq!(error.position(), Some((3, column)), "{error}");
        assert!(error.to_string().contains("sse-memory:3:"), "{error}");
    }
}

#[test]
fn a_stub_keeps_its_control_flow() {
    let problem = stubs(
        "0x10 -> 0: stop OK
         0x20 -> 0: eax<32> := \\undef; goto 1
                 1: if ZF goto 3 else goto 2
                 2: seen := true; goto 0
                 3: if CF goto (0x00000030, 0) else goto 4
                 4: goto @[esp<32>, 4] // ret
         0x10 -> 0: eax<32> := controlled as reply; 1: goto 0x00000040",
    )
    .unwrap();
    let [first, second] = &problem.replacements[..] else { panic!("{:?}", problem.replacements) };
    let expected = [
        "step0:",
        "eax = any",
        "if (ZF) goto step3",
        "let seen = 1u1",
        "goto step0",
        "step3:",
        "if (CF) goto step3_taken",
        "goto step4",
        "step3_taken:",
        "jump 48",
        "step4:",
        "jump mem32[esp]",
    ];
    assert_eq!(first.place, Place::Address(0x20));
    assert_eq!(lines(&first.effect), expected);
    assert_eq!(lines(&second.effect), ["eax = $reply", "jump 64"]);
    assert_eq!(variables(&problem), ["controlled reply<32>"]);
    assert_eq!(problem.limits.visits, [VisitLimit { place: Place::Address(0x10), count: 1 }]);
}

#[test]
fn a_stub_that_cannot_be_followed_is_refused() {
    for (stub, complaint) in [
        ("0: eax<32> := 0<32>; goto 1", "no statement 1"),
        ("0: goto 7", "no statement 7"),
        ("0: goto 1 2: stop", "expected statement 1"),
        ("0: goto (0x00000030, 2)", "middle of an instruction"),
        ("0: a := controlled; goto 0", "jumps backwards"),
        ("0: eax<32> := malloc(4<32>); goto 1", "`malloc`"),
    ] {
        let error = stubs(&format!("0x10 -> {stub}")).unwrap_err();
        assert!(error.message().contains(complaint), "{error}");
    }
}

#[test]
fn directives_become_goals_premises_and_watches() {
    let directives = "0x10 assume ZF; 0x10 reach (3) if CF; <f + 8 - 2> reach *; 0x20 cut; 0x30 + alternate; \
        0x40 enumerate eax<32> (4);";
    let problem = with(&["-sse-directives", directives]).unwrap();
    let goals: Vec<_> = problem.goals.iter().map(|it| (it.goal.to_string(), it.arrivals)).collect();
    assert_eq!(goals, [("0x10".into(), 3), ("f+0x6".into(), Reach::EVERY_ARRIVAL), ("0x1000".into(), 1)]);
    assert_eq!(problem.goals[0].condition, Some(Expr::name("CF")));
    assert_eq!(problem.assumptions[0].condition, Expr::name("ZF"));
    assert_eq!(problem.avoid[0].place, Place::Address(0x20));
    assert_eq!((&problem.watches[0].value, problem.watches[0].count), (&Expr::name("eax"), 4));

    let error = with(&["-sse-directives", "0x10 reach; 0x10 assume ZF"]).unwrap_err();
    assert!(error.to_string().starts_with("-sse-directives, column 18: an `assume` after"), "{error}");
}

#[test]
fn deep_expressions_are_refused_and_large_sets_are_not() {
    for deep in ["(".repeat(100_000), "!".repeat(100_000), "b + ".repeat(100_000)] {
        assert!(memory(&format!("a := {deep}b;")).unwrap_err().message().contains("too deeply"));
    }
    assert_eq!(memory(&format!("a<16> := {{{}0<16>}};", "1<16>, ".repeat(5000))).unwrap().setup.len(), 1);
}

#[test]
fn a_text_with_too_many_operands_or_names_is_refused() {
    let error = memory(&format!("assert {}a;", "!".repeat(99)).repeat(16_001)).unwrap_err();
    assert_eq!(error.message(), "a text can have at most 1600000 operands");
    let names: String = (0..500_002).map(|index| format!("v{index};")).collect();
    assert_eq!(memory(&names).unwrap_err().message(), "a set-up can have at most 500000 names");
}

#[test]
fn whatever_a_damaged_text_becomes_can_be_saved_and_read_back() {
    let state =
        "controlled k<72>; p<32> := [1<32>, 9<32>]s; @[p<32>, 9] := k<72>; f := if k<72>{3} then g else !g;";
    let stub =
        "0x10 -> 0: a<8> := extu (f :: g) 8; goto 1 1: if f goto 0 else goto 2 2: goto (0x00000020, 0)";
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..1000 {
        let mut letters: Vec<_> = [state, stub][round % 2].chars().collect();
        let at = random.usize(..letters.len());
        letters[at] = random.choice("019afx<>{}()[],:;@!-é\\# ".chars().collect::<Vec<_>>()).unwrap();
        let Ok(problem) = [memory, stubs][round % 2](&String::from_iter(letters)) else { continue };
        let path = "problem.toml".as_ref();
        assert_eq!(from_toml(&to_toml(&problem, path).unwrap(), path).unwrap(), problem);
        accepted += 1;
    }
    assert!(accepted > 30);
}
