//! The interface as tables for people.

use std::collections::{HashSet, VecDeque};

use spirkit_spirv::layout::{self, MatrixLayout, Member};
use spirkit_spirv::{Decoration, Id, Op};

use crate::types::Types;
use crate::{EntryPoint, Interface, Resource, ResourceKind, SpecConstant};

/// A longer cell pushes the rest of its own row aside, and not that of every row.
const WIDEST_COLUMN: usize = 48;

/// A heading that starts with `>` is that of a column of numbers. A column with nothing in it is left out.
pub fn table<const N: usize>(title: &str, headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    // Escaping keeps a name on its line, and keeps it from acting on a terminal.
    let escaped = |text: &str| {
        text.chars()
            .map(|c| match c {
                '\'' | '"' | '\\' => c.to_string(),
                _ => c.escape_debug().to_string(),
            })
            .collect::<String>()
    };
    let rows: Vec<_> = rows.map(|row| row.map(|cell| escaped(&cell))).collect();
    if rows.is_empty() {
        return String::new();
    }
    let widths: [usize; N] = std::array::from_fn(|n| rows.iter().map(|row| row[n].chars().count()).max().unwrap_or(0));
    let heading_row = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let mut text = format!("\n{}\n", escaped(title));
    for row in [&heading_row].into_iter().chain(&rows) {
        let cells = (0..N).filter(|&n| widths[n] > 0).map(|n| {
            let cell = &row[n];
            let width = widths[n].min(WIDEST_COLUMN).max(heading_row[n].len());
            if headings[n].starts_with('>') { format!("  {cell:>width$}") } else { format!("  {cell:<width$}") }
        });
        text.extend([cells.collect::<String>().trim_end(), "\n"]);
    }
    text
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn document(interface: &Interface<'_>) -> String {
    let types = &interface.types;
    let mut resources: Vec<_> = interface.resources.iter().collect();
    resources
        .sort_by_key(|it| (it.binding.is_none(), it.set, it.binding, it.kind == ResourceKind::Output, it.location));
    let (stage_variables, bound): (Vec<_>, Vec<_>) = resources.into_iter().partition(|it| it.kind.is_stage_variable());
    let headings = [">set", ">binding", ">location", "kind", "name", "type", "notes"];
    let text = [
        table("Entry points", ["name", "stage", "workgroup size"], interface.entry_points.iter().map(entry_point)),
        table("Resources", headings, bound.iter().map(|it| resource(types, it))),
        table("Inputs and outputs", headings, stage_variables.iter().map(|it| resource(types, it))),
        table(
            "Specialisation constants",
            [">id", "name", "type", "default"],
            interface.spec_constants.iter().map(constant),
        ),
        structures(types, bound.iter().filter(|it| it.kind.is_buffer()).map(|it| it.ty).collect()),
    ];
    text.concat().strip_prefix('\n').unwrap_or("The module has no interface.\n").to_owned()
}

fn entry_point(entry: &EntryPoint) -> [String; 3] {
    [
        entry.name.clone(),
        entry.model.to_string(),
        cell(entry.workgroup_size.map(|size| size.map(|extent| extent.to_string()).join(" x "))),
    ]
}

fn resource(types: &Types<'_>, resource: &Resource) -> [String; 7] {
    let own_name = types.module.name(resource.id).filter(|name| !name.is_empty());
    let component = types.module.decoration(resource.id, Decoration::Component);
    let component = component.map(|it| format!("from component {}", it.literal()));
    let mut notes: Vec<String> = resource.qualifiers.iter().map(|it| it.name().to_owned()).collect();
    notes.extend(
        [resource.format(types), component, resource.index.map(|it| format!("index {it}"))].into_iter().flatten(),
    );
    if !resource.is_used {
        notes.push("unused".into());
    }
    [
        cell(resource.set),
        cell(resource.binding),
        cell(resource.location),
        resource.kind.title().into(),
        own_name.unwrap_or_else(|| resource.name.clone()),
        types.declared_name(resource.ty),
        notes.join(", "),
    ]
}

fn constant(constant: &SpecConstant) -> [String; 4] {
    let default = match constant.default_value() {
        // An f32 has fewer digits than the f64 that holds it.
        Some(value) if value.is_f64() && constant.type_name == "float" => cell(value.as_f64().map(|it| it as f32)),
        Some(value) => value.to_string().replace('"', ""),
        None => format!("{:#x}", constant.default_bits),
    };
    [constant.spec_id.to_string(), constant.name.clone(), constant.type_name.clone(), default]
}

/// A table for each structure that the blocks lead to, once each.
fn structures(types: &Types<'_>, mut pending: VecDeque<Id>) -> String {
    let (mut text, mut seen) = (String::new(), HashSet::new());
    while let Some(ty) = pending.pop_front() {
        let ty = types.through_addresses(ty).pop().map_or(ty, |last| types.without_arrays(last));
        if types.op(ty) == Op::TypeStruct && seen.insert(ty) {
            let mut members: Vec<_> = layout::members(types.module, ty).collect();
            members.sort_by_key(|member| member.offset);
            pending.extend(members.iter().map(|member| member.ty));
            text += &structure(types, ty, &members);
        }
    }
    text
}

fn structure(types: &Types<'_>, ty: Id, members: &[Member]) -> String {
    let (mut rows, mut end, mut open_ended) = (Vec::new(), 0, String::new());
    for member in members {
        let offset = member.offset.map_or(end, u64::from);
        let size = types.size(member.ty, member.matrix);
        if offset > end {
            rows.push([end.to_string(), (offset - end).to_string(), "(padding)".into(), String::new(), String::new()]);
        }
        let name = types.member_name(ty, member.index);
        let is_runtime = types.op(member.ty) == Op::TypeRuntimeArray;
        if is_runtime {
            open_ended =
                format!(", and {} for each element of {name}", cell(layout::array_stride(types.module, member.ty)));
        }
        let size_cell = if is_runtime { "...".to_owned() } else { size.to_string() };
        rows.push([cell(member.offset), size_cell, name, types.declared_name(member.ty), notes(types, member)]);
        end = end.max(offset.saturating_add(size));
    }
    let title = format!("{}: {end} bytes{open_ended}", types.distinct_name(ty));
    table(&title, [">offset", ">size", "member", "type", "notes"], rows.into_iter())
}

/// The strides inside a member, and the padding that they make.
fn notes(types: &Types<'_>, member: &Member) -> String {
    let stride_note = |what: &str, stride: u32, used: u64| match u64::from(stride).saturating_sub(used) {
        0 => format!("{what} stride {stride}"),
        padding => format!("{what} stride {stride} ({padding} padding)"),
    };
    let mut notes = Vec::new();
    for (depth, ty) in types.through_addresses(member.ty).into_iter().enumerate() {
        if let Some((array, stride)) = types.array(ty).zip(layout::array_stride(types.module, ty)) {
            let what = if depth == 0 { "array" } else { "pointee's array" };
            notes.push(stride_note(what, stride, types.size(array.id(0), member.matrix)));
        }
    }
    if let MatrixLayout { stride: Some(stride), row_major } = member.matrix
        && let Some(matrix) = types.module.def(types.without_arrays(member.ty))
    {
        let scalar = types.module.def(matrix.id(0)).map_or(Id(0), |column| column.id(0));
        let size = |ty| types.size(ty, member.matrix);
        notes.push(match row_major {
            true => stride_note("row", stride, size(scalar).saturating_mul(matrix.literal(1).into())),
            false => stride_note("column", stride, size(matrix.id(0))),
        });
    }
    notes.join(", ")
}
