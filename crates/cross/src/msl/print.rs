//! Metal's printer.

use spirkit_ir::{FunctionId, GlobalId, Inst, Intrinsic, Notation, Op, Scalar, ScalarKind, Space, Type, TypeId, Value};
use spirkit_spirv::{BuiltIn, ExecutionMode, ExecutionModel, Op as Opcode};

use super::capabilities::{Msl, Need, OLDEST};
use super::globals::{self, address_space, qualified, restriction};
use super::resources::is_reference;
use super::{images, rays, vocabulary};
use crate::SetBy;
use crate::passes::memory::Access;
use crate::print::code::{Code, Precedence, joined};
use crate::print::constants::{decimal, digits, is_least};
use crate::print::names::Vocabulary;
use crate::print::{Dialect, Writer};
use crate::spelling::Operator;
use crate::tree::Stmt;

impl Dialect for Msl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::MSL
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        let name = match (scalar.kind, scalar.bits) {
            (ScalarKind::Bool, _) => "bool",
            (ScalarKind::Float, 16) => "half",
            (ScalarKind::Float, 32) => "float",
            (ScalarKind::Float, _) => return out.refuse_scalar(scalar),
            (_, 8) => "char",
            (_, 16) => "short",
            (_, 32) => "int",
            _ => "long",
        };
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        if lanes == 1 { format!("{sign}{name}") } else { format!("{sign}{name}{lanes}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match *out.type_at(ty) {
            Type::PackedVector { scalar, size } => format!("packed_{}", out.number_type(scalar, size)),
            Type::Atomic(scalar) => format!("atomic_{}", out.number_type(scalar, 1)),
            Type::Matrix { scalar, columns, rows } => format!("{}{columns}x{rows}", out.number_type(scalar, 1)),
            Type::Array { element, .. } => {
                format!("array<{}, {}>", out.type_name(element), out.length(ty).unwrap_or_default())
            }
            Type::Pointer { space: Space::Physical, layout } => {
                let (target, access) = (out.shader.layouts[layout].ty, Access::of_members(out.shader, layout));
                self.need(out, if access.coherent && access.writes { Need::Coherence } else { Need::Addresses });
                // A struct is only announced here, since it may hold this pointer.
                if out.shader.is_struct(target) && !out.types.contains_key(&target) {
                    let name = out.name_struct(target);
                    out.declarations.push(format!("struct {name};"));
                    out.types.insert(target, name);
                    out.announced.insert(target);
                }
                let name = out.types.get(&target).cloned().unwrap_or_else(|| out.type_name(target));
                qualified(address_space(Space::Physical, access), &name) + "*"
            }
            Type::Opaque { op, .. } => {
                self.need(out, Need::RayQueries);
                out.enable(rays::HEADER);
                (if op == Opcode::TypeRayQueryKHR { rays::QUERY } else { rays::STRUCTURE }).into()
            }
            _ => out.refuse_type(ty),
        }
    }

    fn declarator(&self, out: &mut Writer, ty: TypeId, name: &str) -> String {
        match *out.type_at(ty) {
            // Metal has no way to leave a length open, and does not check this one.
            Type::RuntimeArray { element } => format!("{} {name}[1]", out.type_name(element)),
            _ => joined([&out.type_name(ty), " ", name]),
        }
    }

    fn member_declarator(&self, out: &mut Writer, _place: (TypeId, usize), ty: TypeId, name: &str) -> String {
        let access = out.shader.pointee(ty).map(|(_, layout)| Access::of_members(out.shader, layout));
        out.declarator(ty, &format!("{}{name}", access.map_or("", restriction)))
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        let name = out.number_type(scalar, 1);
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, width) => match (decimal(scalar, bits), width) {
                (Some(text), 16) => format!("half({text}f)"),
                (Some(text), _) => text + "f",
                (None, 16) => format!("as_type<half>(ushort({bits:#x}))"),
                (None, _) => format!("as_type<float>({bits:#x}u)"),
            },
            (_, 8 | 16) => format!("{name}({})", digits(scalar, bits)),
            (_, width) if is_least(scalar, bits) => format!("{name}({bits:#x}u{})", if width == 64 { "l" } else { "" }),
            (_, width) => joined([&digits(scalar, bits), sign, if width == 64 { "l" } else { "" }]),
        }
        .into()
    }

    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        let name = out.type_name(ty);
        if out.shader.is_aggregate(ty) { Code::braced(&name, &parts) } else { Code::call(name, &parts) }
    }

    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        let parts = match *out.type_at(ty) {
            Type::Pointer { .. } => return Some(cast(&out.type_name(ty), &"nullptr".into())),
            Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => vec![out.literal(scalar, 0)],
            _ => Vec::new(),
        };
        Some(self.construct(out, ty, parts))
    }

    fn set_by(&self, sizes_an_array: bool) -> SetBy {
        if sizes_an_array { SetBy::Macro } else { SetBy::Pipeline }
    }

    fn pipeline_constant(&self, out: &mut Writer, id: u32, ty: TypeId, name: &str, default: &str) -> String {
        let (ty, given) = (out.type_name(ty), out.names.global(&format!("given_{name}")));
        let declaration = format!("constant {ty} {given} [[function_constant({id})]];");
        format!("{declaration}\nconstant {ty} {name} = is_function_constant_defined({given}) ? {given} : {default};")
    }

    fn constant_head(&self, out: &mut Writer, ty: TypeId, name: &str, _is_from_pipeline: bool) -> String {
        format!("constant {}", out.declarator(ty, name))
    }

    fn expression(&self, out: &mut Writer, inst: &Inst) -> Option<Code> {
        let args = &inst.args[..];
        Some(match inst.op {
            Op::Descriptor { .. } => {
                let global = out.root_global(args[0])?;
                let mut element = out.value(args[0]).subscript(&out.index(args[1]));
                if out.shader.descriptor_count(global) == Some(None) {
                    element = element.suffixed(".value");
                }
                if is_reference(out, global) { element.prefixed("*") } else { element }
            }
            // These methods give types that the IR lacks, and are converted on the spot.
            Op::Intrinsic(Intrinsic { notation: Notation::Method, ref name, .. }) if rays::gives_enumeration(name) => {
                Code::call("uint", &[out.method(name, args)])
            }
            Op::Intrinsic(Intrinsic { notation: Notation::Method, ref name, .. })
                if name.starts_with(images::SPARSE) =>
            {
                out.method(name, args).suffixed(".resident()")
            }
            Op::Offset { .. } => {
                let address = out.value(args[0]).binary(Operator::Add, &out.index(args[1]));
                dereferenced(&cast(&pointer_type(out, inst.results[0], ""), &address))
            }
            Op::Intrinsic(Intrinsic { notation: Notation::Address, .. })
                if out.ty(args[0]) != out.ty(inst.results[0]) =>
            {
                cast(&pointer_type(out, inst.results[0], ""), &out.place(args[0]).address())
            }
            Op::Load(access) | Op::Store(access)
                if access.volatile
                    && matches!(out.space(args[0]), Space::Storage | Space::Workgroup | Space::Physical) =>
            {
                let place =
                    dereferenced(&cast(&pointer_type(out, args[0], "volatile "), &out.place(args[0]).address()));
                args.get(1).map_or(place.clone(), |&value| {
                    Code::new(format!("{place} = {}", out.value(value)), Precedence::Loose)
                })
            }
            _ => return None,
        })
    }

    fn dereference(&self, address: Code) -> Code {
        address.prefixed("*")
    }

    fn member(&self, whole: &Code, name: &str) -> Code {
        match whole.dereferenced() {
            Some(pointer) if pointer.precedence == Precedence::Primary => pointer.suffixed(&joined(["->", name])),
            _ => whole.member(name),
        }
    }

    fn reference_parameter(&self, out: &mut Writer, param: Value, name: &str) -> (String, Code) {
        (format!("{}& {name}", qualified("thread", &out.type_name(out.pointee(param)))), name.into())
    }

    fn extra_arguments(&self, out: &mut Writer, callee: FunctionId) -> Vec<Code> {
        out.globals_of(callee).iter().map(|global| out.globals[global].as_str().into()).collect()
    }

    fn statement(&self, out: &mut Writer, stmt: &Stmt) -> bool {
        if let Stmt::Discard = stmt {
            out.simple("discard_fragment()");
        }
        matches!(stmt, Stmt::Discard)
    }

    fn entry_name<'n>(&self, name: &'n str) -> &'n str {
        if name == "main" { "main0" } else { name }
    }

    /// Its type comes first in the text, and gets its name before any variable does.
    fn declare_global(&self, out: &mut Writer, global: GlobalId) {
        self.parameter(out, global);
    }

    fn open_function(&self, out: &mut Writer, name: &str, mut params: Vec<String>) {
        if out.is_entry() {
            return self.open_entry(out, name);
        }
        params.extend(out.globals_of(out.frame.id).into_iter().map(|global| self.parameter(out, global)));
        let result = out.result_type();
        out.open_signature(&format!("static {result} {name}"), &params, "");
    }

    fn preamble(&self, out: &mut Writer) -> String {
        while let Some(&ty) = out.announced.first() {
            out.type_name(ty);
        }
        let (mut text, version) = (String::new(), self.needed_version.get());
        if version > OLDEST {
            text += &format!("// Needs Metal {}.{} or later.\n", version / 10, version % 10);
        }
        if out.features.contains(rays::HEADER) {
            out.declarations.push(rays::DECLARATIONS.into());
        }
        text + &out.feature_lines() + "#include <metal_stdlib>\nusing namespace metal;\n"
    }
}

impl Msl {
    fn open_entry(&self, out: &mut Writer, name: &str) {
        let is_varying = |&it: &GlobalId| matches!(out.shader.globals[it].built_in, None | Some(BuiltIn::ClipDistance));
        let (located, built_ins): (Vec<_>, Vec<_>) = out.varyings(Space::Input).into_iter().partition(is_varying);
        let mut params = Vec::from_iter(
            out.stage_struct(&located, "in", globals::varying).map(|(ty, name)| format!("{ty} {name} [[stage_in]]")),
        );
        let (mut result, mut locals) = (String::from("void"), Vec::new());
        if let Some((ty, name)) = out.stage_struct(&out.varyings(Space::Output), "out", globals::varying) {
            locals.push(format!("{ty} {name} = {{}};"));
            (result, out.frame.outputs) = (ty, Some(name));
        }
        params.extend(self.resource_parameters(out, &mut locals));
        for global in built_ins {
            out.origin = out.shader.globals[global].origin;
            params.push(globals::varying(out, global, &out.globals[&global].clone()));
        }
        locals.extend(out.globals_in_order().into_iter().filter_map(|global| globals::local_variable(out, global)));
        let kind = match self.stage {
            ExecutionModel::Vertex => "vertex",
            ExecutionModel::Fragment if out.has_mode(ExecutionMode::EarlyFragmentTests) => {
                "[[early_fragment_tests]] fragment"
            }
            ExecutionModel::Fragment => "fragment",
            _ => {
                let size = out.workgroup_size();
                out.line(format!("// Dispatch with threadgroups of {}.", size.join(" x ")));
                "kernel"
            }
        };
        out.open_signature(&format!("{kind} {result} {name}"), &params, "");
        locals.into_iter().for_each(|local| out.code_line(&local, ""));
    }
}

fn cast(ty: &str, value: &Code) -> Code {
    let operand = if value.precedence == Precedence::Unary { value.text.as_str().into() } else { value.tight() };
    Code::new(format!("({ty}){operand}"), Precedence::Unary)
}

fn dereferenced(cast: &Code) -> Code {
    Code::new(format!("*{cast}"), Precedence::Unary)
}

/// The type of a pointer into a variable or behind an address, with the qualifiers of that.
fn pointer_type(out: &mut Writer, pointer: Value, qualifier: &str) -> String {
    let root = out.shader.pointee(out.ty(out.frame.function.root(pointer)));
    let access = match (out.root_global(pointer), root) {
        (Some(global), _) => Access::of(&out.shader.globals[global].decorations),
        (_, root) => root.map_or(Access::default(), |(_, layout)| Access::of_members(out.shader, layout)),
    };
    qualified(
        &format!("{qualifier}{}", address_space(out.space(pointer), access)),
        &out.type_name(out.pointee(pointer)),
    ) + "*"
}
