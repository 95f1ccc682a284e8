//! Removes the instructions and block parameters that no effect depends on.

use super::{Function, NONE, Reg};

#[derive(Clone, Copy)]
enum Definition {
    Given,
    Inst(u32),
    Param { block: u32, at: u32 },
}

pub fn prune(function: &mut Function) {
    let mut definitions = vec![Definition::Given; function.regs.len()];
    for (id, block) in function.blocks.iter() {
        for (param, at) in block.params.iter().zip(0..) {
            definitions[param.index()] = Definition::Param { block: id.index() as u32, at };
        }
    }
    let mut work: Vec<Reg> = Vec::new();
    for (inst, at) in function.insts.iter().zip(0..) {
        if inst.op.has_effect() {
            work.extend(inst.args.iter().filter(|&&arg| arg != NONE));
        } else {
            definitions[inst.result.index()] = Definition::Inst(at);
        }
    }
    let mut incoming = vec![Vec::new(); function.blocks.len()];
    for (_, edge) in function.edges.iter().filter(|(_, edge)| !edge.args.is_empty()) {
        incoming[edge.target.index()].push(edge);
    }

    let mut live = vec![false; function.regs.len()];
    while let Some(reg) = work.pop() {
        if std::mem::replace(&mut live[reg.index()], true) {
            continue;
        }
        match definitions[reg.index()] {
            Definition::Given => {}
            Definition::Inst(at) => {
                work.extend(function.insts[at as usize].args.iter().filter(|arg| !live[arg.index()]))
            }
            Definition::Param { block, at } => {
                work.extend(incoming[block as usize].iter().map(|edge| edge.args[at as usize]))
            }
        }
    }

    function.insts.retain(|inst| inst.op.has_effect() || live[inst.result.index()]);
    for edge in function.edges.values_mut() {
        let mut params = function.blocks[edge.target].params.iter();
        edge.args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
    }
    function.blocks.values_mut().for_each(|block| block.params.retain(|param| live[param.index()]));
}
