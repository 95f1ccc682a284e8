//! Finds the elements of a write-only buffer that a dispatch left out.

use std::ops::Range;

use spirkit_ir::{Global, LayoutShape, Shader};
use spirkit_runtime::BufferRange;
use spirkit_spirv::{Decoration, Diagnostic};

use super::Kind;
use super::names::Context;
use super::report::{Fault, Findings, Parties, counted, location};
use crate::probe::member_name;
use crate::program::Storage;

/// The runtime array that ends a buffer which is declared write-only.
struct OutputArray {
    offset: u64,
    stride: u64,
    member: Option<String>,
}

impl OutputArray {
    fn of(shader: &Shader, global: &Global) -> Option<Self> {
        let (_, layout) = shader.pointee(global.ty)?;
        let (offset, stride) = shader.trailing_array(layout)?;
        let LayoutShape::Struct { members, .. } = &shader.layouts[layout].shape else { return None };
        if ![&global.decorations, &members.last()?.decorations].iter().any(|it| it.has(Decoration::NonReadable)) {
            return None;
        }
        let member = member_name(&shader.types[shader.layouts[layout].ty], members.len() - 1);
        Some(Self { offset: offset.into(), stride: stride.into(), member })
    }
}

/// An element counts as written if any part of it is. Those before the first and after the last are no holes, as a
/// dispatch often fills only part of a buffer. `written` gives the written bytes of a range's allocation, in order.
pub(super) fn report(
    context: Context<'_>,
    written: impl Fn(&BufferRange) -> Vec<Range<u64>>,
    findings: &mut Findings<'_>,
) {
    // After an error, holes are its consequence.
    if findings.has_errors() {
        return;
    }
    let Context { shader, program, resources, .. } = context;
    for (variable, number) in program.variables.iter().zip(1..) {
        let Storage::Bound(global) = variable.storage else { continue };
        let Some(array) = OutputArray::of(shader, &shader.globals[global]) else { continue };
        let Some(range) = resources.descriptor(number).range() else { continue };
        let (mut previous, mut first_hole, mut holes) = (None, None, 0);
        let start = range.offset + array.offset;
        let end = range.offset + range.span().len();
        for run in written(range).into_iter().filter(|run| run.end > start && run.start < end) {
            let [first, last] =
                [run.start.max(start), run.end.min(end) - 1].map(|at| at.saturating_sub(start) / array.stride);
            if let Some(previous) = previous.replace(last)
                && first > previous + 1
            {
                first_hole.get_or_insert(previous + 1);
                holes += first - previous - 1;
            }
        }
        let write = program.sites.iter().find(|site| site.writes && site.variable == Some(number));
        let (Some(hole), Some(write)) = (first_hole, write) else { continue };
        findings.add(Fault::at(Kind::UnwrittenOutput, write.origin).on(Some(number)), 1, || {
            let dot = if variable.name.is_empty() || array.member.is_none() { "" } else { "." };
            let name = format!("{}{dot}{}[{hole}]", variable.name, array.member.unwrap_or_default());
            let in_all =
                if holes > 1 { format!(" ({} in all)", counted(holes, "element", "elements")) } else { String::new() };
            let message = format!("`{name}` is never written, though elements on both sides of it are{in_all}");
            let help = "it keeps whatever the buffer held before: check the indices, and the number of workgroups";
            (Diagnostic::error(message).at(location(write.origin)).with_help(help), Parties::default())
        });
    }
}
