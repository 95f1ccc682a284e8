//! Merges cases that fall through into one, where the target has no fall-through or it is not a case's last act.
//!
//! Each old case becomes an `If` on the selector, so no code is duplicated. A selector that is not 32 bits wide is
//! replaced by one that is.

use rustc_hash::FxHashMap;
use spirkit_ir::{BlockId, Case, Edit, Editor, Inst, InstId, Op, Pure, Scalar, Target, Terminator, Value};

pub fn run(editor: &mut Editor, has_fall_through: bool) {
    let is_switch = |inst: &Inst| matches!(inst.op, Op::Switch(_));
    if !editor.function.may_have(is_switch) {
        return;
    }
    let falls = falls_by_case(editor);
    editor.rewrite_where(
        |_, inst| is_switch(inst),
        |editor, id, inst| {
            let Op::Switch(mut cases) = inst.op.clone() else { return Edit::Keep };
            let selector = narrow(editor, inst.args[0], &mut cases);
            let is_plain = |case: &Case| falls.get(&case.block).is_none_or(|blocks| blocks[..] == [case.block]);
            if !has_fall_through || !cases.iter().all(is_plain) {
                let chains = cases.chunk_by(|case, _| falls.contains_key(&case.block));
                cases = chains.map(|chain| merge(editor, selector, chain, &falls)).collect();
            }
            let switch = &mut editor.function.insts[id];
            (switch.op, switch.args[0]) = (Op::Switch(cases), selector);
            Edit::Keep
        },
    );
}

/// For each case that falls through, the blocks that do so.
fn falls_by_case(editor: &Editor) -> FxHashMap<BlockId, Vec<BlockId>> {
    let function = &*editor.function;
    let mut falls: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
    // Depth first, so that this holds the case that is being visited of each switch.
    let mut current = FxHashMap::<Option<InstId>, BlockId>::default();
    let mut pending = vec![(None, function.body)];
    while let Some((owner, block)) = pending.pop() {
        current.insert(owner, block);
        for &inst in &function.blocks[block].insts {
            pending.extend(function.insts[inst].op.blocks().map(|owned| (Some(inst), owned)));
        }
        if let Some(Target::FallThrough(switch)) = function.blocks[block].terminator.target() {
            falls.entry(current[&Some(switch)]).or_default().push(block);
        }
    }
    falls
}

fn narrow(editor: &mut Editor, selector: Value, cases: &mut [Case]) -> Value {
    if editor.scalar(selector).bits == 32 {
        return selector;
    }
    if editor.scalar(selector).bits < 32 {
        return editor.resize(selector, Scalar::U32, false);
    }
    let mut narrow = editor.uint(0);
    for (wide, number) in cases.iter_mut().flat_map(|case| &mut case.selectors).zip(1..) {
        let matches = is_any_of(editor, selector, &[*wide]);
        let chosen = editor.uint(number);
        (narrow, *wide) = (editor.select(matches, chosen, narrow), number.into());
    }
    narrow
}

fn is_any_of(editor: &mut Editor, selector: Value, values: &[u64]) -> Value {
    let mut any = None;
    for &bits in values {
        let value = editor.splat(editor.ty(selector), bits);
        let equal = editor.test(Pure::IEqual, &[selector, value]);
        any = Some(any.map_or(equal, |any| editor.apply(Pure::LogicalOr, &[any, equal])));
    }
    any.unwrap_or_else(|| editor.boolean(false))
}

fn merge(editor: &mut Editor, selector: Value, chain: &[Case], falls: &FxHashMap<BlockId, Vec<BlockId>>) -> Case {
    let selectors = |cases: &[Case]| cases.iter().flat_map(|case| case.selectors.clone()).collect::<Vec<_>>();
    let (last, earlier) = (&chain[chain.len() - 1], &chain[..chain.len() - 1]);
    editor.prepend(last.block, |editor| {
        let mut entered = None;
        for (at, case) in earlier.iter().enumerate() {
            let runs = if case.is_default {
                let later = is_any_of(editor, selector, &selectors(&chain[at + 1..]));
                editor.apply(Pure::LogicalNot, &[later])
            } else {
                let here = is_any_of(editor, selector, &case.selectors);
                entered.map_or(here, |before| editor.apply(Pure::LogicalOr, &[before, here]))
            };
            entered = Some(runs);
            if !editor.function.blocks[case.block].insts.is_empty() {
                let (branch, _, otherwise) = editor.branch(runs);
                editor.function.insts[branch].op = Op::If { then: case.block, otherwise };
                for &block in &falls[&case.block] {
                    editor.function.blocks[block].terminator = Terminator::jump(Target::Exit(branch), &[]);
                }
            }
        }
    });
    Case { selectors: selectors(chain), is_default: chain.iter().any(|case| case.is_default), block: last.block }
}
