//! Cranelift, set up for small functions that call nothing.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable, Flags};

use super::flow::translate;
use super::region::Region;
use crate::World;

pub(super) struct Compiler {
    /// Absent on a host that nothing is compiled for.
    isa: Option<OwnedTargetIsa>,
    context: Context,
}

impl Default for Compiler {
    fn default() -> Self {
        Self { isa: host(), context: Context::new() }
    }
}

fn host() -> Option<OwnedTargetIsa> {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed").ok()?;
    flags.set("unwind_info", "false").ok()?;
    flags.set("enable_verifier", &cfg!(debug_assertions).to_string()).ok()?;
    let isa = isa::lookup_by_name("x86_64-unknown-linux-gnu").ok();
    isa.filter(|_| cfg!(all(target_arch = "x86_64", unix)))?.finish(Flags::new(flags)).ok()
}

impl Compiler {
    /// Code that can run at any address.
    pub fn compile(&mut self, world: &World, region: &Region<'_>) -> Option<&[u8]> {
        let isa = self.isa.as_deref()?;
        self.context.clear();
        self.context.func.signature.call_conv = isa.default_call_conv();
        translate(&mut self.context.func, world, region);
        let compiled = self.context.compile(isa, &mut ControlPlane::default());
        debug_assert!(compiled.is_ok(), "{:?}", compiled.as_ref().err());
        compiled.ok().filter(|code| code.buffer.relocs().is_empty()).map(|code| code.code_buffer())
    }
}
