//! Running hot code as the host's own.
//!
//! When a block gets hot, the interpreter records the blocks that follow it, with the values that they meet.
//! That *superblock* is compiled on the guess that later values will be of the same kinds. Its exits jump
//! straight to other superblocks, and all threads share them.
//!
//! Compiled code stops at a [site](site::Site) when it meets anything else. The machine is then put in the state
//! that the interpreter would have it in. Either that runs one operation and the code resumes, or it runs
//! the rest of the block. So compiling changes nothing that a program or a search can see.

mod arena;
mod assembler;
mod cache;
mod context;
mod memo;
mod record;
mod site;
mod translate;

use std::sync::atomic::Ordering::Relaxed;

use surely_ir::Mode;

pub(crate) use self::cache::CodeCache;
use self::cache::{Entry, Key, Scope};
use self::context::{Context, Departure};
use self::site::{Doubt, Site, Superblock};
use crate::context::code::Lifted;
use crate::cpu::Cursor;
use crate::execute::Early;
use crate::{AccessLog, Engine, Event, Machine, Result};

/// Compiling a block takes about as long as interpreting it this often.
pub(crate) const HOT: u32 = 128;
/// It then runs about so many times as fast.
pub(crate) const SPEED_UP: u64 = 32;

/// Every page is missing now and then. Once in so many instructions, that costs a window less than it saves.
const RARE: u64 = 1 << 14;

/// How far a machine has come.
pub(crate) enum Progress<'w> {
    /// The block is the interpreter's to run.
    None,
    BetweenBlocks,
    /// The interpreter goes on with the operation at this index.
    Within(&'w Lifted, usize),
    Event(Event),
}

/// The block at a machine's program counter, and how the machine came there.
#[derive(Clone, Copy)]
pub(crate) struct Arrival<'w> {
    pub lifted: &'w Lifted,
    pub mode: Mode,
    pub is_from_library: bool,
}

/// What one thread keeps for running compiled code.
#[derive(Default)]
pub(crate) struct Jit<'w> {
    /// How often each block was reached, up to half of what makes it hot. Its [`Entry`] counts the rest.
    visits: Vec<u32>,
    context: Option<Box<Context<'w>>>,
    /// Tells a traced engine from the others.
    tracer: Option<u64>,
}

impl<'w> Jit<'w> {
    #[inline(always)]
    fn is_warm(&mut self, lifted: &Lifted, hot: u32) -> bool {
        let index = lifted.id.index();
        if index >= self.visits.len() {
            self.visits.resize(index + 1, 0);
        }
        let is_warm = self.visits[index] >= hot / 2;
        self.visits[index] += u32::from(!is_warm);
        is_warm
    }

    #[inline(always)]
    fn context(&mut self) -> &mut Context<'w> {
        self.context.get_or_insert_with(Context::new)
    }
}

/// Runs from a block on, if it is hot, and never starts one after `limit` steps.
#[inline(always)]
pub(crate) fn run<'w>(
    machine: &mut Machine,
    engine: &mut Engine<'w>,
    arrival: Arrival<'w>,
    limit: u64,
) -> Result<Progress<'w>> {
    // A search that goes block by block gains nothing.
    if limit - machine.cpu.steps > 1 && engine.jit.is_warm(arrival.lifted, engine.hot) {
        run_warm(machine, engine, arrival, limit)
    } else {
        Ok(Progress::None)
    }
}

#[inline(never)]
fn run_warm<'w>(
    machine: &mut Machine,
    engine: &mut Engine<'w>,
    arrival: Arrival<'w>,
    limit: u64,
) -> Result<Progress<'w>> {
    let (cache, fuel) = (&engine.world.compiled, limit - machine.cpu.steps);
    if arrival.lifted.hook.is_some()
        || engine.walks.is_some()
        || machine.memory.pages.log().is_some_and(AccessLog::is_exact)
        || machine.get(engine.stack_pointer).as_address().is_none()
    {
        return Ok(Progress::None);
    }
    // Compiled code does not tell of its accesses.
    machine.cpu.is_fenced = false;
    let scope = Scope::new(machine, engine, arrival.is_from_library);
    let key = Key { scope, address: machine.cpu.pc, mode: arrival.mode, variant: 0 };
    let first = engine.jit.context().entry(cache, key);
    let Some(entry) = cache.variant_for(first, machine.cpu.stale_flags) else { return Ok(Progress::None) };
    match entry.steps() {
        Some(steps) if steps <= fuel => run_compiled(machine, engine, entry, limit),
        // With little fuel left, this is the tail of some superblock, and a recording would be cut short.
        None if fuel >= record::MOST_STEPS.min(engine.hot.into()) && entry.is_due(engine.hot) => {
            compile(machine, engine, entry, arrival, limit)
        }
        _ => Ok(Progress::None),
    }
}

#[cold]
fn compile<'w>(
    machine: &mut Machine,
    engine: &mut Engine<'w>,
    entry: &'w Entry,
    arrival: Arrival<'w>,
    limit: u64,
) -> Result<Progress<'w>> {
    let world = engine.world;
    // Code that may be written has no place in the cache of blocks.
    let is_fixed =
        engine.block_cache.get((machine.memory.arrangement(), machine.cpu.pc, arrival.mode)).is_some();
    if !is_fixed || !world.compiled.has_room() {
        return Ok(Progress::None);
    }
    let (stages, ending) = record::record(machine, engine, entry.key, arrival.lifted, limit);
    if !stages.is_empty() {
        world
            .compiled
            .install(entry, |number| translate::translate(world, &machine.memory, entry, &stages, number));
    }
    Ok(ending?.map_or(Progress::BetweenBlocks, Progress::Event))
}

fn run_compiled<'w>(
    machine: &mut Machine,
    engine: &mut Engine<'w>,
    entry: &'w Entry,
    limit: u64,
) -> Result<Progress<'w>> {
    let (world, start) = (engine.world, machine.cpu.steps);
    let last_step = start + (limit - start).min(i64::MAX as u64);
    let Some(mut code) = world.compiled.code_of(entry) else { return Ok(Progress::None) };
    let mut fuel = last_step - start;
    loop {
        let (before, context) = (machine.cpu.steps, engine.jit.context());
        let departure = context.enter(world, machine, engine.trace.as_mut(), code, &mut fuel);
        machine.cpu.steps = last_step - fuel;
        let progress = match departure {
            Departure::Unlinked(entry) => {
                (machine.cpu.pc, machine.cpu.cursor) = (entry.key.address, Cursor::Arrived);
                count(engine, machine.cpu.steps - before);
                Progress::BetweenBlocks
            }
            Departure::Site(superblock, site) => {
                context.restore(&mut machine.cpu, superblock, site);
                count(engine, machine.cpu.steps - before);
                match take_over(machine, engine, superblock, site)? {
                    Some(progress) => progress,
                    None => {
                        code = superblock.resumption(site);
                        continue;
                    }
                }
            }
        };
        return Ok(if machine.cpu.steps == start { Progress::None } else { progress });
    }
}

fn count(engine: &mut Engine<'_>, steps: u64) {
    engine.instructions += steps;
    engine.compiled_instructions += steps;
}

/// Does what compiled code has stopped for. Gives `None` if the code can resume.
fn take_over<'w>(
    machine: &mut Machine,
    engine: &mut Engine<'w>,
    superblock: &Superblock,
    site: &Site,
) -> Result<Option<Progress<'w>>> {
    let (world, spot) = (engine.world, site.spot);
    let lifted = world.blocks.get(spot.block);
    let rest_from =
        |index| if spot.is_deferred { Progress::BetweenBlocks } else { Progress::Within(lifted, index) };
    let (index, op) = (usize::from(spot.index), spot.operation(lifted));
    let operands = op.map(|op| record::operands(machine, op));
    let (Some(op), Some(operands), Some(retry)) = (op, operands, site.retry) else {
        note_miss(engine, superblock, site);
        return Ok(Some(rest_from(index)));
    };
    let earlier = op.written().map(|slot| (slot, machine.get(slot)));
    if !spot.is_deferred {
        machine.trace_operation(engine, lifted, index);
    }
    if let Err(Early::Stop(stop)) = machine.operate(engine, op) {
        return Err(stop);
    }
    let result = earlier.map(|(slot, _)| machine.get(slot));
    if retry.kinds != Some(record::kinds(operands, result)) {
        note_miss(engine, superblock, site);
    }
    if !retry.accepts(operands[0], result) {
        return Ok(Some(rest_from(index + 1)));
    }
    if let Some(((slot, earlier), result)) = earlier.zip(result) {
        let is_exact = engine.is_exact();
        engine.jit.context().supply(world, op, operands, result, is_exact);
        // Compiled code may still read what the frame held.
        machine.set(slot, earlier);
    }
    Ok(None)
}

/// Counts a wrong guess, and has the superblock compiled anew once that pays.
fn note_miss(engine: &Engine<'_>, superblock: &Superblock, site: &Site) {
    let (cache, Some(doubt)) = (&engine.world.compiled, site.doubt) else { return };
    // Threads may lose each other's counts, which costs less than to keep them all.
    let misses = site.misses.load(Relaxed);
    site.misses.store(misses.saturating_add(1), Relaxed);
    match doubt {
        Doubt::Window if misses == 0 => site.since.store(engine.instructions, Relaxed),
        // A sibling that is compiled anew sooner need not make the same guess.
        _ if misses == 0 => cache.doubt(site.spot, doubt),
        _ => {}
    }
    if misses != engine.hot / 2 {
        return;
    }
    if doubt == Doubt::Window {
        if engine.instructions.abs_diff(site.since.load(Relaxed)) > u64::from(misses) * RARE {
            return site.misses.store(0, Relaxed);
        }
        cache.doubt(site.spot.of_windows(), doubt);
    }
    cache.unlink(superblock);
}
