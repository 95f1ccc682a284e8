//! Robust access: every index is clamped to what it indexes, as WebGPU asks, unless it is known to be in range.
//!
//! An index is taken as signed, as SPIR-V takes it, so a negative one becomes 0. The same goes for the integer
//! coordinates, levels and samples of images.

use rustc_hash::FxHashMap;
use spirkit_spirv::{self as spirv, Class, Dim, ImageOperands, Module};

use super::ranges::Ranges;
use crate::stack::deeper;
use crate::{
    BlockId, Editor, InstId, Op, OpaqueOp, OpaqueOperand, Origin, Pure, Scalar, Space, Target, Type, TypeId, Value,
    WholeModule,
};

/// An access whose bounds the shader cannot know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unbounded {
    /// Into an array of descriptors that has no length.
    Descriptors(Origin),
    /// Through a device address or pointer arithmetic, or of a tile of memory.
    Pointer(Origin),
}

/// Returns the accesses that could not be clamped.
pub fn clamp_indices(whole: &mut WholeModule<'_>) -> Vec<Unbounded> {
    let (module, mut unbounded) = (whole.module, Vec::new());
    for id in whole.shader.reached_functions() {
        whole.shader.edit(id, |editor| {
            let (ranges, jumps, body) = (Ranges::new(editor.function), editor.function.jumps(), editor.function.body);
            Clamper { module, ranges, jumps, unbounded: &mut unbounded }.block(editor, body);
        });
    }
    unbounded
}

struct Clamper<'a> {
    module: &'a Module,
    ranges: Ranges,
    jumps: FxHashMap<Target, Vec<BlockId>>,
    unbounded: &'a mut Vec<Unbounded>,
}

impl Clamper<'_> {
    fn block(&mut self, editor: &mut Editor, block: BlockId) {
        let (insts, mark) = (std::mem::take(&mut editor.function.blocks[block].insts), self.ranges.mark());
        editor.append(block, |editor| {
            for id in insts {
                editor.origin = editor.function.insts[id].origin;
                deeper(|| self.instruction(editor, id));
                self.ranges.define(editor, &editor.function.insts[id]);
                editor.place(id);
            }
        });
        self.ranges.restore(mark);
    }

    fn instruction(&mut self, editor: &mut Editor, id: InstId) {
        let args = editor.function.insts[id].args.clone();
        match editor.function.insts[id].op.clone() {
            Op::Access => self.access(editor, id),
            Op::ExtractDynamic | Op::InsertDynamic => {
                let last = args.len() - 1;
                editor.function.insts[id].args[last] = self.below_constant(editor, args[last], editor.lanes(args[0]));
            }
            Op::Opaque(opaque) => self.carried(editor, id, &opaque),
            Op::If { then, otherwise } => {
                for (arm, truth) in [(then, true), (otherwise, false)] {
                    let mark = self.ranges.mark();
                    self.ranges.assume(editor, args[0], truth);
                    self.block(editor, arm);
                    self.ranges.restore(mark);
                }
                // What follows a guard runs only where the guard let it.
                if let Some(&[only]) = self.jumps.get(&Target::Exit(id)).map(Vec::as_slice)
                    && [then, otherwise].contains(&only)
                {
                    self.ranges.assume(editor, args[0], only == then);
                }
            }
            op => {
                if let Op::Loop { .. } = op {
                    self.ranges.enter_loop(editor, id);
                }
                op.blocks().for_each(|block| self.block(editor, block));
            }
        }
    }

    fn access(&mut self, editor: &mut Editor, id: InstId) {
        let indexed = editor.shader.indexed_types(editor.function, &editor.function.insts[id]);
        for (ty, at) in indexed.into_iter().zip(1..) {
            let index = editor.function.insts[id].args[at];
            editor.function.insts[id].args[at] = match editor.shader.types[ty] {
                Type::Struct { .. } => continue,
                Type::Array { symbolic: Some(length), .. } => {
                    let length = editor.constant(length);
                    below(editor, index, length)
                }
                Type::RuntimeArray { .. } => match self.runtime_length(editor, id, at) {
                    Some(length) => below(editor, index, length),
                    None => continue,
                },
                _ => self.below_constant(editor, index, editor.shader.part_count(ty)),
            };
        }
    }

    /// The length of the runtime array that operand `at` of an access chain indexes.
    fn runtime_length(&mut self, editor: &mut Editor, id: InstId, at: usize) -> Option<Value> {
        let args = editor.function.insts[id].args.clone();
        let (root, mut indices) = editor.function.path(args[0]);
        indices.extend(&args[1..at]);
        let is_buffer = matches!(editor.space(root), Some(Space::Storage | Space::Other(spirv::StorageClass::Uniform)));
        let (Some(_member), true) = (indices.pop(), is_buffer) else {
            let is_descriptors = editor.function.as_global(root).is_some() && indices.is_empty();
            self.unbounded
                .push(if is_descriptors { Unbounded::Descriptors } else { Unbounded::Pointer }(editor.origin));
            return None;
        };
        let block = editor.access(root, &indices);
        if block != root {
            editor.function.values[block].decorations =
                editor.function.values[editor.function.insts[id].results[0]].decorations.clone();
        }
        let word = editor.shader.numeric(Scalar::U32, 1);
        Some(editor.emit(Op::ArrayLength, word, &[block]))
    }

    fn below_constant(&self, editor: &mut Editor, index: Value, count: u32) -> Value {
        let (ty, largest) = (editor.ty(index), editor.scalar(index).num().mask() >> 1);
        let last = u64::from(count.saturating_sub(1)).min(largest);
        match editor.bits(index) {
            _ if self.ranges.most(editor, index) <= last => index,
            Some(bits) => editor.splat(ty, if bits > largest { 0 } else { last }),
            None => {
                let [zero, last] = [0, last].map(|bits| editor.splat(ty, bits));
                editor.apply(Pure::SClamp, &[index, zero, last])
            }
        }
    }

    fn carried(&mut self, editor: &mut Editor, id: InstId, opaque: &OpaqueOp) {
        use spirv::Op as S;
        let is_address = |&arg: &Value| {
            matches!(editor.type_of(arg), Type::Opaque { op: S::TypePointer | S::TypeUntypedPointerKHR, .. })
        };
        let is_unbounded = match opaque.op {
            S::ImageFetch
            | S::ImageRead
            | S::ImageWrite
            | S::ImageSparseFetch
            | S::ImageSparseRead
            | S::ImageTexelPointer => self.texel(editor, id, opaque).is_none(),
            S::AccessChain | S::InBoundsAccessChain | S::PtrAccessChain | S::InBoundsPtrAccessChain => true,
            S::CooperativeMatrixLoadKHR
            | S::CooperativeMatrixStoreKHR
            | S::CooperativeMatrixLoadNV
            | S::CooperativeMatrixStoreNV => true,
            S::CooperativeMatrixLoadTensorNV | S::CooperativeMatrixStoreTensorNV | S::UntypedImageTexelPointerEXT => {
                true
            }
            S::CooperativeVectorLoadNV | S::CooperativeVectorStoreNV | S::RawAccessChainNV => true,
            S::VectorExtractDynamic | S::VectorInsertDynamic => true,
            S::Load | S::Store => editor.function.insts[id].args[..1].iter().any(is_address),
            op => {
                matches!(op.class(), Class::Memory | Class::Atomic)
                    && editor.function.insts[id].args.iter().any(is_address)
            }
        };
        if is_unbounded {
            self.unbounded.push(Unbounded::Pointer(editor.origin));
        }
    }

    /// Clamps the level, the sample and the coordinate of an access to a texel.
    fn texel(&mut self, editor: &mut Editor, id: InstId, opaque: &OpaqueOp) -> Option<()> {
        use spirv::Op as S;
        let mut args = editor.function.insts[id].args.clone();
        let image = if opaque.op == S::ImageTexelPointer { editor.load(args[0]) } else { args[0] };
        let &Type::Opaque { op: S::TypeImage, id: declaration } = editor.type_of(image) else { return None };
        let declaration = self.module.def(declaration)?;
        let (dim, [arrayed, multisampled, sampled]) =
            (declaration.value(1), [3, 4, 5].map(|n| declaration.literal(n) == 1));
        let dimensions = match dim {
            // It is read at the fragment's own position.
            Dim::SubpassData | Dim::TileImageDataEXT => return Some(()),
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        };
        let position = |wanted| operand_position(opaque, wanted);
        let sample = if opaque.op == S::ImageTexelPointer { Some(2) } else { position(ImageOperands::Sample) };
        for (at, count, applies) in
            [(position(ImageOperands::Lod), S::ImageQueryLevels, sampled), (sample, S::ImageQuerySamples, multisampled)]
        {
            if let (Some(at), true) = (at, applies)
                && editor.bits(args[at]) != Some(0)
            {
                let count = query(editor, count, editor.ty(args[at]), &[image]);
                args[at] = below(editor, args[at], count);
            }
        }
        let size_type = editor.shader.numeric(editor.scalar(args[1]), dimensions + u32::from(arrayed));
        let size = if sampled && !multisampled && !matches!(dim, Dim::Buffer | Dim::Rect) {
            let level = position(ImageOperands::Lod).map_or_else(|| editor.uint(0), |at| args[at]);
            query(editor, S::ImageQuerySizeLod, size_type, &[image, level])
        } else {
            query(editor, S::ImageQuerySize, size_type, &[image])
        };
        let offset = position(ImageOperands::ConstOffset).or(position(ImageOperands::Offset)).map(|at| args[at]);
        args[1] = clamp_coordinate(editor, args[1], size, offset, dim == Dim::Cube);
        editor.function.insts[id].args = args;
        Some(())
    }
}

/// Where an image operand stands among the instruction's arguments.
fn operand_position(opaque: &OpaqueOp, wanted: ImageOperands) -> Option<usize> {
    let (first, mask) = opaque.operands.iter().enumerate().find_map(|(at, operand)| match *operand {
        OpaqueOperand::Word(mask) => Some((at, ImageOperands(mask))),
        _ => None,
    })?;
    let before =
        mask.bits().take_while(|&bit| bit != wanted).map(|bit| bit.info().map_or(0, |info| info.parameters().len()));
    mask.contains(wanted).then(|| first + before.sum::<usize>())
}

fn query(editor: &mut Editor, op: spirv::Op, ty: TypeId, args: &[Value]) -> Value {
    let operands = vec![OpaqueOperand::Value; args.len()];
    editor.emit(Op::Opaque(Box::new(OpaqueOp { op, set: None, operands })), ty, args)
}

fn clamp_coordinate(
    editor: &mut Editor,
    coordinate: Value,
    mut size: Value,
    offset: Option<Value>,
    is_cube: bool,
) -> Value {
    let (ty, scalar) = (editor.ty(coordinate), editor.scalar(coordinate));
    // Each is padded to the coordinate's length, which may be more than the image needs.
    let padded = |editor: &mut Editor, mut parts: Vec<Value>, bits| {
        parts.resize(editor.lanes(coordinate) as usize, editor.literal(scalar, bits));
        editor.construct(ty, &parts)
    };
    if is_cube || editor.ty(size) != ty {
        let mut parts = editor.parts(size);
        if is_cube {
            // Its third coordinate counts faces, six to a layer.
            let layers = if parts.len() == 3 { parts.remove(2) } else { editor.literal(scalar, 1) };
            parts.push(editor.apply_to(Pure::IMul, layers, 6));
        }
        size = padded(editor, parts, 1);
    }
    let Some(offset) = offset else { return below(editor, coordinate, size) };
    let offset = editor.resize(offset, scalar, true);
    let parts = editor.parts(offset);
    let offset = padded(editor, parts, 0);
    let moved = editor.apply(Pure::IAdd, &[coordinate, offset]);
    let clamped = below(editor, moved, size);
    editor.apply(Pure::ISub, &[clamped, offset])
}

/// `index` kept from zero to one less than `count`. A clamp would be undefined for a count of zero, so it takes two steps.
fn below(editor: &mut Editor, index: Value, count: Value) -> Value {
    let wider = if editor.scalar(index).bits >= editor.scalar(count).bits { index } else { count };
    let scalar = editor.scalar(wider);
    let (index, count) = (editor.resize(index, scalar, true), editor.resize(count, scalar, true));
    let last = editor.apply_to(Pure::ISub, count, 1);
    let at_most_last = editor.apply(Pure::SMin, &[index, last]);
    editor.apply_to(Pure::SMax, at_most_last, 0)
}

impl Unbounded {
    pub fn explain(self) -> spirv::Diagnostic {
        let (origin, what, help) = match self {
            Self::Descriptors(origin) => {
                (origin, "an array of descriptors that has no length", "declare the array with a length")
            }
            Self::Pointer(origin) => {
                (origin, "memory whose size the shader does not know", "use an array in a bound buffer")
            }
        };
        let error = spirv::Diagnostic::error(format!("an access cannot be clamped: it is into {what}"));
        error.with_code(crate::UNSUPPORTED).at(origin).with_help(help)
    }
}
