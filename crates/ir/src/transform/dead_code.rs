//! Removes the instructions that have no effect and whose results nothing uses. Constructs stay.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use crate::effects::Summaries;
use crate::{Function, Inst, InstId, Op, Shader, Value};

pub fn run(shader: &mut Shader) {
    // Few shaders have a call whose result is not used.
    let summaries = OnceCell::new();
    for id in shader.functions.handles() {
        let function = &shader.functions[id];
        let has_effect = |inst: &Inst| match inst.op {
            Op::Store(_) | Op::Debug(_) => true,
            Op::Call(_) if inst.results.is_empty() => true,
            Op::Call(_) => {
                !summaries.get_or_init(|| Summaries::new(shader)).of(shader, function, inst).writes.is_empty()
            }
            _ => !Summaries::default().of(shader, function, inst).writes.is_empty(),
        };
        let dead = find_dead(function, has_effect);
        shader.functions[id].remove_insts(&dead);
    }
}

fn find_dead(function: &Function, has_effect: impl Fn(&Inst) -> bool) -> FxHashSet<InstId> {
    let (mut dead, mut is_used) = (FxHashSet::default(), vec![false; function.values.len()]);
    let mark = |is_used: &mut [bool], values: &[Value]| values.iter().for_each(|value| is_used[value.index()] = true);
    // Backwards, a nested block comes before its parent, so every user comes before what it uses.
    for block in function.live_blocks().into_iter().rev().map(|block| &function.blocks[block]) {
        mark(&mut is_used, block.terminator.values());
        for &id in block.insts.iter().rev() {
            let inst = &function.insts[id];
            if inst.results.iter().any(|result| is_used[result.index()]) || inst.op.is_construct() || has_effect(inst) {
                mark(&mut is_used, &inst.args);
            } else {
                dead.insert(id);
            }
        }
    }
    dead
}
