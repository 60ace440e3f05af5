//! A page's fenced blocks, and the commands and output in them.

pub struct Block {
    pub language: String,
    /// Each with its number in the page.
    pub lines: Vec<(usize, String)>,
}

/// A command of a `console` block, and the output that is shown for it.
pub struct Step {
    pub line: usize,
    pub command: String,
    pub shown: Vec<String>,
}

pub fn blocks(page: &str) -> Vec<Block> {
    let (mut blocks, mut open) = (Vec::new(), None::<Block>);
    for (number, line) in (1..).zip(page.lines()) {
        match (line.trim_start().strip_prefix("```"), &mut open) {
            (Some(_), Some(_)) => blocks.extend(open.take()),
            (Some(language), None) => open = Some(Block { language: language.into(), lines: Vec::new() }),
            (None, Some(block)) => block.lines.push((number, line.into())),
            (None, None) => {}
        }
    }
    assert!(open.is_none(), "a block is not closed");
    blocks
}

impl Block {
    /// The name and the text of a block of C that begins with a comment such as `// guess.c`.
    pub fn c_file(&self) -> Option<(&str, String)> {
        let name = self.lines.first()?.1.strip_prefix("// ")?;
        let text = self.lines.iter().map(|(_, line)| format!("{line}\n"));
        (self.language == "c" && name.ends_with(".c")).then(|| (name, text.collect()))
    }

    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::<Step>::new();
        for (line, text) in &self.lines {
            match (text.strip_prefix("$ "), steps.last_mut()) {
                (Some(command), _) => {
                    steps.push(Step { line: *line, command: command.into(), shown: Vec::new() })
                }
                (None, Some(step)) if step.command.ends_with('\\') => step.command += &format!("\n{text}"),
                (None, Some(step)) => step.shown.push(text.clone()),
                (None, None) => panic!("line {line} is output with no command"),
            }
        }
        steps
    }

    /// Each call of one of `commands`: its line, that command, and the words after it up to the program's own.
    pub fn calls(&self, commands: &[&str]) -> Vec<(usize, &str, Vec<&str>)> {
        let words = self.lines.iter().flat_map(|(line, text)| {
            let end = (!text.ends_with('\\')).then_some("--");
            text.split_whitespace().chain(end).map(|word| (*line, word))
        });
        let words = Vec::from_iter(words);
        let call = |at: usize| {
            let [(line, program), (_, command), rest @ ..] = &words[at..] else { return None };
            let is_surely = program.rsplit(['/', '\'', '"', '(']).next() == Some("surely");
            let own = rest.iter().map(|(_, word)| *word).take_while(|word| !["--", "|"].contains(word));
            (is_surely && commands.contains(command)).then(|| (*line, *command, own.collect()))
        };
        (0..words.len()).filter_map(call).collect()
    }
}

/// Whether some output is as shown. `...` stands for any lines if it is alone, and else for any text in its line.
pub fn is_as_shown(shown: &[impl AsRef<str>], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((gap, rest)) if gap.as_ref() == "..." => {
            (0..=printed.len()).any(|skipped| is_as_shown(rest, &printed[skipped..]))
        }
        Some((line, rest)) => {
            printed.first().is_some_and(|it| fits(line.as_ref(), it)) && is_as_shown(rest, &printed[1..])
        }
    }
}

fn fits(shown: &str, printed: &str) -> bool {
    let Some((start, rest)) = shown.split_once("...") else { return shown == printed };
    let Some(after) = printed.strip_prefix(start) else { return false };
    (0..=after.len()).filter_map(|skipped| after.get(skipped..)).any(|end| fits(rest, end))
}
