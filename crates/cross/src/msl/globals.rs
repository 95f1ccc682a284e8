//! Metal has no globals. The entry point takes or declares them, and each function is passed those that it uses.

use spirkit_ir::{GlobalId, ImageType, Space, Type};
use spirkit_spirv::{BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel};

use super::capabilities::{Msl, Need};
use super::interface;
use crate::passes::memory::Access;
use crate::passes::varyings::Interpolation;
use crate::print::Writer;

pub fn address_space(space: Space, access: Access) -> &'static str {
    match space {
        Space::Storage | Space::Physical if !access.writes => "const device",
        Space::Storage | Space::Physical if access.coherent => "coherent(device) device",
        Space::Storage | Space::Physical => "device",
        Space::Uniform | Space::PushConstant => "constant",
        Space::Workgroup => "threadgroup",
        _ => "thread",
    }
}

/// A type in an address space. That of a pointer follows it.
pub fn qualified(space: &str, ty: &str) -> String {
    if ty.ends_with('*') { format!("{ty} {space}") } else { format!("{space} {ty}") }
}

/// The type that a buffer or a variable is reached through, less its `*` or `&`, and whether it is a pointer.
pub fn target(out: &mut Writer, global: GlobalId, space: Space) -> (String, bool) {
    let (ty, is_pointer) = match *out.type_at(out.global_pointee(global)) {
        Type::RuntimeArray { element } => (element, true),
        _ => (out.global_pointee(global), false),
    };
    (
        qualified(address_space(space, Access::of(&out.shader.globals[global].decorations)), &out.type_name(ty)),
        is_pointer,
    )
}

impl Msl {
    /// The declarator with which a global is passed.
    pub fn parameter(&self, out: &mut Writer, global: GlobalId) -> String {
        let (name, access) = (out.globals[&global].clone(), Access::of(&out.shader.globals[global].decorations));
        if access.coherent && access.writes {
            self.need(out, Need::Coherence);
        }
        match (out.shader.space(global), out.shader.descriptor_count(global)) {
            (_, Some(count)) => self.array_parameter(out, global, count, &name),
            (None, _) => format!("{} {name}", self.handle_type(out, global)),
            (Some(Space::Input), _) => out.global_declarator(global, &name),
            (Some(space), _) => {
                let (ty, is_pointer) = target(out, global, space);
                format!("{ty}{} {}{name}", if is_pointer { "*" } else { "&" }, restriction(access))
            }
        }
    }

    pub fn handle_type(&self, out: &mut Writer, global: GlobalId) -> String {
        match *out.type_at(out.global_pointee(global)) {
            Type::Image(image) => texture_type(out, image, Access::of(&out.shader.globals[global].decorations)),
            Type::Sampler | Type::ComparisonSampler => "sampler".into(),
            _ => out.type_name(out.global_pointee(global)),
        }
    }
}

/// What stands between a pointer's type and its name.
pub fn restriction(access: Access) -> &'static str {
    if access.restrict { "__restrict " } else { "" }
}

fn texture_type(out: &mut Writer, image: ImageType, access: Access) -> String {
    let is_depth = image.depth && !image.storage;
    let shape = match image.dim {
        _ if image.storage && image.multisampled => out.refuse("a multisampled storage image"),
        _ if image.scalar.bits == 64 => out.refuse("an image of 64-bit components"),
        Dim::Dim1D if !is_depth => "1d",
        Dim::Dim2D if image.multisampled => "2d_ms",
        Dim::Dim2D => "2d",
        Dim::Dim3D if !is_depth && !image.arrayed => "3d",
        Dim::Cube => "cube",
        Dim::Buffer if !is_depth => "_buffer",
        dim => out.refuse(format!("this image of dimension {dim}")),
    };
    let access = match access {
        _ if !image.storage => "",
        Access { reads: true, writes: true, coherent: true, .. } => ", access::read_write, memory_coherence_device",
        Access { reads: true, writes: true, .. } => ", access::read_write",
        Access { writes: true, .. } => ", access::write",
        _ => ", access::read",
    };
    let (family, layers) = (if is_depth { "depth" } else { "texture" }, if image.arrayed { "_array" } else { "" });
    format!("{family}{shape}{layers}<{}{access}>", out.number_type(image.scalar, 1))
}

/// The declaration of a private or workgroup variable.
pub fn local_variable(out: &mut Writer, global: GlobalId) -> Option<String> {
    let (initializer, name) = (out.shader.globals[global].initializer, out.globals[&global].clone());
    match out.shader.space(global)? {
        Space::Workgroup => Some(format!("threadgroup {};", out.global_declarator(global, &name))),
        Space::Private => Some(format!("{}{};", out.global_declarator(global, &name), out.initial_value(initializer))),
        _ => None,
    }
}

/// An input or an output with its attributes.
pub fn varying(out: &mut Writer, global: GlobalId, name: &str) -> String {
    let (info, ty) = (&out.shader.globals[global], out.type_at(out.global_pointee(global)));
    let (is_input, stage) = (out.shader.space(global) == Some(Space::Input), out.shader.entry.stage);
    let (location, index) =
        (info.decorations.value(Decoration::Location).unwrap_or(0), info.decorations.value(Decoration::Index));
    let attribute = match (info.built_in, is_input, stage == ExecutionModel::Vertex) {
        (Some(BuiltIn::ClipDistance), ..) if let Some(index) = index => format!("user(clip{index})"),
        (Some(BuiltIn::ClipDistance), ..) => {
            return format!("float {name} [[clip_distance]] [{}]", ty.part_count().unwrap_or(1));
        }
        (Some(built_in), ..) => {
            built_in_attribute(out, built_in, info.decorations.has(Decoration::Invariant) && !is_input)
        }
        (_, true, true) => format!("attribute({location})"),
        (_, false, true) => format!("user(locn{location})"),
        (_, true, false) => format!("user(locn{location}){}", interpolation(Interpolation::of(&info.decorations, ty))),
        (_, false, false) => {
            format!("color({location}){}", index.map(|index| format!(", index({index})")).unwrap_or_default())
        }
    };
    format!("{} [[{attribute}]]", out.global_declarator(global, name))
}

fn built_in_attribute(out: &mut Writer, built_in: BuiltIn, is_invariant: bool) -> String {
    let is_in_vertex = out.shader.entry.stage == ExecutionModel::Vertex;
    let Some(name) = interface::attribute(built_in) else { return out.refuse(format!("the built-in {built_in}")) };
    match built_in {
        BuiltIn::SubgroupSize | BuiltIn::SubgroupLocalInvocationId if is_in_vertex => {
            out.refuse("subgroups in a vertex shader")
        }
        BuiltIn::FragDepth if out.has_mode(ExecutionMode::DepthGreater) => format!("{name}(greater)"),
        BuiltIn::FragDepth if out.has_mode(ExecutionMode::DepthLess) => format!("{name}(less)"),
        BuiltIn::FragDepth => format!("{name}(any)"),
        BuiltIn::SampleMask if out.has_mode(ExecutionMode::PostDepthCoverage) => format!("{name}, post_depth_coverage"),
        BuiltIn::Position if is_invariant => format!("{name}, invariant"),
        _ => name.into(),
    }
}

fn interpolation(how: Interpolation) -> String {
    let place = match how {
        Interpolation { flat: true, .. } => return ", flat".into(),
        Interpolation { sample: true, .. } => "sample",
        Interpolation { centroid: true, .. } => "centroid",
        Interpolation { linear: true, .. } => "center",
        _ => return String::new(),
    };
    format!(", {place}_{}perspective", if how.linear { "no_" } else { "" })
}
