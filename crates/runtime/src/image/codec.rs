//! Between a texel's bits and its components.

use smallvec::SmallVec;
use spirkit_ir::scalar::{Alu, Bits, Num, Prim};
use spirkit_ir::{Scalar, ScalarKind};

use super::math::Math;
use super::{Channel, Format, Numeric};

/// A texel as it is loaded and stored: integers of the format's [`word`](Format::word) type.
pub(super) type Words<V> = SmallVec<[V; 4]>;

const HALF: Scalar = Scalar { kind: ScalarKind::Float, bits: 16 };
const ALPHA: usize = 3;
/// The bias of a shared exponent, plus the width of its mantissas.
const SHARED_BIAS: u32 = 15 + 9;
pub(super) const F32_BIAS: u32 = 127;
pub(super) const F32_MANTISSA: u32 = 23;

impl Format {
    /// The widest integer that a texel divides into; no channel straddles two.
    pub fn word(self) -> Num {
        if self.scalar().bits == 64 { Num::I64 } else { Num::int(8 << self.size().trailing_zeros().min(2)) }
    }

    pub fn word_count(self) -> u32 {
        self.size() * 8 / self.word().bits()
    }

    /// Where each word of a texel starts.
    pub fn word_offsets(self) -> impl Iterator<Item = u32> {
        (0..self.size()).step_by(self.word().bits() as usize / 8)
    }

    /// The bits of a channel, if it converts to a float as it lies in its word, with no shift.
    fn in_place(self, channel: Channel) -> Option<u32> {
        let mask = all_ones(channel.bits) << (channel.offset % self.word().bits());
        (mask <= i32::MAX as u32).then_some(mask)
    }

    /// What 1 is in a component that is not yet scaled down, if it has to be.
    pub(super) fn unscaled_one(self, component: usize) -> Option<u32> {
        let channel = self.channels()[component]?;
        let is_linear = self.numeric() == Numeric::Unorm || self.numeric() == Numeric::Srgb && component == ALPHA;
        is_linear.then(|| self.in_place(channel).unwrap_or(all_ones(channel.bits)))
    }

    /// The components of the texel at the start of `bytes`, as bits of the format's [`scalar`](Self::scalar). Missing
    /// ones are 0, or 1 for alpha.
    pub fn decode(self, bytes: &[u8]) -> [u64; 4] {
        let word_bytes = bytes[..self.size() as usize].chunks(self.word().bits() as usize / 8);
        let words = word_bytes.map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
        Math::new(&mut Bits).decode(self, &words.collect::<Words<_>>())
    }

    /// The reverse of [`decode`](Self::decode). Components are clamped to what the format holds.
    pub fn encode(self, components: [u64; 4], bytes: &mut [u8]) {
        let words = Math::new(&mut Bits).encode(self, components);
        for (bytes, word) in bytes[..self.size() as usize].chunks_mut(self.word().bits() as usize / 8).zip(words) {
            bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
        }
    }
}

/// What a texel is decoded for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Value,
    /// It is one of several that are mixed.
    Filtering,
}

fn all_ones(bits: u32) -> u32 {
    u32::MAX >> (32 - bits)
}

impl<A: Alu> Math<'_, A> {
    /// What stands for a component that the format lacks.
    pub fn missing_component(&self, scalar: Scalar, component: usize) -> A::Value {
        if component == ALPHA { self.one(scalar) } else { self.constant(scalar.num(), 0) }
    }

    pub fn decode(&self, format: Format, words: &[A::Value]) -> [A::Value; 4] {
        std::array::from_fn(|at| self.scale_down(format, at, self.decode_unscaled(format, words, at, Purpose::Value)))
    }

    /// Divides a component by its [`Format::unscaled_one`].
    pub(super) fn scale_down(&self, format: Format, component: usize, value: A::Value) -> A::Value {
        format.unscaled_one(component).map_or(value, |one| self.normalize(value, one))
    }

    /// One component. A filter is linear, so it can mix components in this form, and scale only its result.
    pub(super) fn decode_unscaled(
        &self,
        format: Format,
        words: &[A::Value],
        component: usize,
        purpose: Purpose,
    ) -> A::Value {
        let Some(channel) = format.channels()[component] else {
            return self.missing_component(format.scalar(), component);
        };
        let numeric = format.numeric();
        let extract = |channel, signed| self.extract(format.word(), words, channel, signed);
        if matches!(numeric, Numeric::Unorm | Numeric::Srgb) {
            let in_place = format.in_place(channel);
            let word = words[(channel.offset / format.word().bits()) as usize];
            let word = self.convert(word, Scalar { bits: format.word().bits() as u8, ..Scalar::U32 }, Scalar::U32);
            let raw =
                self.to_float(in_place.map_or_else(|| extract(channel, false), |mask| self.and(word, self.int(mask))));
            if numeric == Numeric::Srgb && component != ALPHA {
                return self.srgb_to_linear(raw, in_place.unwrap_or(all_ones(channel.bits)) as f32, purpose);
            }
            return raw;
        }
        let raw = extract(channel, matches!(numeric, Numeric::Snorm | Numeric::Sscaled | Numeric::Sint));
        match (numeric, format.shared_exponent()) {
            (_, Some(exponent)) => {
                let scale = self.power_of_two(self.add(extract(exponent, false), self.int(F32_BIAS - SHARED_BIAS)));
                self.fmul(self.to_float(raw), scale)
            }
            (Numeric::Snorm, _) => {
                self.fmax(self.normalize(self.to_float(raw), all_ones(channel.bits - 1)), self.float(-1.0))
            }
            (Numeric::Uscaled | Numeric::Sscaled, _) => self.to_float(raw),
            (Numeric::Sfloat, _) if channel.bits == 16 => self.widen_half(raw),
            (Numeric::Ufloat, _) => self.widen_half(self.shl(raw, self.int(15 - channel.bits))),
            _ => raw,
        }
    }

    pub fn encode(&self, format: Format, components: [A::Value; 4]) -> Words<A::Value> {
        let word = format.word();
        let mut words: Words<Option<A::Value>> = format.word_offsets().map(|_| None).collect();
        let mut insert = |channel: Channel, mut raw| {
            let shift = channel.offset % word.bits();
            if shift > 0 {
                raw = self.shl(raw, self.int(shift));
            }
            let slot = &mut words[(channel.offset / word.bits()) as usize];
            *slot = Some(slot.map_or(raw, |others| self.or(others, raw)));
        };
        if let Some(channel) = format.shared_exponent() {
            let (mantissas, exponent) = self.share_exponent([components[0], components[1], components[2]]);
            format.channels().into_iter().flatten().zip(mantissas).for_each(|(channel, raw)| insert(channel, raw));
            insert(channel, exponent);
        } else {
            for (component, channel) in format.channels().into_iter().enumerate() {
                let Some(channel) = channel else { continue };
                let mut value = components[component];
                if format.numeric() == Numeric::Srgb && component != ALPHA {
                    value = self.linear_to_srgb(value);
                }
                insert(channel, self.quantize(format.numeric(), channel.bits, value));
            }
        }
        let narrow = |raw| if word.bits() < 32 { self.apply(Prim::Resize(word), Num::I32, &[raw]) } else { raw };
        words.into_iter().flatten().map(narrow).collect()
    }

    fn extract(&self, word: Num, words: &[A::Value], channel: Channel, signed: bool) -> A::Value {
        let mut raw = words[(channel.offset / word.bits()) as usize];
        if channel.bits >= 32 {
            return raw;
        }
        if word != Num::I32 {
            raw = self.apply(Prim::Resize(Num::I32), word, &[raw]);
        }
        let shift = channel.offset % word.bits();
        if signed {
            return self.signed_shr(self.shl(raw, self.int(32 - shift - channel.bits)), self.int(32 - channel.bits));
        }
        if shift > 0 {
            raw = self.shr(raw, self.int(shift));
        }
        if shift + channel.bits < word.bits() { self.and(raw, self.int(all_ones(channel.bits))) } else { raw }
    }

    /// A channel's bits, with none set above them.
    fn quantize(&self, numeric: Numeric, bits: u32, value: A::Value) -> A::Value {
        if bits >= 32 {
            return value;
        }
        let (most, most_signed) = (all_ones(bits), all_ones(bits) >> 1);
        let rounded = |low: f32, high: f32, scale: f32| {
            let number =
                if low < 0.0 { self.fselect(self.fequal(value, value), value, self.float(0.0)) } else { value };
            let clamped = self.clamp(number, self.float(low), self.float(high));
            self.to_int(self.round(self.fmul(clamped, self.float(scale))))
        };
        let cut = |signed| self.and(signed, self.int(most));
        match numeric {
            Numeric::Unorm | Numeric::Srgb => rounded(0.0, 1.0, most as f32),
            Numeric::Snorm => cut(rounded(-1.0, 1.0, most_signed as f32)),
            Numeric::Uscaled => rounded(0.0, most as f32, 1.0),
            Numeric::Sscaled => cut(rounded(-1.0 - most_signed as f32, most_signed as f32, 1.0)),
            Numeric::Uint => self.min(value, self.int(most)),
            Numeric::Sint => {
                cut(self.signed_min(self.signed_max(value, self.int(!most_signed)), self.int(most_signed)))
            }
            Numeric::Sfloat => self.narrow_to_half(value),
            Numeric::Ufloat => self.narrow_to_unsigned_float(value, bits),
        }
    }

    fn normalize(&self, value: A::Value, one: u32) -> A::Value {
        // The cheaper product will do wherever it takes the largest value to exactly 1 and tells all values apart.
        if one as f32 * (one as f32).recip() == 1.0 && one.count_ones() <= 16 {
            self.fmul(value, self.float((one as f32).recip()))
        } else {
            self.fdiv(value, self.float(one as f32))
        }
    }

    fn widen_half(&self, raw: A::Value) -> A::Value {
        self.convert(self.convert(raw, Scalar::U32, HALF), HALF, Scalar::F32)
    }

    fn narrow_to_half(&self, value: A::Value) -> A::Value {
        self.convert(self.convert(value, Scalar::F32, HALF), HALF, Scalar::U32)
    }

    /// These are halves without the sign and the last bits. Finite values stay finite.
    fn narrow_to_unsigned_float(&self, value: A::Value, bits: u32) -> A::Value {
        let dropped = 15 - bits;
        let infinity = 0x7c00 >> dropped;
        let half = self.narrow_to_half(self.fmax(value, self.float(0.0)));
        let rounded = self.shr(self.add(half, self.int(1 << (dropped - 1))), self.int(dropped));
        let most =
            self.select(self.fless(value, self.float(f32::INFINITY)), self.int(infinity - 1), self.int(infinity));
        self.select(self.fequal(value, value), self.min(rounded, most), self.int(all_ones(bits)))
    }

    fn power_of_two(&self, biased_exponent: A::Value) -> A::Value {
        self.shl(biased_exponent, self.int(F32_MANTISSA))
    }

    /// Vulkan's conversion from RGB to a shared exponent.
    fn share_exponent(&self, colour: [A::Value; 3]) -> ([A::Value; 3], A::Value) {
        let colour = colour.map(|value| self.clamp(value, self.float(0.0), self.float(65408.0)));
        let largest = self.fmax(self.fmax(colour[0], colour[1]), colour[2]);
        let mantissa = |value, exponent| {
            let scale = self.power_of_two(self.sub(self.int(F32_BIAS + SHARED_BIAS), exponent));
            self.to_int(self.fma(value, scale, self.float(0.5)))
        };
        let least = self.int(F32_BIAS - 16);
        let exponent = self.sub(self.max(self.shr(largest, self.int(F32_MANTISSA)), least), least);
        let exponent = self.add(exponent, self.shr(mantissa(largest, exponent), self.int(9)));
        (colour.map(|value| mantissa(value, exponent)), exponent)
    }

    /// 1 + c₁(x − 1) + c₂(x − 1)² + …, which is exactly 1 at 1. `scaled` is x times `one`.
    fn series_at_one(&self, scaled: A::Value, one: f32, coefficients: &[f32]) -> A::Value {
        let coefficient =
            |at: usize| self.float((f64::from(coefficients[at]) / f64::from(one).powi(at as i32 + 1)) as f32);
        let x = self.fsub(scaled, self.float(one));
        let last = coefficients.len() - 1;
        let sum = (0..last).rfold(coefficient(last), |sum, at| self.fma(sum, x, coefficient(at)));
        self.fma(sum, x, self.float(1.0))
    }

    /// Minimax polynomials, since a power is slow. `scaled` is the value times `one`.
    fn srgb_to_linear(&self, scaled: A::Value, one: f32, purpose: Purpose) -> A::Value {
        /// Within 10⁻⁶ of the curve.
        const EXACT: [f32; 8] = [
            2.274_829_1,
            1.507_819,
            0.174_618_72,
            -0.105_559_17,
            -0.196_831_75,
            -0.300_797_37,
            -0.225_476_55,
            -0.073_468_55,
        ];
        /// Within 5·10⁻⁵, and 0.03 of a step of 8 bits. One filtered sample may need two dozen.
        const QUICK: [f32; 5] = [2.276_579_1, 1.528_430_8, 0.259_784_94, 0.076_701_36, 0.067_799_24];
        let (scaled, one, curve) = match purpose {
            Purpose::Value => (self.fmul(scaled, self.float(one.recip())), 1.0, &EXACT[..]),
            Purpose::Filtering => (scaled, one, &QUICK[..]),
        };
        let line = self.fmul(scaled, self.float(1.0 / 12.92 / one));
        let is_dark = self.fat_most(scaled, self.float(0.04045 * one));
        self.fselect(is_dark, line, self.series_at_one(scaled, one, curve))
    }

    /// A minimax polynomial in the fourth root, within 0.002 of a step of 8 bits.
    fn linear_to_srgb(&self, value: A::Value) -> A::Value {
        const CURVE: [f32; 5] = [1.757_959, 0.579_970_66, -0.097_003_62, -0.046_254_586, -0.065_814_08];
        let root = |value| self.apply(Prim::FSqrt, Num::F32, &[value]);
        let curve = self.series_at_one(root(root(self.clamp(value, self.float(0.0), self.float(1.0)))), 1.0, &CURVE);
        self.fselect(self.fless(self.float(0.003_130_8), value), curve, self.fmul(value, self.float(12.92)))
    }
}
