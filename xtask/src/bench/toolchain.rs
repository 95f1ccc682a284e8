//! Times whole commands: `as`, `dis` and `val` against SPIRV-Tools, with which they must agree, and `cross` against
//! SPIRV-Cross.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use super::large_module;
use crate::Result;

/// The second size shows whether time and memory grow linearly.
const FUNCTION_COUNTS: [usize; 2] = [5_000, 20_000];
const RUNS: usize = 3;

/// A subcommand, its arguments, and how many bytes at the start of the outputs may differ.
const TOOLS: [(&str, &[&str], Option<u64>); 3] = [
    ("dis", &["module.spv"], Some(0)),
    ("as", &["module.spvasm", "--target-env", "vulkan1.1"], Some(GENERATOR_END)),
    ("val", &["module.spv", "--target-env", "vulkan1.1"], None),
];
const GENERATOR_END: u64 = 12;

/// SPIRV-Cross's time grows faster than the module, so the ratio depends on the size.
const TRANSLATED_COUNTS: [usize; 3] = [200, 1_000, 5_000];
/// Each target, with our flags for it and SPIRV-Cross's.
const TARGETS: [(&str, &str, &str); 3] = [
    ("GLSL", "--to glsl", "-V"),
    ("HLSL", "--to hlsl --profile sm62", "--hlsl --shader-model 62 --hlsl-enable-16bit-types"),
    ("MSL", "--to msl", "--msl --msl-version 30000"),
];

#[derive(Clone, Copy)]
struct Cost {
    time: Duration,
    peak_bytes: u64,
}

pub fn run(spirkit: &Path) -> Result {
    let folder = crate::root().join("target/bench/toolchain");
    fs::create_dir_all(&folder)?;
    let peers = crate::peers()?.join("bin");
    let command = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&folder);
        command
    };
    println!(
        "| Tool | Module | SPIRV-Tools | spirkit | Speed-up | Peak memory, theirs / ours |\n|---|---|---|---|---|---|"
    );
    for functions in FUNCTION_COUNTS {
        large_module::write(&mut BufWriter::new(File::create(folder.join("generated.spvasm"))?), functions)?;
        let assemble = ["generated.spvasm", "--target-env", "vulkan1.1", "-o", "module.spv"];
        measure(&mut command(&peers.join("spirv-as"), &assemble))?;
        measure(&mut command(&peers.join("spirv-dis"), &["module.spv", "-o", "module.spvasm"]))?;
        let size = fs::metadata(folder.join("module.spv"))?.len();

        for (name, arguments, ignored) in TOOLS {
            let mut theirs = command(&peers.join(format!("spirv-{name}")), arguments);
            let mut ours = command(spirkit, &[&[name], arguments].concat());
            if ignored.is_some() {
                theirs.args(["-o", "theirs"]);
                ours.args(["-o", "ours"]);
            }
            let (theirs, ours) = (fastest(&mut theirs)?, fastest(&mut ours)?);
            if let Some(ignored) = ignored
                && !same_after(ignored, &folder.join("theirs"), &folder.join("ours"))?
            {
                return Err(format!("the outputs of {name} differ; see {}", folder.display()).into());
            }
            println!(
                "| `{name}` | {:.1} MB | {} ms | {} ms | {:.1}x | {} / {} MB |",
                size as f64 / 1e6,
                theirs.time.as_millis(),
                ours.time.as_millis(),
                theirs.time.div_duration_f64(ours.time),
                theirs.peak_bytes / 1_000_000,
                ours.peak_bytes / 1_000_000,
            );
        }
    }
    Ok(())
}

/// Of these binary modules, or else of generated ones.
pub fn run_translation(spirkit: &Path, modules: &[&str]) -> Result {
    let folder = tempfile::tempdir()?;
    let mut modules: Vec<_> = modules.iter().map(PathBuf::from).collect();
    if modules.is_empty() {
        for functions in TRANSLATED_COUNTS {
            let text = folder.path().join(format!("{functions}-functions.spvasm"));
            let module = text.with_extension("spv");
            large_module::write(&mut BufWriter::new(File::create(&text)?), functions)?;
            measure(Command::new(spirkit).arg("as").arg(&text).args(["--target-env", "vulkan1.1", "-o"]).arg(&module))?;
            modules.push(module);
        }
    }
    println!("| Module | Size | Target | SPIRV-Cross | spirkit | Speed-up |\n|---|--:|---|--:|--:|--:|");
    for module in &modules {
        let (name, kilobytes) = (module.file_stem().unwrap_or_default().display(), fs::metadata(module)?.len() / 1000);
        for (target, our_flags, their_flags) in TARGETS {
            let milliseconds = |command: &mut Command, flags: &str| {
                command.arg(module).args(flags.split(' ')).arg("--output").arg(folder.path().join("translation"));
                fastest(command.stderr(Stdio::null())).map(|cost| cost.time.as_secs_f64() * 1e3)
            };
            let theirs = milliseconds(&mut Command::new("spirv-cross"), their_flags);
            let cells = match (theirs, milliseconds(Command::new(spirkit).arg("cross"), our_flags)) {
                (Ok(theirs), Ok(ours)) => format!("{theirs:.1} ms | {ours:.1} ms | {:.1}x", theirs / ours),
                (Err(_), Ok(ours)) => format!("fails | {ours:.1} ms |"),
                (Ok(theirs), Err(_)) => format!("{theirs:.1} ms | fails |"),
                (Err(_), Err(_)) => "fails | fails |".into(),
            };
            println!("| {name} | {kilobytes} KB | {target} | {cells} |");
        }
    }
    Ok(())
}

fn measure(command: &mut Command) -> Result<Cost> {
    let start = Instant::now();
    let done = command.spawn().map_err(|error| format!("{command:?}: {error}"))?.wait4()?;
    if !done.status.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Cost { time: start.elapsed(), peak_bytes: done.rusage.maxrss })
}

/// Repeats only what is quick enough for noise to matter.
fn fastest(command: &mut Command) -> Result<Cost> {
    let mut best = measure(command)?;
    let runs = match best.time.as_millis() {
        ..100 => 10 * RUNS,
        100..3000 => RUNS,
        _ => 1,
    };
    for _ in 1..runs {
        best = std::cmp::min_by_key(best, measure(command)?, |cost| cost.time);
    }
    Ok(best)
}

/// It streams, because a child's peak memory starts from its parent's.
fn same_after(ignored: u64, a: &Path, b: &Path) -> Result<bool> {
    let bytes =
        |path| File::open(path).map(|file| BufReader::new(file).bytes().skip(ignored as usize).map(|it| it.ok()));
    Ok(bytes(a)?.eq(bytes(b)?))
}
