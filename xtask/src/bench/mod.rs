//! Benchmarks of a release build against its peers, each of which checks its results.

mod checked;
mod kernels;
mod large_module;
mod toolchain;

use std::path::PathBuf;
use std::process::Command;

use crate::Result;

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
        _ => Err("usage: cargo xtask bench [kernels | checker [FOLDER] | toolchain | reference FOLDER]".into()),
    }
}

/// Builds the command, and returns its path.
fn build() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    if !cargo
        .args(["build", "--quiet", "--release", "--package", "spirkit"])
        .current_dir(crate::root())
        .status()?
        .success()
    {
        return Err("the release build failed".into());
    }
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| crate::root().join("target"), PathBuf::from);
    Ok(crate::root().join(target).join("release/spirkit"))
}
