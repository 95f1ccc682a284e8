//! Drawing, and the state and the buffers that it takes.

use std::sync::Arc;

use spirkit_raster::{DepthBias, Indices, State, StencilValues};
use spirkit_runtime::BufferRange;
use vulkanalia_sys as vk;

use super::Commands;
use crate::ffi::{Items, Status};
use crate::graphics::dynamic::{self, Settings};
use crate::graphics::rect;
use crate::memory::{Buffer, no_memory};
use crate::object::{Object, Shared};
use crate::physical::MAX_VERTEX_BUFFERS;
use crate::run::{Command, Counts, RecordedDraw};
use crate::{lock, output};

/// What commands have set for the next draw.
#[derive(Default)]
pub struct DrawState {
    settings: Settings,
    /// That of the last draw, until the pipeline or a setting changes.
    pub merged: Option<Arc<State>>,
    vertex_buffers: Arc<[Option<BufferRange>]>,
    indices: Option<Indices>,
}

fn set(buffer: Commands, change: impl FnOnce(&mut Settings)) {
    let drawing = &mut lock(&buffer.0).drawing;
    change(&mut drawing.settings);
    drawing.merged = None;
}

/// Defines the commands that turn one thing on or off.
macro_rules! switches {
    ($($name:ident => $($field:ident).+,)+) => {$(
        pub fn $name(buffer: Commands, is_on: vk::Bool32) {
            set(buffer, |it| it.$($field).+ = is_on != vk::FALSE);
        }
    )+};
}

switches! {
    set_depth_test => state.ops.depth_test,
    set_depth_write => state.ops.depth_write,
    set_depth_bounds_test => state.ops.depth_bounds_test,
    set_stencil_test => state.ops.stencil_test,
    set_rasterizer_discard => state.rasterizer_discard,
    set_has_depth_bias => has_depth_bias,
    set_primitive_restart => state.primitive_restart,
}

/// There is only one viewport, and one scissor.
pub fn set_viewports(buffer: Commands, count: u32, viewports: Items<vk::Viewport>) {
    viewports.iter(count).take(1).for_each(|first| set(buffer, |it| it.state.viewport = dynamic::viewport(*first)));
}

pub fn set_viewports_from(buffer: Commands, _: u32, count: u32, viewports: Items<vk::Viewport>) {
    set_viewports(buffer, count, viewports);
}

pub fn set_scissors(buffer: Commands, count: u32, scissors: Items<vk::Rect2D>) {
    scissors.iter(count).take(1).for_each(|first| set(buffer, |it| it.state.scissor = rect(*first)));
}

pub fn set_scissors_from(buffer: Commands, _: u32, count: u32, scissors: Items<vk::Rect2D>) {
    set_scissors(buffer, count, scissors);
}

pub fn set_line_width(buffer: Commands, width: f32) {
    set(buffer, |it| it.state.line_width = width);
}

pub fn set_depth_bias(buffer: Commands, constant: f32, clamp: f32, slope: f32) {
    set(buffer, |it| it.depth_bias = DepthBias { constant, clamp, slope });
}

pub fn set_blend_constants(buffer: Commands, constants: Items<f32>) {
    set(buffer, |it| it.state.blend_constants = constants.slice(4).try_into().unwrap_or_default());
}

pub fn set_depth_bounds(buffer: Commands, least: f32, most: f32) {
    set(buffer, |it| it.state.depth_bounds = [least, most]);
}

pub fn set_depth_compare(buffer: Commands, op: vk::CompareOp) {
    set(buffer, |it| it.state.ops.depth_compare = dynamic::compare(op));
}

pub fn set_cull_mode(buffer: Commands, faces: vk::CullModeFlags) {
    set(buffer, |it| it.state.cull_mode = dynamic::cull_mode(faces));
}

pub fn set_front_face(buffer: Commands, face: vk::FrontFace) {
    set(buffer, |it| it.state.front_is_clockwise = face == vk::FrontFace::CLOCKWISE);
}

pub fn set_topology(buffer: Commands, topology: vk::PrimitiveTopology) {
    buffer.require(dynamic::topology(topology).map(|topology| set(buffer, |it| it.state.topology = topology)));
}

/// The numbers of some faces: 0 for the front and 1 for the back.
fn numbers(faces: vk::StencilFaceFlags) -> impl Iterator<Item = usize> {
    (0..2).filter(move |number| faces.bits() >> number & 1 == 1)
}

fn set_stencil_values(buffer: Commands, faces: vk::StencilFaceFlags, change: impl Fn(&mut StencilValues)) {
    set(buffer, |it| numbers(faces).for_each(|face| change(&mut it.state.stencil_values[face])));
}

pub fn set_stencil_compare_mask(buffer: Commands, faces: vk::StencilFaceFlags, mask: u32) {
    set_stencil_values(buffer, faces, |it| it.compare_mask = mask as u8);
}

pub fn set_stencil_write_mask(buffer: Commands, faces: vk::StencilFaceFlags, mask: u32) {
    set_stencil_values(buffer, faces, |it| it.write_mask = mask as u8);
}

pub fn set_stencil_reference(buffer: Commands, faces: vk::StencilFaceFlags, reference: u32) {
    set_stencil_values(buffer, faces, |it| it.reference = reference as u8);
}

pub fn set_stencil_ops(
    buffer: Commands,
    faces: vk::StencilFaceFlags,
    fail: vk::StencilOp,
    pass: vk::StencilOp,
    depth_fail: vk::StencilOp,
    compare: vk::CompareOp,
) {
    let ops = dynamic::stencil_face([fail, pass, depth_fail], compare);
    set(buffer, |it| numbers(faces).for_each(|face| it.state.ops.stencil[face] = ops));
}

pub fn bind_indices(buffer: Commands, indices: Option<Shared<Buffer>>, offset: u64, ty: vk::IndexType) {
    let size = match ty {
        vk::IndexType::UINT8 => 1,
        vk::IndexType::UINT16 => 2,
        _ => 4,
    };
    let range = indices.map_or_else(no_memory, |indices| indices.range(offset, vk::WHOLE_SIZE));
    lock(&buffer.0).drawing.indices = Some(Indices { range, size, vertex_offset: 0 });
}

/// `sizes` and `strides` may be missing.
fn bind_some_vertices(
    buffer: Commands,
    first: u32,
    sources: Vec<Option<Shared<Buffer>>>,
    [offsets, sizes, strides]: [&[u64]; 3],
) {
    let (first, end) = (first as usize, first as usize + sources.len());
    if end > MAX_VERTEX_BUFFERS {
        return buffer.require(output::fail("a vertex buffer's number is past `maxVertexInputBindings`"));
    }
    if !strides.is_empty() {
        set(buffer, |it| it.strides[first..end].iter_mut().zip(strides).for_each(|(own, &given)| *own = given as u32));
    }
    let drawing = &mut lock(&buffer.0).drawing;
    let mut bound = drawing.vertex_buffers.to_vec();
    bound.resize(bound.len().max(end), None);
    for (at, (source, &offset)) in sources.into_iter().zip(offsets).enumerate() {
        bound[first + at] = source.map(|source| source.range(offset, sizes.get(at).copied().unwrap_or(vk::WHOLE_SIZE)));
    }
    drawing.vertex_buffers = bound.into();
}

pub fn bind_vertices(buffer: Commands, first: u32, count: u32, sources: Items<vk::Buffer>, offsets: Items<u64>) {
    let sources = sources.iter(count).map(|source| source.follow()).collect();
    bind_some_vertices(buffer, first, sources, [offsets.slice(count as usize), &[], &[]]);
}

pub fn bind_vertices2(
    buffer: Commands,
    first: u32,
    count: u32,
    sources: Items<vk::Buffer>,
    offsets: Items<u64>,
    sizes: Items<u64>,
    strides: Items<u64>,
) {
    let sources = sources.iter(count).map(|source| source.follow()).collect();
    bind_some_vertices(buffer, first, sources, [offsets, sizes, strides].map(|it| it.slice(count as usize)));
}

fn record(buffer: Commands, is_indexed: bool, counts: Counts) {
    let recorded = || -> Status<RecordedDraw> {
        let recorder = &mut *lock(&buffer.0);
        let (resources, drawing) = (recorder.graphics.resources("draw")?, &mut recorder.drawing);
        let Some(graphics) = &resources.pipeline.graphics else {
            return output::fail("a draw has a compute pipeline bound");
        };
        let state = drawing.merged.get_or_insert_with(|| graphics.state(&drawing.settings)).clone();
        let indices = match &drawing.indices {
            _ if !is_indexed => None,
            Some(indices) => Some(indices.clone()),
            None => return output::fail("an indexed draw has no index buffer bound"),
        };
        Ok(RecordedDraw { resources, state, vertex_buffers: drawing.vertex_buffers.clone(), indices, counts })
    };
    buffer.require(recorded().map(|draw| buffer.push(Command::Draw(Arc::new(draw)))));
}

pub fn draw(buffer: Commands, count: u32, instances: u32, first: u32, first_instance: u32) {
    record(buffer, false, Counts::Direct([count, instances, first, first_instance, 0]));
}

pub fn draw_indexed(buffer: Commands, count: u32, instances: u32, first: u32, vertex_offset: i32, first_instance: u32) {
    record(buffer, true, Counts::Direct([count, instances, first, vertex_offset as u32, first_instance]));
}

pub fn draw_indirect<const INDEXED: bool>(buffer: Commands, all: &Object<Buffer>, offset: u64, most: u32, stride: u32) {
    record(buffer, INDEXED, Counts::Indirect { all: all.range(offset, vk::WHOLE_SIZE), stride, most, count: None });
}

pub fn draw_indirect_count<const INDEXED: bool>(
    buffer: Commands,
    all: &Object<Buffer>,
    offset: u64,
    count: &Object<Buffer>,
    count_offset: u64,
    most: u32,
    stride: u32,
) {
    let (all, count) = (all.range(offset, vk::WHOLE_SIZE), Some(count.range(count_offset, 4)));
    record(buffer, INDEXED, Counts::Indirect { all, stride, most, count });
}
