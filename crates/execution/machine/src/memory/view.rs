//! A cached page as compiled code sees it.

/// The addresses in it are good until the page leaves its line or changes by more than a simple write.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct View {
    pub base: u64,
    /// Its offset from the base, in pages.
    pub page: u64,
    /// How many of its first bytes can be read without a further check, and how many written.
    pub readable: usize,
    pub writable: usize,
    pub bytes: usize,
    /// Zero if the page has no room for kinds, until that is replaced by the address of a page of zeros.
    pub kinds: usize,
    /// Zero if it has no room for words.
    pub words: usize,
}
