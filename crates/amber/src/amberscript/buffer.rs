//! `BUFFER` and `IMAGE`.

use std::path::Path;

use spirkit_ir::ScalarKind;
use spirkit_job::image::{Format, ImageLayout, Numeric};
use spirkit_spirv::Diagnostic;
use spirkit_spirv::layout::Rules;
use spirkit_spirv::limits::MAX_SCRIPT_BUFFER_BYTES;

use super::Parser;
use crate::element::{Element, Field};
use crate::lexer::Lexer;
use crate::number::{float_bits, parse_value};
use crate::outcome::too_large;
use crate::script::{Buffer, ImageSize};
use crate::word::{Parsed, Word};

const MOST_WARNINGS: usize = 10;
const NUMPY_SIGNATURE: &[u8] = b"\x93NUMPY";
const ONE_TEXEL: ImageSize = ImageSize { extent: [1; 3], layers: 1, levels: 1, samples: 1 };

#[derive(Clone, Copy)]
enum FileKind {
    Text,
    Binary,
    Png,
}

impl<'a> Parser<'a> {
    pub(super) fn buffer(&mut self, first: Word<'a>) -> Parsed<()> {
        let name = self.lexer.word("a name")?;
        let mut buffer = self.empty_buffer(name)?;
        let mut count = None;
        let initializer = loop {
            let Some(option) = self.lexer.next() else { break None };
            let mut image_size = buffer.image_size.unwrap_or(ONE_TEXEL);
            let slot = match option.text {
                "DIM_1D" | "DIM_2D" | "DIM_3D" => continue,
                "SIZE" => {
                    count = Some(self.lexer.integer::<u64>("a number of elements")?);
                    continue;
                }
                "WIDTH" => &mut image_size.extent[0],
                "HEIGHT" => &mut image_size.extent[1],
                "DEPTH" => &mut image_size.extent[2],
                "LAYERS" => &mut image_size.layers,
                "MIP_LEVELS" => &mut image_size.levels,
                "SAMPLES" => &mut image_size.samples,
                _ => break Some(option),
            };
            let value = self.lexer.word("a number")?;
            *slot = value.integer("a whole number")?;
            if *slot == 0 {
                return Err(value.is_not("1 or more"));
            }
            buffer.image_size = Some(image_size);
        };
        if let Some(ImageSize { extent, layers, samples, .. }) = buffer.image_size {
            count = extent.into_iter().chain([layers, samples]).map(u64::from).reduce(u64::saturating_mul);
        }
        if let Some(count) = count {
            buffer.bytes = self.allocate(count.saturating_mul(buffer.element.size as u64), name)?;
        }
        if let Some(initializer) = initializer {
            self.initialize(&mut buffer, count.is_some(), initializer)?;
        }
        check_image_size(&buffer).map_err(|message| first.error(message).at(self.lexer.since(first)))?;
        self.buffers.define(name, self.script.buffers.push(buffer))
    }

    fn empty_buffer(&mut self, own_name: Word<'_>) -> Parsed<Buffer> {
        self.lexer.choice(&[("DATA_TYPE", ()), ("FORMAT", ())])?;
        let name = self.lexer.word("a type")?;
        let packing = if self.lexer.eat("STD140") { Rules::Std140 } else { Rules::Std430 };
        self.lexer.eat("STD430");
        match Buffer::of_format(own_name.text, name.text) {
            Some(buffer) if buffer.stencil.is_some() => Ok(buffer),
            _ => Ok(Buffer::empty(own_name.text.to_owned(), self.named_type(name, packing)?)),
        }
    }

    pub(super) fn allocate(&mut self, size: u64, cause: Word<'_>) -> Parsed<Vec<u8>> {
        self.buffer_bytes = self.buffer_bytes.saturating_add(size);
        if self.buffer_bytes > MAX_SCRIPT_BUFFER_BYTES {
            return Err(too_large(cause.span));
        }
        Ok(vec![0; size as usize])
    }

    fn initialize(&mut self, buffer: &mut Buffer, is_sized: bool, initializer: Word<'a>) -> Parsed<()> {
        let element = buffer.element.clone();
        let components = buffer.bytes.len() / element.size * element.components();
        match initializer.text {
            "FILL" | "SERIES_FROM" if !is_sized => Err(initializer.error("this needs a `SIZE` before it")),
            "FILL" => {
                let value = self.lexer.word("a value")?;
                let bits = element.fields.iter().map(|field| parse_value(value, field.scalar));
                let bits = bits.collect::<Parsed<Vec<_>>>()?;
                if !buffer.bytes.is_empty() && bits.iter().any(|&bits| bits != 0) {
                    let mut one = vec![0; element.size];
                    element.store(&mut one, 0, bits);
                    buffer.bytes = one.repeat(buffer.bytes.len() / element.size);
                }
                Ok(())
            }
            "SERIES_FROM" => {
                let term = self.series(&element)?;
                element.store(&mut buffer.bytes, 0, (0..components).map(term));
                Ok(())
            }
            "DATA" => {
                let mut values = Vec::new();
                while let Some(word) = self.lexer.next_in_block(initializer)? {
                    values.push(self.datum(word, &element, values.len())?);
                }
                self.fill_with(buffer, values, initializer)
            }
            "FILE" => self.load(buffer),
            _ => Err(initializer.is_not("`SIZE`, `DATA`, `FILL`, `SERIES_FROM` or `FILE`")),
        }
    }

    /// Amber keeps the low bits of any integer. Scripts of Vulkan's conformance suite count on that in pictures.
    fn datum(&mut self, word: Word<'_>, element: &Element, index: usize) -> Parsed<u64> {
        let scalar = element.field(index).scalar;
        let is_level = element.format.is_some_and(|format| matches!(format.numeric(), Numeric::Unorm | Numeric::Srgb));
        match (parse_value(word, scalar), word.integer::<u32>("a level")) {
            (Err(_), Ok(wide)) if is_level => {
                let kept = u64::from(wide) & scalar.num().mask();
                let warning =
                    Diagnostic::warning(format!("{wide} does not fit in {} bits, and becomes {kept}", scalar.bits));
                if self.script.warnings.len() < MOST_WARNINGS {
                    self.script.warnings.push(warning.at(word.span));
                }
                Ok(kept)
            }
            (parsed, _) => parsed,
        }
    }

    /// The bits of each term, by its index.
    fn series(&mut self, element: &Element) -> Parsed<impl Fn(usize) -> u64 + use<>> {
        let start = self.lexer.word("a first value")?;
        self.lexer.keyword("INC_BY")?;
        let step = self.lexer.word("a step")?;
        let floats = (start.number()?.to_f64(), step.number()?.to_f64());
        let as_field = |&Field { scalar, .. }| Ok((scalar, parse_value(start, scalar)?, parse_value(step, scalar)?));
        let fields = element.fields.iter().map(as_field).collect::<Parsed<Vec<_>>>()?;
        Ok(move |index: usize| match fields[index % fields.len()] {
            (scalar, ..) if scalar.kind == ScalarKind::Float => float_bits(scalar, floats.0 + floats.1 * index as f64),
            (_, start, step) => start.wrapping_add(step.wrapping_mul(index as u64)),
        })
    }

    fn fill_with(&mut self, buffer: &mut Buffer, values: Vec<u64>, cause: Word<'_>) -> Parsed<()> {
        let (count, each) = (values.len(), buffer.element.components());
        if count % each != 0 {
            return Err(cause.error(format!("{count} values do not make whole elements of {each} components")));
        }
        self.make_room(buffer, buffer.element.size_of(count), cause)?;
        buffer.element.store(&mut buffer.bytes, 0, values);
        Ok(())
    }

    /// Data must fill an image exactly. A buffer's `SIZE` is only the least that it has.
    fn make_room(&mut self, buffer: &mut Buffer, size: u64, cause: Word<'_>) -> Parsed<()> {
        let room = buffer.bytes.len() as u64;
        if buffer.image_size.is_some() && size != room {
            let [found, room] = [size, room].map(|bytes| bytes / buffer.element.size as u64);
            return Err(cause.error(format!("this gives {found} texels, and `{}` has {room}", buffer.name)));
        }
        let more = self.allocate(size.saturating_sub(room), cause)?;
        buffer.bytes.extend(more);
        Ok(())
    }

    fn load(&mut self, buffer: &mut Buffer) -> Parsed<()> {
        let kinds = [("TEXT", FileKind::Text), ("BINARY", FileKind::Binary), ("PNG", FileKind::Png)];
        let is_bare = self.lexer.clone().path().is_ok_and(|word| word.text.to_lowercase().ends_with(".png"));
        let kind = if is_bare { FileKind::Png } else { self.lexer.choice(&kinds)? };
        let name = self.lexer.path()?;
        let path = self.files.path_of(name.text);
        match kind {
            FileKind::Text => self.load_text(buffer, &path, name),
            FileKind::Binary => self.load_binary(buffer, &path, name),
            FileKind::Png => self.load_png(buffer, &path, name),
        }
    }

    fn load_text(&mut self, buffer: &mut Buffer, path: &Path, name: Word<'_>) -> Parsed<()> {
        let text = self.files.read_text(path, name.span)?;
        let mut lexer = Lexer::new(&text);
        let parse = |(index, word): (usize, Word<'_>)| {
            parse_value(word, buffer.element.field(index).scalar).map_err(|mut error| {
                let line = text[..word.span.start as usize].split('\n').count();
                error.message = format!("{}:{line}: {}", path.display(), error.message);
                error.at(name.span)
            })
        };
        let values = std::iter::from_fn(|| lexer.next_anywhere()).enumerate().map(parse).collect::<Parsed<_>>()?;
        self.fill_with(buffer, values, name)
    }

    fn load_binary(&mut self, buffer: &mut Buffer, path: &Path, name: Word<'_>) -> Parsed<()> {
        let mut bytes = self.files.read(path, name.span)?;
        // Raw bytes may start like anything, so the name must agree, or else the size must have been meant for less.
        let overflows = !buffer.bytes.is_empty() && bytes.len() > buffer.bytes.len();
        if bytes.starts_with(NUMPY_SIGNATURE) && (overflows || path.extension().is_none_or(|it| it != "bin")) {
            let message = format!("{} is a NumPy array (.npy), whose header would be loaded as data", path.display());
            return Err(name.error(message).with_help("save the bytes alone, with `array.tofile(\"data.bin\")`"));
        }
        if buffer.image_layout().is_some_and(|image| image.levels > 1 && image.size() == bytes.len() as u64) {
            buffer.further_levels = bytes.split_off(buffer.bytes.len());
        }
        self.make_room(buffer, bytes.len().next_multiple_of(buffer.element.size) as u64, name)?;
        buffer.bytes[..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    fn load_png(&mut self, buffer: &mut Buffer, path: &Path, name: Word<'_>) -> Parsed<()> {
        let ([width, height], texels) = spirkit_data::read_rgba8(&self.files.read(path, name.span)?)
            .map_err(|why| name.error(format!("{}: {why}", path.display())))?;
        if !buffer.element.format.map(Format::name).is_some_and(|format| format.starts_with("R8G8B8A8_")) {
            return Err(name.error("a PNG can only fill a format such as `R8G8B8A8_UNORM`"));
        }
        let levels = buffer.image_size.unwrap_or(ONE_TEXEL).levels;
        buffer.image_size = Some(ImageSize { extent: [width, height, 1], levels, ..ONE_TEXEL });
        self.allocate(texels.len() as u64, name)?;
        buffer.bytes = texels;
        Ok(())
    }
}

fn check_image_size(buffer: &Buffer) -> Result<(), String> {
    let Some(ImageSize { extent, levels, samples, .. }) = buffer.image_size else { return Ok(()) };
    let most_levels = extent.iter().map(|size| size.max(&1).ilog2() + 1).max().unwrap_or(1);
    // With no size of its own, it is yet to get that of a framebuffer.
    if levels > most_levels && extent != [1; 3] || levels > ImageLayout::MAX_LEVELS {
        return Err(format!("an image of this size has at most {most_levels} levels"));
    }
    if !samples.is_power_of_two() || samples > 64 {
        return Err(format!("an image cannot have {samples} samples, only a power of two up to 64"));
    }
    Ok(())
}
