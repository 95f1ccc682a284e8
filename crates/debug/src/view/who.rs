//! What an invocation stands for.

use std::fmt;

use spirkit_job::raster::{Invocation, Invocations};
use spirkit_runtime::Dispatch;

use crate::device::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    /// `size` is that of its workgroup, and `groups` that of its dispatch.
    Compute {
        local: [u32; 3],
        size: [u32; 3],
        group: [u32; 3],
        groups: [u32; 3],
    },
    Pixel([u32; 2]),
    Vertex {
        index: u32,
        instance: u32,
    },
    /// A lane of a draw that has no vertex to shade.
    Nobody,
}

impl Who {
    pub(crate) fn new(
        code: &Code,
        dispatch: &Dispatch<'_>,
        invocations: Option<Invocations<'_>>,
        group: [u32; 3],
        index: usize,
    ) -> Self {
        let shader = code.steppable.shader();
        match invocations.map(|all| all.get(group, index as u32)) {
            Some(Some(Invocation::Pixel(pixel))) => Self::Pixel(pixel),
            Some(Some(Invocation::Vertex { index, instance })) => Self::Vertex { index, instance },
            Some(None) => Self::Nobody,
            // Only a vertex shader that runs alone has its entry point wrapped, outside a draw.
            None if shader.functions[shader.entry.function].origin.instruction == 0 => {
                Self::Vertex { index: group[0], instance: group[1] }
            }
            None => {
                let local = code.steppable.local_ids()[index];
                let size = shader.entry.workgroup_size;
                Self::Compute { local, size, group, groups: dispatch.groups }
            }
        }
    }

    /// Its global id, its pixel, or its vertex and instance.
    pub fn coordinates(self) -> [u32; 3] {
        match self {
            Self::Compute { local, size, group, .. } => {
                [0, 1, 2].map(|axis| group[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]))
            }
            Self::Pixel([x, y]) | Self::Vertex { index: x, instance: y } => [x, y, 0],
            Self::Nobody => [0; 3],
        }
    }

    /// What its coordinates are of.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Compute { .. } | Self::Nobody => "invocation",
            Self::Pixel(_) => "pixel",
            Self::Vertex { .. } => "vertex",
        }
    }

    /// Its coordinates as `--trace` takes them, without the axes that have only one value.
    pub fn id(self) -> String {
        let extent = match self {
            Self::Compute { size, groups, .. } => [0, 1, 2].map(|axis| size[axis].saturating_mul(groups[axis])),
            Self::Vertex { instance: 0, .. } | Self::Nobody => [1; 3],
            Self::Pixel(_) | Self::Vertex { .. } => [2, 2, 1],
        };
        axes(self.coordinates(), extent).join(",")
    }
}

fn axes(id: [u32; 3], extent: [u32; 3]) -> Vec<String> {
    let count = extent.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
    id[..count].iter().map(u32::to_string).collect()
}

/// As findings name it.
impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tuple = |id, extent| match &axes(id, extent)[..] {
            [x] => x.clone(),
            several => format!("({})", several.join(", ")),
        };
        match *self {
            Self::Compute { local, size, group, groups } => {
                write!(f, "invocation {} of workgroup {}", tuple(local, size), tuple(group, groups))
            }
            Self::Pixel(pixel) => Invocation::Pixel(pixel).fmt(f),
            Self::Vertex { index, instance } => Invocation::Vertex { index, instance }.fmt(f),
            Self::Nobody => f.write_str("an idle lane"),
        }
    }
}
