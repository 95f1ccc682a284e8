//! Benchmarks of a release build against its peers, each of which checks its results.

mod catalogue;
mod checked;
mod growth;
mod kernels;
mod large_module;
mod toolchain;

use crate::{Result, build_release};

const USAGE: &str = "usage: cargo xtask bench [kernels | checker [FOLDER] | toolchain | translation [MODULE...] | growth [SHAPE] | reference FOLDER]";

pub fn run(arguments: &[String]) -> Result {
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            let spirkit = build_release()?;
            [kernels::run_own, checked::run_own, toolchain::run].iter().try_for_each(|run| run(&spirkit))
        }
        ["kernels"] => kernels::run_own(&build_release()?),
        ["reference", folder] => kernels::run_reference(&build_release()?, folder.as_ref()),
        ["checker"] => checked::run_own(&build_release()?),
        ["checker", folder] => checked::run_reference(&build_release()?, folder.as_ref()),
        ["toolchain"] => toolchain::run(&build_release()?),
        ["translation", ref modules @ ..] => toolchain::run_translation(&build_release()?, modules),
        ["growth"] => growth::run(&build_release()?, ""),
        ["growth", shape] => growth::run(&build_release()?, shape),
        _ => Err(USAGE.into()),
    }
}
