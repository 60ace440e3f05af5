//! The digest of a specification, which the build script writes and the decoder reads in place.
//!
//! It is an array of 32-bit words. A record is a run of them, and refers to another by the index of its
//! first word, or by zero to none. A 64-bit number takes two words, the low one first.
//!
//! | record | words |
//! | --- | --- |
//! | header, at zero | lists of: tables' decisions, registers, context fields, user operations' names |
//! | list | count, items |
//! | text | length, bytes |
//! | register | name, varnode; sorted by name |
//! | context field | name, shift |
//! | decision | bits, whether in the context, first bit, a decision for each value of the bits |
//! | final decision | zero, list of candidates |
//! | candidate | constructor, mask and value of the context (64 bits) and of the bytes (128 bits) |
//! | constructor | least length, lists of operands and of context changes, template, mnemonic, list of shown operands |
//! | context change | expression, shift, mask |
//! | operand | kind, offset, the operand that it follows or -1, least length, expression, payload |
//! | template | number of labels, export, list of operations |
//! | export | fields for: space, size, pointer's space, pointer's offset, pointer's size |
//! | operation | p-code, output varnode, input varnodes as a list in place |
//! | varnode | fields for: space, offset, size |
//! | field, in place | kind with an operand's index above its low byte, number |
//! | expression | kind, arguments |
//!
//! The context and the instruction's bytes are numbers whose most significant bit comes first.

/// Address spaces.
pub mod space {
    pub const CONSTANT: u32 = 0;
    pub const MEMORY: u32 = 1;
    pub const REGISTER: u32 = 2;
    pub const TEMPORARY: u32 = 3;
    pub const OTHER: u32 = 4;
}

/// Kinds of operand.
pub mod operand {
    /// The payload is a table's index. The instructions are table zero.
    pub const TABLE: u32 = 0;
    /// The expression's value.
    pub const NUMBER: u32 = 1;
    /// The code at the expression's value.
    pub const CODE: u32 = 2;
    /// The expression picks from the payload, a list of varnodes.
    pub const CHOICE: u32 = 3;
    /// The payload is a varnode.
    pub const FIXED: u32 = 4;
}

/// Kinds of field.
pub mod field {
    pub const NUMBER: u32 = 0;
    pub const SPACE_OF: u32 = 1;
    /// The number has bytes to skip: in its low 16 bits for a place, above them for a constant.
    pub const OFFSET_OF: u32 = 2;
    pub const SIZE_OF: u32 = 3;
    pub const START: u32 = 4;
    pub const NEXT: u32 = 5;
    pub const UNKNOWN: u32 = 6;
    /// The words that a field takes.
    pub const WORDS: u32 = 3;
}

/// Kinds of expression, with their arguments.
pub mod expression {
    /// A 64-bit number.
    pub const NUMBER: u32 = 0;
    /// Shift, bits, whether signed, first byte, bytes, whether big-endian.
    pub const TOKEN: u32 = 1;
    /// Shift, bits, whether signed.
    pub const CONTEXT: u32 = 2;
    /// An operand's index: its expression, where that operand is.
    pub const OPERAND: u32 = 3;
    pub const START: u32 = 4;
    pub const NEXT: u32 = 5;
    pub const UNKNOWN: u32 = 6;
    // Two expressions.
    pub const ADD: u32 = 7;
    pub const SUBTRACT: u32 = 8;
    pub const MULTIPLY: u32 = 9;
    pub const DIVIDE: u32 = 10;
    pub const SHIFT_LEFT: u32 = 11;
    pub const SHIFT_RIGHT: u32 = 12;
    pub const AND: u32 = 13;
    pub const OR: u32 = 14;
    pub const XOR: u32 = 15;
}
