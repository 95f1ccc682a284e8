//! What may be called.

use crate::model::{Calls, Context};
use crate::report::Report;

pub fn check(cx: &Context<'_>, calls: &Calls, report: &mut Report<'_>) {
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
    for &call in calls.recursive.iter().filter(|_| cx.vulkan) {
        let fault = fault!("this call is recursive, which Vulkan does not allow"; vuid("None-04634"));
        report.blame(cx.module.inst(call), Err(fault));
    }
}
