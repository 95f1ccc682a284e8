//! The commands in the README, in `docs/` and at the top of each example.
//!
//! One that names a file under `examples/` is run, in a folder that the commands of its page share. It must succeed,
//! unless its comment says `exits 1` or the output shown holds an error. In a `console` block, the lines shown must be
//! among those that it prints, in order, but for `...` and times. Any other command must at least parse.

#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const SPIRKIT: &str = env!("CARGO_BIN_EXE_spirkit");

struct Shown {
    command: String,
    output: Vec<String>,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn as_command(line: &str) -> Option<Shown> {
    let arguments = ["spirkit ", "cargo run --release -- "].iter().find_map(|start| line.strip_prefix(start))?;
    Some(Shown { command: format!("spirkit {arguments}"), output: Vec::new() })
}

fn in_markdown(text: &str) -> Vec<Shown> {
    let (mut commands, mut language, mut is_ours) = (Vec::<Shown>::new(), "", false);
    for line in text.replace("\\\n", " ").lines().collect::<Vec<_>>() {
        match (line.strip_prefix("```"), language, line.strip_prefix("$ ")) {
            (Some(fence), ..) => {
                (language, is_ours) = (["sh", "console"].into_iter().find(|&it| it == fence).unwrap_or(""), false)
            }
            (_, "sh", _) => commands.extend(as_command(line)),
            (_, "console", Some(command)) => {
                is_ours = as_command(command).map(|shown| commands.push(shown)).is_some();
            }
            (_, "console", None) if is_ours => commands.last_mut().unwrap().output.push(line.trim_end().into()),
            _ => {}
        }
    }
    commands
}

fn in_comments(text: &str) -> Vec<Shown> {
    text.lines().filter_map(|line| as_command(line.trim_start_matches(['/', ';', ' ']))).collect()
}

/// The exit status, and standard output with standard error.
fn shell(command: &str, folder: &Path) -> (Option<i32>, String) {
    let script = format!("spirkit() {{ \"$0\" \"$@\"; }}; exec 2>&1; {command}");
    let output = Command::new("sh").args(["-c", &script, SPIRKIT]).current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
}

fn check(page: &Path, commands: &[Shown]) {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(root().join("examples"), folder.path().join("examples")).unwrap();
    for Shown { command, output } in commands {
        let needs_more_than_rust = ["vulkan", "--verify", "spirkit exec"].iter().any(|word| command.contains(word));
        if !command.contains(" examples/") || needs_more_than_rust {
            let own = [" -- ", " | ", " > ", " #", " && "]
                .iter()
                .fold(&command[..], |own, end| own.split(end).next().unwrap());
            let (status, text) = shell(&format!("{own} --help"), folder.path());
            assert_eq!(status, Some(0), "{}: {command}\n{text}", page.display());
            continue;
        }
        let (status, text) = shell(command, folder.path());
        let fails = command.contains("exits 1") || output.iter().any(|line| line.starts_with("error"));
        assert_eq!(status, Some(fails.into()), "{}: {command}\n{text}", page.display());
        let mut printed = text.lines().map(str::trim_end);
        for line in output.iter().filter(|line| !line.is_empty() && line.trim() != "..." && !line.contains(" ms")) {
            assert!(printed.any(|printed| printed == line), "{}: {command}\nlacks\n{line}\nin\n{text}", page.display());
        }
    }
}

#[test]
fn pages() {
    let pages = files("docs").chain(files(".")).filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut count = 0;
    for page in pages {
        let commands = in_markdown(&fs::read_to_string(&page).unwrap());
        check(&page, &commands);
        count += commands.len();
    }
    assert!(count > 0, "no commands were found");
}

#[test]
fn examples() {
    let is_shader = |path: &PathBuf| path.extension().is_some_and(|it| it == "wgsl" || it == "spvasm");
    for example in files("examples").filter(is_shader) {
        let commands = in_comments(&fs::read_to_string(&example).unwrap());
        assert!(!commands.is_empty(), "{} does not say how to run it", example.display());
        check(&example, &commands);
    }
}
