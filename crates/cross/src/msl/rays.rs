//! Ray queries, as methods of `intersection_query`.

use spirkit_ir::{Edit, Editor, Effect, Inst, Pure, Scalar, ScalarKind, Value};
use spirkit_spirv::Op as Opcode;

use crate::emit::{Emit, method};
use crate::passes::rays;
use crate::refusal::{Result, refuse};

pub const QUERY: &str = "raytracing::intersection_query<raytracing::instancing, raytracing::triangle_data>";
pub const STRUCTURE: &str = "raytracing::acceleration_structure<raytracing::instancing>";

/// Stands among the shader's extensions if it needs [`DECLARATIONS`].
pub const HEADER: &str = "#include <metal_raytracing>";

/// Turns Vulkan's ray flags into Metal's settings.
pub const DECLARATIONS: &str = "static raytracing::intersection_params ray_settings(uint flags) {
    using namespace raytracing;
    intersection_params settings;
    if (flags & 0x3u) {
        settings.force_opacity(flags & 0x1u ? forced_opacity::opaque : forced_opacity::non_opaque);
    }
    settings.accept_any_intersection((flags & 0x4u) != 0u);
    if (flags & 0x30u) {
        settings.set_triangle_cull_mode(flags & 0x10u ? triangle_cull_mode::back : triangle_cull_mode::front);
    }
    if (flags & 0xc0u) {
        settings.set_opacity_cull_mode(flags & 0x40u ? opacity_cull_mode::opaque : opacity_cull_mode::non_opaque);
    }
    if (flags & 0x300u) {
        settings.set_geometry_cull_mode(flags & 0x100u ? geometry_cull_mode::triangle : geometry_cull_mode::bounding_box);
    }
    return settings;
}";

pub fn gives_enumeration(method: &str) -> bool {
    method.ends_with("_intersection_type")
}

pub fn lower(editor: &mut Editor, inst: &Inst, opcode: Opcode) -> Result<Edit> {
    let (args, ty) = (&inst.args[..], inst.results.first().map(|&result| editor.ty(result)));
    let action = match (opcode, args) {
        (Opcode::RayQueryInitializeKHR, &[query, structure, flags, mask, origin, nearest, direction, farthest]) => {
            let [flags, mask] = [flags, mask].map(|arg| editor.with_kind(arg, ScalarKind::Unsigned));
            let ray = editor.word("raytracing::ray", &[origin, direction, nearest, farthest]);
            let settings = editor.word("ray_settings", &[flags]);
            editor.effect(method("reset", Effect::Writes), &[query, ray, structure, mask, settings]);
            return Ok(Edit::Remove);
        }
        (Opcode::RayQueryProceedKHR, _) => "next",
        (Opcode::RayQueryTerminateKHR, _) => "abort",
        (Opcode::RayQueryConfirmIntersectionKHR, _) => "commit_triangle_intersection",
        (Opcode::RayQueryGenerateIntersectionKHR, _) => "commit_bounding_box_intersection",
        _ => return ask(editor, inst, opcode).map(Edit::Replace),
    };
    Ok(Edit::done(editor.perform(method(action, Effect::Writes), ty, args)))
}

fn ask(editor: &mut Editor, inst: &Inst, opcode: Opcode) -> Result<Value> {
    let is_committed = rays::is_of_committed(editor, inst);
    let side = if is_committed { "committed" } else { "candidate" };
    let name = match opcode {
        Opcode::RayQueryGetIntersectionTypeKHR => {
            // Metal counts none, triangle, box. Vulkan has no "none" for a candidate.
            let word = editor.shader.numeric(Scalar::U32, 1);
            let number =
                editor.emit(method(format!("get_{side}_intersection_type"), Effect::Reads), word, &inst.args[..1]);
            let number = if is_committed { number } else { editor.apply_to(Pure::ISub, number, 1) };
            return Ok(editor.bitcast(number, editor.ty(inst.results[0])));
        }
        Opcode::RayQueryGetIntersectionCandidateAABBOpaqueKHR => {
            let is_clear = rays::get(editor, inst, "is_candidate_non_opaque_bounding_box".into());
            return Ok(editor.apply(Pure::LogicalNot, &[is_clear]));
        }
        Opcode::RayQueryGetRayTMinKHR => "get_ray_min_distance".into(),
        Opcode::RayQueryGetWorldRayOriginKHR => "get_world_space_ray_origin".into(),
        Opcode::RayQueryGetWorldRayDirectionKHR => "get_world_space_ray_direction".into(),
        Opcode::RayQueryGetIntersectionTKHR if is_committed => "get_committed_distance".into(),
        Opcode::RayQueryGetIntersectionTKHR => "get_candidate_triangle_distance".into(),
        Opcode::RayQueryGetIntersectionInstanceCustomIndexKHR => format!("get_{side}_user_instance_id"),
        Opcode::RayQueryGetIntersectionInstanceIdKHR => format!("get_{side}_instance_id"),
        Opcode::RayQueryGetIntersectionGeometryIndexKHR => format!("get_{side}_geometry_id"),
        Opcode::RayQueryGetIntersectionPrimitiveIndexKHR => format!("get_{side}_primitive_id"),
        Opcode::RayQueryGetIntersectionBarycentricsKHR => format!("get_{side}_triangle_barycentric_coord"),
        Opcode::RayQueryGetIntersectionFrontFaceKHR => format!("is_{side}_triangle_front_facing"),
        Opcode::RayQueryGetIntersectionObjectRayOriginKHR => format!("get_{side}_ray_origin"),
        Opcode::RayQueryGetIntersectionObjectRayDirectionKHR => format!("get_{side}_ray_direction"),
        Opcode::RayQueryGetIntersectionObjectToWorldKHR => format!("get_{side}_object_to_world_transform"),
        Opcode::RayQueryGetIntersectionWorldToObjectKHR => format!("get_{side}_world_to_object_transform"),
        _ => return refuse(format!("the instruction {}", opcode.name()), inst.origin),
    };
    Ok(rays::get(editor, inst, name))
}
