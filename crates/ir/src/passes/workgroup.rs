//! Where each workgroup variable lies, for both engines.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirkit_spirv::limits::MAX_VARIABLE_BYTES;

use crate::error::{Locate, Result, unsupported};
use crate::{ConstantId, ConstantValue, GlobalId, Shader, Space};

/// The widest native vector, so that a row of a variable does not straddle two.
const ALIGNMENT: u64 = 64;

/// A workgroup's memory, which starts as zeros. Blocks all start at its first byte, as they alias each other, and the
/// other variables follow the largest block.
#[derive(Debug, Default)]
pub struct WorkgroupLayout {
    /// The bytes of each variable that is used, and of each block: an unused one still initialises those it overlaps.
    pub variables: FxHashMap<GlobalId, Range<u64>>,
    /// After [`prepare`](super::prepare), at most [`MAX_VARIABLE_BYTES`].
    pub bytes: u64,
    /// The same without the gaps between variables: the least that any device needs.
    pub unpadded_bytes: u64,
}

impl WorkgroupLayout {
    pub fn of(shader: &Shader) -> Self {
        let mut workgroup = Self::default();
        for wants_blocks in [true, false] {
            for (id, global) in shader.globals.iter() {
                let Some((Space::Workgroup, layout)) = shader.pointee(global.ty) else { continue };
                let layout = &shader.layouts[layout];
                let start = match (wants_blocks, layout.is_block()) {
                    (true, true) => 0,
                    (false, false) if global.used => workgroup.bytes.next_multiple_of(ALIGNMENT),
                    _ => continue,
                };
                let end = start + u64::from(layout.size);
                workgroup.variables.insert(id, start..end);
                workgroup.unpadded_bytes += end.saturating_sub(start.max(workgroup.bytes));
                workgroup.bytes = workgroup.bytes.max(end);
            }
        }
        workgroup
    }
}

pub(super) fn check(shader: &Shader) -> Result {
    let WorkgroupLayout { variables, bytes, .. } = WorkgroupLayout::of(shader);
    if bytes > MAX_VARIABLE_BYTES.into() {
        return Err(unsupported(format_args!("over {MAX_VARIABLE_BYTES} bytes of workgroup memory ({bytes})")));
    }
    for (id, global) in shader.globals.iter() {
        // Vulkan allows no other.
        if variables.contains_key(&id) && global.initializer.is_some_and(|constant| !shader.runs_as_zero(constant)) {
            return Err(unsupported("a workgroup variable with an initialiser other than zero")).at(global.origin);
        }
    }
    Ok(())
}

impl Shader {
    /// Whether an engine makes nothing but zeros of a constant.
    pub fn runs_as_zero(&self, constant: ConstantId) -> bool {
        match &self.constants[constant].value {
            ConstantValue::Scalar(bits) => *bits == 0,
            ConstantValue::Composite(parts) => parts.iter().all(|&part| self.runs_as_zero(part)),
            ConstantValue::Zero | ConstantValue::Undefined => true,
        }
    }
}
