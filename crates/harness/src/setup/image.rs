//! Gives images and texel buffers a format and a size.

use serde_json::Value as Json;
use spirkit_data::{Doubts, Error, Pattern, ScalarExt, Table, TableBuilder, Value, Wanted};
use spirkit_ir::{ImageType, Scalar, ScalarKind};
use spirkit_job::MemoryId;
use spirkit_runtime::image::{Format, ImageLayout, Numeric};
use spirkit_spirv::Dim;

use super::given::Given;
use super::texels::Texels;
use super::{Missing, Setup};
use crate::formats::{numeric_for, plain_format};
use crate::interface::{DataTypeId, DataTypes};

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
    pub extent: Option<Vec<u64>>,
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
        let format = Format::from_spirv(ty.format);
        let layout = ImageLayout::new(fallback_format(), [1; 3]);
        Self { ty, atomic, compared, format, extent: None, texels: Texels::Generated, given: None, layout }
    }

    pub fn axes(&self) -> usize {
        let (axes, layered) = texel_axes(self.ty);
        axes + usize::from(layered)
    }

    /// Of the first level's texels, once decoded.
    pub fn data_type(&self, types: &mut DataTypes) -> DataTypeId {
        let ImageLayout { format, extent, layers, samples, .. } = self.layout;
        let (axes, layered) = texel_axes(self.ty);
        let lengths = layered.then_some(layers).into_iter().chain(extent[..axes].iter().rev().copied());
        let lengths: Vec<u64> = lengths.chain(self.ty.multisampled.then_some(samples)).map(u64::from).collect();
        types.dense(&lengths, format.components() as u64, format.scalar())
    }

    /// Unless it was given otherwise, it starts as zeros in a format with this many channels.
    pub fn attach(&mut self, size: [u32; 2], channels: usize) {
        if matches!(self.texels, Texels::Generated) {
            self.texels = Texels::Pattern(Pattern::Zeros);
            self.format = Some(self.format_with(channels.min(4)));
        }
        self.extent.get_or_insert_with(|| size.map(u64::from).into());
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

    /// Unless the format is settled, unsigned integers of this width and shape will stand for 0 to 1.
    pub fn prefer_levels(&mut self, bits: u8, shape: &[usize]) {
        let channels = if shape.len() > self.axes() { shape[shape.len() - 1].clamp(1, 4) } else { 1 };
        if self.format.is_none() && self.ty.scalar.kind == ScalarKind::Float && !self.compared {
            self.format = plain_format(channels, bits, Numeric::Unorm);
        }
    }

    /// Makes it like an image of another setup.
    pub fn fix_layout(&mut self, layout: ImageLayout) {
        let (axes, layered) = texel_axes(self.ty);
        let mut extent: Vec<u64> = layout.extent[..axes].iter().map(|&side| side.into()).collect();
        if layered {
            extent.push(layout.layers.into());
        }
        (self.format, self.extent) = (Some(layout.format), Some(extent));
    }

    pub fn set_texels(&mut self, value: &Value, given: &Given, doubts: &mut Doubts) -> Result<(), String> {
        // The format may not be known yet, so text is read as the widest of its kind.
        let wanted = Wanted::any(Scalar { bits: 64, ..self.ty.scalar });
        let builder = |doubts| TableBuilder::new(&wanted.scalars, doubts);
        self.texels = match value {
            Value::File { content, .. } => return self.set_texels(content, given, doubts),
            Value::Json(Json::Array(rows)) => Texels::Table(builder(doubts).read_rows(rows.iter().cloned().map(Ok))?),
            Value::Json(json) => Texels::Table(builder(doubts).read_rows([Ok(json.clone())].into_iter())?),
            Value::Members(_) => return Err("expected rows of numbers, found an object".into()),
            Value::List(list) => Texels::Table(builder(doubts).read_rows(list.items())?),
            Value::Table(table) => Texels::Table(table.clone()),
            Value::Sheet(sheet) => Texels::Table(sheet.read(&wanted, doubts)?),
            Value::Records(records) => Texels::Table(records.read(&wanted)?),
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
            Some(table) if table.picture_depth.is_some() => 4,
            Some(table) if has_channel_axis(table) => table.shape[table.shape.len() - 1].clamp(1, 4),
            Some(_) => 1,
            None => 4,
        };
        self.format_with(channels)
    }

    fn format_with(&self, channels: usize) -> Format {
        let depth = if let Texels::Table(table) = &self.texels { table.picture_depth } else { None };
        let scalar = self.ty.scalar;
        let (bits, numeric) = match (depth, scalar.kind) {
            (Some(depth), ScalarKind::Float) if channels == 4 => (depth.max(8), Numeric::Unorm),
            (_, ScalarKind::Float) => (32, Numeric::Sfloat),
            (_, kind) => (scalar.bits.max(32), numeric_for(kind)),
        };
        let own = if self.compared {
            Format::from_name(&format!("D{bits}_{}", numeric.name()))
        } else {
            plain_format(channels, bits, numeric)
        };
        self.format.or(own).unwrap_or_else(fallback_format)
    }

    /// What the given texels say of the size. If a pattern has set that already, they must agree with it.
    fn given_extent(&self) -> Result<Option<Vec<u64>>, String> {
        let format = self.format();
        let table = match (&self.texels, &self.extent) {
            (Texels::Table(table), _) => table,
            (Texels::Bytes(bytes), None) if self.axes() == 1 => {
                return Ok(Some(vec![bytes.len() as u64 / u64::from(format.size())]));
            }
            _ => return Ok(self.extent.clone()),
        };
        let (own, shape) = (self.extent_of(table), &table.shape);
        let Some(set) = &self.extent else {
            return own.map(Some).ok_or_else(|| {
                let axes = ["layers, ", "rows, ", "columns"][3 - self.axes().min(3)..].concat();
                let channels = format.components();
                format!(
                    "expected {axes} and the {channels} channels of {format}, found the shape {shape:?}; to read other \
                     rows of numbers, first set the size with `zeros:WxH`"
                )
            });
        };
        let sides = |extent: &[u64]| [0, 1, 2].map(|axis| extent.get(axis).copied().unwrap_or(1));
        let is_rows = shape.len() == 1 || shape.len() == 2 && Some(&(shape[0] as u64)) == set.last();
        if is_rows || own.is_some_and(|own| sides(&own) == sides(set)) {
            return Ok(Some(set.clone()));
        }
        let size: Vec<String> = set.iter().map(u64::to_string).collect();
        Err(format!("expected {} texels of {format}, found the shape {shape:?}", size.join("x")))
    }

    /// A table's axes are the image's, the last first, and then its samples and channels. An only channel needs no
    /// axis, and neither do those of a row of texels that is a plain list.
    fn extent_of(&self, table: &Table) -> Option<Vec<u64>> {
        let mut shape = &table.shape[..];
        let channels = self.format().components();
        let axes = self.axes() + usize::from(self.ty.multisampled);
        match *shape {
            [ref sides @ .., _] if table.picture_depth.is_some() => shape = sides,
            [ref sides @ .., last] if sides.len() == axes && last == channels => shape = sides,
            [count] if axes == 1 && count.is_multiple_of(channels) => return Some(vec![(count / channels) as u64]),
            _ if channels == 1 => {}
            _ => return None,
        }
        if self.ty.multisampled {
            shape = shape.strip_suffix(&[SAMPLES as usize])?;
        }
        let extent = shape.iter().rev().map(|&length| length as u64);
        if self.axes() == 1 {
            Some(vec![extent.product()])
        } else {
            (shape.len() <= self.axes()).then(|| extent.collect())
        }
    }

    /// Like another image that was given, or else large enough for the dispatch.
    fn default_extent(&self, size: [u64; 3], model: Option<&[u64]>) -> Vec<u64> {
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

    fn lay_out(&self, extent: &[u64], with_levels: bool) -> Result<ImageLayout, String> {
        let (axes, _) = texel_axes(self.ty);
        let side = |axis: usize| extent.get(axis).map(|&length| u32::try_from(length).unwrap_or(u32::MAX));
        let is_cube = self.ty.dim == Dim::Cube;
        let mut layout = ImageLayout::new(
            self.format(),
            [0, 1, 2].map(|axis| if axis < axes { side(axis).unwrap_or(1) } else { 1 }),
        );
        layout.layers = side(axes).unwrap_or(if is_cube { FACES as u32 } else { 1 });
        if self.ty.multisampled {
            layout.samples = SAMPLES;
        } else if with_levels && self.given.is_none() && !self.ty.storage && self.ty.dim != Dim::Buffer {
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
    /// Settles the size of each image that was given.
    pub(super) fn measure_images(&mut self) -> Result<(), Error> {
        for index in 0..self.regions.len() {
            let Some(draft) = &mut self.regions[index].image else { continue };
            let Some(given) = &draft.given else { continue };
            draft.extent = draft.given_extent().map_err(|why| given.error(why))?;
            if let (Dim::Buffer, Some(&[length])) = (draft.ty.dim, draft.extent.as_deref()) {
                self.fix_length(MemoryId::from_index(index), length);
            }
        }
        Ok(())
    }

    /// Of the given image that generated ones take after.
    pub(super) fn model_extent(&self) -> Option<&[u64]> {
        self.regions
            .iter()
            .find_map(|region| region.image.as_ref()?.extent.as_deref().filter(|extent| extent.len() > 1))
    }

    /// Gives each image its texels, and returns the names of those that were made up.
    pub(super) fn finish_images(&mut self) -> Result<Vec<String>, Error> {
        // Vulkan lets a sampler with unnormalised coordinates see only one level.
        let with_levels = !self.samplers.values().any(|sampler| sampler.unnormalized);
        let mut generated = Vec::new();
        for index in 0..self.regions.len() {
            let Some(mut draft) = self.regions[index].image.take() else { continue };
            let label = self.regions[index].label.clone();
            let given = draft.given.clone().unwrap_or_else(|| Given { name: label.clone(), file: None });
            let extent = draft.extent.clone().unwrap_or_else(|| match draft.ty.dim {
                Dim::Buffer => vec![self.length_for(MemoryId::from_index(index), draft.format().size().into())],
                _ => draft.default_extent(self.global_size, self.model_extent()),
            });
            draft.layout = draft.lay_out(&extent, with_levels).map_err(|why| given.error(why))?;
            self.reserve(0, draft.layout.size()).map_err(|why| given.error(why))?;
            if matches!(draft.texels, Texels::Generated) {
                generated.push(label.clone());
                if self.missing == Missing::Zero {
                    draft.texels = Texels::Pattern(Pattern::Zeros);
                }
            }
            let mut doubts = Doubts::default();
            let bytes = draft.texels.encode(draft.layout, self.seed, &label, &mut doubts);
            self.regions[index].bytes = bytes.map_err(|why| given.error(why))?;
            self.notes.extend(doubts.into_messages().iter().map(|doubt| given.warning(doubt)));
            self.regions[index].image = Some(draft);
        }
        Ok(generated)
    }
}
