//! Writing to pipes, devices and links, which a file of commands cannot set up.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output, Stdio};

pub const TESTS: &[(&str, fn())] = &[
    ("output/closed-pipe", a_closed_pipe_is_no_failure),
    ("output/full-disk", a_full_disk_is_reported),
    ("output/replaced-file", a_replaced_file_keeps_its_links_and_permissions),
];

fn spirkit(arguments: &[&str], stdout: impl Into<Stdio>) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    command.args(arguments).arg("tests/cli/dis/flags.spvasm").stdout(stdout).output().unwrap()
}

fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let done = spirkit(&["dis"], writer);
    assert_eq!((done.status.code(), &done.stderr[..]), (Some(0), &b""[..]));
}

fn a_full_disk_is_reported() {
    let done = spirkit(&["dis"], File::options().write(true).open("/dev/full").unwrap());
    assert_eq!(done.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&done.stderr).contains("cannot write standard output: No space left"));
}

fn a_replaced_file_keeps_its_links_and_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    fs::write(&file, "old").and_then(|()| fs::set_permissions(&file, PermissionsExt::from_mode(0o640))).unwrap();
    symlink(&file, &link).unwrap();
    assert!(spirkit(&["dis", "-o", link.to_str().unwrap()], Stdio::null()).status.success());
    assert!(fs::read_to_string(&file).unwrap().starts_with("; SPIR-V"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(link.is_symlink() && folder.path().read_dir().unwrap().count() == 2);
}
