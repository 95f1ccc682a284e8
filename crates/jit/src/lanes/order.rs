//! Reorders the instructions between two effects, so that fewer values are alive at once.
//!
//! The vectoriser makes each operation for all the parts of a gang before the next, which keeps every part's
//! temporaries alive together. Here the parts take turns instead, over *stretches* that are short enough for the
//! processor to overlap them. And what is only fetched or rearranged waits until something needs it:
//!
//! ```text
//! k0 = load      k1 = load      a0 = x0 * k0   a1 = x1 * k1   b0 = a0 + y0   b1 = a1 + y1      as made
//! k0 = load      a0 = x0 * k0   b0 = a0 + y0   k1 = load      a1 = x1 * k1   b1 = a1 + y1      as ordered
//! ```

use super::{Function, Inst, Op, Reg};

/// A stretch ends at a chain of this many instructions, or when it has this many.
const MAX_CHAIN: u8 = 12;
const MAX_STRETCH: usize = 512;

#[derive(Clone, Copy, Default)]
struct Place {
    /// The run between two effects that defines it, counting from one.
    run: u32,
    is_used_in_run: bool,
    /// If it waits, and has not been needed yet: its position in the run.
    waits_at: Option<u32>,
    stretch: u32,
    chain: u8,
    turn: u8,
}

pub fn order(function: &mut Function) {
    let mut places = vec![Place::default(); function.regs.len()];
    let mut insts = std::mem::take(&mut function.insts);
    let (mut eager, mut ordered) = (Vec::new(), Vec::new());
    for (run, number) in insts.split_mut(|inst| inst.op.has_effect()).filter(|run| run.len() > 1).zip(1..) {
        for inst in &*run {
            inst.args.iter().for_each(|arg| places[arg.index()].is_used_in_run |= places[arg.index()].run == number);
            places[inst.result.index()].run = number;
        }
        for (inst, at) in run.iter().zip(0..) {
            let can_wait = |arg: &Reg| places[arg.index()].run != number || places[arg.index()].waits_at.is_some();
            if only_fetches(inst.op) && places[inst.result.index()].is_used_in_run && inst.args.iter().all(can_wait) {
                places[inst.result.index()].waits_at = Some(at);
            } else {
                eager.push(*inst);
            }
        }
        take_turns(function, &mut eager, &mut places, number);
        for inst in eager.drain(..) {
            push_after_operands(inst, run, &mut places, &mut ordered);
        }
        run.copy_from_slice(&ordered);
        ordered.clear();
    }
    function.insts = insts;
}

fn only_fetches(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Load(..) | Broadcast(_) | Splat | Shuffle(_) | Permute | PickBytes | Convert(_) | ShiftBy(..) | Logic(..)
    ) || matches!(op, Scalar(..) | SignExtend)
}

/// Sorts each stretch by part. An instruction that needs a later part's result goes in that part's turn.
fn take_turns(function: &Function, insts: &mut [Inst], places: &mut [Place], run: u32) {
    let (mut stretch, mut length) = (1, 0);
    for inst in &*insts {
        let operands = inst.args.map(|arg| places[arg.index()]);
        let in_stretch = || operands.iter().filter(|operand| (operand.run, operand.stretch) == (run, stretch));
        let chain = 1 + in_stretch().map(|operand| operand.chain).max().unwrap_or(0);
        let part = function.regs[inst.result].part;
        let turn = in_stretch().map(|operand| operand.turn).fold(part, u8::max);
        let place = &mut places[inst.result.index()];
        if chain > MAX_CHAIN || length == MAX_STRETCH {
            (stretch, length) = (stretch + 1, 0);
            (place.chain, place.turn) = (1, part);
        } else {
            (place.chain, place.turn) = (chain, turn);
        }
        place.stretch = stretch;
        length += 1;
    }
    insts.sort_by_key(|inst| (places[inst.result.index()].stretch, places[inst.result.index()].turn));
}

fn push_after_operands(inst: Inst, run: &[Inst], places: &mut [Place], ordered: &mut Vec<Inst>) {
    let mut needed = smallvec::SmallVec::<[Inst; 8]>::from_elem(inst, 1);
    while let Some(last) = needed.last() {
        match last.args.iter().find_map(|arg| places[arg.index()].waits_at.take()) {
            Some(at) => needed.push(run[at as usize]),
            None => ordered.extend(needed.pop()),
        }
    }
}
