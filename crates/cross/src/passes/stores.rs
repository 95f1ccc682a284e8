//! Joins the stores into which a compiler split one assignment.

use rustc_hash::FxHashMap;
use spirkit_ir::{Edit, Editor, Effect, Inst, InstId, Notation, Op, Space, Type, TypeId, Value};

use super::composites;
use super::constructors::extraction;
use crate::emit::intrinsic;

/// A store of a part of one value to a part of one variable.
#[derive(Clone)]
struct Transfer {
    op: Op,
    /// The stores that it stands for.
    insts: Vec<InstId>,
    root: Value,
    indices: Vec<Value>,
    source: Value,
    path: Vec<u32>,
}

impl Transfer {
    fn new(editor: &Editor, id: InstId) -> Self {
        let inst = &editor.function.insts[id];
        let (root, indices) = editor.function.path(inst.args[0]);
        let (source, path) = extraction(editor.function, inst.args[1]);
        Self { op: inst.op.clone(), insts: vec![id], root, indices, source, path }
    }

    /// The copy of the composites that hold its two ends, and which part of each it is.
    fn outer(&self, editor: &Editor) -> Option<(Transfer, u32, u32)> {
        let ((&to, indices), (&from, path)) = (self.indices.split_last()?, self.path.split_last()?);
        let (op, indices, path) = (self.op.clone(), indices.to_vec(), path.to_vec());
        Some((Transfer { op, insts: Vec::new(), indices, path, ..*self }, editor.bits(to)?.try_into().ok()?, from))
    }

    fn has_same_ends(&self, editor: &Editor, other: &Transfer) -> bool {
        (&self.op, self.source, &self.path) == (&other.op, other.source, &other.path)
            && is_same_place(editor, (self.root, &self.indices), (other.root, &other.indices))
    }

    fn space(&self, editor: &Editor) -> Space {
        editor.shader.pointee_type(editor.ty(self.root)).map_or(Space::Function, |(space, _)| space)
    }

    fn target_type(&self, editor: &mut Editor) -> TypeId {
        let root = editor.ty(self.root);
        let root = editor.shader.pointee_type(root).map_or(root, |(_, ty)| ty);
        self.indices.iter().fold(root, |ty, &index| editor.shader.part(ty, editor.bits(index).unwrap_or(0) as u32))
    }

    fn source_type(&self, editor: &mut Editor) -> TypeId {
        self.path.iter().fold(editor.ty(self.source), |ty, &index| editor.shader.part(ty, index))
    }

    fn value(&self, editor: &mut Editor) -> Value {
        self.path.iter().fold(editor.substitute(self.source), |value, &index| editor.extract(value, index))
    }

    fn store(&self, editor: &mut Editor, value: Value) {
        let pointer = editor.access(self.root, &self.indices);
        editor.effect(self.op.clone(), &[pointer, value]);
    }
}

fn is_same_place(editor: &Editor, left: (Value, &[Value]), right: (Value, &[Value])) -> bool {
    let is_same = |(&left, &right)| editor.function.is_same(left, right);
    left.1.len() == right.1.len() && left.1.iter().zip(right.1).chain([(&left.0, &right.0)]).all(is_same)
}

/// The runs of stores that have only computations between them, where several store a part of some value.
fn runs(editor: &Editor) -> Vec<Vec<Transfer>> {
    let (function, mut runs) = (&*editor.function, Vec::new());
    let is_plain_store = |inst: &Inst| matches!(inst.op, Op::Store(access) if !access.volatile);
    let stores_part = |inst: &Inst| {
        is_plain_store(inst) && function.source(inst.args[1]).is_some_and(|it| matches!(it.op, Op::Extract(_)))
    };
    if !function.may_have(stores_part) {
        return runs;
    }
    let ends_run = |inst: &Inst| !(is_plain_store(inst) || inst.op.only_computes() || inst.op.derives_reference());
    for block in function.live_blocks() {
        for run in function.blocks[block].insts.split(|&id| ends_run(&function.insts[id])) {
            if run.iter().filter(|&&id| stores_part(&function.insts[id])).count() > 1 {
                let stores = run.iter().filter(|&&id| is_plain_store(&function.insts[id]));
                runs.push(stores.map(|&id| Transfer::new(editor, id)).collect());
            }
        }
    }
    runs
}

fn is_store(_: &Editor, inst: &Inst) -> bool {
    matches!(inst.op, Op::Store(_))
}

/// Replaces each set of stores by what `emit` makes in place of the last.
fn replace<T>(editor: &mut Editor, joined: &[(Transfer, T)], emit: impl Fn(&mut Editor, &Transfer, &T)) {
    let stores: FxHashMap<_, _> = joined.iter().flat_map(|it| it.0.insts.iter().map(move |&inst| (inst, it))).collect();
    if stores.is_empty() {
        return;
    }
    editor.rewrite_where(is_store, |editor, id, _| {
        let Some((copy, extra)) = stores.get(&id) else { return Edit::Keep };
        if copy.insts.last() == Some(&id) {
            emit(editor, copy, extra);
        }
        Edit::Remove
    });
}

/// Makes one store of those that copy all of a composite part by part, unless that would write the padding of a buffer.
pub fn join_copies(editor: &mut Editor, writes_padding: bool) {
    let mut joined = Vec::new();
    for run in runs(editor) {
        let mut stack = Vec::new();
        for copy in run {
            stack.push(copy);
            while join_last(editor, &mut stack, writes_padding).is_some() {}
        }
        joined.extend(stack.into_iter().filter(|copy| copy.insts.len() > 1).map(|copy| (copy, ())));
    }
    replace(editor, &joined, |editor, copy, ()| {
        let value = copy.value(editor);
        copy.store(editor, value);
    });
}

/// If the last copies are of all the parts of one composite, puts the copy of that in their place.
fn join_last(editor: &mut Editor, stack: &mut Vec<Transfer>, writes_padding: bool) -> Option<()> {
    let (mut whole, last, _) = stack.last()?.outer(editor)?;
    let ty = whole.target_type(editor);
    let may_spill = writes_padding && matches!(whole.space(editor), Space::Storage | Space::Physical);
    let has_fixed_length = !matches!(editor.shader.types[ty], Type::Array { symbolic: Some(_), .. });
    if may_spill
        || !has_fixed_length
        || whole.source_type(editor) != ty
        || editor.shader.part_count(ty).checked_sub(1) != Some(last)
    {
        return None;
    }
    let first = stack.len().checked_sub(last as usize + 1)?;
    let is_part = |(copy, at): (&Transfer, u32)| {
        copy.outer(editor)
            .is_some_and(|(outer, to, from)| (to, from) == (at, at) && outer.has_same_ends(editor, &whole))
    };
    if !stack[first..].iter().rev().zip((0..=last).rev()).all(is_part) {
        return None;
    }
    whole.insts = stack.drain(first..).flat_map(|copy| copy.insts).collect();
    stack.push(whole);
    Some(())
}

/// Whether some of a vector's components can be assigned at once. In shared memory that might write the others too.
fn has_swizzled_stores(editor: &Editor, pointer: Value) -> bool {
    editor.shader.pointee_type(editor.ty(pointer)).is_some_and(|(space, _)| space.is_per_invocation())
}

/// Where a vector is loaded, mixed with another and stored back, stores just the components that change.
pub fn split_shuffles(editor: &mut Editor) {
    let function = &*editor.function;
    let is_shuffle = |inst: &Inst| matches!(inst.op, Op::Shuffle(_));
    if !function.may_have(|inst| is_store(editor, inst) && function.source(inst.args[1]).is_some_and(is_shuffle)) {
        return;
    }
    let mut changes = FxHashMap::default();
    for block in function.live_blocks() {
        let op = |inst: InstId| &function.insts[inst].op;
        let may_write =
            |&it: &InstId| !(matches!(op(it), Op::Load(_)) || op(it).only_computes() || op(it).derives_reference());
        for run in function.blocks[block].insts.split_inclusive(may_write) {
            changes.extend(run.split_last().and_then(|(&last, before)| Some((last, changed(editor, last, before)?))));
        }
    }
    editor.rewrite_where(is_store, |editor, id, inst| {
        let Some((source, components)) = changes.get(&id) else { return Edit::Keep };
        for &(to, from) in components {
            let (value, index) = (editor.extract(*source, from), editor.uint(to));
            let pointer = editor.access(inst.args[0], &[index]);
            editor.effect(inst.op.clone(), &[pointer, value]);
        }
        Edit::Remove
    });
}

/// The vector that a store takes new components from, and where each goes and comes from. Nothing in `before` writes.
fn changed(editor: &Editor, store: InstId, before: &[InstId]) -> Option<(Value, Vec<(u32, u32)>)> {
    let function = &*editor.function;
    let Inst { op: Op::Store(_), args: stored, .. } = &function.insts[store] else { return None };
    let Inst { op: Op::Shuffle(components), args: mixed, .. } = function.source(stored[1])? else { return None };
    let load = function.producer(mixed[0]).filter(|load| before.contains(load)).map(|load| &function.insts[load])?;
    let Inst { op: Op::Load(_), args: loaded, .. } = load else { return None };
    let (from, to, lanes) = (function.path(loaded[0]), function.path(stored[0]), editor.lanes(mixed[0]));
    if !has_swizzled_stores(editor, stored[0]) || !is_same_place(editor, (from.0, &from.1), (to.0, &to.1)) {
        return None;
    }
    let moved = components.iter().zip(0..).filter(|&(component, at)| component.map(u32::from) != Some(at));
    let moved = moved.map(|(component, at)| Some((at, u32::from((*component)?).checked_sub(lanes)?)));
    Some((*mixed.get(1)?, moved.collect::<Option<_>>()?))
}

/// Makes one store of those that give several components of a vector the components of another. Unless the target
/// `assigns_swizzles`, that is of the whole vector, with the old values of the rest.
pub fn join_components(editor: &mut Editor, assigns_swizzles: bool) {
    let mut joined = Vec::new();
    for run in runs(editor) {
        let outers: Vec<_> = run.iter().map(|copy| Some((copy.insts[0], copy.outer(editor)?))).collect();
        let groups = outers.chunk_by(|left, right| match (left, right) {
            (Some((_, left)), Some((_, right))) => left.0.has_same_ends(editor, &right.0) && left.1 < right.1,
            _ => false,
        });
        for group in groups.filter(|group| group.len() > 1).collect::<Vec<_>>() {
            let stores = group.iter().flatten();
            let Some((_, (whole, ..))) = &group[0] else { continue };
            let components: (Vec<_>, Vec<_>) =
                stores.clone().map(|(_, (_, to, from))| (u64::from(*to), *from as u8)).unzip();
            let [target, source] =
                [whole.target_type(editor), whole.source_type(editor)].map(|it| editor.shader.lanes(it));
            let is_in_range = components.0.iter().all(|&to| to < target.into());
            if source > 1 && is_in_range && has_swizzled_stores(editor, whole.root) {
                joined.push((Transfer { insts: stores.map(|(inst, _)| *inst).collect(), ..whole.clone() }, components));
            }
        }
    }
    replace(editor, &joined, |editor, whole, (to, from)| {
        let (vector, ty) = (whole.value(editor), whole.target_type(editor));
        let value = editor.swizzle(vector, from);
        if editor.ty(value) == ty {
            return whole.store(editor, value);
        }
        if !assigns_swizzles {
            let (pointer, lanes) = (editor.access(whole.root, &whole.indices), editor.shader.lanes(ty) as u8);
            let mut picks: Vec<_> = (0..lanes).map(Some).collect();
            to.iter().zip(from).for_each(|(&to, from)| picks[to as usize] = Some(lanes + from));
            let old = editor.load(pointer);
            let mixed = composites::shuffle(editor, ty, &[old, vector], &picks);
            return whole.store(editor, mixed);
        }
        let mut args = vec![editor.access(whole.root, &whole.indices), value];
        args.extend(to.iter().map(|&component| editor.uint(component as u32)));
        editor.effect(intrinsic(Notation::SwizzleStore, "", Effect::Writes), &args);
    });
}
