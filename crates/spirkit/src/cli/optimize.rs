//! `spirkit opt`.

use std::io::Write;
use std::path::PathBuf;

use spirkit_job::{Device, Job, ShaderStage};
use spirkit_source::Language;
use spirkit_spirv::{Diagnostic, ExecutionModel, binary};

use super::depfile::DepfileArgs;
use super::input::{Input, InputArgs, Reading, read_bytes};
use super::module_file::FormatArgs;
use super::run::assignment;
use super::verify::{self, Original, Rival};
use super::{Failure, Outcome, output, report, validate};
use crate::{Module, Optimizer, Validator};

/// spirv-opt's passes that only make a module faster or smaller. `-O` stands in for them.
const PASSES: &[&str] = &[
    "ccp",
    "cfg-cleanup",
    "code-sink",
    "combine-access-chains",
    "compact-ids",
    "convert-local-access-chains",
    "copy-propagate-arrays",
    "eliminate-dead-branches",
    "eliminate-dead-code-aggressive",
    "eliminate-dead-const",
    "eliminate-dead-functions",
    "eliminate-dead-inserts",
    "eliminate-dead-variables",
    "eliminate-insert-extract",
    "eliminate-local-multi-store",
    "eliminate-local-single-block",
    "eliminate-local-single-store",
    "flatten-decorations",
    "fold-spec-const-op-composite",
    "if-conversion",
    "inline-entry-points-exhaustive",
    "inline-entry-points-opaque",
    "local-redundancy-elimination",
    "loop-fission",
    "loop-fusion",
    "loop-invariant-code-motion",
    "loop-peeling",
    "loop-unroll",
    "loop-unroll-partial",
    "loop-unswitch",
    "merge-blocks",
    "merge-return",
    "private-to-local",
    "reduce-load-size",
    "redundancy-elimination",
    "remove-duplicates",
    "scalar-replacement",
    "simplify-instructions",
    "ssa-rewrite",
    "strength-reduction",
    "unify-const",
    "vector-dce",
    "wrap-opkill",
];

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Where to write the module; `-` for standard output
    #[arg(short, long, value_name = "OUT", required_unless_present = "in_place")]
    output: Option<PathBuf>,
    /// Replace FILE, which must be a binary module
    #[arg(long, conflicts_with_all = ["output", "depfile", "array_name"])]
    in_place: bool,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    depfile: DepfileArgs,
    /// Optimise; `-Os` for size, without inlining or unrolling that makes the module larger
    #[arg(short = 'O', action = clap::ArgAction::SetTrue)]
    for_speed: bool,
    #[arg(short = 's', hide = true, requires = "for_speed")]
    for_size: bool,
    /// Remove names, lines, source text and debug information
    #[arg(long)]
    strip_debug: bool,
    /// Remove HLSL's semantics and types, and every non-semantic instruction, `debugPrintf` too
    #[arg(long, alias = "strip-reflect")]
    strip_nonsemantic: bool,
    /// Clamp every index and texel coordinate that is not known to be in range
    #[arg(long, alias = "graphics-robust-access")]
    robust: bool,
    /// Make a specialisation constant a plain one with this value, or set an override of WGSL; repeatable
    #[arg(long = "spec", value_name = "ID_OR_NAME=VALUE", value_parser = assignment)]
    constants: Vec<(String, String)>,
    /// Change the defaults of specialisation constants
    #[arg(long = "set-spec-const-default-value", value_name = "'ID:VALUE ...'")]
    defaults: Vec<String>,
    /// Make every specialisation constant a plain one
    #[arg(long)]
    freeze_spec_const: bool,
    /// `-O` for what HLSL compilers emit before legalisation
    #[arg(long)]
    legalize_hlsl: bool,
    /// Take a module that is not valid
    #[arg(long)]
    skip_validation: bool,
    /// The function of HLSL to compile, and the entry point to verify [default: every one that can run]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Keep a source's text, path and line numbers in the module
    #[arg(short = 'g', long)]
    debug_info: bool,
    #[arg(long = "spirv-opt-pass", aliases = PASSES.iter().copied(), hide = true, num_args = 0..=1, require_equals = true, default_missing_value = "")]
    passes: Vec<String>,
    /// What spirkit always does.
    #[arg(long, aliases = ["preserve-interface", "preserve-spec-constants", "validate-after-all"], hide = true)]
    preserve_bindings: bool,
    #[command(flatten)]
    rules: validate::Rules,
    #[command(flatten)]
    verify: verify::Args,
}

pub fn run(args: Args) -> Outcome {
    if let Some(path) = &args.output {
        if *path == args.input.file && path.is_file() {
            let message =
                format!("writing {} would replace the input; to mean that, give `--in-place`", path.display());
            return Err(Failure::usage(message));
        }
        output::check_paths([&**path])?;
        args.depfile.check(path)?;
        args.format.check(path)?;
    }
    let reading = Reading {
        prefer_header_version: true,
        entry: args.entry.clone(),
        debug_info: args.debug_info,
        ..Reading::default()
    };
    let (mut compiler, bytes) = (args.input.compiler(&reading), read_bytes(&args.input.file)?);
    if args.in_place && !(args.input.file.is_file() && binary::is_binary(&bytes)) {
        return Err(Failure::usage(
            "`--in-place` replaces only a file that holds a binary module; name another with -o",
        ));
    }
    let (defaults, mut constants) = (args.defaults()?, &args.constants[..]);
    // An override is fixed when WGSL is compiled.
    if matches!(compiler.as_source(&bytes), Some((Language::Wgsl, _))) {
        compiler = constants.iter().fold(compiler, |compiler, (name, value)| compiler.define(name, value));
        constants = &[];
    }
    let input = args.input.accept(compiler.compile_owned(bytes)?, &reading)?;
    let optimized = args.optimizer(&input, &defaults, constants)?.optimize(&input.shader)?;
    report::print(&optimized.reports);
    if args.verify.is_wanted() {
        verify_entries(&args, &input, &[&defaults, constants].concat(), optimized.module())?;
    }
    let produce = |out: &mut dyn Write| args.format.write(out, optimized.module().words());
    match &args.output {
        Some(path) => output::write(path, produce)?,
        None => output::write_in_place(&args.input.file, produce)?,
    }
    args.depfile.write(args.output.as_slice())
}

impl Args {
    fn defaults(&self) -> Outcome<Vec<(String, String)>> {
        let pair = |pair: &str| match pair.split_once(':') {
            Some((id, value)) => Ok((id.into(), value.into())),
            None => Err(Failure::usage(format!("`{pair}` is not ID:VALUE"))),
        };
        self.defaults.iter().flat_map(|list| list.split_whitespace()).map(pair).collect()
    }

    fn optimizer(
        &self,
        input: &Input,
        defaults: &[(String, String)],
        constants: &[(String, String)],
    ) -> Outcome<Optimizer> {
        let mut options = self.rules.options(self.input.target_env);
        options.before_hlsl_legalization |= self.legalize_hlsl;
        let mut optimizer = Optimizer::with_validator(Validator { options });
        type Step = fn(Optimizer) -> Optimizer;
        let steps: [(bool, Step); 7] = [
            (self.for_speed || self.legalize_hlsl || !self.passes.is_empty(), Optimizer::for_speed),
            (self.for_size, Optimizer::for_size),
            (self.strip_debug, Optimizer::strip_debug),
            (self.strip_nonsemantic, Optimizer::strip_non_semantic),
            (self.robust, Optimizer::robust),
            (self.freeze_spec_const, Optimizer::freeze_constants),
            (self.skip_validation, Optimizer::skip_validation),
        ];
        for (is_wanted, step) in steps {
            if is_wanted {
                optimizer = step(optimizer);
            }
        }
        for (id, bits) in resolve(input, defaults)? {
            optimizer = optimizer.default_value(id, bits);
        }
        for (id, bits) in resolve(input, constants)? {
            optimizer = optimizer.constant(id, bits);
        }
        Ok(optimizer)
    }
}

/// Constants by name or number, as their `SpecId`s and bits.
fn resolve(input: &Input, constants: &[(String, String)]) -> Outcome<impl Iterator<Item = (u32, u64)> + use<>> {
    let mut stage = ShaderStage::new(input.module.clone());
    for (name, value) in constants {
        spirkit_harness::specialize(&mut stage, name, value).map_err(|error| Failure::usage(error.to_string()))?;
    }
    Ok(stage.specialization.into_iter())
}

fn verify_entries(args: &Args, input: &Input, constants: &[(String, String)], optimized: &Module) -> Outcome {
    let run = |job: &Job, device: &dyn Device| {
        let mut job = job.clone();
        verify::stage_mut(&mut job.commands[0]).module = optimized.spirv.clone();
        verify::run_rival(&job, device, "optimised module")
    };
    let rival = Rival { noun: "optimised module", name: "optimised module".into(), is_module: true, run: &run };
    let mut verdicts = Vec::new();
    for entry in input.module.entry_points() {
        let (stage, name) = (entry.value::<ExecutionModel>(0), entry.string(2));
        if args.entry.as_ref().is_none_or(|wanted| *wanted == name) {
            let original = Original { input, entry: Some(&name), stage, constants, inputs: &[] };
            verdicts.push(verify::compare(&args.verify, original, &rival)?);
        }
    }
    if verdicts.is_empty() {
        verdicts.push(verify::unverified(rival.noun, "it has no such entry point"));
    }
    if verdicts.iter().any(Diagnostic::is_error) {
        return Err(input.reject(verdicts));
    }
    report::print(&input.locator().reports(verdicts));
    Ok(())
}
