//! Writes results to standard output or to files.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;

pub use spirkit_report::wants_color;
use spirkit_source::{Language, TempFolder};
use spirkit_text::harmless_json;

pub use super::claims::is_stdout;
use super::claims::{Role, claim, destination, output_name};
use super::folder::SCRIPT_EXTENSIONS;
use super::{Failure, Outcome};

/// Whether writing to `path` would write to a terminal.
pub fn is_terminal(path: &Path) -> bool {
    is_stdout(path) && io::stdout().is_terminal()
}

/// Writes what `produce` gives to `path`, or for `-` to standard output. A file is replaced whole or not at all.
pub fn write(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    claim(path, Role::Write)?;
    finish(path, if is_stdout(path) { buffered(io::stdout().lock(), produce) } else { replace(path, produce) })
}

/// Replaces a file that is an input too, as the user has asked in so many words.
pub fn write_in_place(path: &Path, produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    finish(path, replace(path, produce))
}

/// Fails now, and not after a long run, for outputs that could not be written or would lose a file. None of them is a
/// shader's source or a script.
pub fn check_paths<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Outcome {
    for path in paths {
        claim(path, Role::Output)?;
        if !is_stdout(path) && !path.exists() {
            finish(path, destination(path).map(drop))?;
        }
        // As in `--junit *.amber`, where the first script becomes the flag's value.
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        if path.is_file() && (SCRIPT_EXTENSIONS.contains(&&*extension) || Language::of_extension(&extension).is_some())
        {
            let message = format!("an output would replace {}, which is named as a shader or a script", path.display());
            return Err(Failure::usage(message + "; choose another file"));
        }
    }
    Ok(())
}

/// Keeps every output from replacing this input. [`super::input`] does so for the files that it reads.
pub fn protect(input: &Path) -> Outcome {
    claim(input, Role::Input)
}

/// What came of writing to `path`. A reader that closes its pipe has all it wanted, so that is no failure.
pub fn finish(path: &Path, written: io::Result<()>) -> Outcome {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("cannot write {}: {error}", output_name(path))))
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
    let path = destination(path)?;
    let folder = TempFolder::within(path.parent().unwrap_or(&path))?;
    let draft_path = folder.path().join("draft");
    let draft = File::create_new(&draft_path)?;
    if let Some(existing) = existing {
        draft.set_permissions(existing.permissions())?;
    }
    buffered(draft, produce)?;
    fs::rename(draft_path, path)
}
