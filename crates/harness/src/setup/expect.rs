//! Values that results are held against.
//!
//! They are written into a setup of their own, just as inputs are. The bytes that they fill there are those that count.

use std::collections::BTreeMap;

use spirkit_data::{Error, Value};
use spirkit_job::{Contents, MemoryId};
use spirkit_runtime::image::ImageLayout;

use super::Setup;
use super::region::Region;
use crate::interface::Aspect;
use crate::{Comparison, Plan};

/// What some memories of a plan must hold after the run.
pub struct Expectation {
    regions: Vec<(MemoryId, Region)>,
}

/// How a result fails an expectation.
pub enum Mismatch {
    /// The elements of a runtime array.
    Length { expected: u64, actual: u64 },
    /// The device cannot read it back.
    Unknown,
    /// The expected values are on the left.
    Values(Comparison),
}

impl Plan {
    pub fn expect(&self, name: &str, value: &Value) -> Result<Expectation, Error> {
        let resource = self.find(name)?;
        let target = self.interface.resolve(name)?;
        let mut setup = Setup::new(self.interface.clone());
        if let (Aspect::Texels, Some(layout)) = (&target.aspect, resource.image) {
            let root = setup.root(self.interface.variables[target.variable].slot, target.element.unwrap_or(0));
            let id = root.map_err(Error::Unsupported)?;
            if let Some(draft) = &mut setup.regions[id.index()].image {
                draft.fix_layout(layout);
            }
        }
        setup.set(name, value)?;
        setup.measure_images()?;
        setup.finish_images()?;
        let sides = |layout: ImageLayout| (layout.extent, layout.layers);
        if let (Some(draft), Some(layout)) = (setup.regions.first().and_then(|it| it.image.as_ref()), resource.image)
            && sides(draft.layout) != sides(layout)
        {
            let [width, height, _] = layout.extent;
            return Err(Error::Argument(format!("`{name}` is {width}x{height}, and is expected to have another size")));
        }

        let mut counterparts = BTreeMap::new();
        for (place, &own) in &setup.roots {
            counterparts.insert(own, self.roots[place]);
        }
        // A pointee is made after its holder.
        for (&(holder, offset), &own) in &setup.pointees {
            let mut addresses = self.job.addresses.iter();
            let address =
                addresses.find(|it| (Some(&it.at.memory), it.at.offset) == (counterparts.get(&holder), offset));
            let address =
                address.ok_or_else(|| Error::Argument(format!("`{name}` has a pointer that points at nothing")))?;
            counterparts.insert(own, address.target.memory);
        }
        for (&own, &memory) in &counterparts {
            let region = &setup.regions[own.index()];
            if let (Some((tail, array)), Some(_)) = (region.open_tail(self.types()), region.pattern) {
                let len = self.job.memories[memory].size();
                setup.grow(own, len).map_err(Error::Unsupported)?;
                setup.extend_pattern(own, tail, self.types().count(tail, array, len as usize));
            }
        }
        for &(holder, offset) in setup.pointees.keys() {
            setup.regions[holder.index()].unmark(offset, 8);
        }
        Ok(Expectation { regions: counterparts.into_values().zip(setup.regions).collect() })
    }

    /// Floats may be off by `tolerance`, as for [`Self::compare`].
    pub fn mismatch(&self, expectation: &Expectation, actual: &Contents, tolerance: f64) -> Option<Mismatch> {
        let mut expected = actual.clone();
        for (memory, region) in &expectation.regions {
            if !actual.0[memory.index()].known {
                return Some(Mismatch::Unknown);
            }
            let bytes = &mut expected.0[memory.index()].bytes;
            if let Some((tail, array)) = region.open_tail(self.types()) {
                let [expected, actual] = [region.len(), bytes.len()].map(|len| self.types().count(tail, array, len));
                if expected > actual || region.is_sized && self.sized.contains(memory) && expected != actual {
                    return Some(Mismatch::Length { expected, actual });
                }
            }
            for (offset, (byte, wanted)) in (0..).zip(bytes.iter_mut().zip(&region.bytes)) {
                if region.image.is_some() || region.is_filled(offset) {
                    *byte = *wanted;
                }
            }
        }
        let comparison = self.compare(&expected, actual, Some(tolerance));
        (comparison.count > 0).then_some(Mismatch::Values(comparison))
    }
}
