//! Ray-tracing pipelines, ray queries and hit objects.

use spirkit_spirv::{Op, StorageClass as Class};

use super::signature::Rule::{self, *};
use super::signature::{Signature, signature};
use super::{Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic =
    Topic { signature: |op| pipeline(op).or(query(op)).or(hit_object_nv(op)).or(hit_object_ext(op)), rules };

const WORD: Rule = Is(I32);
const UNSIGNED: Rule = Is(U32);
const REAL: Rule = Is(F32);
const POINT: Rule = Is(F32.vector(3));
const TRANSFORM: Rule = Is(F32.matrix(4, 3));
const SCENE: Rule = Type(Op::TypeAccelerationStructureKHR);
const PAYLOAD: Rule = Variable(&[Class::RayPayloadKHR, Class::IncomingRayPayloadKHR]);
const QUERY: Rule = Object(Op::TypeRayQueryKHR);
const TRACERS: Stages = Stages::TRACERS;

#[rustfmt::skip]
fn pipeline(op: Op) -> Option<Signature> {
    const CALLABLE_DATA: Rule = Variable(&[Class::CallableDataKHR, Class::IncomingCallableDataKHR]);
    Some(match op {
        Op::TraceRayKHR =>
            signature!(Any; SCENE, WORD, WORD, WORD, WORD, WORD, POINT, REAL, POINT, REAL, PAYLOAD; in TRACERS),
        Op::ReportIntersectionKHR => signature!(Is(BOOL); REAL, UNSIGNED; in Stages::INTERSECTION),
        Op::ExecuteCallableKHR => signature!(Any; UNSIGNED, CALLABLE_DATA; in TRACERS.or(Stages::CALLABLE)),
        Op::IgnoreIntersectionKHR | Op::TerminateRayKHR => signature!(Any;; in Stages::ANY_HIT),
        _ => return None,
    })
}

#[rustfmt::skip]
fn query(op: Op) -> Option<Signature> {
    let result = match op {
        Op::RayQueryInitializeKHR => return Some(signature!(Any; QUERY, SCENE, WORD, WORD, POINT, REAL, POINT, REAL)),
        Op::RayQueryGenerateIntersectionKHR => return Some(signature!(Any; QUERY, REAL)),
        Op::RayQueryTerminateKHR | Op::RayQueryConfirmIntersectionKHR => Any,
        Op::RayQueryProceedKHR | Op::RayQueryGetIntersectionFrontFaceKHR
        | Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR
        | Op::RayQueryIsSphereHitNV | Op::RayQueryIsLSSHitNV => Is(BOOL),
        Op::RayQueryGetIntersectionTKHR | Op::RayQueryGetRayTMinKHR
        | Op::RayQueryGetIntersectionSphereRadiusNV | Op::RayQueryGetIntersectionLSSHitValueNV => REAL,
        Op::RayQueryGetIntersectionTypeKHR | Op::RayQueryGetRayFlagsKHR | Op::RayQueryGetIntersectionClusterIdNV
        | Op::RayQueryGetIntersectionInstanceCustomIndexKHR | Op::RayQueryGetIntersectionInstanceIdKHR
        | Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | Op::RayQueryGetIntersectionGeometryIndexKHR | Op::RayQueryGetIntersectionPrimitiveIndexKHR => WORD,
        Op::RayQueryGetIntersectionObjectRayDirectionKHR | Op::RayQueryGetIntersectionObjectRayOriginKHR
        | Op::RayQueryGetWorldRayDirectionKHR | Op::RayQueryGetWorldRayOriginKHR
        | Op::RayQueryGetIntersectionSpherePositionNV => POINT,
        Op::RayQueryGetIntersectionBarycentricsKHR => Is(F32.vector(2)),
        Op::RayQueryGetIntersectionObjectToWorldKHR | Op::RayQueryGetIntersectionWorldToObjectKHR => TRANSFORM,
        Op::RayQueryGetIntersectionLSSPositionsNV => Is(F32.vector(3).array(2)),
        Op::RayQueryGetIntersectionTriangleVertexPositionsKHR => Is(F32.vector(3).array(3)),
        Op::RayQueryGetIntersectionLSSRadiiNV => Is(F32.array(2)),
        _ => return None,
    };
    Some(Signature { result, ..signature!(Any; QUERY, Constant(I32)) })
}

#[rustfmt::skip]
fn hit_object_nv(op: Op) -> Option<Signature> {
    const HIT: Rule = Object(Op::TypeHitObjectNV);
    const ATTRIBUTES: Rule = Variable(&[Class::HitObjectAttributeNV]);
    let result = match op {
        Op::HitObjectIsEmptyNV | Op::HitObjectIsHitNV | Op::HitObjectIsMissNV
        | Op::HitObjectIsSphereHitNV | Op::HitObjectIsLSSHitNV => Is(BOOL),
        Op::HitObjectGetHitKindNV | Op::HitObjectGetPrimitiveIndexNV | Op::HitObjectGetGeometryIndexNV
        | Op::HitObjectGetInstanceIdNV | Op::HitObjectGetInstanceCustomIndexNV | Op::HitObjectGetClusterIdNV
        | Op::HitObjectGetShaderBindingTableRecordIndexNV => WORD,
        Op::HitObjectGetCurrentTimeNV | Op::HitObjectGetRayTMaxNV | Op::HitObjectGetRayTMinNV
        | Op::HitObjectGetSphereRadiusNV => REAL,
        Op::HitObjectGetObjectRayOriginNV | Op::HitObjectGetObjectRayDirectionNV | Op::HitObjectGetWorldRayOriginNV
        | Op::HitObjectGetWorldRayDirectionNV | Op::HitObjectGetSpherePositionNV => POINT,
        Op::HitObjectGetObjectToWorldNV | Op::HitObjectGetWorldToObjectNV => TRANSFORM,
        Op::HitObjectGetShaderRecordBufferHandleNV => Is(I32.vector(2)),
        Op::HitObjectGetLSSPositionsNV => Is(F32.vector(3).array(2)),
        Op::HitObjectGetLSSRadiiNV => Is(F32.array(2)),
        Op::HitObjectRecordEmptyNV => Any,
        _ => return Some(match op {
            Op::HitObjectGetAttributesNV => signature!(Any; HIT, ATTRIBUTES; in TRACERS),
            Op::HitObjectExecuteShaderNV => signature!(Any; HIT, PAYLOAD; in TRACERS),
            Op::HitObjectRecordMissNV => signature!(Any; HIT, UNSIGNED, POINT, REAL, POINT, REAL; in TRACERS),
            Op::HitObjectRecordHitNV => signature!(Any;
                HIT, SCENE, WORD, WORD, WORD, UNSIGNED, UNSIGNED, UNSIGNED, POINT, REAL, POINT, REAL, ATTRIBUTES;
                in TRACERS),
            Op::HitObjectRecordHitWithIndexNV => signature!(Any;
                HIT, SCENE, WORD, WORD, WORD, UNSIGNED, UNSIGNED, POINT, REAL, POINT, REAL, ATTRIBUTES; in TRACERS),
            Op::HitObjectTraceRayNV => signature!(Any;
                HIT, SCENE, WORD, WORD, UNSIGNED, UNSIGNED, UNSIGNED, POINT, REAL, POINT, REAL, PAYLOAD; in TRACERS),
            Op::HitObjectTraceRayMotionNV => signature!(Any;
                HIT, SCENE, WORD, WORD, UNSIGNED, UNSIGNED, UNSIGNED, POINT, REAL, POINT, REAL, REAL, PAYLOAD;
                in TRACERS),
            Op::ReorderThreadWithHitObjectNV => signature!(Any; HIT, WORD, WORD; in Stages::RAY_GENERATION),
            Op::ReorderThreadWithHintNV => signature!(Any; WORD, WORD; in Stages::RAY_GENERATION),
            _ => return None,
        }),
    };
    Some(Signature { result, ..signature!(Any; HIT; in TRACERS) })
}

#[rustfmt::skip]
fn hit_object_ext(op: Op) -> Option<Signature> {
    const HIT: Rule = Object(Op::TypeHitObjectEXT);
    const ATTRIBUTES: Rule = Variable(&[Class::HitObjectAttributeEXT]);
    const FIRST: Stages = Stages::RAY_GENERATION;
    let result = match op {
        Op::HitObjectIsEmptyEXT | Op::HitObjectIsHitEXT | Op::HitObjectIsMissEXT => Is(BOOL),
        Op::HitObjectGetHitKindEXT | Op::HitObjectGetPrimitiveIndexEXT | Op::HitObjectGetGeometryIndexEXT
        | Op::HitObjectGetInstanceIdEXT | Op::HitObjectGetInstanceCustomIndexEXT | Op::HitObjectGetRayFlagsEXT
        | Op::HitObjectGetShaderBindingTableRecordIndexEXT => WORD,
        Op::HitObjectGetCurrentTimeEXT | Op::HitObjectGetRayTMaxEXT | Op::HitObjectGetRayTMinEXT => REAL,
        Op::HitObjectGetObjectRayOriginEXT | Op::HitObjectGetObjectRayDirectionEXT
        | Op::HitObjectGetWorldRayOriginEXT | Op::HitObjectGetWorldRayDirectionEXT => POINT,
        Op::HitObjectGetObjectToWorldEXT | Op::HitObjectGetWorldToObjectEXT => TRANSFORM,
        Op::HitObjectGetShaderRecordBufferHandleEXT => Is(I32.vector(2)),
        Op::HitObjectGetIntersectionTriangleVertexPositionsEXT => Is(F32.vector(3).array(3)),
        Op::HitObjectRecordEmptyEXT => Any,
        _ => return Some(match op {
            Op::HitObjectGetAttributesEXT => signature!(Any; HIT, ATTRIBUTES; in TRACERS),
            Op::HitObjectExecuteShaderEXT => signature!(Any; HIT, PAYLOAD; in TRACERS),
            Op::HitObjectSetShaderBindingTableRecordIndexEXT => signature!(Any; HIT, WORD; in TRACERS),
            Op::HitObjectRecordFromQueryEXT => signature!(Any; HIT, QUERY, WORD, ATTRIBUTES; in TRACERS),
            Op::HitObjectRecordMissEXT | Op::HitObjectRecordMissMotionEXT =>
                signature!(Any; HIT, WORD, WORD, POINT, REAL, POINT, REAL, REAL; in TRACERS),
            Op::HitObjectTraceRayEXT => signature!(Any;
                HIT, SCENE, WORD, WORD, WORD, WORD, WORD, POINT, REAL, POINT, REAL, PAYLOAD; in TRACERS),
            Op::HitObjectTraceRayMotionEXT => signature!(Any;
                HIT, SCENE, WORD, WORD, WORD, WORD, WORD, POINT, REAL, POINT, REAL, REAL, PAYLOAD; in TRACERS),
            Op::HitObjectTraceReorderExecuteEXT => signature!(Any;
                HIT, SCENE, WORD, WORD, WORD, WORD, WORD, POINT, REAL, POINT, REAL, PAYLOAD, WORD, WORD; in FIRST),
            Op::HitObjectTraceMotionReorderExecuteEXT => signature!(Any;
                HIT, SCENE, WORD, WORD, WORD, WORD, WORD, POINT, REAL, POINT, REAL, REAL, PAYLOAD, WORD, WORD;
                in FIRST),
            Op::HitObjectReorderExecuteShaderEXT => signature!(Any; HIT, PAYLOAD, WORD, WORD; in FIRST),
            Op::ReorderThreadWithHitObjectEXT => signature!(Any; HIT, WORD, WORD; in FIRST),
            Op::ReorderThreadWithHintEXT => signature!(Any; WORD, WORD; in FIRST),
            _ => return None,
        }),
    };
    Some(Signature { result, ..signature!(Any; HIT; in TRACERS) })
}

fn rules(op: Op) -> Option<super::Rules> {
    matches!(op, Op::ReorderThreadWithHitObjectNV | Op::ReorderThreadWithHitObjectEXT).then_some(hint_with_bits)
}

fn hint_with_bits(s: &Site<'_>) -> Check {
    ensure!(s.count() != 2, "{} takes Hint and Bits together, or neither", s.op);
    Ok(())
}
