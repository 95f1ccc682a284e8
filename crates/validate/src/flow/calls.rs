//! The call graph.

use spirkit_spirv::InstIndex;

use crate::model::{Context, Stages};
use crate::report::Report;

impl Context<'_> {
    /// Walks the call graph from `roots`. `enter` says whether it is seeing a function for the first time.
    pub fn visit_called(&self, roots: impl IntoIterator<Item = usize>, mut enter: impl FnMut(usize) -> bool) {
        let mut pending: Vec<usize> = roots.into_iter().collect();
        while let Some(function) = pending.pop() {
            if enter(function) {
                pending.extend(
                    self.functions[function].calls.iter().filter_map(|&(_, callee)| self.function_number(callee)),
                );
            }
        }
    }
}

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    let mut entry_points = vec![None; cx.functions.len()];
    for entry in &cx.entry_points {
        if let Some(function) = entry.function {
            entry_points[function] = Some(entry.inst);
        }
    }
    for &(call, callee) in cx.functions.iter().flat_map(|function| &function.calls) {
        if let Some(entry) = cx.function_number(callee).and_then(|callee| entry_points[callee]) {
            report.blame(
                cx.module.inst(call),
                Err(fault!("an entry point cannot be called"; see(entry, "declared here"))),
            );
        }
    }
    if cx.vulkan {
        for call in recursive_calls(cx) {
            report.blame(
                cx.module.inst(call),
                Err(fault!("this call is recursive, which Vulkan does not allow"; vuid("None-04634"))),
            );
        }
    }
}

/// The calls that close a cycle which an entry point reaches.
fn recursive_calls(cx: &Context<'_>) -> Vec<InstIndex> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        Open,
        Done,
    }

    let (mut states, mut found) = (vec![State::New; cx.functions.len()], Vec::new());
    for root in (0..states.len()).filter(|&function| cx.reach[function].stages != Stages::NONE) {
        if states[root] != State::New {
            continue;
        }
        states[root] = State::Open;
        let mut stack = vec![(root, cx.functions[root].calls.iter())];
        while let Some((function, calls)) = stack.last_mut() {
            let Some(&(call, callee)) = calls.next() else {
                states[*function] = State::Done;
                stack.pop();
                continue;
            };
            match cx.function_number(callee).map(|callee| (callee, states[callee])) {
                Some((_, State::Open)) => found.push(call),
                Some((callee, State::New)) => {
                    states[callee] = State::Open;
                    stack.push((callee, cx.functions[callee].calls.iter()));
                }
                _ => {}
            }
        }
    }
    found
}
