//! The `malloc` family: what each function asks of the heap, and when it fails.

use surely_ir::{BinaryOp, mask};
use surely_machine::{Base, Content, Origin, PAGE, Quantity, Stop, Usage, Value, tag};
use surely_model::{ReasonKind, Source};
use surely_term::Domain;

use super::{Heap, LARGE};
use crate::guest::{Guest, Operations, Phase, ZERO, is_surely_refused};
use crate::libc::EINVAL;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Allocator {
    Malloc,
    Calloc,
    Realloc,
    Free,
    Memalign,
    PosixMemalign,
    Valloc,
    Pvalloc,
    Mallopt,
    Trim,
    /// `brk` or `sbrk`.
    Break,
    /// A function that would look into the real allocator's records.
    Unsupported,
}

/// A call that asks for a block.
pub(crate) struct Demand {
    pub size: Value,
    pub alignment: u64,
    pub content: Content,
    /// The block that it replaces.
    old: Option<Base>,
}

impl Demand {
    pub fn plain(size: Value, alignment: u64) -> Self {
        Self { size, alignment, content: Content::Unwritten, old: None }
    }
}

impl Heap {
    /// Stands in for the function that is about to start.
    pub fn stand_in(&mut self, guest: &mut Guest, function: Allocator) -> Result<(), Stop> {
        settle_kind_of_input(guest, function)?;
        let (back, first) = (guest.return_address()?, guest.argument(0)?);
        let result = match function {
            Allocator::Free => {
                if let Some(block) = self.live_block(guest, first)? {
                    self.release(guest, block);
                }
                guest.finish_void_call(back);
                return Ok(());
            }
            Allocator::Mallopt => return self.tune(guest, first),
            Allocator::Trim => {
                self.allow_unmapping(guest);
                // Whether any memory went back to the system.
                Some(guest.world.unspecified("trim", &[guest.machine.steps()], 1, Domain::full(1)))
            }
            Allocator::Break => return self.use_break(guest),
            Allocator::Realloc => self.reallocate(guest, first)?,
            Allocator::PosixMemalign => self.posix_memalign(guest, first)?,
            _ => {
                let demand = demand_of(guest, function, first)?;
                self.grant(guest, demand)?
            }
        };
        match result {
            Some(result) => guest.finish_call(back, result),
            None => refuse(guest, function)?,
        }
        Ok(())
    }

    fn tune(&mut self, guest: &mut Guest, parameter: Value) -> Result<(), Stop> {
        const MMAP_THRESHOLD: i32 = -3;
        const PERTURB: i32 = -6;
        if [MMAP_THRESHOLD, PERTURB].contains(&guest.int(parameter)?) {
            return Err(ReasonKind::Mallopt.into());
        }
        self.allow_unmapping(guest);
        guest.machine.pass_hook();
        Ok(())
    }

    /// From now on, any freed block may be unmapped.
    pub fn allow_unmapping(&mut self, guest: &mut Guest) {
        self.slack += LARGE;
        self.note_arena_use(guest);
        self.poison_freed(guest);
    }

    fn posix_memalign(&mut self, guest: &mut Guest, destination: Value) -> Result<Option<Value>, Stop> {
        let (alignment, size) = (guest.argument(1)?, guest.argument(2)?);
        let (alignment, word) = (guest.number(alignment)?, guest.world.word());
        if !alignment.is_power_of_two() || alignment < word.into() {
            return Ok(Some(Value::Number(EINVAL)));
        }
        if self.is_denied(guest, size)? {
            return Ok(None);
        }
        let destination = guest.buffer(destination, u64::from(word), Usage::Write)?;
        let block = self.fulfil(guest, Demand::plain(size, alignment))?;
        guest.write(destination, word, block);
        Ok(Some(ZERO))
    }

    fn reallocate(&mut self, guest: &mut Guest, pointer: Value) -> Result<Option<Value>, Stop> {
        let (old, size) = (self.live_block(guest, pointer)?, guest.argument(1)?);
        // For a size of zero, musl keeps an empty block.
        if let Some(old) = old.filter(|_| !guest.linux.is_musl)
            && guest.is_null(size)?
        {
            self.release(guest, old);
            return Ok(Some(ZERO));
        }
        let is_c_librarys = guest.is_called_by_c_library()?;
        let new = self.grant(guest, Demand { old, ..Demand::plain(size, 1) })?;
        if let (Some(old), Some(Value::Pointer(new, _)), true) = (old, new, is_c_librarys) {
            guest.machine.presume_moved(old, new);
        }
        Ok(new)
    }

    fn grant(&mut self, guest: &mut Guest, demand: Demand) -> Result<Option<Value>, Stop> {
        if self.is_denied(guest, demand.size)? { Ok(None) } else { self.fulfil(guest, demand).map(Some) }
    }

    /// Whether no allocator grants a size, or these are the runs in which the call fails.
    fn is_denied(&mut self, guest: &mut Guest, size: Value) -> Result<bool, Stop> {
        if guest.is_less(mask(guest.world.width - 1), size)? || is_surely_refused(guest, size, true)? {
            return Ok(true);
        }
        let fails = self.allocation_fails(guest)?;
        self.attempts += u64::from(fails);
        Ok(fails)
    }

    fn fulfil(&mut self, guest: &mut Guest, demand: Demand) -> Result<Value, Stop> {
        let block = match demand.old {
            Some(old) => self.replace(guest, old, demand.size)?,
            None => self.allocate(guest, demand)?,
        };
        self.attempts += 1;
        Ok(Value::Pointer(block, 0))
    }

    fn allocation_fails(&self, guest: &mut Guest) -> Result<bool, Stop> {
        let (stances, attempt) = (&guest.linux.settings.stances, self.attempts);
        if !stances.is_on(Source::Faults) || guest.lifecycle.phase != Phase::Running {
            return Ok(false);
        }
        let origin = Origin::new(Source::Faults, Quantity::Failure("malloc")).at(&[attempt]);
        let fails = guest.world.draw_any(origin, 1);
        guest.decide(fails)
    }
}

/// Forks on whether standard input is a file if a size depends on that, and puts the answer in wherever it is used.
/// Otherwise a buffer that is sized to fit a file would make each later access to it a query.
fn settle_kind_of_input(guest: &mut Guest, function: Allocator) -> Result<(), Stop> {
    let sizes = match function {
        Allocator::Malloc => 0..1,
        Allocator::Calloc => 0..2,
        Allocator::Realloc => 1..2,
        _ => return Ok(()),
    };
    let (world, terms, stdin) = (guest.world, &guest.world.terms, tag(Source::Stdin));
    for index in sizes {
        if let Value::Term(size) = guest.argument(index)?
            && terms.tags(size).intersects(stdin)
            && let Some(kind) =
                terms.vars(&[size]).into_iter().find(|&it| terms.variable(it).tags.intersects(stdin))
        {
            let is_file = terms.constant(1, guest.decide(Value::Term(terms.var(kind)))?.into());
            guest.machine.substitute(world, stdin, |variable| (variable == kind).then_some(is_file));
        }
    }
    Ok(())
}

/// Has the real function fail and set `errno`, by asking it for more than there can be. It does that
/// before it looks at any block.
fn refuse(guest: &mut Guest, function: Allocator) -> Result<(), Stop> {
    let size = match function {
        Allocator::Calloc | Allocator::Realloc | Allocator::Memalign => 1,
        Allocator::PosixMemalign => 2,
        _ => 0,
    };
    match function {
        Allocator::Calloc => guest.set_argument(0, Value::Number(1))?,
        Allocator::Realloc => guest.set_argument(0, ZERO)?,
        _ => {}
    }
    guest.set_argument(size, Value::Number(mask(guest.world.width)))?;
    guest.machine.pass_hook();
    Ok(())
}

fn demand_of(guest: &mut Guest, function: Allocator, first: Value) -> Result<Demand, Stop> {
    let (world, absurd) = (guest.world, Value::Number(mask(guest.world.width)));
    let operate = |op, left, right| world.binary(op, world.width, left, right);
    Ok(match function {
        Allocator::Malloc => Demand::plain(first, 1),
        Allocator::Calloc => {
            let second = guest.argument(1)?;
            let fits = guest.is_null(operate(BinaryOp::MultiplyHigh, first, second))?;
            let size = if fits { operate(BinaryOp::Multiply, first, second) } else { absurd };
            Demand { content: Content::Zero, ..Demand::plain(size, 1) }
        }
        Allocator::Memalign => match (guest.number(first)?, guest.argument(1)?) {
            (alignment, size) if alignment.is_power_of_two() => Demand::plain(size, alignment),
            _ => return Err(ReasonKind::OddAlignment.into()),
        },
        Allocator::Valloc => Demand::plain(first, PAGE),
        Allocator::Pvalloc => {
            let size = guest.number(first)?.min(mask(world.width) - PAGE).next_multiple_of(PAGE);
            Demand::plain(Value::Number(size), PAGE)
        }
        _ => return Err(ReasonKind::AllocatorRecords.into()),
    })
}
