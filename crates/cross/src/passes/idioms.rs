//! Puts back together what DXC and Slang write out piece by piece.

use spirkit_ir::{Case, Edit, Editor, Function, GraphicsOp, Inst, Op, Pure, Target, Terminator, Type, Value, ValueDef};

use super::constructors::extraction;
use crate::emit::Emit;

pub fn run(editor: &mut Editor) {
    if editor.is_constant() {
        return;
    }
    let may_be_idiom = |editor: &Editor, inst: &Inst| match inst.op {
        Op::Construct => matches!(editor.type_of(inst.results[0]), Type::Matrix { .. }),
        Op::Extract(_) => editor.shader.is_struct(editor.ty(inst.args[0])),
        _ => matches!(inst.op, Op::Insert(_) | Op::Shuffle(_) | Op::Graphics(_)),
    };
    editor.rewrite_where(may_be_idiom, |editor, _, inst| {
        let simpler = match &inst.op {
            Op::Construct => matrix_from_rows(editor, inst),
            Op::Insert(_) => all_parts_inserted(editor, inst),
            Op::Shuffle(components) => listed_components(editor, inst, components),
            Op::Extract(path) => part_of_sparse_read(editor, inst.args[0], path),
            Op::Graphics(
                GraphicsOp::InterpolateAtCentroid | GraphicsOp::InterpolateAtSample | GraphicsOp::InterpolateAtOffset,
            ) => interpolate_whole_vector(editor, inst),
            _ => None,
        };
        simpler.map_or(Edit::Keep, Edit::Replace)
    });
    tidy_constructs(editor);
    forget_repeated_names(editor.function);
    let is_insertion = |inst: &Inst| matches!(inst.op, Op::Insert(_));
    if editor.function.may_have(is_insertion)
        && editor.function.live_insts().any(|id| is_insertion(&editor.function.insts[id]))
    {
        editor.rewrite_where(
            |_, inst| matches!(inst.op, Op::Insert(_) | Op::Shuffle(_)),
            |editor, _, inst| {
                inserted_component(editor, inst)
                    .or_else(|| shuffled_again(editor, inst))
                    .map_or(Edit::Keep, Edit::Replace)
            },
        );
    }
}

/// Slang lists a switch's cases backwards, and puts a discard under `if (true)`.
fn tidy_constructs(editor: &mut Editor) {
    let is_always = |editor: &Editor, branch: &Inst| editor.bits(branch.args[0]) == Some(1);
    let is_odd =
        |inst: &Inst| matches!(inst.op, Op::Switch(_)) || matches!(inst.op, Op::If { .. }) && is_always(editor, inst);
    if !editor.function.may_have(is_odd) {
        return;
    }
    let jumps = editor.function.jumps();
    let odd: Vec<_> = editor.function.live_insts().filter(|&id| is_odd(&editor.function.insts[id])).collect();
    for id in odd {
        match editor.function.insts[id].op {
            Op::Switch(ref mut cases) if !jumps.contains_key(&Target::FallThrough(id)) => {
                let numbered = cases.iter().filter_map(|case| case.selectors.first());
                if numbered.clone().count() > 1 && numbered.is_sorted_by(|left, right| left > right) {
                    cases.sort_by_key(|case| (case.is_default, case.selectors.first().copied()));
                }
            }
            // As a switch with one case, it is a wrapper, and the pass for those takes it away.
            Op::If { then, .. }
                if editor.function.blocks[then].insts.is_empty()
                    && editor.function.blocks[then].terminator == Terminator::Discard =>
            {
                let only = Case { selectors: Vec::new(), is_default: true, block: then };
                editor.function.insts[id].args[0] = editor.uint(0);
                editor.function.insts[id].op = Op::Switch(vec![only]);
            }
            _ => {}
        }
    }
}

/// Slang names the value that it stores after the variable, which would make `i++` two statements.
fn forget_repeated_names(function: &mut Function) {
    if !function.values.values().any(|value| value.name.is_some() && matches!(value.def, ValueDef::Result(_))) {
        return;
    }
    let uses = function.use_counts();
    for id in function.live_insts().collect::<Vec<_>>() {
        if let (Op::Store(_), &[pointer, value]) = (&function.insts[id].op, &function.insts[id].args[..])
            && let Some(local) = function.as_local(pointer)
            && function.producer(value).is_some()
            && uses[value.index()] == 1
            && function.values[value].name == function.locals[local].name
        {
            function.values[value].name = None;
        }
    }
}

/// The instruction that gives a value, unless the value has a name, which is worth keeping.
pub fn unnamed_source<'e>(editor: &'e Editor, value: Value) -> Option<&'e Inst> {
    editor.function.source(value).filter(|_| editor.function.values[value].name.is_none())
}

/// The scalars that a vector was just made of.
fn scalars(editor: &Editor, vector: Value) -> Option<Vec<Value>> {
    let made = unnamed_source(editor, vector).filter(|inst| inst.op == Op::Construct)?;
    if made.args.len() as u32 == editor.lanes(vector) { Some(made.args.to_vec()) } else { None }
}

/// A matrix whose columns are gathered from the components of some vectors is the transpose of those.
fn matrix_from_rows(editor: &mut Editor, inst: &Inst) -> Option<Value> {
    let Type::Matrix { scalar, columns, rows } = *editor.type_of(inst.results[0]) else { return None };
    let mut vectors: Vec<(Value, Vec<u32>)> = Vec::new();
    for (&column, at) in inst.args.iter().zip(0..) {
        for (row, element) in scalars(editor, column)?.into_iter().enumerate() {
            let (whole, mut path) = extraction(editor.function, element);
            if path.pop() != Some(at) {
                return None;
            }
            match vectors.get(row) {
                None => vectors.push((whole, path)),
                Some(known) if *known == (whole, path) => {}
                Some(_) => return None,
            }
        }
    }
    let mut parts = Vec::new();
    for (whole, path) in vectors {
        let vector = path.into_iter().fold(whole, |value, index| editor.extract(value, index));
        if editor.lanes(vector) == 1 {
            return None;
        }
        parts.push(editor.first(vector, columns));
    }
    let ty = editor.shader.types.intern(Type::Matrix { scalar, columns: rows, rows: columns });
    let transposed = editor.construct(ty, &parts);
    Some(editor.pure(Pure::Transpose, editor.ty(inst.results[0]), &[transposed]))
}

/// A vector or a matrix of which each part is replaced in turn is made of the new parts.
fn all_parts_inserted(editor: &mut Editor, last: &Inst) -> Option<Value> {
    let ty = editor.ty(last.results[0]);
    if !matches!(editor.shader.types[ty], Type::Vector { .. } | Type::Matrix { .. }) {
        return None;
    }
    let (mut parts, mut next) = (vec![None; editor.shader.part_count(ty) as usize], Some(last));
    for _ in 0..parts.len() {
        let Inst { op: Op::Insert(path), args, .. } = next? else { return None };
        let [index] = path[..] else { return None };
        parts.get_mut(index as usize)?.get_or_insert(args[1]);
        next = unnamed_source(editor, args[0]);
    }
    let parts: Vec<_> = parts.into_iter().collect::<Option<_>>()?;
    Some(editor.construct(ty, &parts))
}

/// Components that go from one vector into another, one by one, are a shuffle of the two.
fn inserted_component(editor: &mut Editor, inst: &Inst) -> Option<Value> {
    let (Op::Insert(path), &[mut base, part]) = (&inst.op, &inst.args[..]) else { return None };
    let (source, steps) = extraction(editor.function, part);
    let (&[to], &[from], lanes) = (&path[..], &steps[..], editor.lanes(base) as u8) else { return None };
    let is_vector = |value| matches!(editor.type_of(value), Type::Vector { .. });
    if !is_vector(base) || !is_vector(source) || editor.function.as_constant(base).is_some() {
        return None;
    }
    let mut components: Vec<_> = (0..lanes).map(Some).collect();
    match unnamed_source(editor, base) {
        Some(Inst { op: Op::Construct, .. }) => return None,
        Some(Inst { op: Op::Shuffle(earlier), args, .. })
            if args[1] == source && editor.ty(args[0]) == editor.ty(base) =>
        {
            (base, components) = (args[0], earlier.clone());
        }
        _ => {}
    }
    *components.get_mut(to as usize)? = Some(lanes + from as u8);
    Some(editor.emit(Op::Shuffle(components), editor.ty(base), &[base, source]))
}

/// `vec4(a, b.w).xyz` is `a`.
fn shuffled_again(editor: &mut Editor, inst: &Inst) -> Option<Value> {
    let Op::Shuffle(outer) = &inst.op else { return None };
    let Inst { op: Op::Shuffle(inner), args, .. } = unnamed_source(editor, inst.args[0])? else { return None };
    let first = editor.lanes(args[0]) as u8;
    let picked = outer.iter().map(|&at| (*inner.get(usize::from(at?))?)?.checked_sub(first));
    let (vector, picked) = (args[1], picked.collect::<Option<Vec<_>>>()?);
    Some(editor.swizzle(vector, &picked))
}

/// `vec4(a, b, c, d).xyz` is `vec3(a, b, c)`.
fn listed_components(editor: &mut Editor, shuffle: &Inst, components: &[Option<u8>]) -> Option<Value> {
    let all = scalars(editor, shuffle.args[0])?;
    let picked = components.iter().map(|&component| all.get(usize::from(component?)).copied());
    let picked: Vec<_> = picked.collect::<Option<_>>()?;
    Some(editor.construct(editor.ty(shuffle.results[0]), &picked))
}

/// A sparse read's struct is taken apart at once, so that a code which nothing looks at is never asked for.
fn part_of_sparse_read(editor: &mut Editor, whole: Value, path: &[u32]) -> Option<Value> {
    let parts = editor.function.source(whole).filter(|inst| inst.op == Op::Construct)?.args.clone();
    editor.function.source(*parts.first()?).filter(|inst| inst.op == Op::Graphics(GraphicsOp::ResidencyCode))?;
    let (&first, rest) = path.split_first()?;
    Some(rest.iter().fold(*parts.get(first as usize)?, |value, &index| editor.extract(value, index)))
}

/// Not every target interpolates one component of an input.
fn interpolate_whole_vector(editor: &mut Editor, inst: &Inst) -> Option<Value> {
    if !editor.shader.is_component(editor.function, inst.args[0]) {
        return None;
    }
    let (root, mut indices) = editor.function.path(inst.args[0]);
    let (component, mut args) = (indices.pop()?, inst.args.clone());
    args[0] = editor.access(root, &indices);
    let vector = editor.redo(inst, editor.pointee(args[0]), &args);
    Some(editor.extract_at(vector, component))
}

/// Swaps the operands of a product in place of transposing its matrices.
pub fn fold_transposes(editor: &mut Editor) {
    let untransposed = |editor: &Editor, value| {
        unnamed_source(editor, value).filter(|inst| inst.op == Op::Pure(Pure::Transpose)).map(|inst| inst.args[0])
    };
    if !editor.function.may_have(|inst| matches!(inst.op, Op::Pure(Pure::Transpose))) {
        return;
    }
    editor.rewrite_where(
        |_, inst| matches!(inst.op, Op::Pure(_)),
        |editor, _, inst| {
            let (&Op::Pure(op), false) = (&inst.op, inst.precise) else { return Edit::Keep };
            let (args, ty) = (&inst.args[..], editor.ty(inst.results[0]));
            Edit::Replace(match op {
                Pure::Transpose if let Some(matrix) = untransposed(editor, args[0]) => matrix,
                Pure::MatrixTimesVector if let Some(matrix) = untransposed(editor, args[0]) => {
                    editor.pure(Pure::VectorTimesMatrix, ty, &[args[1], matrix])
                }
                Pure::VectorTimesMatrix if let Some(matrix) = untransposed(editor, args[1]) => {
                    editor.pure(Pure::MatrixTimesVector, ty, &[matrix, args[0]])
                }
                Pure::MatrixTimesMatrix
                    if let Some((left, right)) = untransposed(editor, args[0]).zip(untransposed(editor, args[1]))
                        && let Type::Matrix { scalar, columns, rows } = editor.shader.types[ty] =>
                {
                    let product =
                        editor.compute(op, Type::Matrix { scalar, columns: rows, rows: columns }, &[right, left]);
                    editor.pure(Pure::Transpose, ty, &[product])
                }
                _ => return Edit::Keep,
            })
        },
    );
}
