//! From a question to its answer, through the inner crates.

use std::sync::Arc;

use surely_image::Image;

use crate::{Answer, Control, Error, Goal, Progress, Question, Reason, Verdict};

pub(crate) fn answer(question: &Question, image: Arc<Image>, control: &Control) -> Result<Answer, Error> {
    if let Goal::Place(place) = &question.goal {
        place.locate(&image)?;
    }
    for place in &question.avoid {
        place.locate(&image)?;
    }
    control.report_progress(Progress::default());
    let mut answer = Answer::new(Verdict::Unknown);
    answer.reasons.push(Reason::new("no path was explored"));
    control.discard(image);
    Ok(answer)
}
