//! Gathers what a command's shaders can reach, and binds it in a script as it was bound in the program.

use std::sync::Arc;

use spirkit_ir::{Binding, Shader, Space, Type};
use spirkit_runtime::image::{ImageView, Sampler, Swizzle};
use spirkit_runtime::{AddressSpace, Bindings, BufferRange, Descriptor, Memory};

use super::resource::{Contents, Resource};
use super::script::Refusal;
use super::uses::{Use, uses};

#[derive(Default)]
pub struct Writer {
    pub resources: Vec<Resource>,
    samplers: Vec<Sampler>,
    /// Of the pipeline.
    pub lines: Vec<String>,
}

impl Writer {
    pub fn of(shaders: &[&Shader], bindings: &Bindings, addresses: &AddressSpace) -> Result<Self, Refusal> {
        let types = || shaders.iter().flat_map(|shader| shader.types.iter());
        let has_pointer_into =
            |wanted| types().any(|(_, ty)| matches!(*ty, Type::Pointer { space, .. } if space == wanted));
        let bound = uses(shaders).into_iter().map(|(binding, usage)| {
            let array = bindings.array(binding);
            let written = array.iter().rposition(|it| !matches!(it, Descriptor::Null)).map_or(0, |last| last + 1);
            (binding, usage, &array[..usage.count.map_or(written, |count| written.min(count as usize))])
        });
        let bound: Vec<_> = bound.filter(|(_, _, array)| !array.is_empty()).collect();
        // A pointer may lead to any memory that has an address, and must find it at the same one.
        let addressed = if has_pointer_into(Space::Physical) { addresses.iter().collect() } else { Vec::new() };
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
            writer.lines.push(format!("BIND BUFFER {name} AS device_address {:#x}", address.0));
        }
        if has_pointer_into(Space::PushConstant) {
            let copy = Memory::from_bytes(bindings.push_constants()).map_err(|_| "memory has run out")?;
            let name = writer.add("push", Contents::Buffer(copy.into()));
            writer.lines.push(format!("BIND BUFFER {name} AS push_constant"));
        }
        bound.into_iter().try_for_each(|(binding, usage, array)| writer.bind(binding, usage, array))?;
        Ok(writer)
    }

    pub fn declarations(&self) -> String {
        let samplers = self.samplers.iter().enumerate().map(|(index, sampler)| sampler_declaration(index, sampler));
        self.resources.iter().map(|resource| resource.declaration("")).chain(samplers).collect()
    }

    /// Returns its name.
    pub fn add(&mut self, kind: &str, contents: Contents) -> String {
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
        self.lines
            .push(format!("BIND {keyword}{plural} {names}{role} DESCRIPTOR_SET {set} BINDING {binding}{options}"));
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
            Contents::Buffer(_) | Contents::Indices(..) | Contents::Attachment(..) => false,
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
    let anisotropy = if sampler.anisotropy > 1 { format!(" MAX_ANISOTROPY {}", sampler.anisotropy) } else { "".into() };
    format!(
        "SAMPLER sampler{index} MAG_FILTER {mag} MIN_FILTER {min} MIPMAP_MODE {mip} BORDER_COLOR float_{border} \
         ADDRESS_MODE_U {u} ADDRESS_MODE_V {v} ADDRESS_MODE_W {w} \
         LOD_BIAS {bias:?} MIN_LOD {least:?} MAX_LOD {most:?}{compare}{coordinates}{anisotropy}\n"
    )
}
