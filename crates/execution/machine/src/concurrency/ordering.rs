//! Which of a thread's heads a real processor may let a later one pass.

use surely_ir::Strength;

use super::log::{AccessLog, joined};
use super::{Effect, Footprint, Span, ThreadId, Touch};
use crate::Machine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Earlier {
    span: Span,
    writes: bool,
    is_sequential: bool,
    /// Whether a fence keeps later stores behind it.
    precedes_stores: bool,
}

/// The heads of one thread that nothing has yet put before all that it does later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Unordered(Vec<Earlier>);

impl Unordered {
    /// Takes in a head, and gives the earlier ones that it may pass.
    fn pass(&mut self, span: Span, writes: bool, strength: Strength) -> Vec<Span> {
        let is_behind = |earlier: &Earlier| {
            earlier.span == span
                || writes && (strength.releases || earlier.precedes_stores)
                || earlier.is_sequential && strength.is_sequential
        };
        let passed = self.0.iter().filter(|it| !is_behind(it)).map(|it| it.span).collect();
        let own = Earlier { span, writes, is_sequential: strength.is_sequential, precedes_stores: false };
        if (writes || !strength.acquires) && !self.0.contains(&own) {
            self.0.push(own);
        }
        passed
    }

    fn fence(&mut self, strength: Strength) {
        self.0.retain(|earlier| !strength.is_sequential && (earlier.writes || !strength.acquires));
        self.0.iter_mut().for_each(|earlier| earlier.precedes_stores |= strength.releases);
    }
}

impl AccessLog {
    /// Ends the step that a machine has taken, and takes its log.
    pub fn finish(machine: &mut Machine, thread: ThreadId) -> Footprint {
        let Some(log) = machine.memory.pages.set_log(None) else {
            return Footprint { thread, ..Footprint::default() };
        };
        let regions = machine.memory.regions();
        let tail = log.tail(|address| regions.segment(address).is_some_and(|it| !it.was_writable));
        let (mut head, strength) = (joined(log.head_touches), log.head.strength);
        let (mut overtakes, unordered) = (Vec::new(), &mut machine.cpu.unordered);
        if log.head.is_instruction
            && let Some(&Touch { span, .. }) = head.first()
        {
            let span = Span { end: head.iter().map(|it| it.span.end).fold(span.end, u64::max), ..span };
            let reads = head.iter().any(|it| it.effect == Effect::Read);
            let writes = head.iter().any(|it| it.effect == Effect::Write);
            let touch = Touch::plain(span, if writes { Effect::Write } else { Effect::Read });
            head = vec![Touch {
                acquires: reads && strength.acquires,
                releases: writes && strength.releases,
                ..touch
            }];
            if !log.head.is_trusted {
                overtakes = unordered.pass(span, writes, strength);
            }
        }
        unordered.fence(log.fences);
        let is_divisible = !log.head.is_instruction
            && (head.len() > 1 || head.iter().any(|it| it.span.end - it.span.start > 1));
        let is_racy = head.iter().any(|it| log.races.is_racy(it.span));
        Footprint {
            thread,
            head,
            tail,
            overtakes,
            is_divisible,
            is_racy,
            races: log.found,
            ..Footprint::default()
        }
    }
}
