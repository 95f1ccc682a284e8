//! The declarations of GLSL's images, inputs, outputs and variables.

use rustc_hash::FxHashMap;
use spirkit_ir::{GlobalId, ImageType, ScalarKind, Space, Type, TypeId};
use spirkit_spirv::{BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat};

use super::capabilities::{Glsl, Need, is_one_word};
use super::{built_ins, images, stages, transform_feedback};
use crate::passes::images::{Encoding, format_components};
use crate::passes::interface::{is_arrayed, should_be_arrayed};
use crate::passes::memory::{Access, SHADER_RECORD};
use crate::print::{Dialect, Writer};

type Qualifier = (Decoration, &'static str, Option<Need>);

const LAYOUTS: [Qualifier; 7] = [
    (Decoration::Location, "location", None),
    (Decoration::Component, "component", Some(Need::EnhancedLayouts)),
    (Decoration::Index, "index", Some(Need::DualSource)),
    (Decoration::Stream, "stream", None),
    (Decoration::XfbBuffer, "xfb_buffer", Some(Need::EnhancedLayouts)),
    (Decoration::XfbStride, "xfb_stride", Some(Need::EnhancedLayouts)),
    (Decoration::Offset, "xfb_offset", Some(Need::EnhancedLayouts)),
];

const INTERPOLATIONS: [Qualifier; 8] = [
    (Decoration::Flat, "flat", None),
    (Decoration::NoPerspective, "noperspective", Some(Need::NoPerspective)),
    (Decoration::PerVertexKHR, "pervertexEXT", built_ins::BARYCENTRIC),
    (Decoration::PerPrimitiveEXT, "perprimitiveEXT", Some(Need::Vulkan(stages::MESH))),
    (
        Decoration::ExplicitInterpAMD,
        "__explicitInterpAMD",
        Some(Need::Desktop("GL_AMD_shader_explicit_vertex_parameter")),
    ),
    (Decoration::Centroid, "centroid", None),
    (Decoration::Sample, "sample", Some(Need::Interpolation)),
    (Decoration::Patch, "patch", None),
];

impl Glsl {
    pub fn declare(&self, out: &mut Writer, global: GlobalId) {
        let (shader, info) = (out.shader, &out.shader.globals[global]);
        let Some((space, layout)) = shader.pointee(shader.resource_type(global)) else {
            return self.declare_handle(out, global);
        };
        let (ty, name) = (shader.layouts[layout].ty, out.globals[&global].clone());
        match (space, info.built_in) {
            _ if should_be_arrayed(shader, global) && !is_arrayed(shader, global) => {
                out.refuse("a variable that this stage has for each vertex, but that is no array,")
            }
            (_, Some(built_in)) => self.declare_built_in(out, global, built_in, ty),
            (Space::Input | Space::Output, _) => self.declare_varying(out, global, ty),
            (Space::Private | Space::Workgroup, _) => {
                let value = out.initial_value(info.initializer);
                let (precision, declarator) =
                    (self.precision(shader, &info.decorations, ty), out.declarator(ty, &name));
                let storage = if space == Space::Workgroup { "shared " } else { "" };
                out.line(format!("{storage}{precision}{declarator}{value};"));
            }
            (Space::Other(class), _) if space != SHADER_RECORD => {
                let location = info.decorations.value(Decoration::Location);
                let layout = location.map(|location| format!("layout(location = {location}) ")).unwrap_or_default();
                let declarator = out.declarator(ty, &name);
                out.line(format!("{layout}{} {declarator};", stages::storage_qualifier(class).unwrap_or_default()));
            }
            _ => self.declare_block(out, global, space, layout),
        }
    }

    /// The qualifiers that say where a resource is.
    pub fn binding(&self, out: &Writer, global: GlobalId) -> Option<String> {
        match out.slot(global) {
            _ if self.links_by_name() => None,
            slot if self.is_vulkan() => Some(format!("set = {}, binding = {}", slot.set, slot.binding)),
            slot => Some(format!("binding = {}", slot.binding)),
        }
    }

    /// The brackets of an array of descriptors.
    pub fn descriptors(&self, out: &mut Writer, global: GlobalId) -> String {
        match *out.type_at(out.shader.globals[global].ty) {
            Type::Descriptors { symbolic: Some(length), .. } => format!("[{}]", out.constant(length)),
            Type::Descriptors { count: Some(count), .. } => format!("[{count}]"),
            Type::Descriptors { count: None, .. } => {
                self.need(out, Need::Vulkan("GL_EXT_nonuniform_qualifier"));
                "[]".into()
            }
            _ => String::new(),
        }
    }

    fn image_type(&self, out: &mut Writer, image: ImageType, family: &str, is_shadow: bool) -> String {
        let (name, needs) = images::type_name(image, family, is_shadow).unwrap_or_else(|what| out.refuse(what));
        needs.into_iter().for_each(|need| self.need(out, need));
        name
    }

    fn declare_handle(&self, out: &mut Writer, global: GlobalId) {
        let decorations = &out.shader.globals[global].decorations;
        let (mut layout, mut qualifiers): (Vec<_>, _) =
            (self.binding(out, global).into_iter().collect(), String::new());
        let ty = match *out.type_at(out.shader.resource_type(global)) {
            Type::Image(image) if image.dim == Dim::SubpassData => {
                layout.push(format!(
                    "input_attachment_index = {}",
                    decorations.value(Decoration::InputAttachmentIndex).unwrap_or(0)
                ));
                self.image_type(out, image, "", false)
            }
            Type::Image(image) if image.storage => {
                let access = Access::of(decorations);
                self.need(out, Need::StorageImages);
                if !is_in_es(image.format, access) {
                    self.need(out, Need::ImageFormats);
                }
                match image.format {
                    ImageFormat::Unknown if access.reads => {
                        self.need(out, Need::Desktop("GL_EXT_shader_image_load_formatted"))
                    }
                    ImageFormat::Unknown => {}
                    format => layout.push(format_name(format)),
                }
                qualifiers = self.memory_qualifiers(access);
                self.image_type(out, image, "image", false)
            }
            Type::Image(image) => self.image_type(out, image, "texture", false),
            Type::SampledImage(image) => self.image_type(out, image, "sampler", image.depth),
            Type::ComparisonSampler => "samplerShadow".into(),
            Type::Sampler => "sampler".into(),
            _ => out.type_name(out.shader.resource_type(global)),
        };
        let layout = if layout.is_empty() { String::new() } else { format!("layout({}) ", layout.join(", ")) };
        let precision = match self.precision(out.shader, decorations, out.shader.resource_type(global)) {
            "" if self.is_es() => "highp ",
            stated => stated,
        };
        let brackets = self.descriptors(out, global);
        out.line(format!("{layout}{qualifiers}uniform {precision}{ty} {}{brackets};", out.globals[&global]));
    }

    /// A built-in's name, which may depend on the version and on its direction.
    pub fn built_in_name(&self, built_in: BuiltIn, space: Option<Space>) -> &'static str {
        match built_in {
            BuiltIn::VertexIndex if !self.is_vulkan() => "gl_VertexID",
            BuiltIn::InstanceIndex if !self.is_vulkan() => "gl_InstanceID",
            BuiltIn::PrimitiveId if self.stage == ExecutionModel::Geometry && space == Some(Space::Input) => {
                "gl_PrimitiveIDIn"
            }
            BuiltIn::SampleMask if space == Some(Space::Input) => "gl_SampleMaskIn",
            _ => built_ins::find(built_in).map_or("", |known| known.name),
        }
    }

    fn declare_built_in(&self, out: &mut Writer, global: GlobalId, built_in: BuiltIn, ty: TypeId) {
        let (decorations, name) = (&out.shader.globals[global].decorations, out.globals[&global].clone());
        let is_input = out.shader.space(global) == Some(Space::Input);
        let mut need = built_ins::find(built_in).and_then(|known| known.need);
        let is_member = stages::vertex_block(out.shader, global).is_some();
        let is_in_captured_block = transform_feedback::captured_block(out.shader).contains(&global);
        match built_in {
            _ if is_in_captured_block => {}
            BuiltIn::ViewportIndex if self.is_es() => out.refuse(format!("the built-in {built_in}")),
            BuiltIn::Layer | BuiltIn::ViewportIndex | BuiltIn::ClipDistance | BuiltIn::CullDistance if is_member => {}
            BuiltIn::Layer | BuiltIn::ViewportIndex if !is_input && self.stage != ExecutionModel::Geometry => {
                need = Some(Need::Desktop("GL_ARB_shader_viewport_layer_array"))
            }
            BuiltIn::SampleMask if is_input && !self.is_es() => self.need(out, Need::GpuShader5),
            BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                let declarator = out.declarator(ty, &name);
                out.line(format!("{} {declarator};", if is_input { "in" } else { "out" }));
            }
            BuiltIn::FragDepth if self.has(Need::ConservativeDepth) => {
                let bounds = [
                    (ExecutionMode::DepthGreater, "greater"),
                    (ExecutionMode::DepthLess, "less"),
                    (ExecutionMode::DepthUnchanged, "unchanged"),
                ];
                if let Some((_, bound)) = bounds.into_iter().find(|&(mode, _)| out.has_mode(mode)) {
                    out.line(format!("layout(depth_{bound}) out float gl_FragDepth;"));
                }
            }
            _ => {}
        }
        if let Some(need) = need {
            self.need(out, need);
        }
        if transform_feedback::is_captured(decorations) && !is_in_captured_block {
            out.refuse::<()>(format!("transform feedback of the built-in {built_in}"));
        }
        if decorations.has(Decoration::Invariant) && !is_input && !is_member {
            out.line(format!("invariant {name};"));
        }
    }

    fn declare_varying(&self, out: &mut Writer, global: GlobalId, ty: TypeId) {
        let (shader, decorations) = (out.shader, &out.shader.globals[global].decorations);
        let is_input = shader.space(global) == Some(Space::Input);
        let is_interpolated = self.stage != if is_input { ExecutionModel::Vertex } else { ExecutionModel::Fragment };
        let (element, _) = out.dimensions(ty);
        if shader.is_struct(element) && !is_interpolated || !decorations.has(Decoration::Location) {
            return out.refuse("an array of structs as this input or output");
        }
        let mut present = |rows: &[Qualifier]| {
            let rows: Vec<_> = rows.iter().copied().filter(|row| decorations.has(row.0)).collect();
            rows.iter().filter_map(|row| row.2).for_each(|need| self.need(out, need));
            rows
        };
        let mut words = Vec::new();
        if !(is_interpolated && self.links_by_name()) {
            let layout: Vec<_> = present(&LAYOUTS)
                .into_iter()
                .map(|row| format!("{} = {}", row.1, decorations.value(row.0).unwrap_or(0)))
                .collect();
            words.push(format!("layout({})", layout.join(", ")));
        }
        if decorations.has(Decoration::Invariant) && !is_input {
            words.push("invariant".into());
        }
        if is_interpolated {
            let qualifiers = present(&INTERPOLATIONS);
            let is_exact = out
                .type_at(element)
                .scalar()
                .is_some_and(|scalar| scalar.kind != ScalarKind::Float || scalar.bits == 64);
            // Only later desktop versions let a vertex shader leave this unsaid.
            if is_exact
                && qualifiers.is_empty()
                && (self.stage == ExecutionModel::Fragment || self.is_es() || self.links_by_name())
            {
                words.push("flat".into());
            }
            words.extend(qualifiers.into_iter().map(|row| row.1.into()));
        }
        words.push(if is_input { "in" } else { "out" }.into());
        let name = out.globals[&global].clone();
        let declarator = match shader.aggregate_part(ty, 0) {
            Some(vertex) if is_arrayed(shader, global) => out.declarator(vertex, &format!("{name}[]")),
            _ => out.declarator(ty, &name),
        };
        out.line(format!("{} {}{declarator};", words.join(" "), self.precision(shader, decorations, ty)));
    }
}

fn is_in_es(format: ImageFormat, access: Access) -> bool {
    let is_wide_and_normalised = matches!(format, ImageFormat::Rgba16 | ImageFormat::Rgba16Snorm);
    let is_packed = matches!(format, ImageFormat::Rgb10A2 | ImageFormat::Rgb10a2ui | ImageFormat::Unknown);
    let has_four_plain = format_components(format).0 == 4 && !is_wide_and_normalised && !is_packed;
    let goes_one_way = !(access.reads && access.writes);
    is_one_word(format) || has_four_plain && goes_one_way
}

fn format_name(format: ImageFormat) -> String {
    let name = format.to_string().to_lowercase();
    match format {
        ImageFormat::R11fG11fB10f => "r11f_g11f_b10f".into(),
        ImageFormat::Rgb10A2 => "rgb10_a2".into(),
        ImageFormat::Rgb10a2ui => "rgb10_a2ui".into(),
        _ if format_components(format).1 == Encoding::Snorm => name.replace("snorm", "_snorm"),
        _ => name,
    }
}

/// GLSL lets variables share a location only if all are floats or all are integers.
pub fn check_shared_locations(out: &mut Writer) {
    let (shader, mut are_integers) = (out.shader, FxHashMap::default());
    for (_, info) in shader.globals.iter() {
        let Some((location, (space, ty))) =
            info.decorations.value(Decoration::Location).zip(shader.pointee_type(info.ty))
        else {
            continue;
        };
        let Some(is_integer) = out.type_at(ty).scalar().map(|scalar| scalar.is_integer()) else { continue };
        if *are_integers.entry((space, location, info.decorations.value(Decoration::Index))).or_insert(is_integer)
            != is_integer
        {
            out.origin = info.origin;
            out.refuse::<()>("floats and integers at one location");
        }
    }
}
