//! `spirkit completions` and `spirkit man`, both made from the definition of the command line.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use super::{Cli, Outcome, output};

#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: Shell,
}

fn command() -> clap::Command {
    let mut command = Cli::command().bin_name("spirkit").disable_help_subcommand(true);
    command.build();
    command
}

pub fn completions(args: CompletionsArgs) -> Outcome {
    output::write(Path::new("-"), |out| args.shell.try_generate(&command(), out))
}

/// One page, with a section for each subcommand.
pub fn page() -> Outcome {
    let command = command();
    output::write(Path::new("-"), |out| {
        let man = Man::new(command.clone());
        man.render_title(out)?;
        man.render_name_section(out)?;
        man.render_synopsis_section(out)?;
        for subcommand in command.get_subcommands() {
            let (man, mut section) = (Man::new(subcommand.clone()), Vec::new());
            man.render_synopsis_section(&mut section)?;
            man.render_description_section(&mut section)?;
            man.render_options_section(&mut section)?;
            writeln!(out, ".SH \"SPIRKIT {}\"", subcommand.get_name().to_uppercase())?;
            out.write_all(String::from_utf8_lossy(&section).replace("\n.SH ", "\n.SS ").as_bytes())?;
        }
        man.render_extra_section(out)
    })
}
