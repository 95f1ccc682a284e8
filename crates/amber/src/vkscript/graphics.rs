//! VkScript's vertices, draws, clears and probes of the framebuffer.

use spirkit_job::image::Format;
use spirkit_job::raster::Attribute;
use spirkit_spirv::layout::Rules;

use super::Parser;
use super::settings::Settings;
use crate::element::Element;
use crate::graphics::{DEFAULT_COLOR, DEFAULT_DEPTH_STENCIL, side, topology};
use crate::lexer::Lexer;
use crate::number::parse_value;
use crate::outcome::unsupported;
use crate::script::{Action, Buffer, BufferId, ClearValue, Expectation, Geometry, Graphics, Pipeline, PipelineId};
use crate::word::{Parsed, Word};

/// OpenGL's names of scalars, as a column's heading may give them, each with AmberScript's.
const GL_TYPES: &[(&str, &str)] = &[
    ("byte", "int8"),
    ("ubyte", "uint8"),
    ("short", "int16"),
    ("ushort", "uint16"),
    ("int", "int32"),
    ("uint", "uint32"),
    ("half", "float16"),
    ("float", "float"),
];

#[derive(Default)]
pub struct Drawing<'a> {
    graphics: Graphics,
    settings: Settings,
    color_format: Option<Word<'a>>,
    depth_format: Option<Word<'a>>,
    /// The framebuffer and the pipeline that clears it, once a command has needed them.
    made: Option<(BufferId, PipelineId)>,
}

impl<'a> Drawing<'a> {
    pub fn require(&mut self, first: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<()> {
        match first.text {
            "framebuffer" => self.color_format = Some(lexer.word("a format")?),
            "depthstencil" => self.depth_format = Some(lexer.word("a format")?),
            _ => self.graphics.size = [side(lexer.word("a width")?)?, side(lexer.word("a height")?)?],
        }
        Ok(())
    }
}

impl<'a> Parser<'a> {
    /// A row of headings such as `0/R32G32_SFLOAT`, and then a row for each vertex.
    pub(super) fn vertex_data(&mut self, header: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let mut columns = Vec::new();
        for heading in std::iter::successors(lexer.next_anywhere(), |_| lexer.next()) {
            let (location, format) =
                column(heading).ok_or_else(|| heading.is_not("a heading such as `0/R32G32_SFLOAT`"))?;
            let buffer = Buffer::empty(format!("vertex data {location}"), Element::from_format(format));
            let buffer = self.script.buffers.push(buffer);
            let attribute =
                Attribute { location, format, buffer: 0, offset: 0, stride: format.size(), per_instance: false };
            self.drawing.graphics.attributes.insert(location, (buffer, attribute));
            columns.push(buffer);
        }
        while lexer.clone().next_anywhere().is_some() {
            for &column in &columns {
                let Buffer { element, bytes, .. } = &mut self.script.buffers[column];
                let mut values = Vec::new();
                for field in element.fields.iter() {
                    let word =
                        lexer.next_anywhere().ok_or_else(|| header.error("the last vertex lacks some values"))?;
                    values.push(parse_value(word, field.scalar)?);
                }
                let start = bytes.len();
                bytes.resize(start + element.size, 0);
                element.store(bytes, start as u64, values);
            }
            lexer.end_of_command()?;
        }
        Ok(())
    }

    pub(super) fn indices(&mut self, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let mut buffer = Buffer::of_format("indices", "R32_UINT").expect("the format exists");
        while let Some(word) = lexer.next_anywhere() {
            buffer.bytes.extend(word.integer::<u32>("an index")?.to_le_bytes());
        }
        self.drawing.graphics.indices = Some(self.script.buffers.push(buffer));
        Ok(())
    }

    fn attachment(
        &mut self,
        (name, default): (&str, &str),
        format: Option<Word<'_>>,
        cause: Word<'_>,
    ) -> Parsed<BufferId> {
        let is_color = name == DEFAULT_COLOR.0;
        let fits =
            |buffer: &Buffer| buffer.element.format.is_some_and(|it| is_color != (it.is_depth() || it.is_stencil()));
        let buffer = Buffer::of_format(name, format.map_or(default, |word| word.text)).filter(fits);
        let mut buffer =
            buffer.ok_or_else(|| format.unwrap_or(cause).is_not(&format!("a format such as `{default}`")))?;
        buffer.fit_framebuffer(self.drawing.graphics.size, &mut self.buffer_bytes, cause.span)?;
        Ok(self.script.buffers.push(buffer))
    }

    fn framebuffer(&mut self, cause: Word<'_>) -> Parsed<(BufferId, PipelineId)> {
        if let Some(made) = self.drawing.made {
            return Ok(made);
        }
        let color = self.attachment(DEFAULT_COLOR, self.drawing.color_format, cause)?;
        self.drawing.graphics.colors.insert(0, (color, 0));
        if let format @ Some(_) = self.drawing.depth_format {
            self.drawing.graphics.depth_stencil = Some(self.attachment(DEFAULT_DEPTH_STENCIL, format, cause)?);
        }
        let clearing = Pipeline { graphics: Some(self.drawing.graphics.clone()), ..Pipeline::default() };
        Ok(*self.drawing.made.insert((color, self.script.pipelines.push(clearing))))
    }

    /// `None` for a command that only sets state for later ones.
    pub(super) fn graphics_command(&mut self, first: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<Option<Action>> {
        match first.text {
            "clear" => self.clear(first, lexer).map(Some),
            "draw" => self.draw(first, lexer).map(Some),
            "relative" | "probe" => self.probe_pixels(first, lexer).map(Some),
            "patch" | "geometry" | "tessellation" => Err(unsupported(format!("`{}`", first.text), first.span)),
            _ => self.drawing.settings.set(first, lexer).map(|()| None),
        }
    }

    fn clear(&mut self, first: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<Action> {
        let (_, pipeline) = self.framebuffer(first)?;
        let Some(what) = lexer.next() else { return Ok(Action::Clear(pipeline)) };
        let value = match what.text {
            "color" => ClearValue::Color(floats(lexer)?),
            "depth" => ClearValue::Depth(lexer.float()? as f32),
            "stencil" => ClearValue::Stencil(lexer.integer("a number from 0 to 255")?),
            _ => return Err(what.is_not("`color`, `depth` or `stencil`")),
        };
        Ok(Action::SetClear(pipeline, value))
    }

    fn draw(&mut self, first: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<Action> {
        self.framebuffer(first)?;
        let graphics = Graphics { state: self.drawing.settings.state(), ..self.drawing.graphics.clone() };
        let is_rectangle = lexer.choice(&[("rect", true), ("arrays", false)])?;
        let mut flags = Vec::new();
        while let Some(flag) = lexer.next_if(|text| matches!(text, "ortho" | "patch" | "indexed" | "instanced")) {
            match flag.text {
                "patch" => return Err(unsupported("tessellation", flag.span)),
                "indexed" if graphics.indices.is_none() => {
                    return Err(flag.error("there is no `[indices]` before this"));
                }
                text => flags.push(text),
            }
        }
        let geometry = if is_rectangle {
            let (corner, size) = (floats(lexer)?, floats(lexer)?);
            if flags.contains(&"ortho") {
                graphics.rectangle(corner, size, None)
            } else {
                Geometry::Rectangle { corner, size, cells: None }
            }
        } else {
            let topology = topology(lexer.word("a topology")?)?;
            let first = lexer.integer("a first vertex")?;
            let count = lexer.integer("a number of vertices")?;
            let instances = if flags.contains(&"instanced") { lexer.integer("a number of instances")? } else { 1 };
            Geometry::Vertices {
                topology,
                is_indexed: flags.contains(&"indexed"),
                first,
                count,
                first_instance: 0,
                instances,
            }
        };
        let pipeline = self.script.pipelines.push(Pipeline { graphics: Some(graphics), ..Pipeline::default() });
        self.runs.push((pipeline, self.entries.clone(), first.span));
        Ok(Action::Draw { pipeline, geometry, timed: false })
    }

    fn probe_pixels(&mut self, first: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<Action> {
        let (buffer, _) = self.framebuffer(first)?;
        let whole = self.drawing.graphics.size;
        let is_relative = first.text == "relative";
        if is_relative {
            lexer.keyword("probe")?;
        }
        let (is_all, is_rectangle) = (lexer.eat("all"), lexer.eat("rect"));
        let components = lexer.choice(&[("rgb", 3), ("rgba", 4)])?;
        let mut numbers = Vec::new();
        while let Some(word) = lexer.next() {
            for text in word.text.split(['(', ')', ',']).filter(|text| !text.is_empty()) {
                numbers.push(Word { text, ..word }.number()?.to_f64());
            }
        }
        let places = if is_all { 0 } else { 2 + 2 * usize::from(is_rectangle) };
        if numbers.len() != places + components {
            return Err(first.error(format!("this takes {} numbers", places + components)).at(lexer.since(first)));
        }
        let colour = numbers.split_off(places);
        let pixels = |start: usize| {
            [0, 1]
                .map(|axis| (numbers[start + axis] as f32 * if is_relative { whole[axis] as f32 } else { 1.0 }) as u32)
        };
        let (origin, size) = match (is_all, is_rectangle) {
            (true, _) => ([0; 2], whole),
            (false, true) => (pixels(0), pixels(2)),
            (false, false) => (pixels(0), [1; 2]),
        };
        let tolerances = self.tolerances.clone();
        Ok(Action::Expect { buffer, expectation: Expectation::Colour { origin, size, colour, scale: 1.0, tolerances } })
    }
}

fn floats<const N: usize>(lexer: &mut Lexer<'_>) -> Parsed<[f32; N]> {
    let mut floats = [0.0; N];
    for float in &mut floats {
        *float = lexer.float()? as f32;
    }
    Ok(floats)
}

/// From `LOCATION/FORMAT`, or `LOCATION/GL_TYPE/GLSL_TYPE`.
fn column(heading: Word<'_>) -> Option<(u32, Format)> {
    let (location, ty) = heading.text.split_once('/')?;
    let format = match ty.split_once('/') {
        None => Format::from_name(ty)?,
        Some((stored, read)) => {
            let scalar = GL_TYPES.iter().find(|row| row.0 == stored)?.1;
            let name = read.split_once("vec").map_or(scalar.into(), |(_, size)| format!("vec{size}<{scalar}>"));
            Element::from_amberscript(&name, Rules::Std430)?.vertex_format()?
        }
    };
    if format.scalar().bits == 32 { Some((location.parse().ok()?, format)) } else { None }
}
