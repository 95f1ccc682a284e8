//! Building, taking apart and copying composites.

use rustc_hash::FxHashSet;
use spirkit_spirv::{Op, OperandKind};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

const VECTOR: Pattern = ANY_SCALAR.any_vector();
const MAX_INDICES: usize = 255;

fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::VectorExtractDynamic => signature!(Is(ANY_SCALAR); Is(VECTOR), Is(INT)),
        Op::VectorInsertDynamic => signature!(Is(VECTOR); Same, Component, Is(INT)),
        Op::VectorShuffle => signature!(Is(VECTOR); Is(VECTOR), Is(VECTOR)),
        Op::CompositeInsert => signature!(Any; Any, Same),
        Op::CopyObject => signature!(Any; Same),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::VectorExtractDynamic => |s| {
            s.result_has_type(s.ty(0).element(), "the vector's component type").and_then(|()| s.computes_with(s.result))
        },
        Op::VectorInsertDynamic => |s| s.computes_with(s.result),
        Op::VectorShuffle => shuffle,
        Op::CompositeConstruct => construct,
        Op::CompositeConstructReplicateEXT => |s| replicate(s).and_then(|()| s.computes_with(s.result)),
        Op::CompositeExtract => |s| {
            s.result_has_type(indexed(s, 0)?, "the type that the indices reach")
                .and_then(|()| s.computes_with(s.result))
        },
        Op::CompositeInsert => |s| {
            s.has_type(0, indexed(s, 1)?, "of the type that the indices reach").and_then(|()| s.computes_with(s.result))
        },
        Op::CopyObject => |s| s.expect_result(s.result.op != Op::TypeVoid, "the type of an object"),
        Op::CopyLogical => copy_logical,
        _ => return None,
    })
}

fn shuffle(s: &Site<'_>) -> Check {
    let (result, picked) = (s.result, s.count() - 2);
    (0..2).try_for_each(|n| {
        s.demand(n, s.ty(n).element() == result.element(), format_args!("have the components of the result, {result}"))
    })?;
    s.expect_result(
        result.count == 0 || result.count as usize == picked,
        format_args!("a vector of {picked} components"),
    )?;
    let (first, second) = (s.ty(0).count, s.ty(1).count);
    let total = first.saturating_add(second);
    if let Some(index) = (2..s.count())
        .map(|n| s.literal(n))
        .find(|&index| index >= total && index != u32::MAX && first != 0 && second != 0)
    {
        fail!("OpVectorShuffle picks component {index}, but its vectors have {total} together");
    }
    s.computes_with(result)
}

fn construct(s: &Site<'_>) -> Check {
    let result = s.result;
    if !result.is_vector() {
        return constituents(s).and_then(|()| s.computes_with(result));
    }
    ensure!(
        s.count() >= 2 || result.count < 2 || result.op == Op::TypeVectorIdEXT,
        "a vector must be constructed from at least two constituents"
    );
    let mut total = Some(0_u64);
    for (n, ty) in (0..s.count()).map(|n| (n, s.ty(n))) {
        s.expect(
            n,
            ty.is(ANY_SCALARS) && ty.component() == result.element(),
            format_args!("{} or a vector of them", result.element()),
        )?;
        total = if ty.count == 0 { None } else { total.map(|total| total + u64::from(ty.count)) };
    }
    if let Some(total) = total
        && result.count != 0
    {
        ensure!(
            total == u64::from(result.count),
            "the constituents have {total} components together, but the result is {result}"
        );
    }
    s.computes_with(result)
}

fn is_composite(ty: Ty<'_>) -> bool {
    ty.is_vector() || ty.is_cooperative_matrix() || matches!(ty.op, Op::TypeMatrix | Op::TypeArray | Op::TypeStruct)
}

/// Checks one constituent for each part of the result.
pub fn constituents(s: &Site<'_>) -> Check {
    let result = s.result;
    s.expect_result(is_composite(result), "a composite")?;
    let wanted = if result.is_cooperative_matrix() { 1 } else { result.count as usize };
    ensure!(s.count() == wanted || (wanted == 0 && !result.is_struct()),
        "{} has {} constituents, but {result} takes {wanted}", s.op, s.count();
        see(result.def(), "the result type"));
    (0..s.count()).try_for_each(|n| match result.is_struct() {
        true => s.has_type(n, result.member(n as u32), "of that member's type"),
        false => s.has_type(n, result.element(), "of the result's element type"),
    })
}

/// Checks one value that fills every part of the result.
pub fn replicate(s: &Site<'_>) -> Check {
    let result = s.result;
    s.expect_result(is_composite(result) || result.op == Op::TypeTensorARM, "a composite")?;
    if result.is_struct() {
        return result.members().try_for_each(|member| s.has_type(0, member, "of every member's type"));
    }
    s.has_type(0, result.element(), "of the result's element type")
}

/// The type that literal indices reach in the composite that is operand `n`.
fn indexed<'a>(s: &Site<'a>, n: usize) -> Check<Ty<'a>> {
    let indices = s.inst.operands().filter(|it| it.kind == OperandKind::LiteralInteger).map(|it| it.word());
    ensure!((1..=MAX_INDICES).contains(&(s.count() - n - 1)), "{} takes from 1 to {MAX_INDICES} indices", s.op);
    let mut ty = s.ty(n);
    for index in indices {
        ensure!(is_composite(ty) || ty.is_array() || ty.op == Op::TypeNodePayloadArrayAMDX,
            "{} indexes into {ty}, which is not a composite", s.op;
            see(s.def(n), format_args!("this is {}", s.ty(n))));
        ensure!(index < ty.count || (ty.count == 0 && !ty.is_struct()), "index {index} is out of bounds for {ty}";
            see(ty.def(), "the type"));
        ty = if ty.is_struct() { ty.member(index) } else { ty.element() };
    }
    Ok(ty)
}

fn copy_logical(s: &Site<'_>) -> Check {
    ensure!(s.ty(0) != s.result, "the operand of OpCopyLogical already has the result type"; help("use OpCopyObject"));
    s.demand(
        0,
        logically_match(s.ty(0), s.result, |_, _| true),
        format_args!("be made of the same parts as the result, {}", s.result),
    )?;
    s.computes_with(s.result)
}

/// Whether two types are arrays or structures of the same parts, each pair of which `agree`.
pub fn logically_match<'a>(a: Ty<'a>, b: Ty<'a>, agree: impl Fn(Ty<'a>, Ty<'a>) -> bool) -> bool {
    let (mut pending, mut seen) = (vec![(a, b)], FxHashSet::default());
    while let Some((a, b)) = pending.pop() {
        if a == b || !seen.insert((a.id, b.id)) {
            continue;
        }
        match (a.op, b.op) {
            _ if !agree(a, b) => return false,
            (Op::TypeArray, Op::TypeArray) if a.operand(1) == b.operand(1) => pending.push((a.element(), b.element())),
            (Op::TypeStruct, Op::TypeStruct) if a.count == b.count => pending.extend(a.members().zip(b.members())),
            _ => return false,
        }
    }
    true
}
