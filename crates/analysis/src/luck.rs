//! From the runs that a source of luck tells apart to what the user is told of that source.

use std::collections::BTreeMap;

use surely_explore::{Cause, Explanation};
use surely_machine::{Setting, Subject};
use surely_model::{Example, Luck, Source};
use surely_odds::phrase;
use surely_solver::Model;
use surely_term::{BinaryOp, Node, Tags, Term, Terms, Var};

use super::places::{Places, Spot};
use super::words::{Meaning, Word, Words, meaning};

/// A condition on more variables is not short.
const MOST_VARIABLES: usize = 64;
const MOST_EXAMPLES: usize = 4;

/// A hit and a miss that differ in one source.
struct Contrast<'a> {
    places: &'a Places<'a>,
    terms: &'a Terms,
    source: Tags,
    hit: &'a Model,
    miss: &'a Model,
}

/// Fills in all that is known of a source.
pub(super) fn explain(mut luck: Luck, places: &Places<'_>, explanation: &Explanation, cause: &Cause) -> Luck {
    let (world, Some([hit, miss])) = (places.world, &cause.runs) else { return luck };
    let terms = &*world.terms;
    let contrast = Contrast { places, terms, source: cause.source, hit, miss };
    let mut changed: Vec<Var> =
        miss.iter().map(|(var, _)| var).filter(|&var| contrast.differs(var)).collect();
    changed.sort_unstable();
    changed.truncate(MOST_VARIABLES);
    let Some(&first) = changed.first() else { return luck };

    let is_deciding = |var| explanation.odds.as_ref().map_or(true, |odds| odds.deciding.contains(&var));
    let needed = contrast.needed(contrast.fixing(explanation.hits, |var| !is_deciding(var)));
    let own = contrast.fixing(needed, |var| !contrast.is_own(var));
    let conditions = [needed, own].into_iter().filter(|&it| terms.vars(&[it]).len() <= MOST_VARIABLES);
    let mut conditions: Vec<Term> = conditions.collect();
    conditions.dedup();
    // Single runs tell of no condition.
    conditions.retain(|_| explanation.hits != Term::FALSE);
    let variables = terms.vars(&conditions).into_iter().chain(changed);
    let meanings: BTreeMap<Var, Meaning> = variables.map(|var| (var, meaning(places, var, hit))).collect();

    let wordings = [true, false].map(|joins_bytes| Words::new(terms, &meanings, joins_bytes));
    let phrase = conditions.iter().find_map(|&condition| shortest_phrase(terms, &wordings, condition));
    let words = phrase.as_ref().map_or(&wordings[0], |&(_, words)| words);
    luck.examples = contrast.examples(words, &meanings);
    luck.condition = Some(phrase.map_or_else(|| too_long(&luck.examples), |(phrase, _)| phrase));

    let parting = world.provenance.parting(terms, [hit, miss]).and_then(|frames| places.spot(&frames));
    luck.decided_at = parting.as_ref().map(|spot| spot.text.clone());
    let is_there_from_the_start = matches!(luck.source, Source::Canary | Source::Stack);
    let subject = world.bases.of_variable(first).map_or(Subject::Variable(first), Subject::Region);
    let entry = (!is_there_from_the_start).then(|| places.entry(subject, hit)).flatten();
    contrast.locate(&mut luck, entry, parting, &meanings[&first]);
    luck
}

fn shortest_phrase<'w, 'a>(
    terms: &Terms,
    wordings: &'w [Words<'a>],
    condition: Term,
) -> Option<(String, &'w Words<'a>)> {
    let mut wordings: Vec<_> = wordings.iter().map(|words| (words.reword(condition), words)).collect();
    wordings.dedup_by_key(|(reworded, _)| *reworded);
    let phrases =
        wordings.into_iter().filter_map(|(reworded, words)| Some((phrase(terms, reworded)?, words)));
    phrases.min_by_key(|(phrase, _)| phrase.len())
}

fn too_long(examples: &[Example]) -> String {
    let names: Vec<_> = examples.iter().map(|example| example.name.as_str()).collect();
    format!("a condition on {} that is too long to show", names.join(", "))
}

impl Contrast<'_> {
    fn is_own(&self, var: Var) -> bool {
        self.terms.variable(var).tags.intersects(self.source)
    }

    fn differs(&self, var: Var) -> bool {
        self.hit.get(self.terms, var) != self.miss.get(self.terms, var)
    }

    /// A condition with some variables as they are in the hit.
    fn fixing(&self, condition: Term, is_fixed: impl Fn(Var) -> bool) -> Term {
        let terms = self.terms;
        terms.substitute(condition, &|var| {
            is_fixed(var).then(|| terms.constant(terms.variable(var).width, self.hit.get(terms, var)))
        })
    }

    /// The parts of a conjunction that are about the source.
    fn needed(&self, condition: Term) -> Term {
        let terms = self.terms;
        let is_conjunction = |term| matches!(terms.node(term), Node::Binary(BinaryOp::And, ..));
        let Ok(parts) = terms
            .try_post_order(&[condition], |term| Ok::<_, std::convert::Infallible>(is_conjunction(term)));
        let is_needed = |&part: &Term| !is_conjunction(part) && terms.tags(part).intersects(self.source);
        terms.all(parts.into_iter().filter(is_needed))
    }

    /// The source's words in both runs, first those that differ.
    fn examples(&self, words: &Words<'_>, meanings: &BTreeMap<Var, Meaning>) -> Vec<Example> {
        let runs = [self.hit, self.miss];
        let example = |word: &Word| {
            let (name, [hit, miss]) = match &meanings[&word.parts[0].0] {
                Meaning::Environment { name, .. } => {
                    (&name[..], runs.map(|run| self.setting(name, meanings, run)))
                }
                _ => (&word.name[..], runs.map(|run| word.value(self.terms, run))),
            };
            Example::new(name, hit, miss)
        };
        let mut examples: Vec<_> =
            words.words.iter().filter(|word| self.is_own(word.parts[0].0)).map(example).collect();
        examples.dedup();
        examples.sort_by_key(|example| example.hit == example.miss);
        examples.truncate(MOST_EXAMPLES);
        examples
    }

    /// The value of an environment variable in a run, as far as it matters.
    fn setting(&self, wanted: &str, meanings: &BTreeMap<Var, Meaning>, run: &Model) -> String {
        let values: BTreeMap<&Setting, u64> = (meanings.iter())
            .filter_map(|(&var, meaning)| match meaning {
                Meaning::Environment { name, setting } if **name == *wanted => {
                    Some((setting, run.get(self.terms, var)))
                }
                _ => None,
            })
            .collect();
        let mut length = None;
        for (setting, value) in &values {
            match (setting, value) {
                (Setting::Equals(text), 1) => return format!("\"{text}\""),
                (Setting::Equals(_), _) => {}
                (Setting::IsSet, _) => length = Some(0),
                (Setting::Byte(index), _) => length = Some(index + 1),
            }
        }
        let Some(length) = length.filter(|_| values.get(&Setting::IsSet) != Some(&0)) else {
            return "unset".into();
        };
        let bytes =
            (0..length).map(|index| values.get(&Setting::Byte(index)).map_or(b'x', |&byte| byte as u8));
        format!("\"{}\"", bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>().escape_ascii())
    }

    fn locate(&self, luck: &mut Luck, entry: Option<Spot>, parting: Option<Spot>, meaning: &Meaning) {
        let holder = match meaning {
            Meaning::Local { variable, .. } => {
                luck.variable = Some(variable.clone());
                format!(", from the variable `{variable}`")
            }
            Meaning::Environment { name, .. } => {
                luck.variable = Some(name.to_string());
                format!(", from the environment variable {name}")
            }
            &Meaning::Byte { region: Some((_, base)), .. } => {
                luck.allocation = self.places.entry(Subject::Region(base), self.hit).map(|spot| spot.text);
                luck.allocation.iter().map(|at| format!(", from the block allocated at {at}")).collect()
            }
            _ => String::new(),
        };
        let is_from_the_start = matches!(luck.source, Source::Canary | Source::Stack | Source::Image);
        luck.place = match (&entry, &parting) {
            (None, Some(spot)) if is_from_the_start => {
                Some(format!("start-up, and matters at {}", spot.text))
            }
            (None, None) if is_from_the_start => Some("start-up".into()),
            _ => entry.as_ref().or(parting.as_ref()).map(|spot| format!("{}{holder}", spot.text)),
        };
        if let Some(Spot { function, file, line, .. }) = entry.or(parting) {
            (luck.function, luck.file, luck.line) =
                (function, file.map(|file| file.display().to_string()), line);
        }
    }
}
