//! Signals, as far as it takes to tell whether one kills the process.

use std::collections::BTreeMap;
use std::sync::Arc;

use surely_ir::{BinaryOp, mask};
use surely_machine::{Stop, Value};

use super::{Errno, Failure, Reply, SUCCESS, after_effect, require};
use crate::events::Ending;
use crate::host::{Fact, Inheritance};
use crate::reliance::Reliance;
use crate::task::{Task, unsupported};

pub(crate) const ILL: i32 = 4;
pub(crate) const TRAP: i32 = 5;
pub(crate) const BUS: i32 = 7;
pub(crate) const FPE: i32 = 8;
const KILL: i32 = 9;
pub(crate) const SEGV: i32 = 11;
pub(super) const PIPE: i32 = 13;
pub(super) const ALARM: i32 = 14;
const CONT: i32 = 18;
const STOP: i32 = 19;
const LAST: i32 = 64;
/// `CHLD`, `CONT`, `URG` and `WINCH`.
const HARMLESS: [i32; 4] = [17, CONT, 23, 28];
pub(super) const SET_SIZE: u64 = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Signals {
    /// The words of each `struct sigaction` that was set. The first is the handler.
    actions: BTreeMap<i32, Vec<Value>>,
    /// Ignored from the start, unless they have an action.
    inherited: u64,
    blocked: u64,
    /// Raised while they were blocked.
    pending: u64,
    /// The address, the flags and the size of the stack for handlers, if there is one.
    stack: Option<[Value; 3]>,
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

const UNBLOCKABLE: u64 = bit(KILL) | bit(STOP);
/// `STOP`, `TSTP`, `TTIN` and `TTOU`.
const STOPPING: u64 = 0b1111 * bit(STOP);

impl Signals {
    pub fn inheriting(from: &Inheritance) -> Self {
        Self { inherited: from.ignored_signals, blocked: from.blocked_signals, ..Self::default() }
    }

    fn is_inherited(&self, signal: i32) -> bool {
        self.inherited & bit(signal) != 0 && !self.actions.contains_key(&signal)
    }

    pub(super) fn has_pending(&self) -> bool {
        self.pending != 0
    }

    /// Returns if the process survives the signal and is none the wiser.
    fn deliver(&self, signal: i32) -> Result<(), Failure> {
        match self.disposition(signal) {
            Disposition::Handle => unsupported(format_args!("running the handler of signal {signal}")),
            Disposition::Ignore => Ok(()),
            Disposition::Default if HARMLESS.contains(&signal) => Ok(()),
            Disposition::Default if bit(signal) & STOPPING != 0 => unsupported("stopping the process"),
            Disposition::Default => Err(Failure::Ends(Ending::Killed(signal))),
        }
    }

    fn disposition(&self, signal: i32) -> Disposition {
        match self.actions.get(&signal).map(|action| action[0]) {
            None if self.is_inherited(signal) => Disposition::Ignore,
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
        self.rely_on(Reliance::Host(Fact::BlockedSignals));
        match signals.disposition(signal) {
            Disposition::Handle if signals.blocked & bit(signal) == 0 => {
                unsupported(format_args!("running the handler of signal {signal}"))
            }
            _ => Ok(Ending::Killed(signal)),
        }
    }

    /// Gives a signal a handler unless it has one, on behalf of code that is not run. `rest` fills its action.
    pub fn install_handler(&mut self, signal: i32, handler: Value, rest: impl Fn(u64) -> Value) {
        let words = self.dialect().words_before_mask() + SET_SIZE / u64::from(self.world.word());
        let signals = Arc::make_mut(&mut self.process.shape.signals);
        if signals.disposition(signal) != Disposition::Handle {
            signals.actions.insert(signal, [handler].into_iter().chain((1..words).map(rest)).collect());
        }
    }

    /// Whether a signal is still ignored as it was at the start, which the answer then lists.
    fn note_inherited(&self, signal: i32) -> bool {
        let signals = &self.process.shape.signals;
        if !signals.actions.contains_key(&signal) {
            self.rely_on(Reliance::Host(Fact::Disposition(signal)));
        }
        signals.is_inherited(signal)
    }

    /// Sends the process a signal.
    pub(super) fn raise(&mut self, signal: i32) -> Result<(), Failure> {
        self.note_inherited(signal);
        self.rely_on(Reliance::Host(Fact::BlockedSignals));
        let signals = Arc::make_mut(&mut self.process.shape.signals);
        if signals.blocked & bit(signal) == 0 {
            signals.deliver(signal)?;
        } else {
            signals.pending |= bit(signal);
        }
        // Stopping and going on cancel each other.
        if signal == CONT {
            signals.pending &= !STOPPING;
        } else if bit(signal) & STOPPING != 0 {
            signals.pending &= !bit(CONT);
        }
        Ok(())
    }

    /// The same outside a system call.
    pub(super) fn receive(&mut self, signal: i32) -> Result<Option<Ending>, Stop> {
        match self.raise(signal) {
            Ok(()) | Err(Failure::Errno(_)) => Ok(None),
            Err(Failure::Ends(ending)) => Ok(Some(ending)),
            Err(Failure::Stop(stop)) => Err(stop),
        }
    }

    /// Waits with another mask. Only a handler ends the wait, so the old mask never comes back.
    pub(super) fn sigsuspend(&mut self, set: Value, set_size: Value) -> Reply {
        const REPLACE: Value = Value::Number(2);
        require(!self.is_null(set)?, Errno::BadAddress)?;
        self.sigprocmask(REPLACE, set, Value::Number(0), set_size)?;
        self.pause()
    }

    pub(super) fn kill(&mut self, targets: &[Value], signal: Value) -> Reply {
        for &target in targets {
            if !self.is_own_id(target)? {
                return unsupported("signalling another process");
            }
        }
        match self.int(signal)? {
            0 => {}
            signal @ 1..=LAST => self.raise(signal)?,
            _ => return Err(Errno::Invalid.into()),
        }
        SUCCESS
    }

    pub(super) fn sigaction(&mut self, signal: Value, new: Value, old: Value, set_size: Value) -> Reply {
        let (signal, word, changes) = (self.int(signal)?, self.world.word(), !self.is_null(new)?);
        require(self.number(set_size)? == SET_SIZE, Errno::Invalid)?;
        let mask_at = self.dialect().words_before_mask();
        let words = mask_at + SET_SIZE / u64::from(word);
        let mut action = (0..words)
            .filter(|_| changes)
            .map(|index| self.load_word(new, index))
            .collect::<Result<Vec<Value>, Stop>>()?;
        require(
            (1..=LAST).contains(&signal) && !(changes && [KILL, STOP].contains(&signal)),
            Errno::Invalid,
        )?;
        if changes {
            // A handler that is one of these two in some runs only must not pass for a function.
            for special in [0, 1].map(Value::Number) {
                if self.compare(action[0], BinaryOp::Equal, special)? {
                    action[0] = special;
                }
            }
            let width = self.world.width;
            for (index, kept) in [(1, self.dialect().action_flags()), (mask_at as usize, !UNBLOCKABLE)] {
                action[index] =
                    self.world.binary(BinaryOp::And, width, action[index], Value::Number(kept & mask(width)));
            }
        }
        if !self.is_null(old)? {
            let before = self.process.shape.signals.actions.get(&signal).cloned();
            let before = before.unwrap_or_else(|| {
                let mut first = vec![Value::Number(0); words as usize];
                first[0] = self.note_inherited(signal).into();
                first
            });
            let fields: Vec<_> = before.into_iter().map(|value| (value, word)).collect();
            after_effect(self.write_fields(old, &fields))?;
        }
        if changes {
            let signals = Arc::make_mut(&mut self.process.shape.signals);
            signals.actions.insert(signal, action);
            if signals.deliver(signal).is_ok() {
                signals.pending &= !bit(signal);
            }
        }
        SUCCESS
    }

    pub(super) fn sigprocmask(&mut self, how: Value, new: Value, old: Value, set_size: Value) -> Reply {
        if self.number(set_size)? != SET_SIZE {
            return Err(Errno::Invalid.into());
        }
        self.change_mask(how, new, old, SET_SIZE as u8)
    }

    /// Changes which signals are blocked, among those that a set of `size` bytes holds.
    pub(super) fn change_mask(&mut self, how: Value, new: Value, old: Value, size: u8) -> Reply {
        let (before, held) = (self.process.shape.signals.blocked, mask(8 * size));
        let mut blocked = before;
        if !self.is_null(new)? {
            let set = self.machine.load(self.engine, new, size)?;
            let set = self.machine.number(self.engine, set, 64)? & !UNBLOCKABLE;
            blocked = match self.int(how)? {
                0 => before | set,
                1 => before & !set,
                2 => before & !held | set,
                _ => return Err(Errno::Invalid.into()),
            };
        }
        let signals = &self.process.shape.signals;
        let due = (1..=LAST).filter(|&signal| signals.pending & !blocked & bit(signal) != 0);
        let mut effects = due.filter_map(|signal| signals.deliver(signal).err());
        match (effects.next(), effects.next()) {
            (None, _) => {}
            (Some(effect), None) => return Err(effect),
            // Their order depends on how each was sent.
            (Some(_), Some(_)) => return unsupported("taking several signals at once"),
        }
        if !self.is_null(old)? {
            self.rely_on(Reliance::Host(Fact::BlockedSignals));
            after_effect(self.write_fields(old, &[(Value::Number(before & held), size)]))?;
        }
        let signals = Arc::make_mut(&mut self.process.shape.signals);
        (signals.blocked, signals.pending) = (blocked, signals.pending & blocked);
        SUCCESS
    }

    pub(super) fn sigpending(&mut self, set: Value, set_size: Value) -> Reply {
        let size @ ..=SET_SIZE = self.number(set_size)? else { return Err(Errno::Invalid.into()) };
        self.write_bytes(set, &self.process.shape.signals.pending.to_le_bytes()[..size as usize])?;
        SUCCESS
    }

    pub(super) fn sigaltstack(&mut self, new: Value, old: Value) -> Reply {
        const ON_STACK: i32 = 1;
        const DISABLE: i32 = 2;
        const DISARMS: i32 = i32::MIN;
        let (before, word) = (self.process.shape.signals.stack, self.world.word());
        if let Some([address, _, size]) = before {
            let pointer = self.machine.get(self.linux.registers.stack_pointer);
            let height = self.world.binary(BinaryOp::Subtract, self.world.width, pointer, address);
            if height.as_number().is_some() && self.compare(height, BinaryOp::LessOrEqual, size)? {
                return unsupported("running on the stack for handlers");
            }
        }
        let mut stack = before;
        if !self.is_null(new)? {
            let (address, flags, size) =
                (self.load_word(new, 0)?, self.load_word(new, 1)?, self.load_word(new, 2)?);
            let (flags, least) = (self.int(flags)?, Value::Number(self.dialect().least_signal_stack()));
            stack = match flags & !DISARMS {
                DISABLE => Some([0, (flags as u32).into(), 0].map(Value::Number)),
                0 | ON_STACK => {
                    require(self.compare(least, BinaryOp::LessOrEqual, size)?, Errno::NoMemory)?;
                    Some([address, Value::Number(((flags & DISARMS) as u32).into()), size])
                }
                _ => return Err(Errno::Invalid.into()),
            };
        }
        if !self.is_null(old)? {
            let fields = before.unwrap_or([0, DISABLE as u64, 0].map(Value::Number));
            after_effect(self.write_fields(old, &fields.map(|field| (field, word))))?;
        }
        Arc::make_mut(&mut self.process.shape.signals).stack = stack;
        SUCCESS
    }
}
