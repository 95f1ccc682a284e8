//! The docs and the examples are true, as far as Rust alone can show.

#![cfg(unix)]

use std::fs;
use std::process::Command;

use crate::shown;

/// These words show that a command needs a compiler or a Vulkan driver, so the tests with peers run it.
const NEED_PEERS: &[&str] = &["--device vulkan", "--compare vulkan", "--verify", ".comp", ".glsl", ".hlsl", ".slang"];

#[test]
fn pages() {
    shown::check_pages(NEED_PEERS);
}

#[test]
fn examples() {
    shown::check_examples(NEED_PEERS);
}

#[test]
fn the_picture_is_what_its_shader_draws() {
    let folder = tempfile::tempdir().unwrap();
    let (examples, drawn) = (shown::root().join("examples"), folder.path().join("julia.png"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    command.args("run julia.wgsl --groups 20,15 --in c=-0.79,0.15 --quiet".split(' ')).current_dir(&examples);
    assert!(command.arg(format!("--out=picture={}", drawn.display())).output().unwrap().status.success());
    let [drawn, shown] =
        [drawn, examples.join("julia.png")].map(|path| spirkit_data::read_rgba8(&fs::read(path).unwrap()).unwrap());
    assert!(drawn == shown, "examples/julia.png is out of date");
}

/// Each flag of these commands is on the pages that describe them.
#[test]
fn every_flag_is_described() {
    let pages =
        ["running", "checking", "testing-shaders", "sources"].map(|name| shown::root().join(format!("docs/{name}.md")));
    let text = pages.map(|page| fs::read_to_string(page).unwrap()).concat();
    for subcommand in ["run", "check", "test"] {
        let help = Command::new(env!("CARGO_BIN_EXE_spirkit")).args([subcommand, "-h"]).output().unwrap().stdout;
        let help = String::from_utf8(help).unwrap();
        for flag in help.split([' ', ',', '`', '\n']).filter(|word| word.starts_with("--")) {
            assert!(
                ["--help", "--version"].contains(&flag) || text.contains(flag),
                "`{subcommand} {flag}` is not described"
            );
        }
    }
}
