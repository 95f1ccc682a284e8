//! Works out how many workgroups cover the inputs that were given.
//!
//! A walk over the shader estimates each index as a linear function of the workgroup's id. An index that moves by 64
//! from one workgroup to the next, in an array of 1,000 elements, then asks for 16 of them. `y * width + x` asks for
//! enough along y to reach the array's end, and enough along x to fill a row. The greatest demand on each axis wins.

mod estimate;
mod evaluate;
mod extent;
mod fact;
mod walk;

use std::collections::BTreeMap;

use spirkit_data::{Error, Number};
use spirkit_ir::{Scalar, ScalarKind, Shader};
use spirkit_job::MemoryId;
use spirkit_spirv::BuiltIn;

use self::estimate::Estimate;
use self::extent::{Basis, Extent};
use self::walk::Walk;
use super::Setup;

/// With three, one workgroup has a neighbour on each side.
const SEVERAL: [f64; 3] = [3.0, 2.0, 2.0];

/// How many workgroups to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Groups {
    Exactly([u32; 3]),
    /// As many as cover the given inputs; one where those do not matter.
    Covering,
    /// The same, but several where the inputs do not matter, so that faults between workgroups can show.
    CoveringOrSeveral,
    /// Of the picture that a fragment shader draws.
    Pixels([u32; 2]),
}

/// A position that indexes something, or is compared with it.
#[derive(Clone, Copy, Debug)]
struct Reach {
    extent: Extent,
    index: Estimate,
}

/// Workgroups along each axis, the last of which may be needed only in part.
type Demand = [Option<f64>; 3];

pub(super) struct Coverage {
    pub groups: [u32; 3],
    /// How many elements the covered positions reach in each generated array, where a given one sets the size.
    pub lengths: BTreeMap<MemoryId, u64>,
}

/// A wide unsigned number is as likely to be a negative offset.
fn integer(scalar: Scalar, bits: u64) -> Estimate {
    match scalar.kind {
        ScalarKind::Float => Estimate::UNKNOWN,
        _ if scalar.bits >= 32 => {
            Estimate::constant(Number::from_bits(Scalar { kind: ScalarKind::Signed, ..scalar }, bits).to_f64())
        }
        _ => Estimate::constant(Number::from_bits(scalar, bits).to_f64()),
    }
}

impl Reach {
    /// `None` if it does not follow from the index.
    fn demand(&self, reads_group_count: bool) -> Option<Demand> {
        let Estimate { pitch, low, high, wrap, .. } = self.index;
        let length = self.extent.length;
        let mut demand = [None; 3];
        let mut axes = Vec::new();
        for axis in self.index.axes() {
            match self.index.step[axis] {
                Some(step) => axes.push((axis, step)),
                // Rows of an unknown width: all the elements are taken for one row.
                None => demand[axis] = Some(1.0),
            }
        }
        axes.sort_by(|left, right| pitch[left.0].total_cmp(&pitch[right.0]));
        // The same where a row is as wide as the dispatch.
        if let [(_, inner_step), (outer, outer_step), ..] = axes[..]
            && reads_group_count
            && pitch[outer] == inner_step
        {
            if outer_step != inner_step {
                return None;
            }
            axes.drain(1..).for_each(|(axis, _)| demand[axis] = Some(1.0));
        }
        let &(outer, step) = axes.last()?;
        if !self.index.is_bounded() || wrap >= pitch[outer] {
            return None;
        }
        for pair in axes.windows(2) {
            let [(inner, inner_step), (next, next_step)] = [pair[0], pair[1]];
            // The inner step is the longer one only where a workgroup is wider than a row. Otherwise the pitches
            // mislead, as in a transposition, which adds one axis's local id to another's workgroup id.
            let is_one_row = (high - low + 1.0 - inner_step).abs() <= pitch[inner];
            if pitch[next] <= pitch[inner] || inner_step.abs() > next_step.abs() && !is_one_row {
                return None;
            }
            // Where each invocation has several rows, what the workgroup's tile leaves of its step shows one row.
            let tiled = next_step - (high - low + 1.0) + inner_step;
            let row = if tiled > 1.0 && pitch[next] % tiled == 0.0 { tiled } else { pitch[next] };
            demand[inner] = Some(row.min(length) / inner_step.abs());
        }
        // A workgroup that reads far past its own share, down a column or into a second half, ends that much earlier.
        let overlap = high - low + 1.0 - step;
        let remaining = match low {
            _ if step < 0.0 => high.min(length - 1.0) + 1.0,
            ..0.0 => length,
            _ if overlap > step.max(pitch[outer]) => length - low - overlap,
            _ => length - low,
        };
        if remaining <= 0.0 && overlap > step {
            return None;
        }
        demand[outer] = Some(remaining.max(0.0) / step.abs());
        Some(demand)
    }
}

/// Joins the accesses that move through one array at one pace, such as the two halves that a reduction adds.
fn joined(reaches: &[Reach]) -> Vec<Reach> {
    let mut joined = BTreeMap::new();
    for (nth, reach) in reaches.iter().enumerate() {
        let stands_alone = reach.extent.of.is_none() || !reach.index.is_bounded();
        let pace = reach.index.step.map(|step| step.map(f64::to_bits));
        let key = (reach.extent.of, reach.extent.length.to_bits(), pace, stands_alone.then_some(nth));
        joined.entry(key).and_modify(|it: &mut Reach| it.index = it.index.or(reach.index)).or_insert(*reach);
    }
    joined.into_values().collect()
}

/// What a walk found, weighed.
struct Demands<'a> {
    shader: &'a Shader,
    reaches: Vec<(Reach, Option<Demand>)>,
}

impl<'a> Demands<'a> {
    fn of(walk: &Walk<'a>) -> Self {
        let weighed = |reach: Reach| (reach, reach.demand(walk.reads_group_count));
        Self { shader: walk.shader, reaches: joined(&walk.reaches).into_iter().map(weighed).collect() }
    }

    fn from(&self, basis: Basis, axis: usize) -> impl Iterator<Item = f64> {
        self.reaches.iter().filter(move |(reach, _)| reach.extent.basis == basis).filter_map(move |it| it.1?[axis])
    }

    /// What the inputs themselves ask for. A guard may be about anything, so it counts only where no array does.
    fn firm(&self, axis: usize) -> Option<f64> {
        let greatest = |basis| self.from(basis, axis).reduce(f64::max);
        let stride = greatest(Basis::Stride).unwrap_or(0.0);
        greatest(Basis::Given).or_else(|| greatest(Basis::Guard)).map(|groups| groups.max(stride))
    }

    /// Of generated arrays, the one that fills up first.
    fn chosen(&self) -> Demand {
        [0, 1, 2].map(|axis| self.firm(axis).or_else(|| self.from(Basis::Modelled, axis).reduce(f64::min)))
    }

    /// A given array that the position indexes in a way that nothing explains, and that one workgroup cannot cover.
    fn unexplained(&self) -> Option<Extent> {
        let is_settled = |reach: &Reach, axis| {
            // A texture is sampled in proportion, for an output that takes after it.
            let is_image =
                |(it, _): &(Reach, _)| it.extent.basis == Basis::Modelled && it.extent.length == reach.extent.length;
            self.firm(axis).is_some() || self.chosen()[axis].is_some() && self.reaches.iter().any(is_image)
        };
        let is_unexplained = |(reach, demand): &&(Reach, Option<Demand>)| {
            demand.is_none()
                && reach.extent.exceeds_a_workgroup(self.shader, reach.index)
                && !reach.index.axes().all(|axis| is_settled(reach, axis))
        };
        self.reaches.iter().find(is_unexplained).map(|(reach, _)| reach.extent)
    }

    /// As many of [`SEVERAL`] as arrays of fixed length have room for; none if the position indexes anything given.
    fn several(&self, axis: usize) -> Option<f64> {
        let mut groups = SEVERAL[axis];
        for (reach, demand) in self.reaches.iter().filter(|(reach, _)| reach.index.axes().any(|it| it == axis)) {
            match reach.extent.basis {
                Basis::Given => return None,
                Basis::Fixed => groups = groups.min(demand.and_then(|it| it[axis]).map_or(1.0, f64::floor)),
                _ => {}
            }
        }
        Some(groups)
    }

    fn lengths(&self, chosen: Demand) -> BTreeMap<MemoryId, u64> {
        let mut lengths = BTreeMap::new();
        for (reach, demand) in self.reaches.iter().filter(|(reach, _)| reach.extent.basis == Basis::Modelled) {
            let outer = reach.index.axes().max_by(|&a, &b| reach.index.pitch[a].total_cmp(&reach.index.pitch[b]));
            if let (Some((memory, _)), Some(axis), Some(_)) = (reach.extent.of, outer, demand)
                && let (Some(step), Some(groups)) = (reach.index.step[axis], chosen[axis])
            {
                let length = lengths.entry(memory).or_insert(0);
                *length = whole(step * groups).max(*length);
            }
        }
        lengths
    }
}

/// Rounded up, but not for what exact division lost to rounding.
fn whole(count: f64) -> u64 {
    (count - 1e-6).ceil() as u64
}

fn whole_groups(demand: Demand) -> [u32; 3] {
    demand.map(|groups| u32::try_from(whole(groups.unwrap_or(1.0))).unwrap_or(u32::MAX).max(1))
}

impl Setup {
    pub(super) fn cover(&self, shader: &Shader, wanted: Groups) -> Result<Coverage, Error> {
        let plain = |groups| Ok(Coverage { groups, lengths: BTreeMap::new() });
        let is_position = |built_in| matches!(built_in, Some(BuiltIn::GlobalInvocationId | BuiltIn::WorkgroupId));
        match wanted {
            Groups::Exactly(groups) => return plain(groups),
            Groups::Covering if !self.has_given => return plain([1; 3]),
            _ if !shader.globals.iter().any(|(_, it)| it.used && is_position(it.built_in)) => return plain([1; 3]),
            _ => {}
        }
        let walk = Walk::run(self, shader, [1; 3]);
        if walk.gave_up() {
            return self.largest_given().map_or_else(|| plain([1; 3]), |extent| Err(self.ask(shader, extent)));
        }
        let demands = Demands::of(&walk);
        if let Some(extent) = demands.unexplained() {
            return Err(self.ask(shader, extent));
        }
        let chosen = demands.chosen();
        let groups = whole_groups(chosen);
        // Indices that depend on the number of workgroups must ask for that same number once they are told it.
        if walk.reads_group_count
            && groups != [1; 3]
            && whole_groups(Demands::of(&Walk::run(self, shader, groups)).chosen()) != groups
            && let Some(extent) = self.largest_given()
        {
            return Err(self.ask(shader, extent));
        }
        if wanted == Groups::CoveringOrSeveral && (0..3).all(|axis| demands.firm(axis).is_none()) {
            let several = |axis: usize| if walk.used_axes[axis] { demands.several(axis) } else { None };
            let [least, more] = [groups, whole_groups([0, 1, 2].map(several))];
            return plain([0, 1, 2].map(|axis| least[axis].max(more[axis])));
        }
        Ok(Coverage { groups, lengths: demands.lengths(chosen) })
    }

    fn ask(&self, shader: &Shader, extent: Extent) -> Error {
        let name = extent.of.map_or("the inputs", |(memory, _)| &self.regions[memory.index()].label);
        let [width, height, depth] = shader.entry.workgroup_size;
        Error::Argument(format!(
            "how many workgroups cover `{name}` does not follow from how the shader indexes it; say with `--groups` \
             (a workgroup has {width}x{height}x{depth} invocations)"
        ))
    }
}
