//! Compiles a script's shaders, so that places in them are places in the script.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use spirkit_data::ScalarExt;
use spirkit_ir::WholeModule;
use spirkit_ir::optimize::{Unbounded, clamp_indices};
use spirkit_source::{Language, Source, TempFolder};
use spirkit_spirv::{Diagnostic, Module, Span, TargetEnv, Version};
use spirkit_text::AssembleOptions;

use crate::files::Files;
use crate::lexer::Lexer;
use crate::options::Options;
use crate::outcome::{Message, Subject, unsupported};
use crate::script::{Attached, Code, Script, ShaderFormat, ShaderId, Stage};

/// A shader, and all that a pipeline says about compiling it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Variant {
    shader: ShaderId,
    stage: Stage,
    /// For the languages that are compiled one entry point at a time.
    entry: Option<String>,
    defines: Vec<String>,
    clamps_indices: bool,
}

#[derive(Clone)]
pub struct Compiled {
    pub module: Arc<Module>,
    pub subject: Subject,
}

pub struct Compiler<'a> {
    files: &'a Files<'a>,
    text: &'a str,
    options: &'a Options,
    compiled: HashMap<Variant, Compiled>,
}

impl<'a> Compiler<'a> {
    pub fn new(files: &'a Files<'a>, text: &'a str, options: &'a Options) -> Self {
        Self { files, text, options, compiled: HashMap::new() }
    }

    pub fn compile(&mut self, script: &Script, stage: Stage, attached: &Attached) -> Result<Compiled, Vec<Message>> {
        let Attached { shader, clamps_indices, .. } = *attached;
        let mut variant = Variant { shader, stage, entry: None, defines: attached.defines.clone(), clamps_indices };
        match script.shaders[shader].format {
            ShaderFormat::Source(Language::Hlsl | Language::Slang) => variant.entry = attached.entry.clone(),
            // An override is fixed when WGSL is compiled.
            ShaderFormat::Source(Language::Wgsl) => {
                let values = attached.specialization.iter();
                variant.defines.extend(values.map(|(id, (scalar, bits))| format!("{id}={}", scalar.show(*bits))));
            }
            _ => {}
        }
        if let Some(compiled) = self.compiled.get(&variant) {
            return Ok(compiled.clone());
        }
        let compiled = self.build(script, &variant)?;
        if let Some(tell) = &self.options.on_compiled {
            tell(&compiled.subject);
        }
        self.compiled.insert(variant, compiled.clone());
        Ok(compiled)
    }

    fn build(&self, script: &Script, variant: &Variant) -> Result<Compiled, Vec<Message>> {
        let shader = &script.shaders[variant.shader];
        let in_script = |error: Diagnostic| vec![Message::from(error)];
        let mut subject = Subject { is_source: matches!(shader.format, ShaderFormat::Source(_)), ..Subject::default() };
        let module = match &shader.code {
            Code::Inline(lines) => self.translate(script, variant, self.files.script, self.text, *lines),
            Code::Passthrough => {
                let mut options = AssembleOptions::default();
                options.target_env = TargetEnv::vulkan_for(Version::V1_0);
                let words = spirkit_text::assemble(include_str!("passthrough.spvasm"), &options);
                // Its places are in no file of the user's, so a finding in it is put at the command.
                let module = words.and_then(|words| words.into_module()).map_err(in_script)?;
                return Ok(Compiled { module: Arc::new(module), subject: Subject { is_built_in: true, ..subject } });
            }
            Code::File(path) if shader.format == ShaderFormat::Binary => {
                subject.file = Some((path.clone(), None));
                Module::from_bytes(&self.files.read(path, shader.declared).map_err(in_script)?)
                    .map_err(|error| vec![error])
            }
            Code::File(path) => {
                let text: Arc<str> = self.files.read_text(path, shader.declared).map_err(in_script)?.into();
                subject.file = Some((path.clone(), Some(text.clone())));
                self.translate(script, variant, path, &text, Span::new(0, text.len()))
            }
        };
        let locate = |diagnostic: Diagnostic| subject.message(diagnostic, shader.declared);
        let mut module = module.map_err(|errors| errors.into_iter().map(locate).collect::<Vec<_>>())?;
        if variant.clamps_indices {
            let refuse = |why: Diagnostic| {
                unsupported(format!("`--graphics-robust-access` where {}", why.message), shader.declared)
            };
            module = with_clamped_indices(&module).map_err(refuse).map_err(in_script)?;
        }
        let module = Arc::new(module);
        Ok(Compiled { subject: Subject { module: Some(module.clone()), ..subject }, module })
    }

    fn translate(
        &self,
        script: &Script,
        variant: &Variant,
        path: &Path,
        text: &str,
        lines: Span,
    ) -> Result<Module, Vec<Diagnostic>> {
        let shader = &script.shaders[variant.shader];
        let target_env = shader.target_env.or(self.options.target_env);
        let module = match shader.format {
            ShaderFormat::Source(language) => {
                let includes = self.write_virtual_files(script).map_err(|error| {
                    vec![Diagnostic::error(format!("cannot write the virtual files to a temporary folder: {error}"))]
                })?;
                let mut options = spirkit_source::Options::default();
                options.stage = variant.stage.name().parse().ok();
                options.target_env = target_env;
                options.entry = variant.entry.clone();
                options.defines = variant.defines.clone();
                options.include_dirs.extend(includes.iter().map(|dir| dir.path().to_owned()));
                options.unguarded_wgsl = self.options.unguarded_wgsl;
                options.debug_variables = self.options.debug_variables;
                return spirkit_source::compile(&Source::new(path, text).within(lines), language, &options);
            }
            ShaderFormat::Assembly => {
                let mut options = AssembleOptions::default();
                // Scripts with no version are written for an early one, whose rules the latest has changed.
                options.target_env = target_env.or(TargetEnv::vulkan_for(Version::V1_3));
                options.prefer_header_version = target_env.is_none();
                spirkit_text::assemble(blanked_before(text, lines), &options).and_then(|words| words.into_module())
            }
            ShaderFormat::Hex => from_hex(Lexer::within(text, lines)),
            ShaderFormat::Binary => Err(Diagnostic::error("a binary shader needs a `FILE`")),
        };
        module.map_err(|error| vec![error])
    }

    fn write_virtual_files(&self, script: &Script) -> io::Result<Option<TempFolder>> {
        if script.virtual_files.is_empty() {
            return Ok(None);
        }
        let dir = TempFolder::new()?;
        for (name, lines) in &script.virtual_files {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(dir.path()))?;
            fs::write(path, &self.text[lines.range()])?;
        }
        Ok(Some(dir))
    }
}

/// `lines`, after as many blank bytes and lines as come before them.
fn blanked_before(text: &str, lines: Span) -> Vec<u8> {
    let blanks = text.bytes().take(lines.start as usize).map(|byte| if byte == b'\n' { byte } else { b' ' });
    blanks.chain(text[lines.range()].bytes()).collect()
}

/// Amber writes a number for each byte, and VkRunner one for each word.
fn from_hex(mut lexer: Lexer<'_>) -> Result<Module, Diagnostic> {
    let mut numbers = Vec::new();
    while let Some(word) = lexer.next_anywhere() {
        let digits = word.text.trim_start_matches("0x").trim_end_matches(',');
        numbers.push(u32::from_str_radix(digits, 16).map_err(|_| word.is_not("a hexadecimal number"))?);
    }
    match numbers.iter().map(|&number| u8::try_from(number)).collect::<Result<Vec<_>, _>>() {
        Ok(bytes) => Module::from_bytes(&bytes),
        Err(_) => Module::from_words(numbers),
    }
}

/// The one `SHADER_OPTIMIZATION` that changes results. As in spirv-opt, an array of descriptors that has no length is
/// left as it is.
fn with_clamped_indices(module: &Module) -> Result<Module, Diagnostic> {
    let mut whole = WholeModule::lift(module)?;
    match clamp_indices(&mut whole).into_iter().find(|access| matches!(access, Unbounded::Pointer(_))) {
        Some(access) => Err(access.explain()),
        None => whole.lower(Default::default()),
    }
}
