//! Keeps `RelaxedPrecision` as `mediump`, without lowering the precision of anything else.
//!
//! SPIR-V states the precision of each operation. In GLSL an operation has the highest precision among its operands,
//! and literals have none. So in `mediump float a; float b = a * 1000.0;` the product may overflow, though the module
//! asks for all 32 bits. Such an operation takes one of its operands through a `highp` variable.

use spirkit_ir::{
    BlockId, Decorations, Edit, Editor, Function, Inst, Layout, LayoutShape, Op, Scalar, Shader, Type, TypeId, Value,
    ValueDef,
};
use spirkit_spirv::Decoration;

/// In the order in which they win over each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    /// Of a literal or a bool.
    Open,
    Medium,
    High,
}

/// Whether something of this type and with these decorations is declared `mediump`.
pub fn is_medium(shader: &Shader, decorations: &Decorations, mut ty: TypeId) -> bool {
    while let Type::Array { element, .. } | Type::RuntimeArray { element } | Type::Descriptors { element, .. } =
        shader.types[ty]
    {
        ty = element;
    }
    let takes_precision = match shader.types[ty] {
        Type::Image(_) | Type::SampledImage(_) => true,
        Type::Scalar(scalar) | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => scalar.bits == 32,
        _ => false,
    };
    takes_precision && decorations.has(Decoration::RelaxedPrecision)
}

/// Whether anything in the shader is relaxed.
pub fn is_in_use(shader: &Shader) -> bool {
    let is_relaxed = |decorations: &Decorations| decorations.has(Decoration::RelaxedPrecision);
    let has_relaxed_member = |layout: &Layout| matches!(&layout.shape, LayoutShape::Struct { members, .. } if members.iter().any(|it| is_relaxed(&it.decorations)));
    let has_relaxed_part = |function: &Function| {
        function.locals.values().any(|local| is_relaxed(&local.decorations))
            || function.values.values().any(|value| is_relaxed(&value.decorations))
    };
    shader.globals.values().any(|global| is_relaxed(&global.decorations))
        || shader.layouts.values().any(has_relaxed_member)
        || shader.functions.values().any(has_relaxed_part)
}

pub fn protect_full_precision(editor: &mut Editor) {
    if editor.is_constant() {
        return;
    }
    // Where it is not known whether a value will be given a variable, this has the lower of the two precisions.
    let mut known = vec![Precision::High; editor.function.values.len()];
    let gives_value = |_: &Editor, inst: &Inst| !inst.results.is_empty() && !inst.op.derives_reference();
    editor.rewrite_where(gives_value, |editor, id, inst| {
        let of = |editor: &Editor, value| precision(editor, &known, value);
        let mut own = match &inst.op {
            Op::Load(_) => place_precision(editor, inst.args[0]),
            Op::Call(_) => Precision::High,
            // A texture's precision is that of its texels.
            Op::Intrinsic(_) if inst.args.first().is_some_and(|&arg| is_resource(editor, arg)) => {
                of(editor, inst.args[0])
            }
            // A conditional expression takes the precision of its arms, which are visited after it.
            Op::If { .. } if inst.op.blocks().any(|arm| may_give_medium(editor, &known, arm)) => Precision::Medium,
            Op::If { .. } | Op::Switch(_) | Op::Loop { .. } => Precision::High,
            _ => inst.args.iter().map(|&arg| of(editor, arg)).max().unwrap_or(Precision::High),
        };
        if own == Precision::Medium && needs_all_bits(editor, inst) {
            let at = inst.args.iter().position(|&arg| of(editor, arg) == Precision::Medium).unwrap_or(0);
            let copy = editor.variable(editor.ty(inst.args[at]), Some("widened".into()));
            editor.store(copy, inst.args[at]);
            editor.function.insts[id].args[at] = editor.load(copy);
            own = Precision::High;
        }
        inst.results.iter().for_each(|result| known[result.index()] = own);
        Edit::Keep
    });
}

fn may_give_medium(editor: &Editor, known: &[Precision], arm: BlockId) -> bool {
    let block = &editor.function.blocks[arm];
    let insts = block.insts.iter().map(|&inst| &editor.function.insts[inst]);
    let mut values = insts.flat_map(|inst| inst.args.iter().chain(&inst.results)).chain(block.terminator.values());
    !block.terminator.values().is_empty() && values.any(|&value| precision(editor, known, value) == Precision::Medium)
}

fn is_resource(editor: &Editor, value: Value) -> bool {
    editor.type_of(value).is_handle()
}

fn needs_all_bits(editor: &Editor, inst: &Inst) -> bool {
    let is_exact = |&result: &Value| {
        editor.scalar(result) != Scalar::BOOL
            && !editor.function.values[result].decorations.has(Decoration::RelaxedPrecision)
    };
    matches!(inst.op, Op::Pure(_) | Op::Subgroup(_)) && inst.results.iter().any(is_exact)
}

fn precision(editor: &Editor, known: &[Precision], value: Value) -> Precision {
    let info = &editor.function.values[value];
    match info.def {
        _ if editor.shader.is_reference(info.ty) => place_precision(editor, value),
        _ if editor.type_of(value).scalar() == Some(Scalar::BOOL) => Precision::Open,
        ValueDef::Constant(_) => Precision::Open,
        _ if info.decorations.has(Decoration::RelaxedPrecision) => Precision::Medium,
        _ => known.get(value.index()).copied().unwrap_or(Precision::High),
    }
}

/// Of what a pointer or a handle names.
fn place_precision(editor: &Editor, reference: Value) -> Precision {
    let (shader, function) = (&*editor.shader, &*editor.function);
    let root = &function.values[function.root(reference)];
    let variable = match root.def {
        ValueDef::Global(global) => &shader.globals[global].decorations,
        ValueDef::Local(local) => &function.locals[local].decorations,
        _ => &root.decorations,
    };
    let (start, indices) = function.path(reference);
    let block = shader.pointee(editor.ty(start)).map(|(_, layout)| &shader.layouts[layout].shape);
    let member = match (block, indices.first().and_then(|&index| editor.bits(index))) {
        (Some(LayoutShape::Struct { members, .. }), Some(index)) => Some(&members[index as usize].decorations),
        _ => None,
    };
    let is_relaxed = member.into_iter().chain([variable]).any(|it| it.has(Decoration::RelaxedPrecision));
    if is_relaxed { Precision::Medium } else { Precision::High }
}
