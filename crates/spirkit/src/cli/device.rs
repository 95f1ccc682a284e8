//! The flags that choose where and how a shader runs.

use std::sync::Once;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirkit_engines::{self as engines, Checks};
use spirkit_interp::{Kind, Level};
use spirkit_job::{Device, Error};
use spirkit_spirv::Diagnostic;

use super::input::Input;
use super::{Failure, Outcome, report};

#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Where it runs: jit, interp, vulkan, or vulkan:NAME for the driver or device with NAME in its name
    #[arg(long, default_value = "jit")]
    pub device: spirkit_engines::DeviceName,
    /// Stop a dispatch that runs longer, with a `hang` finding
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Invocations in a subgroup [default: 8, or a Vulkan device's own]
    #[arg(long, value_name = "N", value_parser = subgroup_size())]
    pub subgroup_size: Option<u32>,
    /// Threads for the JIT and the interpreter [default: one for each core]
    #[arg(long, value_name = "N", value_parser = count)]
    threads: Option<usize>,
}

fn subgroup_size() -> impl TypedValueParser<Value = u32> {
    PossibleValuesParser::new(["4", "8", "16", "32", "64"]).try_map(|size| size.parse())
}

pub fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("expected a whole number above zero")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number of seconds above zero")
}

impl DeviceArgs {
    pub fn threads(&self) -> Option<usize> {
        self.threads
    }

    /// The one that `--device` names.
    pub fn open(&self) -> Outcome<Box<dyn Device>> {
        self.open_other(&self.device)
    }

    pub fn open_other(&self, device: &spirkit_engines::DeviceName) -> Outcome<Box<dyn Device>> {
        static FALLBACK: Once = Once::new();
        if let Some(note) = engines::fallback_note(device) {
            FALLBACK.call_once(|| report::print(&[note.into()]));
        }
        if matches!(device, spirkit_engines::DeviceName::Vulkan(_)) {
            spirkit_gpu::exit_on_driver_crash();
        }
        engines::open(device, self.threads()).map_err(|error| Failure::usage(error.to_string()))
    }

    /// The checker's defaults under these flags.
    pub fn checks(&self) -> Checks {
        let mut checks = Checks::within(self.timeout);
        // Only a program's command buffers, which the driver sees, can lack a pipeline barrier.
        checks.options.levels.set(Kind::MissingBarrier, Level::Off);
        checks
    }

    pub fn open_checked(&self, checks: Checks) -> Outcome<Box<dyn Device>> {
        if matches!(self.device, spirkit_engines::DeviceName::Vulkan(_)) {
            return Err(Failure::usage("the checker runs on spirkit's interpreter, not on a Vulkan device"));
        }
        Ok(engines::checked(checks, self.threads()))
    }
}

impl Input {
    /// Status 2 for what is wrong with the command line or the system, and 1 for the rest.
    pub fn failure(&self, error: Error) -> Failure {
        match error {
            Error::Shader(diagnostic) => self.reject([*diagnostic]),
            Error::Findings(findings) => self.reject(findings),
            Error::Argument(_) | Error::Io { .. } => Failure::usage(error.to_string()),
            _ => Failure::Rejected(vec![Diagnostic::error(error.to_string()).into()]),
        }
    }
}
