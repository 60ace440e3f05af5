//! A [`System`] that runs a toy program. Each two bytes of its code are the index of a block.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use surely_explore::{Conclusion, Monitor, Observations, Settings, search};
use surely_ir::{
    self as ir, BinaryOp, Block, Exit, Instruction, Mode, Op, Processor, Register, Slot, Transfer, Width,
};
use surely_machine::{
    Access, Address, Base, Content, Engine, Event, File, LUCK, Machine, Memory, Outcome, Path, Segment,
    System, Value, World,
};
use surely_model::ReasonKind;
use surely_solver::{Budget, GaveUp, Interrupt};
use surely_term::{Tags, Term, Variable};

use crate::program::{Expression, Fate, Operand, REGISTERS, Statement, WIDTHS};

const CONDITION: Slot = Slot(REGISTERS as u8);
const STACK_POINTER: Slot = Slot(REGISTERS as u8 + 1);
const CODE: u64 = 0x1000;
/// Those of the two variables of luck.
pub const SOURCES: [Tags; 2] = [Tags(1 << 8), Tags(1 << 9)];

#[derive(Default)]
struct Code {
    registers: Vec<Register>,
    blocks: Vec<Block>,
    /// What the system call of each block means. An assumption has `Excluded`.
    calls: Vec<Option<Fate>>,
}

impl Processor for Code {
    fn address_width(&self) -> Width {
        32
    }

    fn registers(&self) -> &[Register] {
        &self.registers
    }

    fn stack_pointer(&self) -> Slot {
        STACK_POINTER
    }

    fn lift(&self, code: &[u8], _: Mode, _: &dyn Fn(u64) -> bool) -> Block {
        self.blocks[usize::from(u16::from_le_bytes([code[0], code[1]]))].clone()
    }
}

fn assign(to: Slot, Expression(left, op, right): Expression) -> Vec<Op> {
    let slot = |register| ir::Operand::Slot(Slot(register as u8));
    let right = match right {
        Operand::Register(register) => slot(register),
        Operand::Number(number) => ir::Operand::Constant(number.into()),
    };
    vec![Op::Binary { op, width: 8, to, left: slot(left), right }]
}

impl Code {
    /// Adds a block that goes on to the next, and gives its index.
    fn add(&mut self, ops: Vec<Op>, call: Option<Fate>) -> usize {
        let exit = if call.is_some() {
            Exit::SystemCall
        } else {
            Exit::Direct { transfer: Transfer::Jump, distance: 2 }
        };
        let instructions = [Instruction { distance: 0, first_op: 0 }].into();
        self.blocks.push(Block {
            needs_flags: false,
            ops: ops.into(),
            deferred: None,
            exit,
            length: 2,
            instructions,
        });
        self.calls.push(call);
        self.blocks.len() - 1
    }

    fn jump(&mut self, from: usize, to: usize) {
        let distance = 2 * (to as i64 - from as i64);
        self.blocks[from].exit = Exit::Direct { transfer: Transfer::Jump, distance };
    }

    /// Adds statements that run only if a condition holds, and gives the indices of the test and of their end.
    fn guard(&mut self, condition: Expression, body: &[Statement]) -> (usize, usize) {
        let test = self.add(assign(CONDITION, condition), None);
        self.compile(body);
        let end = self.add(Vec::new(), None);
        let not_taken = 2 * (end + 1 - test) as i64;
        self.blocks[test].exit =
            Exit::Branch { condition: ir::Operand::Slot(CONDITION), taken: 2, not_taken };
        (test, end)
    }

    fn compile(&mut self, program: &[Statement]) {
        for statement in program {
            match *statement {
                Statement::Set(register, value) => _ = self.add(assign(Slot(register as u8), value), None),
                Statement::If(condition, ref then, ref otherwise) => {
                    let (_, end) = self.guard(condition, then);
                    self.compile(otherwise);
                    self.jump(end, self.blocks.len());
                }
                Statement::Countdown(counter, ref body) => {
                    let (test, end) =
                        self.guard(Expression(counter, BinaryOp::NotEqual, Operand::Number(0)), body);
                    let less = Expression(counter, BinaryOp::Add, Operand::Number(u8::MAX));
                    self.blocks[end].ops = assign(Slot(counter as u8), less).into();
                    self.jump(end, test);
                }
                Statement::Assume(condition) => {
                    _ = self.add(assign(CONDITION, condition), Some(Fate::Excluded))
                }
                Statement::End(fate) => _ = self.add(Vec::new(), Some(fate)),
            }
        }
    }
}

/// Sees the number of each step, and may give its outcome in place of the program's.
type Fault = Box<dyn Fn(usize, &Engine<'_>, Option<Fate>) -> Option<Outcome> + Sync>;

pub struct Toy {
    pub world: World,
    pub variables: [Term; 4],
    pub interrupt: Interrupt,
    pub allows_merging: bool,
    pub fault: Fault,
    /// The threads that have run paths, and the most that have at once.
    pub threads: Mutex<HashSet<ThreadId>>,
    pub most_running: AtomicUsize,
    running: AtomicUsize,
    steps: AtomicUsize,
    calls: Vec<Option<Fate>>,
}

impl Toy {
    /// The variables have [`WIDTHS`], but those of the input have at least `input_bits`.
    pub fn new(program: &[Statement], input_bits: u8) -> Self {
        let register = |width| Register {
            name: "r".into(),
            width,
            initial: 0,
            is_flag: false,
            is_deferred_operand: false,
            is_rare: false,
        };
        let registers = [8; REGISTERS].into_iter().chain([1, 32]).map(register).collect();
        let mut code = Code { registers, ..Code::default() };
        code.compile(program);
        code.compile(&[Statement::End(Fate::Miss)]);
        let calls = code.calls.clone();
        let world = World::new(Box::new(code), <_>::default());
        let variables = std::array::from_fn(|index| {
            let tags = index.checked_sub(2).map_or(Tags::NONE, |source| LUCK | SOURCES[source]);
            let width = if index < 2 { WIDTHS[index].max(input_bits) } else { WIDTHS[index] };
            world.terms.declare(Variable { tags, ..Variable::new(["a", "b", "x", "y"][index], width) })
        });
        Self {
            world,
            variables,
            interrupt: Interrupt::new(),
            allows_merging: true,
            fault: Box::new(|_, _, _| None),
            threads: Mutex::default(),
            most_running: 0.into(),
            running: 0.into(),
            steps: 0.into(),
            calls,
        }
    }

    /// Makes every so many steps give up, unless their budget is above `first`.
    pub fn give_up_every(&mut self, period: usize, first: Budget) {
        self.fault = Box::new(move |step, engine, _| {
            (step % period == 0 && engine.budget <= first).then_some(Outcome::GaveUp(GaveUp::OverBudget))
        });
    }

    pub fn search<M: Monitor<()>>(
        &self,
        monitor: &M,
        settings: &Settings,
    ) -> (Conclusion, Observations<M::Payload>) {
        let bytes: Vec<u8> = (0..self.calls.len() as u16).flat_map(u16::to_le_bytes).collect();
        let (end, hooks) = (bytes.len() as u64, Default::default());
        let file = File {
            id: 0,
            bytes: Arc::new(bytes),
            hooks,
            is_library: false,
            exceptions: Vec::new(),
            is_c_library: false,
        };
        let content = Content::File { file: Arc::new(file), shift: CODE.wrapping_neg(), end };
        let (mut memory, access) = (Memory::default(), Access { execute: true, ..Access::READ });
        memory.map(&self.world, Base::ABSOLUTE, Segment::new(CODE..2 * CODE, access, content));
        let mut machine = Machine::new(&self.world, memory, Address { base: Base::ABSOLUTE, offset: CODE });
        for (slot, variable) in (0..).zip(self.variables) {
            machine.set(Slot(slot), Value::Term(self.world.term(Value::Term(variable), 8)));
        }
        search(self, monitor, &self.world, &self.interrupt, Path { machine, state: () }, settings, &|_| {})
    }

    /// What the system call in the block at an address means.
    pub fn call_at(&self, address: Address) -> Option<Fate> {
        *self.calls.get((address.offset - CODE) as usize / 2)?
    }

    fn run(&self, machine: &mut Machine, engine: &mut Engine<'_>, fuel: u64) -> Outcome {
        let step = self.steps.fetch_add(1, Ordering::Relaxed);
        if let Some(outcome) = (self.fault)(step, engine, None) {
            return outcome;
        }
        let fate = match machine.run(engine, machine.steps() + fuel) {
            Ok(Event::OutOfFuel) => return Outcome::Paused,
            Ok(Event::SystemCall) => self.call_at(machine.pc()).expect("the block has a system call"),
            Ok(event) => unreachable!("no toy program causes {event:?}"),
            Err(stop) => return stop.into(),
        };
        (self.fault)(step, engine, Some(fate)).unwrap_or_else(|| match fate {
            Fate::Hit(_) => Outcome::Hit,
            Fate::Miss => Outcome::Miss,
            Fate::Unknown => Outcome::Unexplored(ReasonKind::Internal("the toy does not say")),
            Fate::Excluded => {
                machine.finish_system_call(&self.world);
                Outcome::Assumed(self.world.term(machine.get(CONDITION), 1))
            }
        })
    }
}

impl System for Toy {
    type State = ();

    fn advance(&self, path: &mut Path<()>, engine: &mut Engine<'_>, fuel: u64) -> Outcome {
        self.threads.lock().unwrap().insert(thread::current().id());
        self.most_running.fetch_max(self.running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        let outcome = self.run(&mut path.machine, engine, fuel);
        self.running.fetch_sub(1, Ordering::SeqCst);
        outcome
    }

    fn depth(&self, path: &Path<()>) -> u64 {
        path.machine.steps()
    }

    fn can_merge(&self, _: &(), _: &()) -> bool {
        self.allows_merging
    }

    fn merge(&self, _: &World, _: &mut (), _: (), _: Value) {}

    fn has_goal_at(&self, _: &Machine, address: Address) -> bool {
        matches!(self.call_at(address), Some(Fate::Hit(_)))
    }

    fn describe(&self, path: &Path<()>) -> String {
        format!("{:#x}", path.machine.pc().offset)
    }
}
