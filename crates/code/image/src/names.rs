//! From the name that a person gives a function to its symbols and its addresses.

use std::collections::{BTreeMap, BTreeSet};

use crate::demangle::{self, readable};
use crate::symbols::{self, is_copy_of};
use crate::{Image, PlaceError, Symbol, SymbolKind};

impl Image {
    /// Every address at which the function with this symbol starts, in ascending order: its own, those of the
    /// compiler's clones of it and, with debug information, those of its inlined copies.
    pub fn entries_of(&self, symbol: &str) -> Vec<u64> {
        self.entries(&BTreeSet::from([symbol]))
    }

    /// The addresses of the functions that `name` means, without clones or inlined copies.
    pub fn starts_of(&self, name: &str) -> Vec<u64> {
        self.starts(&self.symbols_meant(name).unwrap_or_default())
    }

    /// The few functions that someone who wrote `name` may have meant, nearest first.
    pub fn similar_symbols(&self, name: &str) -> Vec<String> {
        let names: BTreeSet<_> = self.function_symbols().map(readable).collect();
        let names = || names.iter().map(|other| &**other).filter(|&other| other != name);
        let plain = demangle::simplified(name);
        let found = symbols::similar(&plain, names());
        if found.is_empty() { symbols::similar(last_part(&plain), names()) } else { found }
    }

    /// The symbols of all the overloads and instances of a function. Namespaces may be left out of its name if
    /// no function has that very name, and just one has a name that ends with it.
    pub(crate) fn symbols_meant<'a>(&'a self, name: &'a str) -> Result<BTreeSet<&'a str>, PlaceError> {
        // Demangling is slow, and a plain word is spelt out in the symbol, unless it names a constructor.
        let word = last_part(name);
        let is_spelt_out =
            word.chars().all(|it| it.is_ascii_alphanumeric() || it == '_') && name.matches(word).count() == 1;
        let mut meanings: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
        for symbol in self.function_symbols().filter(|symbol| !is_spelt_out || symbol.contains(word)) {
            let (original, _) = demangle::split_suffix(symbol);
            // A piece such as `f.cold` goes by its own name.
            let function = if is_copy_of(symbol, original) { original } else { symbol };
            let full = readable(function);
            if is_copy_of(symbol, name) {
                meanings.entry(name.into()).or_default().insert(name);
            } else if full.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with("::")) {
                meanings.entry(full.into_owned()).or_default().insert(function);
            }
        }
        match meanings.remove(name) {
            Some(exact) => Ok(exact),
            None if meanings.len() > 1 => {
                Err(PlaceError::Ambiguous { name: name.into(), candidates: meanings.into_keys().collect() })
            }
            None => Ok(meanings.into_values().next().unwrap_or_default()),
        }
    }

    pub(crate) fn entries(&self, symbols: &BTreeSet<&str>) -> Vec<u64> {
        let copies =
            self.code_symbols().filter(|it| symbols.iter().any(|symbol| is_copy_of(it.name, symbol)));
        let inlined = symbols.iter().flat_map(|symbol| self.functions().entries_of(symbol));
        let live = inlined.filter(|&address| self.is_code(address));
        ascending(copies.map(|symbol| symbol.address).chain(live))
    }

    pub(crate) fn starts(&self, symbols: &BTreeSet<&str>) -> Vec<u64> {
        ascending(self.code_symbols().filter(|it| symbols.contains(it.name)).map(|it| it.address))
    }

    /// The symbols of what is defined, imported or inlined.
    fn function_symbols(&self) -> impl Iterator<Item = &str> {
        self.code_symbols().map(|symbol| symbol.name).chain(self.imported()).chain(self.functions().names())
    }

    pub(crate) fn code_symbols(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.all_symbols().filter(|symbol| {
            matches!(symbol.kind, SymbolKind::Function | SymbolKind::Other) && self.is_code(symbol.address)
        })
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

fn ascending(addresses: impl Iterator<Item = u64>) -> Vec<u64> {
    addresses.collect::<BTreeSet<_>>().into_iter().collect()
}
