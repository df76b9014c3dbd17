//! `pgloop completions` and `pgloop man`.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::output::Output;
use super::{Exit, Outcome};

pub(super) fn completions(shell: Shell, mut command: Command, out: &mut Output) -> Outcome {
    // The generator panics if its writer fails, so it gets one that cannot.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "pgloop", &mut script);
    write!(out, "{}", String::from_utf8_lossy(&script))
}

pub(super) fn man(command: Command, out: &mut Output) -> Outcome {
    write!(out, "{}", String::from_utf8_lossy(&man_page(command).map_err(Exit::Output)?))
}

/// One page, with a section for each command.
fn man_page(command: Command) -> io::Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let top = Man::new(command.clone());
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_options_section(&mut page)?;
    write_examples(&command, &mut page)?;
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        let mut section = Vec::new();
        let man = Man::new(subcommand.clone());
        man.render_description_section(&mut section)?;
        man.render_synopsis_section(&mut section)?;
        man.render_options_section(&mut section)?;
        write_examples(subcommand, &mut section)?;
        writeln!(page, ".SH \"PGLOOP {}\"", subcommand.get_name().to_uppercase())?;
        page.extend(String::from_utf8_lossy(&section).replace("\n.SH ", "\n.SS ").bytes());
    }
    writeln!(
        page,
        ".SH \"EXIT STATUS\"\n0; 1 if a statement or a check failed; 2 for bad usage or an unreadable input."
    )?;
    Ok(page)
}

/// Unfilled, so that the commands stay one to a line.
fn write_examples(command: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let Some(help) = command.get_after_help().map(ToString::to_string) else { return Ok(()) };
    let lines = help.lines().skip_while(|line| *line == "Examples:").map(|line| format!("\\&{}\n", line.trim()));
    write!(page, "\n.SH EXAMPLES\n.nf\n{}.fi\n", lines.collect::<String>().replace('-', "\\-"))
}
