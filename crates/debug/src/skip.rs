//! Runs some of a dispatch's workgroups on the fastest engine, which itself runs only whole dispatches.
//!
//! A range of workgroups is cut into boxes: the rest of a row, the rest of a layer, whole layers, rows, and a part of a
//! row. Each is a dispatch with a base workgroup, of a shader whose `NumWorkgroups` is a constant.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use spirkit_cpu::{Engine, Kernel, Observed};
use spirkit_ir::{ConstantValue, Shader};
use spirkit_runtime::{Dispatch, KernelError, KernelOptions, lock};
use spirkit_spirv::{BuiltIn, Diagnostic};

pub(crate) struct Skipper {
    shader: Shader,
    options: KernelOptions,
    /// With the counts that it was made for, or zeros if it does not read them.
    latest: Mutex<Option<([u32; 3], Arc<Kernel>)>>,
}

impl Skipper {
    pub fn new(shader: &Shader, subgroup_size: u32) -> Self {
        Self { shader: shader.clone(), options: KernelOptions { subgroup_size }, latest: Mutex::default() }
    }

    pub fn run(&self, dispatch: &Dispatch<'_>, places: Range<u64>) -> Result<(), KernelError> {
        for (first, groups) in boxes(dispatch.groups, places) {
            let part = Dispatch { groups, base_group: dispatch.group_id(first), ..*dispatch };
            self.kernel(dispatch.groups)?.dispatch(&part, &mut Observed::default())?;
        }
        Ok(())
    }

    fn kernel(&self, groups: [u32; 3]) -> Result<Arc<Kernel>, Diagnostic> {
        let globals = self.shader.globals.iter();
        let counters: Vec<_> =
            globals.filter(|(_, it)| it.used && it.built_in == Some(BuiltIn::NumWorkgroups)).collect();
        let key = if counters.is_empty() { [0; 3] } else { groups };
        let mut latest = lock(&self.latest);
        if let Some((_, kernel)) = latest.as_ref().filter(|(known, _)| *known == key) {
            return Ok(kernel.clone());
        }
        let mut shader = self.shader.clone();
        for (id, global) in counters {
            let Some((_, ty)) = shader.pointee_type(global.ty) else { continue };
            let Some(scalar) = shader.types[ty].scalar() else { continue };
            let counts = groups.map(|count| shader.scalar_constant(scalar, count.into()));
            let counts = shader.plain_constant(ty, ConstantValue::Composite(counts.into()));
            shader.globals[id].built_in = None;
            shader.globals[id].initializer = Some(counts);
        }
        let kernel = Arc::new(Kernel::new(&Engine::fastest().0, Arc::new(shader), self.options)?);
        *latest = Some((key, kernel.clone()));
        Ok(kernel)
    }
}

/// The place of each box's first workgroup, and its size.
fn boxes([width, height, _]: [u32; 3], mut places: Range<u64>) -> impl Iterator<Item = (u64, [u32; 3])> {
    let row = u64::from(width);
    let layer = u64::from(width) * u64::from(height);
    std::iter::from_fn(move || {
        if places.is_empty() {
            return None;
        }
        let (first, left) = (places.start, places.end - places.start);
        let size = if first % layer == 0 && left >= layer {
            [width, height, (left / layer) as u32]
        } else if first % row == 0 && left >= row {
            [width, (left.min(layer - first % layer) / row) as u32, 1]
        } else {
            [left.min(row - first % row) as u32, 1, 1]
        };
        places.start += size.map(u64::from).iter().product::<u64>();
        Some((first, size))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_cover_every_range_exactly_and_in_order() {
        for (start, end) in (0..=36).flat_map(|start| (start..=36).map(move |end| (start, end))) {
            let mut covered = Vec::new();
            for (first, size) in boxes([3, 4, 3], start..end) {
                let [width, height, depth] = size.map(u64::from);
                assert!(first % 3 + width <= 3 && first / 3 % 4 + height <= 4);
                let rows = (0..depth).flat_map(|z| (0..height).map(move |y| first + 12 * z + 3 * y));
                covered.extend(rows.flat_map(|row| row..row + width));
            }
            assert_eq!(covered, (start..end).collect::<Vec<_>>());
            assert!(boxes([3, 4, 3], start..end).count() <= 5);
        }
    }
}
