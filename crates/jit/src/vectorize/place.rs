//! Where an access goes: a span of memory, and each lane's offset in it, split by how it varies.

use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::Prim;

use super::arithmetic::SIGN;
use super::presume::{Linear, Presumption};
use super::{Form, Parts, Vectorizer};
use crate::analysis::{Shape, Shapes, VECTOR_LANES};
use crate::context::{SPAN_BYTES, field};
use crate::kernel::{self, Access, MAX_NEAR_OFFSET, Region, Value};
use crate::lanes::Width::{W32, W64};
use crate::lanes::{Address, CONTEXT, Condition, FRAME, Load, LoopKind, NONE, Op, Reg, ScalarOp, Test, VectorOp};
use crate::resources::Slot;

/// Constants up to this size may be added to an address without overflowing it.
pub const MAX_DISPLACEMENT: i64 = 1 << 30;
/// An affine index whose lanes lie further apart than this, in bytes, is taken as varying.
const MAX_SPREAD: i64 = 1 << 24;
/// An index this far from wrapping does not wrap when an addend and a lane's offset are added to it.
const WRAP_MARGIN: u32 = 4 * MAX_SPREAD as u32;

/// In bytes: two cache lines.
const PREFETCH_DISTANCE: i32 = 128;

pub type LaneOffsets = [i64; VECTOR_LANES as usize];

/// A lane's offset is its part's start, plus its constant, plus its varying indices times their strides.
#[derive(Clone)]
pub struct Place {
    pub origin: Address,
    pub size: Reg,
    /// Signed, of 64 bits.
    pub starts: Parts,
    pub constants: SmallVec<[LaneOffsets; 4]>,
    pub varying: SmallVec<[Term; 2]>,
    /// What must hold for the starts and constants to be right: that no index wraps between its lanes.
    pub conditions: Vec<Test>,
    /// The same address as the kernel has it, from which [`offsets`](Vectorizer::offsets) are made.
    pub terms: SmallVec<[Term; 2]>,
    pub offset: i64,
    /// The most that the tame terms add, with a private cell's offset for its lane.
    pub tame_reach: u64,
    pub is_private: bool,
    pub is_uniform: bool,
    /// In bytes: of one element, and of all that a lane moves.
    pub element: u32,
    pub bytes: u32,
    /// Whether every lane, active or not, is known to be in bounds.
    pub is_proved: bool,
    /// Whether no other thread reaches the memory, so that a lane's word may be rewritten with its own value.
    pub is_owned: bool,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub index: Value,
    pub stride: u32,
    pub is_wild: bool,
    /// Whether it may wrap near 2^31 without the access being out of bounds either way.
    wrap_matters: bool,
}

impl Place {
    pub fn words(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }

    /// The bytes between neighbouring lanes of a part, if they are evenly spaced.
    pub fn step(&self, part: usize) -> Option<i64> {
        let constants = &self.constants[part];
        let step = constants[1] - constants[0];
        constants.windows(2).all(|pair| pair[1] - pair[0] == step).then_some(step)
    }
}

impl Vectorizer<'_> {
    pub(super) fn access(&mut self, value: Value, shape: Shape) -> Form {
        let node = &self.kernel.nodes[value];
        let selector = node.args[0];
        if self.shapes.of_value(selector).is_uniform() {
            let selector = self.scalar(selector);
            return Form::Words(self.access_in(selector, value, shape));
        }
        // One round for each resource that the lanes name.
        let words = node
            .op
            .access()
            .filter(|_| !matches!(node.op, kernel::Op::Store(_)))
            .map_or(1, |id| self.kernel.access(id).words());
        let (selectors, entered, parts) = (self.vector(selector), self.mask.clone(), self.mask.len());
        let first = [&entered[..], &vec![self.b.filled(0); words * parts]].concat();
        let (open, mut state) = self.b.open_loop(LoopKind::Minor, &first);
        self.write_row(0, &selectors);
        let bits = self.bits(&state[..parts]);
        let lane = self.b.pure(Op::TrailingZeros, &[bits], 0);
        let selector = self.read_lane(0, lane);
        let wanted = self.b.splat(selector);
        let same = self.combine(VectorOp::Eq, &selectors, &self.in_every_part(wanted));
        self.mask = self.combine(VectorOp::And, &same, &state[..parts]);
        for (word, form) in self.access_in(selector, value, Shape::VARYING).into_iter().enumerate() {
            let Form::Vector(found) = form else { unreachable!("varying results are vectors") };
            for (part, result) in state[(1 + word) * parts..][..parts].iter_mut().enumerate() {
                *result = self.b.blend(self.mask[part], found[part], *result);
            }
        }
        let left = self.combine(VectorOp::AndNot, &same, &state[..parts]);
        state[..parts].copy_from_slice(&left);
        let some_left = self.none(&left).inverse();
        self.b.repeat(Some(some_left), &open, &state);
        self.b.close_loop(open);
        self.mask = entered;
        Form::Words(state[parts..].chunks(parts).map(|word| Form::Vector(word.into())).collect())
    }

    fn access_in(&mut self, selector: Reg, value: Value, shape: Shape) -> Vec<Form> {
        let node = &self.kernel.nodes[value];
        let Some(access) = node.op.access().map(|id| self.kernel.access(id)) else {
            let size = self.span(Region::Slots, selector).1;
            let splat = self.b.splat(size);
            return vec![if shape.is_uniform() {
                Form::Affine(size, Shapes::FLAT)
            } else {
                Form::Vector(self.in_every_part(splat))
            }];
        };
        let (_, indices, data) = access.split(&node.args);
        let place = self.place(access, selector, indices);
        let words = match node.op {
            kernel::Op::Load(_) if shape.is_uniform() => return self.load_uniform(&place, access),
            kernel::Op::Load(_) => self.load(&place),
            kernel::Op::Atomic(_, op) => self.atomic(&place, op, data, self.is_used[value.index()]),
            _ => {
                self.store(&place, data);
                Vec::new()
            }
        };
        words.chunks(self.mask.len()).map(|word| Form::Vector(word.into())).collect()
    }

    /// The first byte and the size of a span.
    fn span(&mut self, region: Region, selector: Reg) -> (Address, Reg) {
        let slots = &self.kernel.tables.slots;
        let (entry, fixed_size) = match region {
            Region::Private(variable) => {
                let bytes = self.kernel.tables.variables[variable].cells * self.gang.lanes() * 4;
                return (Address::at(FRAME, self.variables[variable.index()].unwrap_or(0)), self.b.word(bytes));
            }
            Region::Allocations => {
                let table = self.b.load_invariant(Load::Scalar(8), Address::at(CONTEXT, field!(allocations)));
                (self.table_entry(Address::at(table, 0), selector), None)
            }
            Region::Slots => match self.b.known(selector).and_then(|selector| slots.get(selector as u32)) {
                Some(&Slot::Workgroup { offset, size }) => {
                    return (Address::at(CONTEXT, self.layout.workgroup + offset), self.b.word(size));
                }
                None if slots.element_bits > 0 => (self.element_entry(selector), None),
                slot => {
                    let number = self.b.scalar_by(ScalarOp::UShr, W32, selector, slots.element_bits.into());
                    (self.table_entry(Address::at(CONTEXT, self.layout.slots), number), slot.and_then(Slot::fixed_size))
                }
            },
        };
        let (start, size) = self.extent_at(entry);
        (Address::at(start, 0), fixed_size.map_or(size, |size| self.b.word(size)))
    }

    fn table_entry(&mut self, table: Address, number: Reg) -> Address {
        let offset = self.b.scalar_by(ScalarOp::Mul, W64, number, SPAN_BYTES.into());
        self.offset_by(table, offset)
    }

    /// The two fields of an [`Extent`](crate::context::Extent).
    fn extent_at(&mut self, entry: Address) -> (Reg, Reg) {
        (self.b.load_invariant(Load::Scalar(8), entry), self.b.load_invariant(Load::Scalar(8), entry.plus(8)))
    }

    /// Where the span of an element of a slot lies; if there is no such element, that of the empty slot.
    fn element_entry(&mut self, selector: Reg) -> Address {
        let slots = &self.kernel.tables.slots;
        let number = self.b.scalar_by(ScalarOp::UShr, W32, selector, slots.element_bits.into());
        let index = self.b.scalar_by(ScalarOp::And, W32, selector, slots.element_mask().into());
        let elements = self.table_entry(Address::at(CONTEXT, self.layout.elements), number);
        let (spans, count) = self.extent_at(elements);
        let offset = self.b.scalar_by(ScalarOp::Mul, W64, index, SPAN_BYTES.into());
        let entry = self.b.scalar(ScalarOp::Add, W64, spans, offset);
        let empty = self.b.scalar_by(ScalarOp::Add, W64, CONTEXT, self.layout.slots.into());
        Address::at(self.b.choose(Test(Condition::ULt, W64, index, count), entry, empty), 0)
    }

    pub(super) fn offset_by(&mut self, address: Address, offset: Reg) -> Address {
        match self.b.known(offset).filter(|offset| offset.abs() < MAX_DISPLACEMENT / 2) {
            Some(offset) => address.plus(offset as i32),
            None => address.indexed(offset, 0),
        }
    }

    fn place(&mut self, access: &Access, selector: Reg, indices: &[Value]) -> Place {
        let (origin, size) = self.span(access.region, selector);
        let is_private = matches!(access.region, Region::Private(_));
        // A private cell is a word for each lane.
        let (scale, bytes, element) =
            if is_private { (self.gang.lanes() * 4, 4, 4) } else { (1, access.bytes(), access.element.into()) };
        let offset = access.offset.saturating_mul(scale.into());
        let strides: SmallVec<[u32; 4]> = access.strides.iter().map(|stride| stride.saturating_mul(scale)).collect();
        let sorted = self.kernel.sort_terms(indices, &strides);
        let term = |(at, (&index, &stride)): (usize, (&Value, &u32))| {
            let is_harmless = sorted.wild.len() == 1 && stride > 1 && offset.unsigned_abs() <= MAX_NEAR_OFFSET;
            let wrap_matters = self.kernel.bound(index) >= SIGN - WRAP_MARGIN && !is_harmless;
            Term { index, stride, is_wild: sorted.wild.contains(&at), wrap_matters }
        };
        let terms: SmallVec<[Term; 2]> = indices.iter().zip(&strides).enumerate().map(term).collect();
        let tame_reach = sorted.tame_reach + u64::from(scale.saturating_sub(4));
        let furthest = i128::from(offset) + i128::from(tame_reach) + i128::from(bytes);
        let is_inside = self.b.known(size).is_some_and(|size| offset >= 0 && furthest <= size.into());

        let (start, constant) = if offset.unsigned_abs() < MAX_SPREAD as u64 { (0, offset) } else { (offset, 0) };
        let own = |part: usize, lane: usize| {
            if is_private { 4 * (part as i64 * i64::from(VECTOR_LANES) + lane as i64) } else { 0 }
        };
        let mut place = Place {
            origin,
            size,
            starts: smallvec![self.b.immediate(start); self.mask.len()],
            constants: (0..self.mask.len())
                .map(|part| std::array::from_fn(|lane| own(part, lane) + constant))
                .collect(),
            varying: SmallVec::new(),
            conditions: Vec::new(),
            terms: terms.clone(),
            offset,
            tame_reach,
            is_private,
            is_uniform: !is_private && indices.iter().all(|&index| self.shapes.of_value(index).is_uniform()),
            element,
            bytes,
            is_proved: sorted.wild.is_empty() && is_inside,
            is_owned: origin.base == CONTEXT || is_private,
        };
        for term in terms {
            if self.linear(term.index).and_then(|linear| self.add_linear(&mut place, linear, term)).is_none() {
                place.varying.push(term);
            }
        }
        place
    }

    /// Adds a term whose index is `linear`, unless its lanes lie too far apart.
    fn add_linear(&mut self, place: &mut Place, linear: Linear, term: Term) -> Option<()> {
        let in_bytes = |lanes: u32| i64::from(lanes as i32) * i64::from(term.stride);
        let is_crowded = place.constants.iter().flatten().any(|constant| constant.abs() > 16 * MAX_SPREAD);
        let is_flat = linear.is_flat();
        if !is_flat && (is_crowded || linear.offsets.iter().flatten().any(|&lane| in_bytes(lane).abs() > MAX_SPREAD)) {
            return None;
        }
        for (part, (whole, pattern)) in linear.scalars.into_iter().zip(linear.offsets).enumerate() {
            // Parts whose scalars differ by a constant share one start, and so one bounds check.
            let split = self.b.known(whole).map(|all| (self.b.word(0), all)).or(self.b.as_sum(whole, W32));
            let (scalar, addend) = match split {
                _ if is_crowded || term.wrap_matters && is_flat => (whole, 0),
                Some((scalar, addend)) if in_bytes(addend as u32).abs() <= MAX_SPREAD => (scalar, addend),
                _ => (whole, 0),
            };
            if term.wrap_matters && !is_flat {
                let raised = self.b.scalar_by(ScalarOp::Add, W32, scalar, (SIGN - WRAP_MARGIN).into());
                place.conditions.push(Test(Condition::ULt, W32, raised, self.b.word((2 * WRAP_MARGIN).wrapping_neg())));
            }
            let wide = self.b.pure(Op::SignExtend, &[scalar], 0);
            let product = self.b.scalar_by(ScalarOp::Mul, W64, wide, term.stride.into());
            place.starts[part] = self.b.scalar(ScalarOp::Add, W64, place.starts[part], product);
            for (constant, offset) in place.constants[part].iter_mut().zip(pattern) {
                *constant += in_bytes(addend as u32) + in_bytes(offset);
            }
        }
        Some(())
    }

    /// The first offset at which `bytes` bytes no longer fit; zero if they never do.
    pub(super) fn limit(&mut self, place: &Place, bytes: i64) -> Reg {
        let (limit, zero) = (self.b.scalar_by(ScalarOp::Sub, W64, place.size, bytes - 1), self.b.word(0));
        self.b.choose(Test(Condition::SLt, W64, limit, zero), zero, limit)
    }

    /// The test that `bytes` bytes at `start + constant` are in bounds.
    pub(super) fn fits(&mut self, place: &Place, start: Reg, constant: i64, bytes: i64) -> Test {
        if place.is_proved {
            let zero = self.b.word(0);
            return Test(Condition::Eq, W32, zero, zero);
        }
        Test(Condition::ULt, W64, self.b.scalar_by(ScalarOp::Add, W64, start, constant), self.limit(place, bytes))
    }

    /// The address of `bytes` bytes at `start + constant` if they are in bounds, and else that of `refuge`.
    pub(super) fn checked(&mut self, place: &Place, start: Reg, constant: i64, bytes: u32, refuge: u32) -> Address {
        let fits = self.fits(place, start, constant, bytes.into());
        if self.b.decide(fits) == Some(true) {
            return self.offset_by(place.origin, start).plus(constant as i32);
        }
        let address = self.b.scalar(ScalarOp::Add, W64, place.origin.base, fits.2);
        let refuge =
            self.b.scalar_by(ScalarOp::Add, W64, CONTEXT, i64::from(refuge) - i64::from(place.origin.displacement));
        Address { base: self.b.choose(fits, address, refuge), ..place.origin }
    }

    /// A place with no varying indices that `place` equals, and the tests under which it does and is in bounds.
    pub(super) fn regular(&mut self, place: &Place) -> Option<(Place, Vec<Test>)> {
        let (mut regular, mut presumption) = (place.clone(), Presumption::default());
        for term in std::mem::take(&mut regular.varying) {
            let linear = self.presume(term.index, &mut presumption)?;
            self.add_linear(&mut regular, linear, term)?;
        }
        let mut tests = Vec::new();
        for test in presumption.tests.into_iter().chain(std::mem::take(&mut regular.conditions)) {
            (self.b.decide(test) != Some(false)).then_some(())?;
            tests.extend((!tests.contains(&test)).then_some(test));
        }
        for (part, &start) in
            regular.starts.iter().enumerate().filter(|&(part, start)| !regular.starts[..part].contains(start))
        {
            let sharing = || {
                (part..regular.starts.len())
                    .filter(|&other| regular.starts[other] == start)
                    .flat_map(|other| regular.constants[other])
            };
            let (low, high) = (sharing().min()?, sharing().max()?);
            tests.push(self.fits(place, start, low, high - low + i64::from(place.bytes)));
        }
        Some((regular, tests))
    }

    /// Where a gang's parts lie in different rows of a buffer, its workgroup is a tile, and the next one wants what
    /// follows in each row. Those are too many short runs for the processor to foresee.
    pub(super) fn prefetch_rows(&mut self, place: &Place) {
        if place.is_owned || place.starts.iter().all(|&start| start == place.starts[0]) {
            return;
        }
        for (part, &start) in
            place.starts.iter().enumerate().filter(|&(part, start)| !place.starts[..part].contains(start))
        {
            let row = self.offset_by(place.origin, start).plus(place.constants[part][0] as i32);
            self.b.prefetch(row.plus(PREFETCH_DISTANCE));
        }
    }

    /// The lanes in which `bytes` bytes at `offsets + constant` are in bounds.
    pub(super) fn lanes_that_fit(&mut self, place: &Place, offsets: &[Reg], constant: u32, bytes: u32) -> Parts {
        let limit = if place.is_proved { NONE } else { self.limit(place, bytes.into()) };
        self.each_part(|this, part| {
            if place.is_proved {
                return this.b.filled(!0);
            }
            let (offsets, limit) = (this.b.vector_by(VectorOp::Add, offsets[part], constant), this.b.splat(limit));
            this.integer(Prim::ULt, offsets, limit)
        })
    }
}
