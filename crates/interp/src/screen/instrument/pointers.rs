//! Follows each pointer as a sum of indices, and checks those against their arrays.

use spirkit_ir::{Inst, InstId, LayoutId, LayoutShape, Op, Pure, Scalar, Space, Value};

use super::super::roots::Root;
use super::super::survey::{self, Action, Usage};
use super::super::{Declined, Suspicion};
use super::tags::Differs;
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
    /// Whether an index on the way is out of bounds, and whether one is undefined. Both count only once it is used.
    pub wrong: Taint,
    undefined: Taint,
    /// The end of the array that it is an element of, which a move must not pass.
    array_end: Option<Sum>,
    moves: usize,
}

impl Pointer {
    pub fn has_moved(&self) -> bool {
        self.moves > 0
    }
}

/// A load, a store or an atomic on memory that invocations share.
#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub id: InstId,
    pub inst: &'a Inst,
    pub action: Action,
    pub pointer: &'a Pointer,
    pub layout: LayoutId,
    pub differs: Differs,
}

impl Instrumenter<'_, '_> {
    pub(super) fn root(&self, reference: Value) -> Result<Root, Declined> {
        self.survey.roots.get(self.source, self.function, reference)
    }

    fn pointer(&mut self, value: Value) -> Result<Pointer, Declined> {
        if let Some(pointer) = self.pointers.get(&value) {
            return Ok(pointer.clone());
        }
        let (root, undefined) = (self.root(value)?, self.any_taint(&[value]));
        let mut pointer = Pointer {
            root,
            base: value,
            bytes: Sum::default(),
            scalars: Sum::default(),
            wrong: None,
            undefined,
            array_end: None,
            moves: 0,
        };
        if let Some(variable) = self.survey.roots.chosen_in(value) {
            pointer.base = self.editor.global(variable);
            let unit = self.survey.usage.get(&root).map_or(1, Usage::cell_bytes);
            pointer.bytes.terms.push((self.distance(pointer.base, value, unit), unit));
            pointer.moves = 1;
        }
        Ok(pointer)
    }

    /// How many units of so many bytes a chosen pointer lies after the start of its variable.
    fn distance(&mut self, start: Value, chosen: Value, unit: u32) -> Value {
        let wide = self.editor.shader.numeric(Scalar::U64, 1);
        let ends = [chosen, start].map(|pointer| self.editor.emit(Op::PointerToInt, wide, &[pointer]));
        let bytes = self.editor.apply(Pure::ISub, &ends);
        let is_far = self.is_at_least(bytes, MOST_BYTES);
        self.flag(Suspicion::Untracked, is_far);
        let bytes = self.editor.resize(bytes, Scalar::U32, false);
        self.editor.apply_to(Pure::ShiftRightLogical, bytes, unit.ilog2().into())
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
        let mut total = self.editor.uint((sum.fixed as i32 / unit as i32) as u32);
        for &(index, stride) in &sum.terms {
            let term = self.editor.apply_to(Pure::IMul, index, (stride / unit).into());
            total = self.editor.apply(Pure::IAdd, &[total, term]);
        }
        total
    }

    /// Steps to the element of an array that has `limit` of them, each with so many bytes and scalars.
    fn step(&mut self, pointer: &mut Pointer, index: Value, limit: u32, strides: [u32; 2]) {
        let outside = self.is_at_least(index, limit);
        let undefined = self.any_taint(&[index]);
        pointer.wrong = self.or(pointer.wrong, outside);
        pointer.undefined = self.or(pointer.undefined, undefined);
        let known = self.known(index);
        let index = self.editor.resize(index, Scalar::U32, false);
        for (sum, stride) in [&mut pointer.bytes, &mut pointer.scalars].into_iter().zip(strides) {
            match known {
                Some(index) => sum.fixed = sum.fixed.wrapping_add((index as u32).wrapping_mul(stride)),
                None => sum.terms.push((index, stride)),
            }
        }
    }

    pub(super) fn derive_pointer(&mut self, inst: &Inst) -> Result<(), Declined> {
        let mut pointer = self.pointer(inst.args[0])?;
        let (space, mut layout) = self.layout(inst.args[0])?;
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
            && self.request.options.clamps.cover(space)
        {
            let was_clamped = self.editor.test(Pure::UGreaterThan, args);
            self.flag(Suspicion::Clamped, Some(was_clamped));
        }
    }

    /// Whether an access of `size` bytes, at this offset, passes an end.
    pub(super) fn passes(&mut self, offset: Value, size: u32, end: Value) -> Value {
        // The offset may be just below zero, so nothing is added to it.
        let past_last = self.editor.apply_to(Pure::UMax, end, size.saturating_sub(1).into());
        let past_last = self.editor.apply_to(Pure::ISub, past_last, size.saturating_sub(1).into());
        self.editor.test(Pure::UGreaterThanEqual, &[offset, past_last])
    }

    /// `overwritten` is what a store found, if that was loaded.
    pub(super) fn access(&mut self, id: InstId, inst: &Inst, overwritten: Option<Value>) -> Result<(), Declined> {
        let action = survey::action(&inst.op).unwrap_or(Action::Read);
        if let Some(&texel) = self.texels.get(&inst.args[0]) {
            self.count_access();
            self.must_be_defined(&inst.args[1..]);
            self.track_texel(texel, action);
            return Ok(());
        }
        let pointer = &self.pointer(inst.args[0])?;
        let (space, layout) = self.layout(inst.args[0])?;
        self.flag(Suspicion::Use, pointer.undefined);
        let mut wrong = pointer.wrong;
        if space.is_per_invocation() {
            self.access_private(inst, pointer, layout)?;
        } else {
            self.count_access();
            if let Some(end) = &pointer.array_end
                && pointer.has_moved()
            {
                let [offset, end] = [&pointer.bytes, end].map(|sum| self.total(sum, 1));
                let passes = self.passes(offset, self.source.layouts[layout].size, end);
                wrong = self.or(wrong, Some(passes));
            }
            let differs = overwritten.map(|old| self.compare_stored([inst.args[0], inst.args[1]], old));
            let access = Access { id, inst, action, pointer, layout, differs: differs.unwrap_or_default() };
            let outside =
                if space == Space::Workgroup { self.access_workgroup(&access) } else { self.access_device(&access) };
            wrong = self.or(wrong, outside?);
        }
        if action == Action::Read {
            let stray = self.flag_stray_read(pointer.root, wrong);
            self.add_taint(inst.results[0], stray);
        } else {
            self.flag(Suspicion::Outside, wrong);
        }
        Ok(())
    }
}
