//! Every number that steers the search. They decide how soon it gets to a verdict, and never which.

use surely_solver::Budget;

/// When the sides of a fork stop waiting for each other.
#[derive(Clone, Copy, Debug)]
pub struct MergeLimit {
    /// On all of them together.
    pub instructions: u64,
    /// Likewise.
    pub work: u64,
}

/// Declares the fields with their defaults, so that each number stands beside its reason.
macro_rules! tuning {
    ($($(#[$reason:meta])+ $name:ident: $type:ty = $default:expr,)*) => {
        /// The numbers that steer the search. Work is in the units of [`Engine::work`](surely_machine::Engine::work).
        #[derive(Clone, Debug)]
        pub struct Tuning {
            $($(#[$reason])+ pub $name: $type,)*
        }

        impl Default for Tuning {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }
    };
}

tuning! {
    // The portfolio.
    /// The virtual time for which the first strategy runs alone, since most questions are not worth a second thread.
    head_start: u64 = 3_000,
    /// The work between two calls of the scheduler: a few milliseconds, beside which a switch costs nothing.
    time_slice: u64 = 1_000,
    /// The virtual time that a unit of work costs the fuzzer or the sampler, a search of all paths, and one that always
    /// merges.
    prices: [u64; 3] = [1, 2, 3],
    /// A strategy that expects to end within this many times its steps so far runs this many times as much.
    finishing_boost: u64 = 16,
    /// The work of a fork on new input that is free, since a long input takes long under any strategy.
    credit_per_fork: u64 = 32,
    /// A fork on more new bytes than this, such as on the length of a line, counts as one for each so many.
    inputs_per_fork: usize = 4,
    /// The first so many of those forks get no credit, since the head start covers them.
    uncredited_forks: u64 = 64,

    // Running paths.
    /// The instructions between two looks at the interrupt, which must be heeded at once.
    fuel: u64 = 1 << 13,
    /// The conflicts of a query's first try. A harder one waits, so that it holds up no other path.
    first_conflicts: u64 = 20_000,
    /// The instructions of one turn, so that a path which never ends starves no other.
    turn_instructions: u64 = 1 << 20,
    /// The forks of one turn that follows a chosen run, which may loop on luck for ever.
    guided_forks: u32 = 256,
    /// The work that such a turn may take however little has been done before, so that short runs end in one.
    least_guided_work: u64 = 256,
    /// The outcomes of one operation that are listed before any is followed, so that a `switch` is ranked whole.
    most_outcomes: u32 = 48,
    /// The work of that listing, since each outcome may need a hard query.
    most_listing_work: u64 = 1_000,

    // Choosing a path.
    /// The oldest path gets one part in this many of the work, so that none starves. Where values are kept
    /// exact, there are more paths and it gets the second.
    oldest_gets_one_in: [u64; 2] = [4, 8],
    /// For this much work, about the head start's, wild paths get no turn while any other waits.
    tame_work: u64 = 3_000,
    /// Turns that take more work get only half of it all while cheaper ones wait, since those may do as well.
    costly_turn: u64 = 256,
    /// Until this many paths wait, their order matters less than the time that distances take.
    few_paths: usize = 8,
    /// With more paths than this the search goes depth first, which takes no more memory.
    most_pending: usize = 1 << 13,
    /// The counters that all features of novelty share. A collision only makes something new look older.
    novelty_counters: usize = 1 << 22,
    /// Until this many of them are in use, a map of those takes a tenth of their memory or less.
    sparse_novelty_counters: usize = 1 << 14,
    /// The callers that tell one context from another. More would fill the 64 bits of their set.
    context_callers: usize = 16,
    /// The blocks in the graph of distances, each of which has to be lifted.
    distance_blocks: usize = 1 << 15,
    /// Those that one root may add, so that the first leaves room for others.
    distance_blocks_per_root: usize = 1 << 13,
    /// The blocks that may be measured in all, since each new root has them all measured again.
    most_measured: usize = 1 << 21,
    /// The calls that a distance may return through, since each pending path pays for them.
    distance_frames: usize = 32,
    /// The blocks that a call counts as if it may never return: more than lie between most checks and their goal.
    doubtful_return: u32 = 64,
    /// A new root may be a case of a computed jump this many blocks before it, as in a large `switch`.
    switch_reach: usize = 256,

    // Merging.
    /// Paths that luck has parted must be merged if any of them is to be robust.
    luck_merge: MergeLimit = MergeLimit { instructions: 50_000, work: 3_000 },
    /// Paths that the input has parted are merged only if they meet soon.
    input_merge: MergeLimit = MergeLimit { instructions: 400, work: 300 },
    /// A detour must not hold up the usual runs.
    detour_merge: MergeLimit = MergeLimit { instructions: 50_000, work: 300 },
    /// The further work that a fork on the input counts as in a group, since it is not what the group is for.
    input_fork_work: u64 = 24,
    /// More paths than this are not about to meet.
    most_in_group: usize = 96,
    /// So many forks at a site show that it multiplies paths.
    explosive_forks: u64 = 12,
    /// So many trials are enough to trust a site, or to give it up.
    merge_trials: i32 = 4,
    /// The forks through which a merged path is tried out, and the instructions to each: enough to use an index.
    merge_probe: (u32, u64) = (3, 200),
    /// The blocks that a function's graph gains from each place that a path turns up at, since all are lifted.
    order_blocks_per_root: usize = 512,
    /// The most such places in one function, since each has it ranked again.
    order_roots: usize = 128,

    // Sampling.
    /// The blocks that a sample may take at first, lest it loop. The limit grows while samples are cut off.
    first_sample_blocks: u64 = 1 << 13,
    /// The usual budget of a sample's queries, which keeps it quick, and a rare one for hard checks.
    sample_budgets: [Budget; 2] = [Budget::conflicts(300), Budget::conflicts(10_000)],
    /// One sample in this many gets that, or takes a detour, since both seldom pay.
    rarely: u32 = 32,
    /// An equality holds one time in so many, by the sample: keywords need the first, and long fields the last.
    equality_odds: [u32; 3] = [2, 5, 16],
    /// How many of the samples that came nearest to the goal are kept, for variety.
    most_nearest: usize = 64,
    /// Up to this length, that of a long keyword, a comparison that gets further than before is a new edge.
    longest_match: u64 = 32,
    /// A loop's round is looked for within this many forks, since each mutation pays for the look.
    longest_round: usize = 64,

    // Fuzzing.
    /// The work for which the fuzzer goes before all others, while it finds new code: about a second.
    opening: u64 = 100_000,
    /// The same, however little it finds. Most small programs show all their code within it.
    least_opening: u64 = 1_000,
    /// A query of the first strategy that needs more than this ends its head start, and waits for that opening.
    easy_query: Budget = Budget::conflicts(500),
    /// The least and the most by which its work is divided after that: the others keep a share, and so does it.
    discounts: [f64; 2] = [0.125, 16.0],
    /// Each so many paths that wait for the first strategy add one to the divisor, since few questions that it decides
    /// have more.
    swamped_paths: usize = 32,
    /// So does so much of the fuzzer's own work, some tenths of a second. Proofs and flips may take that much before
    /// they are held to their shares.
    patience: u64 = 20_000,
    /// Flips that need the solver get one part in this many of its work, since most only repeat what edits find.
    /// Those that have kept the best inputs from the goal get the second.
    solver_gets_one_in: [u64; 2] = [6, 2],
    /// The free bytes that it varies, since each needs a variable.
    most_fuzzed_bytes: usize = 1 << 16,
    /// What it costs to make an input, to fork the snapshot and to drop it.
    work_per_input: u64 = 3,
    /// Traced instructions cost more than others.
    traced_instructions_per_work: u64 = 256,
    /// The instructions that a run may take at first, lest it loop. The limit grows while runs are cut off.
    first_run_limit: u64 = 1 << 17,
    /// The shares of the inputs nearest to the goal, of those with new code, and of the rest.
    queue_shares: [u64; 3] = [8, 8, 4],
    /// The random edits in an input's first turn, which has better things to try, and in a later one.
    edits_per_turn: [u32; 2] = [8, 96],
    /// One later turn in this many has a concolic run again, whose flips differ by chance.
    retrace_one_in: u32 = 32,
    /// The runs that shrinking an input may take, and one on the frontier.
    shrinking_tries: [usize; 2] = [24, 128],
    /// The variants of one input that its comparisons or its decisions may give, so that a long one ends its turn.
    most_variants: usize = 1024,
    /// The new terms or the decisions after which a concolic run ends, since the terms are never freed.
    most_traced: usize = 1 << 15,
    /// The effort to flip a decision, and the one that has kept the best input from the goal.
    flip_budgets: [Budget; 2] = [Budget::conflicts(200), Budget::conflicts(10_000)],

    // Concrete luck and abstraction. Effort is the solver's part of the work.
    /// The effort after which single runs are tried. Most questions take less, and one with no query takes none.
    effort_before_concrete: u64 = 2_000,
    /// The effort after which they may give the verdict. Until then, the search may find exact odds and a condition.
    /// It gets the second if a hash or a date was abstracted in vain, since those are seldom solved for.
    effort_before_concrete_verdict: [u64; 2] = [10_000, 3_000],
    /// Each is at least the work of so many single runs, since a smaller sample gives no odds to speak of.
    runs_before_concrete_verdict: [u64; 2] = [40, 10],
    /// The runs within which a hit and a miss are likely to show, if luck is ever to show them.
    eager_concrete_runs: u64 = 32,
    /// The work of single runs as a percentage of the effort, during those and afterwards.
    concrete_percentages: [u64; 2] = [50, 6],
    /// The work that they may take at once, before a hard query or after the search, which no user notices.
    last_concrete_work: u64 = 6_000,
    /// The work that one may take however little has been done before: some millions of instructions.
    least_concrete_patience: u64 = 8_000,
    /// The runs that odds are sampled from. Fewer say nothing, and more narrow the bounds too slowly.
    concrete_samples: [u64; 2] = [100, 16_000],
    /// So many of them are run again to see whether other luck decides too. One pair of runs shows only some causes.
    explained_samples: u64 = 48,
    /// Runs that are cheap enough to give the fewest go on for this much work while the bounds are loose: under a second.
    tightening_work: u64 = 60_000,
    /// A query that takes more conflicts is hard. Once a hash or a date is refuted, this is also `first_conflicts`.
    easy_conflicts: u64 = 1_000,
    /// The effort after which a search that abstracts lets the others run, since its paths may never end.
    most_abstract_effort: u64 = 200_000,

    // Schedules. A step is what one thread does from one point at which another may take over to the next.
    /// The steps of one run. Each keeps a copy of its state while the search is below it.
    most_switches: usize = 1 << 14,
    /// The steps before the first random schedule, which most proofs need no more of. After that, samples get one step in so many.
    schedule_sampling: [u64; 2] = [400, 5],
    /// The steps that go to finding a hit and a miss, once something unexplored has ruled out any other verdict.
    steps_without_proof: u64 = 30_000,
    /// The steps that each part of an explanation may take however quick the verdict was, since no user notices them.
    least_explaining_steps: u64 = 3_000,
    /// The random schedules that a rate is sampled from.
    schedule_samples: u64 = 200,

    // Verdicts and reasons.
    /// The work of a check that the search need not match before the next. Dearer checks take at most half of all.
    free_check: u64 = 64,
    /// The places at which unexplored paths are counted apart, since describing one takes time.
    most_gaps: usize = 64,
    /// For the same reason, a site is described only once it has had this much work.
    hotspot_work: u64 = 256,
    /// The most hotspots that are worth a user's attention, and the least percentage of the work that is.
    named_hotspots: (usize, u64) = (3, 5),

    // Explaining `fragile`.
    /// The work that following runs may take however quick the verdict was, since no user notices it.
    least_allowance: u64 = 1_000,
    /// The same, while the bounds on the odds say too little to be of use.
    least_allowance_if_loose: u64 = 24_000,
    /// The steps of counting that take as long as one unit of work.
    steps_per_work: u64 = 100,
    /// No better trigger is looked for once counting has taken this many allowances, as it only refines the answer.
    counting_allowances: u64 = 12,
    /// What choosing a run counts as, so that runs which cost the engine nothing end too.
    work_per_run: u64 = 8,
    /// The further runs that are followed to see which luck decides: about one for each source.
    most_runs_for_causes: u32 = 12,
    /// The runs that are drawn at random before the solver is asked, since a likely one narrows the odds most.
    random_draws: usize = 8,
    /// The triggers that are tried one by one where they cannot be ranked, each at the cost of a count.
    most_candidates: usize = 3,
    /// The effort to prove that a source decides. Past it, one that occurs in the outcome is named.
    cause_budget: Budget = Budget::conflicts(100_000),
    /// The effort where there is one source, so that only an example is at stake.
    example_budget: Budget = Budget::conflicts(5_000),
    /// The terms that are evaluated to make an example's two runs alike, which only helps the reader.
    most_evaluations: usize = 1 << 16,
    /// The terms that the solver gets copies of, one for each random run, while its queries stay easy.
    most_copied: usize = 1 << 12,
    /// The bounds on the number of copies. Fewer tell nothing, and the score has eight bits.
    copies: [usize; 2] = [8, 64],
    /// A candidate is tested on this many times as many fresh runs, since it was fitted to the first.
    tests_per_copy: usize = 8,
}
