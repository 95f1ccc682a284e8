//! Makes signed arithmetic wrap in a target whose compiler assumes that it never overflows.
//!
//! It is done on unsigned numbers instead. The step of a counted loop stays as it is where the loop's own test shows
//! that it cannot overflow: in `for (int i = 0; i < n; i++)`, `i` is below some integer, so `i + 1` is one.

use rustc_hash::FxHashSet;
use spirkit_ir::mentions::{Mentions, Use};
use spirkit_ir::{BlockId, Edit, Editor, Inst, InstId, LocalId, Op, Pure, Scalar, ScalarKind, Target, Type, Value};

use super::signedness::cast_from;

pub fn run(editor: &mut Editor) {
    if !editor.function.may_have(|inst| may_overflow(editor, inst)) {
        return;
    }
    let steps = safe_steps(editor);
    editor.rewrite_where(may_overflow, |editor, id, inst| {
        let Op::Pure(op) = inst.op else { return Edit::Keep };
        let scalar = editor.scalar(inst.results[0]);
        let unsigned = match (scalar.kind, scalar.bits) {
            (ScalarKind::Signed, 32..) if !steps.contains(&id) => Scalar { kind: ScalarKind::Unsigned, ..scalar },
            // C promotes these to `int`, which their product may exceed.
            (ScalarKind::Unsigned, 16) if op == Pure::IMul && editor.lanes(inst.args[0]) == 1 => Scalar::U32,
            _ => return Edit::Keep,
        };
        let ty = editor.like(inst.results[0], unsigned);
        let mut args: Vec<_> = inst.args.iter().map(|&arg| editor.resize(arg, unsigned, false)).collect();
        if op == Pure::SNegate {
            args.insert(0, editor.splat(ty, 0));
        }
        let wrapped = editor.pure(if op == Pure::SNegate { Pure::ISub } else { op }, ty, &args);
        Edit::Replace(editor.resize(wrapped, scalar, false))
    });
}

fn may_overflow(editor: &Editor, inst: &Inst) -> bool {
    matches!(inst.op, Op::Pure(Pure::IAdd | Pure::ISub | Pure::IMul | Pure::SNegate))
        && editor.scalar(inst.results[0]) != Scalar::U32
}

/// What a loop's first test says of its counter, for the rest of the iteration.
struct Bound {
    counter: Value,
    least: i64,
    most: i64,
}

fn signed(editor: &Editor, value: Value) -> Option<i64> {
    Some((editor.bits(value)? as i32).into())
}

fn bound(editor: &Editor, test: &Inst, holds: bool) -> Option<Bound> {
    use Pure::*;
    let (&Op::Pure(op), &[counter, limit]) = (&test.op, &test.args[..]) else { return None };
    if editor.scalar(counter).bits != 32 {
        return None;
    }
    // A cast to unsigned leaves the bits as they are.
    let counter =
        cast_from(editor, counter).filter(|&it| editor.type_of(it) == &Type::Scalar(Scalar::I32)).unwrap_or(counter);
    let (least, most, limit) = (i32::MIN.into(), i32::MAX.into(), signed(editor, limit));
    let (least, most) = match (op, holds) {
        (SLessThan, true) | (SGreaterThanEqual, false) => (least, limit.unwrap_or(most) - 1),
        (ULessThan, true) | (UGreaterThanEqual, false) => (0, limit.filter(|&limit| limit >= 0)? - 1),
        (SLessThanEqual, true) | (SGreaterThan, false) => (least, limit?),
        (SGreaterThan, true) | (SLessThanEqual, false) => (limit.unwrap_or(least) + 1, most),
        (SGreaterThanEqual, true) | (SLessThan, false) => (limit?, most),
        _ => return None,
    };
    Some(Bound { counter, least, most })
}

/// The bound from a loop's first construct, if that is an `If` which leaves the loop when its test fails.
fn loop_bound(editor: &Editor, id: InstId, first: InstId) -> Option<Bound> {
    let function = &*editor.function;
    let Op::If { then, otherwise } = function.insts[first].op else { return None };
    let leaves = |arm: BlockId| {
        function.blocks[arm].insts.is_empty() && function.blocks[arm].terminator.target() == Some(Target::Exit(id))
    };
    if leaves(then) == leaves(otherwise) {
        return None;
    }
    bound(editor, function.source(function.insts[first].args[0])?, leaves(otherwise))
}

/// The variable that a value is loaded from.
fn loaded_local(editor: &Editor, value: Value) -> Option<LocalId> {
    let load = editor.function.source(value).filter(|inst| matches!(inst.op, Op::Load(_)))?;
    editor.function.as_local(load.args[0])
}

/// The additions after the tests of loops that cannot overflow.
fn safe_steps(editor: &Editor) -> FxHashSet<InstId> {
    let function = &*editor.function;
    let is_word = |ty| matches!(editor.shader.types[ty], Type::Scalar(Scalar::I32 | Scalar::U32));
    let may_count = |local| editor.shader.pointee_type(function.locals[local].ty).is_some_and(|it| is_word(it.1));
    let mentions = Mentions::of_locals(function, may_count);
    let mut safe = FxHashSet::default();
    for id in function.live_insts() {
        let Op::Loop { body, continuing } = function.insts[id].op else { continue };
        let mut rest = function.blocks[body].insts.iter().skip_while(|&&inst| !function.is_construct(inst));
        let bound = rest.next().and_then(|&first| loop_bound(editor, id, first));
        let Some(Bound { counter, least, most }) = bound else { continue };
        // The values that are the counter as it was tested.
        let mut tested = FxHashSet::from_iter([counter]);
        if let Some(local) = loaded_local(editor, counter) {
            let loads = unchanged_loads(editor, &mentions, local, counter, [body, continuing]);
            tested.extend(loads);
        }
        for &step in rest.chain(&function.blocks[continuing].insts) {
            let distance = match (&function.insts[step].op, &function.insts[step].args[..]) {
                (Op::Pure(Pure::IAdd), &[from, by]) if tested.contains(&from) => signed(editor, by),
                (Op::Pure(Pure::ISub), &[from, by]) if tested.contains(&from) => signed(editor, by).map(|by| -by),
                _ => None,
            };
            if distance.is_some_and(|by| i32::try_from(least + by).is_ok() && i32::try_from(most + by).is_ok()) {
                safe.insert(step);
            }
        }
    }
    safe
}

/// The loads of a variable in a loop's own blocks that come after `first`, with nothing between that may write it.
fn unchanged_loads(
    editor: &Editor,
    mentions: &Mentions,
    local: LocalId,
    first: Value,
    blocks: [BlockId; 2],
) -> Vec<Value> {
    let (function, uses) = (&*editor.function, mentions.of(local).unwrap_or_default());
    let later = uses.iter().skip_while(|it| Some(it.inst) != function.producer(first));
    let loads = later.take_while(|it| it.kind == Use::Load).filter(|it| blocks.contains(&it.block));
    loads.map(|it| function.insts[it.inst].results[0]).collect()
}
