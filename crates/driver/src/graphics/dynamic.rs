//! The state that a pipeline may leave to commands.

use spirkit_raster::{CullMode, DepthBias, State, StencilFace, StencilOp, Topology, Viewport};
use spirkit_runtime::image::Compare;
use vulkanalia_sys::{self as vk, DynamicState as Dynamic};

use super::known;
use crate::ffi::Status;
use crate::physical::MAX_VERTEX_BUFFERS;

/// A draw's state, and what Vulkan sets apart although the rasteriser has it as one.
#[derive(Clone)]
pub struct Settings {
    pub state: State,
    pub depth_bias: DepthBias,
    pub has_depth_bias: bool,
    pub strides: [u32; MAX_VERTEX_BUFFERS],
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            state: State::covering([0; 2]),
            depth_bias: DepthBias::default(),
            has_depth_bias: false,
            strides: [0; _],
        }
    }
}

impl Settings {
    /// Takes one kind of state from what commands have set. `false` if there is no such kind.
    pub fn take(&mut self, kind: Dynamic, from: &Self) -> bool {
        let (state, given) = (&mut self.state, &from.state);
        let faces = state.stencil_values.iter_mut().zip(given.stencil_values);
        match kind {
            Dynamic::VIEWPORT | Dynamic::VIEWPORT_WITH_COUNT => state.viewport = given.viewport,
            Dynamic::SCISSOR | Dynamic::SCISSOR_WITH_COUNT => state.scissor = given.scissor,
            Dynamic::LINE_WIDTH => state.line_width = given.line_width,
            Dynamic::DEPTH_BIAS => self.depth_bias = from.depth_bias,
            Dynamic::BLEND_CONSTANTS => state.blend_constants = given.blend_constants,
            Dynamic::DEPTH_BOUNDS => state.depth_bounds = given.depth_bounds,
            Dynamic::STENCIL_COMPARE_MASK => faces.for_each(|(own, given)| own.compare_mask = given.compare_mask),
            Dynamic::STENCIL_WRITE_MASK => faces.for_each(|(own, given)| own.write_mask = given.write_mask),
            Dynamic::STENCIL_REFERENCE => faces.for_each(|(own, given)| own.reference = given.reference),
            Dynamic::CULL_MODE => state.cull_mode = given.cull_mode,
            Dynamic::FRONT_FACE => state.front_is_clockwise = given.front_is_clockwise,
            Dynamic::PRIMITIVE_TOPOLOGY => state.topology = given.topology,
            Dynamic::VERTEX_INPUT_BINDING_STRIDE => {
                let mut attributes = state.attributes.to_vec();
                attributes.iter_mut().for_each(|attribute| attribute.stride = from.strides[attribute.buffer as usize]);
                state.attributes = attributes.into();
            }
            Dynamic::DEPTH_TEST_ENABLE => state.ops.depth_test = given.ops.depth_test,
            Dynamic::DEPTH_WRITE_ENABLE => state.ops.depth_write = given.ops.depth_write,
            Dynamic::DEPTH_COMPARE_OP => state.ops.depth_compare = given.ops.depth_compare,
            Dynamic::DEPTH_BOUNDS_TEST_ENABLE => state.ops.depth_bounds_test = given.ops.depth_bounds_test,
            Dynamic::STENCIL_TEST_ENABLE => state.ops.stencil_test = given.ops.stencil_test,
            Dynamic::STENCIL_OP => state.ops.stencil = given.ops.stencil,
            Dynamic::RASTERIZER_DISCARD_ENABLE => state.rasterizer_discard = given.rasterizer_discard,
            Dynamic::DEPTH_BIAS_ENABLE => self.has_depth_bias = from.has_depth_bias,
            Dynamic::PRIMITIVE_RESTART_ENABLE => state.primitive_restart = given.primitive_restart,
            _ => return false,
        }
        true
    }

    pub fn into_state(self) -> State {
        State { depth_bias: if self.has_depth_bias { Some(self.depth_bias) } else { None }, ..self.state }
    }
}

pub fn viewport(it: vk::Viewport) -> Viewport {
    Viewport { origin: [it.x, it.y], size: [it.width, it.height], depths: [it.min_depth, it.max_depth] }
}

pub fn topology(topology: vk::PrimitiveTopology) -> Status<Topology> {
    known(Topology::from_vulkan(topology.as_raw()), "a topology")
}

pub fn cull_mode(faces: vk::CullModeFlags) -> CullMode {
    CullMode::from_vulkan(faces.bits() as i32).unwrap_or(CullMode::None)
}

/// Programs leave garbage in the state of tests that are off, so these do not refuse it.
pub fn compare(op: vk::CompareOp) -> Compare {
    Compare::from_vulkan(op.as_raw()).unwrap_or(Compare::Always)
}

pub fn stencil_face([fail, pass, depth_fail]: [vk::StencilOp; 3], op: vk::CompareOp) -> StencilFace {
    let [fail, pass, depth_fail] =
        [fail, pass, depth_fail].map(|op| StencilOp::from_vulkan(op.as_raw()).unwrap_or(StencilOp::Keep));
    StencilFace { fail, pass, depth_fail, compare: compare(op) }
}
