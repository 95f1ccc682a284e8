//! The types of the operations on memory, between lanes, and of graphics.

use super::computations::{Extent, Signless};
use crate::scalar::Num;
use crate::{
    AtomicOp, CooperativeOp, GraphicsOp, ImageType, LayoutShape, Op, Reduction, Scan, Scope, Shader, Space, SubgroupOp,
    Type, TypeId,
};

/// An instruction's types.
#[derive(Clone, Copy)]
pub(super) struct Signature<'a> {
    pub shader: &'a Shader,
    pub args: &'a [TypeId],
    pub result: Option<TypeId>,
}

impl Signature<'_> {
    pub fn signless(self, ty: TypeId) -> Option<Signless> {
        Signless::of(&self.shader.types[ty])
    }

    pub fn signless_result(self) -> Option<Signless> {
        self.signless(self.result?)
    }

    fn is_index(self, ty: TypeId) -> bool {
        self.signless(ty).is_some_and(Signless::is_scalar_integer)
    }

    /// The space and type of what lies behind a pointer into addressable memory.
    fn target(self, pointer: TypeId) -> Option<(Space, TypeId)> {
        let (space, layout) = self.shader.pointee(pointer).filter(|&(space, _)| space != Space::Image)?;
        Some((space, self.shader.layouts[layout].ty))
    }

    /// `constant` gives the value of the operand at a position, if it is a plain constant.
    pub fn fits(self, op: &Op, constant: impl Fn(usize) -> Option<u64>) -> Option<bool> {
        let (shader, result) = (self.shader, self.result);
        Some(match (op, self.args) {
            (Op::Access, &[base, ref indices @ ..]) => {
                self.target(base)?;
                let (space, mut layout) = shader.pointee(base)?;
                for position in 1..self.args.len() {
                    layout = match &shader.layouts[layout].shape {
                        LayoutShape::Leaf => return None,
                        &LayoutShape::Repeated { element, .. } => element,
                        LayoutShape::Struct { members, .. } => {
                            members.get(usize::try_from(constant(position)?).ok()?)?.layout
                        }
                    };
                }
                indices.iter().all(|&index| self.is_index(index)) && shader.pointee(result?)? == (space, layout)
            }
            (Op::Offset { .. }, &[base, index]) => {
                let (space, pointee) = self.target(result?)?;
                let is_number = |ty| self.signless(ty).is_some();
                let may_retype = is_number(pointee) && !space.is_per_invocation();
                self.target(base)?.0 == space && self.is_index(index) && (base == result? || may_retype)
            }
            (Op::Descriptor { .. }, &[array, index]) => {
                matches!(shader.types[array], Type::Descriptors { element, .. } if Some(element) == result)
                    && self.is_index(index)
            }
            (Op::Load(_), &[pointer]) => self.target(pointer)?.1 == result?,
            (Op::Store(_), &[pointer, value]) => {
                let (space, pointee) = self.target(pointer)?;
                is_writable(space) && pointee == value && result.is_none()
            }
            (Op::ArrayLength, &[block]) => {
                let (space, layout) = shader.pointee(block)?;
                shader.trailing_array(layout).is_some()
                    && matches!(space, Space::Storage | Space::Uniform | Space::Other(_))
                    && self.signless_result()? == Signless::vector(Num::I32, 1)
            }
            (Op::PointerToInt, &[pointer]) => {
                self.target(pointer).is_some() && self.signless_result()? == Signless::vector(Num::I64, 1)
            }
            (Op::IntToPointer, &[bits]) => {
                self.signless(bits)? == Signless::vector(Num::I64, 1) && self.target(result?)?.0 == Space::Physical
            }
            (&Op::Atomic { op, .. }, &[pointer, ref values @ ..]) => self.atomic_fits(op, pointer, values)?,
            (Op::Barrier { execution, .. }, []) => *execution <= Some(Scope::Workgroup) && result.is_none(),
            (Op::CombineSampler, &[image, sampler]) => match [image, sampler, result?].map(|ty| &shader.types[ty]) {
                [Type::Image(image), Type::Sampler | Type::ComparisonSampler, Type::SampledImage(combined)] => {
                    is_same_image(image, combined)
                }
                _ => false,
            },
            (Op::ImageOf, &[combined]) => match [combined, result?].map(|ty| &shader.types[ty]) {
                [Type::SampledImage(combined), Type::Image(image)] => is_same_image(image, combined),
                _ => false,
            },
            (Op::Image(op), _) => self.image_fits(op)?,
            (&Op::Subgroup(op), _) => self.subgroup_fits(op)?,
            (&Op::Cooperative(op), _) => self.cooperative_fits(op)?,
            (&Op::Graphics(op), _) => self.graphics_fits(op)?,
            (Op::Print(_), args) => {
                let is_printable = |&arg: &TypeId| {
                    shader.types[arg].components().is_some() || matches!(self.target(arg), Some((Space::Physical, _)))
                };
                args.iter().all(is_printable) && result.is_none()
            }
            (Op::Assume(_), &[condition]) => self.signless(condition)? == Signless::BOOL && result.is_none(),
            (Op::Clock(_), []) => self.signless_result()? == Signless::vector(Num::I64, 1),
            _ => false,
        })
    }

    fn atomic_fits(self, op: AtomicOp, pointer: TypeId, values: &[TypeId]) -> Option<bool> {
        let (space, layout) = self.shader.pointee(pointer)?;
        let (Type::Scalar(scalar) | Type::Atomic(scalar)) = self.shader.types[self.shader.layouts[layout].ty] else {
            return None;
        };
        let ty = self.shader.types.find(&Type::Scalar(scalar))?;
        let (is_integer, is_float) = (scalar.is_integer() && scalar.bits >= 32, scalar.num().is_float());
        let (count, is_allowed) = match op {
            AtomicOp::Load => (0, is_integer || is_float),
            AtomicOp::Store | AtomicOp::Exchange => (1, is_integer || is_float),
            AtomicOp::CompareExchange => (2, is_integer),
            AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => (1, is_float),
            _ => (1, is_integer),
        };
        Some(
            is_allowed
                && (op == AtomicOp::Load || is_writable(space))
                && values.len() == count
                && values.iter().all(|&value| value == ty)
                && self.result == (op != AtomicOp::Store).then_some(ty),
        )
    }

    fn subgroup_fits(self, op: SubgroupOp) -> Option<bool> {
        use SubgroupOp::*;
        let result = self.signless_result()?;
        let operands = self.args.iter().map(|&arg| self.signless(arg).filter(|it| it.size().is_some()));
        let (operands, ballot) = (operands.collect::<Option<Vec<_>>>()?, Signless::vector(Num::I32, 4));
        if let Rotate { cluster: Some(size) } | Arithmetic(_, Scan::Clustered(size)) = op
            && !size.is_power_of_two()
        {
            return None;
        }
        Some(match (op, &operands[..]) {
            (Elect, []) | (All | Any | QuadAll | QuadAny, [Signless::BOOL]) | (AllEqual, [_]) => {
                result == Signless::BOOL
            }
            (Ballot, [Signless::BOOL]) => result == ballot,
            (InverseBallot, &[mask]) => mask == ballot && result == Signless::BOOL,
            (BallotBitExtract, &[mask, index]) => {
                mask == ballot && index.is_scalar_integer() && result == Signless::BOOL
            }
            (
                BallotBitCount(Scan::Reduce | Scan::Inclusive | Scan::Exclusive) | BallotFindLsb | BallotFindMsb,
                &[mask],
            ) => mask == ballot && result.is_scalar_integer(),
            (BroadcastFirst | QuadSwap(1..=3), &[value]) => value == result,
            (
                Broadcast | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown | Rotate { .. } | QuadBroadcast,
                &[value, index],
            ) => value == result && index.is_scalar_integer(),
            (Arithmetic(reduction, _), &[value]) => value == result && can_reduce(reduction, value),
            (Partition, [_]) => result == ballot,
            (Partitioned(reduction, Scan::Reduce | Scan::Inclusive | Scan::Exclusive), &[value, mask]) => {
                value == result && can_reduce(reduction, value) && mask == ballot
            }
            _ => false,
        })
    }

    fn cooperative_fits(self, op: CooperativeOp) -> Option<bool> {
        let matrix = |ty: TypeId| match self.signless(ty)? {
            Signless { num: Num::Bool, .. } => None,
            Signless { num, extent: Extent::Cooperative { rows, columns } } => Some((num.is_float(), rows, columns)),
            _ => None,
        };
        let space = |pointer| self.target(pointer).map(|(space, _)| space).filter(|space| !space.is_per_invocation());
        Some(match (op, self.args) {
            (CooperativeOp::Load { .. }, &[pointer, stride]) => {
                space(pointer).is_some() && matrix(self.result?).is_some() && self.is_index(stride)
            }
            (CooperativeOp::Store { .. }, &[pointer, value, stride]) => {
                is_writable(space(pointer)?)
                    && matrix(value).is_some()
                    && self.is_index(stride)
                    && self.result.is_none()
            }
            (CooperativeOp::MulAdd { .. }, &[a, b, c]) => {
                let ((is_float, rows, inner), (_, _, columns)) = (matrix(a)?, matrix(b)?);
                let sum = (is_float, rows, columns);
                matrix(b)? == (is_float, inner, columns) && matrix(c)? == sum && matrix(self.result?)? == sum
            }
            (CooperativeOp::Length { .. }, []) => self.signless_result()? == Signless::vector(Num::I32, 1),
            _ => false,
        })
    }

    fn graphics_fits(self, op: GraphicsOp) -> Option<bool> {
        use GraphicsOp::*;
        let is_float = |ty| self.signless(ty).is_some_and(|it| it.num.is_float() && it.size().is_some());
        let interpolates = |pointer| Some(self.target(pointer)?.1 == self.result? && is_float(self.result?));
        Some(match (op, self.args) {
            (Demote | BeginInterlock | EndInterlock, []) => self.result.is_none(),
            (IsHelperInvocation, []) => self.signless_result()? == Signless::BOOL,
            (ResidencyCode, [_]) => self.signless_result()?.is_scalar_integer(),
            (IsResident, &[code]) => self.is_index(code) && self.signless_result()? == Signless::BOOL,
            (InterpolateAtCentroid, &[pointer]) => interpolates(pointer)?,
            (InterpolateAtSample, &[pointer, sample]) => interpolates(pointer)? && self.is_index(sample),
            (InterpolateAtOffset, &[pointer, offset]) => {
                interpolates(pointer)? && is_float(offset) && self.signless(offset)?.size()? == 2
            }
            (
                DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse,
                &[value],
            ) => is_float(value) && value == self.result?,
            _ => false,
        })
    }
}

fn can_reduce(reduction: Reduction, value: Signless) -> bool {
    match reduction {
        Reduction::FAdd | Reduction::FMul | Reduction::FMin | Reduction::FMax => value.num.is_float(),
        Reduction::And | Reduction::Or | Reduction::Xor => !value.num.is_float(),
        _ => value.is_integer(),
    }
}

fn is_writable(space: Space) -> bool {
    !matches!(space, Space::Input | Space::Uniform | Space::PushConstant)
}

/// Whether an image holds depths is only a hint, which may change when it meets a sampler.
fn is_same_image(a: &ImageType, b: &ImageType) -> bool {
    ImageType { depth: b.depth, ..*a } == *b
}
