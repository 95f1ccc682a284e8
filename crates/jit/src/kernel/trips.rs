//! Counts a loop's trips, by acting out the part of it that depends on constants alone.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{End, Kernel, Loop, Op, Stmt, Value, evaluate};

/// How deep an expression may be that decides whether a loop goes on.
const MAX_DEPTH: u32 = 12;

/// Gives the bits of a value from outside the loop, if they are known.
type Known<'a> = &'a mut dyn FnMut(Value) -> Option<u32>;

impl Kernel {
    /// At most how many times the loop repeats, if that is a constant up to `limit`.
    pub fn trip_count(&self, looped: &Loop, limit: u32) -> Option<u32> {
        self.count_trips(looped, limit, &mut |value| self.constant(value))
    }

    pub fn count_trips(&self, looped: &Loop, limit: u32, known: Known<'_>) -> Option<u32> {
        if !matches!(looped.body.end, End::Repeat) {
            return Some(0);
        }
        let mut state: FxHashMap<Value, Option<u32>> =
            looped.params.iter().zip(&looped.first).map(|(&param, &first)| (param, known(first))).collect();
        let mut exits: Vec<Value> = (looped.body.stmts.iter())
            .filter_map(|stmt| if let Stmt::When(condition, _) = stmt { Some(*condition) } else { None })
            .collect();
        let mut counters: Vec<_> =
            looped.params.iter().zip(&looped.next).filter(|(param, _)| state[param].is_some()).collect();
        for trips in 0..=limit {
            let mut leaves = false;
            exits.retain(|&exit| {
                let taken = self.value_of(exit, &state, known, MAX_DEPTH);
                leaves |= taken.is_some_and(|taken| taken != 0);
                taken.is_some()
            });
            if leaves || exits.is_empty() {
                return leaves.then_some(trips);
            }
            let next: SmallVec<[_; 4]> = counters
                .iter()
                .map(|&(&param, &next)| (param, self.value_of(next, &state, known, MAX_DEPTH)))
                .collect();
            state.extend(next);
            counters.retain(|(param, _)| state[param].is_some());
        }
        None
    }

    fn value_of(
        &self,
        value: Value,
        state: &FxHashMap<Value, Option<u32>>,
        known: Known<'_>,
        depth: u32,
    ) -> Option<u32> {
        if let Some(&bits) = state.get(&value) {
            return bits;
        }
        if let Some(bits) = known(value) {
            return Some(bits);
        }
        let (node, depth) = (&self.nodes[value], depth.checked_sub(1)?);
        let Op::Prim(prim, ty) = node.op else { return None };
        let args: Option<SmallVec<[u32; 3]>> =
            node.args.iter().map(|&arg| self.value_of(arg, state, known, depth)).collect();
        evaluate(prim, ty, &args?)
    }
}
