//! Whether real runs bear out a finding.

use surely_model::crash::{Finding, Rank, Replayed};
use surely_model::{Luck, Source, Tally, Verdict};

/// True odds are called wrong at most this often, on either side.
const FALSE_ALARMS: f64 = 1e-6;

/// Real runs, set against a finding. Under an emulator, addresses may not vary as the analysis assumes.
pub fn compare(tally: Tally, has_aslr: bool, finding: &Finding) -> Replayed {
    Replayed { tally, disagreement: contradiction(tally, has_aslr, finding) }
}

/// How real runs contradict a finding, if they do. A run that timed out might have gone either way.
fn contradiction(tally: Tally, has_aslr: bool, finding: &Finding) -> Option<String> {
    let Tally { runs, hits, timeouts, .. } = tally;
    let survived = runs.saturating_sub(hits.saturating_add(timeouts));
    let crashed = format!("{hits} of {runs} real runs crashed");
    if finding.verdict == Verdict::Unreachable {
        return (hits > 0).then(|| format!("it cannot crash, yet {crashed}"));
    } else if finding.rank() <= Rank::RobustWithoutEnv {
        return (survived > 0 && !finding.may_survive).then(|| format!("it is robust, yet only {crashed}"));
    }
    let is_address = |luck: &Luck| matches!(luck.source, Source::Stack | Source::Heap | Source::Image);
    let is_fair = has_aslr || !finding.luck.iter().any(is_address);
    let odds = finding.odds.as_ref().filter(|odds| is_fair && !odds.is_nominal())?;
    if is_too_many(hits, runs, odds.high) {
        Some(format!("its odds are at most {:.3}%, yet {crashed}", odds.high * 100.0))
    } else if is_too_many(survived, runs, 1.0 - odds.low) && !finding.may_survive {
        Some(format!("its odds are at least {:.3}%, yet only {crashed}", odds.low * 100.0))
    } else {
        None
    }
}

/// Whether an event with this chance all but never happens so often, by the Chernoff bound.
fn is_too_many(count: u64, runs: u64, chance: f64) -> bool {
    let share = count as f64 / runs as f64;
    let surprise = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    let divergence = surprise(share, chance) + surprise(1.0 - share, 1.0 - chance);
    share > chance && runs as f64 * divergence > -FALSE_ALARMS.ln()
}
