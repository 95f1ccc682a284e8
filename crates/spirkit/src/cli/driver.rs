//! `spirkit driver`: writes out the Vulkan driver that the command carries.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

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

/// Returns the manifest's path. Where there is no cache to write to, each call makes a temporary folder.
pub fn install() -> Outcome<PathBuf> {
    cache_folder().and_then(|folder| install_in(&folder).ok()).map(Ok).unwrap_or_else(|| {
        let folder = tempfile::Builder::new().prefix("spirkit-driver-").tempdir();
        install_in(&folder.map_err(|why| Failure::usage(format!("cannot make a folder for the driver: {why}")))?.keep())
    })
}

/// Each installed command has a folder of its own, which an upgrade reuses: so a saved path stays good.
fn cache_folder() -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let mut hasher = DefaultHasher::new();
    env::current_exe().ok()?.hash(&mut hasher);
    Some(
        cache
            .or_else(|| Some(env::home_dir()?.join(".cache")))?
            .join(format!("spirkit/driver-{:016x}", hasher.finish())),
    )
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
