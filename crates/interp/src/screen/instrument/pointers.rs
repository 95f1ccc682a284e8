//! Follows each pointer as a sum of indices, and checks those against their arrays.

use spirkit_ir::{Inst, InstId, LayoutId, LayoutShape, Op, Pure, Scalar, Space, Value};

use super::super::Declined;
use super::super::survey::{self, Action, Root};
use super::{Instrumenter, Taint};
use crate::domains::Conditions;

/// An index into a runtime array, and a device address's own offset, must stay below this many bytes. With variables
/// below it too, and the limits on moves, no offset passes 32 bits.
pub(super) const MOST_BYTES: u32 = 1 << 30;
const MOST_BYTES_MOVED: u32 = 1 << 27;
const MOST_MOVES: usize = 4;

/// `fixed` plus each 32-bit index times its stride.
#[derive(Clone, Default)]
pub(super) struct Sum {
    pub terms: Vec<(Value, u32)>,
    pub fixed: u32,
}

#[derive(Clone)]
pub(super) struct Pointer {
    pub root: Root,
    /// The pointer that the sums start from.
    pub base: Value,
    pub bytes: Sum,
    /// The position of the first scalar that it points at.
    pub scalars: Sum,
    /// Whether an index on the way is undefined or out of bounds, which counts only once it is used.
    wrong: Taint,
    /// The end of the array that it is an element of, which a move must not pass.
    array_end: Option<Sum>,
    moves: usize,
}

impl Instrumenter<'_, '_> {
    fn pointer(&mut self, value: Value) -> Result<Pointer, Declined> {
        if let Some(pointer) = self.pointers.get(&value) {
            return Ok(pointer.clone());
        }
        let (root, wrong) = (survey::root(self.source, self.function, value)?, self.any_taint(&[value]));
        Ok(Pointer {
            root,
            base: value,
            bytes: Sum::default(),
            scalars: Sum::default(),
            wrong,
            array_end: None,
            moves: 0,
        })
    }

    fn layout(&self, pointer: Value) -> Result<(Space, LayoutId), Declined> {
        self.source.pointee(self.function.values[pointer].ty).ok_or("an operand is not a pointer")
    }

    /// Whether an index is negative, or not below `limit`.
    pub(super) fn is_at_least(&mut self, index: Value, limit: u32) -> Taint {
        let ty = self.editor.scalar(index);
        let limit = u64::from(limit).min(1 << (ty.bits - 1));
        let outside = self.compare(Pure::UGreaterThanEqual, (index, ty), limit as f64);
        self.unless_false(outside)
    }

    /// The value of a sum, in units that divide each of its parts.
    pub(super) fn total(&mut self, sum: &Sum, unit: u32) -> Value {
        let mut total = self.editor.uint(sum.fixed / unit);
        for &(index, stride) in &sum.terms {
            let term = self.editor.apply_to(Pure::IMul, index, (stride / unit).into());
            total = self.editor.apply(Pure::IAdd, &[total, term]);
        }
        total
    }

    /// Steps to the element of an array that has `limit` of them, each with so many bytes and scalars.
    fn step(&mut self, pointer: &mut Pointer, index: Value, limit: u32, strides: [u32; 2]) {
        let (outside, undefined) = (self.is_at_least(index, limit), self.any_taint(&[index]));
        pointer.wrong = self.any(&[pointer.wrong, outside, undefined]);
        let (known, index) = (self.known(index), self.editor.resize(index, Scalar::U32, false));
        for (sum, stride) in [&mut pointer.bytes, &mut pointer.scalars].into_iter().zip(strides) {
            match known {
                Some(index) => sum.fixed = sum.fixed.wrapping_add((index as u32).wrapping_mul(stride)),
                None => sum.terms.push((index, stride)),
            }
        }
    }

    pub(super) fn derive_pointer(&mut self, inst: &Inst) -> Result<(), Declined> {
        let (mut pointer, (space, mut layout)) = (self.pointer(inst.args[0])?, self.layout(inst.args[0])?);
        for &index in &inst.args[1..] {
            let outer = &self.source.layouts[layout];
            match (&inst.op, &outer.shape) {
                (&Op::Offset { stride }, _) => {
                    pointer.moves += 1;
                    self.step(&mut pointer, index, MOST_BYTES_MOVED / stride.max(1), [stride, 0]);
                }
                (_, &LayoutShape::Repeated { element, stride, count }) => {
                    let end = |count: u32| pointer.bytes.fixed.wrapping_add(count.wrapping_mul(stride));
                    pointer.array_end =
                        count.map(|count| Sum { terms: pointer.bytes.terms.clone(), fixed: end(count) });
                    let scalars = self.flat.count(self.source.layouts[element].ty) as u32;
                    self.step(&mut pointer, index, count.unwrap_or(MOST_BYTES / stride.max(1)), [stride, scalars]);
                    self.check_clamp(space, index);
                    layout = element;
                }
                (_, LayoutShape::Struct { members, .. }) => {
                    let at = self.known(index).unwrap_or(0) as u32;
                    pointer.bytes.fixed = pointer.bytes.fixed.wrapping_add(members[at as usize].offset);
                    pointer.scalars.fixed =
                        pointer.scalars.fixed.wrapping_add(self.flat.part(outer.ty, &[at]).start as u32);
                    layout = members[at as usize].layout;
                }
                (_, LayoutShape::Leaf) => return Err("an access chain goes into a scalar"),
            }
        }
        if pointer.moves > MOST_MOVES || pointer.root == Root::Address && pointer.bytes.fixed >= MOST_BYTES {
            return Err("it moves a pointer far");
        }
        // A device address may be stored or selected, and then stands alone.
        let taint = self.any_taint(&inst.args);
        self.set_all_taints(&inst.results, &[taint]);
        self.pointers.insert(inst.results[0], pointer);
        Ok(())
    }

    fn check_clamp(&mut self, space: Space, index: Value) {
        if let Some(Inst { op: Op::Pure(Pure::UMin), args, .. }) = self.function.source(index)
            && self.options.clamps.cover(space)
        {
            let was_clamped = self.editor.test(Pure::UGreaterThan, args);
            self.flag(Some(was_clamped));
        }
    }

    /// Flags an access of `size` bytes, at this offset, that passes an end.
    pub(super) fn must_end_by(&mut self, offset: Value, size: u32, end: Value) {
        let reached = self.editor.apply_to(Pure::IAdd, offset, size.into());
        let passes = self.editor.test(Pure::UGreaterThan, &[reached, end]);
        self.flag(Some(passes));
    }

    pub(super) fn access(&mut self, id: InstId, inst: &Inst) -> Result<(), Declined> {
        let (pointer, (space, layout)) = (self.pointer(inst.args[0])?, self.layout(inst.args[0])?);
        let action = survey::action(&inst.op).unwrap_or(Action::Read);
        self.flag(pointer.wrong);
        if space.is_per_invocation() {
            return self.access_private(inst, &pointer, layout);
        }
        self.count_access();
        self.must_be_defined(&inst.args[1..]);
        if pointer.moves > 0 {
            let (offset, size) = (self.total(&pointer.bytes, 1), self.source.layouts[layout].size);
            if let Some(end) = &pointer.array_end {
                let end = self.total(end, 1);
                self.must_end_by(offset, size, end);
            }
            if space == Space::Workgroup {
                let end = self.editor.uint(self.source.layouts[self.layout(pointer.base)?.1].size);
                self.must_end_by(offset, size, end);
            }
        }
        if space == Space::Workgroup {
            self.access_workgroup(inst, action, self.survey.phases[&id].max(1), &pointer, layout)
        } else {
            self.access_device(inst, action, &pointer, layout)
        }
    }
}
