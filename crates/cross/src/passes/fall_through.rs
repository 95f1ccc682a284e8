//! Merges cases that fall through into one, where the target has no fall-through or it is not a case's last act.
//!
//! Each old case becomes an `If` on the selector, so no code is duplicated. A selector that is not 32 bits wide is
//! replaced by one that is.

use rustc_hash::FxHashMap;
use spirkit_ir::{BlockId, Case, InstId, Op, Pure, Scalar, Target, Value};

use crate::Language;
use crate::edit::{Edit, Editor, jump};
use crate::program::Result;
use crate::walk::jump_target;

pub fn run(editor: &mut Editor) -> Result<()> {
    let falls = falls_by_case(editor);
    editor.rewrite(|editor, id, inst| {
        let Op::Switch(mut cases) = inst.op.clone() else { return Ok(Edit::Keep) };
        let selector = narrow(editor, inst.args[0], &mut cases);
        let is_plain = |case: &Case| falls.get(&case.block).is_none_or(|blocks| blocks[..] == [case.block]);
        if matches!(editor.language(), Language::Hlsl | Language::Wgsl) || !cases.iter().all(is_plain) {
            let chains = cases.chunk_by(|case, _| falls.contains_key(&case.block));
            cases = chains.map(|chain| merge(editor, selector, chain, &falls)).collect();
        }
        let switch = &mut editor.function.insts[id];
        (switch.op, switch.args[0]) = (Op::Switch(cases), selector);
        Ok(Edit::Keep)
    })
}

/// For each case that falls through, the blocks that do so.
fn falls_by_case(editor: &Editor) -> FxHashMap<BlockId, Vec<BlockId>> {
    let function = &editor.function;
    let mut falls: FxHashMap<BlockId, Vec<BlockId>> = FxHashMap::default();
    // Depth first, so that this holds the case that is being visited of each switch.
    let mut current = FxHashMap::<Option<InstId>, BlockId>::default();
    let mut pending = vec![(None, function.body)];
    while let Some((owner, block)) = pending.pop() {
        current.insert(owner, block);
        for &inst in &function.blocks[block].insts {
            pending.extend(function.insts[inst].op.blocks().map(|owned| (Some(inst), owned)));
        }
        if let Some(Target::FallThrough(switch)) = jump_target(&function.blocks[block].terminator) {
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
    let mut insts = Vec::new();
    let mut entered = None;
    for (at, case) in earlier.iter().enumerate() {
        let is_empty = editor.function.blocks[case.block].insts.is_empty();
        let (guard, ()) = editor.capture(|editor| {
            let here = if case.is_default {
                let later = is_any_of(editor, selector, &selectors(&chain[at + 1..]));
                editor.apply(Pure::LogicalNot, &[later])
            } else {
                is_any_of(editor, selector, &case.selectors)
            };
            let runs = entered
                .filter(|_| !case.is_default)
                .map_or(here, |before| editor.apply(Pure::LogicalOr, &[before, here]));
            entered = Some(runs);
            if !is_empty {
                let (branch, _, otherwise) = editor.branch(runs);
                editor.function.insts[branch].op = Op::If { then: case.block, otherwise };
                for &block in &falls[&case.block] {
                    editor.function.blocks[block].terminator = jump(Target::Exit(branch), &[]);
                }
            }
        });
        insts.extend(guard);
    }
    editor.function.blocks[last.block].insts.splice(..0, insts);
    Case { selectors: selectors(chain), is_default: chain.iter().any(|case| case.is_default), block: last.block }
}
