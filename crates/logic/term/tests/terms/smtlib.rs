//! The text means to Z3 what the terms mean to the oracle.

use std::io::Write;
use std::process::Command;

use surely_term::{Domain, SmtLib, Terms, Variable};

use crate::generate::Generator;

fn z3(script: &str) -> String {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(script.as_bytes()).unwrap();
    let output =
        Command::new("z3").args(["-smt2", "-T:120"]).arg(file.path()).output().expect("this test needs z3");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn z3_computes_the_same_values() {
    let (mut script, mut expected) = (String::new(), String::new());
    for seed in 0..40 {
        let terms = Terms::new();
        let mut generator = Generator::wide(&terms, seed);
        let mut exprs = generator.oracle.variables.clone();
        let variables = exprs.len();
        exprs.extend((0..30).map(|_| generator.next()));

        let text = SmtLib::new(&terms, &exprs.iter().map(|expr| expr.term).collect::<Vec<_>>());
        let mut equations = exprs
            .iter()
            .map(|expr| format!("(= {} (_ bv{} {}))", text.word(expr.term), expr.values[0], expr.width));
        let given: String = equations.by_ref().take(variables).collect();
        let claimed: String = equations.collect();
        let definitions = text.preamble();
        for (claim, answer) in
            [(format!("(and {claimed})"), "sat\n"), (format!("(not (and {claimed}))"), "unsat\n")]
        {
            script += &format!("{definitions}(assert (and {given}))(assert {claim})(check-sat)(reset)\n");
            expected += answer;
        }
    }
    assert_eq!(z3(&script), expected);
}

#[test]
fn z3_keeps_a_variable_in_its_domain() {
    let terms = Terms::new();
    let domain = Domain { low: 8, high: 20, alignment: 2 };
    let x = terms.declare(Variable::new("x", 5).within(domain));
    let text = SmtLib::new(&terms, &[x]);
    let query = |value| format!("(push)(assert (= {} (_ bv{value} 5)))(check-sat)(pop)\n", text.word(x));
    let script = text.preamble() + &(0..32).map(query).collect::<String>();
    let expected: String =
        (0..32).map(|value| if domain.contains(value) { "sat\n" } else { "unsat\n" }).collect();
    assert_eq!(z3(&script), expected);
}

#[test]
fn any_name_gives_a_distinct_printable_symbol() {
    let terms = Terms::new();
    let names = ["a_b", "a|b", "a\\b", "a\nb", "a\u{1b}b", "t1", "", "@é) (exit"];
    let variables = names.map(|name| terms.declare(Variable::new(name, 8)));
    let mut ascending: Vec<_> = variables.windows(2).map(|pair| terms.ult(pair[0], pair[1])).collect();
    let script = SmtLib::query(&terms, &ascending);
    assert!(script.chars().all(|c| c == '\n' || matches!(c, ' '..='~')));
    assert_eq!(z3(&script), "sat\n");

    ascending.push(terms.ult(variables[7], terms.constant(8, 7)));
    assert_eq!(z3(&SmtLib::query(&terms, &ascending)), "unsat\n");
}
