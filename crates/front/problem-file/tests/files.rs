//! Problem files: what their tables mean, their errors, and that writing one reads back.

mod generate;

use std::path::Path;
use std::time::Duration;

use generate::Generator;
use surely_model::{
    Bare, Channel, Expr, Goal, Input, Platform, Problem, Side, Statement, StatementKind, TextError, UnaryOp,
};
use surely_problem_file::{from_toml, to_toml};

const FIRMWARE: &str = include_str!("samples/firmware.toml");
const HEAD: &str = "format = 1\nprogram = 'a.out'\n";

fn read(text: &str) -> Result<Problem, TextError> {
    from_toml(text, Path::new("folder/problem.toml"))
}

fn printed(statements: &[Statement]) -> Vec<String> {
    statements.iter().map(Statement::to_string).collect()
}

#[test]
fn tables_become_variables_and_statements() {
    let problem = read(FIRMWARE).unwrap();
    assert_eq!(problem.check(), Ok(()));
    assert_eq!(problem.program, Path::new("folder/firmware.elf"));
    assert_eq!(problem.platform, Platform::Bare(Bare { load_data: true, called: true, thumb: Some(true) }));
    let setup = [
        "let base = 0x2000a000",
        "sp = $sp",
        "arg0 = alloc(64)",
        "mem512[arg0] = $packet",
        "arg1 = zext(length, 32)",
        "r4 = -1",
        "r5 = $r5",
        "r6 = alloc(4)",
        r#"mem32[r6] = "ab\x00\x00""#,
        "mem16[state] = $`mem[state]`",
        r#"mem16[base + 4] = "\xde\xad""#,
        r#"load(0xb000, "folder/table.bin", 16)"#,
        "load(&keys, 32)",
        "mem8[&state + 1] = 254",
        r#"load(0xc000, "folder/table.bin", 2)"#,
    ];
    assert_eq!(printed(&problem.setup), setup);
    let variables: Vec<_> = problem
        .variables
        .iter()
        .map(|it| (&*it.name, it.width, it.side, it.range.clone(), it.align))
        .collect();
    let expected = [
        ("length", Some(16), Side::Controlled, Some(0..=1500), None),
        ("sp", None, Side::Uncontrolled, Some(0x2000_f000..=0x2000_ffff), Some(8)),
        ("packet", Some(512), Side::Controlled, None, None),
        ("r5", None, Side::Controlled, None, None),
        ("mem[state]", Some(16), Side::Uncontrolled, None, None),
    ];
    assert_eq!(variables, expected);
    assert_eq!(printed(&problem.replacements[0].effect), ["result = any(1, 0xfff)", "return"]);
    assert_eq!(printed(&problem.replacements[1].effect), ["result = alloc(128)", "return"]);
    assert_eq!(problem.goals[0].condition.as_ref().unwrap().to_string(), "arg2 > 0xffff");
    assert_eq!(problem.assumptions[1].to_string(), "parse: r1 < 0x5dc");
    assert_eq!(
        (problem.limits.timeout, problem.limits.memory),
        (Some(Duration::from_millis(1500)), Some(2 << 30))
    );
}

#[test]
fn files_are_found_beside_the_problem() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("problem.toml");
    std::fs::write(folder.path().join("data"), [1, 2, 3]).unwrap();
    let with_size = |size| {
        let register = format!("registers.eax = {{ file = 'data', offset = 1, size = {size} }}");
        std::fs::write(&path, format!("{HEAD}input = 'data'\n{register}")).unwrap();
        surely_problem_file::read(&path, Default::default())
    };
    let problem = with_size(2).unwrap();
    assert_eq!(
        (problem.input, printed(&problem.setup)),
        (Input::given(vec![1, 2, 3]), vec!["eax = 0x302".into()])
    );
    assert!(with_size(3).unwrap_err().message().contains("too short"));
}

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let upper_hex = |word: &str| match word.split_once("0x") {
        Some((before, digits)) => format!("{before}0x{}", digits.to_uppercase()),
        None => word.to_owned(),
    };
    for variant in [
        FIRMWARE.replace('\n', "\r\n"),
        format!("\u{feff}{FIRMWARE}"),
        FIRMWARE.replace('\n', "\n\n \t\n"),
        FIRMWARE.trim_end().to_owned(),
        FIRMWARE.split_inclusive([' ', '\n']).map(upper_hex).collect::<String>().replace("de ad", "DE AD"),
    ] {
        assert_ne!(variant, FIRMWARE);
        assert_eq!(read(&variant).unwrap(), read(FIRMWARE).unwrap());
    }
}

#[test]
fn mistakes_give_their_line_and_column() {
    for (text, position, cause) in [
        ("gaol = 'bug'", (3, 1), "unknown key `gaol`; did you mean `goal`?"),
        ("[limit]", (3, 2), "did you mean `limits`?"),
        ("[limits]\ncolour = 1", (4, 1), "timeout, memory, depth, jobs, visits"),
        ("[luck]\ncannary = 0", (4, 1), "did you mean `canary`?"),
        ("registers.eax = { rnage = [0, 1] }", (3, 19), "did you mean `range`?"),
        ("[registers]\ngoal = 'bug'", (4, 1), "above the first [table]"),
        ("[variables]\nassume = 'a < 3'", (4, 1), "above the first [table]"),
        ("[[watch]]\nvalue = 'eax'", (3, 1), "`at` is missing"),
        ("goal = 'bug'\nif = \"eax + * 2\"", (4, 13), "mem32[ADDRESS]"),
        ("setup = '''\na = 1\n  b = (2\n'''", (5, 9), "expected `)`"),
        ("size = 4\ninput = 'seed'", (4, 1), "not both"),
        ("size = -1", (3, 8), "from 0 to 1048576"),
        ("size = '8..4'", (3, 8), "lower end"),
        ("input = { text = 'a' }\nseed = { text = 'b' }", (4, 1), "is for a search"),
        ("seed = { text = 'ab' }\nfree = [0, 1]", (4, 8), "as a string"),
        ("allocator = 'jemalloc'", (3, 13), "model, real"),
        ("[env]\navoid = 'reject'", (4, 1), "above the first [table]"),
        ("[luck]\nenv = 1", (4, 7), "[env]"),
        ("from = true", (3, 8), "takes a string"),
        ("algorithm = 'fast'", (3, 13), "not one of auto"),
        ("[bare]", (3, 2), "platform = \"bare\""),
        ("registers.eax = { value = 1, range = [0, 1] }", (3, 30), "controlled or uncontrolled"),
        ("registers.eax = { text = 'ab' }", (3, 19), "`buffer`"),
        ("variables.a = { bits = 8, range = [0, 256] }", (3, 35), "does not fit in 8 bits"),
        ("variables.a = { align = 3 }", (3, 25), "power of two"),
        ("variables.eax = 'controlled'\nregisters.eax = 'controlled'", (4, 17), "name of its own"),
        ("[[memory]]\nat = 0\nsize = 1\ntext = 'ab'", (3, 1), "2 bytes do not fit in 1"),
        ("goal = bug", (3, 8), "quoted"),
    ] {
        let error = read(&format!("{HEAD}{text}")).unwrap_err();
        assert!(error.position() == Some(position) && error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_string_with_escapes_is_quoted_as_it_reads() {
    let error = read(&format!(r#"{HEAD}assume = "a == \"b\" c""#)).unwrap_err().to_string();
    assert!(error.starts_with("`assume` in folder/problem.toml, column 10"), "{error}");
}

#[test]
fn another_format_is_refused_before_its_keys() {
    let expected = "folder/problem.toml:2:10: format 2 needs a newer surely; this one reads format 1\n    \
                    format = 2\n             ^";
    assert_eq!(read("novelty = 1\nformat = 2").unwrap_err().to_string(), expected);
    assert!(read("").unwrap_err().message().contains("format = 1"));
}

#[test]
fn parts_that_do_not_go_together_are_refused() {
    for (text, cause) in [
        ("", "give a goal"),
        ("goal = 'f'\narguments = '@@'", "there is none"),
        ("goal = 'f'\nsize = 1\narguments = ['-i@@', 'x=@arg']", "not both"),
        ("goal = 'f'\nsize = 4\nfree = '1'", "need a seed"),
        ("goal = 'f'\nseed = { text = 'ab' }\nfree = '1..2'", "byte 2 cannot be free"),
        ("goal = 'f'\nseed = { text = 'ab' }\nsize = 1", "the seed has 2 bytes"),
        ("goal = 'f'\nenv = { 'A=B' = '' }", "has no `=`"),
        ("goal = 'f'\nluck.faults = 1", "turns it off"),
        ("goal = 'heap-error'\nallocator = 'real'", "model allocator"),
        ("goal = 'print:a'\nplatform = 'bare'", "no output"),
        ("goal = 'return'", "needs `from`"),
        ("goal = 'f'\nsetup = 'return'", "only an effect"),
        ("goal = 'f'\nsize = 1\nvariables.input = 'controlled'", "another name"),
        ("goal = 'f'\nreplace = [{ at = 'g', returns = 0 }, { at = 'g', effect = '' }]", "replaced twice"),
    ] {
        let error = read(&format!("{HEAD}{text}")).unwrap().check().unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_process_has_a_seed_files_and_an_environment() {
    let text = r"goal = 'print:a\tb\x00\q'
        arguments = ['--in=@@.tmp', '___FILE___@@@']
        size = [2, 6]
        seed = { text = 'abcd' }
        free = ['0', '2..2']
        files = 'keys'
        env = { HOME = '/', PORT = 80, size = { text = 'big' } }
        variables.seed = 5";
    let problem = read(&format!("{HEAD}{text}")).unwrap();
    assert_eq!((problem.check(), problem.channel()), (Ok(()), Channel::File));
    assert_eq!(problem.goals[0].goal, Goal::Print(b"a\tb\0\\q".into()));
    assert_eq!(problem.arguments_with_file(Path::new("/f")), ["--in=/f.tmp", "/f/f@"]);
    let Input::Search(search) = &problem.input else { panic!("{:?}", problem.input) };
    assert_eq!(search.sizes(), 2..=6);
    assert_eq!([0, 1, 2, 3, 4].map(|at| search.fixed_byte(at)), [None, Some(b'b'), None, Some(b'd'), None]);
    assert_eq!(problem.files, [Path::new("folder/keys")]);
    assert!(problem.env.values().eq(["/", "80", "big"]));
    assert_eq!(printed(&problem.setup), ["let seed = 5"]);
}

#[test]
fn only_regular_files_are_named_by_arguments() {
    let arguments = ["Cargo.toml", "--key=src/lib.rs", "src", "absent", "/dev/zero"].map(Into::into).into();
    let problem = Problem { arguments, files: vec!["tests".into()], ..Problem::default() };
    assert_eq!(problem.readable_files(), ["tests", "Cargo.toml", "src/lib.rs"].map(Path::new));
}

#[test]
fn any_text_to_print_reads_back() {
    for byte in 0..=u8::MAX {
        let goal = Goal::Print(vec![byte, b'\\', b'n', byte]);
        assert_eq!(goal.to_string().parse(), Ok(goal));
    }
}

#[test]
fn what_is_written_reads_back() {
    let mut generator = Generator::new(3);
    for problem in (0..1500).map(|_| generator.problem()).chain(read(FIRMWARE)) {
        let text = to_toml(&problem, Path::new("folder/problem.toml")).unwrap();
        assert_eq!(read(&text).unwrap(), problem, "{text}");
    }
}

#[test]
fn a_file_written_elsewhere_names_the_same_program() {
    let (problem, path) = (read(HEAD).unwrap(), Path::new("elsewhere/problem.toml"));
    let moved = from_toml(&to_toml(&problem, path).unwrap(), path).unwrap();
    assert_eq!(moved.program, std::env::current_dir().unwrap().join("folder/a.out"));
}

#[test]
fn what_would_not_read_back_is_not_written() {
    let negate = |inner, _| surely_model::ExprKind::Unary(UnaryOp::Negate, Box::new(inner)).into();
    let setup = vec![StatementKind::Assume((0..200).fold(Expr::number(1), negate)).into()];
    let error = to_toml(&Problem { setup, ..read(HEAD).unwrap() }, Path::new("problem.toml")).unwrap_err();
    assert!(error.message().contains("128 levels"), "{error}");
}

#[test]
fn damaged_files_are_read_or_refused_with_a_position() {
    let mut generator = Generator::new(4);
    for _ in 0..5000 {
        if let Err(error) = read(&generator.damage(FIRMWARE)) {
            let is_plain = !error.to_string().replacen('\n', "", 2).contains(char::is_control);
            assert!(error.position().is_some() && is_plain, "{error:?}");
        }
    }
}

#[test]
fn the_examples_in_the_manual_are_read() {
    let manual =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../docs/problem-files.md"));
    let manual = manual.unwrap();
    let examples: Vec<_> =
        manual.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(examples.len() > 3);
    for example in examples {
        let head = if example.contains("format = 1") { "" } else { HEAD };
        read(&format!("{head}{example}")).unwrap();
    }
}
