//! Feeds a fragment shader's inputs from one triangle that covers the picture.
//!
//! Its vertex shader hands on a `vec4` attribute at each location, so the inputs' values are only vertex data.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirkit_data::{Error, Number, ScalarExt};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_job::raster::{Attribute, NamedPort, PortId};
use spirkit_job::{DrawPass, MemoryId, ShaderStage};
use spirkit_spirv::{Diagnostic, TargetEnv, Version};
use spirkit_text::AssembleOptions;

use super::Setup;
use super::region::Region;
use crate::formats::{numeric_for, plain_format};
use crate::interface::{Entry, slot_of};

/// The triangle's corners as (u, v), where the picture reaches from (0, 0) to (1, 1).
const CORNERS: [[f32; 2]; 3] = [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]];

/// One location's attribute: its kind of number, and each component's word at each corner.
struct Varying {
    kind: ScalarKind,
    words: [[u32; 3]; 4],
}

fn is_interpolated(port: &NamedPort) -> bool {
    matches!(port.id, PortId::Input(_)) && port.scalar.kind == ScalarKind::Float && port.scalar.bits <= 32
}

/// The input that is taken for texture coordinates: the first of two floats, or else the first of any.
fn coordinates(entry: &Entry) -> Option<&NamedPort> {
    entry.ports.iter().filter(|it| is_interpolated(it)).min_by_key(|it| (it.components != 2, it.id.binding()))
}

impl Setup {
    /// The coordinates follow from the pixel, so nothing is generated for them.
    pub(super) fn reserve_coordinates(&mut self, entry: &Entry) {
        if let Some(slot) = coordinates(entry).map(slot_of).filter(|slot| !self.named.contains(slot)) {
            let region = &mut self.regions[self.roots[&(slot, 0)].index()];
            region.mark(0, region.len());
        }
    }

    /// A draw of `fragment` with nothing bound, once all inputs have their values.
    pub(super) fn covering_triangle(
        &mut self,
        entry: &Entry,
        fragment: ShaderStage,
        size: [u32; 2],
    ) -> Result<DrawPass, Error> {
        let varyings = self.varyings(entry);
        let vertex = match entry.feeder.get() {
            Some(vertex) => vertex,
            None => {
                let made = vertex_shader(&varyings).map_err(|why| Error::Unsupported(why.message))?;
                entry.feeder.get_or_init(|| made)
            }
        };
        let mut draw = DrawPass::new(vertex.clone(), Some(fragment), size);
        let mut data = Region::buffer("the triangle".into(), Vec::new(), None);
        let mut attributes = Vec::new();
        for (&location, Varying { kind, words }) in &varyings {
            let format = plain_format(4, 32, numeric_for(*kind)).expect("each kind has a format of four words");
            let offset = data.len() as u32;
            attributes.push(Attribute { location, format, buffer: 0, offset, stride: 16, per_instance: false });
            for corner in 0..CORNERS.len() {
                data.bytes.extend(words.iter().flat_map(|component| component[corner].to_le_bytes()));
            }
        }
        if !attributes.is_empty() {
            draw.state.attributes = attributes.into();
            draw.vertex_buffers.push(MemoryId::from_index(self.regions.len()));
            self.regions.push(data);
        }
        Ok(draw)
    }

    /// By location.
    fn varyings(&self, entry: &Entry) -> BTreeMap<u32, Varying> {
        let mut varyings = BTreeMap::new();
        for port in &entry.ports {
            let PortId::Input(first) = port.id else { continue };
            let kind = if port.scalar.bits == 64 { ScalarKind::Unsigned } else { port.scalar.kind };
            let words = (0..port.components as usize).flat_map(|component| self.corner_words(entry, port, component));
            for (at, corners) in (first..=u32::MAX).zip(words) {
                varyings.entry(at / 4).or_insert(Varying { kind, words: [[0; 3]; 4] }).words[at as usize % 4] = corners;
            }
        }
        varyings
    }

    /// A given value is the same everywhere. A generated float fades across the picture, so that derivatives matter.
    fn corner_words(&self, entry: &Entry, port: &NamedPort, component: usize) -> Vec<[u32; 3]> {
        let (slot, size) = (slot_of(port), port.scalar.size());
        let region = &self.regions[self.roots[&(slot, 0)].index()];
        let bits = region.given_bits((component * size) as u64, size).unwrap_or(0);
        if !is_interpolated(port) {
            return [bits as u32, (bits >> 32) as u32][..size.div_ceil(4)].iter().map(|&word| [word; 3]).collect();
        }
        let value = Number::from_bits(port.scalar, bits).to_f64() as f32;
        let at_corner = |[u, v]: [f32; 2]| {
            if self.named.contains(&slot) {
                value
            } else if coordinates(entry).is_some_and(|it| it.id == port.id) {
                [u, v, 0.0, 1.0][component % 4]
            } else {
                let (steep, gentle) = if component.is_multiple_of(2) { (u, v) } else { (v, u) };
                value * (1.0 - steep / 2.0 - gentle / 4.0)
            }
        };
        vec![CORNERS.map(|corner| at_corner(corner).to_bits())]
    }
}

fn vertex_shader(varyings: &BTreeMap<u32, Varying>) -> Result<ShaderStage, Diagnostic> {
    let [mut names, mut decorations, mut variables, mut copies] = [const { String::new() }; 4];
    for (at, varying) in varyings {
        let ty = Scalar { kind: varying.kind, bits: 32 }.name();
        names += &format!(" %in{at} %out{at}");
        decorations += &format!("OpDecorate %in{at} Location {at}\nOpDecorate %out{at} Location {at}\n");
        variables += &format!("%in{at} = OpVariable %in_{ty} Input\n%out{at} = OpVariable %out_{ty} Output\n");
        copies += &format!("OpCopyMemory %out{at} %in{at}\n");
    }
    let text = format!(
        include_str!("covering_triangle.spvasm.in"),
        names = names,
        decorations = decorations,
        variables = variables,
        copies = copies,
    );
    let mut options = AssembleOptions::default();
    options.target_env = TargetEnv::vulkan_for(Version::V1_0);
    let module = spirkit_text::assemble(&text, &options)?.into_module()?;
    Ok(ShaderStage::new(Arc::new(module)))
}
