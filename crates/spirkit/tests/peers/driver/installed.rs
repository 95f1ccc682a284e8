//! The release archive and the wheel, each installed away from the repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::checking::overrun;
use super::{IN_PROGRAM, Ran, SPIRKIT, as_program};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Fails unless each file of a wheel is in its `RECORD`, with the right hash and size.
const VERIFY_RECORD: &str = "
import base64, csv, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
*names, record = wheel.namelist()
digest = lambda name: base64.urlsafe_b64encode(hashlib.sha256(wheel.read(name)).digest()).decode().rstrip('=')
rows = [[name, 'sha256=' + digest(name), str(len(wheel.read(name)))] for name in names] + [[record, '', '']]
assert list(csv.reader(wheel.read(record).decode().splitlines())) == rows";

/// An empty folder, which is also the home of what runs in it.
struct Machine {
    folder: tempfile::TempDir,
    /// A Vulkan program with an access out of bounds.
    program: [String; 4],
}

impl Machine {
    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&self, program: impl AsRef<Path>, args: &[&str]) -> Ran {
        let mut command = Command::new(program.as_ref());
        command
            .args(args)
            .current_dir(self.folder.path())
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env(IN_PROGRAM, "1");
        Ran::of(&mut command)
    }

    /// The same, with the Vulkan program's command line after the arguments.
    fn run_program(&self, launcher: impl AsRef<Path>, args: &[&str]) -> Ran {
        self.run(launcher, &[args, &self.program.each_ref().map(String::as_str)].concat())
    }

    fn runs_checks_and_execs(&self, spirkit: &Path) {
        let [saxpy, race] = ["saxpy", "race"].map(|name| format!("prefix/share/doc/spirkit/examples/{name}.wgsl"));
        self.run(spirkit, &["run", &saxpy, "--in=a=2", "--in=x=[1,2]", "--in=y=[5,5]"]).expect(0, &["[7.0, 9.0]"]);
        self.run(spirkit, &["check", &race]).expect(1, &["error[data-race]"]);
        self.run_program(spirkit, &["exec", "--check", "--"]).expect(1, &["error[out-of-bounds]"]);
    }

    fn tries_the_archive(&self, archive: &str) {
        fs::create_dir(self.path("prefix")).unwrap();
        self.run("tar", &["-xzf", archive, "-C", "prefix", "--strip-components=1"]).expect(0, &[]);
        self.runs_checks_and_execs(&self.path("prefix/bin/spirkit"));
        self.run_program("env", &["VK_DRIVER_FILES=prefix/lib/spirkit/spirkit_icd.json", "SPIRKIT_CHECK=1"])
            .expect(1, &["error[out-of-bounds]"]);

        let complete = ". prefix/share/bash-completion/completions/spirkit
            COMP_WORDS=(spirkit run $0 $1) COMP_CWORD=3; _spirkit spirkit $1 $0; echo ${COMPREPLY[@]}";
        self.run("bash", &["-c", complete, "FILE", "--subg"]).expect(0, &["--subgroup-size"]);
        self.run("bash", &["-c", complete, "--device", "i"]).expect(0, &["interp"]);
        self.run("cat", &["prefix/share/man/man1/spirkit.1"])
            .expect(0, &[".TH SPIRKIT 1", "SPIRKIT CHECK", "EXIT STATUS"]);
        self.run("cat", &["prefix/share/doc/spirkit/THIRD-PARTY-NOTICES"]).expect(0, &["\nnaga ", "The Khronos Group"]);
    }

    fn tries_the_wheel(&self, wheel: &str) {
        self.run("python3", &["-c", VERIFY_RECORD, wheel]).expect(0, &[]);
        self.run("python3", &["-m", "venv", "--without-pip", "venv"]).expect(0, &[]);
        let python = self.path("venv/bin/python");
        self.run("python3", &["-m", "pip", "--python", "venv/bin/python", "install", "--no-index", wheel])
            .expect(0, &[]);
        self.runs_checks_and_execs(&self.path("venv/bin/spirkit"));
        self.run(&python, &["-m", "spirkit", "--version"]).expect(0, &[env!("CARGO_PKG_VERSION")]);

        let script =
            "import os, sys, spirkit; spirkit.use_driver(check=True, timeout=60); os.execv(sys.argv[1], sys.argv[1:])";
        self.run_program(&python, &["-c", script]).expect(1, &["error[out-of-bounds]"]);
    }
}

#[test]
fn the_archive_and_the_wheel_work() {
    let machine = Machine { program: as_program(overrun), folder: tempfile::tempdir().unwrap() };
    let mut xtask = Command::new(env!("CARGO"));
    let made = Ran::of(xtask.args(["xtask", "dist", SPIRKIT]).arg(machine.path("dist")).current_dir(ROOT));
    let file = |extension| made.expect(0, &[extension]).said.lines().find(|line| line.ends_with(extension)).unwrap();
    machine.tries_the_archive(file(".tar.gz"));
    machine.tries_the_wheel(file(".whl"));
}

/// The manifests under a folder, which Cargo looks for everywhere in a repository but in hidden folders and links.
fn manifests(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let found = entries.flat_map(|entry| match &*entry.file_name().to_string_lossy() {
        "Cargo.toml" => vec![entry.path()],
        name if name != "target" && !name.starts_with('.') && entry.file_type().unwrap().is_dir() => {
            manifests(&entry.path())
        }
        _ => Vec::new(),
    });
    found.collect()
}

/// Otherwise `cargo install --git` would ask for a package's name.
#[test]
fn only_one_package_has_a_program() {
    let has_program = |manifest: &PathBuf| {
        let text = fs::read_to_string(manifest).unwrap();
        let is_implied = ["src/main.rs", "src/bin"].iter().any(|path| manifest.with_file_name(path).exists());
        text.contains("[[bin]]") || is_implied && !text.contains("autobins = false")
    };
    let programs: Vec<_> = manifests(ROOT.as_ref()).into_iter().filter(has_program).collect();
    assert_eq!(programs, [Path::new(ROOT).join("crates/spirkit/Cargo.toml")]);
}
