//! GLSL, for Vulkan, desktop OpenGL and OpenGL ES.

mod globals;
mod images;
mod memory;
mod profile;
mod vocabulary;

use spirkit_ir::{
    CooperativeOp, GraphicsOp, Inst, Op, Pure, Scalar, ScalarKind, Scan, Scope, SubgroupOp, Type, TypeId,
};
use spirkit_spirv::CooperativeMatrixUse;

pub(super) use self::globals::anonymous_blocks;
pub(super) use self::profile::enable_precise;
use self::profile::{Need, require};
use super::code::Code;
use super::constants::{decimal, digits, is_least, widened};
use super::names::Vocabulary;
use super::{Dialect, Writer};

pub struct Glsl;

/// A scalar type's name, the prefix of its vectors, and the suffix of its literals.
fn spelling(out: &mut Writer, scalar: Scalar) -> (&'static str, &'static str, &'static str) {
    use ScalarKind::*;
    match (scalar.kind, scalar.bits) {
        (Float, 64) => require(out, Need::Doubles),
        (Float, 16) => require(out, Need::Extension("GL_EXT_shader_explicit_arithmetic_types_float16")),
        (_, 8) => require(out, Need::Extension("GL_EXT_shader_explicit_arithmetic_types_int8")),
        (_, 16) => require(out, Need::Extension("GL_EXT_shader_explicit_arithmetic_types_int16")),
        (_, 64) => require(out, Need::Int64),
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

impl Dialect for Glsl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::GLSL
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        let (name, prefix, _) = spelling(out, scalar);
        if lanes == 1 { name.into() } else { format!("{prefix}vec{lanes}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match *out.shape(ty) {
            Type::Matrix { scalar, columns, rows } if columns == rows => {
                format!("{}mat{rows}", spelling(out, scalar).1)
            }
            Type::Matrix { scalar, columns, rows } => format!("{}mat{columns}x{rows}", spelling(out, scalar).1),
            Type::Array { .. } | Type::RuntimeArray { .. } => {
                let (element, brackets) = out.dimensions(ty);
                out.type_name(element) + &brackets
            }
            Type::Pointer { layout, .. } if !out.program.is_reference(ty) => globals::reference_name(out, layout),
            Type::CooperativeMatrix { scalar, rows, columns, role } => {
                require(out, Need::Vulkan("GL_KHR_cooperative_matrix"));
                out.enable(memory::SCOPES);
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
            _ => out.refuse_type(ty),
        }
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        let (name, _, suffix) = spelling(out, scalar);
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, width) => match (decimal(scalar, bits), width) {
                (Some(text), _) => format!("{text}{suffix}"),
                (None, 16) => format!("float16_t(uintBitsToFloat({:#x}u))", widened(bits)),
                (None, 32) => format!("uintBitsToFloat({bits:#x}u)"),
                (None, _) => format!("packDouble2x32(uvec2({:#x}u, {:#x}u))", bits as u32, bits >> 32),
            },
            (_, 8) => format!("{name}({})", digits(scalar, bits)),
            _ if is_least(scalar, bits) => format!("{name}({bits:#x}u{suffix})"),
            _ => format!("{}{suffix}", digits(scalar, bits)),
        }
        .into()
    }

    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        Code::call(out.type_name(ty), &parts)
    }

    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        let zero = match *out.shape(ty) {
            Type::Matrix { scalar, .. } | Type::CooperativeMatrix { scalar, .. } => out.literal(scalar, 0),
            Type::Pointer { .. } => out.literal(Scalar::U64, 0),
            _ => return None,
        };
        Some(self.construct(out, ty, vec![zero]))
    }

    fn pipeline_constant(&self, out: &mut Writer, id: u32, ty: TypeId, name: &str, default: &str) -> String {
        format!("layout(constant_id = {id}) const {} = {default};", out.declarator(ty, name))
    }

    fn operation(&self, out: &mut Writer, inst: &Inst) -> Option<Code> {
        let args = &inst.args[..];
        Some(match inst.op {
            Op::Pure(Pure::Bitcast) => bitcast(out, inst),
            Op::PointerToInt | Op::IntToPointer => {
                if out.lanes(args[0]) == 2 {
                    out.enable("GL_EXT_buffer_reference_uvec2");
                }
                Code::call(out.type_name(out.ty(inst.results[0])), &out.values(args))
            }
            Op::ArrayLength => out.place(args[0]).suffixed(".length()"),
            Op::Descriptor { non_uniform } => {
                let (array, mut index) = (out.value(args[0]), out.index(args[1]));
                if non_uniform {
                    index = globals::non_uniform(out, index);
                }
                array.suffixed(format_args!("[{index}]"))
            }
            Op::Atomic { .. } => memory::atomic(out, inst),
            Op::Barrier { execution, order } => memory::barrier(out, execution, order),
            Op::Image(_) => images::operation(out, inst),
            Op::Cooperative(op) => cooperative(out, inst, op, ""),
            Op::Clock(scope) => {
                let (extension, call) = match scope {
                    Scope::Invocation | Scope::Subgroup => ("GL_ARB_shader_clock", "clockARB()"),
                    _ => ("GL_EXT_shader_realtime_clock", "clockRealtimeEXT()"),
                };
                require(out, Need::Desktop(extension));
                require(out, Need::Desktop("GL_ARB_gpu_shader_int64"));
                call.into()
            }
            Op::Print(ref format) => {
                require(out, Need::Vulkan("GL_EXT_debug_printf"));
                Code::call("debugPrintfEXT", &[vec![quoted(format).into()], out.values(args)].concat())
            }
            _ => {
                enable_for(out, inst);
                return None;
            }
        })
    }

    fn statement(&self, out: &mut Writer, inst: &Inst, result: &str) {
        let Op::Cooperative(op) = inst.op else { return };
        let (declarator, call) = (out.declarator(out.ty(inst.results[0]), result), cooperative(out, inst, op, result));
        out.line(format!("{declarator};"));
        out.line(format!("{call};"));
    }

    fn open_function(&self, out: &mut Writer, name: &str, params: Vec<String>) {
        let result = out.frame.function.result.map_or("void".into(), |ty| out.type_name(ty));
        let attributes = if out.is_entry() { profile::attributes(out) } else { String::new() };
        out.open_signature(&format!("{result} {name}"), &params, &attributes);
    }

    fn globals(&self, out: &mut Writer) {
        globals::declare(out);
    }

    fn preamble(&self, out: &mut Writer) -> String {
        globals::define_references(out);
        profile::preamble(out)
    }
}

fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b'\n' => "\\n".into(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn bitcast(out: &mut Writer, inst: &Inst) -> Code {
    let (from, to) = (out.scalar(inst.args[0]), out.scalar(inst.results[0]));
    let name = |scalar: Scalar| match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 64) => "Double".into(),
        (kind, bits) => {
            let kind =
                if scalar.is_integer() { ["Uint", "Int"][usize::from(kind == ScalarKind::Signed)] } else { "Float" };
            if bits == 32 { kind.into() } else { format!("{kind}{bits}") }
        }
    };
    let function = match (from.bits, to.bits) {
        _ if from.is_integer() && to.is_integer() => out.type_name(out.ty(inst.results[0])),
        (16, 32) => "packFloat2x16".into(),
        (32, 16) => "unpackFloat2x16".into(),
        _ => {
            if from.bits == 16 {
                spelling(out, from);
            }
            format!("{}BitsTo{}", name(from).to_lowercase(), name(to))
        }
    };
    Code::call(function, &out.values(&inst.args))
}

/// Enables what an operation of the tables needs.
fn enable_for(out: &mut Writer, inst: &Inst) {
    use GraphicsOp::*;
    let need = match inst.op {
        Op::Pure(Pure::Fma) => Need::GpuShader5,
        Op::Select if out.lanes(inst.args[0]) > 1 && out.scalar(inst.args[1]).kind != ScalarKind::Float => {
            Need::IntegerMix
        }
        Op::Subgroup(op) => {
            for scalar in inst.args.first().map(|&arg| out.scalar(arg)).into_iter() {
                out.features.extend(match (scalar.is_integer(), scalar.bits) {
                    (true, 8) => Some("GL_EXT_shader_subgroup_extended_types_int8"),
                    (true, 16) => Some("GL_EXT_shader_subgroup_extended_types_int16"),
                    (true, 64) => Some("GL_EXT_shader_subgroup_extended_types_int64"),
                    (false, 16) => Some("GL_EXT_shader_subgroup_extended_types_float16"),
                    _ => None,
                });
            }
            if matches!(op, SubgroupOp::QuadAll | SubgroupOp::QuadAny) {
                out.enable("GL_KHR_shader_subgroup_vote");
            }
            Need::Extension(subgroup_extension(op))
        }
        Op::Graphics(DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse) => {
            Need::DerivativeControl
        }
        Op::Graphics(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) => Need::Interpolation,
        Op::Graphics(Demote | IsHelperInvocation) => Need::Extension("GL_EXT_demote_to_helper_invocation"),
        Op::Graphics(BeginInterlock | EndInterlock) => {
            if !out.is_entry() || out.depth > 1 {
                out.refuse::<()>("an interlock that is not at the top level of `main`");
            }
            Need::Interlock
        }
        _ => return,
    };
    require(out, need);
}

fn subgroup_extension(op: SubgroupOp) -> &'static str {
    use SubgroupOp::*;
    match op {
        Elect => "GL_KHR_shader_subgroup_basic",
        All | Any | AllEqual => "GL_KHR_shader_subgroup_vote",
        Shuffle | ShuffleXor => "GL_KHR_shader_subgroup_shuffle",
        ShuffleUp | ShuffleDown => "GL_KHR_shader_subgroup_shuffle_relative",
        Rotate { .. } => "GL_KHR_shader_subgroup_rotate",
        Arithmetic(_, Scan::Clustered(_)) => "GL_KHR_shader_subgroup_clustered",
        Arithmetic(..) => "GL_KHR_shader_subgroup_arithmetic",
        QuadBroadcast | QuadSwap(_) => "GL_KHR_shader_subgroup_quad",
        QuadAll | QuadAny => "GL_EXT_shader_quad_control",
        _ => "GL_KHR_shader_subgroup_ballot",
    }
}

/// `loaded` is the variable that a load fills.
fn cooperative(out: &mut Writer, inst: &Inst, op: CooperativeOp, loaded: &str) -> Code {
    let args = &inst.args[..];
    match op {
        CooperativeOp::Load { column_major, element_stride, .. }
        | CooperativeOp::Store { column_major, element_stride, .. } => {
            let element = out
                .shape(out.pointee(args[0]))
                .components()
                .filter(|&(_, lanes)| lanes != 3)
                .map(|(scalar, lanes)| u32::from(scalar.bits / 8 * lanes));
            let access = out.inlined(args[0]).filter(|it| it.op == Op::Access && element == Some(element_stride));
            let Some([base, path @ .., index]) = access.map(|it| &it.args[..]) else {
                return out.refuse("a cooperative matrix that is not in an array of numbers");
            };
            let (function, matrix) =
                if loaded.is_empty() { ("coopMatStore", out.value(args[1])) } else { ("coopMatLoad", loaded.into()) };
            let order = format!("gl_CooperativeMatrixLayout{}Major", if column_major { "Column" } else { "Row" });
            Code::call(
                function,
                &[matrix, out.access(*base, path), out.value(*index), out.value(args[args.len() - 1]), order.into()],
            )
        }
        CooperativeOp::MulAdd { signed, saturating } => {
            let scalars = args.iter().chain(&inst.results).map(|&value| out.scalar(value));
            if scalars
                .zip(signed)
                .any(|(scalar, signed)| scalar.is_integer() && signed != (scalar.kind == ScalarKind::Signed))
            {
                return out.refuse("a product of cooperative matrices taken with the other signedness");
            }
            let mut args = out.values(args);
            args.extend(saturating.then(|| "gl_MatrixOperandsSaturatingAccumulation".into()));
            Code::call("coopMatMulAdd", &args)
        }
        CooperativeOp::Length { rows, columns } => {
            let is_match = |ty: &Type| matches!(*ty, Type::CooperativeMatrix { rows: r, columns: c, .. } if (r, c) == (rows, columns));
            let Some((ty, _)) = out.program.shader.types.iter().find(|(_, ty)| is_match(ty)) else {
                return out.refuse("the length of a cooperative matrix of an unused type");
            };
            let length = out.zero(ty).suffixed(".length()");
            Code::call(out.type_name(out.ty(inst.results[0])), &[length])
        }
    }
}
