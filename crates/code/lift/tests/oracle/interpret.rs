//! Runs lifted code from a state of the harness.

use std::ops::Range;

use surely_ir::{Block, Fault, Mode, Processor, mask};

use crate::interpreter::{Bits, Interpreter, Memory, Stop, known, moved};
use crate::native::*;

const MAX_BLOCKS: usize = 200;
/// Linux never maps these.
const NULL_PAGE: Range<u64> = 0..4096;
const FLAG_POSITIONS: [(&str, u8); 7] =
    [("cf", 0), ("pf", 2), ("af", 4), ("zf", 6), ("sf", 7), ("df", 10), ("of", 11)];

/// What the processor should report.
pub enum Outcome {
    /// The run came to a breakpoint. Holds the words of a state, and its data.
    Finished(Box<[Bits; WORDS]>, Vec<Bits>),
    Signal {
        signal: u64,
        address: u64,
    },
    Unsupported,
    /// It left the memory that we know, called the kernel, ran on and on, or went by a draw.
    Unknown,
}

/// Bytes at [`DATA`].
struct Data {
    bytes: Vec<Bits>,
    has_met_null: bool,
    /// What a masked load reads when it has nothing else to read.
    code: [Bits; 8],
}

impl Data {
    fn new(bytes: impl Iterator<Item = u8>) -> Self {
        Self {
            bytes: bytes.map(|byte| known(byte.into())).collect(),
            has_met_null: false,
            code: [Bits { value: 0, drawn: 0xff }; 8],
        }
    }
}

impl Memory for Data {
    fn bytes(&mut self, address: u64, count: u8, is_written: bool) -> Option<&mut [Bits]> {
        self.has_met_null = NULL_PAGE.contains(&address);
        if !is_written && (CODE..CODE + CODE_SIZE as u64).contains(&address) {
            return Some(&mut self.code[..count.into()]);
        }
        self.bytes.get_mut(address.wrapping_sub(DATA) as usize..)?.get_mut(..count.into())
    }
}

/// The floating-point state goes in and out as it does in the harness, through the area of `fxsave`.
pub struct Machine {
    pub processor: Box<dyn Processor>,
    restore: Block,
    save: Block,
}

/// The word of a state that holds a general register, a flag or an upper lane, and the lowest of its bits there.
fn home(name: &str, slot: usize) -> Option<(usize, u8)> {
    if let Some((number, lane)) = name.strip_prefix("ymm").and_then(|rest| rest.split_once('.')) {
        return Some((UPPER_LANES + 2 * number.parse::<usize>().unwrap() + usize::from(lane == "3"), 0));
    }
    let flag = FLAG_POSITIONS.iter().find(|flag| flag.0 == name).map(|flag| (FLAGS, flag.1));
    flag.or(name.starts_with(['r', 'e']).then_some((slot, 0)))
}

impl Machine {
    pub fn new(processor: Box<dyn Processor>) -> Self {
        let [restore, save] = [0x0c, 0x04].map(|modrm| {
            let code = [[0x0f, 0xae, modrm, 0x25], (DATA as u32).to_le_bytes()];
            processor.lift(code.as_flattened(), Mode(0), &|_| true)
        });
        Self { processor, restore, save }
    }

    /// Runs a state's code, ending blocks at the addresses for which `splits` holds.
    pub fn run(&self, state: &State, splits: impl Fn(u64) -> bool) -> Outcome {
        let mut cpu = Interpreter::new(&*self.processor, CODE, |slot, register| {
            match (&*register.name, home(&register.name, slot)) {
                (_, Some((word, low))) => state.words[word] >> low & mask(register.width),
                ("fs_offset", _) => FS_BASE,
                ("gs_offset", _) => GS_BASE,
                _ => register.initial,
            }
        });
        let mut area = Data::new(state.words[AREA..UPPER_LANES].iter().flat_map(|word| word.to_le_bytes()));
        assert!(cpu.run_block(&self.restore, &mut area).is_ok(), "the generator made an unusual state");
        cpu.pc = CODE;
        let (mut data, mut page) = (Data::new(state.data.iter().copied()), [INT3; 3 * CODE_SIZE]);
        page[CODE_SIZE..][..state.code.len()].copy_from_slice(&state.code);
        for _ in 0..MAX_BLOCKS {
            let start = cpu.pc;
            let offset = start.wrapping_sub(CODE - CODE_SIZE as u64) as usize;
            let Some(code) = page.get(offset..).filter(|code| code.len() > 16) else { break };
            let block = self.processor.lift(code, Mode(0), &|distance| splits(start + distance));
            let signal = match cpu.run_block(&block, &mut data) {
                Ok(()) => continue,
                Err(Stop::Trap(Fault::Breakpoint)) => {
                    return Outcome::Finished(
                        self.words(cpu, area, start + u64::from(block.length)),
                        data.bytes,
                    );
                }
                Err(Stop::Trap(fault) | Stop::Fault(fault)) => signal(fault),
                Err(Stop::Access) if data.has_met_null => SIGSEGV,
                Err(Stop::Access | Stop::Unknown) => break,
                Err(Stop::Unsupported) => return Outcome::Unsupported,
            };
            return Outcome::Signal { signal, address: cpu.pc };
        }
        Outcome::Unknown
    }

    fn words(&self, mut cpu: Interpreter, mut area: Data, address: u64) -> Box<[Bits; WORDS]> {
        let mut words = Box::new([Bits::default(); WORDS]);
        for (slot, register) in self.processor.registers().iter().enumerate() {
            let bits = cpu.register(slot);
            if let Some((word, low)) = home(&register.name, slot) {
                words[word] = moved(words[word], bits, |word, bits| word | bits << low);
            }
        }
        assert!(cpu.run_block(&self.save, &mut area).is_ok());
        for (word, bytes) in words[AREA..UPPER_LANES].iter_mut().zip(area.bytes.chunks(8)) {
            *word = bytes.iter().rfold(known(0), |high, low| moved(high, *low, |high, low| high << 8 | low));
        }
        words[FLAGS].drawn |= !FLAG_POSITIONS.iter().map(|flag| 1 << flag.1).sum::<u64>();
        (words[IP], words[SIGNAL]) = (known(address), known(SIGTRAP));
        words
    }
}

fn signal(fault: Fault) -> u64 {
    match fault {
        Fault::Division => SIGFPE,
        Fault::Protection => SIGSEGV,
        Fault::Illegal => SIGILL,
        Fault::Breakpoint => SIGTRAP,
    }
}
