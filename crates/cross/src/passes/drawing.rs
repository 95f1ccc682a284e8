//! What differs between the APIs in drawing: clip space, the bases of a draw, points, subpasses and discarding.

use spirkit_ir::{
    Binding, Edit, Editor, Global, GlobalId, GraphicsOp, ImageOp, ImageOpKind, ImageOperand, ImageType, Inst, Member,
    Op, Pure, Scalar, ScalarKind, Shader, Space, Terminator, Type, TypeId, Value,
};
use spirkit_spirv::{self as spirv, BuiltIn, Dim, ExecutionMode, ExecutionModel};

use super::globals::{retype, set_resource_type};
use super::linking::Program;
use super::slots::{Provenance, Provenances};
use super::varyings::{connect, find_built_in, replace_built_in};
use crate::emit::{Emit, variable};
use crate::refusal::{Result, Warnings, refuse};
use crate::{Options, ResourceKind};

/// Moves the position from Vulkan's clip space as the options ask.
pub fn adjust_position(shader: &mut Shader, options: &Options, program: &Program) -> Result {
    let Some(position) = find_built_in(shader, Space::Output, BuiltIn::Position) else { return Ok(()) };
    if !(options.flip_y || options.symmetric_depth) || !program.places_vertices(shader.entry.stage) {
        return Ok(());
    }
    let adjust = |editor: &mut Editor| {
        let component = |editor: &mut Editor, at| {
            let (whole, index) = (editor.global(position), editor.uint(at));
            editor.access(whole, &[index])
        };
        if options.flip_y {
            let y = component(editor, 1);
            let old = editor.load(y);
            let new = editor.apply(Pure::FNegate, &[old]);
            editor.store(y, new);
        }
        if options.symmetric_depth {
            let (z, w) = (component(editor, 2), component(editor, 3));
            let (old, two) = (editor.load(z), editor.float(editor.pointee(z), 2.0));
            let (doubled, w) = (editor.apply(Pure::FMul, &[two, old]), editor.load(w));
            let new = editor.apply(Pure::FSub, &[doubled, w]);
            editor.store(z, new);
        }
    };
    match shader.entry.stage {
        ExecutionModel::MeshEXT => return refuse("a mesh shader with another clip space", Default::default()),
        ExecutionModel::Geometry => shader.rewrite(|editor, _, inst| {
            if let Op::Opaque(opaque) = &inst.op
                && matches!(opaque.op, spirv::Op::EmitVertex | spirv::Op::EmitStreamVertex)
            {
                adjust(editor);
            }
            Edit::Keep
        }),
        _ => connect(shader, Space::Output, adjust),
    }
    Ok(())
}

/// What a target knows of a draw's first vertex and instance.
#[derive(Clone, Copy)]
pub struct Bases {
    /// Whether it has them as built-ins.
    pub are_built_in: bool,
    /// The indices that it counts from zero, where Vulkan counts from the base.
    pub relative: &'static [BuiltIn],
}

/// Supplies the bases that the target lacks: from a new uniform buffer if `from_host`, and otherwise as zeros.
pub fn supply_bases(
    shader: &mut Shader,
    target: Bases,
    from_host: bool,
    provenances: &mut Provenances,
    warnings: &mut Warnings,
) {
    let (mut block, mut assumed) = (None, None);
    let mut base = |editor: &mut Editor, built_in: BuiltIn, like: Value| {
        let ty = editor.ty(like);
        let pointer = if target.are_built_in {
            editor.built_in(Space::Input, built_in, ty)
        } else if from_host {
            let block = *block.get_or_insert_with(|| add_bases(editor.shader));
            let (block, member) = (editor.global(block), editor.uint(u32::from(built_in == BuiltIn::BaseInstance)));
            editor.access(block, &[member])
        } else {
            return None;
        };
        let value = editor.load(pointer);
        Some(editor.bitcast(value, ty))
    };
    let loads_input = |editor: &Editor, inst: &Inst| {
        matches!(inst.op, Op::Load(_)) && editor.space(inst.args[0]) == Some(Space::Input)
    };
    shader.rewrite_where(loads_input, |editor, _, inst| {
        let result = inst.results[0];
        match editor.function.as_global(inst.args[0]).and_then(|global| editor.shader.globals[global].built_in) {
            Some(built_in @ (BuiltIn::BaseVertex | BuiltIn::BaseInstance)) if !target.are_built_in => {
                Edit::Replace(base(editor, built_in, result).unwrap_or_else(|| {
                    assumed.get_or_insert(inst.origin);
                    editor.zero(editor.ty(result))
                }))
            }
            Some(index) if target.relative.contains(&index) => {
                let built_in = if index == BuiltIn::VertexIndex { BuiltIn::BaseVertex } else { BuiltIn::BaseInstance };
                let Some(base) = base(editor, built_in, result) else { return Edit::Keep };
                let relative = editor.redo(inst, editor.ty(result), &inst.args);
                Edit::Replace(editor.apply(Pure::IAdd, &[relative, base]))
            }
            _ => Edit::Keep,
        }
    });
    provenances.extend(block.map(|block| (block, Provenance::Added(ResourceKind::DrawBases))));
    if let Some(origin) = assumed {
        warnings
            .add("has no base vertex or instance, so they are taken to be zero; `--draw-bases` passes them", origin);
    }
}

fn add_bases(shader: &mut Shader) -> GlobalId {
    let ty = shader.numeric(Scalar::I32, 1);
    let members = ["base_vertex", "base_instance"].map(|name| Member { name: Some(name.into()), ty }).to_vec();
    let ty = shader.types.intern(Type::Struct { name: Some("DrawBases".into()), members });
    add_uniform(shader, "draw_bases", ty)
}

/// A uniform buffer that the module lacks, as yet without a slot of its own.
pub fn add_uniform(shader: &mut Shader, name: &str, ty: TypeId) -> GlobalId {
    let ty = shader.pointer(Space::Uniform, ty);
    shader.globals.push(Global {
        binding: Some(Binding { set: 0, binding: 0 }),
        ..variable(Some(name.into()), ty, Default::default())
    })
}

/// For a target whose points are one pixel.
pub fn fix_point_size(shader: &mut Shader, warnings: &mut Warnings) {
    if let Some(size) = find_built_in(shader, Space::Output, BuiltIn::PointSize) {
        let sets_other_size = shader.insts().find(|(function, inst)| {
            let is_one =
                |value| function.as_constant(value).and_then(|it| shader.fixed_bits(it)) == Some(1f32.to_bits().into());
            matches!(inst.op, Op::Store(_)) && function.as_global(inst.args[0]) == Some(size) && !is_one(inst.args[1])
        });
        if let Some((_, inst)) = sets_other_size {
            warnings.add("draws every point as one pixel", inst.origin);
        }
    }
    replace_built_in(shader, Space::Output, BuiltIn::PointSize, |_, _| {});
    replace_built_in(shader, Space::Input, BuiltIn::PointCoord, |editor, coordinate| {
        warnings.add("draws every point as one pixel, at its centre", editor.origin);
        let centre = editor.float(editor.pointee(coordinate), 0.5);
        editor.store(coordinate, centre);
    });
}

/// For a target with no subpasses: makes each subpass input a texture, which is read at the fragment's position.
pub fn read_attachments_as_textures(shader: &mut Shader) {
    let mut changed = Vec::new();
    for global in shader.globals.handles() {
        if let Type::Image(image @ ImageType { dim: Dim::SubpassData, .. }) = shader.types[shader.resource_type(global)]
        {
            set_resource_type(shader, global, Type::Image(ImageType { dim: Dim::Dim2D, storage: false, ..image }));
            changed.push(global);
        }
    }
    if changed.is_empty() {
        return;
    }
    retype(shader, changed);
    shader.rewrite(|editor, _, inst| {
        let Op::Image(op @ ImageOp { kind: ImageOpKind::Read, .. }) = &inst.op else { return Edit::Keep };
        let (&Type::Image(image @ ImageType { storage: false, .. }), Some(at)) =
            (editor.type_of(inst.args[0]), op.position(ImageOperand::Coordinate))
        else {
            return Edit::Keep;
        };
        let (floats, mut args) = (editor.shader.numeric(Scalar::F32, 4), inst.args.clone());
        let position = editor.built_in(Space::Input, BuiltIn::FragCoord, floats);
        let position = editor.load(position);
        let position = editor.first(position, 2);
        args[at] = editor.convert(position, Scalar { kind: ScalarKind::Signed, bits: 32 });
        let ty = editor.shader.numeric(image.scalar, 4);
        let texel = editor.emit(Op::Image(ImageOp { kind: ImageOpKind::Fetch, ..op.clone() }), ty, &args);
        let texel = editor.first(texel, editor.lanes(inst.results[0]) as u8);
        Edit::Replace(editor.bitcast(texel, editor.ty(inst.results[0])))
    });
}

/// Whether a fragment shader's invocations take turns in a critical section.
pub fn has_interlock(shader: &Shader) -> bool {
    shader.entry.modes.iter().any(|(mode, _)| {
        (ExecutionMode::PixelInterlockOrderedEXT.0..=ExecutionMode::ShadingRateInterlockUnorderedEXT.0)
            .contains(&mode.0)
    })
}

/// A fine or a coarse `fwidth`, from its two derivatives.
pub fn width(editor: &mut Editor, op: GraphicsOp, value: Value, ty: TypeId) -> Value {
    let axes = if op == GraphicsOp::FwidthFine {
        [GraphicsOp::DPdxFine, GraphicsOp::DPdyFine]
    } else {
        [GraphicsOp::DPdxCoarse, GraphicsOp::DPdyCoarse]
    };
    let magnitudes = axes.map(|axis| {
        let slope = editor.emit(Op::Graphics(axis), ty, &[value]);
        editor.apply(Pure::FAbs, &[slope])
    });
    editor.apply(Pure::FAdd, &magnitudes)
}

/// For a target in which a discarded invocation goes on as a helper: returns after a discard in a loop, which might
/// otherwise never end.
pub fn return_after_discards(editor: &mut Editor) {
    let function = &*editor.function;
    if !function.blocks.values().any(|block| matches!(block.terminator, Terminator::Discard)) {
        return;
    }
    let loops = function.live_insts().filter(|&inst| matches!(function.insts[inst].op, Op::Loop { .. }));
    let mut pending: Vec<_> = loops.flat_map(|inst| function.insts[inst].op.blocks()).collect();
    let mut is_seen = vec![false; function.blocks.len()];
    while let Some(block) = pending.pop() {
        if std::mem::replace(&mut is_seen[block.index()], true) {
            continue;
        }
        pending.extend(
            editor.function.blocks[block].insts.iter().flat_map(|&inst| editor.function.insts[inst].op.blocks()),
        );
        if editor.function.blocks[block].terminator == Terminator::Discard {
            editor.append(block, |editor| editor.effect(Op::Graphics(GraphicsOp::Demote), &[]));
            let result = editor.function.result.map(|ty| editor.zero(ty));
            editor.function.blocks[block].terminator = Terminator::Return(result);
        }
    }
}
