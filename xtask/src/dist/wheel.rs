//! The Python wheel: the package in `python/`, with its native module and the driver inside it, and the command as a script.

use std::env::consts::ARCH;
use std::io::{Cursor, Write};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Entry, Release, VERSION};
use crate::Result;

/// The wheel's name and its bytes.
pub fn pack(release: &Release) -> Result<(String, Vec<u8>)> {
    let (major, minor) = release.glibc;
    // The stable ABI has had the buffer protocol since 3.11.
    let tag = format!("cp311-abi3-manylinux_{major}_{minor}_{ARCH}");
    let info = format!("spirkit-{VERSION}.dist-info");
    let wheel = format!("Wheel-Version: 1.0\nGenerator: spirkit xtask\nRoot-Is-Purelib: false\nTag: {tag}\n");

    let package = Entry::files_in(&crate::root().join("python/spirkit"))?;
    let mut entries: Vec<_> = package.iter().chain(&release.driver).map(|file| file.under("spirkit")).collect();
    entries.push(release.python_module.under("spirkit"));
    entries.push(release.command.under(&format!("spirkit-{VERSION}.data/scripts")));
    entries.extend(release.licenses.iter().map(|file| file.under(&format!("{info}/licenses"))));
    entries.push(Entry::new("METADATA", metadata(release)?).under(&info));
    entries.push(Entry::new("WHEEL", wheel).under(&info));
    entries.push(Entry::new("entry_points.txt", "[pytest11]\nspirkit = spirkit.pytest_plugin\n").under(&info));
    entries.push(record(&entries, format!("{info}/RECORD")));

    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for Entry { path, bytes, mode } in entries {
        zip.start_file(path, SimpleFileOptions::default().unix_permissions(mode))?;
        zip.write_all(&bytes)?;
    }
    Ok((format!("spirkit-{VERSION}-{tag}.whl"), zip.finish()?.into_inner()))
}

fn metadata(release: &Release) -> Result<String> {
    let mut fields = vec![
        ("Metadata-Version", "2.4"),
        ("Name", "spirkit"),
        ("Version", VERSION),
        (
            "Summary",
            "Runs GPU shaders on the CPU and finds their bugs: kernels on NumPy arrays, a command and a Vulkan driver",
        ),
        ("Requires-Python", ">=3.11"),
        ("License-Expression", env!("CARGO_PKG_LICENSE")),
        ("Description-Content-Type", "text/markdown"),
    ];
    fields.extend(release.licenses.iter().map(|file| ("License-File", file.path.as_str())));
    let head: String = fields.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
    Ok(format!("{head}\n{}", std::fs::read_to_string(crate::root().join("README.md"))?))
}

/// The list of files with their hashes, which names itself without one.
fn record(entries: &[Entry], path: String) -> Entry {
    let line = |Entry { path, bytes, .. }: &Entry| {
        format!("{path},sha256={},{}\n", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes)), bytes.len())
    };
    let text = entries.iter().map(line).collect::<String>() + &path + ",,\n";
    Entry::new(path, text)
}
