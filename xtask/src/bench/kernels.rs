//! Compute kernels on the JIT against lavapipe, each timed and compared by one `spirkit run`.

use std::path::Path;

use serde_json::Value;

use super::catalogue::{Kernel, OWN, REFERENCE};
use crate::{Result, geometric_mean};

/// The best of this many processes counts.
const ROUNDS: usize = 3;

pub fn run_own(spirkit: &Path) -> Result {
    run(spirkit, &crate::root().join("xtask/kernels"), OWN)
}

pub fn run_reference(spirkit: &Path, folder: &Path) -> Result {
    run(spirkit, folder, REFERENCE)
}

/// In milliseconds.
#[derive(Clone, Copy)]
struct Times {
    dispatch: f64,
    /// With what the first dispatch takes over the best, since lavapipe compiles then.
    compile: f64,
}

impl Times {
    fn from_json(time: &Value) -> Result<Self> {
        let field = |name: &str| time[name].as_f64().ok_or_else(|| format!("`run --json` gave no {name}"));
        let dispatch = field("dispatch_ms")?;
        Ok(Self { dispatch, compile: field("compile_ms")? + field("first_dispatch_ms")? - dispatch })
    }

    fn best(self, other: Self) -> Self {
        Self { dispatch: self.dispatch.min(other.dispatch), compile: self.compile.min(other.compile) }
    }
}

fn run(spirkit: &Path, folder: &Path, kernels: &[Kernel]) -> Result {
    println!("| Kernel | JIT, ms | lavapipe, ms | Speed-up | JIT compile, ms | lavapipe compile, ms |");
    println!("|---|--:|--:|--:|--:|--:|");
    let mut speedups = Vec::new();
    for kernel in kernels {
        let [mut jit, mut peer] = measure(spirkit, folder, kernel)?;
        for _ in 1..ROUNDS {
            let [one, other] = measure(spirkit, folder, kernel)?;
            (jit, peer) = (jit.best(one), peer.best(other));
        }
        let speedup = peer.dispatch / jit.dispatch;
        println!(
            "| {} | {:.2} | {:.2} | {speedup:.1}x | {:.1} | {:.1} |",
            kernel.file, jit.dispatch, peer.dispatch, jit.compile, peer.compile
        );
        speedups.push(speedup);
    }
    let mean = geometric_mean(speedups.iter().copied());
    let worst = speedups.iter().copied().fold(f64::INFINITY, f64::min);
    println!("\nThe JIT is {mean:.2}x lavapipe in geometric mean, and {worst:.2}x on its worst kernel.\n");
    Ok(())
}

/// The JIT's times and lavapipe's, if their results agree.
fn measure(spirkit: &Path, folder: &Path, kernel: &Kernel) -> Result<[Times; 2]> {
    let report = kernel.race_lavapipe(&mut kernel.command(spirkit, "run", folder))?;
    if report["device"] != "jit" {
        return Err("this CPU cannot run the JIT".into());
    }
    Ok([Times::from_json(&report["time"])?, Times::from_json(&report["compare"]["time"])?])
}
