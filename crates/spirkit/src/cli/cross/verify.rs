//! `--verify` for a translation: compiles it, and binds to it what the module was given.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirkit_cross::{Language, Options, Resource, ResourceKind, Source, Translation};
use spirkit_ir::{Binding, ImageType, LiftOptions, Shader, Type};
use spirkit_job::image::Format;
use spirkit_job::raster::PortId;
use spirkit_job::{Command, Contents, Descriptor, Device, Job, Memory, ShaderStage};
use spirkit_source::{MISSING_COMPILER, UNSUPPORTED};
use spirkit_spirv::{BuiltIn, Diagnostic, Dim, ImageFormat, Module};

use super::metal::Metal;
use super::recompile;
use crate::cli::input::Input;
pub use crate::cli::verify::Args;
use crate::cli::verify::ports::{self, Column, Lane};
use crate::cli::verify::{Original, Rival, compare, refused, run_rival, stage_mut, stage_of};
use crate::cli::{Failure, Outcome, report};

const NOUN: &str = "translation";

/// One stage's translation, with what it was made from.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub input: &'a Input,
    pub options: &'a Options,
    /// Specialisation constants, with their values as text.
    pub constants: &'a [(String, String)],
    pub translation: &'a Translation,
    /// Whether it was translated with other stages, and so may have lost the outputs that those do not read.
    pub is_in_program: bool,
}

/// A translation that its compiler has accepted.
enum Compiled {
    Module(Arc<Module>),
    Metal(Metal),
}

pub fn run(args: &Args, subject: Subject<'_>) -> Outcome {
    if !args.is_wanted() {
        return Ok(());
    }
    let Subject { input, options, translation, constants, .. } = subject;
    let compiled = match options.language {
        Language::Msl => Metal::compile(translation, options).map(Compiled::Metal),
        _ => recompile::compile(options, translation).map(|module| Compiled::Module(module.into())),
    };
    let verdict = match compiled {
        Ok(compiled) => {
            let run = |job: &Job, device: &dyn Device| {
                let mut contents = match &compiled {
                    Compiled::Module(module) => subject.run_module(job, module, device),
                    Compiled::Metal(metal) => metal.run(job, subject),
                }?;
                subject.restore_clip_space(job, &mut contents);
                Ok(contents)
            };
            let is_module = matches!(compiled, Compiled::Module(_));
            let rival = Rival { noun: NOUN, name: options.language.to_string(), is_module, run: &run };
            let (entry, stage, inputs) = (options.entry.as_deref(), translation.stage, &subject.image_formats());
            compare(args, Original { input, entry, stage, constants, inputs }, &rival)?
        }
        Err(error) => match error.code.as_deref() {
            Some(MISSING_COMPILER) => return Err(Failure::Usage(error)),
            Some(UNSUPPORTED) => Diagnostic::warning(error.message).with_code("unverified"),
            _ => error,
        },
    };
    if verdict.is_error() {
        return Err(input.reject([verdict]));
    }
    report::print(&input.locator().reports([verdict]));
    Ok(())
}

/// The attributes and outputs of a job's vertex shader. Other stages have none.
pub fn columns(command: &Command) -> BTreeMap<Lane, Column> {
    let kernel = Some(stage_of(command)).filter(|stage| stage.runs_alone).and_then(|stage| stage.lift().ok());
    kernel.map(|kernel| ports::columns(&kernel, command.bindings())).unwrap_or_default()
}

impl Subject<'_> {
    /// Inputs that give the module's images the formats which the translation declares for them.
    fn image_formats(&self) -> Vec<(String, String)> {
        let lift = LiftOptions { entry: self.options.entry.clone(), ..LiftOptions::default() };
        let Ok(shader) = spirkit_ir::lift(&self.input.module, &lift) else { return Vec::new() };
        let input = |global| {
            let Type::Image(image @ ImageType { storage: true, format: ImageFormat::Unknown, .. }) =
                shader.types[shader.resource_type(global)]
            else {
                return None;
            };
            let Binding { set, binding } = shader.globals[global].binding.filter(|_| image.dim != Dim::SubpassData)?;
            let format = Format::from_spirv(self.options.image_format(image.scalar.kind)?)?;
            Some((format!("{set}.{binding}.format"), format.name().into()))
        };
        shader.globals.handles().filter(|&global| shader.globals[global].used).filter_map(input).collect()
    }

    /// Takes back what `--flip-y` and `--symmetric-depth` did to the positions.
    fn restore_clip_space(&self, job: &Job, contents: &mut Contents) {
        if !self.options.flip_y && !self.options.symmetric_depth {
            return;
        }
        let columns = columns(&job.commands[0]);
        let axis = |axis| columns.get(&Lane::of(PortId::BuiltIn(BuiltIn::Position), axis));
        let (Some(y), Some(z), Some(w)) = (axis(1), axis(2), axis(3)) else { return };
        let bytes = &mut contents.0[y.memory.index()].bytes;
        for vertex in 0.. {
            let get = |column: &Column| column.get(bytes, vertex).map(|bits| f32::from_bits(bits as u32));
            let (Some(down), Some(depth), Some(divisor)) = (get(y), get(z), get(w)) else { break };
            if self.options.flip_y {
                y.set(bytes, vertex, (-down).to_bits().into());
            }
            if self.options.symmetric_depth {
                z.set(bytes, vertex, ((depth + divisor) / 2.0).to_bits().into());
            }
        }
    }

    /// Whether the translation may lack an output of the module's: it has been warned of, or nothing reads it.
    pub fn may_lack(&self, lane: Lane) -> bool {
        self.is_in_program || lane == Lane::of(PortId::BuiltIn(BuiltIn::PointSize), 0)
    }

    /// A warning says why it cannot be run, and an error what went wrong.
    fn run_module(&self, original: &Job, module: &Arc<Module>, device: &dyn Device) -> Result<Contents, Diagnostic> {
        let (mut job, given) = (original.clone(), &original.commands[0]);
        let stage = stage_mut(&mut job.commands[0]);
        *stage = ShaderStage { module: module.clone(), entry: None, ..stage.clone() };
        let shader = stage.lift().map_err(|error| refused(device, NOUN, error.message))?;
        let mut bindings = self.bind_resources(&mut job, given, &shader, device)?;
        if let Command::Dispatch(pass) = given {
            let vertices = u64::from(pass.groups[0]) * u64::from(pass.groups[1]);
            for (binding, stride) in ports::arrays(&shader) {
                bindings.insert(binding, add_buffer(&mut job, vec![0; (vertices * stride) as usize], true));
            }
        }
        let (own, theirs) = (ports::columns(&shader, &bindings), columns(given));
        for (lane, column) in own.iter().filter(|(lane, _)| lane.is_input()) {
            if let Some(source) = theirs.get(lane) {
                column.copy_from(
                    &mut job.memories[column.memory].bytes,
                    source,
                    &original.memories[source.memory].bytes,
                );
            }
        }
        match &mut job.commands[0] {
            Command::Dispatch(pass) => pass.bindings = bindings,
            Command::Draw(pass) => pass.bindings = bindings,
        }

        let mut contents = run_rival(&job, device, NOUN)?;
        let added = contents.0.split_off(original.memories.len());
        for (&lane, column) in theirs.iter().filter(|(lane, _)| !lane.is_input()) {
            let stored = &mut contents.0[column.memory.index()];
            match own.get(&lane) {
                Some(source) => {
                    let from = &added[source.memory.index() - original.memories.len()];
                    column.copy_from(&mut stored.bytes, source, &from.bytes);
                }
                None => stored.known &= !self.may_lack(lane),
            }
        }
        Ok(contents)
    }

    fn bind_resources(
        &self,
        job: &mut Job,
        given: &Command,
        shader: &Shader,
        device: &dyn Device,
    ) -> Result<BTreeMap<Binding, Vec<Descriptor>>, Diagnostic> {
        let (mut bindings, mut sources) = (BTreeMap::new(), BTreeMap::new());
        for resource in &self.translation.resources {
            // Vulkan has no classes of register, so an HLSL compiler may have moved it.
            let named = shader.globals.iter().find(|(_, it)| it.name.as_ref() == Some(&resource.name));
            let moved = named.and_then(|(_, it)| it.binding).filter(|_| self.options.language == Language::Hlsl);
            let Some(binding) = moved.or(recompile::binding(self.options, resource)) else { continue };
            let mut descriptors = match (resource.kind, given) {
                (ResourceKind::WorkgroupCount, Command::Dispatch(pass)) => {
                    add_buffer(job, pass.groups.into_iter().chain([0]).flat_map(u32::to_le_bytes).collect(), false)
                }
                (ResourceKind::DrawBases, _) => add_buffer(job, vec![0; 16], false),
                _ => descriptors(given, resource),
            };
            if descriptors.is_empty() {
                continue;
            }
            if *sources.entry(binding).or_insert(resource.source) != resource.source {
                return Err(Diagnostic::warning(
                    "Vulkan cannot keep its bindings apart; give each its own with `--remap`",
                ));
            }
            // A texture and a sampler on one binding are the halves of one descriptor.
            if bindings.contains_key(&binding) {
                descriptors = resource.source.and_then(|source| bound(given, source)).unwrap_or_default();
            }
            for descriptor in &mut descriptors {
                fit_view(descriptor, shader, binding, device)?;
            }
            if self.options.language == Language::Wgsl {
                let elements = (binding.binding..).map(|index| Binding { binding: index, ..binding });
                bindings.extend(elements.zip(descriptors.into_iter().map(|descriptor| vec![descriptor])));
            } else {
                bindings.insert(binding, descriptors);
            }
        }
        Ok(bindings)
    }
}

fn add_buffer(job: &mut Job, bytes: Vec<u8>, storage: bool) -> Vec<Descriptor> {
    let range = job.memories.push(Memory::buffer("a buffer of the translation's", bytes)).into();
    vec![Descriptor::Buffer { range, storage, dynamic_offset: None }]
}

/// Shows an image as the translation declares it: a 1D one may have become 2D, and a cube an array.
fn fit_view(descriptor: &mut Descriptor, shader: &Shader, at: Binding, device: &dyn Device) -> Result<(), Diagnostic> {
    let global = shader.globals.handles().find(|&global| shader.globals[global].binding == Some(at));
    let declared = global.map(|global| &shader.types[shader.resource_type(global)]);
    if let (Descriptor::Image { view, storage, .. }, Some(Type::Image(image) | Type::SampledImage(image))) =
        (descriptor, declared)
    {
        if view.dim == Dim::Dim1D && image.dim != view.dim && !device.is_exact() {
            return Err(Diagnostic::warning("a Vulkan device cannot show a 1D image as a 2D one"));
        }
        (view.dim, view.arrayed, *storage) = (image.dim, image.arrayed, image.storage);
    }
    Ok(())
}

fn bound(command: &Command, source: Source) -> Option<Vec<Descriptor>> {
    match source {
        Source::Binding { set, binding } => command.bindings().get(&Binding { set, binding }).cloned(),
        Source::PushConstants => {
            let range = command.push_constants()?.into();
            Some(vec![Descriptor::Buffer { range, storage: false, dynamic_offset: None }])
        }
    }
}

/// What the module was given for a resource, in the form that the translation takes it.
pub fn descriptors(command: &Command, resource: &Resource) -> Vec<Descriptor> {
    let bound = |source| bound(command, source);
    let paired = match resource.sampler.and_then(bound).unwrap_or_default().get(resource.sampler_element as usize) {
        Some(&Descriptor::Sampler(sampler)) => Some(sampler),
        _ => None,
    };
    let adapt = |descriptor| match (descriptor, resource.kind) {
        (Descriptor::Image { sampler: Some(sampler), .. }, ResourceKind::Sampler | ResourceKind::SamplerTable) => {
            Descriptor::Sampler(sampler)
        }
        (Descriptor::Image { view, storage, .. }, ResourceKind::Texture) => {
            Descriptor::Image { view, storage, sampler: None }
        }
        (Descriptor::Image { view, storage, sampler }, ResourceKind::CombinedSampler) => {
            Descriptor::Image { view, storage, sampler: Some(paired.or(sampler).unwrap_or_default()) }
        }
        (descriptor, _) => descriptor,
    };
    resource.source.and_then(bound).into_iter().flatten().map(adapt).collect()
}
