//! The parser of VkScript.

mod graphics;
mod settings;

use std::collections::BTreeMap;

use spirkit_ir::Binding;
use spirkit_job::Device;
use spirkit_source::Language;
use spirkit_spirv::layout::Rules;
use spirkit_spirv::limits::MAX_SCRIPT_BUFFER_BYTES;
use spirkit_spirv::{Diagnostic, Span};

use crate::element::Element;
use crate::lexer::Lexer;
use crate::number::widened;
use crate::outcome::{too_large, unsupported};
use crate::requirements::require;
use crate::script::{
    Action, Attached, Buffer, BufferId, Code, Command, Comparison, Expectation, Pipeline, PipelineId, Resource, Script,
    Shader, ShaderFormat, ShaderId, Stage, Tolerances, Values,
};
use crate::word::{Parsed, Word};

/// What follows `shader` in a section's header.
const SHADER_FORMATS: &[(&[&str], ShaderFormat)] = &[
    (&[], ShaderFormat::Source(Language::Glsl)),
    (&["wgsl"], ShaderFormat::Source(Language::Wgsl)),
    (&["spirv"], ShaderFormat::Assembly),
    (&["spirv", "hex"], ShaderFormat::Hex),
    (&["binary"], ShaderFormat::Hex),
];

/// Each comparison, and whether the current tolerances apply to it.
const COMPARISONS: &[(&str, (Comparison, bool))] = &[
    ("==", (Comparison::Equal, false)),
    ("~=", (Comparison::Equal, true)),
    ("!=", (Comparison::NotEqual, false)),
    ("<", (Comparison::Less, false)),
    ("<=", (Comparison::LessOrEqual, false)),
    (">", (Comparison::Greater, false)),
    (">=", (Comparison::GreaterOrEqual, false)),
];

pub fn parse(text: &str, device: &dyn Device) -> Parsed<Script> {
    let mut parser = Parser::default();
    for (header, body) in sections(text)? {
        let mut lexer = Lexer::within(text, body);
        match *header.text.split_whitespace().collect::<Vec<_>>() {
            ["comment"] => {}
            ["require"] => parser.requirements(&mut lexer, device)?,
            ["compute", "shader", ref format @ ..] => parser.shader(header, Stage::Compute, format, body)?,
            ["vertex", "shader", ref format @ ..] => parser.shader(header, Stage::Vertex, format, body)?,
            ["fragment", "shader", ref format @ ..] => parser.shader(header, Stage::Fragment, format, body)?,
            ["vertex", "data"] => parser.vertex_data(header, &mut lexer)?,
            ["indices"] => parser.indices(&mut lexer)?,
            ["test"] => {
                while let Some(first) = lexer.next_anywhere() {
                    if let Some(action) = parser.command(first, &mut lexer)? {
                        parser.script.commands.push(Command { span: lexer.since(first), action });
                    }
                    lexer.end_of_command()?;
                }
            }
            ["geometry" | "tessellation", ..] => {
                return Err(unsupported(format!("`[{}]`", header.text), header.span));
            }
            _ => return Err(header.is_not("`require`, a shader such as `compute shader`, `test` or `comment`")),
        }
    }
    parser.finish()
}

/// Each header, without its brackets, and the lines under it.
fn sections(text: &str) -> Parsed<Vec<(Word<'_>, Span)>> {
    let (mut sections, mut end) = (Vec::<(Word<'_>, Span)>::new(), 0);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let code = line.split('#').next().unwrap_or(line).trim_end();
        // Attributes in a shader also start with a bracket, but have more than words in them.
        let name = code.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        match (name.filter(|name| !name.contains(['[', '('])), sections.last_mut()) {
            (Some(text), _) => {
                sections.push((Word { text, span: Span::new(start, start + code.len()) }, Span::new(end, end)));
            }
            (None, Some((_, body))) => body.end = end as u32,
            (None, None) if code.is_empty() => {}
            (None, None) => {
                return Err(Diagnostic::error("this is neither AmberScript nor VkScript")
                    .at(Span::new(start, start + code.len()))
                    .with_help("AmberScript starts with `#!amber`, and VkScript with a section such as `[require]`"));
            }
        }
    }
    Ok(sections)
}

#[derive(Default)]
struct Parser<'a> {
    script: Script,
    /// Each binding's buffer, and whether it is a storage buffer.
    bound: BTreeMap<Binding, (BufferId, bool)>,
    push_constants: Option<BufferId>,
    buffer_bytes: u64,
    /// Each `ssbo BINDING SIZE`. It counts elements of the first type that the buffer is written or probed with.
    counts: Vec<(BufferId, u64, Span)>,
    element_sizes: BTreeMap<BufferId, usize>,
    tolerances: Tolerances,
    shaders: BTreeMap<Stage, ShaderId>,
    entries: BTreeMap<Stage, &'a str>,
    /// One for each compute entry point that is run, and one for each draw. They get their shaders and buffers last.
    compute_pipelines: BTreeMap<Option<&'a str>, PipelineId>,
    runs: Vec<(PipelineId, BTreeMap<Stage, &'a str>, Span)>,
    drawing: graphics::Drawing<'a>,
}

impl<'a> Parser<'a> {
    fn requirements(&mut self, lexer: &mut Lexer<'a>, device: &dyn Device) -> Parsed<()> {
        while let Some(first) = lexer.next_anywhere() {
            match first.text {
                "fence_timeout" | "vulkan" => while lexer.next().is_some() {},
                "framebuffer" | "depthstencil" | "fbsize" => self.drawing.require(first, lexer)?,
                _ => require(first, device)?,
            }
        }
        Ok(())
    }

    fn shader(&mut self, header: Word<'_>, stage: Stage, format: &[&str], body: Span) -> Parsed<()> {
        let (format, code) = match SHADER_FORMATS.iter().find(|row| row.0 == format) {
            Some(&(_, format)) => (format, Code::Inline(body)),
            None if stage == Stage::Vertex && format == ["passthrough"] => (ShaderFormat::Assembly, Code::Passthrough),
            None => {
                return Err(header.is_not(&format!("`{} shader`, alone or with `spirv` or `spirv hex`", stage.name())));
            }
        };
        let shader = Shader { declared: header.span, stage: Some(stage), format, code, target_env: None };
        match self.shaders.insert(stage, self.script.shaders.push(shader)) {
            Some(_) => Err(header.error(format!("a script can have only one {} shader", stage.name()))),
            None => Ok(()),
        }
    }

    /// `None` for a command that only sets state for later ones.
    fn command(&mut self, first: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<Option<Action>> {
        match first.text {
            "compute" | "vertex" | "fragment" if lexer.eat("entrypoint") => {
                self.entries.insert(first.choice(Stage::NAMED)?, lexer.word("a name")?.text);
            }
            "compute" => {
                let pipeline =
                    *self.compute_pipelines.entry(self.entries.get(&Stage::Compute).copied()).or_insert_with(|| {
                        let pipeline = self.script.pipelines.push(Pipeline::default());
                        self.runs.push((pipeline, self.entries.clone(), first.span));
                        pipeline
                    });
                return Ok(Some(Action::Run { pipeline, groups: lexer.groups()?, timed: false }));
            }
            "tolerance" => self.tolerances = lexer.tolerances()?,
            "ssbo" | "ubo" => {
                let storage = first.text == "ssbo";
                let buffer = self.buffer(lexer, storage)?;
                if lexer.eat("subdata") {
                    return self.write(buffer, if storage { Rules::Std430 } else { Rules::Std140 }, lexer);
                }
                self.counts.push((buffer, lexer.integer("`subdata` or a size")?, lexer.since(first)));
            }
            "uniform" if lexer.eat("ubo") => {
                let buffer = self.buffer(lexer, false)?;
                return self.write(buffer, Rules::Std140, lexer);
            }
            "uniform" | "push" => {
                let new = || self.script.buffers.push(Buffer::empty("push constants".to_owned(), Element::byte()));
                let buffer = *self.push_constants.get_or_insert_with(new);
                return self.write(buffer, Rules::Std430, lexer);
            }
            "probe" if lexer.eat("ssbo") => return self.probe(lexer).map(Some),
            _ => return self.graphics_command(first, lexer),
        }
        Ok(None)
    }

    fn buffer(&mut self, lexer: &mut Lexer<'_>, storage: bool) -> Parsed<BufferId> {
        let word = lexer.word("a binding")?;
        let name = || format!("{} {}", if storage { "ssbo" } else { "ubo" }, word.text);
        let new = || (self.script.buffers.push(Buffer::empty(name(), Element::byte())), storage);
        match *self.bound.entry(binding(word)?).or_insert_with(new) {
            (buffer, is_storage) if is_storage == storage => Ok(buffer),
            _ => Err(word.error("this binding cannot be both a uniform and a storage buffer")),
        }
    }

    /// A buffer has, from the start, the largest size that any command gives it.
    fn grow(&mut self, buffer: BufferId, size: u64, cause: Span) -> Parsed<()> {
        let bytes = &mut self.script.buffers[buffer].bytes;
        self.buffer_bytes = self.buffer_bytes.saturating_add(size.saturating_sub(bytes.len() as u64));
        if self.buffer_bytes > MAX_SCRIPT_BUFFER_BYTES {
            return Err(too_large(cause));
        }
        bytes.resize(bytes.len().max(size as usize), 0);
        Ok(())
    }

    fn write(&mut self, buffer: BufferId, packing: Rules, lexer: &mut Lexer<'_>) -> Parsed<Option<Action>> {
        let element = element(lexer, packing)?;
        self.element_sizes.entry(buffer).or_insert(element.size);
        let place = lexer.word("an offset")?;
        let values =
            Values { offset: place.integer("a byte offset")?, bits: lexer.values(&element, |same| same)?, element };
        self.grow(buffer, values.offset.saturating_add(values.element.size_of(values.bits.len())), place.span)?;
        Ok(Some(Action::Write { buffer, values }))
    }

    fn probe(&mut self, lexer: &mut Lexer<'_>) -> Parsed<Action> {
        let element = element(lexer, Rules::Std430)?;
        let word = lexer.word("a binding")?;
        let bound = self.bound.get(&binding(word)?);
        let &(buffer, _) = bound.ok_or_else(|| word.error("no `ssbo` command before this makes that buffer"))?;
        self.element_sizes.entry(buffer).or_insert(element.size);
        let offset = lexer.integer("a byte offset")?;
        let (comparison, is_fuzzy) = lexer.choice(COMPARISONS)?;
        let tolerances = if is_fuzzy { self.tolerances.clone() } else { Tolerances::default() };
        let values = Values { offset, bits: lexer.values(&element, widened)?, element };
        Ok(Action::Expect { buffer, expectation: Expectation::Values { values, comparison, tolerances } })
    }

    fn finish(mut self) -> Parsed<Script> {
        for (buffer, count, command) in std::mem::take(&mut self.counts) {
            let each = self.element_sizes.get(&buffer).map_or(1, |&size| size as u64);
            self.grow(buffer, count.saturating_mul(each), command)?;
        }
        let whole = |(&binding, &(buffer, storage))| {
            (binding, vec![Resource::Buffer { buffer, storage, offset: 0, size: None, dynamic_offset: None }])
        };
        for (id, entries, first_run) in self.runs {
            let pipeline = &mut self.script.pipelines[id];
            let stages =
                if pipeline.graphics.is_some() { &[Stage::Vertex, Stage::Fragment][..] } else { &[Stage::Compute] };
            for &stage in stages {
                match self.shaders.get(&stage) {
                    Some(&shader) => {
                        let entry = entries.get(&stage).map(|&entry| entry.to_owned());
                        pipeline.stages.insert(stage, Attached { entry, ..Attached::new(shader) });
                    }
                    None if stage == Stage::Fragment => {}
                    None => {
                        return Err(
                            Diagnostic::error(format!("there is no `[{} shader]` to run", stage.name())).at(first_run)
                        );
                    }
                }
            }
            pipeline.bindings = self.bound.iter().map(whole).collect();
            pipeline.push_constants = self.push_constants;
        }
        Ok(self.script)
    }
}

fn element(lexer: &mut Lexer<'_>, packing: Rules) -> Parsed<Element> {
    let name = lexer.word("a type")?;
    Element::from_vkscript(name.text, packing).ok_or_else(|| name.is_not("a type such as `uint`, `vec4` or `mat3`"))
}

fn binding(word: Word<'_>) -> Parsed<Binding> {
    let (set, binding) = word.text.split_once(':').unwrap_or(("0", word.text));
    match (set.parse(), binding.parse()) {
        (Ok(set), Ok(binding)) => Ok(Binding { set, binding }),
        _ => Err(word.is_not("`BINDING` or `SET:BINDING`")),
    }
}
