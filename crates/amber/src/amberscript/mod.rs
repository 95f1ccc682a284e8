//! The parser of AmberScript.

mod buffer;
mod command;
mod graphics;
mod pipeline;
mod sampler;
mod state;
mod structure;

use std::collections::HashMap;
use std::path::{Component, Path};

use spirkit_job::Device;
use spirkit_job::image::Sampler;
use spirkit_source::Language;

use crate::element::Element;
use crate::files::Files;
use crate::lexer::Lexer;
use crate::outcome::unsupported;
use crate::requirements::require;
use crate::script::{BufferId, Code, PipelineId, Script, Shader, ShaderFormat, ShaderId, Stage};
use crate::word::{Parsed, Word};

const SHADER_FORMATS: &[(&str, ShaderFormat)] = &[
    ("GLSL", ShaderFormat::Source(Language::Glsl)),
    ("HLSL", ShaderFormat::Source(Language::Hlsl)),
    ("WGSL", ShaderFormat::Source(Language::Wgsl)),
    ("SLANG", ShaderFormat::Source(Language::Slang)),
    ("SPIRV-ASM", ShaderFormat::Assembly),
    ("SPIRV-HEX", ShaderFormat::Hex),
    ("SPIRV-BIN", ShaderFormat::Binary),
];

const NEWEST_DUMP_VERSION: u32 = 2;

const OTHER_STAGES: &str = "geometry tessellation_control tessellation_evaluation task mesh
    ray_generation any_hit closest_hit miss intersection callable";

pub fn parse<'a>(text: &'a str, files: &'a Files<'a>, device: &'a dyn Device) -> Parsed<Script> {
    let mut parser = Parser {
        lexer: Lexer::new(text),
        files,
        device,
        script: Script::default(),
        shaders: Names::new("shader"),
        buffers: Names::new("buffer"),
        samplers: Names::new("sampler"),
        pipelines: Names::new("pipeline"),
        structure_names: Names::new("structure"),
        structures: Vec::new(),
        struct_components: 0,
        buffer_bytes: 0,
        attachment_sizes: HashMap::new(),
        pairs: Vec::new(),
        is_dump: false,
    };
    while let Some(first) = parser.lexer.next_anywhere() {
        parser.statement(first)?;
        parser.lexer.end_of_command()?;
    }
    // A later pipeline may have given one of two buffers the size of its framebuffer.
    for pair in std::mem::take(&mut parser.pairs) {
        parser.match_sizes(pair)?;
    }
    Ok(parser.script)
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    files: &'a Files<'a>,
    device: &'a dyn Device,
    script: Script,
    shaders: Names<'a, ShaderId>,
    buffers: Names<'a, BufferId>,
    samplers: Names<'a, Sampler>,
    pipelines: Names<'a, PipelineId>,
    /// Indices into `structures`.
    structure_names: Names<'a, usize>,
    /// Under each packing.
    structures: Vec<[Parsed<Element>; 2]>,
    /// Of all structures so far.
    struct_components: usize,
    /// Of all buffers so far.
    buffer_bytes: u64,
    attachment_sizes: HashMap<BufferId, [u32; 2]>,
    /// The buffers that are copied or compared.
    pairs: Vec<command::Pair<'a>>,
    /// Whether it has stated a `DUMP_VERSION`, and so has only the attachments that it names.
    is_dump: bool,
}

impl<'a> Parser<'a> {
    fn statement(&mut self, first: Word<'a>) -> Parsed<()> {
        match first.text {
            "DEVICE_FEATURE" | "DEVICE_PROPERTY" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                require(self.lexer.word("a name")?, self.device)
            }
            // The limit is meant for a GPU, and would fail a correct script on the interpreter.
            "SET" => {
                self.lexer.keyword("ENGINE_DATA")?;
                self.lexer.keyword("fence_timeout_ms")?;
                self.lexer.integer::<u32>("a number of milliseconds").map(drop)
            }
            "DUMP_VERSION" => self.dump_version(first),
            "VIRTUAL_FILE" => self.virtual_file(first),
            "SHADER" => self.shader(first),
            "STRUCT" => self.structure(first),
            "BUFFER" | "IMAGE" => self.buffer(first),
            "SAMPLER" => {
                let name = self.lexer.word("a name")?;
                self.samplers.define(name, sampler::parse(&mut self.lexer)?)
            }
            "PIPELINE" | "DERIVE_PIPELINE" => self.pipeline(first),
            "ACCELERATION_STRUCTURE" => Err(unsupported("ray tracing", first.span)),
            _ => {
                let command = if first.text == "REPEAT" { self.repeat(first) } else { self.command(first) }?;
                self.script.commands.push(command);
                Ok(())
            }
        }
    }

    fn dump_version(&mut self, first: Word<'a>) -> Parsed<()> {
        let version = self.lexer.integer::<u32>("a version")?;
        if version > NEWEST_DUMP_VERSION {
            let error = unsupported(format!("version {version} of the driver's dumps"), self.lexer.since(first));
            return Err(error.with_help("replay it with the spirkit that saved it"));
        }
        self.is_dump = true;
        Ok(())
    }

    fn virtual_file(&mut self, first: Word<'a>) -> Parsed<()> {
        let name = self.lexer.path()?;
        let path = name.text;
        // It is written into a temporary folder, which it must not leave.
        if path.is_empty() || !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(name.is_not("a relative path without `..`"));
        }
        match self.script.virtual_files.insert(path.to_owned(), self.lexer.raw_block(first)?) {
            Some(_) => Err(name.error(format!("there is already a virtual file `{path}`"))),
            None => Ok(()),
        }
    }

    fn shader(&mut self, first: Word<'a>) -> Parsed<()> {
        let stage = if self.lexer.eat("multi") { None } else { Some(self.stage()?) };
        let name = self.lexer.word("a name")?;
        if stage == Some(Stage::Vertex) && self.lexer.eat("PASSTHROUGH") {
            let declared = self.lexer.since(first);
            let format = ShaderFormat::Assembly;
            let shader = Shader { declared, stage, format, code: Code::Passthrough, target_env: None };
            return self.shaders.define(name, self.script.shaders.push(shader));
        }
        if let Some(format) = self.lexer.next_if(|text| text == "OPENCL-C") {
            return Err(unsupported("OpenCL C", format.span));
        }
        let format = self.lexer.choice(SHADER_FORMATS)?;
        let mut target_env = None;
        if self.lexer.eat("TARGET_ENV") {
            let env = self.lexer.word("a target environment")?;
            target_env = Some(env.text.parse().map_err(|error: spirkit_spirv::Diagnostic| error.at(env.span))?);
        }
        let mut code = None;
        if self.lexer.eat("FILE") {
            code = Some(Code::File(self.files.path_of(self.lexer.path()?.text)));
        } else if self.lexer.eat("VIRTUAL_FILE") {
            let path = self.lexer.path()?;
            let lines = self.script.virtual_files.get(path.text);
            code = Some(Code::Inline(*lines.ok_or_else(|| path.is_not("the path of a `VIRTUAL_FILE`"))?));
        }
        let declared = self.lexer.since(first);
        let code = match code {
            Some(code) => code,
            None => Code::Inline(self.lexer.raw_block(first)?),
        };
        self.shaders.define(name, self.script.shaders.push(Shader { declared, stage, format, code, target_env }))
    }

    fn stage(&mut self) -> Parsed<Stage> {
        let stage = self.lexer.word("a stage such as `compute`")?;
        if OTHER_STAGES.split_whitespace().any(|other| other == stage.text) {
            return Err(unsupported(format!("the {} stage", stage.text), stage.span));
        }
        stage.choice(Stage::NAMED)
    }
}

/// The things of one kind that have been declared so far.
struct Names<'a, T> {
    kind: &'static str,
    declared: HashMap<&'a str, (Word<'a>, T)>,
}

impl<'a, T: Copy> Names<'a, T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, declared: HashMap::new() }
    }

    fn define(&mut self, name: Word<'a>, value: T) -> Parsed<()> {
        if let Some((earlier, _)) = self.declared.insert(name.text, (name, value)) {
            let message = format!("there is already a {} named `{}`", self.kind, name.text);
            return Err(name.error(message).with_related(earlier.span, "declared here"));
        }
        Ok(())
    }

    fn find(&self, name: Word<'_>) -> Parsed<T> {
        let found = self.declared.get(name.text).map(|&(_, value)| value);
        found.ok_or_else(|| name.error(format!("no {} named `{}` is declared before this", self.kind, name.text)))
    }

    /// What the next word names.
    fn read(&self, lexer: &mut Lexer<'_>) -> Parsed<T> {
        self.find(lexer.word(&format!("the name of a {}", self.kind))?)
    }
}
