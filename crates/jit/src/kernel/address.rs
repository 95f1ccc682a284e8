//! The arithmetic of addresses.
//!
//! An access's offset is the exact sum of a constant and of each signed index times its stride, in 64 bits. Code is
//! faster where it can move a constant out of an index, or add the terms in 32 bits, and both go wrong when something
//! wraps. In `a[i][j]` with rows of 16 bytes, `i = -2^29` and `j = 2^31 - 1` name the last word before the array, and
//! `j + 1` names one that is 16 GiB before it, not the first.
//!
//! So a term is *tame* if its index's bound shows it to be small, and else *wild*. Only a second wild term can bring
//! the first back into bounds, which is why accesses with at most one take shortcuts.

use smallvec::SmallVec;
use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_runtime::Memory;

use super::{AccessId, Args, Bits, Builder, Kernel, Value};

/// The tame terms of an access add up to at most this.
const MAX_TAME: u64 = 1 << 29;
/// A constant offset up to this size cannot bring a wrapped index back into bounds.
pub const MAX_NEAR_OFFSET: u64 = 1 << 30;
/// A larger constant stays in its index.
const MAX_FOLDED: u32 = 1 << 20;
/// An index that is out of bounds for any stride, if it is the only wild one and the offset is near.
const FAR: u32 = 1 << 31;

/// An access's terms, sorted into tame and wild.
pub struct Terms {
    /// The most that the tame ones add up to.
    pub tame_reach: u64,
    /// The positions of the others.
    pub wild: SmallVec<[usize; 2]>,
}

impl Kernel {
    pub fn sort_terms(&self, indices: &[Value], strides: &[u32]) -> Terms {
        let mut terms = Terms { tame_reach: 0, wild: SmallVec::new() };
        for (at, (&index, &stride)) in indices.iter().zip(strides).enumerate() {
            let reach = terms.tame_reach + u64::from(self.bound(index)) * u64::from(stride);
            if reach <= MAX_TAME {
                terms.tame_reach = reach;
            } else {
                terms.wild.push(at);
            }
        }
        terms
    }
}

impl Builder {
    /// `offset` plus each 64-bit index times its stride.
    pub fn exact_sum(&mut self, offset: i64, terms: impl IntoIterator<Item = (Bits, u32)>) -> Bits {
        let mut sum = self.constant(Num::I64, offset as u64);
        for (index, stride) in terms {
            let stride = self.constant(Num::I64, stride.into());
            let term = self.apply(Prim::Mul, Num::I64, &[index, stride]);
            sum = self.apply(Prim::Add, Num::I64, &[sum, term]);
        }
        sum
    }

    pub fn widened(&mut self, index: Value) -> Bits {
        Bits { low: index, high: self.int_by(Prim::SShr, index, 31) }
    }

    /// Whether a signed 64-bit integer fits in its low word.
    pub fn fits_a_word(&mut self, long: Bits) -> Value {
        let sign = self.int_by(Prim::SShr, long.low, 31);
        self.int(Prim::Eq, sign, long.high)
    }

    /// A signed 64-bit index as a word. One that does not fit becomes one that is in no bounds.
    pub fn narrowed(&mut self, long: Bits) -> Value {
        let (fits, far) = (self.fits_a_word(long), self.word(FAR));
        self.select(fits, long.low, far)
    }

    /// Moves the constant parts of indices into the offset, so that neighbouring accesses can be seen to be so.
    pub(super) fn fold_indices(&mut self, id: AccessId, args: &mut Args) -> AccessId {
        let kernel = &self.kernel;
        let has_constant =
            |&index: &Value| kernel.constant(index).is_some() || kernel.with_constant(index, Prim::Add).is_some();
        if !kernel.access(id).split(args).1.iter().any(has_constant) {
            return id;
        }
        let mut access = kernel.access(id).clone();
        let bytes = |constant: u32, stride: u32| i64::from(constant as i32) * i64::from(stride);
        for at in (0..access.strides.len()).rev() {
            if let Some(constant) = kernel.constant(args[1 + at]) {
                args.remove(1 + at);
                access.offset = access.offset.wrapping_add(bytes(constant, access.strides.remove(at)));
            }
        }
        for at in 0..access.strides.len() {
            let Some((rest, constant)) = kernel.with_constant(args[1 + at], Prim::Add) else { continue };
            let (addend, stride) = (i64::from(constant as i32), access.strides[at]);
            let cannot_wrap = i64::from(kernel.bound(rest)) + addend.max(0) <= i32::MAX.into();
            let is_alone = kernel.sort_terms(access.split(args).1, &access.strides).wild.iter().all(|&wild| wild == at);
            // With a stride of one, an index just below 2^31 may still be in bounds.
            let is_past_any_end = stride > 1 || access.offset >= 0 && FAR as i64 + addend >= Memory::MAX_LEN as i64;
            let wraps_harmlessly = is_alone && access.offset.unsigned_abs() <= MAX_NEAR_OFFSET && is_past_any_end;
            if addend.unsigned_abs() < MAX_FOLDED.into() && (cannot_wrap || wraps_harmlessly) {
                args[1 + at] = rest;
                access.offset = access.offset.wrapping_add(bytes(constant, stride));
            }
        }
        self.kernel.tables.accesses.intern(access)
    }
}
