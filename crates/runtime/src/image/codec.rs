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
const F32_BIAS: u32 = 127;
const F32_MANTISSA: u32 = 23;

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

fn all_ones(bits: u32) -> u32 {
    u32::MAX >> (32 - bits)
}

impl<A: Alu> Math<'_, A> {
    /// What stands for a component that the format lacks.
    pub fn missing_component(&self, scalar: Scalar, component: usize) -> A::Value {
        if component == ALPHA { self.one(scalar) } else { self.constant(scalar.num(), 0) }
    }

    pub fn decode(&self, format: Format, words: &[A::Value]) -> [A::Value; 4] {
        let extract = |channel, signed| self.extract(format.word(), words, channel, signed);
        let shared_scale = format
            .shared_exponent()
            .map(|exponent| self.power_of_two(self.add(extract(exponent, false), self.int(F32_BIAS - SHARED_BIAS))));
        std::array::from_fn(|component| {
            let Some(channel) = format.channels()[component] else {
                return self.missing_component(format.scalar(), component);
            };
            let numeric = format.numeric();
            let raw = extract(channel, matches!(numeric, Numeric::Snorm | Numeric::Sscaled | Numeric::Sint));
            match (numeric, shared_scale) {
                (_, Some(scale)) => self.fmul(self.to_float(raw), scale),
                (Numeric::Srgb, _) if component != ALPHA => self.srgb_to_linear(self.normalize(raw, channel.bits)),
                (Numeric::Unorm | Numeric::Srgb, _) => self.normalize(raw, channel.bits),
                (Numeric::Snorm, _) => self.fmax(self.normalize(raw, channel.bits - 1), self.float(-1.0)),
                (Numeric::Uscaled | Numeric::Sscaled, _) => self.to_float(raw),
                (Numeric::Sfloat, _) if channel.bits == 16 => self.widen_half(raw),
                (Numeric::Ufloat, _) => self.widen_half(self.shl(raw, self.int(15 - channel.bits))),
                (Numeric::Uint | Numeric::Sint | Numeric::Sfloat, _) => raw,
            }
        })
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

    fn normalize(&self, raw: A::Value, bits: u32) -> A::Value {
        let most = all_ones(bits) as f32;
        // The cheaper product will do wherever it takes the largest value to exactly 1 and tells all values apart.
        if most * most.recip() == 1.0 && bits <= 16 {
            self.fmul(self.to_float(raw), self.float(most.recip()))
        } else {
            self.fdiv(self.to_float(raw), self.float(most))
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

    /// 1 + c₁(x − 1) + c₂(x − 1)² + …, which is exactly 1 at 1.
    fn series_at_one(&self, x: A::Value, coefficients: &[f32]) -> A::Value {
        let (x, last) = (self.fsub(x, self.float(1.0)), coefficients.len() - 1);
        let sum = coefficients[..last]
            .iter()
            .rfold(self.float(coefficients[last]), |sum, &it| self.fma(sum, x, self.float(it)));
        self.fma(sum, x, self.float(1.0))
    }

    /// A minimax polynomial, within 10⁻⁶ of the curve. One filtered sample may need two dozen, and a power is slow.
    fn srgb_to_linear(&self, value: A::Value) -> A::Value {
        const CURVE: [f32; 8] = [
            2.274_829_1,
            1.507_819,
            0.174_618_72,
            -0.105_559_17,
            -0.196_831_75,
            -0.300_797_37,
            -0.225_476_55,
            -0.073_468_55,
        ];
        let line = self.fmul(value, self.float(1.0 / 12.92));
        self.fselect(self.fat_most(value, self.float(0.04045)), line, self.series_at_one(value, &CURVE))
    }

    /// A minimax polynomial in the fourth root, within 0.002 of a step of 8 bits.
    fn linear_to_srgb(&self, value: A::Value) -> A::Value {
        const CURVE: [f32; 5] = [1.757_959, 0.579_970_66, -0.097_003_62, -0.046_254_586, -0.065_814_08];
        let root = |value| self.apply(Prim::FSqrt, Num::F32, &[value]);
        let curve = self.series_at_one(root(root(self.clamp(value, self.float(0.0), self.float(1.0)))), &CURVE);
        self.fselect(self.fless(self.float(0.003_130_8), value), curve, self.fmul(value, self.float(12.92)))
    }
}
