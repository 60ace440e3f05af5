//! C text with choices in it.
//!
//! A file holds templates, with an empty line between two. Each starts with comments, of which `// key: value`
//! states a fact about it. `ONE_OF(a, b)` becomes one of its arguments, which may be empty, and `NUMBER(a, b)` a
//! number from `a` to `b`. Both work inside a string too.

use fastrand::Rng;

#[derive(Clone, Copy)]
pub struct Template(pub &'static str);

impl Template {
    pub fn all_in(file: &'static str) -> Vec<Self> {
        file.trim_end().split("\n\n").map(Self).collect()
    }

    pub fn any_in(file: &'static str, rng: &mut Rng) -> Self {
        rng.choice(Self::all_in(file)).unwrap()
    }

    pub fn get(self, key: &str) -> Option<&'static str> {
        self.0.lines().find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    pub fn expand(self, rng: &mut Rng) -> String {
        expand(self.0, rng)
    }
}

fn expand(text: &str, rng: &mut Rng) -> String {
    let first = ["ONE_OF(", "NUMBER("].into_iter().filter_map(|name| Some((text.find(name)?, name))).min();
    let Some((start, name)) = first else { return text.to_owned() };
    let (arguments, rest) = arguments(&text[start + name.len()..]);
    let choice = match (name, &arguments[..]) {
        ("NUMBER(", [low, high]) => rng.u64(low.parse::<u64>().unwrap()..=high.parse().unwrap()).to_string(),
        _ => expand(rng.choice(arguments).unwrap(), rng),
    };
    [&text[..start], &choice, &expand(rest, rng)].concat()
}

/// The arguments of a call whose opening bracket came just before `text`, and what follows the call.
fn arguments(text: &str) -> (Vec<&str>, &str) {
    let (mut arguments, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0, false);
    for (at, letter) in text.char_indices() {
        match letter {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ',' | ')' if depth == 0 => {
                arguments.push(text[start..at].trim());
                start = at + 1;
                if letter == ')' {
                    return (arguments, &text[start..]);
                }
            }
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            _ => {}
        }
    }
    panic!("a bracket is never closed before: {text}")
}

#[test]
fn choices_nest_and_keep_strings_whole() {
    let template = Template(r#"f(ONE_OF(g(1, NUMBER(2, 3)), "a,)", ));"#);
    let mut rng = Rng::with_seed(0);
    let texts: std::collections::BTreeSet<_> = (0..100).map(|_| template.expand(&mut rng)).collect();
    assert_eq!(Vec::from_iter(texts), [r#"f("a,)");"#, "f();", "f(g(1, 2));", "f(g(1, 3));"]);
}
