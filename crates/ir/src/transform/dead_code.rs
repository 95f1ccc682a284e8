//! Removes the instructions that have no effect and whose results nothing uses. Constructs stay.

use crate::effects::Summaries;
use crate::{Op, Shader};

pub fn run(shader: &mut Shader) {
    let summaries = Summaries::new(shader);
    shader.edit_each(|editor| {
        let mut uses = editor.function.use_counts();
        // Backwards, a nested block comes before its parent, so every user comes before what it uses.
        for block in editor.function.live_blocks().into_iter().rev() {
            let mut insts = std::mem::take(&mut editor.function.blocks[block].insts);
            insts.reverse();
            insts.retain(|&inst| {
                let inst = &editor.function.insts[inst];
                let is_needed = inst.op.blocks().next().is_some()
                    || matches!(inst.op, Op::Call(_) | Op::Debug(_)) && inst.results.is_empty()
                    || inst.results.iter().any(|result| uses[result.index()] > 0)
                    || !summaries.of(editor.shader, editor.function, inst).writes.is_empty();
                if !is_needed {
                    inst.args.iter().for_each(|arg| uses[arg.index()] -= 1);
                }
                is_needed
            });
            insts.reverse();
            editor.function.blocks[block].insts = insts;
        }
    });
}
