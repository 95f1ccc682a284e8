//! The flags that choose where and how a shader runs.

use std::sync::{Arc, Once};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirkit_cpu::{Cpu, Engine};
use spirkit_job::Device;
use spirkit_spirv::Diagnostic;

use super::{Failure, Outcome, report};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Where it runs: jit, interp, vulkan, or vulkan:NAME for the driver or device with NAME in its name
    #[arg(long, default_value = "jit")]
    pub device: crate::Device,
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
    pub fn open(&self) -> Outcome<Arc<dyn Device>> {
        self.open_other(&self.device)
    }

    pub fn open_other(&self, device: &crate::Device) -> Outcome<Arc<dyn Device>> {
        static FALLBACK: Once = Once::new();
        if let Some(note) = device.fallback_note() {
            FALLBACK.call_once(|| report::print(&[Diagnostic::note(note).into()]));
        }
        if matches!(device, crate::Device::Vulkan(_)) {
            spirkit_gpu::exit_on_driver_crash();
        }
        device.open(self.threads).map_err(|error| Failure::usage(error.to_string()))
    }

    /// For the checker and the tracer, which run on the CPU whatever `--device` says.
    pub fn observed(&self, engine: Engine) -> Outcome<Arc<Cpu>> {
        if matches!(self.device, crate::Device::Vulkan(_)) {
            let what = if let Engine::Tracer(_) = engine { "--trace" } else { "the checker" };
            return Err(Failure::usage(format!("{what} runs on spirkit's interpreter, not on a Vulkan device")));
        }
        Ok(Arc::new(Cpu::new(engine, self.threads)))
    }
}
