//! What a Vulkan driver must be told about a pass's shader, and must not be given.

use std::collections::BTreeMap;

use spirkit_ir::{Binding, Global, Shader, Space, Type};
use spirkit_job::{Descriptor, Error, ShaderStage};
use spirkit_spirv::Dim;

pub type Bindings = BTreeMap<Binding, Vec<Descriptor>>;

/// What a pass's shader asks of a device that reads SPIR-V itself.
#[derive(Clone, Debug)]
pub struct Needs {
    pub entry: String,
    pub workgroup_size: [u32; 3],
    pub workgroup_bytes: u32,
    pub push_constant_bytes: u32,
    /// Its specialisation, each value as wide as its constant.
    pub constants: BTreeMap<u32, Vec<u8>>,
}

impl Needs {
    /// Lifts the shader, so that a malformed module or a mismatched binding is refused before a driver sees it.
    pub fn of(stage: &ShaderStage, bindings: &Bindings) -> Result<Self, Error> {
        if stage.runs_alone {
            return Err(Error::Unsupported("on a Vulkan device a vertex shader runs only in a script's draw".into()));
        }
        let shader = stage.lift()?;
        let used = || shader.globals.iter().map(|(_, global)| global).filter(|global| global.used);
        used().try_for_each(|global| Self::check_binding(bindings, &shader, global))?;
        let sizes = |wanted: Space| {
            let pointees = used().filter_map(|global| shader.pointee(global.ty));
            pointees.filter(move |&(space, _)| space == wanted).map(|(_, layout)| &shader.layouts[layout])
        };
        // Workgroup blocks with explicit layouts overlay one another.
        let workgroup_bytes = sizes(Space::Workgroup).fold(0, |sum: u32, layout| {
            if layout.explicit { sum.max(layout.size) } else { sum.saturating_add(layout.size) }
        });
        let constants = spirkit_ir::spec_constants(&stage.module).into_iter().filter_map(|constant| {
            // A bool takes four bytes.
            let size = if constant.scalar.bits == 1 { 4 } else { usize::from(constant.scalar.bits / 8) };
            Some((constant.id, stage.specialization.get(&constant.id)?.to_le_bytes()[..size].to_vec()))
        });
        Ok(Self {
            entry: shader.entry.name.clone(),
            workgroup_size: shader.entry.workgroup_size,
            workgroup_bytes,
            push_constant_bytes: sizes(Space::PushConstant).map(|layout| layout.size).max().unwrap_or(0),
            constants: constants.collect(),
        })
    }

    fn check_binding(bindings: &Bindings, shader: &Shader, global: &Global) -> Result<(), Error> {
        let Some(place @ Binding { set, binding }) = global.binding else { return Ok(()) };
        let (mut ty, mut least) = (global.ty, 1);
        while let Type::Descriptors { element, count, .. } = shader.types[ty] {
            (ty, least) = (element, count.unwrap_or(1).saturating_mul(least));
        }
        let bound = bindings.get(&place).map_or(&[][..], Vec::as_slice);
        if bound.len() >= least as usize && bound.iter().all(|descriptor| serves(descriptor, &shader.types[ty])) {
            return Ok(());
        }
        let name = global.name.as_ref().map_or("a variable".into(), |name| format!("`{name}`"));
        Err(Error::Unsupported(format!(
            "Vulkan cannot run this: what is bound at {set}.{binding} does not suit {name}"
        )))
    }
}

fn serves(descriptor: &Descriptor, ty: &Type) -> bool {
    match (descriptor, ty) {
        (&Descriptor::Buffer { storage, .. }, &Type::Pointer { space, .. }) => storage == (space == Space::Storage),
        (&Descriptor::TexelBuffer { storage, .. }, Type::Image(image) | Type::SampledImage(image)) => {
            image.dim == Dim::Buffer && image.storage == storage
        }
        (Descriptor::Image { sampler: None, .. }, Type::SampledImage(_)) => false,
        (&Descriptor::Image { view, storage, .. }, Type::Image(image) | Type::SampledImage(image)) => {
            (view.dim, view.arrayed, storage) == (image.dim, image.arrayed, image.storage)
        }
        (Descriptor::Sampler(_) | Descriptor::Image { sampler: Some(_), .. }, Type::Sampler) => true,
        _ => false,
    }
}
