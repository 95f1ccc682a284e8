//! Removes the instructions that have no effect and whose results nothing uses. Constructs stay.

use spirkit_ir::Op;

use crate::edit::each_function;
use crate::effects::Summaries;
use crate::program::{Program, Result};

pub fn run(program: &mut Program) -> Result<()> {
    let summaries = Summaries::new(program);
    each_function(program, |editor| {
        let mut uses = editor.function.use_counts();
        // Backwards, a nested block comes before its parent, so every user comes before what it uses.
        for block in editor.function.live_blocks().into_iter().rev() {
            let mut insts = std::mem::take(&mut editor.function.blocks[block].insts);
            insts.reverse();
            insts.retain(|&inst| {
                let inst = &editor.function.insts[inst];
                let is_needed = inst.op.blocks().next().is_some()
                    || matches!(inst.op, Op::Call(_)) && inst.results.is_empty()
                    || inst.results.iter().any(|result| uses[result.index()] > 0)
                    || !summaries.of(editor.program, &editor.function, inst).writes.is_empty();
                if !is_needed {
                    inst.args.iter().for_each(|arg| uses[arg.index()] -= 1);
                }
                is_needed
            });
            insts.reverse();
            editor.function.blocks[block].insts = insts;
        }
        Ok(())
    })
}
