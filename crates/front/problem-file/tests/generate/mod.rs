//! Seeded random expressions, statements and problems, with names and numbers that are awkward to write.
#![allow(dead_code, reason = "each test uses only a part")]

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use surely_model::BinaryOp::*;
use surely_model::*;

const NAMES: [&str; 14] = [
    "eax", "s", "sp", "f.part.0", "mem8", "memo", "if", "if.1", "0", "a b", "é`\\", "'''", "\"\"\"\n", "size",
];
#[rustfmt::skip]
const OPERATORS: [BinaryOp; 28] = [
    Add, Sub, Mul, Div, SignedDiv, Rem, SignedRem, And, Or, Xor, ShiftLeft, ShiftRight, SignedShiftRight,
    RotateLeft, RotateRight, Concat, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, SignedLess,
    SignedLessOrEqual, SignedGreater, SignedGreaterOrEqual, LogicalAnd, LogicalOr,
];

pub struct Generator(pub fastrand::Rng);

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.0.bool().then(|| make(self))
    }

    fn some<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(..4)).map(|_| make(self)).collect()
    }

    fn name(&mut self) -> String {
        self.pick(&NAMES).to_owned()
    }

    fn number(&mut self) -> u64 {
        self.0.u64(..) >> self.pick(&[0, 32, 56, 63])
    }

    fn range(&mut self) -> RangeInclusive<u64> {
        let (one, other) = (self.number(), self.number());
        one.min(other)..=one.max(other)
    }

    fn bytes(&mut self) -> Vec<u8> {
        (0..self.0.usize(1..6)).map(|_| self.0.u8(..)).collect()
    }

    pub fn expr(&mut self, depth: u32) -> Expr {
        let operand = |it: &mut Self| Box::new(it.expr(depth - 1));
        Expr::from(match self.0.u8(if depth == 0 { 0..5 } else { 3..16 }) {
            0 => ExprKind::Number { value: self.number(), width: self.maybe(|it| it.0.u32(64..300)) },
            1 => ExprKind::Bytes(self.bytes()),
            2 => ExprKind::Variable(self.name()),
            3 => ExprKind::Symbol(self.name()),
            4 => ExprKind::Name(self.name()),
            5 => ExprKind::Memory { address: operand(self), size: self.maybe(|it| it.0.u32(1..40)) },
            6 => ExprKind::Unary(
                self.pick(&[UnaryOp::Negate, UnaryOp::Complement, UnaryOp::Not]),
                operand(self),
            ),
            7 => ExprKind::Choice(operand(self), operand(self), operand(self)),
            8 => ExprKind::Slice { value: operand(self), high: self.0.u32(7..300), low: self.0.u32(..8) },
            9 => ExprKind::Extend { value: operand(self), width: self.0.u32(1..300), signed: self.0.bool() },
            _ => ExprKind::Binary(self.pick(&OPERATORS), operand(self), operand(self)),
        })
    }

    fn condition(&mut self) -> Option<Expr> {
        self.maybe(|it| it.expr(2))
    }

    fn target(&mut self) -> Expr {
        match self.0.u8(..4) {
            0 => Expr::name(self.name()),
            1 => Expr::variable(self.name()),
            2 => ExprKind::Slice { value: Box::new(Expr::name(self.name())), high: 15, low: 8 }.into(),
            _ => ExprKind::Memory { address: Box::new(self.expr(1)), size: Some(4) }.into(),
        }
    }

    pub fn statements(&mut self) -> Vec<Statement> {
        let label = self.name();
        let mut kinds = self.some(|it| match it.0.u8(..11) {
            0 => StatementKind::Assign { target: it.target(), value: it.expr(2) },
            1 => StatementKind::Let { name: it.name(), value: it.expr(2) },
            2 => StatementKind::Any { target: it.target(), range: it.maybe(Self::range) },
            3 => StatementKind::Allocate { target: it.target(), size: it.number() },
            4 => StatementKind::LoadProgram { address: it.expr(1), size: it.number() },
            5 => StatementKind::LoadFile {
                address: it.expr(1),
                path: format!("folder/{}", it.name()).into(),
                offset: it.number(),
                size: it.maybe(Self::number),
            },
            6 => StatementKind::Assume(it.expr(2)),
            7 => StatementKind::Goto { condition: it.condition(), label: label.clone() },
            8 => StatementKind::Return(it.condition()),
            9 => StatementKind::Jump(it.expr(1)),
            _ => StatementKind::Stop,
        });
        kinds.insert(self.0.usize(..=kinds.len()), StatementKind::Label(label));
        kinds.into_iter().map(Statement::from).collect()
    }

    fn place(&mut self) -> Place {
        let name = self.pick(&["main", "crash", "return", "hijack", "a::b", "é\"'"]).to_owned();
        if self.0.bool() {
            Place::Address(self.number())
        } else {
            Place::Symbol { name, offset: self.number() }
        }
    }

    fn goal(&mut self) -> Reach {
        let (place, exit) = (Goal::Place(self.place()), Goal::Exit(self.0.u8(..)));
        let goal = self.pick(&[place, exit, Goal::Return, Goal::ExitNonzero, Goal::Crash, Goal::Hijack]);
        Reach { goal, condition: self.condition(), arrivals: self.pick(&[1, 12, Reach::EVERY_ARRIVAL]) }
    }

    fn variable(&mut self, name: &str) -> Variable {
        let width = self.pick(&[None, Some(64), Some(296)]);
        Variable {
            name: name.to_owned(),
            width,
            side: self.pick(&[Side::Controlled, Side::Uncontrolled]),
            range: self.maybe(Self::range).filter(|_| width != Some(296)),
            align: self.maybe(|it| 1 << it.0.u8(..64)).filter(|_| width != Some(296)),
        }
    }

    /// A problem whose relative paths are all in `folder`.
    pub fn problem(&mut self) -> Problem {
        let bare = self.maybe(|it| Bare {
            load_data: it.0.bool(),
            called: it.0.bool(),
            thumb: it.maybe(|it| it.0.bool()),
        });
        let search = Search {
            size: self.maybe(|it| it.0.usize(..3)..=it.0.usize(2..5)),
            seed: Some(self.bytes()),
            free: self.some(|it| it.0.usize(..3)..=it.0.usize(2..5)),
            ..Search::default()
        };
        let inputs = [
            Input::None,
            Input::Search(Search { size: Some(12..=12), ..Search::default() }),
            Input::Search(search),
            Input::given(self.bytes()),
            Input::given(vec![]),
        ];
        let stances = [Stance::Controlled, Stance::Uncontrolled, Stance::Pinned(self.number())];
        let sources: Vec<_> =
            Source::ALL.iter().copied().filter(|it| ![Source::Env, Source::Stdin].contains(it)).collect();
        let stall = MaxStall::Limited(Duration::from_millis(self.0.u64(..3) * 1250));
        let stalls = [MaxStall::default(), MaxStall::Unlimited, stall];
        let mut names = NAMES;
        self.0.shuffle(&mut names);
        let mut problem = Problem {
            program: self.pick(&["folder/a.out", "/bin/true", "folder/../é x"]).into(),
            platform: bare.map_or(Platform::Linux, Platform::Bare),
            arguments: self.some(|it| OsString::from_vec(it.bytes())),
            input: self.pick(&inputs),
            from: self.maybe(Self::place),
            variables: names[..self.0.usize(..5)].iter().map(|name| self.variable(name)).collect(),
            setup: self.maybe(Self::statements).unwrap_or_default(),
            goals: self.some(Self::goal),
            avoid: self.some(|it| Avoid { place: it.place(), condition: it.condition() }),
            assumptions: self.some(|it| Assumption { place: it.maybe(Self::place), condition: it.expr(2) }),
            watches: self.some(|it| Watch { place: it.place(), value: it.expr(1), count: it.0.u32(1..) }),
            replacements: self.some(|it| Replacement {
                place: it.place(),
                effect: it.maybe(Self::statements).unwrap_or_default(),
            }),
            stances: self.some(|it| (it.pick(&sources), it.pick(&stances))).into_iter().collect(),
            env_unset: self.0.bool(),
            env_is_regional: false,
            env: self
                .some(|it| (it.pick(&["HOME", "size", "a b.é"]).into(), OsString::from_vec(it.bytes())))
                .into_iter()
                .collect(),
            files: self.some(|it| it.pick(&["folder/key", "/etc/passwd"]).into()),
            allocator: self.pick(&[Allocator::Model, Allocator::Real]),
            sysroot: self.maybe(|_| "/usr/i686-linux-gnu".into()),
            algorithm: self.pick(Algorithm::ALL),
            limits: Limits {
                timeout: self.maybe(|it| Duration::from_nanos(it.0.u64(1..1 << 48))),
                memory: self.maybe(|it| it.0.u64(1..1 << 50)),
                depth: self.maybe(|it| it.number().max(1)),
                jobs: std::num::NonZeroUsize::new(self.0.usize(..3)),
                visits: self.some(|it| VisitLimit { place: it.place(), count: it.number() }),
            },
            input_name: self.maybe(|it| OsString::from_vec(it.bytes())),
            cpu: self.maybe(|it| it.pick(&[CpuLevel::Baseline, CpuLevel::V2, CpuLevel::V3])),
            cpus: std::num::NonZeroU32::new(self.0.u32(..3)),
            max_stall: self.pick(&stalls),
            start_time: self.maybe(Self::range),
        };
        let stdin = self.maybe(|it| it.pick(&[Stance::FILE, Stance::PIPE, Stance::Controlled]));
        problem.stances.extend(stdin.map(|stance| (Source::Stdin, stance)));
        problem.start_time.take_if(|_| problem.stances.contains_key(&Source::Time));
        if bare.is_some() {
            (problem.input, problem.arguments, problem.env, problem.files, problem.allocator) =
                Default::default();
            (problem.input_name, problem.cpu, problem.cpus, problem.max_stall) = Default::default();
        }
        problem
    }

    /// `text` with a few characters dropped, doubled or changed.
    pub fn damage(&mut self, text: &str) -> String {
        let mut letters: Vec<_> = text.chars().collect();
        for _ in 0..self.0.usize(1..4).min(letters.len()) {
            let (at, copy) = (self.0.usize(..letters.len()), self.pick(&letters));
            match self.0.u8(..3) {
                0 => drop(letters.remove(at)),
                1 => letters.insert(at, copy),
                _ => letters[at] = self.pick(&['é', '\u{1b}', '\\', '"', '\'', '(', '{', '\n', '0', '-']),
            }
        }
        letters.into_iter().collect()
    }
}
