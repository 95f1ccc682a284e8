//! Removes the instructions and block parameters that no effect depends on.

use super::{Function, NONE};

pub fn prune(function: &mut Function) {
    let mut live = vec![false; function.regs.len()];
    let mut incoming = vec![Vec::new(); function.blocks.len()];
    function.edges.iter().enumerate().for_each(|(at, edge)| incoming[edge.target.index()].push(at));
    // Uses follow definitions, so one backward sweep settles all but what loops carry round.
    let mut again = true;
    while std::mem::take(&mut again) {
        for inst in function.insts.iter().rev() {
            if inst.op.has_effect() || live[inst.result.index()] {
                inst.args.iter().for_each(|arg| live[arg.index()] = true);
            }
            let Some(id) = function.labelled(inst) else { continue };
            for (at, param) in function.blocks[id].params.iter().enumerate() {
                for &edge in incoming[id.index()].iter().take(if live[param.index()] { usize::MAX } else { 0 }) {
                    let was_live = std::mem::replace(&mut live[function.edges[edge].args[at].index()], true);
                    again |= !was_live && function.blocks[id].heads.is_some();
                }
            }
        }
    }
    live[NONE.index()] = false;
    function.insts.retain(|inst| inst.op.has_effect() || live[inst.result.index()]);
    for edge in &mut function.edges {
        let mut params = function.blocks[edge.target].params.iter();
        edge.args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
    }
    function.blocks.values_mut().for_each(|block| block.params.retain(|param| live[param.index()]));
}
