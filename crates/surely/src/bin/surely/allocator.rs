//! The allocator, for the SAT solver's C++ as well.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const HUGE_PAGE: usize = 2 << 20;
/// Any question fills about this much at the start of the allocator's arena. Further on it is filled sparsely, so
/// that huge pages would double a short question's memory.
const DENSE_START: usize = 4 * HUGE_PAGE;

/// Asks for huge pages where every question needs them, which saves a tenth of the time of a short one.
pub fn prefer_huge_pages_at_first() {
    let early = Box::new(0_u8);
    let start = (&raw const *early).map_addr(|address| address & !(HUGE_PAGE - 1));
    // SAFETY: this advice changes no contents and no rights, and fails without harm where nothing is mapped.
    #[expect(unsafe_code, reason = "a foreign call")]
    unsafe {
        libc::madvise(start.cast_mut().cast(), DENSE_START, libc::MADV_HUGEPAGE);
    }
}
