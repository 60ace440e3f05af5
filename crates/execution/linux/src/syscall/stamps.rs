//! The times of a node: how events set them, and what `stat` tells of them.

use crate::clock::{Clock, Reading};
use crate::task::Task;
use crate::vfs::{Exposure, Id, Node, Opening, Stamp, flag};

impl Task<'_, '_> {
    /// The stamp of something that happens now.
    pub(super) fn stamp(&mut self) -> Stamp {
        let moment = self.moment();
        self.process.written.add_event(self.process.clocks.span(&moment));
        self.process.shape.tree.events += 1;
        Stamp::Event(self.process.shape.tree.events - 1)
    }

    /// Changes a node's owner, permissions or links.
    pub(super) fn change_status(&mut self, id: Id, change: impl FnOnce(&mut Node)) {
        let now = self.stamp();
        self.change_node(id, |node| {
            (node.stamps[2], node.is_read) = (now, false);
            change(node);
        });
    }

    /// Changes a node's contents.
    pub(super) fn change_contents(&mut self, id: Id, change: impl FnOnce(&mut Node)) {
        self.change_status(id, |node| {
            node.stamps[1] = node.stamps[2];
            change(node);
        });
    }

    /// Notes a read. As with `relatime`, only the first after a change shows.
    pub(super) fn mark_read(&mut self, id: Id) {
        let node = self.node(id);
        if !node.is_read && !matches!(id, Id::Library(_)) && node.exposure == Exposure::Given {
            // An older file may have had that read already.
            let stamp = if let Stamp::Event(_) = node.stamps[2] { self.stamp() } else { Stamp::Unordered };
            self.change_node(id, |node| (node.stamps[0], node.is_read) = (stamp, true));
        }
    }

    pub(super) fn mark_read_through(&mut self, opening: &Opening) {
        if !opening.has(flag::NO_ATIME) {
            self.mark_read(opening.node);
        }
    }

    pub(super) fn date_of(&mut self, id: Id, stamp: Stamp) -> Reading {
        let (world, moment) = (self.world, self.moment());
        let any = |which: u8| Reading::any_date(world, &[id.serial(), which.into()]);
        match stamp {
            Stamp::Known(date) => date,
            Stamp::Unordered => any(0),
            Stamp::Earlier(which) if !self.node(id).is_stored() => any(which + 1),
            Stamp::Earlier(which) => self.clocks_for(Clock::Calendar).before_the_run(&moment, any(which + 1)),
            Stamp::Event(event) => {
                let (told, span) = (&self.process.shape.tree.times, self.process.written.event(event));
                let neighbours =
                    [told.get_prev(&event), told.get_next(&event)].map(|it| it.map(|(_, &time)| time));
                let known = told.get(&event).copied();
                let clocks = self.clocks_for(Clock::Calendar);
                let time = known.unwrap_or_else(|| clocks.pick(&moment, event, span, neighbours));
                let date = clocks.date_of(&moment, time);
                self.process.shape.tree.times.insert(event, time);
                date
            }
        }
    }
}
