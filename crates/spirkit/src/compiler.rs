//! Source languages to SPIR-V.

use std::path::{Path, PathBuf};

use spirkit_report::locate::{Form, Origin};
use spirkit_source::{Language, Options, Source};
use spirkit_spirv::{binary, limits};

use crate::module::UNNAMED;
use crate::{Assembler, Error, Module, Stage, TargetEnv};

impl Module {
    /// Compiles WGSL, GLSL, HLSL, Slang or DXBC, told apart by content; SPIR-V is [read](Self::read) as it is.
    /// [`Compiler`] has options. Needs the feature `compile`.
    ///
    /// WGSL is built in. Each other language starts its own installed compiler, which reads the files that the
    /// source includes.
    ///
    /// # Errors
    ///
    /// [`Malformed`](crate::ErrorKind::Malformed) with the compiler's messages, or
    /// [`MissingCompiler`](crate::ErrorKind::MissingCompiler).
    ///
    /// ```
    /// let module = spirkit::Module::compile("@compute @workgroup_size(64) fn main() {}")?;
    /// assert!(module.disassemble().contains("LocalSize 64 1 1"));
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn compile(source: impl AsRef<[u8]>) -> Result<Self, Error> {
        Compiler::new().compile(source)
    }

    /// [Compiles](Self::compile) or reads a file, whose name diagnostics then give. Needs the feature `compile`.
    ///
    /// # Errors
    ///
    /// Those of [`compile`](Self::compile), and [`Io`](crate::ErrorKind::Io).
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Compiler::new().open(path)
    }
}

/// [`Module::compile`] with options. Needs the feature `compile`.
///
/// ```
/// let source = "override size: u32; @compute @workgroup_size(size) fn main() {}";
/// let module = spirkit::Compiler::new().name("idle.wgsl").define("size", 32).compile(source)?;
/// assert!(module.disassemble().contains("LocalSize 32 1 1"));
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    name: Option<PathBuf>,
    target_env: Option<TargetEnv>,
    debug_info: bool,
    options: Options,
}

impl Compiler {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what diagnostics call the source; `shader` by default. Includes are looked for in its folder first, and
    /// its extension settles a language or a stage that the content leaves open.
    pub fn name(mut self, name: impl Into<PathBuf>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Defines a macro, or sets an `override` of WGSL by its name or its `@id`.
    pub fn define(mut self, name: &str, value: impl ToString) -> Self {
        self.options.defines.push(format!("{name}={}", value.to_string()));
        self
    }

    /// Adds a folder in which includes are looked for.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.include_dirs.push(folder.into());
        self
    }

    /// Sets the stage of GLSL or HLSL. By default the name or the content shows it.
    pub fn stage(mut self, stage: Stage) -> Self {
        self.options.stage = stage.extension().parse().ok();
        self
    }

    /// Chooses the function of HLSL or Slang to compile. By default it is the one that is marked as an entry point.
    pub fn entry(mut self, name: impl Into<String>) -> Self {
        self.options.entry = Some(name.into());
        self
    }

    /// Sets what to compile for. By default it is Vulkan 1.1, or 1.2 for a stage that needs it.
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        (self.target_env, self.options.target_env) = (Some(env), Some(env.rules()));
        self
    }

    /// Chooses whether to leave out WGSL's zeroing of workgroup memory and its guards on division and shifts, so that
    /// the checker finds the code that leans on them. By default they stay.
    pub fn unguarded_wgsl(mut self, unguarded: bool) -> Self {
        self.options.unguarded_wgsl = unguarded;
        self
    }

    /// Chooses whether the module's [words](Module::words) hold the source's text, path and line numbers. By default
    /// they do not. Diagnostics show the source's lines either way.
    pub fn debug_info(mut self, keep: bool) -> Self {
        self.debug_info = keep;
        self
    }

    /// Compiles `source`, which may be anything that [`Module::compile`] takes.
    ///
    /// # Errors
    ///
    /// Those of [`Module::compile`].
    pub fn compile(&self, source: impl AsRef<[u8]>) -> Result<Module, Error> {
        let (bytes, name) = (source.as_ref(), self.path().to_string_lossy().into_owned());
        if spirkit_source::is_dxbc(bytes) {
            return Module::new(Origin { name, form: Form::Binary }, spirkit_source::compile_dxbc(bytes));
        }
        let Some((language, text)) = self.as_source(bytes) else {
            let assembler = Assembler::new().name(name);
            return match self.target_env {
                Some(env) => assembler.target_env(env).assemble(bytes),
                None => assembler.assemble(bytes),
            };
        };
        let compiled = spirkit_source::compile(&Source::new(self.path(), &text), language, &self.options);
        let mut module = Module::new(Origin { name, form: Form::Source(text.into_bytes()) }, compiled)?;
        if !self.debug_info {
            module.binary = Module::from_words(spirkit_source::without_source(&module.spirv))?.binary;
        }
        Ok(module)
    }

    /// Compiles a file, under its own name.
    ///
    /// # Errors
    ///
    /// Those of [`Module::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Module, Error> {
        self.clone().name(path.as_ref()).compile(read_file(path.as_ref())?)
    }

    /// The language and the text of `bytes`, unless they are SPIR-V.
    pub(crate) fn as_source(&self, bytes: &[u8]) -> Option<(Language, String)> {
        if binary::is_binary(bytes) {
            return None;
        }
        let text = spirkit_source::decode(bytes);
        Some((Source::new(self.path(), &text).language()?, text))
    }

    fn path(&self) -> &Path {
        self.name.as_deref().unwrap_or(Path::new(UNNAMED))
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    spirkit_source::read_file(path, limits::MAX_INPUT_BYTES as u64).map_err(|why| Error::io(path, why))
}
