//! Executable files: their segments, their symbols and the places in them. Internal to `surely`.
//!
//! - Every address is a link-time address, as `objdump` prints it. Nothing here knows of execution.
//! - An [`Image`] is loadable: its segments are ordered, disjoint and inside the file.
//! - Parsing reads only what the kernel reads. Symbols and debug information are read on first use, and
//!   count as absent if they are damaged.
//!
//! ```
//! use surely_image::{Image, Located};
//!
//! let image = Image::open(&std::env::current_exe()?)?;
//! assert!(image.is_code(image.entry()));
//! assert_eq!(image.locate(&"_start".parse()?)?, Located::Here(vec![image.entry()]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod image;
mod inlined;
mod layout;
mod place;
mod symbols;

pub use error::ImageError;
pub use image::{Image, MAX_FILE_SIZE};
pub use layout::{Machine, PAGE_SIZE, ProgramHeaders, Segment};
pub use place::{Located, Place, PlaceError, PlaceSyntaxError};
pub use symbols::{Symbol, SymbolKind};
