//! Each lane's offset as one word, for gathers, scatters and atomics.
//!
//! The word is the exact offset wherever that may be in bounds, and elsewhere one that is out of any bounds. How much
//! it takes to see to that depends on how many of the access's terms are [wild](crate::kernel::address).

use spirkit_ir::scalar::Prim;

use super::addressing::{Addressing, Term};
use super::arithmetic::SIGN;
use super::{Parts, Vectorizer};
use crate::lanes::Width::W32;
use crate::lanes::{IntegerComparison, Reg, ScalarOp};

/// Words from this offset up to the next are out of bounds unless they are exact, even after a row's bytes are added.
const LOWEST_SAFE: i128 = -(1 << 31);
const HIGHEST_SAFE: i128 = (1 << 32) - 256;
/// An index with a larger stride cannot be clamped to an offset between those.
const MAX_CLAMPED_STRIDE: u32 = 1 << 29;

impl Vectorizer<'_> {
    pub(super) fn offsets(&mut self, at: &Addressing) -> Parts {
        let wild: Vec<Term> = at.terms.iter().copied().filter(|term| term.is_wild).collect();
        match wild[..] {
            [] if (LOWEST_SAFE..SIGN.into()).contains(&at.offset.into()) => self.tame_sum(at, at.offset as u32),
            [] => self.far_offsets(),
            [term] if term.stride <= MAX_CLAMPED_STRIDE => self.clamped_sum(at, term),
            _ => self.long_sum(at, &wild),
        }
    }

    /// The lanes in which `bytes` bytes at `offsets + constant` are in bounds.
    pub(super) fn lanes_that_fit(&mut self, at: &Addressing, offsets: &[Reg], constant: u32, bytes: u32) -> Parts {
        if at.is_proved {
            let all = self.b.mask(!0);
            return self.in_every_part(all);
        }
        let limit = self.limit(at.size, bytes.into());
        let limit = self.b.splat(limit);
        self.each_part(|this, part| {
            let offsets = this.integer_by(Prim::Add, offsets[part], constant);
            this.b.compare(IntegerComparison::ULt, offsets, limit)
        })
    }

    fn far_offsets(&mut self) -> Parts {
        let far = self.b.filled(SIGN);
        self.in_every_part(far)
    }

    /// The tame terms plus `constant`, modulo 2^32.
    fn tame_sum(&mut self, at: &Addressing, constant: u32) -> Parts {
        let mut sums = self.each_part(|this, part| {
            if !at.is_private {
                return this.b.filled(constant);
            }
            let first = part * this.width();
            this.b.lanes(|lane| constant.wrapping_add(4 * (first + lane) as u32))
        });
        for term in at.terms.iter().filter(|term| !term.is_wild) {
            let products = match self.linear(term.index) {
                Some(linear) => self.each_part(|this, part| {
                    let first = this.b.scalar_by(ScalarOp::Mul, W32, linear.scalars[part], term.stride.into());
                    let offsets = &linear.offsets[part * this.width()..];
                    this.spread(first, |lane| offsets[lane].wrapping_mul(term.stride))
                }),
                None => {
                    let indices = self.vector(term.index);
                    self.each_part(|this, part| this.integer_by(Prim::Mul, indices[part], term.stride))
                }
            };
            sums = self.each_part(|this, part| this.integer(Prim::Add, products[part], sums[part]));
        }
        sums
    }

    /// Holds the one wild index between two that are out of bounds whatever the tame terms add.
    fn clamped_sum(&mut self, at: &Addressing, term: Term) -> Parts {
        let (stride, least) = (i128::from(term.stride), i128::from(at.offset));
        let most = least + i128::from(at.tame_reach) + i128::from(at.bytes - at.element);
        let (below, above) = ((-1 - most).div_euclid(stride), (i128::from(SIGN) - least).div_euclid(stride) + 1);
        let (lowest, highest) = match i32::try_from(self.kernel.bound(term.index)) {
            Ok(bound) => (0, i128::from(bound)),
            Err(_) => (i32::MIN.into(), i32::MAX.into()),
        };
        if below >= highest || above <= lowest {
            return self.far_offsets();
        }
        let (may_fall, may_rise) = (lowest * stride + least < LOWEST_SAFE, highest * stride + most > HIGHEST_SAFE);
        let (indices, sums) = (self.vector(term.index), self.tame_sum(at, at.offset as u32));
        self.each_part(|this, part| {
            let mut index = indices[part];
            if may_rise && below >= -1 {
                // Taken as unsigned, a negative index is a large one.
                index = this.integer_by(Prim::UMin, index, above as u32);
            } else if may_rise {
                index = this.integer_by(Prim::SMin, index, above as u32);
            }
            if may_fall && !(may_rise && below == -1) {
                index = this.integer_by(Prim::SMax, index, below as u32);
            }
            let product = this.integer_by(Prim::Mul, index, term.stride);
            this.integer(Prim::Add, product, sums[part])
        })
    }

    /// Adds in 64 bits, as pairs of words.
    fn long_sum(&mut self, at: &Addressing, wild: &[Term]) -> Parts {
        let tame = self.tame_sum(at, 0);
        let indices: Vec<Parts> = wild.iter().map(|term| self.vector(term.index)).collect();
        self.each_part(|this, part| {
            let offset = [at.offset, at.offset >> 32].map(|word| this.b.filled(word as u32));
            let zero = this.b.filled(0);
            let mut sum = this.long_add([tame[part], zero], offset);
            for (term, indices) in wild.iter().zip(&indices) {
                let product = this.long_product(indices[part], term.stride);
                sum = this.long_add(sum, product);
            }
            let sign = this.integer_by(Prim::SShr, sum[0], 31);
            let (fits, far) = (this.b.compare(IntegerComparison::Eq, sign, sum[1]), this.b.filled(SIGN));
            this.b.blend(fits, sum[0], far)
        })
    }

    fn long_add(&mut self, a: [Reg; 2], b: [Reg; 2]) -> [Reg; 2] {
        let (low, high) = (self.integer(Prim::Add, a[0], b[0]), self.integer(Prim::Add, a[1], b[1]));
        if [a[0], b[0]].iter().any(|&word| self.b.known_fill(word) == Some(0)) {
            return [low, high];
        }
        // A carry is -1, as any true bool is.
        let carry = self.integer(Prim::ULt, low, b[0]);
        [low, self.integer(Prim::Sub, high, carry)]
    }

    /// A signed index times an unsigned stride.
    fn long_product(&mut self, index: Reg, stride: u32) -> [Reg; 2] {
        let low = self.integer_by(Prim::Mul, index, stride);
        if stride.is_power_of_two() {
            return [low, self.integer_by(Prim::SShr, index, (32 - stride.ilog2()).min(31))];
        }
        let (unsigned, sign) = (self.integer_by(Prim::UMulHigh, index, stride), self.integer_by(Prim::SShr, index, 31));
        let excess = self.integer_by(Prim::And, sign, stride);
        [low, self.integer(Prim::Sub, unsigned, excess)]
    }
}
