//! Reorders arithmetic so that the parts of a gang take their turns, instead of alternating at every instruction.
//!
//! Alternating keeps every part's temporaries alive at once. Taking turns over a short stretch keeps only one part's,
//! and the processor still overlaps the turns. Effects stay where they are, and nothing moves across one.

use super::Function;

/// In instructions of all parts together: about what the processor looks ahead.
const STRETCH: usize = 96;

pub fn order_by_part(function: &mut Function) {
    // For each register: the stretch that defines it, and the turn within that.
    let mut turns = vec![(usize::MAX, 0u8); function.regs.len()];
    let stretches = function.insts.split_mut(|inst| inst.op.has_effect()).flat_map(|run| {
        let length = run.len().div_ceil(run.len().div_ceil(STRETCH).max(1));
        run.chunks_mut(length.max(1))
    });
    for (number, stretch) in stretches.enumerate() {
        for inst in &*stretch {
            let waits_for =
                inst.args.iter().map(|arg| turns[arg.index()]).filter(|turn| turn.0 == number).map(|turn| turn.1);
            turns[inst.result.index()] = (number, waits_for.fold(function.regs[inst.result].part, u8::max));
        }
        stretch.sort_by_key(|inst| turns[inst.result.index()].1);
    }
}
