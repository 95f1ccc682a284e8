//! Temporary folders that an interrupt does not leave behind.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use tempfile::TempDir;

/// The paths of all the [`TempFolder`]s that exist.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A folder that is removed when it is dropped, or by [`TempFolder::remove_all_before`].
#[derive(Debug)]
pub struct TempFolder(PathBuf);

impl TempFolder {
    /// In the system's temporary folder.
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    pub fn within(parent: &Path) -> io::Result<Self> {
        let mut folders = folders();
        let path = TempDir::with_prefix_in(".spirkit-", parent)?.keep();
        folders.push(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// For a process that is about to end. Until `end` returns, a thread that makes or drops a folder waits.
    pub fn remove_all_before(end: impl FnOnce()) {
        let folders = folders();
        for folder in folders.iter() {
            // A folder's owner may be adding a file to it.
            _ = (0..3).any(|_| fs::remove_dir_all(folder).is_ok());
        }
        end();
    }
}

impl AsRef<Path> for TempFolder {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        let mut folders = folders();
        _ = fs::remove_dir_all(&self.0);
        folders.retain(|folder| *folder != self.0);
    }
}
