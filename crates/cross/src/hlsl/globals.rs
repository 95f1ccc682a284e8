//! The declarations of HLSL's resources and variables, and of its entry point's inputs and outputs.

use spirkit_ir::{GlobalId, ImageType, Space, Type};
use spirkit_spirv::{BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel};

use super::capabilities::{Hlsl, class};
use super::{images, interface};
use crate::passes::drawing::has_interlock;
use crate::passes::images::{Encoding, format_components};
use crate::passes::memory::Access;
use crate::passes::slots::{self, Class};
use crate::passes::varyings::Interpolation;
use crate::print::Writer;

impl Hlsl {
    pub fn declare(&self, out: &mut Writer, global: GlobalId) {
        let (info, name) = (&out.shader.globals[global], out.globals[&global].clone());
        let access = Access::of(&info.decorations);
        let writable = match access.coherent || access.volatile {
            _ if has_interlock(out.shader) => "RasterizerOrdered",
            true => "globallycoherent RW",
            false => "RW",
        };
        let ty = match (out.shader.space(global), out.type_at(out.global_pointee(global))) {
            (Some(Space::Input | Space::Output), ty) if ty.scalar().is_some_and(|scalar| scalar.bits == 64) => {
                return out.refuse("an input or an output of 64-bit numbers");
            }
            (Some(Space::Input | Space::Output), _) => return drop(out.global_declarator(global, "")),
            (Some(space @ (Space::Private | Space::Workgroup)), _) => {
                let (value, declarator) = (out.initial_value(info.initializer), out.global_declarator(global, &name));
                return out.line(format!(
                    "{} {declarator}{value};",
                    if space == Space::Workgroup { "groupshared" } else { "static" }
                ));
            }
            (Some(Space::Storage), _) if access.writes => format!("{writable}ByteAddressBuffer"),
            (Some(Space::Storage), _) => "ByteAddressBuffer".into(),
            (Some(_), Type::Struct { .. }) if !self.is_fxc() => {
                format!("ConstantBuffer<{}>", out.type_name(out.global_pointee(global)))
            }
            (Some(_), _) if out.shader.descriptor_count(global).is_some() => out.refuse("an array of constant buffers"),
            (Some(_), _) => {
                let (declarator, block) =
                    (out.global_declarator(global, &name), out.names.global(&format!("{name}_buffer")));
                return out.line(format!("cbuffer {block} : {} {{ {declarator}; }};", register(out, global)));
            }
            (_, &Type::Image(image)) if image.storage => format!("{writable}{}", image_type(out, image)),
            (_, &Type::Image(image)) => image_type(out, image),
            (_, Type::ComparisonSampler) => "SamplerComparisonState".into(),
            (_, Type::Sampler) => "SamplerState".into(),
            _ => out.type_name(out.global_pointee(global)),
        };
        let brackets = match out.shader.descriptor_count(global) {
            Some(Some(count)) => format!("[{count}]"),
            Some(None) if self.is_fxc() => out.refuse("an array of resources that has no length"),
            Some(None) => "[]".into(),
            None => String::new(),
        };
        out.line(format!("{ty} {name}{brackets} : {};", register(out, global)));
    }

    /// An input or an output with its qualifiers and its semantic.
    pub fn varying(&self, out: &mut Writer, global: GlobalId, name: &str) -> String {
        let (info, is_input) = (&out.shader.globals[global], out.shader.space(global) == Some(Space::Input));
        let [location, index] =
            [Decoration::Location, Decoration::Index].map(|it| info.decorations.value(it).unwrap_or(0));
        let is_interpolated =
            is_input == (self.stage == ExecutionModel::Fragment) && self.stage != ExecutionModel::GLCompute;
        let chosen = self.semantics.iter().rev().find(|it| it.0 == location);
        let semantic = match (info.built_in, chosen) {
            (Some(built_in), _) => self.built_in_semantic(out, built_in, index),
            (_, Some((_, semantic))) if is_input && !is_interpolated => semantic.clone(),
            _ if is_input || is_interpolated => format!("TEXCOORD{location}"),
            _ if location.saturating_add(index) > 7 => out.refuse("an output at a location above 7"),
            _ => format!("SV_Target{}", location.saturating_add(index)),
        };
        let mut how = Interpolation::default();
        if is_interpolated && info.built_in.is_none() {
            how = Interpolation::of(&info.decorations, out.type_at(out.global_pointee(global)));
        }
        // A bound on depth asks for the position at the centroid.
        how.centroid |= info.built_in == Some(BuiltIn::FragCoord) && depth_bound(out).is_some();
        how.linear |= info.built_in == Some(BuiltIn::BaryCoordNoPerspKHR);
        let words = [
            (info.decorations.has(Decoration::Invariant) && !is_input, "precise "),
            (how.flat, "nointerpolation "),
            (how.linear, "noperspective "),
            (how.centroid, "centroid "),
            (how.sample, "sample "),
        ];
        let qualifiers: String = words.into_iter().filter(|word| word.0).map(|word| word.1).collect();
        format!("{qualifiers}{} : {semantic}", out.global_declarator(global, name))
    }

    fn built_in_semantic(&self, out: &mut Writer, built_in: BuiltIn, index: u32) -> String {
        let has_both = |other| out.shader.globals.iter().any(|(_, info)| info.built_in == Some(other));
        match (interface::semantic(built_in).filter(|&(_, model)| model <= self.model), built_in) {
            (Some((name, _)), BuiltIn::ClipDistance | BuiltIn::CullDistance) => format!("{name}{index}"),
            (Some((name, _)), BuiltIn::BaryCoordNoPerspKHR) if has_both(BuiltIn::BaryCoordKHR) => format!("{name}1"),
            (Some((name, _)), BuiltIn::FragDepth) => format!("{name}{}", depth_bound(out).unwrap_or_default()),
            (Some((name, _)), _) => name.into(),
            (None, _) => out.refuse(format!("the built-in {built_in}")),
        }
    }
}

fn depth_bound(out: &Writer) -> Option<&'static str> {
    let bounds = [(ExecutionMode::DepthGreater, "GreaterEqual"), (ExecutionMode::DepthLess, "LessEqual")];
    bounds.into_iter().find(|&(mode, _)| out.has_mode(mode)).map(|(_, bound)| bound)
}

fn register(out: &Writer, global: GlobalId) -> String {
    let letter = match slots::kind(out.shader, global).map(class) {
        Some(Class::Texture) => 't',
        Some(Class::Sampler) => 's',
        Some(Class::Storage | Class::Image) => 'u',
        Some(Class::Buffer) | None => 'b',
    };
    match out.slot(global) {
        slot if slot.set == 0 => format!("register({letter}{})", slot.binding),
        slot => format!("register({letter}{}, space{})", slot.binding, slot.set),
    }
}

fn image_type(out: &mut Writer, image: ImageType) -> String {
    let shape = match (image.dim, image.arrayed, image.multisampled) {
        (_, _, true) if image.storage => out.refuse("a multisampled storage image"),
        _ if image.scalar.bits == 64 => out.refuse("an image of 64-bit components"),
        (Dim::Buffer, ..) => "Buffer",
        (Dim::Dim1D, false, _) => "Texture1D",
        (Dim::Dim1D, true, _) => "Texture1DArray",
        (Dim::Dim2D, false, false) => "Texture2D",
        (Dim::Dim2D, true, false) => "Texture2DArray",
        (Dim::Dim2D, false, true) => "Texture2DMS",
        (Dim::Dim2D, true, true) => "Texture2DMSArray",
        (Dim::Dim3D, false, _) => "Texture3D",
        (Dim::Cube, ..) if image.storage => "Texture2DArray",
        (Dim::Cube, false, _) => "TextureCube",
        (Dim::Cube, true, _) => "TextureCubeArray",
        (dim, ..) => out.refuse(format!("this image of dimension {dim}")),
    };
    let range = match format_components(image.format).1 {
        Encoding::Snorm if image.storage => "snorm ",
        Encoding::Unorm if image.storage => "unorm ",
        _ => "",
    };
    format!("{shape}<{range}{}>", out.number_type(image.scalar, images::lanes(image)))
}
