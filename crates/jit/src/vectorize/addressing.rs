//! Where in its memory an access goes: each lane's offset, split by how it varies, and the checks of its bounds.

use smallvec::{SmallVec, smallvec};

use super::arithmetic::SIGN;
use super::checks::{Checks, Extent};
use super::presume::{Linear, Presumption};
use super::{Parts, Vectorizer};
use crate::kernel::{Access, MAX_NEAR_OFFSET, Region, Value};
use crate::lanes::Width::{W32, W64};
use crate::lanes::{Address, CONTEXT, Condition, Op, Reg, ScalarOp, Test};

/// Constants up to this size may be added to an address without overflowing it.
pub const MAX_DISPLACEMENT: i64 = 1 << 30;
/// An affine index whose lanes lie further apart than this, in bytes, is taken as varying.
const MAX_SPREAD: i64 = 1 << 24;
/// An index this far from wrapping does not wrap when an addend and a lane's offset are added to it.
const WRAP_MARGIN: u32 = 4 * MAX_SPREAD as u32;

/// In bytes: two cache lines.
const PREFETCH_DISTANCE: i32 = 128;
/// A buffer of this many bytes is unlikely to be in a core's own caches, and is prefetched this far ahead.
const LARGE_BUFFER: i64 = 512 << 10;
const STREAM_DISTANCE: i32 = 2048;
const CACHE_LINE: i64 = 64;
/// Parts that lie this many bytes apart are in different rows.
const FAR_ROWS: i64 = 512;

/// A lane that is known to be off may lie this many bytes outside the bounds: in the slack after any span, or in the
/// worker's own memory before one that is part of it.
const MAX_OVERHANG: i64 = 64;

/// A lane's offset is its part's start, plus its constant, plus its varying indices times their strides.
#[derive(Clone)]
pub struct Addressing {
    pub origin: Address,
    pub size: Reg,
    /// Signed, of 64 bits.
    pub starts: Parts,
    /// For each lane of the gang.
    pub constants: Vec<i64>,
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

impl Addressing {
    pub fn words(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }

    pub fn constants_of(&self, part: usize) -> &[i64] {
        let width = self.constants.len() / self.starts.len();
        &self.constants[part * width..][..width]
    }

    /// Whether, in each run of so many of a part's lanes, the bytes of one follow those of the one before.
    pub fn is_in_runs(&self, part: usize, lanes: usize) -> bool {
        let is_dense = |run: &[i64]| run.windows(2).all(|pair| pair[1] - pair[0] == i64::from(self.bytes));
        self.constants_of(part).chunks(lanes).all(is_dense)
    }

    /// The bytes between neighbouring lanes of a part, if they are evenly spaced.
    pub fn step(&self, part: usize) -> Option<i64> {
        let constants = self.constants_of(part);
        let step = constants[1] - constants[0];
        constants.windows(2).all(|pair| pair[1] - pair[0] == step).then_some(step)
    }
}

impl Vectorizer<'_> {
    pub(super) fn offset_by(&mut self, address: Address, offset: Reg) -> Address {
        match self.b.known(offset).filter(|offset| offset.abs() < MAX_DISPLACEMENT / 2) {
            Some(offset) => address.plus(offset as i32),
            None => address.indexed(offset, 0),
        }
    }

    pub(super) fn addressing(&mut self, access: &Access, selector: Reg, indices: &[Value]) -> Addressing {
        let (origin, size) = self.span(access.region, selector);
        let is_private = matches!(access.region, Region::Private(_));
        // A private cell is a word for each lane.
        let (scale, bytes, element) =
            if is_private { (self.gang.lanes() * 4, 4, 4) } else { (1, access.bytes(), access.element.into()) };
        let offset = access.offset.saturating_mul(scale.into());
        let strides: SmallVec<[u32; 4]> = access.strides.iter().map(|stride| stride.saturating_mul(scale)).collect();
        let sorted = self.kernel.sort_terms(indices, &strides);
        let term = |(nth, (&index, &stride)): (usize, (&Value, &u32))| {
            let is_harmless = sorted.wild.len() == 1 && stride > 1 && offset.unsigned_abs() <= MAX_NEAR_OFFSET;
            let wrap_matters = self.kernel.bound(index) >= SIGN - WRAP_MARGIN && !is_harmless;
            Term { index, stride, is_wild: sorted.wild.contains(&nth), wrap_matters }
        };
        let terms: SmallVec<[Term; 2]> = indices.iter().zip(&strides).enumerate().map(term).collect();
        let tame_reach = sorted.tame_reach + u64::from(scale.saturating_sub(4));
        let furthest = i128::from(offset) + i128::from(tame_reach) + i128::from(bytes);
        let is_inside = self.b.known(size).is_some_and(|size| offset >= 0 && furthest <= size.into());

        let (start, constant) = if offset.unsigned_abs() < MAX_SPREAD as u64 { (0, offset) } else { (offset, 0) };
        let lane_bytes = if is_private { 4 } else { 0 };
        let mut at = Addressing {
            origin,
            size,
            starts: smallvec![self.b.immediate(start); self.mask.len()],
            constants: (0..self.gang.lanes().into()).map(|lane: i64| constant + lane * lane_bytes).collect(),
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
            if self.linear(term.index).and_then(|linear| self.add_linear(&mut at, linear, term)).is_none() {
                at.varying.push(term);
            }
        }
        at
    }

    /// Adds a term whose index is `linear`, unless its lanes lie too far apart.
    fn add_linear(&mut self, at: &mut Addressing, linear: Linear, term: Term) -> Option<()> {
        let in_bytes = |lanes: u32| i64::from(lanes as i32) * i64::from(term.stride);
        let is_crowded = at.constants.iter().any(|constant| constant.abs() > 16 * MAX_SPREAD);
        let (is_flat, width) = (linear.is_flat(), self.width());
        if !is_flat && (is_crowded || linear.offsets.iter().any(|&lane| in_bytes(lane).abs() > MAX_SPREAD)) {
            return None;
        }
        for (part, (whole, pattern)) in linear.scalars.into_iter().zip(linear.offsets.chunks(width)).enumerate() {
            // Parts whose scalars differ by a constant share one start, and so one bounds check.
            let split = self.b.known(whole).map(|all| (self.b.word(0), all)).or(self.b.as_sum(whole, W32));
            let (scalar, addend) = match split {
                _ if is_crowded || term.wrap_matters && is_flat => (whole, 0),
                Some((scalar, addend)) if in_bytes(addend as u32).abs() <= MAX_SPREAD => (scalar, addend),
                _ => (whole, 0),
            };
            if term.wrap_matters && !is_flat {
                let raised = self.b.scalar_by(ScalarOp::Add, W32, scalar, (SIGN - WRAP_MARGIN).into());
                at.conditions.push(Test(Condition::ULt, W32, raised, self.b.word((2 * WRAP_MARGIN).wrapping_neg())));
            }
            let wide = self.b.pure(Op::SignExtend, &[scalar]);
            let product = self.b.scalar_by(ScalarOp::Mul, W64, wide, term.stride.into());
            at.starts[part] = self.b.scalar(ScalarOp::Add, W64, at.starts[part], product);
            for (constant, &offset) in at.constants[part * width..].iter_mut().zip(pattern) {
                *constant += in_bytes(addend as u32) + in_bytes(offset);
            }
        }
        Some(())
    }

    /// The first offset at which `bytes` bytes no longer fit in `size`; zero if they never do.
    pub(super) fn limit(&mut self, size: Reg, bytes: i64) -> Reg {
        let (limit, zero) = (self.b.scalar_by(ScalarOp::Sub, W64, size, bytes - 1), self.b.word(0));
        self.b.choose(Test(Condition::SLt, W64, limit, zero), zero, limit)
    }

    /// The test that `bytes` bytes at `start + constant` are in bounds.
    pub(super) fn fits(&mut self, at: &Addressing, start: Reg, constant: i64, bytes: i64) -> Test {
        if at.is_proved {
            let zero = self.b.word(0);
            return Test(Condition::Eq, W32, zero, zero);
        }
        Test(Condition::ULt, W64, self.b.scalar_by(ScalarOp::Add, W64, start, constant), self.limit(at.size, bytes))
    }

    /// The address of `bytes` bytes at `start + constant` if they are in bounds, and else that of `refuge`.
    pub(super) fn checked(&mut self, at: &Addressing, start: Reg, constant: i64, bytes: u32, refuge: u32) -> Address {
        let fits = self.fits(at, start, constant, bytes.into());
        if self.b.decide(fits) == Some(true) {
            return self.offset_by(at.origin, start).plus(constant as i32);
        }
        let address = self.b.scalar(ScalarOp::Add, W64, at.origin.base, fits.2);
        let refuge =
            self.b.scalar_by(ScalarOp::Add, W64, CONTEXT, i64::from(refuge) - i64::from(at.origin.displacement));
        Address { base: self.b.choose(fits, address, refuge), ..at.origin }
    }

    /// The same addresses with no varying index, and the checks under which they are the same and in bounds.
    pub(super) fn regular(&mut self, at: &Addressing) -> Option<(Addressing, Checks)> {
        let (mut regular, mut presumption, mut checks) = (at.clone(), Presumption::default(), Checks::default());
        for term in std::mem::take(&mut regular.varying) {
            let linear = self.presume(term.index, &mut presumption)?;
            self.add_linear(&mut regular, linear, term)?;
        }
        for test in presumption.tests.into_iter().chain(std::mem::take(&mut regular.conditions)) {
            match self.b.decide(test) {
                Some(false) => return None,
                Some(true) => {}
                None => checks.add_test(test),
            }
        }
        for part in self.live_parts().into_iter().filter(|_| !at.is_proved) {
            let (low, high) = self.checked_extent(&regular, part);
            checks.add_extent(Extent {
                size: at.size,
                start: regular.starts[part],
                low,
                high: high + i64::from(at.bytes),
            });
        }
        Some((regular, checks))
    }

    /// The least and the greatest of a part's constants that must be in bounds.
    fn checked_extent(&self, at: &Addressing, part: usize) -> (i64, i64) {
        let may_be_on = self.b.known_mask(self.mask[part]).unwrap_or(!0);
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        for (lane, &constant) in at.constants_of(part).iter().enumerate() {
            let (before, after) = match (may_be_on >> lane & 1 != 0, at.is_owned) {
                (true, _) => (0, 0),
                (false, true) => (MAX_OVERHANG, MAX_OVERHANG),
                (false, false) => (0, MAX_OVERHANG),
            };
            (low, high) = (low.min(constant + before), high.max(constant - after));
        }
        (low, high)
    }

    /// What later workgroups read of a large buffer usually follows. The processor does not see that where each reads
    /// several short runs at once, as of a matrix's rows, and it stops at the end of every page.
    pub(super) fn prefetch_ahead(&mut self, at: &Addressing) {
        let is_large = self.b.known(at.size).is_some_and(|size| size >= LARGE_BUFFER);
        if !is_large || at.is_owned || self.b.is_cold() || self.kernel.tables.workgroup_width < self.gang.workgroup {
            return;
        }
        for part in self.live_parts() {
            let (start, constant) = (at.starts[part], at.constants_of(part)[0]);
            if self.prefetched.insert((at.origin.base, start, constant.div_euclid(CACHE_LINE))) {
                let line = self.offset_by(at.origin, start).plus(constant as i32);
                self.b.prefetch(line.plus(STREAM_DISTANCE));
            }
        }
    }

    /// Where a gang's parts lie in different rows of a buffer, its workgroup is a tile, and the next one wants what
    /// follows in each row. Those are too many short runs for the processor to foresee.
    pub(super) fn prefetch_rows(&mut self, at: &Addressing) {
        let first = |part: usize| (at.starts[part], at.constants_of(part)[0]);
        let is_far =
            |part: usize| first(part).0 != first(0).0 || (first(part).1 - first(0).1).abs() >= FAR_ROWS * part as i64;
        let is_tile = self.kernel.tables.workgroup_width < self.gang.workgroup && (1..at.starts.len()).any(is_far);
        if at.is_owned || self.b.is_cold() || !is_tile {
            return;
        }
        for (start, constant) in (0..at.starts.len()).map(first) {
            if self.prefetched.insert((at.origin.base, start, constant.div_euclid(FAR_ROWS))) {
                let row = self.offset_by(at.origin, start).plus(constant as i32);
                self.b.prefetch(row.plus(PREFETCH_DISTANCE));
            }
        }
    }
}
