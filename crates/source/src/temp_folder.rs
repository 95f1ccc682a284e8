//! Reading a file within a limit, and temporary folders that an interrupt does not leave behind.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

/// A file's bytes. One of over `limit` is refused as [`ErrorKind::FileTooLarge`], by its size where it has one.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    read_stream(file, limit, bytes)
}

/// The same for a stream, whose bytes are added to `bytes`.
pub fn read_stream(stream: impl Read, limit: u64, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    if stream.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

fn too_large(limit: u64) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {} GiB", limit.div_ceil(1 << 30)))
}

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
