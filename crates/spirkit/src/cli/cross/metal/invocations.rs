//! What each stage's invocations take and give, as the words that the host passes.

use std::collections::BTreeMap;

use spirkit_job::raster::PortId;
use spirkit_job::{Attachment, Command, Contents, DrawPass, Job, Scalar};
use spirkit_spirv::BuiltIn;

use super::call::{Attribute, Call, WORDS};
use crate::cli::cross::verify::{Subject, columns};
use crate::cli::verify::ports::{Column, Lane, resized};

/// A group is a workgroup, a vertex, or a quad of pixels.
pub struct Invocations<'a> {
    job: &'a Job,
    subject: Subject<'a>,
    call: &'a Call,
    /// Of a vertex shader.
    columns: BTreeMap<Lane, Column>,
    pub groups: u64,
    pub group_size: u64,
}

/// A position in a box that is numbered along x first.
fn position(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = size.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|at| at as u32)
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).product()
}

fn quads(draw: &DrawPass) -> [u32; 3] {
    [draw.size[0].div_ceil(2), draw.size[1].div_ceil(2), 1]
}

fn pixel(draw: &DrawPass, index: u64) -> [u32; 2] {
    let ([x, y, _], lane) = (position(index / 4, quads(draw)), index as u32 % 4);
    [2 * x + lane % 2, 2 * y + lane / 2]
}

fn as_word(scalar: Scalar) -> Scalar {
    Scalar { bits: 32, ..scalar }
}

impl<'a> Invocations<'a> {
    pub fn new(job: &'a Job, subject: Subject<'a>, call: &'a Call) -> Self {
        let (groups, group_size) = match &job.commands[0] {
            Command::Dispatch(pass) => (volume(pass.groups), volume(subject.translation.workgroup_size)),
            Command::Draw(draw) => (volume(quads(draw)), 4),
        };
        Self { job, subject, call, columns: columns(&job.commands[0]), groups, group_size }
    }

    pub fn inputs(&self) -> impl Iterator<Item = u32> {
        let of_invocation = move |index| {
            self.call.inputs.iter().flat_map(move |attribute| {
                let mut words = match &self.job.commands[0] {
                    Command::Dispatch(pass) => self.dispatched_input(attribute, pass.groups, index),
                    Command::Draw(draw) => self.fragment_input(attribute, draw, pixel(draw, index)),
                };
                words.resize(WORDS, 0);
                words
            })
        };
        (0..self.groups * self.group_size).flat_map(of_invocation)
    }

    /// A vertex shader has a workgroup for each vertex along x, and for each instance along y.
    fn dispatched_input(&self, attribute: &Attribute, groups: [u32; 3], index: u64) -> Vec<u32> {
        let size = self.subject.translation.workgroup_size;
        let (group, local) = (position(index / self.group_size, groups), position(index % self.group_size, size));
        match &attribute.name[..] {
            "thread_position_in_grid" => (0..3).map(|axis| group[axis] * size[axis] + local[axis]).collect(),
            "thread_position_in_threadgroup" => local.into(),
            "thread_index_in_threadgroup" => vec![(index % self.group_size) as u32],
            "threadgroup_position_in_grid" | "vertex_id" => group.into(),
            "threadgroups_per_grid" => groups.into(),
            "instance_id" => vec![group[1]],
            "attribute" => {
                let word = |component| {
                    let column = self.columns.get(&Lane::of(PortId::Input(4 * attribute.number), component))?;
                    let bits = column.get(&self.job.memories[column.memory].bytes, group[0].into())?;
                    Some(resized(bits, column.scalar, as_word(column.scalar)) as u32)
                };
                (0..4).map(|component| word(component).unwrap_or(0)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The draw is one clockwise triangle, from the picture's top left corner to twice its width and twice its height.
    fn fragment_input(&self, attribute: &Attribute, draw: &DrawPass, pixel: [u32; 2]) -> Vec<u32> {
        let [x, y] = pixel.map(|at| at as f32 + 0.5);
        match &attribute.name[..] {
            "position" => [x, y, 0.0, 1.0].map(f32::to_bits).into(),
            "front_facing" => vec![draw.state.front_is_clockwise.into()],
            "sample_mask" => vec![1],
            "locn" if let Some(given) = draw.state.attributes.iter().find(|it| it.location == attribute.number) => {
                let bytes = &self.job.memories[draw.vertex_buffers[given.buffer as usize]].bytes;
                let [first, right, below] = [0, 1, 2]
                    .map(|corner| given.format.decode(&bytes[(given.offset + corner * given.stride) as usize..]));
                let interpolate = |at: usize| {
                    let [first, right, below] = [first, right, below].map(|it| f32::from_bits(it[at] as u32));
                    let [u, v] = [x / draw.size[0] as f32, y / draw.size[1] as f32];
                    (first + (right - first) * u / 2.0 + (below - first) * v / 2.0).to_bits()
                };
                (0..4).map(|at| if attribute.is_flat { first[at] as u32 } else { interpolate(at) }).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Each invocation has left its outputs, and then a word that says whether it was discarded.
    pub fn store_outputs(&self, bytes: &[u8], contents: &mut Contents) {
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();
        for (index, record) in (0..).zip(words.chunks(self.call.outputs.len() * WORDS + 1)) {
            let outputs = || self.call.outputs.iter().zip(record.chunks(WORDS));
            let is_masked = outputs().any(|(attribute, words)| attribute.name == "sample_mask" && words[0] & 1 == 0);
            if is_masked || record.last() != Some(&0) {
                continue;
            }
            for (attribute, words) in outputs() {
                match &self.job.commands[0] {
                    Command::Dispatch(_) => self.store_vertex_output(attribute, words, index, contents),
                    Command::Draw(draw) => self.store_fragment_output(attribute, words, draw, index, contents),
                }
            }
        }
        let given: Vec<_> = self.call.outputs.iter().filter_map(vertex_port).collect();
        for (&lane, column) in self.columns.iter().filter(|(lane, _)| !lane.is_input()) {
            let is_given = given.iter().any(|&(port, count)| (0..count).any(|at| Lane::of(port, at) == lane));
            contents.0[column.memory.index()].known &= is_given || !self.subject.may_lack(lane);
        }
    }

    fn store_vertex_output(&self, attribute: &Attribute, words: &[u32], vertex: u64, contents: &mut Contents) {
        let Some((port, count)) = vertex_port(attribute) else { return };
        for (component, &word) in (0..count).zip(words) {
            if let Some(column) = self.columns.get(&Lane::of(port, component)) {
                let bits = resized(word.into(), as_word(column.scalar), column.scalar);
                column.set(&mut contents.0[column.memory.index()].bytes, vertex, bits);
            }
        }
    }

    fn store_fragment_output(
        &self,
        attribute: &Attribute,
        words: &[u32],
        draw: &DrawPass,
        index: u64,
        contents: &mut Contents,
    ) {
        let mut texel = [0, 1, 2, 3].map(|at| u64::from(words[at]));
        let attachment = match &attribute.name[..] {
            "color" => draw.colors.get(attribute.number as usize).copied().flatten(),
            "depth" => {
                texel[0] = f32::from_bits(words[0]).clamp(0.0, 1.0).to_bits().into();
                draw.depth
            }
            _ => None,
        };
        let [x, y] = pixel(draw, index);
        if let Some(Attachment { memory, .. }) = attachment
            && let Some(image) = self.job.memories[memory].image
            && x < draw.size[0]
            && y < draw.size[1]
        {
            let at = (y * image.extent[0] + x) * image.format.size();
            image.format.encode(texel, &mut contents.0[memory.index()].bytes[at as usize..]);
        }
    }
}

/// The port of a vertex shader's output, and the most components that it has.
fn vertex_port(attribute: &Attribute) -> Option<(PortId, u32)> {
    Some(match &attribute.name[..] {
        "locn" => (PortId::Output(4 * attribute.number), 4),
        "position" => (PortId::BuiltIn(BuiltIn::Position), 4),
        "point_size" => (PortId::BuiltIn(BuiltIn::PointSize), 1),
        "clip_distance" => (PortId::BuiltIn(BuiltIn::ClipDistance), WORDS as u32),
        _ => return None,
    })
}
