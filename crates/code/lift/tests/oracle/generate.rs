//! Random instructions of every form, and states in which they do something.

use std::collections::BTreeMap;

use fastrand::Rng;
use iced_x86::{Code, Decoder, EncodingKind, FlowControl, Instruction, InstructionInfoFactory};
use iced_x86::{Mnemonic, OpAccess, OpKind, Register};
use surely_ir::float::Format;
use surely_ir::{Width, mask};

use crate::floats;
use crate::manual;
use crate::native::*;

/// All of an instruction up to its ModRM byte, or to what would be that.
#[derive(Clone, Copy)]
pub struct Opcode {
    prefix: &'static [u8],
    is_wide: bool,
    escape: &'static [u8],
    bytes: [u8; 2],
    /// The last two bytes of a VEX prefix, which then stands for all the rest.
    vex: Option<[u8; 2]>,
}

/// An entry of the manual, and whether it has an operand in memory.
pub type Form = (Code, bool);

pub struct Generator {
    pub rng: Rng,
    width: Width,
    info: InstructionInfoFactory,
}

/// The registers that keep pointing at the data throughout a sequence.
const POINTERS: [usize; 4] = [3, 4, 6, 7];

impl Generator {
    pub fn new(width: Width, seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), width, info: InstructionInfoFactory::new() }
    }

    pub fn decode(&self, code: &[u8]) -> Instruction {
        Decoder::with_ip(self.width.into(), code, CODE, 0).decode()
    }

    /// Every form that has no EVEX prefix, found by trying every opcode.
    pub fn forms(&self) -> BTreeMap<Form, Vec<Opcode>> {
        let mut forms = BTreeMap::<Form, Vec<Opcode>>::new();
        let mut code = Vec::new();
        for prefix in [&[][..], &[0x66], &[0xf2], &[0xf3], &[0x66, 0xf3]] {
            for escape in [&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]] {
                for is_wide in [false, true].into_iter().take(if self.width == 64 { 2 } else { 1 }) {
                    for bytes in (0..=u16::MAX).map(u16::to_le_bytes) {
                        let is_opcode = !escape.is_empty() || !(bytes[0] == 0x0f || self.is_prefix(bytes[0]));
                        // Vector instructions have no forms that one register or one way of addressing selects.
                        if !is_opcode || (escape.len() == 2 && bytes[1] % 5 != 0) {
                            continue;
                        }
                        code.clear();
                        code.extend(
                            prefix.iter().chain(is_wide.then_some(&0x48)).chain(escape).chain(&bytes),
                        );
                        code.resize(16, 0);
                        let instruction = self.decode(&code);
                        if !instruction.is_invalid() && instruction.encoding() == EncodingKind::Legacy {
                            let form = (
                                instruction.code(),
                                instruction.op_kinds().any(|kind| kind == OpKind::Memory),
                            );
                            forms.entry(form).or_default().push(Opcode {
                                prefix,
                                is_wide,
                                escape,
                                bytes,
                                vex: None,
                            });
                        }
                    }
                }
            }
        }
        self.add_vex_forms(&mut forms);
        // Prefixes that mean nothing are for `encode` to add, now and then.
        for opcodes in forms.values_mut() {
            let shortest = opcodes.iter().map(|opcode| opcode.prefix.len()).min();
            opcodes.retain(|opcode| Some(opcode.prefix.len()) == shortest);
        }
        forms
    }

    fn add_vex_forms(&self, forms: &mut BTreeMap<Form, Vec<Opcode>>) {
        for (map, last) in (1..=3).flat_map(|map| (0..=u8::MAX).map(move |last| (map, last))) {
            // The extra register is for `encode` to choose.
            for bytes in
                (0..=u16::MAX).map(u16::to_le_bytes).filter(|bytes| last & 0x78 == 0x78 && bytes[1] % 3 != 1)
            {
                // As a SIB byte, the next gives a gather an index that is not its mask.
                let instruction =
                    self.decode(&[0xc4, 0xe0 | map, last, bytes[0], bytes[1], 0x3b, 0, 0, 0, 0, 0]);
                if !instruction.is_invalid() {
                    let form =
                        (instruction.code(), instruction.op_kinds().any(|kind| kind == OpKind::Memory));
                    let opcode = Opcode {
                        prefix: &[],
                        is_wide: false,
                        escape: &[],
                        bytes,
                        vex: Some([0xe0 | map, last]),
                    };
                    forms.entry(form).or_default().push(opcode);
                }
            }
        }
    }

    /// With random registers. Now and then it names an extra one where there must be none.
    fn vex_prefix(&mut self, [first, last]: [u8; 2], rest: [u8; 2]) -> Vec<u8> {
        let first = first ^ self.rng.u8(..) & if self.width == 64 { 0xe0 } else { 0x20 };
        let other = last ^ self.rng.u8(..16) << 3;
        let is_valid =
            !self.decode(&[0xc4, first, other, rest[0], rest[1], 0x3b, 0, 0, 0, 0, 0]).is_invalid();
        let last = if is_valid || self.rng.u8(..8) == 0 { other } else { last };
        let short = first & 0x80 | last;
        let has_short_form = first & 0x7f == 0x61 && last < 0x80 && (self.width == 64 || short >= 0xc0);
        if has_short_form { vec![0xc5, short] } else { vec![0xc4, first, last] }
    }

    fn is_prefix(&self, byte: u8) -> bool {
        matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3)
            || (self.width == 64 && byte >> 4 == 4)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// An instruction with random operands, after this many random prefixes.
    pub fn encode(&mut self, opcodes: &[Opcode], strays: usize) -> Vec<u8> {
        let opcode = self.pick(opcodes);
        let mut code = opcode.prefix.to_vec();
        for _ in 0..strays {
            let stray =
                self.pick(&[0x2e, 0x3e, 0x26, 0x64, 0x65, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3, 0xf3]);
            code.insert(self.rng.usize(..=code.len()), stray);
        }
        if let Some(vex) = opcode.vex {
            code.extend(self.vex_prefix(vex, opcode.bytes));
        } else if opcode.is_wide || (self.width == 64 && self.rng.bool()) {
            code.push(0x40 | u8::from(opcode.is_wide) << 3 | self.rng.u8(..8));
        }
        code.extend(opcode.escape.iter().chain(&opcode.bytes));
        code.extend(self.rng.bool().then(|| self.rng.u8(..)));
        code.extend([self.number(), self.number()].map(u64::to_le_bytes).as_flattened());
        let mut decoder = Decoder::new(self.width.into(), &code, 0);
        let instruction = decoder.decode();
        if instruction.is_invalid() {
            return code;
        }
        let offsets = decoder.get_constant_offsets(&instruction);
        let is_branch = matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
        let immediate = if is_branch { self.rng.i64(-128..128) as u64 } else { self.number() };
        patch(&mut code, offsets.immediate_offset(), offsets.immediate_size(), immediate);
        code.truncate(instruction.len());
        code
    }

    /// Mostly one at an edge.
    fn number(&mut self) -> u64 {
        let width = self.pick(&[8, 16, 32, 64]);
        let edge = self.pick(&[0, mask(width), 1 << (width - 1), !mask(width - 1), width.into()]);
        match self.rng.u8(..8) {
            0 | 1 => edge,
            2 => edge.wrapping_add_signed(self.rng.i64(-2..=2)),
            3 => self.rng.u64(..70),
            4 => self.rng.u64(..) & !mask(width) | edge & mask(width),
            5 => self.rng.u64(..) >> self.rng.u32(..64),
            6 => u64::from_le_bytes([(); 8].map(|()| self.pick(&[0, 0, 1, 0x7f, 0x80, 0xff, 0xff]))),
            _ => self.rng.u64(..),
        }
    }

    /// Its numbers often repeat, so that comparisons can find them equal.
    fn state(&mut self, code: Vec<u8>, is_target: bool) -> State {
        let mut palette: Vec<u64> = (0..self.pick(&[1, 2, 4, 30, 30])).map(|_| self.number()).collect();
        if is_target {
            palette = vec![(CODE + 64) & mask(self.width), CODE - 64];
        }
        let mut words = [0; WORDS];
        let count = if self.width == 64 { 16 } else { 8 };
        words[..count].fill_with(|| self.pick(&palette) & mask(self.width));
        let instruction = self.decode(&code);
        let format = self.pick(&[Format::Single, Format::Double, Format::Extended]);
        if manual::is_floating(instruction.code()) && self.rng.u8(..4) != 0 {
            palette = (0..self.pick(&[2, 4, 30])).map(|_| floats::lane(&mut self.rng, format)).collect();
        }
        words[LANES..][..2 * count].fill_with(|| self.pick(&palette));
        words[UPPER_LANES..][..2 * count].fill_with(|| self.pick(&palette));
        let is_for_mmx = instruction.mnemonic() == Mnemonic::Emms
            || (0..2).any(|index| instruction.op_register(index).is_mm());
        floats::set_units(&mut self.rng, &mut words, is_for_mmx);
        if is_for_mmx {
            words[STACK..LANES].iter_mut().step_by(2).for_each(|word| *word = self.pick(&palette));
        }
        words[IP] = CODE;
        words[FLAGS] = self.rng.u64(..) & 0xcd5 | 0x202;
        let mut data: Vec<u8> = (0..DATA_SIZE / 8).flat_map(|_| self.pick(&palette).to_le_bytes()).collect();
        if let Some(start) = self.rng.bool().then(|| saved_state(&instruction, &words)).flatten() {
            data.chunks_mut(16).for_each(|chunk| chunk.copy_from_slice(&start.to_le_bytes()));
        }
        State { words, data, code }
    }

    /// A state in which the instruction mostly finds its operands in the data.
    pub fn state_for(&mut self, code: Vec<u8>) -> State {
        let mut decoder = Decoder::with_ip(self.width.into(), &code, CODE, 0);
        let instruction = decoder.decode();
        let offsets = decoder.get_constant_offsets(&instruction);
        let flow = instruction.flow_control();
        let is_indirect =
            matches!(flow, FlowControl::Return | FlowControl::IndirectBranch | FlowControl::IndirectCall);
        let mut state = self.state(code, is_indirect);
        if instruction.is_string_instruction() {
            state.words[1] = self.rng.u64(..5);
        }
        if matches!(instruction.mnemonic(), Mnemonic::Div | Mnemonic::Idiv) && self.rng.bool() {
            state.words[2] = self.pick(&[0, 1, mask(self.width)]);
        }
        let moves_extended_state = manual::moves_extended_state(instruction.code());
        if instruction.is_vsib() {
            let number = instruction.memory_index().number();
            let wide = instruction.is_vsib64();
            for lane in [LANES, LANES + 1, UPPER_LANES, UPPER_LANES + 1] {
                let [low, high] = [(); 2].map(|()| self.rng.i64(-8..8) as u64);
                state.words[lane + 2 * number] = if wide { low } else { high << 32 | low & mask(32) };
            }
        }
        for access in self.info.info(&instruction).used_memory().to_vec() {
            let misalignment = self.pick(&[0, 0, 0, 0, 0, 8, 4, 1]);
            let start = if moves_extended_state { DATA } else { DATA + 16 * self.rng.u64(8..24) };
            let target = if self.rng.u8(..30) == 0 { 256 } else { start + misalignment };
            let value = |register: Register, _, _| match register {
                Register::FS => Some(FS_BASE),
                Register::GS => Some(GS_BASE),
                _ if register.is_segment_register() || register.is_vector_register() => Some(0),
                _ => Some(
                    state.words.get(register.full_register().number())?
                        & mask(8 * register.size().min(8) as u8),
                ),
            };
            let shortfall = target.wrapping_sub(access.virtual_address(0, value).unwrap_or(target));
            if access.base().is_gpr() && access.base() != access.index() {
                let base = &mut state.words[access.base().full_register().number()];
                *base = base.wrapping_add(shortfall) & mask(self.width);
            } else {
                let origin = if instruction.is_ip_rel_memory_operand() { instruction.next_ip() } else { 0 };
                let displacement = access.displacement().wrapping_sub(origin).wrapping_add(shortfall);
                patch(
                    &mut state.code,
                    offsets.displacement_offset(),
                    offsets.displacement_size(),
                    displacement,
                );
            }
        }
        if moves_extended_state {
            self.prepare_extended_state(&mut state);
        }
        state
    }

    /// Asks for the state of SSE and AVX, and puts a valid header for it in the data.
    fn prepare_extended_state(&mut self, state: &mut State) {
        (state.words[0], state.words[2]) = (6, 0);
        // A processor need not save registers that hold only zeros.
        for first in [LANES, UPPER_LANES] {
            state.words[first] |= 1;
        }
        let header = [self.rng.u64(..4) << 1, self.pick(&[0, 1 << 63 | 6]), 0, 0, 0, 0, 0, 0];
        state.data[512..576].copy_from_slice(header.map(u64::to_le_bytes).as_flattened());
        state.data[24..28].copy_from_slice(&self.rng.u32(..1 << 16).to_le_bytes());
    }

    /// Whether an instruction accesses only the data, and leaves it so for the next.
    pub fn suits_sequences(&mut self, code: &[u8]) -> bool {
        let instruction = self.decode(code);
        let info = self.info.info(&instruction);
        let is_pointer =
            |register: Register| register.is_gpr() && POINTERS.contains(&register.full_register().number());
        let spoils_pointer = (0..instruction.op_count()).any(|index| {
            is_pointer(instruction.op_register(index)) && info.op_access(index) != OpAccess::Read
        });
        let stays_in_data = info.used_memory().iter().all(|access| {
            let is_near = (access.displacement() as i32).unsigned_abs() < 128;
            is_pointer(access.base()) && access.index() == Register::None && is_near
        });
        instruction.len() == code.len() && !spoils_pointer && stays_in_data
    }

    pub fn state_for_sequence(&mut self, code: Vec<u8>) -> State {
        let mut state = self.state(code, false);
        for pointer in POINTERS {
            state.words[pointer] = DATA + 16 * self.rng.u64(30..34);
        }
        state
    }
}

/// Sixteen bytes that an instruction can load into x87, wherever it starts.
fn saved_state(instruction: &Instruction, words: &[u64; WORDS]) -> Option<u128> {
    let (control, status, tags) =
        (words[X87] & 0xffff, words[X87] >> 16 & 0xffff ^ words[0] & 0x3800, words[1] & 0xffff);
    let [low, high] = match instruction.mnemonic() {
        Mnemonic::Fldenv | Mnemonic::Frstor => [status << 32 | control, tags],
        Mnemonic::Fldcw | Mnemonic::Fxrstor | Mnemonic::Fxrstor64 => {
            [tags << 32 | status << 16 | control, words[MXCSR]]
        }
        Mnemonic::Ldmxcsr | Mnemonic::Vldmxcsr => [words[0] & 0xffff, 0],
        _ => return None,
    };
    Some(u128::from(high) << 64 | u128::from(low))
}

fn patch(code: &mut [u8], offset: usize, size: usize, number: u64) {
    code[offset..][..size].copy_from_slice(&number.to_le_bytes()[..size]);
}
