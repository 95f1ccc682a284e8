//! What a draw's script has beyond a dispatch's: attachments, vertices and fixed-function state.

use std::collections::BTreeMap;

use spirkit_ir::Shader;
use spirkit_raster::{Blend, DepthBias, Draw, Rect, State, Target, Viewport};
use spirkit_runtime::AddressSpace;
use spirkit_spirv::BuiltIn;

use super::bindings::Writer;
use super::resource::Contents;
use super::script::{Refusal, Script};
use crate::memory::no_memory;
use crate::object::Object;
use crate::pipeline::Pipeline;

impl Script {
    /// Of several views it has the first.
    pub fn of_draw(
        pipeline: &Object<Pipeline>,
        draw: &Draw,
        target: &Target,
        addresses: &AddressSpace,
    ) -> Result<Self, Refusal> {
        let shaders: Result<Vec<Shader>, _> = pipeline.stages.iter().map(|stage| stage.lift()).collect();
        let shaders = shaders.map_err(|_| "its shaders are malformed")?;
        let reads = |built_in| shaders[0].globals.iter().any(|(_, it)| it.used && it.built_in == Some(built_in));
        if draw.number > 0 && reads(BuiltIn::DrawIndex) {
            return Err("a script cannot give it a `DrawIndex`");
        }
        if target.view_mask != 0 && target.view_mask & 1 == 0 {
            return Err("a script can draw only view 0");
        }
        let mut writer = Writer::of(&shaders.iter().collect::<Vec<_>>(), &draw.bindings, addresses)?;
        writer.attachments(target, draw.samples)?;
        let work = writer.vertices(draw);
        writer.rasterization(&draw.state, target.area);
        writer.tests(&draw.state);
        writer.blending(&draw.state, target);
        Self::new(pipeline, writer, &work)
    }
}

fn switch(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}

impl Writer {
    /// A script's attachments all have one size, so each is cut where the render area ends.
    fn attachments(&mut self, target: &Target, samples: u32) -> Result<(), Refusal> {
        let [width, height] = [target.area.right, target.area.bottom].map(|side| side.max(1) as u32);
        self.lines.push(format!("FRAMEBUFFER_SIZE {width} {height}"));
        let colors = target.colors.iter().zip(0..).map(|(it, at)| (it, "color", format!("color LOCATION {at}")));
        let stencil_role = if target.depth.is_some() { "stencil" } else { "depth_stencil" };
        let others =
            [(&target.depth, "depth", "depth_stencil".into()), (&target.stencil, "stencil", stencil_role.into())];
        let mut has_any = false;
        for (attachment, kind, role) in colors.chain(others) {
            let Some(attachment) = attachment else { continue };
            if attachment.surface.size()[0] < width || attachment.surface.size()[1] < height {
                return Err("its render area reaches past an attachment");
            }
            let name = self.add(kind, Contents::Attachment(attachment.surface.clone(), [width, height]));
            self.lines.push(format!("BIND BUFFER {name} AS {role}"));
            has_any = true;
        }
        if !has_any && samples > 1 { Err("a script cannot have several samples and no attachment") } else { Ok(()) }
    }

    /// Returns the arguments of the `RUN`.
    fn vertices(&mut self, draw: &Draw) -> String {
        let mut names = BTreeMap::new();
        for it in draw.state.attributes.iter() {
            let range = draw.vertex_buffers.get(it.buffer as usize).cloned().flatten().unwrap_or_else(no_memory);
            let name = names.entry(it.buffer).or_insert_with(|| self.add("vertices", Contents::Buffer(range)));
            let rate = if it.per_instance { "instance" } else { "vertex" };
            self.lines.push(format!(
                "VERTEX_DATA {name} LOCATION {} RATE {rate} FORMAT {} OFFSET {} STRIDE {}",
                it.location, it.format, it.offset, it.stride
            ));
        }
        let mut start = format!("START_IDX {}", draw.first);
        if let Some(indices) = &draw.indices {
            // A script's indices are read from their start, and `START_IDX` is added to each.
            let [first, count] = [draw.first, draw.count].map(|it| u64::from(it) * u64::from(indices.size));
            let name = self.add("indices", Contents::Indices(indices.range.slice(first, count), indices.size));
            self.lines.push(format!("INDEX_DATA {name}"));
            start = format!("INDEXED START_IDX {}", indices.vertex_offset.cast_unsigned());
        }
        let (topology, Draw { count, first_instance, instances, .. }) = (draw.state.topology.name(), draw);
        format!(
            "DRAW_ARRAY AS {} {start} COUNT {count} START_INSTANCE {first_instance} INSTANCE_COUNT {instances}",
            topology.to_uppercase()
        )
    }

    fn rasterization(&mut self, state: &State, area: Rect) {
        let Viewport { origin: [x, y], size: [width, height], depths: [near, far] } = state.viewport;
        let Rect { left, top, right, bottom } = state.scissor.intersection(area);
        let [across, down] = [right.saturating_sub(left).max(0), bottom.saturating_sub(top).max(0)];
        self.lines.extend([
            format!("PRIMITIVE_RESTART {}", switch(state.primitive_restart)),
            format!("VIEWPORT {x:?} {y:?} SIZE {width:?} {height:?} MIN_DEPTH {near:?} MAX_DEPTH {far:?}"),
            format!("SCISSOR {left} {top} SIZE {across} {down}"),
            format!("RASTERIZER_DISCARD {}", switch(state.rasterizer_discard)),
            format!("POLYGON_MODE {}", state.polygon_mode.name()),
            format!("CULL_MODE {}", state.cull_mode.name()),
            format!("FRONT_FACE {}", if state.front_is_clockwise { "clockwise" } else { "counter_clockwise" }),
            format!("LINE_WIDTH {:?}", state.line_width),
            format!("SAMPLE_MASK {:#x}", state.sample_mask),
            format!("SAMPLE_SHADING {}", switch(state.ops.sample_shading)),
            format!("ALPHA_TO_COVERAGE {}", switch(state.ops.alpha_to_coverage)),
            format!("ALPHA_TO_ONE {}", switch(state.ops.alpha_to_one)),
        ]);
    }

    fn block(&mut self, opener: String, lines: impl IntoIterator<Item = String>) {
        self.lines.push(opener);
        self.lines.extend(lines.into_iter().map(|line| format!("  {line}")));
        self.lines.push("END".into());
    }

    fn tests(&mut self, state: &State) {
        let ops = &state.ops;
        let mut depth = vec![
            format!("TEST {}", switch(ops.depth_test)),
            format!("WRITE {}", switch(ops.depth_write)),
            format!("COMPARE_OP {}", ops.depth_compare.name()),
            format!("CLAMP {}", switch(state.depth_clamp)),
        ];
        if let Some(DepthBias { constant, clamp, slope }) = state.depth_bias {
            depth.push(format!("BIAS constant {constant:?} clamp {clamp:?} slope {slope:?}"));
        }
        if ops.depth_bounds_test {
            let [least, most] = state.depth_bounds;
            depth.extend(["BOUNDS_TEST on".into(), format!("BOUNDS min {least:?} max {most:?}")]);
        }
        self.block("DEPTH".into(), depth);
        if !ops.stencil_test {
            return;
        }
        for ((face, ops), values) in ["front", "back"].into_iter().zip(ops.stencil).zip(state.stencil_values) {
            let lines = [
                "TEST on".into(),
                format!("FAIL_OP {}", ops.fail.name()),
                format!("PASS_OP {}", ops.pass.name()),
                format!("DEPTH_FAIL_OP {}", ops.depth_fail.name()),
                format!("COMPARE_OP {}", ops.compare.name()),
                format!("COMPARE_MASK {}", values.compare_mask),
                format!("WRITE_MASK {}", values.write_mask),
                format!("REFERENCE {}", values.reference),
            ];
            self.block(format!("STENCIL {face}"), lines);
        }
    }

    fn blending(&mut self, state: &State, target: &Target) {
        let [red, green, blue, alpha] = state.blend_constants;
        self.lines.push(format!("BLEND_CONSTANTS {red:?} {green:?} {blue:?} {alpha:?}"));
        if let Some(op) = state.ops.logic_op {
            self.lines.push(format!("LOGIC_OP {}", op.name()));
        }
        for (location, output) in state.ops.colors.iter().enumerate().filter(|&(at, _)| target.colors[at].is_some()) {
            self.lines.push(format!("COLOR_WRITE_MASK LOCATION {location} {:#x}", output.write_mask));
            let Some(Blend { color, alpha }) = output.blend else { continue };
            let lines = [("COLOR", color), ("ALPHA", alpha)].map(|(part, it)| {
                [
                    format!("SRC_{part}_FACTOR {}", it.source.name()),
                    format!("DST_{part}_FACTOR {}", it.destination.name()),
                    format!("{part}_OP {}", it.op.name()),
                ]
            });
            self.block(format!("BLEND LOCATION {location}"), lines.concat());
        }
    }
}
