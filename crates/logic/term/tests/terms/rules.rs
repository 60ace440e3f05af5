//! What each rule must achieve, and that it is right whatever its operands are.

use fastrand::Rng;
use surely_term::{Domain, Terms, Variable, Width};

use crate::generate::Generator;
use crate::oracle::{ARITHMETIC, COMPARISONS, Expr, Oracle, UNARY};

/// Lines of `expression => expression`, or `=/>` for two that must stay apart.
const RULES: &str = include_str!("rules.txt");

/// The names that the rules use.
fn variables() -> Vec<Variable> {
    let within = |name, width, low, high, alignment| {
        Variable::new(name, width).within(Domain { low, high, alignment })
    };
    let free = [
        ("x", 64),
        ("y", 64),
        ("z", 64),
        ("m", 32),
        ("n", 32),
        ("u", 8),
        ("v", 8),
        ("p", 1),
        ("q", 1),
        ("c", 1),
    ];
    let restricted = [
        within("b", 64, 0x7ff0_0000_0000, 0x7fff_0000_0000, 4),
        within("canary", 64, 0, !0xff, 8),
        within("i", 64, 0, 200, 0),
        within("digit", 8, 48, 57, 0),
    ];
    restricted.into_iter().chain(free.map(|(name, width)| Variable::new(name, width))).collect()
}

/// Reads prefix notation. A number has the width of its neighbour, or else says it, as in `5:8`.
pub struct Reader<'a> {
    pub oracle: Oracle<'a>,
    names: Vec<(String, Expr)>,
}

enum Item {
    Number(u64),
    Expr(Expr),
}

impl<'a> Reader<'a> {
    pub fn new(terms: &'a Terms) -> Self {
        let oracle = Oracle::sampled(terms, &variables(), 32, &mut Rng::with_seed(0));
        let names = variables()
            .into_iter()
            .map(|variable| variable.key.to_string())
            .zip(oracle.variables.clone())
            .collect();
        Self { oracle, names }
    }

    pub fn read(&mut self, text: &str) -> Expr {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let item = self.item(&mut spaced.split_whitespace()).unwrap();
        self.expr(&item, 1)
    }

    fn item<'t>(&mut self, tokens: &mut impl Iterator<Item = &'t str>) -> Option<Item> {
        let number = |text: &str| match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
            None => text.parse::<i64>().unwrap() as u64,
        };
        Some(match tokens.next()? {
            ")" => return None,
            "(" => {
                let name = tokens.next()?;
                let items: Vec<_> = std::iter::from_fn(|| self.item(tokens)).collect();
                Item::Expr(self.apply(name, &items))
            }
            word => match (self.names.iter().find(|(name, _)| name == word), word.split_once(':')) {
                (Some((_, expr)), _) => Item::Expr(expr.clone()),
                (None, Some((value, width))) => {
                    Item::Expr(self.oracle.constant(number(width) as Width, number(value)))
                }
                (None, None) => Item::Number(number(word)),
            },
        })
    }

    fn expr(&mut self, item: &Item, width: Width) -> Expr {
        match item {
            Item::Number(value) => self.oracle.constant(width, *value),
            Item::Expr(expr) => expr.clone(),
        }
    }

    fn pair(&mut self, a: &Item, b: &Item) -> (Expr, Expr) {
        let width = match (a, b) {
            (Item::Expr(expr), _) | (_, Item::Expr(expr)) => expr.width,
            _ => 64,
        };
        (self.expr(a, width), self.expr(b, width))
    }

    fn apply(&mut self, name: &str, items: &[Item]) -> Expr {
        match (name, items) {
            ("zext", &[Item::Expr(ref a), Item::Number(width)]) => self.oracle.zero_extend(a, width as Width),
            ("sext", &[Item::Expr(ref a), Item::Number(width)]) => self.oracle.sign_extend(a, width as Width),
            ("extract", &[Item::Expr(ref a), Item::Number(low), Item::Number(width)]) => {
                self.oracle.extract(a, low as u8, width as Width)
            }
            ("concat", [Item::Expr(high), Item::Expr(low)]) => self.oracle.concat(high, low),
            ("ite", [condition, a, b]) => {
                let (condition, (a, b)) = (self.expr(condition, 1), self.pair(a, b));
                self.oracle.ite(&condition, &a, &b)
            }
            (_, [Item::Expr(a)]) => self.oracle.unary(UNARY.iter().find(|op| op.0 == name).unwrap(), a),
            (_, [a, b]) => {
                let (a, b) = self.pair(a, b);
                self.oracle.binary(
                    ARITHMETIC.iter().chain(&COMPARISONS).find(|op| op.0 == name).unwrap(),
                    &a,
                    &b,
                )
            }
            _ => panic!("cannot apply {name}"),
        }
    }
}

/// Each rule's two sides, and whether they must be one term.
fn rules() -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    RULES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let (from, to) = line.split_once("=>").or(line.split_once("=/>")).unwrap();
        (from, to, line.contains("=>"))
    })
}

#[test]
fn each_rule_fires() {
    let failures = rules().filter_map(|(from, to, are_same)| {
        let terms = Terms::new();
        let mut reader = Reader::new(&terms);
        let sides = [reader.read(from).term, reader.read(to).term];
        let [left, right] = sides.map(|side| terms.smtlib(side));
        ((sides[0] == sides[1]) != are_same).then(|| format!("{from} and {to} are\n{left}\n{right}\n"))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn each_rule_is_right_on_random_operands() {
    for seed in 0..100 {
        let terms = Terms::new();
        let Reader { oracle, mut names } = Reader::new(&terms);
        let mut generator = Generator::new(oracle, Rng::with_seed(seed), vec![1, 8, 32, 64]);
        for (_, expr) in &mut names {
            generator.next();
            *expr = generator.operand(expr.width);
        }
        let mut reader = Reader { oracle: generator.oracle, names };
        for (from, to, _) in rules() {
            assert_eq!(reader.read(from).width, reader.read(to).width, "{from}");
        }
    }
}
