//! Image instructions, expanded into primitives.

use std::ops::ControlFlow;

use std::ops::Range;

use smallvec::smallvec;
use spirkit_ir::scalar::{Alu, Num, Prim, Scalars};
use spirkit_ir::{Function, ImageOpKind, ImageOperand, ImageType, Inst, Op, Scalar, ScalarKind, Shader, Type, TypeId};
use spirkit_spirv::Dim;

use super::math::Math;
use super::sample::Sampling;
use super::texel::{Bounded, Level, TexelIndex};
use super::{ImageKey, ImageRecord, Sampler};

/// The byte `index * stride + offset` of a view's span.
///
/// Where `in_bounds` is true the access lies inside the span, provided that the [`ImageKey`] and the record are the
/// view's own. Elsewhere `index` is arbitrary.
#[derive(Clone, Copy, Debug)]
pub struct TexelAddress<V> {
    /// An `I32` that counts texels.
    pub index: V,
    pub stride: u32,
    pub offset: u32,
    pub in_bounds: V,
}

/// Reaches the view that an instruction uses.
pub trait ImageAlu: Alu {
    /// Whether it takes [shortcuts](Math::with_shortcut). If so, a load that is in bounds by its `in_bounds` may still
    /// lie outside the span, and its result is then not used.
    const TAKES_SHORTCUTS: bool = false;

    /// A word of the view's [`ImageRecord`], as an `I32`.
    fn field(&mut self, word: u32) -> Self::Value;

    /// The word `first + index`, which is inside the record in every lane, whatever its operands hold.
    fn indexed_field(&mut self, first: u32, index: Self::Value) -> Self::Value;

    /// Zero where out of bounds. `ty` is an integer type.
    fn load(&mut self, ty: Num, at: TexelAddress<Self::Value>) -> Self::Value;

    /// Dropped where out of bounds. `ty` is an integer type.
    fn store(&mut self, ty: Num, at: TexelAddress<Self::Value>, value: Self::Value);

    /// What is computed until [`close_detour`](Self::close_detour) is needed only where `is_taken`.
    fn open_detour(&mut self, _is_taken: Self::Value) {}

    /// Gives `found` where the detour is taken, and `otherwise` elsewhere. No other value outlives it.
    fn close_detour(
        &mut self,
        is_taken: Self::Value,
        found: &[Self::Value],
        otherwise: &[Self::Value],
    ) -> Vec<Self::Value> {
        found.iter().zip(otherwise).map(|(&a, &b)| self.apply(Prim::Select, Num::I32, &[is_taken, a, b])).collect()
    }

    /// Starts a loop whose state is words. Gives the state to compute its first turn from.
    fn open_loop(&mut self, first: &[Self::Value]) -> Vec<Self::Value> {
        first.to_vec()
    }

    /// Ends a turn, after which another is due where `goes_on`. An engine that runs each turn as it is computed asks
    /// for the next one. Otherwise this gives the last state, and no other value outlives the loop.
    fn close_turn(&mut self, goes_on: Self::Value, state: &[Self::Value]) -> ControlFlow<Vec<Self::Value>>;

    /// For the checker: the shader names a texel by integers, and it is its fault where `in_bounds` is false. Each
    /// `I32` coordinate (then the layer, sample and level, where there are such) comes with the size it must be below.
    fn observe_bounds(&mut self, _in_bounds: Self::Value, _coordinates: &[(Self::Value, Self::Value)]) {}
}

/// How the shader sees the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Dimensions {
    /// Of a cube, 2.
    pub axes: usize,
    pub cube: bool,
    pub arrayed: bool,
    pub multisampled: bool,
}

impl Dimensions {
    fn of(image: ImageType) -> Result<Self, &'static str> {
        let axes = match image.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim2D | Dim::Rect | Dim::Cube => 2,
            Dim::Dim3D => 3,
            _ => return Err("an attachment as an image"),
        };
        Ok(Self { axes, cube: image.dim == Dim::Cube, arrayed: image.arrayed, multisampled: image.multisampled })
    }

    /// How many layers, or how many cubes.
    pub fn array_size<A: ImageAlu>(self, m: &Math<'_, A>) -> A::Value {
        let layers = m.field(ImageRecord::LAYERS);
        if self.cube { m.div(layers, m.int(6)) } else { layers }
    }
}

/// Where an operand's scalars are among all of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct OperandSlot {
    operand: ImageOperand,
    scalar: Scalar,
    range: Range<usize>,
}

pub(super) struct Operands<'a, V> {
    slots: &'a [OperandSlot],
    values: &'a [V],
}

impl<V: Copy> Operands<'_, V> {
    /// Empty if the instruction has no such operand.
    fn converted(&self, operand: ImageOperand, convert: impl Fn(V, Scalar) -> V) -> Scalars<V> {
        let slot = self.slots.iter().find(|slot| slot.operand == operand);
        let convert =
            |slot: &OperandSlot| self.values[slot.range.clone()].iter().map(|&at| convert(at, slot.scalar)).collect();
        slot.map(convert).unwrap_or_default()
    }

    pub fn floats<A: Alu<Value = V>>(&self, m: &Math<'_, A>, operand: ImageOperand) -> Scalars<V> {
        self.converted(operand, |value, scalar| match scalar.kind {
            ScalarKind::Float => m.convert(value, scalar, Scalar::F32),
            _ => m.to_float(m.convert(value, scalar, Scalar::I32)),
        })
    }

    pub fn ints<A: Alu<Value = V>>(&self, m: &Math<'_, A>, operand: ImageOperand) -> Scalars<V> {
        self.converted(operand, |value, scalar| match scalar.kind {
            ScalarKind::Float => m.to_int(m.convert(value, scalar, Scalar::F32)),
            _ => m.convert(value, scalar, Scalar::I32),
        })
    }
}

/// All that is static about one image instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageAccess {
    kind: ImageOpKind,
    dimensions: Dimensions,
    signed: Option<bool>,
    slots: Vec<OperandSlot>,
    result: (Scalar, usize),
}

const MALFORMED: &str = "an image instruction with these operands";

/// The type and number of the scalars of a scalar, a vector or a small array of those.
fn scalars_of(shader: &Shader, ty: TypeId) -> Option<(Scalar, usize)> {
    let vector = |ty| match shader.types[ty] {
        Type::Scalar(scalar) => Some((scalar, 1)),
        Type::Vector { scalar, size } => Some((scalar, size.into())),
        _ => None,
    };
    let found = match shader.types[ty] {
        Type::Array { element, length: length @ 1..=4, .. } => {
            vector(element).map(|(scalar, size): (_, usize)| (scalar, size * length as usize))
        }
        _ => vector(ty),
    };
    found.filter(|&(scalar, _)| scalar != Scalar::BOOL)
}

impl ImageAccess {
    /// The error names what is not supported.
    pub fn new(shader: &Shader, function: &Function, inst: &Inst) -> Result<Self, &'static str> {
        let type_of = |&value| function.values[value].ty;
        let (Op::Image(op), Some((image, args))) = (&inst.op, inst.args.split_first()) else { return Err(MALFORMED) };
        let (Type::Image(image) | Type::SampledImage(image)) = shader.types[type_of(image)] else {
            return Err(MALFORMED);
        };
        let typed = |(&operand, arg)| Some((operand, scalars_of(shader, type_of(arg))?));
        let operands: Option<Vec<_>> = op.operands.iter().zip(args).map(typed).collect();
        let result = match op.kind {
            ImageOpKind::Write => (Scalar::U32, 0),
            ImageOpKind::TexelPointer => (Scalar::U32, 1),
            _ => inst.results.first().and_then(|result| scalars_of(shader, type_of(result))).ok_or(MALFORMED)?,
        };
        let access = Self::from_parts(op.kind, Dimensions::of(image)?, &operands.ok_or(MALFORMED)?, result)?;
        Ok(Self { signed: op.signed, ..access })
    }

    pub(super) fn from_parts(
        kind: ImageOpKind,
        dimensions: Dimensions,
        operands: &[(ImageOperand, (Scalar, usize))],
        result: (Scalar, usize),
    ) -> Result<Self, &'static str> {
        let mut end = 0;
        let slots = operands.iter().map(|&(operand, (scalar, count))| {
            end += count;
            OperandSlot { operand, scalar, range: end - count..end }
        });
        let access = Self { kind, dimensions, signed: None, slots: slots.collect(), result };
        access.check().map(|()| access)
    }

    /// Makes sure that every scalar that the expansion reads is there.
    fn check(&self) -> Result<(), &'static str> {
        let count = |operand| self.slots.iter().find(|slot| slot.operand == operand).map_or(0, |slot| slot.range.len());
        let Dimensions { axes, cube, arrayed, .. } = self.dimensions;
        let direction = axes + usize::from(cube);
        let gradient = count(ImageOperand::GradX).max(count(ImageOperand::GradY)) > 0;
        let coordinates = match self.kind {
            ImageOpKind::Sample { .. } | ImageOpKind::QueryLod if !gradient && count(ImageOperand::Lod) == 0 => {
                return Err("an implicit level of detail");
            }
            ImageOpKind::QueryLod => direction,
            ImageOpKind::Sample { projective } => direction + usize::from(arrayed) + usize::from(projective),
            ImageOpKind::Gather if axes != 2 => return Err(MALFORMED),
            ImageOpKind::Gather => direction + usize::from(arrayed),
            ImageOpKind::Fetch | ImageOpKind::Read | ImageOpKind::Write | ImageOpKind::TexelPointer => {
                axes + usize::from(cube || arrayed)
            }
            ImageOpKind::QuerySize | ImageOpKind::QueryLevels | ImageOpKind::QuerySamples => 0,
        };
        let complete = count(ImageOperand::Coordinate) >= coordinates
            && (!gradient || count(ImageOperand::GradX).min(count(ImageOperand::GradY)) >= direction)
            && matches!(count(ImageOperand::Offsets), 0 | 8);
        if complete { Ok(()) } else { Err(MALFORMED) }
    }

    /// `operands` are the scalars of all arguments after the image, in order. Returns the result's scalars; for a
    /// texel pointer, one `I32`: its byte offset in the view's span, or `i32::MAX` (outside every span).
    pub fn expand<A: ImageAlu>(
        &self,
        alu: &mut A,
        key: ImageKey,
        sampler: Option<Sampler>,
        operands: &[A::Value],
    ) -> Scalars<A::Value> {
        let m = &Math::new(alu);
        let operands = &Operands { slots: &self.slots, values: operands };
        let dimensions =
            Dimensions { arrayed: self.dimensions.arrayed && self.kind != ImageOpKind::QueryLod, ..self.dimensions };
        let sampling = |format, projective| {
            Sampling::new(m, operands, (key, format), sampler.unwrap_or_default(), dimensions, projective)
        };
        let found: Scalars<_> = match (self.kind, key.format) {
            (ImageOpKind::TexelPointer, format) => smallvec![m.texel_pointer(format, self.place(m, key, operands))],
            (ImageOpKind::Fetch | ImageOpKind::Read | ImageOpKind::Write, None) => {
                self.place(m, key, operands);
                smallvec![]
            }
            (_, None) => smallvec![],
            (ImageOpKind::Fetch | ImageOpKind::Read, Some(format)) => {
                m.swizzle(format, key.swizzle, m.load_texel(format, self.place(m, key, operands))).into()
            }
            (ImageOpKind::Write, Some(format)) => {
                let scalar = format.scalar();
                let given = operands.converted(ImageOperand::Texel, |value, from| {
                    m.convert(value, self.with_signedness(Scalar { bits: from.bits, ..scalar }), scalar)
                });
                let component = |at| given.get(at).copied().unwrap_or_else(|| m.missing_component(scalar, at));
                m.store_texel(format, self.place(m, key, operands), std::array::from_fn(component));
                smallvec![]
            }
            (ImageOpKind::Sample { projective }, Some(format)) => sampling(format, projective).sample().into(),
            (ImageOpKind::Gather, Some(format)) => sampling(format, false).gather().into(),
            (ImageOpKind::QueryLod, Some(format)) => sampling(format, false).query_level()[..].into(),
            (ImageOpKind::QuerySize, _) => self.query_size(m, key, operands),
            (ImageOpKind::QueryLevels, _) => smallvec![m.field(ImageRecord::LEVELS)],
            (ImageOpKind::QuerySamples, _) => smallvec![m.field(ImageRecord::SAMPLES)],
        };
        let from = match (self.kind, key.format) {
            (
                ImageOpKind::Fetch | ImageOpKind::Read | ImageOpKind::Sample { .. } | ImageOpKind::Gather,
                Some(format),
            ) => self.with_signedness(format.scalar()),
            (ImageOpKind::QueryLod, _) => Scalar::F32,
            _ => Scalar::U32,
        };
        let (to, count) = self.result;
        (0..count)
            .map(|at| found.get(at).map_or_else(|| m.constant(to.num(), 0), |&at| m.convert(at, from, to)))
            .collect()
    }

    fn with_signedness(&self, scalar: Scalar) -> Scalar {
        match self.signed {
            _ if !scalar.is_integer() => scalar,
            Some(true) => Scalar { kind: ScalarKind::Signed, ..scalar },
            Some(false) => Scalar { kind: ScalarKind::Unsigned, ..scalar },
            None => scalar,
        }
    }

    /// The texel that integer coordinates name.
    fn place<A: ImageAlu>(
        &self,
        m: &Math<'_, A>,
        key: ImageKey,
        operands: &Operands<'_, A::Value>,
    ) -> TexelIndex<A::Value> {
        let [given, offset, lod, sample] =
            [ImageOperand::Coordinate, ImageOperand::Offset, ImageOperand::Lod, ImageOperand::Sample]
                .map(|operand| operands.ints(m, operand));
        let level = lod.first().map_or(Level::FIRST, |&lod| Level::of(key, lod));
        let moved = |axis: usize| offset.get(axis).map_or(given[axis], |&offset| m.add(given[axis], offset));
        let mut coordinates: Bounded<_> =
            (0..self.dimensions.axes).map(|axis| (moved(axis), m.size(level, axis))).collect();
        if self.dimensions.cube || self.dimensions.arrayed {
            coordinates.push((given[self.dimensions.axes], m.field(ImageRecord::LAYERS)));
        }
        let sample = match sample.first() {
            Some(&at) if self.dimensions.multisampled => Some((at, m.field(ImageRecord::SAMPLES))),
            _ => None,
        };
        let mut place = m.locate(level, &sample.into_iter().chain(coordinates.iter().copied()).collect::<Bounded<_>>());
        coordinates.extend(sample);
        if let Some(&lod) = lod.first() {
            let levels = m.field(ImageRecord::LEVELS);
            place.in_bounds = m.both(place.in_bounds, m.below(lod, levels));
            coordinates.push((lod, levels));
        }
        m.alu().observe_bounds(place.in_bounds, &coordinates);
        place
    }

    /// A level that the view lacks has size zero.
    fn query_size<A: ImageAlu>(
        &self,
        m: &Math<'_, A>,
        key: ImageKey,
        operands: &Operands<'_, A::Value>,
    ) -> Scalars<A::Value> {
        let lod = operands.ints(m, ImageOperand::Lod).first().copied();
        let level = lod.map_or(Level::FIRST, |lod| Level::of(key, lod));
        let exists = lod.map(|lod| m.below(lod, m.field(ImageRecord::LEVELS)));
        let mut sizes: Scalars<_> = (0..self.dimensions.axes).map(|axis| m.size(level, axis)).collect();
        if self.dimensions.arrayed {
            sizes.push(self.dimensions.array_size(m));
        }
        if let Some(exists) = exists {
            sizes.iter_mut().for_each(|size| *size = m.select(exists, *size, m.int(0)));
        }
        sizes
    }
}
