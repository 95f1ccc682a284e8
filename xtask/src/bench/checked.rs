//! Compute kernels under the checker against unchecked lavapipe, and the shadow memory that they take.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::kernels::{Kernel, OWN, REFERENCE, kernel};
use crate::Result;

/// The rest of the reference benchmark's kernels, at the sizes that their C files give.
const MORE_REFERENCE: &[Kernel] = &[
    Kernel {
        tolerance: 1e-3,
        ..kernel(
            "blackscholes.comp",
            "15625",
            "spots=@prices.bin strikes=@prices.bin years=@years.bin prices=zeros:2000000 rate=0.03 volatility=0.25 count=2000000",
        )
    },
    kernel("blur.comp", "50,38", "source=random:800x600 target=zeros:800x600 weights=random"),
    kernel("histogram.comp", "733", "words=@words.bin bins=zeros count=1500000"),
    Kernel {
        tolerance: 1e-2,
        ..kernel("nbody.comp", "32", "before=random:4096 after=zeros:4096 count=4096 dt=0.05 softening=0.01")
    },
    Kernel {
        tolerance: 1e-2,
        ..kernel("q4matvec.comp", "4096", "blocks=random:524288 x=random:1024 y=zeros:4096 blocksPerRow=128")
    },
    kernel("scan.comp", "2048", "values=random:524288 prefixes=zeros:524288 totals=zeros:2048"),
    kernel("sha256.comp", "1024", "blocks=random:1048576 digests=zeros:524288"),
    kernel("softmax.comp", "3072", "logits=random:3072000 probabilities=zeros:3072000 columns=1000"),
    kernel(
        "spmv.comp",
        "1954",
        "starts=@starts.bin columns=@columns.bin values=random:4000000 x=random:250000 y=zeros:250000 rows=250000",
    ),
];

/// A file, its length in words, and each word from its index and a random number.
type Input = (&'static str, u32, fn(u32, u32) -> u32);

const INPUTS: [Input; 5] = [
    ("prices.bin", 2_000_000, |_, random| (20.0 + (random % 8000) as f32 / 100.0).to_bits()),
    ("years.bin", 2_000_000, |_, random| (0.5 + (random % 750) as f32 / 100.0).to_bits()),
    ("words.bin", 1_500_000, |_, random| random),
    ("starts.bin", 250_001, |row, random| (row * 16).saturating_sub(random % 16)),
    ("columns.bin", 4_000_000, |at, random| (at / 16 + random % 16384) % 250_000),
];

pub fn run_own(spirkit: &Path) -> Result {
    run(spirkit, &crate::root().join("xtask/kernels"), OWN.iter())
}

pub fn run_reference(spirkit: &Path, folder: &Path) -> Result {
    for (file, len, word) in INPUTS {
        let random = |at: u32| {
            (u64::from(at).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(27).wrapping_mul(0xbf58_476d_1ce4_e5b9)
                >> 32) as u32
        };
        let bytes: Vec<u8> = (0..len).flat_map(|at| word(at, random(at)).to_le_bytes()).collect();
        fs::write(spirkit.with_file_name(file), bytes)?;
    }
    run(spirkit, &folder.canonicalize()?, REFERENCE.iter().chain(MORE_REFERENCE))
}

fn run<'a>(spirkit: &Path, folder: &Path, kernels: impl Iterator<Item = &'a Kernel>) -> Result {
    println!("| Kernel | Checked, ms | lavapipe, ms | Slowdown | Shadow, MB | Touched, MB | Shadow over touched |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    let (mut logarithms, mut most_shadow) = (Vec::new(), 0f64);
    for kernel in kernels {
        let number =
            |value: &Value| value.as_f64().ok_or_else(|| format!("{}: `check --json` lacks a figure", kernel.file));
        let tolerance = kernel.tolerance.to_string();
        let timed =
            check(spirkit, folder, kernel, &["--time", "--compare", "vulkan:lavapipe", "--tolerance", &tolerance])?;
        if number(&timed["compare"]["differences"])? > kernel.outliers as f64 {
            return Err(format!("{}: the results differ: {}", kernel.file, timed["compare"]).into());
        }
        let (checked, peer) =
            (number(&timed["time"]["dispatch_ms"])?, number(&timed["compare"]["time"]["dispatch_ms"])?);
        let [shadow, touched] =
            memory(&check(spirkit, folder, kernel, &["--stats"])?).ok_or("`--stats` gave no sizes")?;
        let (slowdown, share) = (checked / peer, shadow / touched);
        println!(
            "| {} | {checked:.0} | {peer:.1} | {slowdown:.1}x | {shadow:.2} | {touched:.2} | {share:.1}x |",
            kernel.file
        );
        logarithms.push(slowdown.ln());
        most_shadow = most_shadow.max(share);
    }
    let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    println!(
        "\nChecking takes {mean:.1}x lavapipe's time in geometric mean, and at most {most_shadow:.1}x the memory touched.\n"
    );
    Ok(())
}

/// The megabytes of shadow memory and of memory touched.
fn memory(json: &Value) -> Option<[f64; 2]> {
    let note = json["findings"].as_array()?.iter().find(|finding| finding["code"] == "stats")?;
    let mut numbers = note["message"].as_str()?.split(' ').filter_map(|word| word.parse::<f64>().ok());
    Some([numbers.next()? / 1e6, numbers.next()? / 1e6])
}

/// Fails if the checker finds a fault, since the kernels have none.
fn check(spirkit: &Path, folder: &Path, kernel: &Kernel, flags: &[&str]) -> Result<Value> {
    let output = Command::new(spirkit)
        .current_dir(spirkit.parent().unwrap_or(folder))
        .arg("check")
        .arg(folder.join(kernel.file))
        .args(["--groups", kernel.groups, "--json", "--quiet"])
        .args(kernel.inputs.split(' ').flat_map(|input| ["--in", input]))
        .args(flags)
        .output()?;
    let json: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| format!("{}: {}", kernel.file, String::from_utf8_lossy(&output.stderr)))?;
    match json["checked"]["summary"].as_str() {
        Some(summary) if summary.ends_with("nothing found") => Ok(json),
        _ => Err(format!("{}: {}", kernel.file, json["findings"]).into()),
    }
}
