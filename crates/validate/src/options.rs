//! What the caller may choose.

use spirkit_spirv::{TargetEnv, limits};

/// The environment to validate for, and the rules that its features relax.
///
/// ```
/// let mut options = spirkit_validate::Options::new("vulkan1.2".parse()?);
/// options.block_layout.scalar = true;
/// # Ok::<(), spirkit_spirv::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Where the module is to run.
    pub env: TargetEnv,
    /// The layouts that blocks may have.
    pub block_layout: BlockLayout,
    /// The largest sizes allowed.
    pub limits: Limits,
    /// Lets logical pointers be stored, passed and returned freely.
    pub relax_logical_pointer: bool,
    /// Lets a structure be stored to another structure type of the same layout.
    pub relax_struct_store: bool,
    /// Allows `LocalSizeId` before Vulkan 1.3, as `maintenance4` does.
    pub allow_local_size_id: bool,
    /// Allows the `Offset` image operand outside gathers, as `maintenance8` does.
    pub allow_offset_texture_operand: bool,
    /// Allows bit-field operations on integers of any width, as `maintenance9` does.
    pub allow_any_width_bitwise: bool,
    /// Allows what HLSL compilers emit before legalisation. It implies `relax_logical_pointer`.
    pub before_hlsl_legalization: bool,
}

impl Options {
    /// The rules of `env`, with nothing relaxed.
    pub fn new(env: TargetEnv) -> Self {
        Self { env, ..Self::default() }
    }
}

/// The Vulkan features that loosen the layout of blocks.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct BlockLayout {
    /// `VK_KHR_relaxed_block_layout`, which Vulkan 1.1 and later always have.
    pub relaxed: bool,
    /// `uniformBufferStandardLayout`.
    pub uniform_buffer_standard: bool,
    /// `scalarBlockLayout`.
    pub scalar: bool,
    /// `workgroupMemoryExplicitLayoutScalarBlockLayout`.
    pub workgroup_scalar: bool,
    /// Leaves offsets and strides unchecked.
    pub skip: bool,
}

/// Sizes that a module may not exceed. The defaults are the specification's universal limits.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Members of a structure.
    pub struct_members: u32,
    /// Structures within structures.
    pub struct_depth: u32,
    /// Variables of a function.
    pub local_variables: u32,
    /// Variables outside functions.
    pub global_variables: u32,
    /// Cases of an `OpSwitch`.
    pub switch_branches: u32,
    /// Parameters of a function.
    pub function_args: u32,
    /// Control-flow constructs within constructs.
    pub control_flow_nesting_depth: u32,
    /// Indices of an access chain.
    pub access_chain_indexes: u32,
    /// The id bound.
    pub id_bound: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            struct_members: 16_383,
            struct_depth: limits::MAX_TYPE_DEPTH as u32,
            local_variables: 524_287,
            global_variables: 65_535,
            switch_branches: 16_383,
            function_args: 255,
            control_flow_nesting_depth: limits::MAX_CONTROL_FLOW_DEPTH as u32,
            access_chain_indexes: 255,
            id_bound: limits::MAX_ID_BOUND,
        }
    }
}
