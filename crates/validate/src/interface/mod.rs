//! What a module shows to the API: entry points, their modes and variables, decorations, and the layout of blocks.

mod annotations;
mod block_layout;
mod built_in_table;
mod built_ins;
mod decorations;
mod entry_points;
mod locations;
mod modes;
mod resources;
mod used_variables;

use spirkit_spirv::{Inst, StorageClass};

use crate::model::{Context, EntryPoint, is_variable};
use crate::report::Report;
use crate::structure::ids::Uses;

pub fn check(cx: &Context<'_>, uses: &Uses, report: &mut Report<'_>) {
    annotations::check(cx, report);
    modes::check(cx, report);
    entry_points::check(cx, report);
    used_variables::check(cx, uses, report);
    resources::check(cx, uses, report);
    block_layout::check(cx, report);
    built_ins::check(cx, uses, report);
    if cx.vulkan {
        cx.entry_points.iter().for_each(|entry| locations::check(cx, entry, report));
    }
}

/// The variables in an entry point's interface, with their storage classes.
fn variables<'m>(cx: &Context<'m>, entry: &EntryPoint<'m>) -> impl Iterator<Item = (Inst<'m>, StorageClass)> + use<'m> {
    let module = cx.module;
    entry
        .interface()
        .filter_map(move |id| module.def(id))
        .filter(|def| is_variable(def.op()))
        .map(|def| (def, def.value(0)))
}

/// The global variables, with their storage classes.
fn globals<'m>(cx: &Context<'m>) -> impl Iterator<Item = (Inst<'m>, StorageClass)> + use<'m> {
    cx.module.globals().filter(|inst| is_variable(inst.op())).map(|inst| (inst, inst.value(0)))
}
