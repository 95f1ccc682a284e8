//! Benchmarks of a release build against its peers, each of which checks its results.

mod checked;
mod growth;
mod kernels;
mod large_module;
mod toolchain;

use crate::{Result, build_release as build};

pub fn run(arguments: &[String]) -> Result {
    match arguments {
        [] => build().and_then(|spirkit| {
            [kernels::run_own, checked::run_own, toolchain::run].iter().try_for_each(|run| run(&spirkit))
        }),
        [part] if part == "kernels" => kernels::run_own(&build()?),
        [part, folder] if part == "reference" => kernels::run_reference(&build()?, folder.as_ref()),
        [part] if part == "checker" => checked::run_own(&build()?),
        [part, folder] if part == "checker" => checked::run_reference(&build()?, folder.as_ref()),
        [part] if part == "toolchain" => toolchain::run(&build()?),
        [part] if part == "growth" => growth::run(&build()?, ""),
        [part, shape] if part == "growth" => growth::run(&build()?, shape),
        _ => {
            Err("usage: cargo xtask bench [kernels | checker [FOLDER] | toolchain | growth [SHAPE] | reference FOLDER]"
                .into())
        }
    }
}
