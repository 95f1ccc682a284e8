//! Writes results to standard output or to files.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;

pub use spirkit_report::wants_color;
use spirkit_text::harmless_json;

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
pub fn write(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    finish(path, if is_stdout(path) { buffered(io::stdout().lock(), produce) } else { replace(path, produce) })
}

/// Fails now for a file that could not be written after a long run, or that two outputs share.
pub fn check_paths<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Outcome {
    let mut seen = HashSet::new();
    for path in paths {
        let is_shared = !seen.insert(if is_stdout(path) { Path::new("-") } else { path });
        if is_shared && (is_stdout(path) || path.is_file() || !path.exists()) {
            return Err(Failure::usage(format!("two outputs would go to {}; give each its own file", name(path))));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        finish(path, folder.map_or(Ok(()), |folder| fs::metadata(folder).map(drop)))?;
    }
    Ok(())
}

fn name(path: &Path) -> Cow<'_, str> {
    if is_stdout(path) { "standard output".into() } else { path.to_string_lossy() }
}

/// What came of writing to `path`. A reader that closes its pipe has all it wanted, so that is no failure.
pub fn finish(path: &Path, written: io::Result<()>) -> Outcome {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("cannot write {}: {error}", name(path))))
        }
        _ => Ok(()),
    }
}

/// Writes text to standard output. Names from a module go through [`spirkit_text::harmless`] first.
pub fn print(text: &str) -> Outcome {
    write(Path::new("-"), |out| out.write_all(text.as_bytes()))
}

/// Writes JSON and a line break.
pub fn write_json(path: &Path, json: &str) -> Outcome {
    write(path, |out| writeln!(out, "{}", harmless_json(json)))
}

fn buffered(sink: impl Write, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(sink);
    produce(&mut out)?;
    out.flush()
}

fn replace(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    let is_open_stream = ["/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|start| path.starts_with(start));
    if is_open_stream || existing.as_ref().is_some_and(|it| !it.is_file()) {
        // A device, a named pipe, or the log that a stream goes to, is written and not replaced.
        return buffered(File::options().append(true).open(path)?, produce);
    }
    if existing.as_ref().is_some_and(|it| it.permissions().readonly()) {
        // Renaming would ignore that.
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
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
