//! Expressions and statements: what text means, where errors point, and that printing reads back.

mod generate;

use generate::Generator;
use surely_model::{Assumption, Expr, ExprKind, MAX_DEPTH, Place, Statement, Text, TextError};

fn expr(text: &str) -> Result<Expr, TextError> {
    surely_problem_file::expression(&Text::new("--if", text))
}

fn program(text: &str) -> Result<Vec<Statement>, TextError> {
    surely_problem_file::statements(&Text::new("effect", text))
}

fn printed(statements: &[Statement]) -> String {
    statements.iter().map(|statement| format!("{statement}\n")).collect()
}

#[test]
fn operators_group_as_documented() {
    for (text, meaning) in [
        ("a + b * c - d", "(a + (b * c)) - d"),
        ("a << b + c & d", "(a << (b + c)) & d"),
        ("a | b ^ c & d", "a | (b ^ (c & d))"),
        ("a & 1 == 0", "(a & 1) == 0"),
        ("a || b && !c == d", "a || (b && ((!c) == d))"),
        ("a ? b : c ? d : e", "a ? b : (c ? d : e)"),
        ("-a[7:0] /s b", "(-(a[7:0])) /s b"),
        ("a <sp", "a < (sp)"),
        ("a < s -1", "a < (s - 1)"),
        ("a <s -1", "a <s (-1)"),
        ("a & &b", "a & (&b)"),
        ("a # one\n + b", "a + b"),
        ("'A' + 0b11 + 0XaB_cd", "65 + 3 + 43981"),
    ] {
        assert_eq!(expr(text).unwrap(), expr(meaning).unwrap(), "{text}");
    }
    assert_eq!(expr("0xffu8").unwrap().kind, ExprKind::Number { value: 255, width: Some(8) });
    assert_eq!(expr(r#""a\x41\0\n""#).unwrap().kind, ExprKind::Bytes(b"aA\0\n".to_vec()));
    let memory = ExprKind::Memory { address: Box::new(Expr::variable("p")), size: Some(2) };
    assert_eq!(expr("mem16[$p]").unwrap().kind, memory);
}

#[test]
fn errors_point_at_the_column() {
    for (text, column, cause) in [
        ("eax +", 6, "expected a value, but found the end"),
        ("eax = 1", 5, "write `==`"),
        ("(a + b", 7, "expected `)`"),
        ("a < b < c", 7, "do not chain"),
        ("a<s-1", 2, "signed operator"),
        ("`é` + 256u8", 7, "does not fit in 8 bits"),
        ("1 + 0x10000000000000000", 5, "below 2^64"),
        ("017", 1, "leading zero"),
        ("buffer[3]", 7, "mem8[ADDRESS]"),
        ("eax[0:7]", 7, "from 0 to 0"),
        ("mem12[p]", 1, "8, 16, 24"),
        ("1 + *p", 5, "mem32[ADDRESS]"),
        ("strlen(p)", 1, "not one of zext"),
        ("zext(al, n)", 10, "plain number"),
        ("a == \"b\\q\"", 8, r"\xNN"),
        ("a == \"b", 6, "not closed"),
        ("stop + 1", 1, "backquotes"),
        ("a @ b", 3, "no meaning"),
    ] {
        let error = expr(text).unwrap_err();
        assert!(error.position() == Some((1, column)) && error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_later_error_can_point_at_any_node() {
    let ExprKind::Binary(_, _, right) = expr("eax ==\tebz").unwrap().kind else { panic!("a comparison") };
    let expected = "--if, column 8: no such name\n    eax == ebz\n           ^";
    assert_eq!(right.error("no such name").to_string(), expected);
    assert_eq!(Expr::name("made").error("no such name").to_string(), "no such name");
}

#[test]
fn blocks_become_gotos() {
    let text = "if (a) { b = 1; if.1: } \n else if (c) return 2 +\n 3; else stop\nif (d) goto if.1";
    let expected = "if (!a) goto if.2\nb = 1\nif.1:\ngoto if.3\nif.2:\nif (!c) goto if.4\nreturn 2 + 3\ngoto if.5\n\
                    if.4:\nstop\nif.5:\nif.3:\nif (d) goto if.1\n";
    assert_eq!(printed(&program(text).unwrap()), expected);
}

#[test]
fn mistakes_in_statements_give_their_line() {
    for (text, position, cause) in [
        ("a = 1\na + 1 = 2", (2, 3), "assigns a register"),
        ("a = 1 b = 2", (1, 7), "a new line"),
        ("x:\n  goto y", (2, 3), "no label `y`"),
        ("x:\nx:", (2, 1), "already in use"),
        ("let a = any(1, 9)", (1, 9), "in a statement after it"),
        ("a = any(9, 3)", (1, 12), "from 9 to"),
        ("if (a) {\n b = 1\n", (2, 7), "expected `}`"),
        ("if (a) x: stop", (1, 8), "braces"),
    ] {
        let error = program(text).unwrap_err();
        assert!(error.position() == Some(position) && error.message().contains(cause), "{error}");
    }
}

#[test]
fn an_assumption_may_name_its_place() {
    let parse = |text| surely_problem_file::assumption(&Text::new("--assume", text));
    let placed = parse("f+0x1c: a ? b : c").unwrap();
    assert_eq!(placed.place, Some(Place::Symbol { name: "f".into(), offset: 28 }));
    assert_eq!(placed.to_string(), "f+0x1c: a ? b : c");
    for text in ["a ? b : c", "a[7:0] == 1", "a == ':'"] {
        assert_eq!(parse(text), Ok(Assumption { place: None, condition: expr(text).unwrap() }));
    }
    assert_eq!(parse("main: a +").unwrap_err().position(), Some((1, 10)));
}

#[test]
fn depth_has_a_limit_that_printing_respects() {
    let shapes: [fn(usize) -> String; 5] = [
        |levels| format!("{}a", "a + ".repeat(levels)),
        |levels| format!("{}a{}", "a - (".repeat(levels), ")".repeat(levels)),
        |levels| format!("{}a{}", "mem8[".repeat(levels), "]".repeat(levels)),
        |levels| format!("{}a", "!".repeat(levels)),
        |levels| format!("{}a", "a ? a : ".repeat(levels)),
    ];
    for shape in shapes {
        let deepest = expr(&shape(MAX_DEPTH - 1)).unwrap();
        assert_eq!(expr(&deepest.to_string()), Ok(deepest));
        for levels in [MAX_DEPTH, 100_000] {
            let error = expr(&shape(levels)).unwrap_err().to_string();
            assert!(error.contains("128 levels") && error.len() < 400, "{error}");
        }
    }
    assert!(expr(&"(".repeat(100_000)).is_err() && program(&"if (a) ".repeat(100_000)).is_err());
}

#[test]
fn what_is_printed_reads_back() {
    let mut generator = Generator::new(1);
    for _ in 0..5000 {
        let (original, statements) = (generator.expr(4), generator.statements());
        assert_eq!(expr(&original.to_string()).as_ref(), Ok(&original), "{original}");
        assert_eq!(program(&printed(&statements)), Ok(statements));
    }
}

#[test]
fn damaged_text_is_read_or_refused_in_plain_characters() {
    let mut generator = Generator::new(2);
    for _ in 0..10_000 {
        let text = printed(&generator.statements());
        match program(&generator.damage(&text)) {
            Ok(statements) => assert_eq!(program(&printed(&statements)), Ok(statements)),
            Err(error) => {
                assert!(!error.to_string().replacen('\n', "", 2).contains(char::is_control), "{error:?}")
            }
        }
    }
}
