//! The declarations of WGSL's resources and variables, and of its entry point's inputs and outputs.

use spirkit_ir::{GlobalId, ImageType, Space, Type};
use spirkit_spirv::{BuiltIn, Decoration, Dim, ExecutionModel, ImageFormat};

use super::capabilities::{SUBGROUPS, USE_WEBGPU, Wgsl, built_in_name};
use crate::passes::descriptors::MOST_ELEMENTS;
use crate::passes::images::{Encoding, format_components};
use crate::passes::memory::Access;
use crate::passes::varyings::Interpolation;
use crate::print::Writer;

pub fn declare(out: &mut Writer, global: GlobalId) {
    let (info, name) = (&out.shader.globals[global], out.globals[&global].clone());
    match out.shader.space(global) {
        Some(Space::Input | Space::Output) => drop(out.global_declarator(global, "")),
        Some(Space::Private) => {
            let declarator = out.global_declarator(global, &name);
            let value = out.initial_value(info.initializer.filter(|&it| out.shader.fixed_bits(it) != Some(0)));
            out.simple(&format!("var<private> {declarator}{value}"));
        }
        Some(Space::Workgroup) => {
            let declarator = out.global_declarator(global, &name);
            out.line(format!("var<workgroup> {declarator};"));
        }
        _ => declare_resource(out, global, name),
    }
}

/// An array of resources is declared element by element, on consecutive bindings.
fn declare_resource(out: &mut Writer, global: GlobalId, name: String) {
    let (access, pointee) = (Access::of(&out.shader.globals[global].decorations), out.global_pointee(global));
    let (space, ty) = match (out.shader.space(global), out.type_at(pointee)) {
        (Some(Space::Storage), _) if access.writes => ("<storage, read_write>", out.type_name(pointee)),
        (Some(Space::Storage), _) => ("<storage, read>", out.type_name(pointee)),
        (Some(_), _) => ("<uniform>", out.type_name(pointee)),
        (_, &Type::Image(image)) => ("", texture_type(out, image, access)),
        (_, Type::ComparisonSampler) => ("", "sampler_comparison".into()),
        (_, Type::Sampler) => ("", "sampler".into()),
        _ => out.refuse("this kind of resource"),
    };
    let names = match out.shader.descriptor_count(global) {
        None => vec![name],
        Some(Some(count @ ..=MOST_ELEMENTS)) => out.name_elements(global, count),
        Some(_) => out.refuse(format!("an array of resources with no length, or with over {MOST_ELEMENTS},")),
    };
    let slot = out.slot(global);
    for (name, binding) in names.iter().zip(u64::from(slot.binding)..) {
        out.line(format!("@group({}) @binding({binding}) var{space} {name}: {ty};", slot.set));
    }
}

fn format_name(format: ImageFormat) -> Option<String> {
    let (suffix, kind) = match (format, format_components(format).1) {
        (ImageFormat::Unknown | ImageFormat::R64i | ImageFormat::R64ui, _) => return None,
        (ImageFormat::R11fG11fB10f, _) => return Some("rg11b10ufloat".into()),
        (_, Encoding::Float) => ("f", "float"),
        (_, Encoding::Unorm) => ("", "unorm"),
        (_, Encoding::Snorm) => ("snorm", "snorm"),
        (_, Encoding::Signed) => ("i", "sint"),
        (_, Encoding::Unsigned) => ("ui", "uint"),
    };
    Some(format!("{}{kind}", format.to_string().to_lowercase().strip_suffix(suffix)?))
}

fn texture_type(out: &mut Writer, image: ImageType, access: Access) -> String {
    let shape = match (image.dim, image.arrayed, image.multisampled) {
        (Dim::Dim1D, false, false) => "1d",
        (Dim::Dim2D, false, false) => "2d",
        (Dim::Dim2D, true, false) => "2d_array",
        (Dim::Dim3D, false, false) => "3d",
        (Dim::Dim2D, false, true) if !image.storage => "multisampled_2d",
        (Dim::Cube, false, false) if !image.storage => "cube",
        (Dim::Cube, true, false) if !image.storage => "cube_array",
        (Dim::Buffer, ..) => return out.refuse("a texel buffer"),
        (dim, ..) => return out.refuse(format!("this image of dimension {dim}")),
    };
    if image.storage {
        let format = format_name(image.format).unwrap_or_else(|| {
            out.refuse_in_profile("a storage image with no format, or a 64-bit one", "`--image-format` gives one")
        });
        let access = match (access.reads, access.writes) {
            (true, true) => "read_write",
            (_, true) => "write",
            _ => "read",
        };
        return format!("texture_storage_{shape}<{format}, {access}>");
    }
    match (image.depth, image.dim) {
        (true, Dim::Dim2D | Dim::Cube) => format!("texture_depth_{shape}"),
        (true, dim) => out.refuse(format!("a depth texture of dimension {dim}")),
        _ if image.scalar.bits != 32 => out.refuse(format!("an image of {}-bit components", image.scalar.bits)),
        _ => format!("texture_{shape}<{}>", out.number_type(image.scalar, 1)),
    }
}

impl Wgsl {
    /// An input or an output with its attributes.
    pub fn varying(&self, out: &mut Writer, global: GlobalId, name: &str) -> String {
        let (shader, info) = (out.shader, &out.shader.globals[global]);
        let (is_input, declarator) = (shader.space(global) == Some(Space::Input), out.global_declarator(global, name));
        if let Some(built_in) = info.built_in {
            let is_invariant = built_in == BuiltIn::Position && info.decorations.has(Decoration::Invariant);
            let attribute = self.built_in(out, built_in, is_input);
            return format!("{}@builtin({attribute}) {declarator}", if is_invariant { "@invariant " } else { "" });
        }
        let mut attributes = format!("@location({})", info.decorations.value(Decoration::Location).unwrap_or(0));
        let index = |global: GlobalId| shader.globals[global].decorations.value(Decoration::Index).unwrap_or(0);
        if is_input == (self.stage == ExecutionModel::Fragment) {
            attributes += interpolation(Interpolation::of(&info.decorations, out.type_at(out.global_pointee(global))));
        } else if !is_input && out.varyings(Space::Output).into_iter().any(|other| index(other) > 0) {
            out.enable("enable dual_source_blending;");
            attributes += &format!(" @blend_src({})", index(global));
        }
        format!("{attributes} {declarator}")
    }

    fn built_in(&self, out: &mut Writer, built_in: BuiltIn, is_input: bool) -> &'static str {
        match built_in {
            BuiltIn::ClipDistance if is_input => out.refuse("clip distances in a fragment shader"),
            BuiltIn::ClipDistance => out.enable("enable clip_distances;"),
            BuiltIn::PrimitiveId => out.enable("enable primitive_index;"),
            BuiltIn::SubgroupSize
            | BuiltIn::SubgroupLocalInvocationId
            | BuiltIn::SubgroupId
            | BuiltIn::NumSubgroups => {
                let is_flat = out.shader.entry.workgroup_size[1..] == [1, 1];
                let is_index = matches!(built_in, BuiltIn::SubgroupId | BuiltIn::SubgroupLocalInvocationId);
                match self.subgroup_directives() {
                    _ if self.stage == ExecutionModel::Vertex => out.refuse("subgroups in a vertex shader"),
                    Ok(_) if is_index && !is_flat && self.is_for_naga() => out
                        .refuse_in_profile("this built-in for naga, in a workgroup of several dimensions", USE_WEBGPU),
                    Ok(directives) => out.features.extend(directives),
                    Err(help) => out.refuse_in_profile(SUBGROUPS, help),
                }
            }
            _ => {}
        }
        built_in_name(built_in).unwrap_or_else(|| out.refuse(format!("the built-in {built_in}")))
    }
}

fn interpolation(how: Interpolation) -> &'static str {
    match (how.linear, how.centroid, how.sample) {
        _ if how.flat => " @interpolate(flat)",
        (true, true, _) => " @interpolate(linear, centroid)",
        (true, _, true) => " @interpolate(linear, sample)",
        (true, ..) => " @interpolate(linear)",
        (_, true, _) => " @interpolate(perspective, centroid)",
        (_, _, true) => " @interpolate(perspective, sample)",
        _ => "",
    }
}
