//! `spirkit reflect`.

use std::path::PathBuf;

use super::input::{InputArgs, Reading};
use super::{Outcome, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Show bindings, members, offsets, sizes and padding for people, instead of JSON
    #[arg(long)]
    table: bool,
    /// Whose resources to list [default: the first entry point]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Where to write; `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// As in `spirv-cross FILE --reflect`; it changes nothing
    #[arg(long, hide = true)]
    reflect: bool,
}

pub fn run(args: Args) -> Outcome {
    output::check_paths([&*args.output])?;
    let input = args.input.read(&Reading { entry: args.entry.clone(), ..Reading::default() })?;
    let interface =
        spirkit_reflect::reflect(&input.module, args.entry.as_deref()).map_err(|error| input.reject([error]))?;
    if args.table {
        return output::write(&args.output, |out| out.write_all(interface.to_table().as_bytes()));
    }
    output::write_json(&args.output, interface.to_json().trim_end())
}
