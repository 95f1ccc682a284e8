//! Lowers cooperative matrices to an array in each invocation, with loads, stores and subgroup shuffles.
//!
//! A matrix is dealt out row by row: element `e` goes to lane `e % size`, as its slot `e / size`. So neighbouring lanes
//! hold neighbouring columns, which makes row-major accesses contiguous, and where a row fills whole subgroups a
//! product needs only broadcasts from constant lanes. All three uses are dealt alike, so converting moves nothing.

mod operations;
mod retype;

use spirkit_spirv::limits::{MAX_COOPERATIVE_SIDE, MAX_SHADER_SIZE};

use super::built_ins::lane_input;
use crate::error::{Locate, Result, unsupported};
use crate::{CooperativeOp, Edit, Op, Scalar, Shader, Type};
use operations::Lowering;

/// A matrix type, as it was before it became an array.
#[derive(Clone, Copy)]
struct Matrix {
    scalar: Scalar,
    rows: u32,
    columns: u32,
}

impl Matrix {
    fn of(ty: &Type) -> Option<Self> {
        match *ty {
            Type::CooperativeMatrix { scalar, rows, columns, .. } => Some(Self { scalar, rows, columns }),
            _ => None,
        }
    }

    fn elements(self) -> u32 {
        self.rows * self.columns
    }
}

/// Returns whether there was anything to lower.
pub(super) fn lower(shader: &mut Shader, subgroup_size: u32) -> Result<bool> {
    let matrices: Vec<_> = shader.types.iter().map(|(_, ty)| Matrix::of(ty)).collect();
    let is_length = |op: &Op| matches!(op, Op::Cooperative(CooperativeOp::Length { .. }));
    let mut insts = shader.functions.iter().flat_map(|(_, function)| function.insts.iter());
    if matrices.iter().all(Option::is_none) && !insts.any(|(_, inst)| is_length(&inst.op)) {
        return Ok(false);
    }
    drop(insts);
    if matrices.iter().flatten().any(|matrix| matrix.rows.max(matrix.columns) > MAX_COOPERATIVE_SIDE) {
        return Err(unsupported(format_args!("a cooperative matrix of over {MAX_COOPERATIVE_SIDE} rows or columns")));
    }
    let by_value: Vec<Vec<_>> = (shader.functions.iter())
        .map(|(_, function)| function.values.iter().map(|(_, value)| matrices[value.ty.index()]).collect())
        .collect();
    let too_large = || unsupported("a shader with this many cooperative matrices");
    retype::matrices_to_arrays(shader, subgroup_size).ok_or_else(too_large)?;
    let lane = lane_input(shader)?;

    let (mut outcome, mut room) = (Ok(true), MAX_SHADER_SIZE as usize / 4);
    for (id, mut matrices) in shader.functions.handles().zip(by_value) {
        shader.edit(id, |editor| {
            editor.rewrite(|build, inst, _| {
                let (before, result) =
                    (build.function.insts.len(), build.function.insts[inst].results.first().copied());
                if room == 0 {
                    outcome = Err(too_large()).at(build.origin);
                    return Edit::Keep;
                }
                let rewrite = Lowering::new(build, subgroup_size, lane, &matrices).lower(inst);
                if let (Edit::Replace(new), Some(old)) = (&rewrite, result) {
                    matrices.resize(build.function.values.len(), None);
                    matrices[new.index()] = matrices[old.index()];
                }
                room = room.saturating_sub(build.function.insts.len() - before);
                rewrite
            });
        });
    }
    outcome
}
