//! WGSL's printer.

use rustc_hash::FxHashSet;
use spirkit_ir::mentions::{Mention, Mentions, Use};
use spirkit_ir::{
    Effect, Function, GlobalId, Inst, Intrinsic, LocalId, Op, Scalar, ScalarKind, Space, Type, TypeId, Value,
};
use spirkit_spirv::{Decoration, ExecutionModel};

use super::capabilities::{USE_WEBGPU, Wgsl};
use super::{globals, vocabulary};
use crate::passes::descriptors::MOST_ELEMENTS as MOST_DESCRIPTORS;
use crate::print::code::{Code, joined};
use crate::print::constants::{decimal, digits, is_least};
use crate::print::names::Vocabulary;
use crate::print::{Dialect, Writer};
use crate::tree::{Case, Loop, LoopKind, Stmt, Syntax};
use crate::{Profile, SetBy};

/// The longest array constructor that the standard makes every compiler accept.
const MOST_ELEMENTS: usize = 2047;

/// A scalar type's name, and the letter that stands for it in `vec3f`.
fn scalar_words(out: &mut Writer, scalar: Scalar) -> (&'static str, &'static str) {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Bool, _) => ("bool", "<bool>"),
        (ScalarKind::Float, 16) => {
            out.enable("enable f16;");
            ("f16", "h")
        }
        (ScalarKind::Float, 32) => ("f32", "f"),
        (ScalarKind::Signed, 32) => ("i32", "i"),
        (ScalarKind::Unsigned, 32) => ("u32", "u"),
        _ => {
            out.refuse_scalar(scalar);
            Default::default()
        }
    }
}

impl Dialect for Wgsl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::WGSL
    }

    fn syntax(&self) -> Syntax {
        Syntax { has_continuing: true, ..Syntax::default() }
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        let (name, letter) = scalar_words(out, scalar);
        if lanes == 1 { name.into() } else { format!("vec{lanes}{letter}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match *out.type_at(ty) {
            Type::Atomic(scalar) => format!("atomic<{}>", out.number_type(scalar, 1)),
            Type::Matrix { scalar, columns, rows } => format!("mat{columns}x{rows}{}", scalar_words(out, scalar).1),
            Type::Array { element, .. } | Type::RuntimeArray { element } => {
                let length = out.length(ty).map(|length| format!(", {length}"));
                format!("array<{}{}>", out.type_name(element), length.unwrap_or_default())
            }
            _ => out.refuse_type(ty),
        }
    }

    fn declarator(&self, out: &mut Writer, ty: TypeId, name: &str) -> String {
        format!("{name}: {}", out.type_name(ty))
    }

    fn struct_definition(&self, name: &str, members: &[String]) -> String {
        let members: String = members.iter().map(|member| format!("    {member},\n")).collect();
        format!("struct {name} {{\n{members}}}")
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        scalar_words(out, scalar);
        let single = f32::from_bits(bits as u32);
        match (scalar.kind, decimal(scalar, bits)) {
            (ScalarKind::Float, Some(text)) => format!("{text}{}", if scalar.bits == 16 { "h" } else { "" }),
            (ScalarKind::Float, None) if scalar.bits == 32 && single.is_finite() => format!("{:?}f", f64::from(single)),
            (ScalarKind::Float, None) => out.refuse("an infinity or a NaN in a constant"),
            _ if is_least(scalar, bits) => format!("i32({})", digits(scalar, bits)),
            (kind, _) => format!("{}{}", digits(scalar, bits), if kind == ScalarKind::Unsigned { "u" } else { "" }),
        }
        .into()
    }

    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        if parts.len() > MOST_ELEMENTS && self.profile != Some(Profile::WebGpu) {
            return out.refuse_in_profile(&format!("a list of over {MOST_ELEMENTS} elements for naga"), USE_WEBGPU);
        }
        Code::call(out.type_name(ty), &parts)
    }

    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        Some(self.construct(out, ty, Vec::new()))
    }

    fn set_by(&self, sizes_an_array: bool) -> SetBy {
        if sizes_an_array { SetBy::Editing } else { SetBy::Pipeline }
    }

    fn pipeline_constant(&self, out: &mut Writer, id: u32, ty: TypeId, name: &str, default: &str) -> String {
        if id > u16::MAX.into() {
            return out.refuse(format!("the specialisation constant id {id}"));
        }
        format!("@id({id}) override {} = {default};", out.declarator(ty, name))
    }

    fn names_pipeline_constants(&self, ty: &Type) -> bool {
        matches!(ty, Type::Scalar(_))
    }

    fn constant_head(&self, out: &mut Writer, ty: TypeId, name: &str, is_from_pipeline: bool) -> String {
        // An aggregate takes its type from its constructor.
        let declarator = if out.shader.is_aggregate(ty) { name.into() } else { out.declarator(ty, name) };
        format!("{} {declarator}", if is_from_pipeline { "override" } else { "const" })
    }

    fn expression(&self, out: &mut Writer, inst: &Inst) -> Option<Code> {
        let Op::Descriptor { .. } = inst.op else { return None };
        let global = out.root_global(inst.args[0])?;
        let names = out.name_elements(global, out.shader.descriptor_count(global)??.min(MOST_DESCRIPTORS));
        Some(match out.bits(inst.args[1]).and_then(|index| names.get(index as usize)) {
            Some(name) => name.as_str().into(),
            None => out.refuse("a resource at this index"),
        })
    }

    fn reference_parameter(&self, out: &mut Writer, param: Value, name: &str) -> (String, Code) {
        (format!("{name}: ptr<function, {}>", out.type_name(out.pointee(param))), Code::from(name).prefixed("*"))
    }

    fn reference_argument(&self, place: Code) -> Code {
        place.address()
    }

    fn variable(
        &self,
        out: &mut Writer,
        local: Option<LocalId>,
        ty: TypeId,
        name: &str,
        value: Option<Code>,
    ) -> String {
        match value {
            Some(value) if local.is_some_and(|local| out.frame.unchanging.contains(&local)) => {
                joined(["let ", name, " = ", &value.text])
            }
            Some(value) => joined(["var ", name, " = ", &value.text]),
            None => format!("var {}", out.declarator(ty, name)),
        }
    }

    fn named_result(&self, out: &mut Writer, inst: &Inst, value: Code) -> String {
        joined(["let ", &out.name_result(inst), " = ", &value.text])
    }

    fn unused_result(&self, inst: &Inst, value: Code) -> String {
        let may_stand_alone =
            matches!(inst.op, Op::Call(_) | Op::Intrinsic(Intrinsic { effect: Effect::Synchronizes, .. }));
        if may_stand_alone { value.text } else { format!("_ = {value}") }
    }

    fn head(&self, keyword: &str, code: &Code) -> String {
        format!("{keyword} {code}")
    }

    fn statement(&self, out: &mut Writer, stmt: &Stmt) -> bool {
        match stmt {
            Stmt::Switch(selector, cases) => switch(out, *selector, cases),
            Stmt::Loop(it) if it.kind == LoopKind::Continuing || it.condition.is_none() && it.step.is_empty() => {
                plain_loop(out, it)
            }
            _ => return false,
        }
        true
    }

    fn declare_global(&self, out: &mut Writer, global: GlobalId) {
        globals::declare(out, global);
    }

    fn open_function(&self, out: &mut Writer, name: &str, mut params: Vec<String>) {
        out.frame.unchanging = unchanging_variables(out.frame.function);
        let (mut result, mut local) = (out.frame.function.result.map(|ty| out.type_name(ty)), None);
        if out.is_entry() && self.stage == ExecutionModel::GLCompute {
            let mut size = out.workgroup_size();
            while size.len() > 1 && size.pop_if(|last| last == "1").is_some() {}
            out.line(format!("@compute @workgroup_size({})", size.join(", ")));
            for global in out.varyings(Space::Input) {
                out.origin = out.shader.globals[global].origin;
                params.push(self.varying(out, global, &out.globals[&global].clone()));
            }
        } else if out.is_entry() {
            let member = |out: &mut Writer, global, name: &str| self.varying(out, global, name);
            params.extend(
                out.stage_struct(&out.varyings(Space::Input), "input", member)
                    .map(|(ty, name)| format!("{name}: {ty}")),
            );
            if let Some((ty, name)) = out.stage_struct(&out.varyings(Space::Output), "output", member) {
                local = Some(format!("var {name}: {ty};"));
                (result, out.frame.outputs) = (Some(ty), Some(name));
            }
            out.line(if self.stage == ExecutionModel::Vertex { "@vertex" } else { "@fragment" });
        }
        out.open_signature(&format!("fn {name}"), &params, &result.map(|ty| format!(" -> {ty}")).unwrap_or_default());
        local.into_iter().for_each(|local| out.line(local));
    }
}

/// The variables that are stored once and then only read, at places that are fixed.
fn unchanging_variables(function: &Function) -> FxHashSet<LocalId> {
    let is_fixed_read = |it: &Mention| {
        let indices = || function.path(function.insts[it.inst].args[0]).1;
        it.kind == Use::Load && indices().iter().all(|&index| function.as_constant(index).is_some())
    };
    let is_unchanging = |local: LocalId, uses: &[Mention]| {
        !function.locals[local].decorations.has(Decoration::Volatile)
            && uses[0].covers(Use::Store)
            && uses[1..].iter().all(is_fixed_read)
    };
    Mentions::new(function).iter().filter(|&(local, uses)| is_unchanging(local, uses)).map(|(local, _)| local).collect()
}

fn switch(out: &mut Writer, selector: Value, cases: &[Case]) {
    let (code, scalar) = (out.value(selector), out.scalar(selector));
    out.open(format!("switch {code}"));
    for case in cases {
        // The default stands for its own selectors.
        let labels: Vec<_> = case.selectors.iter().map(|&bits| out.literal(scalar, bits).text).collect();
        let head = if case.is_default { "default:".into() } else { format!("case {}:", labels.join(", ")) };
        match &case.body[..] {
            [Stmt::Break] => out.code_line(&head, " {}"),
            [body @ .., Stmt::Break] | body => {
                out.open(head);
                out.statements(body);
                out.close("");
            }
        }
    }
    out.close("");
}

fn plain_loop(out: &mut Writer, it: &Loop) {
    out.open("loop");
    if let Some(condition) = it.condition {
        out.branch(!condition, &[Stmt::Break], &[]);
    }
    out.statements(&it.body);
    if it.kind == LoopKind::Continuing {
        out.open("continuing");
        out.statements(&it.step);
        if let Some(until) = it.until {
            let code = out.condition(until);
            out.simple(&format!("break if {code}"));
        }
        out.close("");
    }
    out.close("");
}
