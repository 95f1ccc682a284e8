//! Runs the commands in the README, in `docs/` and at the top of each example.
//!
//! The commands of a page share a folder, in which `examples/` is the repository's. Any other shader, script or folder
//! that they name is a stand-in, and so is the program after `exec`. A command must succeed, unless its comment says
//! `exits 1` or the output shown holds an error. In a `console` block what is shown must be a stretch of what it
//! prints, where `...` stands for any lines and a line with a time may differ.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// By extension, the command that makes a stand-in at `$1`.
const STAND_INS: [(&str, &str); 6] = [
    ("spv", "spirkit as examples/saxpy.wgsl -o $1"),
    ("spvasm", "spirkit dis examples/saxpy.wgsl -o $1"),
    ("txt", "spirkit dis examples/saxpy.wgsl | cat -n > $1"),
    ("wgsl", "cp examples/saxpy.wgsl $1"),
    ("comp", "cp examples/histogram.comp $1"),
    ("amber", "cp examples/prefix-sum.amber $1"),
];

const FOLDER_STAND_IN: &str = "mkdir -p $1 && cp examples/*.amber $1 && spirkit as examples/saxpy.wgsl -o $1/a.spv";

struct Shown {
    command: String,
    output: Vec<String>,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own == *it))
}

/// A command that holds one of the words in `unavailable` only has its flags parsed.
pub fn check_pages(unavailable: &[&str]) {
    let pages = ["docs", "examples", "."].into_iter().flat_map(files).filter(|path| has_extension(path, &["md"]));
    let mut count = 0;
    for page in pages {
        let commands = in_markdown(&fs::read_to_string(&page).unwrap());
        check(&page, &commands, unavailable);
        count += commands.len();
    }
    assert!(count > 0, "no commands were found");
}

pub fn check_examples(unavailable: &[&str]) {
    for example in files("examples").filter(|path| path.is_file() && !has_extension(path, &["md", "csv", "png", "py"]))
    {
        let text = fs::read_to_string(&example).unwrap();
        let comments = text.lines().map(|line| line.trim_start_matches(['/', ';', '#', ' ']));
        let commands: Vec<_> = comments.filter_map(as_command).collect();
        assert!(!commands.is_empty(), "{} does not say how to run it", example.display());
        check(&example, &commands, unavailable);
    }
}

fn as_command(line: &str) -> Option<Shown> {
    let line = line.replacen("cargo run --release -- ", "spirkit ", 1);
    (line.starts_with("spirkit ") || line.starts_with("cat examples/"))
        .then_some(Shown { command: line, output: Vec::new() })
}

fn in_markdown(text: &str) -> Vec<Shown> {
    let (text, mut commands) = (text.replace("\\\n", " "), Vec::new());
    for block in text.split("\n```").skip(1).step_by(2) {
        match block.split_once('\n') {
            Some(("sh", lines)) => commands.extend(lines.lines().filter_map(as_command)),
            Some(("console", _)) => commands.extend(block.split("\n$ ").skip(1).filter_map(|exchange| {
                let mut lines = exchange.lines().map(str::trim_end);
                let command = as_command(lines.next()?)?;
                Some(Shown { output: lines.map(str::to_owned).collect(), ..command })
            })),
            _ => assert!(!block.contains("\n$ spirkit "), "a command is shown outside a `console` block:\n{block}"),
        }
    }
    commands
}

fn check(page: &Path, commands: &[Shown], unavailable: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::os::unix::fs::symlink(root().join("examples"), folder.join("examples")).unwrap();
    for Shown { command, output } in commands {
        let code = command.split(" #").next().unwrap();
        if unavailable.iter().any(|word| code.contains(word)) {
            let own = [" -- ", " | ", " > ", " && "].iter().fold(code, |own, end| own.split(end).next().unwrap());
            let (status, text) = shell(&format!("{own} --help"), folder);
            assert_eq!(status, Some(0), "{}: {command}\n{text}", page.display());
            continue;
        }
        let without_program = code.split_once(" -- ").map(|(own, _)| format!("{own} -- true"));
        let code = without_program.as_deref().unwrap_or(code);
        make_stand_ins(code, folder);
        let (status, text) = shell(code, folder);
        if without_program.is_some() {
            // What is shown came from the program. Its stand-in runs no shader, which fails a check.
            let expected = text.contains("nothing was checked").into();
            assert_eq!(status, Some(expected), "{}: {code}\n{text}", page.display());
            continue;
        }
        let fails = command.contains("exits 1") || output.iter().any(|line| line.starts_with("error"));
        assert_eq!(status, Some(fails.into()), "{}: {command}\n{text}", page.display());
        let printed: Vec<&str> = text.lines().map(str::trim_end).collect();
        assert!(occurs(output, &printed), "{}: {command}\nprints\n{text}", page.display());
    }
}

fn make_stand_ins(command: &str, folder: &Path) {
    let words: Vec<&str> = command.split_whitespace().collect();
    let searches_folders = matches!(words[..], [_, "val" | "test", ..]);
    for (index, &path) in words.iter().enumerate().skip(2) {
        if path.starts_with("examples/") || path.starts_with('-') || path.contains('=') || folder.join(path).is_file() {
            continue;
        }
        let recipe = match STAND_INS.iter().find(|(extension, _)| has_extension(path.as_ref(), &[extension])) {
            Some((_, recipe)) => recipe,
            None if words[index - 1] == ">" => "true",
            None if searches_folders && !path.contains(['.', '|', '>']) => FOLDER_STAND_IN,
            None => continue,
        };
        let (status, text) = shell(&format!("set -- {path}; mkdir -p $(dirname $1) && {recipe}"), folder);
        assert_eq!(status, Some(0), "no stand-in for {path}: {text}");
    }
}

/// The exit status, and standard output with standard error.
fn shell(command: &str, folder: &Path) -> (Option<i32>, String) {
    let script = format!("spirkit() {{ \"$0\" \"$@\"; }}; exec 2>&1; {command}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_spirkit")]).current_dir(folder);
    shell.env("HOME", folder).env_remove("XDG_CACHE_HOME").env_remove("CLICOLOR_FORCE");
    if let Some(peers) = std::env::var_os("SPIRKIT_PEERS") {
        shell.env("LD_LIBRARY_PATH", Path::new(&peers).join("lib"));
    }
    let output = shell.output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
}

fn occurs(shown: &[String], printed: &[&str]) -> bool {
    (0..=printed.len()).any(|from| begins(shown, &printed[from..]))
}

fn begins(shown: &[String], printed: &[&str]) -> bool {
    match (shown, printed) {
        ([gap, rest @ ..], _) if gap.trim() == "..." => occurs(rest, printed),
        ([line, rest @ ..], [first, others @ ..]) if line == first || line.contains(" ms") => begins(rest, others),
        _ => shown.iter().all(String::is_empty),
    }
}
