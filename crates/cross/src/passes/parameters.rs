//! Passes by value the pointer parameters that are never written through.
//!
//! Such a parameter is marked [`by_value`](Program::by_value), and callers pass what it points to.

use rustc_hash::FxHashMap;
use spirkit_ir::Op;

use crate::edit::{Edit, each_function};
use crate::effects::Summaries;
use crate::program::{Program, Result};

pub fn run(program: &mut Program) -> Result<()> {
    let summaries = Summaries::new(program);
    let mut by_value: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for id in program.call_order() {
        let function = &program.shader.functions[id];
        for (at, &param) in function.blocks[function.body].params.iter().enumerate() {
            if program.is_reference(function.values[param].ty) && !summaries[id].written_params.contains(&at) {
                program.by_value.insert((id, param));
                by_value.entry(id).or_default().push(at);
            }
        }
    }
    each_function(program, |editor| {
        editor.rewrite(|editor, id, inst| {
            if let Op::Call(callee) = inst.op {
                for &at in by_value.get(&callee).into_iter().flatten() {
                    editor.function.insts[id].args[at] = editor.load(inst.args[at]);
                }
            }
            Ok(Edit::Keep)
        })
    })
}
