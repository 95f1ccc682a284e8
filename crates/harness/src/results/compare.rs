//! Finds where two runs of one plan differ.

use std::borrow::Cow;
use std::collections::BTreeSet;

use spirkit_data::{Number, ScalarExt};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_job::{Contents, MemoryId};
use spirkit_runtime::image::Numeric;

use super::{Plan, Resource, Results};
use crate::interface::join;

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// How many scalars differ.
    pub count: u64,
    /// The first few.
    pub first: Vec<Difference>,
}

#[derive(Clone, Debug)]
pub struct Difference {
    /// Such as `hits[3].normal[1]`.
    pub path: String,
    pub left: String,
    pub right: String,
}

impl Comparison {
    /// Of [`Plan::compare`], where a Vulkan driver takes part.
    pub const DEFAULT_TOLERANCE: f64 = 1e-4;
    const KEPT: usize = 8;

    fn add(&mut self, difference: impl FnOnce() -> Difference) {
        self.count += 1;
        if self.first.len() < Self::KEPT {
            self.first.push(difference());
        }
    }
}

/// What a scalar is allowed to be off by.
#[derive(Clone, Copy)]
struct Slack {
    tolerance: f64,
    /// The median size of a memory's floats that differ at all, up to 1. A sum that cancels keeps the rounding error
    /// of its terms, so a value far below its neighbours is measured against them.
    typical: f64,
    /// The size of a normalised image format's steps.
    step: f64,
}

impl Slack {
    fn covers(self, scalar: Scalar, bits: [u64; 2]) -> bool {
        const HALF_ULPS: f64 = 4.0 / 1024.0;
        let [left, right] = bits.map(|bits| Number::from_bits(scalar, bits).to_f64());
        // A device may flush what is below the least normal number to zero.
        let (tolerance, least_normal) = match scalar.bits {
            16 => (self.tolerance.max(HALF_ULPS), 2f64.powi(-14)),
            32 => (self.tolerance, f32::MIN_POSITIVE.into()),
            _ => (self.tolerance, f64::MIN_POSITIVE),
        };
        let allowed = (tolerance * left.abs().max(right.abs()).max(self.typical)).max(least_normal).max(self.step);
        scalar.kind == ScalarKind::Float && allowed.is_finite() && (left - right).abs() <= allowed
    }
}

impl Plan {
    /// Any two NaNs are equal, and so are addresses of the same place. With a tolerance, floats may differ by that
    /// fraction of their size, halves by four units in the last place, and texels by a step of their format.
    pub fn compare(&self, left: &Contents, right: &Contents, tolerance: Option<f64>) -> Comparison {
        let mut comparison = Comparison::default();
        for (memory, _) in self.job.memories.iter() {
            let known = [left, right].iter().all(|contents| contents.0[memory.index()].known);
            if known && left[memory] != right[memory] {
                self.compare_memory([self.results(left), self.results(right)], memory, tolerance, &mut comparison);
            }
        }
        comparison
    }

    /// Whether a run left any memory other than it found it.
    pub fn has_written(&self, contents: &Contents) -> bool {
        self.results(contents).outputs().any(|(_, changed)| changed)
    }

    fn compare_memory(&self, sides: [Results<'_>; 2], memory: MemoryId, tolerance: Option<f64>, out: &mut Comparison) {
        let views: Vec<&Resource> = self.resources.iter().filter(|resource| resource.memory == memory).collect();
        let Some(first) = views.first() else { return };
        let bytes = sides.map(|side| first.decode(&side.contents[memory]));
        let len = bytes[0].len();
        let pair = |scalar: Scalar, offset| [0, 1].map(|side| scalar.load(&bytes[side], offset));
        let is_moved_address = |offset: u64| {
            let addresses = (offset.is_multiple_of(4) && offset + 8 <= len as u64).then(|| pair(Scalar::U64, offset));
            addresses.filter(|[left, right]| left != right).is_some_and(|addresses| {
                let [left, right] = [0, 1].map(|side| sides[side].contents.place_of(addresses[side]));
                left.is_some() && left == right
            })
        };

        // Variables that share the memory may see a NaN as an integer, so what one of them excuses is settled for all.
        let mut nans = BTreeSet::new();
        for view in if views.len() > 1 { &views[..] } else { &[] } {
            self.types().leaves(view.node, len, |offset, leaf| {
                if both_nan(leaf.scalar(), pair(leaf.scalar(), offset)) {
                    nans.extend(offset..offset + leaf.scalar().size() as u64);
                }
            });
        }
        let slack = tolerance.map(|tolerance| Slack {
            tolerance,
            typical: self.typical_size(first, &bytes),
            step: first.step(),
        });
        let mut seen = vec![false; len];
        for view in &views {
            self.types().leaves(view.node, len, |offset, leaf| {
                let (scalar, bits) = (leaf.scalar(), pair(leaf.scalar(), offset));
                let own = &mut seen[offset as usize..][..scalar.size()];
                let is_new = own.contains(&false);
                own.fill(true);
                // A shader may keep an address in an integer, or in two.
                let is_same = bits[0] == bits[1]
                    || both_nan(scalar, bits)
                    || nans.contains(&offset)
                    || slack.is_some_and(|slack| slack.covers(scalar, bits))
                    || is_moved_address(offset)
                    || offset.checked_sub(4).is_some_and(is_moved_address);
                if is_new && !is_same {
                    out.add(|| Difference {
                        path: join(&view.prefix, &self.types().path_to(view.node, offset).unwrap_or_default()),
                        left: sides[0].show(leaf, bits[0]),
                        right: sides[1].show(leaf, bits[1]),
                    });
                }
            });
        }
        // A driver may write padding; spirkit's engines reach it only through a cast pointer.
        let stray = (0..len).filter(|&at| tolerance.is_none() && !seen[at] && bytes[0][at] != bytes[1][at]);
        for at in stray {
            let [left, right] = [0, 1].map(|side| format!("{:#04x}", bytes[side][at]));
            out.add(|| Difference { path: format!("byte {at} of {}", first.name), left, right });
        }
    }

    fn typical_size(&self, view: &Resource, bytes: &[Cow<'_, [u8]>; 2]) -> f64 {
        let mut sizes = Vec::new();
        self.types().leaves(view.node, bytes[0].len(), |offset, leaf| {
            let scalar = leaf.scalar();
            let [left, right] = [0, 1].map(|side| leaf.scalar().load(&bytes[side], offset));
            if scalar.kind == ScalarKind::Float && left != right {
                sizes.push(Number::from_bits(scalar, left).to_f64().abs().min(1.0) as f32);
            }
        });
        let Some(last) = sizes.len().checked_sub(1) else { return 0.0 };
        (*sizes.select_nth_unstable_by(last / 2, f32::total_cmp).1).into()
    }
}

fn both_nan(scalar: Scalar, bits: [u64; 2]) -> bool {
    scalar.kind == ScalarKind::Float && bits.iter().all(|&bits| Number::from_bits(scalar, bits).to_f64().is_nan())
}

impl Resource {
    /// A little over the coarsest step near 1 of its format, since a driver may round a texel either way.
    fn step(&self) -> f64 {
        let Some(format) = self.image.map(|image| image.format) else { return 0.0 };
        let bits = format.channels().iter().flatten().map(|channel| channel.bits).min().unwrap_or(32);
        let steps = match format.numeric() {
            Numeric::Unorm => bits,
            Numeric::Snorm | Numeric::Srgb => bits - 1,
            Numeric::Ufloat => bits - 6,
            Numeric::Sfloat if bits == 16 => 9,
            _ => return 0.0,
        };
        1.01 / (2f64.powi(steps as i32) - 1.0)
    }
}
