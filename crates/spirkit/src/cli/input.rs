//! Reads FILE in any form, told apart by content.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirkit_source::{BAD_OVERRIDE, Language, Source, Stage};
use spirkit_spirv::{Diagnostic, Module, Op, TargetEnv, binary, limits};
use spirkit_text::{AssembleOptions, Assembled};

use super::locate::{Form, Locator, Origin};
use super::{Failure, Outcome, output, report};

/// FILE, and the flags for compiling it.
#[derive(clap::Args)]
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
    /// The stage of GLSL or HLSL [default: from the extension or the content]
    #[arg(long, help_heading = "Source languages")]
    stage: Option<Stage>,
    /// Leave out WGSL's zeroing of workgroup memory and its guards on division and shifts
    #[arg(long, help_heading = "Source languages")]
    unguarded_wgsl: bool,
}

/// What a command's own flags say about reading.
#[derive(Default)]
pub struct Reading {
    /// Sets the version of assembly, and what a source is compiled for.
    pub target_env: Option<TargetEnv>,
    /// Whether assembly that states its version keeps it, whatever `target_env` says.
    pub prefer_header_version: bool,
    /// The entry point that the module must have, which of HLSL is the function to compile.
    pub entry: Option<String>,
    /// Values for the overrides of WGSL, as `NAME=VALUE`.
    pub overrides: Vec<String>,
    /// Whether `%17` in assembly is id 17.
    pub preserve_numeric_ids: bool,
    /// Whether instructions that the grammar lacks are kept rather than refused.
    pub keep_unknown: bool,
    /// Whether the words of a compiled source keep its text, path and lines.
    pub debug_info: bool,
}

/// A module, and what is needed to show places in it.
pub struct Input {
    pub module: Module,
    pub origin: Origin,
}

impl Input {
    /// Turns diagnostics about this input into reports. Keep it for a batch: it indexes the text once.
    pub fn locator(&self) -> Locator<'_> {
        Locator::new(&self.origin, Some(&self.module))
    }

    pub fn is_wgsl(&self) -> bool {
        let Form::Source(text) = &self.origin.form else { return false };
        Source::new(&self.origin.name, &String::from_utf8_lossy(text)).language() == Some(Language::Wgsl)
    }

    /// The failure that shows these diagnostics.
    pub fn reject(&self, diagnostics: impl IntoIterator<Item = Diagnostic>) -> Failure {
        Failure::Rejected(self.locator().reports(diagnostics))
    }
}

/// What a file held.
enum Content {
    Words(Vec<u32>),
    Assembled(Assembled),
    Compiled(Box<Module>),
}

impl InputArgs {
    /// Reads FILE as a module.
    pub fn read(&self, reading: &Reading) -> Outcome<Input> {
        let (origin, content) = self.load(reading)?;
        let module = match content {
            Content::Words(words) if reading.keep_unknown => Module::from_words_keeping_unknown(words),
            Content::Words(words) => Module::from_words(words),
            Content::Assembled(it) if reading.keep_unknown => Module::from_words_keeping_unknown(it.into_words()),
            Content::Assembled(assembled) => assembled.into_module(),
            Content::Compiled(module) => Ok(*module),
        };
        let module = module.map_err(|error| reject(&origin, vec![error]))?;
        reading.entry.iter().try_for_each(|name| check_entry(&module, name))?;
        Ok(Input { module, origin })
    }

    /// Reads FILE as words. Those from text need not make a module.
    pub fn read_words(&self, reading: &Reading) -> Outcome<Vec<u32>> {
        Ok(match self.load(reading)? {
            (origin, Content::Words(words)) => {
                let module = Module::from_words_keeping_unknown(words).map_err(|error| reject(&origin, vec![error]))?;
                module.words().to_vec()
            }
            (_, Content::Assembled(assembled)) => assembled.into_words(),
            (_, Content::Compiled(module)) if reading.debug_info => module.words().to_vec(),
            (_, Content::Compiled(module)) => spirkit_source::without_source(&module),
        })
    }

    fn load(&self, reading: &Reading) -> Outcome<(Origin, Content)> {
        let (name, bytes) = (display_name(&self.file), read_bytes(&self.file)?);
        let (form, content) = if bytes.trim_ascii().is_empty() {
            (Form::Binary, Err(vec![Diagnostic::error("the input is empty")]))
        } else if binary::is_binary(&bytes) {
            (Form::Binary, binary::words_from_bytes(&bytes).map(Content::Words).map_err(|error| vec![error]))
        } else if spirkit_source::is_dxbc(&bytes) {
            (Form::Binary, spirkit_source::compile_dxbc(&bytes).map(Box::new).map(Content::Compiled))
        } else {
            self.load_text(spirkit_text::decode(bytes), reading)
        };
        if !self.defines.is_empty() && !matches!(form, Form::Source(_)) && content.is_ok() {
            let warning = Diagnostic::warning(format!("-D does nothing, since {name} is already compiled"));
            report::print(&[warning.with_help("`run` and `check` set specialisation constants with `--spec`").into()]);
        }
        if let Ok(Content::Compiled(module)) = &content {
            spirkit_source::included_files(module).iter().try_for_each(|file| output::protect(file))?;
        }
        let origin = Origin { name, form };
        match content {
            Ok(content) => Ok((origin, content)),
            Err(errors) => Err(match errors.iter().find(|error| error.code.as_deref() == Some(BAD_OVERRIDE)) {
                Some(error) => Failure::usage(&error.message),
                None => reject(&origin, errors),
            }),
        }
    }

    /// No source is also SPIR-V, so the cheap way to tell the two apart is to try SPIR-V first.
    fn load_text(&self, text: Vec<u8>, reading: &Reading) -> (Form, Result<Content, Vec<Diagnostic>>) {
        let mut options = AssembleOptions::default();
        options.target_env = reading.target_env;
        options.prefer_header_version = reading.prefer_header_version;
        options.preserve_numeric_ids = reading.preserve_numeric_ids;
        let read = spirkit_text::read(&text, &options);
        if !read.as_ref().is_ok_and(|read| read.note.is_none()) {
            let decoded = spirkit_source::decode(&text);
            let source = Source::new(source_path(&self.file), &decoded);
            if let Some(language) = source.language() {
                let module = spirkit_source::compile(&source, language, &self.source_options(language, reading));
                return (Form::Source(decoded.into_bytes()), module.map(Box::new).map(Content::Compiled));
            }
        }
        let content = read.map_err(|error| vec![with_other_kinds(error, &text)]).map(|read| {
            if let Some(note) = read.note {
                report::print(&[Diagnostic::note(format!("{}: {}", display_name(&self.file), note.message)).into()]);
            }
            Content::Assembled(read.assembled)
        });
        (Form::Text(text), content)
    }

    fn source_options(&self, language: Language, reading: &Reading) -> spirkit_source::Options {
        let mut options = spirkit_source::Options::default();
        options.defines = self.defines.clone();
        if language == Language::Wgsl {
            options.defines.extend_from_slice(&reading.overrides);
        }
        options.include_dirs = self.include_dirs.clone();
        options.stage = self.stage;
        options.unguarded_wgsl = self.unguarded_wgsl;
        options.entry = reading.entry.clone();
        options.target_env = reading.target_env;
        options
    }
}

fn reject(origin: &Origin, errors: Vec<Diagnostic>) -> Failure {
    Failure::Rejected(Locator::new(origin, None).reports(errors))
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

fn check_entry(module: &Module, name: &str) -> Outcome {
    let entries = module.globals().filter(|inst| inst.op() == Op::EntryPoint);
    let names: Vec<String> = entries.map(|inst| inst.string(2)).collect();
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
    let limit = limits::MAX_INPUT_BYTES as u64;
    let read = if path == "-" {
        if io::stdin().is_terminal() {
            report::print(&[Diagnostic::note("reading standard input: paste and press Ctrl-D, or name a file").into()]);
        }
        spirkit_source::read_stream(io::stdin().lock(), limit, Vec::new())
    } else {
        spirkit_source::read_file(path, limit)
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
