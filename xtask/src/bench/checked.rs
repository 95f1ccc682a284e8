//! Compute kernels under the checker against unchecked lavapipe, and the shadow memory that they take.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::catalogue::{Kernel, MORE_REFERENCE, OWN, REFERENCE};
use crate::{Result, geometric_mean};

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
        let bytes: Vec<u8> = (0..len).flat_map(|at| word(at, scramble(at)).to_le_bytes()).collect();
        fs::write(spirkit.with_file_name(file), bytes)?;
    }
    run(spirkit, &folder.canonicalize()?, REFERENCE.iter().chain(MORE_REFERENCE))
}

fn scramble(index: u32) -> u32 {
    let mixed = u64::from(index).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(27);
    (mixed.wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

fn run<'a>(spirkit: &Path, folder: &Path, kernels: impl Iterator<Item = &'a Kernel>) -> Result {
    println!("| Kernel | Checked, ms | lavapipe, ms | Slowdown | Shadow, MB | Touched, MB | Shadow over touched |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    // The files of `INPUTS` lie beside the command.
    let inputs = spirkit.with_file_name("");
    let (mut slowdowns, mut most_shadow) = (Vec::new(), 0f64);
    for kernel in kernels {
        let number =
            |value: &Value| value.as_f64().ok_or_else(|| format!("{}: `check --json` lacks a figure", kernel.file));
        let check = || kernel.command(spirkit, "check", folder);
        let timed = kernel.race_lavapipe(check().current_dir(&inputs))?;
        let counted = clean(kernel, kernel.report(check().current_dir(&inputs).arg("--stats"))?)?;
        let (checked, peer) =
            (number(&timed["time"]["dispatch_ms"])?, number(&timed["compare"]["time"]["dispatch_ms"])?);
        let [shadow, touched] = memory(&counted).ok_or("`--stats` gave no sizes")?;
        let (slowdown, share) = (checked / peer, shadow / touched);
        println!(
            "| {} | {checked:.1} | {peer:.1} | {slowdown:.1}x | {shadow:.2} | {touched:.2} | {share:.1}x |",
            kernel.file
        );
        slowdowns.push(slowdown);
        most_shadow = most_shadow.max(share);
    }
    let mean = geometric_mean(slowdowns.into_iter());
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

/// Fails if the checker found a fault, since the kernels have none.
fn clean(kernel: &Kernel, report: Value) -> Result<Value> {
    match report["checked"]["summary"].as_str() {
        Some(summary) if summary.contains(": nothing found") => Ok(report),
        _ => Err(format!("{}: {}", kernel.file, report["findings"]).into()),
    }
}
