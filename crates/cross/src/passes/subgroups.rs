//! The subgroup operations and built-ins that a target lacks, in terms of those that it has.

use spirkit_ir::Pure::*;
use spirkit_ir::{Editor, Op, Reduction, Scalar, ScalarKind, Scan, SubgroupOp, TypeId, Value};
use spirkit_spirv::BuiltIn;

use crate::emit::Emit;
use crate::spelling::Types;

/// The first lane of each word of a ballot.
const WORD_STARTS: [u64; 4] = [0, 32, 64, 96];

/// The value of a built-in of subgroups, from the others.
pub fn built_in_value(editor: &mut Editor, built_in: BuiltIn, ty: TypeId) -> Option<Value> {
    let (scalar, lanes) = editor.shader.types[ty].components()?;
    let is_mask = !matches!(built_in, BuiltIn::SubgroupId | BuiltIn::NumSubgroups);
    if scalar.bits != 32 || lanes != if is_mask { 4 } else { 1 } {
        return None;
    }
    let (first, second) = match built_in {
        BuiltIn::SubgroupLtMask => return Some(scanned_lanes(editor, Scan::Exclusive)),
        BuiltIn::SubgroupLeMask => return Some(scanned_lanes(editor, Scan::Inclusive)),
        BuiltIn::SubgroupEqMask => (Scan::Inclusive, Scan::Exclusive),
        BuiltIn::SubgroupGeMask => (Scan::Reduce, Scan::Exclusive),
        BuiltIn::SubgroupGtMask => (Scan::Reduce, Scan::Inclusive),
        BuiltIn::SubgroupId | BuiltIn::NumSubgroups => return place_in_workgroup(editor, built_in),
        _ => return None,
    };
    let masks = [scanned_lanes(editor, first), scanned_lanes(editor, second)];
    Some(editor.apply(BitwiseXor, &masks))
}

/// A subgroup's index, or how many there are. Only a workgroup of one dimension is split in a known way.
fn place_in_workgroup(editor: &mut Editor, built_in: BuiltIn) -> Option<Value> {
    let entry = &editor.shader.entry;
    let ([width, 1, 1], [symbolic, None, None]) = (entry.workgroup_size, entry.symbolic_workgroup_size) else {
        return None;
    };
    let size = editor.load_built_in(BuiltIn::SubgroupSize);
    let invocations = if built_in == BuiltIn::SubgroupId {
        editor.load_built_in(BuiltIn::LocalInvocationIndex)
    } else {
        let width = symbolic.map(|constant| editor.constant(constant)).unwrap_or_else(|| editor.uint(width));
        let padded = editor.apply(IAdd, &[size, width]);
        editor.apply_to(ISub, padded, 1)
    };
    Some(editor.apply(UDiv, &[invocations, size]))
}

/// The ballot of the lanes that a scan takes in: those before this one, those up to it, or all.
pub fn scanned_lanes(editor: &mut Editor, scan: Scan) -> Value {
    let is_all = !matches!(scan, Scan::Inclusive | Scan::Exclusive);
    let mut count =
        editor.load_built_in(if is_all { BuiltIn::SubgroupSize } else { BuiltIn::SubgroupLocalInvocationId });
    if scan == Scan::Inclusive {
        count = editor.apply_to(IAdd, count, 1);
    }
    let ty = editor.shader.numeric(Scalar::U32, 4);
    editor.call_polyfill("first_lanes", ty, &[count], |editor, args| {
        let (count, starts) = (editor.construct(ty, &[args[0]; 4]), editor.components(ty, &WORD_STARTS));
        let at_least = editor.apply(UMax, &[count, starts]);
        let in_word = editor.apply(ISub, &[at_least, starts]);
        let (ones, shift) = (editor.splat(ty, u64::MAX), editor.apply_to(BitwiseAnd, in_word, 31));
        let above = editor.apply(ShiftLeftLogical, &[ones, shift]);
        let (is_full, below) = (editor.test_against(UGreaterThan, in_word, 31), editor.apply(Not, &[above]));
        editor.select(is_full, ones, below)
    })
}

/// Counts the set bits of a ballot, or finds the lowest or the highest.
fn examine_ballot(editor: &mut Editor, op: SubgroupOp, ballot: Value) -> Value {
    let (scan, examine, combine) = match op {
        SubgroupOp::BallotBitCount(scan) => (scan, BitCount, IAdd),
        SubgroupOp::BallotFindLsb => (Scan::Reduce, FindILsb, UMin),
        _ => (Scan::Reduce, FindUMsb, SMax),
    };
    let (lanes, ballot) = (scanned_lanes(editor, scan), editor.with_kind(ballot, ScalarKind::Unsigned));
    let ballot = editor.apply(BitwiseAnd, &[ballot, lanes]);
    let mut words = editor.apply(examine, &[ballot]);
    if examine != BitCount {
        // An empty word gives all ones, which this leaves and `combine` passes over.
        let starts = editor.components(editor.ty(words), &WORD_STARTS);
        words = editor.apply(BitwiseOr, &[words, starts]);
    }
    editor.parts(words).into_iter().reduce(|all, word| editor.apply(combine, &[all, word])).unwrap_or(words)
}

/// The lane that a relative shuffle or a rotation reads.
fn source_lane(editor: &mut Editor, op: SubgroupOp, distance: Value) -> Value {
    let (own, distance) =
        (editor.load_built_in(BuiltIn::SubgroupLocalInvocationId), editor.resize(distance, Scalar::U32, false));
    let moved = match op {
        SubgroupOp::ShuffleXor => editor.apply(BitwiseXor, &[own, distance]),
        SubgroupOp::ShuffleUp => editor.apply(ISub, &[own, distance]),
        _ => editor.apply(IAdd, &[own, distance]),
    };
    match op {
        SubgroupOp::Rotate { cluster: None } => {
            let size = editor.load_built_in(BuiltIn::SubgroupSize);
            editor.apply(UMod, &[moved, size])
        }
        SubgroupOp::Rotate { cluster: Some(size) } => {
            let (first, within) =
                (editor.apply_to(BitwiseAnd, own, (!(size - 1)).into()), editor.apply_to(UMod, moved, size.into()));
            editor.apply(IAdd, &[first, within])
        }
        _ => moved,
    }
}

/// Whether an operation moves or combines bools, which most targets do only with numbers.
pub fn is_on_bools(op: SubgroupOp, types: Types) -> bool {
    use SubgroupOp::*;
    types.result == Scalar::BOOL && !matches!(op, Elect | All | Any | AllEqual | QuadAll | QuadAny)
}

/// What stands in for an operation that the target lacks.
pub fn polyfill(editor: &mut Editor, op: SubgroupOp, ty: TypeId, args: &[Value]) -> Option<Value> {
    let on = |editor: &mut Editor, op, value| editor.emit(Op::Subgroup(op), editor.ty(value), &[value]);
    let is_bool = editor.shader.types[ty].scalar() == Some(Scalar::BOOL);
    Some(match op {
        SubgroupOp::AllEqual => {
            let first = on(editor, SubgroupOp::BroadcastFirst, args[0]);
            let equal = match editor.scalar(first).kind {
                ScalarKind::Bool => LogicalEqual,
                ScalarKind::Float => FOrdEqual,
                _ => IEqual,
            };
            let same = editor.test(equal, &[args[0], first]);
            let same = if editor.lanes(same) > 1 { editor.pure(All, ty, &[same]) } else { same };
            on(editor, SubgroupOp::All, same)
        }
        SubgroupOp::Elect => {
            let one = editor.uint(1);
            let earlier = on(editor, SubgroupOp::Arithmetic(Reduction::IAdd, Scan::Exclusive), one);
            editor.test_against(IEqual, earlier, 0)
        }
        SubgroupOp::BallotBitCount(_) | SubgroupOp::BallotFindLsb | SubgroupOp::BallotFindMsb => {
            let found = examine_ballot(editor, op, args[0]);
            editor.resize(found, editor.shader.types[ty].scalar()?, false)
        }
        SubgroupOp::InverseBallot => {
            let lane = editor.load_built_in(BuiltIn::SubgroupLocalInvocationId);
            return polyfill(editor, SubgroupOp::BallotBitExtract, ty, &[args[0], lane]);
        }
        SubgroupOp::BallotBitExtract => {
            let index = editor.resize(args[1], Scalar::U32, false);
            let (word, bit) = (editor.apply_to(UDiv, index, 32), editor.apply_to(UMod, index, 32));
            let word = editor.extract_at(args[0], word);
            let shifted = editor.apply(ShiftRightLogical, &[word, bit]);
            let lowest = editor.apply_to(BitwiseAnd, shifted, 1);
            editor.test_against(INotEqual, lowest, 0)
        }
        // Targets that move only numbers between lanes get bools as ones and zeros.
        _ if is_bool
            && !args.is_empty()
            && editor.ty(args[0]) == ty
            && !matches!(op, SubgroupOp::QuadAll | SubgroupOp::QuadAny) =>
        {
            let words = editor.like(args[0], Scalar::U32);
            let mut args = args.to_vec();
            args[0] = editor.one_if(args[0], words);
            let words = editor.emit(Op::Subgroup(op), words, &args);
            editor.test_against(INotEqual, words, 0)
        }
        SubgroupOp::ShuffleXor | SubgroupOp::ShuffleUp | SubgroupOp::ShuffleDown | SubgroupOp::Rotate { .. } => {
            let lane = source_lane(editor, op, args[1]);
            editor.emit(Op::Subgroup(SubgroupOp::Shuffle), ty, &[args[0], lane])
        }
        SubgroupOp::Arithmetic(reduction, Scan::Inclusive) => {
            let combine = match reduction {
                Reduction::IAdd => IAdd,
                Reduction::FAdd => FAdd,
                Reduction::IMul => IMul,
                Reduction::FMul => FMul,
                _ => return None,
            };
            let before = on(editor, SubgroupOp::Arithmetic(reduction, Scan::Exclusive), args[0]);
            editor.apply(combine, &[before, args[0]])
        }
        _ => return None,
    })
}
