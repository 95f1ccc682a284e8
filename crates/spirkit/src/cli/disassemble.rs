//! `spirkit dis`.

use std::path::PathBuf;

use spirkit_text::{DisassembleOptions, Disassembler, harmless, write_listing};

use super::input::{InputArgs, Reading};
use super::{Outcome, output};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Where to write the text
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The syntax to print; the flags below apply to SPIRV-Tools' only
    #[arg(long, default_value = "spirv-tools")]
    dialect: Dialect,
    /// Show ids as numbers, not friendly names
    #[arg(long)]
    raw_id: bool,
    /// Leave out the header comments
    #[arg(long)]
    no_header: bool,
    /// Do not line the opcodes up
    #[arg(long)]
    no_indent: bool,
    /// Indent blocks by their nesting in structured control flow
    #[arg(long)]
    nested_indent: bool,
    /// Print blocks in the order of their structured control flow
    #[arg(long)]
    reorder_blocks: bool,
    /// Add section headings, and show decorations beside their targets
    #[arg(long)]
    comment: bool,
    /// Show each instruction's byte offset
    #[arg(long)]
    offsets: bool,
    /// Print instructions that the grammar lacks as OpUnknown, rather than fail
    #[arg(long)]
    handle_unknown_opcodes: bool,
    /// Use colour [default on a terminal]
    #[arg(long, overrides_with = "no_color")]
    color: bool,
    /// Use no colour
    #[arg(long, overrides_with = "color")]
    no_color: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Dialect {
    /// The assembly of spirv-dis
    SpirvTools,
    /// The listing of `glslang -H`
    Glslang,
}

pub fn run(args: Args) -> Outcome {
    output::check_paths([&*args.output])?;
    let reading =
        Reading { keep_unknown: args.handle_unknown_opcodes, preserve_numeric_ids: true, ..Reading::default() };
    let input = args.input.read(&reading)?;
    let is_terminal = output::is_terminal(&args.output);
    if args.dialect == Dialect::Glslang {
        return output::write(&args.output, |out| {
            if !is_terminal {
                return write_listing(&input.module, out);
            }
            let mut listing = Vec::new();
            write_listing(&input.module, &mut listing)?;
            out.write_all(harmless(&String::from_utf8_lossy(&listing)).as_bytes())
        });
    }

    let mut options = DisassembleOptions::default();
    options.header = !args.no_header;
    options.indent = !args.no_indent;
    options.friendly_names = !args.raw_id;
    options.comments = args.comment;
    options.offsets = args.offsets;
    options.nested_indent = args.nested_indent;
    options.reorder_blocks = args.reorder_blocks;
    options.harmless_strings = is_terminal;
    options.color = args.color || (is_terminal && !args.no_color && output::wants_color(&std::io::stdout()));
    output::write(&args.output, |out| Disassembler::new(&input.module, &options).write_to(out))
}
