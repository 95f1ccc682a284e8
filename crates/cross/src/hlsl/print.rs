//! HLSL's printer.

use spirkit_ir::{ConstantId, GlobalId, Scalar, ScalarKind, Space, Symbol, Type, TypeId};
use spirkit_spirv::{ExecutionMode, ExecutionModel, Op as Opcode};

use super::capabilities::{FOR_VULKAN, Hlsl, USE_DXC};
use super::{rays, vocabulary};
use crate::SetBy;
use crate::print::code::{Code, joined};
use crate::print::constants::{decimal, digits, is_least, macro_name, widened};
use crate::print::names::Vocabulary;
use crate::print::{Dialect, Writer};
use crate::tree::Syntax;

const ROW_MAJOR: &str = "#pragma pack_matrix(row_major)";
const HALVES: &str = "// Compile with -enable-16bit-types, for Shader Model 6.2 or later.";

impl Dialect for Hlsl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::HLSL
    }

    fn syntax(&self) -> Syntax {
        Syntax { lists_only_in_declarations: true, splits_vector_stores: true, has_precise: true, ..Syntax::default() }
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        if scalar.bits == 16 {
            out.enable(HALVES);
        }
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        let name = match (scalar.kind, scalar.bits) {
            (ScalarKind::Bool, _) => "bool".into(),
            (_, 16) if self.is_fixed && self.model < 62 => {
                out.refuse_in_profile("16-bit numbers", "the profile `sm62` has them")
            }
            (ScalarKind::Float, 16) => "half".into(),
            (ScalarKind::Float, 32) => "float".into(),
            (ScalarKind::Float, _) => "double".into(),
            (_, 32) => format!("{sign}int"),
            (_, 16) if self.is_portable => format!("min16{sign}int"),
            (_, 16 | 64) if self.is_dxc() => format!("{sign}int{}_t", scalar.bits),
            (_, 64) if self.is_portable => out.refuse_in_profile("64-bit integers for both DXC and glslang", USE_DXC),
            _ => out.refuse_scalar(scalar),
        };
        if lanes == 1 { name } else { format!("{name}{lanes}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match *out.type_at(ty) {
            Type::Matrix { scalar, columns, rows } => format!("{}{columns}x{rows}", out.number_type(scalar, 1)),
            // Only a function's result needs an array's name.
            Type::Array { .. } => out.types.get(&ty).cloned().unwrap_or_else(|| {
                let name = out.names.of_type("Array");
                let definition = format!("typedef {};", out.declarator(ty, &name));
                out.declarations.push(definition);
                out.types.insert(ty, name.clone());
                name
            }),
            Type::Pointer { space: Space::Physical, .. } if self.has_addresses => out.number_type(Scalar::U64, 1),
            Type::Pointer { space: Space::Physical, .. } => out.refuse_in_profile("device addresses", FOR_VULKAN),
            Type::Opaque { .. } if self.model < rays::MODEL => {
                out.refuse_in_profile("ray queries", "the profile `sm65` has them")
            }
            Type::Opaque { op: Opcode::TypeRayQueryKHR, .. } => "RayQuery<RAY_FLAG_NONE>".into(),
            Type::Opaque { .. } => "RaytracingAccelerationStructure".into(),
            _ => out.refuse_type(ty),
        }
    }

    /// The compilers heed different ways to state the order of a matrix. glslang wants the pragma; slangc wants the
    /// qualifier, and for an array wants it in a type's name.
    fn member_declarator(&self, out: &mut Writer, _place: (TypeId, usize), ty: TypeId, name: &str) -> String {
        let (element, brackets) = out.dimensions(ty);
        let Type::Matrix { .. } = out.type_at(element) else { return out.declarator(ty, name) };
        out.enable(ROW_MAJOR);
        let matrix = out.type_name(element);
        if brackets.is_empty() {
            return format!("row_major {matrix} {name}");
        }
        if !out.types.contains_key(&element) {
            let alias = out.names.of_type(&format!("row_major_{matrix}"));
            out.declarations.push(format!("typedef row_major {matrix} {alias};"));
            out.types.insert(element, alias);
        }
        format!("{} {name}{brackets}", out.types[&element])
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        let name = out.number_type(scalar, 1);
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, width) => match (decimal(scalar, bits), width) {
                (Some(text), _) => text + ["h", "f", "L"][usize::from(width / 32)],
                (None, 16) => format!("half(asfloat({:#x}u))", widened(bits)),
                (None, 32) => format!("asfloat({bits:#x}u)"),
                (None, _) => format!("asdouble({:#x}u, {:#x}u)", bits as u32, bits >> 32),
            },
            (_, 16) => format!("{name}({})", digits(scalar, bits)),
            (_, width) if is_least(scalar, bits) => {
                format!("{name}({bits:#x}u{})", if width == 64 { "ll" } else { "" })
            }
            (_, width) => joined([&digits(scalar, bits), sign, if width == 64 { "ll" } else { "" }]),
        }
        .into()
    }

    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        if out.shader.is_aggregate(ty) {
            Code::braced("", &parts)
        } else if let ([only], Type::Vector { .. } | Type::Matrix { .. }) = (&parts[..], out.type_at(ty)) {
            only.prefixed(&joined(["(", &out.type_name(ty), ")"]))
        } else {
            Code::call(out.type_name(ty), &parts)
        }
    }

    /// glslang leaves most of a matrix unset when it casts a constant.
    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        if let Type::Pointer { .. } = out.type_at(ty) {
            return Some(out.literal(Scalar::U64, 0));
        }
        let (_, _) = out.type_at(ty).components().filter(|(scalar, _)| scalar.bits == 32)?;
        Some(self.construct(out, ty, vec!["0".into()]))
    }

    fn set_by(&self, _sizes_an_array: bool) -> SetBy {
        SetBy::Macro
    }

    fn constant_head(&self, out: &mut Writer, ty: TypeId, name: &str, _is_from_pipeline: bool) -> String {
        format!("static const {}", out.declarator(ty, name))
    }

    /// Before HLSL 2021, what a `for` declares outlives the loop.
    fn has_loop_scopes(&self) -> bool {
        false
    }

    fn begin(&self, out: &mut Writer) {
        out.types.extend(rays::ray_type(out.shader).map(|ty| (ty, rays::RAY.into())));
    }

    fn declare_global(&self, out: &mut Writer, global: GlobalId) {
        self.declare(out, global);
    }

    fn open_function(&self, out: &mut Writer, name: &str, mut params: Vec<String>) {
        let (mut result, mut local) = (out.result_type(), None);
        if out.is_entry() && self.stage == ExecutionModel::GLCompute {
            let size = workgroup_size(out);
            out.line(format!("[numthreads({})]", size.join(", ")));
            for global in out.varyings(Space::Input) {
                params.push(self.varying(out, global, &out.globals[&global].clone()));
            }
        } else if out.is_entry() {
            let member = |out: &mut Writer, global, name: &str| self.varying(out, global, name);
            params.extend(
                out.stage_struct(&out.varyings(Space::Input), "input", member).map(|(ty, name)| format!("{ty} {name}")),
            );
            if let Some((ty, name)) = out.stage_struct(&out.varyings(Space::Output), "output", member) {
                local = Some(format!("{ty} {name} = ({ty})0;"));
                (result, out.frame.outputs) = (ty, Some(name));
            }
            if out.has_mode(ExecutionMode::EarlyFragmentTests) {
                out.line("[earlydepthstencil]");
            }
        }
        out.open_signature(&format!("{result} {name}"), &params, "");
        local.into_iter().for_each(|local| out.line(local));
    }
}

/// An attribute takes a macro, but not every compiler takes a constant.
fn workgroup_size(out: &mut Writer) -> Vec<String> {
    let shader = out.shader;
    let by_macro = |constant: Option<ConstantId>| match shader.constants[constant?].symbol {
        Some(Symbol::Parameter(id)) => Some(macro_name(id)),
        _ => None,
    };
    out.workgroup_size()
        .into_iter()
        .zip(shader.entry.symbolic_workgroup_size)
        .map(|(size, it)| by_macro(it).unwrap_or(size))
        .collect()
}
