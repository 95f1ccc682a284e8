//! The private copy of a source that an installed compiler is given.

use std::path::PathBuf;
use std::{fs, io};

use spirkit_spirv::Diagnostic;

use crate::TempFolder;

/// The stem of the copy, by which it is known in messages and in debug information.
pub const INPUT_STEM: &str = "spirkit-input";

/// Compilers look for an include beside the copy first. It lies below so many empty folders, so that a path such as
/// `../common.glsl` finds nothing there and goes on to the source's own folder.
const NESTING: usize = 32;

/// Whether a compiler means the copy by this path.
pub fn is_input(path: &str) -> bool {
    path.rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with(INPUT_STEM))
}

/// A temporary folder for a compiler's input and output.
pub struct Scratch {
    dir: TempFolder,
    extension: &'static str,
}

impl Scratch {
    pub fn holding(input: &[u8], extension: &'static str) -> Result<Self, Vec<Diagnostic>> {
        let create = || -> io::Result<Self> {
            let scratch = Self { dir: TempFolder::new()?, extension };
            fs::create_dir_all(scratch.input().with_file_name(""))?;
            fs::write(scratch.input(), input)?;
            Ok(scratch)
        };
        create().map_err(|error| vec![Diagnostic::error(format!("cannot write a temporary file: {error}"))])
    }

    pub fn input(&self) -> PathBuf {
        self.dir.path().join("_/".repeat(NESTING)).join(INPUT_STEM).with_extension(self.extension)
    }

    /// For slangc, whose debug information leaves out a header that holds no code.
    pub fn depfile(&self) -> PathBuf {
        self.dir.path().join("output.d")
    }

    /// The files that [`Self::depfile`] lists after its target, if it was written, but for the copy.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        let rule = fs::read_to_string(self.depfile()).unwrap_or_default().replace("\\ ", "\0");
        let unescaped = |word: &str| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$");
        rule.split_whitespace().skip(1).filter(|word| !is_input(word)).map(|word| unescaped(word).into()).collect()
    }

    pub fn output(&self) -> PathBuf {
        self.dir.path().join("output.spv")
    }
}
