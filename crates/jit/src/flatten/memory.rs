//! Pointers, and accesses through them, one scalar at a time.

use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{self as ir, AtomicOp, Handle, Inst, LayoutId, LayoutShape, Leaf, MemoryAccess, Space};
use spirkit_runtime::Address;

use super::{Flattener, Frame, Item, Result, Scalars};
use crate::kernel::{Access, AccessId, Args, Bits, Input, MAX_NEAR_OFFSET, Op, Region, Stability, Value, VariableId};

/// `root` plus `offset` plus each index times its stride, in bytes.
#[derive(Clone)]
pub struct Pointer {
    root: Root,
    terms: SmallVec<[(Index, u32); 2]>,
    offset: i64,
}

/// A signed index.
#[derive(Clone, Copy)]
enum Index {
    Word(Value),
    Long(Bits),
}

#[derive(Clone, Copy)]
pub enum Root {
    Slot(Value),
    /// A slot that already holds what the shader stores in it.
    Table(Value),
    Private(VariableId),
    Address(Bits),
}

impl Pointer {
    pub fn to(root: Root) -> Self {
        Self { root, terms: SmallVec::new(), offset: 0 }
    }

    pub fn indexed(self, index: Value, stride: u32) -> Self {
        self.with_term(Index::Word(index), stride)
    }

    fn with_term(mut self, index: Index, stride: u32) -> Self {
        if stride != 0 {
            self.terms.push((index, stride));
        }
        self
    }

    pub fn moved(mut self, bytes: i64) -> Self {
        self.offset = self.offset.wrapping_add(bytes);
        self
    }
}

impl<'a> Flattener<'a> {
    /// A device address is itself. Any other pointer is its slot or variable, above a signed 32-bit offset; if the
    /// offset does not fit, it points nowhere.
    pub(super) fn pointer_bits(&mut self, pointer: &Pointer) -> Bits {
        let (offset, builder) = (self.sum_of_terms(pointer.offset, &pointer.terms), &mut self.builder);
        match pointer.root {
            Root::Address(address) => builder.apply(Prim::Add, Num::I64, &[address, offset]),
            Root::Private(variable) => {
                Bits { low: builder.narrowed(offset), high: builder.word(variable.index() as u32 + 1) }
            }
            Root::Slot(slot) | Root::Table(slot) => {
                let (fits, empty) = (builder.fits_a_word(offset), builder.word(0));
                Bits { low: offset.low, high: builder.select(fits, slot, empty) }
            }
        }
    }

    fn sum_of_terms(&mut self, offset: i64, terms: &[(Index, u32)]) -> Bits {
        let widen = |&(index, stride): &(Index, u32)| match index {
            Index::Word(word) => (self.builder.widened(word), stride),
            Index::Long(long) => (long, stride),
        };
        let terms: SmallVec<[_; 2]> = terms.iter().map(widen).collect();
        self.builder.exact_sum(offset, terms)
    }

    fn pointer(&mut self, frame: &Frame<'a>, value: ir::Value) -> Result<(Pointer, Space, LayoutId)> {
        let pointee = self.shader.pointee(frame.function.values[value].ty);
        let (space, layout) = pointee.expect("the verifier checks that addresses are pointers");
        let pointer = match self.item(frame, value) {
            Item::Pointer(pointer) => pointer,
            Item::Scalars(scalars) if space == Space::Physical => Pointer::to(Root::Address(scalars[0])),
            Item::Scalars(scalars) if space.is_per_invocation() => {
                let number = self.builder.kernel.constant(scalars[0].high).and_then(|number| number.checked_sub(1));
                let variable = number.map(|number| Handle::from_index(number as usize));
                match variable.and_then(|id| Some((id, self.builder.kernel.tables.variables.get(id)?.granule))) {
                    Some((variable, granule)) => {
                        let cell = self.builder.int_by(Prim::SShr, scalars[0].low, granule.ilog2());
                        Pointer::to(Root::Private(variable)).indexed(cell, granule)
                    }
                    None => return self.refuse("a pointer to private memory that is chosen at run time"),
                }
            }
            Item::Scalars(scalars) => {
                Pointer::to(Root::Slot(self.known_slot(scalars[0].high))).indexed(scalars[0].low, 1)
            }
        };
        Ok((pointer, space, layout))
    }

    /// An access chain, or a step along an array.
    pub(super) fn advance(&mut self, frame: &Frame<'a>, inst: &Inst) -> Result<Pointer> {
        let (mut pointer, _, mut layout) = self.pointer(frame, inst.args[0])?;
        for &arg in &inst.args[1..] {
            let (index, ty) = (self.scalar(frame, arg), self.type_of(frame, arg));
            let stride = match (&inst.op, &self.shader.layouts[layout].shape) {
                (ir::Op::Offset { stride }, _) => *stride,
                (_, LayoutShape::Repeated { element, stride, .. }) => {
                    layout = *element;
                    *stride
                }
                (_, LayoutShape::Struct { members, .. }) => {
                    let member = &members[self.builder.known_bits(index).unwrap_or(0) as usize];
                    (pointer, layout) = (pointer.moved(member.offset.into()), member.layout);
                    continue;
                }
                (_, LayoutShape::Leaf) => 0,
            };
            let is_long =
                ty.scalar().is_some_and(|scalar| scalar.bits == 64) && self.builder.widened(index.low) != index;
            pointer = if is_long {
                pointer.with_term(Index::Long(index), stride)
            } else {
                pointer.indexed(self.index(index, ty), stride)
            };
            if is_long && matches!(pointer.root, Root::Address(_)) {
                pointer = Pointer::to(Root::Address(self.pointer_bits(&pointer)));
            }
        }
        Ok(pointer)
    }

    pub(super) fn stability(&self, root: Root, space: Space, access: MemoryAccess) -> Stability {
        let others_write = access.coherent.is_some_and(|scope| scope > ir::Scope::Workgroup);
        match root {
            Root::Private(_) => Stability::Plain,
            Root::Table(_) => Stability::Invariant,
            _ if space == Space::PushConstant => Stability::Invariant,
            _ if (access.volatile || others_write) && space != Space::Uniform => Stability::Volatile,
            Root::Slot(slot) if self.home(slot).is_some_and(|array| array.is_invariant) => Stability::Invariant,
            Root::Slot(_) | Root::Address(_) => Stability::Plain,
        }
    }

    pub(super) fn load(&mut self, frame: &Frame<'a>, pointer: ir::Value, access: MemoryAccess) -> Result<Scalars> {
        let (pointer, space, layout) = self.pointer(frame, pointer)?;
        let (stability, leaves) = (self.stability(pointer.root, space, access), self.flat.leaves(layout));
        let read =
            |leaf: Leaf| self.read_scalar(&pointer.clone().moved(leaf.offset as i64), leaf.scalar.num(), stability);
        Ok(leaves.into_iter().map(read).collect())
    }

    pub(super) fn store(&mut self, frame: &Frame<'a>, inst: &Inst, access: MemoryAccess) -> Result<()> {
        let (pointer, space, layout) = self.pointer(frame, inst.args[0])?;
        if !matches!(pointer.root, Root::Table(_)) {
            let scalars = self.scalars(frame, inst.args[1]);
            self.write(&pointer, layout, &scalars, self.stability(pointer.root, space, access));
        }
        Ok(())
    }

    pub(super) fn write(&mut self, pointer: &Pointer, layout: LayoutId, scalars: &[Bits], stability: Stability) {
        for (leaf, &value) in self.flat.leaves(layout).into_iter().zip(scalars) {
            self.write_scalar(&pointer.clone().moved(leaf.offset as i64), leaf.scalar.num(), value, stability);
        }
    }

    /// The access to one element of `bytes` bytes, and its address operands.
    fn locate(&mut self, pointer: &Pointer, bytes: u32, float: bool, stability: Stability) -> (AccessId, Args) {
        let (mut terms, mut offset) = (pointer.terms.clone(), pointer.offset);
        let (region, selector) = match pointer.root {
            Root::Slot(slot) | Root::Table(slot) => (Region::Slots, slot),
            Root::Private(variable) => {
                let granule = self.builder.kernel.tables.variables[variable].granule;
                terms.iter_mut().for_each(|(_, stride)| *stride = stride.div_ceil(granule));
                offset = offset.div_euclid(granule.into());
                (Region::Private(variable), self.builder.word(0))
            }
            Root::Address(address) => {
                terms.push((Index::Word(address.low), 1));
                (Region::Allocations, self.allocation(address))
            }
        };
        let as_word = |&(index, stride): &(Index, u32)| match index {
            Index::Word(word) => Some((word, stride)),
            Index::Long(_) => None,
        };
        let terms: SmallVec<[(Value, u32); 2]> = match terms.iter().map(as_word).collect() {
            Some(words) => words,
            None => {
                // A near offset stays apart, so that neighbouring accesses still share their index.
                let kept = if (0..=MAX_NEAR_OFFSET as i64).contains(&offset) { offset } else { 0 };
                let sum = self.sum_of_terms(std::mem::replace(&mut offset, kept) - kept, &terms);
                smallvec![(self.builder.narrowed(sum), 1)]
            }
        };
        let strides = terms.iter().map(|&(_, stride)| stride).collect();
        let access = Access { region, strides, offset, element: bytes as u8, count: 1, float, stability };
        let args = [selector].into_iter().chain(terms.iter().map(|&(index, _)| index)).collect();
        (self.builder.kernel.tables.accesses.intern(access), args)
    }

    /// The number of the allocation that the address's low word, taken as signed, is an offset into; else zero.
    fn allocation(&mut self, address: Bits) -> Value {
        let (builder, spare) = (&mut self.builder, Address::OFFSET_BITS - 32);
        let borrow = builder.int_by(Prim::UShr, address.low, 31);
        let high = builder.int(Prim::Add, address.high, borrow);
        let (number, far) =
            (builder.int_by(Prim::UShr, high, spare), builder.int_by(Prim::And, high, (1 << spare) - 1));
        let (count, null) = (builder.emit(Op::Input(Input::Allocations), Args::new()), builder.word(0));
        let (near, exists) = (builder.int(Prim::Eq, far, null), builder.int(Prim::ULt, number, count));
        let valid = builder.int(Prim::And, near, exists);
        builder.select(valid, number, null)
    }

    /// How many bytes each access to a scalar moves, and how many accesses it takes.
    fn pieces(&self, pointer: &Pointer, ty: Num) -> (u32, u32) {
        let bytes = if ty == Num::Bool { 4 } else { ty.bits() / 8 };
        match pointer.root {
            Root::Private(variable) => {
                let granule = self.builder.kernel.tables.variables[variable].granule;
                (granule, bytes.div_ceil(granule))
            }
            _ => (bytes, 1),
        }
    }

    /// Whether a true bool is kept there as all ones, as in registers, and not as one.
    fn holds_masks(&self, pointer: &Pointer) -> bool {
        matches!(pointer.root, Root::Private(variable) if self.builder.kernel.tables.variables[variable].is_all_bools)
    }

    pub(super) fn read_scalar(&mut self, pointer: &Pointer, ty: Num, stability: Stability) -> Bits {
        let (bytes, count) = self.pieces(pointer, ty);
        let mut words = [self.builder.word(0); 2];
        for at in (0..count).map(|piece| piece * bytes) {
            let (access, args) = self.locate(&pointer.clone().moved(at.into()), bytes, ty == Num::F32, stability);
            let loaded = self.builder.emit(Op::Load(access), args);
            let placed = self.builder.int_by(Prim::Shl, loaded, at % 4 * 8);
            words[at as usize / 4] = self.builder.int(Prim::Or, words[at as usize / 4], placed);
            if bytes == 8 {
                words[1] = self.builder.emit(Op::Word(1), smallvec![loaded]);
            }
        }
        if ty == Num::Bool && !self.holds_masks(pointer) {
            let is_false = self.builder.int_by(Prim::Eq, words[0], 0);
            words[0] = self.builder.not(is_false);
        }
        Bits { low: words[0], high: words[1] }
    }

    pub(super) fn write_scalar(&mut self, pointer: &Pointer, ty: Num, mut value: Bits, stability: Stability) {
        if ty == Num::Bool && !self.holds_masks(pointer) {
            let [one, zero] = [1, 0].map(|bits| self.builder.word(bits));
            value.low = self.builder.select(value.low, one, zero);
        }
        let (bytes, count) = self.pieces(pointer, ty);
        for at in (0..count).map(|piece| piece * bytes) {
            let (access, mut args) = self.locate(&pointer.clone().moved(at.into()), bytes, false, stability);
            let mut piece = self.builder.int_by(Prim::UShr, if at < 4 { value.low } else { value.high }, at % 4 * 8);
            if count > 1 && bytes < 4 {
                piece = self.builder.int_by(Prim::And, piece, (1 << (8 * bytes)) - 1);
            }
            args.push(piece);
            if bytes == 8 {
                args.push(value.high);
            }
            self.builder.emit(Op::Store(access), args);
        }
    }

    pub(super) fn atomic(&mut self, frame: &Frame<'a>, inst: &Inst, op: AtomicOp) -> Result<Scalars> {
        let (pointer, _, layout) = self.pointer(frame, inst.args[0])?;
        let ty = self.shader.types[self.shader.layouts[layout].ty].scalar().map_or(Num::I64, |scalar| scalar.num());
        let operands: Scalars = inst.args[1..].iter().map(|&arg| self.scalar(frame, arg)).collect();
        if matches!(pointer.root, Root::Private(_)) {
            let (old, zero) = (self.read_scalar(&pointer, ty, Stability::Plain), self.builder.constant(ty, 0));
            let [value, comparator] = [0, 1].map(|at| operands.get(at).copied().unwrap_or(zero));
            let new = ir::scalar::expand_atomic(&mut self.builder, op, ty, old, value, comparator);
            self.write_scalar(&pointer, ty, new, Stability::Plain);
            return Ok(smallvec![old]);
        }
        let (access, mut args) = self.locate(&pointer, ty.bits().div_ceil(8), ty.is_float(), Stability::Volatile);
        args.extend(
            operands.iter().flat_map(|bits| [bits.low, bits.high].into_iter().take(ty.bits().div_ceil(32) as usize)),
        );
        let low = self.builder.emit(Op::Atomic(access, op), args);
        let high = if ty.bits() == 64 { self.builder.emit(Op::Word(1), smallvec![low]) } else { self.builder.word(0) };
        Ok(smallvec![Bits { low, high }])
    }

    pub(super) fn array_length(&mut self, frame: &Frame<'a>, block: ir::Value) -> Result<Scalars> {
        let (pointer, _, layout) = self.pointer(frame, block)?;
        let (Root::Slot(slot), Some((offset, stride))) = (pointer.root, self.shader.trailing_array(layout)) else {
            return self.refuse("the length of an array outside a bound buffer");
        };
        let size = self.builder.emit(Op::Size, smallvec![slot]);
        let end = self.builder.int_by(Prim::UMax, size, offset);
        let bytes = self.builder.int_by(Prim::Sub, end, offset);
        let length = self.builder.int_by(Prim::UDiv, bytes, stride);
        Ok(smallvec![self.builder.bits(length)])
    }
}
