//! `--depfile`: tells Make, Ninja or CMake which files an output was made from.

use std::path::{Path, PathBuf};

use super::{Failure, Outcome, claims, output};

#[derive(clap::Args)]
pub struct DepfileArgs {
    /// Write a rule for Make or Ninja too, which lists the inputs and all that they include
    #[arg(long, value_name = "OUT")]
    depfile: Option<PathBuf>,
}

impl DepfileArgs {
    /// Before the work. `target` is the command's own output.
    pub fn check(&self, target: &Path) -> Outcome {
        if self.depfile.is_some() && output::is_stdout(target) {
            return Err(Failure::usage("`--depfile` needs `-o` to name a file, which is its rule's target"));
        }
        output::check_paths(self.depfile.as_deref())
    }

    /// After the work, when all its inputs are known.
    pub fn write(&self, targets: &[PathBuf]) -> Outcome {
        let Some(depfile) = &self.depfile else { return Ok(()) };
        let list = |files: &[PathBuf]| files.iter().map(|file| escaped(file)).collect::<Outcome<Vec<_>>>();
        let (targets, inputs) = (list(targets)?.join(&b' '), list(&claims::inputs())?.join(&b' '));
        output::write(depfile, |out| out.write_all(&[&targets[..], b": ", &inputs, b"\n"].concat()))
    }
}

fn escaped(path: &Path) -> Outcome<Vec<u8>> {
    let mut text = Vec::new();
    for &byte in path.as_os_str().as_encoded_bytes() {
        match byte {
            b'\n' | b'\r' => return Err(Failure::usage("a depfile cannot name a file with a line break in its name")),
            b' ' | b'#' => text.push(b'\\'),
            b'$' => text.push(b'$'),
            _ => {}
        }
        text.push(byte);
    }
    Ok(text)
}
