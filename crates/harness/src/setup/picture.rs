//! Draws a fragment shader over a whole picture.

use spirkit_data::Error;
use spirkit_job::image::Compare;
use spirkit_job::raster::{MAX_COLOR_ATTACHMENTS, MAX_SIZE, PortId};
use spirkit_job::{Attachment, ComputePass, DrawPass};
use spirkit_spirv::{BuiltIn, ExecutionModel};

use super::{Groups, Setup};
use crate::interface::{Entry, port_at, slot_of};

/// In pixels. A check is slower, and runs several times.
const RUN_SIDE: u32 = 256;
const CHECK_SIDE: u32 = 32;

/// The size of the picture, if the shader draws one.
pub(super) fn size(entry: &Entry, wanted: Groups) -> Result<Option<[u32; 2]>, Error> {
    let fault = |why: &str| Err(Error::Argument(format!("`{}` is a {why}", entry.shader.entry.name)));
    match (entry.shader.entry.stage == ExecutionModel::Fragment, wanted) {
        (false, Groups::Pixels(_)) if !entry.stage.runs_alone => {
            fault("compute shader, which has workgroups and no size in pixels")
        }
        (false, _) => Ok(None),
        (true, Groups::Exactly(_)) => fault("fragment shader, which has a size in pixels and no workgroups"),
        (true, Groups::Covering) => Ok(Some([RUN_SIDE; 2])),
        (true, Groups::CoveringOrSeveral) => Ok(Some([CHECK_SIDE; 2])),
        (true, Groups::Pixels(size)) if size.iter().all(|side| (1..=MAX_SIZE).contains(side)) => Ok(Some(size)),
        (true, Groups::Pixels(_)) => {
            Err(Error::Argument(format!("a picture's sides have from 1 to {MAX_SIZE} pixels")))
        }
    }
}

impl Setup {
    pub(super) fn size_attachments(&mut self, entry: &Entry, size: [u32; 2]) -> Result<(), Error> {
        // The last of the outputs that share a location tells how many channels it needs.
        let mut ports: Vec<_> = entry.ports.iter().collect();
        ports.sort_by_key(|port| std::cmp::Reverse(port.id.binding()));
        for port in ports {
            let first_channel = match port.id {
                PortId::Output(word) if word as usize / 4 >= MAX_COLOR_ATTACHMENTS => {
                    let why = format!("a draw has at most {MAX_COLOR_ATTACHMENTS} colour attachments");
                    return Err(Error::Unsupported(why));
                }
                PortId::Output(word) => word % 4,
                _ => 0,
            };
            let memory = self.roots.get(&(slot_of(port), 0));
            if let Some(draft) = memory.and_then(|id| self.regions[id.index()].image.as_mut()) {
                draft.attach(size, (first_channel + port.components) as usize);
            }
        }
        Ok(())
    }

    /// `pass` has the fragment shader and what it binds.
    pub(super) fn draw(&mut self, entry: &Entry, pass: ComputePass, size: [u32; 2]) -> Result<DrawPass, Error> {
        let ComputePass { stage, mut bindings, push_constants, .. } = pass;
        bindings.retain(|&binding, _| port_at(Some(binding)).is_none());
        let mut draw = DrawPass { bindings, push_constants, ..self.covering_triangle(entry, stage, size)? };
        for port in &entry.ports {
            let attachment = self.roots.get(&(slot_of(port), 0)).map(|&memory| Attachment::of(memory));
            match port.id {
                PortId::Output(word) => {
                    let location = word as usize / 4;
                    draw.colors.resize(draw.colors.len().max(location + 1), None);
                    draw.colors[location] = attachment;
                }
                PortId::BuiltIn(BuiltIn::FragDepth) => {
                    let ops = &mut draw.state.ops;
                    ops.depth_test = true;
                    ops.depth_write = true;
                    ops.depth_compare = Compare::Always;
                    draw.depth = attachment;
                }
                _ => {}
            }
        }
        Ok(draw)
    }
}
