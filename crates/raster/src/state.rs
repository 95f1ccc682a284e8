//! The fixed-function state of a draw. Names and meanings are Vulkan's.

use std::sync::Arc;

use spirkit_runtime::image::{Compare, Format};
use spirkit_runtime::vulkan_enum;

use crate::rect::Rect;

pub const MAX_COLOR_ATTACHMENTS: usize = 8;
/// Of an attachment, along either axis.
pub const MAX_SIZE: u32 = 16384;
/// And the widest line.
pub const MAX_POINT_SIZE: f32 = 256.0;

#[derive(Clone, Debug)]
pub struct State {
    pub attributes: Arc<[Attribute]>,
    pub topology: Topology,
    pub primitive_restart: bool,
    pub viewport: Viewport,
    pub scissor: Rect,
    pub rasterizer_discard: bool,
    pub polygon_mode: PolygonMode,
    pub cull_mode: CullMode,
    pub front_is_clockwise: bool,
    pub line_width: f32,
    /// Depth is clamped to the viewport's range, instead of primitives being clipped to it.
    pub depth_clamp: bool,
    pub depth_bias: Option<DepthBias>,
    pub sample_mask: u32,
    pub ops: FragmentOps,
    pub depth_bounds: [f32; 2],
    /// For front faces, then for back faces.
    pub stencil_values: [StencilValues; 2],
    pub blend_constants: [f32; 4],
}

impl State {
    /// Whether it draws polygons as their edges or their vertices.
    pub(crate) fn outlines_polygons(&self) -> bool {
        self.topology.vertices_each() == 3 && self.polygon_mode != PolygonMode::Fill
    }

    /// Filled triangles over all of a picture, with no test and no blending.
    pub fn covering([width, height]: [u32; 2]) -> Self {
        Self {
            attributes: Arc::new([]),
            topology: Topology::TriangleList,
            primitive_restart: false,
            viewport: Viewport { origin: [0.0; 2], size: [width as f32, height as f32], depths: [0.0, 1.0] },
            scissor: Rect::new([0; 2], [MAX_SIZE; 2]),
            rasterizer_discard: false,
            polygon_mode: PolygonMode::Fill,
            cull_mode: CullMode::None,
            front_is_clockwise: false,
            line_width: 1.0,
            depth_clamp: false,
            depth_bias: None,
            sample_mask: u32::MAX,
            ops: FragmentOps::default(),
            depth_bounds: [0.0, 1.0],
            stencil_values: [StencilValues { compare_mask: 0xff, write_mask: 0xff, reference: 0 }; 2],
            blend_constants: [0.0; 4],
        }
    }

    /// The least and the greatest that a fragment's depth is clamped to.
    pub(crate) fn depth_range(&self) -> [f32; 2] {
        let [near, far] = self.viewport.depths.map(|depth| if depth > 0.0 { depth.min(1.0) } else { 0.0 });
        if self.depth_clamp { [near.min(far), near.max(far)] } else { [0.0, 1.0] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub location: u32,
    pub format: Format,
    /// Which of the draw's vertex buffers.
    pub buffer: u32,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub origin: [f32; 2],
    /// The height may be negative.
    pub size: [f32; 2],
    pub depths: [f32; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
}

/// What is done with a shaded fragment. It is compiled into the fragment kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FragmentOps {
    pub sample_shading: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    pub depth_bounds_test: bool,
    pub stencil_test: bool,
    /// For front faces, then for back faces.
    pub stencil: [StencilFace; 2],
    pub depth_test: bool,
    pub depth_compare: Compare,
    pub depth_write: bool,
    pub logic_op: Option<LogicOp>,
    pub colors: [ColorOutput; MAX_COLOR_ATTACHMENTS],
}

impl Default for FragmentOps {
    fn default() -> Self {
        let keep = StencilOp::Keep;
        Self {
            sample_shading: false,
            alpha_to_coverage: false,
            alpha_to_one: false,
            depth_bounds_test: false,
            stencil_test: false,
            stencil: [StencilFace { fail: keep, pass: keep, depth_fail: keep, compare: Compare::Always }; 2],
            depth_test: false,
            depth_compare: Compare::Always,
            depth_write: false,
            logic_op: None,
            colors: [ColorOutput { blend: None, write_mask: 0b1111 }; _],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilFace {
    pub fail: StencilOp,
    pub pass: StencilOp,
    pub depth_fail: StencilOp,
    pub compare: Compare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StencilValues {
    pub compare_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColorOutput {
    pub blend: Option<Blend>,
    /// Red is the lowest bit.
    pub write_mask: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blend {
    pub color: Equation,
    pub alpha: Equation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Equation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub op: BlendOp,
}

vulkan_enum! {
    Topology {
        PointList = "point_list",
        LineList = "line_list",
        LineStrip = "line_strip",
        TriangleList = "triangle_list",
        TriangleStrip = "triangle_strip",
        TriangleFan = "triangle_fan",
    }
}

vulkan_enum! {
    PolygonMode {
        Fill = "fill",
        Line = "line",
        Point = "point",
    }
}

vulkan_enum! {
    CullMode {
        None = "none",
        Front = "front",
        Back = "back",
        FrontAndBack = "front_and_back",
    }
}

vulkan_enum! {
    StencilOp {
        Keep = "keep",
        Zero = "zero",
        Replace = "replace",
        IncrementAndClamp = "increment_and_clamp",
        DecrementAndClamp = "decrement_and_clamp",
        Invert = "invert",
        IncrementAndWrap = "increment_and_wrap",
        DecrementAndWrap = "decrement_and_wrap",
    }
}

vulkan_enum! {
    BlendFactor {
        Zero = "zero",
        One = "one",
        SrcColor = "src_color",
        OneMinusSrcColor = "one_minus_src_color",
        DstColor = "dst_color",
        OneMinusDstColor = "one_minus_dst_color",
        SrcAlpha = "src_alpha",
        OneMinusSrcAlpha = "one_minus_src_alpha",
        DstAlpha = "dst_alpha",
        OneMinusDstAlpha = "one_minus_dst_alpha",
        ConstantColor = "constant_color",
        OneMinusConstantColor = "one_minus_constant_color",
        ConstantAlpha = "constant_alpha",
        OneMinusConstantAlpha = "one_minus_constant_alpha",
        SrcAlphaSaturate = "src_alpha_saturate",
        Src1Color = "src1_color",
        OneMinusSrc1Color = "one_minus_src1_color",
        Src1Alpha = "src1_alpha",
        OneMinusSrc1Alpha = "one_minus_src1_alpha",
    }
}

vulkan_enum! {
    BlendOp {
        Add = "add",
        Subtract = "subtract",
        ReverseSubtract = "reverse_subtract",
        Min = "min",
        Max = "max",
    }
}

vulkan_enum! {
    /// The number of each is its truth table.
    LogicOp {
        Clear = "clear",
        And = "and",
        AndReverse = "and_reverse",
        Copy = "copy",
        AndInverted = "and_inverted",
        NoOp = "no_op",
        Xor = "xor",
        Or = "or",
        Nor = "nor",
        Equivalent = "equivalent",
        Invert = "invert",
        OrReverse = "or_reverse",
        CopyInverted = "copy_inverted",
        OrInverted = "or_inverted",
        Nand = "nand",
        Set = "set",
    }
}
