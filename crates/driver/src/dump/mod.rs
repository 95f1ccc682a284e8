//! Saves a dispatch or a draw as a folder with an AmberScript, which `spirkit test` replays.
//!
//! All but the expected results is written before the command runs, so one that hangs or crashes is there too.

mod bindings;
mod draw;
mod resource;
mod script;
mod uses;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::object::Object;
use crate::output::{self, Notice};
use crate::pipeline::Pipeline;
use script::Refusal;
pub use script::Script;

const SCRIPT_NAME: &str = "replay.amber";

/// A saved command that is yet to run.
pub struct Dump {
    folder: PathBuf,
    script: Script,
}

impl Dump {
    /// Says why, if it cannot.
    pub fn begin(root: &Path, pipeline: &Object<Pipeline>, script: Result<Script, Refusal>) -> Option<Self> {
        let (name, call) = (pipeline.name(), pipeline.call());
        let save = || {
            let script = script.map_err(io::Error::other)?;
            let folder = new_folder(root, &name)?;
            for (name, stage) in script::shader_names(pipeline).iter().zip(&pipeline.stages) {
                fs::write(folder.join(format!("{name}.spv")), stage.code.module.to_bytes())?;
            }
            for resource in &script.resources {
                fs::write(folder.join(format!("{}.bin", resource.name)), resource.bytes())?;
            }
            fs::write(folder.join(SCRIPT_NAME), &script.text)?;
            output::emit(Notice::Dumped(call));
            Ok(Self { folder, script })
        };
        let saved: io::Result<Self> = save();
        saved.map_err(|why| output::refuse(format_args!("a {call} of `{name}` cannot be saved: {why}"))).ok()
    }

    /// Adds the expectation that a replay changes what the command has changed, in the same way.
    pub fn finish(self) {
        let save = || {
            let mut text = String::new();
            for resource in &self.script.resources {
                let (before, after) = (fs::read(self.folder.join(format!("{}.bin", resource.name)))?, resource.bytes());
                if before != after {
                    fs::write(self.folder.join(format!("{}_after.bin", resource.name)), after)?;
                    text += &resource.declaration("_after");
                    text += &format!("EXPECT {0} EQ_BUFFER {0}_after\n", resource.name);
                }
            }
            File::options().append(true).open(self.folder.join(SCRIPT_NAME))?.write_all(text.as_bytes())
        };
        if let Err(why) = save() {
            output::refuse(format_args!("cannot write to {}: {why}", self.folder.display()));
        }
    }
}

/// Nothing that is there is replaced, whether an earlier run or another process made it.
fn new_folder(root: &Path, pipeline: &str) -> io::Result<PathBuf> {
    let plain: String =
        pipeline.chars().take(80).map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
    fs::create_dir_all(root)?;
    let mut number = fs::read_dir(root)?.count();
    loop {
        number += 1;
        let folder = root.join(format!("{number:04}-{plain}"));
        match fs::create_dir(&folder) {
            Err(why) if why.kind() == ErrorKind::AlreadyExists => {}
            made => return made.map(|()| folder),
        }
    }
}
