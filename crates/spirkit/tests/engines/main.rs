//! Tests that run shaders on both engines.
//!
//! `SPIRKIT_SEEDS=0..100000` chooses the random programs, and `SPIRKIT_DEVICE=vulkan` puts another device in the
//! JIT's place.

mod random;
mod shorthand;

use std::ops::Range;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use spirkit::Device;

fn main() -> ExitCode {
    let device: Device = std::env::var("SPIRKIT_DEVICE").map_or(Device::Jit, |name| name.parse().unwrap());
    let programs = seeds(0..24).map(|seed| {
        let device = device.clone();
        Trial::test(format!("random/{seed}"), move || Ok(random::check(seed, &device)?))
    });
    libtest_mimic::run(&Arguments::from_args(), programs.collect()).exit_code()
}

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SPIRKIT_SEEDS") else { return default };
    let (first, end) = text.split_once("..").expect("SPIRKIT_SEEDS is a range, such as 0..1000");
    first.parse().unwrap()..end.parse().unwrap()
}
