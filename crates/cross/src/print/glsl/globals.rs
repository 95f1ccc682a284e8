//! GLSL's blocks, references, inputs, outputs and other globals.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{GlobalId, LayoutId, ScalarKind, Space, Type, TypeId};
use spirkit_spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};

use super::images;
use super::profile::{Need, declare_float_controls, declare_modes, require};
use crate::intrinsics::built_ins;
use crate::passes::memory::{Access, Buffer, Rules};
use crate::print::Writer;
use crate::print::code::Code;
use crate::program::Program;

/// The blocks that have no instance name, so that their members are globals.
pub fn anonymous_blocks(program: &Program) -> FxHashSet<GlobalId> {
    let mut instances: FxHashMap<TypeId, u32> = FxHashMap::default();
    program.buffers.values().for_each(|buffer| *instances.entry(buffer.ty).or_default() += 1);
    let is_anonymous = |&(&global, buffer): &(&GlobalId, &Buffer)| {
        let Type::Struct { members, .. } = &program.shader.types[buffer.ty] else { return false };
        program.shader.globals[global].name.is_none()
            && program.descriptor_count(global).is_none()
            && instances[&buffer.ty] == 1
            && members.iter().all(|member| member.name.as_deref().is_some_and(|name| name != "words"))
    };
    program.buffers.iter().filter(is_anonymous).map(|(&global, _)| global).collect()
}

pub fn non_uniform(out: &mut Writer, code: Code) -> Code {
    require(out, Need::Vulkan("GL_EXT_nonuniform_qualifier"));
    Code::call("nonuniformEXT", &[code])
}

pub fn declare(out: &mut Writer) {
    let program = out.program;
    declare_modes(out);
    declare_float_controls(out);
    // The members of blocks with no name are globals, and are named before any struct's.
    for global in program.globals.iter().copied().filter(|it| out.anonymous.contains(it)).collect::<Vec<_>>() {
        let ty = program.buffers[&global].ty;
        let names = out.wanted_member_names(ty).iter().map(|name| out.names.global(name)).collect();
        out.members.insert(ty, names);
    }
    check_shared_locations(out);
    for global in out.globals_in_order() {
        let info = &program.shader.globals[global];
        out.origin = info.origin;
        let name = out.globals.get(&global).cloned().unwrap_or_default();
        match (program.pointee(program.resource_type(global)), info.built_in) {
            (_, Some(built_in)) => declare_built_in(out, global, built_in),
            (None, _) => images::declare(out, global, &name),
            (Some((Space::Input | Space::Output, ty)), _) => declare_varying(out, global, ty, &name),
            (Some((space @ (Space::Private | Space::Workgroup), ty)), _) => {
                let value = out.initial_value(info.initializer);
                let declarator = out.declarator(ty, &name);
                out.line(format!("{}{declarator}{value};", if space == Space::Workgroup { "shared " } else { "" }));
            }
            (Some((space, _)), _) => declare_block(out, global, space, &name),
        }
    }
}

/// The qualifiers that say where a resource is.
pub fn binding(out: &Writer, global: GlobalId) -> String {
    let is_sampler = *out.shape(out.program.resource_type(global)) == Type::Sampler;
    let slot = out.bindings.slot(global, is_sampler);
    if out.program.options.is_vulkan() {
        format!("set = {}, binding = {}", slot.group, slot.index)
    } else {
        format!("binding = {}", slot.index)
    }
}

/// The brackets of an array of descriptors.
pub fn descriptors(out: &mut Writer, global: GlobalId) -> String {
    match out.program.descriptor_count(global) {
        Some(Some(count)) => {
            require(out, Need::GpuShader5);
            let symbolic = out.program.descriptor_lengths.get(&global);
            format!("[{}]", symbolic.map_or(count.to_string(), |&length| out.constant(length).text))
        }
        Some(None) => {
            require(out, Need::Vulkan("GL_EXT_nonuniform_qualifier"));
            "[]".into()
        }
        None => String::new(),
    }
}

pub fn memory_qualifiers(out: &Writer, access: Access) -> String {
    let has_model = out.program.shader.entry.vulkan_memory_model && out.program.options.is_vulkan();
    let words = [
        (access.coherent, if has_model { "devicecoherent " } else { "coherent " }),
        (access.volatile, "volatile "),
        (access.restrict, "restrict "),
        (!access.writes, "readonly "),
        (!access.reads, "writeonly "),
    ];
    words.into_iter().filter(|(applies, _)| *applies).map(|(_, word)| word).collect()
}

fn packing(out: &mut Writer, rules: Rules, is_uniform: bool) -> &'static str {
    if rules == Rules::Scalar || rules == Rules::Std430 && is_uniform {
        out.enable("GL_EXT_scalar_block_layout");
    }
    match rules {
        Rules::Std140 => "std140",
        Rules::Scalar => "scalar",
        _ => "std430",
    }
}

/// From the opening brace to the closing one.
fn block_body(out: &mut Writer, buffer: &Buffer) -> String {
    let mut text = String::from("{\n");
    for (declarator, member) in out.member_declarators(buffer.ty).into_iter().zip(&buffer.members) {
        let offset = member.offset.map(|offset| format!("offset = {offset}"));
        let layout: Vec<_> = offset.into_iter().chain(member.row_major.then(|| "row_major".into())).collect();
        let layout = if layout.is_empty() { String::new() } else { format!("layout({}) ", layout.join(", ")) };
        text += &format!("    {layout}{declarator};\n");
    }
    text + "}"
}

fn declare_block(out: &mut Writer, global: GlobalId, space: Space, name: &str) {
    let (buffer, options) = (&out.program.buffers[&global], &out.program.options);
    let place =
        if space == Space::PushConstant && options.is_vulkan() { "push_constant".into() } else { binding(out, global) };
    let packing = packing(out, buffer.rules, options.is_uniform(space));
    let storage =
        if space == Space::Storage { memory_qualifiers(out, buffer.access) + "buffer" } else { "uniform".into() };
    let wanted = out.program.struct_name(buffer.ty).unwrap_or("Block");
    let (block, body, brackets) = (out.names.of_type(wanted), block_body(out, buffer), descriptors(out, global));
    let instance = if name.is_empty() { String::new() } else { format!(" {name}{brackets}") };
    out.line(format!("layout({place}, {packing}) {storage} {block} {body}{instance};\n"));
}

pub fn reference_name(out: &mut Writer, layout: LayoutId) -> String {
    if let Some(name) = out.references.get(&layout) {
        return name.clone();
    }
    require(out, Need::Vulkan("GL_EXT_buffer_reference"));
    let wanted = out.program.struct_name(out.program.references[&layout].ty).unwrap_or("Pointer");
    let name = out.names.of_type(wanted);
    out.declarations.push(format!("layout(buffer_reference) buffer {name};"));
    out.references.insert(layout, name.clone());
    out.undefined.push(layout);
    name
}

/// They come after every struct, since they and the structs may hold each other.
pub fn define_references(out: &mut Writer) {
    while !out.undefined.is_empty() {
        for layout in std::mem::take(&mut out.undefined) {
            let buffer = &out.program.references[&layout];
            let (packing, qualifiers) = (packing(out, buffer.rules, false), memory_qualifiers(out, buffer.access));
            let (body, name) = (block_body(out, buffer), &out.references[&layout]);
            let layout = format!("buffer_reference, buffer_reference_align = {}, {packing}", buffer.alignment);
            out.declarations.push(format!("layout({layout}) {qualifiers}buffer {name} {body};"));
        }
    }
}

fn has_mode(out: &Writer, mode: ExecutionMode) -> bool {
    out.program.shader.entry.modes.iter().any(|(found, _)| *found == mode)
}

fn declare_built_in(out: &mut Writer, global: GlobalId, built_in: BuiltIn) {
    let (program, info) = (out.program, &out.program.shader.globals[global]);
    let (Some(known), Some((space, ty))) = (built_ins::find(built_in, &program.options), program.pointee(info.ty))
    else {
        return;
    };
    let (mut name, is_input) = (known.spelling, space == Space::Input);
    let mut need =
        known.extension.map(|it| if it == built_ins::DRAW { Need::Desktop(it) } else { Need::Extension(it) });
    match built_in {
        BuiltIn::VertexIndex if program.options.is_opengl() => name = "gl_VertexID",
        // OpenGL counts instances from zero, and ES can start nowhere else.
        BuiltIn::InstanceIndex if program.options.is_es() => name = "gl_InstanceID",
        BuiltIn::InstanceIndex if program.options.is_opengl() => {
            (name, need) = ("(gl_InstanceID + gl_BaseInstanceARB)", Some(Need::Desktop(built_ins::DRAW)));
        }
        BuiltIn::ViewIndex | BuiltIn::DeviceIndex => need = known.extension.map(Need::Vulkan),
        BuiltIn::SampleId | BuiltIn::SamplePosition | BuiltIn::SampleMask => {
            need = Some(Need::SampleVariables);
            name = if built_in == BuiltIn::SampleMask && is_input { "gl_SampleMaskIn" } else { name };
        }
        BuiltIn::HelperInvocation => need = Some(Need::HelperInvocation),
        BuiltIn::Layer | BuiltIn::ViewportIndex if !is_input => {
            need = Some(Need::Desktop("GL_ARB_shader_viewport_layer_array"))
        }
        BuiltIn::Layer | BuiltIn::PrimitiveId => need = Some(Need::Layer),
        BuiltIn::ClipDistance | BuiltIn::CullDistance => {
            need = Some(if built_in == BuiltIn::ClipDistance { Need::ClipDistance } else { Need::CullDistance });
            let declarator = out.declarator(ty, name);
            out.line(format!("{} {declarator};", if is_input { "in" } else { "out" }));
        }
        BuiltIn::FragDepth if !program.options.is_es() => {
            let bounds = [
                (ExecutionMode::DepthGreater, "greater"),
                (ExecutionMode::DepthLess, "less"),
                (ExecutionMode::DepthUnchanged, "unchanged"),
            ];
            if let Some((_, bound)) = bounds.into_iter().find(|&(mode, _)| has_mode(out, mode)) {
                out.line(format!("layout(depth_{bound}) out float gl_FragDepth;"));
            }
        }
        _ => {}
    }
    need.into_iter().for_each(|need| require(out, need));
    if info.decorations.has(Decoration::XfbBuffer) && info.decorations.has(Decoration::Offset) {
        out.refuse::<()>("transform feedback of a built-in");
    }
    if info.decorations.has(Decoration::Invariant) && !is_input {
        out.line(format!("invariant {name};"));
    }
    out.globals.insert(global, name.into());
}

const LAYOUTS: [(Decoration, &str, Option<Need>); 6] = [
    (Decoration::Location, "location", None),
    (Decoration::Component, "component", Some(Need::EnhancedLayouts)),
    (Decoration::Index, "index", Some(Need::DualSource)),
    (Decoration::XfbBuffer, "xfb_buffer", Some(Need::EnhancedLayouts)),
    (Decoration::XfbStride, "xfb_stride", Some(Need::EnhancedLayouts)),
    (Decoration::Offset, "xfb_offset", Some(Need::EnhancedLayouts)),
];

const INTERPOLATIONS: [(Decoration, &str, Option<Need>); 7] = [
    (Decoration::Flat, "flat", None),
    (Decoration::NoPerspective, "noperspective", Some(Need::NoPerspective)),
    (Decoration::PerVertexKHR, "pervertexEXT", Some(Need::Extension(built_ins::BARYCENTRIC))),
    (Decoration::PerPrimitiveEXT, "perprimitiveEXT", Some(Need::Vulkan("GL_EXT_mesh_shader"))),
    (
        Decoration::ExplicitInterpAMD,
        "__explicitInterpAMD",
        Some(Need::Desktop("GL_AMD_shader_explicit_vertex_parameter")),
    ),
    (Decoration::Centroid, "centroid", None),
    (Decoration::Sample, "sample", Some(Need::Interpolation)),
];

/// GLSL lets variables share a location only if all are floats or all are integers.
fn check_shared_locations(out: &mut Writer) {
    let (program, mut are_integers) = (out.program, FxHashMap::default());
    for info in program.globals.iter().map(|&global| &program.shader.globals[global]) {
        let Some((location, (space, ty))) = info.decorations.value(Decoration::Location).zip(program.pointee(info.ty))
        else {
            continue;
        };
        let Some(is_integer) = out.shape(ty).scalar().map(|scalar| scalar.is_integer()) else { continue };
        if *are_integers.entry((space, location, info.decorations.value(Decoration::Index))).or_insert(is_integer)
            != is_integer
        {
            out.origin = info.origin;
            out.refuse::<()>("floats and integers at one location");
        }
    }
}

fn declare_varying(out: &mut Writer, global: GlobalId, ty: TypeId, name: &str) {
    let (program, decorations) = (out.program, &out.program.shader.globals[global].decorations);
    let is_input = program.space(global) == Some(Space::Input);
    let is_interpolated = is_input == (program.shader.entry.stage == ExecutionModel::Fragment);
    let (element, _) = out.dimensions(ty);
    if program.is_struct(element) && !is_interpolated || !decorations.has(Decoration::Location) {
        return out.refuse("an array of structs as this input or output");
    }
    let mut present = |rows: &[(Decoration, &'static str, Option<Need>)]| -> Vec<(&str, Option<u32>)> {
        let rows = rows.iter().filter(|row| decorations.has(row.0));
        rows.inspect(|row| row.2.into_iter().for_each(|need| require(out, need)))
            .map(|row| (row.1, decorations.value(row.0)))
            .collect()
    };
    let layout: Vec<_> =
        present(&LAYOUTS).into_iter().map(|(name, value)| format!("{name} = {}", value.unwrap_or(0))).collect();
    let mut words: Vec<_> =
        present(&INTERPOLATIONS).into_iter().map(|(word, _)| word).filter(|_| is_interpolated).collect();
    // ES asks this of a vertex shader too.
    let is_exact =
        out.shape(element).scalar().is_some_and(|scalar| scalar.kind != ScalarKind::Float || scalar.bits == 64);
    if is_interpolated && is_exact && words.is_empty() && (is_input || program.options.is_es()) {
        words.push("flat");
    }
    if decorations.has(Decoration::Invariant) && !is_input {
        words.insert(0, "invariant");
    }
    words.push(if is_input { "in" } else { "out" });
    let declarator = out.declarator(ty, name);
    out.line(format!("layout({}) {} {declarator};", layout.join(", "), words.join(" ")));
}
