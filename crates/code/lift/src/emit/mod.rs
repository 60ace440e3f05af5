//! From a graph to a block: what runs now, what is deferred, and what need not run at all.

mod schedule;

use std::sync::Arc;

use surely_ir::{Block, Exit, Instruction, Op, Operand, Slot, Transfer};

use crate::graph::{Graph, Node, Value};
use crate::pcode::{Flow, Translator};
use schedule::Schedule;

/// Where an instruction starts, in the code and in the graph.
#[derive(Clone, Copy)]
pub struct Mark {
    pub distance: u16,
    pub first_node: usize,
}

/// Operations that give all the flags, and the values that they expect in the first deferred registers.
pub struct Deferred {
    pub ops: Arc<[Op]>,
    pub saved: [Option<Value>; 2],
}

/// The values that some operations need, by index.
struct Needed(Vec<bool>);

impl Needed {
    /// The `roots` and what they are computed from, without looking behind a value that `is_given`.
    fn new(graph: &Graph, roots: impl IntoIterator<Item = Value>, is_given: impl Fn(Value) -> bool) -> Self {
        let mut needed = Self(vec![false; graph.len()]);
        needed.extend(graph, roots, is_given);
        needed
    }

    fn extend(
        &mut self,
        graph: &Graph,
        roots: impl IntoIterator<Item = Value>,
        is_given: impl Fn(Value) -> bool,
    ) {
        let mut end = 0;
        roots.into_iter().for_each(|root| {
            if !std::mem::replace(&mut self.0[root.index()], true) {
                end = end.max(root.index() + 1);
            }
        });
        for value in graph.values().take(end).rev() {
            if self.contains(value) && !is_given(value) {
                graph.operands(value).iter().for_each(|operand| self.0[operand.index()] = true);
            }
        }
    }

    fn contains(&self, value: Value) -> bool {
        self.0[value.index()]
    }

    /// Those that are not constants, in order.
    fn variables(&self, graph: &Graph) -> Vec<Value> {
        let mut values = Vec::with_capacity(graph.len());
        values.extend(
            graph.values().filter(|value| self.contains(*value) && graph.as_constant(*value).is_none()),
        );
        values
    }
}

/// The block, unless it needs more slots than a frame has. If its flags are `ready`, they replace the translator's.
pub fn emit(
    translator: &Translator,
    marks: &[Mark],
    length: u16,
    flow: Flow,
    ready: Option<Deferred>,
) -> Option<Block> {
    let Translator { graph, file, .. } = translator;
    let first_scratch = file.registers.len();
    let (mut flags, mut writes) = (Vec::new(), Vec::with_capacity(16));
    for (slot, value) in translator.registers.iter() {
        if matches!(graph.node(value), Node::Input(same) if same == slot) {
            continue;
        }
        if !file.get(slot).is_flag {
            writes.push((slot, value));
        } else if ready.is_none() {
            flags.push((slot, value));
        }
    }
    let mut deferred = ready.map(|Deferred { ops, saved }| {
        writes.extend(
            file.deferred.clone().map(Slot).zip(saved).filter_map(|(slot, value)| Some((slot, value?))),
        );
        ops
    });
    let mut needs_flags = (1..file.flags).contains(&flags.len());
    let decider = match flow {
        Flow::Go(_, target) if !matches!(graph.node(target), Node::Here(_)) => Some(target),
        Flow::Branch(condition, _) => Some(condition),
        _ => None,
    };
    let effects = graph.values().filter(|value| graph.has_effect(*value));
    let mut needed =
        Needed::new(graph, effects.chain(decider).chain(writes.iter().map(|write| write.1)), |_| false);
    if !flags.is_empty() {
        let (saved, later) = split_flags(graph, &flags, &needed, file.deferred.len());
        let saved: Vec<_> = file.deferred.clone().map(Slot).zip(saved).collect();
        writes.extend(&saved);
        needed.extend(graph, saved.iter().map(|write| write.1), |_| false);
        deferred = Some(flag_ops(translator, &saved, &later, flags)?);
    }

    let (mut inputs, mut values) = (Vec::with_capacity(16), Vec::with_capacity(graph.len()));
    for value in graph.values().filter(|value| needed.contains(*value)) {
        match graph.node(value) {
            Node::Constant(_) => {}
            Node::Input(slot) => {
                needs_flags |= file.get(slot).is_flag;
                inputs.push((slot, value));
            }
            _ => values.push(value),
        }
    }
    let mut schedule = Schedule::new(graph, first_scratch, &inputs, &values, writes, decider);
    let mut rest = &values[..];
    let mut instructions = Vec::with_capacity(marks.len());
    for mark in marks {
        schedule.run(rest.split_off(..rest.partition_point(|value| value.index() < mark.first_node))?)?;
        instructions.push(Instruction { distance: mark.distance, first_op: schedule.ops().len() as u16 });
    }
    schedule.run(rest)?;
    let decider = schedule.finish()?;

    Some(Block {
        needs_flags,
        ops: schedule.ops().into(),
        deferred,
        exit: exit(graph, flow, decider, length.into()),
        length,
        instructions: instructions.into(),
    })
}

/// The operations that give `flags` their values, which follow from the deferred registers alone.
pub fn emit_flags(translator: &Translator, flags: Vec<(Slot, Value)>) -> Option<Arc<[Op]>> {
    let graph = &translator.graph;
    let mut later = Needed::new(graph, flags.iter().map(|flag| flag.1), |_| false).variables(graph);
    let saved: Vec<_> = translator.registers.iter().collect();
    later.retain(|value| !matches!(graph.node(*value), Node::Input(_)));
    flag_ops(translator, &saved, &later, flags)
}

fn flag_ops(
    Translator { graph, file, .. }: &Translator,
    saved: &[(Slot, Value)],
    later: &[Value],
    flags: Vec<(Slot, Value)>,
) -> Option<Arc<[Op]>> {
    let mut schedule = Schedule::new(graph, file.registers.len(), saved, later, flags, None);
    schedule.run(later)?;
    schedule.finish()?;
    Some(schedule.ops().into())
}

/// The values that a block saves for its flags, at most `limit`, and those that it leaves for later.
fn split_flags(
    graph: &Graph,
    flags: &[(Slot, Value)],
    computed: &Needed,
    limit: usize,
) -> (Vec<Value>, Vec<Value>) {
    let results = flags.iter().map(|flag| flag.1);
    let is_at_hand = |value: Value| {
        computed.contains(value) || matches!(graph.node(value), Node::Input(_) | Node::Here(_))
    };
    let needed = Needed::new(graph, results.clone(), is_at_hand);
    // A value that follows from others that are needed anyway is not worth saving.
    let must_save = |value: &mut Value| match graph.node(*value) {
        _ if !is_at_hand(*value) => false,
        Node::Input(_) | Node::Here(_) | Node::Load { .. } | Node::Draw(..) | Node::Float(..) => true,
        _ => {
            graph.operands(*value).iter().any(|it| !needed.contains(*it) && graph.as_constant(*it).is_none())
        }
    };
    let mut later = needed.variables(graph);
    let saved: Vec<_> = later.extract_if(.., must_save).collect();
    if saved.len() <= limit {
        (saved, later)
    } else {
        (Needed::new(graph, results, |_| true).variables(graph), Vec::new())
    }
}

fn exit(graph: &Graph, flow: Flow, decider: Operand, end: i64) -> Exit {
    let jump = |distance| Exit::Direct { transfer: Transfer::Jump, distance };
    match flow {
        Flow::Next | Flow::Branch(Value::ZERO, _) => jump(end),
        Flow::Branch(Value::ONE, taken) => jump(taken),
        Flow::Branch(_, taken) => Exit::Branch { condition: decider, taken, not_taken: end },
        Flow::Go(transfer, target) => match graph.node(target) {
            Node::Here(distance) => Exit::Direct { transfer, distance },
            _ => Exit::Indirect { transfer, target: decider },
        },
        Flow::SystemCall => Exit::SystemCall,
        Flow::Identify => Exit::Identify,
        Flow::Fault(fault) => Exit::Fault(fault),
    }
}
