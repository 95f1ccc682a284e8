//! The graph of calls, as far as entry points reach it.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use spirkit_spirv::InstIndex;

use super::{Context, EntryPoint, Stages};

/// A bit for each of a batch of entry points.
pub type Batch = u128;

pub struct Calls {
    /// By function. Recursion aside, a caller's is higher than its callees'.
    ranks: Vec<usize>,
    /// The calls that close a cycle.
    pub recursive: Vec<InstIndex>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

impl Calls {
    pub fn new(cx: &Context<'_>) -> Self {
        let count = cx.functions.len();
        let (mut calls, mut visits) = (Self { ranks: vec![0; count], recursive: Vec::new() }, vec![Visit::New; count]);
        let mut finished = 0;
        for root in (0..count).filter(|&function| cx.reach[function].stages != Stages::NONE) {
            if visits[root] != Visit::New {
                continue;
            }
            visits[root] = Visit::Open;
            let mut stack = vec![(root, cx.callees(root))];
            while let Some((function, callees)) = stack.last_mut() {
                match callees.next() {
                    Some((call, callee)) if visits[callee] == Visit::Open => calls.recursive.push(call),
                    Some((_, callee)) if visits[callee] == Visit::New => {
                        visits[callee] = Visit::Open;
                        stack.push((callee, cx.callees(callee)));
                    }
                    Some(_) => {}
                    None => {
                        (visits[*function], calls.ranks[*function]) = (Visit::Done, finished);
                        finished += 1;
                        stack.pop();
                    }
                }
            }
        }
        calls
    }

    /// The functions that a batch of entry points run, callers first, each with those that run it.
    pub fn run_by(&self, cx: &Context<'_>, entries: &[EntryPoint<'_>]) -> Vec<(usize, Batch)> {
        let (mut runners, mut pending) = (FxHashMap::<usize, Batch>::default(), BinaryHeap::new());
        let mut arrivals: Vec<(usize, Batch)> =
            entries.iter().zip(0..).filter_map(|(entry, bit)| Some((entry.function?, 1 << bit))).collect();
        let mut visits = Vec::new();
        loop {
            for (function, batch) in arrivals.drain(..) {
                let known = runners.entry(function).or_default();
                if batch & !std::mem::replace(known, *known | batch) != 0 {
                    pending.push((self.ranks[function], function));
                }
            }
            // With callers first, a function is visited once however many paths lead to it.
            let Some(next @ (_, function)) = pending.pop() else { return visits };
            if pending.peek() != Some(&next) {
                let batch = runners[&function];
                visits.push((function, batch));
                arrivals.extend(cx.callees(function).map(|(_, callee)| (callee, batch)));
            }
        }
    }
}

impl Context<'_> {
    /// Each call in a function, with the position of the function that it calls.
    pub fn callees(&self, function: usize) -> impl Iterator<Item = (InstIndex, usize)> {
        self.functions[function].calls.iter().filter_map(|&(call, callee)| Some((call, self.function_number(callee)?)))
    }
}
