//! The files that a script names.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use spirkit_spirv::{Diagnostic, Span, input};

/// Finds them beside the script, and remembers which were read.
pub struct Files<'a> {
    pub script: &'a Path,
    read: RefCell<Vec<PathBuf>>,
}

impl<'a> Files<'a> {
    pub fn beside(script: &'a Path) -> Self {
        Self { script, read: RefCell::default() }
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.script.parent().unwrap_or(Path::new("")).join(name)
    }

    /// `named_at` is where the script names the file.
    pub fn read(&self, path: &Path, named_at: Span) -> Result<Vec<u8>, Diagnostic> {
        self.read.borrow_mut().push(path.to_owned());
        input::read_file(path)
            .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())).at(named_at))
    }

    pub fn read_text(&self, path: &Path, named_at: Span) -> Result<String, Diagnostic> {
        let text = spirkit_source::decode(&self.read(path, named_at)?);
        spirkit_source::check_text(&text).map_err(|error| error.at(named_at))?;
        Ok(text)
    }

    pub fn into_read(self) -> Vec<PathBuf> {
        self.read.into_inner()
    }
}
