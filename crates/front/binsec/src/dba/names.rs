//! What each name of a set-up is: a register, a variable or a temporary.

use std::ops::RangeInclusive;

use super::scanner::Scanner;
use rustc_hash::FxHashMap;
use surely_model::{Expr, ExprKind, Location, Side, Statement, StatementKind, Variable};

use super::expr::Value;
use crate::Result;
use crate::options::Segment;
use crate::program::Isa;

/// Each segment's base, as Binsec names it and as the lifter does.
const BASES: [(Segment, &str, &str); 2] =
    [(Segment::Fs, "fs_base", "fs_offset"), (Segment::Gs, "gs_base", "gs_offset")];

/// ARM's flag for the Thumb instruction set.
pub(super) const THUMB_FLAG: &str = "t";

/// `name<width>`.
pub(super) struct Name<'a> {
    pub text: &'a str,
    pub width: u32,
    pub location: Location,
}

impl<'a> Name<'a> {
    pub fn read(input: &mut Scanner<'a>) -> Result<Self> {
        let location = input.location();
        let text = input.name().ok_or_else(|| input.expected("a name, a constant or `@[`"))?;
        Ok(Self { text, width: input.width()?.unwrap_or(1), location })
    }
}

/// The names that have been met so far.
pub(crate) struct Names {
    pub(super) isa: Isa,
    segments: Vec<Segment>,
    /// Of variables and temporaries.
    widths: FxHashMap<String, u32>,
    pub variables: Vec<Variable>,
    /// The last suffix that each name was given.
    suffixes: FxHashMap<String, u32>,
}

impl Names {
    pub fn new(isa: Isa, segments: &[Segment]) -> Self {
        let (widths, variables, suffixes) = Default::default();
        Self { isa, segments: segments.to_vec(), widths, variables, suffixes }
    }

    /// Binsec drops the prefix of a segment that it was not told to handle, which is to give it the base 0.
    pub fn ignored_segments(&self) -> Vec<Statement> {
        let ignored = BASES.iter().filter(|base| self.isa == Isa::X86 && !self.segments.contains(&base.0));
        ignored
            .map(|base| StatementKind::Assign { target: Expr::name(base.2), value: Expr::number(0) }.into())
            .collect()
    }

    /// Whether the name is neither a register nor known.
    pub(super) fn is_new(&self, name: &Name) -> bool {
        !self.is_taken(name.text) && matches!(self.register(name), Ok(None))
    }

    pub(super) fn count(&self) -> usize {
        self.widths.len()
    }

    pub(super) fn is_taken(&self, name: &str) -> bool {
        self.widths.contains_key(name)
    }

    /// What the name holds. One that was never written is an uncontrolled variable.
    pub(super) fn read(&mut self, name: &Name) -> Result<Value> {
        if self.is_new(name) {
            self.declare(name, Side::Uncontrolled, None);
        }
        let (kind, width) = match self.register(name)? {
            Some((register, width)) => (ExprKind::Name(register.to_owned()), width),
            None => (ExprKind::Variable(name.text.to_owned()), self.widths[name.text]),
        };
        if width != name.width {
            let (text, found) = (name.text, name.width);
            let remedy = format!("write `{text}<{width}>`");
            return Err(name.location.error(format!("`{text}` has width {width}, not {found}; {remedy}")));
        }
        Ok(Value::new(kind.at(name.location.clone()), width))
    }

    pub(super) fn add_temporary(&mut self, name: &Name) {
        self.widths.insert(name.text.to_owned(), name.width);
    }

    /// A new variable, called `name` or, if that is taken, `name_2`, `name_3` and so on.
    pub(super) fn declare(&mut self, name: &Name, side: Side, range: Option<RangeInclusive<u64>>) -> Value {
        let mut text = name.text.to_owned();
        while self.is_taken(&text) {
            let suffix = self.suffixes.entry(name.text.to_owned()).or_insert(1);
            *suffix += 1;
            text = format!("{}_{suffix}", name.text);
        }
        let width = name.width;
        self.widths.insert(text.clone(), width);
        self.variables.push(Variable { name: text.clone(), width: Some(width), side, range, align: None });
        Value::new(ExprKind::Variable(text).at(name.location.clone()), width)
    }

    /// The lifter's name for a register, and its width. Letter case matters, and no part of a register has
    /// a name: to Binsec, `al` and `EAX` are variables like any other.
    fn register<'n>(&self, name: &Name<'n>) -> Result<Option<(&'n str, u32)>> {
        let text = name.text;
        let numbered = |prefix, count: u8| {
            let digits = text.strip_prefix(prefix).map(str::as_bytes);
            matches!(digits, Some([digit]) if (b'0'..b'0' + count).contains(digit))
        };
        let unsupported = || Err(name.location.error(format!("the register `{text}` is not supported here")));
        Ok(Some(match (self.isa, text) {
            (Isa::X86, "eax" | "ebx" | "ecx" | "edx" | "esi" | "edi" | "ebp" | "esp") => (text, 32),
            (Isa::X86, "AF" | "CF" | "DF" | "OF" | "PF" | "SF" | "ZF") => (text, 1),
            (Isa::X86, "cs" | "ds" | "es" | "fs" | "gs" | "ss") if name.width == 16 => return unsupported(),
            (Isa::X86, _) if numbered("xmm", 8) => (text, 128),
            (Isa::X86, _) if numbered("mm", 8) || numbered("st", 8) => return unsupported(),
            (Isa::X86, _) => {
                let base = BASES.iter().find(|base| base.1 == text && self.segments.contains(&base.0));
                return Ok(base.map(|base| (base.2, 32)));
            }
            (Isa::Arm, "sp" | "lr") => (text, 32),
            (Isa::Arm, _) if numbered("r", 10) => (text, 32),
            (Isa::Arm, "sl") => ("r10", 32),
            (Isa::Arm, "fp") => ("r11", 32),
            (Isa::Arm, "ip") => ("r12", 32),
            (Isa::Arm, "n") => ("nf", 1),
            (Isa::Arm, "z") => ("zf", 1),
            (Isa::Arm, "c") => ("cf", 1),
            (Isa::Arm, "v") => ("vf", 1),
            (Isa::Arm, "pc" | "cpsr" | "itstate" | THUMB_FLAG) => return unsupported(),
            (Isa::Arm, _) => return Ok(None),
        }))
    }
}
