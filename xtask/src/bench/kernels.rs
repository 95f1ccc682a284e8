//! Compute kernels on the JIT against lavapipe, each timed and compared by one `spirkit run`.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::Result;

/// The best of this many processes counts.
const ROUNDS: usize = 3;

pub struct Kernel {
    pub file: &'static str,
    pub groups: &'static str,
    pub inputs: &'static str,
    pub tolerance: f64,
    /// How many values may differ, where rounding decides a branch.
    pub outliers: u64,
}

pub const fn kernel(file: &'static str, groups: &'static str, inputs: &'static str) -> Kernel {
    Kernel { file, groups, inputs, tolerance: 1e-4, outliers: 0 }
}

/// Those in `xtask/kernels`.
pub const OWN: &[Kernel] = &[
    kernel("bitonic.comp", "512", "keys=random:262144"),
    kernel("fft.comp", "2048", "signal=random:524288 spectrum=zeros:524288"),
    kernel("stencil.comp", "8,32,48", "before=random:1572864 after=zeros:1572864 size=[128,128,96] rate=0.5"),
    Kernel { outliers: 200, ..kernel("raymarch.comp", "64,48", "picture=zeros:512x384") },
    kernel("scatter.comp", "8192", "keys=random:1048576 shuffled=zeros:1048576 totals=zeros:50000"),
    kernel("transpose.comp", "48,48", "source=random:2359296 target=zeros:2359296 side=1536"),
    Kernel {
        tolerance: 1e-2,
        ..kernel("float16.comp", "4096", "samples=random:262152 taps=random filtered=zeros:262144")
    },
    kernel("int8.comp", "8,128", "weights=random:32768 activations=random:8192 outputs=zeros:65536 width=512 depth=64"),
    kernel("single.comp", "512,256", "pairs=random:131072 divisors=zeros:131072"),
    kernel("life.wgsl", "64,48", "size=[1024,768] before=random:786432 after=zeros:786432"),
];

/// Five of the reference benchmark's kernels, at the sizes that their C files give.
pub const REFERENCE: &[Kernel] = &[
    kernel("copy.comp", "15625", "src=random:4000000 dst=zeros:4000000 count=4000000"),
    kernel("saxpy.comp", "23438", "x=random:6000100 y=random:6000100 a=1.7 count=6000100"),
    kernel("reduce.comp", "3072", "values=random:1572864 sums=zeros:3072 count=1572864"),
    kernel("matmul.comp", "20,16", "a=random:61440 b=random:76800 c=zeros:81920 M=256 N=320 K=240"),
    Kernel {
        outliers: 864 * 656 / 100,
        ..kernel(
            "mandelbrot.comp",
            "54,41",
            "counts=zeros:566784 origin=[-2.125,-1.125] size=[864,656] pixel=0.0034722222 limit=256",
        )
    },
];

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
    let mean = (speedups.iter().map(|speedup| speedup.ln()).sum::<f64>() / speedups.len() as f64).exp();
    let worst = speedups.iter().copied().fold(f64::INFINITY, f64::min);
    println!("\nThe JIT is {mean:.2}x lavapipe in geometric mean, and {worst:.2}x on its worst kernel.\n");
    Ok(())
}

/// The JIT's times and lavapipe's, if their results agree.
fn measure(spirkit: &Path, folder: &Path, kernel: &Kernel) -> Result<[Times; 2]> {
    let output = Command::new(spirkit)
        .arg("run")
        .arg(folder.join(kernel.file))
        .args(["--groups", kernel.groups, "--tolerance", &kernel.tolerance.to_string()])
        .args(kernel.inputs.split(' ').flat_map(|input| ["--in", input]))
        .args(["--compare", "vulkan:lavapipe", "--time", "--json", "--quiet"])
        .env("MESA_SHADER_CACHE_DISABLE", "true")
        .output()?;
    let failure = |why: &dyn std::fmt::Display| format!("{}: {why}", kernel.file);
    let json: Value =
        serde_json::from_slice(&output.stdout).map_err(|_| failure(&String::from_utf8_lossy(&output.stderr)))?;
    if json["device"] != "jit" {
        return Err("this CPU cannot run the JIT".into());
    }
    if json["compare"]["differences"].as_u64().is_none_or(|differences| differences > kernel.outliers) {
        return Err(failure(&format!("the results differ: {}", json["compare"])).into());
    }
    Ok([Times::from_json(&json["time"])?, Times::from_json(&json["compare"]["time"])?])
}
