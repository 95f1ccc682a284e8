//! The flags of `run` and `check`.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap_lex::OsStrExt;
use spirkit_data::FileFormat;
use spirkit_harness::Comparison;
use spirkit_spirv::Diagnostic;

use crate::cli::device::DeviceArgs;
use crate::cli::input::{InputArgs, Reading, read_bytes};
use crate::cli::{Failure, Outcome, output};
use crate::run::{Code, Input};
use crate::{Missing, Run};

/// Made-up inputs may keep a loop from ending, and one workgroup that is not looping is soon done.
const TRIAL_LIMIT: Duration = Duration::from_secs(5);

const VALUES: &str = "\
TARGET is a variable's or block's name, SET.BINDING, or a path such as params.lights[2].colour.
VALUE is JSON shaped like the type, @FILE (.bin, .npy, .csv, .json, .png),
or zeros:N, iota:N or random:N (WxH for an image).

Example: spirkit run saxpy.wgsl --groups 16 --in a=2 --in x=@x.csv --in y=zeros:1024 --out y=y.npy";

#[derive(Clone, clap::Args)]
#[command(after_help = VALUES, group = clap::ArgGroup::new("comparison").multiple(true))]
pub struct JobArgs {
    /// The entry point, where there are several
    #[arg(long, value_name = "NAME", help_heading = "Inputs")]
    pub entry: Option<String>,
    /// Workgroups along each axis [default: as many as cover the given inputs]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = groups, help_heading = "Inputs")]
    pub groups: Option<[u32; 3]>,
    /// How many a vertex shader runs on [default: as many as its attributes were given]
    #[arg(long, value_name = "N[,INSTANCES]", value_parser = groups, help_heading = "Inputs")]
    #[arg(conflicts_with_all = ["groups", "size", "passes"])]
    vertices: Option<[u32; 3]>,
    /// Dispatch this entry point; repeat it for several in order, on the same memory
    #[arg(long = "pass", value_name = "ENTRY[:GROUPS]", value_parser = pass, help_heading = "Inputs")]
    #[arg(conflicts_with_all = ["entry", "groups"])]
    pub passes: Vec<(String, Option<[u32; 3]>)>,
    /// The picture that a fragment shader draws [default: 256x256, and 32x32 in a check]
    #[arg(long, value_name = "WxH", value_parser = size, conflicts_with = "groups", help_heading = "Inputs")]
    pub size: Option<[u32; 2]>,
    /// An input; repeatable. See --missing for the others
    #[arg(long = "in", value_name = "TARGET=VALUE", value_parser = Assignment::parser(), help_heading = "Inputs")]
    pub inputs: Vec<Assignment>,
    /// Bind the memory of the buffer or image OTHER as TARGET too; repeatable
    #[arg(long = "alias", value_name = "TARGET=OTHER", value_parser = assignment, help_heading = "Inputs")]
    aliases: Vec<(String, String)>,
    /// A specialisation constant, or an override of WGSL; repeatable
    #[arg(long = "spec", value_name = "ID_OR_NAME=VALUE", value_parser = assignment, help_heading = "Inputs")]
    pub constants: Vec<(String, String)>,
    /// What becomes of an input that is not given
    #[arg(long, value_name = "WHAT", default_value = "generate", value_parser = missing(), help_heading = "Inputs")]
    pub missing: Missing,
    /// Varies the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Inputs")]
    pub seed: u64,
    /// Save a resource or workgroup memory after the run, as .bin, .npy, .csv, .json or .png; repeatable
    #[arg(long = "out", value_name = "TARGET=FILE", value_parser = Assignment::parser(), help_heading = "Results")]
    pub outputs: Vec<Assignment>,
    /// Fail, and name the elements that differ, unless the result is this; repeatable
    #[arg(long = "expect", value_name = "TARGET=VALUE", value_parser = Assignment::parser(), help_heading = "Results")]
    #[arg(group = "comparison")]
    pub expected: Vec<Assignment>,
    /// Results and findings as one JSON object
    #[arg(long, help_heading = "Results")]
    pub json: bool,
    /// Do not abridge long arrays
    #[arg(long, help_heading = "Results")]
    pub full: bool,
    /// Print no values, for when they are saved, compared or only timed
    #[arg(short, long, conflicts_with = "full", help_heading = "Results")]
    pub quiet: bool,
    /// Where to write what is printed; `-` for standard output
    #[arg(short, long, value_name = "OUT", default_value = "-", help_heading = "Results")]
    pub output: PathBuf,
    /// Report the time to compile, and the best of several dispatches
    #[arg(long, help_heading = "Results")]
    pub time: bool,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Run there too, and name the first elements that differ
    #[arg(long, value_name = "DEVICE", group = "comparison", help_heading = "Device")]
    pub compare: Option<crate::Device>,
    /// How far floats may be off from what is expected, or on a Vulkan device, as a fraction of their size
    #[arg(long, value_name = "X", default_value_t = Comparison::DEFAULT_TOLERANCE, value_parser = tolerance)]
    #[arg(requires = "comparison", help_heading = "Device")]
    pub tolerance: f64,
}

impl JobArgs {
    /// These flags as the library has them.
    pub fn to_run(&self, subgroup_size: Option<u32>) -> Outcome<Run> {
        let code = Code::deferred(self.input.compiler(&Reading::default()), read_bytes(&self.input.file)?);
        let mut run = Run::of(code).seed(self.seed).missing(self.missing);
        for (name, value) in &self.constants {
            run = run.constant(name, value);
        }
        for (entry, groups) in &self.passes {
            run = run.pass(entry, *groups);
        }
        for (target, other) in &self.aliases {
            run = run.alias(target, other);
        }
        if let Some(entry) = &self.entry {
            run = run.entry(entry);
        }
        if let Some([x, y, z]) = self.groups.or(self.vertices) {
            run = run.groups(x, y, z);
        }
        if let Some(size) = subgroup_size {
            run = run.subgroup_size(size);
        }
        if let Some(limit) = self.timeout() {
            run = run.timeout(limit);
        }
        if let Some([width, height]) = self.size {
            run = run.size(width, height);
        }
        run.inputs = self.inputs.iter().map(|input| (input.target.clone(), input.input())).collect();
        Ok(run)
    }

    /// Whether any flag is given that only a lone shader has a use for.
    pub fn has_inputs_or_results(&self) -> bool {
        let lists = self.passes.len() + self.inputs.len() + self.aliases.len() + self.constants.len();
        let has_extent = self.groups.or(self.vertices).is_some() || self.size.is_some();
        lists + self.outputs.len() + self.expected.len() > 0 || has_extent || self.entry.is_some()
    }

    fn timeout(&self) -> Option<Duration> {
        let mut counts = self.passes.iter().map(|pass| pass.1).chain([self.groups, self.vertices]).flatten();
        let is_trial = self.inputs.is_empty() && self.size.is_none() && counts.all(|groups| groups == [1; 3]);
        self.device.timeout.or(is_trial.then_some(TRIAL_LIMIT))
    }

    /// Of every file that will be written, `further` ones included.
    pub fn check_paths<'a>(&'a self, further: impl IntoIterator<Item = &'a Path>) -> Outcome {
        let holds_data = match FileFormat::of(&self.output) {
            Ok(FileFormat::Json) => !self.json,
            Ok(FileFormat::Tsv) | Err(_) => false,
            Ok(_) => true,
        };
        if holds_data {
            let file = self.output.display();
            let error = Diagnostic::error(format!("-o would put the printed text into {file}"));
            return Err(Failure::Usage(error.with_help(format!("to save a resource, write `--out NAME={file}`"))));
        }
        for file in self.inputs.iter().chain(&self.expected).filter_map(Assignment::file) {
            output::protect(file)?;
        }
        output::check_paths(self.outputs.iter().map(Assignment::path).chain([&*self.output]).chain(further))
    }
}

/// `TARGET=VALUE`, where the value may be a path in any encoding.
#[derive(Clone)]
pub struct Assignment {
    pub target: String,
    value: OsString,
}

impl Assignment {
    fn parser() -> impl TypedValueParser<Value = Self> {
        OsStringValueParser::new().try_map(|text| {
            let (target, value) = text.split_once("=").ok_or(NO_ASSIGNMENT)?;
            let value = value.to_str().map_or(value, |text| OsStr::new(text.trim())).to_owned();
            Ok::<_, &str>(Self { target: target.to_string_lossy().trim().into(), value })
        })
    }

    pub fn path(&self) -> &Path {
        self.value.as_ref()
    }

    pub fn text(&self) -> String {
        self.value.to_string_lossy().into()
    }

    pub fn file(&self) -> Option<&Path> {
        self.value.strip_prefix("@").map(Path::new)
    }

    fn input(&self) -> Input {
        match self.file() {
            Some(path) => Input::File(path.into()),
            None => Input::Text(self.text()),
        }
    }
}

fn missing() -> impl TypedValueParser<Value = Missing> {
    PossibleValuesParser::new(["generate", "zero", "error"]).map(|word| match &*word {
        "zero" => Missing::Zero,
        "error" => Missing::Error,
        _ => Missing::Generate,
    })
}

const NO_ASSIGNMENT: &str = "expected a name from the shader, `=` and a value or a file";

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or(NO_ASSIGNMENT)?;
    Ok((name.trim().into(), value.trim().into()))
}

/// One number for each axis, with `default` for those that are left out.
pub fn axes(text: &str, default: u32) -> Option<[u32; 3]> {
    let numbers: Vec<u32> = text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<_>>()?;
    (numbers.len() <= 3).then(|| [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(default)))
}

pub fn groups(text: &str) -> Result<[u32; 3], &'static str> {
    axes(text, 1).ok_or("expected up to three counts, as in `64,64`")
}

fn pass(text: &str) -> Result<(String, Option<[u32; 3]>), &'static str> {
    match text.rsplit_once(':') {
        Some((entry, counts)) => Ok((entry.into(), Some(groups(counts)?))),
        None => Ok((text.into(), None)),
    }
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let sides = text.split_once('x').and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    sides.ok_or("expected a width and a height, as in `640x480`")
}

pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    let tolerance = text.parse().ok().filter(|&tolerance: &f64| tolerance >= 0.0 && tolerance.is_finite());
    tolerance.ok_or("expected a number such as 1e-5")
}
