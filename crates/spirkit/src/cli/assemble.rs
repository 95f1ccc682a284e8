//! `spirkit as`.

use std::path::PathBuf;

use super::depfile::DepfileArgs;
use super::input::{InputArgs, Reading};
use super::module_file::FormatArgs;
use super::{Outcome, output};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Where to write the module; `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "out.spv")]
    output: PathBuf,
    /// Give `%17` the id 17, and fill the gaps with the other names
    #[arg(long)]
    preserve_numeric_ids: bool,
    /// Keep a source's text, path and line numbers in the module
    #[arg(short = 'g', long)]
    debug_info: bool,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    depfile: DepfileArgs,
}

pub fn run(args: Args) -> Outcome {
    output::check_paths([&*args.output])?;
    args.depfile.check(&args.output)?;
    let Args { preserve_numeric_ids, debug_info, .. } = args;
    let reading = Reading { preserve_numeric_ids, debug_info, keep_unknown: true, ..Reading::default() };
    let words = args.input.read_words(&reading)?;
    args.format.check(&args.output)?;
    output::write(&args.output, |out| args.format.write(out, &words))?;
    args.depfile.write(&[args.output])
}
