//! Whether a sampler's border holds integers or floats.
//!
//! Vulkan has the program say so, and leaves the texel undefined if it does not match the image. A job's samplers do
//! not say, so the answer is read from the shader: each `OpSampledImage` is followed back to its sampler's binding.

use std::collections::{HashMap, HashSet};

use spirkit_job::Binding;
use spirkit_spirv::{Decoration, Id, Inst, Module, Op};

/// The bindings of the samplers that the shader joins to images of each type.
pub struct SamplerUses {
    pub with_integers: HashSet<Binding>,
    pub with_floats: HashSet<Binding>,
}

impl SamplerUses {
    pub fn of(modules: &[&Module]) -> Self {
        let mut all = Self { with_integers: HashSet::new(), with_floats: HashSet::new() };
        for own in modules.iter().map(|module| Self::of_one(module)) {
            all.with_integers.extend(own.with_integers);
            all.with_floats.extend(own.with_floats);
        }
        all
    }

    fn of_one(module: &Module) -> Self {
        let (mut integer_samplers, mut float_samplers) = (Vec::new(), Vec::new());
        for inst in module.instructions().filter(|inst| inst.op() == Op::SampledImage) {
            if sampled_type(inst) == Some(Op::TypeInt) {
                integer_samplers.push(inst.id(1));
            } else {
                float_samplers.push(inst.id(1));
            }
        }
        let sources = sources(module);
        Self {
            with_integers: bindings_behind(module, &sources, integer_samplers),
            with_floats: bindings_behind(module, &sources, float_samplers),
        }
    }
}

fn sampled_type(sampled_image: Inst<'_>) -> Option<Op> {
    let module = sampled_image.module();
    let image_type = module.def(module.type_of(sampled_image.id(0))?)?;
    Some(module.def(image_type.id(0))?.op())
}

/// What each value may be loaded or copied from. A parameter comes from the arguments of every call.
fn sources(module: &Module) -> HashMap<Id, Vec<Id>> {
    let (mut parameters, mut function) = (HashMap::<Id, Vec<Id>>::new(), Id(0));
    for inst in module.instructions() {
        match (inst.op(), inst.result()) {
            (Op::Function, Some(id)) => function = id,
            (Op::FunctionParameter, Some(id)) => parameters.entry(function).or_default().push(id),
            _ => {}
        }
    }
    let mut sources = HashMap::<Id, Vec<Id>>::new();
    for inst in module.instructions() {
        match (inst.op(), inst.result()) {
            (Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(id)) => {
                sources.entry(id).or_default().push(inst.id(0));
            }
            (Op::FunctionCall, _) => {
                for (&parameter, argument) in parameters.get(&inst.id(0)).into_iter().flatten().zip(inst.ids_from(1)) {
                    sources.entry(parameter).or_default().push(argument);
                }
            }
            _ => {}
        }
    }
    sources
}

fn bindings_behind(module: &Module, sources: &HashMap<Id, Vec<Id>>, mut pending: Vec<Id>) -> HashSet<Binding> {
    let (mut seen, mut bindings) = (HashSet::new(), HashSet::new());
    while let Some(id) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        pending.extend(sources.get(&id).into_iter().flatten());
        if let Some(binding) = module.decoration(id, Decoration::Binding) {
            let set = module.decoration(id, Decoration::DescriptorSet).map_or(0, |set| set.literal());
            bindings.insert(Binding { set, binding: binding.literal() });
        }
    }
    bindings
}
