//! From a graph to a block: what runs now, what is deferred, and what need not run at all.

mod schedule;

use surely_ir::{Block, Exit, Instruction, Operand, Slot, Transfer};

use crate::graph::{Graph, Node, Value};
use crate::pcode::{Flow, Translator};
use schedule::Schedule;

/// Where an instruction starts, in the code and in the graph.
#[derive(Clone, Copy)]
pub struct Mark {
    pub distance: u16,
    pub first_node: usize,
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
                graph.node(value).operands().for_each(|operand| self.0[operand.index()] = true);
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

/// The block, unless it needs more slots than a frame has.
pub fn emit(translator: &Translator, marks: &[Mark], length: u16, flow: Flow) -> Option<Block> {
    let Translator { graph, file, .. } = translator;
    let first_scratch = file.registers.len();
    let (mut flags, mut writes) = (Vec::with_capacity(8), Vec::with_capacity(16));
    for (index, (value, register)) in translator.registers.iter().zip(&file.registers).enumerate() {
        let slot = Slot(index as u8);
        if let Some(value) =
            value.filter(|value| !matches!(graph.node(*value), Node::Input(same) if same == slot))
        {
            if register.is_flag { &mut flags } else { &mut writes }.push((slot, value));
        }
    }
    let writes_some_flags = (1..file.flags).contains(&flags.len());
    let decider = match flow {
        Flow::Go(_, target) if !matches!(graph.node(target), Node::Here(_)) => Some(target),
        Flow::Branch(condition, _) => Some(condition),
        _ => None,
    };
    let effects = graph.values().filter(|value| graph.node(*value).has_effect());
    let mut needed =
        Needed::new(graph, effects.chain(decider).chain(writes.iter().map(|write| write.1)), |_| false);
    let mut deferred = None;
    if !flags.is_empty() {
        let (saved, later) = split_flags(graph, &flags, &needed, file.deferred.len());
        let saved: Vec<_> = file.deferred.clone().map(Slot).zip(saved).collect();
        writes.extend(&saved);
        needed.extend(graph, saved.iter().map(|write| write.1), |_| false);
        let mut schedule = Schedule::new(graph, first_scratch, &saved, &later, flags, None);
        schedule.run(&later)?;
        deferred = Some(schedule.finish()?.0);
    }

    let mut inputs = Vec::with_capacity(16);
    let mut values = needed.variables(graph);
    values.retain(|value| match graph.node(*value) {
        Node::Input(slot) => {
            inputs.push((slot, *value));
            false
        }
        _ => true,
    });
    let mut schedule = Schedule::new(graph, first_scratch, &inputs, &values, writes, decider);
    let mut rest = &values[..];
    let mut instructions = Vec::with_capacity(marks.len());
    for mark in marks {
        schedule.run(rest.split_off(..rest.partition_point(|value| value.index() < mark.first_node))?)?;
        instructions.push(Instruction { distance: mark.distance, first_op: schedule.len() as u16 });
    }
    schedule.run(rest)?;
    let (ops, decider) = schedule.finish()?;

    Some(Block {
        needs_flags: writes_some_flags || inputs.iter().any(|(slot, _)| file.get(*slot).is_flag),
        ops,
        deferred,
        exit: exit(graph, flow, decider, length.into()),
        length,
        instructions: instructions.into(),
    })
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
        node => {
            node.operands().any(|operand| !needed.contains(operand) && graph.as_constant(operand).is_none())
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
