//! Files as people save them give the clean file's result or a message that names the cause, and what is written is
//! safe to open. The files are made here, since their very bytes matter.

mod arrays;
#[cfg(unix)]
mod builds;
mod names;
#[cfg(target_os = "linux")]
mod outputs;
mod pictures;
mod shaders;
mod sheets;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// It changes nothing, so that what is saved is what was read.
const HOLDER: &str = "
    struct Body { id: u32, mass: f32, at: vec2f }
    @group(0) @binding(0) var<storage> floats: array<f32>;
    @group(0) @binding(1) var<storage> counts: array<u32>;
    @group(0) @binding(2) var<storage> pairs: array<vec2f>;
    @group(0) @binding(3) var<storage> colours: array<vec4f>;
    @group(0) @binding(4) var<storage> bodies: array<Body>;
    @group(0) @binding(5) var<storage> body: Body;
    @group(0) @binding(6) var photo: texture_storage_2d<rgba8unorm, read>;
    @group(0) @binding(7) var levels: texture_storage_2d<rgba8uint, read>;
    @group(0) @binding(8) var heights: texture_storage_2d<r32float, read>;
    @group(0) @binding(9) var glow: texture_storage_2d<rgba16float, read>;
    @group(0) @binding(10) var<storage> turns: array<mat2x3f>;
    @group(0) @binding(11) var<storage> steps: array<i32>;
    @compute @workgroup_size(1) fn main() {}";

/// A folder to run the command in.
struct Desk(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, bytes)).unwrap();
        self
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
        command.args(arguments).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.command(arguments.split(' ')))
    }
}

fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { status: output.status.code(), out, err }
}

/// What must come of reading a file.
#[derive(Clone, Copy)]
enum Expect {
    /// This JSON, and no message.
    Read(&'static str),
    /// This JSON, and a warning that says this.
    Warned(&'static str, &'static str),
    /// Status 1, and an error that names the file and says this.
    Refused(&'static str),
}

/// Gives a file to one of the variables of [`HOLDER`].
#[track_caller]
fn check(target: &str, name: &str, bytes: impl AsRef<[u8]>, expect: Expect) {
    let desk = Desk::new().with("holder.wgsl", HOLDER).with(name, &bytes);
    let [input, output] = [format!("{target}=@{name}"), format!("{target}=read.json")];
    let ran = finish(&mut desk.command(["run", "holder.wgsl", "-q", "--in", &input, "--out", &output]));
    let (status, json, message) = match expect {
        Expect::Read(json) => (0, Some(json), None),
        Expect::Warned(json, message) => (0, Some(json), Some(message)),
        Expect::Refused(message) => (1, None, Some(message)),
    };
    let context = format!("{}\n{ran:?}", bytes.as_ref().escape_ascii());
    assert_eq!(ran.status, Some(status), "{context}");
    assert_eq!(fs::read_to_string(desk.path("read.json")).ok().as_deref().map(str::trim_end), json, "{context}");
    assert!(message.map_or(ran.err.is_empty(), |it| ran.err.contains(it) && ran.err.contains(name)), "{context}");
}

/// The ways in which editors save one text.
fn as_saved(text: &str) -> [Vec<u8>; 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let windows_1252 = text.chars().map(|c| u8::try_from(c).unwrap()).collect();
    let old_mac = text.replace('\n', "\r").into();
    [text.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.clone().into(), windows_1252, old_mac]
}

fn without_byte_order_mark(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
