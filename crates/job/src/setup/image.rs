//! Gives images and texel buffers a format and a size.

use serde_json::Value as Json;
use spirkit_ir::{ImageType, ScalarKind};
use spirkit_runtime::image::{Format, ImageLayout};
use spirkit_spirv::Dim;

use super::Setup;
use super::given::Given;
use super::texels::Texels;
use crate::data::{ScalarExt, Source, Table, Wanted, png};
use crate::interface::{FormId, Forms};
use crate::{Error, MemoryId, Value};

/// The least size of a generated image along its width and height, and along its depth or layers.
const LEAST_SIDE: u64 = super::filler::SMALL;
const LEAST_DEPTH: u64 = 4;
const FACES: u64 = 6;
/// Of a generated sampled image, so that a level of detail matters.
const LEVELS: u32 = 3;
const SAMPLES: u32 = 4;

pub(super) struct ImageDraft {
    pub ty: ImageType,
    atomic: bool,
    compared: bool,
    format: Option<Format>,
    /// The width first, then the height, then the depth or the layers.
    extent: Option<Vec<u64>>,
    texels: Texels,
    given: Option<Given>,
    /// Of one texel, until [`Setup::finish_images`] has run.
    pub layout: ImageLayout,
}

/// How many of width, height and depth an image has, and whether layers follow them.
fn texel_axes(ty: ImageType) -> (usize, bool) {
    match ty.dim {
        Dim::Buffer | Dim::Dim1D => (1, ty.arrayed),
        Dim::Dim3D => (3, false),
        dim => (2, ty.arrayed || dim == Dim::Cube),
    }
}

fn fallback_format() -> Format {
    Format::from_name("D32_SFLOAT").expect("it is in the table of formats")
}

impl ImageDraft {
    pub fn new(ty: ImageType, atomic: bool, compared: bool) -> Self {
        let (format, layout) = (Format::from_spirv(ty.format), ImageLayout::new(fallback_format(), [1; 3]));
        Self { ty, atomic, compared, format, extent: None, texels: Texels::Generated, given: None, layout }
    }

    fn axes(&self) -> usize {
        let (axes, layered) = texel_axes(self.ty);
        axes + usize::from(layered)
    }

    /// Of the first level's texels, once decoded.
    pub fn form(&self, forms: &mut Forms) -> FormId {
        let ImageLayout { format, extent, layers, samples, .. } = self.layout;
        let (axes, layered) = texel_axes(self.ty);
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

    pub fn set_texels(&mut self, value: &Value, given: &Given, doubts: &mut Vec<String>) -> Result<(), String> {
        self.texels = match value {
            Value::File { content, .. } => return self.set_texels(content, given, doubts),
            Value::Json(json) => Texels::Table(Table::from_json(json)?),
            Value::Table(table) => Texels::Table(table.clone()),
            Value::Sheet(sheet) => Texels::Table(sheet.choose(&Wanted::default(), doubts)?),
            Value::Bytes(bytes) => Texels::Bytes(bytes.clone()),
            Value::Fill { extent, .. } if extent.len() > self.axes() => {
                return Err(format!("expected at most {} dimensions, found {}", self.axes(), extent.len()));
            }
            Value::Fill { pattern, extent } => {
                self.extent = if extent.is_empty() { self.extent.take() } else { Some(extent.clone()) };
                Texels::Pattern(*pattern)
            }
        };
        self.given = Some(given.clone());
        Ok(())
    }

    /// The declared or chosen one, or else one that holds what was given.
    fn format(&self) -> Format {
        let table = if let Texels::Table(table) = &self.texels { Some(table) } else { None };
        let scalar = self.ty.scalar;
        let has_channel_axis = |table: &Table| table.shape.len() > self.axes() + usize::from(self.ty.multisampled);
        let channels = match table {
            _ if self.atomic || scalar.bits == 64 => 1,
            Some(table) if table.source == Source::Picture => 4,
            Some(table) if has_channel_axis(table) => table.shape[table.shape.len() - 1].clamp(1, 4),
            Some(_) => 1,
            None => 4,
        };
        let (bits, numeric) = match (table.filter(|table| table.source == Source::Picture), scalar.kind) {
            (Some(picture), ScalarKind::Float) if channels == 4 => (png::depth(picture), "UNORM"),
            (_, ScalarKind::Float) => (32, "SFLOAT"),
            (_, ScalarKind::Signed) => (scalar.bits.max(32), "SINT"),
            _ => (scalar.bits.max(32), "UINT"),
        };
        let letters = if self.compared { "D" } else { &"RGBA"[..channels] };
        let name: String = letters.chars().map(|letter| format!("{letter}{bits}")).collect();
        self.format.or(Format::from_name(&format!("{name}_{numeric}"))).unwrap_or_else(fallback_format)
    }

    /// What the given texels say of the size, unless a pattern has already set it.
    fn given_extent(&self) -> Result<Option<Vec<u64>>, String> {
        let format = self.format();
        let table = match &self.texels {
            Texels::Table(table) if self.extent.is_none() => table,
            Texels::Bytes(bytes) if self.extent.is_none() && self.axes() == 1 => {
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

    fn lay_out(&self, extent: &[u64]) -> Result<ImageLayout, String> {
        let (axes, _) = texel_axes(self.ty);
        let side = |axis: usize| extent.get(axis).map(|&length| u32::try_from(length).unwrap_or(u32::MAX));
        let is_cube = self.ty.dim == Dim::Cube;
        let mut layout =
            ImageLayout::new(self.format(), [0, 1, 2].map(|axis| side(axis).filter(|_| axis < axes).unwrap_or(1)));
        layout.layers = side(axes).unwrap_or(if is_cube { FACES as u32 } else { 1 });
        if self.ty.multisampled {
            layout.samples = SAMPLES;
        } else if self.given.is_none() && !self.ty.storage && self.ty.dim != Dim::Buffer {
            layout.levels = LEVELS.min(layout.extent[0].max(1).ilog2() + 1);
        }
        if layout.size() == 0 && self.ty.dim != Dim::Buffer {
            return Err("an image needs at least one texel".into());
        }
        if is_cube && (layout.extent[0] != layout.extent[1] || !u64::from(layout.layers).is_multiple_of(FACES)) {
            return Err("a cube needs six square faces".into());
        }
        Ok(layout)
    }
}

impl Setup {
    /// Gives each image its size and its texels, and returns the names of those that were made up.
    pub(super) fn finish_images(&mut self) -> Result<Vec<String>, Error> {
        let mut images = Vec::new();
        for index in 0..self.regions.len() {
            let (id, region) = (MemoryId::from_index(index), &mut self.regions[index]);
            let Some(draft) = region.image.take() else { continue };
            let given = draft.given.clone().unwrap_or_else(|| Given { name: region.label.clone(), file: None });
            let extent = draft.given_extent().map_err(|why| given.error(why))?;
            self.has_given_size |= extent.is_some();
            if let Some(&[length]) = extent.as_deref().filter(|_| draft.ty.dim == Dim::Buffer) {
                self.fix_length(id, length);
            }
            images.push((id, draft, given, extent));
        }
        let model = images.iter().find_map(|(.., extent)| extent.clone().filter(|extent| extent.len() > 1));
        let mut generated = Vec::new();
        for (id, mut draft, given, extent) in images {
            let extent = extent.unwrap_or_else(|| match draft.ty.dim {
                Dim::Buffer => vec![self.length_for(draft.format().size().into())],
                _ => draft.default_extent(self.global_size(), model.as_ref()),
            });
            draft.layout = draft.lay_out(&extent).map_err(|why| given.error(why))?;
            self.reserve(draft.layout.size()).map_err(|why| Error::Unsupported(format!("`{}`: {why}", given.name)))?;
            let (region, mut doubts) = (&mut self.regions[id.index()], Vec::new());
            let bytes = draft.texels.encode(draft.layout, self.seed, &region.label, &mut doubts);
            region.bytes = bytes.map_err(|why| given.error(why))?;
            self.notes.extend(doubts.iter().map(|doubt| given.warning(doubt)));
            generated.extend(draft.given.is_none().then_some(given.name));
            region.image = Some(draft);
        }
        Ok(generated)
    }
}
