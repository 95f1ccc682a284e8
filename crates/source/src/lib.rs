//! WGSL, GLSL, HLSL, Slang and DXBC to SPIR-V, through their own compilers.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! WGSL is built in; the others run an installed program. Every module keeps its source's lines and text.
//!
//! ```
//! use spirkit_source::{Language, Options, Source, compile};
//!
//! let source = Source::new("idle.wgsl", "@compute @workgroup_size(64) fn main() {}");
//! assert_eq!(source.language(), Some(Language::Wgsl));
//! let module = compile(&source, Language::Wgsl, &Options::default()).map_err(|mut all| all.remove(0))?;
//! assert!(module.instructions().any(|inst| inst.op() == spirkit_spirv::Op::EntryPoint));
//! # Ok::<(), spirkit_spirv::Diagnostic>(())
//! ```

mod debug_info;
mod detect;
mod glsl;
mod hlsl;
mod includes;
mod messages;
mod registers;
mod scopes;
mod scratch;
mod slangc;
mod stage;
mod temp_folder;
mod text;
mod tokens;
mod tool;
mod wgsl;

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use spirkit_spirv::{Diagnostic, Module, Span, TargetEnv};

pub use debug_info::without_source;
pub use scopes::Scopes;
use scratch::Scratch;
pub use spirkit_spirv::UNSUPPORTED;
pub use stage::Stage;
pub use temp_folder::TempFolder;
pub use text::{check_text, decode};
use tool::Tool;

/// The code of the diagnostic which says that no compiler for a language is installed.
pub const MISSING_COMPILER: &str = "missing-compiler";

/// The code of the diagnostic which says that [`Options::defines`] do not suit the overrides of WGSL.
pub const BAD_OVERRIDE: &str = "bad-override";

/// The code of the error for an override of WGSL that has no default, and was given no value.
pub const UNSET_OVERRIDE: &str = "unset-override";

/// Under [`Options::debug_variables`], it ends the name of a variable that stands for a pointer of WGSL. The variable
/// is set once, from a load through that pointer which is no part of the source.
pub const POINTEE_SUFFIX: &str = "_pointee_";

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    Wgsl,
    Glsl,
    Hlsl,
    Slang,
}

/// A shader's text, which may be a part of a larger file.
#[derive(Clone, Debug)]
pub struct Source<'a> {
    path: &'a Path,
    file: &'a str,
    part: Range<usize>,
}

impl<'a> Source<'a> {
    /// `path` is what messages call the text, and where its includes are looked for first. It is not read.
    pub fn new(path: &'a (impl AsRef<Path> + ?Sized), text: &'a str) -> Self {
        Self { path: path.as_ref(), file: text, part: 0..text.len() }
    }

    /// Compiles only these whole lines. Line numbers and spans stay those of the file.
    #[must_use]
    pub fn within(self, lines: Span) -> Self {
        Self { part: lines.range(), ..self }
    }

    /// The language that the content shows, or failing that the extension. `None` for SPIR-V as text.
    pub fn language(&self) -> Option<Language> {
        detect::language(self)
    }

    fn text(&self) -> &'a str {
        self.file.get(self.part.clone()).unwrap_or_default()
    }

    fn lines_before(&self) -> usize {
        self.file.bytes().take(self.part.start).filter(|&byte| byte == b'\n').count()
    }

    /// The span in the file of a range of [`Self::text`].
    fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.part.start + range.start, self.part.start + range.end)
    }
}

/// What the compilers are told.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Macros, as `NAME` or `NAME=VALUE`. In WGSL they set `override` constants, by name or `@id`.
    pub defines: Vec<String>,
    /// Where includes are looked for, after the source's own folder.
    pub include_dirs: Vec<PathBuf>,
    /// Further arguments for an installed compiler.
    pub flags: Vec<OsString>,
    /// The stage of GLSL and HLSL; by default, what the extension or the content shows.
    pub stage: Option<Stage>,
    /// The function of HLSL or Slang to compile; by default, the one that is marked as an entry point.
    pub entry: Option<String>,
    /// By default Vulkan 1.1, or a later one for a source that needs it.
    pub target_env: Option<TargetEnv>,
    /// Leaves out WGSL's zeroing of workgroup memory and its guards on division and shifts, so that the checker
    /// finds the code that leans on them.
    pub unguarded_wgsl: bool,
    /// Makes HLSL's `half` and `min16` types 16 bits wide.
    pub native_16_bit_hlsl: bool,
    /// Has the module say as much of the source's variables and statements as its compiler can, for a debugger.
    pub debug_variables: bool,
}

impl Options {
    /// `-D` and `-I`, which every installed compiler spells alike, and the user's own flags.
    fn user_arguments(&self, source: &Source<'_>) -> Vec<OsString> {
        let own_dir = source.path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let dirs = [own_dir].into_iter().chain(self.include_dirs.iter().map(PathBuf::as_path));
        let includes = dirs.map(|dir| OsString::from_iter(["-I".as_ref(), dir.as_os_str()]));
        let defines = self.defines.iter().filter(|it| !it.is_empty()).map(|define| format!("-D{define}").into());
        includes.chain(defines).chain(self.flags.iter().cloned()).collect()
    }

    /// Whether to ask an installed compiler for `NonSemantic.Shader.DebugInfo`. Its lines are constants, which cannot be
    /// moved to where a part of a file starts.
    fn wants_debug_info(&self, source: &Source<'_>) -> bool {
        self.debug_variables && source.part.start == 0
    }

    fn target_env_for(&self, stage: Stage) -> TargetEnv {
        self.target_env.or(TargetEnv::vulkan_for(stage.default_version())).unwrap_or_default()
    }
}

/// A module, and what its compiler had to say.
#[derive(Debug)]
pub struct Compiled {
    pub module: Module,
    pub warnings: Vec<Diagnostic>,
    /// The source, and all that it includes.
    pub files: Vec<PathBuf>,
}

/// Compiles a shader. There is at least one error on failure, and each points into the source where it can.
pub fn compile(source: &Source<'_>, language: Language, options: &Options) -> Result<Module, Vec<Diagnostic>> {
    compile_with_warnings(source, language, options).map(|compiled| compiled.module)
}

/// As [`compile`].
pub fn compile_with_warnings(
    source: &Source<'_>,
    language: Language,
    options: &Options,
) -> Result<Compiled, Vec<Diagnostic>> {
    check_text(source.text()).map_err(|error| vec![error])?;
    let with = |options: &Options| match language {
        Language::Wgsl => wgsl::compile(source, options)
            .map(|module| Compiled { module, warnings: Vec::new(), files: Vec::new() })
            .map_err(|it| vec![it]),
        Language::Glsl => glsl::compile(source, options),
        Language::Hlsl | Language::Slang => hlsl::compile(source, language, options),
    };
    let compiled = match with(options) {
        // A compiler may fail only at describing the variables, and its messages are best without that.
        Err(_) if options.debug_variables => with(&Options { debug_variables: false, ..options.clone() }),
        compiled => compiled,
    };
    let Compiled { module, warnings, mut files } =
        compiled.map_err(|all| all.into_iter().map(|it| text::point_out_lookalike(it, source)).collect::<Vec<_>>())?;
    if let Some(env) = options.target_env.filter(|env| module.version() > env.spirv_version()) {
        let message = format!("the compiler writes SPIR-V {}, which is too new for {}", module.version(), env.name());
        return Err(vec![Diagnostic::error(message)]);
    }
    let module = Module::from_words(debug_info::point_at(source, &module)).map_err(|error| vec![error])?;
    files.extend(debug_info::named_files(&module));
    files.sort();
    files.dedup();
    Ok(Compiled { module, warnings, files })
}

/// Whether `bytes` are a Direct3D shader container.
pub fn is_dxbc(bytes: &[u8]) -> bool {
    bytes.starts_with(b"DXBC")
}

/// Translates Direct3D bytecode (shader models 4 and 5) with the installed `vkd3d-compiler`.
pub fn compile_dxbc(bytes: &[u8]) -> Result<Module, Vec<Diagnostic>> {
    let scratch = Scratch::holding(bytes, "dxbc")?;
    let arguments = ["-o".into(), scratch.output().into(), scratch.input().into()];
    scratch
        .run(Tool::Vkd3d, &arguments, &Source::new("", ""))
        .unwrap_or_else(|| Err(vec![tool::missing("DXBC", &[Tool::Vkd3d])]))
        .map(|compiled| compiled.module)
}
