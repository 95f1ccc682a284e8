//! Shortens the lists of parts from which composites are made.

use spirkit_ir::{Edit, Editor, Function, Inst, Intrinsic, Notation, Op, Pure, Type, TypeId, Value};

use crate::emit::notation;

/// The value that another was extracted from, and the way to it. A value with a name is taken as it is.
pub fn extraction(function: &Function, mut value: Value) -> (Value, Vec<u32>) {
    let mut path = Vec::new();
    while let Some(Inst { op: Op::Extract(steps), args, .. }) = function.source(value)
        && function.values[value].name.is_none()
    {
        path.extend(steps.iter().rev());
        value = args[0];
    }
    path.reverse();
    (value, path)
}

/// Makes a composite that is put together from all of another's parts that one, and neighbouring components of one
/// vector a swizzle.
pub fn gather(editor: &mut Editor) {
    if editor.is_constant() {
        return;
    }
    let is_list =
        |editor: &Editor, inst: &Inst| matches!(inst.op, Op::Construct) && !repeats_one_part(editor.function, inst);
    editor.rewrite_where(is_list, |editor, id, inst| {
        let ty = editor.ty(inst.results[0]);
        let part = |&arg: &Value| {
            let (source, mut path) = extraction(editor.function, arg);
            Part { value: arg, index: path.pop(), whole: (source, path) }
        };
        let parts: Vec<_> = inst.args.iter().map(part).collect();
        let is_in_order =
            parts.iter().zip(0..).all(|(part, at)| part.whole == parts[0].whole && part.index == Some(at));
        if is_in_order && parts[0].whole_type(editor) == ty && parts.len() as u32 == editor.shader.part_count(ty) {
            return Edit::Replace(parts[0].whole(editor));
        }
        if !matches!(editor.shader.types[ty], Type::Vector { .. }) {
            return Edit::Keep;
        }
        let runs = parts.chunk_by(|left, right| left.whole == right.whole && left.index.and(right.index).is_some());
        let args: Vec<_> = runs.flat_map(|run| swizzle(editor, run)).collect();
        if args.len() == 1 && editor.ty(args[0]) == ty {
            return Edit::Replace(args[0]);
        }
        editor.function.insts[id].args = args.into();
        Edit::Keep
    });
}

fn repeats_one_part(function: &Function, construct: &Inst) -> bool {
    construct.args.len() != 1 && construct.args.iter().all(|&arg| function.is_same(arg, construct.args[0]))
}

struct Part {
    value: Value,
    /// Its place in the composite that it was extracted from.
    index: Option<u32>,
    /// That composite, as an [`extraction`].
    whole: (Value, Vec<u32>),
}

impl Part {
    fn whole_type(&self, editor: &mut Editor) -> TypeId {
        self.whole.1.iter().fold(editor.ty(self.whole.0), |ty, &index| editor.shader.part(ty, index))
    }

    fn whole(&self, editor: &mut Editor) -> Value {
        self.whole.1.iter().fold(self.whole.0, |value, &index| editor.extract(value, index))
    }
}

fn swizzle(editor: &mut Editor, run: &[Part]) -> Vec<Value> {
    let ty = run[0].whole_type(editor);
    if run.len() == 1 || editor.shader.lanes(ty) == 1 {
        return run.iter().map(|part| part.value).collect();
    }
    let components: Vec<_> = run.iter().filter_map(|part| part.index).map(|index| index as u8).collect();
    let vector = run[0].whole(editor);
    vec![editor.swizzle(vector, &components)]
}

/// The sets of an operation's operands, of which any one set may be scalars beside vectors.
pub type ScalarOperands = fn(Pure) -> &'static [&'static [usize]];

pub fn arithmetic_operands(op: Pure) -> &'static [&'static [usize]] {
    use Pure::*;
    if matches!(op, FAdd | FSub | FMul | FDiv | IAdd | ISub | IMul | UDiv | SDiv | UMod) { &[&[1], &[0]] } else { &[] }
}

/// Names the scalar just once in a vector that repeats it, and leaves the vector out where an operation takes a scalar.
pub fn narrow_splats(editor: &mut Editor, scalar_operands: ScalarOperands) {
    if editor.is_constant() {
        return;
    }
    let makes_vector = |editor: &Editor, inst: &Inst| {
        matches!(inst.op, Op::Construct | Op::Pure(_))
            && editor.lanes(inst.results[0]) > 1
            && editor.scalar(inst.results[0]).bits == 32
    };
    editor.rewrite_where(makes_vector, |editor, id, inst| {
        let result = inst.results[0];
        if inst.op == Op::Construct && editor.lanes(inst.args[0]) == 1 && repeats_one_part(editor.function, inst) {
            editor.function.insts[id].op = notation(Notation::Splat);
            editor.function.insts[id].args.truncate(1);
        }
        let Op::Pure(op) = inst.op else { return Edit::Keep };
        for &positions in scalar_operands(op) {
            let scalars: Option<Vec<_>> = positions.iter().map(|&at| repeated(editor, inst.args[at])).collect();
            if let Some(scalars) = scalars.filter(|scalars| editor.scalar(scalars[0]) == editor.scalar(result)) {
                for (&at, scalar) in positions.iter().zip(scalars) {
                    editor.function.insts[id].args[at] =
                        editor.emit(notation(Notation::Implicit), editor.ty(result), &[scalar]);
                }
                break;
            }
        }
        Edit::Keep
    });
}

/// The scalar that is in every component of a vector.
fn repeated(editor: &mut Editor, vector: Value) -> Option<Value> {
    let is_named = |constant| editor.shader.constants[constant].name.is_some();
    if editor.function.values[vector].name.is_some() || editor.function.as_constant(vector).is_some_and(is_named) {
        return None;
    }
    if let Some(bits) = editor.component_bits(vector) {
        return if bits.iter().all(|&it| it == bits[0]) { Some(editor.extract(vector, 0)) } else { None };
    }
    match editor.function.source(vector)? {
        Inst { op: Op::Intrinsic(Intrinsic { notation: Notation::Splat, .. }), args, .. } => Some(args[0]),
        _ => None,
    }
}
