//! Runs cases as lifted blocks.

use std::collections::BTreeMap;

use surely_ir::{Fault, Mode, Processor, mask};

use crate::interpret::{Bits, Interpreter, Memory, Stop, known};
use crate::target::*;

const MAX_BLOCKS: usize = 40;

/// What qemu should report.
pub struct Prediction {
    pub end: End,
    /// By word, the bits of the state that it can be held to.
    pub compared: Vec<u64>,
    /// Whether it ends between blocks. Otherwise only the signal and its address are known.
    pub is_exact: bool,
    /// The sizes of the accesses that were not aligned, or-ed.
    pub misaligned_sizes: u8,
}

/// The code and then the data, as a run changes them.
struct Contents {
    bytes: Vec<Bits>,
    /// Offsets, some of them more than once.
    written: Vec<usize>,
    misaligned_sizes: u8,
}

impl Memory for Contents {
    fn bytes(&mut self, address: u64, count: u8, is_written: bool) -> Option<&mut [Bits]> {
        let first = if is_written { DATA.start } else { CODE.start };
        if !(first..=DATA.end - u64::from(count)).contains(&address) {
            return None;
        }
        let offsets = offset(address)..offset(address) + usize::from(count);
        self.written.extend(offsets.clone().filter(|_| is_written));
        self.misaligned_sizes |= if address.is_multiple_of(count.into()) { 0 } else { count };
        Some(&mut self.bytes[offsets])
    }
}

fn offset(address: u64) -> usize {
    (address - CODE.start) as usize
}

pub struct Machine<'a> {
    pub processor: &'a dyn Processor,
    /// The word of a state that is the program counter.
    pc: usize,
    /// By slot.
    pieces: Vec<Vec<Piece>>,
    /// What the code and the data hold between cases, but for the last case's code.
    pristine: Vec<u8>,
    contents: Contents,
}

impl<'a> Machine<'a> {
    pub fn new(target: &Target, processor: &'a dyn Processor, memory: &[u8]) -> Self {
        let registers = processor.registers().iter().enumerate();
        let bytes = memory.iter().map(|byte| known((*byte).into())).collect();
        Self {
            processor,
            pc: target.pc,
            pieces: registers.map(|(slot, register)| (target.pieces)(&register.name, slot)).collect(),
            pristine: memory.to_vec(),
            contents: Contents { bytes, written: Vec::new(), misaligned_sizes: 0 },
        }
    }

    /// Runs a case, ending blocks at the addresses for which `splits` holds.
    pub fn run(&mut self, case: &Case, splits: impl Fn(u64) -> bool) -> Result<Prediction, Stop> {
        self.pristine[offset(START)..][..CODE_SIZE].copy_from_slice(&case.code);
        for offset in self.contents.written.drain(..).chain(offset(START)..offset(START) + CODE_SIZE) {
            self.contents.bytes[offset] = known(self.pristine[offset].into());
        }
        self.contents.misaligned_sizes = 0;
        let bits = |piece: &Piece| (case.state[piece.word] >> piece.low & mask(piece.width)) << piece.at;
        let mut interpreter = Interpreter::new(self.processor, case.state[self.pc], |slot, register| {
            match &self.pieces[slot][..] {
                [] => register.initial,
                pieces => pieces.iter().map(bits).fold(0, |value, bits| value | bits),
            }
        });
        for _ in 0..MAX_BLOCKS {
            let (start, mode) = (interpreter.pc, self.processor.mode_register());
            let mode = Mode(mode.map_or(0, |slot| interpreter.register(slot.0.into()).value as u32));
            let is_aligned = start.is_multiple_of(self.processor.code_alignment(mode));
            if !is_aligned || DATA.contains(&start) || !RESERVED.contains(&start) {
                break;
            }
            let (signal, is_exact) = if CODE.contains(&start) {
                let code = &self.pristine[offset(start)..offset(CODE.end)];
                let block = self.processor.lift(code, mode, &|distance| splits(start + distance));
                match interpreter.run_block(&block, &mut self.contents) {
                    Ok(()) => continue,
                    Err(Stop::Trap(fault)) => (signal(fault), true),
                    Err(Stop::Fault(fault)) => (signal(fault), false),
                    Err(stop) => return Err(stop),
                }
            } else {
                (SIGSEGV, true)
            };
            let (state, compared) = self.state(&mut interpreter, case.state.len(), is_exact);
            let end = End { signal, state, changed_words: self.changed_words().ok_or(Stop::Unknown)? };
            return Ok(Prediction {
                end,
                compared,
                is_exact,
                misaligned_sizes: self.contents.misaligned_sizes,
            });
        }
        Err(Stop::Unknown)
    }

    /// The words of the state, and which of their bits are known.
    fn state(&self, interpreter: &mut Interpreter, words: usize, is_exact: bool) -> (Vec<u64>, Vec<u64>) {
        let (mut state, mut compared) = (vec![0; words], vec![0; words]);
        for (slot, pieces) in self.pieces.iter().enumerate().filter(|_| is_exact) {
            for &Piece { word, low, width, at } in pieces {
                let bits = interpreter.register(slot);
                state[word] |= (bits.value >> at & mask(width)) << low;
                compared[word] |= (!bits.drawn >> at & mask(width)) << low;
            }
        }
        (state[self.pc], compared[self.pc]) = (interpreter.pc, u64::MAX);
        (state, compared)
    }

    /// None if a draw was stored.
    fn changed_words(&self) -> Option<BTreeMap<u64, u64>> {
        let Contents { bytes, written, .. } = &self.contents;
        let is_changed = |at: &&usize| bytes[**at].value != self.pristine[**at].into();
        let word = |first: usize| bytes[first..][..8].iter().rfold(0, |high, low| high << 8 | low.value);
        let words =
            written.iter().filter(is_changed).map(|at| (CODE.start + (at & !7) as u64, word(at & !7)));
        written.iter().all(|at| bytes[*at].drawn == 0).then(|| words.collect())
    }
}

fn signal(fault: Fault) -> u64 {
    match fault {
        Fault::Protection => SIGBUS,
        Fault::Illegal => SIGILL,
        Fault::Breakpoint => SIGTRAP,
        Fault::Division => panic!("division never faults on these architectures"),
    }
}
