//! Makes a job of a draw, and clears attachments.

use spirkit_ir::Arena;
use spirkit_job::image::{Format, ImageLayout, Numeric};
use spirkit_job::raster::{Attribute, State, Topology};
use spirkit_job::{Attachment, Command, DrawPass, Error, Memory, ShaderStage};

use crate::job::JobBuilder;
use crate::outcome::Picture;
use crate::script::{Buffer, ClearValue, Geometry, Graphics, Pipeline};

impl JobBuilder<'_> {
    pub fn draw(
        &mut self,
        (pipeline, graphics): (&Pipeline, &Graphics),
        (vertex, fragment): (ShaderStage, Option<ShaderStage>),
        geometry: &Geometry,
    ) -> Result<(), Error> {
        let mut pass = DrawPass::new(vertex, fragment, graphics.size);
        pass.state = State { viewport: graphics.viewport.unwrap_or(pass.state.viewport), ..graphics.state.clone() };
        (pass.bindings, pass.push_constants) = self.bind(pipeline)?;
        self.attach(&mut pass, graphics)?;
        match *geometry {
            Geometry::Rectangle { corner, size, cells } => {
                let (topology, positions) = rectangle(corner, size, cells);
                let bytes = positions.as_flattened().iter().flat_map(|coordinate| coordinate.to_le_bytes()).collect();
                pass.vertex_buffers.push(self.job.memories.push(Memory::buffer("the rectangle", bytes)));
                let format = Format::from_name("R32G32_SFLOAT").expect("the format exists");
                let position =
                    Attribute { location: 0, format, buffer: 0, offset: 0, stride: format.size(), per_instance: false };
                pass.state.attributes = [position].into();
                pass.state.topology = topology;
                pass.count = positions.len() as u32;
            }
            Geometry::Vertices { topology, is_indexed, first, count, first_instance, instances } => {
                pass.first = first;
                pass.count = count;
                pass.first_instance = first_instance;
                pass.instances = instances;
                let attributes =
                    (0..).zip(graphics.attributes.values()).map(|(buffer, &(_, it))| Attribute { buffer, ..it });
                pass.state.attributes = attributes.collect();
                pass.state.topology = topology;
                for &(buffer, _) in graphics.attributes.values() {
                    pass.vertex_buffers.push(self.memory(buffer, false)?);
                }
                if let Some(indices) = graphics.indices
                    && is_indexed
                {
                    pass.indices =
                        Some((self.memory(indices, false)?, self.script.buffers[indices].element.size as u32));
                }
            }
        }
        self.job.commands.push(Command::Draw(pass.into()));
        Ok(())
    }

    fn attach(&mut self, pass: &mut DrawPass, graphics: &Graphics) -> Result<(), Error> {
        let mut resolves = graphics.resolves.iter();
        for (&location, &(buffer, level)) in &graphics.colors {
            let mut attachment = Attachment { memory: self.memory(buffer, true)?, level, resolve: None };
            if self.script.buffers[buffer].image_size.is_some_and(|size| size.samples > 1) {
                attachment.resolve = resolves.next().map(|&resolved| self.memory(resolved, true)).transpose()?;
            }
            pass.colors.resize(location as usize, None);
            pass.colors.push(Some(attachment));
        }
        if let Some(id) = graphics.stencil {
            pass.stencil = Some(Attachment::of(self.memory(id, true)?));
        }
        let Some(id) = graphics.depth_stencil else { return Ok(()) };
        let buffer = &self.script.buffers[id];
        let first = Some(Attachment::of(self.memory(id, true)?));
        if buffer.element.format.is_some_and(Format::is_stencil) {
            pass.stencil = first;
        } else {
            pass.depth = first;
        }
        if let Some((bytes, depths)) = buffer.stencil.clone().zip(buffer.image_layout()) {
            let format = Format::from_name("S8_UINT").expect("the format exists");
            let image = Some(ImageLayout { format, levels: 1, ..depths });
            let memory = self.job.memories.push(Memory { label: buffer.name.clone(), bytes, image, shared: None });
            pass.stencil = Some(Attachment::of(memory));
            self.stencil = Some((id, memory));
        }
        Ok(())
    }
}

/// Its vertices, in the order that Amber has them.
fn rectangle([left, top]: [f32; 2], [width, height]: [f32; 2], cells: Option<[u32; 2]>) -> (Topology, Vec<[f32; 2]>) {
    let Some([columns, rows]) = cells else {
        let (right, bottom) = (left + width, top + height);
        return (Topology::TriangleStrip, vec![[left, bottom], [left, top], [right, bottom], [right, top]]);
    };
    let mut positions = Vec::new();
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        let [x0, x1] = [column, column + 1].map(|at| left + width / columns as f32 * at as f32);
        let [y0, y1] = [row, row + 1].map(|at| top + height / rows as f32 * at as f32);
        positions.extend([[x1, y1], [x0, y1], [x0, y0], [x1, y1], [x0, y0], [x1, y0]]);
    }
    (Topology::TriangleList, positions)
}

/// What `CLEAR` sets a pipeline's attachments to.
#[derive(Clone, Copy)]
pub struct ClearValues {
    color: [f32; 4],
    depth: f32,
    stencil: u8,
}

impl Default for ClearValues {
    fn default() -> Self {
        Self { color: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

impl ClearValues {
    pub fn set(&mut self, value: ClearValue) {
        match value {
            ClearValue::Color(color) => self.color = color,
            ClearValue::Depth(depth) => self.depth = depth,
            ClearValue::Stencil(stencil) => self.stencil = stencil,
        }
    }

    pub fn clear(self, graphics: &Graphics, buffers: &mut Arena<Buffer>) {
        for (id, level) in graphics.attachments() {
            let buffer = &mut buffers[id];
            let Some(layout) = buffer.image_layout() else { continue };
            // As in Amber, an integer format gets the bits of the floats.
            let components = match layout.format {
                format if format.is_stencil() => [self.stencil.into(); 4],
                format if format.is_depth() => [self.depth.to_bits().into(); 4],
                _ => self.color.map(|component| component.to_bits().into()),
            };
            let mut texel = vec![0; layout.format.size() as usize];
            layout.format.encode(components, &mut texel);
            let first_level = buffer.bytes.len();
            let texels = if level == 0 {
                &mut buffer.bytes[..]
            } else {
                buffer.further_levels.resize(layout.size() as usize - first_level, 0);
                let [start, end] = [level, level + 1].map(|level| layout.offset(level, 0) as usize - first_level);
                &mut buffer.further_levels[start..end]
            };
            texels.chunks_exact_mut(texel.len()).for_each(|own| own.copy_from_slice(&texel));
            buffer.stencil.iter_mut().for_each(|stencil| stencil.fill(self.stencil));
        }
    }
}

impl Buffer {
    /// Of the first sample of its first level.
    pub fn picture(&self) -> Option<Picture> {
        let layout = self.image_layout()?;
        let shown = if layout.format.numeric() == Numeric::Srgb { "R8G8B8A8_SRGB" } else { "R8G8B8A8_UNORM" };
        let shown = Format::from_name(if layout.format.scalar().is_integer() { "R8G8B8A8_UINT" } else { shown })?;
        let [width, height, _] = layout.extent;
        let pitch = layout.pitches(0)[0] as usize;
        let mut rgba = vec![0; 4 * width as usize * height as usize];
        for (texel, pixel) in self.bytes.chunks_exact(pitch).zip(rgba.chunks_exact_mut(4)) {
            shown.encode(layout.format.decode(texel), pixel);
            if layout.format.channels()[3].is_none() {
                pixel[3] = u8::MAX;
            }
        }
        Some(Picture { name: self.name.clone(), size: [width, height], rgba })
    }
}
