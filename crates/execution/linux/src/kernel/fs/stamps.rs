//! The times of a node: how events set them, and what `stat` tells of them.

use crate::guest::Guest;
use crate::kernel::clock::{Clock, Reading};
use crate::kernel::vfs::{Exposure, Id, Node, Opening, Stamp, flag};
use crate::kernel::{Kernel, clocks_for, this_moment};

/// The stamp of something that happens now.
pub fn stamp_now(guest: &mut Guest, kernel: &mut Kernel) -> Stamp {
    let moment = this_moment(guest);
    kernel.written.add_event(kernel.clocks.span(&moment));
    kernel.tree.events += 1;
    Stamp::Event(kernel.tree.events - 1)
}

/// Changes a node's owner, permissions or links.
pub fn change_status(guest: &mut Guest, kernel: &mut Kernel, id: Id, change: impl FnOnce(&mut Node)) {
    let now = stamp_now(guest, kernel);
    kernel.change_node(id, |node| {
        (node.stamps[2], node.is_read) = (now, false);
        change(node);
    });
}

/// Changes a node's contents.
pub fn change_contents(guest: &mut Guest, kernel: &mut Kernel, id: Id, change: impl FnOnce(&mut Node)) {
    change_status(guest, kernel, id, |node| {
        node.stamps[1] = node.stamps[2];
        change(node);
    });
}

/// Notes a read. As with `relatime`, only the first after a change shows.
pub fn mark_read(guest: &mut Guest, kernel: &mut Kernel, id: Id) {
    let node = kernel.node(id);
    if !node.is_read && !matches!(id, Id::Library(_)) && node.exposure == Exposure::Given {
        // An older file may have had that read already.
        let stamp =
            if let Stamp::Event(_) = node.stamps[2] { stamp_now(guest, kernel) } else { Stamp::Unordered };
        kernel.change_node(id, |node| (node.stamps[0], node.is_read) = (stamp, true));
    }
}

pub fn mark_read_through(guest: &mut Guest, kernel: &mut Kernel, opening: &Opening) {
    if !opening.has(flag::NO_ATIME) {
        mark_read(guest, kernel, opening.node);
    }
}

pub fn date_of(guest: &mut Guest, kernel: &mut Kernel, id: Id, stamp: Stamp) -> Reading {
    let (world, moment) = (guest.world, this_moment(guest));
    let any = |which: u8| Reading::any_date(world, &[id.serial(), which.into()]);
    match stamp {
        Stamp::Known(date) => date,
        Stamp::Unordered => any(0),
        Stamp::Earlier(which) if !kernel.node(id).is_stored() => any(which + 1),
        Stamp::Earlier(which) => {
            clocks_for(guest, kernel, Clock::Calendar).before_the_run(&moment, any(which + 1))
        }
        Stamp::Event(event) => {
            let (told, span) = (&kernel.tree.times, kernel.written.event(event));
            let neighbours =
                [told.get_prev(&event), told.get_next(&event)].map(|it| it.map(|(_, &time)| time));
            let known = told.get(&event).copied();
            let clocks = clocks_for(guest, kernel, Clock::Calendar);
            let time = known.unwrap_or_else(|| clocks.pick(&moment, event, span, neighbours));
            let date = clocks.date_of(&moment, time);
            kernel.tree.times.insert(event, time);
            date
        }
    }
}
