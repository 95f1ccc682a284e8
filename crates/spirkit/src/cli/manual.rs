//! `spirkit completions` and `spirkit man`, both made from the definition of the command line.

use std::io::{self, Write};
use std::path::Path;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use super::{Cli, Outcome, output};

/// What to offer for flags that take more values than a list can hold, by the value's name.
const SUGGESTIONS: [(&str, &[&str]); 4] = [
    ("DEVICE", &["jit", "interp", "vulkan"]),
    ("jit|interp", &["jit", "interp"]),
    ("LANGUAGE", &["glsl", "hlsl", "msl", "wgsl"]),
    ("STAGE", &["comp", "vert", "frag"]),
];

const DESCRIPTION: &str = "spirkit runs GPU shaders on the CPU, and finds their races and bad accesses. It is \
    also a SPIR-V toolchain, and a Vulkan driver for unchanged programs.\n\nFILE is a path, or - for standard input. It \
    holds SPIR-V as a binary, as assembly or as one of glslang's listings; or WGSL, GLSL, HLSL, Slang or DXBC. Results \
    go to standard output, and diagnostics to standard error.";

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell to write it for
    shell: Shell,
}

fn command() -> Command {
    let mut command = Cli::command().bin_name("spirkit").disable_help_subcommand(true).propagate_version(false);
    command.build();
    command
}

pub fn completions(args: CompletionsArgs) -> Outcome {
    let command = command().mut_subcommands(|subcommand| subcommand.mut_args(with_suggestions));
    output::write(Path::new("-"), |out| args.shell.try_generate(&command, out))
}

/// Unless it is told otherwise, a shell offers the names of files for every value.
fn with_suggestions(arg: Arg) -> Arg {
    let is_open = arg.get_value_hint() == ValueHint::Unknown && arg.get_possible_values().is_empty();
    if !is_open || !arg.get_action().takes_values() {
        return arg;
    }
    let name = arg.get_value_names().and_then(<[_]>::first);
    match name.map(|name| SUGGESTIONS.iter().find(|row| name == row.0)) {
        None => arg,
        Some(Some((_, values))) => arg.value_parser(PossibleValuesParser::new(*values)),
        Some(None) if arg.is_trailing_var_arg_set() => arg.value_hint(ValueHint::CommandWithArguments),
        Some(None) => arg.value_hint(ValueHint::Other),
    }
}

/// One page, with a section for each subcommand.
pub fn page() -> Outcome {
    let command = command().long_about(DESCRIPTION);
    output::write(Path::new("-"), |out| {
        let man = Man::new(command.clone());
        writeln!(out, ".TH SPIRKIT 1 \"\" \"spirkit {}\"", env!("CARGO_PKG_VERSION"))?;
        man.render_name_section(out)?;
        man.render_synopsis_section(out)?;
        man.render_description_section(out)?;
        command.get_subcommands().try_for_each(|subcommand| section(subcommand, out))?;
        out.write_all(afterword("EXIT STATUS", &man)?.replace("Exit status: ", "").as_bytes())
    })
}

fn section(subcommand: &Command, out: &mut dyn Write) -> io::Result<()> {
    let (man, mut text) = (Man::new(subcommand.clone()), Vec::new());
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    if subcommand.get_after_help().is_some() {
        text.extend(afterword("NOTES", &man)?.bytes());
    }
    writeln!(out, ".SH \"SPIRKIT {}\"", subcommand.get_name().to_uppercase())?;
    out.write_all(String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS ").as_bytes())
}

/// The text that ends a command's `--help`, under a heading.
fn afterword(heading: &str, man: &Man) -> io::Result<String> {
    let mut text = Vec::new();
    man.render_extra_section(&mut text)?;
    Ok(String::from_utf8_lossy(&text).replace(".SH EXTRA", &format!(".SH \"{heading}\"")))
}
