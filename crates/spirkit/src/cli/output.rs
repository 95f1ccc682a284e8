//! Writes results to standard output or to files.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;

pub use spirkit_report::wants_color;

use super::{Failure, Outcome};

/// Whether `path` names standard output, whose file must not be replaced.
pub fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-" || path.as_os_str() == "/dev/stdout"
}

/// Whether writing to `path` would write to a terminal.
pub fn is_terminal(path: &Path) -> bool {
    is_stdout(path) && io::stdout().is_terminal()
}

/// Writes what `produce` gives to `path`, or for `-` to standard output. A file is replaced whole or not at all.
/// A reader that closes its pipe has all it wanted, so that is no failure.
pub fn write(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let written = if is_stdout(path) { buffered(io::stdout().lock(), produce) } else { replace(path, produce) };
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let name = if is_stdout(path) { "standard output".into() } else { path.to_string_lossy() };
            Err(Failure::usage(format!("cannot write {name}: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes text to standard output. Names from a module go through [`spirkit_text::harmless`] first.
pub fn print(text: &str) -> Outcome {
    write(Path::new("-"), |out| out.write_all(text.as_bytes()))
}

fn buffered(sink: impl Write, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(sink);
    produce(&mut out)?;
    out.flush()
}

fn replace(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|it| !it.is_file()) {
        // A device or a named pipe is written, not replaced.
        return buffered(File::options().write(true).open(path)?, produce);
    }
    // A link keeps pointing where it did.
    let path = if existing.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
    let folder = path.parent().unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new().prefix(".spirkit-").make_in(folder, |draft| File::create_new(draft))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    buffered(draft.as_file(), produce)?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}
