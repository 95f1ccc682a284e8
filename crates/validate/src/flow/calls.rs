//! What may be called.

use spirkit_spirv::InstIndex;

use crate::model::{Context, Stages};
use crate::report::Report;

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    let mut entry_points = vec![None; cx.functions.len()];
    for entry in &cx.entry_points {
        if let Some(function) = entry.function {
            entry_points[function] = Some(entry.inst);
        }
    }
    for (call, callee) in (0..cx.functions.len()).flat_map(|function| cx.callees(function)) {
        if let Some(entry) = entry_points[callee] {
            let fault = fault!("an entry point cannot be called"; see(entry, "declared here"));
            report.blame(cx.module.inst(call), Err(fault));
        }
    }
    for call in if cx.vulkan { recursive_calls(cx) } else { Vec::new() } {
        let fault = fault!("this call is recursive, which Vulkan does not allow"; vuid("None-04634"));
        report.blame(cx.module.inst(call), Err(fault));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

/// The calls that close a cycle which an entry point reaches.
fn recursive_calls(cx: &Context<'_>) -> Vec<InstIndex> {
    let (mut visits, mut found) = (vec![Visit::New; cx.functions.len()], Vec::new());
    for root in (0..visits.len()).filter(|&function| cx.reach[function].stages != Stages::NONE) {
        if visits[root] != Visit::New {
            continue;
        }
        visits[root] = Visit::Open;
        let mut stack = vec![(root, cx.callees(root))];
        while let Some((function, callees)) = stack.last_mut() {
            match callees.next() {
                Some((call, callee)) if visits[callee] == Visit::Open => found.push(call),
                Some((_, callee)) if visits[callee] == Visit::New => {
                    visits[callee] = Visit::Open;
                    stack.push((callee, cx.callees(callee)));
                }
                Some(_) => {}
                None => {
                    visits[*function] = Visit::Done;
                    stack.pop();
                }
            }
        }
    }
    found
}
