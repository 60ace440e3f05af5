//! A machine's registers, its position in the code, and its call stack.

use std::ops::Deref;

use surely_ir::{Slot, Transfer};

use crate::concurrency::Unordered;
use crate::context::code::BlockId;
use crate::{Address, Base, Usage, Value, World};

/// Calls beyond this depth are not tracked. The call stack only guides merging and reports.
const MOST_CALLS: usize = 1 << 12;
/// Compiled code that makes more calls than this may have to stop for room.
const SPARE_CALLS: usize = 16;
/// A jump of fewer bytes is taken to stay within its function.
const SHORT_JUMP: u64 = 128;
/// The registers that compilers keep a frame's address in.
const FRAME_POINTERS: [&str; 5] = ["rbp", "ebp", "x29", "s0", "r11"];

/// The offsets that the stack pointer and the frame pointer have from their base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct FrameOffsets {
    pub stack: u64,
    pub frame: u64,
}

/// The registers that hold the [`FrameOffsets`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct FrameSlots(pub [Slot; 2]);

impl FrameSlots {
    pub fn new(world: &World) -> Self {
        let stack = world.processor.stack_pointer();
        Self([stack, FRAME_POINTERS.iter().find_map(|name| world.processor.register(name)).unwrap_or(stack)])
    }

    #[inline(always)]
    pub fn read(self, registers: &[Value; Slot::COUNT]) -> FrameOffsets {
        let offset = |slot: Slot| match registers[usize::from(slot.0)] {
            Value::Number(offset) | Value::Pointer(_, offset) => offset,
            _ => 0,
        };
        FrameOffsets { stack: offset(self.0[0]), frame: offset(self.0[1]) }
    }
}

/// A call that has not returned.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// Where it went.
    pub callee: Address,
    /// Where it should come back to.
    pub return_to: Address,
    /// Where the stack was. It does not keep paths from merging.
    pub offsets: FrameOffsets,
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        (self.callee, self.return_to) == (other.callee, other.return_to)
    }
}

/// The calls that have not returned, outermost first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CallStack(
    /// Below them is one that nothing returns to or unwinds, so that compiled code always finds an innermost.
    Vec<Call>,
);

impl Default for CallStack {
    fn default() -> Self {
        let nowhere = Address { base: Base(u32::MAX), offset: 0 };
        Self(vec![Call {
            callee: nowhere,
            return_to: nowhere,
            offsets: FrameOffsets { stack: u64::MAX, frame: 0 },
        }])
    }
}

impl Deref for CallStack {
    type Target = [Call];

    #[inline(always)]
    fn deref(&self) -> &[Call] {
        &self.0[1..]
    }
}

impl CallStack {
    #[inline(always)]
    fn push(&mut self, call: Call) {
        self.0.push(call);
    }

    #[inline(always)]
    fn truncate(&mut self, depth: usize) {
        self.0.truncate(1 + depth);
    }

    /// For compiled code: the address of the bottom, the depth, and the greatest depth that there is room for.
    #[inline(always)]
    pub fn lend(&mut self) -> (usize, usize, usize) {
        self.0.reserve(SPARE_CALLS);
        (self.0.as_mut_ptr().expose_provenance(), self.len(), MOST_CALLS.min(self.0.capacity() - 1))
    }

    /// # Safety
    /// Since the stack was [lent](Self::lend), calls have been written up to this depth, which there was room for.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub unsafe fn set_depth(&mut self, depth: usize) {
        // SAFETY: The caller has promised that.
        unsafe { self.0.set_len(1 + depth) };
    }
}

/// Whether a jump from a block that ends at `end` is taken to stay within its function.
#[inline(always)]
pub(crate) fn is_short_jump(end: Address, target: Address) -> bool {
    target.base == end.base && target.offset.abs_diff(end.offset) < SHORT_JUMP
}

/// How far into the block at the program counter the machine is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cursor {
    /// It has not looked at the block.
    Arrived,
    /// The block's hook has been dealt with.
    PastHook,
    /// The operation at this index is next or, past the last, the exit.
    Within(BlockId, usize),
}

/// Everything about a machine that a fork copies as it is.
#[derive(Clone, Debug)]
pub(crate) struct Cpu {
    pub frame: [Value; Slot::COUNT],
    pub pc: Address,
    pub cursor: Cursor,
    /// The block whose deferred operations would bring the flags up to date.
    pub stale_flags: Option<BlockId>,
    pub calls: CallStack,
    pub frame_slots: FrameSlots,
    /// The step at which it has looked into the cache of classes, if the branch on that is still to come.
    pub missed_type_cache: Option<u64>,
    pub came_by: Transfer,
    pub last_return: Address,
    /// The end and the target of the last transfer that was interpreted.
    pub last_transfer: [Address; 2],
    pub in_library: bool,
    pub steps: u64,
    pub draws: u64,
    /// The operation that forked last, and how often it has.
    pub forks: ((u64, Cursor), u32),
    pub is_wild: bool,
    pub has_strict_blocks: bool,
    pub block_fault: Option<(Base, Usage)>,
    pub last_access: Option<(Value, Usage)>,
    pub last_length: u8,
    pub moved_block: Option<[Base; 2]>,
    /// The call that the fences are for: its place among the calls, and where it returns to.
    pub fenced_call: Option<(usize, Address)>,
    /// Whether a fence that releases has come since the last access.
    pub is_fenced: bool,
    pub unordered: Unordered,
}

impl Cpu {
    pub fn new(world: &World, pc: Address) -> Self {
        let mut frame = [Value::Number(0); Slot::COUNT];
        for (slot, register) in frame.iter_mut().zip(world.processor.registers()) {
            *slot = Value::Number(register.initial);
        }
        Self {
            frame,
            pc,
            cursor: Cursor::Arrived,
            stale_flags: None,
            calls: CallStack::default(),
            frame_slots: FrameSlots::new(world),
            missed_type_cache: None,
            came_by: Transfer::Jump,
            last_return: pc,
            last_transfer: [pc; 2],
            in_library: false,
            steps: 0,
            draws: 0,
            forks: ((0, Cursor::Arrived), 0),
            is_wild: false,
            has_strict_blocks: false,
            block_fault: None,
            last_access: None,
            last_length: 0,
            moved_block: None,
            fenced_call: None,
            is_fenced: false,
            unordered: Unordered::default(),
        }
    }

    /// Goes to `target`, from a block or a hook that ends at `end`.
    #[inline(always)]
    pub fn transfer(&mut self, transfer: Transfer, target: Address, end: Address) {
        (self.came_by, self.last_transfer) = (transfer, [end, target]);
        match transfer {
            // `longjmp` may still branch after it has moved the stack pointer.
            Transfer::Jump if is_short_jump(end, target) => {}
            Transfer::Jump => self.unwind(),
            Transfer::Call if self.calls.len() < MOST_CALLS => {
                let offsets = self.frame_slots.read(&self.frame);
                self.calls.push(Call { callee: target, return_to: end, offsets })
            }
            Transfer::Call => {}
            Transfer::Return => match self.calls.iter().rposition(|call| call.return_to == target) {
                Some(depth) => {
                    self.last_return = self.pc;
                    self.calls.truncate(depth);
                }
                // The lazy binder of x86 enters a function by returning to it.
                None if self.calls.len() < MOST_CALLS => {
                    self.came_by = Transfer::Jump;
                    self.unwind();
                }
                None => {}
            },
        }
        self.pc = target;
        self.cursor = Cursor::Arrived;
    }

    #[inline]
    pub fn is_in_fenced_call(&self) -> bool {
        self.fenced_call
            .is_some_and(|(index, back)| self.calls.get(index).is_some_and(|it| it.return_to == back))
    }

    /// How often the current operation has forked on the way to this machine.
    pub fn forks_here(&self) -> u32 {
        let (operation, count) = self.forks;
        if operation == (self.steps, self.cursor) { count } else { 0 }
    }

    /// Drops the calls that a `longjmp` or an exception has left for good, so that paths can still meet.
    #[inline]
    fn unwind(&mut self) {
        let Some(innermost) = self.calls.last() else { return };
        let stack = self.frame_slots.read(&self.frame).stack;
        if innermost.offsets.stack < stack {
            // Where a call pushes nothing, that of the function that goes on is level with the stack pointer.
            // Code that only pops its return address is level with a call that is still under way.
            let is_far = stack - innermost.offsets.stack > 8;
            let is_left = |call: &Call| call.offsets.stack < stack || is_far && call.offsets.stack == stack;
            let depth = self.calls.iter().rposition(|call| !is_left(call)).map_or(0, |at| at + 1);
            self.calls.truncate(depth);
        }
    }
}
