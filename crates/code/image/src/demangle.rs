//! The names of C++ and Rust functions, as short as a person would write them.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::DemangleOptions;

/// A short symbol can stand for a huge name, by repeating its own parts.
const LONGEST_NAME: usize = 1 << 16;

pub(crate) fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with("_R")
}

/// A symbol, and what a compiler has added for a copy or a piece of it, such as `.isra.0`.
pub(crate) fn split_suffix(symbol: &str) -> (&str, &str) {
    // Rust writes `..` for `::`, and `.$GT$` for `->`.
    let starts_suffix =
        |&at: &usize| !symbol[..at].ends_with('.') && !symbol[at + 1..].starts_with(['.', '$']);
    symbol.split_at(symbol.match_indices('.').map(|(at, _)| at).find(starts_suffix).unwrap_or(symbol.len()))
}

/// A symbol as `ns::Class::method`, with no hash, arguments or template arguments. A suffix such as
/// `.cold` stays.
pub fn readable(symbol: &str) -> Cow<'_, str> {
    let (mangled, suffix) = split_suffix(symbol);
    let suffix = suffix.split(".llvm.").next().unwrap_or(suffix);
    demangled(mangled).map_or(symbol.into(), |name| (simplified(&name) + suffix).into())
}

fn demangled(symbol: &str) -> Option<String> {
    is_mangled(symbol).then_some(())?;
    let mut name = Bounded(String::new());
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => write!(name, "{rust:#}").ok()?,
        Err(_) => {
            let options = DemangleOptions::new().no_params().no_return_type();
            cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut name, &options).ok()?;
        }
    }
    Some(name.0)
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_NAME { Err(fmt::Error) } else { self.0.write_str(text) }
    }
}

/// A name without what is in brackets. Rust's `<Type as Trait>::method` becomes `Type::method`.
pub(crate) fn simplified(name: &str) -> String {
    let (mut rest, mut result) = (name, String::new());
    if let Some((inside, after)) = name.starts_with('<').then(|| bracketed(name)) {
        result = without_brackets(inside.split(" as ").next().unwrap_or(inside));
        rest = after;
    }
    result + &without_brackets(rest)
}

fn without_brackets(mut rest: &str) -> String {
    const OPERATORS: [&str; 12] = ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "<", ">"];
    let mut result = String::new();
    while let Some(letter) = rest.chars().next() {
        let is_operator = result.rsplit("::").next() == Some("operator");
        if let Some(operator) = OPERATORS.iter().find(|it| is_operator && rest.starts_with(**it)) {
            result += operator;
            rest = &rest[operator.len()..];
        } else if let Some(after) = rest.strip_prefix("(anonymous namespace)::") {
            rest = after;
        } else if rest.starts_with("::<impl ") {
            let (inside, after) = bracketed(&rest[2..]);
            let implementer = inside.split_once(" for ").map_or(&inside["impl ".len()..], |it| it.1);
            result = result + "::" + implementer.split('<').next().unwrap_or(implementer);
            rest = after;
        } else if ["::<", " <", "<", "(", "[abi:"].iter().any(|opening| rest.starts_with(opening)) {
            rest = bracketed(rest.trim_start_matches([':', ' '])).1;
            rest = rest.strip_prefix(" const").unwrap_or(rest);
        } else {
            result.push(letter);
            rest = &rest[letter.len_utf8()..];
        }
    }
    result
}

/// What is inside the bracket that `text` opens with, and what comes after it.
fn bracketed(text: &str) -> (&str, &str) {
    let (mut angles, mut others) = (0_i32, 0_i32);
    for (at, letter) in text.char_indices() {
        match letter {
            '(' | '[' => others += 1,
            ')' | ']' => others -= 1,
            // Within other brackets, these may be comparisons.
            '<' if others == 0 => angles += 1,
            '>' if others == 0 && !text[..at].ends_with('-') => angles -= 1,
            _ => {}
        }
        if (angles, others) == (0, 0) {
            return (&text[1..at], &text[at + 1..]);
        }
    }
    (&text[1..], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_all_but_their_path() {
        for (symbol, name) in [
            ("main.cold", "main.cold"),
            ("_Zebra", "_Zebra"),
            ("_ZN2ns5parseEPKc.isra.0", "ns::parse.isra.0"),
            ("_ZN12_GLOBAL__N_15parseEi", "parse"),
            ("_ZN2ns4nameB5cxx11Ev", "ns::name"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"),
            ("_ZN2ns3maxIiEET_S1_S1_", "ns::max"),
            ("_ZNK3BoxIiEclEv", "Box::operator()"),
            ("_ZN3BoxD2Ev", "Box::~Box"),
            ("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<"),
            ("_Znam", "operator new[]"),
            ("_ZN4demo5parse17h0123456789abcdefE.llvm.77", "demo::parse"),
            (
                "_ZN51_$LT$demo..Box$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
                "demo::Box::drop",
            ),
            ("_ZN4core3str21_$LT$impl$u20$str$GT$4trim17h0123456789abcdefE", "core::str::str::trim"),
            ("_RINvNtC3std3mem8align_ofjE", "std::mem::align_of"),
        ] {
            assert_eq!(readable(symbol), name);
        }
    }
}
