//! Orders moves that are meant to happen at once.

use rustc_hash::FxHashMap;

use super::{Location, Move};
use crate::lanes::Class;

/// No two moves may have the same destination. A cycle is broken through the scratch register, or through `spare`
/// where a move from memory to memory needs that register.
pub fn sequence(mut moves: Vec<Move>, spare: Location, scratch: impl Fn(Class) -> u8) -> Vec<Move> {
    moves.retain(|step| step.to != step.from);
    if moves.len() < 2 {
        return moves;
    }
    let writers: FxHashMap<Location, usize> = moves.iter().enumerate().map(|(at, step)| (step.to, at)).collect();
    // For each move: the one that overwrites its source, and how many have yet to read its destination.
    let overwriter: Vec<Option<usize>> = moves.iter().map(|step| writers.get(&step.from).copied()).collect();
    let mut readers = vec![0u32; moves.len()];
    overwriter.iter().flatten().for_each(|&at| readers[at] += 1);

    let (mut ordered, mut done) = (Vec::with_capacity(moves.len()), vec![false; moves.len()]);
    for start in 0..moves.len() {
        let mut next = Some(start);
        while let Some(at) = next.filter(|&at| !done[at] && readers[at] == 0) {
            ordered.push(moves[at]);
            done[at] = true;
            next = overwriter[at];
            if let Some(unblocked) = next {
                readers[unblocked] -= 1;
            }
        }
    }
    for start in 0..moves.len() {
        let cycle: Vec<usize> = std::iter::successors(Some(start), |&at| overwriter[at])
            .take_while(|&at| !std::mem::replace(&mut done[at], true))
            .collect();
        let Some((&first, rest)) = cycle.split_first() else { continue };
        let in_memory = |&at: &usize| matches!((moves[at].to, moves[at].from), (Location::Slot(_), Location::Slot(_)));
        let held = if rest.iter().any(in_memory) { spare } else { Location::Register(scratch(moves[first].class)) };
        ordered.push(Move { to: held, ..moves[first] });
        ordered.extend(rest.iter().map(|&at| moves[at]));
        ordered.push(Move { from: held, ..moves[first] });
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_assignment_of_four_places_comes_out_right() {
        let places = [Location::Register(1), Location::Register(2), Location::Slot(8), Location::Slot(16)];
        for choice in 0..256 {
            let source = |at: usize| places[choice >> (2 * at) & 3];
            let moves = (0..4).map(|at| Move { class: Class::Scalar, to: places[at], from: source(at) }).collect();
            let mut contents: FxHashMap<_, _> = places.iter().map(|&place| (place, place)).collect();
            for step in sequence(moves, Location::Slot(0), |_| 0) {
                contents.insert(step.to, contents[&step.from]);
                if let (Location::Slot(_), Location::Slot(_)) = (step.to, step.from) {
                    contents.remove(&Location::Register(0));
                }
            }
            assert!((0..4).all(|at| contents[&places[at]] == source(at)), "{choice:08b}");
        }
    }
}
