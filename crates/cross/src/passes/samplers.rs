//! Takes samplers apart from their textures, or joins them, for a target that has only one of the two forms.

use rustc_hash::FxHashMap;
use spirkit_ir::transform::dead_code;
use spirkit_ir::{Edit, Editor, Global, GlobalId, Inst, Op, Shader, Type, Value};
use spirkit_spirv::Dim;

use super::globals::set_resource_type;
use super::images::{handles, is_on_image, is_sampled};
use super::slots::{Provenance, Provenances};
use crate::emit::Emit;
use crate::refusal::{Result, refuse};

/// A copy of a resource, of another type.
fn add_like(shader: &mut Shader, global: GlobalId, name: Option<String>, ty: Type) -> GlobalId {
    let copy = shader.globals.push(Global { name, ..shader.globals[global].clone() });
    set_resource_type(shader, copy, ty);
    copy
}

/// Makes a texture and a sampler, on the same binding, of each combined resource.
pub fn split(shader: &mut Shader) {
    let (mut halves, mut order) = (FxHashMap::default(), Vec::new());
    for global in shader.globals.handles() {
        let Type::SampledImage(image) = shader.types[shader.resource_type(global)] else {
            order.push(global);
            continue;
        };
        let name = super::slots::name(&shader.globals[global]);
        let texture = add_like(shader, global, name.clone(), Type::Image(image));
        order.push(texture);
        let mut sampler = None;
        if image.dim != Dim::Buffer {
            sampler = Some(add_like(shader, global, name.map(|name| format!("{name}_sampler")), Type::Sampler));
        }
        order.extend(sampler);
        halves.insert(global, (texture, sampler));
    }
    if halves.is_empty() {
        return;
    }
    shader.rewrite_where(is_on_image, |editor, id, inst| {
        let Op::Image(op) = &inst.op else { return Edit::Keep };
        let (combined, other) = handles(editor.function, inst.args[0]);
        let global = editor.function.as_global(editor.function.root(combined));
        let Some(&(texture, own)) = global.and_then(|global| halves.get(&global)) else { return Edit::Keep };
        let mut handle = editor.same_element(combined, texture);
        if let (true, Some(own)) = (is_sampled(op.kind), own) {
            let sampler = other.unwrap_or_else(|| editor.same_element(combined, own));
            handle = editor.emit(Op::CombineSampler, editor.ty(inst.args[0]), &[handle, sampler]);
        }
        editor.function.insts[id].args[0] = handle;
        Edit::Keep
    });
    dead_code::run(shader);
    shader.note_used_globals();
    // A combined resource that is still used is one that is chosen at run time, which a later pass refuses.
    order.extend(halves.into_keys().filter(|&global| shader.globals[global].used));
    shader.retain_globals(&order);
}

/// A sampler, and its index if it is one of an array.
type Element = (GlobalId, Option<u32>);

fn element(editor: &Editor, sampler: Value) -> Result<Option<Element>> {
    let index = editor.function.source(sampler).and_then(|descriptor| descriptor.args.get(1));
    let index = match index.map(|&index| editor.bits(index)) {
        Some(None) => return refuse("a sampler that is chosen from an array in this way", editor.origin),
        index => index.flatten().map(|index| index as u32),
    };
    Ok(editor.function.as_global(editor.function.root(sampler)).map(|global| (global, index)))
}

/// Makes a combined resource of each texture and each sampler that it is read through.
///
/// What it replaces is left unused, and [`Provenance::Replaced`].
pub fn combine(shader: &mut Shader, provenances: &mut Provenances) -> Result {
    let mut pairs: FxHashMap<GlobalId, Vec<(Option<Element>, GlobalId)>> = FxHashMap::default();
    let mut pair = |shader: &mut Shader, texture: GlobalId, sampler: Option<Element>| {
        let (Type::Image(image) | Type::SampledImage(image)) = shader.types[shader.resource_type(texture)] else {
            return None;
        };
        let is_combined = matches!(shader.types[shader.resource_type(texture)], Type::SampledImage(_));
        if image.storage || is_combined && sampler.is_none() {
            return None;
        }
        let known = pairs.entry(texture).or_default();
        if let Some(&(_, combined)) = known.iter().find(|it| sampler.is_none() || it.0 == sampler) {
            return Some(combined);
        }
        let mut name = shader.globals[texture].name.clone();
        if let (Some(name), Some((sampler, index)), true) = (&mut name, sampler, is_combined || !known.is_empty()) {
            *name += &format!("_{}", shader.globals[sampler].name.as_deref().unwrap_or("sampler"));
            name.extend(index.map(|index| format!("_{index}")));
        }
        let combined = add_like(shader, texture, name, Type::SampledImage(image));
        known.push((sampler, combined));
        if !is_combined {
            provenances.insert(texture, Provenance::Replaced);
        }
        if let Some((sampler, index)) = sampler
            && let Some(binding) = shader.globals[sampler].binding
        {
            provenances.insert(combined, Provenance::Paired(binding, index.unwrap_or(0)));
        }
        Some(combined)
    };
    // Those that need a sampler go first, so that a fetch or a query can share any of their pairs.
    for needs_sampler in [true, false] {
        let mut visit = |editor: &mut Editor, id, inst: &Inst| {
            if !matches!(&inst.op, Op::Image(op) if is_sampled(op.kind) == needs_sampler) {
                return Ok(Edit::Keep);
            }
            let (texture, sampler) = handles(editor.function, inst.args[0]);
            let Some(root) = editor.function.as_global(editor.function.root(texture)) else { return Ok(Edit::Keep) };
            let sampler = sampler.filter(|_| needs_sampler).map_or(Ok(None), |sampler| element(editor, sampler))?;
            if let Some(combined) = pair(editor.shader, root, sampler) {
                let mut handle = editor.same_element(texture, combined);
                if !needs_sampler {
                    handle = editor.emit(Op::ImageOf, editor.ty(inst.args[0]), &[handle]);
                }
                editor.function.insts[id].args[0] = handle;
            }
            Ok(Edit::Keep)
        };
        shader.try_edit_each(|editor| editor.try_rewrite_where(is_on_image, &mut visit))?;
    }
    for global in shader.globals.handles() {
        pair(shader, global, None);
    }
    for global in shader.globals.handles().filter(|&it| shader.types[shader.resource_type(it)] == Type::Sampler) {
        provenances.insert(global, Provenance::Replaced);
    }
    dead_code::run(shader);
    Ok(())
}
