//! A framework's function that is costly to follow, has no say in a test's outcome, and that no flag turns off.

use surely_image::{Image, SymbolKind};
use surely_model::{ExprKind, Place, Replacement, StatementKind};

/// It returns 0 at once. In a program without symbols it runs as it is.
pub(crate) struct Stub {
    pub is_symbol: fn(&str) -> bool,
    /// What a verdict then rests on.
    pub assumption: &'static str,
}

impl Stub {
    pub fn replacements(&self, image: &Image) -> Vec<Replacement> {
        let defined = image.symbols().filter(|it| it.kind == SymbolKind::Function).map(|it| it.name);
        let mut names: Vec<_> = defined.chain(image.imported()).filter(|it| (self.is_symbol)(it)).collect();
        names.sort_unstable();
        names.dedup();
        let zero = ExprKind::Number { value: 0, width: None };
        let effect = vec![StatementKind::Return(Some(zero.into())).into()];
        let places = names.into_iter().map(|name| Place::Symbol { name: name.into(), offset: 0 });
        let found = places.filter(|place| image.locate(place).is_ok());
        found.map(|place| Replacement { place, effect: effect.clone() }).collect()
    }
}
