//! Tensors, and the layouts and views through which cooperative matrices address them.

use spirkit_spirv::{Op, TensorOperands};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

const MAX_DIMENSIONS: u64 = 5;

#[rustfmt::skip]
fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::CreateTensorLayoutNV | Op::TensorLayoutSetDimensionNV | Op::TensorLayoutSetStrideNV
        | Op::TensorLayoutSliceNV
        | Op::TensorLayoutSetClampValueNV | Op::TensorLayoutSetBlockSizeNV =>
            signature!(Type(Op::TypeTensorLayoutNV); Same),
        Op::CreateTensorViewNV | Op::TensorViewSetDimensionNV | Op::TensorViewSetStrideNV | Op::TensorViewSetClipNV =>
            signature!(Type(Op::TypeTensorViewNV); Same),
        Op::TypeTensorLayoutNV => signature!(Any; Is(I32), Is(I32)),
        Op::TypeTensorViewNV => signature!(Any; Is(I32), Is(BOOL)),
        Op::TensorQuerySizeARM => signature!(Is(INT); Any, Constant(INT)),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::TypeTensorLayoutNV => {
            |s| dimensions(s).and_then(|()| s.demand(1, s.int_value(1).is_none_or(|mode| mode <= 4), "be a clamp mode"))
        }
        Op::TypeTensorViewNV => view_type,
        Op::TensorLayoutSetDimensionNV | Op::TensorLayoutSetStrideNV | Op::TensorLayoutSetBlockSizeNV => {
            |s| setting(s, 1, 0)
        }
        Op::TensorViewSetDimensionNV | Op::TensorViewSetStrideNV => |s| setting(s, 1, 0),
        Op::TensorLayoutSliceNV => |s| setting(s, 2, 0),
        Op::TensorLayoutSetClampValueNV => |s| setting(s, 0, 1),
        Op::TensorViewSetClipNV => |s| setting(s, 0, 4),
        Op::TypeTensorARM => tensor_type,
        Op::TensorReadARM => |s| access(s, 2).and_then(|()| s.expect_result(is_elements(s, s.result), ELEMENTS)),
        Op::TensorWriteARM => |s| access(s, 3).and_then(|()| s.expect(2, is_elements(s, s.ty(2)), ELEMENTS)),
        Op::TensorQuerySizeARM => |s| {
            let rank = rank(s)?;
            s.demand(
                1,
                s.int_value(1).zip(rank).is_none_or(|(dimension, rank)| dimension < rank),
                "be less than the tensor's rank",
            )
        },
        _ => return None,
    })
}

fn dimensions(s: &Site<'_>) -> Check {
    s.demand(
        0,
        s.int_value(0).is_none_or(|count| (1..=MAX_DIMENSIONS).contains(&count)),
        format_args!("be from 1 to {MAX_DIMENSIONS}"),
    )
}

fn view_type(s: &Site<'_>) -> Check {
    dimensions(s)?;
    let count = s.count() as u64 - 2;
    ensure!(
        s.int_value(0).is_none_or(|dimensions| dimensions == count),
        "a tensor view's permutation must have an entry for each dimension"
    );
    let mut seen = rustc_hash::FxHashSet::default();
    (2..s.count()).try_for_each(|n| {
        s.is(n, I32)?;
        s.demand(
            n,
            s.int_value(n).is_none_or(|dimension| dimension < count && seen.insert(dimension)),
            "be a dimension that is not yet in the permutation",
        )
    })
}

fn setting(s: &Site<'_>, per_dimension: u64, fixed: u64) -> Check {
    if let Some(dimensions) = s.cx.int_value(s.result.operand(0)) {
        let wanted = dimensions.saturating_mul(per_dimension).saturating_add(fixed);
        ensure!(s.count() as u64 - 1 == wanted, "{} must have {wanted} values, but has {}", s.op, s.count() - 1);
    }
    (1..s.count()).try_for_each(|n| s.is(n, I32))
}

fn tensor_type(s: &Site<'_>) -> Check {
    s.expect(0, s.as_type(0).is(ANY_SCALAR), "a scalar type")?;
    if s.count() > 1 {
        s.is_positive_constant(1)?;
    }
    if s.count() > 2 {
        s.is_constant(2)?;
        s.expect(2, is_list(s.ty(2), s.int_value(1)), "an array of integers, one for each dimension")?;
        let mut sizes = s
            .def(2)
            .into_iter()
            .filter(|shape| shape.op() == Op::ConstantComposite)
            .flat_map(|shape| shape.ids_from(0));
        s.demand(2, sizes.all(|size| s.cx.int_value(size) != Some(0)), "have no size of 0")?;
    }
    Ok(())
}

fn is_list(ty: Ty<'_>, rank: Option<u64>) -> bool {
    ty.is(INT.any_array()) && (ty.count == 0 || rank.is_none_or(|rank| rank == u64::from(ty.count)))
}

/// The rank of the tensor that is operand 0, unless it is a specialisation constant.
fn rank(s: &Site<'_>) -> Check<Option<u64>> {
    let tensor = s.ty(0);
    s.expect(0, tensor.op == Op::TypeTensorARM && tensor.operand(1).0 != 0, "a tensor with a rank")?;
    Ok(s.cx.int_value(tensor.operand(1)))
}

const ELEMENTS: &str = "the tensor's element type, or an array of it";

fn is_elements(s: &Site<'_>, ty: Ty<'_>) -> bool {
    ty.op != Op::TypeRuntimeArray && ty.unarrayed() == s.ty(0).element()
}

fn access(s: &Site<'_>, mask_at: usize) -> Check {
    s.expect(1, is_list(s.ty(1), rank(s)?), "an array of integers, one for each dimension")?;
    let (mask, reads): (TensorOperands, _) = (s.value(mask_at), s.op == Op::TensorReadARM);
    let banned = if reads {
        TensorOperands::MakeElementAvailableARM
    } else {
        TensorOperands::MakeElementVisibleARM | TensorOperands::OutOfBoundsValueARM
    };
    ensure!(!mask.intersects(banned), "{} cannot have {}", s.op, TensorOperands(mask.0 & banned.0));
    let synchronises = mask.intersects(TensorOperands::MakeElementAvailableARM | TensorOperands::MakeElementVisibleARM);
    ensure!(
        !synchronises || mask.contains(TensorOperands::NonPrivateElementARM),
        "{mask} needs NonPrivateElementARM as well"
    );
    if mask.contains(TensorOperands::OutOfBoundsValueARM) {
        s.has_type(mask_at + 1, s.ty(0).element(), "of the tensor's element type")?;
    }
    Ok(())
}

/// A constant tensor is made of scalars, or of tensors of one dimension less.
pub fn constant(s: &Site<'_>) -> Check {
    let (cx, result) = (s.cx, s.result);
    s.expect_result(result.operand(2).0 != 0, "a tensor with a shape")?;
    let outermost = cx
        .module
        .def(result.operand(2))
        .filter(|shape| shape.op() == Op::ConstantComposite)
        .and_then(|shape| cx.int_value(shape.id(0)));
    ensure!(
        outermost.is_none_or(|size| size == s.count() as u64),
        "a constant tensor must have a constituent for each index of its first dimension"
    );
    let Some(rank) = cx.int_value(result.operand(1)) else { return Ok(()) };
    (0..s.count()).try_for_each(|n| match (rank, s.ty(n)) {
        (1, _) => s.has_type(n, result.element(), "of the tensor's element type"),
        (_, ty) => {
            let is_slice = ty.op == Op::TypeTensorARM
                && ty.element() == result.element()
                && cx.int_value(ty.operand(1)).is_none_or(|inner| inner == rank.wrapping_sub(1));
            s.expect(n, is_slice, "a tensor of the same elements and one dimension less")
        }
    })
}
