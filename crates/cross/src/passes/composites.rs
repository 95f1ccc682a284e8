//! Reduces the operations on composites to those that every target has.
//!
//! Afterwards there is no `Insert`, `InsertDynamic` or `Recast`, an `Extract` takes one index, a `Shuffle` reads only
//! its first vector, and a `Select` chooses between numbers, vectors or addresses.

use rustc_hash::FxHashMap;
use spirkit_ir::{Edit, Editor, Inst, Op, Scalar, Type, TypeId, Value};

use crate::emit::Emit;
use crate::refusal::Result;

pub fn run(editor: &mut Editor) -> Result {
    let inserts = editor.function.may_have(|inst| matches!(inst.op, Op::Insert(_) | Op::InsertDynamic));
    let uses = if inserts { editor.function.use_counts() } else { Vec::new() };
    // The variables behind values with one use, which the next insertion in the same block may change in place.
    let mut scratch = FxHashMap::default();
    editor.try_rewrite_where(may_change, |editor, _, inst| {
        let (args, ty) = (&inst.args[..], editor.ty(inst.results[0]));
        Ok(Edit::Replace(match &inst.op {
            Op::Extract(path) => path.iter().fold(args[0], |value, &index| editor.extract(value, index)),
            Op::ExtractDynamic => editor.extract_at(args[0], args[1]),
            Op::Shuffle(components) => shuffle(editor, ty, args, components),
            Op::Recast => recast(editor, args[0], ty)?,
            Op::Insert(path) if path.is_empty() => args[1],
            Op::Insert(path) if is_rebuilt(editor, args[0]) => rebuild(editor, args[0], path, args[1]),
            Op::Insert(_) | Op::InsertDynamic => {
                let reused = scratch.remove(&(args[0], editor.block));
                let variable = insert(editor, inst, reused);
                let value = editor.load(variable);
                if uses[inst.results[0].index()] == 1 {
                    scratch.insert((value, editor.block), variable);
                }
                value
            }
            Op::Select => match editor.shader.types[ty] {
                Type::Vector { .. } if editor.lanes(args[0]) > 1 => {
                    let Some(condition) = repeated(editor, args[0]) else { return Ok(Edit::Keep) };
                    editor.select(condition, args[1], args[2])
                }
                Type::Scalar(_) | Type::Vector { .. } | Type::Pointer { .. } => return Ok(Edit::Keep),
                _ if editor.is_constant() => return Ok(Edit::Keep),
                _ => editor.choose(args[0], [args[1], args[2]]),
            },
            _ => return Ok(Edit::Keep),
        }))
    })
}

fn may_change(editor: &Editor, inst: &Inst) -> bool {
    match &inst.op {
        Op::Extract(path) => path.len() != 1 || inst.precise || is_listed(editor, inst.args[0]),
        op => matches!(
            op,
            Op::ExtractDynamic | Op::Shuffle(_) | Op::Recast | Op::Insert(_) | Op::InsertDynamic | Op::Select
        ),
    }
}

/// Whether a composite is a constant, or is made of a list of parts.
fn is_listed(editor: &Editor, value: Value) -> bool {
    editor.function.as_constant(value).is_some()
        || editor.function.source(value).is_some_and(|it| matches!(it.op, Op::Construct))
}

/// For a target with no short way to write a composite of zeros: stores long ones part by part, arrays by loops.
pub fn fill_in_parts(editor: &mut Editor) -> Result {
    editor.try_rewrite_where(
        |editor, inst| matches!(inst.op, Op::Store(_)) && is_filled(editor, inst.args[1]),
        |editor, _, inst| fill(editor, inst, inst.args[0], inst.args[1]).map(|()| Edit::Remove),
    )
}

/// Whether a value must be stored part by part: a long run of zeros, which the target could only list, or an array of
/// cooperative matrices, which glslang cannot construct.
fn is_filled(editor: &Editor, value: Value) -> bool {
    fn is_long(editor: &Editor, ty: TypeId, budget: &mut u32) -> bool {
        *budget = budget.saturating_sub(1);
        let mut parts = (0..editor.shader.part_count(ty)).map_while(|at| editor.shader.aggregate_part(ty, at));
        *budget == 0
            || editor.loops_over(ty)
            || holds_matrices(editor, ty)
            || parts.any(|part| is_long(editor, part, budget))
    }
    if !editor.shader.is_aggregate(editor.ty(value)) {
        return false;
    }
    editor.is_zero(value) && is_long(editor, editor.ty(value), &mut 64)
        || is_listed(editor, value) && holds_matrices(editor, editor.ty(value))
}

fn holds_matrices(editor: &Editor, ty: TypeId) -> bool {
    let mut firsts = std::iter::successors(Some(ty), |&ty| editor.shader.aggregate_part(ty, 0)).skip(1);
    firsts.any(|part| matches!(editor.shader.types[part], Type::CooperativeMatrix { .. }))
}

fn fill(editor: &mut Editor, store: &Inst, pointer: Value, value: Value) -> Result {
    if !is_filled(editor, value) {
        editor.effect(store.op.clone(), &[pointer, value]);
        return Ok(());
    }
    editor.each_part(editor.ty(value), |editor, index| {
        let part = editor.extract_at(value, index);
        let pointer = editor.access(pointer, &[index]);
        fill(editor, store, pointer, part)
    })
}

/// The one bool that a vector was made of. Before SPIR-V 1.4 that is how a scalar chose between vectors.
fn repeated(editor: &Editor, vector: Value) -> Option<Value> {
    let parts = &editor.function.source(vector).filter(|inst| inst.op == Op::Construct)?.args;
    let is_repeated =
        *editor.type_of(parts[0]) == Type::Scalar(Scalar::BOOL) && parts.iter().all(|&part| part == parts[0]);
    if is_repeated { Some(parts[0]) } else { None }
}

/// A shuffle of two vectors, as a list of swizzles of each.
pub fn shuffle(editor: &mut Editor, ty: TypeId, args: &[Value], components: &[Option<u8>]) -> Value {
    let first = editor.lanes(args[0]) as u8;
    let locate = |component: &Option<u8>| match component.unwrap_or(0) {
        component if component < first => (args[0], component),
        component => (args[1], component - first),
    };
    let located: Vec<_> = components.iter().map(locate).collect();
    let run = |run: &[(Value, u8)]| editor.swizzle(run[0].0, &run.iter().map(|it| it.1).collect::<Vec<_>>());
    let parts: Vec<_> = located.chunk_by(|left, right| left.0 == right.0).map(run).collect();
    editor.construct(ty, &parts)
}

fn recast(editor: &mut Editor, value: Value, ty: TypeId) -> Result<Value> {
    if editor.ty(value) == ty {
        return Ok(value);
    }
    if !editor.shader.is_aggregate(ty) {
        if editor.shader.pointee_type(ty).is_none() {
            return Ok(editor.bitcast(value, ty));
        }
        let address = editor.shader.numeric(Scalar::U64, 1);
        let address = editor.emit(Op::PointerToInt, address, &[value]);
        return Ok(editor.emit(Op::IntToPointer, ty, &[address]));
    }
    editor.assemble(ty, |editor, index| {
        let part = editor.extract_at(value, index);
        let ty = editor.shader.part(ty, editor.bits(index).unwrap_or(0) as u32);
        recast(editor, part, ty)
    })
}

/// Whether the parts of a small composite are at hand, so that it is best made anew.
fn is_rebuilt(editor: &Editor, value: Value) -> bool {
    let count = editor.shader.part_count(editor.ty(value));
    let lists_all = |inst: &Inst| inst.op == Op::Construct && inst.args.len() as u32 == count;
    let is_at_hand =
        editor.function.as_constant(value).is_some() || editor.function.source(value).is_some_and(lists_all);
    is_at_hand && (1..=16).contains(&count) && !editor.loops_over(editor.ty(value))
}

fn rebuild(editor: &mut Editor, value: Value, path: &[u32], part: Value) -> Value {
    let [first, rest @ ..] = path else { return part };
    if !rest.is_empty()
        && editor.loops_over(editor.shader.aggregate_part(editor.ty(value), *first).unwrap_or(editor.ty(value)))
    {
        let variable = copy(editor, value);
        let indices: Vec<_> = path.iter().map(|&index| editor.uint(index)).collect();
        let pointer = editor.access(variable, &indices);
        editor.store(pointer, part);
        return editor.load(variable);
    }
    let mut parts = editor.parts(value);
    parts[*first as usize] = rebuild(editor, parts[*first as usize], rest, part);
    editor.emit(Op::Construct, editor.ty(value), &parts)
}

fn copy(editor: &mut Editor, value: Value) -> Value {
    let variable = editor.variable(editor.ty(value), None);
    editor.store(variable, value);
    variable
}

/// A variable that holds the result of an insertion.
fn insert(editor: &mut Editor, inst: &Inst, reused: Option<Value>) -> Value {
    let variable = reused.unwrap_or_else(|| copy(editor, inst.args[0]));
    let indices = match &inst.op {
        Op::Insert(path) => path.iter().map(|&index| editor.uint(index)).collect(),
        _ => vec![inst.args[2]],
    };
    let pointer = editor.access(variable, &indices);
    editor.store(pointer, inst.args[1]);
    variable
}
