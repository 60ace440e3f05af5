//! Signals, as far as it takes to tell whether one kills the process.

use std::collections::BTreeMap;
use std::sync::Arc;

use surely_ir::BinaryOp;
use surely_machine::{Stop, Value};

use super::{Errno, Failure, Reply, SUCCESS};
use crate::linux::Ending;
use crate::task::{Task, unsupported};

pub(crate) const ILL: i32 = 4;
pub(crate) const TRAP: i32 = 5;
pub(crate) const FPE: i32 = 8;
const KILL: i32 = 9;
pub(crate) const SEGV: i32 = 11;
const STOP: i32 = 19;
const LAST: i32 = 64;
/// `CHLD`, `CONT`, `URG` and `WINCH`.
const HARMLESS: [i32; 4] = [17, 18, 23, 28];
const SET_SIZE: u64 = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Signals {
    /// The words of each `struct sigaction` that was set. The first is the handler.
    actions: BTreeMap<i32, Vec<Value>>,
    blocked: u64,
}

#[derive(PartialEq)]
enum Disposition {
    Default,
    Ignore,
    Handle,
}

const fn bit(signal: i32) -> u64 {
    1 << (signal - 1)
}

impl Signals {
    fn disposition(&self, signal: i32) -> Disposition {
        match self.actions.get(&signal).map(|action| action[0]) {
            None | Some(Value::Number(0)) => Disposition::Default,
            Some(Value::Number(1)) => Disposition::Ignore,
            Some(_) => Disposition::Handle,
        }
    }
}

impl Task<'_, '_> {
    /// Delivers a signal for a fault, which can be neither ignored nor blocked.
    pub fn force_signal(&self, signal: i32) -> Result<Ending, Stop> {
        let signals = &self.process.shape.signals;
        match signals.disposition(signal) {
            Disposition::Handle if signals.blocked & bit(signal) == 0 => {
                unsupported(format_args!("running the handler of signal {signal}"))
            }
            _ => Ok(Ending::Killed),
        }
    }

    pub(super) fn kill(&mut self, targets: &[Value], signal: Value) -> Reply {
        for &target in targets {
            let is_own = self.world.binary(
                BinaryOp::Equal,
                32,
                self.world.extract(target, 0, 32),
                self.process_id("pid"),
            );
            if !self.machine.decide(self.engine, is_own)? {
                return unsupported("signalling another process");
            }
        }
        let signal = match self.int(signal)? {
            0 => return SUCCESS,
            signal @ 1..=LAST => signal,
            _ => return Err(Errno::Invalid.into()),
        };
        let signals = &self.process.shape.signals;
        match signals.disposition(signal) {
            _ if signals.blocked & bit(signal) != 0 => unsupported("raising a blocked signal"),
            Disposition::Handle => unsupported(format_args!("running the handler of signal {signal}")),
            Disposition::Ignore => SUCCESS,
            Disposition::Default if HARMLESS.contains(&signal) => SUCCESS,
            Disposition::Default if (STOP..STOP + 4).contains(&signal) => unsupported("stopping the process"),
            Disposition::Default => Err(Failure::Ends(Ending::Killed)),
        }
    }

    pub(super) fn sigaction(&mut self, signal: Value, new: Value, old: Value, set_size: Value) -> Reply {
        let (signal, word, changes) = (self.int(signal)?, self.world.word(), !self.is_null(new)?);
        if self.number(set_size)? != SET_SIZE
            || !(1..=LAST).contains(&signal)
            || changes && [KILL, STOP].contains(&signal)
        {
            return Err(Errno::Invalid.into());
        }
        let words = 3 + SET_SIZE / u64::from(word);
        let action = (0..words)
            .filter(|_| changes)
            .map(|index| self.load_word(new, index))
            .collect::<Result<Vec<Value>, Stop>>()?;
        if !self.is_null(old)? {
            let before = self.process.shape.signals.actions.get(&signal).cloned();
            let before = before.unwrap_or_else(|| vec![Value::Number(0); words as usize]);
            self.write_fields(old, &before.into_iter().map(|value| (value, word)).collect::<Vec<_>>())?;
        }
        if changes {
            Arc::make_mut(&mut self.process.shape.signals).actions.insert(signal, action);
        }
        SUCCESS
    }

    pub(super) fn sigprocmask(&mut self, how: Value, new: Value, old: Value, set_size: Value) -> Reply {
        if self.number(set_size)? != SET_SIZE {
            return Err(Errno::Invalid.into());
        }
        let before = self.process.shape.signals.blocked;
        let mut blocked = before;
        if !self.is_null(new)? {
            let set = self.machine.load(self.engine, new, SET_SIZE as u8)?;
            let set = self.machine.number(self.engine, set, 64)? & !(bit(KILL) | bit(STOP));
            blocked = match self.int(how)? {
                0 => before | set,
                1 => before & !set,
                2 => set,
                _ => return Err(Errno::Invalid.into()),
            };
        }
        if !self.is_null(old)? {
            self.write_fields(old, &[(Value::Number(before), SET_SIZE as u8)])?;
        }
        Arc::make_mut(&mut self.process.shape.signals).blocked = blocked;
        SUCCESS
    }
}
