//! The table for the terminal.

use std::path::Path;

use surely_model::crash::Finding;
use surely_model::{Luck, Method, Odds, Source, Verdict};
use surely_report::table;

use crate::sample::{Project, campaign};

#[test]
fn has_a_row_for_each_group() {
    let project = Project::new();
    let expected = "\
8 inputs in 6 groups: 2 robust, 1 robust without env, 2 fragile, 2 undecided, 1 cannot crash.

#  verdict                odds  fatal    real runs  inputs  kind                   place
1  robust                 100%  unknown                  3  division fault         parse (parse.c:6)
     input: found/id:000000
     all inputs: 2 robust, 1 fragile
2  robust without env     100%  unknown                  1  abort                  target+0x1234
     input: found/id:000002
3  fragile             nominal  unknown                  1  null read              parse (parse.c:5)
     input: found/id:000003
     luck: pid, at parse (parse.c:2), needs pid % 2 == 0
     nominally: 50% of the possible values
4  undecided                 ?  unknown                  1  use after free (read)  parse (parse.c:0)
     input: found/id:000005
5  undecided                 ?  unknown                  1  no crash found
     input: found/id:000006
     unexplored: time ran out
6  cannot crash             0%  unknown       1/10       1  no crash
     input: found/id:000007

Nominal odds say nothing of how often real runs crash; --replay counts that.

Inputs that crash every time, in the report's folder:
  better/one, from found/id:000003

Real runs DISAGREE with the verdict:
  found/id:000007: a real run crashed
";
    assert_eq!(table(&project.campaign()).replace(&project.path(""), ""), expected);
}

#[test]
fn doubts_a_source_that_comes_without_examples() {
    let finding = Finding { luck: vec![Luck::new(Source::Time)], ..Finding::new(Verdict::Fragile) };
    let table = table(&campaign(Path::new("found"), [("ab".into(), finding)]));
    assert!(table.contains("luck: perhaps time\n"), "{table}");
}

#[test]
fn rounds_bounds_outwards_and_never_to_certainty() {
    let cases = [
        (1.0 / 3.0, 1.0 / 3.0, "33.3%"),
        (1.0 / 256.0, 1.0 / 256.0, "0.39%"),
        (1.0 / 65536.0, 1.0 / 65536.0, "1 in 65,536"),
        (0.5_f64.powi(56), 0.5_f64.powi(56), "1 in 2^56"),
        (1.0 - f64::EPSILON, 1.0, ">99.9%"),
        (0.12399, 0.12401, "12.3% to 12.5%"),
        (1.0 / 4000.9, 1.0 / 2000.9, "1 in 4,001 to 1 in 2,000"),
        (0.0, 0.00091, "0 to 1 in 1,098"),
        (0.0, 0.0, "nearly 0"),
    ];
    for (low, high, expected) in cases {
        let finding =
            Finding { odds: Some(Odds::new(low, high, Method::Exact)), ..Finding::new(Verdict::Fragile) };
        let table = table(&campaign(Path::new("found"), [("a".into(), finding)]));
        assert!(table.contains(&format!("fragile  {expected}  ")), "{expected} is not in {table}");
    }
}

#[test]
fn keeps_foreign_text_from_the_terminal() {
    let table = table(&Project::new().hostile_campaign());
    assert!(table.contains(r"\u{1b}[2J\u{202e}\n"), "{table}");
    assert!(table.chars().all(|letter| matches!(letter, ' '..='~' | '\n')), "{table}");
}

#[test]
fn stays_short() {
    let large = table(&Project::new().large_campaign());
    assert!(large.lines().count() < 70 && large.contains("and 471 more groups"), "{large}");
    assert_eq!(table(&campaign(Path::new("found"), [])), "No inputs were found in found.\n");
}
