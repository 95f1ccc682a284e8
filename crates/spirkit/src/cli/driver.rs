//! `spirkit driver`: writes out the Vulkan driver that the command carries.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::{Failure, Outcome, output};

static LIBRARY: &[u8] = spirkit_embed::shared_library!(spirkit_driver);

const LIBRARY_NAME: &str = "libspirkit_driver.so";
const MANIFEST_NAME: &str = "spirkit_icd.json";

#[derive(clap::Args)]
pub struct Args {
    /// Write the driver and its manifest to this folder [default: one in the user's cache]
    #[arg(long, value_name = "DIR")]
    install: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let manifest = args.install.map_or_else(install, |folder| install_in(&folder))?;
    output::write(Path::new("-"), |out| out.write_all(&[manifest.as_os_str().as_encoded_bytes(), b"\n"].concat()))
}

/// Returns the manifest's path.
pub fn install() -> Outcome<PathBuf> {
    // Each installed command has a folder of its own, which an upgrade reuses: so a saved path stays good.
    let mut hasher = DefaultHasher::new();
    env::current_exe().unwrap_or_default().hash(&mut hasher);
    let own = format!("driver-{:016x}", hasher.finish());
    if let Some(Ok(manifest)) = cache().map(|cache| install_in(&cache.join("spirkit").join(&own))) {
        return Ok(manifest);
    }
    let private = private_temporary_folder();
    install_in(&private.map_err(|why| Failure::usage(format!("cannot make a folder for the driver: {why}")))?.join(own))
}

fn cache() -> Option<PathBuf> {
    match env::var_os("XDG_CACHE_HOME").map(PathBuf::from) {
        Some(path) if path.is_absolute() => Some(path),
        _ => Some(env::home_dir()?.join(".cache")),
    }
}

/// The same one at each call. A library will be loaded from it, so nobody else may be able to write there.
fn private_temporary_folder() -> io::Result<PathBuf> {
    let user = tempfile::tempfile()?.metadata()?.uid();
    let folder = env::temp_dir().join(format!("spirkit-cache-{user}"));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("others can write to {}; set XDG_CACHE_HOME", folder.display())));
    }
    Ok(folder)
}

fn install_in(folder: &Path) -> Outcome<PathBuf> {
    if LIBRARY.is_empty() {
        return Err(Failure::usage("this command was built without its driver; build it with Cargo"));
    }
    let folder = fs::create_dir_all(folder)
        .and_then(|()| folder.canonicalize())
        .map_err(|why| Failure::usage(format!("cannot make the folder {}: {why}", folder.display())))?;
    let manifest = spirkit_driver::manifest(&format!("./{LIBRARY_NAME}"));
    for (name, bytes) in [(LIBRARY_NAME, LIBRARY), (MANIFEST_NAME, manifest.as_bytes())] {
        // A file is replaced, never rewritten, so a program that has the old one loaded is safe.
        if !fs::read(folder.join(name)).is_ok_and(|found| found == bytes) {
            output::write(&folder.join(name), |out| out.write_all(bytes))?;
        }
    }
    Ok(folder.join(MANIFEST_NAME))
}
