//! `spirkit diff`.

use std::path::PathBuf;

use spirkit_text::on_one_line;

use super::input::{InputArgs, Reading, display_name};
use super::{Failure, Outcome, output};

#[derive(clap::Args)]
#[command(mut_arg("file", |file| file.required(true).default_value(None).value_name("OLD").index(1)))]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The module to compare it with, in any form too
    #[arg(value_name = "NEW", index = 2)]
    new: PathBuf,
    /// Only what the host program would notice: entry points, bindings, layouts, constants and capabilities
    #[arg(long)]
    interface: bool,
    /// Print nothing; the exit status says whether they differ
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(args: Args) -> Outcome {
    let reading = Reading { preserve_numeric_ids: true, ..Reading::default() };
    let old = args.input.read(&reading)?.shader;
    let new = args.input.with_file(&args.new).read(&reading)?.shader;
    let Some(text) = (if args.interface { old.diff_interface(&new)? } else { old.diff(&new) }) else { return Ok(()) };
    if !args.quiet {
        let [old, new] = [&args.input.file, &args.new].map(|file| display_name(file));
        output::print(&format!("--- {}\n+++ {}\n{text}", on_one_line(&old), on_one_line(&new)))?;
    }
    Err(Failure::Rejected(Vec::new()))
}
