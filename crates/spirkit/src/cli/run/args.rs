//! The flags of `run` and `check`.

use std::path::PathBuf;
use std::time::Duration;

use spirkit_job::Comparison;

use super::emit::Stage;
use crate::cli::device::DeviceArgs;
use crate::cli::input::InputArgs;

#[derive(clap::Args)]
#[command(after_help = VALUES)]
pub struct JobArgs {
    /// The entry point, where there are several
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Workgroups along each axis
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = groups)]
    pub groups: [u32; 3],
    /// An input; whatever is not given is generated
    #[arg(long = "in", value_name = "TARGET=VALUE", value_parser = assignment)]
    pub inputs: Vec<(String, String)>,
    /// Save a resource after the run, as .bin, .npy, .csv, .json or .png
    #[arg(long = "out", value_name = "TARGET=FILE", value_parser = assignment)]
    pub outputs: Vec<(String, String)>,
    /// A specialisation constant, or an override of WGSL
    #[arg(long = "spec", value_name = "ID_OR_NAME=VALUE", value_parser = assignment)]
    pub constants: Vec<(String, String)>,
    /// Varies the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Run there too, and name the first elements that differ
    #[arg(long, value_name = "DEVICE")]
    pub compare: Option<spirkit_engines::DeviceName>,
    /// How far a Vulkan device's floats may be off, as a fraction of the value or of 1
    #[arg(long, value_name = "X", default_value_t = Comparison::DEFAULT_TOLERANCE, value_parser = tolerance, requires = "compare")]
    pub tolerance: f64,
    /// Report the time to compile, and the best of several dispatches
    #[arg(long)]
    pub time: bool,
    /// Print the shader at a stage of compilation, and do not run it
    #[arg(long, value_name = "STAGE", conflicts_with_all = ["compare", "time", "json", "outputs"])]
    pub emit: Option<Stage>,
    /// Results and findings as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Do not abridge long arrays
    #[arg(long)]
    pub full: bool,
    /// Print no values, for when they are saved, compared or only timed
    #[arg(short, long, conflicts_with = "full")]
    pub quiet: bool,
    /// Where to write the results
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub output: PathBuf,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl JobArgs {
    /// Made-up inputs may keep a loop from ending, and one workgroup that is not looping is soon done.
    pub fn timeout(&self) -> Option<Duration> {
        let is_trial = self.inputs.is_empty() && self.groups == [1; 3];
        self.device.timeout.or(is_trial.then_some(Duration::from_secs(5)))
    }
}

const VALUES: &str = "\
TARGET is a variable's or block's name, SET.BINDING, or a path such as params.lights[2].colour.
VALUE is JSON shaped like the type, @FILE (.bin, .npy, .csv, .json, .png), or zeros:N, iota:N or random:N (WxH for an image).";

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().into(), value.trim().into()))
}

pub fn groups(text: &str) -> Result<[u32; 3], &'static str> {
    let counts: Result<Vec<u32>, _> = text.split(',').map(|count| count.trim().parse()).collect();
    let counts = counts.ok().filter(|counts| counts.len() <= 3).ok_or("expected up to three counts, as in `64,64`")?;
    Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)))
}

pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&tolerance: &f64| tolerance >= 0.0 && tolerance.is_finite())
        .ok_or("expected a number such as 1e-5")
}
