//! Keeps `RelaxedPrecision` as `mediump`, without lowering the precision of anything else.
//!
//! SPIR-V states the precision of each operation. In GLSL an operation has the highest precision among its operands,
//! and literals have none. So in `mediump float a; float b = a * 1000.0;` the product may overflow, though the module
//! asks for all 32 bits. Such an operation takes one of its operands through a `highp` variable.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    BlockId, Decorations, Edit, Editor, Function, FunctionId, Inst, Layout, LayoutShape, Op, Scalar, Shader, Type,
    TypeId, Value, ValueDef,
};
use spirkit_spirv::{self as spirv, Decoration, Module};

/// In the order in which they win over each other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    /// Of a literal or a bool.
    Open,
    Medium,
    High,
}

/// The members of structs that are `mediump`, by their positions.
pub type RelaxedMembers = FxHashSet<(TypeId, usize)>;

/// Whether a declaration of this type can be `mediump`.
pub fn takes_precision(shader: &Shader, mut ty: TypeId) -> bool {
    while let Type::Array { element, .. } | Type::RuntimeArray { element } | Type::Descriptors { element, .. } =
        shader.types[ty]
    {
        ty = element;
    }
    match shader.types[ty] {
        Type::Image(_) | Type::SampledImage(_) => true,
        Type::Scalar(scalar) | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => scalar.bits == 32,
        _ => false,
    }
}

/// The IR has one type for all structs that look alike, so a member is relaxed only if it is in each of that name.
///
/// A struct that is also in a buffer stays exact: ES would link only the stages that agree on its precisions.
pub fn relaxed_members(module: &Module, shader: &Shader) -> RelaxedMembers {
    let structs =
        || module.globals().filter(|inst| inst.op() == spirv::Op::TypeStruct).filter_map(|inst| inst.result());
    let has =
        |id, at: usize, decoration| module.member_decorations(id, at as u32).any(|it| it.decoration == decoration);
    let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
    structs().for_each(|id| by_name.entry(module.name(id)).or_default().push(id));
    let mut relaxed = RelaxedMembers::default();
    for (ty, info) in shader.types.iter() {
        if let Type::Struct { name: name @ Some(_), members } = info
            && let Some(all) = by_name.get(name)
        {
            let is_relaxed = |&at: &usize| {
                all.iter().all(|&id| has(id, at, Decoration::RelaxedPrecision) && !has(id, at, Decoration::Offset))
            };
            relaxed.extend((0..members.len()).filter(is_relaxed).map(|at| (ty, at)));
        }
    }
    relaxed
}

/// The functions of which every call wants only a relaxed result.
pub fn relaxed_results(shader: &Shader) -> FxHashSet<FunctionId> {
    let mut relaxed: FxHashSet<_> = shader.functions.handles().collect();
    for (function, inst) in shader.insts_where(|op| matches!(op, Op::Call(_))) {
        if let (Op::Call(callee), [result]) = (&inst.op, &inst.results[..])
            && !function.values[*result].decorations.has(Decoration::RelaxedPrecision)
        {
            relaxed.remove(callee);
        }
    }
    relaxed
}

/// Whether anything in the shader is relaxed.
pub fn is_in_use(shader: &Shader, members: &RelaxedMembers) -> bool {
    let is_relaxed = |decorations: &Decorations| decorations.has(Decoration::RelaxedPrecision);
    let has_relaxed_member = |layout: &Layout| matches!(&layout.shape, LayoutShape::Struct { members, .. } if members.iter().any(|it| is_relaxed(&it.decorations)));
    let has_relaxed_part = |function: &Function| {
        function.locals.values().any(|local| is_relaxed(&local.decorations))
            || function.values.values().any(|value| is_relaxed(&value.decorations))
    };
    !members.is_empty()
        || shader.globals.values().any(|global| is_relaxed(&global.decorations))
        || shader.layouts.values().any(has_relaxed_member)
        || shader.functions.values().any(has_relaxed_part)
}

struct Known<'a> {
    members: &'a RelaxedMembers,
    /// Where it is not known whether a value will be given a variable, this has the lower of the two precisions.
    values: Vec<Precision>,
}

pub fn protect_full_precision(editor: &mut Editor, members: &RelaxedMembers) {
    if editor.is_constant() {
        return;
    }
    let mut known = Known { members, values: vec![Precision::High; editor.function.values.len()] };
    let gives_value = |_: &Editor, inst: &Inst| !inst.results.is_empty() && !inst.op.derives_reference();
    editor.rewrite_where(gives_value, |editor, id, inst| {
        let of = |editor: &Editor, value| precision(editor, &known, value);
        let mut own = match &inst.op {
            Op::Load(_) => place_precision(editor, members, inst.args[0]),
            Op::Extract(path) if members.contains(&(editor.ty(inst.args[0]), path[0] as usize)) => Precision::Medium,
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
        inst.results.iter().for_each(|result| known.values[result.index()] = own);
        Edit::Keep
    });
}

fn may_give_medium(editor: &Editor, known: &Known, arm: BlockId) -> bool {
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

fn precision(editor: &Editor, known: &Known, value: Value) -> Precision {
    let info = &editor.function.values[value];
    match info.def {
        _ if editor.shader.is_reference(info.ty) => place_precision(editor, known.members, value),
        _ if editor.type_of(value).scalar() == Some(Scalar::BOOL) => Precision::Open,
        ValueDef::Constant(_) => Precision::Open,
        _ if info.decorations.has(Decoration::RelaxedPrecision) => Precision::Medium,
        _ => known.values.get(value.index()).copied().unwrap_or(Precision::High),
    }
}

/// Of what a pointer or a handle names.
fn place_precision(editor: &Editor, members: &RelaxedMembers, reference: Value) -> Precision {
    let (shader, function) = (&*editor.shader, &*editor.function);
    let root = &function.values[function.root(reference)];
    let variable = match root.def {
        ValueDef::Global(global) => &shader.globals[global].decorations,
        ValueDef::Local(local) => &function.locals[local].decorations,
        _ => &root.decorations,
    };
    let (start, indices) = function.path(reference);
    let mut is_relaxed = variable.has(Decoration::RelaxedPrecision);
    if let Some((_, mut layout)) = shader.pointee(editor.ty(start)) {
        for index in indices.into_iter().map(|index| editor.bits(index)) {
            if let (LayoutShape::Struct { members: laid, .. }, Some(at)) = (&shader.layouts[layout].shape, index) {
                is_relaxed |= laid[at as usize].decorations.has(Decoration::RelaxedPrecision)
                    || members.contains(&(shader.layouts[layout].ty, at as usize));
            }
            layout = shader.part_layout(layout, index).0;
        }
    }
    if is_relaxed { Precision::Medium } else { Precision::High }
}
