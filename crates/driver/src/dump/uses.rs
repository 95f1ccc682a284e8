//! How shaders use their bindings, which decides how a script must bind them.

use std::collections::BTreeMap;

use spirkit_ir::{Binding, Shader, Space, Type};
use spirkit_spirv::Dim;

/// Variables may share a binding, so it can be several of these.
#[derive(Clone, Copy, Default)]
pub struct Use {
    pub buffer: bool,
    pub texels: bool,
    pub image: bool,
    pub sampler: bool,
    pub storage: bool,
    /// `None` for a runtime array.
    pub count: Option<u32>,
}

pub fn uses(shaders: &[&Shader]) -> BTreeMap<Binding, Use> {
    let mut uses = BTreeMap::<_, Use>::new();
    for (shader, global) in shaders.iter().flat_map(|shader| shader.globals.iter().map(move |it| (shader, it.1))) {
        let (Some(binding), true) = (global.binding, global.used) else { continue };
        let (ty, count) = match shader.types[global.ty] {
            Type::Descriptors { element, count, .. } => (element, count),
            _ => (global.ty, Some(1)),
        };
        let found = uses.entry(binding).or_insert(Use { count, ..Use::default() });
        found.count = found.count.zip(count).map(|(a, b)| a.max(b));
        found.sampler |= matches!(shader.types[ty], Type::Sampler | Type::SampledImage(_));
        match shader.types[ty] {
            Type::Pointer { space, .. } => {
                (found.buffer, found.storage) = (true, found.storage || space == Space::Storage)
            }
            Type::Image(image) | Type::SampledImage(image) => {
                (found.texels, found.image) = (image.dim == Dim::Buffer, image.dim != Dim::Buffer);
                found.storage |= image.storage;
            }
            _ => {}
        }
    }
    uses
}
