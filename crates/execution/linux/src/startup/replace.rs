//! `execve` within a run: another program takes the place of a process's own.
//!
//! Such a program is a helper, such as a shell. It and its stack lie among the mappings, its environment is just what it
//! is given, and no place of the question is in it.

use std::sync::Arc;

use surely_machine::{
    Access, Address, Content, Engine, Memory, Origin, PAGE, Path, Segment, Stop, Usage, Value, tag,
};
use surely_model::{ReasonKind, Source};

use super::auxiliary::{self, Entry};
use super::exec::{Loading, load};
use crate::guest::layout::{Order, Placements};
use crate::guest::stack::{Array, LONGEST_ARGUMENT, canaries};
use crate::guest::{AddressSpace, Guest, Lifecycle, Operations, Stage, ZERO, unsupported};
use crate::kernel::fs::{HERE, PathAt, check_exposed, check_rights, resolve};
use crate::kernel::process::{close_where, give_back_memory, next_name};
use crate::kernel::vfs::{Data, Kind};
use crate::kernel::{Call, Errno, Failure, Kernel, Reply, require, timer};
use crate::libc::Libc;
use crate::objects::{Object, boundary};
use crate::runtime::Runtime;
use crate::scheduling::parked::replace_space;
use crate::state::{Process, Thread, split};
use crate::{Linux, State};

/// The most bytes of arguments and environment. Linux allows more, depending on the stack's limit.
const MOST_TEXT: usize = 128 << 10;

/// What a process has asked to run.
pub(crate) struct Command {
    program: Arc<Object>,
    /// The arguments, the environment and the path. Each string has its terminator.
    strings: [Vec<Vec<Value>>; 3],
}

pub(crate) fn execve(guest: &mut Guest, kernel: &mut Kernel, call: Call) -> Reply {
    const EXECUTE: u16 = 1;
    let (linux, [name, arguments, variables, ..]) = (guest.linux, call.arguments);
    let id = resolve(guest, kernel, PathAt { at: HERE, pointer: name }, 0)?;
    let node = kernel.node(id);
    require(matches!(node.kind, Kind::File(_)) && node.permissions & 0o111 != 0, Errno::Denied)?;
    check_rights(kernel, &node, EXECUTE)?;
    check_exposed(guest, kernel, id)?;
    linux.require_scheduler()?;
    let program = match &node.kind {
        Kind::File(Data::Host(file)) if node.permissions & 0o6000 == 0 => {
            linux.objects.helper(&linux.settings, &file.path)
        }
        _ => None,
    };
    let is_fit = |image: &surely_image::Image| {
        image.interpreter().is_some() && boundary::uses_musl(image) == linux.is_musl
    };
    let Some(program) = program
        .filter(|it| it.image.as_deref().is_some_and(is_fit) || it.file.id == 0 && linux.settings.has_main)
    else {
        return unsupported(
            "running a script, another static program, or one for another processor or C library,",
        );
    };
    if kernel.tasks.members(kernel.tasks.task().group).len() > 1 {
        return unsupported("running another program in a process that has several threads");
    } else if program.path == linux.objects.program().path
        && (linux.script().places().next().is_some() || linux.has_asan() || linux.settings.from.is_some())
    {
        return unsupported("running the program itself again, where a place or a sanitizer is in question,");
    }
    let strings =
        [load_strings(guest, arguments)?, load_strings(guest, variables)?, vec![load_string(guest, name)?]];
    if strings.iter().flatten().map(Vec::len).sum::<usize>() > MOST_TEXT {
        return unsupported(format_args!(
            "running a program with more than {} KiB of arguments",
            MOST_TEXT >> 10
        ));
    }
    Err(Failure::Replaces(Box::new(Command { program, strings })))
}

fn load_strings(guest: &mut Guest, array: Value) -> Result<Vec<Vec<Value>>, Stop> {
    let mut all = Vec::new();
    while !guest.is_null(array)? && all.len() <= MOST_TEXT {
        let pointer = guest.load_word(array, all.len() as u64)?;
        if guest.is_null(pointer)? {
            break;
        }
        all.push(load_string(guest, pointer)?);
    }
    Ok(all)
}

fn load_string(guest: &mut Guest, pointer: Value) -> Result<Vec<Value>, Stop> {
    let (start, mut bytes) = (guest.address(pointer, Usage::Read)?, Vec::new());
    while bytes.len() <= LONGEST_ARGUMENT {
        let byte = guest.load(start.plus(bytes.len() as u64).into(), 1)?;
        // A shell would take every variable that there can be apart, byte by byte.
        if matches!(byte, Value::Term(term) if guest.world.terms.tags(term).intersects(tag(Source::Env))) {
            return Err(ReasonKind::WholeEnvironment.into());
        } else if guest.decide(guest.world.is(byte, 0))? {
            break;
        }
        bytes.push(byte);
    }
    Ok([bytes, vec![ZERO]].concat())
}

/// Has the current thread go on at the start of another program.
pub(crate) fn replace(
    linux: &Linux,
    path: &mut Path<State>,
    engine: &mut Engine,
    command: &Command,
) -> Result<(), Stop> {
    let (world, tasks) = (linux.world(), &path.state.system.tasks);
    let name = linux.names.of(tasks.current, tasks.task().started + 1);
    let (mut memory, mut placed) = (path.machine.memory.successor(), Placements::default());
    placed.history = world.bases.branch(placed.history, name);
    let size = linux.settings.host.stack_limit().min(linux.layout.most_allocated() / 8) / PAGE * PAGE;
    let stack = linux.layout.mapping(world, &mut placed, size, Order::Typical);
    let loaded = stack.zip(load(linux, &command.program, &mut memory, &mut placed).ok());
    let Some((stack, loading)) = loaded else {
        return unsupported("running a program whose loader cannot be mapped");
    };
    memory.map(world, stack, Segment::new(0..size, Access::DATA, Content::Unwritten));
    let pointer = write_frame(
        linux,
        &mut memory,
        Address { base: stack, offset: size },
        command,
        &loading,
        name.0.into(),
    );

    let (_, kernel, ..) = &mut split(linux, path, engine);
    next_name(kernel);
    give_back_memory(kernel);
    close_where(kernel, |_, closes_on_exec| closes_on_exec);
    timer::delete_all(kernel, |is_alarm| !is_alarm);
    let (group, task) = (kernel.tasks.group().actions.without_handlers(), kernel.tasks.task_mut());
    (task.space, task.clear_tid, task.robust_list) = (name, ZERO, ZERO);
    task.signals.forget_stack();
    kernel.tasks.group_mut().actions = group;

    let space = AddressSpace {
        is_stack_settled: true,
        array: Array::Complete,
        helper: Some(command.program.file.id),
        ..AddressSpace::new(linux, placed, &loading, path.state.process.space.reach.clone())
    };
    let (stage, depth_origin) = (Stage::Running, path.state.process.lifecycle.depth_origin);
    let lifecycle = Lifecycle { stage, depth_origin, ..Lifecycle::default() };
    replace_space(
        path,
        name,
        memory,
        Process { lifecycle, space, libc: Libc::default(), runtime: Runtime::default() },
    );
    path.state.thread = Thread { draws: path.state.thread.draws, ..Thread::default() };
    path.machine.restart(world, loading.entry);
    loading.set_registers(linux, &mut path.machine, pointer);
    Ok(())
}

/// Lays out the first frame below the top of a stack, and returns its start. `name` tells its luck from others'.
fn write_frame(
    linux: &Linux,
    memory: &mut Memory,
    top: Address,
    command: &Command,
    loading: &Loading,
    name: u64,
) -> Address {
    let (world, mut next) = (linux.world(), top);
    let (word, zero) = (world.word(), [ZERO]);
    let mut push = |values: &[Value], size: u8, alignment: u64| {
        next.offset = (next.offset - values.len() as u64 * u64::from(size)) / alignment * alignment;
        (0..)
            .zip(values)
            .for_each(|(index, &value)| memory.write(world, next.plus(index * u64::from(size)), size, value));
        next
    };
    // The C library reads strings by the vector.
    push(&[ZERO; 64], 1, 1);
    let [path, variables, arguments] = [2, 1, 0].map(|list| {
        let mut pointers: Vec<Value> =
            command.strings[list].iter().rev().map(|it| push(it, 1, 1).into()).collect();
        pointers.reverse();
        pointers
    });
    let platform: Vec<Value> =
        linux.abi.platform.bytes().map(u64::from).chain([0]).map(Value::from).collect();
    let platform = push(&platform, 1, 1);
    let canary = world.draw(
        Origin::number(Source::Canary, "canary").at(&[name]),
        world.width,
        canaries(world, linux.is_musl),
    );
    let guard = |index| {
        world.draw_any(Origin::number(Source::Random, "random.guard").at(&[index, name]), world.width)
    };
    let random =
        push(&[canary].into_iter().chain((1..16 / u64::from(word)).map(guard)).collect::<Vec<_>>(), word, 16);
    let entries =
        auxiliary::entries(linux, &loading.start).into_iter().flat_map(|(key, entry)| match entry {
            Entry::Value(value) => [key.into(), value],
            Entry::Random => [key.into(), random.into()],
            Entry::Platform => [key.into(), platform.into()],
            Entry::Name => [key.into(), path[0]],
        });
    let count = [Value::Number(arguments.len() as u64)];
    let mut words = [&count[..], &arguments, &zero, &variables, &zero].concat();
    words.extend(entries);
    push(&words, word, 16)
}
