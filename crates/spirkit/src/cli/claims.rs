//! Keeps an output from replacing an input or another output, by any spelling or link.
//!
//! A command claims each file as it learns of it. Some inputs, such as includes, are known only after the outputs, so
//! whichever of two claims comes second is the one that fails. All that takes place before anything is written.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use spirkit_runtime::lock;

use super::{Failure, Outcome};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    /// An output that is announced before the work.
    Output,
    /// An output that is about to be written, and may have been announced.
    Write,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    #[cfg(unix)]
    Inode(u64, u64),
    /// With no links and no `..` in it.
    Path(PathBuf),
    /// Standard output, where that is no file.
    Stdout,
}

struct Claim {
    role: Role,
    /// As it was spelled.
    path: PathBuf,
    /// How many files were claimed before it.
    rank: usize,
}

/// Each file's first claim.
static CLAIMS: Mutex<BTreeMap<Identity, Claim>> = Mutex::new(BTreeMap::new());

/// `-` is standard input or output.
pub fn claim(path: &Path, role: Role) -> Outcome {
    let Some(identity) = identify(path, role) else { return Ok(()) };
    let mut claims = lock(&CLAIMS);
    let Some(Claim { role: earlier_role, path: earlier, .. }) = claims.get(&identity) else {
        let rank = claims.len();
        claims.insert(identity, Claim { role, path: path.to_owned(), rank });
        return Ok(());
    };
    let replaces = |output: &Path, input: &Path| {
        let input = if input == "-" { "on standard input".into() } else { input.to_string_lossy() };
        format!("writing {} would replace the input {input}; choose another file", output_name(output))
    };
    Err(Failure::usage(match (earlier_role, role) {
        (Role::Input, Role::Input) => return Ok(()),
        (Role::Input, _) => replaces(path, earlier),
        (_, Role::Input) => replaces(earlier, path),
        (_, Role::Write) if earlier == path || identity == Identity::Stdout => return Ok(()),
        _ => format!("two outputs would go to {}; give each its own file", output_name(path)),
    }))
}

/// The named files that have been read, in that order.
pub fn inputs() -> Vec<PathBuf> {
    let claims = lock(&CLAIMS);
    let mut read: Vec<_> = claims.values().filter(|it| it.role == Role::Input && it.path != Path::new("-")).collect();
    read.sort_by_key(|it| it.rank);
    read.into_iter().map(|it| it.path.clone()).collect()
}

/// For a command that starts over with other files.
pub fn forget_all() {
    lock(&CLAIMS).clear();
}

/// Whether `path` names standard output, whose file must not be replaced.
pub fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

pub fn output_name(path: &Path) -> std::borrow::Cow<'_, str> {
    if is_stdout(path) { "standard output".into() } else { path.to_string_lossy() }
}

/// `None` for a device or a pipe, which has nothing to lose.
fn identify(path: &Path, role: Role) -> Option<Identity> {
    match role {
        Role::Input if path == "-" => existing_file(Path::new("/dev/stdin")),
        Role::Input => existing_file(path),
        _ if is_stdout(path) => existing_file(Path::new("/dev/stdout")).or(Some(Identity::Stdout)),
        _ if path.exists() => existing_file(path),
        _ => destination(path).ok().map(Identity::Path),
    }
}

fn existing_file(path: &Path) -> Option<Identity> {
    let metadata = fs::metadata(path).ok().filter(Metadata::is_file)?;
    std::cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            Some(Identity::Inode(metadata.dev(), metadata.ino()))
        }
        _ => {
            _ = metadata;
            fs::canonicalize(path).ok().map(Identity::Path)
        }
    }
}

/// The file that writing to `path` reaches, through any links. Its folder must exist, but it need not.
pub fn destination(path: &Path) -> std::io::Result<PathBuf> {
    match fs::canonicalize(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return Err(error) };
            // A circle of links is another error, so this ends.
            match fs::read_link(&path) {
                Ok(target) => destination(&folder.join(target)),
                Err(_) => Ok(fs::canonicalize(folder)?.join(name)),
            }
        }
        resolved => resolved,
    }
}
