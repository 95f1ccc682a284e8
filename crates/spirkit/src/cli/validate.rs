//! `spirkit val`.

use std::path::{Path, PathBuf};

use serde_json::json;
use spirkit_spirv::Diagnostic;
use spirkit_spirv::TargetEnv;
use spirkit_validate::Options;

use super::folder::files_under;
use super::input::{InputArgs, Reading};
use super::locate::InputBody;
use super::report::Report;
use super::{Failure, Outcome, output};

#[derive(clap::Args)]
#[command(args_override_self = true, after_help = "If FILE is a folder, every .spv file under it is validated.")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Further files and folders
    #[arg(value_name = "FILE")]
    others: Vec<PathBuf>,
    /// Print the verdict and every error as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rules: Rules,
}

/// The flags that loosen what is valid.
#[derive(clap::Args)]
pub struct Rules {
    #[command(flatten)]
    relaxed: Relaxed,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Relaxed rules")]
struct Relaxed {
    /// Allow VK_KHR_relaxed_block_layout, which Vulkan 1.1 and later always have
    #[arg(long)]
    relax_block_layout: bool,
    /// Allow std430 in uniform blocks
    #[arg(long)]
    uniform_buffer_standard_layout: bool,
    /// Allow the scalar layout in buffers and push constants
    #[arg(long)]
    scalar_block_layout: bool,
    /// Allow the scalar layout in Workgroup blocks
    #[arg(long)]
    workgroup_scalar_block_layout: bool,
    /// Leave offsets and strides unchecked
    #[arg(long)]
    skip_block_layout: bool,
    /// Let logical pointers be stored, passed and returned freely
    #[arg(long)]
    relax_logical_pointer: bool,
    /// Let a structure be stored to another structure type of the same layout
    #[arg(long)]
    relax_struct_store: bool,
    /// Allow LocalSizeId before Vulkan 1.3
    #[arg(long)]
    allow_localsizeid: bool,
    /// Allow the Offset image operand outside gathers
    #[arg(long)]
    allow_offset_texture_operand: bool,
    /// Allow bit-field operations on integers that are not 32 bits wide
    #[arg(long)]
    allow_vulkan_32_bit_bitwise: bool,
    /// Allow what HLSL compilers emit before legalisation
    #[arg(long)]
    before_hlsl_legalization: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits (by default, the specification's)")]
struct Limits {
    /// Members of a structure
    #[arg(long, value_name = "N")]
    max_struct_members: Option<u32>,
    /// Structures within structures
    #[arg(long, value_name = "N")]
    max_struct_depth: Option<u32>,
    /// Variables of a function
    #[arg(long, value_name = "N")]
    max_local_variables: Option<u32>,
    /// Variables outside functions
    #[arg(long, value_name = "N")]
    max_global_variables: Option<u32>,
    /// Cases of a switch
    #[arg(long, value_name = "N")]
    max_switch_branches: Option<u32>,
    /// Parameters of a function
    #[arg(long, value_name = "N")]
    max_function_args: Option<u32>,
    /// Constructs within constructs
    #[arg(long, value_name = "N")]
    max_control_flow_nesting_depth: Option<u32>,
    /// Indices of an access chain
    #[arg(long, value_name = "N")]
    max_access_chain_indexes: Option<u32>,
    /// The id bound
    #[arg(long, value_name = "N")]
    max_id_bound: Option<u32>,
}

impl Rules {
    pub fn options(&self, env: Option<TargetEnv>) -> Options {
        let (mut options, relaxed, given) = (Options::new(env.unwrap_or_default()), &self.relaxed, &self.limits);
        options.block_layout.relaxed = relaxed.relax_block_layout;
        options.block_layout.uniform_buffer_standard = relaxed.uniform_buffer_standard_layout;
        options.block_layout.scalar = relaxed.scalar_block_layout;
        options.block_layout.workgroup_scalar = relaxed.workgroup_scalar_block_layout;
        options.block_layout.skip = relaxed.skip_block_layout;
        options.relax_logical_pointer = relaxed.relax_logical_pointer;
        options.relax_struct_store = relaxed.relax_struct_store;
        options.allow_local_size_id = relaxed.allow_localsizeid;
        options.allow_offset_texture_operand = relaxed.allow_offset_texture_operand;
        options.allow_any_width_bitwise = relaxed.allow_vulkan_32_bit_bitwise;
        options.before_hlsl_legalization = relaxed.before_hlsl_legalization;
        let limits = &mut options.limits;
        for (limit, given) in [
            (&mut limits.struct_members, given.max_struct_members),
            (&mut limits.struct_depth, given.max_struct_depth),
            (&mut limits.local_variables, given.max_local_variables),
            (&mut limits.global_variables, given.max_global_variables),
            (&mut limits.switch_branches, given.max_switch_branches),
            (&mut limits.function_args, given.max_function_args),
            (&mut limits.control_flow_nesting_depth, given.max_control_flow_nesting_depth),
            (&mut limits.access_chain_indexes, given.max_access_chain_indexes),
            (&mut limits.id_bound, given.max_id_bound),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        options
    }
}

pub fn run(args: Args) -> Outcome {
    let (options, mut errors) = (args.rules.options(args.input.target_env), Vec::new());
    let reading = Reading { prefer_header_version: true, ..Reading::default() };
    let named = [&args.input.file].into_iter().chain(&args.others).cloned();
    for file in named.map(files).collect::<Outcome<Vec<_>>>()?.concat() {
        match args.input.with_file(&file).read(&reading) {
            // Any form is read, but a driver that is handed this file will take only a binary.
            Ok(input) if is_named_as_binary(&file) && !matches!(input.origin.body, InputBody::Binary) => {
                let error = Diagnostic::error("this file is named .spv, but holds text and not a binary module");
                errors.push(input.locator().report(error.with_help("`spirkit as` makes a binary of it")));
            }
            Ok(input) => errors.extend(input.locator().reports(spirkit_validate::validate(&input.module, &options))),
            Err(Failure::Rejected(reports)) => errors.extend(reports),
            Err(usage) => return Err(usage),
        }
    }
    let is_valid = errors.is_empty();
    if args.json {
        let errors: Vec<_> = errors.drain(..).map(|error| Report::to_json(&error)).collect();
        let verdict = json!({ "version": 1, "env": options.env.name(), "valid": is_valid, "errors": errors });
        output::write_json(Path::new("-"), &format!("{verdict:#}"))?;
    }
    if is_valid { Ok(()) } else { Err(Failure::Rejected(errors)) }
}

fn is_named_as_binary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("spv"))
}

/// The file itself, or the modules under a folder.
fn files(path: PathBuf) -> Outcome<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let found = files_under(&path, &["spv"])?;
    if found.is_empty() {
        return Err(Failure::usage(format!("there is no .spv file under {}", path.display())));
    }
    Ok(found)
}
