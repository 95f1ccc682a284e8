//! Subgroup and workgroup instructions.

use spirkit_spirv::{Class, GroupOperation, Op, Version};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

const BALLOT: Pattern = UINT.vector(4);

#[rustfmt::skip]
fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::GroupNonUniformElect => signature!(Is(BOOL);),
        Op::GroupNonUniformAll | Op::GroupNonUniformAny | Op::GroupAll | Op::GroupAny =>
            signature!(Is(BOOL); Any, Is(BOOL)),
        Op::GroupNonUniformAllEqual => signature!(Is(BOOL); Any, Is(ANY_SCALARS)),
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformBroadcastFirst
        | Op::GroupNonUniformShuffle | Op::GroupNonUniformShuffleXor
        | Op::GroupNonUniformShuffleUp | Op::GroupNonUniformShuffleDown
        | Op::GroupNonUniformQuadBroadcast | Op::GroupNonUniformQuadSwap =>
            signature!(Is(ANY_SCALARS); Any, Same, Is(UINT)),
        Op::GroupNonUniformRotateKHR => signature!(Is(ANY_SCALARS); Any, Same, Is(UINT), Constant(UINT)),
        Op::GroupNonUniformBallot => signature!(Is(BALLOT); Any, Is(BOOL)),
        Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract =>
            signature!(Is(BOOL); Any, Is(BALLOT), Is(UINT)),
        Op::GroupNonUniformBallotBitCount => signature!(Is(UINT); Any, Any, Is(BALLOT)),
        Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB => signature!(Is(UINT); Any, Is(BALLOT)),
        Op::GroupNonUniformIAdd | Op::GroupNonUniformIMul | Op::GroupNonUniformSMin | Op::GroupNonUniformSMax
        | Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformBitwiseXor
        | Op::GroupIAdd | Op::GroupUMin | Op::GroupSMin | Op::GroupUMax | Op::GroupSMax =>
            signature!(Is(INTS); Any, Any, Same),
        Op::GroupNonUniformUMin | Op::GroupNonUniformUMax => signature!(Is(UINTS); Any, Any, Same),
        Op::GroupNonUniformFAdd | Op::GroupNonUniformFMul | Op::GroupNonUniformFMin | Op::GroupNonUniformFMax
        | Op::GroupFAdd | Op::GroupFMin | Op::GroupFMax => signature!(Is(FLOATS); Any, Any, Same),
        Op::GroupNonUniformLogicalAnd | Op::GroupNonUniformLogicalOr | Op::GroupNonUniformLogicalXor =>
            signature!(Is(BOOLS); Any, Any, Same),
        Op::GroupBroadcast => signature!(Is(ANY_SCALARS); Any, Same),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    let has_scope =
        (Op::GroupNonUniformElect..=Op::GroupNonUniformQuadSwap).contains(&op) && op.class() == Class::NonUniform;
    (has_scope || op == Op::GroupNonUniformRotateKHR).then_some(non_uniform)
}

fn non_uniform(s: &Site<'_>) -> Check {
    s.execution_scope(0)?;
    match s.op {
        Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast if s.cx.version < Version::V1_5 => {
            s.demand(2, is_constant(s.op_of(2)), "be a constant before SPIR-V 1.5")
        }
        Op::GroupNonUniformQuadSwap => s.is_constant(2),
        Op::GroupNonUniformRotateKHR => {
            s.demand(3, s.int_value(3).is_none_or(u64::is_power_of_two), "be a power of two")
        }
        Op::GroupNonUniformBallotBitCount => {
            let operation: GroupOperation = s.value(1);
            ensure!(!s.cx.vulkan || operation <= GroupOperation::ExclusiveScan,
                "in Vulkan, a ballot's bits cannot be counted with {operation}";
                vuid("OpGroupNonUniformBallotBitCount-04685"));
            Ok(())
        }
        op if (Op::GroupNonUniformIAdd..=Op::GroupNonUniformLogicalXor).contains(&op) => reduction(s),
        _ => Ok(()),
    }
}

fn reduction(s: &Site<'_>) -> Check {
    let operation: GroupOperation = s.value(1);
    let is_partitioned = operation > GroupOperation::ClusteredReduce;
    if s.count() < 4 {
        ensure!(
            operation < GroupOperation::ClusteredReduce,
            "{operation} needs a {} operand",
            if is_partitioned { "ballot" } else { "ClusterSize" }
        );
        return Ok(());
    }
    if is_partitioned { s.is(3, INT.vector(4)) } else { s.is(3, UINT).and_then(|()| s.is_constant(3)) }
}
