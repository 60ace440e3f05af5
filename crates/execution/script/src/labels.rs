//! The luck that a problem describes, and the tags by which a verdict names it.

use surely_machine::{LUCK, variable_tag};
use surely_model::Source;
use surely_term::Tags;

/// What decides the side of a variable that a problem describes.
#[derive(Clone, Copy)]
pub(crate) enum Belonging {
    /// It is called after a source, and shares its stance.
    Source(Source),
    /// It has a side of its own.
    Own(Tags),
}

/// The names of the luck that a problem describes. Each has a tag of its own, until the tags run out.
#[derive(Default)]
pub(crate) struct Labels(Vec<String>);

impl Labels {
    /// How to declare the luck with this name.
    pub fn belonging(&mut self, name: &str) -> Belonging {
        if let Some(&source) = Source::ALL.iter().find(|&&it| it.name() == name && it < Source::Env) {
            return Belonging::Source(source);
        }
        let index = self.0.iter().position(|other| other == name).unwrap_or_else(|| {
            self.0.push(name.to_owned());
            self.0.len() - 1
        });
        Belonging::Own(LUCK | variable_tag(index))
    }

    /// The names that have these tags. Those that share a tag come as one.
    pub fn named_by(&self, tags: Tags) -> Vec<String> {
        let named: Vec<(Tags, &str)> =
            (0..).map(variable_tag).zip(self.0.iter().map(String::as_str)).collect();
        let groups = named.chunk_by(|a, b| a.0 == b.0).filter(|group| group[0].0.intersects(tags));
        groups.map(|group| group.iter().map(|(_, name)| *name).collect::<Vec<_>>().join(" or ")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_share_a_tag_only_when_tags_run_out() {
        let mut labels = Labels::default();
        let last = (0..32).find(|&index| variable_tag(index) == variable_tag(index + 1)).unwrap();
        let own_tags = |index| match labels.belonging(&format!("x{index}")) {
            Belonging::Own(tags) => tags,
            Belonging::Source(source) => panic!("x{index} is not {source}"),
        };
        let tags: Vec<Tags> = (0..=last + 1).map(own_tags).collect();
        assert_eq!(labels.named_by(tags[3] | tags[last - 1]), ["x3".into(), format!("x{}", last - 1)]);
        assert_eq!(labels.named_by(tags[last + 1]), [format!("x{last} or x{}", last + 1)]);
        assert!(Source::ALL.iter().all(|&source| labels.named_by(surely_machine::tag(source)).is_empty()));
    }
}
