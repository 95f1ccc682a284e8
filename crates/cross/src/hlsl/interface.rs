//! HLSL's built-ins, and the passes that give them Vulkan's meaning.

use rustc_hash::FxHashMap;
use spirkit_ir::{Editor, GlobalId, Op, Pure, Shader, Space, Value};
use spirkit_spirv::BuiltIn;

use crate::ResourceKind;
use crate::emit::Emit;
use crate::passes::drawing::add_uniform;
use crate::passes::globals::redirect;
use crate::passes::slots::{Provenance, Provenances};
use crate::passes::varyings::{find_built_in, pack_distances, replace_built_in};

/// The semantic of a built-in that has one, and the first Shader Model with it.
pub fn semantic(built_in: BuiltIn) -> Option<(&'static str, u8)> {
    Some(match built_in {
        BuiltIn::GlobalInvocationId => ("SV_DispatchThreadID", 50),
        BuiltIn::LocalInvocationId => ("SV_GroupThreadID", 50),
        BuiltIn::LocalInvocationIndex => ("SV_GroupIndex", 50),
        BuiltIn::WorkgroupId => ("SV_GroupID", 50),
        BuiltIn::VertexIndex => ("SV_VertexID", 50),
        BuiltIn::InstanceIndex => ("SV_InstanceID", 50),
        BuiltIn::BaseVertex => ("SV_StartVertexLocation", 68),
        BuiltIn::BaseInstance => ("SV_StartInstanceLocation", 68),
        BuiltIn::Position | BuiltIn::FragCoord => ("SV_Position", 50),
        BuiltIn::ClipDistance => ("SV_ClipDistance", 50),
        BuiltIn::CullDistance => ("SV_CullDistance", 50),
        BuiltIn::Layer => ("SV_RenderTargetArrayIndex", 50),
        BuiltIn::ViewportIndex => ("SV_ViewportArrayIndex", 50),
        BuiltIn::PrimitiveId => ("SV_PrimitiveID", 50),
        BuiltIn::FrontFacing => ("SV_IsFrontFace", 50),
        BuiltIn::SampleId => ("SV_SampleIndex", 50),
        BuiltIn::SampleMask => ("SV_Coverage", 50),
        BuiltIn::FragDepth => ("SV_Depth", 50),
        BuiltIn::FragStencilRefEXT => ("SV_StencilRef", 50),
        BuiltIn::ViewIndex => ("SV_ViewID", 61),
        BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => ("SV_Barycentrics", 61),
        BuiltIn::ShadingRateKHR | BuiltIn::PrimitiveShadingRateKHR => ("SV_ShadingRate", 64),
        _ => return None,
    })
}

/// The function that gives a built-in, and the first Shader Model with it.
pub fn function(built_in: BuiltIn) -> Option<(&'static str, u8)> {
    match built_in {
        BuiltIn::SubgroupSize => Some(("WaveGetLaneCount", 60)),
        BuiltIn::SubgroupLocalInvocationId => Some(("WaveGetLaneIndex", 60)),
        BuiltIn::HelperInvocation => Some(("IsHelperLane", 66)),
        _ => None,
    }
}

/// Has the host pass the dispatch's size in a constant buffer.
pub fn pass_workgroup_count(shader: &mut Shader, provenances: &mut Provenances) {
    let Some(built_in) = find_built_in(shader, Space::Input, BuiltIn::NumWorkgroups) else { return };
    let Some((_, ty)) = shader.pointee_type(shader.globals[built_in].ty) else { return };
    let buffer = add_uniform(shader, "num_workgroups", ty);
    let moves = FxHashMap::from_iter([(built_in, buffer)]);
    shader.edit_each(|editor| redirect(editor, &moves));
    provenances.insert(buffer, Provenance::Added(ResourceKind::WorkgroupCount));
}

pub fn adapt_built_ins(shader: &mut Shader) {
    if find_built_in(shader, Space::Input, BuiltIn::FragCoord).is_some_and(|global| may_read_w(shader, global)) {
        replace_built_in(shader, Space::Input, BuiltIn::FragCoord, invert_w);
    }
    for space in [Space::Input, Space::Output] {
        for built_in in [BuiltIn::ClipDistance, BuiltIn::CullDistance] {
            let mut vectors = Vec::new();
            replace_built_in(shader, space, built_in, |editor, array| {
                pack_distances(editor, array, (space, built_in), 4, &mut vectors)
            });
        }
    }
}

/// Whether the last component of a vector may be read.
fn may_read_w(shader: &Shader, global: GlobalId) -> bool {
    shader.insts().any(|(function, inst)| {
        let is_variable = |value| function.as_global(value) == Some(global);
        let is_loaded = |&value: &Value| {
            function.source(value).is_some_and(|it| matches!(it.op, Op::Load(_)) && is_variable(it.args[0]))
        };
        let bits = |index| function.as_constant(index).and_then(|index| shader.fixed_bits(index));
        match &inst.op {
            Op::Access if is_variable(inst.args[0]) => {
                inst.args.get(1).and_then(|&index| bits(index)).is_none_or(|index| index >= 3)
            }
            _ if !inst.args.iter().any(is_loaded) => false,
            Op::Extract(path) => path[0] == 3,
            Op::Shuffle(components) => components.contains(&Some(3)),
            _ => true,
        }
    }) || shader.functions.iter().any(|(_, function)| {
        let carried = function.live_blocks().into_iter().flat_map(|block| function.blocks[block].terminator.values());
        carried
            .filter_map(|&value| function.source(value))
            .any(|it| it.args.first().is_some_and(|&arg| function.as_global(arg) == Some(global)))
    })
}

/// Direct3D gives a fragment its w, and Vulkan the reciprocal.
fn invert_w(editor: &mut Editor, position: Value) {
    let given = editor.built_in(Space::Input, BuiltIn::FragCoord, editor.pointee(position));
    let given = editor.load(given);
    let (xyz, w) = (editor.first(given, 3), editor.extract(given, 3));
    let one = editor.float(editor.ty(w), 1.0);
    let inverse = editor.apply(Pure::FDiv, &[one, w]);
    let value = editor.join(&[xyz, inverse]);
    editor.store(position, value);
}
