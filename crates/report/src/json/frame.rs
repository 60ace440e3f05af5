//! A place in code, in JSON.

use serde::{Deserialize, Serialize};
use surely_model::crash::Frame;

#[derive(Serialize, Deserialize)]
pub(super) struct FrameJson {
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    module: String,
    /// As text, because many readers of JSON round a number of 64 bits.
    address: String,
}

impl From<&Frame> for FrameJson {
    fn from(frame: &Frame) -> Self {
        let Frame { function, file, line, module, address, .. } = frame.clone();
        Self { function, file, line, module, address: format!("{address:#x}") }
    }
}

impl FrameJson {
    pub fn read(self) -> Result<Frame, String> {
        let Self { function, file, line, module, address } = self;
        let number = address.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let address = number.ok_or_else(|| format!("the address `{address}` is not 0x and hex digits"))?;
        Ok(Frame { function, file, line, module, address, is_accessor: false })
    }
}
