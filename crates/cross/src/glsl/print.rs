//! GLSL's printer.

use spirkit_ir::{ConstantId, Decorations, GlobalId, Scalar, ScalarKind, Shader, Space, Type, TypeId, Value};
use spirkit_spirv::{self as spirv, CooperativeMatrixUse};

use super::capabilities::{Glsl, Need, VULKAN_VERSION, Version};
use super::synchronization::SCOPES;
use super::{globals, precision, stages, vocabulary};
use crate::SetBy;
use crate::print::code::{Code, joined};
use crate::print::constants::{decimal, digits, is_least, widened};
use crate::print::names::Vocabulary;
use crate::print::{Dialect, Writer};
use crate::tree::Syntax;

impl Glsl {
    /// Enables what a type or a declaration needs, or refuses it.
    pub fn need(&self, out: &mut Writer, need: Need) {
        match self.extension_for(need) {
            Ok(extension) => out.features.extend(extension),
            Err(what) => out.refuse(what),
        }
    }

    fn medium_if(&self, is_relaxed: bool, shader: &Shader, ty: TypeId) -> &'static str {
        if is_relaxed && self.has_precisions() && precision::takes_precision(shader, ty) { "mediump " } else { "" }
    }

    /// A scalar type's name, the prefix of its vectors, and the suffix of its literals.
    fn scalar_words(&self, out: &mut Writer, scalar: Scalar) -> (&'static str, &'static str, &'static str) {
        use ScalarKind::*;
        match (scalar.kind, scalar.bits) {
            (Float, 64) => self.need(out, Need::Doubles),
            (Float, 16) => self.need(out, Need::Extension("GL_EXT_shader_explicit_arithmetic_types_float16")),
            (_, 8) => self.need(out, Need::Extension("GL_EXT_shader_explicit_arithmetic_types_int8")),
            (_, 16) => self.need(out, Need::Extension("GL_EXT_shader_explicit_arithmetic_types_int16")),
            (_, 64) => self.need(out, Need::Int64),
            _ => {}
        }
        match (scalar.kind, scalar.bits) {
            (Bool, _) => ("bool", "b", ""),
            (Float, 16) => ("float16_t", "f16", "hf"),
            (Float, 32) => ("float", "", ""),
            (Float, _) => ("double", "d", "lf"),
            (Signed, 8) => ("int8_t", "i8", ""),
            (Signed, 16) => ("int16_t", "i16", "s"),
            (Signed, 32) => ("int", "i", ""),
            (Signed, _) => ("int64_t", "i64", "l"),
            (Unsigned, 8) => ("uint8_t", "u8", ""),
            (Unsigned, 16) => ("uint16_t", "u16", "us"),
            (Unsigned, 32) => ("uint", "u", "u"),
            (Unsigned, _) => ("uint64_t", "u64", "ul"),
        }
    }
}

impl Dialect for Glsl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::GLSL
    }

    fn syntax(&self) -> Syntax {
        Syntax { has_precise: true, ..Syntax::default() }
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        let (name, prefix, _) = self.scalar_words(out, scalar);
        if lanes == 1 { name.into() } else { format!("{prefix}vec{lanes}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match *out.type_at(ty) {
            Type::Matrix { scalar, columns, rows } if columns == rows => {
                format!("{}mat{rows}", self.scalar_words(out, scalar).1)
            }
            Type::Matrix { scalar, columns, rows } => {
                format!("{}mat{columns}x{rows}", self.scalar_words(out, scalar).1)
            }
            Type::Array { .. } | Type::RuntimeArray { .. } => self.declarator(out, ty, "").replacen(" [", "[", 1),
            Type::Pointer { space: Space::Physical, layout } => self.reference_name(out, ty, layout),
            Type::CooperativeMatrix { scalar, rows, columns, role } => {
                self.need(out, Need::Vulkan("GL_KHR_cooperative_matrix"));
                out.enable(SCOPES);
                let role = match role {
                    CooperativeMatrixUse::MatrixAKHR => "A",
                    CooperativeMatrixUse::MatrixBKHR => "B",
                    _ => "Accumulator",
                };
                format!(
                    "coopmat<{}, gl_ScopeSubgroup, {rows}, {columns}, gl_MatrixUse{role}>",
                    out.number_type(scalar, 1)
                )
            }
            Type::Opaque { op, .. } if let Some(name) = stages::type_name(op) => {
                let is_traced = op == spirv::Op::TypeAccelerationStructureKHR && stages::is_ray_stage(self.stage);
                self.need(out, Need::Vulkan(if is_traced { stages::RAY_TRACING } else { stages::RAY_QUERY }));
                name.into()
            }
            _ => out.refuse_type(ty),
        }
    }

    fn declarator(&self, out: &mut Writer, ty: TypeId, name: &str) -> String {
        let (element, brackets) = out.dimensions(ty);
        if element != ty && out.shader.aggregate_part(ty, 0) != Some(element) {
            self.need(out, Need::ArraysOfArrays);
        }
        joined([&out.type_name(element), " ", name, &brackets])
    }

    fn precision(&self, shader: &Shader, decorations: &Decorations, ty: TypeId) -> &'static str {
        self.medium_if(decorations.has(spirv::Decoration::RelaxedPrecision), shader, ty)
    }

    fn member_declarator(&self, out: &mut Writer, (whole, at): (TypeId, usize), ty: TypeId, name: &str) -> String {
        joined([self.medium_if(self.relaxed_members.contains(&(whole, at)), out.shader, ty), &out.declarator(ty, name)])
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        let (name, _, suffix) = self.scalar_words(out, scalar);
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, width) => match (decimal(scalar, bits), width) {
                (Some(text), _) => text + suffix,
                (None, 16) => format!("float16_t(uintBitsToFloat({:#x}u))", widened(bits)),
                (None, 32) => format!("uintBitsToFloat({bits:#x}u)"),
                (None, _) => format!("packDouble2x32(uvec2({:#x}u, {:#x}u))", bits as u32, bits >> 32),
            },
            (_, 8) => format!("{name}({})", digits(scalar, bits)),
            _ if is_least(scalar, bits) => format!("{name}({bits:#x}u{suffix})"),
            _ => digits(scalar, bits) + suffix,
        }
        .into()
    }

    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        let zero = match *out.type_at(ty) {
            Type::Matrix { scalar, .. } | Type::CooperativeMatrix { scalar, .. } => out.literal(scalar, 0),
            Type::Pointer { .. } => out.literal(Scalar::U64, 0),
            _ => return None,
        };
        Some(self.construct(out, ty, vec![zero]))
    }

    fn set_by(&self, _sizes_an_array: bool) -> SetBy {
        if self.is_vulkan() { SetBy::Pipeline } else { SetBy::Macro }
    }

    fn pipeline_constant(&self, out: &mut Writer, id: u32, ty: TypeId, name: &str, default: &str) -> String {
        format!("layout(constant_id = {id}) const {} = {default};", out.declarator(ty, name))
    }

    fn second_constant(&self, out: &mut Writer, constant: ConstantId) -> Option<Code> {
        let axis = out.shader.entry.symbolic_workgroup_size.iter().position(|&it| it == Some(constant))?;
        if !self.is_vulkan() {
            return None;
        }
        Some(Code::call(
            out.type_name(out.shader.constants[constant].ty),
            &[Code::from("gl_WorkGroupSize").swizzle([axis as u8])],
        ))
    }

    fn names_pipeline_constants(&self, ty: &Type) -> bool {
        !matches!(ty, Type::Struct { .. } | Type::Array { .. })
    }

    fn constant_head(&self, out: &mut Writer, ty: TypeId, name: &str, _is_from_pipeline: bool) -> String {
        format!("const {}", out.declarator(ty, name))
    }

    fn entry_name<'n>(&self, _name: &'n str) -> &'n str {
        "main"
    }

    fn unnamed_global(&self, out: &mut Writer, global: GlobalId) -> Option<String> {
        let info = &out.shader.globals[global];
        match info.built_in {
            Some(built_in) => Some(self.built_in_name(built_in, out.shader.space(global)).into()),
            None => {
                info.name.clone().filter(|name| name.is_empty() && out.shader.is_struct(out.global_pointee(global)))
            }
        }
    }

    fn enclosing_array(&self, shader: &Shader, global: GlobalId) -> Option<&'static str> {
        stages::vertex_block(shader, global).map(|(array, _)| array)
    }

    fn reference_parameter(&self, out: &mut Writer, param: Value, name: &str) -> (String, Code) {
        // A ray query is always passed by reference.
        let qualifier = if matches!(out.type_at(out.pointee(param)), Type::Opaque { .. }) { "" } else { "inout " };
        (format!("{qualifier}{}", out.value_declarator(param, name)), name.into())
    }

    fn begin(&self, out: &mut Writer) {
        self.declare_modes(out);
        // The members of blocks with no name are globals, and are named before any struct's.
        for global in out.shader.globals.handles() {
            if out.globals[&global].is_empty() {
                let ty = out.global_pointee(global);
                let names = out.wanted_member_names(ty).iter().map(|name| out.names.global(name)).collect();
                out.members.insert(ty, names);
            }
        }
        globals::check_shared_locations(out);
        self.redeclare_vertex_blocks(out);
        self.declare_captured_block(out);
    }

    fn declare_global(&self, out: &mut Writer, global: GlobalId) {
        self.declare(out, global);
    }

    fn open_function(&self, out: &mut Writer, name: &str, params: Vec<String>) {
        let is_relaxed = self.relaxed_results.contains(&out.frame.id);
        let precision = out.frame.function.result.map_or("", |ty| self.medium_if(is_relaxed, out.shader, ty));
        let result = out.result_type();
        let attributes = if out.is_entry() { self.attributes(out) } else { String::new() };
        out.open_signature(&format!("{precision}{result} {name}"), &params, &attributes);
    }

    fn preamble(&self, out: &mut Writer) -> String {
        self.define_references(out);
        if self.has_memory_model {
            out.enable(SCOPES);
        }
        let has_rays = [stages::RAY_TRACING, stages::RAY_QUERY].iter().any(|name| out.features.contains(name));
        let mut text = match self.version {
            Version::Vulkan if has_rays => "#version 460\n".into(),
            Version::Vulkan => format!("#version {VULKAN_VERSION}\n"),
            Version::Desktop(version) => format!("#version {version}\n"),
            Version::Es(version) => format!("#version {version} es\n"),
        };
        text.extend(out.features.iter().map(|name| format!("#extension {name} : require\n")));
        text += if self.has_memory_model { "#pragma use_vulkan_memory_model\n" } else { "" };
        text + if self.is_es() { "\nprecision highp float;\nprecision highp int;\n" } else { "" }
    }
}
