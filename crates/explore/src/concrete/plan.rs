//! The luck of each run that looks for a hit and a miss.

use fastrand::Rng;
use surely_machine::{Choice, Choices};
use surely_model::Source;

/// Half of the runs draw evenly, which finds whatever is likely. The others try the edges, where rare outcomes are.
pub(super) fn choices(turn: u64) -> Choices {
    let (mut choices, mut rng) = (Choice::ordinary(turn), Rng::with_seed(turn));
    match turn % 4 {
        _ if turn == 0 => {}
        1 | 3 => choices = [Choice::Uniform(turn); _],
        2 => choices[Source::Time as usize] = Choice::Midnight(turn),
        _ => {
            let ways = [Choice::Typical, Choice::Greatest, Choice::Edges(turn), Choice::Uniform(turn)];
            choices = choices.map(|_| ways[rng.usize(..ways.len())]);
        }
    }
    // A variable that is set, or a call that fails, would keep most runs from the code that the other luck bears on.
    if turn % 8 != 3 && turn % 8 != 4 {
        for source in [Source::Env, Source::Faults, Source::ShortIo, Source::Neighbours] {
            choices[source as usize] = Choice::Typical;
        }
    }
    choices
}
