//! ELF and PE files: their segments, their symbols and the places in them. Internal to `surely`.
//!
//! - Every address is a link-time address, as `objdump` prints it. Nothing here knows of execution.
//! - On ARM, an address never carries the Thumb bit: [`Image::is_thumb`] tells the instruction set.
//! - An [`Image`] is loadable: its segments are ordered, disjoint and inside the file.
//! - Parsing reads only what the kernel reads. Symbols and debug information are read on first use, and
//!   count as absent if they are damaged. A separate debug file adds names and lines, and nothing else.
//!
//! ```
//! use surely_image::{Image, Located};
//!
//! let image = Image::open(&std::env::current_exe()?)?;
//! assert!(image.is_code(image.entry()));
//! assert_eq!(image.locate(&"_start".parse()?)?, Located::Here(vec![image.entry()]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod contents;
mod coverage;
mod debug;
mod demangle;
mod elf;
mod error;
mod image;
mod layout;
mod linking;
mod name_index;
mod names;
mod pe;
mod place;
mod sections;
mod symbols;

pub use contents::Contents;
pub use coverage::{Coverage, Doubt};
pub use debug::{Activation, Frame, LineError, Local};
pub use demangle::readable;
pub use error::ImageError;
pub use image::{Image, MAX_FILE_SIZE};
pub use layout::{Format, Machine, PAGE_SIZE, ProgramHeaders, Segment};
pub use place::{Located, PlaceError};
pub use sections::Section;
pub use symbols::{Symbol, SymbolKind};
