//! Subgroup operations and cooperative matrices.

use spirkit_spirv::{self as spirv, CooperativeMatrixLayout, CooperativeMatrixOperands, GroupOperation, Id, Inst};

use super::body::Body;
use super::opcodes;
use crate::error::{Result, malformed, unsupported};
use crate::{CooperativeOp, MemoryAccess, Op, Scalar, Scan, Scope, SubgroupOp, Type, Value};

/// How a cooperative matrix lies in memory.
struct Tile {
    pointer: Value,
    stride: Value,
    column_major: bool,
    element_stride: u32,
    access: MemoryAccess,
}

impl<'m> Body<'_, 'm> {
    /// Refuses any instruction that is not a subgroup operation.
    pub fn lift_subgroup(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        if let Some(op) = without_scope(inst.op()) {
            return self.plain(inst, Op::Subgroup(op), 0);
        }
        let (op, operands) = self.scoped(inst)?;
        if self.lifter.scope(inst.id(0))? != Scope::Subgroup {
            return Err(unsupported(format_args!("{} over more than a subgroup", inst.op())));
        }
        let args = operands.map(|operand| self.operand(inst, operand)).collect::<Result<Vec<_>>>()?;
        self.declared(inst, Op::Subgroup(op), &args)
    }

    /// An operation whose first operand is a scope, and which of its operands are values.
    fn scoped(&mut self, inst: Inst<'m>) -> Result<(SubgroupOp, std::ops::Range<usize>)> {
        use spirv::Op as S;
        let op = match inst.op() {
            S::GroupNonUniformElect => SubgroupOp::Elect,
            S::GroupNonUniformAll => SubgroupOp::All,
            S::GroupNonUniformAny => SubgroupOp::Any,
            S::GroupNonUniformAllEqual => SubgroupOp::AllEqual,
            S::GroupNonUniformBroadcast => SubgroupOp::Broadcast,
            S::GroupNonUniformBroadcastFirst => SubgroupOp::BroadcastFirst,
            S::GroupNonUniformBallot => SubgroupOp::Ballot,
            S::GroupNonUniformInverseBallot => SubgroupOp::InverseBallot,
            S::GroupNonUniformBallotBitExtract => SubgroupOp::BallotBitExtract,
            S::GroupNonUniformBallotFindLSB => SubgroupOp::BallotFindLsb,
            S::GroupNonUniformBallotFindMSB => SubgroupOp::BallotFindMsb,
            S::GroupNonUniformShuffle => SubgroupOp::Shuffle,
            S::GroupNonUniformShuffleXor => SubgroupOp::ShuffleXor,
            S::GroupNonUniformShuffleUp => SubgroupOp::ShuffleUp,
            S::GroupNonUniformShuffleDown => SubgroupOp::ShuffleDown,
            S::GroupNonUniformQuadBroadcast => SubgroupOp::QuadBroadcast,
            S::GroupNonUniformBallotBitCount => return Ok((SubgroupOp::BallotBitCount(self.scan(inst)?), 2..3)),
            S::GroupNonUniformQuadSwap => match self.lifter.word(inst.id(2))? {
                direction @ 0..=2 => return Ok((SubgroupOp::QuadSwap(direction as u8 + 1), 1..2)),
                direction => return Err(malformed(format_args!("a quad has no direction {direction}"))),
            },
            S::GroupNonUniformRotateKHR => {
                let cluster = inst.ids_from(3).next().map(|size| self.lifter.word(size)).transpose()?;
                return Ok((SubgroupOp::Rotate { cluster }, 1..3));
            }
            op => {
                let reduction = opcodes::reduction(op).ok_or_else(|| unsupported(op))?;
                return Ok(match partitioned_scan(inst.value(1)) {
                    Some(scan) => (SubgroupOp::Partitioned(reduction, scan), 2..4),
                    None => (SubgroupOp::Arithmetic(reduction, self.scan(inst)?), 2..3),
                });
            }
        };
        Ok((op, 1..inst.operand_count()))
    }

    fn scan(&mut self, inst: Inst<'m>) -> Result<Scan> {
        match inst.value(1) {
            GroupOperation::Reduce => Ok(Scan::Reduce),
            GroupOperation::InclusiveScan => Ok(Scan::Inclusive),
            GroupOperation::ExclusiveScan => Ok(Scan::Exclusive),
            GroupOperation::ClusteredReduce => Ok(Scan::Clustered(self.lifter.word(inst.id(3))?)),
            other => Err(unsupported(format_args!("the group operation {other}"))),
        }
    }

    /// `layout` is the position of that operand, which the stride and the memory operands follow.
    fn tile(&mut self, inst: Inst<'m>, layout: usize) -> Result<Tile> {
        let column_major = match CooperativeMatrixLayout(self.lifter.word(inst.id(layout))?) {
            CooperativeMatrixLayout::RowMajorKHR => false,
            CooperativeMatrixLayout::ColumnMajorKHR => true,
            other => return Err(unsupported(format_args!("the cooperative matrix layout {other}"))),
        };
        let pointer = self.operand(inst, 0)?;
        let has_stride = layout + 1 < inst.operand_count();
        let stride = if has_stride { self.operand(inst, layout + 1)? } else { self.scalar(Scalar::U32, 0) };
        let element_stride = self.lifter.shader.layouts[self.pointee(pointer)?.1].packed_stride();
        let (access, _) = self.memory_operands(inst, layout + 2)?;
        Ok(Tile { pointer, stride, column_major, element_stride, access: self.qualified(pointer, access)? })
    }

    pub fn lift_cooperative_load(&mut self, inst: Inst<'m>) -> Result<Value> {
        let Tile { pointer, stride, column_major, element_stride, access } = self.tile(inst, 1)?;
        self.emit_for(
            inst,
            Op::Cooperative(CooperativeOp::Load { column_major, element_stride, access }),
            &[pointer, stride],
        )
    }

    pub fn lift_cooperative_store(&mut self, inst: Inst<'m>) -> Result {
        let Tile { pointer, stride, column_major, element_stride, access } = self.tile(inst, 2)?;
        let args = [pointer, self.operand(inst, 1)?, stride];
        self.effect(Op::Cooperative(CooperativeOp::Store { column_major, element_stride, access }), &args);
        Ok(())
    }

    pub fn lift_cooperative_multiply(&mut self, inst: Inst<'m>) -> Result<Value> {
        use CooperativeMatrixOperands as Flag;
        let flags: Flag = inst.value(3);
        let signed = [
            Flag::MatrixASignedComponentsKHR,
            Flag::MatrixBSignedComponentsKHR,
            Flag::MatrixCSignedComponentsKHR,
            Flag::MatrixResultSignedComponentsKHR,
        ]
        .map(|flag| flags.contains(flag));
        let op = CooperativeOp::MulAdd { signed, saturating: flags.contains(Flag::SaturatingAccumulationKHR) };
        let args = self.operands(inst, 0)?;
        self.emit_for(inst, Op::Cooperative(op), &args)
    }

    pub fn cooperative_length(&mut self, inst: Inst<'m>, matrix: Id) -> Result<Value> {
        let matrix = self.lifter.ty(matrix)?;
        let Type::CooperativeMatrix { rows, columns, .. } = self.lifter.shader.types[matrix] else {
            return Err(malformed("the operand is not a cooperative matrix type"));
        };
        self.emit_for(inst, Op::Cooperative(CooperativeOp::Length { rows, columns }), &[])
    }
}

fn partitioned_scan(operation: GroupOperation) -> Option<Scan> {
    match operation {
        GroupOperation::PartitionedReduceEXT => Some(Scan::Reduce),
        GroupOperation::PartitionedInclusiveScanEXT => Some(Scan::Inclusive),
        GroupOperation::PartitionedExclusiveScanEXT => Some(Scan::Exclusive),
        _ => None,
    }
}

fn without_scope(op: spirv::Op) -> Option<SubgroupOp> {
    Some(match op {
        spirv::Op::SubgroupAllKHR => SubgroupOp::All,
        spirv::Op::SubgroupAnyKHR => SubgroupOp::Any,
        spirv::Op::SubgroupAllEqualKHR => SubgroupOp::AllEqual,
        spirv::Op::SubgroupBallotKHR => SubgroupOp::Ballot,
        spirv::Op::SubgroupFirstInvocationKHR => SubgroupOp::BroadcastFirst,
        spirv::Op::SubgroupReadInvocationKHR => SubgroupOp::Shuffle,
        spirv::Op::GroupNonUniformQuadAllKHR => SubgroupOp::QuadAll,
        spirv::Op::GroupNonUniformQuadAnyKHR => SubgroupOp::QuadAny,
        spirv::Op::GroupNonUniformPartitionEXT => SubgroupOp::Partition,
        _ => return None,
    })
}
