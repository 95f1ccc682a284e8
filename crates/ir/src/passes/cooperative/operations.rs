//! What each instruction on cooperative matrices becomes.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Matrix;
use crate::{
    ConstantValue, CooperativeOp, Edit, Editor, GlobalId, Inst, InstId, MemoryAccess, Op, Promise, Pure, Reduction,
    Scalar, ScalarKind, Scan, SubgroupOp, Target, Terminator, Type, TypeId, Value,
};

/// How many sums a product builds side by side: enough to hide a multiplication's latency, few enough for registers.
const SUMS_AT_ONCE: usize = 8;

/// Where a matrix lies in memory.
#[derive(Clone, Copy)]
struct Tile {
    pointer: Value,
    stride: Value,
    column_major: bool,
    element_stride: u32,
}

/// The lowering of one instruction. Its steps give `None` only for types that the verifier would not have passed.
pub(super) struct Lowering<'a, 'b> {
    build: &'a mut Editor<'b>,
    size: u32,
    lane_input: GlobalId,
    lane: Option<Value>,
    /// By value.
    matrices: &'a [Option<Matrix>],
    /// By the first slot of a factor, and the element that each lane wants of it.
    gathered: FxHashMap<(Value, Vec<u32>), Value>,
}

impl<'a, 'b> Lowering<'a, 'b> {
    pub fn new(build: &'a mut Editor<'b>, size: u32, lane_input: GlobalId, matrices: &'a [Option<Matrix>]) -> Self {
        Self { build, size, lane_input, lane: None, matrices, gathered: FxHashMap::default() }
    }

    pub fn lower(mut self, inst: InstId) -> Edit {
        let inst = self.build.function.insts[inst].clone();
        self.replacement(&inst).map_or(Edit::Keep, Edit::done)
    }

    fn replacement(&mut self, inst: &Inst) -> Option<Option<Value>> {
        let (args, result) = (&inst.args[..], inst.results.first().copied());
        let slots = match inst.op {
            Op::Cooperative(CooperativeOp::Store { column_major, element_stride, access }) => {
                let tile = Tile { pointer: args[0], stride: self.word(args[2]), column_major, element_stride };
                return self.store(tile, args[1], access).map(|()| None);
            }
            Op::Cooperative(CooperativeOp::Length { rows, columns }) => {
                let length = (u64::from(rows) * u64::from(columns)).div_ceil(self.size.into());
                let scalar = self.build.type_of(result?).scalar()?;
                return Some(Some(self.build.literal(scalar, length)));
            }
            Op::Extract(ref path) if !self.has_part(args[0], path) => {
                let undefined = self.build.shader.plain_constant(self.type_id(result?), ConstantValue::Undefined);
                return Some(Some(self.build.constant(undefined)));
            }
            Op::Insert(ref path) if !self.has_part(args[0], path) => return Some(Some(args[0])),
            Op::Cooperative(CooperativeOp::Load { column_major, element_stride, access }) => {
                let tile = Tile { pointer: args[0], stride: self.word(args[1]), column_major, element_stride };
                self.load(tile, self.matrix(result?)?, access)?
            }
            Op::Cooperative(CooperativeOp::MulAdd { signed, saturating }) => {
                self.assume_whole_subgroup();
                self.multiply(args, result?, signed, saturating)?
            }
            Op::Construct => vec![args[0]; self.slot_count(self.matrix(result?)?) as usize],
            Op::Pure(op) => self.by_slot(op, args, self.matrix(result?)?)?,
            _ => return None,
        };
        Some(Some(self.build.emit(Op::Construct, self.type_id(result?), &slots)))
    }

    fn matrix(&self, value: Value) -> Option<Matrix> {
        *self.matrices.get(value.index())?
    }

    fn type_id(&self, value: Value) -> TypeId {
        self.build.function.values[value].ty
    }

    fn slot_count(&self, matrix: Matrix) -> u32 {
        matrix.elements().div_ceil(self.size)
    }

    fn has_part(&self, whole: Value, path: &[u32]) -> bool {
        let whole = Cow::Borrowed(self.build.type_of(whole));
        path.iter().try_fold(whole, |ty, &index| self.build.shader.types.part(&ty, index)).is_some()
    }

    fn slots(&mut self, matrix: Value) -> Option<Vec<Value>> {
        (0..self.slot_count(self.matrix(matrix)?)).map(|slot| self.build.extract_verbatim(matrix, slot)).collect()
    }

    fn word(&mut self, integer: Value) -> Value {
        self.convert(integer, Scalar::U32, false)
    }

    fn convert(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        let op = match self.build.type_of(value).scalar() {
            Some(from) if from == to => return value,
            Some(from) if from.bits == to.bits => Pure::Bitcast,
            _ if to.kind == ScalarKind::Float => Pure::FConvert,
            _ if signed => Pure::SConvert,
            _ => Pure::UConvert,
        };
        self.build.compute(op, Type::Scalar(to), &[value])
    }

    fn lane(&mut self) -> Option<Value> {
        if self.lane.is_none() {
            let input = self.build.global(self.lane_input);
            self.lane = Some(self.build.load(input));
        }
        self.lane
    }

    /// The row and column of the lane's element in a slot. A lane past the end gets the last element.
    fn position(&mut self, matrix: Matrix, slot: u32) -> Option<[Value; 2]> {
        let (lane, first) = (self.lane()?, slot * self.size);
        if matrix.columns.is_multiple_of(self.size) {
            let row = self.build.literal(Scalar::U32, (first / matrix.columns).into());
            return Some([row, self.build.apply_to(Pure::IAdd, lane, (first % matrix.columns).into())]);
        }
        let mut element = self.build.apply_to(Pure::IAdd, lane, first.into());
        if first + self.size > matrix.elements() {
            element = self.build.apply_to(Pure::UMin, element, (matrix.elements() - 1).into());
        }
        Some([Pure::UDiv, Pure::UMod].map(|op| self.build.apply_to(op, element, matrix.columns.into())))
    }

    fn address(&mut self, tile: Tile, matrix: Matrix, slot: u32) -> Option<Value> {
        let [row, column] = self.position(matrix, slot)?;
        let (line, within) = if tile.column_major { (column, row) } else { (row, column) };
        let (space, _) = self.build.shader.pointee(self.type_id(tile.pointer))?;
        let scalar = self.build.shader.types.intern(Type::Scalar(matrix.scalar));
        let ty = self.build.shader.pointer_to_packed(space, scalar)?;
        let steps = self.build.apply(Pure::IMul, &[line, tile.stride]);
        let start = self.build.emit(Op::Offset { stride: tile.element_stride }, ty, &[tile.pointer, steps]);
        Some(self.build.emit(Op::Offset { stride: u32::from(matrix.scalar.bits / 8) }, ty, &[start, within]))
    }

    // What Vulkan asks of the shader is stated as assumptions, since the checker sees only what is left of a matrix.

    fn assume_whole_subgroup(&mut self) {
        let (one, invocations) = (self.build.uint(1), self.build.shader.entry.workgroup_size.iter().product::<u32>());
        let count = Op::Subgroup(SubgroupOp::Arithmetic(Reduction::IAdd, Scan::Reduce));
        let present = self.build.emit(count, self.type_id(one), &[one]);
        let is_whole = self.build.test_against(Pure::IEqual, present, self.size.min(invocations).into());
        self.build.effect(Op::Assume(Promise::MatrixWholeSubgroup), &[is_whole]);
    }

    fn assume_tile(&mut self, tile: Tile, matrix: Matrix) {
        self.assume_whole_subgroup();
        let [bool, wide] = [Scalar::BOOL, Scalar::U64].map(|scalar| self.build.shader.numeric(scalar, 1));
        let address = self.build.emit(Op::PointerToInt, wide, &[tile.pointer]);
        let start = self.word(address);
        let agree = [start, tile.stride].map(|it| self.build.emit(Op::Subgroup(SubgroupOp::AllEqual), bool, &[it]));
        let agree = self.build.apply(Pure::LogicalAnd, &agree);
        self.build.effect(Op::Assume(Promise::MatrixSameOperands), &[agree]);

        // VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986
        let line = if tile.column_major { matrix.rows } else { matrix.columns } * u32::from(matrix.scalar.bits / 8);
        let stride = self.build.apply_to(Pure::IMul, tile.stride, tile.element_stride.into());
        let excess = [start, stride].map(|bytes| self.build.apply_to(Pure::UMod, bytes, line.clamp(1, 16).into()));
        let excess = self.build.apply(Pure::BitwiseOr, &excess);
        let is_aligned = self.build.test_against(Pure::IEqual, excess, 0);
        self.build.effect(Op::Assume(Promise::MatrixAligned), &[is_aligned]);
    }

    fn load(&mut self, tile: Tile, matrix: Matrix, access: MemoryAccess) -> Option<Vec<Value>> {
        self.assume_tile(tile, matrix);
        let ty = self.build.shader.types.intern(Type::Scalar(matrix.scalar));
        let slots = (0..self.slot_count(matrix)).map(|slot| {
            let address = self.address(tile, matrix, slot)?;
            Some(self.build.emit(Op::Load(MemoryAccess { alignment: None, ..access }), ty, &[address]))
        });
        slots.collect()
    }

    fn store(&mut self, tile: Tile, value: Value, access: MemoryAccess) -> Option<()> {
        let matrix = self.matrix(value)?;
        self.assume_tile(tile, matrix);
        for (value, slot) in self.slots(value)?.into_iter().zip(0..) {
            let address = self.address(tile, matrix, slot)?;
            let holders = matrix.elements() - slot * self.size;
            let block = if holders < self.size { self.block_for_lanes_below(holders)? } else { self.build.block };
            let store = Op::Store(MemoryAccess { alignment: None, ..access });
            self.build.function.append(block, store, &[address, value], self.build.origin);
        }
        Some(())
    }

    fn block_for_lanes_below(&mut self, count: u32) -> Option<crate::BlockId> {
        let args = [self.lane()?, self.build.literal(Scalar::U32, count.into())];
        let condition = self.build.test(Pure::ULessThan, &args);
        let [then, otherwise] = [(); 2].map(|()| self.build.function.add_block(self.build.origin));
        let target = Target::Exit(self.build.effect(Op::If { then, otherwise }, &[condition]));
        for block in [then, otherwise] {
            self.build.function.blocks[block].terminator = Terminator::Jump { target, values: Vec::new() };
        }
        Some(then)
    }

    fn by_slot(&mut self, op: Pure, args: &[Value], result: Matrix) -> Option<Vec<Value>> {
        let op = match op {
            Pure::MatrixTimesScalar if result.scalar.is_integer() => Pure::IMul,
            Pure::MatrixTimesScalar => Pure::FMul,
            op => op,
        };
        let slots = (0..self.slot_count(result)).map(|slot| {
            let args: Vec<_> = args.iter().map(|&arg| self.build.extract_verbatim(arg, slot).unwrap_or(arg)).collect();
            self.build.compute(op, Type::Scalar(result.scalar), &args)
        });
        Some(slots.collect())
    }

    /// Floats are summed in order of `k`, fused, in at least 32 bits, and rounded to the result's type at the end.
    fn multiply(&mut self, args: &[Value], result: Value, signed: [bool; 4], saturating: bool) -> Option<Vec<Value>> {
        let (product, inner) = (self.matrix(result)?, self.matrix(args[0])?.columns);
        let is_float = !product.scalar.is_integer();
        let wide = Scalar { bits: product.scalar.bits.max(32), ..product.scalar };
        let mut widened = Vec::new();
        for (&arg, signed) in args.iter().zip(signed) {
            widened.push(self.slots(arg)?.into_iter().map(|slot| self.convert(slot, wide, signed)).collect::<Vec<_>>());
        }
        let [a, b, c] = &widened[..] else { return None };
        let saturates = saturating && !is_float;
        let mut sums = if saturates { vec![self.build.literal(wide, 0); c.len()] } else { c.clone() };
        for (chunk, first) in sums.chunks_mut(SUMS_AT_ONCE).zip((0..).step_by(SUMS_AT_ONCE)) {
            for k in 0..inner {
                for (sum, slot) in chunk.iter_mut().zip(first..) {
                    let left = self.gather(a, product, slot, [inner, 0], k)?;
                    let right = self.gather(b, product, slot, [0, 1], k * product.columns)?;
                    *sum = if is_float {
                        self.build.apply(Pure::Fma, &[left, right, *sum])
                    } else {
                        let term = self.build.apply(Pure::IMul, &[left, right]);
                        self.build.apply(Pure::IAdd, &[term, *sum])
                    };
                }
            }
        }
        let results = sums.into_iter().zip(c).map(|(sum, &addend)| {
            let [sum, addend] = [sum, addend].map(|value| self.convert(value, product.scalar, signed[3]));
            if !saturates {
                return sum;
            }
            let one = self.build.literal(product.scalar, 1);
            self.build.apply(if signed[3] { Pure::SDotAccSat } else { Pure::UDotAccSat }, &[sum, one, addend])
        });
        Some(results.collect())
    }

    /// Element `row * steps[0] + column * steps[1] + offset` of a factor, for each lane's place in a slot of the product.
    fn gather(&mut self, factor: &[Value], product: Matrix, slot: u32, steps: [u32; 2], offset: u32) -> Option<Value> {
        let size = self.size;
        let places = (0..size).map(|lane| (slot * size + lane).min(product.elements() - 1));
        let wanted =
            places.map(|place| place / product.columns * steps[0] + place % product.columns * steps[1] + offset);
        let key = (factor[0], wanted.collect::<Vec<_>>());
        if let Some(&value) = self.gathered.get(&key) {
            return Some(value);
        }
        let (wanted, first) = (&key.1, key.1[0]);
        let (held, ty) = (factor[(first / size) as usize], self.type_id(factor[0]));
        let value = if first.is_multiple_of(size) && wanted.iter().copied().eq(first..first + size) {
            held
        } else if wanted.iter().all(|&element| element == first) {
            let lane = self.build.literal(Scalar::U32, (first % size).into());
            self.build.emit(Op::Subgroup(SubgroupOp::Broadcast), ty, &[held, lane])
        } else {
            let position = self.position(product, slot)?;
            let terms = [0, 1].map(|axis| self.build.apply_to(Pure::IMul, position[axis], steps[axis].into()));
            let element = self.build.apply(Pure::IAdd, &terms);
            let element = self.build.apply_to(Pure::IAdd, element, offset.into());
            self.shuffle(factor, element, wanted)?
        };
        self.gathered.insert(key, value);
        Some(value)
    }

    /// Each lane's own `element` of a factor, which is one of `wanted`.
    fn shuffle(&mut self, factor: &[Value], element: Value, wanted: &[u32]) -> Option<Value> {
        let mut slots: Vec<_> = wanted.iter().map(|element| element / self.size).collect();
        slots.sort_unstable();
        slots.dedup();
        let lane = self.build.apply_to(Pure::BitwiseAnd, element, (self.size - 1).into());
        let (ty, mut chosen) = (self.type_id(factor[0]), None);
        for slot in slots {
            let moved = self.build.emit(Op::Subgroup(SubgroupOp::Shuffle), ty, &[factor[slot as usize], lane]);
            chosen = Some(chosen.map_or(moved, |earlier| {
                let first = self.build.literal(Scalar::U32, (slot * self.size).into());
                let is_earlier = self.build.test(Pure::ULessThan, &[element, first]);
                self.build.emit(Op::Select, ty, &[is_earlier, earlier, moved])
            }));
        }
        chosen
    }
}
