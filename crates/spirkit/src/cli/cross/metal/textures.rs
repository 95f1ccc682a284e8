//! Answers what the host asks of textures. `textures.h` has the other side.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use spirkit_ir::{ImageOpKind, ImageOperand, ImageType, Scalar};
use spirkit_job::{Contents, Descriptor, Job, MemoryId};
use spirkit_runtime::image::{ImageView, Sampler};
use spirkit_runtime::{BufferRange, Memory};
use spirkit_spirv::{Diagnostic, Dim, ImageFormat};

// These three are in the order of the header's enumerations.
const KINDS: [ImageOpKind; 8] = {
    use ImageOpKind::*;
    [Sample { projective: false }, Gather, Fetch, Write, QuerySize, QueryLevels, QuerySamples, QueryLod]
};
const OPERANDS: [ImageOperand; 11] = {
    use ImageOperand::*;
    [Coordinate, Texel, DepthReference, Component, Bias, Lod, GradX, GradY, Offset, Sample, MinLod]
};
const DIMS: [Dim; 4] = [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D, Dim::Cube];
const SCALARS: [Scalar; 3] = [Scalar::F32, Scalar::I32, Scalar::U32];

/// A request has this many words, and then for each operand its type, its count of components, and room for four.
const HEAD: usize = 9;
const OPERAND: usize = 6;

pub struct Textures {
    memories: BTreeMap<MemoryId, BufferRange>,
    /// By resource and element.
    views: BTreeMap<[u32; 2], ImageView>,
    samplers: BTreeMap<[u32; 2], Sampler>,
}

impl Textures {
    pub fn new(job: &Job, resources: &[Vec<Descriptor>]) -> Result<Self, Diagnostic> {
        let mut textures = Self { memories: BTreeMap::new(), views: BTreeMap::new(), samplers: BTreeMap::new() };
        for (resource, descriptors) in (0..).zip(resources) {
            for (element, descriptor) in (0..).zip(descriptors) {
                let view = match *descriptor {
                    Descriptor::Buffer { .. } => None,
                    Descriptor::Sampler(sampler) => textures.samplers.insert([resource, element], sampler).and(None),
                    Descriptor::TexelBuffer { range, format, .. } => {
                        Some(ImageView::texel_buffer(&textures.memory(job, range.memory)?, format))
                    }
                    Descriptor::Image { view, .. } => {
                        let range = textures.memory(job, view.memory)?;
                        job.memories[view.memory].image.and_then(|layout| ImageView::whole(&range, &layout))
                    }
                };
                textures.views.extend(view.map(|view| ([resource, element], view)));
            }
        }
        Ok(textures)
    }

    fn memory(&mut self, job: &Job, id: MemoryId) -> Result<BufferRange, Diagnostic> {
        if let Some(known) = self.memories.get(&id) {
            return Ok(known.clone());
        }
        let memory = Memory::from_bytes(&job.memories[id].bytes).map_err(|why| Diagnostic::warning(why.to_string()))?;
        Ok(self.memories.entry(id).or_insert(memory.into()).clone())
    }

    /// Goes on until the host ends. One that asks what cannot be answered finds its pipes closed, and fails.
    pub fn serve(&self, mut requests: impl Read, mut answers: impl Write) {
        let mut bytes = [0; 4 * (HEAD + OPERAND * OPERANDS.len())];
        while requests.read_exact(&mut bytes).is_ok() {
            let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
            let Some(answer) = self.answer(&words) else { return };
            if answers.write_all(answer.map(u32::to_ne_bytes).as_flattened()).is_err() {
                return;
            }
        }
    }

    fn answer(&self, request: &[u32]) -> Option<[u32; 4]> {
        let (&[resource, element, sampler, sampler_element, kind, dim, arrayed, multisampled, scalar], rest) =
            request.split_first_chunk()?;
        let image = ImageType {
            scalar: *SCALARS.get(scalar as usize)?,
            dim: *DIMS.get(dim as usize)?,
            arrayed: arrayed != 0,
            multisampled: multisampled != 0,
            depth: false,
            storage: false,
            format: ImageFormat::Unknown,
        };
        let mut operands = Vec::new();
        for (operand, words) in OPERANDS.into_iter().zip(rest.chunks(OPERAND)).filter(|(_, words)| words[1] > 0) {
            operands.push((operand, *SCALARS.get(words[0] as usize)?, words[2..].get(..words[1] as usize)?));
        }
        let sampler = self.samplers.get(&[sampler, sampler_element]).copied();
        self.views.get(&[resource, element])?.access(*KINDS.get(kind as usize)?, image, sampler, &operands).ok()
    }

    pub fn read_back(&self, contents: &mut Contents) {
        for (id, range) in &self.memories {
            contents.0[id.index()].bytes = range.span().to_vec().into();
        }
    }
}
