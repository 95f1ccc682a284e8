//! Metal's built-ins.

use spirkit_ir::{Shader, Space};
use spirkit_spirv::{BuiltIn, ExecutionModel};

use crate::emit::Emit;
use crate::passes::varyings::{ensure_position, pack_distances, replace_built_in};

pub fn attribute(built_in: BuiltIn) -> Option<&'static str> {
    Some(match built_in {
        BuiltIn::GlobalInvocationId => "thread_position_in_grid",
        BuiltIn::LocalInvocationId => "thread_position_in_threadgroup",
        BuiltIn::LocalInvocationIndex => "thread_index_in_threadgroup",
        BuiltIn::WorkgroupId => "threadgroup_position_in_grid",
        BuiltIn::NumWorkgroups => "threadgroups_per_grid",
        BuiltIn::SubgroupSize => "threads_per_simdgroup",
        BuiltIn::SubgroupLocalInvocationId => "thread_index_in_simdgroup",
        BuiltIn::SubgroupId => "simdgroup_index_in_threadgroup",
        BuiltIn::NumSubgroups => "simdgroups_per_threadgroup",
        BuiltIn::VertexIndex => "vertex_id",
        BuiltIn::InstanceIndex => "instance_id",
        BuiltIn::BaseVertex => "base_vertex",
        BuiltIn::BaseInstance => "base_instance",
        BuiltIn::ViewIndex => "amplification_id",
        BuiltIn::Position | BuiltIn::FragCoord => "position",
        BuiltIn::PointSize => "point_size",
        BuiltIn::PointCoord => "point_coord",
        BuiltIn::ClipDistance => "clip_distance",
        BuiltIn::Layer => "render_target_array_index",
        BuiltIn::ViewportIndex => "viewport_array_index",
        BuiltIn::PrimitiveId => "primitive_id",
        BuiltIn::FrontFacing => "front_facing",
        BuiltIn::SampleId => "sample_id",
        BuiltIn::SampleMask => "sample_mask",
        BuiltIn::FragDepth => "depth",
        BuiltIn::FragStencilRefEXT => "stencil",
        BuiltIn::BaryCoordKHR => "barycentric_coord, center_perspective",
        BuiltIn::BaryCoordNoPerspKHR => "barycentric_coord, center_no_perspective",
        _ => return None,
    })
}

pub fn adapt_built_ins(shader: &mut Shader) {
    if shader.entry.stage == ExecutionModel::Vertex {
        ensure_position(shader);
    }
    // A fragment shader can only get clip distances as varyings of their own.
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    replace_built_in(shader, Space::Input, BuiltIn::ClipDistance, |editor, own| {
        pack_distances(editor, own, (Space::Input, BuiltIn::ClipDistance), 1, &mut inputs);
    });
    // Those that clip are an array of C's, which can be neither passed on nor assigned as a whole.
    replace_built_in(shader, Space::Output, BuiltIn::ClipDistance, |editor, own| {
        let ty = editor.pointee(own);
        let output = editor.built_in(Space::Output, BuiltIn::ClipDistance, ty);
        for at in 0..editor.shader.part_count(ty) {
            let index = editor.uint(at);
            let (from, to) = (editor.access(own, &[index]), editor.access(output, &[index]));
            let distance = editor.load(from);
            editor.store(to, distance);
        }
        pack_distances(editor, own, (Space::Output, BuiltIn::ClipDistance), 1, &mut outputs);
    });
    replace_built_in(shader, Space::Input, BuiltIn::SamplePosition, |editor, own| {
        let sample = editor.load_built_in(BuiltIn::SampleId);
        let position = editor.emit(
            crate::emit::call("get_sample_position", spirkit_ir::Effect::None),
            editor.pointee(own),
            &[sample],
        );
        editor.store(own, position);
    });
}
