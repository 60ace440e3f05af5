//! Telling a command line's options, with their values, from its filters.

use std::ffi::OsString;

/// An option with its value, or an argument that stands alone.
pub(super) struct Item<'a> {
    /// With its dashes. It is empty for an argument that is no option.
    pub name: &'a str,
    pub words: &'a [OsString],
}

/// Splits a command line, in which an option that `takes_value` has that after `=`, or else in the next argument.
pub(super) fn split(mut arguments: &[OsString], takes_value: fn(&str) -> bool) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    while let Some(first) = arguments.first() {
        let option = first.to_str().filter(|it| it.starts_with('-')).unwrap_or_default();
        let name = option.split('=').next().unwrap_or_default();
        let has_next = !name.is_empty() && name == option && takes_value(name) && arguments.len() > 1;
        let (words, rest) = arguments.split_at(1 + usize::from(has_next));
        items.push(Item { name, words });
        arguments = rest;
    }
    items
}

/// The words of all items but those with some names.
pub(super) fn without<'a>(items: Vec<Item<'a>>, names: &[&[&str]]) -> Vec<&'a OsString> {
    let is_kept = |item: &Item<'_>| !names.iter().any(|names| names.contains(&item.name));
    items.into_iter().filter(is_kept).flat_map(|item| item.words).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_with_its_option() {
        let arguments =
            ["a", "--skip", "b", "--skip=c", "--exact", "d", "--keep", "e", "--keep"].map(OsString::from);
        let items = split(&arguments, |name| name != "--exact");
        assert_eq!(without(items, &[&["", "--skip"]]), ["--exact", "--keep", "e", "--keep"]);
    }
}
