//! Which source files a report would rather not point to.

use std::path::Path;

/// Whether a source file is of a compiler's own library, so that its code was inlined into the user's.
pub fn is_system_source(file: impl AsRef<Path>) -> bool {
    ["/usr/include", "/usr/lib", "/rustc"].iter().any(|folder| file.as_ref().starts_with(folder))
}
