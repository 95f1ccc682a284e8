//! Ray queries, as methods of `RayQuery`.

use spirkit_ir::{Edit, Editor, Effect, Inst, Member, Op, Pure, Scalar, ScalarKind, Shader, Type, TypeId};
use spirkit_spirv::Op as Opcode;

use crate::emit::method;
use crate::passes::rays;
use crate::refusal::{Result, refuse};

/// The first Shader Model that has them.
pub const MODEL: u8 = 65;

/// HLSL's own struct for a ray.
pub const RAY: &str = "RayDesc";
/// What it is called until it is printed, to tell it from a struct of the module's.
const RAY_IN_IR: &str = "RayDesc (built in)";

pub fn ray_type(shader: &Shader) -> Option<TypeId> {
    shader.types.handles().find(|&ty| shader.struct_name(ty) == Some(RAY_IN_IR))
}

pub fn lower(editor: &mut Editor, inst: &Inst, opcode: Opcode) -> Result<Edit> {
    let (args, ty) = (&inst.args[..], inst.results.first().map(|&result| editor.ty(result)));
    let action = match opcode {
        Opcode::RayQueryInitializeKHR => {
            let members = args[4..].iter().map(|&arg| Member { name: None, ty: editor.ty(arg) }).collect();
            let ty = editor.shader.types.intern(Type::Struct { name: Some(RAY_IN_IR.into()), members });
            let ray = editor.construct(ty, &args[4..]);
            editor.function.values[ray].name = Some("ray".into());
            let [flags, mask] = [args[2], args[3]].map(|arg| editor.with_kind(arg, ScalarKind::Unsigned));
            editor.effect(method("TraceRayInline", Effect::Writes), &[args[0], args[1], flags, mask, ray]);
            return Ok(Edit::Remove);
        }
        Opcode::RayQueryProceedKHR => "Proceed",
        Opcode::RayQueryTerminateKHR => "Abort",
        Opcode::RayQueryConfirmIntersectionKHR => "CommitNonOpaqueTriangleHit",
        Opcode::RayQueryGenerateIntersectionKHR => "CommitProceduralPrimitiveHit",
        Opcode::RayQueryGetIntersectionCandidateAABBOpaqueKHR => {
            let bool = editor.shader.numeric(Scalar::BOOL, 1);
            let is_clear = editor.emit(method("CandidateProceduralPrimitiveNonOpaque", Effect::Reads), bool, args);
            return Ok(Edit::Replace(editor.emit(Op::Pure(Pure::LogicalNot), bool, &[is_clear])));
        }
        _ => {
            let Some(name) = getter(opcode, rays::is_of_committed(editor, inst)) else {
                return refuse(format!("the instruction {}", opcode.name()), inst.origin);
            };
            return Ok(Edit::Replace(rays::get(editor, inst, name)));
        }
    };
    Ok(Edit::done(editor.perform(method(action, Effect::Writes), ty, args)))
}

fn getter(opcode: Opcode, is_committed: bool) -> Option<String> {
    let property = match opcode {
        Opcode::RayQueryGetRayTMinKHR => return Some("RayTMin".into()),
        Opcode::RayQueryGetRayFlagsKHR => return Some("RayFlags".into()),
        Opcode::RayQueryGetWorldRayOriginKHR => return Some("WorldRayOrigin".into()),
        Opcode::RayQueryGetWorldRayDirectionKHR => return Some("WorldRayDirection".into()),
        Opcode::RayQueryGetIntersectionTypeKHR if is_committed => "Status",
        Opcode::RayQueryGetIntersectionTypeKHR => "Type",
        Opcode::RayQueryGetIntersectionTKHR if is_committed => "RayT",
        Opcode::RayQueryGetIntersectionTKHR => "TriangleRayT",
        Opcode::RayQueryGetIntersectionInstanceCustomIndexKHR => "InstanceID",
        Opcode::RayQueryGetIntersectionInstanceIdKHR => "InstanceIndex",
        Opcode::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => {
            "InstanceContributionToHitGroupIndex"
        }
        Opcode::RayQueryGetIntersectionGeometryIndexKHR => "GeometryIndex",
        Opcode::RayQueryGetIntersectionPrimitiveIndexKHR => "PrimitiveIndex",
        Opcode::RayQueryGetIntersectionBarycentricsKHR => "TriangleBarycentrics",
        Opcode::RayQueryGetIntersectionFrontFaceKHR => "TriangleFrontFace",
        Opcode::RayQueryGetIntersectionObjectRayOriginKHR => "ObjectRayOrigin",
        Opcode::RayQueryGetIntersectionObjectRayDirectionKHR => "ObjectRayDirection",
        Opcode::RayQueryGetIntersectionObjectToWorldKHR => "ObjectToWorld4x3",
        Opcode::RayQueryGetIntersectionWorldToObjectKHR => "WorldToObject4x3",
        _ => return None,
    };
    Some(format!("{}{property}", if is_committed { "Committed" } else { "Candidate" }))
}
