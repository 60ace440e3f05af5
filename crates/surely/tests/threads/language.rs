//! A small language of threads, and its text in C.
//!
//! Each thread has a `value`, the last that it has read, and `seen`, a digest of all that it has read. A join passes
//! the digest on, and the main thread's is the exit status. So few interleavings share a status.

use std::fmt::{self, Display, Formatter};

/// The number of atomic variables, and that of mutexes. Each mutex guards a plain variable and has a condition.
pub const OBJECTS: usize = 2;
/// The input byte that `Test::Input` looks for.
pub const KEY: u8 = b'k';
/// Digests are below this, and so differ from the status that `bug` exits with.
pub const DIGESTS: u8 = 41;
/// How often a bounded spin looks.
pub const LOOKS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Input(bool),
    Value(u8),
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Load(usize),
    Store(usize, u8),
    Exchange(usize, u8),
    CompareExchange(usize, u8, u8),
    Add(usize),
    /// Spins until the variable is not zero, for ever if need be.
    Await(usize),
    /// Reads the one variable that nothing guards.
    Peek,
    Poke(u8),
    Get(usize),
    Increment(usize),
    Signal(usize),
    Broadcast(usize),
    Spawn(usize),
    Join(usize),
    Bug,
}

#[derive(Clone, Debug)]
pub enum Statement {
    Do(Action),
    If(Test, Vec<Statement>),
    Locked(usize, Vec<Statement>),
    TryLocked(usize, Vec<Statement>),
    /// Waits on the mutex's condition while, or just if, its variable is zero.
    Wait {
        mutex: usize,
        loops: bool,
    },
    BoundedSpin(usize),
}

/// The body of each thread, the main one first.
pub struct Threads(pub Vec<Vec<Statement>>);

impl Display for Action {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match *self {
            Self::Load(at) => write!(out, "SEE(atomic_load(&shared[{at}]));"),
            Self::Store(at, new) => write!(out, "atomic_store(&shared[{at}], {new});"),
            Self::Exchange(at, new) => write!(out, "SEE(atomic_exchange(&shared[{at}], {new}));"),
            Self::CompareExchange(at, old, new) => {
                write!(
                    out,
                    "value = {old}; atomic_compare_exchange_strong(&shared[{at}], &value, {new}); SEE(value);"
                )
            }
            Self::Add(at) => write!(out, "SEE(atomic_fetch_add(&shared[{at}], 1));"),
            Self::Await(at) => write!(out, "while (!atomic_load(&shared[{at}])) {{}}"),
            Self::Peek => write!(out, "SEE(racy);"),
            Self::Poke(new) => write!(out, "racy = {new};"),
            Self::Get(at) => write!(out, "SEE(plain[{at}]);"),
            Self::Increment(at) => write!(out, "plain[{at}]++;"),
            Self::Signal(at) => write!(out, "pthread_cond_signal(&conditions[{at}]);"),
            Self::Broadcast(at) => write!(out, "pthread_cond_broadcast(&conditions[{at}]);"),
            Self::Spawn(thread) => {
                write!(out, "pthread_create(&threads[{thread}], NULL, thread{thread}, NULL);")
            }
            Self::Join(thread) => write!(out, "SEE(join({thread}));"),
            Self::Bug => write!(out, "bug();"),
        }
    }
}

struct Block<'a>(&'a [Statement]);

impl Display for Block<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let text: String = self.0.iter().map(|it| format!("{it}\n")).collect();
        text.lines().try_for_each(|line| writeln!(out, "    {line}"))
    }
}

impl Display for Statement {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let release = |at| format!("    pthread_mutex_unlock(&mutexes[{at}]);\n}}");
        match self {
            Self::Do(action) => write!(out, "{action}"),
            Self::If(Test::Input(is_key), body) => {
                write!(out, "if (input {} {KEY}) {{\n{}}}", if *is_key { "==" } else { "!=" }, Block(body))
            }
            Self::If(Test::Value(value), body) => write!(out, "if (value == {value}) {{\n{}}}", Block(body)),
            Self::Locked(at, body) => {
                write!(out, "{{\n    pthread_mutex_lock(&mutexes[{at}]);\n{}{}", Block(body), release(at))
            }
            Self::TryLocked(at, body) => {
                writeln!(out, "SEE(pthread_mutex_trylock(&mutexes[{at}]) != 0);")?;
                write!(out, "if (!value) {{\n{}{}", Block(body), release(at))
            }
            Self::Wait { mutex, loops } => {
                let keyword = if *loops { "while" } else { "if" };
                write!(
                    out,
                    "{keyword} (!plain[{mutex}]) pthread_cond_wait(&conditions[{mutex}], &mutexes[{mutex}]);"
                )
            }
            Self::BoundedSpin(at) => {
                write!(
                    out,
                    "for (int look = 0; look < {LOOKS}; look++) if (SEE(atomic_load(&shared[{at}]))) break;"
                )
            }
        }
    }
}

impl Display for Threads {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(
            out,
            "#include \"case.h\"
#include <pthread.h>
#include <stdatomic.h>
#define SEE(read) (value = (read), seen = (seen * 3 + value) % {DIGESTS}, value)
static unsigned char input;
static atomic_uint shared[{OBJECTS}];
static unsigned plain[{OBJECTS}];
static volatile unsigned racy;
static pthread_mutex_t mutexes[{OBJECTS}];
static pthread_cond_t conditions[{OBJECTS}];
static pthread_t threads[{}];
static unsigned join(int thread) {{ void *seen; pthread_join(threads[thread], &seen); return (long)seen; }}",
            self.0.len()
        )?;
        let locals = "    unsigned value = 0, seen = 0;";
        for (thread, body) in self.0.iter().enumerate().skip(1) {
            writeln!(out, "static void *thread{thread}(void *unused) {{\n{locals}")?;
            writeln!(out, "{}    return (void *)(long)seen;\n}}", Block(body))?;
        }
        writeln!(
            out,
            "int main(void) {{\n{locals}\n    fill(&input, 1);\n{}    return seen;\n}}",
            Block(&self.0[0])
        )
    }
}
