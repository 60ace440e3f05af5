//! What a register or a piece of memory holds.

use surely_ir::Width;
use surely_term::Term;

use crate::Base;

/// An unsigned number of at most 64 bits, in the cheapest form that describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)] // Compiled code reads and writes it.
pub enum Value {
    /// The same in every run.
    Number(u64) = tag::NUMBER as u32,
    /// A base, never [`Base::ABSOLUTE`], plus a constant that wraps at the address width.
    Pointer(Base, u64) = tag::POINTER as u32,
    /// Anything else. An operation that is wider than the term extends it with zeros.
    Term(Term) = tag::TERM as u32,
    /// A variable that is not declared until something computes with it.
    Unset {
        /// Why nobody knows it.
        unknown: Unknown,
        /// Its width.
        width: Width,
        /// How many the path drew before it.
        serial: u64,
    } = tag::UNSET as u32,
    /// A number with some unwritten bytes, in a long run. Two that look alike need not be equal.
    Indeterminate {
        /// A bit for each of those bytes. There is at least one.
        unknown: u8,
        /// The other bytes, with zeros for those.
        known: u64,
    } = tag::INDETERMINATE as u32,
    /// A term over one occurrence of an unspecified value. It is not built until it meets more than numbers.
    Instance {
        /// The same term over a variable that stands for every occurrence.
        template: Term,
        /// Which occurrence it is.
        serial: u64,
    } = tag::INSTANCE as u32,
}

/// The discriminants of [`Value`].
pub(crate) mod tag {
    pub const NUMBER: u64 = 0;
    pub const POINTER: u64 = 1;
    pub const TERM: u64 = 2;
    pub const UNSET: u64 = 3;
    pub const INDETERMINATE: u64 = 4;
    pub const INSTANCE: u64 = 6;
}

const _: () = assert!(size_of::<Value>() == 16);

/// The luck that arises within the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Unknown {
    /// The program never wrote it.
    Unwritten,
    /// The processor's manual does not define it.
    Undefined,
}

/// One byte of one region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    /// The region.
    pub base: Base,
    /// Bytes from the base.
    pub offset: u64,
}

impl Address {
    /// The address `bytes` further on.
    #[inline(always)]
    pub fn plus(self, bytes: u64) -> Self {
        Self { base: self.base, offset: self.offset.wrapping_add(bytes) }
    }
}

impl Base {
    /// The first word of a value with this base, as compiled code has it: the tag, and above it the base.
    #[inline(always)]
    pub(crate) const fn head(self) -> u64 {
        (self.0 as u64) << 32 | if self.0 == Self::ABSOLUTE.0 { tag::NUMBER } else { tag::POINTER }
    }

    /// The base of a pointer that has this head.
    #[inline(always)]
    pub(crate) fn of_head(head: u64) -> Option<Self> {
        (head as u32 == tag::POINTER as u32).then_some(Self((head >> 32) as u32))
    }
}

impl Value {
    /// The number, if it is the same in every run.
    #[inline(always)]
    pub fn as_number(self) -> Option<u64> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The address, if this is a number or a pointer.
    #[inline(always)]
    pub fn as_address(self) -> Option<Address> {
        match self {
            Self::Number(offset) => Some(Address { base: Base::ABSOLUTE, offset }),
            Self::Pointer(base, offset) => Some(Address { base, offset }),
            Self::Term(_) | Self::Unset { .. } | Self::Indeterminate { .. } | Self::Instance { .. } => None,
        }
    }
}

impl From<Address> for Value {
    #[inline(always)]
    fn from(Address { base, offset }: Address) -> Self {
        if base == Base::ABSOLUTE { Self::Number(offset) } else { Self::Pointer(base, offset) }
    }
}

impl From<u64> for Value {
    #[inline]
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Number(truth.into())
    }
}
