//! Gives images and texel buffers a format, a size and texels.

use serde_json::Value as Json;
use spirkit_ir::{ImageType, Scalar, ScalarKind};
use spirkit_runtime::image::{Format, ImageLayout, Numeric};
use spirkit_spirv::Dim;

use super::Setup;
use super::generate::Filler;
use super::region::Region;
use crate::data::{Cells, Number, Pattern, ScalarExt, Source, Table, without_transfer};
use crate::interface::{FormId, Forms};
use crate::{Error, MemoryId, Value};

/// The least size of a generated image along its width and height, and along its depth or layers.
const LEAST_SIDE: u64 = super::generate::SMALL;
const LEAST_DEPTH: u64 = 4;
const FACES: u64 = 6;
/// Of a generated sampled image, so that a level of detail matters.
const LEVELS: u32 = 3;
const SAMPLES: u32 = 4;
/// Generated texels repeat after this prime number of them, since encoding them is slow.
const PERIOD: u64 = 4093;

pub(super) struct ImageDraft {
    pub ty: ImageType,
    atomic: bool,
    compared: bool,
    format: Option<Format>,
    /// The width first, then the height, then the depth or the layers.
    extent: Option<Vec<u64>>,
    texels: Option<Value>,
    layout: Option<ImageLayout>,
}

/// How many of width, height and depth an image has, and whether layers follow them.
fn texel_axes(ty: ImageType) -> (usize, bool) {
    match ty.dim {
        Dim::Buffer | Dim::Dim1D => (1, ty.arrayed),
        Dim::Dim3D => (3, false),
        dim => (2, ty.arrayed || dim == Dim::Cube),
    }
}

impl ImageDraft {
    pub fn new(ty: ImageType, atomic: bool, compared: bool) -> Self {
        Self { ty, atomic, compared, format: Format::from_spirv(ty.format), extent: None, texels: None, layout: None }
    }

    fn axes(&self) -> usize {
        let (axes, layered) = texel_axes(self.ty);
        axes + usize::from(layered)
    }

    pub fn layout(&self) -> ImageLayout {
        self.layout.expect("images are finished first")
    }

    /// Of the first level's texels, once decoded.
    pub fn form(&self, forms: &mut Forms) -> FormId {
        let (ImageLayout { format, extent, layers, samples, .. }, (axes, layered)) =
            (self.layout(), texel_axes(self.ty));
        let lengths = layered.then_some(layers).into_iter().chain(extent[..axes].iter().rev().copied());
        let lengths: Vec<u64> = lengths.chain(self.ty.multisampled.then_some(samples)).map(u64::from).collect();
        forms.dense(&lengths, format.components() as u64, format.scalar())
    }

    pub fn set_format(&mut self, value: &Value) -> Result<(), String> {
        let name = if let Value::Json(Json::String(name)) = value { name.trim_start_matches("VK_FORMAT_") } else { "" };
        let format = Format::from_name(name).ok_or("expected the name of a Vulkan format, such as R8G8B8A8_UNORM")?;
        if let Some(declared) = Format::from_spirv(self.ty.format).filter(|&declared| declared != format) {
            return Err(format!("the shader declares the format {declared}"));
        }
        if format.scalar().is_integer() != self.ty.scalar.is_integer() {
            return Err(format!("{format} cannot be read as {}", self.ty.scalar.name()));
        }
        self.format = Some(format);
        Ok(())
    }

    pub fn set_texels(&mut self, value: &Value) -> Result<(), String> {
        self.texels = Some(match value {
            Value::Json(json) => Value::Table(Table::from_json(json)?),
            Value::Fill { extent, .. } if extent.len() > self.axes() => {
                return Err(format!("expected at most {} dimensions, found {}", self.axes(), extent.len()));
            }
            Value::Fill { extent, .. } if !extent.is_empty() => {
                self.extent = Some(extent.clone());
                value.clone()
            }
            _ => value.clone(),
        });
        Ok(())
    }

    /// The declared or chosen one, or else one that holds what was given.
    fn format(&self) -> Format {
        let table = if let Some(Value::Table(table)) = &self.texels { Some(table) } else { None };
        let scalar = self.ty.scalar;
        let has_channel_axis = |table: &Table| table.shape.len() > self.axes() + usize::from(self.ty.multisampled);
        let channels = match table {
            _ if self.atomic || scalar.bits == 64 => 1,
            Some(table) if table.source == Source::Picture => 4,
            Some(table) if has_channel_axis(table) => table.shape[table.shape.len() - 1].clamp(1, 4),
            Some(_) => 1,
            None => 4,
        };
        let (bits, numeric) = match (table.map(|table| (&table.source, &table.cells)), scalar.kind) {
            (Some((Source::Picture, Cells::Packed(cell, _))), ScalarKind::Float) if channels == 4 => {
                (cell.bits, "UNORM")
            }
            (_, ScalarKind::Float) => (32, "SFLOAT"),
            (_, ScalarKind::Signed) => (scalar.bits.max(32), "SINT"),
            _ => (scalar.bits.max(32), "UINT"),
        };
        let letters = if self.compared { "D" } else { &"RGBA"[..channels] };
        let name: String = letters.chars().map(|letter| format!("{letter}{bits}")).collect();
        let fallback = || Format::from_name("D32_SFLOAT").expect("a Vulkan format");
        self.format.or(Format::from_name(&format!("{name}_{numeric}"))).unwrap_or_else(fallback)
    }

    /// What the given texels say of the size, unless a pattern has already set it.
    fn given_extent(&self) -> Result<Option<Vec<u64>>, String> {
        let format = self.format();
        let table = match &self.texels {
            Some(Value::Table(table)) if self.extent.is_none() => table,
            Some(Value::Bytes(bytes)) if self.extent.is_none() && self.axes() == 1 => {
                return Ok(Some(vec![bytes.len() as u64 / u64::from(format.size())]));
            }
            _ => return Ok(self.extent.clone()),
        };
        let mut extent: Vec<u64> = table.shape.iter().rev().map(|&length| length as u64).collect();
        let per_texel = [format.components() as u64, if self.ty.multisampled { SAMPLES.into() } else { 1 }];
        for (nth, count) in per_texel.into_iter().enumerate() {
            match extent.first() {
                Some(_) if table.source == Source::Picture && nth == 0 => _ = extent.remove(0),
                Some(&last) if last == count && extent.len() > if count == 1 { self.axes() } else { 1 } => {
                    _ = extent.remove(0)
                }
                Some(last) if last % count == 0 => extent[0] /= count,
                _ => {
                    return Err(format!(
                        "expected {count} numbers to a texel of {format}, found the shape {:?}",
                        table.shape
                    ));
                }
            }
        }
        if self.axes() == 1 {
            extent = vec![extent.iter().product()];
        }
        if extent.len() > self.axes() {
            return Err(format!("expected {} dimensions of {format}, found the shape {:?}", self.axes(), table.shape));
        }
        Ok(Some(extent))
    }

    /// Like another image that was given, or else large enough for the dispatch.
    fn default_extent(&self, size: [u64; 3], model: Option<&Vec<u64>>) -> Vec<u64> {
        let (axes, _) = texel_axes(self.ty);
        let mut extent: Vec<u64> = (0..self.axes())
            .map(|axis| match model.and_then(|model| model.get(axis)) {
                Some(&given) if axis < axes => given,
                _ => size[axis].max(if axis < axes.min(2) { LEAST_SIDE } else { LEAST_DEPTH }),
            })
            .collect();
        if self.ty.dim == Dim::Cube {
            let side = extent[0].max(extent[1]);
            extent = vec![
                side,
                side,
                if self.ty.arrayed { extent[2].next_multiple_of(FACES).max(2 * FACES) } else { FACES },
            ];
        }
        extent
    }

    fn lay_out(&mut self, extent: &[u64]) -> Result<ImageLayout, String> {
        let (axes, _) = texel_axes(self.ty);
        let side = |axis: usize| extent.get(axis).map(|&length| u32::try_from(length).unwrap_or(u32::MAX));
        let is_cube = self.ty.dim == Dim::Cube;
        let mut layout =
            ImageLayout::new(self.format(), [0, 1, 2].map(|axis| side(axis).filter(|_| axis < axes).unwrap_or(1)));
        layout.layers = side(axes).unwrap_or(if is_cube { FACES as u32 } else { 1 });
        if self.ty.multisampled {
            layout.samples = SAMPLES;
        } else if self.texels.is_none() && !self.ty.storage && self.ty.dim != Dim::Buffer {
            layout.levels = LEVELS.min(layout.extent[0].max(1).ilog2() + 1);
        }
        if layout.size() == 0 && self.ty.dim != Dim::Buffer {
            return Err("an image needs at least one texel".into());
        }
        if is_cube && (layout.extent[0] != layout.extent[1] || !u64::from(layout.layers).is_multiple_of(FACES)) {
            return Err("a cube needs six square faces".into());
        }
        self.layout = Some(layout);
        Ok(layout)
    }

    fn encode(&mut self, seed: u64, label: &str) -> Result<Vec<u8>, String> {
        let layout = self.layout();
        let (format, scalar) = (layout.format, layout.format.scalar());
        let (texels, components) = (layout.size() / u64::from(format.size()), format.components());
        let size = layout.extent.map(|side| side.to_string()).join("x");
        match self.texels.take() {
            Some(Value::Bytes(bytes)) if bytes.len() as u64 == layout.size() => Ok(bytes),
            Some(Value::Bytes(bytes)) => Err(format!(
                "expected {} bytes for {size} texels of {format}, found {}; to set the size, first give `zeros:WxH`",
                layout.size(),
                bytes.len()
            )),
            Some(Value::Table(table)) => {
                let table = if table.source == Source::Picture { table.with_channels(components) } else { table };
                if table.len() as u64 != texels * components as u64 {
                    return Err(format!("expected {size} texels of {format}, found the shape {:?}", table.shape));
                }
                let format = if table.source == Source::Picture { without_transfer(format) } else { format };
                encode_all(format, texels, |index| component(&table, index, format))
            }
            Some(Value::Fill { pattern: Pattern::Zeros, .. }) => Ok(vec![0; layout.size() as usize]),
            Some(Value::Fill { pattern: Pattern::Iota, .. }) if is_normalized(format) => {
                encode_all(format, texels, |index| Ok(scalar.round((index % 256) as f64 / 255.0)))
            }
            Some(Value::Fill { pattern, .. }) => {
                let mut filler = Filler::new(pattern, seed, label, texels);
                encode_all(format, texels, |_| Ok(filler.next(scalar)))
            }
            // Vulkan can clear such an image, but not copy to it.
            None if layout.samples > 1 => Ok(vec![0; layout.size() as usize]),
            _ => {
                let mut filler = Filler::new(Pattern::Random, seed, label, 1);
                let period = encode_all(format, texels.min(PERIOD), |_| Ok(filler.tame(scalar)))?;
                let mut bytes = period.repeat(texels.div_ceil(PERIOD) as usize);
                bytes.truncate(layout.size() as usize);
                Ok(bytes)
            }
        }
    }
}

fn is_normalized(format: Format) -> bool {
    matches!(format.numeric(), Numeric::Unorm | Numeric::Snorm | Numeric::Srgb)
}

/// Refuses what the format would clamp. An array of the channel's own integer type holds its levels.
fn component(table: &Table, index: usize, format: Format) -> Result<u64, String> {
    let (scalar, number) = (format.scalar(), table.number(index));
    let width = format.channels()[index % format.components()].map_or(32, |channel| channel.bits as u8);
    match (&table.cells, format.numeric()) {
        _ if table.source == Source::Picture => {}
        (&Cells::Packed(cell, _), Numeric::Unorm) if cell == (Scalar { kind: ScalarKind::Unsigned, bits: width }) => {
            return Ok(scalar.round(number.to_f64() / cell.mask() as f64));
        }
        (_, Numeric::Uint | Numeric::Sint) => {
            let channel = Scalar { bits: width, ..scalar };
            return Number::from_bits(channel, number.to_bits(channel)?).to_bits(scalar);
        }
        (_, numeric) if is_normalized(format) => {
            let least = if numeric == Numeric::Snorm { -1.0 } else { 0.0 };
            if !(least..=1.0).contains(&number.to_f64()) {
                return Err(format!("{number} is outside {least} to 1, the range of {format}"));
            }
        }
        _ => {}
    }
    table.bits(index, scalar)
}

fn encode_all(
    format: Format,
    texels: u64,
    mut component: impl FnMut(usize) -> Result<u64, String>,
) -> Result<Vec<u8>, String> {
    let (size, count) = (format.size() as usize, format.components());
    let mut bytes = vec![0; texels as usize * size];
    for (texel, bytes) in bytes.chunks_mut(size).enumerate() {
        let mut components = [0; 4];
        for (nth, bits) in components[..count].iter_mut().enumerate() {
            *bits = component(texel * count + nth).map_err(|why| format!("texel {texel}: {why}"))?;
        }
        format.encode(components, bytes);
    }
    Ok(bytes)
}

impl Setup {
    /// Gives the names of those that it made up.
    pub(super) fn finish_images(&mut self) -> Result<Vec<String>, Error> {
        let fault = |label: &str, why: String| Error::Argument(format!("`{label}`: {why}"));
        let mut extents = Vec::new();
        for index in 0..self.regions.len() {
            let Region { label, image: Some(draft), .. } = &self.regions[index] else { continue };
            let extent = draft.given_extent().map_err(|why| fault(label, why))?;
            if let Some(extent) = extent.as_ref().filter(|_| draft.ty.dim == Dim::Buffer) {
                self.fix_length(MemoryId::from_index(index), extent[0]);
            }
            extents.push((index, extent));
        }
        let model = extents.iter().find_map(|(_, extent)| extent.clone().filter(|extent| extent.len() > 1));
        let mut generated = Vec::new();
        for (index, extent) in extents {
            let label = self.regions[index].label.clone();
            let mut draft = self.regions[index].image.take().expect("only images were listed");
            generated.extend(draft.texels.is_none().then(|| label.clone()));
            let extent = extent.unwrap_or_else(|| match draft.ty.dim {
                Dim::Buffer => vec![self.length_for(draft.format().size().into())],
                _ => draft.default_extent(self.global_size(), model.as_ref()),
            });
            let layout = draft.lay_out(&extent).map_err(|why| fault(&label, why))?;
            self.reserve(layout.size()).map_err(|why| Error::Unsupported(format!("`{label}`: {why}")))?;
            self.regions[index].bytes = draft.encode(self.seed, &label).map_err(|why| fault(&label, why))?;
            self.regions[index].image = Some(draft);
        }
        Ok(generated)
    }
}
