//! Tests of the command. A test is a file under this folder with its commands in comments at the top:
//!
//! ```text
//! ; RUN: as % -o %tmp/a.spv
//! ; RUN: as % -o - | dis - --raw-id
//! ; FAIL: val %
//! ; USAGE: val % --target-env nothing
//! ```
//!
//! `RUN` expects exit status 0, `FAIL` 1 and `USAGE` 2, from the last command of a pipeline. A comment starts with
//! `;`, `//` or `#`. Commands run in the test's folder; `%` is its file, `%tmp` an empty folder, and single quotes
//! keep a word together. What they all print must equal the file's name plus `.out`, which `BLESS=1` rewrites.
//! Files with no commands are data.

#[cfg(target_os = "linux")]
mod limits;

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};

const DIRECTIVES: [(&str, i32); 3] = [("RUN:", 0), ("FAIL:", 1), ("USAGE:", 2)];

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli");
    let tests = files(&root).into_iter().filter_map(|path| {
        let commands = commands(&String::from_utf8_lossy(&fs::read(&path).unwrap()));
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        (!commands.is_empty()).then(|| Trial::test(name, move || check(&path, &commands)))
    });
    #[cfg(target_os = "linux")]
    let tests = tests.chain(limits::trials());
    libtest_mimic::run(&Arguments::from_args(), tests.collect()).exit_code()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Each command with the status that it must give.
fn commands(text: &str) -> Vec<(String, i32)> {
    let comments = text.lines().filter_map(|line| [";", "//", "#"].iter().find_map(|start| line.strip_prefix(start)));
    let command = |comment: &str| {
        DIRECTIVES.iter().find_map(|&(word, status)| Some((comment.trim().strip_prefix(word)?.trim().into(), status)))
    };
    comments.filter_map(command).collect()
}

fn words(command: &str) -> Vec<String> {
    let mut quoted = false;
    let is_gap = |c| {
        quoted ^= c == '\'';
        c == ' ' && !quoted
    };
    command.split(is_gap).filter(|word| !word.is_empty()).map(|word| word.replace('\'', "")).collect()
}

fn check(path: &Path, commands: &[(String, i32)]) -> Result<(), Failed> {
    let (name, scratch) = (path.file_name().unwrap().to_str().unwrap(), tempfile::tempdir()?);
    let scratch = scratch.path().to_str().unwrap();
    let mut transcript = String::new();
    for (command, expected) in commands {
        transcript += &format!("$ spirkit {command}\n");
        let (mut piped, mut status) = (Vec::new(), None);
        for stage in words(command).split(|word| word == "|") {
            let mut stdin = tempfile::tempfile()?;
            stdin.write_all(&piped)?;
            stdin.rewind()?;
            let output = Command::new(env!("CARGO_BIN_EXE_spirkit"))
                .args(stage.iter().map(|word| if word == "%" { name.into() } else { word.replace("%tmp", scratch) }))
                .current_dir(path.parent().unwrap())
                .env_remove("CLICOLOR_FORCE")
                .stdin(stdin)
                .output()?;
            transcript += &String::from_utf8_lossy(&output.stderr);
            (piped, status) = (output.stdout, output.status.code());
        }
        transcript += &String::from_utf8_lossy(&piped);
        if status != Some(*expected) {
            return Err(format!("{transcript}\nexit status {status:?}, expected {expected}").into());
        }
    }
    compare(&path.with_added_extension("out"), &without_times(&transcript.replace(scratch, "%tmp")))
}

/// JUnit XML says how long each test took.
fn without_times(transcript: &str) -> String {
    let is_numeral = |c: char| c.is_ascii_digit() || c == '.';
    transcript.split(" time=\"").map(|piece| piece.trim_start_matches(is_numeral)).collect::<Vec<_>>().join(" time=\"")
}

fn compare(path: &Path, actual: &str) -> Result<(), Failed> {
    if std::env::var_os("BLESS").is_some() {
        return Ok(fs::write(path, actual)?);
    }
    let expected = fs::read_to_string(path).unwrap_or_default();
    if expected == actual {
        return Ok(());
    }
    let same = expected.lines().zip(actual.lines()).take_while(|(a, b)| a == b).count();
    let rest = |text: &str| text.lines().skip(same).take(20).collect::<Vec<_>>().join("\n");
    let (expected, actual, path) = (rest(&expected), rest(actual), path.display());
    Err(format!("{path}:{}: expected\n{expected}\n\nbut got\n{actual}\n\n(BLESS=1 accepts it)", same + 1).into())
}
