//! A toy language: its random programs, and what they do in each of their runs.

use fastrand::Rng;
use surely_ir::BinaryOp;

/// The registers are bytes. The first four start as variables of these widths: two of the input, and two of luck.
pub const WIDTHS: [u8; 4] = [3, 3, 2, 2];
pub const REGISTERS: usize = 6;

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(usize),
    Number(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct Expression(pub usize, pub BinaryOp, pub Operand);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// With the number of its goal.
    Hit(u8),
    Miss,
    Unknown,
    Excluded,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Set(usize, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// Counts a register down to zero. The body leaves it alone.
    Countdown(usize, Vec<Statement>),
    Assume(Expression),
    End(Fate),
}

impl Expression {
    fn value(self, registers: &[u8]) -> u8 {
        let Self(left, op, right) = self;
        let right = match right {
            Operand::Register(register) => registers[register],
            Operand::Number(number) => number,
        };
        match op {
            BinaryOp::Add => registers[left].wrapping_add(right),
            BinaryOp::And => registers[left] & right,
            BinaryOp::Xor => registers[left] ^ right,
            BinaryOp::Equal => u8::from(registers[left] == right),
            BinaryOp::NotEqual => u8::from(registers[left] != right),
            BinaryOp::Less => u8::from(registers[left] < right),
            _ => unreachable!("no program has {op:?}"),
        }
    }
}

fn run(program: &[Statement], registers: &mut [u8]) -> Result<(), Fate> {
    for statement in program {
        match statement {
            Statement::Set(register, expression) => registers[*register] = expression.value(registers),
            Statement::If(condition, then, otherwise) => {
                run(if condition.value(registers) == 1 { then } else { otherwise }, registers)?
            }
            Statement::Countdown(counter, body) => {
                while registers[*counter] != 0 {
                    run(body, registers)?;
                    registers[*counter] -= 1;
                }
            }
            Statement::Assume(condition) if condition.value(registers) == 0 => return Err(Fate::Excluded),
            Statement::Assume(_) => {}
            Statement::End(fate) => return Err(*fate),
        }
    }
    Ok(())
}

fn pairs(widths: &[u8]) -> impl Iterator<Item = [u8; 2]> {
    (0..1 << widths[0]).flat_map(|first| (0..1 << widths[1]).map(move |second| [first, second]))
}

/// The variables and the fate of each run on an input.
pub fn runs_on(program: &[Statement], [a, b]: [u8; 2]) -> Vec<([u8; 4], Fate)> {
    let fate =
        |[x, y]: [u8; 2]| ([a, b, x, y], run(program, &mut [a, b, x, y, 0, 0]).err().unwrap_or(Fate::Miss));
    pairs(&WIDTHS[2..]).map(fate).collect()
}

pub fn inputs() -> impl Iterator<Item = [u8; 2]> {
    pairs(&WIDTHS[..2])
}

/// The last register is kept for counting.
fn expression(rng: &mut Rng, ops: [BinaryOp; 3]) -> Expression {
    let right =
        if rng.bool() { Operand::Register(rng.usize(..REGISTERS - 1)) } else { Operand::Number(rng.u8(..5)) };
    Expression(rng.usize(..REGISTERS - 1), ops[rng.usize(..3)], right)
}

fn statements(rng: &mut Rng, count: usize, nesting: u32) -> Vec<Statement> {
    let mut program = Vec::new();
    for _ in 0..count {
        let condition = expression(rng, [BinaryOp::Equal, BinaryOp::NotEqual, BinaryOp::Less]);
        let mut inner = |least| {
            let count = rng.usize(least..3);
            statements(rng, count, nesting + 1)
        };
        let [then, otherwise] = if nesting < 3 { [inner(1), inner(0)] } else { Default::default() };
        match rng.u32(..40) {
            0..18 if nesting < 3 => program.push(Statement::If(condition, then, otherwise)),
            18..22 if nesting == 0 => {
                let rounds = Expression(rng.usize(..REGISTERS - 1), BinaryOp::And, Operand::Number(3));
                program.extend([
                    Statement::Set(REGISTERS - 1, rounds),
                    Statement::Countdown(REGISTERS - 1, then),
                ]);
            }
            22..24 => program.push(Statement::Assume(condition)),
            24..28 if nesting > 1 => program.push(Statement::End(Fate::Hit(rng.u8(..2)))),
            28..31 if nesting > 0 => program.push(Statement::End(Fate::Miss)),
            31 if nesting > 0 => program.push(Statement::End(Fate::Unknown)),
            _ => {
                let value = expression(rng, [BinaryOp::Add, BinaryOp::And, BinaryOp::Xor]);
                program.push(Statement::Set(rng.usize(..REGISTERS - 1), value));
            }
        }
    }
    program
}

pub fn random(seed: u64) -> Vec<Statement> {
    let rng = &mut Rng::with_seed(seed);
    let mut program = statements(rng, 6, 0);
    let last = expression(rng, [BinaryOp::Equal, BinaryOp::Equal, BinaryOp::Less]);
    program.push(Statement::If(last, vec![Statement::End(Fate::Hit(0))], Vec::new()));
    program
}
