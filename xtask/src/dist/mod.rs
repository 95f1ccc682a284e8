//! The files of a release: an archive and a Python wheel, both around one build of the command.

mod archive;
mod notices;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, cargo, output_of};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What Cargo calls it, beside the command.
const PYTHON_MODULE: &str = "libspirkit_python.so";

/// A file to be packed.
#[derive(Clone)]
struct Entry {
    path: String,
    bytes: Vec<u8>,
    /// Unix permissions.
    mode: u32,
}

impl Entry {
    fn new(path: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), bytes: bytes.into(), mode: 0o644 }
    }

    /// A file or a folder of the repository, at the same path.
    fn from_repository(path: &str) -> Result<Vec<Self>> {
        let source = crate::root().join(path);
        if source.is_file() {
            return Ok(vec![Self::new(path, fs::read(source)?)]);
        }
        Ok(Self::files_in(&source)?.iter().map(|file| file.under(path)).collect())
    }

    /// The files directly in a folder, sorted by name.
    fn files_in(folder: &Path) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
            let entry = entry?;
            if entry.path().is_file() {
                files.push(Self::new(entry.file_name().to_string_lossy(), fs::read(entry.path())?));
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    fn under(&self, folder: &str) -> Self {
        Self { path: format!("{folder}/{}", self.path), ..self.clone() }
    }
}

/// What the archive and the wheel both hold.
struct Release {
    command: Entry,
    /// The shared library and its manifest.
    driver: Vec<Entry>,
    /// Only for the wheel.
    python_module: Entry,
    licenses: Vec<Entry>,
    /// The oldest glibc that has every symbol which the binaries use.
    glibc: (u32, u32),
}

pub fn run(arguments: &[String]) -> Result {
    let (command, folder) = match arguments {
        [] => (build()?.0, crate::root().join("target/dist")),
        [command, folder] => (fs::canonicalize(command)?, folder.into()),
        _ => return Err("usage: cargo xtask dist [COMMAND FOLDER]".into()),
    };
    let release = Release::around(&command)?;
    write(&folder, archive::pack(&release, &command)?)?;
    write(&folder, wheel::pack(&release)?)?;
    eprintln!("These need glibc {}.{} or later.", release.glibc.0, release.glibc.1);
    Ok(())
}

pub fn run_wheel(arguments: &[String]) -> Result {
    let (command, folder) = match arguments {
        [folder] => (build()?.0, folder),
        [folder, command] => (fs::canonicalize(command)?, folder),
        _ => return Err("usage: cargo xtask wheel FOLDER [COMMAND]".into()),
    };
    write(folder.as_ref(), wheel::pack(&Release::around(&command)?)?)
}

fn write(folder: &Path, (name, bytes): (String, Vec<u8>)) -> Result {
    fs::create_dir_all(folder)?;
    fs::write(folder.join(&name), bytes)?;
    println!("{}", folder.join(name).display());
    Ok(())
}

/// Makes a release build of the command and of the Python module, and returns their paths.
fn build() -> Result<(PathBuf, PathBuf)> {
    let packages = ["--package=spirkit", "--package=spirkit-python"];
    let messages =
        cargo(&[&["build", "--release", "--message-format=json-render-diagnostics"][..], &packages].concat())?;
    let executable = |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
    let command: PathBuf = messages.lines().find_map(executable).ok_or("Cargo built no command")?;
    let module = command.with_file_name(PYTHON_MODULE);
    Ok((command, module))
}

impl Release {
    /// The driver is the one that the command writes out, so a command without one makes no release.
    fn around(command: &Path) -> Result<Self> {
        if !cfg!(all(target_os = "linux", target_env = "gnu")) {
            return Err("releases are made on Linux with glibc, which the driver needs".into());
        }
        let beside = command.with_file_name(PYTHON_MODULE);
        let module = if beside.is_file() { beside } else { build()?.1 };
        let folder = tempfile::tempdir()?;
        output_of(Command::new(command).args(["driver", "--install"]).arg(folder.path()))?;
        let mut licenses = [Entry::from_repository("LICENSE-APACHE")?, Entry::from_repository("LICENSE-MIT")?].concat();
        licenses.push(Entry::new("THIRD-PARTY-NOTICES", notices::text()?));
        Ok(Self {
            command: Entry { mode: 0o755, ..Entry::new("spirkit", fs::read(command)?) },
            driver: Entry::files_in(folder.path())?,
            python_module: Entry { mode: 0o755, ..Entry::new("_native.abi3.so", fs::read(&module)?) },
            licenses,
            glibc: glibc_needed(command)?
                .max(glibc_needed(&module)?)
                .max(glibc_needed(&folder.path().join("libspirkit_driver.so"))?),
        })
    }
}

fn glibc_needed(binary: &Path) -> Result<(u32, u32)> {
    let versions = output_of(Command::new("readelf").arg("--version-info").arg(binary).env("LC_ALL", "C"))?;
    let version = |line: &str| {
        let mut numbers = line.split_once("Name: GLIBC_")?.1.split([' ', '.']).map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    };
    let newest = String::from_utf8_lossy(&versions).lines().filter_map(version).max();
    Ok(newest.ok_or_else(|| format!("{} is not linked against glibc", binary.display()))?)
}
