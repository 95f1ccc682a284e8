//! Makes a job of a pipeline and of the buffers as they are now.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spirkit_job::{
    Binding, Command, ComputePass, Descriptor, Device, Error, Job, Memory, MemoryId, Range, ShaderStage, View,
};
use spirkit_spirv::{Dim, Location, Module, Op, bindings};

use crate::options::Options;
use crate::outcome::unsupported;
use crate::script::{Attached, Buffer, BufferId, Pipeline, Resource, Script, SubgroupSize};

type Bindings = BTreeMap<Binding, Vec<Descriptor>>;

pub struct JobBuilder<'s> {
    pub script: &'s Script,
    device: &'s dyn Device,
    options: &'s Options,
    pub job: Job,
    /// Where each buffer that is bound lies in the job.
    pub memories: BTreeMap<BufferId, MemoryId>,
    pub stencil: Option<(BufferId, MemoryId)>,
    /// How the shaders declare each image: its dimension, and whether it is arrayed.
    images: HashMap<Binding, (Dim, bool)>,
}

impl<'s> JobBuilder<'s> {
    pub fn new(script: &'s Script, device: &'s dyn Device, options: &'s Options) -> Self {
        let job = Job { timeout: options.timeout, ..Job::default() };
        Self { script, device, options, job, memories: BTreeMap::new(), stencil: None, images: HashMap::new() }
    }

    pub fn dispatch(&mut self, pipeline: &Pipeline, stage: ShaderStage, groups: [u32; 3]) -> Result<(), Error> {
        let mut pass = ComputePass::new(stage, groups);
        (pass.bindings, pass.push_constants) = self.bind(pipeline)?;
        self.job.commands.push(Command::Dispatch(pass));
        Ok(())
    }

    pub fn stage(&mut self, attached: &Attached, module: Arc<Module>) -> Result<ShaderStage, Error> {
        let Self { device, options, .. } = *self;
        self.images.extend(declared_images(&module));
        let mut stage = ShaderStage::new(module);
        stage.entry = attached.entry.clone().or_else(|| main_entry(&stage.module));
        stage.specialization = attached.specialization.iter().map(|(&id, &(_, bits))| (id, bits)).collect();
        stage.subgroup_size = match attached.subgroup_size {
            None => options.subgroup_size,
            Some(SubgroupSize::Min) => Some(*device.subgroup_sizes().start()),
            Some(SubgroupSize::Max) => Some(*device.subgroup_sizes().end()),
            Some(SubgroupSize::Exactly(size)) => Some(size),
        };
        // Scripts also ask for full subgroups where the workgroup cannot be split into them, which Vulkan forbids.
        let widest = stage.subgroup_size.unwrap_or(*device.subgroup_sizes().end());
        stage.full_subgroups = attached.full_subgroups && stage.lift()?.entry.workgroup_size[0].is_multiple_of(widest);
        Ok(stage)
    }

    /// The descriptors and the push constants.
    pub fn bind(&mut self, pipeline: &Pipeline) -> Result<(Bindings, Option<MemoryId>), Error> {
        let mut bindings = Bindings::new();
        for (&binding, resources) in &pipeline.bindings {
            let descriptors = resources.iter().map(|&it| self.descriptor(binding, it)).collect::<Result<_, _>>()?;
            bindings.insert(binding, descriptors);
        }
        for (&address, &buffer) in &pipeline.pinned {
            let memory = self.memory(buffer, false)?;
            self.job.pinned.insert(address, memory);
        }
        // A copy, since the buffer may be bound as well.
        let push_constants = pipeline.push_constants.map(|buffer| &self.script.buffers[buffer]);
        let copy = |buffer: &Buffer| self.job.memories.push(Memory::buffer(&buffer.name, buffer.bytes.clone()));
        Ok((bindings, push_constants.map(copy)))
    }

    fn descriptor(&mut self, binding: Binding, resource: Resource) -> Result<Descriptor, Error> {
        Ok(match resource {
            Resource::Buffer { buffer, storage, offset, size, dynamic_offset } => {
                let range = Range { memory: self.memory(buffer, false)?, offset, size };
                Descriptor::Buffer { range, storage, dynamic_offset }
            }
            Resource::TexelBuffer { buffer, storage, format } => {
                Descriptor::TexelBuffer { range: self.memory(buffer, false)?.into(), storage, format }
            }
            Resource::Image { buffer, storage, base_level, sampler } => {
                let memory = self.memory(buffer, true)?;
                let is_deep = self.job.memories[memory].image.is_some_and(|image| image.extent[2] > 1);
                let undeclared = (if is_deep { Dim::Dim3D } else { Dim::Dim2D }, false);
                let (dim, arrayed) = self.images.get(&binding).copied().unwrap_or(undeclared);
                Descriptor::Image { view: View { memory, dim, arrayed, base_level }, storage, sampler }
            }
            Resource::Sampler(sampler) => Descriptor::Sampler(sampler),
        })
    }

    /// Every binding of a buffer shares one memory.
    pub fn memory(&mut self, id: BufferId, as_image: bool) -> Result<MemoryId, Error> {
        let buffer = &self.script.buffers[id];
        let memory = *self.memories.entry(id).or_insert_with(|| {
            let image = if as_image { buffer.image_layout() } else { None };
            let mut bytes = [&buffer.bytes[..], &buffer.further_levels].concat();
            bytes.resize(image.map_or(buffer.bytes.len(), |image| image.size() as usize), 0);
            self.job.memories.push(Memory { label: buffer.name.clone(), bytes, image, shared: None })
        });
        if self.job.memories[memory].image.is_some() != as_image {
            let what = format!("binding `{}` as both an image and a buffer", buffer.name);
            return Err(unsupported(what, Location::Whole).into());
        }
        Ok(memory)
    }
}

/// `main` is the default, but a module's only entry point may have any name.
fn main_entry(module: &Module) -> Option<String> {
    module.globals().filter(|inst| inst.op() == Op::EntryPoint).map(|inst| inst.string(2)).find(|name| name == "main")
}

fn declared_images(module: &Module) -> HashMap<Binding, (Dim, bool)> {
    let image = |variable: bindings::BoundVariable<'_>| {
        let image = variable.image()?;
        Some((variable.binding, (image.value(1), image.literal(3) != 0)))
    };
    bindings::descriptors(module).filter_map(image).collect()
}
