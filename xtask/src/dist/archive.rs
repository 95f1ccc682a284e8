//! The release archive, laid out as a prefix such as `/usr/local` is.

use std::env::consts::ARCH;
use std::path::Path;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Entry, Release, VERSION};
use crate::{Result, output_of};

/// The files that the command prints, and the arguments that make it print them.
const PRINTED: [(&str, &[&str]); 4] = [
    ("share/man/man1/spirkit.1", &["man"]),
    ("share/bash-completion/completions/spirkit", &["completions", "bash"]),
    ("share/fish/vendor_completions.d/spirkit.fish", &["completions", "fish"]),
    ("share/zsh/site-functions/_spirkit", &["completions", "zsh"]),
];

const MANUAL: [&str; 6] = ["README.md", "CHANGELOG.md", "ARCHITECTURE.md", "CONTRIBUTING.md", "docs", "examples"];

/// The archive's name and its bytes.
pub fn pack(release: &Release, command: &Path) -> Result<(String, Vec<u8>)> {
    let mut entries = vec![release.command.under("bin")];
    // Not `share/vulkan/icd.d`, from where every Vulkan program on the machine would load it.
    entries.extend(release.driver.iter().map(|file| file.under("lib/spirkit")));
    for (path, arguments) in PRINTED {
        entries.push(Entry::new(path, output_of(Command::new(command).args(arguments))?));
    }
    let manual = MANUAL.map(Entry::from_repository).into_iter().collect::<Result<Vec<_>>>()?.concat();
    entries.extend(manual.iter().chain(&release.licenses).map(|file| file.under("share/doc/spirkit")));

    let name = format!("spirkit-{VERSION}-{ARCH}-linux");
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for Entry { path, bytes, mode } in entries {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(tar::DETERMINISTIC_TIMESTAMP);
        archive.append_data(&mut header, format!("{name}/{path}"), &bytes[..])?;
    }
    Ok((format!("{name}.tar.gz"), archive.into_inner()?.finish()?))
}
