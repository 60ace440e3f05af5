//! Identical code folding: a compiler or a linker has kept one body for two functions.

use super::code::Code;
use super::instruction::{Flow, Instruction};
use super::listing::Listing;
use super::unseen::Search;
use crate::Symbol;
use crate::debug::{Compiler, Function};
use crate::demangle::{self, readable};

/// The size of the longest function that only jumps to another.
const MAX_THUNK: u64 = 12;

/// Another function that may be running when the body that holds `address` is. It is not one of `own`.
pub(super) fn twin_of_body(code: &Code, address: u64, own: &dyn Fn(&str) -> bool) -> Option<String> {
    if code.is_library(address) {
        return None;
    }
    let symbols = code.symbols_over(address);
    let first = symbols.iter().find(|symbol| own(symbol.name)).or(symbols.first());
    let shared =
        symbols.iter().find(|it| !own(it.name) && first.is_some_and(|first| !is_alias(code, first, it)));
    shared.map(|symbol| readable(symbol.name).into_owned()).or_else(|| match code.body_at(address) {
        Some(body) => {
            let function = code.functions.function_of(body);
            let names = function.names.iter().filter(|_| !function.twins.is_empty());
            let twin = function.twins.iter().chain(names).find(|name| !own(name));
            twin.map(|it| readable(it).into_owned()).or_else(|| lost_twin(code, function))
        }
        None if code.is_optimised(address) => {
            thunk_to(code, first?.address).or_else(|| idle_copy_of(code, first?))
        }
        None => None,
    })
}

/// Whether two symbols with one address are names that the source gives to one function.
fn is_alias(code: &Code, one: &Symbol, other: &Symbol) -> bool {
    let names = [one, other].map(|symbol| demangle::split_suffix(symbol.name).0);
    let is_defined = |name| code.functions.named(name).next().is_some();
    let [first, second] = names.map(|name| name.trim_start_matches('_'));
    if readable(names[0]) == readable(names[1]) {
        true
    } else if names.into_iter().any(demangle::is_mangled) {
        false
    } else if code.build_at(one.address).compiler == Compiler::Gcc {
        !names.into_iter().all(is_defined)
    } else {
        let is_internal = names.iter().any(|name| name.starts_with('_'));
        one.is_weak || other.is_weak || is_internal && (first.ends_with(second) || second.ends_with(first))
    }
}

/// GCC describes a function that it has folded into another, but gives it no code.
pub(super) fn lost_twin(code: &Code, function: &Function) -> Option<String> {
    if !may_fold(function) || function.names.iter().any(|name| name == "main") {
        return None;
    }
    let symbols_of =
        |it: &Function| Vec::from_iter(it.names.iter().flat_map(|it| code.image.symbols_named(it)));
    let own = symbols_of(function);
    // One that has a symbol shows what it was folded into, unless that was inlined.
    let leads_here = |symbol: &Symbol| {
        let target = jump_of(code, symbol);
        code.functions.instances(function).any(|it| it.entry == symbol.address || target == Some(it.entry))
            || own.iter().any(|it| it.size == symbol.size)
            || own.is_empty() && target.is_none() && code.body_at(symbol.address).is_none()
    };
    let twin = possible_twins(code, function).find(|other| {
        let symbols = symbols_of(other);
        other.names != function.names && (symbols.is_empty() || symbols.iter().any(leads_here))
    })?;
    Some(readable(twin.names.first()?).into_owned())
}

/// The functions that are declared like this one, and have no body that is described.
fn possible_twins<'a>(code: &Code<'a>, function: &Function) -> impl Iterator<Item = &'a Function> {
    code.functions.all().iter().filter(|other| {
        (other.source, other.signature) == (function.source, function.signature)
            && (other.is_lost || other.was_copied && code.has_undescribed_body(other))
    })
}

/// Whether GCC has made the twins of a body second names for it. Then each call still names the one that it meant.
pub(super) fn has_only_aliases(code: &Code, body: u64) -> bool {
    let Some(function) = code.body_at(body).map(|it| code.functions.function_of(it)) else { return false };
    let is_here = |it: &Function| {
        code.symbols_over(body).iter().any(|symbol| it.names.iter().any(|name| name == symbol.name))
    };
    function.build.compiler == Compiler::Gcc
        && function.twins.is_empty()
        && is_here(function)
        && possible_twins(code, function).all(is_here)
}

pub(super) fn may_fold(function: &Function) -> bool {
    function.build.compiler != Compiler::Llvm && function.build.is_optimised != Some(false)
}

/// A function that only jumps to this one, which is what is left of a twin whose address must differ.
fn thunk_to(code: &Code, function: u64) -> Option<String> {
    let mut symbols = code.all_symbols().filter(|it| it.name != "main" && !code.is_library(it.address));
    symbols.find(|it| jump_of(code, it) == Some(function)).map(|it| readable(it.name).into_owned())
}

/// An equal function that nothing calls. GCC may have sent its callers here, and then inlined its thunk.
fn idle_copy_of(code: &Code, function: &Symbol) -> Option<String> {
    let own = code.listing(function.address).filter(|it| code.has_effect(it.entry))?;
    let is_equal = |other: &Listing| {
        let bytes = |it: &Instruction| {
            code.image.bytes_at(it.address).get(..it.end.saturating_sub(it.address) as usize)
        };
        own.instructions.iter().zip(&other.instructions).all(|(ours, theirs)| {
            let targets = [(own.callee(ours), ours.mention), (other.callee(theirs), theirs.mention)];
            // An instruction that counts from its own address differs in its bytes.
            bytes(ours) == bytes(theirs) || targets[0] == targets[1] && targets[0] != (None, None)
        })
    };
    let search = Search::around(code, function.address, <_>::default());
    let others = code.all_symbols().filter(|it| it.size == function.size && it.address != function.address);
    others
        .filter(|it| !code.is_library(it.address) && code.listing(it.address).is_some_and(|it| is_equal(&it)))
        .find(|it| !search.is_called(&[it.address]) && search.is_called(&[function.address]))
        .map(|it| readable(it.name).into_owned())
}

fn jump_of(code: &Code, symbol: &Symbol) -> Option<u64> {
    let listing = (symbol.size <= MAX_THUNK).then(|| code.listing(symbol.address))??;
    let first = listing.instructions.iter().find(|instruction| !instruction.is_blank)?;
    let Flow::Jump(target) = first.flow else { return None };
    (!first.is_conditional && !listing.contains(target)).then_some(target)
}
