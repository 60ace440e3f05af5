//! The manual page and the shell completions, both made from the command line's grammar.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::arguments::Command;
use crate::{Failure, Status, terminal};

/// What the grammar does not tell, in roff.
const GUIDE: &str = include_str!("manual.roff");

pub fn print_completions(shell: Shell) -> Result<Status, Failure> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "surely", &mut script);
    terminal::print_by(|output| output.write_all(script.trim_ascii_end())).map(|()| Status::Success)
}

pub fn print_page() -> Result<Status, Failure> {
    terminal::print_by(write_page).map(|()| Status::Success)
}

/// One page, with a section for each command.
fn write_page(output: &mut dyn Write) -> io::Result<()> {
    let mut grammar = Command::command().disable_help_subcommand(true);
    grammar.build();
    let page = Man::new(grammar.clone());
    page.render_title(output)?;
    page.render_name_section(output)?;
    output.write_all(GUIDE.as_bytes())?;
    for command in grammar.get_subcommands() {
        let (page, mut text) = (Man::new(command.clone()), Vec::new());
        page.render_description_section(&mut text)?;
        page.render_options_section(&mut text)?;
        write!(output, "\n.SH \"SURELY {}\"\n", command.get_name().to_uppercase())?;
        let text =
            String::from_utf8_lossy(&text).replace(".SH DESCRIPTION\n", "").replace("\n.SH ", "\n.SS ");
        output.write_all(text.trim_end().as_bytes())?;
    }
    Ok(())
}
