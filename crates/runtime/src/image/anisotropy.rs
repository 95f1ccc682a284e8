//! Anisotropic filtering, for a pixel whose footprint in the image is much longer than it is wide.
//!
//! The footprint is cut along its length into about square pieces. Each gets an ordinary sample, a *probe*, from the
//! level that suits a piece, and the result is their mean:
//!
//! ```text
//! 2 texels  ┌─────┬─────┬─────┬─────┐
//!           │  x  │  x  │  x  │  x  │    four probes of level 1, rather than one sample of level 3
//!           └─────┴─────┴─────┴─────┘
//!                   8 texels
//! ```

use spirkit_ir::scalar::{Alu, Num, Prim};

use super::filter::Axes;
use super::math::Math;

/// A ratio that is only this much over a whole number gets no further probe, so that rounding costs none.
const SLACK: f32 = 1.0 / 16.0;

/// How the coordinates change from one pixel to the next.
pub(super) struct Gradient<V> {
    pub step: Axes<V>,
    /// In texels.
    pub squared_length: V,
}

pub(super) struct Probes<V> {
    /// Of the footprint's length to that of a piece.
    pub squared_ratio: V,
    /// A whole float, from 1 up to the sampler's most whatever the gradients are.
    pub count: V,
    /// From one to the next.
    step: Axes<V>,
}

impl<V: Copy> Probes<V> {
    pub fn new<A: Alu<Value = V>>(m: &Math<'_, A>, [across, down]: [&Gradient<V>; 2], most: u8) -> Self {
        let one = m.float(1.0);
        let is_tall = m.fless(across.squared_length, down.squared_length);
        let longer = |across, down| m.fselect(is_tall, down, across);
        // A piece shorter than a texel would show nothing more.
        let width = m.fmax(longer(down.squared_length, across.squared_length), one);
        let length = longer(across.squared_length, down.squared_length);
        let squared_ratio = m.clamp(m.fdiv(length, width), one, m.float(f32::from(most).powi(2)));
        let ratio = m.apply(Prim::FSqrt, Num::F32, &[squared_ratio]);
        let count = m.ceil(m.fsub(ratio, m.float(SLACK)));
        // The outer probes are half a piece from the ends, so they part smoothly as the ratio grows from 1.
        let share = m.fdiv(m.fsub(one, m.fdiv(one, ratio)), m.fmax(m.fsub(count, one), one));
        let step = across.step.iter().zip(&down.step).map(|(&across, &down)| m.fmul(longer(across, down), share));
        Self { squared_ratio, count, step: step.collect() }
    }

    /// Of the probe with this number, which is a float.
    pub fn position<A: Alu<Value = V>>(&self, m: &Math<'_, A>, centre: &[V], number: V) -> Axes<V> {
        let steps = m.fma(m.fsub(self.count, m.float(1.0)), m.float(-0.5), number);
        centre.iter().zip(&self.step).map(|(&centre, &step)| m.fma(steps, step, centre)).collect()
    }
}
