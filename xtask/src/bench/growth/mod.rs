//! Times every command on inputs of many shapes, at one size and at ten times that, to find what grows too fast.

mod modules;
mod texts;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use wait4::Wait4;

use crate::Result;

/// A kind of input that can be made at any size.
struct Family {
    name: &'static str,
    /// The smaller of the two sizes, which is large for a real input.
    size: usize,
    write: fn(usize) -> String,
    /// `%` stands for the input.
    commands: &'static [&'static str],
    /// The library in which its time is known to grow too fast. That is stated, and fails nothing.
    slow_dependency: Option<&'static str>,
}

/// A linear command takes ten times as long, and a quadratic one a hundred.
const WORST_RATIO: f64 = 25.0;

/// Below this, a ratio is mostly noise.
const NOTICEABLE: Duration = Duration::from_millis(250);

const MOST_CPU_SECONDS: u32 = 5;

/// Prints a row for each shape whose name holds `filter`, and fails if a command crashed or grew too fast.
pub fn run(spirkit: &Path, filter: &str) -> Result {
    let folder = crate::root().join("target/bench/growth");
    fs::create_dir_all(&folder)?;
    let mut faults = 0;
    println!("| Family | Larger size | Slowest command | Too fast a growth | Refused by |\n|---|---|---|---|---|");
    for shape in modules::FAMILIES.iter().chain(texts::FAMILIES).filter(|shape| shape.name.contains(filter)) {
        let files = [1, 10].map(|scale| folder.join(format!("{}-{scale}.txt", shape.name.replace(' ', "-"))));
        fs::write(&files[0], (shape.write)(shape.size))?;
        fs::write(&files[1], (shape.write)(10 * shape.size))?;
        let mut growths = Vec::new();
        for command in shape.commands {
            let (small, large) = (measure(spirkit, command, &files[0])?, measure(spirkit, command, &files[1])?);
            growths.push(Growth { command, small, large });
        }
        let slowest = growths.iter().max_by_key(|growth| growth.large.time).map(Growth::to_string);
        let too_fast: Vec<_> = growths.iter().filter(|growth| growth.is_too_fast()).map(Growth::to_string).collect();
        let refusals: Vec<_> = growths.iter().filter(|it| it.large.status != Some(0)).map(|it| it.command).collect();
        let (name, size, slowest) = (shape.name, 10 * shape.size, slowest.unwrap_or_default());
        let blame = shape.slow_dependency.map(|library| format!(" (inside {library})")).unwrap_or_default();
        println!("| {name} | {size} | {slowest}{blame} | {} | {} |", too_fast.join("; "), refusals.join("; "));
        faults += if shape.slow_dependency.is_none() { too_fast.len() } else { 0 };
    }
    if faults > 0 { Err(format!("{faults} commands crashed or grew too fast").into()) } else { Ok(()) }
}

struct Cost {
    time: Duration,
    /// `None` after a signal, such as that of the limit on time.
    status: Option<i32>,
}

struct Growth {
    command: &'static str,
    small: Cost,
    large: Cost,
}

impl Growth {
    fn ratio(&self) -> f64 {
        self.large.time.div_duration_f64(self.small.time)
    }

    fn is_too_fast(&self) -> bool {
        !matches!(self.large.status, Some(0..=2)) || self.large.time > NOTICEABLE && self.ratio() > WORST_RATIO
    }
}

impl std::fmt::Display for Growth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` {} ms, {:.0}x", self.command, self.large.time.as_millis(), self.ratio())
    }
}

fn measure(spirkit: &Path, command: &str, file: &Path) -> Result<Cost> {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit -t {MOST_CPU_SECONDS}; exec \"$@\""), "sh"]).arg(spirkit);
    shell.args(command.split(' ').map(|word| word.replace('%', &file.to_string_lossy())));
    let done = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    Ok(Cost { time: done.rusage.utime + done.rusage.stime, status: done.status.code() })
}

/// The text that `line` gives for each index and the next.
fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}
