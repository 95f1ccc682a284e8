//! Source languages to SPIR-V.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use spirkit_report::locate::{InputBody, Origin};
use spirkit_source::{Compiled, Language, Options, Source};
use spirkit_spirv::{Diagnostic, binary};
use spirkit_text::{AssembleOptions, Assembled};

use crate::module::UNNAMED;
use crate::{Error, Module, Stage, TargetEnv};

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

    /// What the source's compiler warned of, or how pasted text was mended. Needs the feature `compile`.
    pub fn warnings(&self) -> Vec<crate::Diagnostic> {
        self.locator().reports(self.warnings.clone()).into_iter().map(crate::Diagnostic::new).collect()
    }

    /// The files that a compiled source was made from, its includes among them: what a build script should watch.
    /// Needs the feature `compile`.
    pub fn files(&self) -> Vec<PathBuf> {
        self.files.clone()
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
    debug_info: bool,
    pub(crate) options: Options,
    pub(crate) assembly: AssembleOptions,
    /// Whether instructions that the grammar lacks are kept rather than refused.
    pub(crate) keep_unknown: bool,
}

/// What a file held.
enum Content {
    Binary(Vec<u32>),
    Assembled(Assembled),
    /// With the files that it was made from.
    Compiled(Box<spirkit_spirv::Module>, Vec<PathBuf>),
}

/// A file, with what it held and what there is to say of that, or with why it was refused.
struct Loaded {
    origin: Origin,
    content: Result<Content, Vec<Diagnostic>>,
    warnings: Vec<Diagnostic>,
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

    /// Adds an argument for the installed compiler of GLSL, HLSL or Slang.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.options.flags.push(flag.into());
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

    /// Sets what to compile for. By default it is Vulkan 1.1, or a later one for a source that needs it.
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        self.assembly.target_env = Some(env.rules());
        self.options.target_env = Some(env.rules());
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
        self.module(self.load(source.as_ref().to_vec()))
    }

    /// Compiles a file, under its own name.
    ///
    /// # Errors
    ///
    /// Those of [`Module::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Module, Error> {
        self.clone().name(path.as_ref()).compile(read_file(path.as_ref())?)
    }

    /// As [`Self::compile`], with no copy of a large file.
    #[cfg(feature = "cli")]
    pub(crate) fn compile_owned(&self, bytes: Vec<u8>) -> Result<Module, Error> {
        self.module(self.load(bytes))
    }

    /// What `spirv-as` would write, which need not make a module. Any other input gives one.
    #[cfg(feature = "cli")]
    pub(crate) fn assemble_or_compile(&self, bytes: Vec<u8>) -> Result<Product, Error> {
        match self.load(bytes) {
            Loaded { content: Ok(Content::Assembled(assembled)), warnings, .. } => {
                Ok(Product::Words(assembled.into_words(), warnings))
            }
            loaded => self.module(loaded).map(Product::Module),
        }
    }

    fn module(&self, Loaded { origin, content, warnings }: Loaded) -> Result<Module, Error> {
        use spirkit_spirv::Module as Spirv;
        let from_words = if self.keep_unknown { Spirv::from_words_keeping_unknown } else { Spirv::from_words };
        let mut files = Vec::new();
        let spirv = content.and_then(|content| {
            let spirv = match content {
                Content::Binary(words) => from_words(words),
                Content::Assembled(assembled) if self.keep_unknown => from_words(assembled.into_words()),
                Content::Assembled(assembled) => assembled.into_module(),
                Content::Compiled(module, sources) => {
                    files = sources;
                    Ok(*module)
                }
            };
            spirv.map_err(|error| vec![error])
        });
        let mut module = Module { warnings, files, ..Module::new(origin, spirv)? };
        if matches!(module.origin.body, InputBody::Source(_)) && !self.debug_info {
            module.binary = Module::from_words(spirkit_source::without_source(&module.spirv))?.binary;
        }
        Ok(module)
    }

    /// Tells the forms apart by content.
    fn load(&self, bytes: Vec<u8>) -> Loaded {
        let content = if bytes.trim_ascii().is_empty() {
            Err(vec![Diagnostic::error("the input is empty")])
        } else if binary::is_binary(&bytes) {
            binary::words_from_bytes(&bytes).map(Content::Binary).map_err(|error| vec![error])
        } else if spirkit_source::is_dxbc(&bytes) {
            spirkit_source::compile_dxbc(&bytes).map(|module| Content::Compiled(Box::new(module), Vec::new()))
        } else {
            return self.load_text(spirkit_text::decode(bytes));
        };
        Loaded { origin: self.origin(InputBody::Binary), content, warnings: Vec::new() }
    }

    /// No source is also SPIR-V, so the cheap way to tell the two apart is to try SPIR-V first.
    fn load_text(&self, text: Vec<u8>) -> Loaded {
        let read = spirkit_text::read(&text, &self.assembly);
        let is_clean_spirv = read.as_ref().is_ok_and(|read| read.note.is_none());
        let mut warnings = Vec::new();
        if !is_clean_spirv && let Some((language, text)) = self.as_source(&text) {
            let compiled =
                spirkit_source::compile_with_warnings(&Source::new(self.path(), &text), language, &self.options);
            let content = compiled.map(|Compiled { module, warnings: said, files }| {
                warnings = said;
                Content::Compiled(Box::new(module), files)
            });
            return Loaded { origin: self.origin(InputBody::Source(text.into_bytes())), content, warnings };
        }
        let content = read.map_err(|error| vec![with_other_kinds(error, &text)]).map(|read| {
            warnings.extend(read.note);
            Content::Assembled(read.assembled)
        });
        Loaded { origin: self.origin(InputBody::Text(text)), content, warnings }
    }

    fn origin(&self, body: InputBody) -> Origin {
        Origin { name: self.path().to_string_lossy().into_owned(), body }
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

/// What [`Compiler::assemble_or_compile`] made.
#[cfg(feature = "cli")]
pub(crate) enum Product {
    /// With a note if they were pasted.
    Words(Vec<u32>, Vec<Diagnostic>),
    Module(Module),
}

/// Helps with text that was read as assembly only because nothing else suited it.
fn with_other_kinds(error: Diagnostic, text: &[u8]) -> Diagnostic {
    let has = |word: &[u8]| text.windows(word.len()).any(|window| window == word);
    match error.help {
        _ if text.trim_ascii_start().starts_with(b"#!amber") => error.with_help("run a script with `spirkit test`"),
        None if !has(b"Op") && !has(b"Capability") => {
            error.with_help("if this is a shader's source, end its name in .wgsl, .comp, .hlsl or .slang")
        }
        _ => error,
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    spirkit_spirv::input::read_file(path).map_err(|why| Error::io(path, why))
}
