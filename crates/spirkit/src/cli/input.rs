//! Reads FILE in any form, told apart by content.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirkit_source::Stage;
use spirkit_spirv::input::{read_file, read_stream};
use spirkit_spirv::{Diagnostic, Module, Severity, TargetEnv};

use super::locate::{InputBody, Locator, Origin};
use super::report::Report;
use super::{Failure, Outcome, output, report};
use crate::compiler::Product;
use crate::{Compiler, ErrorKind};

/// FILE, and the flags for compiling it.
#[derive(Clone, clap::Args)]
pub struct InputArgs {
    /// SPIR-V as a binary, assembly or a glslang listing; or WGSL, GLSL, HLSL, Slang or DXBC. `-` is standard input
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// Define a macro, or set a WGSL override
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "Source languages")]
    defines: Vec<String>,
    /// Look for includes here too
    #[arg(short = 'I', value_name = "DIR", help_heading = "Source languages")]
    include_dirs: Vec<PathBuf>,
    /// Pass this argument on to the compiler of GLSL, HLSL or Slang; repeatable
    #[arg(short = 'X', value_name = "ARGUMENT", allow_hyphen_values = true, help_heading = "Source languages")]
    compiler_flags: Vec<OsString>,
    /// What a source is compiled for, the version of assembly, and whose rules `val` applies: vulkan1.3, spv1.5 and so on
    #[arg(long, value_name = "ENV", value_parser = target_env_parser(), hide_possible_values = true)]
    pub target_env: Option<TargetEnv>,
    /// The stage of GLSL or HLSL [default: from the extension or the content]
    #[arg(long, help_heading = "Source languages")]
    stage: Option<Stage>,
    /// Leave out WGSL's zeroing of workgroup memory and its guards on division and shifts
    #[arg(long, help_heading = "Source languages")]
    pub unguarded_wgsl: bool,
}

/// What a command's own flags say about reading.
#[derive(Default)]
pub struct Reading {
    /// Whether assembly that states its version keeps it, whatever `--target-env` says.
    pub prefer_header_version: bool,
    /// The entry point that the module must have, which of HLSL is the function to compile.
    pub entry: Option<String>,
    /// Whether `%17` in assembly is id 17.
    pub preserve_numeric_ids: bool,
    /// Whether instructions that the grammar lacks are kept rather than refused.
    pub keep_unknown: bool,
    /// Whether the words of a compiled source keep its text, path and lines.
    pub debug_info: bool,
}

/// A module, and what is needed to show places in it.
pub struct Input {
    pub shader: crate::Module,
    pub module: Arc<Module>,
    pub origin: Arc<Origin>,
}

impl Input {
    /// Shows what its compiler had to say, and keeps outputs from replacing its includes.
    pub fn new(shader: crate::Module) -> Outcome<Self> {
        show_warnings(&shader.origin.name, shader.warnings.clone(), |warning| shader.locator().report(warning));
        shader.files().iter().try_for_each(|file| output::protect(file))?;
        Ok(Self { module: shader.spirv.clone(), origin: shader.origin.clone(), shader })
    }

    /// Turns diagnostics about this input into reports. Keep it for a batch: it indexes the text once.
    pub fn locator(&self) -> Locator<'_> {
        self.shader.locator()
    }

    /// The failure that shows these diagnostics.
    pub fn reject(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Failure {
        Failure::Rejected(self.locator().reports(diagnostics))
    }
}

fn show_warnings(file: &str, warnings: Vec<Diagnostic>, locate: impl Fn(Diagnostic) -> Report) {
    let report = |warning: Diagnostic| match warning.severity {
        Severity::Note => Diagnostic::note(format!("{file}: {}", warning.message)).into(),
        _ => locate(warning),
    };
    report::print(&warnings.into_iter().map(report).collect::<Vec<_>>());
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        let mut reports: Vec<Report> = error.diagnostics().iter().map(|it| it.0.clone()).collect();
        if !matches!(error.kind(), ErrorKind::Argument | ErrorKind::Io) {
            return Self::Rejected(reports);
        }
        let mut first = reports.swap_remove(0).diagnostic;
        first.code = None;
        if let Some(cause) = std::error::Error::source(&error) {
            first.message += &format!(": {cause}");
        }
        Self::Usage(first)
    }
}

impl InputArgs {
    /// The same flags for a further file.
    pub fn with_file(&self, file: &Path) -> Self {
        Self { file: file.to_owned(), ..self.clone() }
    }

    /// Reads FILE as a module.
    pub fn read(&self, reading: &Reading) -> Outcome<Input> {
        self.accept(self.compiler(reading).compile_owned(read_bytes(&self.file)?)?, reading)
    }

    /// Reads FILE as words. Those from assembly need not make a module.
    pub fn read_words(&self, reading: &Reading) -> Outcome<Vec<u32>> {
        match self.compiler(reading).assemble_or_compile(read_bytes(&self.file)?)? {
            Product::Words(words, notes) => {
                show_warnings(&display_name(&self.file), notes, Report::from);
                self.warn_of_idle_defines();
                Ok(words)
            }
            Product::Module(shader) => Ok(self.accept(shader, reading)?.shader.words().to_vec()),
        }
    }

    /// What the library made of FILE, as a command's input.
    pub fn accept(&self, shader: crate::Module, reading: &Reading) -> Outcome<Input> {
        let input = Input::new(shader)?;
        if !matches!(input.origin.body, InputBody::Source(_)) {
            self.warn_of_idle_defines();
        }
        reading.entry.iter().try_for_each(|name| check_entry(&input.module, name))?;
        Ok(input)
    }

    fn warn_of_idle_defines(&self) {
        if !self.defines.is_empty() {
            let message = format!("-D does nothing, since {} is already compiled", display_name(&self.file));
            let help = "`run` and `check` set specialisation constants with `--spec`";
            report::print(&[Diagnostic::warning(message).with_help(help).into()]);
        }
    }

    /// The library's compiler under these flags.
    pub fn compiler(&self, reading: &Reading) -> Compiler {
        let mut compiler = Compiler::new().name(source_path(&self.file)).debug_info(reading.debug_info);
        compiler.keep_unknown = reading.keep_unknown;
        let Compiler { options, assembly, .. } = &mut compiler;
        options.defines = self.defines.clone();
        options.include_dirs = self.include_dirs.clone();
        options.flags = self.compiler_flags.clone();
        options.stage = self.stage;
        options.unguarded_wgsl = self.unguarded_wgsl;
        options.entry = reading.entry.clone();
        options.target_env = self.target_env;
        assembly.target_env = self.target_env;
        assembly.prefer_header_version = reading.prefer_header_version;
        assembly.preserve_numeric_ids = reading.preserve_numeric_ids;
        compiler
    }
}

fn check_entry(module: &Module, name: &str) -> Outcome {
    let names: Vec<String> = module.entry_points().map(|inst| inst.string(2)).collect();
    if names.is_empty() || names.iter().any(|own| own == name) {
        return Ok(());
    }
    Err(Failure::usage(format!("the shader has no entry point `{name}`; it has `{}`", names.join("`, `"))))
}

/// What messages call a file, and beside which the files that it names are looked for.
pub fn source_path(path: &Path) -> &Path {
    if path.as_os_str() == "-" { Path::new("<stdin>") } else { path }
}

pub fn display_name(path: &Path) -> String {
    source_path(path).to_string_lossy().into_owned()
}

/// A file's bytes, or for `-` those of standard input.
pub fn read_bytes(path: &Path) -> Outcome<Vec<u8>> {
    output::protect(path)?;
    let read = if path == "-" {
        if io::stdin().is_terminal() {
            report::print(&[Diagnostic::note("reading standard input: paste and press Ctrl-D, or name a file").into()]);
        }
        read_stream(io::stdin().lock(), 0)
    } else {
        read_file(path)
    };
    read.map_err(|error| {
        let refusal = Diagnostic::error(format!("cannot read {}: {error}", display_name(path)));
        match error.kind() {
            io::ErrorKind::FileTooLarge => Failure::Rejected(vec![refusal.into()]),
            _ => Failure::Usage(refusal),
        }
    })
}

/// The parser for `--target-env`, which lists the spellings.
pub fn target_env_parser() -> impl TypedValueParser<Value = TargetEnv> {
    PossibleValuesParser::new(TargetEnv::ALL.iter().map(|env| env.name())).try_map(|name| name.parse::<TargetEnv>())
}
