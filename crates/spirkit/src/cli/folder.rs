//! Finds the files of one kind under a folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Failure, Outcome};

/// What test scripts are named.
pub const SCRIPT_EXTENSIONS: &[&str] = &["amber", "vkscript", "vk_shader_test", "shader_test"];

/// Those with one of the `extensions`, in either case, in the order of their names.
///
/// Links to folders are not followed, since they may form a circle. Hidden files are editors' and systems' own.
pub fn files_under(folder: &Path, extensions: &[&str]) -> Outcome<Vec<PathBuf>> {
    let unreadable = |error| Failure::usage(format!("cannot read {}: {error}", folder.display()));
    let mut entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(unreadable)?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        if entry.file_type().map_err(unreadable)?.is_dir() {
            files.extend(files_under(&path, extensions)?);
        } else if path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it))) {
            files.push(path);
        }
    }
    Ok(files)
}
