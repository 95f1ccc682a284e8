//! What both dialects do to set up drawing.

use std::collections::BTreeMap;

use spirkit_job::image::Format;
use spirkit_job::raster::{Blend, BlendFactor, BlendOp, Equation, MAX_SIZE, State, Topology};
use spirkit_spirv::Span;
use spirkit_spirv::limits::MAX_SCRIPT_BUFFER_BYTES;

use crate::element::{Element, depth_beside_stencil};
use crate::outcome::{too_large, unsupported};
use crate::script::{Buffer, BufferId, Geometry, Graphics, ImageSize};
use crate::word::{Parsed, Word};

/// What a colour attachment that the script does not declare is called, and its format.
pub const DEFAULT_COLOR: (&str, &str) = ("framebuffer", "B8G8R8A8_UNORM");
pub const DEFAULT_DEPTH_STENCIL: (&str, &str) = ("depth_buffer", "D32_SFLOAT_S8_UINT");

/// It keeps the source as it is.
pub const NO_BLENDING: Blend = {
    let equation = Equation { source: BlendFactor::One, destination: BlendFactor::Zero, op: BlendOp::Add };
    Blend { color: equation, alpha: equation }
};

impl Default for Graphics {
    fn default() -> Self {
        let size = [250; 2];
        let state = State { depth_bounds: [0.0; 2], ..State::covering(size) };
        Self {
            state,
            size,
            viewport: None,
            colors: BTreeMap::new(),
            resolves: Vec::new(),
            depth_stencil: None,
            stencil: None,
            attributes: BTreeMap::new(),
            indices: None,
        }
    }
}

impl Graphics {
    /// Each with the level that is drawn.
    pub fn attachments(&self) -> impl Iterator<Item = (BufferId, u32)> {
        let others = self.resolves.iter().chain(&self.depth_stencil).chain(&self.stencil);
        self.colors.values().copied().chain(others.map(|&buffer| (buffer, 0)))
    }

    /// A rectangle that is given in pixels.
    pub fn rectangle(&self, corner: [f32; 2], size: [f32; 2], cells: Option<[u32; 2]>) -> Geometry {
        let scaled = |pixels: [f32; 2]| [0, 1].map(|axis| pixels[axis] / self.size[axis] as f32 * 2.0);
        Geometry::Rectangle { corner: scaled(corner).map(|at| at - 1.0), size: scaled(size), cells }
    }
}

impl Buffer {
    /// An image with no size yet. `None` if there is no such format.
    pub fn of_format(name: &str, format: &str) -> Option<Self> {
        let depth = depth_beside_stencil(format);
        let mut buffer = Self::empty(name.into(), Element::from_format(depth.or_else(|| Format::from_name(format))?));
        if depth.is_some() {
            buffer.stencil = Some(Vec::new());
        }
        Some(buffer)
    }

    /// Makes its first level the size of a framebuffer. `total` is the bytes of all of the script's buffers.
    pub fn fit_framebuffer(&mut self, [width, height]: [u32; 2], total: &mut u64, cause: Span) -> Parsed<()> {
        let (levels, samples) = self.image_size.map_or((1, 1), |size| (size.levels, size.samples));
        let texels = (u64::from(width) * u64::from(height)).saturating_mul(samples.into());
        let bytes = texels.saturating_mul(self.element.size as u64);
        *total = total.saturating_add(bytes.saturating_sub(self.bytes.len() as u64));
        if *total > MAX_SCRIPT_BUFFER_BYTES {
            return Err(too_large(cause));
        }
        self.image_size = Some(ImageSize { extent: [width, height, 1], layers: 1, levels, samples });
        self.bytes.resize(bytes as usize, 0);
        self.stencil.iter_mut().for_each(|stencil| stencil.resize(texels as usize, 0));
        Ok(())
    }
}

pub fn side(word: Word<'_>) -> Parsed<u32> {
    let what = format!("a size from 1 to {MAX_SIZE}");
    word.integer(&what).ok().filter(|side| (1..=MAX_SIZE).contains(side)).ok_or_else(|| word.is_not(&what))
}

/// The row that a word names in either case, such as `triangle_list` for `TRIANGLE_LIST`. Vulkan's `prefix` may come first.
pub fn named<T: Copy>(word: Word<'_>, prefix: &str, rows: &[(&str, T)]) -> Parsed<T> {
    let name = word.text.strip_prefix(prefix).unwrap_or(word.text);
    rows.iter().find(|row| row.0.eq_ignore_ascii_case(name)).map_or_else(|| word.choice(rows), |row| Ok(row.1))
}

pub fn topology(word: Word<'_>) -> Parsed<Topology> {
    if word.text.ends_with("ADJACENCY") || word.text.ends_with("PATCH_LIST") || word.text == "GL_PATCHES" {
        return Err(unsupported(format!("the topology `{}`", word.text), word.span));
    }
    match word.text {
        "GL_POINTS" => Ok(Topology::PointList),
        "GL_LINES" => Ok(Topology::LineList),
        "GL_TRIANGLES" => Ok(Topology::TriangleList),
        text if text.starts_with("GL_") => named(word, "GL_", Topology::NAMED),
        _ => named(word, "VK_PRIMITIVE_TOPOLOGY_", Topology::NAMED),
    }
}

pub fn blend_op(word: Word<'_>) -> Parsed<BlendOp> {
    match word.text {
        // As Amber spells them.
        "substract" => Ok(BlendOp::Subtract),
        "reverse_substract" => Ok(BlendOp::ReverseSubtract),
        _ => named(word, "VK_BLEND_OP_", BlendOp::NAMED),
    }
}
