//! The AmberScript of one dispatch.

use std::sync::Arc;

use spirkit_ir::{Binding, Shader, Space, Type};
use spirkit_runtime::image::{Format, ImageLayout, ImageView, Sampler, Swizzle};
use spirkit_runtime::{BufferRange, Descriptor, Dispatch, Memory};
use spirkit_text::harmless;

use super::uses::{Use, uses};
use crate::object::Object;
use crate::pipeline::Pipeline;

pub const SHADER_NAME: &str = "shader.spv";

/// Why a dispatch has no script.
type Refusal = &'static str;

pub struct Script {
    pub text: String,
    pub resources: Vec<Resource>,
}

/// What the script declares as a `BUFFER` or an `IMAGE`, with a file of the same name.
pub struct Resource {
    pub name: String,
    contents: Contents,
}

enum Contents {
    Buffer(BufferRange),
    Texels(Arc<ImageView>, Format),
    Image(Arc<ImageView>, ImageLayout),
}

impl Resource {
    pub fn bytes(&self) -> Vec<u8> {
        match &self.contents {
            Contents::Buffer(range) => range.span().to_vec(),
            Contents::Texels(view, _) | Contents::Image(view, _) => {
                view.levels().flat_map(|level| level.to_vec()).collect()
            }
        }
    }

    pub fn declaration(&self, suffix: &str) -> String {
        let (keyword, shape, range) = match &self.contents {
            Contents::Buffer(range) => {
                let element = if range.span().len().is_multiple_of(4) { "uint32" } else { "uint8" };
                ("BUFFER", format!("DATA_TYPE {element}"), range)
            }
            Contents::Texels(view, format) => ("BUFFER", format!("FORMAT {format}"), view.range()),
            Contents::Image(view, ImageLayout { format, extent: [width, height, depth], layers, levels, samples }) => {
                let size = format!("WIDTH {width} HEIGHT {height} DEPTH {depth} LAYERS {layers}");
                ("IMAGE", format!("FORMAT {format} {size} MIP_LEVELS {levels} SAMPLES {samples}"), view.range())
            }
        };
        let (name, label) = (format!("{}{suffix}", self.name), range.label.as_deref().map(comment).unwrap_or_default());
        format!("{label}{keyword} {name} {shape} FILE BINARY {name}.bin\n")
    }
}

fn comment(text: &str) -> String {
    format!("# {}\n", harmless(&text.replace(['\n', '\r', '\\'], " ")))
}

#[derive(Default)]
struct Writer {
    resources: Vec<Resource>,
    samplers: Vec<Sampler>,
    binds: Vec<String>,
}

impl Script {
    pub fn new(pipeline: &Object<Pipeline>, shader: &Shader, dispatch: &Dispatch) -> Result<Self, Refusal> {
        if dispatch.base_group != [0; 3] {
            return Err("a script cannot give it a base workgroup");
        }
        if pipeline.first_stage().entry.is_empty()
            || pipeline.first_stage().entry.contains(|c: char| !c.is_ascii_graphic() || "#\\(),\"".contains(c))
        {
            return Err("a script cannot spell its entry point");
        }
        let Writer { resources, samplers, binds } = Writer::of(shader, dispatch)?;
        let constants = pipeline.first_stage().constants.iter().map(|&(id, bits)| {
            format!(" SPECIALIZE {id} AS uint{} {bits}", if bits > u32::MAX.into() { 64 } else { 32 })
        });
        let [x, y, z] = dispatch.groups;
        let text = [
            format!("#!amber\n{}", comment(&format!("A dispatch of the pipeline `{}`.", pipeline.name()))),
            format!("SHADER compute shader SPIRV-BIN FILE {SHADER_NAME}\n\n"),
            resources.iter().map(|resource| resource.declaration("")).collect(),
            samplers.iter().enumerate().map(|(index, sampler)| sampler_declaration(index, sampler)).collect(),
            "\nPIPELINE compute pipeline\n".into(),
            format!("  ATTACH shader ENTRY_POINT {}{}\n", pipeline.first_stage().entry, constants.collect::<String>()),
            format!("  SUBGROUP shader\n    REQUIRED_SIZE {}\n  END\n", pipeline.kernel_options.subgroup_size),
            binds.iter().map(|bind| format!("  BIND {bind}\n")).collect(),
            format!("END\n\nRUN pipeline {x} {y} {z}\n"),
        ];
        Ok(Self { text: text.concat(), resources })
    }
}

impl Writer {
    fn of(shader: &Shader, dispatch: &Dispatch) -> Result<Self, Refusal> {
        let has_pointer_into =
            |wanted| shader.types.iter().any(|(_, ty)| matches!(*ty, Type::Pointer { space, .. } if space == wanted));
        let bound = uses(shader).into_iter().map(|(binding, usage)| {
            let array = dispatch.bindings.array(binding);
            let written = array.iter().rposition(|it| !matches!(it, Descriptor::Null)).map_or(0, |last| last + 1);
            (binding, usage, &array[..usage.count.map_or(written, |count| written.min(count as usize))])
        });
        let bound: Vec<_> = bound.filter(|(_, _, array)| !array.is_empty()).collect();
        // A pointer may lead to any memory that has an address, and must find it at the same one.
        let addressed =
            if has_pointer_into(Space::Physical) { dispatch.addresses.iter().collect() } else { Vec::new() };
        let buffers = bound
            .iter()
            .filter(|(_, usage, _)| usage.buffer)
            .flat_map(|(_, _, array)| array.iter().filter_map(Descriptor::range));

        let mut writer = Self::default();
        for range in merged(buffers.chain(addressed.iter().map(|&(_, range)| range)).cloned().collect()) {
            writer.add("buffer", Contents::Buffer(range));
        }
        for (address, range) in addressed {
            let (name, _) = writer.buffer(Some(range));
            writer.binds.push(format!("BUFFER {name} AS device_address {:#x}", address.0));
        }
        if has_pointer_into(Space::PushConstant) {
            let copy = Memory::from_bytes(dispatch.bindings.push_constants()).map_err(|_| "memory has run out")?;
            let name = writer.add("push", Contents::Buffer(copy.into()));
            writer.binds.push(format!("BUFFER {name} AS push_constant"));
        }
        bound.into_iter().try_for_each(|(binding, usage, array)| writer.bind(binding, usage, array))?;
        Ok(writer)
    }

    fn add(&mut self, kind: &str, contents: Contents) -> String {
        let name = format!("{kind}{}", self.resources.len());
        self.resources.push(Resource { name: name.clone(), contents });
        name
    }

    fn bind(&mut self, Binding { set, binding }: Binding, usage: Use, array: &[Descriptor]) -> Result<(), Refusal> {
        let (mut names, mut options) = (Vec::new(), String::new());
        let pick = |storage: &str, other: &str| format!(" AS {}", if usage.storage { storage } else { other });
        let (keyword, role) = if usage.buffer {
            let (mut offsets, mut sizes) = (String::new(), String::new());
            for descriptor in array {
                let (name, offset) = self.buffer(descriptor.range());
                names.push(name);
                offsets += &format!(" {offset}");
                sizes += &format!(" {}", descriptor.span().len());
            }
            options = format!(" DESCRIPTOR_OFFSET{offsets} DESCRIPTOR_RANGE{sizes}");
            ("BUFFER", pick("storage", "uniform"))
        } else if usage.texels || usage.image {
            names = array.iter().map(|descriptor| self.image(descriptor, usage.texels)).collect::<Result<_, _>>()?;
            let role = if usage.texels {
                pick("storage_texel_buffer", "uniform_texel_buffer")
            } else if !usage.sampler {
                pick("storage_image", "sampled_image")
            } else if array.iter().all(|descriptor| descriptor.sampler() == array[0].sampler()) {
                format!(" AS combined_image_sampler SAMPLER {}", self.sampler(&array[0]))
            } else {
                return Err("a script cannot give the images of one array different samplers");
            };
            ("BUFFER", role)
        } else {
            names = array.iter().map(|descriptor| self.sampler(descriptor)).collect();
            ("SAMPLER", String::new())
        };
        let (plural, names) = (if names.len() > 1 { "_ARRAY" } else { "" }, names.join(" "));
        self.binds.push(format!("{keyword}{plural} {names}{role} DESCRIPTOR_SET {set} BINDING {binding}{options}"));
        Ok(())
    }

    /// The buffer that holds a range, and where. A null descriptor is an empty range of any buffer.
    fn buffer(&mut self, range: Option<&BufferRange>) -> (String, u64) {
        let holder = self.resources.iter().find_map(|resource| match (&resource.contents, range) {
            (Contents::Buffer(piece), Some(range)) if !range.span().is_empty() => {
                let offset = range.offset.checked_sub(piece.offset).filter(|&offset| offset < piece.len)?;
                if Arc::ptr_eq(&piece.memory, &range.memory) { Some((resource.name.clone(), offset)) } else { None }
            }
            (Contents::Buffer(_), _) => Some((resource.name.clone(), 0)),
            _ => None,
        });
        holder.unwrap_or_else(|| (self.add("buffer", Contents::Buffer(crate::memory::no_memory())), 0))
    }

    fn image(&mut self, descriptor: &Descriptor, as_texels: bool) -> Result<String, Refusal> {
        let (Descriptor::Image(view) | Descriptor::Combined(view, _)) = descriptor else { return Err(NULL_IMAGE) };
        let layout = view.layout().ok_or(NULL_IMAGE)?;
        if view.swizzle() != Swizzle::IDENTITY {
            return Err("a script cannot swizzle an image");
        }
        let is_same =
            |other: &ImageView| other.span().as_ptr() == view.span().as_ptr() && other.layout() == Some(layout);
        let known = self.resources.iter().find(|resource| match &resource.contents {
            Contents::Texels(other, _) => as_texels && is_same(other),
            Contents::Image(other, _) => !as_texels && is_same(other),
            Contents::Buffer(_) => false,
        });
        Ok(match known {
            Some(resource) => resource.name.clone(),
            None if as_texels => self.add("texels", Contents::Texels(view.clone(), layout.format)),
            None => self.add("image", Contents::Image(view.clone(), layout)),
        })
    }

    fn sampler(&mut self, descriptor: &Descriptor) -> String {
        let sampler = descriptor.sampler().unwrap_or_default();
        if !self.samplers.contains(&sampler) {
            self.samplers.push(sampler);
        }
        format!("sampler{}", self.samplers.iter().take_while(|&&other| other != sampler).count())
    }
}

const NULL_IMAGE: Refusal = "a script cannot leave a gap in an array of images";

/// Ranges that overlap become one, so that they still do in a replay.
fn merged(mut ranges: Vec<BufferRange>) -> Vec<BufferRange> {
    ranges.iter_mut().for_each(|range| range.len = range.span().len());
    ranges.retain(|range| range.len > 0);
    // Memories stay in the order of their first use, which is the same in every run.
    let firsts: Vec<_> = ranges.iter().map(|range| Arc::as_ptr(&range.memory)).collect();
    ranges.sort_by_cached_key(|range| (firsts.iter().position(|&it| it == Arc::as_ptr(&range.memory)), range.offset));
    ranges.dedup_by(|next, piece| {
        let overlaps = Arc::ptr_eq(&next.memory, &piece.memory) && next.offset < piece.offset + piece.len;
        if overlaps {
            piece.len = piece.len.max(next.offset + next.len - piece.offset);
        }
        overlaps
    });
    ranges
}

fn sampler_declaration(index: usize, sampler: &Sampler) -> String {
    let [u, v, w] = sampler.address_modes.map(|mode| mode.name());
    let [mag, min, mip] = [sampler.mag_filter, sampler.min_filter, sampler.mip_filter].map(|filter| filter.name());
    let [bias, least, most] = [sampler.lod_bias, sampler.min_lod, sampler.max_lod].map(|lod| lod.get());
    let compare =
        sampler.compare.map(|compare| format!(" COMPARE on COMPARE_OP {}", compare.name())).unwrap_or_default();
    let (border, coordinates) = (sampler.border.name(), if sampler.unnormalized { " UNNORMALIZED_COORDS" } else { "" });
    format!(
        "SAMPLER sampler{index} MAG_FILTER {mag} MIN_FILTER {min} MIPMAP_MODE {mip} BORDER_COLOR float_{border} \
         ADDRESS_MODE_U {u} ADDRESS_MODE_V {v} ADDRESS_MODE_W {w} \
         LOD_BIAS {bias:?} MIN_LOD {least:?} MAX_LOD {most:?}{compare}{coordinates}\n"
    )
}
