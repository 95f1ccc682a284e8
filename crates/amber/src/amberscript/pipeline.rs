//! `PIPELINE` and `DERIVE_PIPELINE`.

use spirkit_ir::Binding;
use spirkit_job::image::Sampler;
use spirkit_spirv::layout::Rules;

use super::Parser;
use super::graphics::Role;
use crate::element::Element;
use crate::number::parse_value;
use crate::outcome::unsupported;
use crate::script::{Attached, BufferId, Graphics, Pipeline, Resource, Stage, SubgroupSize};
use crate::word::{Parsed, Word};

#[derive(Clone, Copy, PartialEq)]
enum DescriptorKind {
    Buffer,
    DynamicBuffer,
    TexelBuffer,
    Image,
    CombinedImage,
}

/// Each kind of descriptor, and whether shaders may write through it.
const DESCRIPTORS: &[(&str, (DescriptorKind, bool))] = &[
    ("storage", (DescriptorKind::Buffer, true)),
    ("uniform", (DescriptorKind::Buffer, false)),
    ("storage_dynamic", (DescriptorKind::DynamicBuffer, true)),
    ("uniform_dynamic", (DescriptorKind::DynamicBuffer, false)),
    ("storage_texel_buffer", (DescriptorKind::TexelBuffer, true)),
    ("uniform_texel_buffer", (DescriptorKind::TexelBuffer, false)),
    ("storage_image", (DescriptorKind::Image, true)),
    ("sampled_image", (DescriptorKind::Image, false)),
    ("combined_image_sampler", (DescriptorKind::CombinedImage, false)),
];

/// What a `BIND` says of one of its buffers.
#[derive(Clone, Copy, Default)]
struct BindOptions {
    offset: u64,
    size: Option<u64>,
    dynamic_offset: u32,
    base_level: u32,
    sampler: Option<Sampler>,
}

impl<'a> Parser<'a> {
    pub(super) fn pipeline(&mut self, first: Word<'a>) -> Parsed<()> {
        let is_derived = first.text == "DERIVE_PIPELINE";
        let mut pipeline = Pipeline::default();
        if !is_derived {
            let kind = self.lexer.word("`compute` or `graphics`")?;
            match kind.text {
                "compute" => {}
                "graphics" => pipeline.graphics = Some(Graphics::default()),
                "raytracing" | "ray_tracing" => {
                    return Err(unsupported(format!("a {} pipeline", kind.text), kind.span));
                }
                _ => return Err(kind.is_not("`compute` or `graphics`")),
            }
        }
        let name = self.lexer.word("a name")?;
        if is_derived {
            self.lexer.keyword("FROM")?;
            pipeline = self.script.pipelines[self.pipelines.read(&mut self.lexer)?].clone();
        }
        self.lexer.end_of_command()?;
        while let Some(word) = self.lexer.next_in_block(first)? {
            match word.text {
                "ATTACH" => self.attach(&mut pipeline)?,
                "BIND" => self.bind(&mut pipeline)?,
                "SUBGROUP" => self.subgroup(&mut pipeline, word)?,
                "SHADER_OPTIMIZATION" | "COMPILE_OPTIONS" => self.compiler_flags(&mut pipeline, word)?,
                _ if let Some(graphics) = &mut pipeline.graphics => self.graphics_option(graphics, word)?,
                "FRAMEBUFFER_SIZE" => self.graphics_option(&mut Graphics::default(), word)?,
                _ => return Err(word.is_not("`ATTACH`, `BIND`, `SUBGROUP` or `END`")),
            }
            self.lexer.end_of_command()?;
        }
        let first_stage = if pipeline.graphics.is_some() { Stage::Vertex } else { Stage::Compute };
        if !pipeline.stages.contains_key(&first_stage) {
            let message = format!("the pipeline `{}` has no {} shader", name.text, first_stage.name());
            return Err(name.error(message).with_help("add an `ATTACH`"));
        }
        if let Some(graphics) = &mut pipeline.graphics {
            self.finish_graphics(graphics, name)?;
        }
        self.pipelines.define(name, self.script.pipelines.push(pipeline))
    }

    fn attach(&mut self, pipeline: &mut Pipeline) -> Parsed<()> {
        let name = self.lexer.word("the name of a shader")?;
        let shader = self.shaders.find(name)?;
        let stage = match self.script.shaders[shader].stage {
            _ if self.lexer.eat("TYPE") => self.stage()?,
            Some(stage) => stage,
            None if pipeline.graphics.is_none() => Stage::Compute,
            None => return Err(name.error("a `multi` shader needs a `TYPE`")),
        };
        if (stage == Stage::Compute) == pipeline.graphics.is_some() {
            return Err(name.error(format!("this pipeline cannot have a {} shader", stage.name())));
        }
        // As in Amber, a derived pipeline swaps only the shader, and keeps its parent's entry point and constants.
        let attached = pipeline.stages.entry(stage).or_insert_with(|| Attached::new(shader));
        attached.shader = shader;
        while let Some(option) = self.lexer.next() {
            match option.text {
                "ENTRY_POINT" => attached.entry = Some(self.lexer.word("a name")?.text.to_owned()),
                "SPECIALIZE" => {
                    let id = self.lexer.integer("a specialisation constant's id")?;
                    self.lexer.keyword("AS")?;
                    let name = self.lexer.word("a type")?;
                    let element = Element::from_amberscript(name.text, Rules::Std430);
                    let scalar =
                        element.filter(|it| it.components() == 1).ok_or(name.is_not("a scalar type"))?.field(0).scalar;
                    attached.specialization.insert(id, (scalar, parse_value(self.lexer.word("a value")?, scalar)?));
                }
                _ => return Err(option.is_not("`ENTRY_POINT` or `SPECIALIZE`")),
            }
        }
        Ok(())
    }

    /// The stage of the shader that the next word names.
    fn attached<'p>(&mut self, pipeline: &'p mut Pipeline) -> Parsed<&'p mut Attached> {
        let name = self.lexer.word("the name of a shader")?;
        let shader = self.shaders.find(name)?;
        let found = pipeline.stages.values_mut().find(|attached| attached.shader == shader);
        found.ok_or_else(|| name.error(format!("`{}` is not attached to this pipeline", name.text)))
    }

    fn subgroup(&mut self, pipeline: &mut Pipeline, opener: Word<'a>) -> Parsed<()> {
        let attached = self.attached(pipeline)?;
        while let Some(option) = self.lexer.next_in_block(opener)? {
            match option.text {
                "FULLY_POPULATED" => attached.full_subgroups = self.lexer.switch()?,
                // It only permits what no device here does.
                "VARYING_SIZE" => drop(self.lexer.switch()?),
                "REQUIRED_SIZE" => {
                    let size = self.lexer.word("a size")?;
                    let what = "`MIN`, `MAX` or a power of two";
                    attached.subgroup_size = Some(match size.text {
                        "MIN" => SubgroupSize::Min,
                        "MAX" => SubgroupSize::Max,
                        _ if size.integer::<u32>(what)?.is_power_of_two() => SubgroupSize::Exactly(size.integer(what)?),
                        _ => return Err(size.is_not(what)),
                    });
                }
                _ => return Err(option.is_not("`FULLY_POPULATED`, `VARYING_SIZE`, `REQUIRED_SIZE` or `END`")),
            }
        }
        Ok(())
    }

    /// Optimisations keep a shader's meaning, so only the flags that change it count.
    fn compiler_flags(&mut self, pipeline: &mut Pipeline, opener: Word<'a>) -> Parsed<()> {
        let attached = self.attached(pipeline)?;
        // A block replaces the one that a derived pipeline inherits.
        if opener.text == "COMPILE_OPTIONS" {
            attached.defines.clear();
        } else {
            attached.clamps_indices = false;
        }
        while let Some(flag) = self.lexer.next_in_block(opener)? {
            match (flag.text, flag.text.strip_prefix("-D")) {
                ("--graphics-robust-access", _) => attached.clamps_indices = true,
                (_, Some(define)) => attached.defines.push(define.to_owned()),
                (text, _) if opener.text == "COMPILE_OPTIONS" || text.contains("spec-const") => {
                    return Err(unsupported(format!("the flag `{text}`"), flag.span));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn bind(&mut self, pipeline: &mut Pipeline) -> Parsed<()> {
        let what = self.lexer.word("`BUFFER` or `SAMPLER`")?;
        let mut names = vec![self.lexer.word("a name")?];
        while what.text.ends_with("_ARRAY")
            && let Some(name) = self.lexer.next_if(|text| !matches!(text, "AS" | "DESCRIPTOR_SET"))
        {
            names.push(name);
        }
        match what.text {
            "BUFFER" | "BUFFER_ARRAY" => self.bind_buffers(pipeline, &names),
            "SAMPLER" | "SAMPLER_ARRAY" => {
                let samplers = names.iter().map(|&name| self.samplers.find(name).map(Resource::Sampler));
                let samplers = samplers.collect::<Parsed<_>>()?;
                pipeline.bindings.insert(self.binding()?, samplers);
                Ok(())
            }
            _ => Err(what.is_not("`BUFFER`, `BUFFER_ARRAY`, `SAMPLER` or `SAMPLER_ARRAY`")),
        }
    }

    fn binding(&mut self) -> Parsed<Binding> {
        self.lexer.keyword("DESCRIPTOR_SET")?;
        let set = self.lexer.integer("a set's number")?;
        self.lexer.keyword("BINDING")?;
        Ok(Binding { set, binding: self.lexer.integer("a binding's number")? })
    }

    fn bind_buffers(&mut self, pipeline: &mut Pipeline, names: &[Word<'a>]) -> Parsed<()> {
        let buffers = names.iter().map(|&name| self.buffers.find(name)).collect::<Parsed<Vec<_>>>()?;
        self.lexer.keyword("AS")?;
        if names.len() == 1 && self.lexer.eat("push_constant") {
            pipeline.push_constants = Some(buffers[0]);
            return Ok(());
        }
        if names.len() == 1 && self.lexer.eat("device_address") {
            pipeline.pinned.insert(self.lexer.integer("an address")?, buffers[0]);
            return Ok(());
        }
        if let Some(word) = self.lexer.next_if(|text| Role::named(text).is_some())
            && let Some(role) = Role::named(word.text)
        {
            return match &mut pipeline.graphics {
                Some(graphics) => self.attachment(graphics, names[0], role, word),
                None => Err(word.error("only a graphics pipeline has attachments")),
            };
        }
        let (kind, storage) = self.lexer.choice(DESCRIPTORS)?;
        let mut views = vec![BindOptions::default(); names.len()];
        if kind == DescriptorKind::CombinedImage {
            self.lexer.keyword("SAMPLER")?;
            views.fill(BindOptions { sampler: Some(self.samplers.read(&mut self.lexer)?), ..BindOptions::default() });
        }
        let binding = self.binding()?;
        while let Some(option) = self.lexer.next() {
            self.view_option(option, kind, &mut views)?;
        }
        let resources = names.iter().zip(buffers).zip(views).map(|((name, buffer), view)| {
            self.resource(buffer, kind, storage, view).map_err(|why| name.error(format!("`{}` {why}", name.text)))
        });
        pipeline.bindings.insert(binding, resources.collect::<Parsed<_>>()?);
        Ok(())
    }

    fn view_option(&mut self, option: Word<'_>, kind: DescriptorKind, views: &mut [BindOptions]) -> Parsed<()> {
        if option.text == "BASE_MIP_LEVEL" && matches!(kind, DescriptorKind::Image | DescriptorKind::CombinedImage) {
            let level = self.lexer.integer("a level")?;
            views.iter_mut().for_each(|view| view.base_level = level);
            return Ok(());
        }
        for view in views {
            match (option.text, kind) {
                ("OFFSET", DescriptorKind::DynamicBuffer) => {
                    view.dynamic_offset = self.lexer.integer("an offset for each buffer")?
                }
                ("DESCRIPTOR_OFFSET", DescriptorKind::Buffer | DescriptorKind::DynamicBuffer) => {
                    view.offset = self.lexer.integer("an offset for each buffer")?;
                }
                ("DESCRIPTOR_RANGE", DescriptorKind::Buffer | DescriptorKind::DynamicBuffer)
                    if self.lexer.eat("-1") =>
                {
                    view.size = None
                }
                ("DESCRIPTOR_RANGE", DescriptorKind::Buffer | DescriptorKind::DynamicBuffer) => {
                    view.size = Some(self.lexer.integer("a range for each buffer")?);
                }
                _ => return Err(option.is_not("an option of this kind of binding")),
            }
        }
        Ok(())
    }

    /// An error says what is wrong with the buffer.
    fn resource(
        &self,
        buffer: BufferId,
        kind: DescriptorKind,
        storage: bool,
        view: BindOptions,
    ) -> Result<Resource, String> {
        let BindOptions { offset, size, dynamic_offset, base_level, sampler } = view;
        let length = self.script.buffers[buffer].bytes.len() as u64;
        if matches!(kind, DescriptorKind::Buffer | DescriptorKind::DynamicBuffer) {
            let start = offset.saturating_add(dynamic_offset.into());
            if start.saturating_add(size.unwrap_or(0)) > length {
                return Err(format!("has {length} bytes, and the bound range goes past them"));
            }
            let size = Some(size.unwrap_or(length - start));
            let dynamic_offset = if kind == DescriptorKind::DynamicBuffer { Some(dynamic_offset) } else { None };
            return Ok(Resource::Buffer { buffer, storage, offset, size, dynamic_offset });
        }
        let layout = self.script.buffers[buffer].image_layout().ok_or("has a type that no image format matches")?;
        match kind {
            DescriptorKind::TexelBuffer if length == 0 => Err("has no size".to_owned()),
            _ if base_level >= layout.levels => Err(format!("has no level {base_level}")),
            DescriptorKind::TexelBuffer => Ok(Resource::TexelBuffer { buffer, storage, format: layout.format }),
            _ => Ok(Resource::Image { buffer, storage, base_level, sampler }),
        }
    }
}
