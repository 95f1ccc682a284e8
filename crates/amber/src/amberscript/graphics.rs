//! What a graphics pipeline has beyond a compute one, and the commands that draw.

use spirkit_job::image::Format;
use spirkit_job::raster::Attribute;
use spirkit_spirv::limits::MAX_SCRIPT_GRID_CELLS;

use super::Parser;
use super::state::{self, color_location, pair, viewport};
use crate::graphics::{DEFAULT_COLOR, DEFAULT_DEPTH_STENCIL, side, topology};
use crate::script::{Action, Buffer, BufferId, ClearValue, Geometry, Graphics, PipelineId};
use crate::word::{Parsed, Word};

/// What a buffer is attached as.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Color,
    DepthStencil,
    Stencil,
    Resolve,
}

impl Role {
    pub fn named(text: &str) -> Option<Self> {
        match text {
            "color" => Some(Self::Color),
            "depth_stencil" => Some(Self::DepthStencil),
            "stencil" => Some(Self::Stencil),
            "resolve" => Some(Self::Resolve),
            _ => None,
        }
    }
}

impl<'a> Parser<'a> {
    /// A line of a pipeline that starts with `first`.
    pub(super) fn graphics_option(&mut self, graphics: &mut Graphics, first: Word<'a>) -> Parsed<()> {
        let lexer = &mut self.lexer;
        match first.text {
            "FRAMEBUFFER_SIZE" => graphics.size = [side(lexer.word("a width")?)?, side(lexer.word("a height")?)?],
            "VIEWPORT" => graphics.viewport = Some(viewport(lexer)?),
            "PATCH_CONTROL_POINTS" => _ = lexer.integer::<u32>("a count")?,
            "VERTEX_DATA" => self.vertex_data(graphics)?,
            "INDEX_DATA" => {
                let name = lexer.word("the name of a buffer")?;
                let buffer = self.buffers.find(name)?;
                let element = &self.script.buffers[buffer].element;
                if element.components() != 1 || !element.field(0).scalar.is_integer() || element.size > 4 {
                    return Err(name.is_not("a buffer of `uint8`, `uint16` or `uint32`"));
                }
                graphics.indices = Some(buffer);
            }
            _ => state::option(lexer, &mut graphics.state, first)?,
        }
        Ok(())
    }

    fn vertex_data(&mut self, graphics: &mut Graphics) -> Parsed<()> {
        let name = self.lexer.word("the name of a buffer")?;
        let buffer = self.buffers.find(name)?;
        self.lexer.keyword("LOCATION")?;
        let location = self.lexer.integer("a location")?;
        let element = &self.script.buffers[buffer].element;
        let mut format = element.vertex_format();
        let mut size = element.size as u32;
        let (mut offset, mut stride, mut per_instance) = (0, None, false);
        while let Some(option) = self.lexer.next() {
            match option.text {
                "RATE" => per_instance = self.lexer.choice(&[("vertex", false), ("instance", true)])?,
                "OFFSET" => offset = self.lexer.integer("a number of bytes")?,
                "STRIDE" => stride = Some(self.lexer.integer("a number of bytes")?),
                "FORMAT" => {
                    let word = self.lexer.word("a format")?;
                    let given = Format::from_name(word.text).ok_or_else(|| word.is_not("a format"))?;
                    (format, size) = (Some(given), given.size());
                }
                _ => return Err(option.is_not("`RATE`, `FORMAT`, `OFFSET` or `STRIDE`")),
            }
        }
        let format = format.filter(|format| format.scalar().bits == 32);
        let format =
            format.ok_or_else(|| name.error(format!("`{}` has a type that no vertex format matches", name.text)))?;
        let attribute = Attribute { location, format, buffer: 0, offset, stride: stride.unwrap_or(size), per_instance };
        graphics.attributes.insert(location, (buffer, attribute));
        Ok(())
    }

    /// The rest of a `BIND` of the buffer `name`, whose role has been read from `word`.
    pub(super) fn attachment(
        &mut self,
        graphics: &mut Graphics,
        name: Word<'a>,
        role: Role,
        word: Word<'a>,
    ) -> Parsed<()> {
        let buffer = self.buffers.find(name)?;
        let format = self.script.buffers[buffer].element.format;
        let format =
            format.ok_or_else(|| name.error(format!("`{}` has a type that no image format matches", name.text)))?;
        let fits = match role {
            Role::DepthStencil => format.is_depth() || format.is_stencil(),
            Role::Stencil => format.is_stencil(),
            Role::Color | Role::Resolve => !format.is_depth() && !format.is_stencil(),
        };
        if !fits {
            return Err(name.error(format!("the format {format} cannot be a `{}` attachment", word.text)));
        }
        match role {
            Role::DepthStencil => graphics.depth_stencil = Some(buffer),
            Role::Stencil => graphics.stencil = Some(buffer),
            Role::Resolve => graphics.resolves.push(buffer),
            Role::Color => {
                self.lexer.keyword("LOCATION")?;
                let location = color_location(&mut self.lexer)?;
                let mut level = 0;
                if self.lexer.eat("BASE_MIP_LEVEL") {
                    let word = self.lexer.word("a level")?;
                    level = word.integer("a level")?;
                    if level >= self.script.buffers[buffer].image_size.map_or(1, |size| size.levels).min(16) {
                        return Err(word.error(format!("`{}` has no level {level}", name.text)));
                    }
                }
                graphics.colors.insert(location, (buffer, level));
            }
        }
        Ok(())
    }

    /// Adds the attachments that go without saying, and gives all their size. `name` is the pipeline's.
    pub(super) fn finish_graphics(&mut self, graphics: &mut Graphics, name: Word<'a>) -> Parsed<()> {
        if graphics.colors.is_empty() && !self.is_dump {
            graphics.colors.insert(0, (self.default_attachment(DEFAULT_COLOR, name)?, 0));
        }
        let tests = graphics.state.ops.depth_test || graphics.state.ops.stencil_test;
        if tests && graphics.depth_stencil.is_none() && !self.is_dump {
            graphics.depth_stencil = Some(self.default_attachment(DEFAULT_DEPTH_STENCIL, name)?);
        }
        for (id, level) in graphics.attachments() {
            let buffer = &mut self.script.buffers[id];
            let size = graphics.size.map(|side| side << level);
            if *self.attachment_sizes.entry(id).or_insert(size) != size {
                return Err(name.error(format!("an earlier pipeline gives `{}` another size", buffer.name)));
            }
            buffer.fit_framebuffer(size, &mut self.buffer_bytes, name.span)?;
        }
        Ok(())
    }

    fn default_attachment(&mut self, (text, format): (&'static str, &str), pipeline: Word<'a>) -> Parsed<BufferId> {
        let name = Word { text, span: pipeline.span };
        self.buffers.find(name).or_else(|_| {
            let buffer = self.script.buffers.push(Buffer::of_format(text, format).expect("the format exists"));
            self.buffers.define(name, buffer).map(|()| buffer)
        })
    }

    /// `CLEAR`, or a command that sets what it clears to.
    pub(super) fn clear(&mut self, first: Word<'a>) -> Parsed<Action> {
        let name = self.lexer.word("the name of a pipeline")?;
        let pipeline = self.pipelines.find(name)?;
        if self.script.pipelines[pipeline].graphics.is_none() {
            return Err(name.is_not("a graphics pipeline"));
        }
        let mut component = || {
            Ok::<_, spirkit_spirv::Diagnostic>(f32::from(self.lexer.integer::<u8>("a number from 0 to 255")?) / 255.0)
        };
        let value = match first.text {
            "CLEAR_COLOR" => ClearValue::Color([component()?, component()?, component()?, component()?]),
            "CLEAR_DEPTH" => ClearValue::Depth(self.lexer.float()? as f32),
            "CLEAR_STENCIL" => ClearValue::Stencil(self.lexer.integer("a number from 0 to 255")?),
            _ => return Ok(Action::Clear(pipeline)),
        };
        Ok(Action::SetClear(pipeline, value))
    }

    /// What follows `RUN` and the name of a graphics pipeline.
    pub(super) fn geometry(&mut self, pipeline: PipelineId) -> Parsed<Geometry> {
        let (lexer, script) = (&mut self.lexer, &self.script);
        let graphics = script.pipelines[pipeline].graphics.clone().unwrap_or_default();
        let kind = lexer.word("`DRAW_RECT`, `DRAW_GRID` or `DRAW_ARRAY`")?;
        if matches!(kind.text, "DRAW_RECT" | "DRAW_GRID") {
            let corner = pair(lexer, "POS")?;
            let size = pair(lexer, "SIZE")?;
            let mut cells = None;
            if kind.text == "DRAW_GRID" {
                lexer.keyword("CELLS")?;
                let [columns, rows] =
                    [lexer.integer::<u32>("a number of columns")?, lexer.integer("a number of rows")?];
                if u64::from(columns) * u64::from(rows) > MAX_SCRIPT_GRID_CELLS {
                    return Err(kind.error(format!("a grid can have at most {MAX_SCRIPT_GRID_CELLS} cells")));
                }
                cells = Some([columns, rows]);
            }
            return Ok(graphics.rectangle(corner, size, cells));
        }
        if kind.text != "DRAW_ARRAY" {
            return Err(kind.is_not("`DRAW_RECT`, `DRAW_GRID` or `DRAW_ARRAY`"));
        }
        lexer.keyword("AS")?;
        let topology = topology(lexer.word("a topology")?)?;
        let mut is_indexed = false;
        let mut first = 0;
        let mut count = None;
        let mut first_instance = 0;
        let mut instances = 1;
        while let Some(option) = lexer.next() {
            match option.text {
                "INDEXED" if graphics.indices.is_none() => return Err(option.error("the pipeline has no `INDEX_DATA`")),
                "INDEXED" => is_indexed = true,
                "START_IDX" => first = lexer.integer("an index")?,
                "COUNT" => count = Some(lexer.integer("a count")?),
                "START_INSTANCE" => first_instance = lexer.integer("an instance")?,
                "INSTANCE_COUNT" => instances = lexer.integer("a count")?,
                _ => return Err(option.is_not("`INDEXED`, `START_IDX`, `COUNT`, `START_INSTANCE` or `INSTANCE_COUNT`")),
            }
        }
        let elements = |buffer: BufferId, stride: usize| script.buffers[buffer].bytes.len().checked_div(stride);
        let stored = match graphics.indices {
            Some(indices) if is_indexed => elements(indices, script.buffers[indices].element.size),
            _ => graphics
                .attributes
                .values()
                .find(|(_, it)| !it.per_instance)
                .and_then(|&(id, it)| elements(id, it.stride as usize)),
        };
        let count = count.or(stored.map(|stored| (stored as u32).saturating_sub(first)));
        let count = count.ok_or_else(|| kind.error("with no `VERTEX_DATA`, this needs a `COUNT`"))?;
        Ok(Geometry::Vertices { topology, is_indexed, first, count, first_instance, instances })
    }
}
