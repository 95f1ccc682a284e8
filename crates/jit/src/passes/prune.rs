//! Removes the instructions, results and loop parameters that no effect and no branch depends on.

use rustc_hash::FxHashMap;

use crate::kernel::{Block, End, Kernel, Stmt, Value};

pub fn prune(mut kernel: Kernel) -> Kernel {
    let live = find_used(&kernel);
    let mut body = std::mem::replace(&mut kernel.body, Block { stmts: Vec::new(), end: End::Open });
    sweep(&mut kernel, &mut body, &live);
    kernel.body = body;
    kernel
}

/// For each value, whether an effect or a branch depends on it.
pub fn find_used(kernel: &Kernel) -> Vec<bool> {
    let mut work = Vec::new();
    let mut sources: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    kernel.body.walk(&mut |block| {
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) if kernel.nodes[*value].op.has_effect() => work.extend(&kernel.nodes[*value].args),
                Stmt::Inst(_) => {}
                Stmt::When(condition, _) => work.push(*condition),
                Stmt::Scope(label, _) => {
                    let scope = &kernel.scopes[*label];
                    for (at, &result) in scope.results.iter().enumerate() {
                        sources.insert(result, scope.jumps.iter().map(|&jump| kernel.jumps[jump].values[at]).collect());
                    }
                }
            }
        }
        if let Some(looped) = block.as_loop() {
            for (at, &param) in looped.params.iter().enumerate() {
                sources.insert(param, looped.next.get(at).into_iter().copied().chain([looped.first[at]]).collect());
            }
        }
    });
    let mut live = vec![false; kernel.nodes.len()];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            match &kernel.nodes[value].args[..] {
                [] => work.extend(sources.get(&value).into_iter().flatten()),
                args => work.extend(args),
            }
        }
    }
    live
}

/// Keeps the entries of `values` that stand where a live one of `params` does.
fn retain_live(values: &mut Vec<Value>, params: &[Value], live: &[bool]) {
    let mut params = params.iter();
    values.retain(|_| params.next().is_some_and(|param| live[param.index()]));
}

fn sweep(kernel: &mut Kernel, block: &mut Block, live: &[bool]) {
    block.stmts.retain(
        |stmt| !matches!(stmt, Stmt::Inst(value) if !live[value.index()] && !kernel.nodes[*value].op.has_effect()),
    );
    for stmt in &block.stmts {
        if let Stmt::Scope(label, _) = stmt {
            let scope = &mut kernel.scopes[*label];
            scope.jumps.iter().for_each(|&jump| retain_live(&mut kernel.jumps[jump].values, &scope.results, live));
            scope.results.retain(|result| live[result.index()]);
        }
    }
    if let End::Loop(looped) = &mut block.end {
        retain_live(&mut looped.first, &looped.params, live);
        retain_live(&mut looped.next, &looped.params, live);
        looped.params.retain(|param| live[param.index()]);
    }
    block.children_mut().for_each(|child| sweep(kernel, child, live));
}
