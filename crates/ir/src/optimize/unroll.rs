//! Unrolls the loops that ask for it, and dissolves those that never run twice.
//!
//! To count a loop's iterations it is run on what is constant: its counter, and the tests at its own level. Each
//! iteration then becomes a copy of the body and of the continuing block, each in a switch of one case that its
//! `Continue`s or its `Repeat` leave. The loop itself becomes a switch around them all, and folding does the rest.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copy::Copier;
use super::fold::evaluate;
use super::{Facts, Goal, Growth};
use crate::{BlockId, Case, ConstantId, Editor, Function, Hint, InstId, Op, Target, Terminator, Value};

const MOST_ITERATIONS: usize = 1024;

/// Says whether any loop was unrolled. Those inside one wait for the next run, when their bounds may be constants.
pub(super) fn unroll_loops(editor: &mut Editor, facts: &Facts<'_>, growth: &mut Growth) -> bool {
    let (jumps, mut original, mut pending) = (editor.function.jumps(), None, vec![editor.function.body]);
    while let Some(block) = pending.pop() {
        for at in 0..editor.function.blocks[block].insts.len() {
            let id = editor.function.blocks[block].insts[at];
            match plan(editor, facts, &jumps, id, growth) {
                Some(stretches) => {
                    let original = original.get_or_insert_with(|| editor.function.clone());
                    unroll(editor, original, id, stretches);
                }
                None => pending.extend(editor.function.insts[id].op.blocks()),
            }
        }
    }
    original.is_some()
}

/// How many stretches to write out: bodies and continuing blocks, in turn.
fn plan(
    editor: &mut Editor,
    facts: &Facts<'_>,
    jumps: &FxHashMap<Target, Vec<BlockId>>,
    id: InstId,
    growth: &mut Growth,
) -> Option<usize> {
    let inst = &editor.function.insts[id];
    let Op::Loop { body, continuing } = inst.op else { return None };
    if !jumps.contains_key(&Target::Continue(id)) {
        return Some(1);
    }
    if !jumps.contains_key(&Target::Repeat(id)) {
        return Some(2);
    }
    // The test that ends a loop after one iteration is at the start of a second.
    let most = match inst.hint {
        Hint::Expand if facts.goal == Goal::Speed => 2 * MOST_ITERATIONS + 1,
        Hint::Keep => return None,
        _ => 3,
    };
    let mut known: FxHashMap<Value, ConstantId> = FxHashMap::default();
    let mut carried: Vec<_> = inst.args.iter().map(|&arg| editor.function.as_constant(arg)).collect();
    let mut untested = 0;
    for stretch in 0..most {
        let (block, onward) =
            if stretch % 2 == 0 { (body, Target::Continue(id)) } else { (continuing, Target::Repeat(id)) };
        known.retain(|value, _| stretch % 2 == 1 && editor.function.blocks[body].params.contains(value));
        known.extend(
            editor.function.blocks[block]
                .params
                .iter()
                .zip(carried)
                .filter_map(|(&param, value)| Some((param, value?))),
        );
        if stretch > 2 && !growth.may_count(editor.function.blocks[block].insts.len() + 1) {
            return None;
        }
        let verdict = leaves(editor, facts, id, block, jumps[&onward] != [block], &mut known);
        if verdict == Some(true) {
            let blocks = editor.function.levels(vec![body, continuing]).flatten();
            let size: usize = blocks.map(|block| editor.function.blocks[block].insts.len()).sum();
            return growth.take(size * (stretch / 2)).then_some(stretch + 1);
        }
        // Counting on cannot end a loop of which a whole iteration decides no test.
        untested = if verdict.is_none() { untested + 1 } else { 0 };
        if untested > 2 {
            return None;
        }
        // A value is known if every jump carries the same one, as it does the counter.
        let sent = |at: usize| {
            let mut all = jumps[&onward]
                .iter()
                .map(|&from| value_of(editor.function, &known, editor.function.blocks[from].terminator.values()[at]));
            let first = all.next()?;
            if all.all(|other| other == first) { first } else { None }
        };
        carried = (0..editor.function.receivers(onward).len()).map(sent).collect();
    }
    None
}

fn value_of(function: &Function, known: &FxHashMap<Value, ConstantId>, value: Value) -> Option<ConstantId> {
    function.as_constant(value).or_else(|| known.get(&value).copied())
}

/// Runs the instructions at a block's own level, and says whether one leaves the loop before anything can continue it.
/// `None` if no test that could is decided. `continues_early` is whether a block inside it may go on to the next stretch.
fn leaves(
    editor: &mut Editor,
    facts: &Facts<'_>,
    of: InstId,
    block: BlockId,
    continues_early: bool,
    known: &mut FxHashMap<Value, ConstantId>,
) -> Option<bool> {
    let (function, mut may_have_continued, mut verdict) = (&*editor.function, false, None);
    let exits = |arm: BlockId| {
        function.blocks[arm].insts.is_empty() && function.blocks[arm].terminator.target() == Some(Target::Exit(of))
    };
    let continues = |block: BlockId| matches!(function.blocks[block].terminator.target(), Some(Target::Continue(id) | Target::Repeat(id)) if id == of);
    for inst in function.blocks[block].insts.iter().map(|&id| &function.insts[id]) {
        let args: Option<SmallVec<[_; 4]>> = inst.args.iter().map(|&arg| value_of(function, known, arg)).collect();
        match (&inst.op, args) {
            (&Op::Pure(op), Some(args)) => {
                let result = inst.results[0];
                known.extend(
                    evaluate(editor.shader, facts, op, &args, function.values[result].ty).map(|value| (result, value)),
                );
            }
            (&Op::If { then, otherwise }, Some(args)) if !may_have_continued && (exits(then) || exits(otherwise)) => {
                match editor.shader.fixed_bits(args[0]) {
                    Some(bits) if exits(if bits != 0 { then } else { otherwise }) => return Some(true),
                    Some(_) => verdict = Some(false),
                    None => {}
                }
            }
            _ => {}
        }
        if continues_early && !may_have_continued && inst.op.blocks().next().is_some() {
            may_have_continued = function.levels(inst.op.blocks().collect()).flatten().any(continues);
        }
    }
    verdict
}

fn unroll(editor: &mut Editor, original: &Function, id: InstId, stretches: usize) {
    let Op::Loop { body, continuing } = original.insts[id].op else { return };
    editor.origin = original.insts[id].origin;
    let (all, mut carried) = (editor.new_block(Vec::new(), Terminator::Unreachable), original.insts[id].args.to_vec());
    let mut copier = Copier::new(original);
    copier.is_same_function = true;
    for stretch in 0..stretches {
        let (block, onward) =
            if stretch % 2 == 0 { (body, Target::Continue(id)) } else { (continuing, Target::Repeat(id)) };
        let copy = editor.new_block(Vec::new(), Terminator::Unreachable);
        let wrapper = editor.append(all, |editor| editor.wrapper(copy));
        copier.values.extend(original.blocks[block].params.iter().copied().zip(carried));
        copier.targets.insert(onward, Target::Exit(wrapper));
        copier.contents(editor.function, block, copy);
        carried = original
            .receivers(onward)
            .iter()
            .map(|&value| editor.function.add_result(wrapper, original.values[value].ty))
            .collect();
    }
    let zero = editor.uint(0);
    let inst = &mut editor.function.insts[id];
    inst.op = Op::Switch(vec![Case { selectors: Vec::new(), is_default: true, block: all }]);
    (inst.args, inst.hint) = ([zero].into_iter().collect(), Hint::None);
}
